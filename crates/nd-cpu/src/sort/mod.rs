//! Sorting rows. Values become unsigned keys in the same order, with NaN above everything; to
//! sort indices, each is packed below its key, which also makes the sort stable.

mod quick;
pub(crate) mod search;

use std::slice;
use std::sync::OnceLock;

use bytemuck::Pod;
use nd_buffer::internal::{Target, for_each_task, threads_for};
use nd_buffer::{Buffer, HostArray, vectorized};
use nd_core::{DType, Element, Order, Result, bail, with_type};

use self::quick::Key;
use crate::no_kernel;
use crate::number::Number;

const NANOSECONDS_AN_ELEMENT: usize = 2;
const LEAST_TASK_LEN: usize = 8 << 10;

/// The dtype that values of `dtype` must be cast to for sorting.
pub fn sort_dtype(dtype: DType) -> DType {
    if dtype.size() < 4 && !dtype.is_float() { DType::I32 } else { dtype.computed_as() }
}

trait Sortable: Element + Pod {
    type Key: Key;

    fn key(self) -> Self::Key;
    fn from_key(key: Self::Key) -> Self;

    /// One value for all that compare equal, so that their order is left to their indices.
    #[inline(always)]
    fn canonical(self) -> Self {
        self
    }
}

macro_rules! sortable {
    (integer $($type:ty: $key:ty),+) => {$(
        impl Sortable for $type {
            type Key = $key;

            #[inline(always)]
            fn key(self) -> $key { (self ^ Self::MIN) as $key }
            #[inline(always)]
            fn from_key(key: $key) -> Self { key as Self ^ Self::MIN }
        }
    )+};
    (float $($type:ty: $key:ty),+) => {$(
        impl Sortable for $type {
            type Key = $key;

            #[inline(always)]
            fn key(self) -> $key {
                let bits = self.to_bits();
                if self.is_sign_negative() && !self.is_nan() { !bits } else { bits | !(<$key>::MAX >> 1) }
            }
            #[inline(always)]
            fn from_key(key: $key) -> Self {
                Self::from_bits(if key > <$key>::MAX >> 1 { key & <$key>::MAX >> 1 } else { !key })
            }
            #[inline(always)]
            fn canonical(self) -> Self { if self.is_nan() { Self::NAN } else { self + 0.0 } }
        }
    )+};
}
sortable!(integer i32: u32, u32: u32, i64: u64, u64: u64);
sortable!(float f32: u32, f64: u64);

/// Sorts each row of `rows`, which is row-major and of a [`sort_dtype`].
pub fn sort(descending: bool, rows: Target<'_>) -> Result<()> {
    let rows = rows.operand();
    let (len, cols) = measure(rows.layout())?;
    with_type!([F64 f64, F32 f32, I64 i64, I32 i32, U64 u64, U32 u32], rows.dtype(), T => {
        for_each_row(len / cols.max(1), cols, size_of::<T>(), |row, scratch, threads| {
            // SAFETY: the row is part of the target, and only this call is given it.
            let row = unsafe { slice::from_raw_parts_mut(rows.first().cast::<T>().add(row * cols), cols) };
            sort_row(row, descending, bytemuck::cast_slice_mut(scratch), threads);
        })
    }, else Err(no_kernel(rows.dtype())))
}

fn sort_row<T: Sortable>(row: &mut [T], descending: bool, scratch: &mut [T::Key], threads: usize) {
    let keys: &mut [T::Key] = bytemuck::cast_slice_mut(row);
    let flip = move |key: T::Key| if descending { !key } else { key };
    let to_keys = &mut *keys;
    vectorized!(_simd => for key in to_keys {
        *key = flip(bytemuck::cast::<_, T>(*key).key());
    });
    quick::sort(keys, scratch, threads);
    vectorized!(_simd => for key in keys {
        *key = bytemuck::cast(T::from_key(flip(*key)));
    });
}

/// Writes the `i64` indices of the first elements that each row of `x` would have if it were
/// sorted; `out`'s last axis tells how many. Both are row-major, and `x` is of a [`sort_dtype`].
pub fn argsort(descending: bool, x: &HostArray, out: Target<'_>) -> Result<()> {
    let out = out.operand();
    let ((len, cols), (out_len, kept)) = (measure(x.layout())?, measure(out.layout())?);
    let rows = len / cols.max(1);
    if kept > cols || out_len != rows * kept || out.dtype() != DType::I64 {
        bail!(Shape, "{:?} cannot hold the indices of {:?}", out.layout().shape(), x.shape());
    }
    with_type!([F64 f64, F32 f32, I64 i64, I32 i32, U64 u64, U32 u32], x.dtype(), T => {
        let values = x.as_slice::<T>()?;
        for_each_row(rows, cols, 16, |row, scratch, threads| {
            // SAFETY: the row is part of the target, and only this call is given it.
            let indices = unsafe { slice::from_raw_parts_mut(out.first().cast::<i64>().add(row * kept), kept) };
            argsort_row(&values[row * cols..][..cols], descending, indices, scratch, threads);
        })
    }, else Err(no_kernel(x.dtype())))
}

fn argsort_row<T: Sortable>(
    row: &[T],
    descending: bool,
    indices: &mut [i64],
    scratch: &mut [u8],
    threads: usize,
) {
    let flip = if descending { T::Key::HIGHEST.cast() } else { 0 };
    let key = move |value: T| value.canonical().key().cast::<u64>() ^ flip;
    let (pairs, spare) = bytemuck::cast_slice_mut::<_, u64>(scratch).split_at_mut(row.len());
    let index_bits = row.len().next_power_of_two().ilog2();
    let to_pairs = &mut *pairs;
    // A pair has as many of the highest bits in which the keys differ as leave room for the index.
    let dropped_bits = vectorized!(_simd => {
        let (least, greatest) = row.iter().fold((u64::MAX, 0), |(a, b), &x| (a.min(key(x)), b.max(key(x))));
        let dropped_bits = index_bits.saturating_sub(greatest.saturating_sub(least).leading_zeros());
        for (index, (pair, &value)) in to_pairs.iter_mut().zip(row).enumerate() {
            *pair = (key(value) - least) >> dropped_bits << index_bits | index as u64;
        }
        dropped_bits
    });

    let index = |pair: u64| (pair & ((1 << index_bits) - 1)) as usize;
    let mut wanted = pairs.len();
    if indices.len() < wanted / 8 && dropped_bits == 0 {
        wanted = indices.len();
        pairs.select_nth_unstable(wanted);
    }
    quick::sort(&mut pairs[..wanted], &mut spare[..wanted], threads);
    if dropped_bits > 0 {
        for ties in pairs.chunk_by_mut(|a, b| a >> index_bits == b >> index_bits) {
            ties.sort_by_cached_key(|&pair| key(row[index(pair)]));
        }
    }
    indices.iter_mut().zip(pairs).for_each(|(slot, pair)| *slot = index(*pair) as i64);
}

/// The element count, and the length of a row.
fn measure(layout: &nd_core::Layout) -> Result<(usize, usize)> {
    if !layout.is_contiguous(Order::C) {
        bail!(Shape, "the rows must be row-major");
    }
    Ok((layout.len(), layout.shape().last().copied().unwrap_or(1)))
}

/// Gives `work` each row's number, `scratch_width` bytes for each column, and its share of the
/// threads: rows are shared out if there are enough, and otherwise each is.
fn for_each_row(
    rows: usize,
    cols: usize,
    scratch_width: usize,
    work: impl Fn(usize, &mut [u8], usize) + Sync,
) -> Result<()> {
    let threads = threads_for((rows * cols).saturating_mul(NANOSECONDS_AN_ELEMENT));
    let (across, within) = if rows < threads { (1, threads) } else { (threads, 1) };
    let share = LEAST_TASK_LEN.div_ceil(cols.max(1));
    let failure = OnceLock::new();
    for_each_task(rows.div_ceil(share), across, |task| {
        let run = || {
            let mut scratch = Buffer::for_overwrite(cols * scratch_width, DType::U8)?;
            let scratch = scratch.as_bytes_mut()?;
            (task * share..rows.min((task + 1) * share)).for_each(|row| work(row, scratch, within));
            Ok(())
        };
        if let Err(error) = run() {
            failure.get_or_init(|| error);
        }
    });
    failure.into_inner().map_or(Ok(()), Err)
}

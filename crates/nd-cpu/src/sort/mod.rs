//! Sorting rows. Values become unsigned keys in the same order, with NaN above everything; to
//! sort indices, each is packed below its key, which also makes the sort stable.

mod network;
mod quick;
pub(crate) mod search;

use bytemuck::Pod;
use nd_buffer::internal::{Target, threads_for};
use nd_buffer::{Buffer, HostArray, vectorized};
use nd_core::{DType, Element, Result, bail, with_type};

use self::quick::Key;
use crate::lanes::{Block, Columns, Lanes};
use crate::no_kernel;
use crate::number::Number;

const PICOSECONDS_AN_ELEMENT: usize = 2000;
/// So few of the first elements are found by a scan, in rows that are [`SCANNED_SHARE`] times as long.
const MOST_SCANNED: usize = 64;
const SCANNED_SHARE: usize = 16;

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

/// Writes each row of `x` in order.
pub fn sort(descending: bool, x: &HostArray, out: Target<'_>) -> Result<()> {
    if !x.layout().same_shape(out.operand().layout()) {
        bail!(Shape, "the input and output must have one shape");
    }
    let (lanes, threads) = rows_of(x, out)?;
    with_type!([F64 f64, F32 f32, I64 i64, I32 i32, U64 u64, U32 u32], sort_dtype(x.dtype()), T => {
        let flip = flip_for::<T>(descending);
        lanes.run(Columns::OnlyBelow(network::limit::<T>()), PICOSECONDS_AN_ELEMENT, |block: Block<'_, T>| {
            if block.by_columns { network::sort(block, flip) } else { sort_rows(block, flip, threads) }
        })
    }, else Err(no_kernel(x.dtype())))
}

/// The rows, and the threads for each: rows are shared out if there are enough, and otherwise each is.
fn rows_of<'a>(x: &'a HostArray, out: Target<'a>) -> Result<(Lanes<'a>, usize)> {
    let lanes = Lanes::new(x.into(), x.rank().saturating_sub(1), out)?;
    let rows = x.len() / x.shape()[x.rank() - 1].max(1);
    let threads = threads_for((x.len() >> 10).saturating_mul(PICOSECONDS_AN_ELEMENT));
    Ok((lanes, (threads / rows.max(1)).max(1)))
}

/// What turns the keys round for a descending order.
fn flip_for<T: Sortable>(descending: bool) -> T::Key {
    if descending { T::Key::HIGHEST } else { T::Key::ZERO }
}

fn sort_rows<T: Sortable>(mut block: Block<'_, T>, flip: T::Key, threads: usize) -> Result<()> {
    let [rows, cols] = block.size();
    let mut scratch = Buffer::for_overwrite(cols, T::Key::DTYPE)?;
    for row in 0..rows {
        let values = block.input(row);
        let keys: &mut [T::Key] = bytemuck::cast_slice_mut(block.output(row));
        let to_keys = &mut *keys;
        vectorized!(_simd => for (key, value) in to_keys.iter_mut().zip(values) {
            *key = value.key() ^ flip;
        });
        quick::sort(keys, scratch.as_slice_mut()?, threads);
        vectorized!(_simd => for key in keys {
            *key = bytemuck::cast(T::from_key(*key ^ flip));
        });
    }
    Ok(())
}

/// Writes the `i64` indices of the first elements that each row of `x` would have if it were
/// sorted; `out`'s last axis tells how many.
pub fn argsort(descending: bool, x: &HostArray, out: Target<'_>) -> Result<()> {
    let shape = out.operand().layout().shape();
    let (lanes, threads) = rows_of(x, out)?;
    let (kept, cols) = (shape[x.rank() - 1], x.shape()[x.rank() - 1]);
    if kept > cols {
        bail!(Shape, "{shape:?} cannot hold the indices of {:?}", x.shape());
    }
    let scans = kept <= MOST_SCANNED.min(cols / SCANNED_SHARE);
    with_type!([F64 f64, F32 f32, I64 i64, I32 i32, U64 u64, U32 u32], sort_dtype(x.dtype()), T => {
        let flip = flip_for::<T>(descending);
        let columns = Columns::OnlyBelow(if scans { 0 } else { network::limit::<T>() });
        lanes.run(columns, PICOSECONDS_AN_ELEMENT, |mut block: Block<'_, T, i64>| {
            if block.by_columns {
                return network::argsort(block, flip, kept);
            }
            let mut scratch = Buffer::for_overwrite(if scans { 0 } else { 2 * cols }, DType::U64)?;
            for row in 0..block.size()[0] {
                let (values, indices) = (block.input(row), block.output(row));
                match scans {
                    true => find_first(values, flip, indices),
                    false => argsort_row(values, flip, indices, scratch.as_slice_mut()?, threads),
                }
            }
            Ok(())
        })
    }, else Err(no_kernel(x.dtype())))
}

/// Keeps the first elements so far in order. Few of the later ones belong among them, so most chunks
/// need only a look.
fn find_first<T: Sortable>(row: &[T], flip: T::Key, indices: &mut [i64]) {
    const CHUNK_LEN: usize = 32;
    let key = move |value: T| value.canonical().key() ^ flip;
    let (mut keys, last) = ([T::Key::HIGHEST; MOST_SCANNED], indices.len() - 1);
    vectorized!(_simd => for (number, chunk) in row.chunks(CHUNK_LEN).enumerate() {
        let (start, mut candidates) = (number * CHUNK_LEN, u32::MAX >> (CHUNK_LEN - chunk.len()));
        if let Some(chunk) = chunk.as_array::<CHUNK_LEN>().filter(|_| start > last) {
            let bound = keys[last];
            candidates = 0;
            for (i, &value) in chunk.iter().enumerate() {
                candidates |= u32::from(key(value) < bound) << i;
            }
        }
        while candidates != 0 {
            let index = start + candidates.trailing_zeros() as usize;
            let (new, mut place) = (key(row[index]), index.min(last));
            candidates &= candidates - 1;
            if index <= last || new < keys[last] {
                while place > 0 && new < keys[place - 1] {
                    (keys[place], indices[place]) = (keys[place - 1], indices[place - 1]);
                    place -= 1;
                }
                (keys[place], indices[place]) = (new, index as i64);
            }
        }
    });
}

fn argsort_row<T: Sortable>(
    row: &[T],
    flip: T::Key,
    indices: &mut [i64],
    scratch: &mut [u64],
    threads: usize,
) {
    let key = move |value: T| (value.canonical().key() ^ flip).cast::<u64>();
    let (pairs, spare) = scratch.split_at_mut(row.len());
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

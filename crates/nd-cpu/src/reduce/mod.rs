//! Reductions over any axes.
//!
//! The input is cut into tiles of kept by reduced elements. A kernel turns each tile into one
//! partial result for each kept element, in 64 bits, and partial results are merged in order.
//! The cut depends on the layout alone, so the number of threads cannot change an answer.

mod arg;
mod driver;
pub(crate) mod fold;
mod halves;
pub(crate) mod mapped;
pub(crate) mod moments;

use std::slice;

use bytemuck::Pod;
use nd_buffer::HostArray;
use nd_buffer::internal::{Isa, Operand, Slot, Target, Tile, copy};
use nd_core::internal::{AxisSet, ReduceOp};
use nd_core::{DType, Element, Order, Result, with_type};

use self::arg::Position;
use self::fold::{Abs, Folded, Max, Min, Prod, Same, Square, Sum};
use self::halves::HalfSum;
use self::moments::Moments;
use crate::no_kernel;
use crate::number::Number;

/// The longest run that is summed in its own type before it joins a 64-bit partial result.
pub(crate) const RUN_LEN: usize = 4096;

/// Reduces `x` over `axes` into `out`. `Var` and `Std` divide by the count less `ddof`.
///
/// # Errors
/// If `out` has the wrong shape, or the op has no answer for no elements.
#[inline]
pub fn reduce(
    op: ReduceOp,
    ddof: usize,
    x: &HostArray,
    axes: AxisSet,
    out: Target<'_>,
) -> Result<()> {
    if out.operand().dtype() == DType::Utf8 || x.dtype() == DType::Utf8 {
        return Err(no_kernel(DType::Utf8));
    }
    let count = axes.reduced_count(x.shape());
    if count == 0 {
        return copy(&HostArray::of(op.of_nothing(x.shape())?), out);
    }
    let reducer = select(op, x.dtype()).ok_or_else(|| no_kernel(x.dtype()))?;
    driver::run(&reducer, Finish::of(op, count, ddof), x.into(), None, axes, out)
}

/// The short way to `op` of a whole array that is small, row-major and of a type that the kernels
/// read. `None` for any other.
#[inline(always)]
pub fn reduce_small(op: ReduceOp, ddof: usize, x: &HostArray) -> Option<HostArray> {
    let (len, reducer) = (x.len(), select(op, x.dtype())?);
    let is_one_run = (1..=RUN_LEN).contains(&len) && x.layout().is_contiguous(Order::C);
    if !is_one_run || x.dtype() != reducer.reads || !x.place().is_host() {
        return None;
    }
    let mut words = [0; 3];
    let mut partials = reducer.partials(&mut words, 1);
    // SAFETY: the input is this one run of the type that is read.
    unsafe { (reducer.of_rows)(&Operand::from(x).tile(0, [1, len], [0, 1]), &mut partials) };
    let (&mut [bits], wide) = Finish::of(op, len, ddof).apply(partials, reducer.yields) else {
        return None;
    };
    let is_float = wide == DType::F64;
    with_type!(element, op.result_dtype(x.dtype()).ok()?, T => Some(HostArray::of::<T>(
        if is_float { f64::from_bits(bits).cast() } else { bits.cast() }
    )), else None)
}

/// Narrow types are widened on their way in, which keeps the number of kernels down.
#[inline(always)]
fn select(op: ReduceOp, dtype: DType) -> Option<Reducer> {
    use DType::*;
    use ReduceOp as Op;
    let float = if dtype.is_float() { dtype.computed_as() } else { F64 };
    let exact = match dtype {
        Bool | U8 | I8 | U16 | I16 => I32,
        U32 => I64,
        _ => dtype.computed_as(),
    };
    macro_rules! by_float {
        ($T:ident => $reduction:ty) => {
            with_type!(float, float, $T => Reducer::of::<$reduction>(), else return None)
        };
    }
    macro_rules! by_exact {
        ($T:ident => $reduction:ty) => {
            with_type!([F64 f64, F32 f32, I64 i64, I32 i32, U64 u64], exact,
                $T => Reducer::of::<$reduction>(), else return None)
        };
    }
    Some(match op {
        Op::Sum if exact == I32 => Reducer::of::<Folded<i32, i64, Sum, Same>>(),
        Op::Sum if !dtype.is_float() => Reducer::of::<Folded<i64, i64, Sum, Same>>(),
        Op::Sum | Op::Mean if dtype == F16 => Reducer { reads: F16, ..Reducer::of::<HalfSum>() },
        Op::Sum | Op::Mean => by_float!(T => Folded<T, T, Sum, Same>),
        Op::Prod if dtype.is_float() => by_float!(T => Folded<T, f64, Prod, Same>),
        Op::Prod => Reducer::of::<Folded<i64, i64, Prod, Same>>(),
        Op::Min => by_exact!(T => Folded<T, T, Min, Same>),
        Op::Max => by_exact!(T => Folded<T, T, Max, Same>),
        Op::Norm1 => by_float!(T => Folded<T, T, Sum, Abs>),
        Op::Norm2 => by_float!(T => Folded<T, T, Sum, Square>),
        Op::NormMax => by_float!(T => Folded<T, T, Max, Abs>),
        Op::Var | Op::Std if float == F64 => Reducer::of::<Moments<f64, [f64; 2]>>(),
        Op::Var | Op::Std => Reducer::of::<Moments<f32, f64>>(),
        Op::ArgMax if matches!(dtype, Bool | U8) => {
            Reducer { reads: dtype, ..Reducer::of::<Position<u8, Max>>() }
        }
        Op::ArgMin => by_exact!(T => Position<T, Min>),
        Op::ArgMax => by_exact!(T => Position<T, Max>),
        // A bool is a valid `u8`.
        Op::Any => Reducer { reads: Bool, ..Reducer::of::<Folded<u8, u8, Max, Same>>() },
        Op::All => Reducer { reads: Bool, ..Reducer::of::<Folded<u8, u8, Min, Same>>() },
    })
}

/// One partial result for each of some kept elements: a value, and a word or two that are a mean
/// or an index. The words are untyped so that the driver is compiled once.
struct Partials<'a> {
    values: &'a mut [u64],
    extras: &'a mut [u64],
}

impl Partials<'_> {
    #[inline(always)]
    fn reborrowed(&mut self) -> Partials<'_> {
        Partials { values: self.values, extras: self.extras }
    }

    #[inline(always)]
    fn typed<V: Pod, E: Pod>(&mut self) -> (&mut [V], &mut [E]) {
        (bytemuck::cast_slice_mut(self.values), bytemuck::cast_slice_mut(self.extras))
    }
}

/// A live tile with contiguous rows of `T`.
#[derive(Clone, Copy)]
struct Rows<'a, T> {
    tile: &'a Tile,
    element: std::marker::PhantomData<&'a [T]>,
}

impl<'a, T> Rows<'a, T> {
    #[inline(always)]
    fn count(self) -> usize {
        self.tile.rows
    }

    #[inline(always)]
    fn get(self, row: usize) -> &'a [T] {
        let Tile { first, rows, cols, row_step, .. } = *self.tile;
        assert!(row < rows);
        // SAFETY: the row is one of a live tile's, and is contiguous.
        unsafe { slice::from_raw_parts(first.cast::<T>().offset(row as isize * row_step), cols) }
    }
}

/// The kernels of one op on one type. All are compiled for each instruction set, and so must be
/// `#[inline(always)]`.
trait Reduction {
    type Input: Number;
    type Value: Number;
    type Extra: Pod;

    /// The partial result of a run that is not empty.
    fn of_run<S: Isa>(simd: S, run: &[Self::Input]) -> (Self::Value, Self::Extra);

    /// The partial result of each column.
    fn of_columns<S: Isa>(
        simd: S,
        rows: Rows<'_, Self::Input>,
        results: (&mut [Self::Value], &mut [Self::Extra]),
        scratch: &mut [Slot; 2],
    );

    /// Joins the results of two consecutive stretches of these lengths.
    fn merge(
        earlier: (Self::Value, Self::Extra),
        later: (Self::Value, Self::Extra),
        counts: [usize; 2],
    ) -> (Self::Value, Self::Extra);
}

/// A [`Reduction`] with its types erased. Tiles must be live, with contiguous rows of `reads`.
struct Reducer {
    reads: DType,
    yields: DType,
    /// The size of one partial result, in `u64`s.
    words: usize,
    of_rows: unsafe fn(&Tile, &mut Partials<'_>),
    of_columns: unsafe fn(&Tile, &mut Partials<'_>, &mut [Slot; 2]),
    merge: fn(&mut Partials<'_>, &mut Partials<'_>, [usize; 2]),
}

impl Reducer {
    #[inline]
    fn partials<'a>(&self, words: &'a mut [u64], len: usize) -> Partials<'a> {
        let (values, extras) = words[..self.words * len].split_at_mut(len);
        Partials { values, extras }
    }

    fn of<R: Reduction>() -> Self {
        use nd_buffer::vectorized;
        fn rows<T>(tile: &Tile) -> Rows<'_, T> {
            Rows { tile, element: std::marker::PhantomData }
        }
        Self {
            reads: R::Input::DTYPE,
            yields: R::Value::DTYPE,
            words: 1 + size_of::<R::Extra>() / 8,
            of_rows: |tile, partials| {
                let (values, extras) = partials.typed();
                vectorized!(simd => for row in 0..tile.rows {
                    (values[row], extras[row]) = R::of_run(simd, rows(tile).get(row));
                });
            },
            of_columns: |tile, partials, scratch| {
                let results = partials.typed();
                vectorized!(simd => R::of_columns(simd, rows(tile), results, scratch));
            },
            merge: |earlier, later, counts| {
                let ((values, extras), later) = (earlier.typed(), later.typed());
                let later = later.0.iter().zip(later.1.iter());
                for ((value, extra), (&v, &e)) in values.iter_mut().zip(extras).zip(later) {
                    (*value, *extra) = R::merge((*value, *extra), (v, e), counts);
                }
            },
        }
    }
}

/// What turns the last partial results into answers.
#[derive(Clone, Copy)]
enum Finish {
    Nothing,
    Divide(f64),
    DivideAndRoot(f64),
    TakeIndex,
}

impl Finish {
    #[inline]
    fn of(op: ReduceOp, count: usize, ddof: usize) -> Self {
        match op {
            ReduceOp::Mean => Self::Divide(count as f64),
            ReduceOp::Norm2 => Self::DivideAndRoot(1.0),
            ReduceOp::Var => Self::Divide(count.saturating_sub(ddof) as f64),
            ReduceOp::Std => Self::DivideAndRoot(count.saturating_sub(ddof) as f64),
            ReduceOp::ArgMin | ReduceOp::ArgMax => Self::TakeIndex,
            _ => Self::Nothing,
        }
    }

    /// The answers, and their dtype.
    #[inline]
    fn apply<'a>(self, partials: Partials<'a>, yields: DType) -> (&'a mut [u64], DType) {
        let floats = bytemuck::cast_slice_mut::<u64, f64>(partials.values).iter_mut();
        match self {
            Self::Nothing => {}
            Self::Divide(divisor) => floats.for_each(|value| *value /= divisor),
            Self::DivideAndRoot(divisor) => floats.for_each(|v| *v = (*v / divisor).sqrt()),
            Self::TakeIndex => return (partials.extras, DType::I64),
        }
        (partials.values, yields)
    }
}

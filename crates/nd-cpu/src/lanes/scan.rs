//! Running sums, products and extremes.

use fearless_simd::prelude::*;
use nd_buffer::internal::{Isa, Target, with_scratch};
use nd_buffer::{HostArray, vectorized};
use nd_core::internal::ReduceOp;
use nd_core::{DType, Element, Result, bail, with_type};

use super::{Block, Columns, Lanes};
use crate::no_kernel;
use crate::number::Number;
use crate::reduce::fold::{Combine, Max, Min, Prod, Sum};

/// Along a row each product or extreme waits for the last, so even rows this long are worth transposing.
const SHORT_LANE: usize = 2048;

/// Writes the running `op` (`Sum`, `Prod`, `Min` or `Max`) along `axis`. Sums and products are kept in
/// 64 bits.
pub fn scan(op: ReduceOp, x: &HostArray, axis: usize, out: Target<'_>) -> Result<()> {
    if !x.layout().same_shape(out.operand().layout()) {
        bail!(Shape, "the input and output must have one shape");
    }
    let dtype = match out.operand().dtype() {
        dtype @ (DType::U64 | DType::I32) => dtype,
        dtype if dtype.is_float() => dtype.computed_as(),
        _ => DType::I64,
    };
    let lanes = &Lanes::new(x.into(), axis, out)?;
    // The processor overlaps the products of very short rows by itself.
    let short_products = if x.shape()[axis] < 32 { 0 } else { SHORT_LANE };
    macro_rules! by_type {
        ($types:tt, $T:ident => $call:expr) => {
            with_type!($types, dtype, $T => $call, else Err(no_kernel(dtype)))
        };
    }
    match op {
        ReduceOp::Sum if (x.dtype(), dtype) == (DType::I32, DType::I64) => {
            run::<i32, i64, i64, Sum>(lanes, 0)
        }
        ReduceOp::Sum => {
            by_type!([F64 f64, F32 f32, I64 i64, U64 u64], T => run::<T, <T as Number>::Wide, T, Sum>(lanes, 0))
        }
        ReduceOp::Prod => {
            by_type!([F64 f64, F32 f32, I64 i64, U64 u64], T => run::<T, <T as Number>::Wide, T, Prod>(lanes, short_products))
        }
        ReduceOp::Min => {
            by_type!([F64 f64, F32 f32, I64 i64, I32 i32, U64 u64], T => run::<T, T, T, Min>(lanes, SHORT_LANE))
        }
        ReduceOp::Max => {
            by_type!([F64 f64, F32 f32, I64 i64, I32 i32, U64 u64], T => run::<T, T, T, Max>(lanes, SHORT_LANE))
        }
        _ => bail!(Unsupported, "there is no running {op}"),
    }
}

/// Reads `T`, keeps the totals as `A`, and writes `U`. Rows shorter than `short` are transposed.
fn run<T: Number, A: Number, U: Number, C: Combine>(lanes: &Lanes<'_>, short: usize) -> Result<()> {
    lanes.run(Columns::Below(short), 500, |mut block: Block<'_, T, U>| {
        let [rows, cols] = block.size();
        with_scratch(|[totals, ..]| {
            vectorized!(simd => if block.by_columns {
                let totals = &mut totals.as_slice_mut::<A>()[..cols];
                totals.fill(C::identity());
                for row in 0..rows {
                    let pairs = totals.iter_mut().zip(block.input(row));
                    for (result, (total, value)) in block.output(row).iter_mut().zip(pairs) {
                        *total = C::combine(*total, value.cast());
                        *result = total.cast();
                    }
                }
            } else {
                for row in 0..rows {
                    along_run::<_, T, U, C>(simd, block.input(row), block.output(row));
                }
            });
        });
        Ok(())
    })
}

#[inline(always)]
fn along_run<S: Isa, T: Number, U: Number, C: Combine>(simd: S, run: &[T], results: &mut [U]) {
    const LANES: usize = 8;
    let (identity, mut done) = (C::identity::<T::Wide>(), 0);
    let mut totals = <T::Wide as Number>::Line::<S>::splat(simd, identity);
    // Regrouping would show in an `f64` result, which could then fall where no term is negative.
    if !C::KEEPS_ORDER && !C::LOSES_NAN && T::DTYPE != DType::F64 {
        for (values, results) in
            run.as_chunks::<LANES>().0.iter().zip(results.as_chunks_mut::<LANES>().0)
        {
            let mut line = <T::Wide as Number>::Line::<S>::from_fn(simd, |i| values[i].cast());
            line = C::combine_lanes::<S, _>(line.shift_elements_right::<1>(identity), line);
            line = C::combine_lanes::<S, _>(line.shift_elements_right::<2>(identity), line);
            line = C::combine_lanes::<S, _>(line.shift_elements_right::<4>(identity), line);
            let running = C::combine_lanes::<S, _>(totals, line);
            *results = std::array::from_fn(|i| running[i].cast());
            totals = C::combine_lanes::<S, _>(totals, SimdBase::splat(simd, line[LANES - 1]));
            done += LANES;
        }
    }
    let mut total = totals[0];
    for (result, value) in results[done..].iter_mut().zip(&run[done..]) {
        total = C::combine(total, value.cast());
        *result = total.cast();
    }
}

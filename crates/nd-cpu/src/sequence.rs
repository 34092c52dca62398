//! Evenly spaced numbers.

use nd_buffer::internal::threads_for;
use nd_buffer::{HostArrayMut, vectorized};
use nd_core::{Element, Result, Scalar, with_type};

use crate::no_kernel;
use crate::pieces::for_each_piece;

const TASK_LEN: usize = 32 << 10;

/// Writes `start + i step`, as wrapping `i64`s if both are integers and otherwise as `f64`s, and casts
/// that. `out` is row-major, and of `f32`, `f64`, `i32` or `i64`.
pub fn sequence(start: Scalar, step: Scalar, mut out: HostArrayMut<'_>) -> Result<()> {
    let threads = threads_for(out.len() / 16 * out.dtype().size());
    with_type!([F64 f64, F32 f32, I64 i64, I32 i32], out.dtype(), T => {
        for_each_piece(out.as_slice_mut::<T>()?.chunks_mut(TASK_LEN), threads, |task, piece| {
            let first = task * TASK_LEN;
            if let (Scalar::Int(start), Scalar::Int(step)) = (start, step) {
                let mut next = (start as i64).wrapping_add((step as i64).wrapping_mul(first as i64));
                vectorized!(_simd => for value in piece {
                    (*value, next) = (next.cast(), next.wrapping_add(step as i64));
                });
            } else {
                let (start, step) = (start.to_f64(), step.to_f64());
                // AVX2 cannot convert 64-bit integers.
                vectorized!(_simd => for (i, value) in piece.iter_mut().enumerate() {
                    *value = (start + (first as f64 + f64::from(i as i32)) * step).cast();
                });
            }
        });
        Ok(())
    }, else Err(no_kernel(out.dtype())))
}

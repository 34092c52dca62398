//! The losses that take more than a few steps for each element.

pub(crate) mod ctc;

use nd_buffer::internal::{Body, Input, Isa, Target, map};
use nd_buffer::{HostArray, vectorized};
use nd_core::internal::{AxisSet, ReduceOp};
use nd_core::{DType, Result, with_type};

use crate::number::Float;
use crate::reduce::mapped::Mapped;
use crate::{math, no_kernel};

/// The loss of a prediction `p` for a label `y`. Most are those of `nd-ops` with the same name.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Formula {
    Huber(f64),
    Log(f64),
    LogPoisson,
    SigmoidCrossEntropy(f64),
    /// `-(y kept + added) p`, where `p` is the logarithm of a probability.
    CrossEntropy {
        kept: f64,
        added: f64,
    },
}

/// Writes each loss, or their `total`. The labels and the predictions are row-major, not empty, of one
/// shape, and both `f32` or both `f64`.
pub fn losses(
    formula: Formula,
    inputs: [&HostArray; 2],
    total: Option<(ReduceOp, AxisSet)>,
    out: Target<'_>,
) -> Result<()> {
    let kernel = LossKernel { formula, dtype: inputs[0].dtype() };
    if !matches!(kernel.dtype, DType::F32 | DType::F64) {
        return Err(no_kernel(kernel.dtype));
    }
    if let Some((op, axes)) = total {
        return Mapped::new(&kernel, &inputs)?.reduce(op, axes, out);
    }
    map::<3>(kernel, [Input::Target, Input::Array(inputs[0]), Input::Array(inputs[1])], out)
}

struct LossKernel {
    formula: Formula,
    dtype: DType,
}

// SAFETY: the dtype is `f32` or `f64`, and `write` writes each element of the output and nothing else.
unsafe impl<const N: usize> Body<N> for LossKernel {
    fn operands(&self) -> usize {
        3
    }

    fn dtype_of(&self, _: usize) -> DType {
        self.dtype
    }

    fn picoseconds(&self) -> usize {
        100 * self.dtype.size()
    }

    unsafe fn call(&self, pointers: [*mut u8; N], len: usize) {
        // SAFETY: as the caller vouches.
        unsafe { self.write([pointers[0], pointers[1], pointers[2]], len) };
    }
}

impl LossKernel {
    /// # Safety
    /// As for [`Body::call`].
    unsafe fn write(&self, pointers: [*mut u8; 3], len: usize) {
        let formula = self.formula;
        with_type!(float, self.dtype, T => vectorized!(simd => {
            let [out, labels, predictions] = pointers.map(<*mut u8>::cast::<T>);
            macro_rules! each {
                (|$y:ident, $p:ident| $loss:expr) => {
                    for i in 0..len {
                        // SAFETY: each pointer is to `len` elements of this type.
                        let ($y, $p) = unsafe { (labels.add(i).read(), predictions.add(i).read()) };
                        let loss = $loss;
                        // SAFETY: as for the inputs.
                        unsafe { out.add(i).write(loss) };
                    }
                };
            }
            match formula {
                Formula::Huber(limit) => each!(|y, p| huber((p - y).abs(), T::of(limit))),
                Formula::Log(e) => each!(|y, p| {
                    both_sides(y, -math::ln(simd, p + T::of(e)), -math::ln(simd, 1.0 - p + T::of(e)))
                }),
                Formula::LogPoisson => each!(|y, p| math::exp(simd, p) - times(y, p)),
                Formula::SigmoidCrossEntropy(part) => {
                    each!(|y, p| of_logit(simd, y * T::of(1.0 - part) + T::of(part / 2.0), p));
                }
                Formula::CrossEntropy { kept, added } => each!(|y, p| times(y * T::of(kept) + T::of(added), -p)),
            }
        }), else unreachable!("the dtype has been checked"));
    }
}

#[inline(always)]
fn huber<T: Float>(error: T, limit: T) -> T {
    let curved = math::at_most(error, limit);
    (error - curved * T::of(0.5)) * curved
}

/// A product that is 0 where the `label` is, even if the other side is infinite.
#[inline(always)]
fn times<T: Float>(label: T, cost: T) -> T {
    label * if (label == T::ZERO) & (cost.magnitude() == T::HIGHEST) { T::ZERO } else { cost }
}

/// The cost of a label between 0 and 1, given those of 1 and of 0.
#[inline(always)]
fn both_sides<T: Float>(label: T, of_one: T, of_zero: T) -> T {
    times(label, of_one) + times(T::ONE - label, of_zero)
}

/// The softplus of a logit and that of its negative differ only in their straight parts.
#[inline(always)]
fn of_logit<S: Isa, T: Float>(simd: S, label: T, logit: T) -> T {
    let bend = math::ln_1p(simd, math::exp_of_nonpositive(simd, -logit.magnitude()));
    both_sides(label, math::at_least(-logit, T::ZERO) + bend, math::at_least(logit, T::ZERO) + bend)
}

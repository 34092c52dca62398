//! Element-wise expressions in one pass.

mod kernel;

use nd_buffer::HostArray;
use nd_buffer::internal::{Kernel, Target};
use nd_core::internal::{BinaryOp, Term};
use nd_core::{DType, Result, Scalar, with_type};

use self::kernel::FusedKernel;
use crate::math::{at_least, at_most};
use crate::{binary, kernel, unary};

/// Writes the value of `terms`, which end in an op and keep to the limits of [`Term`]. Each
/// op rounds to its own dtype, so the result is that of running the ops one by one.
pub fn fused(terms: &[Term], inputs: &[&HostArray], out: Target<'_>) -> Result<()> {
    let mut kernel = FusedKernel::new(inputs);
    let mut rest = terms;
    while let [term, later @ ..] = rest {
        if let Some((limits, dtype, clamp)) = clamp_at(rest) {
            limits.into_iter().try_for_each(|limit| kernel.number(limit, dtype))?;
            kernel.ternary(clamp);
            rest = &rest[4..];
            continue;
        }
        rest = later;
        match *term {
            Term::Input(index) => kernel.input(index),
            Term::Number(value, dtype) => kernel.number(value, dtype)?,
            Term::Unary(op, dtype) => {
                kernel.unary(unary::kernel_for(op, dtype)?);
                kernel.cast(0, dtype);
            }
            Term::Binary(op, dtype) => {
                kernel.binary(binary::kernel_for(op, dtype)?);
                kernel.cast(0, dtype);
            }
        }
    }
    kernel.run(out)
}

/// If the next four terms bring floats within two numbers: those, and one kernel for both steps.
fn clamp_at(terms: &[Term]) -> Option<([Scalar; 2], DType, Kernel<4>)> {
    use Term::{Binary, Number};
    let &[
        Number(low, dtype),
        Binary(BinaryOp::Maximum, a),
        Number(high, b),
        Binary(BinaryOp::Minimum, c),
        ..,
    ] = terms
    else {
        return None;
    };
    let is_nan = |limit| matches!(limit, Scalar::Float(value) if value.is_nan());
    if [a, b, c] != [dtype; 3] || is_nan(low) || is_nan(high) {
        return None;
    }
    let clamp: Kernel<4> = with_type!(float, dtype, T => {
        kernel!(0, |_simd, x, low, high: T| at_most(at_least(x, low), high))
    }, else return None);
    Some(([low, high], dtype, clamp))
}

//! How the neural-network ops take their operands.

use nd_core::{DType, Result, Shape, UnaryOp, bail};

use crate::array::join::common_dtype;
use crate::debug::op;
use crate::{Device, NdArray};

/// The dtype of a real function of the operands.
pub(crate) fn float_dtype(operands: &[&NdArray]) -> Result<DType> {
    Device::shared_by(operands)?;
    UnaryOp::Exp.result_dtype(common_dtype(operands)?)
}

/// Runs an op on operands that are cast to `f32` or `f64`, and rounds its result once.
pub(crate) fn float_op<const N: usize>(
    name: &str,
    operands: [&NdArray; N],
    compute: impl FnOnce([NdArray; N]) -> Result<NdArray>,
) -> Result<NdArray> {
    op(name, &operands, || {
        let (dtype, mut wide) = (float_dtype(&operands)?, operands.map(NdArray::clone));
        for x in &mut wide {
            *x = x.cast(dtype.computed_as())?;
        }
        compute(wide)?.cast(dtype)
    })
}

/// An optional operand, or a number in its place that takes the dtype of the others.
pub(crate) fn or_number(given: Option<&NdArray>, number: u8) -> NdArray {
    given.cloned().unwrap_or_else(|| NdArray::scalar(number))
}

/// Broadcasting both ways would let a misshapen parameter enlarge the result.
pub(crate) fn check_spreads(name: &str, x: &NdArray, shape: &[usize]) -> Result<()> {
    if !Shape::broadcast(x.shape(), shape).is_ok_and(|both| *both == *shape) {
        bail!(Shape, "the shape {:?} of the {name} does not broadcast to {shape:?}", x.shape());
    }
    Ok(())
}

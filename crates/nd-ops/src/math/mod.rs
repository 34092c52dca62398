//! ND4J's `math` namespace, less what is a method of [`NdArray`], and NumPy's statistics.
//!
//! Axes are given as for the [reductions](NdArray::sum). Where the result is real, floats keep
//! their dtype, with halves computed in `f32`; other dtypes give `f64` from what reduces, and
//! are [promoted](DType::promote) by what works element by element. Two operands broadcast and are
//! promoted.

mod covariance;
mod distance;
mod elementwise;
mod histogram;
mod interp;
mod merge;
mod search;
mod statistics;
mod unique;

pub use covariance::*;
pub use distance::*;
pub use elementwise::*;
pub use histogram::*;
pub use interp::*;
pub use merge::*;
use nd_core::internal::AxisSet;
use nd_core::{Axes, DType, Result, Shape, bail};
pub use search::*;
pub use statistics::*;
pub use unique::*;

use crate::array::join::common_dtype;
use crate::debug::op;
use crate::{Device, NdArray};

/// The dtype of a real result, which is `otherwise` if no operand is a float.
fn real_dtype(operands: &[&NdArray], otherwise: DType) -> Result<DType> {
    match operands.iter().any(|x| x.dtype().is_float() || x.dtype() == DType::Utf8) {
        true => common_dtype(operands).and_then(|dtype| match dtype {
            DType::Utf8 => bail!(DType, "not defined for strings"),
            dtype => Ok(dtype),
        }),
        false => Ok(otherwise),
    }
}

/// Runs an op over `axes`, on operands that are broadcast to one shape and cast to `f32` or `f64`.
pub(crate) fn real_op<const N: usize>(
    name: &str,
    operands: [&NdArray; N],
    axes: impl Axes,
    compute: impl FnOnce([NdArray; N], AxisSet) -> Result<NdArray>,
) -> Result<NdArray> {
    op(name, &operands, || {
        let dtype = real_dtype(&operands, DType::F64)?;
        let shape = operands
            .iter()
            .try_fold(Shape::default(), |all, x| Shape::broadcast(&all, x.shape()))?;
        let (mut ready, device) = (operands.map(NdArray::clone), Device::shared_by(&operands)?);
        for x in &mut ready {
            *x = x.cast(dtype.computed_as())?.to(device)?.broadcast_to(&shape)?;
        }
        compute(ready, AxisSet::new(axes, shape.len())?)?.cast(dtype)
    })
}

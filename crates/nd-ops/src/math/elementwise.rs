//! Element-wise functions that are built from simpler ones.

use nd_buffer::HostArray;
use nd_core::internal::BinaryOp;
use nd_core::{Ellipsis, Order, Result, Scalar, bail, s};

use crate::array::arithmetic::unnamed;
use crate::debug::op;
use crate::{Expr, NdArray, Operand, backend};

fn real_function(name: &str, x: &NdArray, f: impl FnOnce(Expr) -> Expr) -> Result<NdArray> {
    op(name, &[x], || {
        let dtype = super::real_dtype(&[x], x.dtype().as_float())?;
        f(x.cast(dtype.computed_as())?.lazy()).eval()?.cast(dtype)
    })
}

/// `x * x * x`. Integers wrap.
pub fn cube(x: &NdArray) -> Result<NdArray> {
    match x.dtype().is_float() {
        true => real_function("cube", x, |x| x.clone() * x.clone() * x),
        false => op("cube", &[x], || (x.lazy().square() * x).eval()),
    }
}

/// `(a - b)^2`. Integers wrap.
#[doc(alias = "squaredDifference")]
pub fn squared_difference(a: &NdArray, b: &NdArray) -> Result<NdArray> {
    op("squared_difference", &[a, b], || (a.lazy() - b).square().eval())
}

/// `1.7159 t(2x / 3)`, where `t(y) = sign(y) (1 - 1 / (1 + |y| + y^2 + 1.41645 y^4))` is near `tanh`.
#[doc(alias = "rationalTanh")]
pub fn rational_tanh(x: &NdArray) -> Result<NdArray> {
    real_function("rational_tanh", x, |x| {
        let y = x * (2.0 / 3.0);
        let square = y.clone().square();
        // As `1 / (1 + 1 / q)`, which does not cancel near 0.
        let q = y.clone().abs() + square.clone() + 1.41645 * square.square();
        1.7159 * y.apply(nd_core::UnaryOp::Sign) / (1.0 + 1.0 / q)
    })
}

/// `max(0, tanh(x))`.
#[doc(alias = "rectifiedTanh")]
pub fn rectified_tanh(x: &NdArray) -> Result<NdArray> {
    real_function("rectified_tanh", x, |x| x.tanh().maximum(0))
}

/// 1 where `x` is above `cutoff` and 0 elsewhere, in its dtype.
#[doc(alias = "heaviside")]
pub fn step(x: &NdArray, cutoff: impl Operand) -> Result<NdArray> {
    op("step", &[x], || x.greater(cutoff)?.cast(x.dtype()))
}

/// `x` with `value` in the place of each NaN, in its own dtype. ND4J's `clearNans` writes 1e-5.
///
/// ```
/// # use nd_ops::{array, math};
/// assert_eq!(math::replace_nan(&array![f64::NAN, 2.0], 0)?, array![0.0, 2.0]);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[doc(alias = "clearNans", alias = "nan_to_num")]
pub fn replace_nan(x: &NdArray, value: impl Into<Scalar>) -> Result<NdArray> {
    op("replace_nan", &[x], || match x.dtype().is_float() {
        true => {
            unnamed(BinaryOp::ReplaceNan, x, &NdArray(HostArray::scalar(value.into(), x.dtype())?))
        }
        false => x.slice(&[]),
    })
}

/// `a - n b`, with `n` the whole number nearest to `a / b` and ties to even: 8 by 3 leaves -1.
/// Integers give `f64`.
#[doc(alias("remainder", "remainderi"))]
pub fn ieee_remainder(a: &NdArray, b: &NdArray) -> Result<NdArray> {
    super::real_op("ieee_remainder", [a, b], .., |[a, b], _| unnamed(BinaryOp::IeeeRem, &a, &b))
}

/// The cross product of vectors of 3 along the last axis; the other axes broadcast.
pub fn cross(a: &NdArray, b: &NdArray) -> Result<NdArray> {
    op("cross", &[a, b], || {
        if [a, b].iter().any(|x| x.shape().last() != Some(&3)) {
            bail!(Shape, "{:?} and {:?} must both end in 3", a.shape(), b.shape());
        }
        let dtype = a.dtype().promote(b.dtype())?;
        let (a, b) = (a.cast(dtype.computed_as())?, b.cast(dtype.computed_as())?);
        if a.dtype().is_float()
            && a.shape() == b.shape()
            && a.place() == b.place()
            && let Some(kernel) = backend::layers::cross(a.place())
        {
            let mut product = a.device().for_overwrite(a.shape(), a.dtype())?;
            kernel(
                &a.0.to_contiguous(Order::C)?,
                &b.0.to_contiguous(Order::C)?,
                product.0.view_mut()?,
            )?;
            return product.cast(dtype);
        }
        let at = |x: &NdArray, i: usize| x.slice(s![Ellipsis, i % 3]);
        let component = |i: usize| {
            (at(&a, i + 1)?.lazy() * at(&b, i + 2)? - at(&a, i + 2)?.lazy() * at(&b, i + 1)?).eval()
        };
        NdArray::stack([component(0)?, component(1)?, component(2)?], -1)?.cast(dtype)
    })
}

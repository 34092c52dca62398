//! Element-wise functions of one array.

use nd_buffer::HostArray;
use nd_buffer::internal::Input;
use nd_core::{DType, Result, UnaryOp};

use super::array_mut::check_storable;
use super::operand::{Argument, take};
use crate::{NdArray, NdArrayMut, backend, debug};

/// The dtype that `op` is computed in, and the one it gives.
#[inline]
fn dtypes(op: UnaryOp, operand: DType) -> Result<(DType, DType)> {
    let result = op.result_dtype(operand)?;
    let is_test = matches!(op, UnaryOp::IsNan | UnaryOp::IsInfinite | UnaryOp::IsFinite);
    Ok((if is_test { operand.promote(DType::F32)? } else { result }, result))
}

pub(crate) fn evaluate(op: UnaryOp, x: Argument<'_>) -> Result<NdArray> {
    let is_reusable =
        |x: &NdArray| x.0.is_compact() && op.result_dtype(x.dtype()).ok() == Some(x.dtype());
    match x {
        Argument::Spent(x) if is_reusable(x) => {
            x.view_mut()?.apply_in_place(op)?;
            Ok(take(x))
        }
        x => x.get().expect("a number has no array methods").apply(op),
    }
}

macro_rules! functions {
    ($($(#[$doc:meta])* $method:ident: $op:ident;)+) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $method(&self) -> Result<NdArray> {
            self.apply(UnaryOp::$op)
        }
    )+};
}

/// # Functions that keep the dtype
impl NdArray {
    /// Any function of one element, chosen at run time.
    pub fn apply(&self, op: UnaryOp) -> Result<NdArray> {
        debug::op(op, &[self], || {
            let (computed, dtype) = dtypes(op, self.dtype())?;
            let mut result = HostArray::for_overwrite_at(self.place(), self.0.layout(), dtype)?;
            backend::unary(op, computed, Input::Array(&self.0), result.target()?)?;
            Ok(NdArray(result))
        })
    }

    functions! {
        /// `-self`. Integers wrap.
        #[doc(alias("neg", "negi"))]
        #[doc(alias = "negative")]
        try_neg: Neg;
        /// `!self`, for integers and bools.
        #[doc(alias("invert", "logical_not", "bitwise_not"))]
        try_not: Not;
        /// The absolute value. The lowest signed integer stays as it is.
        #[doc(alias("absolute", "fabs"))]
        abs: Abs;
        /// -1, 0 or 1, and NaN for NaN.
        sign: Sign;
        /// `x * x`.
        square: Square;
        /// Rounds down.
        floor: Floor;
        /// Rounds up.
        ceil: Ceil;
        /// Rounds toward zero.
        #[doc(alias = "fix")]
        trunc: Trunc;
        /// Rounds to nearest with halves away from zero, as Rust and ND4J do.
        round: Round;
        /// Rounds to nearest with halves to even, as NumPy does.
        #[doc(alias = "rint")]
        #[doc(alias = "around")]
        round_ties_even: RoundTiesEven;
    }
}

/// # Real functions
///
/// Floats keep their dtype, with halves computed in `f32`. Integers of 32 or 64 bits give `f64`,
/// and narrower ones and bools `f32`. Outside a function's domain the result is NaN. Error bounds
/// are in units in the last place (ULP), and hold for `f32` and `f64` at every SIMD level.
/// They hold for every argument, though an angle beyond 2^17 in `f32` or 2^40 in `f64` takes longer.
///
/// ```
/// # use nd_ops::array;
/// assert_eq!(array![1, 4, 9].sqrt()?, array![1.0, 2.0, 3.0]);
/// assert!(array![0.5, 2.0].ln()?.exp()?.all_close(array![0.5, 2.0], 1e-15, 0.0)?);
/// # Ok::<(), nd_core::Error>(())
/// ```
impl NdArray {
    functions! {
        /// `1 / x`, correctly rounded.
        #[doc(alias = "reciprocal")]
        recip: Recip;
        /// The square root, correctly rounded.
        sqrt: Sqrt;
        /// `1 / sqrt(x)`, within 1.5 ULP.
        rsqrt: Rsqrt;
        /// The cube root, within 1 ULP.
        cbrt: Cbrt;
        /// `e^x`, within 1.5 ULP.
        exp: Exp;
        /// `2^x`, within 1.5 ULP.
        exp2: Exp2;
        /// `e^x - 1`, within 2.5 ULP even near 0.
        #[doc(alias = "expm1")]
        exp_m1: ExpM1;
        /// The natural logarithm, within 1 ULP.
        #[doc(alias = "log")]
        ln: Ln;
        /// `ln(1 + x)`, within 1.5 ULP even near 0.
        #[doc(alias = "log1p")]
        ln_1p: Ln1p;
        /// The logarithm to base 2, within 2 ULP.
        log2: Log2;
        /// The logarithm to base 10, within 2 ULP.
        log10: Log10;
        /// The sine, within 2 ULP.
        sin: Sin;
        /// The cosine, within 2 ULP.
        cos: Cos;
        /// The tangent, within 2.5 ULP.
        tan: Tan;
        /// The inverse sine, within 1.5 ULP.
        #[doc(alias = "arcsin")]
        asin: Asin;
        /// The inverse cosine, within 1.5 ULP.
        #[doc(alias = "arccos")]
        acos: Acos;
        /// The inverse tangent, within 2 ULP.
        #[doc(alias = "arctan")]
        atan: Atan;
        /// The hyperbolic sine, within 2 ULP.
        sinh: Sinh;
        /// The hyperbolic cosine, within 2 ULP.
        cosh: Cosh;
        /// The hyperbolic tangent, within 3 ULP.
        tanh: Tanh;
        /// The inverse hyperbolic sine, within 2.5 ULP.
        #[doc(alias = "arcsinh")]
        asinh: Asinh;
        /// The inverse hyperbolic cosine, within 2.5 ULP.
        #[doc(alias = "arccosh")]
        acosh: Acosh;
        /// The inverse hyperbolic tangent, within 2.5 ULP.
        #[doc(alias = "arctanh")]
        atanh: Atanh;
        /// `1 / (1 + e^-x)`, within 3 ULP.
        sigmoid: Sigmoid;
        /// The error function, within 2.5 ULP.
        erf: Erf;
        /// `1 - erf(x)`, within 5 ULP even for large `x`.
        erfc: Erfc;
    }
}

/// # Tests that give bools
impl NdArray {
    functions! {
        /// Which elements are NaN.
        #[doc(alias = "isNaN")]
        #[doc(alias = "isnan")]
        is_nan: IsNan;
        /// Which elements are either infinity.
        #[doc(alias = "isInfinite")]
        #[doc(alias = "isinf")]
        is_infinite: IsInfinite;
        /// Which elements are neither NaN nor infinite.
        #[doc(alias = "isFinite")]
        #[doc(alias = "isfinite")]
        is_finite: IsFinite;
    }
}

impl NdArrayMut<'_> {
    /// Replaces each element with `op` of it.
    ///
    /// ```
    /// # use {nd_core::{UnaryOp, s}, nd_ops::array};
    /// let mut x = array![4.0, 9.0, 16.0];
    /// x.slice_mut(s![1..])?.apply_in_place(UnaryOp::Sqrt)?;
    /// assert_eq!(x, array![4.0, 3.0, 4.0]);
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the result would be a float and the elements are not.
    pub fn apply_in_place(&mut self, op: UnaryOp) -> Result<()> {
        debug::op_in_place(op, self, &[], |x| {
            let (computed, result) = dtypes(op, x.dtype())?;
            check_storable(result, x.dtype())?;
            backend::unary(op, computed, Input::Target, x.0.target())
        })
    }
}

//! Element-wise functions of two operands.

use nd_buffer::HostArray;
use nd_buffer::internal::Input;
use nd_buffer::internal::Target;
use nd_core::internal::BinaryOp::{self, *};
use nd_core::{DType, Result, bail};

use super::array_mut::check_storable;
use super::operand::{Argument, Operand, allocate_result, take};
use super::reduce::{has_negative, has_zero};
use crate::{NdArray, NdArrayMut, backend, debug};

/// `op` of two operands, of which at least one is an array.
#[inline]
pub(crate) fn evaluate(op: BinaryOp, a: Argument<'_>, b: Argument<'_>) -> Result<NdArray> {
    match (a, b) {
        (Argument::Array(a), Argument::Array(b)) => of_borrowed(op, a, b),
        (a, b) => of_any(op, a, b),
    }
}

fn of_borrowed(op: BinaryOp, a: &NdArray, b: &NdArray) -> Result<NdArray> {
    if !debug::is_watched()
        && let Some(result) = backend::binary_small(op, &a.0, &b.0)
    {
        return result.map(NdArray);
    }
    of_any(op, Argument::Array(a), Argument::Array(b))
}

#[inline(never)]
fn of_any(op: BinaryOp, a: Argument<'_>, b: Argument<'_>) -> Result<NdArray> {
    if debug::is_watched() {
        let inputs: Vec<_> = a.get().into_iter().chain(b.get()).collect();
        return debug::op(op, &inputs, || into_any(op, a.borrowed(), b.borrowed()));
    }
    into_any(op, a, b).map_err(|error| error.within(op))
}

/// `op` as a step of another op, which names the errors.
pub(crate) fn unnamed(op: BinaryOp, a: &NdArray, b: &NdArray) -> Result<NdArray> {
    into_any(op, Argument::Array(a), Argument::Array(b))
}

fn into_any(op: BinaryOp, a: Argument<'_>, b: Argument<'_>) -> Result<NdArray> {
    let promoted = match (a.get(), b.get()) {
        (Ok(array), _) => b.promote(array.dtype())?,
        (_, Ok(array)) => a.promote(array.dtype())?,
        _ => unreachable!("no op takes two numbers"),
    };
    let dtype = op.result_dtype(promoted)?;
    match (a, b) {
        (Argument::Spent(a), b) if can_hold_result(a, &b, dtype) => {
            b.with_array(dtype, |b| run(op, dtype, Input::Target, b, a.0.target()?))?;
            Ok(take(a))
        }
        (a, Argument::Spent(b)) if op.is_commutative() && can_hold_result(b, &a, dtype) => {
            a.with_array(dtype, |a| run(op, dtype, Input::Target, a, b.0.target()?))?;
            Ok(take(b))
        }
        (a, b) => a.with_array(dtype, |a| {
            b.with_array(dtype, |b| {
                let mut result = allocate_result(a, b, dtype)?;
                run(op, dtype, Input::Array(a), b, result.target()?)?;
                Ok(NdArray(result))
            })
        }),
    }
}

fn can_hold_result(spent: &NdArray, other: &Argument<'_>, dtype: DType) -> bool {
    let covers = |other: &NdArray| {
        let mut sizes = spent.shape().iter().rev().zip(other.shape().iter().rev());
        other.rank() <= spent.rank()
            && (other.place() == spent.place() || other.0.is_number())
            && sizes.all(|(own, other)| own == other || *other == 1)
    };
    spent.dtype() == dtype && spent.0.is_compact() && other.get().map_or(true, covers)
}

pub(crate) fn evaluate_in_place(
    op: BinaryOp,
    a: &mut NdArrayMut<'_>,
    b: Argument<'_>,
) -> Result<()> {
    debug::op_in_place(op, a, b.get().ok().as_slice(), |a| write(op, None, &b, a))
}

fn evaluate_into(op: BinaryOp, a: &NdArray, b: Argument<'_>, out: NdArrayMut<'_>) -> Result<()> {
    let inputs = [a, b.get().unwrap_or(a)];
    let inputs = &inputs[..1 + usize::from(b.get().is_ok())];
    debug::op_into(op, inputs, out, |out| write(op, Some(&a.0), &b, out))
}

/// `op` into an existing array, which is also the left operand if `a` is `None`.
fn write(
    op: BinaryOp,
    a: Option<&HostArray>,
    b: &Argument<'_>,
    out: &mut NdArrayMut<'_>,
) -> Result<()> {
    let dtype = op.result_dtype(b.promote(a.map_or(out.dtype(), HostArray::dtype))?)?;
    check_storable(dtype, out.dtype())?;
    b.with_array(dtype, |b| {
        run(op, dtype, a.map_or(Input::Target, Input::Array), b, out.0.target())
    })
}

/// Integer operands are checked first, so that a failed op has written nothing.
#[inline]
fn run(op: BinaryOp, dtype: DType, a: Input<'_>, b: &HostArray, out: Target<'_>) -> Result<()> {
    match op {
        _ if !dtype.is_integer() || out.operand().layout().is_empty() => {}
        Div | Rem | FloorDiv | FloorMod if has_zero(b)? => bail!(Value, "integer division by zero"),
        Pow if has_negative(b)? => {
            bail!(Value, "an integer has no negative powers; cast to a float")
        }
        _ => {}
    }
    backend::binary(op, dtype, a, b, out)
}

macro_rules! allocating {
    ($($(#[$doc:meta])* $method:ident: $op:ident;)+) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $method(&self, mut other: impl Operand) -> Result<NdArray> {
            evaluate($op, Argument::Array(self), other.argument())
        }
    )+};
}

macro_rules! into_given {
    ($($(#[$doc:meta])* $method:ident: $op:ident;)+) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $method(&self, mut other: impl Operand, out: NdArrayMut<'_>) -> Result<()> {
            evaluate_into($op, self, other.argument(), out)
        }
    )+};
}

macro_rules! in_place {
    ($($(#[$doc:meta])* $method:ident: $op:ident;)+) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $method(&mut self, mut other: impl Operand) -> Result<()> {
            evaluate_in_place($op, self, other.argument())
        }
    )+};
}

/// # Arithmetic
///
/// The operands broadcast and are promoted; see [`Operand`]. Integers wrap on overflow, and halves
/// are computed in `f32`. Arithmetic on two `bool`s is an error.
///
/// ```
/// # use nd_ops::array;
/// let x = array![[1, 2], [3, 4]];
/// assert_eq!(&x * array![10, 100], array![[10, 200], [30, 400]]);
/// assert_eq!(&x / 2.0, array![[0.5, 1.0], [1.5, 2.0]]);
/// assert!(x.try_add(array![1, 2, 3]).is_err());
/// ```
impl NdArray {
    allocating! {
        /// `self + other`.
        #[doc(alias("add", "addRowVector", "addColumnVector"))]
        try_add: Add;
        /// `self - other`.
        #[doc(alias("sub", "rsub", "rsubi", "subRowVector", "rsubRowVector"))]
        #[doc(alias("rsubiRowVector", "subColumnVector", "rsubColumnVector"))]
        #[doc(alias = "rsubiColumnVector")]
        #[doc(alias = "subtract")]
        try_sub: Sub;
        /// `self * other`, element by element.
        #[doc(alias("mul", "mulRowVector", "mulColumnVector"))]
        #[doc(alias = "multiply")]
        try_mul: Mul;
        /// `self / other`. Integers truncate, and a zero divisor among them is an error.
        #[doc(alias("div", "rdiv", "rdivi", "divRowVector", "rdivRowVector"))]
        #[doc(alias("rdiviRowVector", "divColumnVector", "rdivColumnVector"))]
        #[doc(alias = "rdiviColumnVector")]
        #[doc(alias("divide", "true_divide"))]
        try_div: Div;
        /// `self % other`, which has the sign of `self`. An integer zero divisor is an error.
        #[doc(alias = "fmod")]
        try_rem: Rem;
        /// `self & other`, for integers and bools.
        #[doc(alias = "and")]
        #[doc(alias("logical_and", "bitwise_and"))]
        try_and: And;
        /// `self | other`, for integers and bools.
        #[doc(alias = "or")]
        #[doc(alias("logical_or", "bitwise_or"))]
        try_or: Or;
        /// `self ^ other`, for integers and bools.
        #[doc(alias = "xor")]
        #[doc(alias("logical_xor", "bitwise_xor"))]
        try_xor: Xor;
        /// The quotient rounded down. An integer zero divisor is an error.
        #[doc(alias = "floorDiv")]
        #[doc(alias = "floor_divide")]
        floor_div: FloorDiv;
        /// The remainder of [`floor_div`](Self::floor_div), which has the sign of `other`.
        #[doc(alias("floorMod", "scalarFloorMod", "mod"))]
        #[doc(alias = "remainder")]
        floor_mod: FloorMod;
        /// `self` to the power `other`: for floats within 1.5 ULP, with the special cases of C's `pow`.
        /// Among integers, a negative exponent is an error.
        #[doc(alias = "power")]
        pow: Pow;
        /// The smaller of each pair, or NaN if either is.
        #[doc(alias = "scalarMin")]
        minimum: Minimum;
        /// The larger of each pair, or NaN if either is.
        #[doc(alias = "scalarMax")]
        maximum: Maximum;
        /// The angle of each point `(other, self)`, within 2 ULP. Integers are
        /// [promoted](DType::promote) to a float.
        #[doc(alias = "arctan2")]
        atan2: Atan2;
    }

    /// Each element brought within `low..=high`; NaN stays. Where `low` is above `high`, it is `high`.
    #[doc(alias = "clipByValue", alias = "clamp")]
    pub fn clip(
        &self,
        low: impl Into<crate::Expr>,
        high: impl Into<crate::Expr>,
    ) -> Result<NdArray> {
        debug::op("clip", &[self], || self.lazy().maximum(low).minimum(high).eval())
    }

    into_given! {
        /// Writes `self + other` into `out`, and allocates nothing. Both must broadcast to its
        /// shape. The result may be narrowed to its dtype, but not from a float to an integer.
        add_into: Add;
        /// Writes `self - other`, as [`add_into`](Self::add_into) does.
        sub_into: Sub;
        /// Writes `self * other`, as [`add_into`](Self::add_into) does.
        mul_into: Mul;
        /// Writes `self / other`, as [`add_into`](Self::add_into) does.
        div_into: Div;
    }
}

/// # Arithmetic in place
///
/// These are the `op=` operators with a `Result`, and follow [`NdArray::add_into`]'s rules. On an
/// error nothing has been written.
impl NdArrayMut<'_> {
    in_place! {
        /// `self += other`.
        #[doc(alias("addi", "addiRowVector", "addiColumnVector"))]
        add_in_place: Add;
        /// `self -= other`.
        #[doc(alias("subi", "subiRowVector", "subiColumnVector"))]
        sub_in_place: Sub;
        /// `self *= other`.
        #[doc(alias("muli", "muliRowVector", "muliColumnVector"))]
        mul_in_place: Mul;
        /// `self /= other`.
        #[doc(alias("divi", "diviRowVector", "diviColumnVector"))]
        div_in_place: Div;
        /// `self %= other`.
        #[doc(alias = "fmodi")]
        rem_in_place: Rem;
        /// `self &= other`.
        and_in_place: And;
        /// `self |= other`.
        or_in_place: Or;
        /// `self ^= other`.
        xor_in_place: Xor;
    }
}

//! The element-wise primitives. They follow `nd-cpu`'s, and each is one [`Formula`].

use nd_buffer::HostArray;
use nd_buffer::internal::{Input, Operand, Target};
use nd_core::internal::{BinaryOp, CompareOp, Term};
use nd_core::{DType, Result, UnaryOp};

use crate::formula::Formula;
use crate::launch::moved_as;

/// Copies `source` into `out`, broadcast to its shape and cast to its dtype.
pub(crate) fn copy<'a>(source: impl Into<Operand<'a>>, out: impl Into<Operand<'a>>) -> Result<()> {
    let (source, out) = (source.into(), out.into());
    let mut formula = Formula::writing(out);
    if source.dtype() == out.dtype() {
        let bits = formula.element_as(source, moved_as(out.dtype()));
        return formula.run_as_it_is(bits);
    }
    let value = formula.element(source);
    formula.run(value)
}

/// As [`copy`], where `source` may be a number on the host.
pub(crate) fn assign(source: &HostArray, out: Operand<'_>) -> Result<()> {
    if !source.is_number() {
        return copy(source, out);
    }
    let mut formula = Formula::writing(out);
    let bits = formula.steps.number(&source.cast(out.dtype())?, moved_as(out.dtype()))?;
    formula.run_as_it_is(bits)
}

/// Writes `op` of each element of `x`, computed as `dtype`.
pub fn unary(op: UnaryOp, dtype: DType, x: Input<'_>, out: Target<'_>) -> Result<()> {
    let (mut formula, dtype) = (Formula::writing(out.operand()), dtype.computed_as());
    let x = formula.input(x, dtype)?;
    let result = formula.steps.call(op, &[x], op.result_dtype(dtype)?);
    formula.run(result)
}

/// Writes `op` of each pair of elements, computed as `dtype`.
pub fn binary(
    op: BinaryOp,
    dtype: DType,
    a: Input<'_>,
    b: &HostArray,
    out: Target<'_>,
) -> Result<()> {
    let (mut formula, dtype) = (Formula::writing(out.operand()), dtype.computed_as());
    let pair = [formula.input(a, dtype)?, formula.input(Input::Array(b), dtype)?];
    let result = formula.steps.call(op, &pair, dtype);
    formula.run(result)
}

/// Writes whether `op` holds for each pair of elements, compared as `dtype`.
pub fn compare(
    op: CompareOp,
    dtype: DType,
    a: &HostArray,
    b: &HostArray,
    out: Target<'_>,
) -> Result<()> {
    let (mut formula, dtype) = (Formula::writing(out.operand()), dtype.computed_as());
    let pair = [formula.input(Input::Array(a), dtype)?, formula.input(Input::Array(b), dtype)?];
    let result = formula.steps.call(op, &pair, DType::Bool);
    formula.run(result)
}

/// Writes `chosen` where `mask` is true, and `otherwise` elsewhere.
pub fn select(
    mask: &HostArray,
    chosen: &HostArray,
    otherwise: Input<'_>,
    out: Target<'_>,
) -> Result<()> {
    let (mut formula, dtype) =
        (Formula::writing(out.operand()), out.operand().dtype().computed_as());
    let arguments = [
        formula.array(mask)?,
        formula.input(Input::Array(chosen), dtype)?,
        formula.input(otherwise, dtype)?,
    ];
    let result = formula.steps.call("select", &arguments, dtype);
    formula.run(result)
}

/// Writes the value of `terms`. Each step rounds to its own dtype.
pub fn fused(terms: &[Term], inputs: &[&HostArray], out: Target<'_>) -> Result<()> {
    let mut formula = Formula::writing(out.operand());
    let inputs = inputs.iter().map(|x| formula.array(x)).collect::<Result<Vec<_>>>()?;
    let result = formula.steps.terms(terms, &inputs)?;
    formula.run(result)
}

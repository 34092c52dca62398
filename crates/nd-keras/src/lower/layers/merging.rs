//! The layers that make one tensor of several.
//!
//! Before Keras 3, a step of the result is valid if it is so in every input. From 3.4 it is enough
//! that it is valid in one, and a product or an extreme leaves out the others. The releases between
//! drop the masks.

use nd_core::{DType, Result, UnaryOp, bail};
use nd_ir::ops::Binary;
use nd_ir::{Dim, Value};
use nd_ops::NdArray;

use crate::lower::settings::misfit;
use crate::lower::{Call, Tensor};

fn inputs(b: &Call) -> Result<Vec<Tensor>> {
    let inputs = b.inputs()?;
    if inputs.is_empty() {
        bail!(Format, "it has no inputs");
    }
    let has_masks = b.release.major() < 3 || b.release.is_since(3, 4);
    let tensor =
        |x: Tensor| Ok(Tensor { value: b.floats(x.value)?, mask: x.mask.filter(|_| has_masks) });
    inputs.into_iter().map(tensor).collect()
}

fn joined_mask(b: &Call, inputs: &[Tensor]) -> Result<Option<Value>> {
    let (is_any, mut masks) = (b.release.is_since(3, 4), inputs.iter().filter_map(|x| x.mask));
    if is_any && inputs.iter().any(|x| x.mask.is_none()) {
        return Ok(None);
    }
    let op = if is_any { Binary::Or } else { Binary::And };
    masks
        .next()
        .map(|first| masks.try_fold(first, |all, mask| b.combine(op, all, mask)))
        .transpose()
}

pub(in crate::lower) fn elementwise(b: &Call) -> Result<Vec<Tensor>> {
    let op = match &*b.layer.kind {
        "Subtract" => Binary::Sub,
        "Multiply" => Binary::Mul,
        "Maximum" => Binary::Maximum,
        "Minimum" => Binary::Minimum,
        _ => Binary::Add,
    };
    let (mut inputs, skips_masked) = (inputs(b)?, b.release.is_since(3, 4));
    let rank = inputs.iter().map(|x| b.rank(x.value)).max().unwrap_or(0);
    for x in &mut inputs {
        // An input with fewer axes gets the others right after its batch.
        x.value = (b.rank(x.value)..rank).try_fold(x.value, |value, _| b.expand_dims(value, 1))?;
        if let Some(mask) = x.mask.filter(|_| skips_masked && op == Binary::Mul) {
            x.value = b.masked(mask, x.value, b.number(1.0, x.value)?)?;
        }
    }
    let mut all = inputs[0];
    for &x in &inputs[1..] {
        let (mut left, mut right) = (all.value, x.value);
        if skips_masked && matches!(op, Binary::Maximum | Binary::Minimum) {
            right = x.mask.map_or(Ok(right), |mask| b.masked(mask, right, left))?;
            left = all.mask.map_or(Ok(left), |mask| b.masked(mask, left, right))?;
        }
        all = Tensor { value: b.combine(op, left, right)?, mask: joined_mask(b, &[all, x])? };
    }
    if b.layer.kind == "Average" {
        all.value = b.with_number(Binary::Div, all.value, inputs.len() as f64)?;
    } else if skips_masked && op == Binary::Mul {
        all.value = b.zeroed(all.mask, all.value)?;
    }
    Ok(vec![all])
}

pub(in crate::lower) fn concatenate(b: &Call) -> Result<Vec<Tensor>> {
    let inputs = inputs(b)?;
    let [axis] = b.axes(inputs[0].value)?[..] else { bail!(Format, "it needs one axis") };
    let value = b.concat(&Vec::from_iter(inputs.iter().map(|x| x.value)), axis)?;
    if inputs.iter().all(|x| x.mask.is_none()) {
        return Ok(vec![value.into()]);
    }
    let last = b.rank(value) - 1;
    let all_valid =
        |x| b.broadcast_to(b.constant(NdArray::full([], 1, DType::Bool)?), &b.shape(x)[..last]);
    let masks = inputs.iter().map(|x| x.mask.map_or_else(|| all_valid(x.value), Ok));
    let mask = match axis == last {
        true => joined_mask(b, &inputs)?.map_or_else(|| all_valid(value), Ok)?,
        false => b.concat(&masks.collect::<Result<Vec<_>>>()?, axis)?,
    };
    Ok(vec![Tensor { value, mask: Some(mask) }])
}

/// `Dot`, and Keras 1's mode `cos`.
pub(in crate::lower) fn dot(b: &Call) -> Result<Vec<Tensor>> {
    let [x, y] = inputs(b)?[..] else { bail!(Format, "it takes two inputs") };
    let json = b.json("axes").unwrap_or_default();
    let axis = |side: usize, x: Value| match b.axes_of(json.get(side).unwrap_or(json), b.rank(x))?[..]
    {
        [axis] if axis > 0 => Ok(axis),
        _ => Err(misfit("axes", json)),
    };
    let (mut x, mut y, axes) = (x.value, y.value, [axis(0, x.value)?, axis(1, y.value)?]);
    if b.flag("normalize", false)? {
        let least = if b.release.major() == 3 { 1e-14 } else { 1e-12 };
        (x, y) = (b.unit_length(x, &axes[..1], least)?, b.unit_length(y, &axes[1..], least)?);
    }
    let product = |x, y| batch_dot(b, x, y, axes);
    if b.layer.kind == "Dot" {
        return Ok(vec![product(x, y)?.into()]);
    }
    let lengths =
        b.unary(UnaryOp::Sqrt, b.combine(Binary::Mul, product(x, x)?, product(y, y)?)?)?;
    let cosines =
        b.combine(Binary::Div, product(x, y)?, b.with_number(Binary::Maximum, lengths, 1e-7)?)?;
    Ok(vec![b.expand_dims(cosines, 1)?.into()])
}

/// For each example, the sums of products along one axis of each side.
fn batch_dot(b: &Call, x: Value, y: Value, axes: [usize; 2]) -> Result<Value> {
    let (x, y) = (b.move_axis(x, axes[0] as isize, -1)?, b.move_axis(y, axes[1] as isize, 1)?);
    let (left, right) = (b.shape_of(x, 2..)?, b.shape_of(y, 2..)?);
    let (batch, rows, columns) = (&left[0], &left[1..left.len() - 1], &right[2..]);
    if !b.assume_equal(&right[1], b.width(x)?) {
        bail!(Shape, "the summed axes have the sizes {:?} and {:?}", b.width(x)?, right[1]);
    }
    let x = b.reshape(x, &[batch.clone(), rows.iter().product(), right[1].clone()])?;
    let y = b.reshape(y, &[batch.clone(), right[1].clone(), columns.iter().product()])?;
    let mut shape = [&left[..1], rows, columns].concat();
    shape.resize(shape.len().max(2), Dim::Fixed(1));
    b.reshape(b.matmul(x, y)?, &shape)
}

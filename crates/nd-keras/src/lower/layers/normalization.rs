//! The layers that shift and scale.

use nd_core::{Result, UnaryOp, bail};
use nd_ir::ops::{Binary, Normalization};
use nd_ir::{Dim, Value};
use nd_ops::NdArray;

use crate::lower::{Call, Tensor};

fn only_axis(b: &Call, x: Value) -> Result<usize> {
    match b.axes(x)?[..] {
        [axis] => Ok(axis),
        ref axes => {
            bail!(Unsupported, "it works along the axes {axes:?}, and only one is supported")
        }
    }
}

pub(in crate::lower) fn batch(b: &Call, x: Value) -> Result<Value> {
    if b.real("mode", 0.0)? != 0.0 {
        bail!(Unsupported, "only its mode 0 is supported");
    }
    let axis = only_axis(b, x)?;
    let shape = &b.shape(x)[axis..=axis];
    let weight_or = |flag, number: f64| match b.weight_if(flag, shape)? {
        Some(weight) => Ok(weight),
        None => NdArray::full([1], number, b.float).map(|one| b.constant(one)),
    };
    let (gain, bias) = (weight_or("scale", 1.0)?, weight_or("center", 0.0)?);
    let (mean, variance) = (b.weight(shape)?, b.weight(shape)?);
    let [gain, bias] = [gain, bias].map(|vector| b.broadcast_to(vector, shape));
    let op = Normalization::Batch { axis: axis as isize, epsilon: b.real("epsilon", 1e-3)? };
    b.add(op, &[x, mean, variance, gain?, bias?])
}

/// The sizes of `x` along the `axes`, and its shape with 1 for all other axes.
fn shapes_along(b: &Call, x: Value, axes: &[usize]) -> [Vec<Dim>; 2] {
    let shape = b.shape(x);
    let kept = |axis| if axes.contains(&axis) { shape[axis].clone() } else { 1.into() };
    [axes.iter().copied().map(kept).collect(), (0..shape.len()).map(kept).collect()]
}

fn standardized(b: &Call, x: Value, axes: &[usize]) -> Result<Value> {
    let (centred, variance) = b.moments(x, axes)?;
    let variance = b.with_number(Binary::Add, variance, b.real("epsilon", 1e-3)?)?;
    b.binary(Binary::Mul, centred, b.unary(UnaryOp::Rsqrt, variance)?)
}

/// Applies the gain and the bias that lie along the `axes`.
fn scaled(b: &Call, x: Value, axes: &[usize]) -> Result<Value> {
    let [stored, spread] = shapes_along(b, x, axes);
    [("scale", Binary::Mul), ("center", Binary::Add)].into_iter().try_fold(x, |x, (flag, op)| {
        b.weight_if(flag, &stored)?.map_or(Ok(x), |it| b.binary(op, x, b.reshape(it, &spread)?))
    })
}

pub(in crate::lower) fn layer(b: &Call, x: Value) -> Result<Value> {
    let axes = b.axes(x)?;
    if axes != [b.rank(x).wrapping_sub(1)] || !b.flag("scale", true)? {
        return scaled(b, standardized(b, x, &axes)?, &axes);
    }
    let shape = [b.width(x)?];
    let (gain, bias) = (b.weight(&shape)?, b.weight_if("center", &shape)?);
    let op = Normalization::Layer { epsilon: b.real("epsilon", 1e-3)? };
    b.add(op, &[&[x, gain], bias.as_slice()].concat())
}

pub(in crate::lower) fn group(b: &Call, x: Value) -> Result<Value> {
    if b.input()?.mask.is_some() {
        bail!(Unsupported, "a mask is not supported here");
    }
    let (axis, shape) = (only_axis(b, x)?, b.shape(x));
    let size = shape[axis].value()?;
    let groups = if b.need::<i64>("groups")? == -1 { size } else { b.count("groups")? };
    if size == 0 || !size.is_multiple_of(groups) {
        bail!(Shape, "{size} channels do not make {groups} groups");
    }
    let grouped =
        [&shape[..axis], &[groups.into(), (size / groups).into()], &shape[axis + 1..]].concat();
    let others = Vec::from_iter((1..grouped.len()).filter(|&other| other != axis));
    scaled(b, b.reshape(standardized(b, b.reshape(x, &grouped)?, &others)?, &shape)?, &[axis])
}

pub(in crate::lower) fn unit(b: &Call, x: Value) -> Result<Value> {
    b.unit_length(x, &b.axes(x)?, if b.release.major() == 3 { 1e-24 } else { 1e-12 })
}

/// `Rescaling` and `Normalization`. Only Keras 3 passes a mask through them.
pub(in crate::lower) fn preprocessing(b: &Call) -> Result<Vec<Tensor>> {
    let input = b.input()?;
    let rule = if b.layer.kind == "Rescaling" { rescaling } else { normalization };
    let mask = input.mask.filter(|_| b.release.major() == 3);
    Ok(vec![Tensor { value: rule(b, b.floats(input.value)?)?, mask }])
}

fn rescaling(b: &Call, x: Value) -> Result<Value> {
    [("scale", Binary::Mul), ("offset", Binary::Add)].into_iter().try_fold(x, |x, (key, op)| {
        let Some(json) = b.json(key).filter(|it| op == Binary::Mul || **it != 0.0) else {
            return Ok(x);
        };
        let numbers = b.operand(json, b.float)?;
        // A file does not say where its channels are, but a list of scales fits only there.
        let (len, shape) = (b.shape(numbers), b.shape(x));
        let is_first =
            op == Binary::Mul && shape.len() == 4 && len == shape[1..2] && len != shape[3..];
        b.binary(op, x, if is_first { b.with_rank(numbers, 3)? } else { numbers })
    })
}

fn normalization(b: &Call, x: Value) -> Result<Value> {
    let axes = if b.json("axis").is_some() { b.axes(x)? } else { Vec::new() };
    let [stored, spread] = shapes_along(b, x, &axes);
    let statistic = |key| {
        let array = b.json(key).map_or_else(|| b.weight(&stored), |it| b.operand(it, b.float))?;
        let is_whole = b.len(array) == stored.iter().product::<Dim>();
        b.reshape(if is_whole { array } else { b.broadcast_to(array, &stored)? }, &spread)
    };
    let (mean, variance) = (statistic("mean")?, statistic("variance")?);
    // The count of examples.
    b.skip_weight();
    let deviation = b.with_number(Binary::Maximum, b.unary(UnaryOp::Sqrt, variance)?, 1e-7)?;
    match b.flag("invert", false)? {
        true => b.binary(Binary::Add, b.binary(Binary::Mul, x, deviation)?, mean),
        false => b.binary(Binary::Div, b.binary(Binary::Sub, x, mean)?, deviation),
    }
}

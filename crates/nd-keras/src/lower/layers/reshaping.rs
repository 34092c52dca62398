//! The layers that move, add or drop cells.

use nd_core::{Result, UnaryOp, bail};
use nd_ir::ops::{Spatial, first_spatial_axis};
use nd_ir::{Dim, Value};
use nd_ops::cnn::Channels;
use nd_ops::image::{Filter, Grid};

use crate::lower::settings::misfit;
use crate::lower::{Call, Tensor};

pub(in crate::lower) fn flatten(b: &Call, mut x: Value) -> Result<Value> {
    if b.channels()? == Channels::First && b.rank(x) > 2 {
        x = b.move_axis(x, 1, -1)?;
    }
    let shape = b.shape_of(x, 1..)?;
    b.reshape(x, &[shape[0].clone(), shape[1..].iter().product()])
}

pub(in crate::lower) fn reshape(b: &Call, x: Value) -> Result<Value> {
    let (shape, target) = (b.shape_of(x, 1..)?, b.need::<Vec<i64>>("target_shape")?);
    let sizes = target.iter().map(|&size| Dim::Fixed(size));
    let y = b.reshape(x, &Vec::from_iter([shape[0].clone()].into_iter().chain(sizes)))?;
    if !b.assume_equal(&shape[1..].iter().product(), b.shape(y)[1..].iter().product::<Dim>()) {
        bail!(Shape, "examples of {:?} do not make the shape {target:?}", &shape[1..]);
    }
    Ok(y)
}

pub(in crate::lower) fn permute(b: &Call, x: Value) -> Result<Value> {
    b.permute(
        x,
        &[vec![0], b.need::<Vec<u8>>("dims")?.into_iter().map(usize::from).collect()].concat(),
    )
}

pub(in crate::lower) fn repeat(b: &Call, x: Value) -> Result<Value> {
    let mut shape = b.shape_of(x, 2..=2)?;
    shape.insert(1, b.count("n")?.into());
    b.broadcast_to(b.expand_dims(x, 1)?, &shape)
}

/// The cells before and after each axis of `x`. One number may stand for both ends or for all axes.
fn margins(b: &Call, x: Value, key: &'static str) -> Result<Vec<(usize, usize)>> {
    let (json, space) = (b.json(key).unwrap_or_default(), b.spatial(x)?.1);
    let pair = |json: &serde_json::Value| {
        let ends = serde_json::from_value(json.clone()).map(|both: u32| [both; 2]);
        let [before, after] = ends.or_else(|_| serde_json::from_value(json.clone())).ok()?;
        Some((before as usize, after as usize))
    };
    let pairs = match json.as_array() {
        Some(items) if items.len() == space.len() => items.iter().map(pair).collect(),
        Some(_) if space.len() > 1 => None,
        _ => pair(json).map(|pair| vec![pair; space.len()]),
    };
    let mut margins = vec![(0, 0); b.rank(x)];
    space
        .into_iter()
        .zip(pairs.ok_or_else(|| misfit(key, json))?)
        .for_each(|(at, it)| margins[at] = it);
    Ok(margins)
}

pub(in crate::lower) fn pad(b: &Call, x: Value) -> Result<Value> {
    b.pad(x, &margins(b, x, "padding")?)
}

pub(in crate::lower) fn crop(b: &Call, x: Value) -> Result<Value> {
    margins(b, x, "cropping")?.into_iter().enumerate().try_fold(x, |x, (axis, (before, after))| {
        let size = &b.shape(x)[axis];
        if !b.assume_at_least(size, before + after) {
            bail!(Shape, "it cannot crop {before} and {after} cells from {size:?}");
        }
        b.narrow(x, axis, before.into(), size - (before + after))
    })
}

pub(in crate::lower) fn center_crop(b: &Call, x: Value) -> Result<Value> {
    let shape = b.shape_of(x, 4..=4)?;
    let first = first_spatial_axis(b.channels()?);
    ["height", "width"].into_iter().zip(first..).try_fold(x, |x, (key, axis)| {
        let size = b.count(key)?;
        if !b.assume_at_least(&shape[axis], size) {
            bail!(Unsupported, "enlarging a {key} of {:?} to {size} is not supported", shape[axis]);
        }
        b.narrow(x, axis, (&shape[axis] - size).div_floor(2), size.into())
    })
}

pub(in crate::lower) fn upsample(b: &Call) -> Result<Vec<Tensor>> {
    let x = b.input()?.value;
    let (scales, (channels, space)) = (b.window("size")?, b.spatial(x)?);
    if b.get::<String>("interpolation")?.is_none_or(|it| it == "nearest") {
        let y = b.add(Spatial::Upsample { scales, channels }, &[b.floats(x)?])?;
        return Ok(vec![b.cast_like(y, x)?.into()]);
    }
    resized(b, x, &Vec::from_iter(space.iter().zip(scales).map(|(&at, it)| &b.shape(x)[at] * it)))
}

pub(in crate::lower) fn resize(b: &Call) -> Result<Vec<Tensor>> {
    // These matter only with `pad_to_aspect_ratio`.
    _ = ["fill_mode", "fill_value"].map(|key| b.json(key));
    resized(b, b.input()?.value, &[b.count("height")?.into(), b.count("width")?.into()])
}

fn resized(b: &Call, x: Value, sizes: &[Dim]) -> Result<Vec<Tensor>> {
    let filter = match &*b.need::<String>("interpolation")? {
        "nearest" => Filter::Nearest,
        "bilinear" if !b.release.is_theano && sizes.len() == 2 => Filter::Linear,
        other => bail!(Unsupported, "its interpolation {other:?} is not supported"),
    };
    let grid = if b.release.is_tf_keras { Grid::Centers } else { Grid::Origin };
    let channels = if b.channels()? == Channels::First { 1 } else { -1 };
    let pixels = b.move_axis(b.floats(x)?, channels, -1)?;
    let y = b.add(Spatial::Resize { filter, grid }, &[pixels, b.list(sizes)])?;
    let mut y = b.floats(b.move_axis(y, -1, channels)?)?;
    // Keras 3 goes back to integers. It cut their fractions off before it took to rounding.
    if b.release.major() == 3 && !b.dtype(x).is_float() {
        if filter == Filter::Linear && b.release.is_since(3, 6) {
            y = b.unary(UnaryOp::RoundTiesEven, y)?;
        }
        y = b.cast_like(y, x)?;
    }
    Ok(vec![y.into()])
}

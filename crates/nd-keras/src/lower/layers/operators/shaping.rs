//! The operators that arrange elements.

use nd_core::internal::resolve_axis;
use nd_core::{Result, bail};
use nd_ir::ops::Assembly;
use nd_ir::{Dim, Value};
use nd_ops::PadMode;
use serde::de::DeserializeOwned;

use super::super::indexing;
use super::{first, needed, operands};
use crate::config::{json, source_index};
use crate::lower::Call;
use crate::lower::settings::{misfit, parse};
use crate::lower::tensor::dims;

/// A number costs a file a few bytes, however many parts it asks for.
const MOST_PARTS: usize = 4096;

fn setting<T: DeserializeOwned>(b: &Call, position: usize, names: &[&'static str]) -> Result<T> {
    parse(names[0], needed(b, position, names)?)
}

pub(super) fn index(b: &Call, x: Value) -> Result<Value> {
    indexing::index(b, x, b.argument(1, &["key", "slice_spec"]).unwrap_or_default())
}

pub(super) fn reshape(b: &Call, x: Value) -> Result<Value> {
    let sizes: Vec<Option<i64>> = setting(b, 1, &["newshape", "shape"])?;
    b.reshape(x, &Vec::from_iter(sizes.into_iter().map(|size| Dim::Fixed(size.unwrap_or(-1)))))
}

pub(super) fn transpose(b: &Call, x: Value) -> Result<Value> {
    match b.argument(1, &["axes", "perm"]) {
        Some(order) => b.permute(x, &b.axes_of(order, b.rank(x))?),
        None => b.transpose(x),
    }
}

pub(super) fn swap_axes(b: &Call, x: Value) -> Result<Value> {
    let (mut order, axis) =
        (Vec::from_iter(0..b.rank(x)), |key| resolve_axis(b.need::<isize>(key)?, b.rank(x)));
    order.swap(axis("axis1")?, axis("axis2")?);
    b.permute(x, &order)
}

pub(super) fn move_axis(b: &Call, x: Value) -> Result<Value> {
    b.move_axis(x, b.need("source")?, b.need("destination")?)
}

pub(super) fn expand_dims(b: &Call, x: Value) -> Result<Value> {
    let json = needed(b, 1, &["axis"])?;
    let mut axes = b.axes_of(json, b.rank(x) + json.as_array().map_or(1, Vec::len))?;
    axes.sort_unstable();
    axes.into_iter().try_fold(x, |x, axis| b.expand_dims(x, axis))
}

/// The axes of the second argument, or else those that pass the test.
fn axes_or(b: &Call, x: Value, is_taken: fn(&Dim) -> bool) -> Result<Vec<usize>> {
    let (named, shape) = (b.argument(1, &["axis", "squeeze_dims"]), b.shape(x));
    let all = || Ok((0..shape.len()).filter(|&axis| is_taken(&shape[axis])).collect());
    named.map_or_else(all, |axes| b.axes_of(axes, shape.len()))
}

pub(super) fn squeeze(b: &Call, x: Value) -> Result<Value> {
    let axes = axes_or(b, x, |size| *size == 1)?;
    if axes.is_empty() { Ok(x) } else { b.squeeze(x, &axes) }
}

pub(super) fn flip(b: &Call, x: Value) -> Result<Value> {
    axes_or(b, x, |_| true)?.into_iter().try_fold(x, |x, axis| b.flip(x, axis as isize))
}

/// An open size is null, and stays as it is.
pub(super) fn broadcast_to(b: &Call, x: Value) -> Result<Value> {
    let (sizes, own): (Vec<Option<usize>>, _) = (setting(b, 1, &["shape"])?, b.shape(x));
    let own = |from_end: usize| own.iter().rev().nth(from_end).cloned().unwrap_or(Dim::Unknown);
    let sizes = sizes.iter().rev().enumerate().map(|(at, size)| size.map_or(own(at), Dim::from));
    b.broadcast_to(x, &Vec::from_iter(sizes.rev()))
}

pub(super) fn tile(b: &Call, x: Value) -> Result<Value> {
    let counts: Vec<usize> = setting(b, 1, &["repeats", "multiples"])?;
    let x = (b.rank(x)..counts.len()).try_fold(x, |x, _| b.expand_dims(x, 0))?;
    b.add(
        Assembly::Tile,
        &[x, b.list(&dims(&[vec![1; b.rank(x) - counts.len()], counts].concat()))],
    )
}

pub(super) fn pad(b: &Call, x: Value) -> Result<Value> {
    let pairs: Vec<(u32, u32)> =
        b.get("pad_width")?.map_or_else(|| setting(b, 1, &["paddings"]), Ok)?;
    let pairs = if pairs.len() == 1 { pairs.repeat(b.rank(x)) } else { pairs };
    let pairs = Vec::from_iter(pairs.into_iter().map(|(a, b)| (a as usize, b as usize)));
    let fill = if b.release.major() == 3 {
        b.argument(1, &["constant_values"])
    } else {
        b.json("constant_values")
    };
    let fill =
        fill.map_or(Ok(0.0), |it| json::number(it).ok_or_else(|| misfit("constant_values", it)))?;
    let mode = match &*b.get::<String>("mode")?.map_or("constant".into(), |it| it.to_lowercase()) {
        _ if pairs.len() != b.rank(x) => {
            bail!(Shape, "{pairs:?} do not pad the shape {:?}", b.shape(x))
        }
        "constant" if fill == 0.0 => PadMode::constant(0),
        "constant" => PadMode::constant(fill),
        "reflect" => PadMode::Reflect,
        "symmetric" => PadMode::Symmetric,
        other => bail!(Unsupported, "its mode {other:?} is not supported"),
    };
    b.add(Assembly::Pad(mode), &[x, b.pairs(&pairs)?])
}

/// Concatenates, or stacks along a new axis.
pub(super) fn join(b: &Call, is_stack: bool) -> Result<Vec<Value>> {
    let list = first(b)?;
    let parts =
        if source_index(list).is_some() { vec![list] } else { json::children(list).collect() };
    let mut parts = operands(b, &parts)?;
    let Some(&first) = parts.first() else { bail!(Format, "it has no inputs") };
    let axis: isize = b.argument(1, &["axis"]).map_or(Ok(0), |axis| parse("axis", axis))?;
    let axis = resolve_axis(axis, b.rank(first) + usize::from(is_stack))?;
    for part in parts.iter_mut().filter(|_| is_stack) {
        *part = b.expand_dims(*part, axis)?;
    }
    Ok(vec![b.concat(&parts, axis)?])
}

/// A list gives the places of the cuts in Keras 3, and the lengths of the parts in Keras 2.
pub(super) fn split(b: &Call) -> Result<Vec<Value>> {
    let (x, json) = (
        b.operand(first(b)?, b.float)?,
        needed(b, 1, &["indices_or_sections", "num_or_size_splits"])?,
    );
    let axis = resolve_axis(b.get("axis")?.unwrap_or(0isize), b.rank(x))?;
    let size = &b.shape(x)[axis];
    let cuts: Vec<Dim> = match parse("sections", json) {
        Ok(count @ 1..=MOST_PARTS) if b.assume_multiple(size, count) => {
            (1..count).map(|index| size.div_floor(count) * index).collect()
        }
        _ if b.release.major() == 3 => dims(&parse::<Vec<usize>>("sections", json)?),
        _ => {
            let lengths: Vec<usize> = parse("sections", json)?;
            let ends = lengths.iter().scan(Dim::Fixed(0), |end, &len| {
                *end = &*end + len;
                Some(end.clone())
            });
            ends.take(lengths.len().saturating_sub(1)).collect()
        }
    };
    let ends = [vec![0.into()], cuts, vec![size.clone()]].concat();
    let part = |[start, end]: &[Dim; 2]| match b.assume_at_least(end, start) {
        true => b.narrow(x, axis, start.clone(), end - start),
        false => Err(misfit("sections", json)),
    };
    ends.array_windows().map(part).collect()
}

//! The weights of convolutions, from TensorFlow's layouts to the graph's.

use nd_core::Result;
use nd_ir::Value;
use nd_ir::ops::{Assembly, Geometry, Slicing, View};

use super::Emitter;

/// From `[kernel.., inputs, outputs]`.
pub(crate) fn outputs_first(
    ir: &Emitter<'_>,
    weights: Value,
    geometry: &Geometry,
) -> Result<Value> {
    let axes = geometry.stride.len() as i64;
    let order = ir.integers(&Vec::from_iter([axes + 1, axes].into_iter().chain(0..axes)));
    ir.add(View::Permute, &[weights, order])
}

/// From `[kernel.., inputs, multiplier]`. Each input is a group of its own.
pub(crate) fn depthwise(ir: &Emitter<'_>, weights: Value, geometry: &Geometry) -> Result<Value> {
    let lists = [&[0][..], &[geometry.stride.len() as i64], &[1, -1]];
    let [zero, axes, channels] = lists.map(|list| ir.integers(list));
    let shape = ir.add(Assembly::Shape, &[weights])?;
    let kernel = ir.add(Slicing::Slice, &[shape, zero, axes])?;
    let shape = ir.add(Assembly::Concat, &[kernel, channels, zero])?;
    let weights = ir.add(View::Reshape, &[weights, shape])?;
    outputs_first(ir, weights, geometry)
}

//! The operands of the census, as the head of `census.tsv` describes them.

use anyhow::{Context, Result};
use nd4rs::prelude::*;

pub fn shape_of(operand: &str) -> Result<Vec<usize>> {
    let sizes = operand.split(':').next().context("no shape")?;
    Ok(sizes.split('x').map(str::parse).collect::<Result<_, _>>()?)
}

/// Operand `number` of a row. An index is below `axis_size`.
pub fn make(number: usize, dtype: DType, text: &str, axis_size: usize) -> Result<NdArray> {
    let (shape, kinds) = (shape_of(text)?, || text.split(':').skip(1));
    let is = |name: &str| kinds().any(|kind| kind == name);
    let mix =
        |bits: u32, factor: u32| bits.wrapping_mul(factor) ^ (bits.wrapping_mul(factor) >> 15);
    let bits = (0..shape.iter().product()).map(|i: usize| {
        mix(mix((i + 1_000_003 * number + 1) as u32, 2_654_435_761), 2_246_822_519)
    });
    if is("perm") {
        return Ok(NdArray::from_iter(bits).argsort(0)?);
    }
    let dtype = if is("index") { DType::I64 } else { dtype };
    let dtype = kinds().find_map(|kind| kind.parse().ok()).unwrap_or(dtype);
    let (low, high) = match kinds().find_map(|kind| kind.split_once("..")) {
        Some((low, high)) => (low.parse()?, high.parse()?),
        None if is("index") => (0.0, axis_size as f64),
        None if dtype == DType::Bool => (0.0, 2.0),
        None if dtype.is_float() => (-2.0, 2.0),
        None => (-1000.0, 1000.0),
    };
    let values = bits.map(|bits| low + f64::from(bits) / 2f64.powi(32) * (high - low));
    let mut x = NdArray::from_vec(values.collect(), &shape)?;
    if is("spd") {
        x = (&x + x.transpose()) / 4;
    }
    if is("spd") || is("regular") {
        let size = shape[shape.len() - 1];
        x = x / (2.0 * (size as f64).sqrt()) + NdArray::eye(size, DType::F64)?;
    }
    if is("sorted") {
        x = x.sort(-1)?;
    }
    if is("gaps") {
        x.view_mut()?.into_reshaped(INFER)?.slice_mut(s![..;7])?.fill(f64::NAN)?;
    }
    let x = if dtype.is_float() { x } else { x.floor()? }.cast(dtype)?;
    Ok(if is("nhwc") { x.move_axis(1, -1)?.dup()?.move_axis(-1, 1)? } else { x.dup()? })
}

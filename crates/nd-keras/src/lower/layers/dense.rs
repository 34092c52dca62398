//! `Dense`, and the two layers that make masks.

use nd_core::Result;
use nd_ir::Value;
use nd_ir::ops::{Binary, Control};

use crate::lower::tensor::dims;
use crate::lower::{Call, Tensor, activation};

pub(in crate::lower) fn dense(b: &Call, x: Value) -> Result<Value> {
    let units = b.count("units")?;
    let sums = b.matmul(x, b.weight(&[b.width(x)?, units.into()])?)?;
    activation::own(b, b.add_bias(sums, b.weight_if("use_bias", &[units.into()])?, -1)?)
}

pub(in crate::lower) fn embedding(b: &Call) -> Result<Vec<Tensor>> {
    let (x, rows) = (b.input()?.value, b.count("input_dim")?);
    let table = b.weight(&dims(&[rows, b.count("output_dim")?]))?;
    let indices = b.add(Control::Indices(rows), &[x])?;
    let mask = b.flag("mask_zero", false)?.then(|| b.with_number(Binary::NotEqual, indices, 0.0));
    Ok(vec![Tensor { value: b.take(table, indices, 0)?, mask: mask.transpose()? }])
}

pub(in crate::lower) fn masking(b: &Call) -> Result<Vec<Tensor>> {
    let x = b.floats(b.input()?.value)?;
    let mask = Some(b.any(b.with_number(Binary::NotEqual, x, b.real("mask_value", 0.0)?)?, false)?);
    Ok(vec![Tensor { value: b.zeroed(mask, x)?, mask }])
}

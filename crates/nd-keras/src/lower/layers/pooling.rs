//! Pooling, in windows and over whole axes.

use nd_core::{Result, bail};
use nd_ir::Value;
use nd_ir::ops::{Binary, Geometry, Pooling, Reduction};
use nd_ops::cnn::{Channels, Padding, Pool};

use crate::lower::{Call, Tensor};

pub(in crate::lower) fn window(b: &Call, x: Value) -> Result<Value> {
    let kernel = b.window("pool_size")?;
    let stride = if b.json("strides").is_some() { b.window("strides")? } else { kernel.clone() };
    let padding = match b.get::<String>("padding")?.as_deref() {
        None | Some("valid") => Padding::Valid,
        // Theano pads the front by nearly a whole window, and cuts off the last windows.
        Some("same") if b.release.is_theano => {
            let widths =
                |size: isize| if size > 2 && size % 2 == 1 { (size - 2, 1) } else { (size - 1, 0) };
            Padding::Explicit(kernel.iter().map(|&size| widths(size as isize)).collect())
        }
        Some("same") => Padding::Same,
        Some(other) => bail!(Unsupported, "its padding {other:?} is not supported"),
    };
    let geometry = Geometry { stride, padding, ..Geometry::plain(kernel.len(), b.spatial(x)?.0) };
    let how = if b.layer.kind == "MaxPooling" { Pool::Max } else { Pool::Mean };
    b.add(Pooling::Window { how, kernel, geometry }, &[x])
}

/// Only the mean over a sequence heeds a mask.
pub(in crate::lower) fn global(b: &Call) -> Result<Vec<Tensor>> {
    let input = b.input()?;
    let (x, keeps) = (b.floats(input.value)?, b.flag("keepdims", false)?);
    let (channels, axes) = b.spatial(x)?;
    let pooled = match input.mask {
        _ if b.layer.kind == "GlobalMaxPooling" => b.reduce(Reduction::Max, x, &axes, keeps)?,
        Some(mask) if axes.len() == 1 => {
            let mask = b.expand_dims(mask, if channels == Channels::First { 1 } else { 2 })?;
            let sum = |x| b.reduce(Reduction::Sum, x, &axes, keeps);
            b.binary(Binary::Div, sum(b.zeroed(Some(mask), x)?)?, sum(b.floats(mask)?)?)?
        }
        _ => b.reduce(Reduction::Mean, x, &axes, keeps)?,
    };
    Ok(vec![pooled.into()])
}

//! The backward passes of the heavy layers, and the updaters.
//!
//! Arrays are `f32` or `f64` in any layout. Where a device has no kernel for a function, it is composed
//! from other ops.

mod batch_norm;
mod conv;
mod lstm;
mod pool;
mod update;

pub use batch_norm::{
    batch_norm_gradient, batch_norm_relu, batch_norm_relu_gradient, batch_norm_training,
};
pub use conv::{conv_input_gradient, conv_weight_gradient, patches_gradient};
pub use lstm::{LstmCell, lstm_gradient, lstm_training};
pub use pool::pool_gradient;
pub use update::update;

pub use crate::backend::training::{Decays, Method, Update};

use std::ops::Range;

use nd_buffer::HostArray;
use nd_core::{DType, Order, Result, bail};

use crate::{NdArray, NdArrayMut};

/// Checks that `x` has this shape, and the device and the dtype of `like`, which is `f32` or `f64`.
fn check(x: &NdArray, shape: &[usize], like: &NdArray) -> Result<()> {
    like.place().check_same(x.place())?;
    if x.dtype() != like.dtype() || !matches!(x.dtype(), DType::F32 | DType::F64) {
        bail!(DType, "{} and {} are not both f32 or both f64", like.dtype(), x.dtype());
    }
    if x.shape() != shape {
        bail!(Shape, "the shape {:?} is not {shape:?}", x.shape());
    }
    Ok(())
}

/// `x` in row-major order, for a kernel.
fn dense(x: &NdArray) -> Result<HostArray> {
    x.0.to_contiguous(Order::C)
}

/// Cuts `whole` along an axis into views of `len` positions, each with its range.
fn chunks(
    mut whole: NdArrayMut<'_>,
    len: usize,
    axis: usize,
) -> Result<Vec<(Range<usize>, NdArrayMut<'_>)>> {
    let (size, mut chunks) = (whole.shape()[axis], Vec::new());
    for range in (0..size).step_by(len).map(|start| start..size.min(start + len)) {
        let (chunk, rest) = whole.into_split(range.len(), axis)?;
        chunks.push((range, chunk));
        whole = rest;
    }
    Ok(chunks)
}

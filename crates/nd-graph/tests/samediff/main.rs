//! Against the files in `fixtures/samediff`, which the real SameDiff wrote.

mod damage;
#[path = "../common/device.rs"]
mod device;
#[cfg(feature = "tensorflow")]
mod export;
mod forge;
mod golden;

use std::path::PathBuf;

use nd_core::{DType, Result};
use nd_ops::NdArray;

fn fixture(name: &str) -> PathBuf {
    device::fixtures().join(name)
}

/// The largest difference, relative for magnitudes above 1. It is infinite for another dtype or
/// shape, and for a NaN in just one.
fn distance(ours: &NdArray, theirs: &NdArray) -> Result<f64> {
    if (ours.dtype(), ours.shape()) != (theirs.dtype(), theirs.shape()) {
        return Ok(f64::INFINITY);
    }
    let [a, b] = [ours, theirs].map(|array| array.cast(DType::F64)?.into_vec::<f64>());
    let differs = |(a, b): &(f64, f64)| a != b && !(a.is_nan() && b.is_nan());
    let each =
        a?.into_iter().zip(b?).filter(differs).map(|(a, b)| (a - b).abs() / b.abs().max(1.0));
    Ok(each.map(|it| if it.is_nan() { f64::INFINITY } else { it }).fold(0.0, f64::max))
}

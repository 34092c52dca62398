//! What each layer launches. `xtask/cuda/launches.tsv` has the counts of whole networks.

use nd_core::{DType, Result};
use nd_ops::cnn::{self, Channels, Conv, Padding, Pool, Window};
use nd_ops::nn::{Activation, Linear};
use nd_ops::rnn::{Gate::*, Lstm, Mask};
use nd_ops::{Device, Precision};

use super::events;
use crate::gpu;

/// The launches, waits and transfers, in order.
fn launches<T>(work: impl FnOnce() -> Result<T>) -> String {
    let mut events = events(work);
    events.retain(|event| !event.starts_with("compile") && event != "allocate");
    events.join(", ").replace("launch ", "")
}

#[test]
#[ignore = "needs the emulator"]
fn a_convolution_with_its_bias_residual_and_activation_takes_at_most_three() -> Result<()> {
    let (gpu, _turn) = gpu();
    let ones = |shape: &[usize]| gpu.ones(shape, DType::F32).unwrap();
    let (x, bias) = (ones(&[5, 6, 6, 32]), ones(&[32]));
    let window = Window::new().padding(Padding::Same).channels(Channels::Last);
    let grouped = |groups, size| {
        Conv::grouped(&ones(&[32, 32 / groups, size, size]), Some(&bias), groups, &window)
    };
    for (conv, expected) in [
        (grouped(1, 1), "gemm f32, map"),
        (grouped(1, 3), "patches, gemm f32, map"),
        (grouped(2, 3), "patches, gemm f32, map"),
        (grouped(8, 3), "convolve"),
        (grouped(32, 3), "convolve"),
        (Conv::transposed(&ones(&[32, 32, 3, 3]), Some(&bias), &window), "gemm f32, sum_patches"),
    ] {
        let conv = conv?;
        assert_eq!(launches(|| conv.apply_fused(&x, Some(x.clone()), &Activation::Mish)), expected);
    }
    for how in [Pool::Max, Pool::Mean] {
        assert_eq!(launches(|| cnn::pool(&x, how, &[3], &window)), "pool");
    }
    Ok(())
}

#[test]
#[ignore = "needs the emulator"]
fn a_masked_step_of_an_lstm_takes_two() -> Result<()> {
    let (gpu, _turn) = gpu();
    let (weights, x) = (gpu.ones([4, 16], DType::F32)?, gpu.ones([3, 2, 4], DType::F32)?);
    let lstm = Lstm::new(&weights, &weights, None, [Input, Forget, Candidate, Output])?;
    let (mask, state) = (gpu.ones([3, 2], DType::F32)?, lstm.apply(&x, None, None)?.1);
    let steps = launches(|| lstm.apply(&x, Some(&state), Some(Mask::Skip(&mask))));
    assert_eq!(steps, format!("gemm f32{}", ", gemm f32, lstm".repeat(3)));
    Ok(())
}

#[test]
#[ignore = "needs the emulator"]
fn halves_and_precisions_reach_cublas() -> Result<()> {
    use DType::{BF16, F16, F32};
    let ((new, _turn), old) = (gpu(), Device::cuda(1)?);
    for (device, dtype, precision, expected) in [
        (new, F16, Precision::F32, "gemm f16, map"),
        (new, BF16, Precision::F32, "gemm bf16, map"),
        (new, F32, Precision::Tf32, "gemm tf32, map"),
        (new, F32, Precision::Bf16, "map, gemm bf16, map"),
        (old, F32, Precision::F16, "map, gemm f16, map"),
        (old, F32, Precision::Bf16, "gemm f32, map"),
    ] {
        let (x, bias) = (device.ones([4, 4], dtype)?, device.ones(4, dtype)?);
        let layer = Linear::with_precision(&x, Some(&bias), precision)?;
        assert_eq!(launches(|| layer.apply_relu(&x)), expected);

        let x = device.ones([4, 4, 3], dtype)?;
        let conv = Conv::for_model(&x, Some(&bias), 1, &Window::new(), precision)?;
        let product = expected.trim_start_matches("map, ");
        assert_eq!(launches(|| conv.apply_relu(&x)), format!("patches, {product}"));
    }
    Ok(())
}

//! The neural-network ops leave their arrays on the GPU.

use nd_core::{DType, Result};
use nd_ops::cnn::{self, Channels, Conv, Padding, Pool, Window};
use nd_ops::image::{self, ColorSpace, Filter, Resize};
use nd_ops::loss::{self, Loss, Reduction};
use nd_ops::nn::{self, Activation, MultiHeadAttention};
use nd_ops::random::Rng;
use nd_ops::rnn::{Gate::*, Gru, Lstm, Mask, ResetGate, Sru};
use nd_ops::{Device, NdArray};

use crate::gpu;

/// Checks `chain` against the processor, and gives how many bytes it sent and fetched on the GPU.
fn transfers(chain: impl Fn(&mut Rng) -> Result<NdArray>) -> Result<(u64, u64)> {
    let (gpu, _turn) = gpu();
    let before = gpu.stats();
    let (result, after) = (chain(&mut Rng::new(1).to(gpu))?, gpu.stats());
    assert_eq!(result.device(), gpu);
    assert!(result.to(Device::CPU)?.all_close(chain(&mut Rng::new(1))?, 1e-9, 1e-12)?);
    Ok((
        after.uploaded_bytes - before.uploaded_bytes,
        after.downloaded_bytes - before.downloaded_bytes,
    ))
}

fn real(rng: &mut Rng, shape: &[usize]) -> Result<NdArray> {
    rng.uniform(shape, 0.0, 1.0, DType::F64)
}

#[test]
#[ignore = "needs a GPU"]
fn a_convolutional_network_transfers_nothing() -> Result<()> {
    let moved = transfers(|rng| {
        let (same, each) = (Window::new().padding(Padding::Same), real(rng, &[4])?);
        let x = image::random_crop(&real(rng, &[2, 3, 9, 9])?, [2, 3, 8, 8], rng)?;
        let x =
            image::convert(&image::adjust_hue(&x, 0.3, 1)?, ColorSpace::Rgb, ColorSpace::Hsv, 1)?;
        let x = Conv::new(&real(rng, &[4, 3, 3, 3])?, Some(&each), &same)?.apply(&x)?;
        let x = Conv::grouped(&real(rng, &[4, 1, 3, 3])?, None, 4, &same)?.apply_fused(
            &x,
            Some(x.clone()),
            &nn::Activation::Relu,
        )?;
        let x = Conv::transposed(&real(rng, &[4, 4, 2, 2])?, None, &same)?.apply(&x)?;
        let x = nn::batch_norm(&x, &each, &each, None, None, 1e-5, 1)?;
        let x = cnn::local_response_norm(&x, 1, 2.0, 0.1, 0.75, Channels::First)?;
        let x =
            cnn::max_pool_with_indices(&cnn::pool(&x, Pool::Mean, &[3], &same)?, &[2], &same)?.0;
        nn::dropout(&Activation::Mish.apply(&x)?, 0.5, rng)
    })?;
    assert_eq!(moved, (0, 0));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_sequence_model_transfers_nothing() -> Result<()> {
    let moved = transfers(|rng| {
        let (x, mask) = (real(rng, &[5, 2, 4])?, rng.bernoulli([5, 2], 0.7, DType::Bool)?);
        let [w, w3, w4] = [4, 12, 16].map(|width| real(rng, &[4, width]));
        let (w, w3, w4, skip) = (w?, w3?, w4?, Some(Mask::Skip(&mask)));
        let y =
            Lstm::new(&w4, &w4, None, [Input, Forget, Candidate, Output])?.apply(&x, None, skip)?.0;
        let y = Gru::new(&w3, &w3, None, ResetGate::After)?.apply(&y, None, skip)?.0;
        let y = Sru::new(&w3, None)?.apply(&y, None, None)?.0;
        let layer = MultiHeadAttention::new(&w, &w, &w, &w, 2)?;
        let y = layer.apply(&y, &y, &y, Some(&mask.expand_dims(1)?), None)?;
        let y = nn::layer_norm(&y, None, None, 1e-5, -1)?;
        Loss::SoftmaxCrossEntropy(0.1).apply(&x, &y, Some(&mask), Reduction::default())
    })?;
    assert_eq!(moved, (0, 0));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn ops_with_indices_transfer_tables_and_checks_but_no_pixels() -> Result<()> {
    let (sent, fetched) = transfers(|rng| {
        let (x, boxes) = (real(rng, &[2, 9, 20, 20])?, real(rng, &[2, 4])?);
        let ones = x.device().ones(2, DType::I64)?;
        let x = Resize::new(&[12, 12], Filter::Linear).apply(&x)?;
        let x = image::crop_and_resize(&x, &boxes, &ones, [6, 6], 0.0, Channels::First)?;
        loss::ctc(&ones.expand_dims(1)?, &x.reshape([2, 9, 36])?, &ones, &(&ones * 9), 0)
    })?;
    // The smallest of these arrays has 5184 bytes.
    assert!(sent <= 2 * 2 * 12 * 16 && fetched < 500, "{sent} and {fetched}");
    Ok(())
}

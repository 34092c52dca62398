//! Whatever the shapes and dtypes, a neural-network op returns at once, and an error starts with its name.

use nd_core::{DType, Result};
use nd_ops::NdArray;
use nd_ops::cnn::{self, Channels::First, Conv, Padding, Pool, Window};
use nd_ops::image::{self, Filter, Resize};
use nd_ops::loss::{self, Loss, Reduction};
use nd_ops::nn::{self, Linear, MultiHeadAttention};
use nd_ops::rnn::{Gate::*, Gru, Lstm, Mask, ResetGate, Sru};

const HUGE: usize = 1 << 50;

fn arrays() -> Result<Vec<NdArray>> {
    let low: [&[usize]; 9] =
        [&[], &[0], &[1], &[0, 0], &[1, 0], &[0, 4], &[1, 1], &[1, 3], &[1, 4]];
    let high: [&[usize]; 7] =
        [&[1, 1, 1], &[0, 1, 1], &[1, 0, 1], &[1, 1, 0], &[0, 0, 0], &[1, 1, 1, 1], &[1, 0, 2, 0]];
    let huge: [&[usize]; 7] = [
        &[0, HUGE],
        &[HUGE, 0],
        &[0, 1, HUGE],
        &[0, HUGE, 1],
        &[HUGE, 0, 1],
        &[HUGE, 1, 0],
        &[0, 1, HUGE, 2],
    ];
    let shapes = low.into_iter().chain(high).chain(huge);
    let mut arrays: Vec<_> =
        shapes.map(|shape| NdArray::ones(shape, DType::F32)).collect::<Result<_>>()?;
    for dtype in [DType::Bool, DType::U64] {
        arrays.extend([NdArray::zeros(1, dtype)?, NdArray::zeros([1, 1, 1], dtype)?]);
    }
    arrays.push(NdArray::from_strings(["one"], [1, 1, 1])?);
    Ok(arrays)
}

/// Calls each op with every pair of the arrays.
macro_rules! try_all {
    ($a:ident, $b:ident; $($name:literal: $call:expr;)+) => {{
        let arrays = arrays()?;
        for ($a, $b) in arrays.iter().flat_map(|a| arrays.iter().map(move |b| (a, b))) {$(
            if let Err(error) = $call {
                let shapes = [$a, $b].map(NdArray::shape);
                assert!(error.to_string().starts_with(concat!($name, ": ")), "{error}, for {shapes:?}");
            }
        )+}
        Ok(())
    }};
}

#[test]
fn windows() -> Result<()> {
    let same = &Window::new().padding(Padding::Same);
    try_all! { a, b;
        "conv": Conv::new(b, None, same).and_then(|conv| conv.apply_fused(a, Some(a.clone()), &nn::Activation::Relu));
        "conv": Conv::transposed(b, None, same).and_then(|conv| conv.apply(a));
        "pool": cnn::pool(a, Pool::Mean, b.shape(), same);
        "max_pool_with_indices": cnn::max_pool_with_indices(a, b.shape(), same);
        "dilate": cnn::dilate(a, b, same);
        "patches": cnn::patches(a, b.shape(), same);
        "sum_patches": cnn::sum_patches(a, b.shape(), same);
        "local_response_norm": cnn::local_response_norm(a, b.len(), 1.0, 1.0, 1.0, First);
        "upsample": cnn::upsample(a, &[HUGE * b.rank()], First);
        "space_to_depth": cnn::space_to_depth(a, HUGE * b.rank(), First);
        "depth_to_space": cnn::depth_to_space(a, HUGE * b.rank(), First);
        "space_to_batch": cnn::space_to_batch(a, &[HUGE * b.rank()], &[(0, 0)], First);
        "batch_to_space": cnn::batch_to_space(a, &[HUGE * b.rank()], &[(0, 0)], First);
    }
}

#[test]
fn layers() -> Result<()> {
    let order = [Input, Forget, Candidate, Output];
    try_all! { a, b;
        "linear": Linear::new(b, None).and_then(|layer| layer.apply(a));
        "prelu": nn::prelu(a, b);
        "log_softmax": nn::log_softmax(a, b.rank());
        "softmax_derivative": nn::softmax_derivative(a, b, -1);
        "batch_norm": nn::batch_norm(a, b, b, Some(b), None, 0.0, -1);
        "layer_norm": nn::layer_norm(a, Some(b), None, 0.0, -1);
        "attention": nn::attention(a, b, b, Some(b), None);
        "multi_head_attention": MultiHeadAttention::new(b, b, b, b, 1).and_then(|layer| layer.apply(a, a, a, Some(b), None));
        "lstm": Lstm::new(b, b, None, order).and_then(|layer| layer.apply(a, None, None));
        "gru": Gru::new(b, b, None, ResetGate::After).and_then(|layer| layer.apply(a, None, None));
        "sru": Sru::new(b, None).and_then(|layer| layer.apply(a, None, Some(Mask::Reset(b))));
    }
}

#[test]
fn losses_and_images() -> Result<()> {
    let (mean, one) = (Reduction::default(), &NdArray::ones(1, DType::I32)?);
    try_all! { a, b;
        "loss": Loss::PairwiseSquared.apply(a, a, Some(b), mean);
        "loss": Loss::SoftmaxCrossEntropy(0.5).apply(a, a, Some(b), mean);
        "loss": Loss::SparseSoftmaxCrossEntropy.apply(b, a, None, mean);
        "ctc": b.cast(DType::I32).map_or(Ok(()), |labels| loss::ctc(&labels, a, one, one, 0).map(drop));
        "resize": Resize::new(b.shape(), Filter::Lanczos3).apply(a);
        "crop_and_resize": image::crop_and_resize(a, b, &(one - 1), [1, 2], 0.0, First);
        "adjust_hue": image::adjust_hue(a, 0.5, b.rank());
        "adjust_contrast": image::adjust_contrast(a, 0.5, b.rank());
        "non_max_suppression": image::non_max_suppression(a, b, usize::MAX, 0.5, 0.0);
    }
}

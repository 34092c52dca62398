use nd_core::Result;
use nd_ops::NdArray;
use nd_ops::cnn::{self, Channels, Conv, Padding, Pool, Window};
use nd_ops::nn::Activation;
use serde_json::Value;

use crate::checker::{Case, check};

pub fn channels(case: &Case) -> Channels {
    if case.arg_or("last", false) { Channels::Last } else { Channels::First }
}

fn window(case: &Case) -> Window {
    let padding = match case.arg_or("padding", Value::from("Valid")).as_str() {
        Some("Valid") => Padding::Valid,
        Some("Same") => Padding::Same,
        Some("Causal") => Padding::Causal,
        _ => Padding::Explicit(case.arg("padding")),
    };
    let [stride, dilation] = ["stride", "dilation"].map(|name| case.arg_or(name, vec![1]));
    Window::new().stride(&stride).dilation(&dilation).padding(padding).channels(channels(case))
}

pub fn call(case: &Case, inputs: &[NdArray]) -> Result<Vec<NdArray>> {
    let (x, window, channels) = (&inputs[0], &window(case), channels(case));
    let (list, widths) = (|name| case.arg::<Vec<usize>>(name), || case.arg::<Vec<_>>("widths"));
    let activation =
        if case.arg_or("relu", false) { Activation::Relu } else { Activation::Identity };
    let apply = |conv: Conv| conv.apply_fused(x, inputs.get(3).cloned(), &activation);
    let result = match &*case.op {
        "conv" => {
            apply(Conv::grouped(&inputs[1], inputs.get(2), case.arg_or("groups", 1), window)?)
        }
        "conv_transposed" => apply(Conv::transposed(&inputs[1], inputs.get(2), window)?),
        "separable" => {
            let spatial = Conv::grouped(&inputs[1], None, case.arg("groups"), window)?;
            Conv::new(&inputs[2], inputs.get(3), &Window::new().channels(channels))?
                .apply(&spatial.apply(x)?)
        }
        "pool" => {
            use Pool::*;
            let all = [Max, Sum, Mean, MeanWithPadding, PNorm(case.arg_or("p", 3.0))];
            cnn::pool(x, case.variant("how", all), &list("kernel"), window)
        }
        "max_pool_with_indices" => {
            let (greatest, indices) = cnn::max_pool_with_indices(x, &list("kernel"), window)?;
            return Ok(vec![greatest, indices]);
        }
        "dilate" => cnn::dilate(x, &inputs[1], window),
        "local_response_norm" => {
            let [bias, alpha, beta] = ["bias", "alpha", "beta"].map(|name| case.arg(name));
            cnn::local_response_norm(x, case.arg("radius"), bias, alpha, beta, channels)
        }
        "patches" => cnn::patches(x, &list("kernel"), window),
        "sum_patches" => cnn::sum_patches(x, &list("sizes"), window),
        "upsample" => cnn::upsample(x, &list("block"), channels),
        "space_to_depth" => cnn::space_to_depth(x, list("block")[0], channels),
        "depth_to_space" => cnn::depth_to_space(x, list("block")[0], channels),
        "space_to_batch" => cnn::space_to_batch(x, &list("block"), &widths(), channels),
        "batch_to_space" => cnn::batch_to_space(x, &list("block"), &widths(), channels),
        op => unreachable!("{op}"),
    };
    Ok(vec![result?])
}

#[test]
fn convolutions() {
    check("conv", call);
}

#[test]
fn pooling_and_blocks() {
    check("cnn", call);
}

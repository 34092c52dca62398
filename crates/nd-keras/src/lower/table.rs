//! The rule of each class of layer.

use nd_core::{Result, bail};
use nd_ir::Value;

use super::layers::{
    attention, convolution, dense, merging, normalization, operators, pooling, recurrent, reshaping,
};
use super::{Call, Tensor, activation};
use crate::config::Layer;
use crate::release::Release;

pub(super) enum Rule {
    /// Outside training it gives its input back, whatever its settings.
    Passes,
    /// It takes one tensor of floats, and passes its mask on.
    Keeps(fn(&Call, Value) -> Result<Value>),
    /// The same, but the mask ends here.
    Drops(fn(&Call, Value) -> Result<Value>),
    /// As `Drops`, but it only picks among the cells, so integers stay what they are.
    Picks(fn(&Call, Value) -> Result<Value>),
    Own(fn(&Call) -> Result<Vec<Tensor>>),
}

pub(super) fn rule(layer: &Layer) -> Result<Rule> {
    use Rule::*;
    Ok(match (&*layer.kind, layer.axes) {
        _ if layer.is_operator => Own(operators::lower),
        ("Dropout" | "AlphaDropout" | "GaussianDropout" | "GaussianNoise", 0) => Passes,
        ("ActivityRegularization" | "Identity", 0) | ("SpatialDropout", 1..) => Passes,
        ("RandomFlip" | "RandomRotation" | "RandomZoom" | "RandomTranslation", 0) => Passes,
        ("RandomContrast" | "RandomBrightness", 0) => Passes,

        ("Dense", 0) => Keeps(dense::dense),
        ("Embedding", 0) => Own(dense::embedding),
        ("Masking", 0) => Own(dense::masking),
        ("Activation", 0) => Keeps(activation::own),
        ("ReLU", 0) => Keeps(activation::relu),
        ("LeakyReLU" | "ELU" | "ThresholdedReLU", 0) => Keeps(activation::with_parameter),
        ("PReLU", 0) => Keeps(activation::prelu),
        ("Softmax", 0) => Own(activation::softmax),

        ("Conv", 1..) => Drops(convolution::plain),
        ("ConvTranspose", 1..) => Drops(convolution::transposed),
        ("DepthwiseConv" | "SeparableConv", 1..) => Drops(convolution::depthwise),
        ("LocallyConnected", 1..) => Drops(convolution::local),
        ("MaxPooling", 1..) => Picks(pooling::window),
        ("AveragePooling", 1..) => Drops(pooling::window),
        ("GlobalMaxPooling" | "GlobalAveragePooling", 1..) => Own(pooling::global),

        ("Flatten", 0) => Picks(reshaping::flatten),
        ("Reshape", 0) => Picks(reshaping::reshape),
        ("Permute", 0) => Picks(reshaping::permute),
        ("RepeatVector", 0) => Picks(reshaping::repeat),
        ("ZeroPadding", 1..) => Picks(reshaping::pad),
        ("Cropping", 1..) => Picks(reshaping::crop),
        ("UpSampling", 1..) => Own(reshaping::upsample),
        ("Resizing", 0) => Own(reshaping::resize),
        ("CenterCrop", 0) => Drops(reshaping::center_crop),

        ("BatchNormalization" | "BatchNormalizationV1", 0) => Keeps(normalization::batch),
        ("LayerNormalization", 0) => Keeps(normalization::layer),
        ("GroupNormalization", 0) => Keeps(normalization::group),
        ("UnitNormalization", 0) => Keeps(normalization::unit),
        ("Rescaling" | "Normalization", 0) => Own(normalization::preprocessing),

        ("Add" | "Subtract" | "Multiply" | "Average" | "Maximum" | "Minimum", 0) => {
            Own(merging::elementwise)
        }
        ("Concatenate", 0) => Own(merging::concatenate),
        ("Dot" | "Cosine", 0) => Own(merging::dot),
        ("Attention" | "AdditiveAttention", 0) => Own(attention::single),
        ("MultiHeadAttention", 0) => Own(attention::multi_head),

        ("SimpleRNN" | "GRU" | "LSTM" | "RNN", 0) | ("ConvLSTM", 1..) => Own(recurrent::one_way),
        ("Bidirectional", 0) => Own(recurrent::both_ways),
        ("TimeDistributed", 0) => Own(recurrent::time_distributed),

        ("Lambda" | "Merge", _) => bail!(Unsupported, "it holds Python code, which is never run"),
        ("", _) => bail!(Unsupported, "it is the user's own class, whose code is not in the file"),
        _ => bail!(Unsupported, "this class is not supported"),
    })
}

/// Fails for what shows without knowing the layer's input.
pub(super) fn check(layer: &Layer, release: Release) -> Result<()> {
    let is_part = layer.wiring.is_some()
        || matches!(
            &*layer.kind,
            "InputLayer" | "SimpleRNNCell" | "GRUCell" | "LSTMCell" | "StackedRNNCells"
        );
    match layer.is_operator {
        true => operators::check(layer, release)?,
        false if is_part => {}
        false => _ = rule(layer)?,
    }
    for key in ["activation", "recurrent_activation"] {
        activation::check(&layer.settings[key], release)?;
    }
    if layer.settings["dtype"].to_string().contains("_from_") {
        bail!(Unsupported, "it is quantized, which is not supported");
    }
    for inner in &layer.inner {
        check(inner, release).map_err(|error| error.within(inner.title()))?;
    }
    layer.fault.iter().try_for_each(|fault| bail!(Format, "{fault}"))
}

/// Whether any layer of a model is known not to run.
pub(crate) fn has_unsupported(model: &Layer, release: Release) -> bool {
    check(model, release).is_err()
}

//! Keras 1's names of classes and settings, turned into those of Keras 2.

use serde_json::{Value as Json, json};

use super::Layer;
use super::json::take;

const CLASSES: [(&str, &str); 5] = [
    ("Convolution", "Conv"),
    ("AtrousConvolution", "Conv"),
    ("SeparableConvolution", "SeparableConv"),
    ("Deconvolution", "ConvTranspose"),
    ("TimeDistributedDense", "Dense"),
];

const KEYS: [(&str, &str); 12] = [
    ("atrous_rate", "dilation_rate"),
    ("bias", "use_bias"),
    ("border_mode", "padding"),
    ("dim_ordering", "data_format"),
    ("filter_length", "kernel_size"),
    ("inner_activation", "recurrent_activation"),
    ("length", "size"),
    ("nb_filter", "filters"),
    ("pool_length", "pool_size"),
    ("stride", "strides"),
    ("subsample", "strides"),
    ("subsample_length", "strides"),
];

const KERNEL_KEYS: [&str; 5] = ["nb_row", "nb_col", "kernel_dim1", "kernel_dim2", "kernel_dim3"];

const MERGES: [(&str, &str); 7] = [
    ("sum", "Add"),
    ("mul", "Multiply"),
    ("ave", "Average"),
    ("max", "Maximum"),
    ("concat", "Concatenate"),
    ("dot", "Dot"),
    ("cos", "Cosine"),
];

pub(super) fn upgrade(layer: &mut Layer) {
    let Layer { kind, settings, axes, .. } = layer;
    if let Some((_, new)) = CLASSES.iter().find(|(old, _)| old == kind) {
        *kind = (*new).into();
    }
    let units = (kind != "Embedding").then_some(("output_dim", "units"));
    KEYS.into_iter().chain(units).for_each(|(old, new)| rename(settings, old, new));
    let kernel = KERNEL_KEYS.iter().map(|key| take(settings, key)).filter(|it| !it.is_null());
    if let kernel @ [_, ..] = &Vec::from_iter(kernel)[..] {
        settings["kernel_size"] = kernel.into();
    }
    if kind == "ZeroPadding" {
        let padding = &settings["padding"];
        let pair = |ends: [&str; 2]| ends.map(|end| padding[end].as_u64().unwrap_or(0));
        let [rows, columns] = [pair(["top_pad", "bottom_pad"]), pair(["left_pad", "right_pad"])];
        settings["padding"] = match (padding, padding.as_array().map(|it| &it[..])) {
            (Json::Object(_), _) if *axes == 1 => json!(columns),
            (Json::Object(_), _) => json!([rows, columns]),
            (_, Some([top, bottom, left, right])) => json!([[top, bottom], [left, right]]),
            _ => padding.clone(),
        };
    }
}

/// The layers that pad, crop and upsample do not save their data format. They get that of the other
/// layers of their model.
pub(super) fn share_data_format(model: &mut Layer) {
    if model.any(&|layer| layer.settings["data_format"] == "th") {
        assume_channels_first(model);
    }
}

fn assume_channels_first(layer: &mut Layer) {
    let is_silent =
        matches!(&*layer.kind, "ZeroPadding" | "Cropping" | "UpSampling") && layer.axes > 1;
    if is_silent && layer.settings["data_format"].is_null() {
        layer.settings["data_format"] = "th".into();
    }
    layer.inner.iter_mut().for_each(assume_channels_first);
}

/// Makes a `Merge`, which Keras 2.0 and 2.1 still had, the layer that its mode names.
pub(super) fn upgrade_merge(layer: &mut Layer) {
    let Layer { kind, settings, .. } = layer;
    let mode = MERGES.iter().find(|(mode, _)| settings["mode"] == *mode);
    if let Some(&(_, new)) = mode.filter(|_| kind == "Merge") {
        let (axis, axes) = (take(settings, "concat_axis"), take(settings, "dot_axes"));
        *settings = match new {
            "Concatenate" => json!({ "axis": axis }),
            "Dot" | "Cosine" => json!({ "axes": axes }),
            _ => json!({}),
        };
        *kind = new.into();
    }
}

fn rename(settings: &mut Json, old: &str, new: &str) {
    let value = take(settings, old);
    if !value.is_null() {
        settings[new] = value;
    }
}

//! A model's architecture, in one form for all releases.

pub(crate) mod json;
mod keras1;
mod names;
mod op_layer;
mod order;
mod sequential;
mod wiring;

use nd_core::{Result, bail, error};
use nd_ops::NdArray;
use serde_json::Value as Json;

use self::json::take;
pub(crate) use self::names::{Ends, name_in, tensor_name};
pub(crate) use self::wiring::{Node, Source, Wiring, source_index};
use crate::release::Release;

const LONGEST_NAME: usize = 1024;

/// A layer, an operator or a whole model.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layer {
    pub name: String,
    /// As the file has it.
    pub class: String,
    /// Today's name of the class, without its `1D`, `2D` or `3D`. It is empty for a user's class.
    pub kind: String,
    /// How many spatial axes the class has in its name.
    pub axes: usize,
    /// It is a function that was called on tensors, such as `+`.
    pub is_operator: bool,
    /// An object, with today's keys.
    pub settings: Json,
    /// The layers of a model, or those that this one wraps.
    pub inner: Vec<Layer>,
    /// How the layers of a model are connected.
    pub wiring: Option<Wiring>,
    /// The [size](json::size) of its JSON, with the layers within it.
    pub size: usize,
    pub weights: Vec<NdArray>,
    /// Why it could not be given its weights.
    pub fault: Option<String>,
}

impl Layer {
    /// From an object with a `class_name` and a `config`.
    pub fn parse(mut json: Json, release: Release) -> Result<Self> {
        let (size, mut settings) = (json::size(&json), take(&mut json, "config"));
        let Some(class) = json["class_name"].as_str() else {
            bail!(Format, "a layer has no class_name");
        };
        // A `Sequential` used to be only its list.
        if !settings.is_object() {
            settings = serde_json::json!({ "layers": settings });
        }
        let name = json["name"].as_str().or(settings["name"].as_str()).unwrap_or(class);
        if name.len().max(class.len()) > LONGEST_NAME {
            bail!(Format, "the name of a layer is longer than {LONGEST_NAME} bytes");
        }
        let package = json["module"].as_str().and_then(|module| module.split('.').next());
        let is_built_in = match package {
            Some(package) => matches!(package, "keras" | "tf_keras" | "tensorflow"),
            // A class of the user's main script has no module, and may be named like any other.
            None => !json["registered_name"].is_string(),
        };
        let (kind, axes) = match class.as_bytes() {
            _ if !is_built_in && !matches!(class, "Functional" | "Sequential") => ("", 0),
            [.., axes @ b'1'..=b'3', b'D'] => (&class[..class.len() - 2], axes - b'0'),
            [
                ..,
                axes @ b'1'..=b'3',
                b'D',
                b'T',
                b'r',
                b'a',
                b'n',
                b's',
                b'p',
                b'o',
                b's',
                b'e',
            ] if class.starts_with("Conv") => ("ConvTranspose", axes - b'0'),
            _ => (class, 0),
        };
        // An `.h5` file names no modules, and `Add` may be a layer or an operator.
        let is_operator = match kind {
            "TFOpLambda" | "SlicingOpLambda" | "TensorFlowOpLayer" => true,
            "" | "InputLayer" | "Functional" | "Sequential" => false,
            _ if let Some(module) = json["module"].as_str() => {
                module.contains(".ops.") || module.starts_with("keras.src.activations")
            }
            _ => release.major() == 3 && axes == 0 && settings.get("trainable").is_none(),
        };
        let mut layer = Self {
            name: name.into(),
            class: class.into(),
            kind: kind.into(),
            axes: axes.into(),
            is_operator,
            size,
            settings,
            ..Self::default()
        };
        if release.major() == 1 {
            keras1::upgrade(&mut layer);
        }
        if layer.settings.get("layers").is_none() {
            keras1::upgrade_merge(&mut layer);
        }
        layer.parse_inner(&json, release).map_err(|error| error.within(layer.title()))?;
        if release.major() == 1 {
            keras1::share_data_format(&mut layer);
        }
        Ok(layer)
    }

    fn parse_inner(&mut self, json: &Json, release: Release) -> Result<()> {
        let keys: &[_] = match &*self.kind {
            "Sequential" => return sequential::parse(self, &json["build_config"], release),
            "TimeDistributed" => &["layer"],
            "Bidirectional" => &["layer", "backward_layer"],
            "RNN" => &["cell"],
            "StackedRNNCells" => &["cells"],
            // A subclass that only wires layers in its constructor is saved as they are.
            _ if self.settings.get("input_layers").is_some() => {
                return wiring::parse(self, release);
            }
            _ => return Ok(()),
        };
        for key in keys {
            let parts = match take(&mut self.settings, key) {
                Json::Null => Vec::new(),
                Json::Array(parts) if *key == "cells" => parts,
                part => vec![part],
            };
            for part in parts {
                self.inner.push(Self::parse(part, release)?);
            }
        }
        let first = self.inner.first().ok_or_else(|| error!(Format, "it wraps no layer"))?;
        if self.kind == "Bidirectional" && self.inner.len() == 1 {
            if first.any(&|layer| layer.kind == "Bidirectional") {
                bail!(Format, "it wraps another Bidirectional");
            }
            let mut backward = first.clone();
            backward.name.insert_str(0, "backward_");
            backward.settings["go_backwards"] = (!first.is_set("go_backwards", false)).into();
            self.inner.push(backward);
        }
        Ok(())
    }

    /// What errors call it.
    pub fn title(&self) -> String {
        format!("layer {:?} ({})", self.name, self.class.escape_debug())
    }

    pub fn is_set(&self, key: &str, default: bool) -> bool {
        self.settings[key].as_bool().unwrap_or(default)
    }

    /// Whether it or any layer within it passes the `test`.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.inner.iter().any(|layer| layer.any(test))
    }

    /// Its weights, and then those of the layers within it.
    pub fn all_weights(&self) -> Vec<NdArray> {
        self.weights.iter().cloned().chain(self.inner.iter().flat_map(Self::all_weights)).collect()
    }

    /// The shape of a batch, as an input layer or a first layer states it.
    pub fn batch_shape(&self) -> Option<&Json> {
        ["batch_shape", "batch_input_shape"]
            .iter()
            .map(|key| &self.settings[key])
            .find(|shape| shape.is_array())
    }
}

/// `Conv2DTranspose` gives `conv2d_transpose`, and `PReLU` gives `p_re_lu`.
pub(crate) fn snake_case(class: &str) -> String {
    let letters = Vec::from_iter(class.chars());
    let is_small = |at: usize| letters.get(at).is_some_and(char::is_ascii_lowercase);
    let mut name = String::new();
    for (at, letter) in letters.iter().enumerate() {
        if at > 0 && letter.is_ascii_uppercase() && (is_small(at - 1) || is_small(at + 1)) {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}

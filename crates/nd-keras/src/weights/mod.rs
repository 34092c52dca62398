//! Giving each layer its weights from an HDF5 file.

mod by_class;
mod by_layer;
mod keras1;

use std::collections::HashSet;

use nd_buffer::Buffer;
use nd_core::{Result, bail};
use nd_io::{Format, Limits, Reader, hdf5};
use nd_ops::NdArray;

use crate::config::Layer;
use crate::release::Release;

/// Deflate cannot do better.
const MOST_EXPANSION: u64 = 1024;

/// An open file.
pub(crate) struct Store {
    file: hdf5::File<'static>,
    /// The paths of the arrays that have been read.
    read: HashSet<String>,
    /// The bytes that further arrays may take.
    allowance: u64,
}

impl Store {
    pub fn new(bytes: Vec<u8>, limits: Limits) -> Result<Self> {
        let len = bytes.len() as u64;
        let mut reader = Reader::from_buffer(Buffer::from_vec(bytes))?.limits(limits);
        if !matches!(reader.detect(), Ok(Format::Hdf5)) {
            bail!(Format, "expected an .h5 or a .keras file of Keras");
        }
        let allowance = len + len.saturating_mul(MOST_EXPANSION).min(limits.decompressed_bytes);
        Ok(Self { file: reader.hdf5()?, read: HashSet::new(), allowance })
    }

    /// The strings of an attribute. Keras cuts a long list into `name0`, `name1` and so on.
    fn strings(&self, path: &str, name: &str) -> Option<Vec<String>> {
        let read = |name: &str| {
            let array = self.file.attribute(path, name).ok()?;
            Some(array.strings().map(|it| it.map(String::from).collect()).unwrap_or_default())
        };
        read(name).or_else(|| {
            let parts: Vec<Vec<_>> = (0..).map_while(|it| read(&format!("{name}{it}"))).collect();
            (!parts.is_empty()).then(|| parts.concat())
        })
    }

    /// An attribute of the whole file.
    pub fn text(&self, name: &str) -> Option<String> {
        self.strings("", name)?.pop()
    }

    fn array(&mut self, path: &str) -> Result<NdArray> {
        if !self.read.insert(path.trim_matches('/').into()) {
            bail!(Format, "the weights {path:?} are listed twice");
        }
        let array = NdArray::from(self.file.dataset(path)?);
        let bytes = array.len() as u64 * array.dtype().size() as u64;
        let Some(left) = self.allowance.checked_sub(bytes) else {
            bail!(Limit, "the weights expand to more than a file of this size can hold");
        };
        self.allowance = left;
        Ok(array)
    }

    /// Fills in the weights of a model. The file tells whether they are Theano's.
    pub fn assign(
        &mut self,
        model: &mut Layer,
        release: &mut Release,
        is_apart: bool,
    ) -> Result<()> {
        let has_list = |root: &&str| self.strings(root, "layer_names").is_some();
        let Some(root) = ["model_weights", ""].into_iter().find(has_list) else {
            return by_class::assign(self, model, *release);
        };
        let version = self.text("keras_version").and_then(|it| Release::parse(&it).ok());
        // Keras 1 names no back end, but only TensorFlow numbers the names of weights.
        let is_numbered = self.file.datasets().any(|name| name.ends_with(":0"));
        release.is_theano = match self.text("backend") {
            Some(backend) => backend == "theano",
            None => version.unwrap_or(*release).major() == 1 && !is_numbered,
        };
        by_layer::assign(self, root, model, *release, is_apart)?;
        if release.major() == 1 {
            keras1::upgrade(model);
        }
        Ok(())
    }
}

/// How many arrays a layer has itself: those that training changes, and the others. The rules of
/// lowering know their shapes, but only once the layer's input is known.
fn counts(layer: &Layer, release: Release) -> [usize; 2] {
    let flag = |key, default| usize::from(layer.is_set(key, default));
    let bias = flag("use_bias", true);
    let has_split_gates = release.major() == 1 && layer.settings["consume_less"] != "gpu";
    let trained = match &*layer.kind {
        _ if layer.is_operator => 0,
        "Dense" | "Conv" | "ConvTranspose" | "DepthwiseConv" | "LocallyConnected" => 1 + bias,
        "GRU" if has_split_gates => 9,
        "LSTM" | "ConvLSTM" if has_split_gates => 12,
        "SimpleRNN" | "GRU" | "LSTM" | "ConvLSTM" | "SeparableConv" => 2 + bias,
        "SimpleRNNCell" | "GRUCell" | "LSTMCell" => 2 + bias,
        "Embedding" | "PReLU" => 1,
        "BatchNormalization" | "BatchNormalizationV1" => {
            return [flag("scale", true) + flag("center", true), 2];
        }
        "Normalization" => return [0, if layer.settings["mean"].is_null() { 3 } else { 0 }],
        "LayerNormalization" | "GroupNormalization" => flag("scale", true) + flag("center", true),
        "MultiHeadAttention" => 4 * (1 + bias),
        "Attention" => {
            flag("use_scale", false) + usize::from(layer.settings["score_mode"] == "concat")
        }
        "AdditiveAttention" => flag("use_scale", true),
        _ => 0,
    };
    [trained, 0]
}

/// Whether a layer or any within it has weights.
pub(crate) fn has_any(layer: &Layer, release: Release) -> bool {
    layer.any(&|layer| counts(layer, release) != [0, 0])
}

/// The layers within `layer` that hold no others, in order.
fn leaves(layer: &mut Layer) -> Vec<&mut Layer> {
    match layer.inner.is_empty() {
        true => vec![layer],
        false => layer.inner.iter_mut().flat_map(leaves).collect(),
    }
}

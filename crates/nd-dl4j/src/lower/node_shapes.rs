//! The shape of each layer's result, from the configuration alone.
//!
//! The network is lowered with stand-ins for its weights, so the shapes are those of a real run. It is
//! lowered for small and for large inputs, and a size that differs between the two is open.

use nd_core::DType;
use nd_ir::{Dim, Fact, TensorInfo};
use nd_ops::cnn::Channels;

use super::{Declared, Network};
use crate::SavedModel;
use crate::config::{Config, Kind, Layer};

/// The batch, and every other open size. They have many factors, since layers may split an axis.
const PROBES: [(usize, usize); 2] = [(24, 960), (48, 9600)];
/// A strict window takes only some sizes, so this many are tried from each probe on.
const TRIES: usize = 16;

/// What [`Config::shapes`] works out. The batch is open, and so is the length of a sequence.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shapes {
    /// As [`Model::inputs`](crate::Model::inputs) gives them.
    pub inputs: Vec<TensorInfo>,
    /// The inputs that the other shapes follow from. Where strides let a few sizes of image fit, these
    /// have the one that leaves no pixels over.
    pub usual_inputs: Vec<TensorInfo>,
    /// The result of each node. It has no shape where the file does not tell, as for a custom layer.
    pub nodes: Vec<TensorInfo>,
    /// The outputs.
    pub outputs: Vec<TensorInfo>,
}

impl Config {
    /// The shapes of a model of this configuration, whose parameters are of `dtype`. It needs no
    /// weights, so it is quick however large they are.
    ///
    /// ```
    /// # use {nd_core::DType, nd_dl4j::config::Config, nd_io::zip::Archive};
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/models/digits/lenet.zip");
    /// let config = Config::from_json(Archive::open(path)?.bytes("configuration.json")?)?;
    /// let shapes = config.shapes(DType::F32);
    /// assert_eq!(shapes.inputs[0].to_string(), "f32 [?, 784]");
    /// assert_eq!(shapes.nodes[0].shape.as_ref().unwrap()[2..], [Some(24), Some(24)]);
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    #[doc(alias("getLayerActivationTypes", "summary"))]
    pub fn shapes(&self, dtype: DType) -> Shapes {
        let unknown = |count: usize| vec![TensorInfo::default(); count];
        let Ok(network) = SavedModel::without_values(self, dtype).and_then(Network::unchecked)
        else {
            let [inputs, nodes, outputs] =
                [self.inputs.len(), self.nodes.len(), self.outputs.len()].map(unknown);
            return Shapes { usual_inputs: inputs.clone(), inputs, nodes, outputs };
        };
        let inputs = network.declared_inputs();
        let usual_inputs: Vec<_> = inputs.iter().zip(&network.inputs).map(usual).collect();
        let [small, large] = PROBES.map(|probe| best_of_tries(&network, &usual_inputs, probe));
        let common = |(small, large): (Option<Vec<Dim>>, Option<Vec<Dim>>)| {
            let both = small.zip(large).filter(|(small, large)| small.len() == large.len());
            let size = |(small, large): (&Dim, &Dim)| small.fixed().filter(|_| small == large);
            let shape = both.map(|(small, large)| small.iter().zip(&large).map(size).collect());
            TensorInfo::new(Some(dtype), shape)
        };
        let nodes: Vec<_> = small.into_iter().zip(large).map(common).collect();
        let output = |name: &String| {
            let names = self.inputs.iter().chain(self.nodes.iter().map(|node| &node.name));
            let found = names.zip(usual_inputs.iter().chain(&nodes)).find(|(own, _)| *own == name);
            found.map(|(_, info)| info.clone()).unwrap_or_default()
        };
        let outputs = self.outputs.iter().map(output).collect();
        Shapes { inputs, usual_inputs, nodes, outputs }
    }
}

fn usual((info, declared): (&TensorInfo, &Declared)) -> TensorInfo {
    let sizes = declared.example.iter().flatten().map(|size| size.map(|size| size.usual));
    let shape = declared.example.as_ref().map(|_| [None].into_iter().chain(sizes).collect());
    TensorInfo::new(info.dtype, shape)
}

/// The nodes' shapes for the open size, from `first` on, at which most of them can be lowered.
fn best_of_tries(
    network: &Network,
    inputs: &[TensorInfo],
    (batch, first): (usize, usize),
) -> Vec<Option<Vec<Dim>>> {
    let shapes_at = |open: usize| {
        let fact = |info: &TensorInfo| {
            let sizes = info.shape.iter().flatten().skip(1).map(|size| size.unwrap_or(open));
            let shape = [batch].into_iter().chain(sizes).map(Dim::from).collect();
            Fact::new(info.dtype, info.shape.as_ref().map(|_| shape))
        };
        let facts: Vec<_> = inputs.iter().map(fact).collect();
        network.node_shapes(&facts, batch, &|layer| stated(layer, batch, open))
    };
    let missing = |shapes: &[Option<_>]| shapes.iter().filter(|shape| shape.is_none()).count();
    let has_open = inputs.iter().flat_map(|it| &it.shape).any(|shape| shape[1..].contains(&None));
    let mut best = shapes_at(first);
    for open in first + 1..first + TRIES {
        if missing(&best) == 0 || !has_open {
            break;
        }
        best = std::cmp::min_by_key(best, shapes_at(open), |shapes| missing(shapes));
    }
    best
}

/// The result of a layer that states its own size, for when that of its input is unknown.
fn stated(layer: &Layer, batch: usize, open: usize) -> Option<Vec<usize>> {
    use Kind::*;
    let layer = layer.thawed();
    let open_axes = match &layer.kind {
        &PrimaryCapsules { capsules, dimensions, .. } | &Capsules { capsules, dimensions, .. } => {
            return Some(vec![batch, capsules, dimensions]);
        }
        _ if layer.output_size == 0 => return None,
        Dense { .. } | CenterLossOutput => 0,
        Lstm { .. } | SimpleRnn { .. } | RnnOutput => 1,
        Convolution { window } | Deconvolution { window } => window.kernel.len(),
        _ => return None,
    };
    let mut shape = [vec![batch], vec![open; open_axes]].concat();
    let axis = if layer.channels == Channels::First { 1 } else { shape.len() };
    shape.insert(axis, layer.output_size);
    Some(shape)
}

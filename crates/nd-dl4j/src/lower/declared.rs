//! What a configuration says of its inputs. A file states no shapes, so they are read off the layers.

use nd_ir::ops::first_spatial_axis;
use nd_ops::cnn::Channels;

use super::wiring::Wiring;
use crate::config::{Config, Kind, Layer, Preprocessor};

/// The shape of one example, with `None` for a size that is open.
type Example = Vec<Option<usize>>;

/// An input of a network, as its readers take it.
#[derive(Clone)]
pub(crate) struct Declared {
    /// `None` if no reader fixes its rank.
    pub example: Option<Example>,
    /// Only embeddings read it, so it is not cast: a float cannot hold every index.
    pub is_indices: bool,
    /// A recurrent layer reads it, with its features here.
    pub sequence: Option<Channels>,
}

impl Declared {
    /// The axis of an input of this rank whose length may change from call to call.
    pub(crate) fn time_axis(&self, rank: usize) -> Option<usize> {
        match self.example.as_deref()? {
            _ if self.is_indices => Some(rank - 1).filter(|&axis| axis > 0),
            [None, Some(_)] if rank == 3 => Some(1),
            [_, None] if rank == 3 => Some(2),
            _ => None,
        }
    }
}

pub(super) fn inputs(config: &Config, wiring: &Wiring) -> Vec<Declared> {
    let unread = Declared { example: None, is_indices: true, sequence: None };
    let mut slots = vec![unread; wiring.slot_count()];
    // From the last node back, since a layer that takes any shape leaves the choice to its readers.
    for (index, node) in config.nodes.iter().enumerate().rev() {
        let taken = taken_by(&node.layer, slots[wiring.slot_of(index)].example.take());
        let example = node.preprocessors.iter().rfold(taken, before);
        let is_direct = node.preprocessors.is_empty();
        let is_embedding =
            matches!(node.layer.thawed().kind, Kind::Embedding | Kind::EmbeddingSequence);
        for &source in &wiring.sources[index] {
            let slot = &mut slots[source];
            let known = |it: &Option<Example>| it.as_ref().map(|it| it.iter().flatten().count());
            if known(&example) >= known(&slot.example) {
                slot.example = example.clone();
            }
            slot.is_indices &= is_direct && is_embedding;
            if is_direct && node.layer.has_state() {
                slot.sequence = slot.sequence.or(Some(node.layer.channels));
            }
        }
    }
    slots.truncate(config.inputs.len());
    slots
}

/// `space`, with so many channels where the layout has them.
fn framed(mut space: Example, channels: Channels, count: Option<usize>) -> Option<Example> {
    space.insert(if channels == Channels::First { 0 } else { space.len() }, count);
    Some(space)
}

/// The input of a layer whose readers take its `result` so.
fn taken_by(layer: &Layer, result: Option<Example>) -> Option<Example> {
    use Kind::*;
    let (channels, inputs) = (layer.channels, Some(layer.input_size).filter(|&size| size > 0));
    let open = |axes: usize, count| framed(vec![None; axes], channels, count);
    let keeping_channels = |axes: usize| {
        let result = result.as_ref().filter(|result| result.len() == axes + 1);
        open(axes, result.and_then(|it| it[if channels == Channels::First { 0 } else { axes }]))
    };
    match &layer.kind {
        Dense { .. } | CenterLossOutput | AutoEncoder | VariationalAutoencoder { .. } => {
            open(0, inputs)
        }
        OneClassOutput { .. } | ElementWiseMultiplication => open(0, inputs),
        Embedding => Some(vec![Some(1)]),
        EmbeddingSequence => Some(vec![None]),
        Lstm { .. } | GravesBidirectionalLstm { .. } | SimpleRnn { .. } | RnnOutput => {
            open(1, inputs)
        }
        SelfAttention { .. } | LearnedSelfAttention { .. } | RecurrentAttention { .. } => {
            open(1, inputs)
        }
        Convolution { window }
        | Deconvolution { window }
        | DepthwiseConvolution { window, .. }
        | SeparableConvolution { window, .. }
        | PrimaryCapsules { window, .. } => open(window.kernel.len(), inputs),
        LocallyConnected { input_space, .. } => {
            framed(input_space.iter().copied().map(Some).collect(), channels, inputs)
        }
        Pooling { window, .. } => keeping_channels(window.kernel.len()),
        Upsampling { scales } => keeping_channels(scales.len()),
        ZeroPadding { widths } | Cropping { widths } => keeping_channels(widths.len()),
        RepeatVector { .. } => open(0, keeping_channels(1)?.into_iter().flatten().next()),
        // An embedding's mask is made from indices that have an axis of features.
        MaskZero { layer, .. } if layer.kind == EmbeddingSequence => Some(vec![Some(1), None]),
        Bidirectional { forward: layer, .. } | LastTimeStep { layer } | MaskZero { layer, .. } => {
            taken_by(layer, None)
        }
        Frozen { layer } => taken_by(layer, result),
        TimeDistributed { layer } => {
            let mut example = taken_by(layer, None)?;
            example.insert(first_spatial_axis(channels) - 1, None);
            Some(example)
        }
        Activation | Identity | Mask | BatchNorm { .. } | Scale { .. } => result,
        Shift { .. } | L2Normalize { .. } | Stack | Unstack { .. } => result,
        PRelu { shape } => {
            Some(shape.iter().map(|&size| Some(size).filter(|&it| it > 1)).collect())
        }
        LocalResponseNorm { .. } | PoolHelper | SpaceToBatch { .. } => keeping_channels(2),
        SpatialLoss { axes } => keeping_channels(*axes),
        SpaceToDepth { .. } => open(2, None),
        LastStep { .. } | ReverseTime { .. } | Attention { .. } => open(1, None),
        Merge { axis } => {
            let mut part = result?;
            *part.get_mut(axis.checked_sub(1)?)? = None;
            Some(part)
        }
        _ => None,
    }
}

/// The input of a preprocessor whose result is `after`.
fn before(after: Option<Example>, preprocessor: &Preprocessor) -> Option<Example> {
    let row = after.as_ref().filter(|row| row.len() == 1).and_then(|row| row[0]);
    match preprocessor {
        Preprocessor::Flatten { shape } => {
            Some(shape.iter().map(|&size| Some(size).filter(|&size| size > 0)).collect())
        }
        Preprocessor::FlattenChannelsLast => Some(vec![None; 3]),
        Preprocessor::Unflatten { shape } => {
            Some(vec![shape.iter().try_fold(1, |len: usize, &size| len.checked_mul(size))])
        }
        Preprocessor::StepsToRows { channels } => framed(vec![None], *channels, row),
        Preprocessor::RowsToSteps { .. } => Some(vec![after?.into_iter().flatten().next()]),
        Preprocessor::ZeroMean | Preprocessor::UnitVariance => after,
        Preprocessor::Reshape { .. } | Preprocessor::Permute { .. } | Preprocessor::Unknown(_) => {
            None
        }
    }
}

//! What a configuration says of its inputs. A file states no shapes, so they are read off the layers.

use nd_core::{Result, bail};
use nd_ir::ops::first_spatial_axis;
use nd_ops::cnn::Channels;

use super::Extent;
use super::wiring::Wiring;
use crate::config::{Config, Kind, Layer, Preprocessor, Window};

/// The shape of one example, with `None` for a size that is open.
type Example = Vec<Option<Extent>>;

/// An input of a network, as its readers take it.
#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct Declared {
    /// `None` if no reader fixes its rank.
    pub example: Option<Example>,
    /// The other shape that an example may have: an image for a row, or a row for an image.
    pub other_shape: Option<Vec<usize>>,
    /// Where an image has its channels.
    pub channels: Channels,
    /// Only embeddings read it, so it is not cast: a float cannot hold every index.
    pub is_indices: bool,
    /// A recurrent layer reads it, with its features here.
    pub(crate) sequence: Option<Channels>,
}

impl Declared {
    /// The axis of an input of this rank whose length may change from call to call.
    pub fn time_axis(&self, rank: usize) -> Option<usize> {
        match self.example.as_deref()? {
            _ if self.is_indices => Some(rank - 1).filter(|&axis| axis > 0),
            [None, Some(_)] if rank == 3 => Some(1),
            [_, None] if rank == 3 => Some(2),
            _ => None,
        }
    }

    /// Fails for images that are not of the size which a later layer fixes.
    pub(crate) fn check_images(&self, shape: &[usize]) -> Result<()> {
        let fits = |(own, &size): (&Option<Extent>, _)| own.is_none_or(|own| own.contains(size));
        let is_other = self.other_shape.as_ref().is_some_and(|it| it.len() + 1 == shape.len());
        let is_wrong =
            |it: &&Example| it.len() + 1 != shape.len() || !it.iter().zip(&shape[1..]).all(fits);
        let sized = self.example.as_ref().filter(|it| it.iter().flatten().count() > 2 && !is_other);
        if let Some(example) = sized.filter(is_wrong) {
            let size = |size: &Option<Extent>| size.map_or("?".into(), |size| size.to_string());
            let sizes = Vec::from_iter(example.iter().map(size)).join(", ");
            bail!(Shape, "expected the shape [batch, {sizes}], but got {shape:?}");
        }
        Ok(())
    }
}

pub(super) fn inputs(config: &Config, wiring: &Wiring) -> Vec<Declared> {
    let unread = Declared { is_indices: true, ..Declared::default() };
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
            slot.example = common(slot.example.take(), example.clone());
            slot.other_shape =
                slot.other_shape.take().or_else(|| match node.preprocessors.first()? {
                    Preprocessor::Unflatten { shape } => Some(shape.clone()),
                    Preprocessor::Flatten { shape } => Some(vec![len(shape)?.least]),
                    _ => None,
                });
            if node.layer.channels == Channels::Last {
                slot.channels = Channels::Last;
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

/// What two readers take together. If their ranks differ, that which says more.
fn common(a: Option<Example>, b: Option<Example>) -> Option<Example> {
    let known = |it: &Option<Example>| it.as_ref().map(|it| it.iter().flatten().count());
    let (mut more, less) = if known(&b) >= known(&a) { (b?, a) } else { (a?, b) };
    let less = less.filter(|less| less.len() == more.len() && more.len() > 2);
    for (size, other) in more.iter_mut().zip(less.into_iter().flatten()) {
        *size = size.zip(other).and_then(|(size, other)| size.and(other)).or(*size).or(other);
    }
    Some(more)
}

fn len(shape: &[usize]) -> Option<Extent> {
    Extent::of(shape.iter().try_fold(1, |len: usize, &size| len.checked_mul(size))?)
}

/// `space`, with so many channels where the layout has them.
fn framed(mut space: Example, channels: Channels, count: Option<Extent>) -> Option<Example> {
    space.insert(if channels == Channels::First { 0 } else { space.len() }, count);
    Some(space)
}

/// The input of a layer whose readers take its `result` so.
fn taken_by(layer: &Layer, result: Option<Example>) -> Option<Example> {
    use Kind::*;
    let (channels, inputs) = (layer.channels, Extent::of(layer.input_size));
    let open = |axes: usize, count| framed(vec![None; axes], channels, count);
    let after = |axes: usize| result.as_ref().filter(|result| result.len() == axes + 1);
    let kept = |axes: usize| after(axes)?[if channels == Channels::First { 0 } else { axes }];
    // The length of a sequence stays open, so that it is still known as the axis of time.
    let image = |axes: usize, count, undo: &dyn Fn(Extent, usize) -> Option<Extent>| {
        let first = first_spatial_axis(channels) - 1;
        let size = |axis| undo(after(axes).filter(|_| axes > 1)?[first + axis]?, axis);
        framed((0..axes).map(size).collect(), channels, count)
    };
    let slid = |window: &Window, count| {
        image(window.kernel.len(), count, &|size, axis| size.before(window, axis))
    };
    let keeping = |axes: usize| image(axes, kept(axes), &|size, _| Some(size));
    let padded = |widths: &[(usize, usize)], sign: i128| {
        let added = |axis: usize| sign * (widths[axis].0 as i128 + widths[axis].1 as i128);
        image(widths.len(), kept(widths.len()), &|size, axis| size.less(added(axis)))
    };
    match &layer.kind {
        Dense { .. } | CenterLossOutput | AutoEncoder | VariationalAutoencoder { .. } => {
            open(0, inputs)
        }
        OneClassOutput { .. } | ElementWiseMultiplication => open(0, inputs),
        Embedding => Some(vec![Extent::of(1)]),
        EmbeddingSequence => Some(vec![None]),
        Lstm { .. } | GravesBidirectionalLstm { .. } | SimpleRnn { .. } | RnnOutput => {
            open(1, inputs)
        }
        SelfAttention { .. } | LearnedSelfAttention { .. } | RecurrentAttention { .. } => {
            open(1, inputs)
        }
        Convolution { window }
        | DepthwiseConvolution { window, .. }
        | SeparableConvolution { window, .. } => slid(window, inputs),
        Deconvolution { window } | PrimaryCapsules { window, .. } => {
            open(window.kernel.len(), inputs)
        }
        LocallyConnected { input_space, .. } => {
            framed(input_space.iter().copied().map(Extent::of).collect(), channels, inputs)
        }
        Pooling { window, .. } => slid(window, kept(window.kernel.len())),
        Upsampling { scales } => {
            image(scales.len(), kept(scales.len()), &|size, axis| size.unscaled(scales[axis], 1))
        }
        ZeroPadding { widths } => padded(widths, 1),
        Cropping { widths } => padded(widths, -1),
        RepeatVector { .. } => open(0, kept(1)),
        // An embedding's mask is made from indices that have an axis of features.
        MaskZero { layer, .. } if layer.kind == EmbeddingSequence => {
            Some(vec![Extent::of(1), None])
        }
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
        ElementWise { .. } => result.filter(|image| image.len() > 2),
        PRelu { shape } => {
            let own = shape.iter().map(|&size| Extent::of(size).filter(|_| size > 1));
            common(result, Some(own.collect()))
        }
        LocalResponseNorm { .. } => keeping(2),
        PoolHelper => padded(&[(1, 0); 2], -1),
        SpaceToBatch { .. } => open(2, kept(2)),
        SpatialLoss { axes } => keeping(*axes),
        SpaceToDepth { block } => image(2, None, &|size, _| size.unscaled(1, *block)),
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
        Preprocessor::Flatten { shape } | Preprocessor::FlattenChannelsLast { shape } => {
            Some(shape.iter().copied().map(Extent::of).collect())
        }
        Preprocessor::Unflatten { shape } => Some(vec![len(shape)]),
        Preprocessor::StepsToRows { channels } => framed(vec![None], *channels, row),
        Preprocessor::RowsToSteps { .. } => Some(vec![after?.into_iter().flatten().next()]),
        Preprocessor::ZeroMean | Preprocessor::UnitVariance => after,
        Preprocessor::Reshape { .. } | Preprocessor::Permute { .. } | Preprocessor::Unknown(_) => {
            None
        }
    }
}

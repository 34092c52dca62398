//! What all layers have, and the parts that several kinds share.

use std::fmt;

use nd_ops::cnn::Channels;

use super::{Activation, Kind, Settings, Training};

/// A layer or a vertex.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Layer {
    /// The Java class: `DenseLayer` for one that is built in, and with its package for any other.
    pub class: String,
    /// DL4J's `layerName`.
    pub name: Option<String>,
    /// What it computes, with the settings that only this kind has.
    pub kind: Kind,
    /// The features or channels that it takes, or 0 if it does not say.
    #[doc(alias = "nIn")]
    pub input_size: usize,
    /// The features or channels that it gives, or 0 if it does not say.
    #[doc(alias = "nOut")]
    pub output_size: usize,
    /// The activation as it was saved. Some kinds have one that they ignore, as in DL4J: batch
    /// normalization, dropout and pooling among them.
    pub activation: Activation,
    /// Whether it adds a bias, if it is of a kind that can.
    pub has_bias: bool,
    /// Where the channels of an image, or the features of a sequence, are. A wrapper has those of
    /// the layer within.
    pub channels: Channels,
    /// How it was trained.
    pub training: Training,
    /// All of its JSON.
    pub settings: Settings,
}

impl Layer {
    /// The layer within a wrapper; for a bidirectional one, that which runs forward.
    pub fn inner(&self) -> Option<&Layer> {
        match &self.kind {
            Kind::Bidirectional { forward: layer, .. }
            | Kind::LastTimeStep { layer }
            | Kind::TimeDistributed { layer }
            | Kind::MaskZero { layer, .. }
            | Kind::Frozen { layer } => Some(layer),
            _ => None,
        }
    }

    /// The layer within all wrappers.
    #[doc(hidden)]
    pub fn innermost(&self) -> &Layer {
        self.inner().map_or(self, Self::innermost)
    }

    /// The loss of an output layer, such as `MCXENT`, also within a wrapper.
    #[doc(hidden)]
    pub fn loss(&self) -> Option<&str> {
        self.innermost().training.loss.as_deref()
    }

    /// DL4J saves a sigmoid by default even for the kinds that apply no activation.
    #[doc(hidden)]
    pub fn applied_activation(&self) -> &Activation {
        let layer = self.innermost();
        match layer.kind {
            Kind::BatchNorm { .. }
            | Kind::Identity
            | Kind::Pooling { .. }
            | Kind::GlobalPooling { .. }
            | Kind::LocalResponseNorm { .. }
            | Kind::ZeroPadding { .. }
            | Kind::PRelu { .. }
            | Kind::RepeatVector { .. } => &Activation::Identity,
            _ => &layer.activation,
        }
    }

    /// The window of a convolution or of pooling, also within a wrapper.
    pub fn window(&self) -> Option<&Window> {
        self.nested().find_map(|layer| match &layer.kind {
            Kind::Convolution { window }
            | Kind::Deconvolution { window }
            | Kind::DepthwiseConvolution { window, .. }
            | Kind::SeparableConvolution { window, .. }
            | Kind::LocallyConnected { window, .. }
            | Kind::Pooling { window, .. }
            | Kind::PrimaryCapsules { window, .. } => Some(window),
            _ => None,
        })
    }

    /// This layer and those within it, from the outside in.
    pub(crate) fn nested(&self) -> impl Iterator<Item = &Layer> {
        std::iter::successors(Some(self), |layer| layer.inner())
    }

    /// Whether it remembers anything from one step of a sequence to the next call.
    pub(crate) fn has_state(&self) -> bool {
        self.nested().any(|layer| matches!(layer.kind, Kind::Lstm { .. } | Kind::SimpleRnn { .. }))
    }

    /// Freezing changes nothing about inference.
    pub(crate) fn thawed(&self) -> &Layer {
        self.nested().find(|layer| !matches!(layer.kind, Kind::Frozen { .. })).unwrap_or(self)
    }
}

/// The window of a convolution or of pooling. Each list has a number for each spatial axis.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Window {
    /// Its cells.
    #[doc(alias = "kernelSize")]
    pub kernel: Vec<usize>,
    /// The step from one window to the next.
    pub stride: Vec<usize>,
    /// The zeros on both sides, unless the mode decides them.
    pub padding: Vec<usize>,
    /// The step from one cell to the next.
    pub dilation: Vec<usize>,
    /// What happens at the edges.
    pub mode: ConvolutionMode,
}

/// Like `3x3 stride 2 pad 1` or `5x5 same`. A stride or dilation of 1, no padding and the mode
/// `Truncate` go without saying.
impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use ConvolutionMode::*;
        f.write_str(&by(&self.kernel))?;
        let padding = if matches!(self.mode, Same | Causal) { &[] } else { &self.padding[..] };
        let settings =
            [("stride", &self.stride[..], 1), ("pad", padding, 0), ("dilation", &self.dilation, 1)];
        for (name, sizes, usual) in settings {
            if sizes.iter().any(|&size| size != usual) {
                let is_even = sizes.iter().all(|&size| size == sizes[0]);
                write!(f, " {name} {}", by(if is_even { &sizes[..1] } else { sizes }))?;
            }
        }
        f.write_str(match self.mode {
            Truncate => "",
            Strict => " strict",
            Same => " same",
            Causal => " causal",
        })
    }
}

/// Like `28x28`.
pub(super) fn by(sizes: &[usize]) -> String {
    sizes.iter().map(usize::to_string).collect::<Vec<_>>().join("x")
}

/// What a window does at the edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConvolutionMode {
    /// Input that fills no last window is left out.
    Truncate,
    /// Such input is an error.
    Strict,
    /// The input is padded, so that each stride has a window.
    Same,
    /// As `Same`, with all of the padding before.
    Causal,
}

/// How several arrays become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Combine {
    /// Their features side by side.
    Concat,
    /// The sum.
    Add,
    /// The first minus the second.
    Subtract,
    /// The product.
    Product,
    /// The mean.
    Average,
    /// The maximum.
    Max,
}

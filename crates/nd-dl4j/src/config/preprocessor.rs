//! The changes of shape between layers.

use std::fmt;

use nd_ops::cnn::Channels;

use super::layer::by;

/// What is done to a node's input before its layer sees it.
///
/// Rows that come from a sequence are ordered by step, and within a step by example.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[doc(alias = "InputPreProcessor")]
pub enum Preprocessor {
    /// `CnnToFeedForward`, `Cnn3DToFeedForward` and `KerasFlattenRnn`: each example becomes a row.
    #[non_exhaustive]
    Flatten {
        /// The shape of an example, with 0 for any size.
        shape: Vec<usize>,
    },
    /// `TensorFlowCnnToFeedForward`: each image becomes a row, with its channels last.
    #[non_exhaustive]
    FlattenChannelsLast {
        /// The shape of an image, with its channels first and 0 for any size.
        shape: Vec<usize>,
    },
    /// `FeedForwardToCnn`, `FeedForwardToCnn3D` and the `Reshape` of early releases: each row
    /// becomes an image.
    #[non_exhaustive]
    Unflatten {
        /// The shape of an image.
        shape: Vec<usize>,
    },
    /// `RnnToFeedForward`, and the first half of `RnnToCnn`: each step becomes a row.
    #[non_exhaustive]
    StepsToRows {
        /// Where the features of the sequence are.
        channels: Channels,
    },
    /// `FeedForwardToRnn`, and the second half of `CnnToRnn`: each row becomes a step.
    #[non_exhaustive]
    RowsToSteps {
        /// Where the features of the sequence go.
        channels: Channels,
    },
    /// Keras's `Reshape`.
    #[non_exhaustive]
    Reshape {
        /// The new shape of an example.
        shape: Vec<usize>,
    },
    /// Keras's `Permute`.
    #[non_exhaustive]
    Permute {
        /// The axes in their new order. The batch may be left out.
        axes: Vec<usize>,
    },
    /// `ZeroMean`: subtracts the mean of the batch.
    ZeroMean,
    /// `UnitVariance`: divides by the deviation of the batch.
    UnitVariance,
    /// A class that is not built in, or that draws random numbers.
    Unknown(String),
}

/// The class of DL4J that does this, and the shape that it makes: `FeedForwardToCnn 1x28x28`.
impl fmt::Display for Preprocessor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cnn = |shape: &[usize]| if shape.len() == 4 { "Cnn3D" } else { "Cnn" };
        match self {
            Self::Flatten { shape } if shape.len() == 2 => f.write_str("KerasFlattenRnn"),
            Self::Flatten { shape } => write!(f, "{}ToFeedForward", cnn(shape)),
            Self::FlattenChannelsLast { .. } => f.write_str("TensorFlowCnnToFeedForward"),
            Self::Unflatten { shape } => write!(f, "FeedForwardTo{} {}", cnn(shape), by(shape)),
            Self::StepsToRows { .. } => f.write_str("RnnToFeedForward"),
            Self::RowsToSteps { .. } => f.write_str("FeedForwardToRnn"),
            Self::Reshape { shape } => write!(f, "Reshape {}", by(shape)),
            Self::Permute { axes } => write!(f, "Permute {axes:?}"),
            Self::ZeroMean => f.write_str("ZeroMean"),
            Self::UnitVariance => f.write_str("UnitVariance"),
            Self::Unknown(class) => f.write_str(class),
        }
    }
}

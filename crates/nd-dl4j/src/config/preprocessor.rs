//! The changes of shape between layers.

use nd_ops::cnn::Channels;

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
    FlattenChannelsLast,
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

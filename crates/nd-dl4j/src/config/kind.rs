//! Every layer and vertex that DL4J has built in.

use nd_core::Order;
use nd_ops::cnn::Pool;

use super::{Activation, Combine, Layer, Window};

/// What a [`Layer`] computes. The number of spatial axes is the length of a variant's lists.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Kind {
    /// `DenseLayer` and `OutputLayer`.
    #[non_exhaustive]
    Dense {
        /// Whether each row is standardized before the bias.
        has_layer_norm: bool,
    },
    /// `CenterLossOutputLayer`, which runs as a dense layer.
    CenterLossOutput,
    /// `AutoEncoder` and `RBM`, which give the encoding.
    AutoEncoder,
    /// `VariationalAutoencoder`, which gives the latent mean.
    #[non_exhaustive]
    VariationalAutoencoder {
        /// The sizes of the hidden layers before the latent one.
        encoder: Vec<usize>,
        /// The sizes of those after it.
        decoder: Vec<usize>,
        /// DL4J's `pzxActivationFn`.
        latent_activation: Activation,
        /// The parameters of the distribution that the decoder gives.
        reconstruction_size: usize,
    },
    /// `OCNNOutputLayer`: one score for each example.
    #[non_exhaustive]
    OneClassOutput {
        /// The size of its hidden layer.
        hidden: usize,
    },
    /// `ElementWiseMultiplicationLayer`.
    ElementWiseMultiplication,
    /// `EmbeddingLayer`.
    Embedding,
    /// `EmbeddingSequenceLayer`.
    EmbeddingSequence,
    /// `ActivationLayer`.
    Activation,
    /// `PReLULayer`.
    #[non_exhaustive]
    PRelu {
        /// The shape of its slopes: that of an example, with 1 where an axis shares them.
        shape: Vec<usize>,
    },
    /// `LossLayer`, which only applies its activation.
    Loss,
    /// `RnnLossLayer`, `CnnLossLayer` and `Cnn3DLossLayer`, whose softmax runs over the channels.
    #[non_exhaustive]
    SpatialLoss {
        /// The number of spatial axes.
        axes: usize,
    },
    /// `DropoutLayer`, `IdentityLayer` and `PreprocessorVertex`.
    Identity,
    /// `BatchNormalization`.
    #[non_exhaustive]
    BatchNorm {
        /// What is added to the variance.
        epsilon: f64,
        /// Gamma and beta, if they are constants.
        locked: Option<(f64, f64)>,
        /// Whether it holds `log10` of the deviation, in the place of the variance.
        has_log_std: bool,
    },
    /// `LocalResponseNormalization`: `x (k + alpha s)^-beta`.
    #[non_exhaustive]
    LocalResponseNorm {
        /// The channels on each side whose squares `s` sums.
        radius: usize,
        /// The offset.
        k: f64,
        /// The factor.
        alpha: f64,
        /// The power.
        beta: f64,
    },

    /// `ConvolutionLayer`, `Convolution1DLayer` and `Convolution3D`.
    #[non_exhaustive]
    Convolution {
        /// Its window.
        window: Window,
    },
    /// `Deconvolution2D` and `Deconvolution3D`.
    #[non_exhaustive]
    Deconvolution {
        /// Its window.
        window: Window,
    },
    /// `DepthwiseConvolution2D`.
    #[non_exhaustive]
    DepthwiseConvolution {
        /// Its window.
        window: Window,
        /// The channels that each input channel gives.
        multiplier: usize,
    },
    /// `SeparableConvolution2D`.
    #[non_exhaustive]
    SeparableConvolution {
        /// The window of its depthwise part.
        window: Window,
        /// The channels that each input channel gives there.
        multiplier: usize,
    },
    /// `LocallyConnected1D` and `LocallyConnected2D`.
    #[non_exhaustive]
    LocallyConnected {
        /// Its window.
        window: Window,
        /// The spatial sizes that it takes.
        input_space: Vec<usize>,
        /// Those that it gives.
        output_space: Vec<usize>,
    },
    /// `SubsamplingLayer`, `Subsampling1DLayer` and `Subsampling3DLayer`.
    #[non_exhaustive]
    Pooling {
        /// Its window.
        window: Window,
        /// What it makes of one.
        pool: Pool,
    },
    /// `GlobalPoolingLayer`.
    #[non_exhaustive]
    GlobalPooling {
        /// What it makes of the axes.
        pool: Pool,
        /// The axes, or `None` for all from 2 on.
        axes: Option<Vec<usize>>,
        /// Whether they stay, with size 1.
        keeps_axes: bool,
    },
    /// `Upsampling1D`, `Upsampling2D` and `Upsampling3D`.
    #[non_exhaustive]
    Upsampling {
        /// How often each pixel is repeated.
        scales: Vec<usize>,
    },
    /// `ZeroPaddingLayer`, `ZeroPadding1DLayer` and `ZeroPadding3DLayer`.
    #[non_exhaustive]
    ZeroPadding {
        /// Before and after.
        widths: Vec<(usize, usize)>,
    },
    /// `Cropping1D`, `Cropping2D` and `Cropping3D`.
    #[non_exhaustive]
    Cropping {
        /// Before and after.
        widths: Vec<(usize, usize)>,
    },
    /// `SpaceToDepthLayer`.
    #[non_exhaustive]
    SpaceToDepth {
        /// The side of a block.
        block: usize,
    },
    /// `SpaceToBatchLayer`.
    #[non_exhaustive]
    SpaceToBatch {
        /// The sides of a block.
        block: Vec<usize>,
        /// The zeros before and after.
        padding: Vec<(usize, usize)>,
    },
    /// `Yolo2OutputLayer`; [`yolo`](crate::yolo) decodes its result.
    #[non_exhaustive]
    Yolo2Output {
        /// The width and height of each kind of box, in cells.
        priors: Vec<[f64; 2]>,
    },

    /// `LSTM` and `GravesLSTM`.
    #[non_exhaustive]
    Lstm {
        /// The activation of the gates.
        gate_activation: Activation,
        /// Whether the gates see the cell, as in `GravesLSTM`.
        has_peepholes: bool,
    },
    /// `GravesBidirectionalLSTM`, which adds its two directions.
    #[non_exhaustive]
    GravesBidirectionalLstm {
        /// The activation of the gates.
        gate_activation: Activation,
    },
    /// `SimpleRnn`.
    #[non_exhaustive]
    SimpleRnn {
        /// Whether both products are standardized.
        has_layer_norm: bool,
    },
    /// `RnnOutputLayer`.
    RnnOutput,
    /// `RepeatVector`.
    #[non_exhaustive]
    RepeatVector {
        /// The steps that it gives.
        steps: usize,
    },
    /// `MaskLayer`.
    Mask,

    /// `Bidirectional`.
    #[non_exhaustive]
    Bidirectional {
        /// The layer that reads from the start.
        forward: Box<Layer>,
        /// The one that reads from the end.
        backward: Box<Layer>,
        /// How their results are joined.
        mode: Combine,
    },
    /// `LastTimeStep`.
    #[non_exhaustive]
    LastTimeStep {
        /// The layer within.
        layer: Box<Layer>,
    },
    /// `TimeDistributed`.
    #[non_exhaustive]
    TimeDistributed {
        /// The layer within.
        layer: Box<Layer>,
    },
    /// `MaskZeroLayer`.
    #[non_exhaustive]
    MaskZero {
        /// The layer within.
        layer: Box<Layer>,
        /// A step is masked if all of its features have this value.
        value: f64,
    },
    /// `FrozenLayer`, `FrozenLayerWithBackprop` and `FrozenVertex`.
    #[non_exhaustive]
    Frozen {
        /// The layer within.
        layer: Box<Layer>,
    },

    /// `SelfAttentionLayer`.
    #[non_exhaustive]
    SelfAttention {
        /// The number of heads.
        heads: usize,
    },
    /// `LearnedSelfAttentionLayer`.
    #[non_exhaustive]
    LearnedSelfAttention {
        /// The number of heads.
        heads: usize,
    },
    /// `RecurrentAttentionLayer`.
    #[non_exhaustive]
    RecurrentAttention {
        /// The number of heads.
        heads: usize,
    },
    /// `AttentionVertex`, of queries, keys and values.
    #[non_exhaustive]
    Attention {
        /// The number of heads.
        heads: usize,
    },
    /// `PrimaryCapsules`.
    #[non_exhaustive]
    PrimaryCapsules {
        /// The window of its convolution.
        window: Window,
        /// The capsules that it gives.
        capsules: usize,
        /// The length of each.
        dimensions: usize,
    },
    /// `CapsuleLayer`.
    #[non_exhaustive]
    Capsules {
        /// The capsules that it gives.
        capsules: usize,
        /// The length of each.
        dimensions: usize,
        /// The rounds of routing.
        routings: usize,
    },
    /// `CapsuleStrengthLayer`.
    CapsuleStrength,

    /// `MergeVertex`.
    #[non_exhaustive]
    Merge {
        /// The axis along which its inputs are joined.
        axis: usize,
    },
    /// `ElementWiseVertex`.
    #[non_exhaustive]
    ElementWise {
        /// How its inputs are joined.
        mode: Combine,
    },
    /// `SubsetVertex`, on axis 1.
    #[non_exhaustive]
    Subset {
        /// The first index that it keeps.
        first: usize,
        /// The last.
        last: usize,
    },
    /// `StackVertex`, which joins batches.
    Stack,
    /// `UnstackVertex`.
    #[non_exhaustive]
    Unstack {
        /// The part of the batch that it keeps.
        part: usize,
        /// The number of equal parts.
        parts: usize,
    },
    /// `ScaleVertex`.
    #[non_exhaustive]
    Scale {
        /// The factor.
        factor: f64,
    },
    /// `ShiftVertex`.
    #[non_exhaustive]
    Shift {
        /// What it adds.
        offset: f64,
    },
    /// `ReshapeVertex`. Its shapes include the batch, and may have one [`INFER`](nd_core::INFER).
    #[non_exhaustive]
    Reshape {
        /// The shape of its result.
        shape: Vec<usize>,
        /// That of the result's mask, if it is given.
        mask_shape: Option<Vec<usize>>,
        /// The order in which elements are read and placed.
        order: Order,
    },
    /// `PoolHelperVertex`, which drops the first row and column.
    PoolHelper,
    /// `L2Vertex`: the distance between its two inputs.
    L2Distance,
    /// `L2NormalizeVertex`.
    #[non_exhaustive]
    L2Normalize {
        /// The axes of the norm, or none for all but the batch.
        axes: Vec<usize>,
        /// The least divisor.
        epsilon: f64,
    },
    /// `LastTimeStepVertex`.
    #[non_exhaustive]
    LastStep {
        /// The network's input whose mask it follows.
        mask_of: Option<String>,
    },
    /// `ReverseTimeSeriesVertex`.
    #[non_exhaustive]
    ReverseTime {
        /// The network's input whose mask it follows.
        mask_of: Option<String>,
    },
    /// `DuplicateToTimeSeriesVertex`.
    #[non_exhaustive]
    DuplicateToTimeSeries {
        /// The network's input whose length and mask it takes.
        like: String,
    },

    /// A class that is not built in. A [`CustomLayer`](crate::CustomLayer) can run it.
    Unknown,
}

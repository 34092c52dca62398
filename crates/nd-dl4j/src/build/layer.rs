//! The usual layers and vertices. Images and sequences have their channels first.

use super::{Loss, Object};
use crate::config::{Activation, Combine, Settings};

/// A layer or a vertex that is not part of a network yet. The functions of [`layer`](self) make one.
#[derive(Clone, Debug)]
#[must_use]
pub struct LayerBuilder {
    pub(super) fields: Settings,
    pub(super) name: Option<String>,
    pub(super) inputs: Vec<String>,
    pub(super) preprocessor: Option<Settings>,
    /// From the inside out.
    pub(super) wrappers: Vec<Settings>,
}

/// A layer or a vertex of any class. [`with`](LayerBuilder::with) sets its fields, but for `nin`.
pub fn of(class: &str) -> LayerBuilder {
    let fields = Object::new(class).0;
    LayerBuilder { fields, name: None, inputs: vec![], preprocessor: None, wrappers: vec![] }
}

/// A fully connected layer. It flattens images, and takes each step of a sequence by itself.
#[doc(alias = "DenseLayer")]
pub fn dense(size: usize) -> LayerBuilder {
    of("DenseLayer").with("nout", size)
}

/// A fully connected layer with a loss, and with the activation that goes with that.
#[doc(alias = "OutputLayer")]
pub fn output(size: usize, loss: Loss) -> LayerBuilder {
    loss.of(of("OutputLayer").with("nout", size))
}

/// As [`output`], for each step of a sequence.
#[doc(alias = "RnnOutputLayer")]
pub fn rnn_output(size: usize, loss: Loss) -> LayerBuilder {
    loss.of(of("RnnOutputLayer").with("nout", size).with("rnnDataFormat", "NCW"))
}

/// A loss and its activation, without weights. It takes rows, sequences or images.
#[doc(alias("LossLayer", "RnnLossLayer", "CnnLossLayer"))]
pub fn loss(loss: Loss) -> LayerBuilder {
    loss.of(of("LossLayer"))
}

/// A convolution with so many `filters`. The kernel has one, two or three axes.
#[doc(alias("ConvolutionLayer", "Convolution1DLayer", "Convolution3D"))]
pub fn convolution<const N: usize>(filters: usize, kernel: [usize; N]) -> LayerBuilder {
    let layer = windowed(["Convolution1DLayer", "ConvolutionLayer", "Convolution3D"], kernel);
    layer.with("nout", filters).with("hasBias", true).stride([1; N])
}

/// The largest value of each window. The windows do not overlap, unless a stride says so.
#[doc(alias = "SubsamplingLayer")]
pub fn max_pooling<const N: usize>(kernel: [usize; N]) -> LayerBuilder {
    let layer = windowed(["Subsampling1DLayer", "SubsamplingLayer", "Subsampling3DLayer"], kernel);
    layer.with("poolingType", "MAX").with("avgPoolIncludePadInDivisor", false).stride(kernel)
}

/// The mean of each window.
pub fn mean_pooling<const N: usize>(kernel: [usize; N]) -> LayerBuilder {
    max_pooling(kernel).with("poolingType", "AVG")
}

fn windowed<const N: usize>(classes: [&str; 3], kernel: [usize; N]) -> LayerBuilder {
    let layer = match N {
        ..=1 => of(classes[0]).with("rnnDataFormat", "NCW"),
        2 => of(classes[1]),
        _ => of(classes[2]).with("dataFormat", "NCDHW"),
    };
    let layer = layer.sizes("kernelSize", kernel).with("convolutionMode", "Truncate");
    layer.padding([0; N]).dilation([1; N])
}

/// The largest value of each channel, over an image or a sequence.
#[doc(alias = "GlobalPoolingLayer")]
pub fn global_max_pooling() -> LayerBuilder {
    of("GlobalPoolingLayer").with("poolingType", "MAX").with("collapseDimensions", true)
}

/// The mean of each channel.
pub fn global_mean_pooling() -> LayerBuilder {
    global_max_pooling().with("poolingType", "AVG")
}

/// Batch normalization. As in DL4J, it applies no activation.
#[doc(alias = "BatchNormalization")]
pub fn batch_norm() -> LayerBuilder {
    of("BatchNormalization").with("eps", 1e-5).with("decay", 0.9).with("useLogStd", true)
}

/// Drops this share of its input in training.
#[doc(alias = "DropoutLayer")]
pub fn dropout(rate: f64) -> LayerBuilder {
    of("DropoutLayer").dropout(rate)
}

/// An activation by itself.
#[doc(alias = "ActivationLayer")]
pub fn activation(function: Activation) -> LayerBuilder {
    of("ActivationLayer").activation(function)
}

/// A vector of `size` for each of `count` indices. An example of the shape `[1]` gives one vector,
/// and one of the shape `[steps]` a sequence.
#[doc(alias("EmbeddingLayer", "EmbeddingSequenceLayer"))]
pub fn embedding(count: usize, size: usize) -> LayerBuilder {
    let layer = of("EmbeddingLayer").with("nin", count).with("nout", size);
    layer.with("hasBias", false).activation(Activation::Identity)
}

/// An LSTM, which gives a sequence. The network's default activation does not apply to it.
#[doc(alias = "LSTM")]
pub fn lstm(size: usize) -> LayerBuilder {
    let layer = recurrent("LSTM", size).with("forgetGateBiasInit", 1.0);
    layer.with("gateActivationFn", Activation::Sigmoid)
}

/// A plain recurrent layer. The network's default activation does not apply to it.
#[doc(alias = "SimpleRnn")]
pub fn simple_rnn(size: usize) -> LayerBuilder {
    recurrent("SimpleRnn", size)
}

fn recurrent(class: &str, size: usize) -> LayerBuilder {
    of(class).with("nout", size).with("rnnDataFormat", "NCW").activation(Activation::Tanh)
}

/// A vertex that joins its inputs along the channels, or element by element.
#[doc(alias("MergeVertex", "ElementWiseVertex"))]
pub fn combine(how: Combine, inputs: impl IntoIterator<Item = impl Into<String>>) -> LayerBuilder {
    let vertex = match how {
        Combine::Concat => of("MergeVertex").with("mergeAxis", 1),
        _ => of("ElementWiseVertex").with("op", &*format!("{how:?}")),
    };
    vertex.after(inputs)
}

impl LayerBuilder {
    /// Its name. Otherwise it is `layer` and its number.
    pub fn name(self, name: &str) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// The inputs or layers that feed it, in a graph.
    pub fn after(self, inputs: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { inputs: inputs.into_iter().map(Into::into).collect(), ..self }
    }

    /// The step from one window to the next.
    pub fn stride<const N: usize>(self, stride: [usize; N]) -> Self {
        self.sizes("stride", stride)
    }

    /// The zeros on both sides of each axis.
    pub fn padding<const N: usize>(self, padding: [usize; N]) -> Self {
        self.sizes("padding", padding)
    }

    /// Pads the input so that each stride has a window. With a stride of 1 the size stays.
    #[doc(alias = "convolutionMode")]
    pub fn same_padding(self) -> Self {
        self.with("convolutionMode", "Same")
    }

    /// The step from one cell of the kernel to the next.
    pub fn dilation<const N: usize>(self, dilation: [usize; N]) -> Self {
        self.sizes("dilation", dilation)
    }

    /// DL4J repeats the size of a single axis.
    fn sizes<const N: usize>(self, key: &str, sizes: [usize; N]) -> Self {
        self.with(key, sizes.repeat(if N == 1 { 2 } else { 1 }))
    }

    /// Takes each row of its input as an image of this shape.
    #[doc(alias("convolutionalFlat", "FeedForwardToCnnPreProcessor"))]
    pub fn on_images(self, [channels, height, width]: [usize; 3]) -> Self {
        let unflatten = Object::new("FeedForwardToCnnPreProcessor").with("numChannels", channels);
        self.preprocessor(unflatten.with("inputHeight", height).with("inputWidth", width))
    }

    /// What is done to its input first, in the place of what would be inferred.
    #[doc(alias = "inputPreProcessor")]
    pub fn preprocessor(self, preprocessor: Object) -> Self {
        Self { preprocessor: Some(preprocessor.0), ..self }
    }

    /// Runs a recurrent layer in both directions, each with weights of its own.
    pub fn bidirectional(self, how: Combine) -> Self {
        let mode = if how == Combine::Product { "MUL".into() } else { format!("{how:?}") };
        self.wrapped_in(Object::new("Bidirectional").with("mode", &*mode.to_uppercase()))
    }

    /// Keeps only the last step that is not masked.
    #[doc(alias = "LastTimeStep")]
    pub fn last_step(self) -> Self {
        self.wrapped_in(Object::new("LastTimeStep"))
    }

    /// Puts it within a wrapper, such as `MaskZeroLayer`. Later settings are still the layer's own.
    fn wrapped_in(mut self, wrapper: Object) -> Self {
        self.wrappers.push(wrapper.0);
        self
    }
}

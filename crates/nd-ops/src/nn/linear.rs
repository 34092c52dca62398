//! Dense layers.

use std::fmt;
use std::sync::Arc;

use nd_core::{DType, Result, UnaryOp, bail};

use super::{Abilities, Activation, Epilogue, op_adding, with_gpu_epilogue};
use crate::array::along_axis::replace_axis;
use crate::backend::gpu;
use crate::backend::layers::PackedWeights;
use crate::{Device, NdArray, NdArrayMut, Precision};

/// `x w + b`, with the weights packed once for their device. Clones share them.
///
/// An input is cast to the weights' dtype, which the result has too.
///
/// ```
/// # use nd_ops::{array, nn::Linear};
/// let layer = Linear::new(&array![[1.0, -1.0], [2.0, -2.0]], Some(&array![0.5, 0.5]))?;
/// assert_eq!(layer.apply(&array![[1, 1]])?, array![[3.5, -2.5]]);
/// assert_eq!(layer.apply_relu(&array![1, 1])?, array![3.5, 0.0]);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "dense")]
pub struct Linear {
    pub(crate) weights: DenseWeights,
    /// The inputs and the outputs.
    size: [usize; 2],
    dtype: DType,
    device: Device,
}

#[derive(Clone, Debug)]
pub(crate) enum DenseWeights {
    Host(Matrix),
    Gpu(Arc<gpu::Weights>),
}

impl Linear {
    /// Takes weights of `[inputs, outputs]`, and a bias with one element for each output.
    ///
    /// # Errors
    /// If the shapes are others.
    pub fn new(weights: &NdArray, bias: Option<&NdArray>) -> Result<Self> {
        Self::with_precision(weights, bias, Precision::F32)
    }

    #[doc(hidden)]
    pub fn with_precision(
        weights: &NdArray,
        bias: Option<&NdArray>,
        precision: Precision,
    ) -> Result<Self> {
        let new = || {
            let dtype = UnaryOp::Exp.result_dtype(weights.dtype())?;
            let (&[inputs, outputs], device) = (weights.shape(), weights.device()) else {
                bail!(Shape, "weights of shape {:?} are no matrix", weights.shape());
            };
            let weights = if device == Device::CPU {
                let wide = weights.cast(dtype.computed_as())?;
                DenseWeights::Host(Matrix::new(&wide, bias, precision)?)
            } else {
                let floats = weights.cast(dtype)?;
                DenseWeights::Gpu(weights_on_gpu(&floats, bias, outputs, 1, precision)?)
            };
            Ok(Self { weights, size: [inputs, outputs], dtype, device })
        };
        new().map_err(|error: nd_core::Error| error.within("linear"))
    }

    /// Takes `[.., inputs]` to `[.., outputs]`.
    pub fn apply(&self, x: &NdArray) -> Result<NdArray> {
        self.apply_fused(x, None, &Activation::Identity)
    }

    /// As [`apply`](Self::apply), with 0 in the place of what is negative.
    #[doc(alias = "reluLayer")]
    pub fn apply_relu(&self, x: &NdArray) -> Result<NdArray> {
        self.apply_fused(x, None, &Activation::Relu)
    }

    /// As [`apply`](Self::apply), plus `added`, which broadcasts, and then with the `activation`.
    #[doc(hidden)]
    pub fn apply_fused(
        &self,
        x: &NdArray,
        added: Option<NdArray>,
        activation: &Activation,
    ) -> Result<NdArray> {
        op_adding("linear", x, added, |added| {
            let ([inputs, outputs], device, dtype) =
                (self.size, self.device, self.dtype.computed_as());
            let last = x.rank().saturating_sub(1);
            device.0.check_same(x.place())?;
            if x.shape().last() != Some(&inputs) {
                bail!(Shape, "the shape {:?} does not end in {inputs}", x.shape());
            }
            let shape = replace_axis(x.shape(), last, &[outputs]);
            let matrix = match &self.weights {
                DenseWeights::Host(matrix) => matrix,
                DenseWeights::Gpu(weights) => {
                    let result = (device, &shape[..], self.dtype);
                    return with_gpu_epilogue(result, added, activation, |epilogue, out| {
                        weights.multiply(&x.0, epilogue, out)
                    });
                }
            };
            let copy = (x.dtype() != dtype || x.strides()[last] != 1)
                .then(|| x.dup_as(dtype))
                .transpose()?;
            let x = copy.as_ref().unwrap_or(x);
            let size = [x.shape()[..last].iter().product(), outputs];
            let result = (&shape[..], dtype);
            let out = Epilogue::run(result, added, activation, Abilities::All, |epilogue, out| {
                let added = epilogue.added.as_ref().map(|added| added.reshape(size)).transpose()?;
                let rows = out.view_mut()?.into_reshaped(size)?;
                matrix.multiply(x, last, added.as_ref(), epilogue, rows)
            })?;
            if dtype == self.dtype { Ok(out) } else { out.cast(self.dtype) }
        })
    }
}

/// The bias as a vector of `len` elements, with the device of `weights` and the dtype of their sums.
/// Zeros if there is none.
pub(crate) fn bias_for(weights: &NdArray, bias: Option<&NdArray>, len: usize) -> Result<NdArray> {
    let dtype = weights.dtype().computed_as();
    let Some(bias) = bias else { return weights.device().zeros(len, dtype) };
    weights.place().check_same(bias.place())?;
    if bias.len() != len || (len > 1 && !bias.shape().contains(&len)) {
        bail!(Shape, "a bias of shape {:?} does not match {len} outputs", bias.shape());
    }
    bias.flatten()?.cast(dtype)
}

/// Takes floats of `[.., inputs / groups, columns]`, and a bias for so many `outputs`.
pub(crate) fn weights_on_gpu(
    weights: &NdArray,
    bias: Option<&NdArray>,
    outputs: usize,
    groups: usize,
    precision: Precision,
) -> Result<Arc<gpu::Weights>> {
    let bias = bias.map(|bias| bias_for(weights, Some(bias), outputs)).transpose()?;
    gpu::Weights::new(&weights.0, bias.as_ref().map(|it| &it.0), groups, precision).map(Arc::new)
}

/// Weights of `f32` or `f64` and their bias, packed for the processor.
#[derive(Clone)]
pub(crate) struct Matrix(pub(crate) Arc<PackedWeights>);

impl fmt::Debug for Matrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl Matrix {
    /// All axes but the last count the rows, so that weights in any layout are copied only once.
    pub(crate) fn new(
        weights: &NdArray,
        bias: Option<&NdArray>,
        precision: Precision,
    ) -> Result<Self> {
        let bias = bias_for(weights, bias, weights.shape()[weights.rank() - 1])?;
        Ok(Self(Arc::new(PackedWeights::new(&weights.0, &bias.0, precision)?)))
    }

    /// Multiplies the rows of `x`, which its first `leading` axes count. `out` is a matrix with
    /// contiguous rows, and `added` is its part of the epilogue's.
    pub(crate) fn multiply(
        &self,
        x: &NdArray,
        leading: usize,
        added: Option<&NdArray>,
        epilogue: &Epilogue,
        mut out: NdArrayMut<'_>,
    ) -> Result<()> {
        self.0.multiply(&x.0, leading, epilogue.for_kernel(added), out.0.target())
    }
}

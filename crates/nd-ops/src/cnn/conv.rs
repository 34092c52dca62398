//! Convolutions.

use std::sync::Arc;

use nd_core::internal::AxisWindow;
use nd_core::{DType, NewAxis, Result, UnaryOp, bail, s};

use super::Window;
use super::convolve::{Method, merged_groups};
use super::frames::{framed, space_of};
use crate::backend::gpu;
use crate::nn::{
    Activation, Epilogue, Linear, Matrix, bias_for, op_adding, weights_on_gpu, with_gpu_epilogue,
};
use crate::{Device, NdArray, Precision};

/// A convolution, with its weights packed once for their device. Clones share them.
///
/// The kernel is not flipped. An input is cast to the weights' dtype, which the result has too;
/// halves are summed in `f32`. On the processor, scratch memory is about the size of one example.
#[derive(Clone, Debug)]
#[doc(alias("conv1d", "conv2d", "conv3d", "separableConv2d"))]
pub struct Conv {
    pub(super) weights: Filters,
    pub(super) is_transposed: bool,
    pub(super) window: Window,
    pub(super) kernel: Vec<usize>,
    pub(super) inputs: usize,
    pub(super) outputs: usize,
    pub(super) dtype: DType,
    device: Device,
}

#[derive(Clone, Debug)]
pub(super) enum Filters {
    Host(Method),
    Gpu(Arc<gpu::Weights>),
}

impl Conv {
    /// Takes weights of `[outputs, inputs, kernel..]`, and a bias with one element for each output.
    /// Weights in another order need only a [`permute`](NdArray::permute).
    ///
    /// # Errors
    /// If the shapes are others.
    pub fn new(weights: &NdArray, bias: Option<&NdArray>, window: &Window) -> Result<Self> {
        Self::grouped(weights, bias, 1, window)
    }

    /// Cuts the inputs and the outputs into `groups` runs that do not mix. The weights are
    /// `[outputs, inputs / groups, kernel..]`. With one group for each input it is depthwise.
    ///
    /// # Errors
    /// Also if `groups` does not divide the outputs.
    #[doc(alias = "depthWiseConv2d")]
    pub fn grouped(
        weights: &NdArray,
        bias: Option<&NdArray>,
        groups: usize,
        window: &Window,
    ) -> Result<Self> {
        Self::packed(weights, bias, groups, window, None)
    }

    /// As [`grouped`](Self::grouped), for a layer of a model. It may take Winograd's way, whose
    /// results are not exact even for small whole numbers.
    #[doc(hidden)]
    pub fn for_model(
        weights: &NdArray,
        bias: Option<&NdArray>,
        groups: usize,
        window: &Window,
        precision: Precision,
    ) -> Result<Self> {
        Self::packed(weights, bias, groups, window, Some(precision))
    }

    fn packed(
        weights: &NdArray,
        bias: Option<&NdArray>,
        groups: usize,
        window: &Window,
        of_model: Option<Precision>,
    ) -> Result<Self> {
        Self::with_weights(weights, window, |weights| {
            let (outputs, each, cells) = (
                weights.shape()[0],
                weights.shape()[1],
                weights.shape()[2..].iter().product::<usize>(),
            );
            if groups == 0 || groups > outputs.max(1) || !outputs.is_multiple_of(groups) {
                bail!(Shape, "{outputs} outputs do not make {groups} groups");
            }
            let matrix = weights.move_axis(1, -1)?.move_axis(0, -1)?;
            let precision = of_model.unwrap_or_default();
            if weights.device() != Device::CPU {
                let weights = weights_on_gpu(&matrix, bias, outputs, groups, precision)?;
                return Ok((Filters::Gpu(weights), each * groups, outputs));
            }
            let bias = bias_for(weights, bias, outputs)?;
            let method = match each == 1 && groups > 1 {
                true => {
                    let rows = [matrix.reshape([cells, outputs])?, bias.slice(s![NewAxis])?];
                    Method::Depthwise(NdArray::concat(rows, 0)?)
                }
                false => {
                    let split = |matrix: &NdArray, groups: usize| -> Result<Vec<_>> {
                        let parts =
                            matrix.split(groups, -1)?.into_iter().zip(bias.split(groups, 0)?);
                        parts.map(|(it, bias)| Matrix::new(&it, Some(&bias), precision)).collect()
                    };
                    let merged = match groups {
                        1 => None,
                        _ => merged_groups(&matrix.reshape([cells, each, outputs])?, groups)?,
                    };
                    Method::Groups {
                        matrices: split(&matrix, groups)?,
                        merged: merged.map_or(Ok(Vec::new()), |(it, groups)| split(&it, groups))?,
                        may_transform: of_model.is_some() && groups == 1,
                    }
                }
            };
            Ok((Filters::Host(method), each * groups, outputs))
        })
    }

    /// The transpose of a convolution: each pixel adds a patch to the output. The weights are
    /// `[inputs, outputs, kernel..]`. Padding crops the output, and `Same` makes it `stride` times as
    /// large as the input.
    #[doc(alias("deconv2d", "deconv3d"))]
    pub fn transposed(weights: &NdArray, bias: Option<&NdArray>, window: &Window) -> Result<Self> {
        Self::transposed_for_model(weights, bias, window, Precision::F32)
    }

    /// As [`transposed`](Self::transposed). Only a GPU takes another precision here.
    #[doc(hidden)]
    pub fn transposed_for_model(
        weights: &NdArray,
        bias: Option<&NdArray>,
        window: &Window,
        precision: Precision,
    ) -> Result<Self> {
        let conv = Self::with_weights(weights, window, |weights| {
            let (inputs, outputs) = (weights.shape()[0], weights.shape()[1]);
            let matrix = weights
                .move_axis(1, -1)?
                .reshape([inputs, weights.shape()[1..].iter().product()])?;
            let weights = match weights.device() == Device::CPU {
                true => {
                    let (spread, bias) =
                        (Linear::new(&matrix, None)?, bias_for(weights, bias, outputs)?);
                    Filters::Host(Method::Transposed { spread, bias })
                }
                false => Filters::Gpu(weights_on_gpu(&matrix, bias, outputs, 1, precision)?),
            };
            Ok((weights, inputs, outputs))
        })?;
        Ok(Self { is_transposed: true, ..conv })
    }

    fn with_weights(
        weights: &NdArray,
        window: &Window,
        pack: impl FnOnce(&NdArray) -> Result<(Filters, usize, usize)>,
    ) -> Result<Self> {
        let new = || {
            if !(3..=5).contains(&weights.rank()) {
                bail!(
                    Shape,
                    "weights of shape {:?} have no kernel of 1 to 3 axes",
                    weights.shape()
                );
            }
            let dtype = UnaryOp::Exp.result_dtype(weights.dtype())?;
            let (window, kernel, device) =
                (window.clone(), weights.shape()[2..].into(), weights.device());
            // A GPU multiplies halves as they are.
            let factors = if device == Device::CPU { dtype.computed_as() } else { dtype };
            let (weights, inputs, outputs) = pack(&weights.cast(factors)?)?;
            Ok(Self {
                weights,
                is_transposed: false,
                window,
                kernel,
                inputs,
                outputs,
                dtype,
                device,
            })
        };
        new().map_err(|error| error.within("conv"))
    }

    /// The convolution of a batch.
    ///
    /// # Errors
    /// If the rank or the channels are not the weights', or the window does not fit.
    pub fn apply(&self, x: &NdArray) -> Result<NdArray> {
        self.apply_fused(x, None, &Activation::Identity)
    }

    /// As [`apply`](Self::apply), with 0 in the place of what is negative.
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
        let channels = self.window.channels;
        op_adding("conv", x, added, |added| {
            self.device.0.check_same(x.place())?;
            let last = channels.to_last(x)?;
            if x.rank() != self.kernel.len() + 2 || last.shape()[x.rank() - 1] != self.inputs {
                let (inputs, axes) = (self.inputs, self.kernel.len());
                bail!(
                    Shape,
                    "the shape {:?} does not have {inputs} channels over {axes} spatial axes",
                    x.shape()
                );
            }
            let windows = match self.is_transposed {
                true => self.window.axis_windows_giving(space_of(&last), &self.kernel)?,
                false => self.window.axis_windows(space_of(&last), &self.kernel)?,
            };
            let shape = channels.restored(self.shape_for(x.shape()[0], &windows));
            let sums = match added {
                // A GPU's sums would be rounded to a half before a pass of its own.
                Some(added) if self.device != Device::CPU && added.rank() <= x.rank() => {
                    let padded = [&vec![1; x.rank() - added.rank()], added.shape()].concat();
                    let added = channels.to_last(&added.reshape(padded)?)?;
                    channels.restore(self.convolve(&last, &windows, Some(added), activation)?)?
                }
                Some(added) if added.shape() != shape => {
                    let sums = self.convolve(&last, &windows, None, &Activation::Identity)?;
                    activation.lazy(channels.restore(sums)?.lazy() + added).eval()?
                }
                _ => {
                    let added = added.map(|added| channels.to_last(&added)).transpose()?;
                    channels.restore(self.convolve(&last, &windows, added, activation)?)?
                }
            };
            sums.cast(self.dtype)
        })
    }

    /// Of the result, with its channels last.
    fn shape_for(&self, batch: usize, windows: &[AxisWindow]) -> Vec<usize> {
        let sizes =
            windows.iter().map(|axis| if self.is_transposed { axis.size } else { axis.count });
        framed(batch, sizes, self.outputs)
    }

    /// As [`apply_fused`](Self::apply_fused), for arrays that fit, with their channels last.
    pub(super) fn convolve(
        &self,
        x: &NdArray,
        windows: &[AxisWindow],
        added: Option<NdArray>,
        activation: &Activation,
    ) -> Result<NdArray> {
        let shape = self.shape_for(x.shape()[0], windows);
        let method = match &self.weights {
            Filters::Host(method) => method,
            Filters::Gpu(weights) => {
                let result = (self.device, &shape[..], self.dtype);
                return with_gpu_epilogue(result, added, activation, |epilogue, out| {
                    match self.is_transposed {
                        true => weights.convolve_transposed(&x.0, windows, epilogue, out),
                        false => weights.convolve(&x.0, windows, epilogue, out),
                    }
                });
            }
        };
        let result = (&shape[..], self.dtype.computed_as());
        Epilogue::run(result, added, activation, method.abilities(windows), |epilogue, out| {
            method.run(x, windows, epilogue, out)
        })
    }
}

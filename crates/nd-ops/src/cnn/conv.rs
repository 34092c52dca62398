//! Convolutions.

use nd_core::internal::AxisWindow;
use nd_core::{DType, NewAxis, Result, UnaryOp, bail, s};

use super::Window;
use super::frames::{at_cell, cells, framed, space_of, windows};
use super::patches::summed;
use crate::debug::op;
use crate::nn::{Linear, Matrix};
use crate::{Device, NdArray, backend};

/// A batch is taken in parts of about so many input elements, so that the padded copy of one stays in
/// the cache. A GPU wants far more at once.
const PART_LEN: [usize; 2] = [1 << 19, 1 << 26];

/// A convolution, with its weights packed once for their device. Clones share them.
///
/// The kernel is not flipped. An input is cast to the weights' dtype, which the result has too;
/// halves are computed in `f32`. Scratch memory is about the size of one example.
#[derive(Clone, Debug)]
#[doc(alias("conv1d", "conv2d", "conv3d", "separableConv2d"))]
pub struct Conv {
    method: Method,
    window: Window,
    kernel: Vec<usize>,
    inputs: usize,
    outputs: usize,
    dtype: DType,
    device: Device,
}

#[derive(Clone, Debug)]
enum Method {
    /// For each group, a row for each cell and input channel.
    Groups(Vec<Matrix>),
    /// A row for each cell, and the bias as a last one.
    Depthwise(NdArray),
    /// Gives each pixel's patch of the output.
    Transposed { spread: Linear, bias: NdArray },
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
        Self::with_method(weights, window, |weights| {
            let (outputs, each, cells) = (
                weights.shape()[0],
                weights.shape()[1],
                weights.shape()[2..].iter().product::<usize>(),
            );
            if groups == 0 || groups > outputs.max(1) || !outputs.is_multiple_of(groups) {
                bail!(Shape, "{outputs} outputs do not make {groups} groups");
            }
            let bias = Matrix::bias_for(weights, bias, outputs)?;
            let matrix = weights.move_axis(1, -1)?.reshape([outputs, cells * each])?.transpose();
            let method = match each == 1 && groups > 1 {
                true => Method::Depthwise(NdArray::concat([matrix, bias.slice(s![NewAxis])?], 0)?),
                false => {
                    let parts = matrix.split(groups, 1)?.into_iter().zip(bias.split(groups, 0)?);
                    Method::Groups(
                        parts
                            .map(|(matrix, bias)| Matrix::new(&matrix, Some(&bias)))
                            .collect::<Result<_>>()?,
                    )
                }
            };
            Ok((method, each * groups, outputs))
        })
    }

    /// The transpose of a convolution: each pixel adds a patch to the output. The weights are
    /// `[inputs, outputs, kernel..]`. Padding crops the output, and `Same` makes it `stride` times as
    /// large as the input.
    #[doc(alias("deconv2d", "deconv3d"))]
    pub fn transposed(weights: &NdArray, bias: Option<&NdArray>, window: &Window) -> Result<Self> {
        Self::with_method(weights, window, |weights| {
            let (inputs, outputs) = (weights.shape()[0], weights.shape()[1]);
            let matrix = weights
                .move_axis(1, -1)?
                .reshape([inputs, weights.shape()[1..].iter().product()])?;
            let bias = Matrix::bias_for(weights, bias, outputs)?;
            Ok((Method::Transposed { spread: Linear::new(&matrix, None)?, bias }, inputs, outputs))
        })
    }

    fn with_method(
        weights: &NdArray,
        window: &Window,
        method: impl FnOnce(&NdArray) -> Result<(Method, usize, usize)>,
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
            let (method, inputs, outputs) = method(&weights.cast(dtype.computed_as())?)?;
            let (window, kernel, device) =
                (window.clone(), weights.shape()[2..].into(), weights.device());
            Ok(Self { method, window, kernel, inputs, outputs, dtype, device })
        };
        new().map_err(|error| error.within("conv"))
    }

    /// The convolution of a batch.
    ///
    /// # Errors
    /// If the rank or the channels are not the weights', or the window does not fit.
    pub fn apply(&self, x: &NdArray) -> Result<NdArray> {
        self.apply_fused(x, None, false)
    }

    /// As [`apply`](Self::apply), with 0 in the place of what is negative.
    pub fn apply_relu(&self, x: &NdArray) -> Result<NdArray> {
        self.apply_fused(x, None, true)
    }

    /// As [`apply`](Self::apply), plus `added`, which broadcasts, and then with ReLU if that is asked
    /// for. It is all one pass, as a residual block wants.
    #[doc(hidden)]
    pub fn apply_fused(&self, x: &NdArray, added: Option<&NdArray>, relu: bool) -> Result<NdArray> {
        op("conv", &[x].into_iter().chain(added).collect::<Vec<_>>(), || {
            let (channels, dtype) = (self.window.channels, self.dtype.computed_as());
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
            let (axis_windows, size): (_, fn(&AxisWindow) -> usize) = match self.method {
                Method::Transposed { .. } => {
                    (self.window.axis_windows_giving(space_of(&last), &self.kernel)?, |axis| {
                        axis.size
                    })
                }
                _ => (self.window.axis_windows(space_of(&last), &self.kernel)?, |axis| axis.count),
            };
            let out = self.device.for_overwrite(
                framed(x.shape()[0], axis_windows.iter().map(size), self.outputs),
                dtype,
            )?;
            let spread = |added: &NdArray| {
                let added =
                    added.to(self.device)?.broadcast_to(channels.restore(out.clone())?.shape())?;
                channels.to_last(&added)?.row_major_as(dtype)
            };
            let added = added.map(spread).transpose()?;
            let out = if out.is_empty() {
                out
            } else {
                self.run(&last, &axis_windows, added, relu, out)?
            };
            channels.restore(out.cast(self.dtype)?)
        })
    }

    /// Channels are last in all of these, and `added` and `out` are row-major.
    fn run(
        &self,
        x: &NdArray,
        axis_windows: &[AxisWindow],
        added: Option<NdArray>,
        relu: bool,
        mut out: NdArray,
    ) -> Result<NdArray> {
        let (dtype, batch, is_on_gpu) = (out.dtype(), x.shape()[0], self.device != Device::CPU);
        let part_len = (PART_LEN[usize::from(is_on_gpu)] * batch / x.len().max(1)).max(1);
        let parts = (0..batch).step_by(part_len).map(|start| start..batch.min(start + part_len));
        match &self.method {
            Method::Groups(matrices) => {
                let (each, width, pixels) = (
                    self.inputs / matrices.len(),
                    self.outputs / matrices.len(),
                    out.len() / batch / self.outputs,
                );
                let size = [batch * pixels, self.outputs];
                let (added, mut rows) = (
                    added.map(|added| added.reshape(size)).transpose()?,
                    out.view_mut()?.into_reshaped(size)?,
                );
                for part in parts {
                    let windows =
                        windows(&x.slice(s![part.clone()])?.cast(dtype)?, axis_windows, 0)?;
                    for (group, matrix) in matrices.iter().enumerate() {
                        let block = s![
                            part.start * pixels..part.end * pixels,
                            group * width..(group + 1) * width
                        ];
                        let own = windows
                            .slice(s![nd_core::Ellipsis, group * each..(group + 1) * each])?;
                        let added = added.as_ref().map(|added| added.slice(block)).transpose()?;
                        matrix.multiply(
                            &own,
                            1 + axis_windows.len(),
                            added.as_ref(),
                            relu,
                            rows.slice_mut(block)?,
                        )?;
                    }
                }
                return Ok(out);
            }
            Method::Depthwise(weights) => {
                let kernel = backend::layers::depthwise(self.device.0);
                let rectifies = relu && added.is_none() && kernel.is_some();
                for part in parts {
                    let x = x
                        .slice(s![part.clone()])?
                        .repeat(self.outputs / self.inputs, -1)?
                        .row_major_as(dtype)?;
                    let out = out.slice_mut(s![part])?;
                    if let Some(depthwise) = kernel {
                        depthwise(&x.0, &weights.0, axis_windows, rectifies, out.0)?;
                        continue;
                    }
                    let (windows, mut sums) =
                        (windows(&x, axis_windows, 0)?, weights.slice(s![-1])?.lazy());
                    for (cell, weights) in cells(axis_windows).zip(weights.iter_axis(0)?) {
                        sums = sums + at_cell(&windows, &cell)?.lazy() * weights;
                    }
                    sums.eval_into(out)?;
                }
                if rectifies {
                    return Ok(out);
                }
            }
            Method::Transposed { spread, bias } => {
                for example in 0..batch {
                    let patches = spread.apply(&x.slice(s![example..=example])?)?;
                    let patches = patches
                        .reshape([&[1], space_of(x), &self.kernel, &[self.outputs]].concat())?;
                    summed(&patches, axis_windows)?
                        .add_into(bias, out.slice_mut(s![example..=example])?)?;
                }
            }
        }
        let sums = added.into_iter().fold(out.lazy(), |sums, added| sums + added);
        if relu { sums.maximum(0) } else { sums }.eval()
    }
}

//! DL4J's convolution modes, in terms of the graph's windows.

use nd_core::{Result, bail};
use nd_ir::ops::{Binary, Geometry, Pooling, first_spatial_axis};
use nd_ir::{Builder, Dim, Value};
use nd_ops::cnn::{Channels, Padding, Pool};

use crate::config::{ConvolutionMode, Window};
use crate::lower::shapes::check_batch;

/// A window over the input of a layer.
pub(super) struct Slider {
    window: Window,
    pub geometry: Geometry,
}

/// From the first cell to the last, along one axis.
fn reach(window: &Window, axis: usize) -> usize {
    (window.kernel[axis] - 1) * window.dilation[axis] + 1
}

impl Slider {
    pub(super) fn new(window: &Window, channels: Channels) -> Result<Self> {
        let padding = match window.mode {
            ConvolutionMode::Same => Padding::Same,
            ConvolutionMode::Causal if window.kernel.len() == 1 => Padding::Causal,
            ConvolutionMode::Causal => bail!(Format, "only a 1-D convolution can be causal"),
            _ => Padding::Explicit(
                window.padding.iter().map(|&width| (width as isize, width as isize)).collect(),
            ),
        };
        let (stride, dilation) = (window.stride.clone(), window.dilation.clone());
        Ok(Self {
            window: window.clone(),
            geometry: Geometry { stride, dilation, padding, channels },
        })
    }

    /// For a deconvolution, whose `Same` shifts the output if the stride is longer than the window.
    pub(super) fn transposed(window: &Window, channels: Channels) -> Result<Self> {
        let mut slider = Self::new(window, channels)?;
        if window.mode == ConvolutionMode::Same {
            let widths = window.stride.iter().enumerate().map(|(axis, &stride)| {
                let both = reach(window, axis) as isize - stride as isize;
                (both / 2, both - both / 2)
            });
            slider.geometry.padding = Padding::Explicit(widths.collect());
        }
        Ok(slider)
    }

    /// Checks an input that has `inputs` channels, if that matters. Returns the part of it that the
    /// windows start from.
    pub(super) fn admit(&self, b: &Builder, mut x: Value, inputs: Option<usize>) -> Result<Value> {
        let (Window { mode, stride, padding, .. }, channels) =
            (&self.window, self.geometry.channels);
        check_batch(b, x, stride.len(), channels, inputs)?;
        let (shape, first) = (b.shape(x), first_spatial_axis(channels));
        for (axis, (&stride, size)) in stride.iter().zip(&shape[first..]).enumerate() {
            let (reach, padding) = (reach(&self.window, axis), 2 * padding[axis]);
            match mode {
                // Windows that leave input over are centred on it.
                ConvolutionMode::Same if stride > reach + 1 => {
                    let skipped = ((size.value()? - 1) % stride + 1).saturating_sub(reach) / 2;
                    x = b.narrow(x, first + axis, skipped.into(), size - skipped)?;
                }
                ConvolutionMode::Same | ConvolutionMode::Causal => {}
                _ if !b.assume_at_least(&(size + padding), reach) => {
                    let least = reach.saturating_sub(padding);
                    bail!(
                        Shape,
                        "expected spatial axis {axis} of {shape:?} to be at least {least}"
                    );
                }
                ConvolutionMode::Strict
                    if !b.assume_multiple(&(size + padding - reach), stride) =>
                {
                    bail!(
                        Shape,
                        "in Strict mode, expected windows of {reach} with stride {stride} to fill \
                         spatial axis {axis} of {shape:?}"
                    )
                }
                _ => {}
            }
        }
        Ok(x)
    }

    pub(super) fn pool(&self, b: &Builder, x: Value, how: Pool) -> Result<Value> {
        let (kernel, geometry) = (self.window.kernel.clone(), self.geometry.clone());
        b.add(Pooling::Window { how, kernel, geometry }, &[self.admit(b, x, None)?])
    }

    /// The mask of the result: a window counts if any of its cells does.
    pub(super) fn reduce_mask(&self, b: &Builder, mask: Option<Value>) -> Result<Option<Value>> {
        let Some(mask) = mask else { return Ok(None) };
        let shape = b.shape(mask);
        let window = match (self.window.kernel.len(), shape.len()) {
            (1, 2) => self.window.clone(),
            (2, 4) => self.where_varying(&shape[2..])?,
            (1 | 2, _) => bail!(Shape, "a mask of shape {shape:?} does not fit its input"),
            _ => return Ok(Some(mask)),
        };
        let keeps_size = matches!(window.mode, ConvolutionMode::Same | ConvolutionMode::Causal);
        if keeps_size && window.stride.iter().all(|&stride| stride == 1) {
            return Ok(Some(mask));
        }
        let image = if shape.len() == 2 { b.expand_dims(mask, 1)? } else { mask };
        let greatest = Self::new(&window, Channels::First)?.pool(b, image, Pool::Max)?;
        // A window of nothing but padding gives minus infinity.
        let reduced = b.with_number(Binary::Maximum, greatest, 0.0)?;
        Ok(Some(if shape.len() == 2 { b.squeeze(reduced, &[1])? } else { reduced }))
    }

    /// The window, but of one cell along the axes over which a mask broadcasts.
    fn where_varying(&self, sizes: &[Dim]) -> Result<Window> {
        let mut window = self.window.clone();
        for (axis, size) in sizes.iter().enumerate() {
            if size.is(1)? {
                (window.kernel[axis], window.stride[axis], window.padding[axis]) = (1, 1, 0);
            }
        }
        Ok(window)
    }
}

//! DL4J's convolution modes, in terms of the `cnn` namespace.

use nd_core::{Result, SliceItem, bail};
use nd_ops::NdArray;
use nd_ops::cnn::{self, Channels, Padding, Pool};

use crate::config::{ConvolutionMode, Window};
use crate::run::Pass;
use crate::run::shapes::{expect, first_spatial_axis, space_of};

/// A window over the input of a layer.
pub(super) struct Slider {
    window: Window,
    channels: Channels,
    /// The same for the kernels.
    pub moves: cnn::Window,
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
        let moves = cnn::Window::new().stride(&window.stride).dilation(&window.dilation);
        Ok(Self {
            window: window.clone(),
            channels,
            moves: moves.padding(padding).channels(channels),
        })
    }

    /// For a deconvolution, whose `Same` shifts the output if the stride is longer than the window.
    pub(super) fn transposed(window: &Window, channels: Channels) -> Result<Self> {
        let slider = Self::new(window, channels)?;
        if window.mode != ConvolutionMode::Same {
            return Ok(slider);
        }
        let widths = window.stride.iter().enumerate().map(|(axis, &stride)| {
            let both = reach(window, axis) as isize - stride as isize;
            (both / 2, both - both / 2)
        });
        Ok(Self { moves: slider.moves.padding(Padding::Explicit(widths.collect())), ..slider })
    }

    /// The zeros on both sides together, or a bound on them.
    fn padding(&self, axis: usize) -> usize {
        match self.window.mode {
            ConvolutionMode::Same | ConvolutionMode::Causal => reach(&self.window, axis),
            _ => 2 * self.window.padding[axis],
        }
    }

    /// For each spatial axis, the most windows that one element is in.
    pub(super) fn overlaps(&self, x: &NdArray) -> impl Iterator<Item = usize> {
        space_of(x, self.channels).iter().enumerate().map(|(axis, size)| {
            let starts = (size + self.padding(axis) + 1).saturating_sub(reach(&self.window, axis));
            starts.min(self.window.kernel[axis]).div_ceil(self.window.stride[axis])
        })
    }

    /// Checks an input that has `inputs` channels, if that matters, and will have `outputs`.
    /// Returns the part of it that the windows start from.
    pub(super) fn admit(
        &self,
        x: NdArray,
        inputs: Option<usize>,
        outputs: usize,
        pass: &Pass,
    ) -> Result<NdArray> {
        expect(&x, self.window.kernel.len(), self.channels, inputs)?;
        let space = space_of(&x, self.channels);
        let depth = outputs.max(x.len() / x.shape()[0] / space.iter().product::<usize>());
        let padded = space.iter().enumerate().map(|(axis, size)| size + self.padding(axis));
        pass.expect_room(padded.chain([x.shape()[0], depth]))?;
        self.start_of(x)
    }

    pub(super) fn admit_transposed(
        &self,
        x: &NdArray,
        inputs: usize,
        outputs: usize,
        pass: &Pass,
    ) -> Result<()> {
        expect(x, self.window.kernel.len(), self.channels, Some(inputs))?;
        let grown = space_of(x, self.channels).iter().enumerate().map(|(axis, size)| {
            size.saturating_mul(self.window.stride[axis]).saturating_add(reach(&self.window, axis))
        });
        pass.expect_room(grown.chain([x.shape()[0], outputs]))
    }

    fn start_of(&self, mut x: NdArray) -> Result<NdArray> {
        for (axis, &stride) in self.window.stride.iter().enumerate() {
            let (size, reach) = (space_of(&x, self.channels)[axis], reach(&self.window, axis));
            let room = (size + self.padding(axis)).checked_sub(reach);
            match (self.window.mode, room) {
                // Windows that leave input over are centred on it.
                (ConvolutionMode::Same, _) => {
                    let skipped = ((size - 1) % stride + 1).saturating_sub(reach) / 2;
                    if skipped > 0 {
                        let mut items =
                            vec![SliceItem::from(..); first_spatial_axis(self.channels) + axis];
                        items.push((skipped..).into());
                        x = x.slice(&items)?;
                    }
                }
                (_, None) => {
                    let least = reach - self.padding(axis);
                    bail!(
                        Shape,
                        "expected spatial axis {axis} of {:?} to be at least {least}",
                        x.shape()
                    );
                }
                (ConvolutionMode::Strict, Some(room)) if !room.is_multiple_of(stride) => bail!(
                    Shape,
                    "in Strict mode, expected windows of {reach} with stride {stride} to fill spatial axis {axis} of {:?}",
                    x.shape()
                ),
                _ => {}
            }
        }
        Ok(x)
    }

    /// The mask of the result: a window counts if any of its cells does.
    pub(super) fn reduce_mask(&self, mask: Option<NdArray>) -> Result<Option<NdArray>> {
        let Some(mask) = mask else { return Ok(None) };
        let window = match (self.window.kernel.len(), mask.rank()) {
            (1, 2) => self.window.clone(),
            (2, 4) => self.where_varying(&mask.shape()[2..]),
            (1 | 2, _) => bail!(Shape, "a mask of shape {:?} does not fit its input", mask.shape()),
            _ => return Ok(Some(mask)),
        };
        let keeps_size = matches!(window.mode, ConvolutionMode::Same | ConvolutionMode::Causal);
        if keeps_size && window.stride.iter().all(|&stride| stride == 1) {
            return Ok(Some(mask));
        }
        let (slider, is_sequence) = (Self::new(&window, Channels::First)?, mask.rank() == 2);
        let image = slider.start_of(if is_sequence { mask.expand_dims(1)? } else { mask })?;
        // A window of nothing but padding gives minus infinity.
        let reduced = cnn::pool(&image, Pool::Max, &window.kernel, &slider.moves)?.maximum(0)?;
        Ok(Some(if is_sequence { reduced.squeeze(1)? } else { reduced }))
    }

    /// The window, but of one cell along the axes over which a mask broadcasts.
    fn where_varying(&self, sizes: &[usize]) -> Window {
        let mut window = self.window.clone();
        for axis in (0..sizes.len()).filter(|&axis| sizes[axis] == 1) {
            (window.kernel[axis], window.stride[axis], window.padding[axis]) = (1, 1, 0);
        }
        window
    }
}

//! Convolutions, and the padding of any window.

use nd_core::{Result, bail, error};
use nd_ir::Node;
use nd_ir::ops::{Convolution, Geometry, first_spatial_axis};
use nd_ops::cnn::{Channels, Padding};

use super::{Translator, first, miscounted, take};
use crate::emit::{Attributes, Span, Tensor};

/// A window that is spelled out has a node for each cell of an axis.
const MOST_CELLS: usize = 4096;

/// What is added before and after each spatial axis, as sizes.
pub(super) type Widths = Vec<[Tensor; 2]>;

/// From the first cell of a window to the last.
fn reach(geometry: &Geometry, kernel: &[usize], axis: usize) -> i64 {
    let gaps = kernel[axis].saturating_sub(1).saturating_mul(geometry.dilation[axis]);
    gaps.min(u32::MAX as usize) as i64 + 1
}

impl Translator<'_> {
    /// Calls `work` on a batch that has its channels first, and puts those of its result back.
    pub(super) fn channels_first(
        &self,
        x: Tensor,
        rank: usize,
        channels: Channels,
        work: impl FnOnce(Tensor) -> Result<Tensor>,
    ) -> Result<Tensor> {
        match self.shape(x) {
            Some(shape) if shape.len() != rank => return Err(miscounted()),
            shape => self.describe(x, shape.or(Some(vec![None; rank]))),
        }
        let own = nd_ir::ops::channel_axis(channels, rank);
        Ok(self.move_axis(work(self.move_axis(x, rank, own, 1))?, rank, 1, own))
    }

    pub(super) fn convolution(
        &self,
        op: &Convolution,
        node: &Node,
        inputs: &[Tensor],
    ) -> Result<Tensor> {
        let (geometry, x) = (op.geometry(), first(inputs)?);
        let (rank, channels) = (geometry.stride.len() + 2, geometry.channels);
        let filter = || {
            self.check_float(x, "a convolution")?;
            let shape = inputs
                .get(1)
                .and_then(|&it| self.shape(it)?.into_iter().collect::<Option<Vec<_>>>());
            shape
                .filter(|it| it.len() == rank)
                .ok_or_else(|| error!(Shape, "weights of an open shape"))
        };
        let steps = attributes![strides = &geometry.stride[..], dilations = &geometry.dilation[..]];
        match op {
            Convolution::Forward(_) => self.channels_first(x, rank, channels, |x| {
                let ([_, weights], filter) = (take(inputs)?, filter()?);
                let groups = self.fixed_size(x, 1).and_then(|all| all.checked_div(filter[1]));
                let (kernel, widths) = (&filter[2..], self.widths(x, geometry, &filter[2..]));
                let (x, padding) = match self.own_padding(&widths, geometry, kernel) {
                    Some(padding) => (x, padding),
                    None => (self.padded(x, &widths, 0.0), Vec::new()),
                };
                let own =
                    attributes![kernel_shape = kernel, group = groups.unwrap_or(1).max(1) as i64];
                Ok(self.op_with("Conv", &[x, weights], [own, steps, padding].concat()))
            }),
            Convolution::Transposed(_) => self.channels_first(x, rank, channels, |x| {
                let filter = filter()?;
                let crops = self.crops(x, node, geometry, &filter[2..])?;
                // ONNX's op only crops, and by fixed widths. A `Pad` does the rest.
                let own = |crop| self.fixed(crop).unwrap_or(0).max(0);
                let pads = [0, 1]
                    .map(|side| Vec::from_iter(crops.iter().map(|it| own(it[side]))))
                    .concat();
                let attributes =
                    [steps, attributes![kernel_shape = &filter[2..], pads = pads]].concat();
                let y = self.op_with("ConvTranspose", &[x, inputs[1]], attributes);
                let rest = |crop| self.compute("Sub", self.int(own(crop)), crop);
                Ok(self.padded(y, &crops.iter().map(|it| it.map(rest)).collect(), 0.0))
            }),
            Convolution::Patches { kernel, .. } => {
                let pad = |x| Ok(self.padded(x, &self.widths(x, geometry, kernel), 0.0));
                let x = self.channels_first(x, rank, channels, pad)?;
                let mut x = self.move_axis(x, rank, geometry.channel_axis(), rank - 1);
                for (axis, &size) in kernel.iter().enumerate() {
                    let window = [size, geometry.stride[axis], geometry.dilation[axis]];
                    let (cells, last) = (self.cells(x, 1 + axis, window)?, (rank + axis) as i64);
                    let cells =
                        Vec::from_iter(cells.into_iter().map(|it| self.unsqueeze(it, &[last])));
                    x = self.join(&cells, last);
                }
                Ok(x)
            }
        }
    }

    /// The padding of an axis that does not depend on its size.
    fn fixed_widths(&self, geometry: &Geometry, reach: i64, axis: usize) -> Option<[Tensor; 2]> {
        let widths = match &geometry.padding {
            Padding::Same => return None,
            Padding::Causal => (reach as isize - 1, 0),
            Padding::Explicit(widths) => {
                widths.get(axis).or(widths.first()).copied().unwrap_or_default()
            }
            _ => (0, 0),
        };
        Some([self.int(widths.0), self.int(widths.1)])
    }

    /// `total` in two parts. An odd cell goes after, and so does all of a negative total.
    fn halves(&self, total: Tensor) -> [Tensor; 2] {
        let before = self.compute("Div", self.compute("Max", total, self.int(0)), self.int(2));
        [before, self.compute("Sub", total, before)]
    }

    /// The padding of `x`, which has its channels first.
    pub(super) fn widths(&self, x: Tensor, geometry: &Geometry, kernel: &[usize]) -> Widths {
        let widths = |axis: usize| {
            let (reach, stride) = (reach(geometry, kernel, axis), self.int(geometry.stride[axis]));
            self.fixed_widths(geometry, reach, axis).unwrap_or_else(|| {
                let last = self.compute("Sub", self.size(x, 2 + axis), self.int(1));
                let beyond =
                    self.compute("Sub", self.int(reach - 1), self.compute("Mod", last, stride));
                self.halves(if reach == 1 {
                    self.int(0)
                } else {
                    self.compute("Max", beyond, self.int(0))
                })
            })
        };
        (0..kernel.len()).map(widths).collect()
    }

    /// What a transposed convolution cuts off the span of its windows.
    fn crops(
        &self,
        x: Tensor,
        node: &Node,
        geometry: &Geometry,
        kernel: &[usize],
    ) -> Result<Widths> {
        let given = (node.inputs.len() > 2).then(|| self.items(node, 2)).transpose()?;
        let skipped = match given.as_ref().map(Vec::len) {
            Some(len) if len == kernel.len() + 2 => first_spatial_axis(geometry.channels),
            Some(len) if len != kernel.len() => return Err(miscounted()),
            _ => 0,
        };
        let crops = |axis: usize| {
            let (reach, stride) = (reach(geometry, kernel, axis), self.int(geometry.stride[axis]));
            let (fixed, overlap) = (
                self.fixed_widths(geometry, reach, axis),
                self.compute("Sub", self.int(reach), stride),
            );
            let Some(given) = &given else { return fixed.unwrap_or_else(|| self.halves(overlap)) };
            let span = self.sum([self.compute("Mul", self.size(x, 2 + axis), stride), overlap]);
            let total = self.compute("Sub", span, given[skipped + axis]);
            fixed.map_or_else(
                || self.halves(total),
                |[before, _]| [before, self.compute("Sub", total, before)],
            )
        };
        Ok((0..kernel.len()).map(crops).collect())
    }

    /// The attributes with which ONNX's own op pads so, if it can.
    pub(super) fn own_padding(
        &self,
        widths: &Widths,
        geometry: &Geometry,
        kernel: &[usize],
    ) -> Option<Attributes> {
        let sides =
            [0, 1].into_iter().flat_map(|side| widths.iter().map(move |it| self.fixed(it[side])));
        // ONNX Runtime works out other padding wrongly: that of gaps, and a negative one.
        let is_plain =
            |axis: usize| geometry.dilation[axis] == 1 && geometry.stride[axis] <= kernel[axis];
        match sides.collect::<Option<Vec<_>>>() {
            Some(pads) => pads.iter().all(|&it| it >= 0).then(|| attributes![pads = pads]),
            None => (0..kernel.len()).all(is_plain).then(|| attributes![auto_pad = "SAME_UPPER"]),
        }
    }

    pub(super) fn padded(&self, x: Tensor, widths: &Widths, fill: f64) -> Tensor {
        let widths = [&[[self.int(0); 2]; 2], &widths[..]].concat();
        self.pad(x, &widths, "constant", self.number(fill, x))
    }

    /// For each cell of a window along an axis, what lies there in all windows.
    pub(super) fn cells(
        &self,
        x: Tensor,
        axis: usize,
        [size, stride, dilation]: [usize; 3],
    ) -> Result<Vec<Tensor>> {
        if !(1..=MOST_CELLS).contains(&size) {
            bail!(Unsupported, "a window of {size} cells");
        }
        let cell = |index: usize| {
            let [start, after] = [index, size - 1 - index].map(|it| it.saturating_mul(dilation));
            let end = if after == 0 {
                self.int(i64::MAX)
            } else {
                self.compute("Sub", self.int(0), self.int(after))
            };
            self.slice(x, &[Span { axis, start: self.int(start), end, step: stride as i64 }])
        };
        Ok((0..size).map(cell).collect())
    }
}

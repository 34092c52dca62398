//! Resizing images, and moving their pixels between axes.

use nd_core::{DType, Result, UnaryOp, bail};
use nd_ir::Node;
use nd_ir::ops::Spatial;
use nd_ops::image::{Filter, Grid};
use nd_ops::{NdArray, cnn::Channels};

use super::{Translator, first, miscounted, take};
use crate::emit::{Span, Tensor};

impl Translator<'_> {
    pub(super) fn spatial(&self, op: &Spatial, node: &Node, inputs: &[Tensor]) -> Result<Tensor> {
        let x = first(inputs)?;
        match *op {
            Spatial::Resize { filter, grid } => {
                let sizes = take(&self.items(node, 1)?)?;
                self.channels_first(x, 4, Channels::Last, |x| self.resize(x, sizes, filter, grid))
            }
            Spatial::Upsample { ref scales, channels } => {
                self.channels_first(x, scales.len() + 2, channels, |x| Ok(self.upsample(x, scales)))
            }
            Spatial::SpaceToBatch | Spatial::BatchToSpace => {
                let (block, edges) = (self.items(node, 1)?, self.items(node, 2)?);
                if block.len() >= self.rank(x)? || edges.len() != 2 * block.len() {
                    return Err(miscounted());
                }
                match matches!(op, Spatial::SpaceToBatch) {
                    true => self.space_to_batch(x, &block, edges.as_chunks().0),
                    false => self.batch_to_space(x, &block, edges.as_chunks().0),
                }
            }
            Spatial::SpaceToDepth { block, channels } => {
                self.channels_first(x, 4, channels, |x| Ok(self.shuffle(x, block, true)))
            }
            Spatial::DepthToSpace { block, channels } => {
                self.channels_first(x, 4, channels, |x| Ok(self.shuffle(x, block, false)))
            }
        }
    }

    /// We work out a pixel's place in `f32`, as TensorFlow does. ONNX's `Resize` rounds it otherwise,
    /// so that op serves only where no place is rounded.
    fn resize(&self, x: Tensor, sizes: [Tensor; 2], filter: Filter, grid: Grid) -> Result<Tensor> {
        let mode = match (filter, grid) {
            (Filter::Nearest | Filter::Linear, Grid::Centers) => "half_pixel",
            (Filter::Nearest | Filter::Linear, Grid::Corners) => "align_corners",
            (Filter::Nearest | Filter::Linear, Grid::Origin) => "asymmetric",
            _ => bail!(Unsupported, "resizing with the filter {filter:?}"),
        };
        let less_one = |size| self.compute("Sub", size, self.int(1));
        // The step between places is the ratio of these.
        let lengths = [2, 3].map(|axis| match (grid, self.size(x, axis), sizes[axis - 2]) {
            (Grid::Corners, old, new) => {
                [less_one(old), self.compute("Max", less_one(new), self.int(1))]
            }
            (_, old, new) => [old, new],
        });
        let is_exact = |lengths: &[Tensor; 2]| match lengths.map(|it| self.fixed(it)) {
            [Some(a @ 1..), Some(b @ 1..)] => a >> a.trailing_zeros() == b >> b.trailing_zeros(),
            _ => false,
        };
        let floats = self.cast(x, DType::F32);
        if filter == Filter::Linear && lengths.iter().all(is_exact) {
            let sizes = self.list(&[self.size(x, 0), self.size(x, 1), sizes[0], sizes[1]]);
            let attributes = attributes![mode = "linear", coordinate_transformation_mode = mode];
            return Ok(self.op_with(
                "Resize",
                &[floats, Tensor::ABSENT, Tensor::ABSENT, sizes],
                attributes,
            ));
        }
        let start = if filter == Filter::Linear { floats } else { x };
        [3, 2].into_iter().try_fold(start, |y, axis| {
            let centred =
                |op, it| if grid == Grid::Centers { self.with_number(op, it, 0.5) } else { it };
            let places = self.cast(self.range(self.int(0), sizes[axis - 2]), DType::F32);
            let step = self.op("Div", &lengths[axis - 2].map(|it| self.cast(it, DType::F32)));
            let places = self.op("Mul", &[centred("Add", places), step]);
            let pixels = |places| {
                let places = self.op("Max", &[self.cast(places, DType::I64), self.int(0)]);
                self.take(y, self.op("Min", &[places, less_one(self.size(x, axis))]), axis)
            };
            if filter == Filter::Nearest {
                let rounding = if grid == Grid::Corners { UnaryOp::Round } else { UnaryOp::Floor };
                return Ok(pixels(self.unary(rounding, places)?));
            }
            let places = centred("Sub", places);
            let [below, above] = ["Floor", "Ceil"].map(|op| self.op(op, &[places]));
            let shares = self.along(self.op("Sub", &[places, below]), y, axis as isize - 4)?;
            let rise = self.map("Sub", &[pixels(above), pixels(below)]);
            let mixed = self.map("Add", &[self.map("Mul", &[rise, shares]), pixels(below)]);
            self.describe_but(mixed, y, [axis]);
            Ok(mixed)
        })
    }

    fn upsample(&self, x: Tensor, scales: &[usize]) -> Tensor {
        if self.dtype(x).is_float() {
            let all = Vec::from_iter([1, 1].iter().chain(scales).map(|&it| it as f32));
            let attributes = attributes![
                mode = "nearest",
                coordinate_transformation_mode = "asymmetric",
                nearest_mode = "floor"
            ];
            return self.op_with(
                "Resize",
                &[x, Tensor::ABSENT, self.constant(NdArray::from(all))],
                attributes,
            );
        }
        (2..).zip(scales).fold(x, |x, (axis, &scale)| {
            let places =
                self.range(self.int(0), self.product([self.size(x, axis), self.int(scale)]));
            self.take(x, self.op("Div", &[places, self.int(scale)]), axis)
        })
    }

    fn shuffle(&self, x: Tensor, block: usize, is_to_depth: bool) -> Tensor {
        if self.dtype(x).is_float() {
            let op = if is_to_depth { "SpaceToDepth" } else { "DepthToSpace" };
            return self.op_with(op, &[x], attributes![blocksize = block as i64]);
        }
        // ONNX Runtime has those ops only for floats.
        let ([n, c, h, w], b) = ([0, 1, 2, 3].map(|axis| self.size(x, axis)), self.int(block));
        let (over, times) = (|it| self.compute("Div", it, b), |it| self.compute("Mul", it, b));
        let (cut, order, shape) = match is_to_depth {
            true => (
                [n, c, over(h), b, over(w), b],
                [0, 3, 5, 1, 2, 4],
                [n, times(times(c)), over(h), over(w)],
            ),
            false => (
                [n, b, b, over(over(c)), h, w],
                [0, 3, 4, 1, 5, 2],
                [n, over(over(c)), times(h), times(w)],
            ),
        };
        self.reshape(self.permute(self.reshape(x, &cut), &order), &shape)
    }

    fn space_to_batch(
        &self,
        x: Tensor,
        block: &[Tensor],
        padding: &[[Tensor; 2]],
    ) -> Result<Tensor> {
        let (sizes, axes, none) = (self.sizes(x)?, block.len(), [self.int(0); 2]);
        let (batch, rest) = (sizes[0], &sizes[1 + axes..]);
        let widths = [&[none], padding, &vec![none; rest.len()]].concat();
        let padded = self.pad(self.widened(x)?, &widths, "constant", Tensor::ABSENT);
        let count = |axis: usize| {
            self.compute(
                "Div",
                self.sum([sizes[1 + axis], padding[axis][0], padding[axis][1]]),
                block[axis],
            )
        };
        let cut = Vec::from_iter((0..axes).flat_map(|axis| [count(axis), block[axis]]));
        let cut =
            self.reshape(padded, &[&[batch], &cut[..], &[self.product(rest.to_vec())]].concat());
        let order = (1..=axes).map(|it| 2 * it).chain([0]).chain((0..=axes).map(|it| 2 * it + 1));
        let batch = self.product([&[batch], block].concat());
        let shape = [&[batch], &Vec::from_iter((0..axes).map(count))[..], rest].concat();
        Ok(self.reshape(self.permute(cut, &Vec::from_iter(order)), &shape))
    }

    fn batch_to_space(&self, x: Tensor, block: &[Tensor], crops: &[[Tensor; 2]]) -> Result<Tensor> {
        let (sizes, axes) = (self.sizes(x)?, block.len());
        let (counts, rest) = sizes[1..].split_at(axes);
        let batch = self.compute("Div", sizes[0], self.product(block.to_vec()));
        let cut =
            self.reshape(x, &[block, &[batch], counts, &[self.product(rest.to_vec())]].concat());
        let pairs = (0..axes).flat_map(|axis| [axes + 1 + axis, axis]);
        let order = Vec::from_iter([axes].into_iter().chain(pairs).chain([2 * axes + 1]));
        let space = Vec::from_iter((0..axes).map(|axis| self.product([counts[axis], block[axis]])));
        let whole = self.reshape(self.permute(cut, &order), &[&[batch], &space[..], rest].concat());
        let span = |(axis, &[start, after]): (usize, &[Tensor; 2])| Span {
            axis: 1 + axis,
            start,
            end: self.compute("Sub", space[axis], after),
            step: 1,
        };
        Ok(self.slice(whole, &Vec::from_iter(crops.iter().enumerate().map(span))))
    }

    pub(super) fn sizes(&self, x: Tensor) -> Result<Vec<Tensor>> {
        Ok((0..self.rank(x)?).map(|axis| self.size(x, axis)).collect())
    }
}

//! Dense layers and convolutions. Whatever the factors are, sums are `f32` or `f64`.

use nd_buffer::internal::Operand;
use nd_buffer::{HostArray, HostArrayMut};
use nd_core::internal::{AxisWindow, Term};
use nd_core::{DType, NewAxis, Order, Result, bail, s};

use super::Epilogue;
use super::windows::{Grid, check_shape, measure, pack_for, some_patches, sum_patches_then};
use crate::blas::Product;
use crate::launch::kernel;
use crate::{Gpu, map};

/// Patches are made at most so many elements at a time, where the op can be cut that finely.
const MOST_PATCHES: usize = 64 << 20;
/// Groups with so few inputs make too thin a product for cuBLAS, and have a kernel of their own.
const MOST_DIRECT_INPUTS: usize = 8;

/// The weights and bias of a layer. Its methods take a row-major array to add to the sums, and an
/// activation as a function of one input. Their outputs are row-major and not empty.
pub struct Weights {
    gpu: &'static Gpu,
    /// A row for each term of a sum, in the dtype of the factors.
    pub(super) matrix: HostArray,
    bias: Option<HostArray>,
    groups: usize,
    /// Whether a convolution by them takes our own kernel, and not cuBLAS.
    is_direct: bool,
    pub(super) product: Product,
}

impl Weights {
    /// Takes `[.., inputs / groups, outputs]`. Products round both sides to `factors` if the GPU
    /// multiplies those, and `f32` to 10 bits of mantissa if it `allows_tf32`.
    pub fn new(
        weights: &HostArray,
        bias: Option<&HostArray>,
        groups: usize,
        (factors, allows_tf32): (DType, bool),
    ) -> Result<Self> {
        let (gpu, sums) = (Gpu::of(weights.into(), bias)?, factors.computed_as());
        let (terms, inputs, outputs) = match *weights.shape() {
            [ref cells @ .., inputs, outputs] if groups > 0 && outputs.is_multiple_of(groups) => {
                (cells.iter().product::<usize>() * inputs, inputs, outputs)
            }
            ref shape => bail!(Shape, "weights of shape {shape:?} do not make {groups} groups"),
        };
        let is_direct = groups > 1 && inputs <= MOST_DIRECT_INPUTS;
        let factors = if is_direct || !gpu.multiplies(factors) { sums } else { factors };
        // cuBLAS reads a matrix by columns too.
        let matrix =
            match weights.rank() == 2 && weights.layout().is_contiguous(Order::F) && !is_direct {
                true => weights.cast(factors)?,
                false => weights.row_major_as(factors)?.reshape_in([terms, outputs], Order::C)?,
            };
        let bias = bias.map(|it| it.row_major_as(sums)).transpose()?;
        let product = Product { allows_tf32, ..Product::PLAIN };
        Ok(Self { gpu, matrix, bias, groups, is_direct, product })
    }

    /// Takes `[.., inputs]` to `[.., outputs]`.
    pub fn multiply(
        &self,
        x: &HostArray,
        (added, activation): (Option<&HostArray>, Option<&[Term]>),
        out: HostArrayMut<'_>,
    ) -> Result<()> {
        let size = [out.len() / self.matrix.shape()[1].max(1), self.matrix.shape()[1]];
        let rows = self.rows(x, size[0])?.slice(s![.., NewAxis])?;
        let added = added.map(|it| it.reshape_in(size, Order::C)).transpose()?;
        let epilogue = Epilogue { bias: self.bias.as_ref(), added: added.as_ref(), activation };
        self.multiply_rows(&rows, epilogue, out.into_reshaped_in(size, Order::C)?)
    }

    /// The rows of the weights are the cells of a window times the inputs of a group.
    pub fn convolve(
        &self,
        x: &HostArray,
        windows: &[AxisWindow],
        (added, activation): (Option<&HostArray>, Option<&[Term]>),
        mut out: HostArrayMut<'_>,
    ) -> Result<()> {
        let ([batch, channels], [terms, outputs]) = (measure(x.into(), windows)?, self.size());
        check_shape(out.target().operand(), batch, windows.iter().map(|axis| axis.count), outputs)?;
        let (inputs, bias) = (channels / self.groups, self.bias.as_ref());
        if windows.iter().fold(channels, |all, it| all.saturating_mul(it.kernel))
            != terms * self.groups
        {
            bail!(Shape, "{channels} channels do not match {terms} rows of weights");
        }
        if self.is_direct {
            let epilogue = Epilogue { bias, added, activation };
            return self.convolve_directly(x, windows, inputs, epilogue, out.target().operand());
        }
        if self.groups == 1 && windows.iter().all(|it| it.is_pointwise()) {
            return self.multiply(x, (added, activation), out);
        }
        let (count, len) =
            (out.len() / outputs, (MOST_PATCHES / (terms * self.groups).max(1)).max(1));
        let added = added.map(|it| it.reshape_in([count, outputs], Order::C)).transpose()?;
        let mut out = out.into_reshaped_in([count, outputs], Order::C)?;
        (0..count).step_by(len).try_for_each(|start| {
            let part = start..count.min(start + len);
            let rows = some_patches(x, windows, self.groups, part.clone(), self.matrix.dtype())?;
            let added = added.as_ref().map(|it| it.slice(s![part.clone()])).transpose()?;
            let epilogue = Epilogue { bias, added: added.as_ref(), activation };
            self.multiply_rows(&rows, epilogue, out.view_mut().into_slice(s![part])?)
        })
    }

    /// The weights have a row for each input, and a column for each cell and output.
    pub fn convolve_transposed(
        &self,
        x: &HostArray,
        windows: &[AxisWindow],
        (added, activation): (Option<&HostArray>, Option<&[Term]>),
        mut out: HostArrayMut<'_>,
    ) -> Result<()> {
        let ([batch, outputs], [_, width]) =
            (measure(out.target().operand(), windows)?, self.size());
        let pixels: usize = windows.iter().map(|axis| axis.count).product();
        let len = (MOST_PATCHES / pixels.saturating_mul(width).max(1)).max(1);
        (0..batch).step_by(len).try_for_each(|start| {
            let part = start..batch.min(start + len);
            let count = part.len() * pixels;
            let rows = self.rows(&x.slice(s![part.clone()])?, count)?;
            let patches = self.gpu.array([count, width], self.dtypes()[1])?;
            self.product(&rows, &self.matrix, (&patches).into())?;
            let space = windows.iter().map(|it| it.count).chain(windows.iter().map(|it| it.kernel));
            let shape = Vec::from_iter([part.len()].into_iter().chain(space).chain([outputs]));
            let added = added.map(|it| it.slice(s![part.clone()])).transpose()?;
            let epilogue = Epilogue { bias: self.bias.as_ref(), added: added.as_ref(), activation };
            let mut out = out.view_mut().into_slice(s![part])?;
            sum_patches_then(
                &patches.reshape_in(shape, Order::C)?,
                windows,
                epilogue,
                out.target().operand(),
            )
        })
    }

    fn convolve_directly(
        &self,
        x: &HostArray,
        windows: &[AxisWindow],
        inputs: usize,
        epilogue: Epilogue<'_>,
        out: Operand<'_>,
    ) -> Result<()> {
        let (arrays, outputs) =
            ([(&self.matrix).into(), out, x.into()], self.size()[1] / self.groups);
        let is_depthwise = (inputs, outputs) == (1, 1);
        let pack = if is_depthwise {
            pack_for(self.groups, &arrays)
        } else {
            pack_for(outputs, &arrays[..2])
        };
        let (kernel, dtype) = (kernel!("convolve", "math", "ops", "windows"), self.matrix.dtype());
        Grid::over(out, windows, pack)?.run(
            Gpu::of(out, [x, &self.matrix])?,
            kernel,
            &arrays,
            |launch| {
                let launch = launch.with_type("In", x.dtype()).with_type("T", dtype);
                let launch = launch.with_constant("IS_DEPTHWISE", is_depthwise.into());
                epilogue.push(
                    launch.frames(x).array(&self.matrix).sizes([inputs, outputs]),
                    dtype,
                    out,
                )
            },
        )
    }

    /// Takes `[count, groups, terms]` to `[count, outputs]`, in one call of cuBLAS for all groups.
    fn multiply_rows(
        &self,
        rows: &HostArray,
        epilogue: Epilogue<'_>,
        mut out: HostArrayMut<'_>,
    ) -> Result<()> {
        let ([terms, outputs], [_, dtype], count) = (self.size(), self.dtypes(), rows.shape()[0]);
        let width = outputs / self.groups;
        let matrices =
            self.matrix.reshape_in([terms, self.groups, width], Order::C)?.swap_axes(0, 1)?;
        let multiply = |sums: HostArrayMut<'_>| {
            let mut sums = sums
                .into_reshaped_in([count, self.groups, width], Order::C)?
                .into_permuted([1, 0, 2])?;
            self.product(&rows.swap_axes(0, 1)?, &matrices, sums.target().operand())
        };
        if out.dtype() == dtype {
            multiply(out.view_mut())?;
            let out = out.target().operand();
            return epilogue.run(out, out);
        }
        let mut sums = self.gpu.array([count, outputs], dtype)?;
        multiply(sums.view_mut()?)?;
        epilogue.run((&sums).into(), out.target().operand())
    }

    fn product(&self, a: &HostArray, b: &HostArray, c: Operand<'_>) -> Result<()> {
        let gpu = Gpu::of(c, [a, b])?;
        match a.is_empty() {
            true => map::assign(&HostArray::of(0), c),
            false => self.product.run_as(gpu, self.dtypes(), a, b, c),
        }
    }

    /// `x` as a matrix of factors, after one copy at most.
    fn rows(&self, x: &HostArray, count: usize) -> Result<HostArray> {
        let (size, dtype) = ([count, self.size()[0]], self.matrix.dtype());
        match x.dtype() == dtype {
            true => x.reshape_in(size, Order::C),
            false => x.dup_as(dtype)?.reshape_in(size, Order::C),
        }
    }

    fn size(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.matrix.shape()[axis])
    }

    /// Those of the factors and of the sums.
    fn dtypes(&self) -> [DType; 2] {
        [self.matrix.dtype(), self.matrix.dtype().computed_as()]
    }
}

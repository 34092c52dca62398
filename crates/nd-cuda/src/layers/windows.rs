//! Launching the kernels of `windows.cu`, and the two that go between images and their patches.

use std::ops::Range;

use nd_buffer::internal::Operand;
use nd_buffer::{HostArray, HostArrayMut};
use nd_core::internal::AxisWindow;
use nd_core::{DType, Order, Result, bail};

use super::Epilogue;
use crate::Gpu;
use crate::launch::{Kernel, Launch, kernel};

/// The channels that a thread takes where they lie side by side.
const PACK: usize = 4;

/// The steps of an array. One that is never taken may be of any size, and counts as 0.
fn steps(x: Operand<'_>) -> Vec<isize> {
    let axes = x.layout().shape().iter().zip(x.layout().strides());
    axes.map(|(&len, &step)| if len > 1 { step } else { 0 }).collect()
}

/// [`PACK`] if runs of `len` elements along the last axes of these arrays make aligned packs, or else 1.
pub(super) fn pack_for(len: usize, arrays: &[Operand<'_>]) -> usize {
    let is_aligned = |&x: &Operand<'_>| {
        x.address().is_multiple_of(PACK * x.dtype().size())
            && matches!(&steps(x)[..], [outer @ .., 1] if outer.iter().all(|it| it % PACK as isize == 0))
    };
    if len.is_multiple_of(PACK) && arrays.iter().all(is_aligned) { PACK } else { 1 }
}

/// The threads of a launch, each of which takes `pack` channels of one window or pixel.
pub(super) struct Grid<'a> {
    pub windows: &'a [AxisWindow],
    /// The windows or pixels, counted through the batch.
    pub rows: Range<usize>,
    pub channels: usize,
    pub pack: usize,
}

impl<'a> Grid<'a> {
    /// For all of a row-major output, whose channels are last.
    pub(super) fn over(out: Operand<'_>, windows: &'a [AxisWindow], pack: usize) -> Result<Self> {
        let (layout, rank) = (out.layout(), windows.len() + 2);
        if layout.rank() != rank || !layout.is_contiguous(Order::C) {
            bail!(Shape, "the output must be row-major, with {rank} axes");
        }
        let channels = layout.shape()[rank - 1];
        Ok(Self { windows, rows: 0..layout.len() / channels.max(1), channels, pack })
    }

    fn threads(&self) -> usize {
        self.rows.len() * self.channels / self.pack
    }

    /// Starts a launch with its `Windows`, and lets `rest` push all else. The `arrays` are those that
    /// the kernel finds its way through by an `Index`.
    pub(super) fn run(
        &self,
        gpu: &Gpu,
        kernel: &'static Kernel,
        arrays: &[Operand<'_>],
        rest: impl FnOnce(Launch) -> Result<Launch>,
    ) -> Result<()> {
        if !self.windows.iter().all(|axis| axis.is_valid()) {
            bail!(Value, "the windows {:?} are not valid", self.windows);
        }
        let extent = |&x: &Operand<'_>| {
            let reaches = x
                .layout()
                .shape()
                .iter()
                .zip(steps(x))
                .map(|(len, step)| len * step.unsigned_abs());
            reaches.sum::<usize>().max(x.layout().len())
        };
        let reach = |it: &AxisWindow| {
            it.size
                .max(it.span())
                .max(it.reach())
                .max(it.before.unsigned_abs())
                .max(it.stride)
                .max(it.dilation)
        };
        let sizes = arrays
            .iter()
            .map(extent)
            .chain(self.windows.iter().map(|it| reach(it).saturating_mul(4)));
        let is_small =
            sizes.chain([self.rows.end, self.threads()]).all(|it| it <= i32::MAX as usize);
        let mut launch = Launch::new(kernel)
            .with_type("Index", if is_small { DType::I32 } else { DType::I64 })
            .with_constant("AXES", self.windows.len())
            .with_constant("PACK", self.pack)
            .sizes([self.threads(), self.rows.start, self.channels]);
        for &AxisWindow { size, kernel, stride, dilation, before, count } in self.windows {
            launch = launch.sizes([size, kernel, stride, dilation]).steps([before]).sizes([count]);
        }
        rest(launch)?.run(gpu, self.threads())
    }
}

impl Launch {
    /// Pushes the `Frames` of `[batch, space.., channels]`.
    pub(super) fn frames<'a>(self, x: impl Into<Operand<'a>>) -> Self {
        let x = x.into();
        self.array(x).steps(steps(x))
    }
}

pub(super) fn check_shape(
    x: Operand<'_>,
    batch: usize,
    space: impl Iterator<Item = usize>,
    channels: usize,
) -> Result<()> {
    let shape = Vec::from_iter([batch].into_iter().chain(space).chain([channels]));
    if x.layout().shape() != shape {
        bail!(Shape, "the shape {:?} is not {shape:?}", x.layout().shape());
    }
    Ok(())
}

/// The batch size and the channels of images that the `windows` are for.
pub(super) fn measure(x: Operand<'_>, windows: &[AxisWindow]) -> Result<[usize; 2]> {
    let shape = x.layout().shape();
    let [batch, channels] = [shape.first(), shape.last()].map(|it| it.copied().unwrap_or(0));
    check_shape(x, batch, windows.iter().map(|axis| axis.size), channels)
        .map(|()| [batch, channels])
}

/// The windows of `x` with zeros for padding, as `[windows, groups, cells * channels / groups]`.
pub fn patches(x: &HostArray, windows: &[AxisWindow], groups: usize) -> Result<HostArray> {
    let count = windows
        .iter()
        .fold(measure(x.into(), windows)?[0], |all, axis| all.saturating_mul(axis.count));
    some_patches(x, windows, groups, 0..count, x.dtype())
}

/// Some `rows` of [`patches`], as `dtype`.
pub(super) fn some_patches(
    x: &HostArray,
    windows: &[AxisWindow],
    groups: usize,
    rows: Range<usize>,
    dtype: DType,
) -> Result<HostArray> {
    let (gpu, [_, channels]) = (Gpu::of(x.into(), [])?, measure(x.into(), windows)?);
    let cells = windows.iter().fold(1usize, |all, axis| all.saturating_mul(axis.kernel));
    let Some(inputs) = channels.checked_div(groups).filter(|it| it * groups == channels) else {
        bail!(Shape, "{channels} channels do not make {groups} groups");
    };
    let out = gpu.array([rows.len(), groups, cells.saturating_mul(inputs)], dtype)?;
    let grid = Grid { windows, rows, channels, pack: pack_for(inputs, &[x.into()]) };
    grid.run(gpu, kernel!("patches", "windows"), &[x.into(), (&out).into()], |launch| {
        let launch = launch.with_type("In", x.dtype()).with_type("Out", dtype);
        Ok(launch.frames(x).array(&out).sizes([cells, inputs]))
    })?;
    Ok(out)
}

/// Adds each of `[batch, windows.., cells.., channels]` to the pixel that it lies over. Both sides are
/// `f32`, or both `f64`.
pub fn sum_patches(
    patches: &HostArray,
    windows: &[AxisWindow],
    mut out: HostArrayMut<'_>,
) -> Result<()> {
    sum_patches_then(patches, windows, Epilogue::default(), out.target().operand())
}

pub(super) fn sum_patches_then(
    patches: &HostArray,
    windows: &[AxisWindow],
    epilogue: Epilogue<'_>,
    out: Operand<'_>,
) -> Result<()> {
    let (gpu, [batch, channels]) = (Gpu::of(out, [patches])?, measure(out, windows)?);
    let space = windows.iter().map(|axis| axis.count).chain(windows.iter().map(|axis| axis.kernel));
    check_shape(patches.into(), batch, space, channels)?;
    // The steps of the cells come after the others.
    let mut steps = steps(patches.into());
    steps[1 + windows.len()..].rotate_right(1);
    let grid = Grid::over(out, windows, pack_for(channels, &[patches.into(), out]))?;
    grid.run(gpu, kernel!("sum_patches", "math", "ops", "windows"), &[patches.into()], |launch| {
        let launch = launch.with_type("T", patches.dtype()).array(patches);
        epilogue.push(launch.steps(steps), patches.dtype(), out)
    })
}

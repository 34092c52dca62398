//! Gathering and scattering along one axis.
//!
//! The indices are checked first, which waits for the GPU.

use nd_buffer::HostArray;
use nd_buffer::internal::{Input, Operand, Target};
use nd_core::internal::{AxisSet, BinaryOp, Indexing, LoopNest, ReduceOp};
use nd_core::{DType, Layout, Order, Result, bail, s};

use crate::launch::{Launch, kernel, moved_as};
use crate::sort::{Sorted, sorted};
use crate::{Gpu, binary, reduce, scan};

/// A scatter merges 2 to this power of an element's updates at a time.
const FAN_BITS: usize = 8;

/// The axis, and the indices in a shape of this rank, which broadcasts on the other axes.
fn with_rank(indexing: Indexing, indices: &HostArray, rank: usize) -> Result<(usize, HostArray)> {
    match indexing {
        Indexing::Elements(axis) => Ok((axis, indices.clone())),
        Indexing::Slices(axis) => {
            let mut shape = vec![1; rank];
            shape[axis] = indices.len();
            Ok((axis, indices.reshape_in(shape, Order::C)?))
        }
    }
}

/// Checks the indices, and returns the layout of `dense`, which has a row-major element for each
/// one that they pick.
fn picked(
    gpu: &Gpu,
    array: &Layout,
    axis: usize,
    indices: &HostArray,
    dense: &Layout,
) -> Result<Layout> {
    let mut shape = array.shape().to_vec();
    let size = std::mem::replace(&mut shape[axis], indices.shape()[axis]) as i64;
    let layout = Layout::dense(shape, Order::C)?;
    if layout.len() != dense.len()
        || !dense.is_contiguous(Order::C)
        || indices.dtype() != DType::I64
    {
        bail!(Shape, "{:?} does not hold what the indices pick", dense.shape());
    }
    if !indices.is_empty() {
        let (mut ends, all) = (gpu.array(2, DType::I64)?, AxisSet::new(.., indices.rank())?);
        for (i, op) in [ReduceOp::Min, ReduceOp::Max].into_iter().enumerate() {
            reduce(op, 0, indices, all, ends.view_mut()?.into_slice(s![i])?.target())?;
        }
        if let Some(index) =
            ends.to_vec::<i64>()?.into_iter().find(|index| !(-size..size).contains(index))
        {
            bail!(Index, "index {index} is out of range for an axis of size {size}");
        }
    }
    Ok(layout)
}

/// Copies the picked elements of `x` into `out`, which is row-major and of its dtype.
pub fn gather(
    indexing: Indexing,
    indices: &HostArray,
    x: &HostArray,
    out: Target<'_>,
) -> Result<()> {
    let (axis, ref indices) = with_rank(indexing, indices, x.rank())?;
    let (gpu, out) = (Gpu::of(out.operand(), [x, indices])?, out.operand());
    let picked = picked(gpu, x.layout(), axis, indices, out.layout())?;
    if picked.is_empty() {
        return Ok(());
    }
    let (spread, strides) = (indices.layout().broadcast_to(picked.shape())?, x.layout().strides());
    let steps = |i: usize| [if i == axis { 0 } else { strides[i] }, spread.strides()[i]];
    let nest = LoopNest::logical((0..x.rank()).map(|i| (picked.shape()[i], steps(i))));
    Launch::new(kernel!("gather"))
        .with_type("T", moved_as(x.dtype()))
        .array(x)
        .array(indices)
        .array(out)
        .steps([x.shape()[axis] as isize, strides[axis]])
        .walk("LOOPS", nest.loops())
        .run(gpu, picked.len())
}

/// Replaces each picked element of `out` with its update, or with `op` of itself and that, in order.
/// Long runs of floats that go to one element are summed in parts. `updates` is row-major and of `out`'s dtype.
pub fn scatter(
    op: Option<BinaryOp>,
    indexing: Indexing,
    indices: &HostArray,
    updates: &HostArray,
    out: Target<'_>,
) -> Result<()> {
    let (axis, ref indices) = with_rank(indexing, indices, out.operand().layout().rank())?;
    let (gpu, out) = (Gpu::of(out.operand(), [indices, updates])?, out.operand());
    let picked = picked(gpu, out.layout(), axis, indices, updates.layout())?;
    if picked.is_empty() {
        return Ok(());
    }
    let (lanes, size) =
        (indices.swap_axes(axis, -1)?, HostArray::of(out.layout().shape()[axis] as i64));
    let mut keys = gpu.array(lanes.shape(), DType::I64)?;
    binary(BinaryOp::FloorMod, DType::I64, Input::Array(&lanes), &size, keys.target()?)?;
    let Sorted { values: keys, indices: sources } = sorted(gpu, (&keys).into(), false, true)?;

    let (spread, strides) =
        (keys.layout().swap_axes(axis, -1)?.broadcast_to(picked.shape())?, out.layout().strides());
    let (len, mut others) = (picked.shape()[axis], picked.shape().to_vec());
    others[axis] = 1;
    let lanes = Layout::dense(others, Order::C)?;
    let merge = match op {
        Some(BinaryOp::Sub) => Some(BinaryOp::Add),
        Some(BinaryOp::Add | BinaryOp::Minimum | BinaryOp::Maximum) => op,
        // The order of a product of floats decides whether it overflows.
        Some(BinaryOp::Mul) if out.dtype().is_integer() => op,
        _ => None,
    };
    let levels = if merge.is_some() { len.ilog2() as usize / FAN_BITS } else { 0 };
    let totals = (levels > 0).then(|| gpu.array([2 * (len >> FAN_BITS), lanes.len()], out.dtype()));
    let totals = totals.transpose()?;
    let code = |op: Option<BinaryOp>| op.map_or("b".into(), |op| format!("op_{op}(a, b)"));
    let launch = Launch::new(kernel!("scatter", "ops"))
        .with_type("T", if op.is_some() { out.dtype() } else { moved_as(out.dtype()) })
        .line(format_args!("inline T update(T a, T b) {{ return {}; }}", code(op)))
        .line(format_args!("inline T merge(T a, T b) {{ return {}; }}", code(merge)))
        .with_constant("IS_ASSIGNED", op.is_none().into())
        .with_constant("FAN_BITS", FAN_BITS)
        .array(out)
        .array(updates)
        .array(&keys)
        .optional(sources.as_ref())
        .optional(totals.as_ref())
        .steps([len as isize, strides[axis], picked.strides()[axis], lanes.len() as isize]);
    (1..=levels).map(|level| level * FAN_BITS).chain([0]).try_for_each(|bits| {
        let nest = LoopNest::logical((0..picked.rank()).map(|i| match i == axis {
            true => (len >> bits, [0, 0, 1 << bits, 1 << bits, 0]),
            false => {
                let steps =
                    [strides[i], picked.strides()[i], spread.strides()[i], 0, lanes.strides()[i]];
                (picked.shape()[i], steps)
            }
        }));
        launch
            .clone()
            .sizes([bits])
            .walk("LOOPS", nest.loops())
            .run(gpu, (len >> bits) * lanes.len())
    })
}

/// The row-major `i64` positions of the true elements. Their number is fetched, which waits for
/// the GPU.
pub fn true_positions(mask: &HostArray) -> Result<HostArray> {
    let gpu = Gpu::of(Operand::from(mask), [])?;
    let mask = mask.cast(DType::Bool)?.to_contiguous(Order::C)?.reshape_in(mask.len(), Order::C)?;
    let mut counts = gpu.array(mask.len(), DType::I64)?;
    if mask.is_empty() {
        return Ok(counts);
    }
    scan(ReduceOp::Sum, &mask, 0, counts.target()?)?;
    let positions = gpu.array(counts.get([-1])?.to::<u64>()? as usize, DType::I64)?;
    let launch = Launch::new(kernel!("positions")).array(&mask).array(&counts).array(&positions);
    launch.sizes([mask.len()]).run(gpu, mask.len()).map(|()| positions)
}

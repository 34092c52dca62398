//! The ops that only move elements, and reading the axes and sizes that they are given.

use nd_buffer::HostArray;
use nd_core::{DType, INFER, MAX_RANK, Result, SliceItem, SliceRange, bail, error};
use nd_ops::{NdArray, PadMode};

use super::op::{Masks, Op};

/// A broadcast constant costs a file nothing, however long it is.
const LONGEST_LIST: usize = 1 << 16;
/// Each part of an uneven split reads the lengths of all.
const MOST_UNEVEN_PARTS: usize = 4096;

impl Op {
    /// Whether the result is a view of the first input.
    pub(super) fn is_view(&self) -> bool {
        use Op::*;
        matches!(self, Reshape | ExpandDims | Squeeze(_) | Permute | Reverse | BroadcastTo | Slice)
            || matches!(self, StridedSlice(_) | Unstack { .. } | Split { .. })
    }

    pub(super) fn arrange(&self, inputs: &[NdArray]) -> Result<NdArray> {
        match (self, inputs) {
            (Self::Shape, [x]) => {
                Ok(x.shape().iter().map(|&size| size as i64).collect::<Vec<_>>().into())
            }
            (Self::Reshape, [x, shape]) => reshape(x, &axes(shape)?),
            (Self::ExpandDims, [x, axis]) => x.expand_dims(one_axis(axis)?),
            (Self::Squeeze(axes), [x]) if axes.is_empty() => x.squeeze_all(),
            (Self::Squeeze(axes), [x]) => x.squeeze(distinct(axes, x.rank())?),
            (Self::Permute, [x]) => Ok(x.transpose()),
            (Self::Permute, [x, order]) => x.permute(axes(order)?),
            (Self::Reverse, [x, list]) => x.flip(axes(list)?),
            (Self::BroadcastTo, [x, shape]) => x.broadcast_to(sizes(shape)?),
            (Self::Slice, [x, begin, size]) => slice(x, &sizes(begin)?, &axes(size)?),
            (Self::StridedSlice(masks), [x, begin, end, strides]) => {
                x.slice(&masks.items(&axes(begin)?, &axes(end)?, &axes(strides)?)?)
            }
            (&Self::Unstack { axis, index, count }, [x]) => {
                if x.shape()[axis_of(axis, x.rank())?] != count {
                    bail!(Shape, "axis {axis} of {:?} does not have {count} positions", x.shape());
                }
                x.move_axis(axis, 0)?.slice(&[index.into()])
            }
            (&Self::Split { index, count }, [x, axis, lengths @ ..]) => {
                split(x, axis_of(one_axis(axis)?, x.rank())?, index, count, lengths.first())
            }
            (Self::Concat, [arrays @ .., axis]) => NdArray::concat(arrays, one_axis(axis)?),
            (Self::Stack { axis }, arrays) => NdArray::stack(arrays, *axis),
            (Self::Tile, [x, counts]) if counts.len() == x.rank() => x.tile(sizes(counts)?),
            (Self::Tile, [x, counts]) => {
                bail!(Shape, "{} counts do not match the shape {:?}", counts.len(), x.shape())
            }
            (Self::Pad(mode), [x, widths]) => x.pad(&pairs(widths)?, *mode),
            (Self::Pad(_), [x, widths, value]) => {
                x.pad(&pairs(widths)?, PadMode::Constant(HostArray::from(value.clone()).item()?))
            }
            (Self::Gather, [x, indices, axis]) => {
                // `take` would count these from the end.
                if indices.less(0)?.any(..)?.item::<bool>()? {
                    bail!(Index, "the index {} is negative", indices.min(..)?);
                }
                x.take(indices, one_axis(axis)?)
            }
            (Self::Range, [start, limit, step]) if start.dtype().is_float() => {
                let [from, to, step] =
                    [start, limit, step].map(|x| x.cast(DType::F64)?.item::<f64>());
                NdArray::arange(from?, to?, step?, start.dtype())
            }
            (Self::Range, [start, limit, step]) => {
                NdArray::arange(one_axis(start)?, one_axis(limit)?, one_axis(step)?, start.dtype())
            }
            _ => bail!(Format, "it cannot have {} inputs", inputs.len()),
        }
    }
}

/// A list of integers that may be negative.
pub(crate) fn axes(list: &NdArray) -> Result<Vec<isize>> {
    if !list.dtype().is_integer() || list.len() > LONGEST_LIST {
        bail!(Value, "expected a few integers, but got {} {:?}", list.dtype(), list.shape());
    }
    Ok(list.cast_checked(DType::I64)?.iter::<i64>()?.map(|value| value as isize).collect())
}

pub(crate) fn one_axis(axis: &NdArray) -> Result<isize> {
    match axes(axis)?[..] {
        [axis] => Ok(axis),
        ref list => bail!(Value, "expected one integer, but got {}", list.len()),
    }
}

pub(crate) fn axis_of(axis: isize, rank: usize) -> Result<usize> {
    let from_start = if axis < 0 { rank.checked_add_signed(axis) } else { Some(axis as usize) };
    from_start
        .filter(|&axis| axis < rank)
        .ok_or_else(|| error!(Index, "rank {rank} has no axis {axis}"))
}

/// The axes in ascending order, each once.
pub(super) fn distinct(axes: &[isize], rank: usize) -> Result<Vec<usize>> {
    let mut axes = axes.iter().map(|&axis| axis_of(axis, rank)).collect::<Result<Vec<_>>>()?;
    axes.sort_unstable();
    axes.dedup();
    Ok(axes)
}

fn size_of(size: isize) -> Result<usize> {
    usize::try_from(size).map_err(|_| error!(Value, "the size {size} is negative"))
}

pub(super) fn sizes(list: &NdArray) -> Result<Vec<usize>> {
    axes(list)?.into_iter().map(size_of).collect()
}

pub(super) fn pairs(list: &NdArray) -> Result<Vec<(usize, usize)>> {
    if !matches!(list.shape(), [_, 2]) {
        bail!(Shape, "widths of shape {:?} are not pairs", list.shape());
    }
    Ok(sizes(list)?.chunks(2).map(|pair| (pair[0], pair[1])).collect())
}

fn reshape(x: &NdArray, shape: &[isize]) -> Result<NdArray> {
    // Beside a 0, TensorFlow works out the open size from the sizes that are not 0.
    let open = match shape.contains(&0) && shape.iter().filter(|&&size| size == -1).count() == 1 {
        true => {
            let given = shape.iter().filter(|&&size| size > 0).map(|&size| size as usize);
            let own = x.shape().iter().copied().filter(|&size| size > 0);
            own.fold(1, usize::saturating_mul) / given.fold(1, usize::saturating_mul)
        }
        false => INFER,
    };
    let size = |&size: &isize| if size == -1 { Ok(open) } else { size_of(size) };
    x.reshape(shape.iter().map(size).collect::<Result<Vec<_>>>()?)
}

fn slice(x: &NdArray, begin: &[usize], size: &[isize]) -> Result<NdArray> {
    let outside = || error!(Index, "{size:?} from {begin:?} is not within {:?}", x.shape());
    if [begin.len(), size.len()] != [x.rank(); 2] {
        return Err(outside());
    }
    let item = |((&begin, &size), &whole): ((&usize, &isize), &usize)| {
        let end = if size == -1 { whole } else { begin + size_of(size)? };
        (begin <= end && end <= whole).then(|| (begin..end).into()).ok_or_else(outside)
    };
    x.slice(&begin.iter().zip(size).zip(x.shape()).map(item).collect::<Result<Vec<_>>>()?)
}

fn split(
    x: &NdArray,
    axis: usize,
    index: usize,
    count: usize,
    lengths: Option<&NdArray>,
) -> Result<NdArray> {
    let whole = x.shape()[axis];
    if lengths.is_some_and(|lengths| lengths.len() > MOST_UNEVEN_PARTS) {
        bail!(Limit, "an uneven split has at most {MOST_UNEVEN_PARTS} parts");
    }
    let (start, len) = match lengths.map(axes).transpose()? {
        None if whole.is_multiple_of(count) => (index * (whole / count), whole / count),
        None => bail!(Shape, "axis {axis} of {:?} does not make {count} equal parts", x.shape()),
        Some(lengths) => {
            let total = |lengths: &[usize]| {
                lengths.iter().fold(0, |sum: usize, &len| sum.saturating_add(len))
            };
            let known: Vec<_> = lengths.iter().map(|&len| len.max(0) as usize).collect();
            let rest = whole.saturating_sub(total(&known));
            let len = |&len: &isize| if len == -1 { Ok(rest) } else { size_of(len) };
            let all = lengths.iter().map(len).collect::<Result<Vec<_>>>()?;
            if all.len() != count || total(&all) != whole {
                bail!(Shape, "{lengths:?} are not {count} parts of axis {axis} of {:?}", x.shape());
            }
            (total(&all[..index]), all[index])
        }
    };
    let mut items = vec![SliceItem::from(..); axis];
    items.push((start..start + len).into());
    x.slice(&items)
}

impl Masks {
    fn items(self, begin: &[isize], end: &[isize], strides: &[isize]) -> Result<Vec<SliceItem>> {
        if begin.len() > MAX_RANK || [end.len(), strides.len()] != [begin.len(); 2] {
            bail!(Shape, "{begin:?}, {end:?} and {strides:?} are no slice");
        }
        let item = |i: usize| {
            let has = |mask: i64| mask >> i & 1 == 1;
            let range: SliceRange = match (has(self.begin), has(self.end)) {
                _ if has(self.ellipsis) => return SliceItem::Ellipsis,
                _ if has(self.new_axis) => return SliceItem::NewAxis,
                _ if has(self.shrink) => return SliceItem::Index(begin[i]),
                (false, false) => (begin[i]..end[i]).into(),
                (false, true) => (begin[i]..).into(),
                (true, false) => (..end[i]).into(),
                (true, true) => (..).into(),
            };
            SliceItem::Range(range.step_by(strides[i]))
        };
        Ok((0..begin.len()).map(item).collect())
    }
}

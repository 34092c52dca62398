//! The ops that show a part of their first input.

use nd_core::internal::resolve_axis;
use nd_core::{DType, MAX_RANK, Result, SliceItem, SliceRange, bail, error};
use nd_ops::NdArray;

use super::settings::{one_integer, size_of, sizes};
use super::{Cost, Rules, integers, miscounted, take};
use crate::Dim;
use crate::fact::{Facts, unknown};

/// Each part of an uneven split reads the lengths of all.
const MOST_UNEVEN_PARTS: usize = 4096;

#[derive(Clone, Debug)]
pub enum Slicing {
    /// x, begin, size with -1 for the rest.
    Slice,
    /// x, begin, end, strides.
    StridedSlice(Masks),
    /// x, which has `count` positions along `axis`.
    Unstack { axis: isize, index: usize, count: usize },
    /// x, axis, and the lengths unless the `count` parts are equal.
    Split { index: usize, count: usize },
}

/// Bit `i` of each is about item `i` of a strided slice.
#[derive(Clone, Copy, Debug)]
pub struct Masks {
    /// The begin is left open.
    pub begin: i64,
    pub end: i64,
    pub ellipsis: i64,
    pub new_axis: i64,
    /// The begin is an index.
    pub shrink: i64,
}

impl Rules for Slicing {
    fn dtype(&self, inputs: Facts<'_>) -> Option<DType> {
        inputs.dtype(0)
    }

    fn shape(&self, inputs: Facts<'_>) -> Result<Vec<Dim>> {
        let mut x = inputs.shape(0)?.to_vec();
        match *self {
            Self::Slice => {
                for ((dim, begin), size) in x.iter_mut().zip(inputs.list(1)?).zip(inputs.list(2)?) {
                    *dim = if size == Dim::Fixed(-1) { &*dim - begin } else { size };
                }
            }
            Self::StridedSlice(masks) => {
                x = masks.sliced(&x, [inputs.list(1)?, inputs.list(2)?, inputs.list(3)?])?;
            }
            Self::Unstack { axis, .. } => _ = x.remove(resolve_axis(axis, x.len())?),
            Self::Split { count, .. } if inputs.len() == 2 => {
                let axis = inputs.axis(1, x.len())?;
                x[axis] = x[axis].div_floor(count);
            }
            Self::Split { index, count } => {
                check_part_count(count)?;
                let (axis, lengths) = (inputs.axis(1, x.len())?, inputs.list(2)?);
                x[axis] = match lengths.get(index).ok_or_else(unknown)? {
                    Dim::Fixed(-1) => &x[axis] - (lengths.iter().sum::<Dim>() + 1),
                    length => length.clone(),
                };
            }
        }
        Ok(x)
    }

    fn is_setting(&self, index: usize, _: usize) -> bool {
        index > 0
    }

    fn mixes(&self, _: Facts<'_>, _: usize, _: usize) -> bool {
        // An open axis keeps its size only if it is taken whole and in order.
        false
    }

    fn cost(&self, _: &[NdArray], _: &[usize]) -> Cost {
        Cost::VIEW
    }

    fn eval(&self, inputs: &[NdArray]) -> Result<NdArray> {
        match *self {
            Self::Slice => {
                take(inputs).and_then(|[x, begin, size]| slice(x, &sizes(begin)?, &integers(size)?))
            }
            Self::StridedSlice(masks) => {
                let [x, begin, end, strides] = take(inputs)?;
                x.slice(&masks.items([integers(begin)?, integers(end)?, integers(strides)?])?)
            }
            Self::Unstack { axis, index, count } => {
                let [x] = take(inputs)?;
                if x.shape()[resolve_axis(axis, x.rank())?] != count {
                    bail!(Shape, "axis {axis} of {:?} does not have {count} positions", x.shape());
                }
                x.move_axis(axis, 0)?.slice(&[index.into()])
            }
            Self::Split { index, count } => match inputs {
                [x, axis, lengths @ ..] => split(
                    x,
                    resolve_axis(one_integer(axis)?, x.rank())?,
                    index,
                    count,
                    lengths.first(),
                ),
                _ => Err(miscounted(inputs)),
            },
        }
    }
}

fn check_part_count(count: usize) -> Result<()> {
    if count > MOST_UNEVEN_PARTS {
        bail!(Limit, "an uneven split has at most {MOST_UNEVEN_PARTS} parts");
    }
    Ok(())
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
    if index >= count {
        bail!(Index, "{count} parts have no part {index}");
    }
    let whole = x.shape()[axis];
    check_part_count(lengths.map_or(0, NdArray::len))?;
    let (start, len) = match lengths.map(integers).transpose()? {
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
    fn items(self, [begin, end, strides]: [Vec<isize>; 3]) -> Result<Vec<SliceItem>> {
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

    /// The shape of the slice of `x`.
    fn sliced(self, x: &[Dim], lists: [Vec<Dim>; 3]) -> Result<Vec<Dim>> {
        // What kind an item is does not depend on its numbers, so any will do for an open one.
        let numbers =
            |list: &Vec<Dim>| list.iter().map(|it| it.integer().unwrap_or(1) as _).collect();
        let (items, [begin, end, strides]) = (self.items(lists.each_ref().map(numbers))?, lists);
        let takes_axis = |it: &&SliceItem| matches!(it, SliceItem::Index(_) | SliceItem::Range(_));
        let spare = x.len().checked_sub(items.iter().filter(takes_axis).count());
        let (spare, mut axes, mut shape) = (spare.ok_or_else(unknown)?, x.iter(), Vec::new());
        for (i, &item) in items.iter().enumerate() {
            match item {
                SliceItem::Ellipsis => shape.extend(axes.by_ref().take(spare).cloned()),
                SliceItem::NewAxis => shape.push(Dim::Fixed(1)),
                SliceItem::Index(_) => _ = axes.next(),
                _ => {
                    let size = axes.next().ok_or_else(unknown)?;
                    let bound = |mask: i64, dim| (mask >> i & 1 == 0).then_some(dim);
                    let (begin, end) = (bound(self.begin, &begin[i]), bound(self.end, &end[i]));
                    let is_whole = strides[i] == 1
                        && begin.is_none_or(|begin| *begin == 0)
                        && end.is_none_or(|end| end == size);
                    let mut numbers = [begin, end, Some(&strides[i])].into_iter().flatten();
                    shape.push(match size.fixed() {
                        _ if is_whole => size.clone(),
                        Some(size) if numbers.all(|dim| dim.integer().is_some()) => {
                            NdArray::scalar(false).broadcast_to(size)?.slice(&[item])?.len().into()
                        }
                        // The first or the last position, of an axis that is taken not to be empty.
                        _ if strides[i] == 1
                            && matches!(
                                (begin, end),
                                (None | Some(Dim::Fixed(0)), Some(Dim::Fixed(1)))
                                    | (Some(Dim::Fixed(-1)), None)
                            ) =>
                        {
                            Dim::Fixed(1)
                        }
                        _ => Dim::Unknown,
                    });
                }
            }
        }
        Ok(shape.into_iter().chain(axes.cloned()).collect())
    }
}

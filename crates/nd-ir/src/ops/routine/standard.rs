//! The routines that several formats have.

use nd_core::internal::resolve_axis;
use nd_core::{DType, Ellipsis, MAX_RANK, NewAxis, Result, bail, error, s};
use nd_ops::{NdArray, Scatter, base, einsum};

use super::Routine;
use crate::Dim;
use crate::fact::{Facts, unknown};
use crate::ops::settings::{one_integer, sizes};

#[derive(Clone, Debug)]
pub enum Standard {
    /// y, x.
    Atan2,
    /// a, b. The remainder has the sign of a.
    Remainder,
    /// x, axis. With `is_exclusive`, an element does not count for its own place.
    Cumulative { is_product: bool, is_exclusive: bool, is_reversed: bool },
    /// The operands. The equation names the result's axes.
    Einsum(String),
    /// x, and indices whose last axis has one for each of the first axes of x.
    GatherNd,
    /// x, indices, axis. So many first axes of x and of the indices go together.
    GatherBatched(isize),
    /// Indices as for `GatherNd`, the slices to add there, and the shape of an array of zeros.
    ScatterNd,
    /// x. The result has the `i64` position of each element that is not 0, as a row.
    NonZero,
    /// Indices, depth, the value at an index, the value elsewhere.
    OneHot { axis: isize },
    /// x, lengths.
    ReverseSequence { step_axis: isize, batch_axis: isize },
    /// x, k. The greatest along the last axis, in order, and their indices in this dtype.
    TopK(DType),
}

impl Standard {
    pub fn routine(self) -> Result<Routine> {
        let routine = match self {
            Self::Atan2 => Routine::new("*,* -> *", |[y, x]| y.atan2(x)),
            Self::Remainder => Routine::new("*,* -> *", |[a, b]| a.try_rem(b)),
            Self::Cumulative { is_product, is_exclusive, is_reversed } => {
                Routine::new("+,_ -> +", move |[x, axis]| {
                    let axis = resolve_axis(one_integer(axis)?, x.rank())?;
                    let turned = |x: NdArray| if is_reversed { x.flip(axis) } else { Ok(x) };
                    let x = turned(x.clone())?;
                    turned(match (is_product, is_exclusive) {
                        (false, false) => x.cumsum(axis),
                        (false, true) => x.cumsum_exclusive(axis),
                        (true, false) => x.cumprod(axis),
                        (true, true) => x.cumprod_exclusive(axis),
                    }?)
                })
            }
            Self::Einsum(ref equation) => {
                let equation = equation.clone();
                Routine::of_all(&signature_of(&equation)?, move |all| einsum(&equation, all))
            }
            Self::GatherNd => Routine::new("_,+d -> _", |[x, at]| base::gather_nd(x, at)),
            Self::GatherBatched(count) => Routine::new("_,_,_ -> _", move |[x, at, axis]| {
                gather_batched(x, at, count, one_integer(axis)?)
            }),
            Self::ScatterNd => Routine::new("+d,_,=~ -> ~:1", |[at, slices, shape]| {
                scatter_nd(at, slices, &sizes(shape)?)
            }),
            Self::NonZero => Routine::new("_ -> ??:i64", |[x]| x.cast(DType::Bool)?.argwhere()),
            Self::OneHot { axis } => Routine::new("+,=d,, -> _:2", move |[at, depth, on, off]| {
                let places = NdArray::arange(0, one_integer(depth)?, 1, DType::I64)?;
                let is_on = at.cast(DType::I64)?.slice(s![Ellipsis, NewAxis])?.equal(places)?;
                is_on.move_axis(-1, axis)?.select(on, off)
            }),
            Self::ReverseSequence { step_axis, batch_axis } => {
                Routine::new("+,n -> +", move |[x, lengths]| {
                    base::reverse_sequence(x, lengths, step_axis, batch_axis)
                })
            }
            Self::TopK(dtype) => Routine::new(&format!("+n,=k -> +k,+k:{dtype}"), move |[x, k]| {
                let (values, indices) = x.top_k(sizes(k)?[0], -1)?;
                Ok((values, indices.cast_checked(dtype)?))
            }),
        };
        Ok(Routine { standard: Some(self), ..routine })
    }

    /// The shape of the result, for those whose signature cannot tell it.
    pub(super) fn shape(&self, inputs: Facts<'_>) -> Option<Result<Vec<Dim>>> {
        let shape = || {
            let mut x = inputs.shape(0)?.to_vec();
            let part = |part: Option<&[Dim]>| part.map(Vec::from).ok_or_else(unknown);
            match *self {
                Self::GatherNd => {
                    let (depth, outer) = inputs.shape(1)?.split_last().ok_or_else(unknown)?;
                    x = [outer.to_vec(), part(x.get(depth.value()?..))?].concat();
                }
                Self::GatherBatched(count) => {
                    let (at, axis) = (inputs.shape(1)?, inputs.axis(2, x.len())?);
                    x.splice(axis..=axis, part(at.get(batch_axes(count, at.len())?..))?);
                }
                Self::OneHot { axis } => {
                    let depth = part(inputs.list(1)?.get(..1))?.remove(0);
                    x.insert(resolve_axis(axis, x.len() + 1)?, depth);
                }
                _ => x = vec![Dim::Unknown, x.len().into()],
            }
            Ok(x)
        };
        matches!(
            self,
            Self::GatherNd | Self::GatherBatched(_) | Self::OneHot { .. } | Self::NonZero
        )
        .then(shape)
    }
}

/// An equation is its own signature. Its work has every axis once.
fn signature_of(equation: &str) -> Result<String> {
    let text = equation.replace(' ', "").replace("...", "*");
    let is_plain = |side: &str| side.chars().all(|it| it.is_ascii_alphabetic() || it == '*');
    let is_operand = |side: &str| is_plain(side) && side.matches('*').count() < 2;
    let (operands, _) = (text.split_once("->"))
        .filter(|(operands, result)| operands.split(',').chain([*result]).all(is_operand))
        .filter(|_| text.len() < 64 * MAX_RANK && !equation.contains('*'))
        .ok_or_else(|| error!(Format, "{equation:?} is no equation with an arrow"))?;
    let signs = std::collections::BTreeSet::from_iter(operands.chars().filter(|&it| it != ','));
    Ok(format!("{text}@{}", String::from_iter(signs)))
}

fn scatter_nd(at: &NdArray, slices: &NdArray, shape: &[usize]) -> Result<NdArray> {
    let (outer, depth) = (&at.shape()[..at.rank() - 1], at.shape()[at.rank() - 1]);
    let parts = shape.split_at_checked(depth).filter(|it| slices.shape() == [outer, it.1].concat());
    let Some((indexed, rest)) = parts else {
        bail!(Shape, "{:?} at indices of {:?} do not fit {shape:?}", slices.shape(), at.shape());
    };
    let count: usize = indexed.iter().product();
    let rows = base::gather_nd(&NdArray::arange(0, count, 1, DType::I64)?.reshape(indexed)?, at)?;
    let mut sums = NdArray::zeros([&[count], rest].concat(), slices.dtype())?;
    let how = if slices.dtype() == DType::Bool { Scatter::Max } else { Scatter::Add };
    sums.view_mut()?.scatter(how, &rows, slices, 0)?;
    sums.reshape(shape)
}

/// A negative `count` is short of the indices' `rank`.
fn batch_axes(count: isize, rank: usize) -> Result<usize> {
    if count == rank as isize { Ok(rank) } else { resolve_axis(count, rank) }
}

fn gather_batched(x: &NdArray, at: &NdArray, count: isize, axis: isize) -> Result<NdArray> {
    let (count, axis) = (batch_axes(count, at.rank())?, resolve_axis(axis, x.rank())?);
    let (batch, picked) = at.shape().split_at(count);
    if axis < count || !x.shape().starts_with(batch) {
        bail!(Shape, "indices of {:?} do not share {count} axes with {:?}", at.shape(), x.shape());
    } else if at.less(0)?.any(..)?.item()? {
        bail!(Index, "the index {} is negative", at.min(..)?);
    }
    let (before, after) = (&x.shape()[..axis], &x.shape()[axis + 1..]);
    let mut shape = vec![1; x.rank()];
    shape[..count].copy_from_slice(batch);
    shape[axis] = picked.iter().product();
    let at = at.reshape(&shape[..])?.broadcast_to([before, &[shape[axis]], after].concat())?;
    x.take_along(&at, axis)?.reshape([before, picked, after].concat())
}

//! The routines that several formats have.

use nd_core::internal::resolve_axis;
use nd_core::{DType, Ellipsis, MAX_RANK, NewAxis, Result, bail, error, s};
use nd_ops::nn::Activation;
use nd_ops::rnn::{self, Gate, LstmState, Mask, ResetGate};
use nd_ops::{NdArray, Scatter, base, einsum, image};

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
    Cumulative {
        is_product: bool,
        is_exclusive: bool,
        is_reversed: bool,
    },
    /// The operands. The equation names the result's axes.
    Einsum(String),
    /// x, and indices whose last axis has one for each of the first axes of x.
    GatherNd,
    /// x, indices, axis. So many first axes of x and of the indices go together.
    GatherBatched(isize),
    /// Indices as for `GatherNd`, the slices to add there, and the shape of an array of zeros.
    ScatterNd,
    /// Sequence, first output, the weights of each, bias. The blocks are reset, update and candidate, and the
    /// reset comes after the product.
    Gru,
    Lstm(FullLstm),
    /// Boxes, scores, the most to keep, the limits of the overlap and of the score. It gives `i64` indices.
    NonMaxSuppression,
    /// x. The result has the `i64` position of each element that is not 0, as a row.
    NonZero,
    /// Indices, depth, the value at an index, the value elsewhere.
    OneHot {
        axis: isize,
    },
    /// x, lengths.
    ReverseSequence {
        step_axis: isize,
        batch_axis: isize,
    },
    /// x, k. The greatest along the last axis, in order, and their indices in this dtype.
    TopK(DType),
}

/// An LSTM with more settings than [`Recurrent::Lstm`](crate::ops::Recurrent), and weights that may be
/// computed. It has the same inputs and results, but the length of each sequence in place of a mask.
#[derive(Clone, Debug)]
pub struct FullLstm {
    /// Of the gates, the candidate and the output.
    pub activations: [Activation; 3],
    /// Of the cell, if it is above 0.
    pub limit: f64,
    pub has_peepholes: bool,
}

impl FullLstm {
    /// Of the blocks in the weights.
    pub const GATES: [Gate; 4] = [Gate::Input, Gate::Forget, Gate::Candidate, Gate::Output];

    fn eval(&self, all: &[NdArray]) -> Result<Vec<NdArray>> {
        let [gates, candidate, output] = self.activations.clone();
        let lstm = rnn::Lstm::new(&all[3], &all[4], Some(&all[5]), Self::GATES)?;
        let lstm = lstm.activations(gates, candidate, output);
        let (lstm, lengths) = match &all[6..] {
            [a, b, c, rest @ ..] if self.has_peepholes => (lstm.peepholes(a, b, c)?, rest.first()),
            rest => (lstm, rest.first()),
        };
        let lstm = if self.limit > 0.0 { lstm.cell_limit(self.limit) } else { lstm };
        let mask =
            |lengths: &NdArray| base::sequence_mask(&lengths.cast(DType::I64)?, all[0].shape()[0]);
        let mask = lengths.map(mask).transpose()?.map(|mask| mask.transpose());
        let start = LstmState::new(all[1].clone(), all[2].clone());
        let (steps, end) = lstm.apply(&all[0], Some(&start), mask.as_ref().map(Mask::Skip))?;
        Ok(vec![steps, end.hidden, end.cell])
    }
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
            Self::Gru => Routine::new(
                "tbi,bu,ig,ug,g -> tbu @ tbig,tbug",
                |[x, last, of_x, of_last, bias]| {
                    Ok(rnn::Gru::new(of_x, of_last, Some(bias), ResetGate::After)?
                        .apply(x, Some(last), None)?
                        .0)
                },
            ),
            Self::Lstm(ref lstm) => {
                let lstm = lstm.clone();
                Routine::of_all("tbi,bu,bu,ig,ug,g,.. -> tbu,bu,bu @ tbig,tbug", move |all| {
                    lstm.eval(all)
                })
            }
            Self::NonMaxSuppression => Routine::new(
                "n4,n,=k,_,_ -> ?:i64 @ nn",
                |[boxes, scores, most, overlap, least]| {
                    image::non_max_suppression(
                        boxes,
                        scores,
                        most.item()?,
                        overlap.item()?,
                        least.item()?,
                    )
                },
            ),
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

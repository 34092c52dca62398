//! The ops that put a new array together from elements, without arithmetic on them.

use nd_core::internal::resolve_axis;
use nd_core::{DType, Result, Scalar, bail};
use nd_ops::{NdArray, PadMode};

use super::settings::{one_integer, pairs, sizes};
use super::{Cost, Rules, miscounted, take};
use crate::fact::Facts;
use crate::{Dim, bulk};

#[derive(Clone, Debug)]
pub enum Assembly {
    /// x. The result is `i64`.
    Shape,
    /// Start, limit, step.
    Range,
    /// The arrays, then the axis.
    Concat,
    Stack {
        axis: isize,
    },
    /// x, counts.
    Tile,
    /// x, widths of `[rank, 2]`, and perhaps a value that replaces that of the mode.
    Pad(PadMode),
    /// x, indices, axis.
    Gather,
    /// x, and indices that have the shape of the result.
    GatherAlong {
        axis: usize,
    },
}

impl Rules for Assembly {
    fn dtype(&self, inputs: Facts<'_>) -> Option<DType> {
        match self {
            Self::Shape => Some(DType::I64),
            Self::Range
            | Self::Concat
            | Self::Stack { .. }
            | Self::Tile
            | Self::Pad(_)
            | Self::Gather
            | Self::GatherAlong { .. } => inputs.dtype(0),
        }
    }

    fn shape(&self, inputs: Facts<'_>) -> Result<Vec<Dim>> {
        let mut x = inputs.shape(0)?.to_vec();
        let rank = x.len();
        match *self {
            Self::Shape => x = vec![rank.into()],
            Self::Range => x = vec![range_len(inputs).map_or(Dim::Unknown, Dim::from)],
            Self::Concat => {
                let (first, axis) = (x.clone(), inputs.axis(inputs.len() - 1, rank)?);
                for index in 1..inputs.len() - 1 {
                    let part = inputs.shape(index)?;
                    let differs = |at: usize| {
                        at != axis
                            && x[at].fixed().zip(part[at].fixed()).is_some_and(|(a, b)| a != b)
                    };
                    if part.len() != rank || (0..rank).any(differs) {
                        bail!(
                            Shape,
                            "concat: {first:?} and {part:?} differ on other axes than {axis}"
                        );
                    }
                    for (at, (dim, other)) in x.iter_mut().zip(part).enumerate() {
                        if at == axis {
                            *dim = &*dim + other;
                        } else if other.fixed().is_some() {
                            *dim = other.clone();
                        }
                    }
                }
            }
            Self::Stack { axis } => x.insert(resolve_axis(axis, rank + 1)?, inputs.len().into()),
            Self::Tile => {
                x.iter_mut().zip(inputs.list(1)?).for_each(|(dim, count)| *dim = count * &*dim);
            }
            Self::Pad(_) => {
                for (dim, [before, after]) in x.iter_mut().zip(inputs.pairs(1)?) {
                    *dim = before + after + &*dim;
                }
            }
            Self::Gather => {
                let axis = inputs.axis(2, rank)?;
                x.splice(axis..=axis, inputs.shape(1)?.iter().cloned());
            }
            Self::GatherAlong { .. } => x = inputs.shape(1)?.into(),
        }
        Ok(x)
    }

    fn is_setting(&self, index: usize, count: usize) -> bool {
        match self {
            Self::Shape | Self::Stack { .. } | Self::GatherAlong { .. } => false,
            Self::Range => true,
            Self::Concat | Self::Gather => index + 1 == count,
            Self::Tile | Self::Pad(_) => index > 0,
        }
    }

    fn mixes(&self, inputs: Facts<'_>, index: usize, axis: usize) -> bool {
        match *self {
            Self::Shape | Self::Range | Self::Concat | Self::Tile | Self::Pad(_) => false,
            // The rule takes the shape of the first input for that of all.
            Self::Stack { .. } => inputs.0[index].shape != inputs.0[0].shape,
            Self::Gather => {
                let own = inputs.shape(0).and_then(|x| inputs.axis(2, x.len()));
                index == 0 && own.map_or(true, |own| own == axis)
            }
            Self::GatherAlong { axis: own } => own == axis,
        }
    }

    fn cost(&self, _: &[NdArray], result: &[usize]) -> Cost {
        match self {
            Self::Shape | Self::Range | Self::Concat | Self::Stack { .. } => Cost::PLAIN,
            Self::Tile | Self::Pad(_) | Self::GatherAlong { .. } => Cost::PLAIN,
            Self::Gather => Cost::weighted(bulk(result)),
        }
    }

    fn eval(&self, inputs: &[NdArray]) -> Result<NdArray> {
        match *self {
            Self::Shape => {
                let [x] = take(inputs)?;
                Ok(x.shape().iter().map(|&size| size as i64).collect::<Vec<_>>().into())
            }
            Self::Range => {
                let [start, limit, step] = range_numbers(take::<3>(inputs)?.each_ref())?;
                NdArray::arange(start, limit, step, inputs[0].dtype())
            }
            Self::Concat => match inputs {
                [parts @ .., axis] => concat(parts, one_integer(axis)?),
                [] => Err(miscounted(inputs)),
            },
            Self::Stack { axis } => NdArray::stack(inputs, axis),
            Self::Tile => {
                let [x, counts] = take(inputs)?;
                if counts.len() != x.rank() {
                    bail!(Shape, "{} counts do not match the shape {:?}", counts.len(), x.shape());
                }
                x.tile(sizes(counts)?)
            }
            Self::Pad(mode) => match inputs {
                [x, widths] => x.pad(&pairs(widths)?, mode),
                [x, widths, value] => x.pad(&pairs(widths)?, PadMode::Constant(scalar(value)?)),
                _ => Err(miscounted(inputs)),
            },
            Self::Gather => {
                let [x, indices, axis] = take(inputs)?;
                // `take` would count these from the end.
                if indices.less(0)?.any(..)?.item::<bool>()? {
                    bail!(Index, "the index {} is negative", indices.min(..)?);
                }
                x.take(indices, one_integer(axis)?)
            }
            Self::GatherAlong { axis } => {
                take(inputs).and_then(|[x, indices]| x.take_along(indices, axis))
            }
        }
    }
}

/// The start, limit and step. They are floats or integers as the start is.
fn range_numbers(arrays: [&NdArray; 3]) -> Result<[Scalar; 3]> {
    let [start, limit, step] = arrays.map(|array| match arrays[0].dtype().is_float() {
        true => scalar(&array.cast(DType::F64)?),
        false => one_integer(array).map(Scalar::from),
    });
    Ok([start?, limit?, step?])
}

fn range_len(inputs: Facts<'_>) -> Option<usize> {
    let array = |index| inputs.get(index).ok()?.array().filter(|array| array.len() == 1);
    match range_numbers([array(0)?, array(1)?, array(2)?]).ok()? {
        [Scalar::Float(start), Scalar::Float(limit), Scalar::Float(step)] => {
            Some(((limit - start) / step).ceil()).filter(|len| len.is_finite()).map(|len| len as _)
        }
        [Scalar::Int(start), Scalar::Int(limit), Scalar::Int(step)] if step != 0 => {
            let span = (limit - start) * step.signum();
            (span.max(0) as u128).div_ceil(step.unsigned_abs()).try_into().ok()
        }
        _ => None,
    }
}

fn scalar(x: &NdArray) -> Result<Scalar> {
    match x.dtype() {
        DType::Bool => x.item::<bool>().map(Scalar::from),
        DType::U64 => x.item::<u64>().map(Scalar::from),
        dtype if dtype.is_float() => x.cast(DType::F64)?.item::<f64>().map(Scalar::from),
        _ => x.cast(DType::I64)?.item::<i64>().map(Scalar::from),
    }
}

/// Channels that are last in memory stay so, for the convolution or recurrent layer that follows.
fn concat(parts: &[NdArray], axis: isize) -> Result<NdArray> {
    // If the shapes do not fit, the error should show them as they were given.
    let fits = |part: &NdArray| part.rank() > 2 && part.shape()[2..] == parts[0].shape()[2..];
    let are_last = |first: &NdArray| parts.iter().all(fits) && first.strides()[1] == 1;
    if axis != 1 || !parts.first().is_some_and(are_last) {
        return NdArray::concat(parts, axis);
    }
    let last = parts.iter().map(|part| part.move_axis(1, -1)).collect::<Result<Vec<_>>>()?;
    NdArray::concat(last, -1)?.move_axis(-1, 1)
}

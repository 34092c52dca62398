//! The ops that show all elements of their first input in another arrangement.

use nd_core::internal::resolve_axis;
use nd_core::{DType, INFER, Result, bail};
use nd_ops::NdArray;

use super::settings::{distinct, one_integer, size_of, sizes};
use super::{Cost, Rules, integers, take};
use crate::fact::Facts;
use crate::{Dim, Fact};

#[derive(Clone, Debug)]
pub enum View {
    /// x, shape with at most one -1.
    Reshape,
    /// x, axis.
    ExpandDims,
    /// No axes are all of size 1.
    Squeeze(Vec<isize>),
    /// x, and the axes unless they are to be reversed.
    Permute,
    /// x, axes.
    Reverse,
    /// x, shape.
    BroadcastTo,
}

impl Rules for View {
    fn dtype(&self, inputs: Facts<'_>) -> Option<DType> {
        inputs.dtype(0)
    }

    fn shape(&self, inputs: Facts<'_>) -> Result<Vec<Dim>> {
        let x = || inputs.shape(0).map(Vec::from);
        Ok(match self {
            Self::Reshape => reshaped(inputs.shape(0).ok(), inputs.list(1)?)?,
            Self::ExpandDims => {
                let mut x = x()?;
                x.insert(inputs.axis(1, x.len() + 1)?, Dim::Fixed(1));
                x
            }
            Self::Squeeze(axes) if axes.is_empty() => {
                let sizes = x()?.iter().map(Dim::value).collect::<Result<Vec<_>>>()?;
                sizes.into_iter().filter(|&size| size != 1).map(Dim::from).collect()
            }
            Self::Squeeze(axes) => {
                let mut x = x()?;
                distinct(axes, x.len())?.into_iter().rev().for_each(|axis| _ = x.remove(axis));
                x
            }
            Self::Permute if inputs.len() == 1 => x()?.into_iter().rev().collect(),
            Self::Permute => {
                let (x, order) = (x()?, inputs.integers(1)?);
                if order.len() != x.len() || distinct(&order, x.len())?.len() != x.len() {
                    bail!(Shape, "{order:?} is no order of the axes of {x:?}");
                }
                let size = |axis| Ok(x[resolve_axis(axis, x.len())?].clone());
                order.into_iter().map(size).collect::<Result<_>>()?
            }
            Self::Reverse => x()?,
            Self::BroadcastTo => inputs.list(1)?,
        })
    }

    fn is_setting(&self, index: usize, _: usize) -> bool {
        index > 0
    }

    fn mixes(&self, inputs: Facts<'_>, _: usize, axis: usize) -> bool {
        let is_listed = |axes: Vec<isize>| axes.into_iter().any(|own| inputs.is_axis(own, axis));
        match self {
            Self::Reverse => inputs.integers(1).map_or(true, is_listed),
            Self::Reshape | Self::ExpandDims | Self::Squeeze(_) => false,
            Self::Permute => false,
            Self::BroadcastTo => {
                let target = Fact::new(None, inputs.list(1).ok());
                Facts(&[inputs.0[0], &target]).clashes(0, axis)
            }
        }
    }

    fn cost(&self, _: &[NdArray], _: &[usize]) -> Cost {
        Cost::VIEW
    }

    fn eval(&self, inputs: &[NdArray]) -> Result<NdArray> {
        let only = || take(inputs).map(|[x]| x);
        let with_list = || take(inputs).and_then(|[x, list]| Ok((x, integers(list)?)));
        match self {
            Self::Reshape => with_list().and_then(|(x, shape)| reshape(x, &shape)),
            Self::ExpandDims => take(inputs).and_then(|[x, it]| x.expand_dims(one_integer(it)?)),
            Self::Squeeze(axes) if axes.is_empty() => only()?.squeeze_all(),
            Self::Squeeze(axes) => only().and_then(|x| x.squeeze(distinct(axes, x.rank())?)),
            Self::Permute if inputs.len() == 1 => Ok(inputs[0].transpose()),
            Self::Permute => with_list().and_then(|(x, order)| x.permute(order)),
            Self::Reverse => with_list().and_then(|(x, axes)| x.flip(axes)),
            Self::BroadcastTo => take(inputs).and_then(|[x, shape]| x.broadcast_to(sizes(shape)?)),
        }
    }
}

/// The `asked` shape, with its -1 worked out.
fn reshaped(old: Option<&[Dim]>, mut asked: Vec<Dim>) -> Result<Vec<Dim>> {
    let open = asked.iter().position(|dim| *dim == Dim::Fixed(-1));
    if let Some(open) = open {
        // Sizes on both sides cancel first, since only simple products can be divided. Beside a 0,
        // TensorFlow works out the open size from the sizes that are not 0.
        let has_zero = asked.contains(&Dim::Fixed(0));
        let mut own = old.map_or(vec![Dim::Unknown], Vec::from);
        own.retain(|dim| !has_zero || *dim != 0);
        let mut divisor = Dim::Fixed(1);
        for dim in asked.iter().filter(|dim| !matches!(dim, Dim::Fixed(-1 | 0))) {
            match own.iter().position(|own| own == dim && *own != Dim::Unknown) {
                Some(same) => _ = own.remove(same),
                None => divisor = divisor * dim,
            }
        }
        asked[open] = own.into_iter().product::<Dim>().div(&divisor);
    }
    let len = |shape: &[Dim]| shape.iter().product::<Dim>().fixed();
    if let Some((old, (Some(own), Some(new)))) = old.map(|old| (old, (len(old), len(&asked))))
        && own != new
    {
        open.into_iter().for_each(|open| asked[open] = Dim::Fixed(-1));
        bail!(Shape, "the {own} elements of {old:?} do not make the shape {asked:?}");
    }
    if asked.iter().any(|dim| dim.integer().is_some_and(|size| size < 0)) {
        bail!(Value, "the shape {asked:?} has a negative size");
    }
    Ok(asked)
}

fn reshape(x: &NdArray, shape: &[isize]) -> Result<NdArray> {
    if shape.contains(&0) && shape.contains(&-1) {
        let asked = shape.iter().map(|&size| Dim::Fixed(size as i64)).collect();
        let shape = reshaped(Fact::like(x).shape.as_deref(), asked)?;
        return x.reshape(shape.iter().map(Dim::value).collect::<Result<Vec<_>>>()?);
    }
    let size = |&size: &isize| if size == -1 { Ok(INFER) } else { size_of(size) };
    x.reshape(shape.iter().map(size).collect::<Result<Vec<_>>>()?)
}

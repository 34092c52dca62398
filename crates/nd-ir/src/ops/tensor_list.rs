//! Lists of arrays, in which loops collect their results. Only a [`Schedule`](crate::Schedule) runs
//! these ops.
//!
//! A list is a value like any other, so an op gives a new list and leaves the old one as it was.
//! An item that was never set is zeros. An *item shape* has -1 for an open size, or is one -1 of rank
//! 0 for an open rank.

use nd_core::{DType, Result, bail};
use nd_ops::NdArray;

use super::{Cost, Rules};
use crate::fact::{Contents, Facts, ListFact, unknown};
use crate::{Dim, Fact};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TensorList {
    /// Length, item shape. With `grows`, an item may be set past the end.
    New { dtype: DType, grows: bool },
    /// x. The items are its slices along the first axis.
    Unstack,
    /// x, and the lengths of the items along its first axis.
    Split,
    /// List, index, item. With `grows`, the index may be past the end of any list.
    Set { grows: bool },
    /// List, indices, x. Each slice of x is set.
    Scatter { grows: bool },
    /// List, length.
    Resize,
    /// List. The result is `i64`.
    Len,
    /// List, index, item shape.
    Get,
    /// List, indices, item shape.
    Gather,
    /// List, item shape.
    Stack,
    /// List. The second result has the length of each item.
    Concat,
}

impl TensorList {
    /// Whether its first input is a list.
    pub(crate) fn takes_list(self) -> bool {
        !matches!(self, Self::New { .. } | Self::Unstack | Self::Split)
    }

    pub(super) fn results(self, inputs: Facts<'_>) -> Vec<Fact> {
        let mut first = Fact::new(self.dtype(inputs), self.shape(inputs).ok());
        first.contents = self.list(inputs).map(Contents::List).unwrap_or_default();
        let lengths = || Fact::new(Some(DType::I64), Some(vec![own(inputs).len]));
        [first].into_iter().chain((self == Self::Concat).then(lengths)).collect()
    }

    /// What is known of its result, if that is a list.
    fn list(self, inputs: Facts<'_>) -> Option<ListFact> {
        let number = |index| match inputs.list(index).as_deref() {
            Ok([number]) => number.clone(),
            _ => Dim::Unknown,
        };
        let parts = |index| inputs.shape(index).ok().and_then(<[Dim]>::split_first);
        let filled = |len, item| ListFact { len, item, is_blank: false, grows: false };
        let with = |item, grows: bool| {
            let mut list = own(inputs);
            let len = if grows || list.grows { Dim::Unknown } else { list.len.clone() };
            list.widen(&filled(len, item));
            list
        };
        Some(match self {
            Self::New { grows, .. } => {
                ListFact { len: number(0), item: declared(inputs, 1), is_blank: true, grows }
            }
            Self::Unstack => match parts(0) {
                Some((len, item)) => filled(len.clone(), Some(item.into())),
                None => ListFact::UNKNOWN,
            },
            Self::Split => filled(
                parts(1).map_or(Dim::Unknown, |it| it.0.clone()),
                parts(0).map(|it| [&[Dim::Unknown], it.1].concat()),
            ),
            Self::Set { grows } => with(inputs.shape(2).ok().map(Vec::from), grows),
            Self::Scatter { grows } => with(parts(2).map(|it| it.1.into()), grows),
            Self::Resize => ListFact { len: number(1), ..own(inputs) },
            Self::Len | Self::Get | Self::Gather | Self::Stack | Self::Concat => return None,
        })
    }
}

fn own(inputs: Facts<'_>) -> ListFact {
    match inputs.get(0).map(|fact| &fact.contents) {
        Ok(Contents::List(list)) => list.clone(),
        _ => ListFact::UNKNOWN,
    }
}

fn declared(inputs: Facts<'_>, index: usize) -> Option<Vec<Dim>> {
    let open = |dim: Dim| if dim.integer().is_some_and(|it| it < 0) { Dim::Unknown } else { dim };
    let sizes = inputs.list(index).ok().filter(|_| matches!(inputs.shape(index), Ok([_])))?;
    Some(sizes.into_iter().map(open).collect())
}

impl Rules for TensorList {
    fn dtype(&self, inputs: Facts<'_>) -> Option<DType> {
        match self {
            Self::New { dtype, .. } => Some(*dtype),
            Self::Len => Some(DType::I64),
            _ => inputs.dtype(0),
        }
    }

    fn shape(&self, inputs: Facts<'_>) -> Result<Vec<Dim>> {
        let ListFact { len, item, .. } = own(inputs);
        let item = |index| item.or_else(|| declared(inputs, index)).ok_or_else(unknown);
        Ok(match self {
            Self::Len => Vec::new(),
            Self::Get => item(2)?,
            Self::Gather => [inputs.shape_of_rank(1, 1)?, item(2)?].concat(),
            Self::Stack => [vec![len], item(1)?].concat(),
            Self::Concat => [&[Dim::Unknown], item(1)?.get(1..).ok_or_else(unknown)?].concat(),
            Self::New { .. } | Self::Unstack | Self::Split => return Err(unknown()),
            Self::Set { .. } | Self::Scatter { .. } | Self::Resize => return Err(unknown()),
        })
    }

    fn is_setting(&self, index: usize, _: usize) -> bool {
        match self {
            Self::New { .. } => true,
            Self::Set { .. } | Self::Scatter { .. } => index == 1,
            _ => index > 0,
        }
    }

    fn mixes(&self, _: Facts<'_>, _: usize, _: usize) -> bool {
        true
    }

    fn cost(&self, _: &[NdArray], _: &[usize]) -> Cost {
        Cost::VIEW
    }

    fn eval(&self, _: &[NdArray]) -> Result<NdArray> {
        bail!(Unsupported, "only a schedule can hold a list")
    }
}

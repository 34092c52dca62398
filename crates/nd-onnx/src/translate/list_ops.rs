//! The ops on [lists of arrays](super::list).

use nd_core::{DType, Result, bail, error};
use nd_ir::ops::TensorList;
use nd_ir::{Node, Value};

use super::list::{Filling, List};
use super::{Translator, first, miscounted, take};
use crate::emit::Tensor;

impl Translator<'_> {
    pub(super) fn list_op(&self, op: TensorList, node: &Node, x: &[Tensor]) -> Result<Vec<Tensor>> {
        let (result, source) = (node.results.start, first(x)?);
        let vector = |input: usize| {
            let numbers = self.cast(*x.get(input).ok_or_else(miscounted)?, DType::I64);
            let is_vector = self.rank(numbers).ok() == Some(1);
            Ok::<_, nd_core::Error>(if is_vector {
                numbers
            } else {
                self.reshape(numbers, &[self.int(-1)])
            })
        };
        let one = |input| vector(input).map(|it| self.reshape(it, &[self.int(1)]));
        let slice_rank = |x| self.rank(x)?.checked_sub(1).ok_or_else(miscounted);
        let read = |at| {
            let (list, asked) = (self.list_of(source), self.item_shape(node, x.len() - 1)?);
            let rank = list.rank.or(asked.map(|it| it.1)).ok_or_else(unknown_rank)?;
            let asked = asked.filter(|it| it.1 == rank).map(|it| it.0);
            Ok::<_, nd_core::Error>(list.ranked(self, rank)?.stacked(self, at, asked))
        };
        let list = match op {
            TensorList::New { .. } => {
                let zero =
                    self.widened(self.cast(self.scalar(self.int(0)), self.dtype_of(result)))?;
                List::blank(self, one(0)?, zero, self.item_shape(node, 1)?)
            }
            TensorList::Unstack => {
                List::unstacked(self, self.widened(source)?, slice_rank(source)?)
            }
            TensorList::Split => {
                List::split(self, self.widened(source)?, vector(1)?, slice_rank(source)? + 1)
            }
            TensorList::Set { .. } => {
                let [_, _, item] = take(x)?;
                let list = self.list_of(source).ranked(self, self.rank(item)?)?;
                list.scattered(self, one(1)?, self.unsqueeze(self.widened(item)?, &[0]))
            }
            TensorList::Scatter { .. } => {
                let [_, _, items] = take(x)?;
                let old = self.list_of(source).ranked(self, slice_rank(items)?)?;
                let mut list = old.scattered(self, vector(1)?, self.widened(items)?);
                if old.filling == Filling::Blank {
                    list.filling = Filling::Even;
                }
                list
            }
            TensorList::Resize => self.list_of(source).resized(self, one(1)?),
            TensorList::Len => return Ok(vec![self.scalar(self.list_of(source).len(self))]),
            TensorList::Get => {
                return Ok(vec![self.op("Squeeze", &[read(Some(one(1)?))?, self.int(0)])]);
            }
            TensorList::Gather => return Ok(vec![read(Some(vector(1)?))?]),
            TensorList::Stack => return Ok(vec![read(None)?]),
            TensorList::Concat => match self.list_of(source) {
                list if list.rank > Some(0) => return Ok(list.joined(self)),
                _ => return Err(unknown_rank()),
            },
        };
        Ok(vec![self.key_of(result, list)])
    }

    /// The item shape that is this input of a node, and its length, unless its rank is open.
    fn item_shape(&self, node: &Node, input: usize) -> Result<Option<(Tensor, usize)>> {
        match self.graph.fact(*node.inputs.get(input).ok_or_else(miscounted)?).shape.as_deref() {
            Some([]) => Ok(None),
            Some(_) => self.items(node, input).map(|it| Some((self.list(&it), it.len()))),
            None => bail!(Shape, "the rank of its input is unknown"),
        }
    }

    /// A new tensor that stands for a list.
    pub(super) fn key_of(&self, value: Value, list: List) -> Tensor {
        let key = self.argument(self.dtype_of(value));
        self.lists.borrow_mut().insert(key, list);
        key
    }

    /// The result of an op that was refused counts as a blank list.
    pub(super) fn list_of(&self, key: Tensor) -> List {
        let known = self.lists.borrow().get(&key).copied();
        let zero = || self.number(0.0, self.widened(key).unwrap_or(key));
        known.unwrap_or_else(|| List::blank(self, self.int(0), zero(), None))
    }
}

pub(super) fn unknown_rank() -> nd_core::Error {
    error!(Shape, "the rank of a list's items is unknown")
}

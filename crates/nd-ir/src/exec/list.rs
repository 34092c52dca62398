//! A list of arrays during a run.

use nd_core::{DType, Result, bail, error};
use nd_ops::{Device, NdArray};
use rpds::Vector;

use super::flow::Held;
use super::run::place;
use crate::ops::{TensorList, integers};
use crate::{Budget, bulk};

/// A place in a list takes as much memory as so many elements, even when it is empty.
const PLACE_BULK: f64 = 32.0;

/// A changed list shares most of its memory with the old one, so setting an item never copies them all.
#[derive(Clone)]
pub(super) struct List {
    items: Vector<Option<NdArray>>,
    dtype: DType,
    /// With -1 for an open size. `None` if the rank is open.
    item_shape: Option<Vec<isize>>,
    grows: bool,
    /// Of all items.
    elements: f64,
}

pub(super) fn eval(
    op: TensorList,
    operands: Vec<Held>,
    budget: Budget,
    device: Device,
) -> Result<Vec<Held>> {
    use TensorList::*;
    let (mut list, mut arrays) = (None, Vec::new());
    for operand in operands {
        match operand {
            Held::Array(array) => arrays.push(array),
            Held::List(own) => list = Some(own),
        }
    }
    let mut list = list.unwrap_or_else(|| List {
        items: Vector::new(),
        dtype: arrays.first().map_or(DType::F32, NdArray::dtype),
        item_shape: None,
        grows: false,
        elements: 0.0,
    });
    let array = |array| Ok(vec![Held::Array(array)]);
    match (op, &arrays[..]) {
        (New { dtype, grows }, [len, shape]) => {
            list = List { dtype, grows, item_shape: item_shape(shape)?, ..list };
            list.resize(len.item()?, budget)?;
        }
        (Unstack, [x]) => {
            list.resize(*x.shape().first().unwrap_or(&0), budget)?;
            list.item_shape = Some(x.shape().iter().skip(1).map(|&it| it as isize).collect());
            (0..).zip(x.iter_axis(0)?).try_for_each(|(at, it)| list.set(at, it, false, budget))?;
        }
        (Split, [x, lengths]) => {
            list.resize(lengths.len(), budget)?;
            let rest = x.shape().iter().skip(1).map(|&it| it as isize);
            list.item_shape = Some([-1].into_iter().chain(rest).collect());
            let parts = x.split_sizes(&lengths.to_vec()?, 0)?;
            (0..).zip(parts).try_for_each(|(at, it)| list.set(at, it, false, budget))?;
        }
        (Set { grows }, [at, item]) => list.set(at.item()?, item.clone(), grows, budget)?,
        (Scatter { grows }, [indices, x]) if x.shape().get(..1) == Some(indices.shape()) => {
            for (at, item) in indices.to_vec()?.into_iter().zip(x.iter_axis(0)?) {
                list.set(at, item, grows, budget)?;
            }
        }
        (Resize, [len]) => list.resize(len.item()?, budget)?,
        (Len, []) => return array(NdArray::scalar(list.items.len() as i64)),
        (Get, [at, shape]) => {
            return array(match list.item(at.item()?)? {
                Some(item) => item.clone(),
                None => list.zeros(shape, device)?,
            });
        }
        (Gather, [indices, shape]) if indices.rank() == 1 => {
            budget.check_more(&[indices.len(), PLACE_BULK as usize])?;
            return array(list.stack(indices.to_vec()?, shape, budget, device)?);
        }
        (Stack, [shape]) => {
            let all = Vec::from_iter(0..list.items.len() as i64);
            return array(list.stack(all, shape, budget, device)?);
        }
        (Concat, []) => return Ok(list.concat(budget, device)?.map(Held::Array).into()),
        _ => {
            let shapes = Vec::from_iter(arrays.iter().map(NdArray::shape));
            bail!(Shape, "it cannot take arrays of the shapes {shapes:?}");
        }
    }
    Ok(vec![Held::List(list)])
}

fn item_shape(sizes: &NdArray) -> Result<Option<Vec<isize>>> {
    (sizes.rank() > 0).then(|| integers(sizes)).transpose()
}

impl List {
    pub(super) fn bulk(&self) -> f64 {
        self.elements + PLACE_BULK * self.items.len() as f64
    }

    fn resize(&mut self, len: usize, budget: Budget) -> Result<()> {
        budget.check_more(&[len, PLACE_BULK as usize])?;
        while self.items.len() > len {
            self.elements -=
                self.items.last().into_iter().flatten().map(|it| bulk(it.shape())).sum::<f64>();
            self.items.drop_last_mut();
        }
        self.items.extend(std::iter::repeat_n(None, len - self.items.len()));
        Ok(())
    }

    fn item(&self, at: i64) -> Result<&Option<NdArray>> {
        let item = usize::try_from(at).ok().and_then(|at| self.items.get(at));
        item.ok_or_else(|| error!(Index, "a list of {} has no item {at}", self.items.len()))
    }

    fn set(&mut self, at: i64, item: NdArray, grows: bool, budget: Budget) -> Result<()> {
        let fits = |sizes: &Vec<isize>| {
            let mut pairs = sizes.iter().zip(item.shape());
            sizes.len() == item.rank() && pairs.all(|(&a, &b)| a < 0 || a as usize == b)
        };
        if item.dtype() != self.dtype {
            bail!(DType, "a list of {} cannot hold {}", self.dtype, item.dtype());
        } else if let Some(sizes) = self.item_shape.as_ref().filter(|sizes| !fits(sizes)) {
            bail!(Shape, "a list of {sizes:?} cannot hold the shape {:?}", item.shape());
        } else if (grows || self.grows) && at >= self.items.len() as i64 {
            self.resize(at as usize + 1, budget)?;
        }
        self.elements -= self.item(at)?.as_ref().map_or(0.0, |old| bulk(old.shape()));
        self.elements += bulk(item.shape());
        self.items.set_mut(at as usize, Some(item));
        Ok(())
    }

    /// What stands for an item that was not set. It takes no memory.
    fn zeros(&self, asked: &NdArray, device: Device) -> Result<NdArray> {
        let asked = item_shape(asked)?;
        let told = match (&self.item_shape, &asked) {
            (Some(own), Some(asked)) => {
                Some(own.iter().zip(asked).map(|(a, b)| *a.max(b)).collect())
            }
            (own, asked) => own.clone().or(asked.clone()),
        };
        let told = told.and_then(|it| it.into_iter().map(|it| usize::try_from(it).ok()).collect());
        let of_another = || Some(self.items.iter().flatten().next()?.shape().to_vec());
        let Some::<Vec<_>>(shape) = told.or_else(of_another) else {
            bail!(Shape, "the list is empty, or an item is not set, and nothing tells its shape");
        };
        device.zeros([0usize; 0], self.dtype)?.broadcast_to(shape)
    }

    fn stack(&self, at: Vec<i64>, asked: &NdArray, budget: Budget, to: Device) -> Result<NdArray> {
        let items = at.into_iter().map(|at| self.item(at)).collect::<Result<Vec<_>>>()?;
        let first = match items.iter().all(|item| item.is_some()) {
            true if let Some(Some(first)) = items.first() => first.clone(),
            _ => self.zeros(asked, to)?,
        };
        let shape = [&[items.len()], first.shape()].concat();
        budget.check_more(&shape)?;
        let mut items: Vec<_> =
            items.iter().map(|it| it.as_ref().unwrap_or(&first).clone()).collect();
        items.iter_mut().try_for_each(|item| place(item, to))?;
        if items.is_empty() { to.zeros(shape, self.dtype) } else { NdArray::stack(items, 0) }
    }

    fn concat(&self, budget: Budget, to: Device) -> Result<[NdArray; 2]> {
        // If the items differ in length, none says anything of one that is not set.
        let mut shapes = self.items.iter().flatten().map(NdArray::shape);
        let are_alike = shapes.next().is_some_and(|first| shapes.all(|shape| shape == first));
        let alike = self.items.iter().flatten().take(are_alike.into()).cloned().map(Some).collect();
        let blank = Self { items: alike, item_shape: self.item_shape.clone(), ..*self };
        let or_zeros =
            |it: &Option<_>| it.clone().map_or_else(|| blank.zeros(&NdArray::scalar(-1), to), Ok);
        let mut items = self.items.iter().map(or_zeros).collect::<Result<Vec<_>>>()?;
        budget.check_more(&[items.iter().map(|item| bulk(item.shape())).sum::<f64>() as usize])?;
        items.iter_mut().try_for_each(|item| place(item, to))?;
        let joined = match &self.item_shape {
            Some(sizes) if items.is_empty() && !sizes.is_empty() => {
                let rest = sizes[1..].iter().map(|&size| size.max(0) as usize);
                to.zeros(Vec::from_iter([0].into_iter().chain(rest)), self.dtype)?
            }
            _ => NdArray::concat(&items, 0)?,
        };
        Ok([joined, Vec::from_iter(items.iter().map(|item| item.shape()[0] as i64)).into()])
    }
}

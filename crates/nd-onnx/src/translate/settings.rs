//! Reading the axes and sizes that ops are given.

use std::collections::BTreeSet;

use nd_core::{DType, Result, error};
use nd_ir::ops::{Leaf, Op, integers};
use nd_ir::{Dim, Factor, Node};

use super::{Translator, miscounted, take};
use crate::emit::Tensor;

impl Translator<'_> {
    /// Computes a size from the shapes that have its symbols.
    pub(super) fn dim(&self, dim: &Dim) -> Result<Tensor> {
        let unknown = || error!(Shape, "a size that only a run tells");
        let factor = |factor: &Factor| match factor {
            Factor::Symbol(number) => {
                let symbol = Dim::symbol(*number);
                let axis =
                    |it| self.graph.fact(it).shape.as_ref()?.iter().position(|it| *it == symbol);
                let found = (0..self.graph.value_count()).find_map(|it| Some((it, axis(it)?)));
                let (value, axis) = found.ok_or_else(unknown)?;
                Ok(self.size(self.tensors(&[value])[0], axis))
            }
            Factor::Quotient(dim, divisor) => {
                let (size, divisor) = (self.dim(dim)?, self.int(*divisor));
                let whole = self.compute("Sub", size, self.compute("Mod", size, divisor));
                Ok(self.compute("Div", whole, divisor))
            }
        };
        match dim {
            Dim::Fixed(size) => Ok(self.int(*size)),
            Dim::Open(terms) => terms.iter().try_fold(self.int(0), |sum, term| {
                let factors = term.factors.iter().map(factor).collect::<Result<Vec<_>>>()?;
                let term = self.product(factors.into_iter().chain([self.int(term.coefficient)]));
                Ok(self.compute("Add", sum, term))
            }),
            Dim::Unknown => Err(unknown()),
        }
    }

    /// The items of the list that is this input of a node, as sizes.
    pub(super) fn items(&self, node: &Node, input: usize) -> Result<Vec<Tensor>> {
        let value = *node.inputs.get(input).ok_or_else(miscounted)?;
        if let Op::Leaf(Leaf::Sizes(sizes)) = &self.graph.node(value).op {
            return sizes.iter().map(|size| self.dim(size)).collect();
        }
        let dims = self.graph.fact(value).list();
        let dims = dims.map_err(|_| error!(Shape, "a list whose length only a run tells"))?;
        let mut list = self.cast(self.tensors(&[value])[0], DType::I64);
        if self.rank(list).ok() != Some(1) || self.array(list).is_some() {
            list = self.reshape(list, &[self.int(-1)]);
        }
        let known = self.array(list).map(|it| it.to_vec::<i64>()).transpose()?;
        let item =
            |(place, dim): (usize, Dim)| match (dim, known.as_ref().and_then(|it| it.get(place))) {
                (Dim::Fixed(item), _) | (_, Some(&item)) => self.int(item),
                _ => self.op("Gather", &[list, self.int(place)]),
            };
        Ok(dims.into_iter().enumerate().map(item).collect())
    }

    /// A list that ONNX takes as an attribute.
    pub(super) fn integers(&self, list: Tensor) -> Result<Vec<isize>> {
        integers(
            &self.array(list).ok_or_else(|| error!(Unsupported, "axes that only a run tells"))?,
        )
    }

    /// The axes of `x` that a list names, in ascending order and each once.
    pub(super) fn axes(&self, x: Tensor, named: &[isize]) -> Result<Vec<usize>> {
        let axes = named.iter().map(|&axis| self.axis(x, axis));
        axes.collect::<Result<BTreeSet<_>>>().map(Vec::from_iter)
    }

    pub(super) fn one_integer(&self, list: Tensor) -> Result<isize> {
        take(&self.integers(list)?).map(|[integer]| integer)
    }
}

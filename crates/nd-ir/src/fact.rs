//! What is known of a value before the graph runs.

use nd_core::internal::resolve_axis;
use nd_core::{DType, MAX_RANK, Result, Shape, bail, error};
use nd_ops::NdArray;

use crate::ops::integers;
use crate::{Dim, Symbols, TensorInfo, bulk};

/// The most items in a list whose contents are followed: a pair for each axis.
const LONGEST_LIST: usize = 2 * MAX_RANK;

/// A value's dtype and shape, and its contents if they are a constant or a list of sizes.
#[derive(Clone, Debug, Default)]
pub struct Fact {
    /// `None` if it is unknown.
    pub dtype: Option<DType>,
    /// `None` if the rank is unknown.
    pub shape: Option<Vec<Dim>>,
    pub(crate) contents: Contents,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Contents {
    #[default]
    Unknown,
    Array(NdArray),
    /// Integers in row-major order, not all of which are fixed.
    Sizes(Vec<Dim>),
    /// The value is no array, but a list of them. Its dtype is theirs, and it has no shape.
    List(ListFact),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ListFact {
    pub len: Dim,
    /// What all items have in common, or while the list `is_blank` what was declared of them.
    pub item: Option<Vec<Dim>>,
    /// No item has been set.
    pub is_blank: bool,
    /// An item may be set past the end.
    pub grows: bool,
}

impl ListFact {
    pub(crate) const UNKNOWN: Self =
        Self { len: Dim::Unknown, item: None, is_blank: false, grows: true };

    /// Keeps what holds for the `other` list too.
    pub(crate) fn widen(&mut self, other: &Self) {
        match (self.is_blank, other.is_blank) {
            (true, false) => (self.item, self.is_blank) = (other.item.clone(), false),
            (false, true) => {}
            _ => self.item = common(&self.item, &other.item),
        }
        if self.len != other.len {
            self.len = Dim::Unknown;
        }
        self.grows |= other.grows;
    }
}

/// What two shapes have in common.
fn common(a: &Option<Vec<Dim>>, b: &Option<Vec<Dim>>) -> Option<Vec<Dim>> {
    let (a, b) = a.as_ref().zip(b.as_ref()).filter(|(a, b)| a.len() == b.len())?;
    Some(a.iter().zip(b).map(|(a, b)| if a == b { a.clone() } else { Dim::Unknown }).collect())
}

impl Fact {
    /// With unknown contents.
    pub fn new(dtype: Option<DType>, shape: Option<Vec<Dim>>) -> Self {
        Self { dtype, shape, contents: Contents::Unknown }
    }

    /// An array's dtype and shape alone.
    pub fn like(array: &NdArray) -> Self {
        Self::new(Some(array.dtype()), Some(array.shape().iter().map(|&it| it.into()).collect()))
    }

    /// Without the contents.
    pub(crate) fn bare(&self) -> Self {
        Self::new(self.dtype, self.shape.clone())
    }

    /// Without the contents of an array, for a value that a loop or a branch may replace.
    pub(crate) fn varying(&self) -> Self {
        if self.is_list() { self.clone() } else { self.bare() }
    }

    /// Keeps of a [`varying`](Self::varying) fact what holds for the `other` too. Tells whether
    /// anything was dropped.
    pub(crate) fn widen(&mut self, other: &Self) -> Result<bool> {
        let has_list_changed = match (&mut self.contents, &other.contents) {
            (Contents::List(list), Contents::List(other)) => {
                let before = list.clone();
                list.widen(other);
                *list != before
            }
            (Contents::List(_), _) | (_, Contents::List(_)) => {
                bail!(Format, "one of its values is now a list, and now an array")
            }
            _ => false,
        };
        let dtype = self.dtype.filter(|_| self.dtype == other.dtype);
        let shape = common(&self.shape, &other.shape);
        let has_changed = has_list_changed || dtype != self.dtype || shape != self.shape;
        (self.dtype, self.shape) = (dtype, shape);
        Ok(has_changed)
    }

    /// Whether the value is a [list of arrays](crate::ops::TensorList).
    pub fn is_list(&self) -> bool {
        matches!(self.contents, Contents::List(_))
    }

    /// What the items of a list have in common, if their rank is known.
    pub fn item_shape(&self) -> Option<&[Dim]> {
        if let Contents::List(list) = &self.contents { list.item.as_deref() } else { None }
    }

    /// An array's contents too.
    pub fn of(array: &NdArray) -> Self {
        Self { contents: Contents::Array(array.clone()), ..Self::like(array) }
    }

    /// From the terms of the public API.
    pub fn declared(info: &TensorInfo) -> Self {
        let dim = |size: &Option<usize>| size.map_or(Dim::Unknown, Dim::from);
        Self::new(info.dtype, info.shape.as_ref().map(|shape| shape.iter().map(dim).collect()))
    }

    /// In the terms of the public API.
    pub fn info(&self) -> TensorInfo {
        let shape = self.shape.as_ref().map(|shape| shape.iter().map(Dim::fixed).collect());
        TensorInfo::new(self.dtype, shape)
    }

    /// The contents, if they are the same in every run.
    pub fn array(&self) -> Option<&NdArray> {
        match &self.contents {
            Contents::Array(array) => Some(array),
            Contents::Unknown | Contents::Sizes(_) | Contents::List(_) => None,
        }
    }

    /// The shape in a run with these symbols.
    pub(crate) fn shape_in(&self, symbols: &Symbols) -> Option<Shape> {
        self.shape.as_ref()?.iter().map(|dim| dim.eval(symbols)?.try_into().ok()).collect()
    }

    /// The shape, if it is fixed and short enough for its contents to be followed. An empty array
    /// with a long axis is not short, since ops loop over that axis.
    pub(crate) fn short_shape(&self) -> Option<Shape> {
        self.shape_in(&Symbols::default()).filter(|shape| bulk(shape) <= LONGEST_LIST as f64)
    }

    /// The items of a list of integers, which may be unknown where their number is not.
    pub fn list(&self) -> Result<Vec<Dim>> {
        Ok(match &self.contents {
            Contents::Array(array) => {
                integers(array)?.into_iter().map(|item| Dim::Fixed(item as i64)).collect()
            }
            Contents::Sizes(sizes) => sizes.clone(),
            Contents::Unknown | Contents::List(_) => {
                vec![Dim::Unknown; self.short_shape().ok_or_else(unknown)?.iter().product()]
            }
        })
    }

    /// An array of the same shape that takes no memory, or the contents if they are known.
    pub(crate) fn stand_in(&self, symbols: &Symbols) -> Option<NdArray> {
        let shaped = || stand_in(&self.shape_in(symbols)?).ok();
        self.array().cloned().or_else(shaped)
    }
}

/// An array of this shape that takes no memory.
pub(crate) fn stand_in(shape: &[usize]) -> Result<NdArray> {
    NdArray::scalar(false).broadcast_to(shape)
}

/// The error of a shape rule that knows too little of its inputs.
pub(crate) fn unknown() -> nd_core::Error {
    error!(Unsupported, "the shape of its result depends on the run")
}

/// The inputs of a node, as its shape rule reads them.
#[derive(Clone, Copy)]
pub(crate) struct Facts<'a>(pub &'a [&'a Fact]);

impl<'a> Facts<'a> {
    pub(crate) fn len(self) -> usize {
        self.0.len()
    }

    pub(crate) fn get(self, index: usize) -> Result<&'a Fact> {
        self.0.get(index).copied().ok_or_else(|| error!(Format, "it has no input {index}"))
    }

    pub(crate) fn dtype(self, index: usize) -> Option<DType> {
        self.0.get(index)?.dtype
    }

    pub(crate) fn shape(self, index: usize) -> Result<&'a [Dim]> {
        self.get(index)?.shape.as_deref().ok_or_else(unknown)
    }

    /// The shape of an input whose rank the op fixes.
    pub(crate) fn shape_of_rank(self, index: usize, rank: usize) -> Result<Vec<Dim>> {
        match &self.get(index)?.shape {
            None => Ok(vec![Dim::Unknown; rank]),
            Some(shape) if shape.len() == rank => Ok(shape.clone()),
            Some(shape) => bail!(Shape, "expected {rank} axes, but got the shape {shape:?}"),
        }
    }

    pub(crate) fn list(self, index: usize) -> Result<Vec<Dim>> {
        self.get(index)?.list()
    }

    /// A list of widths or crops.
    pub(crate) fn pairs(self, index: usize) -> Result<Vec<[Dim; 2]>> {
        Ok(self.list(index)?.as_chunks().0.to_vec())
    }

    /// A list that must be known.
    pub(crate) fn integers(self, index: usize) -> Result<Vec<isize>> {
        integers(self.get(index)?.array().ok_or_else(unknown)?)
    }

    /// An input that is one axis of an array of this rank.
    pub(crate) fn axis(self, index: usize, rank: usize) -> Result<usize> {
        match self.integers(index)?[..] {
            [axis] => resolve_axis(axis, rank),
            _ => Err(unknown()),
        }
    }

    /// Whether this `axis` of one input meets another size than its own or 1, when all inputs
    /// broadcast against each other.
    pub(crate) fn clashes(self, index: usize, axis: usize) -> bool {
        let Ok(own) = self.shape(index) else { return true };
        let fits = |other: &Vec<Dim>| {
            let met = other.iter().rev().nth(own.len() - 1 - axis);
            met.is_none_or(|size| *size == 1 || *size == own[axis])
        };
        !self.0.iter().all(|input| input.shape.as_ref().is_some_and(fits))
    }

    /// Whether `named`, which may count from the end, is this `axis` of the first input.
    pub(crate) fn is_axis(self, named: isize, axis: usize) -> bool {
        self.shape(0)
            .and_then(|shape| resolve_axis(named, shape.len()))
            .ok()
            .is_none_or(|it| it == axis)
    }
}

//! Values with their masks, and the small steps that many rules share.

use nd_core::internal::resolve_axis;
use nd_core::{DType, Result, UnaryOp, bail};
use nd_ir::ops::{Binary, Reduction, first_spatial_axis};
use nd_ir::{Dim, Value};
use nd_ops::NdArray;
use nd_ops::cnn::Channels;
use serde_json::Value as Json;

use super::Call;
use super::settings::{misfit, parse};
use crate::config::json;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Tensor {
    pub value: Value,
    /// Of booleans, for the leading axes of the value. It is false where there is only padding.
    pub mask: Option<Value>,
}

impl From<Value> for Tensor {
    fn from(value: Value) -> Self {
        Self { value, mask: None }
    }
}

pub(super) fn dims(sizes: &[usize]) -> Vec<Dim> {
    sizes.iter().map(|&size| size.into()).collect()
}

impl Call<'_> {
    pub fn floats(&self, x: Value) -> Result<Value> {
        self.cast(x, self.float)
    }

    /// `y` in the dtype of `x`, unless that is one of floats.
    pub fn cast_like(&self, y: Value, x: Value) -> Result<Value> {
        if self.dtype(x).is_float() { Ok(y) } else { self.cast(y, self.dtype(x)) }
    }

    pub fn mask(&self, json: Option<&Json>) -> Result<Option<Value>> {
        let json = json.filter(|it| !it.is_null());
        json.map(|it| self.cast(self.operand(it, DType::Bool)?, DType::Bool)).transpose()
    }

    /// A tensor, or numbers in nested lists. Those take the `dtype`, unless it cannot hold them.
    pub fn operand(&self, json: &Json, dtype: DType) -> Result<Value> {
        if let Some(tensor) = self.source(json) {
            return Ok(tensor.value);
        }
        let lists = std::iter::successors(json.as_array(), |list| list.first()?.as_array());
        let (shape, mut level) = (Vec::from_iter(lists.map(Vec::len)), vec![json]);
        for &size in &shape {
            let lists = level.into_iter().filter_map(Json::as_array).filter(|it| it.len() == size);
            level = lists.flatten().collect();
        }
        let numbers: Option<Vec<_>> = level.into_iter().map(json::number).collect();
        let array = numbers.and_then(|numbers| NdArray::from_vec(numbers, shape).ok());
        let array = array.ok_or_else(|| misfit("value", json))?;
        Ok(self.constant(array.cast_checked(dtype).or_else(|_| array.cast(self.float))?))
    }

    /// The shape of `x`, which must have a rank in this range.
    pub fn shape_of(
        &self,
        x: Value,
        ranks: impl std::ops::RangeBounds<usize> + std::fmt::Debug,
    ) -> Result<Vec<Dim>> {
        let shape = self.shape(x);
        if !ranks.contains(&shape.len()) {
            bail!(Shape, "expected a rank of {ranks:?}, but got the shape {shape:?}");
        }
        Ok(shape)
    }

    /// The size of the last axis.
    pub fn width(&self, x: Value) -> Result<Dim> {
        Ok(self.shape_of(x, 1..)?.remove(self.rank(x) - 1))
    }

    /// Where the channels of `x` are, and its spatial axes. It has as many as the layer's class.
    pub fn spatial(&self, x: Value) -> Result<(Channels, Vec<usize>)> {
        let (channels, axes) = (self.channels()?, self.layer.axes);
        if self.rank(x) != axes + 2 {
            bail!(Shape, "expected {} axes, but got the shape {:?}", axes + 2, self.shape(x));
        }
        Ok((channels, (first_spatial_axis(channels)..).take(axes).collect()))
    }

    /// One axis or a list of them, counted from the front.
    pub fn axes_of(&self, json: &Json, rank: usize) -> Result<Vec<usize>> {
        let axes: Vec<isize> =
            parse("axis", json).or_else(|_| parse("axis", json).map(|it| vec![it]))?;
        axes.into_iter().map(|axis| resolve_axis(axis, rank)).collect()
    }

    /// The setting `axis` in ascending order. By default it is the last one.
    pub fn axes(&self, x: Value) -> Result<Vec<usize>> {
        let mut axes = self.axes_of(self.json("axis").unwrap_or(&(-1).into()), self.rank(x))?;
        axes.sort_unstable();
        axes.dedup();
        Ok(axes)
    }

    /// `x`, whose open sizes are taken to be the open ones of `shape` that they meet from the end.
    /// Two inputs have symbols of their own, and a run checks that they agree.
    pub fn meeting(&self, x: Value, shape: &[Dim]) -> Result<Value> {
        let mut own = self.shape(x);
        for (own, other) in own.iter_mut().rev().zip(shape.iter().rev()) {
            if own.fixed().is_none() && other.fixed().is_none() && self.assume_equal(own, other) {
                *own = other.clone();
            }
        }
        self.reshape(x, &own)
    }

    pub fn combine(&self, op: Binary, a: Value, b: Value) -> Result<Value> {
        self.binary(op, a, self.meeting(b, &self.shape(a))?)
    }

    /// `x` with further axes of size 1 at its end, up to this rank.
    pub fn with_rank(&self, x: Value, rank: usize) -> Result<Value> {
        (self.rank(x)..rank).try_fold(x, |x, axis| self.expand_dims(x, axis))
    }

    /// `x` where the `mask` of its leading axes is true.
    pub fn masked(&self, mask: Value, x: Value, otherwise: Value) -> Result<Value> {
        let (mask, shape) = (self.with_rank(mask, self.rank(x))?, self.shape(x));
        self.select(self.meeting(mask, &shape)?, x, self.meeting(otherwise, &shape)?)
    }

    pub fn zeroed(&self, mask: Option<Value>, x: Value) -> Result<Value> {
        mask.map_or(Ok(x), |mask| self.masked(mask, x, self.number(0.0, x)?))
    }

    /// Whether any is true along the last axis.
    pub fn any(&self, x: Value, keeps: bool) -> Result<Value> {
        self.reduce(Reduction::Any, x, &[self.shape_of(x, 1..)?.len() - 1], keeps)
    }

    /// `x` divided by its length along the `axes`, whose square counts as at least `least`.
    pub fn unit_length(&self, x: Value, axes: &[usize], least: f64) -> Result<Value> {
        let squares = self.reduce(Reduction::Sum, self.unary(UnaryOp::Square, x)?, axes, true)?;
        let squares = self.with_number(Binary::Maximum, squares, least)?;
        self.binary(Binary::Mul, x, self.unary(UnaryOp::Rsqrt, squares)?)
    }

    /// The distances from the mean along the `axes`, and the variance.
    pub fn moments(&self, x: Value, axes: &[usize]) -> Result<(Value, Value)> {
        let centred = self.binary(Binary::Sub, x, self.reduce(Reduction::Mean, x, axes, true)?)?;
        let squares = self.unary(UnaryOp::Square, centred)?;
        Ok((centred, self.reduce(Reduction::Mean, squares, axes, true)?))
    }
}

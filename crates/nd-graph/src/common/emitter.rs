//! Adding ops to the graph, in calls that can nest.

use std::cell::{RefCell, RefMut};

use nd_core::{DType, Result, UnaryOp};
use nd_ir::ops::{
    Assembly, Axial, Binary, Convolution, Elementwise, Geometry, Op, Product, Reduction, Slicing,
    View,
};
use nd_ir::{Graph as Ir, Value};
use nd_ops::NdArray;

/// Unlike the graph's `Builder`, it needs to know nothing of a value's shape.
pub(crate) struct Emitter<'a>(RefCell<&'a mut Ir>);

impl<'a> Emitter<'a> {
    pub(crate) fn new(ir: &'a mut Ir) -> Self {
        Self(RefCell::new(ir))
    }

    pub(crate) fn graph(&self) -> RefMut<'_, &'a mut Ir> {
        self.0.borrow_mut()
    }

    pub(crate) fn add(&self, op: impl Into<Op>, inputs: &[Value]) -> Result<Value> {
        self.graph().add(op, inputs)
    }

    pub(crate) fn add_all(&self, op: impl Into<Op>, inputs: &[Value]) -> Result<Vec<Value>> {
        Ok(self.graph().add_all(op.into(), inputs)?.collect())
    }

    pub(crate) fn constant(&self, array: NdArray) -> Value {
        self.graph().constant(array)
    }

    pub(crate) fn integers(&self, values: &[i64]) -> Value {
        self.graph().integers(values)
    }

    /// One integer, of rank 0.
    pub(crate) fn index(&self, index: i64) -> Value {
        self.constant(NdArray::scalar(index))
    }

    /// A constant with the dtype of `x`, so that arithmetic with it keeps that.
    pub(crate) fn like(&self, x: Value, array: &NdArray) -> Result<Value> {
        Ok(self.constant(array.cast(self.dtype(x).unwrap_or(array.dtype()))?))
    }

    pub(crate) fn number_like(&self, x: Value, number: f64) -> Result<Value> {
        self.like(x, &NdArray::scalar(number))
    }

    pub(crate) fn constant_of(&self, x: Value) -> Option<NdArray> {
        self.graph().constant_of(x).cloned()
    }

    pub(crate) fn dtype(&self, x: Value) -> Option<DType> {
        self.graph().fact(x).dtype
    }

    pub(crate) fn rank(&self, x: Value) -> Option<usize> {
        self.graph().fact(x).shape.as_ref().map(Vec::len)
    }

    /// Adds nothing if the value is known to have the dtype, or none is given.
    pub(crate) fn cast(&self, x: Value, dtype: Option<DType>) -> Result<Value> {
        match dtype.filter(|&dtype| self.dtype(x) != Some(dtype)) {
            Some(dtype) => self.add(Elementwise::Cast(dtype), &[x]),
            None => Ok(x),
        }
    }

    pub(crate) fn unary(&self, op: UnaryOp, x: Value) -> Result<Value> {
        self.add(Elementwise::Unary(op), &[x])
    }

    pub(crate) fn binary(&self, op: Binary, a: Value, b: Value) -> Result<Value> {
        self.add(Elementwise::Binary(op), &[a, b])
    }

    pub(crate) fn with_number(&self, op: Binary, x: Value, number: f64) -> Result<Value> {
        self.binary(op, x, self.number_like(x, number)?)
    }

    /// `a b + c`
    pub(crate) fn mul_add(&self, a: Value, b: Value, c: Value) -> Result<Value> {
        self.binary(Binary::Add, self.binary(Binary::Mul, a, b)?, c)
    }

    pub(crate) fn select(&self, condition: Value, chosen: Value, other: Value) -> Result<Value> {
        self.add(Elementwise::Select { by_rows: false }, &[condition, chosen, other])
    }

    pub(crate) fn matmul(&self, a: Value, b: Value, transposes: [bool; 2]) -> Result<Value> {
        self.add(Product::MatMul { transposes }, &[a, b])
    }

    pub(crate) fn reduce(
        &self,
        how: Reduction,
        x: Value,
        axes: &[i64],
        keeps_axes: bool,
    ) -> Result<Value> {
        self.add(Axial::Reduce { how, keeps_axes }, &[x, self.integers(axes)])
    }

    pub(crate) fn shape(&self, x: Value) -> Result<Value> {
        self.add(Assembly::Shape, &[x])
    }

    /// The sizes of these axes, as a list.
    pub(crate) fn sizes(&self, x: Value, axes: &[i64]) -> Result<Value> {
        self.add(Assembly::Gather, &[self.shape(x)?, self.integers(axes), self.integers(&[0])])
    }

    /// The number of elements, as a list of one if it `keeps_axis`.
    pub(crate) fn len(&self, x: Value, keeps_axis: bool) -> Result<Value> {
        self.reduce(Reduction::Prod, self.shape(x)?, &[0], keeps_axis)
    }

    pub(crate) fn permute(&self, x: Value, order: &[i64]) -> Result<Value> {
        self.add(View::Permute, &[x, self.integers(order)])
    }

    pub(crate) fn reshape(&self, x: Value, shape: &[i64]) -> Result<Value> {
        self.add(View::Reshape, &[x, self.integers(shape)])
    }

    pub(crate) fn expand_dims(&self, x: Value, axis: i64) -> Result<Value> {
        self.add(View::ExpandDims, &[x, self.integers(&[axis])])
    }

    pub(crate) fn concat(&self, parts: &[Value], axis: i64) -> Result<Value> {
        self.add(Assembly::Concat, &[parts, &[self.integers(&[axis])]].concat())
    }

    pub(crate) fn split<const N: usize>(&self, x: Value, axis: i64) -> Result<[Value; N]> {
        let (mut parts, axis) = ([x; N], self.integers(&[axis]));
        for (index, part) in parts.iter_mut().enumerate() {
            *part = self.add(Slicing::Split { index, count: N }, &[x, axis])?;
        }
        Ok(parts)
    }

    pub(crate) fn filled_like(&self, x: Value, value: Value) -> Result<Value> {
        self.add(View::BroadcastTo, &[value, self.shape(x)?])
    }

    /// The cells of each window of an image lie along the last axis, with the channels of a cell together.
    pub(crate) fn image_patches(
        &self,
        x: Value,
        kernel: Vec<usize>,
        geometry: Geometry,
    ) -> Result<Value> {
        let windows = self.add(Convolution::Patches { kernel, geometry }, &[x])?;
        let windows = self.permute(windows, &[0, 1, 2, 4, 5, 3])?;
        let cells = self.reduce(Reduction::Prod, self.sizes(windows, &[3, 4, 5])?, &[0], true)?;
        self.add(
            View::Reshape,
            &[windows, self.concat(&[self.sizes(windows, &[0, 1, 2])?, cells], 0)?],
        )
    }
}

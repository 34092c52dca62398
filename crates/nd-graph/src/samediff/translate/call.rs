//! Reading a node's arguments, and adding ops for it.

use nd_core::{DType, Result, bail, error};
use nd_ir::ops::{Binary, Elementwise, Op};
use nd_ir::{Graph as Ir, Value};
use nd_ops::NdArray;

use crate::samediff::schema::Node;

pub(super) struct Call<'a> {
    pub node: &'a Node,
    /// Which is wanted. The rule of an op with several takes it.
    pub output: Option<i32>,
    pub inputs: &'a [Value],
    pub ir: &'a mut Ir,
}

impl Call<'_> {
    pub(super) fn add(&mut self, op: impl Into<Op>, inputs: &[Value]) -> Result<Value> {
        self.ir.add(op, inputs)
    }

    pub(super) fn binary(&mut self, op: Binary, a: Value, b: Value) -> Result<Value> {
        self.add(Elementwise::Binary(op), &[a, b])
    }

    /// All inputs, of which there must be `N`.
    pub(super) fn take<const N: usize>(&self) -> Result<[Value; N]> {
        let count = self.inputs.len();
        self.inputs.try_into().map_err(|_| error!(Format, "it has {count} inputs, not {N}"))
    }

    pub(super) fn input(&self, index: usize) -> Result<Value> {
        self.inputs.get(index).copied().ok_or_else(|| error!(Format, "it has no input {index}"))
    }

    /// An array and a list, which is a second input or else the integer arguments.
    pub(super) fn with_list(&mut self) -> Result<[Value; 2]> {
        match *self.inputs {
            [x] => Ok([x, self.ir.integers(&self.node.integers)]),
            _ => self.take(),
        }
    }

    /// Which of `count` outputs is wanted.
    pub(super) fn output_of(&mut self, count: usize) -> Result<usize> {
        let output = self.output.take().unwrap_or(0);
        let index = usize::try_from(output).ok().filter(|&index| index < count);
        index.ok_or_else(|| error!(Index, "its node has no output {output}"))
    }

    pub(super) fn integer(&self, index: usize) -> Result<i64> {
        let integer = self.node.integers.get(index).copied();
        integer.ok_or_else(|| error!(Format, "it has no integer argument {index}"))
    }

    pub(super) fn integer_or(&self, index: usize, default: i64) -> i64 {
        self.node.integers.get(index).copied().unwrap_or(default)
    }

    /// Whether an integer argument is there, and not 0.
    pub(super) fn is_set(&self, index: usize) -> bool {
        self.integer_or(index, 0) != 0
    }

    /// An integer argument from `least` up to a size that no real one has.
    pub(super) fn size(&self, index: usize, least: i64) -> Result<usize> {
        match self.integer(index)? {
            value if (least..1 << 24).contains(&value) => Ok(value as usize),
            value => bail!(Format, "its integer argument {index} cannot be {value}"),
        }
    }

    pub(super) fn float(&self, index: usize) -> Result<f64> {
        let float = self.node.floats.get(index).copied();
        float.ok_or_else(|| error!(Format, "it has no float argument {index}"))
    }

    pub(super) fn flag(&self, index: usize) -> bool {
        self.node.flags.get(index) == Some(&true)
    }

    /// The dtype that is asked for, of a result that holds sizes or positions.
    pub(super) fn index_dtype(&self) -> DType {
        self.node.dtypes.first().copied().flatten().unwrap_or(DType::I64)
    }

    /// A constant with the dtype of `x`, so that arithmetic with it keeps that.
    pub(super) fn like(&mut self, x: Value, number: &NdArray) -> Result<Value> {
        let dtype = self.ir.fact(x).dtype.unwrap_or(number.dtype());
        Ok(self.ir.constant(number.cast(dtype)?))
    }

    pub(super) fn number_like(&mut self, x: Value, number: f64) -> Result<Value> {
        self.like(x, &NdArray::scalar(number))
    }
}

//! Reading a node's arguments, and adding ops for it.

use std::cell::RefCell;
use std::ops::Deref;

use nd_core::{DType, Result, bail, error};
use nd_ir::Value;
use nd_ir::ops::{Op, Results, Routine};
use nd_ops::NdArray;

use crate::common::Emitter;
use crate::samediff::schema::Node;

pub(super) struct Call<'a> {
    pub node: &'a Node,
    /// Which output is wanted, and the dtype of its variable.
    pub output: usize,
    pub result_dtype: Option<DType>,
    /// A rule that [has made all outputs](Self::giving) leaves them here.
    pub outputs: RefCell<Option<Vec<Value>>>,
    pub inputs: &'a [Value],
    pub ir: Emitter<'a>,
}

impl<'a> Deref for Call<'a> {
    type Target = Emitter<'a>;

    fn deref(&self) -> &Emitter<'a> {
        &self.ir
    }
}

impl Call<'_> {
    /// For a rule to return these outputs, and not just one.
    pub(super) fn giving(&self, outputs: Vec<Value>) -> Result<Value> {
        let wanted = outputs.get(self.output).copied();
        self.outputs.replace(Some(outputs));
        wanted.ok_or_else(|| error!(Index, "its node has no output {}", self.output))
    }

    /// One op, whose results are the node's outputs.
    pub(super) fn run_on(&self, op: impl Into<Op>, inputs: &[Value]) -> Result<Value> {
        self.giving(self.add_all(op, inputs)?)
    }

    /// A [routine](Routine::new) on the node's own inputs.
    pub(super) fn run<const N: usize, R: Results>(
        &self,
        signature: &str,
        function: impl Fn(&[NdArray; N]) -> Result<R> + Send + Sync + 'static,
    ) -> Result<Value> {
        self.run_on(Routine::new(signature, function), self.inputs)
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
    pub(super) fn with_list(&self) -> Result<[Value; 2]> {
        match *self.inputs {
            [x] => Ok([x, self.integers(&self.node.integers)]),
            _ => self.take(),
        }
    }

    /// An input, or else this integer argument.
    pub(super) fn input_or_integer(&self, input: usize, argument: usize) -> Result<Value> {
        self.input(input).or_else(|_| Ok(self.index(self.integer(argument)?)))
    }

    /// An input, or else this float argument.
    pub(super) fn input_or_float(&self, input: usize, argument: usize) -> Result<Value> {
        self.input(input).or_else(|_| Ok(self.constant(NdArray::scalar(self.float(argument)?))))
    }

    /// A number with the dtype of the result.
    pub(super) fn result_number(&self, number: f64) -> Result<Value> {
        Ok(self.constant(NdArray::scalar(number).cast(self.result_dtype.unwrap_or(DType::F32))?))
    }

    pub(super) fn has_property(&self, name: &str) -> bool {
        self.node.properties.iter().any(|property| property == name)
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
}

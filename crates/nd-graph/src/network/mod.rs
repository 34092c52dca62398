//! The graph that every format is translated to: a list of ops, each after its inputs.

mod apply;
pub(crate) mod arrange;
mod blocks;
pub(crate) mod check;
mod extract;
pub(crate) mod known;
pub(crate) mod op;
pub(crate) mod pool;
mod resize;
mod result_shape;
pub(crate) mod room;
#[cfg(feature = "tensorflow")]
pub(crate) mod shapes;
pub(crate) mod windows;

use std::fmt;
use std::sync::Arc;

use nd_core::{DType, ErrorKind, Result, bail};
use nd_ops::NdArray;

pub(crate) use self::apply::{matrices, normalizing};
pub(crate) use self::extract::{Source, Wire, extract};
use self::op::Op;
pub(crate) use self::result_shape::layer_shape;
use self::room::{Room, bulk};

/// What is known of a tensor before a graph runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TensorInfo {
    /// `None` if it is unknown, or none of ours.
    pub dtype: Option<DType>,
    /// `None` if the rank is unknown. A size is `None` if the inputs decide it.
    pub shape: Option<Vec<Option<usize>>>,
}

impl TensorInfo {
    pub(crate) fn check_shape(&self, shape: &[usize]) -> Result<()> {
        let fits = |declared: &Vec<Option<usize>>| {
            let agrees = |(own, size): (&Option<usize>, &usize)| own.is_none_or(|it| it == *size);
            declared.len() == shape.len() && declared.iter().zip(shape).all(agrees)
        };
        if !self.shape.as_ref().is_none_or(fits) {
            bail!(Shape, "expected {self}, but got the shape {shape:?}");
        }
        Ok(())
    }
}

/// Like `f32 [?, 10]`.
impl fmt::Display for TensorInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = |size: &Option<usize>| size.map_or("?".into(), |size| size.to_string());
        let sizes = self.shape.as_ref().map(|shape| shape.iter().map(size).collect::<Vec<_>>());
        let sizes = sizes.map_or("..".into(), |sizes| sizes.join(", "));
        write!(f, "{} [{sizes}]", self.dtype.map_or("?", DType::name))
    }
}

/// The result of a node, which is its position.
pub(crate) type Value = usize;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub op: Op,
    pub inputs: Vec<Value>,
    pub dtype: Option<DType>,
    /// The node of the file that it stands for, or for a part of.
    pub name: Arc<str>,
}

#[derive(Debug, Default)]
pub(crate) struct Network {
    pub nodes: Vec<Node>,
    pub inputs: Vec<Value>,
    pub outputs: Vec<Value>,
    /// Values that are computed only because they may stop the run.
    pub checks: Vec<Value>,
    /// The name for the nodes that are added next.
    pub naming: Arc<str>,
    /// Whether ops on constants stay ops.
    pub is_lazy: bool,
    /// Whether an op on constants that has no room is left to the run, which may be allowed more.
    pub will_run: bool,
    /// It holds every constant, since folding frees none.
    pub room: Room,
}

impl Network {
    /// Adds a node, or its result if all its inputs are constants.
    pub(crate) fn add(&mut self, op: Op, inputs: &[Value]) -> Result<Value> {
        let constants: Option<Vec<_>> =
            inputs.iter().map(|&input| self.constant_of(input).cloned()).collect();
        let folds = !self.is_lazy && !matches!(op, Op::Input(_) | Op::Constant(_));
        let Some(constants) = constants.filter(|_| folds) else { return Ok(self.push(op, inputs)) };
        let folded = self.room.check(self.room.need_of_op(&op, &constants)).and_then(|()| {
            let result = op.apply(constants)?;
            self.room.expect(bulk(result.shape())).map(|()| result)
        });
        match folded {
            Err(error) if self.will_run && error.kind() == ErrorKind::Limit => {
                Ok(self.push(op, inputs))
            }
            folded => Ok(self.constant(folded?)),
        }
    }

    pub(crate) fn constant(&mut self, value: NdArray) -> Value {
        self.push(Op::Constant(value), &[])
    }

    /// A constant list of axes or sizes.
    pub(crate) fn integers(&mut self, values: &[i64]) -> Value {
        self.constant(values.to_vec().into())
    }

    pub(crate) fn constant_of(&self, value: Value) -> Option<&NdArray> {
        match &self.nodes[value].op {
            Op::Constant(array) => Some(array),
            _ => None,
        }
    }

    /// How often each value is read on the way to the outputs and checks, which count as readers.
    pub(crate) fn read_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.nodes.len()];
        self.outputs.iter().chain(&self.checks).for_each(|&output| counts[output] += 1);
        for (value, node) in self.nodes.iter().enumerate().rev() {
            if counts[value] > 0 {
                node.inputs.iter().for_each(|&input| counts[input] += 1);
            }
        }
        counts
    }

    pub(crate) fn push(&mut self, op: Op, inputs: &[Value]) -> Value {
        if let Op::Constant(array) = &op {
            self.room.hold(array);
        }
        let dtypes: Vec<_> = inputs.iter().map(|&input| self.nodes[input].dtype).collect();
        let (dtype, name) = (op.dtype(&dtypes), self.naming.clone());
        self.nodes.push(Node { op, inputs: inputs.into(), dtype, name });
        self.nodes.len() - 1
    }
}

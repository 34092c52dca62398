//! The graph that every format is translated to: a list of ops, each after its inputs.

mod apply;
pub(crate) mod arrange;
mod extract;
pub(crate) mod op;
mod result_shape;
pub(crate) mod room;
#[cfg(feature = "tensorflow")]
pub(crate) mod shapes;
pub(crate) mod windows;

use std::fmt;
use std::sync::Arc;

use nd_core::{DType, Result};
use nd_ops::NdArray;

pub(crate) use self::apply::{matrices, normalizing};
pub(crate) use self::extract::{Source, Wire, extract};
use self::op::Op;
use self::room::Room;

/// What is known of a tensor before a graph runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TensorInfo {
    /// `None` if it is unknown, or none of ours.
    pub dtype: Option<DType>,
    /// `None` if the rank is unknown. A size is `None` if the inputs decide it.
    pub shape: Option<Vec<Option<usize>>>,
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
    /// The name for the nodes that are added next.
    pub naming: Arc<str>,
    /// Whether ops on constants stay ops.
    pub is_lazy: bool,
    /// It holds every constant, since folding frees none.
    pub room: Room,
}

impl Network {
    /// Adds a node, or its result if all its inputs are constants.
    pub(crate) fn add(&mut self, op: Op, inputs: &[Value]) -> Result<Value> {
        let constants: Option<Vec<_>> =
            inputs.iter().map(|&input| self.constant_of(input).cloned()).collect();
        Ok(match constants {
            Some(constants) if !self.is_lazy && !matches!(op, Op::Input(_) | Op::Constant(_)) => {
                self.room.expect_op(&op, &constants)?;
                self.constant(op.apply(constants)?)
            }
            _ => self.push(op, inputs),
        })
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

    /// How often each value is read on the way to the outputs, which count as readers.
    pub(crate) fn read_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.nodes.len()];
        self.outputs.iter().for_each(|&output| counts[output] += 1);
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

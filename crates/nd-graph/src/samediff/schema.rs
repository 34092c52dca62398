//! As much of a `FlatGraph` as running it takes.

use nd_core::DType;
use nd_ops::NdArray;

use super::codes::Code;
use crate::TensorInfo;

/// The ids of the tables' fields.
pub(super) mod field {
    pub(crate) mod graph {
        pub(crate) const VARIABLES: usize = 1;
        pub(crate) const NODES: usize = 2;
    }

    pub(crate) mod id {
        pub(crate) const NODE: usize = 0;
        pub(crate) const OUTPUT: usize = 1;
    }

    pub(crate) mod variable {
        pub(crate) const ID: usize = 0;
        pub(crate) const NAME: usize = 1;
        /// Only the oldest schema lacks it.
        pub(crate) const DTYPE: usize = 2;
        pub(crate) const SHAPE: usize = 3;
        pub(crate) const OLDEST_ARRAY: usize = 3;
        pub(crate) const ARRAY: usize = 4;
        pub(crate) const ROLE: usize = 6;
        pub(crate) const CONTROLS: usize = 7;
    }

    pub(crate) mod property {
        pub(crate) const NAME: usize = 0;
        pub(crate) const FLAGS: usize = 5;
    }

    pub(crate) mod node {
        pub(crate) const ID: usize = 0;
        #[cfg(feature = "tensorflow")]
        pub(crate) const NAME: usize = 1;
        pub(crate) const FAMILY: usize = 2;
        pub(crate) const NUMBER: usize = 3;
        pub(crate) const PROPERTIES: usize = 4;
        pub(crate) const INPUTS: usize = 6;
        pub(crate) const FLOATS: usize = 8;
        pub(crate) const INTEGERS: usize = 9;
        pub(crate) const FLAGS: usize = 10;
        pub(crate) const AXES: usize = 11;
        pub(crate) const OUTPUT_NAMES: usize = 15;
        pub(crate) const OP_NAME: usize = 16;
        pub(crate) const SCALAR: usize = 18;
        pub(crate) const CONTROLS: usize = 19;
        pub(crate) const DTYPES: usize = 22;
    }
}

/// What a variable is to its graph.
pub(super) mod role {
    #[cfg(feature = "tensorflow")]
    pub(crate) const CONSTANT: u8 = 1;
    #[cfg(feature = "tensorflow")]
    pub(crate) const RESULT: u8 = 2;
    pub(crate) const PLACEHOLDER: u8 = 3;
}

/// An output of a node. A variable that no node computes has a number that no node has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Id {
    pub node: i32,
    pub output: i32,
}

#[derive(Clone, Debug)]
pub(super) struct Variable {
    pub id: Id,
    pub name: String,
    pub role: u8,
    pub info: TensorInfo,
    pub array: Option<NdArray>,
    /// The variables that only have to be there first. They are not written.
    pub controls: Vec<String>,
}

/// A file also has properties for a node, but SameDiff goes by these arguments where they exist, and
/// real properties contradict them.
#[derive(Clone, Debug, Default)]
pub(super) struct Node {
    pub id: i32,
    pub code: Code,
    pub op_name: String,
    pub inputs: Vec<Id>,
    /// Not written: the variables with its id tell.
    pub output_count: usize,
    pub integers: Vec<i64>,
    pub floats: Vec<f64>,
    pub flags: Vec<bool>,
    pub dtypes: Vec<Option<DType>>,
    /// Of a legacy reduction.
    pub axes: Vec<i32>,
    /// The operand of a legacy scalar op.
    pub scalar: Option<NdArray>,
    /// The properties that are true. Distances and variances have their flags nowhere else.
    pub properties: Vec<String>,
    /// As those of a variable.
    pub controls: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Contents {
    pub variables: Vec<Variable>,
    /// In any order.
    pub nodes: Vec<Node>,
    /// Then the nodes are not read: they have other fields, and other numbers for their ops.
    pub is_oldest_schema: bool,
}

//! The parts of an ONNX graph, before they have names.

use std::sync::Arc;

use nd_core::DType;
use nd_ops::NdArray;

/// A value of the ONNX graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tensor(pub usize);

impl Tensor {
    /// An optional input that is left out.
    pub const ABSENT: Self = Self(0);
}

/// With `None` for a size that is open.
pub(crate) type Shape = Vec<Option<usize>>;

#[derive(Clone)]
pub(crate) struct Entry {
    pub source: Source,
    pub dtype: DType,
    pub shape: Option<Shape>,
}

#[derive(Clone)]
pub(crate) enum Source {
    /// An input of the model or of a subgraph.
    Argument,
    Node(usize),
    /// It is cast to the entry's dtype when it is written.
    Constant(NdArray),
    /// A transpose that has been put off.
    Permuted(Tensor, Vec<usize>),
}

#[derive(Clone)]
pub(crate) struct Node {
    pub op: &'static str,
    pub inputs: Vec<Tensor>,
    pub outputs: Vec<Tensor>,
    pub attributes: Attributes,
    /// The layer that it is a part of.
    pub layer: Arc<str>,
}

/// Its nodes may also read the tensors of the graphs around it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Subgraph {
    pub inputs: Vec<Tensor>,
    pub nodes: Vec<usize>,
    pub outputs: Vec<Tensor>,
}

pub(crate) type Attributes = Vec<(&'static str, Attribute)>;

macro_rules! attribute_kinds {
    ($($kind:ident($type:ty)),+) => {
        #[derive(Clone, Debug)]
        pub(crate) enum Attribute { $($kind($type)),+ }

        $(impl From<$type> for Attribute {
            fn from(value: $type) -> Self {
                Self::$kind(value)
            }
        })+
    };
}
attribute_kinds!(
    Int(i64),
    Float(f64),
    Text(&'static str),
    OwnedText(String),
    Ints(Vec<i64>),
    Floats(Vec<f64>),
    Texts(Vec<&'static str>),
    Graph(Subgraph)
);

impl From<&[usize]> for Attribute {
    fn from(values: &[usize]) -> Self {
        Self::Ints(values.iter().map(|&it| it as i64).collect())
    }
}

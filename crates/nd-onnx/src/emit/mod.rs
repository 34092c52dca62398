//! Adding ONNX nodes. Methods take `&self`, so that calls can nest.
//!
//! A node that exists is not added again, and one that nothing reads is dropped at the end. So a
//! rule may ask for whatever it might need.

mod layout;
mod parts;
mod sizes;

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use nd_core::{DType, Result, SliceItem};
use nd_ops::NdArray;

pub(crate) use self::parts::{Attribute, Attributes, Entry, Node, Shape, Source, Subgraph, Tensor};
pub(crate) use self::sizes::Span;
use crate::proto::{data_type, raw_data};

/// A constant with more elements is neither compared with others, nor written out if it repeats.
const SMALL: usize = 64;

/// The dtype in which the model holds values of this one.
pub(crate) fn exported(dtype: DType) -> DType {
    if dtype.is_float() { DType::F32 } else { dtype }
}

/// A graph that is being filled.
#[derive(Default)]
struct Scope {
    nodes: Vec<usize>,
    /// Each node, by a text of all that decides its results.
    known: HashMap<String, usize>,
}

pub(crate) struct Emitter {
    pub entries: RefCell<Vec<Entry>>,
    pub nodes: RefCell<Vec<Node>>,
    /// The name for the nodes that are added next.
    pub layer: RefCell<Arc<str>>,
    /// The main graph, and then the subgraphs that are open.
    scopes: RefCell<Vec<Scope>>,
    small_constants: RefCell<HashMap<String, Tensor>>,
}

impl Emitter {
    pub fn new() -> Self {
        let (entries, nodes, layer, small_constants) = Default::default();
        let scopes = vec![Scope::default()].into();
        let emitter = Self { entries, nodes, layer, scopes, small_constants };
        assert_eq!(emitter.argument(DType::Bool), Tensor::ABSENT);
        emitter
    }

    fn add(&self, source: Source, dtype: DType, shape: Option<Shape>) -> Tensor {
        let mut entries = self.entries.borrow_mut();
        entries.push(Entry { source, dtype, shape });
        Tensor(entries.len() - 1)
    }

    pub fn argument(&self, dtype: DType) -> Tensor {
        self.add(Source::Argument, dtype, None)
    }

    pub fn constant(&self, array: NdArray) -> Tensor {
        self.constant_as(exported(array.dtype()), array)
    }

    fn constant_as(&self, dtype: DType, array: NdArray) -> Tensor {
        let shape = Some(array.shape().iter().copied().map(Some).collect());
        let add = || self.add(Source::Constant(array.clone()), dtype, shape);
        match (array.len() <= SMALL && dtype != DType::Utf8).then(|| raw_data(&array)) {
            Some(Ok(bytes)) => {
                let key = format!("{dtype} {} {:?} {bytes:?}", array.dtype(), array.shape());
                *self.small_constants.borrow_mut().entry(key).or_insert_with(add)
            }
            _ => add(),
        }
    }

    /// A scalar with the dtype of `like`.
    pub fn number(&self, number: f64, like: Tensor) -> Tensor {
        self.constant_as(self.dtype(like), NdArray::scalar(number))
    }

    pub fn ints(&self, items: &[i64]) -> Tensor {
        self.constant(items.to_vec().into())
    }

    fn source(&self, x: Tensor) -> Source {
        self.entries.borrow()[x.0].source.clone()
    }

    pub fn dtype(&self, x: Tensor) -> DType {
        self.entries.borrow()[x.0].dtype
    }

    /// Known for constants, and for the values of the IR whose rank is.
    pub fn shape(&self, x: Tensor) -> Option<Shape> {
        self.entries.borrow()[x.0].shape.clone()
    }

    pub fn array(&self, x: Tensor) -> Option<NdArray> {
        if let Source::Constant(array) = self.source(x) { Some(array) } else { None }
    }

    /// The node that makes a tensor.
    pub fn producer(&self, x: Tensor) -> Option<Node> {
        let Source::Node(index) = self.source(x) else { return None };
        Some(self.nodes.borrow()[index].clone())
    }

    /// Adds a node that has one result and no attributes.
    pub fn op(&self, op: &'static str, inputs: &[Tensor]) -> Tensor {
        self.op_with(op, inputs, Vec::new())
    }

    pub fn op_with(&self, op: &'static str, inputs: &[Tensor], attributes: Attributes) -> Tensor {
        let dtype = match op {
            "Equal" | "Less" | "LessOrEqual" | "Greater" | "GreaterOrEqual" => DType::Bool,
            "IsNaN" | "IsInf" => DType::Bool,
            "Shape" | "Size" | "ArgMax" | "ArgMin" => DType::I64,
            "Where" => self.dtype(inputs[1]),
            _ => self.dtype(inputs[0]),
        };
        self.node(op, inputs, attributes, &[dtype])[0]
    }

    /// Adds any node. It has a result for each of the `dtypes`.
    pub fn node(
        &self,
        op: &'static str,
        inputs: &[Tensor],
        attributes: Attributes,
        dtypes: &[DType],
    ) -> Vec<Tensor> {
        let inputs = Vec::from_iter(inputs.iter().map(|&x| self.materialized(x)));
        let key = format!("{op} {inputs:?} {attributes:?}");
        if let Some(&index) = self.scopes.borrow().iter().find_map(|it| it.known.get(&key)) {
            return self.nodes.borrow()[index].outputs.clone();
        }
        let outputs = self.push(op, inputs, attributes, dtypes);
        let index = self.nodes.borrow().len() - 1;
        self.in_scope(|scope| scope.known.insert(key, index));
        outputs
    }

    fn push(
        &self,
        op: &'static str,
        inputs: Vec<Tensor>,
        attributes: Attributes,
        dtypes: &[DType],
    ) -> Vec<Tensor> {
        let (index, layer) = (self.nodes.borrow().len(), self.layer.borrow().clone());
        let outputs =
            Vec::from_iter(dtypes.iter().map(|&it| self.add(Source::Node(index), it, None)));
        self.nodes.borrow_mut().push(Node {
            op,
            inputs,
            outputs: outputs.clone(),
            attributes,
            layer,
        });
        self.in_scope(|scope| scope.nodes.push(index));
        outputs
    }

    fn in_scope<R>(&self, work: impl FnOnce(&mut Scope) -> R) -> R {
        work(self.scopes.borrow_mut().last_mut().expect("the main graph is always open"))
    }

    /// A tensor that a node can read: a transpose is done now, and so is a broadcast.
    pub fn materialized(&self, x: Tensor) -> Tensor {
        match self.source(x) {
            Source::Permuted(stored, order) => {
                self.op_with("Transpose", &[stored], attributes![perm = &order[..]])
            }
            Source::Constant(array) if array.len() > SMALL => {
                let part =
                    |&step: &isize| if step == 0 { (0..1).into() } else { SliceItem::from(..) };
                let distinct = array.slice(&Vec::from_iter(array.strides().iter().map(part))[..]);
                let Some(distinct) = distinct.ok().filter(|it| it.len() < array.len()) else {
                    return x;
                };
                let shape = Vec::from_iter(array.shape().iter().map(|&size| size as i64));
                self.op("Expand", &[self.constant_as(self.dtype(x), distinct), self.ints(&shape)])
            }
            Source::Argument | Source::Node(_) | Source::Constant(_) => x,
        }
    }

    pub fn cast(&self, x: Tensor, dtype: DType) -> Tensor {
        if self.dtype(x) == dtype {
            return x;
        } else if let Some(Ok(array)) = self.array(x).map(|it| it.cast(dtype)) {
            return self.constant_as(dtype, array);
        }
        let to = attributes![to = i64::from(data_type(dtype))];
        let cast = self.aligned(&[x], |x, _| self.node("Cast", x, to, &[dtype])[0]);
        self.describe(cast, self.shape(x));
        cast
    }

    /// A graph for an attribute. `fill` takes an input of each of the `dtypes`, and gives the outputs.
    pub fn subgraph(
        &self,
        dtypes: &[DType],
        fill: impl FnOnce(&[Tensor]) -> Result<Vec<Tensor>>,
    ) -> Result<Subgraph> {
        let inputs = Vec::from_iter(dtypes.iter().map(|&dtype| self.argument(dtype)));
        self.scopes.borrow_mut().push(Scope::default());
        let graph = fill(&inputs).map(|outputs| self.close(inputs, &outputs));
        self.scopes.borrow_mut().pop();
        graph
    }

    /// The graph that is open. Each of its outputs must be its own node's, and no other output.
    pub fn close(&self, inputs: Vec<Tensor>, results: &[Tensor]) -> Subgraph {
        let mut outputs = Vec::new();
        for &result in results {
            let x = self.materialized(result);
            let is_own = |node| self.in_scope(|scope| scope.nodes.binary_search(&node).is_ok());
            outputs.push(match self.source(x) {
                Source::Node(node) if is_own(node) && !outputs.contains(&x) => x,
                _ => self.push("Identity", vec![x], Vec::new(), &[self.dtype(x)])[0],
            });
        }
        Subgraph { inputs, nodes: self.in_scope(|scope| scope.nodes.clone()), outputs }
    }
}

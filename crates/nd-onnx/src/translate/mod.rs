//! The ONNX form of each op. The files follow the families of `nd_ir::ops`.
//!
//! A rule gets the op and a tensor for each input, and adds nodes with the methods of [`Emitter`].
//! Its result is then cast to the dtype that the op has. An error refuses that node alone, and the
//! others go on, so that one message can list them all.

mod assembly;
mod axial;
mod convolution;
mod elementwise;
mod flow;
mod functions;
mod layers;
mod list;
mod list_ops;
mod pooling;
mod recurrent;
mod refusals;
mod routines;
mod settings;
mod slicing;
mod spatial;
mod view;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::ops::Deref;

use nd_core::{DType, Error, Result, bail, error};
use nd_ir::ops::{Control, Leaf, Op};
use nd_ir::{Dim, Graph, Node, Value};

use self::list::List;
use self::refusals::Refusals;
use crate::emit::{Emitter, Subgraph, Tensor, exported};

/// An op on constants is left to the run if its result is larger than they are, and than this.
const MOST_FOLDED: usize = 1 << 16;

pub(crate) struct Translator<'a> {
    graph: &'a Graph,
    emitter: Emitter,
    /// The values that the open graph can read.
    tensors: RefCell<HashMap<Value, Tensor>>,
    /// A value that is a list has a tensor which no node makes, and which is its key here.
    lists: RefCell<HashMap<Tensor, List>>,
    refusals: RefCell<Refusals>,
}

impl Deref for Translator<'_> {
    type Target = Emitter;

    fn deref(&self) -> &Emitter {
        &self.emitter
    }
}

impl<'a> Translator<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let (tensors, lists, refusals) = Default::default();
        Self { graph, emitter: Emitter::new(), tensors, lists, refusals }
    }

    pub fn finish(self) -> (Emitter, Refusals) {
        (self.emitter, self.refusals.into_inner())
    }

    /// Lets a tensor stand for a value.
    pub fn bind(&self, value: Value, x: Tensor) {
        self.describe(x, self.graph.fact(value).info().shape);
        self.tensors.borrow_mut().insert(value, x);
    }

    /// Adds to the open graph all that these values need and that it cannot read yet.
    pub fn tensors(&self, values: &[Value]) -> Vec<Tensor> {
        let (mut needed, mut pending) = (BTreeSet::new(), values.to_vec());
        while let Some(value) = pending.pop() {
            let node = self.graph.node(value);
            if self.tensors.borrow().contains_key(&value) {
                continue;
            } else if let Some(array) = self.graph.fact(value).array() {
                self.bind(value, self.constant(array.clone()));
            } else if needed.insert(node.results.start) {
                pending.extend(&node.inputs);
            }
        }
        let outer = self.layer.borrow().clone();
        needed.into_iter().for_each(|value| self.translate(self.graph.node(value)));
        self.layer.replace(outer);
        values.iter().map(|value| self.tensors.borrow()[value]).collect()
    }

    /// A subgraph that has an input for each of the `arguments`, and computes the `results` from them.
    fn body(&self, arguments: &[Value], results: &[Value]) -> Result<Subgraph> {
        let dtypes = Vec::from_iter(arguments.iter().map(|&it| self.dtype_of(it)));
        self.forgetting(|| {
            self.subgraph(&dtypes, |inputs| {
                arguments.iter().zip(inputs).for_each(|(&value, &x)| self.bind(value, x));
                Ok(self.tensors(results))
            })
        })
    }

    /// Forgets the values that `work` binds. Constants stay, so that a weight is written once.
    fn forgetting<R>(&self, work: impl FnOnce() -> R) -> R {
        let outer = self.tensors.borrow().clone();
        let result = work();
        let inner = self.tensors.replace(outer).into_iter();
        self.tensors.borrow_mut().extend(inner.filter(|it| self.graph.constant_of(it.0).is_some()));
        result
    }

    fn dtype_of(&self, value: Value) -> DType {
        exported(self.graph.fact(value).dtype.unwrap_or(DType::F32))
    }

    fn translate(&self, node: &Node) {
        self.layer.replace(node.name.clone());
        let inputs = Vec::from_iter(node.inputs.iter().map(|it| self.tensors.borrow()[it]));
        let results = self.folded(node, &inputs).map_or_else(|| self.rule(node, &inputs), Ok);
        let results = results.unwrap_or_else(|error| {
            self.refusals.borrow_mut().add(&node.name, error);
            // These read the inputs, which thus still count as needed. They are never written.
            let dtypes = Vec::from_iter(node.results.clone().map(|it| self.dtype_of(it)));
            self.node("Refused", &inputs, attributes![value = node.results.start as i64], &dtypes)
        });
        for (value, x) in node.results.clone().zip(results) {
            let dtype = self.graph.fact(value).dtype.map_or(self.dtype(x), exported);
            self.bind(value, self.cast(x, dtype));
        }
    }

    /// The result of an op on constants, such as those that arrange a layer's weights.
    fn folded(&self, node: &Node, inputs: &[Tensor]) -> Option<Vec<Tensor>> {
        let array = |(&x, &value): (&Tensor, &Value)| {
            self.array(x).filter(|it| Some(it.dtype()) == self.graph.fact(value).dtype)
        };
        let arrays: Vec<_> = inputs.iter().zip(&node.inputs).map(array).collect::<Option<_>>()?;
        let shape = self.graph.fact(node.results.start).shape.as_ref()?;
        let most = arrays.iter().fold(MOST_FOLDED, |sum, it| sum.saturating_add(it.len()));
        (node.results.len() == 1 && shape.iter().product::<Dim>().fixed()? <= most).then_some(())?;
        Some(vec![self.constant(node.op.eval(&arrays).ok()?)])
    }

    fn rule(&self, node: &Node, x: &[Tensor]) -> Result<Vec<Tensor>> {
        if let Op::Convolution(_) | Op::Pooling(_) = node.op {
            node.inputs
                .iter()
                .take(1)
                .chain([&node.results.start])
                .try_for_each(|&it| self.check_filled(it))?;
        }
        let result = match &node.op {
            Op::Leaf(Leaf::Constant(array) | Leaf::Parameter(array)) => {
                self.constant(array.clone())
            }
            Op::Leaf(Leaf::Sizes(sizes)) => {
                self.list(&sizes.iter().map(|it| self.dim(it)).collect::<Result<Vec<_>>>()?)
            }
            Op::Leaf(Leaf::Input(_)) => bail!(Value, "it is needed, but is no input"),
            Op::Elementwise(op) => self.elementwise(op, node, x)?,
            Op::Axial(op) => self.axial(op, x)?,
            Op::Normalization(op) => self.normalization(op, x)?,
            Op::Product(op) => self.matrix_product(op, x)?,
            Op::Convolution(op) => self.convolution(op, node, x)?,
            Op::Pooling(op) => self.pooling(op, x)?,
            Op::Spatial(op) => self.spatial(op, node, x)?,
            Op::View(op) => self.view(op, node, x)?,
            Op::Slicing(op) => self.slicing(op, node, x)?,
            Op::Assembly(op) => self.assembly(op, node, x)?,
            Op::Recurrent(op) => return self.recurrent(op, node, x),
            Op::Flow(op) => return self.flow(op, node, x),
            Op::TensorList(op) => return self.list_op(*op, node, x),
            Op::Routine(routine) => match &routine.standard {
                Some(op) => return self.routine(op, node, x),
                None => bail!(Unsupported, "an op that is not exported"),
            },
            // ONNX has no op that stops a run.
            Op::Control(
                Control::CheckTrue
                | Control::CheckFinite(_)
                | Control::CheckShape(_)
                | Control::Indices(_)
                | Control::StopGradient,
            ) => first(x)?,
            Op::Control(Control::Opaque(_)) => bail!(Unsupported, "a custom layer"),
            Op::Backward(_) => bail!(Unsupported, "an op of training"),
        };
        Ok(vec![result])
    }

    /// `x` in a dtype that runtimes compute in. Casting the result back wraps it as our ops do.
    fn widened(&self, x: Tensor) -> Result<Tensor> {
        match self.dtype(x) {
            DType::F32 | DType::I32 | DType::I64 => Ok(x),
            dtype @ (DType::U64 | DType::Utf8) => bail!(Unsupported, "computing with {dtype}"),
            DType::U32 => Ok(self.cast(x, DType::I64)),
            _ => Ok(self.cast(x, DType::I32)),
        }
    }

    /// For the ops that runtimes refuse to run on an empty array.
    fn check_filled(&self, value: Value) -> Result<()> {
        match self.graph.fact(value).shape.iter().flatten().any(|size| *size == 0) {
            true => bail!(Unsupported, "an array that is always empty"),
            false => Ok(()),
        }
    }

    fn check_float(&self, x: Tensor, what: &str) -> Result<()> {
        match self.dtype(x) {
            DType::F32 => Ok(()),
            dtype => bail!(Unsupported, "{what} of {dtype}"),
        }
    }
}

/// All inputs, of which there must be `N`.
fn take<T: Copy, const N: usize>(inputs: &[T]) -> Result<[T; N]> {
    inputs.try_into().map_err(|_| miscounted())
}

fn first(inputs: &[Tensor]) -> Result<Tensor> {
    inputs.first().copied().ok_or_else(miscounted)
}

fn miscounted() -> Error {
    error!(Format, "its inputs do not fit it")
}

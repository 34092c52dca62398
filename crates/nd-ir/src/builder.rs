//! Building a graph in which every shape is known, in terms of the symbols of its inputs.

use std::cell::{Ref, RefCell};
use std::collections::BTreeSet;

use nd_core::internal::resolve_axis;
use nd_core::{DType, Result, UnaryOp, bail};
use nd_ops::{NdArray, PadMode};

use crate::fact::Facts;
use crate::ops::{
    Assembly, Axial, Binary, Body, Control, Elementwise, Leaf, Op, Product, Recurrent, Reduction,
    Slicing, Spatial, View, integers,
};
use crate::{Dim, Fact, Graph, Value};

/// So many elements are worth folding, however few they are made of.
const SMALL_CONSTANT: usize = 4096;

/// Adds ops by the names that arrays have for them, for formats whose layers look at the shapes of
/// their inputs. An op whose result has no known shape is an error.
///
/// Its methods take `&self`, so that calls can nest.
#[derive(Clone, Debug, Default)]
pub struct Builder(RefCell<Graph>);

#[allow(missing_docs, reason = "most do what the array method of the same name does")]
impl Builder {
    /// Goes on from a graph, such as one that holds a model's weights.
    pub fn new(graph: Graph) -> Self {
        Self(graph.into())
    }

    pub fn finish(self, outputs: Vec<Value>) -> Graph {
        let mut graph = self.0.into_inner();
        graph.outputs = outputs;
        graph
    }

    /// The graph so far. Nothing can be added while this is held.
    pub fn graph(&self) -> Ref<'_, Graph> {
        self.0.borrow()
    }

    /// Whether the value is the same in every run.
    pub fn is_weight(&self, x: Value) -> bool {
        self.graph().is_weight(x)
    }

    /// Names the nodes that are added next.
    pub fn name(&self, name: impl ToString) {
        self.0.borrow_mut().naming = name.to_string().into();
    }

    /// Declares that the values so far depend on parameters and constants alone. The graphs that go
    /// on from here can share one [`WeightCache`](crate::WeightCache).
    pub fn seal_weights(&self) {
        let mut graph = self.0.borrow_mut();
        graph.weight_count = graph.value_count();
    }

    pub fn input(&self, fact: Fact) -> Value {
        self.0.borrow_mut().input(fact)
    }

    pub fn parameter(&self, array: NdArray) -> Value {
        self.0.borrow_mut().push(Leaf::Parameter(array).into(), &[])
    }

    pub fn constant(&self, array: NdArray) -> Value {
        self.0.borrow_mut().constant(array)
    }

    /// A scalar with the dtype of `like`.
    pub fn number(&self, number: f64, like: Value) -> Result<Value> {
        Ok(self.constant(NdArray::full([], number, self.dtype(like))?))
    }

    /// A view of one zero, with the dtype of `like`.
    pub fn zeros(&self, shape: &[Dim], like: Value) -> Result<Value> {
        self.broadcast_to(self.number(0.0, like)?, shape)
    }

    /// A list of sizes, as the setting of an op.
    pub fn list(&self, items: &[Dim]) -> Value {
        match items.iter().map(Dim::integer).collect::<Option<Vec<_>>>() {
            Some(items) => self.constant(items.into()),
            None => self.0.borrow_mut().push(Leaf::Sizes(items.into()).into(), &[]),
        }
    }

    fn axes(&self, axes: &[usize]) -> Value {
        self.list(&Vec::from_iter(axes.iter().map(|&axis| axis.into())))
    }

    pub fn dtype(&self, x: Value) -> DType {
        self.0.borrow().fact(x).dtype.unwrap_or(DType::F32)
    }

    pub fn shape(&self, x: Value) -> Vec<Dim> {
        self.0.borrow().fact(x).shape.clone().unwrap_or_default()
    }

    /// The shape, for a rule that cannot do without its numbers.
    pub fn sizes(&self, x: Value) -> Result<Vec<usize>> {
        self.shape(x).iter().map(Dim::value).collect()
    }

    pub fn rank(&self, x: Value) -> usize {
        self.0.borrow().fact(x).shape.as_ref().map_or(0, Vec::len)
    }

    /// The number of elements.
    pub fn len(&self, x: Value) -> Dim {
        self.shape(x).into_iter().product()
    }

    /// Whether `size` may be at least `least`. If that depends on the run, the graph will refuse to
    /// [bind](Graph::bind) where it is not.
    pub fn assume_at_least(&self, size: &Dim, least: impl Into<Dim>) -> bool {
        let excess = size - least;
        if let Dim::Open(_) = excess {
            self.0.borrow_mut().conditions.insert(excess);
            return true;
        }
        excess.fixed().is_some()
    }

    /// As [`assume_at_least`](Self::assume_at_least), for equality.
    pub fn assume_equal(&self, size: &Dim, other: impl Into<Dim>) -> bool {
        let other = other.into();
        self.assume_at_least(size, &other) && self.assume_at_least(&other, size)
    }

    pub fn assume_shape(&self, x: Value, shape: &[Dim]) -> bool {
        let own = self.shape(x);
        own.len() == shape.len() && own.iter().zip(shape).all(|(a, b)| self.assume_equal(a, b))
    }

    pub fn assume_multiple(&self, size: &Dim, factor: usize) -> bool {
        self.assume_at_least(&(size.div_floor(factor) * factor), size)
    }

    /// Adds a node, and returns its first result. In a graph that [folds](crate::Folding), an op on
    /// constants becomes one, unless its result is larger than they are.
    pub fn add(&self, op: impl Into<Op>, inputs: &[Value]) -> Result<Value> {
        let (op, mut graph) = (op.into(), self.0.borrow_mut());
        let facts: Vec<_> = inputs.iter().map(|&input| graph.fact(input)).collect();
        let shape = op.shape(Facts(&facts))?;
        if shape.contains(&Dim::Unknown) {
            bail!(Limit, "its result is too large to address");
        }
        let largest = facts.iter().filter_map(|fact| fact.array()).map(NdArray::len).max();
        let len = largest.and_then(|_| shape.iter().product::<Dim>().fixed());
        let is_small = len.zip(largest).is_some_and(|(len, it)| len <= it.max(SMALL_CONSTANT));
        match is_small && !matches!(op, Op::Recurrent(_)) {
            true => graph.add(op, inputs),
            false => Ok(graph.push(op, inputs)),
        }
    }

    /// Adds a node, and returns its first result and its further ones.
    pub fn add_several(&self, op: impl Into<Op>, inputs: &[Value]) -> Result<(Value, Vec<Value>)> {
        let first = self.add(op, inputs)?;
        Ok((first, self.graph().node(first).results.clone().skip(1).collect()))
    }

    /// Adds a node whose result may have no known shape.
    pub fn add_unshaped(&self, op: impl Into<Op>, inputs: &[Value]) -> Value {
        self.0.borrow_mut().push(op.into(), inputs)
    }

    pub fn unary(&self, op: UnaryOp, x: Value) -> Result<Value> {
        self.add(Elementwise::Unary(op), &[x])
    }

    pub fn binary(&self, op: Binary, a: Value, b: Value) -> Result<Value> {
        self.add(Elementwise::Binary(op), &[a, b])
    }

    /// An op with a number on its right.
    pub fn with_number(&self, op: Binary, x: Value, number: f64) -> Result<Value> {
        self.binary(op, x, self.number(number, x)?)
    }

    /// `x`, through which no gradient passes. With a `surrogate`, it passes to that.
    pub fn stop_gradient(&self, x: Value, surrogate: Option<Value>) -> Result<Value> {
        self.add(Control::StopGradient, &[&[x], surrogate.as_slice()].concat())
    }

    pub fn select(&self, condition: Value, chosen: Value, otherwise: Value) -> Result<Value> {
        self.add(Elementwise::Select { by_rows: false }, &[condition, chosen, otherwise])
    }

    pub fn cast(&self, x: Value, dtype: DType) -> Result<Value> {
        if self.dtype(x) == dtype { Ok(x) } else { self.add(Elementwise::Cast(dtype), &[x]) }
    }

    pub fn matmul(&self, a: Value, b: Value) -> Result<Value> {
        self.add(Product::MatMul { transposes: [false; 2] }, &[a, b])
    }

    /// Adds a bias along an axis, if there is one.
    pub fn add_bias(&self, x: Value, bias: Option<Value>, axis: isize) -> Result<Value> {
        bias.map_or(Ok(x), |bias| self.add(Elementwise::BiasAdd { axis }, &[x, bias]))
    }

    pub fn reduce(&self, how: Reduction, x: Value, axes: &[usize], keeps: bool) -> Result<Value> {
        self.add(Axial::Reduce { how, keeps_axes: keeps }, &[x, self.axes(axes)])
    }

    pub fn argmax(&self, x: Value, axis: usize) -> Result<Value> {
        self.add(Axial::ArgReduce { is_max: true, dtype: DType::I64 }, &[x, self.axes(&[axis])])
    }

    pub fn softmax(&self, x: Value, axis: isize) -> Result<Value> {
        self.add(Axial::Softmax { axis, is_log: false }, &[x])
    }

    pub fn reshape(&self, x: Value, shape: &[Dim]) -> Result<Value> {
        if self.shape(x) == shape { Ok(x) } else { self.add(View::Reshape, &[x, self.list(shape)]) }
    }

    /// One permutation after another becomes a single one, or none.
    pub fn permute(&self, mut x: Value, order: &[usize]) -> Result<Value> {
        let mut order = order.to_vec();
        if let Some((source, first)) = self.permuted(x)
            && order.len() == first.len()
            && let Some(both) = order.iter().map(|&axis| Some(*first.get(axis)? as usize)).collect()
        {
            (x, order) = (source, both);
        }
        match order.iter().copied().eq(0..self.rank(x)) {
            true => Ok(x),
            false => self.add(View::Permute, &[x, self.axes(&order)]),
        }
    }

    /// What `x` is a permutation of, and in which order.
    fn permuted(&self, x: Value) -> Option<(Value, Vec<isize>)> {
        let graph = self.0.borrow();
        match (&graph.node(x).op, &graph.node(x).inputs[..]) {
            (Op::View(View::Permute), &[source, order]) => {
                Some((source, integers(graph.constant_of(order)?).ok()?))
            }
            _ => None,
        }
    }

    pub fn transpose(&self, x: Value) -> Result<Value> {
        self.permute(x, &Vec::from_iter((0..self.rank(x)).rev()))
    }

    pub fn move_axis(&self, x: Value, from: isize, to: isize) -> Result<Value> {
        let (rank, mut order) = (self.rank(x), Vec::from_iter(0..self.rank(x)));
        let moved = order.remove(resolve_axis(from, rank)?);
        order.insert(resolve_axis(to, rank)?, moved);
        self.permute(x, &order)
    }

    pub fn expand_dims(&self, x: Value, axis: usize) -> Result<Value> {
        self.add(View::ExpandDims, &[x, self.axes(&[axis])])
    }

    pub fn squeeze(&self, x: Value, axes: &[usize]) -> Result<Value> {
        self.add(View::Squeeze(axes.iter().map(|&axis| axis as isize).collect()), &[x])
    }

    pub fn flip(&self, x: Value, axis: isize) -> Result<Value> {
        self.add(View::Reverse, &[x, self.axes(&[resolve_axis(axis, self.rank(x))?])])
    }

    pub fn broadcast_to(&self, x: Value, shape: &[Dim]) -> Result<Value> {
        self.add(View::BroadcastTo, &[x, self.list(shape)])
    }

    /// So many positions along one axis.
    pub fn narrow(&self, x: Value, axis: usize, start: Dim, len: Dim) -> Result<Value> {
        let rank = self.rank(x);
        let axis = resolve_axis(axis, rank)?;
        if start == 0 && len == self.shape(x)[axis] {
            return Ok(x);
        }
        let (mut starts, mut lens) = (vec![Dim::Fixed(0); rank], vec![Dim::Fixed(-1); rank]);
        (starts[axis], lens[axis]) = (start, len);
        self.add(Slicing::Slice, &[x, self.list(&starts), self.list(&lens)])
    }

    /// One of `count` equal parts.
    pub fn part(&self, x: Value, axis: usize, index: usize, count: usize) -> Result<Value> {
        self.add(Slicing::Split { index, count }, &[x, self.axes(&[axis])])
    }

    pub fn concat(&self, parts: &[Value], axis: usize) -> Result<Value> {
        self.add(Assembly::Concat, &[parts, &[self.axes(&[axis])]].concat())
    }

    /// Adds zeros, with a pair of widths for each axis.
    pub fn pad(&self, x: Value, widths: &[(usize, usize)]) -> Result<Value> {
        self.add(Assembly::Pad(PadMode::constant(0)), &[x, self.pairs(widths)?])
    }

    pub fn space_to_batch(
        &self,
        x: Value,
        block: &[usize],
        padding: &[(usize, usize)],
    ) -> Result<Value> {
        self.add(Spatial::SpaceToBatch, &[x, self.axes(block), self.pairs(padding)?])
    }

    pub fn pairs(&self, pairs: &[(usize, usize)]) -> Result<Value> {
        let items = pairs.iter().flat_map(|&(before, after)| [before as i64, after as i64]);
        Ok(self.constant(NdArray::from_vec(items.collect(), [pairs.len(), 2])?))
    }

    pub fn take(&self, x: Value, indices: Value, axis: usize) -> Result<Value> {
        self.add(Assembly::Gather, &[x, indices, self.axes(&[axis])])
    }

    /// The indices have the shape of the result.
    pub fn take_along(&self, x: Value, indices: Value, axis: usize) -> Result<Value> {
        self.add(Assembly::GatherAlong { axis }, &[x, indices])
    }

    /// Loops over the first axis of the `sequences`. `body` is called once, with a step of each and
    /// the state, and returns the step's output and the next state. The results are the stacked
    /// outputs and the last state.
    pub fn scan(
        &self,
        sequences: &[Value],
        state: &[Value],
        body: impl FnOnce(&[Value], &[Value]) -> Result<(Value, Vec<Value>)>,
    ) -> Result<(Value, Vec<Value>)> {
        self.scan_several(sequences, state, |steps, state| {
            body(steps, state).map(|(output, next)| [vec![output], next].concat())
        })
    }

    /// As [`scan`](Self::scan), for a body that returns one output or more, and then the next state.
    pub(crate) fn scan_several(
        &self,
        sequences: &[Value],
        state: &[Value],
        body: impl FnOnce(&[Value], &[Value]) -> Result<Vec<Value>>,
    ) -> Result<(Value, Vec<Value>)> {
        let first = self.0.borrow().value_count();
        let steps = sequences.iter().map(|&it| self.add(Recurrent::Step, &[it]));
        let carried = state.iter().map(|&it| self.add(Recurrent::State, &[it]));
        let mut arguments = steps.chain(carried).collect::<Result<Vec<_>>>()?;
        let (steps, carried) = arguments.split_at(sequences.len());
        let results = body(steps, carried)?;

        // What the body reads from outside is handed to it, but for weights, which it packs itself.
        let graph = self.0.borrow();
        let inner = &graph.nodes[graph.position(first) + arguments.len()..];
        let read = inner.iter().flat_map(|node| &node.inputs).chain(&results).copied();
        let outer: BTreeSet<_> = read.filter(|&it| it < first && !graph.is_weight(it)).collect();
        let outputs = &results[..results.len() - state.len()];
        let outputs = outputs.iter().map(|&output| graph.fact(output).bare()).collect();
        drop(graph);
        arguments.extend(&outer);
        let body = Body { arguments, results, sequence_count: sequences.len(), outputs };
        let inputs = [sequences, state, &Vec::from_iter(outer)].concat();
        self.add_several(Recurrent::Scan(body), &inputs)
    }
}

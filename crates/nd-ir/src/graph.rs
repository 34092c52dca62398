//! The graph: a list of nodes, each after those that it reads.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use nd_core::{ErrorKind, Order, Result, bail};
use nd_ops::NdArray;

use crate::nesting::Loops;
use crate::ops::{Leaf, Op, View};
use crate::{Budget, Dim, Fact, Readers, Symbols};

/// A result of a node. Values are numbered in the order in which they were made.
pub type Value = usize;

/// An op and what it reads.
#[derive(Clone, Debug)]
pub struct Node {
    /// What it computes.
    pub op: Op,
    /// What it reads.
    pub inputs: Vec<Value>,
    /// What it makes. Most ops have one result.
    pub results: Range<Value>,
    /// The layer or node of the file that it is a part of, for errors.
    pub name: Arc<str>,
}

/// What [`Graph::add`] does with an op whose inputs are all constants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Folding {
    /// It stays an op.
    #[default]
    Never,
    /// It becomes a constant. If the budget refuses that, it is left to the run, which may be
    /// allowed more.
    WithinBudget,
    /// It becomes a constant, or else an error.
    Always,
}

/// A model in terms that belong to no format and no device.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// In an order in which they can run.
    pub nodes: Vec<Node>,
    /// The values that a run is given.
    pub inputs: Vec<Value>,
    /// The values that a run gives.
    pub outputs: Vec<Value>,
    /// Values that are computed only because they may stop the run.
    pub checks: Vec<Value>,
    /// The name for the nodes that are added next.
    pub naming: Arc<str>,
    /// For each value, the position of its node and what is known of it.
    values: Vec<(usize, Fact)>,
    /// The values before this one depend on parameters and constants alone.
    pub(crate) weight_count: usize,
    symbol_count: usize,
    /// Sizes that the lowering took not to be negative.
    pub(crate) conditions: BTreeSet<Dim>,
    folding: Folding,
    pub(crate) loops: Loops,
    /// For folding and packing. It holds every constant.
    pub(crate) budget: Budget,
}

/// How far a graph had grown.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    nodes: usize,
    values: usize,
    checks: usize,
    budget: Budget,
}

impl Graph {
    /// An empty graph, whose constants must stay within the `budget`.
    pub fn new(folding: Folding, budget: Budget) -> Self {
        Self { folding, budget, ..Self::default() }
    }

    /// Adds a node, or its result if that can be [folded](Folding).
    pub fn add(&mut self, op: impl Into<Op>, inputs: &[Value]) -> Result<Value> {
        self.add_all(op.into(), inputs).map(|results| results.start)
    }

    /// As [`add`](Self::add), with all results.
    pub fn add_all(&mut self, op: Op, inputs: &[Value]) -> Result<Range<Value>> {
        let lists = if let Op::TensorList(op) = op { Some(op) } else { None };
        let takes_list = |index| index == 0 && lists.is_some_and(|op| op.takes_list());
        let is_list = |index| inputs.get(index).is_some_and(|&it| self.fact(it).is_list());
        if let Some(index) = (0..inputs.len().max(1)).find(|&it| is_list(it) != takes_list(it)) {
            let wanted = if takes_list(index) { "a list" } else { "an array, not a list" };
            bail!(Format, "its input {index} must be {wanted}");
        }
        let folds = self.folding != Folding::Never && !inputs.is_empty() && lists.is_none();
        let constants: Option<Vec<_>> =
            inputs.iter().map(|&input| self.constant_of(input).cloned()).collect();
        let first = match constants.filter(|_| folds).map(|it| self.fold(&op, &it)) {
            Some(Err(it)) if self.folding != Folding::Always && it.kind() == ErrorKind::Limit => {
                self.push(op, inputs)
            }
            Some(folded) => folded?,
            None => self.push(op, inputs),
        };
        Ok(first..self.values.len())
    }

    fn fold(&mut self, op: &Op, inputs: &[NdArray]) -> Result<Value> {
        let shape = op.shape_for(inputs);
        self.budget.check(op, inputs, shape.as_deref())?;
        if let Op::Routine(routine) = op {
            let first = self.values.len();
            routine.eval_all(inputs)?.into_iter().for_each(|result| _ = self.constant(result));
            return Ok(first);
        }
        let result = op.eval(inputs).or_else(|it| op.or_empty(it, inputs, shape.as_deref()))?;
        // Another arrangement of a constant takes no more memory, unless a reshape had to copy it.
        let is_flat =
            |x: &NdArray| x.is_contiguous(Order::C) || x.strides().iter().all(|&it| it == 0);
        match op {
            Op::View(View::Permute) => self.budget.release(result.shape()),
            Op::View(View::Reshape) if is_flat(&inputs[0]) && !result.is_empty() => {
                self.budget.release(result.shape())
            }
            _ => self.budget.check_more(result.shape())?,
        }
        Ok(self.constant(result))
    }

    /// Adds a node and returns its first result. If its inputs do not fit, the shape of that is
    /// unknown, and the op says what is wrong when it runs.
    pub(crate) fn push(&mut self, op: Op, inputs: &[Value]) -> Value {
        let facts: Vec<_> = inputs.iter().map(|&input| self.fact(input)).collect();
        let (first, results) = (self.values.len(), op.infer(&facts));
        for mut fact in results {
            // With a symbol of its own, an unknown size can still cancel out.
            for dim in fact.shape.iter_mut().flatten().filter(|dim| **dim == Dim::Unknown) {
                *dim = Dim::symbol(self.symbol_count);
                self.symbol_count += 1;
            }
            self.values.push((self.nodes.len(), fact));
        }
        if let Op::Leaf(Leaf::Constant(array)) = &op {
            self.budget.hold(array.shape());
        }
        let (results, name) = (first..self.values.len(), self.naming.clone());
        self.nodes.push(Node { op, inputs: inputs.into(), results, name });
        first
    }

    pub(crate) fn mark(&self) -> Mark {
        let (nodes, values, checks) = (self.nodes.len(), self.values.len(), self.checks.len());
        Mark { nodes, values, checks, budget: self.budget }
    }

    /// Removes all that was added since the `mark`. Its symbols are not used again.
    pub(crate) fn rewind(&mut self, mark: Mark) {
        self.nodes.truncate(mark.nodes);
        self.values.truncate(mark.values);
        self.checks.truncate(mark.checks);
        self.budget = mark.budget;
    }

    /// Adds the next input. Each of its sizes is fixed, a lone symbol or unknown.
    pub fn input(&mut self, fact: Fact) -> Value {
        let used = fact.shape.iter().flatten().filter_map(Dim::as_symbol);
        self.symbol_count = used.fold(self.symbol_count, |count, symbol| count.max(symbol + 1));
        let value = self.push(Leaf::Input(fact).into(), &[]);
        self.inputs.push(value);
        value
    }

    /// Adds an array.
    pub fn constant(&mut self, array: NdArray) -> Value {
        self.push(Leaf::Constant(array).into(), &[])
    }

    /// Adds a constant list of axes or sizes.
    pub fn integers(&mut self, values: &[i64]) -> Value {
        self.constant(values.to_vec().into())
    }

    /// Fails if the constants so far are beyond the budget.
    pub fn check_constants(&self) -> Result<()> {
        self.budget.check_held()
    }

    /// The node that makes a value.
    pub fn node(&self, value: Value) -> &Node {
        &self.nodes[self.position(value)]
    }

    pub(crate) fn position(&self, value: Value) -> usize {
        self.values[value].0
    }

    /// What is known of a value.
    pub fn fact(&self, value: Value) -> &Fact {
        &self.values[value].1
    }

    /// How many values there are.
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// The array, if the value is a constant.
    pub fn constant_of(&self, value: Value) -> Option<&NdArray> {
        match &self.node(value).op {
            Op::Leaf(Leaf::Constant(array)) => Some(array),
            _ => None,
        }
    }

    /// Whether the value is the same in every run, so that it can be computed and packed once.
    pub(crate) fn is_weight(&self, value: Value) -> bool {
        value < self.weight_count || self.constant_of(value).is_some()
    }

    /// The symbols of a run on inputs of these shapes, if the graph holds for them.
    pub fn bind<'a>(&self, shapes: impl IntoIterator<Item = &'a [usize]>) -> Option<Symbols> {
        let declared = self.inputs.iter().map(|&input| &self.fact(input).shape);
        bind(declared.zip(shapes), &self.conditions)
    }

    /// Whether it holds only up to some size of an open axis.
    pub fn has_upper_bound(&self) -> bool {
        let large = Symbols::all(self.symbol_count, 1 << 20);
        self.conditions.iter().any(|dim| dim.eval(&large).is_some_and(i64::is_negative))
    }

    /// Frees the constants that the outputs do not need, such as those that folding has used up.
    pub fn drop_unread_constants(&mut self) {
        let readers = Readers::of_outputs(self);
        for value in (0..self.values.len()).filter(|&value| readers.count(value) == 0) {
            if self.constant_of(value).is_some() {
                let (position, fact) = &mut self.values[value];
                *fact = Fact::default();
                self.nodes[*position].op = Leaf::Input(Fact::default()).into();
            }
        }
    }
}

/// The symbols that make each declared shape the given one, if they meet the conditions.
pub(crate) fn bind<'a, 'b>(
    shapes: impl Iterator<Item = (&'a Option<Vec<Dim>>, &'b [usize])>,
    conditions: &BTreeSet<Dim>,
) -> Option<Symbols> {
    let mut symbols = Symbols::default();
    for (declared, given) in shapes {
        let Some(declared) = declared else { continue };
        let fits = declared.len() == given.len()
            && declared.iter().zip(given).all(|(dim, &size)| symbols.bind(dim, size));
        fits.then_some(())?;
    }
    conditions.iter().all(|dim| dim.eval(&symbols) >= Some(0)).then_some(symbols)
}

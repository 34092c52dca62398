//! Giving the inputs of a graph shapes that say more, and working out what follows from them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use nd_core::{Error, Result, bail};
use nd_ir::ops::{Flow, Leaf, Nested, Op, Recurrent};
use nd_ir::{Dim, Fact, Factor, Graph, Node, TensorInfo, Value};

/// The same graph, with these shapes for those of its inputs that have one.
///
/// # Errors
/// If a shape contradicts the one that the graph declares.
pub fn with_shapes(graph: &Graph, shapes: &[Option<Vec<Option<usize>>>]) -> Result<Graph> {
    let (mut new, mut copies) = (Graph::default(), Copies::new());
    let mut copier = Copier { old: graph, symbols: BTreeMap::new() };
    for (place, &input) in graph.inputs.iter().enumerate() {
        let (old, name) = (graph.fact(input), &graph.node(input).name);
        let mut fact = Fact::declared(&narrowed(old.info(), shapes.get(place), name)?);
        // Inputs that shared a size still do.
        for (size, old) in fact.shape.iter_mut().flatten().zip(old.shape.iter().flatten()) {
            if let (Dim::Unknown, Some(known)) = (&size, copier.symbols.get(old)) {
                *size = Dim::clone(known);
            }
        }
        new.naming = name.clone();
        let copy = new.input(fact);
        let sizes = new.fact(copy).shape.iter().flatten().cloned();
        let pairs = old.shape.iter().flatten().cloned().zip(sizes);
        copier.symbols.extend(pairs.filter(|(old, _)| old.fixed().is_none()));
        copies.insert(input, copy);
    }
    // Regions share the constants, so those are made outside all of them.
    let constants = (0..graph.value_count()).filter(|&it| graph.constant_of(it).is_some());
    copier.copy(&mut new, &mut copies, &Vec::from_iter(constants))?;
    new.outputs = copier.copy(&mut new, &mut copies, &graph.outputs)?;
    Ok(new)
}

/// The value of the new graph for each of the old one.
type Copies = HashMap<Value, Value>;

struct Copier<'a> {
    old: &'a Graph,
    /// What each symbol of an input has become.
    symbols: BTreeMap<Dim, Dim>,
}

impl Copier<'_> {
    /// Adds all that these values need and that has no copy yet.
    fn copy(&self, new: &mut Graph, copies: &mut Copies, values: &[Value]) -> Result<Vec<Value>> {
        let (mut needed, mut pending) = (BTreeSet::new(), values.to_vec());
        while let Some(value) = pending.pop() {
            let node = self.old.node(value);
            if !copies.contains_key(&value) && needed.insert(node.results.start) {
                pending.extend(&node.inputs);
                if let Op::Recurrent(Recurrent::Scan(body)) = &node.op {
                    pending.extend(body.arguments.iter().chain(&body.results));
                }
            }
        }
        for node in needed.into_iter().map(|value| self.old.node(value)) {
            new.naming = node.name.clone();
            let results = self.node(new, copies, node)?;
            copies.extend(node.results.clone().zip(results));
        }
        Ok(values.iter().map(|value| copies[value]).collect())
    }

    fn node(&self, new: &mut Graph, copies: &Copies, node: &Node) -> Result<Vec<Value>> {
        let (mut op, inputs) =
            (node.op.clone(), Vec::from_iter(node.inputs.iter().map(|it| copies[it])));
        match &mut op {
            Op::Leaf(Leaf::Sizes(sizes)) => {
                sizes.iter_mut().for_each(|size| *size = substituted(size, &self.symbols))
            }
            Op::Recurrent(Recurrent::Scan(body)) => {
                body.arguments.iter_mut().chain(&mut body.results).for_each(|it| *it = copies[it]);
                for (fact, &value) in body.outputs.iter_mut().zip(&body.results) {
                    fact.shape = fact.shape.as_ref().and(new.fact(value).shape.clone());
                }
            }
            // What is known within a loop or a branch is worked out anew.
            Op::Flow(Flow::While(nested)) => {
                let (state, others) = inputs.split_at(node.results.len());
                return new.add_while(state, others, &mut self.regions(nested, copies));
            }
            Op::Flow(Flow::If(nested)) if let Some((&condition, given)) = inputs.split_last() => {
                return new.add_if(condition, given, &mut self.regions(nested, copies));
            }
            _ => {}
        }
        let results = new.add_all(op, &inputs)?;
        // Shapes that say more hide a rank only if the op cannot take them.
        let is_lost = self.old.fact(node.results.start).shape.is_some()
            && new.fact(results.start).shape.is_none();
        let shapes: Option<Vec<_>> = inputs.iter().map(|&it| new.fact(it).shape.as_ref()).collect();
        if let Some(shapes) = shapes.filter(|_| is_lost) {
            bail!(
                Value,
                "{}: the given shapes lead to {shapes:?}, which it cannot take",
                node.name
            );
        }
        Ok(results.collect())
    }

    fn regions(
        &self,
        nested: &Nested,
        outer: &Copies,
    ) -> impl FnMut(&mut Graph, usize, &[Value]) -> Result<Vec<Value>> {
        move |new, index, given| {
            let (region, mut copies) = (&nested.regions[index], outer.clone());
            if let [check] = region.checks[..]
                && let Op::Flow(Flow::Fail(kind, text)) = &self.old.node(check).op
            {
                return Err(Error::new(*kind, text.clone()));
            }
            copies.extend(nested.arguments.iter().copied().zip(given.iter().copied()));
            self.copy(new, &mut copies, &region.results)
        }
    }
}

fn narrowed(
    own: TensorInfo,
    given: Option<&Option<Vec<Option<usize>>>>,
    name: &str,
) -> Result<TensorInfo> {
    let Some(Some(given)) = given else { return Ok(own) };
    let agrees = |(own, size): (&Option<usize>, &Option<usize>)| own.is_none() || own == size;
    let fits = |own: &Vec<_>| own.len() == given.len() && own.iter().zip(given).all(agrees);
    let narrowed = TensorInfo::new(own.dtype, Some(given.clone()));
    if !own.shape.as_ref().is_none_or(fits) {
        bail!(Value, "the input {name:?} is {own}, not {narrowed}");
    }
    Ok(narrowed)
}

fn substituted(dim: &Dim, symbols: &BTreeMap<Dim, Dim>) -> Dim {
    let Dim::Open(terms) = dim else { return dim.clone() };
    let factor = |factor: &Factor| match factor {
        Factor::Symbol(number) => {
            symbols.get(&Dim::symbol(*number)).cloned().unwrap_or(Dim::Unknown)
        }
        Factor::Quotient(dim, divisor) => substituted(dim, symbols).div_floor(*divisor as usize),
    };
    terms
        .iter()
        .map(|it| it.factors.iter().map(factor).product::<Dim>() * Dim::Fixed(it.coefficient))
        .sum()
}

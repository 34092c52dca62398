//! Giving the inputs of a graph shapes that say more, and working out what follows from them.

use std::collections::BTreeMap;

use nd_core::{Result, bail};
use nd_ir::ops::{Leaf, Op, Recurrent};
use nd_ir::{Builder, Dim, Fact, Factor, Graph, TensorInfo};

/// The same graph, with these shapes for those of its inputs that have one.
///
/// # Errors
/// If a shape contradicts the one that the graph declares.
pub fn with_shapes(graph: &Graph, shapes: &[Option<Vec<Option<usize>>>]) -> Result<Graph> {
    // What each symbol of an input has become.
    let (builder, mut symbols) = (Builder::default(), BTreeMap::new());
    // The values keep their numbers, since the same nodes are added in the same order.
    for node in &graph.nodes {
        builder.name(&node.name);
        let Some(place) = graph.inputs.iter().position(|input| node.results.contains(input)) else {
            let mut op = node.op.clone();
            if let Op::Leaf(Leaf::Sizes(sizes)) = &mut op {
                sizes.iter_mut().for_each(|size| *size = substituted(size, &symbols));
            } else if let Op::Recurrent(Recurrent::Scan(body)) = &mut op {
                for (fact, &value) in body.outputs.iter_mut().zip(&body.results) {
                    fact.shape = fact.shape.as_ref().map(|_| builder.shape(value));
                }
            }
            builder.add_unshaped(op, &node.inputs);
            continue;
        };
        let old = graph.fact(graph.inputs[place]);
        let mut new = Fact::declared(&narrowed(old.info(), shapes.get(place), &node.name)?);
        // Inputs that shared a size still do.
        for (size, old) in new.shape.iter_mut().flatten().zip(old.shape.iter().flatten()) {
            if let (Dim::Unknown, Some(known)) = (&size, symbols.get(old)) {
                *size = Dim::clone(known);
            }
        }
        let sizes = builder.shape(builder.input(new));
        let pairs = old.shape.iter().flatten().cloned().zip(sizes);
        symbols.extend(pairs.filter(|(old, _)| old.fixed().is_none()));
    }
    let mut reshaped = builder.finish(graph.outputs.clone());
    reshaped.inputs = graph.inputs.clone();
    Ok(reshaped)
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

//! Loops and branches.

use std::collections::HashSet;

use nd_core::{DType, Result, bail};
use nd_ir::ops::{Flow, Nested, Op, Region, TensorList};
use nd_ir::{Dim, Node, Value};

use super::list::{Filling, List};
use super::list_ops::unknown_rank;
use super::{Translator, first, miscounted};
use crate::emit::{Subgraph, Tensor};

/// A list of which each pass of a loop sets one item, and reads none. To hand it from pass to pass
/// would copy it each time. So the loop stacks the places and the items, which are set after it.
struct Collected {
    state: usize,
    at: Value,
    item: Value,
}

impl Translator<'_> {
    pub(super) fn flow(&self, op: &Flow, node: &Node, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        match op {
            Flow::While(nested) => self.repeat(nested, node, inputs),
            Flow::If(nested) => self.branch(nested, node, inputs),
            Flow::Argument(_) => bail!(Format, "it is read outside its loop or branch"),
            Flow::Fail(_, text) => bail!(Unsupported, "a branch that nd4rs cannot run: {text}"),
        }
    }

    fn branch(&self, nested: &Nested, node: &Node, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        let (&condition, given) = inputs.split_last().ok_or_else(miscounted)?;
        let values = Vec::from_iter(node.results.clone());
        let [otherwise, then] = nested.regions.each_ref().map(|region| {
            let is_failure =
                |&&it: &&Value| matches!(self.graph.node(it).op, Op::Flow(Flow::Fail(..)));
            if let Some(&check) = region.checks.iter().find(is_failure) {
                self.rule(self.graph.node(check), &[])?;
            }
            self.subgraph(&[], |_| self.parts(&values, &self.call(nested, given, &region.results)))
        });
        let (otherwise, then) = (otherwise?, then?);
        let dtypes = self.common_dtypes(&then.outputs, &otherwise.outputs)?;
        let branches = attributes![then_branch = then, else_branch = otherwise];
        let results = self.node("If", &[self.truth(condition)], branches, &dtypes);
        Ok(self.wholes(&values, &results))
    }

    /// ONNX's loop is given the first condition, and its body computes the next.
    fn repeat(&self, nested: &Nested, node: &Node, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        let ([condition, body], count) = (&nested.regions, node.results.len());
        let collected =
            Vec::from_iter((0..count).filter_map(|it| self.collected(nested, node, it)));
        let carried =
            Vec::from_iter((0..count).filter(|&it| collected.iter().all(|list| list.state != it)));
        let values = Vec::from_iter(carried.iter().map(|&it| nested.arguments[it]));
        let with = |state: &[Tensor]| {
            let mut all = inputs.to_vec();
            carried.iter().zip(state).for_each(|(&place, &x)| all[place] = x);
            all
        };
        let holds = |given: &[Tensor]| {
            first(&self.call(nested, given, &condition.results)).map(|it| self.truth(it))
        };
        let start = self.parts(&values, &Vec::from_iter(carried.iter().map(|&it| inputs[it])))?;
        let dtypes =
            [DType::I64, DType::Bool].into_iter().chain(start.iter().map(|&it| self.dtype(it)));
        // A transpose that is still put off would be done in each pass.
        for &x in inputs {
            self.materialized(self.lists.borrow().get(&x).map_or(x, |list| list.items));
        }
        let mut shapes = Vec::new();
        let pass = self.subgraph(&Vec::from_iter(dtypes), |arguments| {
            arguments[..2].iter().for_each(|&it| self.describe(it, Some(Vec::new())));
            let wanted = carried.iter().map(|&it| body.results[it]);
            let wanted =
                Vec::from_iter(wanted.chain(collected.iter().flat_map(|it| [it.at, it.item])));
            let results = self.call(nested, &with(&self.wholes(&values, &arguments[2..])), &wanted);
            let (next, stacked) = results.split_at(carried.len());
            let mut outputs = [vec![holds(&with(next))?], self.parts(&values, next)?].concat();
            for &[at, item] in stacked.as_chunks().0 {
                outputs.extend([self.scalar(self.cast(at, DType::I64)), self.widened(item)?]);
                shapes.extend([Some(Vec::new()), self.shape(item)]);
            }
            Ok(outputs)
        })?;
        let (next, stacked) = pass.outputs[1..].split_at(start.len());
        // These tell the rank of what a loop stacks if it makes no pass.
        stacked.iter().zip(shapes).for_each(|(&x, shape)| self.describe(x, shape));
        self.common_dtypes(&start, next)?;
        let last = self.emit_loop(pass, holds(inputs)?, &start);
        let (last, stacked) = last.split_at(start.len());
        let mut results = with(&self.wholes(&values, last));
        for (list, &[at, items]) in collected.iter().zip(stacked.as_chunks().0) {
            let rank = self.graph.fact(list.item).shape.as_ref().ok_or_else(unknown_rank)?.len();
            let filled =
                self.list_of(inputs[list.state]).ranked(self, rank)?.scattered(self, at, items);
            results[list.state] = self.key_of(nested.arguments[list.state], filled);
        }
        results.truncate(count);
        Ok(results)
    }

    fn emit_loop(&self, pass: Subgraph, holds: Tensor, start: &[Tensor]) -> Vec<Tensor> {
        let dtypes = Vec::from_iter(pass.outputs[1..].iter().map(|&it| self.dtype(it)));
        let inputs = [&[Tensor::ABSENT, holds], start].concat();
        self.node("Loop", &inputs, attributes![body = pass], &dtypes)
    }

    fn collected(&self, nested: &Nested, node: &Node, state: usize) -> Option<Collected> {
        let ([condition, body], own) = (&nested.regions, nested.arguments[state]);
        let setter = self.graph.node(body.results[state]);
        let (Op::TensorList(TensorList::Set { .. }), &[list, at, item]) =
            (&setter.op, &setter.inputs[..])
        else {
            return None;
        };
        let others = body.results.iter().enumerate().filter(|it| it.0 != state).map(|it| *it.1);
        let (mut read, mut pending) =
            (HashSet::new(), [&condition.results[..], &[at, item]].concat());
        pending.extend(others);
        while let Some(value) = pending.pop() {
            pending.extend(
                read.insert(value).then(|| &self.graph.node(value).inputs).into_iter().flatten(),
            );
        }
        // A loop can only stack items of one shape. A size that is there before the loop stays.
        let is_outer = |size: &Dim| {
            let has = |it| self.graph.fact(it).shape.iter().flatten().any(|it| it == size);
            size.fixed().is_some() || (0..nested.arguments[0]).any(has)
        };
        let is_even = self.graph.fact(item).shape.as_ref()?.iter().all(is_outer)
            || self.is_only_stacked(node.results.start + state);
        (list == own && !read.contains(&own) && is_even).then_some(Collected { state, at, item })
    }

    fn is_only_stacked(&self, list: Value) -> bool {
        let gives = |region: &Region| region.results.contains(&list);
        self.graph.nodes.iter().all(|node| match &node.op {
            Op::TensorList(TensorList::Stack | TensorList::Gather | TensorList::Len) => true,
            Op::Flow(Flow::While(it) | Flow::If(it)) if it.regions.iter().any(gives) => false,
            _ => !node.inputs.contains(&list),
        })
    }

    /// Adds the nodes for some `results` of the regions, whose arguments are `given`.
    fn call(&self, nested: &Nested, given: &[Tensor], results: &[Value]) -> Vec<Tensor> {
        self.forgetting(|| {
            self.tensors
                .borrow_mut()
                .extend(nested.arguments.iter().copied().zip(given.iter().copied()));
            self.tensors(results)
        })
    }

    fn truth(&self, condition: Tensor) -> Tensor {
        let truth = self.cast(condition, DType::Bool);
        if self.rank(truth).ok() == Some(0) { truth } else { self.scalar(truth) }
    }

    fn common_dtypes(&self, a: &[Tensor], b: &[Tensor]) -> Result<Vec<DType>> {
        let [a, b] = [a, b].map(|all| Vec::from_iter(all.iter().map(|&it| self.dtype(it))));
        if a != b {
            bail!(Unsupported, "a dtype that only a run tells");
        }
        Ok(a)
    }

    /// The tensors in which these values enter or leave a subgraph. A list has three.
    fn parts(&self, values: &[Value], wholes: &[Tensor]) -> Result<Vec<Tensor>> {
        let mut parts = Vec::new();
        for (&value, &x) in values.iter().zip(wholes) {
            if self.graph.fact(value).is_list() {
                let rank = self.graph.fact(value).item_shape().ok_or_else(unknown_rank)?.len();
                let list = self.list_of(x).ranked(self, rank)?;
                parts.extend([list.items, list.shapes, list.declared]);
            } else {
                parts.push(x);
            }
        }
        Ok(parts)
    }

    /// The reverse of [`parts`](Self::parts).
    fn wholes(&self, values: &[Value], mut parts: &[Tensor]) -> Vec<Tensor> {
        let whole = |&value: &Value| {
            let fact = self.graph.fact(value);
            let own;
            (own, parts) = parts.split_at(if fact.is_list() { 3 } else { 1 });
            let Ok(own) = own.try_into() else {
                self.describe(own[0], fact.info().shape);
                return own[0];
            };
            self.key_of(
                value,
                List::new(self, own, fact.item_shape().map(<[Dim]>::len), Filling::Any),
            )
        };
        values.iter().map(whole).collect()
    }
}

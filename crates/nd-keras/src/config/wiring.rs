//! Which layer of a functional model reads which results.

use std::collections::HashMap;

use nd_core::{Result, bail, error};
use serde_json::{Value as Json, json};

use super::Layer;
use super::json::{children, take};
use super::order::in_order;
use crate::release::Release;

/// The key of an object that stands for a tensor among the arguments of a call.
const SOURCE: &str = "$source";

#[derive(Clone, Debug, Default)]
pub(crate) struct Wiring {
    pub nodes: Vec<Node>,
    /// The nodes, each after those that it reads.
    pub order: Vec<usize>,
    /// The nodes of the input layers.
    pub inputs: Vec<usize>,
    pub outputs: Vec<Source>,
    /// The keys of the inputs and of the outputs, where those are a dict.
    pub keys: [Option<Vec<String>>; 2],
}

/// One call of a layer. A shared layer has several.
#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    pub layer: usize,
    /// Which of the layer's calls it is.
    pub call: usize,
    pub arguments: Vec<Json>,
    pub keywords: Json,
    /// The tensors among the arguments and the keywords.
    pub sources: Vec<Source>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Source {
    pub node: usize,
    pub result: usize,
}

/// Which of a node's sources an argument stands for, if any.
pub(crate) fn source_index(argument: &Json) -> Option<usize> {
    argument[SOURCE].as_u64()?.try_into().ok()
}

impl Node {
    /// A call with only these tensors.
    pub fn plain(layer: usize, sources: Vec<Source>) -> Self {
        let list = (0..sources.len()).map(|index| json!({ SOURCE: index })).collect();
        Self { layer, arguments: vec![list], sources, ..Self::default() }
    }
}

/// A tensor as the file names it: a layer, a call of that, and a result of that.
type Reference = (String, usize, usize);

fn reference(json: &Json) -> Option<Reference> {
    let index = |at: usize| json[at].as_u64()?.try_into().ok();
    Some((json[0].as_str()?.into(), index(1)?, index(2)?))
}

fn references(json: &Json) -> Vec<Reference> {
    reference(json).map_or_else(|| children(json).flat_map(references).collect(), |it| vec![it])
}

/// Those of a dict that has one tensor for each.
fn keys(json: &Json) -> Option<Vec<String>> {
    let key = |(key, it): (&String, _)| (references(it).len() == 1).then(|| key.clone());
    json.as_object()?.iter().map(key).collect()
}

/// Puts a [`SOURCE`] in the place of each tensor. Before Keras 3, each tensor of the first argument
/// carries all the `keywords`.
fn extract(json: &mut Json, is_old: bool, found: &mut Vec<Reference>, keywords: &mut Json) {
    let tensor = if is_old { &*json } else { &json["config"]["keras_history"] };
    let (tensor, is_constant) = (reference(tensor), is_old && json[0] == "_CONSTANT_VALUE");
    if let Some(own) = json.get_mut(3).filter(|_| tensor.is_some() || is_constant) {
        *keywords = own.take();
    }
    match json {
        _ if is_constant => *json = json.get_mut(2).map(Json::take).unwrap_or_default(),
        _ if tensor.is_some() => {
            *json = json!({ SOURCE: found.len() });
            found.extend(tensor);
        }
        Json::Array(items) => items.iter_mut().for_each(|it| extract(it, is_old, found, keywords)),
        Json::Object(map) => map.values_mut().for_each(|it| extract(it, is_old, found, keywords)),
        _ => {}
    }
}

fn node(mut json: Json) -> (Node, Vec<Reference>) {
    let (is_old, mut found) = (json.get("args").is_none(), Vec::new());
    let (mut arguments, mut keywords) = match is_old {
        true => (Json::Array(vec![json]), Json::Null),
        false => (take(&mut json, "args"), take(&mut json, "kwargs")),
    };
    extract(&mut arguments, is_old, &mut found, &mut keywords);
    extract(&mut keywords, is_old, &mut found, &mut Json::Null);
    let arguments = arguments.as_array_mut().map(std::mem::take).unwrap_or_default();
    (Node { arguments, keywords, ..Node::default() }, found)
}

pub(super) fn parse(model: &mut Layer, release: Release) -> Result<()> {
    let Json::Array(list) = take(&mut model.settings, "layers") else {
        bail!(Format, "it has no list of layers");
    };
    let (mut nodes, mut reads, mut calls) = (Vec::new(), Vec::new(), HashMap::new());
    for (index, mut json) in list.into_iter().enumerate() {
        let inbound = take(&mut json, "inbound_nodes").as_array_mut().map(std::mem::take);
        let (mut layer, start) = (Layer::parse(json, release)?, nodes.len());
        let inbound = if layer.kind == "InputLayer" { Some(vec![Json::Null]) } else { inbound };
        for (call, (node, found)) in inbound.into_iter().flatten().map(node).enumerate() {
            nodes.push(Node { layer: index, call, ..node });
            reads.push(found);
        }
        if layer.kind == "TensorFlowOpLayer" {
            super::op_layer::upgrade(&mut layer, &mut nodes[start..]);
        }
        if calls.insert(layer.name.clone(), (index, start..nodes.len())).is_some() {
            bail!(Format, "two layers are named {:?}", layer.name);
        }
        model.inner.push(layer);
    }
    let ends = ["input_layers", "output_layers"].map(|key| take(&mut model.settings, key));
    let ([inputs, outputs], keys) = (ends.each_ref().map(references), ends.each_ref().map(keys));

    // A nested model may count its own definition as its call 0. Before Keras 3 that shows in the
    // numbers, since every real call is read. Keras 3 does so only among the outputs.
    let mut lowest = HashMap::new();
    for (name, call, _) in reads.iter().flatten().chain(&outputs) {
        lowest.entry(name).and_modify(|it| *it = call.min(*it)).or_insert(call);
    }
    let resolve = |(name, call, result): &Reference, is_output: bool| {
        let missing = || error!(Format, "it reads call {call} of {name:?}, which it does not have");
        let (layer, own) = calls.get(name).ok_or_else(missing)?;
        let layer = &model.inner[*layer];
        let skips_first = match release.major() {
            3 => is_output && layer.wiring.is_some() && layer.kind != "Sequential",
            _ => layer.wiring.is_some() && lowest.get(name).is_some_and(|it| **it > 0),
        };
        let node = own.clone().nth(call.saturating_sub(skips_first.into())).ok_or_else(missing)?;
        Ok(Source { node, result: *result })
    };
    let resolve_all = |list: &[Reference], is_output| {
        list.iter().map(|it| resolve(it, is_output)).collect::<Result<Vec<_>>>()
    };
    for (node, found) in nodes.iter_mut().zip(&reads) {
        node.sources = resolve_all(found, false)?;
    }
    let inputs = Vec::from_iter(resolve_all(&inputs, false)?.iter().map(|input| input.node));
    let outputs = resolve_all(&outputs, true)?;
    let order = in_order(&nodes, &outputs, model.inner.len())?;
    model.wiring = Some(Wiring { nodes, order, inputs, outputs, keys });
    Ok(())
}

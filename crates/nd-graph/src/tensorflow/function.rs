//! The functions of a graph's library, each as a graph of its own.

use std::collections::HashMap;

use nd_core::{Result, error};
use prost::bytes::Bytes;

use super::proto::{self, FunctionDef, FunctionLibrary, Named};
use super::translate::output_names;
use super::{Graph, Operation};
use crate::import::{Function, Import};

/// The functions by their names. One that is damaged matters only to a run that calls it.
pub(super) fn index(libraries: &[Bytes]) -> HashMap<String, Bytes> {
    let libraries = libraries.iter().flat_map(|it| proto::decode::<FunctionLibrary>(it, ""));
    let named = |function: Bytes| {
        Some((proto::decode::<FunctionDef>(&function, "").ok()?.signature?.name, function))
    };
    libraries.flat_map(|library| library.function).filter_map(named).collect()
}

pub(super) fn decode(bytes: &Bytes) -> Result<Function> {
    let FunctionDef { signature, node, returned } = proto::decode(bytes, "a function")?;
    let signature = signature.unwrap_or_default();
    let operations = node.iter().map(Operation::decode).collect::<Result<Vec<_>>>()?;
    let kinds: HashMap<_, _> = operations.iter().map(|it| (it.name(), it.kind())).collect();
    // A function names a tensor `node:output:2`, where an output of the op's definition may be a list.
    let numbered = |input: &String| {
        let mut parts = input.rsplitn(3, ':');
        let (index, output, node) =
            (parts.next()?.parse::<u32>().ok()?, parts.next()?, parts.next()?);
        let first = output_names(kinds.get(node)?).iter().position(|&name| name == output);
        Some(format!("{node}:{}", first.unwrap_or(0) + index as usize))
    };
    let plain = |input: &String| numbered(input).unwrap_or_else(|| input.clone());
    let parameters =
        signature.inputs.iter().map(|it| Operation::new(&it.name, "Placeholder", [""; 0]));
    let body = operations.iter().map(|it| it.clone().with_inputs(it.inputs().iter().map(plain)));
    let graph = Graph::of(parameters.chain(body).map(Ok))?;

    let result = |Named { name }: &Named| {
        let tensor =
            returned.get(name).ok_or_else(|| error!(Format, "it does not give {name:?}"))?;
        graph.find(&plain(tensor))
    };
    Ok(Function {
        parameters: signature
            .inputs
            .iter()
            .map(|it| graph.find(&it.name))
            .collect::<Result<_>>()?,
        results: signature.outputs.iter().map(result).collect::<Result<_>>()?,
        source: Box::new(graph),
    })
}

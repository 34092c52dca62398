//! Lowering a model to the graph. Nested models are laid out in place.
//!
//! Every layer is tried. One that fails leaves its faults in the place of its results, so that a
//! run fails only for those that it needs, and can list them all.

mod activation;
mod blueprint;
mod call;
mod faults;
mod fingerprint;
mod layers;
mod settings;
mod table;
mod tensor;

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};

use nd_core::{Result, bail, error};
use nd_ir::{Builder, TensorInfo, Value};
use serde_json::Value as Json;

pub(crate) use self::blueprint::Blueprint;
use self::call::Call;
use self::faults::Faults;
pub(crate) use self::table::has_unsupported;
use self::tensor::Tensor;
use crate::config::{Layer, Node, Source, Wiring, json, source_index, tensor_name};
use crate::release::Release;

/// The work that a value of the graph counts as.
const WORK_OF_VALUE: usize = 16;

type Outcome<T> = std::result::Result<T, Faults>;

/// A graph in the making.
pub(crate) struct Lowered<'a> {
    pub builder: Builder,
    blueprint: &'a Blueprint,
    release: Release,
    fed: HashMap<String, Value>,
    tensors: RefCell<HashMap<String, Outcome<Value>>>,
    /// By the address of their layer and their place in it, so that a shared layer has them once.
    weights: RefCell<HashMap<(*const Layer, usize), Value>>,
    /// See [`Call::unmask`].
    unmasked: RefCell<HashSet<Value>>,
    work: Cell<usize>,
}

impl Lowered<'_> {
    /// The values of these tensors, or one error with all that keeps them from being computed.
    pub fn values(&self, names: &[String]) -> Result<Vec<Value>> {
        let (tensors, mut values, mut faults) =
            (self.tensors.borrow(), Vec::new(), Faults::default());
        for name in names.iter().map(|it| self.blueprint.ends.tensor(it)) {
            // A layer that failed does not tell how many results it has.
            let layer = name.rsplit_once(':').and_then(|(layer, _)| tensors.get(layer));
            match tensors.get(name).or(layer.filter(|outcome| outcome.is_err())) {
                Some(Ok(value)) => values.push(*value),
                Some(Err(own)) => faults.extend(own),
                None => bail!(NotFound, "the model has no layer or result {name:?}"),
            }
        }
        faults.into_result().map(|()| values)
    }

    pub fn infos(&self) -> HashMap<String, TensorInfo> {
        let (graph, tensors) = (self.builder.graph(), self.tensors.take());
        tensors
            .into_iter()
            .filter_map(|(name, it)| Some((name, graph.fact(it.ok()?).info())))
            .collect()
    }

    fn spend(&self, work: usize) -> Result<()> {
        self.work.set(self.work.get().saturating_add(work));
        let graph = self.builder.graph();
        if self.work.get() + WORK_OF_VALUE * graph.value_count() > self.blueprint.most_work {
            bail!(Limit, "its layers would expand to far more than its file describes");
        }
        graph.check_constants()
    }

    /// The outputs of a model whose tensors' names start with `prefix`. Only a limit is an error.
    fn model(
        &self,
        model: &Layer,
        wiring: &Wiring,
        prefix: &str,
        inputs: &[Outcome<Tensor>],
    ) -> Result<Vec<Outcome<Tensor>>> {
        let given = HashMap::<_, _>::from_iter(wiring.inputs.iter().zip(inputs));
        let mut results = vec![Ok(Vec::new()); wiring.nodes.len()];
        let name_of = |Source { node, result }| {
            let Node { layer, call, .. } = wiring.nodes[node];
            format!("{prefix}{}", tensor_name(&model.inner[layer].name, call, result))
        };
        let read = |results: &[Outcome<Vec<Outcome<Tensor>>>], source: &Source| {
            let name = name_of(*source);
            let own = results[source.node].as_ref().map(|all| all.get(source.result));
            match (self.fed.get(&name), own) {
                (Some(&value), _) => Ok(value.into()),
                (_, Ok(Some(Ok(x)))) if self.unmasked.borrow().contains(&x.value) => {
                    Ok(x.value.into())
                }
                (_, Ok(Some(outcome))) => outcome.clone(),
                (_, Ok(None)) => Err(error!(Format, "there is no result {name:?}").into()),
                (_, Err(faults)) => Err(faults.clone()),
            }
        };
        self.spend(wiring.outputs.len() * (prefix.len() + WORK_OF_VALUE))?;
        for &index in &wiring.order {
            let (node, name) = (&wiring.nodes[index], name_of(Source { node: index, result: 0 }));
            let layer = &model.inner[node.layer];
            self.spend((name.len() + WORK_OF_VALUE) * (1 + node.sources.len()))?;
            let sources = Vec::from_iter(node.sources.iter().map(|it| read(&results, it)));
            results[index] = match given.get(&index) {
                Some(&outcome) => Ok(vec![outcome.clone()]),
                None if layer.kind == "InputLayer" => {
                    let name = self.blueprint.ends.input(&name);
                    Err(error!(Value, "the input {name:?} is needed, but not fed").into())
                }
                None => self.layer(layer, node, &name, &sources)?,
            };
            for result in 0..results[index].as_ref().map_or(1, Vec::len) {
                let source = Source { node: index, result };
                let outcome = read(&results, &source).map(|tensor| tensor.value);
                self.spend(name.len())?;
                self.tensors.borrow_mut().insert(name_of(source), outcome);
            }
        }
        Ok(wiring.outputs.iter().map(|source| read(&results, source)).collect())
    }

    /// The results of one call, which errors call `name`. Only a limit is an error.
    fn layer(
        &self,
        layer: &Layer,
        node: &Node,
        name: &str,
        sources: &[Outcome<Tensor>],
    ) -> Result<Outcome<Vec<Outcome<Tensor>>>> {
        let arguments = node.arguments.iter().chain([&node.keywords]);
        self.spend(arguments.map(json::size).sum())?;
        let title = format!("layer {name:?} ({})", layer.class.escape_debug());
        if let Some(wiring) = &layer.wiring {
            return Ok(match self.model_inputs(layer, wiring, node, sources) {
                Ok(inputs) => Ok(self.model(layer, wiring, &format!("{name}/"), &inputs)?),
                Err(error) => Err(error.within(title).into()),
            });
        }
        self.spend(layer.size)?;
        let mut faults = Faults::default();
        sources.iter().filter_map(|it| it.as_ref().err()).for_each(|own| faults.extend(own));
        if let Err(error) = table::check(layer, self.release) {
            faults.extend(&error.within(&title).into());
        }
        if !faults.is_empty() {
            return Ok(Err(faults));
        }
        let sources = Vec::from_iter(sources.iter().flatten().copied());
        let results = Call::new(self, layer, node, name, &sources).lower();
        self.spend(0)?;
        Ok(results
            .map(|all| all.into_iter().map(Ok).collect())
            .map_err(|it| it.within(title).into()))
    }

    /// What a call gives each input of a nested model.
    fn model_inputs(
        &self,
        model: &Layer,
        wiring: &Wiring,
        node: &Node,
        sources: &[Outcome<Tensor>],
    ) -> Result<Vec<Outcome<Tensor>>> {
        call::check_not_training(node, self.release)?;
        let given = node.arguments.first().unwrap_or(&node.keywords["inputs"]);
        let names = wiring.inputs.iter().map(|&it| &model.inner[wiring.nodes[it].layer].name);
        let keys = wiring.keys[0].as_ref().map_or_else(|| names.collect(), Vec::from_iter);
        let by_key: Option<Vec<_>> = keys.iter().map(|key| given.get(key)).collect();
        let source = |json: &Json| sources.get(source_index(json)?);
        let given =
            Vec::from_iter(by_key.unwrap_or(vec![given]).into_iter().flat_map(call::flatten));
        let masks = call::flatten(&node.keywords["mask"]);
        let input = |(index, json): (usize, &&Json)| {
            let mask = masks.get(index).and_then(|mask| source(mask)).cloned().transpose();
            let masked = |x: Tensor| Ok(Tensor { mask: mask?.map(|it| it.value).or(x.mask), ..x });
            Some(source(json)?.clone().and_then(masked))
        };
        let inputs: Option<Vec<_>> = given.iter().enumerate().map(input).collect();
        let count = wiring.inputs.len();
        inputs
            .filter(|it| it.len() == count)
            .ok_or_else(|| error!(Format, "it is not given its {count} inputs"))
    }
}

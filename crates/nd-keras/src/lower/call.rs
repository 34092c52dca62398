//! One call of a layer: its settings, arguments and weights, as its rule reads them.
//!
//! Whatever the rule has not read in the end is an error, unless it cannot change a prediction.

use std::cell::{Cell, RefCell};
use std::ops::Deref;

use nd_core::{DType, Result, bail, error};
use nd_ir::{Builder, Dim, Fact, Value};
use serde_json::Value as Json;

use super::settings::misfit;
use super::table::{self, Rule};
use super::{Faults, Lowered, Tensor};
use crate::config::json::{self, excerpt};
use crate::config::{Layer, Node, Source, source_index};
use crate::release::Release;

/// The ends of the keys that only building, training or the choice of a kernel reads.
const IDLE_KEYS: &str = "name trainable training dtype init initializer regularizer constraint seed dropout \
    dropout_W dropout_U momentum input_shape batch_shape input_dim input_length forget_bias \
    implementation consume_less unroll use_cudnn fused synchronized renorm_clipping \
    virtual_batch_size lora_rank lora_alpha autocast dynamic flash_attention query_shape key_shape \
    value_shape shared_object_id enable_caching_device";

pub(super) struct Call<'a> {
    lowered: &'a Lowered<'a>,
    pub layer: &'a Layer,
    pub release: Release,
    pub float: DType,
    node: &'a Node,
    name: &'a str,
    sources: &'a [Tensor],
    read_keys: RefCell<Vec<&'static str>>,
    read_arguments: Cell<usize>,
    taken_weights: Cell<usize>,
}

impl Deref for Call<'_> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.lowered.builder
    }
}

/// The items of nested lists and objects. A tensor is one item.
pub(super) fn flatten(json: &Json) -> Vec<&Json> {
    match (json.is_array() || json.is_object()) && source_index(json).is_none() {
        true => json::children(json).flat_map(flatten).collect(),
        false => vec![json],
    }
}

pub(super) fn check_not_training(node: &Node, release: Release) -> Result<()> {
    if release.heeds_training()
        && json::number(&node.keywords["training"]).is_some_and(|it| it != 0.0)
    {
        bail!(Unsupported, "it is called with training=True, and only inference is supported");
    }
    Ok(())
}

impl<'a> Call<'a> {
    pub fn new(
        lowered: &'a Lowered<'a>,
        layer: &'a Layer,
        node: &'a Node,
        name: &'a str,
        sources: &'a [Tensor],
    ) -> Self {
        let (release, float) = (lowered.release, lowered.blueprint.float);
        let (read_keys, read_arguments, taken_weights) = Default::default();
        Self {
            lowered,
            layer,
            release,
            float,
            node,
            name,
            sources,
            read_keys,
            read_arguments,
            taken_weights,
        }
    }

    pub fn lower(&self) -> Result<Vec<Tensor>> {
        self.lowered.builder.name(self.name);
        let results = match table::rule(self.layer)? {
            Rule::Passes => return Ok(vec![self.passed()?]),
            Rule::Keeps(rule) => {
                let x = self.input()?;
                vec![Tensor { value: rule(self, self.floats(x.value)?)?, ..x }]
            }
            Rule::Drops(rule) => vec![rule(self, self.floats(self.input()?.value)?)?.into()],
            Rule::Picks(rule) => {
                let x = self.input()?.value;
                vec![self.cast_like(rule(self, self.floats(x)?)?, x)?.into()]
            }
            Rule::Own(rule) => rule(self)?,
        };
        self.check_all_read().map(|()| results)
    }

    fn passed(&self) -> Result<Tensor> {
        check_not_training(self.node, self.release)?;
        let x = self.input()?;
        Ok(match self.layer.kind.strip_prefix("Random") {
            None => x,
            Some("Brightness" | "Contrast") if self.release.is_since(3, 6) => x.value.into(),
            Some(_) => self.floats(x.value)?.into(),
        })
    }

    pub fn check_all_read(&self) -> Result<()> {
        check_not_training(self.node, self.release)?;
        let is_read = |key: &str| {
            self.read_keys.borrow().contains(&key)
                || IDLE_KEYS.split(' ').any(|end| key.ends_with(end))
        };
        let fields =
            [&self.layer.settings, &self.node.keywords].into_iter().filter_map(Json::as_object);
        if let Some((key, value)) =
            fields.flatten().find(|(key, it)| !it.is_null() && **it != false && !is_read(key))
        {
            return Err(misfit(key, value));
        }
        if let Some(extra) =
            self.node.arguments.iter().skip(self.read_arguments.get()).find(|it| !it.is_null())
        {
            bail!(Unsupported, "its argument {} is not supported", excerpt(extra));
        }
        let (needed, found) = (self.taken_weights.get(), self.layer.weights.len());
        if found > needed {
            bail!(Format, "it takes {needed} arrays of weights, but the file has {found}");
        }
        Ok(())
    }

    /// A part of this layer that has settings and weights of its own, such as a cell.
    pub fn part_of<'b>(&'b self, part: &'b Layer, node: &'b Node) -> Call<'b> {
        Call::new(self.lowered, part, node, self.name, &[])
    }

    /// The results of another layer, which is called with the `inputs` alone.
    pub fn apply(&self, layer: &Layer, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        let node = Node::plain(0, vec![Source::default(); inputs.len()]);
        let (inputs, name) = (
            Vec::from_iter(inputs.iter().copied().map(Ok)),
            format!("{}/{}", self.name, layer.name),
        );
        let outcome = self.lowered.layer(layer, &node, &name, &inputs)?;
        self.lowered.builder.name(self.name);
        let results: Result<Vec<_>, Faults> = outcome.and_then(|all| all.into_iter().collect());
        results.or_else(|faults| faults.into_result().map(|()| Vec::new()))
    }

    /// A keyword of the call, or else a setting of the layer. Null counts as absent.
    pub fn json(&self, key: &'static str) -> Option<&'a Json> {
        self.read_keys.borrow_mut().push(key);
        [&self.node.keywords[key], &self.layer.settings[key]].into_iter().find(|it| !it.is_null())
    }

    /// The argument at this position, or else what has one of these names.
    pub fn argument(&self, position: usize, names: &[&'static str]) -> Option<&'a Json> {
        self.read_arguments.set(self.read_arguments.get().max(position + 1));
        let named = Vec::from_iter(names.iter().filter_map(|name| self.json(name)));
        self.node.arguments.get(position).filter(|it| !it.is_null()).or(named.first().copied())
    }

    pub fn source(&self, json: &Json) -> Option<Tensor> {
        self.sources.get(source_index(json)?).copied()
    }

    /// All tensors of an argument, which must hold nothing else.
    pub fn tensors(&self, json: Option<&Json>) -> Result<Vec<Tensor>> {
        let tensor = |it| {
            self.source(it)
                .ok_or_else(|| error!(Unsupported, "its input {} is no tensor", excerpt(it)))
        };
        json.into_iter().flat_map(flatten).map(tensor).collect()
    }

    /// The tensors of the first argument. A mask that the call names replaces a tensor's own.
    pub fn inputs(&self) -> Result<Vec<Tensor>> {
        let mut inputs = self.tensors(self.argument(0, &["inputs", "sequences"]))?;
        for (input, mask) in inputs.iter_mut().zip(self.json("mask").into_iter().flat_map(flatten))
        {
            input.mask = self.mask(Some(mask))?.or(input.mask);
        }
        Ok(inputs)
    }

    pub fn input(&self) -> Result<Tensor> {
        match self.inputs()?[..] {
            [x] => Ok(x),
            ref all => bail!(Format, "it takes one input, but is given {}", all.len()),
        }
    }

    /// Its next array of weights, which must have this shape.
    pub fn weight(&self, shape: &[Dim]) -> Result<Value> {
        let index = self.taken_weights.replace(self.taken_weights.get() + 1);
        if shape.iter().any(|size| size.fixed().is_none()) {
            bail!(Shape, "its input leaves the shape {shape:?} of its weights open");
        } else if !self.lowered.blueprint.has_weights {
            return Ok(Builder::input(self, Fact::new(Some(self.float), Some(shape.into()))));
        }
        let Some(array) = self.layer.weights.get(index) else {
            bail!(
                Format,
                "the file has only {} arrays of weights for it",
                self.layer.weights.len()
            );
        };
        if !shape.iter().eq(array.shape()) {
            bail!(Shape, "expected weights of the shape {shape:?}, but found {:?}", array.shape());
        } else if !array.dtype().is_float() {
            bail!(Unsupported, "its weights are of the dtype {}", array.dtype());
        }
        let (mut known, key) =
            (self.lowered.weights.borrow_mut(), (std::ptr::from_ref(self.layer), index));
        let value = known
            .get(&key)
            .map_or_else(|| array.cast(self.float).map(|it| self.constant(it)), |it| Ok(*it))?;
        Ok(*known.entry(key).or_insert(value))
    }

    /// As [`weight`](Self::weight), if the flag of this name is not off.
    pub fn weight_if(&self, flag: &'static str, shape: &[Dim]) -> Result<Option<Value>> {
        self.flag(flag, true)?.then(|| self.weight(shape)).transpose()
    }

    /// The batch size that the model's inputs state, if they do.
    pub fn stated_batch_size(&self) -> Option<usize> {
        let inputs = self.lowered.blueprint.root.inner.iter().filter(|it| it.kind == "InputLayer");
        let mut sizes = inputs.filter_map(|it| u32::try_from(it.batch_shape()?[0].as_u64()?).ok());
        sizes.find(|&size| size > 0).map(|size| size as usize)
    }

    /// From here on `x` has no mask, whichever layer reads it.
    pub fn unmask(&self, x: Value) {
        self.lowered.unmasked.borrow_mut().insert(x);
    }

    /// Passes over an array that only training reads.
    pub fn skip_weight(&self) {
        self.taken_weights.set(self.taken_weights.get() + 1);
    }
}

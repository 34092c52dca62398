//! Loading, editing and saving a graph.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use nd_core::{Result, bail, error};
use nd_ir::Budget;
use nd_ops::NdArray;
use prost::Message;
use prost::bytes::Bytes;

use super::operation::parse_input;
use super::proto::{self, GraphDef, MOST_BYTES};
use super::{Attribute, Description, Operation, function};
use crate::Program;
use crate::import::Import;

/// A frozen TensorFlow graph. Fields that are not understood are written back as they were.
#[derive(Clone, Debug, Default)]
#[doc(alias("GraphDef", "TFGraphMapper", "GraphRunner", "TF_Graph"))]
pub struct Graph {
    operations: Vec<Operation>,
    positions: HashMap<String, usize>,
    /// They are among the other fields too, from which they are written back.
    pub(super) functions: HashMap<String, Bytes>,
    other_fields: Vec<u8>,
}

impl Graph {
    /// A graph without operations.
    pub fn new() -> Self {
        Self::default()
    }

    /// Loads a binary `GraphDef`, usually a `.pb` file.
    ///
    /// # Errors
    /// If it is unreadable, damaged or something else, or an input names no operation.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let load = || Self::read(File::open(&path)?);
        load().map_err(|error| error.within(path.as_ref().display()))
    }

    /// As [`load`](Self::load), from an entry of a zip.
    pub fn load_entry(path: impl AsRef<Path>, name: &str) -> Result<Self> {
        let mut limits = nd_io::Limits::default();
        limits.decompressed_bytes = MOST_BYTES;
        let bytes = nd_io::zip::Archive::open(&path)?.limits(limits).bytes(name)?;
        Self::decode(&bytes.into())
            .map_err(|error| error.within(name).within(path.as_ref().display()))
    }

    /// As [`load`](Self::load), from a stream or a `&[u8]`.
    pub fn read(reader: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        if reader.take(MOST_BYTES).read_to_end(&mut bytes)? as u64 == MOST_BYTES {
            bail!(Limit, "a TensorFlow graph holds less than 2 GiB");
        }
        Self::decode(&bytes.into())
    }

    pub(super) fn decode(bytes: &Bytes) -> Result<Self> {
        if bytes.starts_with(&[0x08, 0x01, 0x12]) {
            bail!(
                Unsupported,
                "this is a SavedModel; freeze it with convert_variables_to_constants_v2"
            );
        } else if bytes.trim_ascii_start().starts_with(b"node {") {
            bail!(Unsupported, "this graph is text; save it with as_text=False");
        }
        let GraphDef { node, library } = proto::decode(bytes, "the TensorFlow graph")?;
        if node.is_empty() {
            bail!(Format, "this is no TensorFlow graph, or one without operations");
        }
        let other_fields = proto::other_fields(bytes, &[1])?;
        let graph = Self::of(node.iter().map(Operation::decode))?;
        Ok(Self { functions: function::index(&library), other_fields, ..graph })
    }

    /// Unlike those that are added, these may come in any order.
    pub(super) fn of(operations: impl Iterator<Item = Result<Operation>>) -> Result<Self> {
        let mut graph = Self::new();
        operations.into_iter().try_for_each(|operation| graph.insert(operation?))?;
        graph.operations.iter().try_for_each(|operation| graph.check_inputs(operation))?;
        Ok(graph)
    }

    /// Saves it, whole or not at all.
    ///
    /// # Errors
    /// If it is above 2 GiB, or writing fails.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        nd_io::write_file(path, |writer| self.write(writer))
    }

    /// As [`save`](Self::save), to a stream or a `&mut Vec<u8>`.
    pub fn write(&self, mut writer: impl Write) -> Result<()> {
        let node = self.operations.iter().map(Operation::encode).collect();
        let graph = GraphDef { node, library: Vec::new() };
        if (graph.encoded_len() + self.other_fields.len()) as u64 >= MOST_BYTES {
            bail!(Limit, "a TensorFlow graph holds less than 2 GiB");
        }
        writer.write_all(&graph.encode_to_vec())?;
        Ok(writer.write_all(&self.other_fields)?)
    }

    /// In the file's order.
    pub fn operations(&self) -> &[Operation] {
        &self.operations
    }

    /// The operation with this name.
    ///
    /// # Errors
    /// If there is none.
    #[doc(alias = "TF_GraphOperationByName")]
    pub fn operation(&self, name: &str) -> Result<&Operation> {
        Ok(&self.operations[self.position(name)?])
    }

    /// The names of the placeholders, but for those that freezing leaves behind in a loop.
    pub fn inputs(&self) -> Vec<&str> {
        let is_input =
            |operation: &&Operation| matches!(operation.kind(), "Placeholder" | "PlaceholderV2");
        let names = self.operations.iter().filter(is_input).map(Operation::name);
        names.filter(|name| !name.contains("unused_control_flow_input")).collect()
    }

    /// The names of the operations that compute something which no other reads. The file does not
    /// say which are its outputs, but these usually are. Lists are left out, and so is what lies
    /// inside a loop or a branch.
    pub fn outputs(&self) -> Vec<&str> {
        let inputs = self.operations.iter().flat_map(Operation::inputs);
        let read: HashSet<_> = inputs.map(|input| parse_input(input).0).collect();
        let computes =
            |operation: &&Operation| operation.inputs().iter().any(|input| !input.starts_with('^'));
        let names = self.operations.iter().filter(computes).map(Operation::name);
        let mut names = names.filter(|name| !read.contains(name)).collect();
        let is_nested = |kind: &str| kind == "Switch" || kind.starts_with("Tensor");
        if !self.functions.is_empty() || self.operations.iter().any(|it| is_nested(it.kind())) {
            crate::import::retain_fetchable(self, &mut names);
        }
        names
    }

    /// The array of each constant, under its name, but for those of a dtype that arrays do not have.
    ///
    /// # Errors
    /// If one is damaged.
    pub fn constants(&self) -> Result<Vec<(String, NdArray)>> {
        let (mut constants, budget) = (Vec::new(), &mut Budget::total(self.bytes() as f64));
        for operation in self.operations.iter().filter(|operation| operation.kind() == "Const") {
            let (name, value) = (operation.name(), operation.attribute_within("value", budget));
            if let Some(Attribute::Tensor(array)) =
                value.map_err(|error| error.within(name.escape_debug()))?
            {
                constants.push((name.into(), array));
            }
        }
        Ok(constants)
    }

    /// Each operation with its attributes, and the dtype and shape of its outputs.
    ///
    /// # Errors
    /// If an attribute is damaged.
    pub fn describe(&self) -> Result<Description> {
        Description::of(self)
    }

    /// Adds an operation.
    ///
    /// # Errors
    /// If its name is taken, or one of its inputs is not there yet.
    pub fn add(&mut self, operation: Operation) -> Result<()> {
        self.check_inputs(&operation)?;
        self.insert(operation)
    }

    /// Puts an operation in the place of the one with its name, and returns that.
    ///
    /// # Errors
    /// If there is none, or one of its inputs is not there.
    pub fn replace(&mut self, operation: Operation) -> Result<Operation> {
        self.check_inputs(&operation)?;
        let position = self.position(operation.name())?;
        Ok(std::mem::replace(&mut self.operations[position], operation))
    }

    /// Makes the readers of the tensor `from` read `to`, except those that `to` is computed from. So
    /// new operations on `from` can be put between it and its readers.
    ///
    /// # Errors
    /// If either is not there.
    pub fn rewire(&mut self, from: &str, to: &str) -> Result<()> {
        self.position(parse_input(from).0)?;
        let is_needed = self.needed_for([to])?;
        let others = self.operations.iter_mut().zip(is_needed).filter(|(_, is_needed)| !is_needed);
        let inputs = others.flat_map(|(operation, _)| &mut operation.def.input);
        inputs
            .filter(|input| parse_input(input) == parse_input(from))
            .for_each(|input| *input = to.into());
        Ok(())
    }

    /// Removes all that these tensors are not computed from.
    ///
    /// # Errors
    /// If one is not there.
    pub fn prune(&mut self, outputs: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
        let mut is_needed = self.needed_for(outputs)?.into_iter();
        self.operations.retain(|_| is_needed.next() == Some(true));
        self.positions = self.operations.iter().map(|it| it.name().into()).zip(0..).collect();
        // TensorFlow refuses a node that is to be placed with one that is gone.
        for operation in &mut self.operations {
            let Ok(Some(Attribute::List(mut places))) = operation.attribute("_class") else {
                continue;
            };
            let count = places.len();
            places.retain(|place| match place {
                Attribute::Text(text) => {
                    text.strip_prefix("loc:@").is_none_or(|name| self.positions.contains_key(name))
                }
                _ => true,
            });
            if places.len() < count {
                *operation = operation.clone().with("_class", Attribute::List(places))?;
            }
        }
        Ok(())
    }

    /// Prepares the operations that give `outputs` from `inputs`. Any tensor can be either.
    ///
    /// # Errors
    /// If a name is unknown, a placeholder is needed but not among the inputs, or there is a cycle.
    /// If ops are not supported, one error lists them all.
    pub fn prepare(
        &self,
        inputs: impl IntoIterator<Item = impl AsRef<str>>,
        outputs: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Program> {
        crate::import::prepare(self, inputs, outputs)
    }

    /// [Prepares](Self::prepare) a program and [runs](Program::run) it once.
    pub fn run(
        &self,
        inputs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<NdArray>)>,
        outputs: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Vec<NdArray>> {
        crate::import::run_once(self, inputs, outputs)
    }

    pub(super) fn position(&self, name: &str) -> Result<usize> {
        self.positions
            .get(name)
            .copied()
            .ok_or_else(|| error!(NotFound, "the graph has no operation {name:?}"))
    }

    fn insert(&mut self, operation: Operation) -> Result<()> {
        let name = operation.name();
        if name.is_empty() || operation.kind().is_empty() {
            bail!(Format, "an operation has no name, or no type");
        } else if self.positions.contains_key(name) {
            bail!(Format, "two operations are named {name:?}");
        }
        self.positions.insert(name.into(), self.operations.len());
        self.operations.push(operation);
        Ok(())
    }

    fn check_inputs(&self, operation: &Operation) -> Result<()> {
        if !operation.inputs().is_sorted_by_key(|input| input.starts_with('^')) {
            bail!(Format, "{:?} has an input after a control input", operation.name());
        }
        let found = operation
            .inputs()
            .iter()
            .try_for_each(|input| self.position(parse_input(input).0).map(drop));
        found.map_err(|error| error.within(operation.name().escape_debug()))
    }

    /// For each operation, whether one of the tensors depends on it.
    fn needed_for(&self, tensors: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Vec<bool>> {
        let position = |tensor: &str| self.position(parse_input(tensor).0);
        let mut stack =
            tensors.into_iter().map(|it| position(it.as_ref())).collect::<Result<Vec<_>>>()?;
        let mut is_needed = vec![false; self.operations.len()];
        while let Some(next) = stack.pop() {
            if !std::mem::replace(&mut is_needed[next], true) {
                for input in self.operations[next].inputs() {
                    stack.push(position(input)?);
                }
            }
        }
        Ok(is_needed)
    }
}

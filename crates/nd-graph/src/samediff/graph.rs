//! Loading, running and saving a graph.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::fs::File;
use std::hash::Hash;
use std::io::{Read, Write};
use std::path::Path;

use nd_buffer::Buffer;
use nd_core::{Result, bail};
use nd_ops::NdArray;

use super::codes::family;
use super::decode;
use super::schema::{Contents, Id, Node, Variable, role};
use crate::Program;

/// The most that a FlatBuffer holds.
const MOST_BYTES: u64 = 2 << 30;

/// A SameDiff graph. It is written back as it was read, with any training state.
#[derive(Clone)]
#[doc(alias("SameDiff", "FlatGraph"))]
pub struct Graph {
    pub(super) file: Buffer,
    pub(super) contents: Contents,
    /// Positions of variables.
    pub(super) named: HashMap<String, usize>,
    pub(super) numbered: HashMap<Id, usize>,
    /// Positions of nodes.
    nodes: HashMap<i32, usize>,
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Graph");
        fields.field("inputs", &self.inputs()).field("outputs", &self.outputs());
        fields.finish_non_exhaustive()
    }
}

impl Graph {
    /// Loads what `SameDiff.save` or `asFlatFile` wrote, whatever its extension.
    ///
    /// # Errors
    /// If it is unreadable, damaged or something else.
    #[doc(alias = "fromFlatFile")]
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let load = || Self::read(File::open(&path)?);
        load().map_err(|error| error.within(path.as_ref().display()))
    }

    /// As [`load`](Self::load), from a stream or a `&[u8]`.
    #[doc(alias = "fromFlatBuffers")]
    pub fn read(reader: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        if reader.take(MOST_BYTES).read_to_end(&mut bytes)? as u64 == MOST_BYTES {
            bail!(Limit, "a SameDiff graph holds less than 2 GiB");
        }
        Self::decode(bytes)
    }

    /// The part of a TensorFlow graph that gives `outputs`, with its constants folded. They and the
    /// placeholders keep their names. Needs the `tensorflow` feature.
    ///
    /// # Errors
    /// As [`tensorflow::Graph::prepare`](crate::tensorflow::Graph::prepare), or if it is above
    /// 2 GiB. If SameDiff has no counterpart for some ops, one error lists them all.
    #[cfg(feature = "tensorflow")]
    #[doc(alias = "asFlatBuffers", alias = "importFrozenTF")]
    pub fn from_tensorflow(
        graph: &crate::tensorflow::Graph,
        outputs: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        let outputs: Vec<_> = outputs.into_iter().collect();
        let outputs: Vec<_> = outputs.iter().map(AsRef::as_ref).collect();
        Self::decode(super::encode::bytes(&super::export::contents(graph, &outputs)?)?)
    }

    fn decode(bytes: Vec<u8>) -> Result<Self> {
        let file = Buffer::from_vec(bytes);
        let contents = decode::contents(file.clone())?;
        let variables = if contents.is_oldest_schema { &[][..] } else { &contents.variables };
        let named = positions(variables.iter().map(|it| it.name.clone()), "variables")?;
        let numbered = positions(variables.iter().map(|it| it.id), "variables")?;
        let nodes = positions(contents.nodes.iter().map(|it| it.id), "nodes")?;
        Ok(Self { file, contents, named, numbered, nodes })
    }

    /// Saves it, whole or not at all.
    ///
    /// # Errors
    /// If writing fails.
    #[doc(alias = "asFlatFile")]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        nd_io::write_file(path, |writer| self.write(writer))
    }

    /// As [`save`](Self::save), to a stream or a `&mut Vec<u8>`.
    pub fn write(&self, mut writer: impl Write) -> Result<()> {
        Ok(writer.write_all(self.file.as_slice()?)?)
    }

    /// The names of the placeholders. Those of a trained graph include its labels.
    pub fn inputs(&self) -> Vec<&str> {
        self.names_of(|variable| variable.role == role::PLACEHOLDER)
    }

    /// The names of the results that nothing reads. The file does not say which are its outputs:
    /// in a trained graph the loss is among these, and may be what reads the predictions.
    pub fn outputs(&self) -> Vec<&str> {
        let read: HashSet<_> = self.contents.nodes.iter().flat_map(|node| &node.inputs).collect();
        let computes =
            |variable: &Variable| self.maker(variable).is_some_and(|node| node.op_name != "noop");
        let mut names =
            self.names_of(|variable| computes(variable) && !read.contains(&variable.id));
        if self.contents.nodes.iter().any(|node| node.code.family == family::CONTROL_FLOW) {
            crate::import::retain_fetchable(self, &mut names);
        }
        names
    }

    /// The names of all that its ops compute, among which the predictions are.
    pub fn results(&self) -> Vec<&str> {
        self.names_of(|variable| self.maker(variable).is_some())
    }

    /// Each array that the file holds, such as a weight or a constant, under its name.
    pub fn variables(&self) -> Vec<(String, NdArray)> {
        let entry = |variable: &Variable| Some((variable.name.clone(), variable.array.clone()?));
        self.contents.variables.iter().filter_map(entry).collect()
    }

    /// Prepares the ops that give `outputs` from `inputs`. Any variable can be either.
    ///
    /// # Errors
    /// If a name is unknown, a placeholder without an array is needed but not among the inputs,
    /// there is a cycle, or the file has the oldest schema. If ops are not supported, as control
    /// flow is not, one error lists them all.
    pub fn prepare(
        &self,
        inputs: impl IntoIterator<Item = impl AsRef<str>>,
        outputs: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Program> {
        self.check_nodes()?;
        crate::import::prepare(self, inputs, outputs)
    }

    /// [Prepares](Self::prepare) a program and [runs](Program::run) it once.
    #[doc(alias = "output")]
    pub fn run(
        &self,
        inputs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<NdArray>)>,
        outputs: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Vec<NdArray>> {
        self.check_nodes()?;
        crate::import::run_once(self, inputs, outputs)
    }

    /// The node that computes a variable.
    pub(super) fn maker(&self, variable: &Variable) -> Option<&Node> {
        self.nodes.get(&variable.id.node).map(|&position| &self.contents.nodes[position])
    }

    fn names_of(&self, is_wanted: impl Fn(&&Variable) -> bool) -> Vec<&str> {
        self.contents.variables.iter().filter(is_wanted).map(|variable| &*variable.name).collect()
    }

    fn check_nodes(&self) -> Result<()> {
        if self.contents.is_oldest_schema {
            bail!(Unsupported, "this file has SameDiff's oldest schema: only its arrays are read");
        }
        Ok(())
    }
}

fn positions<K: Eq + Hash + fmt::Debug>(
    keys: impl Iterator<Item = K>,
    what: &str,
) -> Result<HashMap<K, usize>> {
    let mut positions = HashMap::new();
    for key in keys {
        if positions.contains_key(&key) {
            bail!(Format, "two {what} are known as {key:?}");
        }
        positions.insert(key, positions.len());
    }
    Ok(positions)
}

//! One way to open any model file and run it. Needs the `dl4j`, `keras`, `samediff` or `tensorflow`
//! feature.
//!
//! ```
//! use nd4rs::prelude::*;
//!
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/models/digits"))?;
//! # if !cfg!(feature = "dl4j") { return Ok(()) }
//! let model = AnyModel::load("lenet.zip")?;
//! for (name, info) in model.inputs() {
//!     println!("{name}: {info}");
//! }
//!
//! let scores = model.runner().input(NdArray::load("images.bin")?).normalize(true).run()?;
//! assert_eq!(scores.argmax(1)?.to_vec::<usize>()?, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
//! # Ok::<(), nd4rs::Error>(())
//! ```
//!
//! An input may be a file or a folder too. [`AnyRunner::top`] gives the likeliest classes, and
//! [`AnyRunner::evaluate`] scores the model against labels. With the `dl4j` feature,
//! `AnyRunner::fit` trains it on them.

mod align;
mod evaluate;
mod execute;
mod feed;
mod file;
#[cfg(feature = "dl4j")]
mod fit;
mod form;
mod gist;
#[cfg(any(feature = "keras", feature = "samediff", feature = "tensorflow"))]
mod graph;
mod job;
#[cfg(feature = "keras")]
mod keras;
#[cfg(feature = "onnx")]
mod onnx;
mod options;
mod pictures;
mod recognise;
mod runner;
mod sources;
mod streaming;
mod summary;
mod text;
mod top;

use std::path::Path;
use std::sync::Arc;

#[cfg(feature = "dl4j")]
use nd_core::{bail, error};
#[cfg(not(any(feature = "keras", feature = "samediff", feature = "tensorflow")))]
pub use nd_dl4j::TensorInfo;
#[cfg(any(feature = "samediff", feature = "tensorflow"))]
use nd_graph::Program;
#[cfg(any(feature = "samediff", feature = "tensorflow"))]
pub use nd_graph::TensorInfo;
#[cfg(all(feature = "keras", not(any(feature = "samediff", feature = "tensorflow"))))]
use nd_keras::Program;
#[cfg(all(feature = "keras", not(any(feature = "samediff", feature = "tensorflow"))))]
pub use nd_keras::TensorInfo;

pub use self::feed::Feed;
pub use self::file::{AnyFile, ModelFormat};
#[cfg(feature = "dl4j")]
pub use self::fit::{Ending, FitOptions, Fitted, Progress};
#[cfg(any(feature = "keras", feature = "samediff", feature = "tensorflow"))]
use self::graph::{AnyGraph, Programs};
#[cfg(feature = "onnx")]
pub use self::onnx::OnnxOptions;
pub use self::options::Options;
pub use self::runner::{AnyRunner, FrontEnd, Predictions};
pub use self::summary::Summary;
pub use self::top::{Guess, Ranking};
use crate::data::Normalizer;
use crate::{Device, Error, NdArray, Precision, Result};

type Arrays = Vec<(String, NdArray)>;

/// A model of any [format](ModelFormat). Clones and threads share it.
///
/// A graph is prepared when it first runs, and only as far as that run needs. So one with
/// unsupported ops opens, and its other parts can be fetched. Later runs reuse that work.
#[derive(Clone, Debug)]
pub struct AnyModel {
    loaded: Loaded,
    format: ModelFormat,
    /// What errors call the file.
    name: Option<Arc<str>>,
    notices: Arc<[String]>,
}

#[derive(Clone, Debug)]
enum Loaded {
    #[cfg(feature = "dl4j")]
    Dl4j(nd_dl4j::Model),
    #[cfg(any(feature = "keras", feature = "samediff", feature = "tensorflow"))]
    Graph(Programs),
}

impl AnyModel {
    /// Loads a file, whose content tells its format. [`Options`] has the settings.
    ///
    /// # Errors
    /// If it is unreadable, damaged or no model, its format needs a feature that is off, or it has a
    /// DL4J layer that is not built in.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Options::new().open(path)?.model()
    }

    /// As [`load`](Self::load), for a file in memory.
    pub fn from_bytes(bytes: impl Into<Arc<[u8]>>) -> Result<Self> {
        Options::new().open_bytes(bytes)?.model()
    }

    /// The format of its file.
    pub fn format(&self) -> ModelFormat {
        self.format
    }

    /// What loading skipped or assumed, one sentence each.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// The names of the inputs, in their order. Those of a graph are its placeholders.
    pub fn input_names(&self) -> &[String] {
        match &self.loaded {
            #[cfg(feature = "dl4j")]
            Loaded::Dl4j(model) => &model.config().inputs,
            #[cfg(any(feature = "keras", feature = "samediff", feature = "tensorflow"))]
            Loaded::Graph(programs) => &programs.inputs,
        }
    }

    /// The names of the outputs, in their order. Those of a graph are the results that nothing reads.
    pub fn output_names(&self) -> &[String] {
        match &self.loaded {
            #[cfg(feature = "dl4j")]
            Loaded::Dl4j(model) => &model.config().outputs,
            #[cfg(any(feature = "keras", feature = "samediff", feature = "tensorflow"))]
            Loaded::Graph(programs) => &programs.outputs,
        }
    }

    /// The name of each input, and what the file tells of its dtype and shape.
    pub fn inputs(&self) -> Vec<(String, TensorInfo)> {
        let infos = match &self.loaded {
            #[cfg(feature = "dl4j")]
            Loaded::Dl4j(model) => model.inputs(),
            #[cfg(any(feature = "keras", feature = "samediff", feature = "tensorflow"))]
            Loaded::Graph(programs) => programs.input_infos(),
        };
        named(self.input_names(), infos)
    }

    /// As [`inputs`](Self::inputs), for the outputs. This prepares a graph, and only their names are
    /// known if that fails.
    pub fn outputs(&self) -> Vec<(String, TensorInfo)> {
        let infos = match &self.loaded {
            #[cfg(feature = "dl4j")]
            Loaded::Dl4j(model) => model.outputs(),
            #[cfg(any(feature = "keras", feature = "samediff", feature = "tensorflow"))]
            Loaded::Graph(programs) => programs.output_infos(),
        };
        named(self.output_names(), infos)
    }

    /// Its weights by name. Those of DL4J are called like `0_W`, and those of Keras by their layer and
    /// their number in it, like `dense/0`. A TensorFlow graph gives its constants, and a SameDiff
    /// graph its variables.
    ///
    /// # Errors
    /// If a constant is damaged.
    pub fn parameters(&self) -> Result<Arrays> {
        let mut all = Vec::new();
        #[cfg(feature = "dl4j")]
        if let Some(model) = self.as_dl4j() {
            all.extend(model.saved().parameters().map(|(name, it)| (name, it.clone())));
        }
        #[cfg(feature = "keras")]
        for layer in self.as_keras().map_or(&[][..], |model| model.layers()) {
            let names = (0usize..).map(|it| format!("{}/{it}", layer.name));
            all.extend(names.zip(layer.weights.iter().cloned()));
        }
        #[cfg(feature = "tensorflow")]
        all.extend(self.as_tensorflow().map_or(Ok(Vec::new()), |graph| graph.constants())?);
        #[cfg(feature = "samediff")]
        all.extend(self.as_samediff().into_iter().flat_map(|graph| graph.variables()));
        Ok(all)
    }

    /// The normalizer that it was saved with. Only a DL4J model has one.
    ///
    /// # Errors
    /// If there is one that only Java can read.
    pub fn normalizer(&self) -> Result<Option<&Normalizer>> {
        #[cfg(feature = "dl4j")]
        if let Some(model) = self.as_dl4j() {
            return model.normalizer();
        }
        Ok(None)
    }

    /// The names that it was saved with for the classes of its first output, in the order of the
    /// scores. Only a DL4J model has them.
    pub fn class_names(&self) -> Option<&[String]> {
        #[cfg(feature = "dl4j")]
        if let Some(model) = self.as_dl4j() {
            let shape = model.outputs().into_iter().next()?.shape?;
            return class_counts(&shape).find_map(|count| model.saved().class_names(count));
        }
        None
    }

    /// A copy of this DL4J model, to change or to train in a loop of your own.
    ///
    /// # Errors
    /// As [`Draft::from_saved`](nd_dl4j::Draft::from_saved). Also if it is of another format.
    #[cfg(feature = "dl4j")]
    pub fn draft(&self) -> Result<nd_dl4j::Draft> {
        let foreign = || error!(Unsupported, "only a DL4J model can be changed or trained");
        let draft = self
            .as_dl4j()
            .ok_or_else(foreign)
            .and_then(|it| nd_dl4j::Draft::from_saved(it.saved()));
        draft.map_err(|error| within(error, &self.name))
    }

    /// Writes this DL4J model as a zip that DL4J opens, whole or not at all.
    ///
    /// # Errors
    /// As [`SavedModel::save`](nd_dl4j::SavedModel::save). Also if it is of another format, or the
    /// extension is `.onnx`, which is for `save_onnx`.
    #[cfg(feature = "dl4j")]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let is_onnx = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("onnx"));
        match self.as_dl4j().filter(|_| !is_onnx) {
            Some(model) => model.saved().save(path),
            None => bail!(
                Unsupported,
                "{}: save writes only a DL4J model, as a zip; save_onnx exports any model",
                path.display()
            ),
        }
    }

    /// The same model on `device`.
    ///
    /// # Errors
    /// If its memory is full. A graph's weights move only when a run needs them.
    pub fn to(&self, device: Device) -> Result<Self> {
        let loaded = match &self.loaded {
            #[cfg(feature = "dl4j")]
            Loaded::Dl4j(model) => Loaded::Dl4j(model.to(device)?),
            #[cfg(any(feature = "keras", feature = "samediff", feature = "tensorflow"))]
            Loaded::Graph(programs) => Loaded::Graph(programs.to(device)),
        };
        Ok(Self { loaded, ..self.clone() })
    }

    /// The same model, whose dense layers and convolutions multiply in this `precision`.
    ///
    /// # Errors
    /// If the memory is full.
    pub fn with_precision(&self, precision: Precision) -> Result<Self> {
        let loaded = match &self.loaded {
            #[cfg(feature = "dl4j")]
            Loaded::Dl4j(model) => Loaded::Dl4j(model.with_precision(precision)?),
            #[cfg(any(feature = "keras", feature = "samediff", feature = "tensorflow"))]
            Loaded::Graph(programs) => Loaded::Graph(programs.with_precision(precision)),
        };
        Ok(Self { loaded, ..self.clone() })
    }

    /// Where it runs.
    pub fn device(&self) -> Device {
        match &self.loaded {
            #[cfg(feature = "dl4j")]
            Loaded::Dl4j(model) => model.device(),
            #[cfg(any(feature = "keras", feature = "samediff", feature = "tensorflow"))]
            Loaded::Graph(programs) => programs.device,
        }
    }

    /// [Runs](AnyRunner::run) it on these inputs, with no other setting.
    pub fn run(&self, inputs: impl IntoIterator<Item: Into<Feed>>) -> Result<NdArray> {
        inputs.into_iter().fold(self.runner(), AnyRunner::input).run()
    }

    /// The DL4J model, if it is one.
    #[cfg(feature = "dl4j")]
    pub fn as_dl4j(&self) -> Option<&nd_dl4j::Model> {
        match &self.loaded {
            Loaded::Dl4j(model) => Some(model),
            #[cfg(any(feature = "keras", feature = "samediff", feature = "tensorflow"))]
            Loaded::Graph(_) => None,
        }
    }

    /// The TensorFlow graph, if it is one. It may have come from an event file.
    #[cfg(feature = "tensorflow")]
    pub fn as_tensorflow(&self) -> Option<&nd_graph::tensorflow::Graph> {
        match self.graph()? {
            AnyGraph::TensorFlow(graph) => Some(graph),
            #[allow(unreachable_patterns)]
            _ => None,
        }
    }

    /// The SameDiff graph, if it is one.
    #[cfg(feature = "samediff")]
    pub fn as_samediff(&self) -> Option<&nd_graph::samediff::Graph> {
        match self.graph()? {
            AnyGraph::SameDiff(graph) => Some(graph),
            #[allow(unreachable_patterns)]
            _ => None,
        }
    }

    #[cfg(any(feature = "keras", feature = "samediff", feature = "tensorflow"))]
    fn graph(&self) -> Option<&AnyGraph> {
        match &self.loaded {
            Loaded::Graph(programs) => Some(&programs.graph),
            #[cfg(feature = "dl4j")]
            Loaded::Dl4j(_) => None,
        }
    }
}

/// For one that was built, edited or trained, and has no file.
#[cfg(feature = "dl4j")]
impl From<nd_dl4j::Model> for AnyModel {
    fn from(model: nd_dl4j::Model) -> Self {
        let notices = model.saved().notices().into();
        Self { loaded: Loaded::Dl4j(model), format: ModelFormat::Dl4j, name: None, notices }
    }
}

/// How many classes a result of this shape may score. One score stands for two.
#[cfg(any(feature = "dl4j", feature = "onnx"))]
fn class_counts(shape: &[Option<usize>]) -> impl Iterator<Item = usize> {
    shape.iter().skip(1).flatten().map(|&size| size.max(2))
}

fn named(names: &[String], mut infos: Vec<TensorInfo>) -> Vec<(String, TensorInfo)> {
    infos.resize(names.len(), TensorInfo::default());
    names.iter().cloned().zip(infos).collect()
}

fn within(error: Error, name: &Option<Arc<str>>) -> Error {
    name.iter().fold(error, Error::within)
}

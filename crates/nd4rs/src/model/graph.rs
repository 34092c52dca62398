//! A model that is prepared in parts, and the programs that have been prepared from it.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use super::{Loaded, Program, TensorInfo};
use crate::{Device, Precision, Result};

/// Each program may hold its own copy of the weights, so only the latest few are kept.
const KEPT_PROGRAMS: usize = 8;

pub(super) enum AnyGraph {
    #[cfg(feature = "tensorflow")]
    TensorFlow(nd_graph::tensorflow::Graph),
    #[cfg(feature = "samediff")]
    SameDiff(nd_graph::samediff::Graph),
    #[cfg(feature = "keras")]
    Keras(nd_keras::Model),
}

/// Evaluates `$body` with the format's own graph as `$own`.
macro_rules! with_own {
    ($graph:expr, $own:ident => $body:expr) => {
        match $graph {
            #[cfg(feature = "tensorflow")]
            AnyGraph::TensorFlow($own) => $body,
            #[cfg(feature = "samediff")]
            AnyGraph::SameDiff($own) => $body,
            #[cfg(feature = "keras")]
            AnyGraph::Keras($own) => $body,
        }
    };
}

#[derive(Clone)]
pub(super) struct Programs {
    pub graph: Arc<AnyGraph>,
    pub inputs: Arc<[String]>,
    pub outputs: Arc<[String]>,
    pub device: Device,
    precision: Precision,
    /// The one that was used last comes last.
    prepared: Arc<Mutex<Vec<Prepared>>>,
}

struct Prepared {
    fed: Vec<String>,
    fetched: Vec<String>,
    program: Program,
}

impl From<AnyGraph> for Loaded {
    fn from(graph: AnyGraph) -> Self {
        let ends = with_own!(&graph, own => [own.inputs(), own.outputs()]);
        let [inputs, outputs] = ends.map(|names| names.into_iter().map(String::from).collect());
        let (graph, prepared) = (Arc::new(graph), Arc::default());
        let (device, precision) = (Device::CPU, Precision::F32);
        Self::Graph(Programs { graph, inputs, outputs, device, precision, prepared })
    }
}

impl Programs {
    pub fn to(&self, device: Device) -> Self {
        match device == self.device {
            true => self.clone(),
            false => Self { device, prepared: Arc::default(), ..self.clone() },
        }
    }

    pub fn with_precision(&self, precision: Precision) -> Self {
        match precision == self.precision {
            true => self.clone(),
            false => Self { precision, prepared: Arc::default(), ..self.clone() },
        }
    }

    pub fn input_infos(&self) -> Vec<TensorInfo> {
        // A program without results translates no op.
        let program = with_own!(&*self.graph, own => own.prepare(&*self.inputs, [""; 0]));
        program.map(|program| program.inputs().cloned().collect()).unwrap_or_default()
    }

    /// Empty if the graph cannot run whole.
    pub fn output_infos(&self) -> Vec<TensorInfo> {
        let program = self.get(&self.inputs, &self.outputs);
        program.map(|program| program.outputs().cloned().collect()).unwrap_or_default()
    }

    /// The program that gives `fetched` from `fed`.
    pub fn get(&self, fed: &[String], fetched: &[String]) -> Result<Program> {
        // Holding the lock makes threads that start together prepare only once.
        let mut kept = self.prepared.lock().unwrap_or_else(PoisonError::into_inner);
        let is_same = |it: &Prepared| it.fed == fed && it.fetched == fetched;
        let prepared = match kept.iter().position(is_same) {
            Some(place) => kept.remove(place),
            None => {
                let program = with_own!(&*self.graph, own => own.prepare(fed, fetched))?;
                Prepared {
                    fed: fed.into(),
                    fetched: fetched.into(),
                    program: program.to(self.device)?.with_precision(self.precision)?,
                }
            }
        };
        let program = prepared.program.clone();
        if kept.len() == KEPT_PROGRAMS {
            kept.remove(0);
        }
        kept.push(prepared);
        Ok(program)
    }
}

impl fmt::Debug for Programs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Programs");
        fields.field("inputs", &self.inputs).field("outputs", &self.outputs);
        fields.field("device", &self.device).finish_non_exhaustive()
    }
}

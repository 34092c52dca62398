//! What training changes in a model before the first step.

use std::iter;

use nd_core::bail;
use nd_data::DataSource;
use nd_dl4j::Draft;
use nd_dl4j::build::{Object, Value};
use nd_dl4j::config::{Activation, Config, Kind, Layer, Node};

use super::examples::Examples;
use crate::cnn::Pool;
use crate::model::job::Job;
use crate::{NdArray, Result};

/// The part of [`FitOptions`](super::FitOptions) that says which layers learn, and how fast.
#[derive(Default)]
pub(super) struct Tuning {
    pub has_new_head: bool,
    pub unfreezes: bool,
    pub frozen: Vec<String>,
    pub last_frozen: Vec<String>,
    pub updater: Option<Object>,
    pub learning_rate: Option<Value>,
}

impl Tuning {
    /// A new head gets an output for each of the job's class names.
    pub fn apply(&self, draft: &mut Draft, job: &Job, source: &DataSource) -> Result<()> {
        let is_frozen = |node: &Node| matches!(node.layer.kind, Kind::Frozen { .. });
        let head = self.has_new_head.then(|| head(draft.config()).cloned()).transpose()?;
        // Random weights would be of no use frozen.
        let is_trained_below = |head: &Node| {
            draft.config().nodes.iter().all(|it| it.name == head.name || !draft.has_new_weights(it))
        };
        let only_head_learns = head.as_ref().is_some_and(is_trained_below)
            && !self.unfreezes
            && self.frozen.is_empty()
            && self.last_frozen.is_empty();
        if self.unfreezes {
            draft.unfreeze()?;
        } else if !only_head_learns && draft.config().nodes.iter().any(is_frozen) {
            let unfreeze = job.settings.front_end.unfreeze;
            job.note(&format!(
                "the model has frozen layers, which stay as they are; {unfreeze} lets them learn"
            ));
        }
        // A pretrained file may count no step either, so the caller must tell.
        if only_head_learns && draft.config().iterations == 0 && draft.config().nodes.len() > 1 {
            let unfreeze = job.settings.front_end.unfreeze;
            job.note(&format!(
                "only the new head learns; if the model was never trained, add {unfreeze}"
            ));
        }
        let mut last_frozen = self.last_frozen.clone();
        if let Some(Node { name, inputs, .. }) = &head {
            draft.resize(name, job.settings.class_names.len())?;
            draft.set_class_names(&job.settings.class_names);
            let loss = top_layers(draft.config(), name).next().and_then(Layer::loss);
            if matches!(loss, Some("MSE" | "L2" | "MAE" | "L1" | "MAPE" | "MSLE" | "Poisson"))
                && !top_layers(draft.config(), name).any(gives_scores)
                && Examples::have_classes(job, source)?
            {
                draft.set_softmax(name)?;
            }
            // Trained features can be large, so random weights would start out sure and wrong.
            let layers = || top_layers(draft.config(), name);
            if layers().any(gives_scores) && layers().all(learns_from_zeros) {
                let key = format!("{name}_W");
                let zeros = draft.parameter(&key).ok().map(NdArray::zeros_like).transpose()?;
                zeros.iter().try_for_each(|zeros| draft.set_parameter(&key, zeros))?;
            }
            draft.restart()?;
            let is_layer = |name: &String| !draft.config().inputs.contains(name);
            last_frozen
                .extend(inputs.iter().filter(|it| only_head_learns && is_layer(it)).cloned());
        }
        if let Some(updater) = &self.updater {
            draft.set_updater(updater.clone())?;
        }
        if let Some(rate) = &self.learning_rate {
            draft.set_learning_rate(rate.clone())?;
        }
        last_frozen.iter().try_for_each(|name| draft.freeze_up_to(name))?;
        if !self.frozen.is_empty() {
            draft.freeze(&self.frozen)?;
        }
        match head.and_then(|it| draft.config().node(&it.name)) {
            Some(head) if is_frozen(head) => {
                bail!(Value, "{head} is the new head, so it cannot be frozen")
            }
            _ => Ok(()),
        }
    }
}

fn head(config: &Config) -> Result<&Node> {
    match &config.outputs[..] {
        [output] => config.head_of(output),
        names => bail!(Value, "a new head replaces one layer, but the scores come from {names:?}"),
    }
}

/// The output layer, and those below it down to the `head`, without their wrappers.
fn top_layers<'a>(config: &'a Config, head: &'a str) -> impl Iterator<Item = &'a Layer> {
    let below = move |node: &&Node| config.node(node.inputs.first().filter(|_| node.name != head)?);
    let nodes = iter::successors(config.node(&config.outputs[0]), below);
    nodes.map(|node| node.layer.innermost())
}

fn gives_scores(layer: &Layer) -> bool {
    matches!(layer.applied_activation(), Activation::Softmax | Activation::Sigmoid)
}

/// At zero, a ReLU or a norm passes no gradient back, and a normalization a huge one. Max pooling
/// passes all of it to the first of the tied cells, which may be blank in every example.
fn learns_from_zeros(layer: &Layer) -> bool {
    let is_smooth = match layer.kind {
        Kind::Pooling { pool, .. } | Kind::GlobalPooling { pool, .. } => {
            matches!(pool, Pool::Sum | Pool::Mean | Pool::MeanWithPadding)
        }
        Kind::Dense { has_layer_norm, .. } => !has_layer_norm,
        Kind::CenterLossOutput | Kind::RnnOutput => true,
        Kind::Convolution { .. } | Kind::Deconvolution { .. } => true,
        Kind::SeparableConvolution { .. } => true,
        Kind::Upsampling { .. } | Kind::ZeroPadding { .. } | Kind::Cropping { .. } => true,
        Kind::Activation | Kind::Identity | Kind::Loss | Kind::SpatialLoss { .. } => true,
        _ => false,
    };
    is_smooth && (gives_scores(layer) || *layer.applied_activation() == Activation::Identity)
}

//! Training, step for step as DL4J's `fit` does it.

mod batch;
mod constraint;
mod node;
pub(crate) mod noise;
mod one_class;
mod ranks;
mod scheduled;
mod sharing;
mod stage;
mod state;
mod updater;

use std::collections::BTreeMap;
use std::fmt;

use nd_core::{DType, Result, bail};
use nd_ops::data::MultiDataSet;
use nd_ops::random::Rng;
use nd_ops::{Device, NdArray};

use self::node::NodeRules;
use self::one_class::Scores;
use self::scheduled::Counters;
pub use self::sharing::{GradientSharing, SharedStep};
use self::stage::Stages;
use crate::Draft;
use crate::config::{Backprop, Class, Config, Node, Settings};
use crate::lower::{Feed, Trainee, is_frozen};

/// Trains a model by the updaters, losses and other settings of its configuration.
///
/// ```
/// use nd_dl4j::{Draft, Model, Trainer};
/// use nd_ops::{NdArray, data::DataSet};
///
/// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/models/digits"))?;
/// let model = Model::load("lenet.zip")?;
/// let images = NdArray::ones([2, 1, 28, 28], nd_core::DType::F32)?;
/// let batch = DataSet::new(images, NdArray::eye(10, nd_core::DType::F32)?.take([3, 7], 0)?);
///
/// let mut trainer = Trainer::new(Draft::from_saved(model.saved())?)?;
/// let first = trainer.step(batch.clone())?;
/// assert!(trainer.step(batch)? < first);
/// let trained: Model = trainer.draft().model()?;
/// # Ok::<(), nd_core::Error>(())
/// ```
///
/// A model of `f16` is trained in `f32`, and rounded when it is saved and after each epoch.
#[doc(alias("fit", "Solver"))]
pub struct Trainer {
    draft: Draft,
    trainee: Trainee,
    rules: Vec<NodeRules>,
    stages: Stages,
    /// Whether the gradient is a mean over the examples, and not their sum.
    is_mean: bool,
    rng: Option<Rng>,
    /// Its number among the trainers of one model.
    rank: usize,
    /// By node.
    one_class_scores: BTreeMap<usize, Scores>,
}

impl Trainer {
    /// Goes on from the weights, the updater's state and the counters of `draft`, on the processor.
    ///
    /// # Errors
    /// If something in it cannot be trained: a line search, a network that ends in no loss, a class
    /// that is not built in, or a [`CustomLayer`](crate::CustomLayer) that has no backward pass.
    pub fn new(mut draft: Draft) -> Result<Self> {
        let is_mean = check_solver(&draft.config)?;
        draft.untrained.clear();
        let dtype = if draft.dtype == DType::F64 { DType::F64 } else { DType::F32 };
        place(&mut draft, |_, array| array.to(Device::CPU)?.cast(dtype))?;
        let trainee = Trainee::new(&draft, dtype)?;
        let of_node = |(node, own)| NodeRules::new(node, own).map_err(|error| error.within(node));
        let rules = draft.config.nodes.iter().zip(&draft.parameters).map(of_node);
        let rules: Vec<_> = rules.collect::<Result<_>>()?;
        if !rules.iter().any(NodeRules::has_learners) {
            bail!(Value, "no parameter would learn, since the layers have none or are all frozen");
        }
        let stages = Stages::new(&trainee, Device::CPU);
        Ok(Self {
            draft,
            trainee,
            rules,
            stages,
            is_mean,
            rng: None,
            rank: 0,
            one_class_scores: BTreeMap::new(),
        })
    }

    /// The same trainer on `device`. Batches may be on any device.
    ///
    /// # Errors
    /// If its memory is full.
    pub fn to(mut self, device: Device) -> Result<Self> {
        place(&mut self.draft, |node, array| {
            array.to(if is_frozen(node) { Device::CPU } else { device })
        })?;
        Ok(Self { stages: Stages::new(&self.trainee, device), ..self })
    }

    /// Draws dropout and other noise from `rng`. With [`Rng::nd4j`] it is what DL4J draws.
    ///
    /// Without one, the noise of a step depends only on the configuration's seed and the number of
    /// the step. So a run that goes on from a saved model draws what an unbroken one does.
    #[must_use]
    pub fn with_rng(self, rng: Rng) -> Self {
        Self { rng: Some(rng), ..self }
    }

    /// The model as it is now, to run or to save.
    pub fn draft(&self) -> &Draft {
        &self.draft
    }

    /// Trains on one minibatch: a `DataSet` or a `MultiDataSet`. It returns the score before the
    /// update, which is the mean loss of an example plus the penalties of regularization.
    ///
    /// With truncated backpropagation each segment of the sequences is a step of its own, and the
    /// score has the losses of them all. DL4J's has only that of the last.
    ///
    /// # Errors
    /// If the arrays do not fit the model, or the score is NaN or infinite. The step that fails
    /// changes no weight.
    pub fn step(&mut self, batch: impl Into<MultiDataSet>) -> Result<f64> {
        let whole = batch::feed(&self.trainee, &self.draft, batch.into())?;
        let penalty = self.penalty()?;
        let Backprop::Truncated { forward, .. } = self.draft.config.backprop else {
            return Ok(self.learn(whole, penalty)?.0);
        };
        let (mut score, mut state) = (penalty, vec![Vec::new(); self.rules.len()]);
        for feed in batch::segments(&self.trainee, &self.draft, &whole, forward)? {
            (score, state) = self.learn(Feed { state, ..feed }, score)?;
        }
        Ok(score)
    }

    /// The score of a batch, with the layers acting as in inference. It changes nothing.
    ///
    /// # Errors
    /// If the arrays do not fit the model.
    pub fn score(&self, batch: impl Into<MultiDataSet>) -> Result<f64> {
        let feed = batch::feed(&self.trainee, &self.draft, batch.into())?;
        let stage = self.stages.get(&self.trainee, &self.draft, &feed, None)?;
        let loss = stage.run(&self.draft, &feed, Vec::new())?[0].item::<f64>()?;
        Ok(loss * self.scale(&feed) + self.penalty()?)
    }

    /// Counts an epoch, for the schedules that go by epochs. A model that is saved now goes on with
    /// the same bits as this trainer does.
    ///
    /// # Errors
    /// As [`check_finite`](Self::check_finite).
    #[doc(alias = "incrementEpochCount")]
    pub fn end_epoch(&mut self) -> Result<()> {
        self.check_finite()?;
        for (node, scores) in std::mem::take(&mut self.one_class_scores) {
            let layer = self.draft.config.nodes[node].layer.thawed();
            scores.set_threshold(layer, &mut self.draft.parameters[node])?;
        }
        // How a sum rounds depends on the layout of its terms, which the updater may have changed.
        self.draft.restore_layouts()?;
        self.draft.config.epochs += 1;
        Ok(())
    }

    /// Checks that the model is worth saving. A step whose score is finite can still spoil a weight,
    /// which only the score of the next step would show.
    ///
    /// # Errors
    /// If a parameter is NaN or infinite.
    pub fn check_finite(&self) -> Result<()> {
        for (node, parameters) in self.draft.config.nodes.iter().zip(&self.draft.parameters) {
            for (name, parameter) in &parameters.0 {
                if !parameter.values.norm_max(..)?.item::<f64>()?.is_finite() {
                    let step = self.draft.config.iterations;
                    bail!(Value, "after step {step}, {name} of {node} is not finite; {ADVICE}");
                }
            }
        }
        Ok(())
    }

    /// One update. It gives the `score` with its loss added, and each node's next state.
    fn learn(&mut self, feed: Feed<NdArray>, score: f64) -> Result<(f64, Vec<Vec<NdArray>>)> {
        let (now, rules) = (Counters::of(&self.draft.config), &self.rules);
        let learns = |node: usize, position| rules[node].learns(position);
        let stage = self.stages.get(&self.trainee, &self.draft, &feed, Some(&learns))?;
        let mut of_step = self.rng_of_step();
        let rng = self.rng.as_mut().unwrap_or(&mut of_step);
        let noise = stage.draws.iter().map(|draw| draw.arrays(rng, now, self.trainee.dtype));
        let results = stage.run(&self.draft, &feed, noise.collect::<Result<Vec<_>>>()?.concat())?;
        let score = score + results[0].item::<f64>()? * self.scale(&feed);
        if !score.is_finite() {
            bail!(Value, "the loss is {score} at step {}; {ADVICE}", now.iterations + 1);
        }

        let mut results: Vec<_> = results.into_iter().map(Some).collect();
        let mut take = |&position: &usize| results[position].take();
        let (scale, Draft { config, parameters, .. }) = (self.scale(&feed), &mut self.draft);
        for ((rules, own), positions) in self.rules.iter().zip(parameters).zip(&stage.gradients) {
            let gradients = positions.iter().map(|it| it.as_ref().and_then(&mut take)).collect();
            rules.apply(own, gradients, scale, now)?;
        }
        config.iterations += 1;
        for (node, scores) in stage.scores.iter().filter_map(|(node, it)| Some((*node, take(it)?)))
        {
            self.one_class_scores
                .entry(node)
                .or_default()
                .add(config.nodes[node].layer.thawed(), &scores)?;
        }
        Ok((
            score,
            stage.state.iter().map(|it| it.iter().filter_map(&mut take).collect()).collect(),
        ))
    }

    fn rng_of_step(&self) -> Rng {
        // An odd factor keeps the steps of one seed apart from those of the next.
        let step = self.draft.config.iterations as u64 + ((self.rank as u64) << 40);
        let step = step.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Rng::new((self.draft.config.seed.unwrap_or(0) as u64).wrapping_add(step))
            .to(self.stages.device())
    }

    fn scale(&self, feed: &Feed<NdArray>) -> f64 {
        if self.is_mean { 1.0 / batch::example_count(feed) as f64 } else { 1.0 }
    }

    /// What regularization adds to the score.
    fn penalty(&self) -> Result<f64> {
        let (now, nodes) = (Counters::of(&self.draft.config), self.rules.iter());
        nodes.zip(&self.draft.parameters).map(|(rules, own)| rules.penalty(own, now)).sum()
    }
}

const ADVICE: &str = "look for NaN in the data, or lower the learning rate";

/// Replaces each parameter and moment.
fn place(draft: &mut Draft, change: impl Fn(&Node, &NdArray) -> Result<NdArray>) -> Result<()> {
    for (node, parameters) in draft.config.nodes.iter().zip(&mut draft.parameters) {
        for (_, own) in &mut parameters.0 {
            for array in own.moments.iter_mut().chain([&mut own.values]) {
                *array = change(node, array)?;
            }
        }
    }
    Ok(())
}

/// Fails unless the network takes plain steps down its gradient. It returns DL4J's `miniBatch`.
fn check_solver(config: &Config) -> Result<bool> {
    if let Backprop::Truncated { forward: 0, .. } = config.backprop {
        bail!(Format, "tbpttFwdLength must be at least 1");
    }
    let first =
        config.settings.get::<Vec<&Settings>>("confs")?.and_then(|all| all.first().copied());
    let Some(solver) = first.or(config.settings.get("defaultConfiguration")?) else {
        return Ok(true);
    };
    if let Some(name) =
        solver.text("optimizationAlgo")?.filter(|&it| it != "STOCHASTIC_GRADIENT_DESCENT")
    {
        bail!(
            Unsupported,
            "the optimizationAlgo {name} is a line search, which is not supported; only STOCHASTIC_GRADIENT_DESCENT is"
        );
    }
    if let Some(class) =
        solver.get::<Class>("stepFunction")?.filter(|it| !it.name.starts_with("Negative"))
    {
        bail!(
            Unsupported,
            "the stepFunction {} does not descend, which is not supported",
            class.name
        );
    }
    Ok(solver.flag("miniBatch")?.unwrap_or(true))
}

impl fmt::Debug for Trainer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trainer")
            .field("draft", &self.draft)
            .field("device", &self.stages.device())
            .finish()
    }
}

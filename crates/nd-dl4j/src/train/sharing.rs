//! Data-parallel training, in which the ranks share encoded updates at every step.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::Path;

use nd_buffer::codec::{Bitmap, Threshold, decode_into};
use nd_core::{DType, Result, bail, s};
use nd_ops::NdArray;
use nd_ops::data::MultiDataSet;

use super::Trainer;
use super::ranks::Ranks;
use super::state::{PARAMETERS, Part};
use crate::config::Kind;

/// As in DL4J, the threshold doubles or halves in 20 steps.
const ADAPTATION: f32 = 1.035_265;
/// A bitmap has this many elements in a word, so it is the shorter once a larger share is sent.
const BITMAP_LANES: usize = 16;

/// One rank of several that train replicas of a model on different examples, as in DL4J's gradient
/// sharing.
///
/// At each step a rank adds what its updater would change to a residual, and sends the elements of
/// that which have reached a threshold. Every rank then applies the mean of all that was sent, so
/// the replicas keep the same bits.
///
/// ```
/// use nd_dl4j::build::{Builder, Loss, layer};
/// use nd_dl4j::{GradientSharing, Trainer};
/// use nd_ops::{array, data::DataSet};
///
/// let network = Builder::sequential([2]).layer(layer::output(1, Loss::MeanSquaredError));
/// let mut trainer = Trainer::new(network.build()?)?;
/// // A world of one rank. With MPI, this closure is `MPI_Allgatherv`.
/// let mut sharing = GradientSharing::new(0, |bytes| Ok(vec![bytes.to_vec()]));
/// let batch = DataSet::new(array![[1.0f32, 2.0]], array![[30.0f32]]);
/// let first = sharing.step(&mut trainer, Some(batch.clone().into()))?;
/// assert!(sharing.step(&mut trainer, Some(batch.into()))?.score < first.score);
/// sharing.flush(&mut trainer)?;
/// # Ok::<(), nd_core::Error>(())
/// ```
#[doc(alias("SharedTrainingMaster", "EncodedGradientsAccumulator", "AdaptiveThresholdAlgorithm"))]
#[must_use]
pub struct GradientSharing<'a> {
    #[doc(hidden)]
    pub ranks: Ranks<'a>,
    /// Set on one rank, it is set on all after the next step.
    #[doc(hidden)]
    pub is_stopping: bool,
    /// `None` if the updates are sent as they are.
    threshold: Option<f32>,
    sparsity: RangeInclusive<f64>,
    residual: Option<NdArray>,
    /// This rank's share of the examples, in the last step for which it had any.
    share: f64,
}

/// One step of all ranks together.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SharedStep {
    /// The examples of all ranks. It is 0 once none has a batch left.
    pub examples: usize,
    /// The mean of their scores.
    pub score: f64,
}

impl<'a> GradientSharing<'a> {
    /// `all_gather` sends its bytes to all ranks, waits for theirs, and gives those of each rank in
    /// order. It is the only way in which the ranks meet.
    pub fn new(rank: usize, all_gather: impl FnMut(&[u8]) -> Result<Vec<Vec<u8>>> + 'a) -> Self {
        Self {
            ranks: Ranks::new(rank, Box::new(all_gather)),
            is_stopping: false,
            threshold: Some(1e-4),
            sparsity: 1e-4..=1e-2,
            residual: None,
            share: 0.0,
        }
    }

    /// Starts from this threshold, instead of 0.0001. With `None` the updates are sent whole.
    pub fn threshold(self, threshold: impl Into<Option<f32>>) -> Self {
        Self { threshold: threshold.into(), ..self }
    }

    /// Adapts the threshold until this share of the parameters is sent at each step. The default is
    /// from 0.0001 to 0.01, and `0.0..=1.0` keeps the threshold fixed.
    pub fn sparsity(self, sparsity: RangeInclusive<f64>) -> Self {
        Self { sparsity, ..self }
    }

    /// How many bytes this rank has sent.
    pub fn sent_bytes(&self) -> u64 {
        self.ranks.sent_bytes
    }

    /// Trains on this rank's next minibatch, and applies the updates of all ranks, weighted by their
    /// examples. The replicas must have started the same. A rank that has run out of batches passes
    /// `None` until the others have too.
    ///
    /// # Errors
    /// As [`Trainer::step`], on any rank. All ranks then get an error, so that none waits in vain.
    pub fn step(
        &mut self,
        trainer: &mut Trainer,
        batch: Option<MultiDataSet>,
    ) -> Result<SharedStep> {
        self.try_step(trainer, batch).inspect_err(|error| self.ranks.abandon(error))
    }

    fn try_step(
        &mut self,
        trainer: &mut Trainer,
        batch: Option<MultiDataSet>,
    ) -> Result<SharedStep> {
        check_shareable(trainer)?;
        trainer.set_rank(self.ranks.rank);
        let mut weights = trainer.vector(&[Part::Weights])?;
        let (mut count, mut score, mut update) = (0, 0.0, NdArray::zeros(0, DType::I32)?);
        if let Some(batch) = batch {
            (count, score) = (batch.example_count()?, trainer.step(batch)?);
            update = self.encode(trainer.vector(&[Part::Weights])? - &weights)?;
        }
        let iterations = trainer.draft.config.iterations as f64;
        let header = vec![count as f64, score, iterations, self.is_stopping.into()];
        // A running variance may have far to go, which small steps of one size would never cover.
        let statistics = trainer.vector(&[Part::Statistics])?;
        let mut mean = statistics.zeros_like()?.cast(DType::F64)?;
        let all = self.ranks.exchange([header.into(), update, statistics])?;

        let examples = all.iter().map(|it| it[0].get::<usize>([0])).sum::<Result<usize>>()?;
        if count > 0 {
            self.share = count as f64 / examples as f64;
        }
        let mut step = SharedStep { examples, score: 0.0 };
        for [header, update, statistics] in all {
            let iterations = &mut trainer.draft.config.iterations;
            *iterations = header.get::<usize>([2])?.max(*iterations);
            self.is_stopping |= header.get::<f64>([3])? != 0.0;
            let share = header.get::<f64>([0])? / examples as f64;
            if share > 0.0 {
                step.score += share * header.get::<f64>([1])?;
                mean = mean.try_add(statistics.cast(DType::F64)? * share)?;
                add(&mut weights, update, share)?;
            }
        }
        if examples > 0 {
            trainer.set_vector(&[Part::Statistics], &mean)?;
            set_weights(trainer, &weights)?;
        }
        Ok(step)
    }

    /// Sends the residual whole, and applies those of all ranks, each weighted as that rank's last
    /// update was. Each rank calls this after its last step, or what it has not yet sent is lost.
    ///
    /// # Errors
    /// As [`step`](Self::step).
    pub fn flush(&mut self, trainer: &mut Trainer) -> Result<()> {
        self.try_flush(trainer).inspect_err(|error| self.ranks.abandon(error))
    }

    fn try_flush(&mut self, trainer: &mut Trainer) -> Result<()> {
        let own = self.residual.take().map_or_else(|| NdArray::zeros(0, DType::F32), Ok)?;
        let mut all = self.ranks.exchange([own * self.share])?;
        let mut weights = trainer.vector(&[Part::Weights])?;
        all.retain(|[residual]| !residual.is_empty());
        if all.is_empty() {
            return Ok(());
        }
        all.into_iter().try_for_each(|[residual]| add(&mut weights, residual, 1.0))?;
        set_weights(trainer, &weights)
    }

    /// What to send of this `update` and the residual.
    fn encode(&mut self, update: NdArray) -> Result<NdArray> {
        let Some(threshold) = &mut self.threshold else { return Ok(update) };
        if self.sparsity.is_empty() {
            bail!(Value, "the sparsity {:?} is an empty range", self.sparsity);
        }
        let residual = match self.residual.take() {
            Some(residual) => self.residual.insert(update.try_add(residual)?),
            None => self.residual.insert(update),
        };
        let count = residual.abs()?.greater_equal(*threshold)?.sum(..)?.item::<usize>()?;
        let (sparsity, values) = (count as f64 / residual.len() as f64, residual.view_mut()?);
        let words = match count * BITMAP_LANES > values.len() {
            true => Bitmap::new(*threshold)?.encode(values)?.0,
            false => Threshold::new(*threshold)?.encode(values)?,
        };
        if sparsity > *self.sparsity.end() {
            // While a threshold crept up from far too low, the residual would pile up stale updates.
            let typical = residual.norm2(..)?.item::<f32>()? / (residual.len() as f32).sqrt();
            *threshold = typical.max(*threshold * ADAPTATION);
        } else if sparsity < *self.sparsity.start() {
            // Once nothing is learnt any more it would fall to 0, which cannot be encoded.
            *threshold = (*threshold / ADAPTATION).max(1e-20);
        }
        Ok(words.into())
    }

    /// Saves what only this rank has: its updater's state, its residual and its threshold.
    #[doc(hidden)]
    pub fn save(&self, trainer: &Trainer, path: &Path) -> Result<()> {
        let mut arrays = vec![("state", trainer.state()?)];
        arrays.extend(self.residual.clone().map(|it| ("residual", it)));
        arrays.extend(self.threshold.map(|it| ("threshold", vec![it].into())));
        nd_io::save_all(path, arrays)
    }

    /// Takes that back, if it was saved with the parameters that the trainer has. It tells whether so.
    #[doc(hidden)]
    pub fn restore(&mut self, trainer: &mut Trainer, path: &Path) -> Result<bool> {
        let load = |name| nd_io::load_entry(path, name).ok().map(NdArray::from);
        let parameters = trainer.vector(PARAMETERS)?;
        let fits = |it: &NdArray| it.slice(s![..parameters.len()]).is_ok_and(|it| it == parameters);
        let Some(state) = load("state").filter(fits) else { return Ok(false) };
        let config = &trainer.draft.config;
        trainer.set_state(&state, config.iterations, config.epochs)?;
        if let (Some(threshold), Some(saved)) = (&mut self.threshold, load("threshold")) {
            (*threshold, self.residual) = (saved.item()?, load("residual"));
        }
        Ok(true)
    }
}

fn set_weights(trainer: &mut Trainer, weights: &NdArray) -> Result<()> {
    trainer.set_vector(&[Part::Weights], weights)?;
    let mut nodes = trainer.rules.iter().zip(&mut trainer.draft.parameters);
    nodes.try_for_each(|(rules, own)| rules.constrain(own))
}

/// Adds so large a `share` of an update, which is either whole or the words of an encoding.
fn add(weights: &mut NdArray, mut update: NdArray, share: f64) -> Result<()> {
    if update.dtype() != DType::I32 {
        *weights = weights.try_add(update * share)?;
        return Ok(());
    }
    // Each element that is sent stands for the step in word 2.
    let step = f32::from_bits(update.get::<i32>([2])?.cast_unsigned()) * share as f32;
    update.view_mut()?.set([2], step.to_bits().cast_signed())?;
    decode_into(&update, weights.view_mut()?)
}

fn check_shareable(trainer: &Trainer) -> Result<()> {
    let is_one_class = |kind: &Kind| matches!(kind, Kind::OneClassOutput { .. });
    match trainer.draft.config.nodes.iter().find(|it| is_one_class(&it.layer.kind)) {
        Some(node) => bail!(Unsupported, "{node}: each rank would give it another threshold"),
        None => Ok(()),
    }
}

impl fmt::Debug for GradientSharing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("GradientSharing");
        fields.field("rank", &self.ranks.rank).field("threshold", &self.threshold);
        fields.finish_non_exhaustive()
    }
}

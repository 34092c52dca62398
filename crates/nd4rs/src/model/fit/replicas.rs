//! What a job of training does only as one of several ranks.

use std::fs;
use std::hash::{DefaultHasher, Hasher};

use nd_dl4j::{Draft, GradientSharing, Trainer};

use super::checkpoints::Checkpoints;
use super::{Ending, FitOptions, Fitted};
use crate::data::Normalizer;
use crate::{DType, Error, NdArray, Order, Result};

impl FitOptions<'_> {
    pub(super) fn rank(&self) -> usize {
        self.sharing.as_ref().map_or(0, |it| it.ranks.rank)
    }

    /// The sums of these numbers over the ranks.
    pub(super) fn sum<const N: usize>(&mut self, own: [f64; N]) -> Result<[f64; N]> {
        self.sharing.as_mut().map_or(Ok(own), |it| it.ranks.sum(own))
    }

    /// Ranks that differ in these options would not make the same exchanges.
    pub(super) fn agree_on_options(&mut self) -> Result<()> {
        let Some(sharing) = &mut self.sharing else { return Ok(()) };
        let options = format!(
            "epochs={} standardize={} validation={} patience={} output={}",
            self.epochs,
            self.standardizes,
            self.validation.is_some(),
            self.patience.map_or("none".into(), |it| it.to_string()),
            self.output.is_some()
        );
        sharing.ranks.agree("options", &options)
    }

    pub(super) fn agree_on_start(&mut self, draft: &Draft, names: &[String]) -> Result<()> {
        let Some(GradientSharing { ranks, .. }) = &mut self.sharing else { return Ok(()) };
        ranks.agree("classes", &format!("{names:?}"))?;
        let (saved, mut hasher) = (draft.to_saved()?, DefaultHasher::new());
        let statistics = draft.normalizer().ok().flatten().and_then(Normalizer::statistics);
        let statistics = statistics.into_iter().flat_map(|it| it.to_arrays());
        for array in statistics.map(|it| it.1).chain([saved.coefficients().clone().into()]) {
            hasher.write(array.to_buffer(Order::C)?.as_bytes()?);
        }
        let (epochs, checksum) = (draft.config().epochs, hasher.finish());
        ranks.agree("models", &format!("the checksum {checksum:x} after {epochs} epochs"))
    }

    /// The normalizer that standardizes the examples of all ranks, given a summary of this one's.
    pub(super) fn standardizer(&mut self, summary: Vec<u8>) -> Result<Normalizer> {
        let Some(sharing) = &mut self.sharing else {
            return Normalizer::standardize().fit_summaries([summary]);
        };
        let all = sharing.ranks.exchange([summary.into()])?;
        let all = all.iter().map(|[it]| it.to_vec::<u8>()).collect::<Result<Vec<_>>>()?;
        Normalizer::standardize().fit_summaries(all)
    }

    /// Gives every rank the checkpoint that rank 0 has found, if any. It came from `start`.
    pub(super) fn broadcast(&mut self, start: &Draft, own: Option<Draft>) -> Result<Option<Draft>> {
        let Some(sharing) = &mut self.sharing else { return Ok(own) };
        let message = match own {
            Some(draft) => {
                let counters = vec![draft.config().iterations as u64, draft.config().epochs as u64];
                [counters.into(), Trainer::new(draft)?.state()?]
            }
            None => [NdArray::zeros(0, DType::U64)?, NdArray::zeros(0, DType::F32)?],
        };
        let [counters, state] = sharing.ranks.exchange(message)?.swap_remove(0);
        let [iterations, epochs] = counters.to_vec()?[..] else { return Ok(None) };
        let mut trainer = Trainer::new(start.clone())?;
        trainer.set_state(&state, iterations, epochs)?;
        Ok(Some(trainer.draft().clone()))
    }

    /// Saves this rank's own state, and waits until all have. Only then may the checkpoint follow.
    pub(super) fn save_rank(&mut self, trainer: &Trainer, files: &Checkpoints) -> Result<()> {
        let Some(sharing) = &mut self.sharing else { return Ok(()) };
        let path = files.of_rank(trainer.draft().config().epochs);
        let made = path.parent().map_or(Ok(()), fs::create_dir_all);
        made.map_err(|error| Error::from(error).within(path.display()))?;
        sharing.save(trainer, &path)?;
        self.sum([0.0]).map(drop)
    }

    /// Takes that state back, or gives a notice if it is lost.
    pub(super) fn restore_rank(
        &mut self,
        trainer: &mut Trainer,
        files: &Checkpoints,
    ) -> Result<Option<String>> {
        let Some(sharing) = &mut self.sharing else { return Ok(None) };
        let path = files.of_rank(trainer.draft().config().epochs);
        Ok((!sharing.restore(trainer, &path)?).then(|| {
            format!(
                "{} is missing or not this checkpoint's, so the rank goes on with the updater's \
                 state of rank 0 and no residual",
                path.display()
            )
        }))
    }

    /// Gives all ranks the same ending, so that none goes on to wait for ever.
    pub(super) fn finish(&mut self, result: Result<Fitted>) -> Result<Fitted> {
        let is_interrupted = self.is_interrupted();
        let Some(GradientSharing { ranks, .. }) = &mut self.sharing else { return result };
        let mut fitted = result.inspect_err(|error| ranks.abandon(error))?;
        if ranks.sum([is_interrupted.into()])? != [0.0] {
            fitted.ending = Ending::Interrupted;
        }
        Ok(fitted)
    }
}

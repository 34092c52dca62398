//! The loop over the epochs.

use std::path::PathBuf;

use nd_core::bail;
use nd_dl4j::{Draft, Trainer};

use super::checkpoints::Checkpoints;
use super::examples::Examples;
use super::{Ending, FitOptions, Fitted, Progress};
use crate::Result;
use crate::data::{MultiDataSet, Task};
use crate::model::job::Job;
use crate::model::{AnyModel, AnyRunner};

/// A job of training, once its sources are open.
pub(super) struct Session<'a, 'b, 'c> {
    pub job: Job<'a>,
    pub options: &'c mut FitOptions<'b>,
    pub validation: Option<Examples>,
    #[cfg(feature = "tensorflow")]
    pub log: Option<nd_graph::tensorflow::events::EventWriter>,
}

impl Session<'_, '_, '_> {
    pub fn run(
        &mut self,
        start: Draft,
        names: &[String],
        mut examples: Examples,
        files: Option<Checkpoints>,
    ) -> Result<Fitted> {
        let (device, patience) = (self.job.settings.model.device(), self.options.patience);
        let trainer_of = |draft| Trainer::new(draft)?.to(device);
        let last_epoch = start.config().epochs.saturating_add(self.options.epochs);
        let seed = self.options.seed.unwrap_or(start.config().seed.unwrap_or(0) as u64);
        let seed = seed.wrapping_add((self.options.rank() as u64) << 32);
        let earlier = files.as_ref().map(|it| it.earlier(&start, names, patience.is_some()));
        let (last, kept) = earlier.transpose()?.flatten().map(|[last, kept]| (last, kept)).unzip();
        let last = self.options.broadcast(&start, last)?;
        let kept = self.options.broadcast(&start, kept)?;
        let (mut trainer, mut best, mut path) = match (last.zip(kept), &files) {
            (Some((last, best)), Some(files)) => {
                self.job.note(&format!("going on after epoch {}", last.config().epochs));
                let loss =
                    patience.map(|_| self.validate(&trainer_of(best.clone())?)).transpose()?;
                let mut trainer = trainer_of(last)?;
                self.options.restore_rank(&mut trainer, files)?.inspect(|it| self.job.note(it));
                (trainer, loss.flatten().map(|loss| (loss, best)), Some(&files.kept))
            }
            _ => (trainer_of(start)?, None, None),
        };
        let save = |trainer: &Trainer, path: Option<&PathBuf>| {
            files.iter().zip(path).try_for_each(|(files, path)| files.save(trainer.draft(), path))
        };

        let ending = loop {
            let done = trainer.draft().config().epochs;
            let since_best =
                best.as_ref().map(|(_, best): &(f64, Draft)| done - best.config().epochs);
            if done >= last_epoch {
                break Ending::Finished;
            } else if since_best.zip(patience).is_some_and(|(since, most)| since >= most.max(1)) {
                break Ending::StoppedEarly;
            }
            // An odd factor keeps the epochs of one seed apart from those of the next.
            let order = seed.wrapping_add((done as u64 + 1).wrapping_mul(0xd1b5_4a32_d192_ed03));
            let (mut progress, is_whole) =
                self.epoch(&mut trainer, &mut examples, order, last_epoch)?;
            if !is_whole {
                if progress.examples > 0 {
                    trainer.check_finite()?;
                    // The best model gives way only if a file has it.
                    best = best.filter(|_| files.is_none());
                    path = files.as_ref().map(|it| &it.interrupted);
                    save(&trainer, path)?;
                }
                break Ending::Interrupted;
            }
            if let Some(sharing) = self.options.sharing.as_mut().filter(|_| done + 1 == last_epoch)
            {
                sharing.flush(&mut trainer)?;
                progress.sent_bytes = sharing.sent_bytes();
            }
            trainer.end_epoch()?;
            files.iter().try_for_each(|files| self.options.save_rank(&trainer, files))?;
            // A fault in the validation set must not lose the epoch, so it waits for the files.
            let validated = self.validate(&trainer);
            let loss = validated.as_ref().ok().copied().flatten().filter(|_| patience.is_some());
            if best.as_ref().is_none_or(|(least, _)| loss.is_some_and(|loss| loss < *least)) {
                best = loss.map(|loss| (loss, trainer.draft().clone()));
                path = files.as_ref().map(|it| &it.kept);
                save(&trainer, path)?;
            }
            // One from an earlier run is kept up to date, or a later one would go on from it.
            if let Some(files) = files.as_ref().filter(|it| patience.is_some() || it.last.exists())
            {
                files.save(trainer.draft(), &files.last)?;
            }
            progress.validation_loss = validated?;
            if self.validation.is_some() {
                let own = self.hits(trainer.draft()).unwrap_or([f64::NAN; 2]);
                let [hits, all] = self.options.sum(own)?;
                progress.validation_accuracy = Some(hits / all).filter(|it| it.is_finite());
            }
            (self.options.on_model)(trainer.draft());
            self.report(&progress)?;
        };
        let draft = best.map_or_else(|| trainer.draft().clone(), |(_, best)| best);
        Ok(Fitted {
            model: AnyModel::from(draft.model()?).to(device)?,
            ending,
            path: path.cloned(),
        })
    }

    /// One pass over the examples, in the `order` of this seed. It also tells whether it came to the end.
    fn epoch(
        &mut self,
        trainer: &mut Trainer,
        examples: &mut Examples,
        order: u64,
        last_epoch: usize,
    ) -> Result<(Progress, bool)> {
        let config = trainer.draft().config();
        let mut progress = Progress {
            epoch: config.epochs + 1,
            last_epoch,
            iterations: config.iterations,
            examples: 0,
            share: 0.0,
            loss: 0.0,
            validation_loss: None,
            validation_accuracy: None,
            sent_bytes: 0,
        };
        let (is_shared, mut is_stopped) = (self.options.sharing.is_some(), false);
        // It tells whether to go on. Without a batch, it helps the ranks that still have some.
        let mut step = |data: Option<MultiDataSet>, share| {
            is_stopped |= self.options.is_interrupted();
            let (count, loss) = match (&mut self.options.sharing, data) {
                (Some(sharing), data) => {
                    sharing.is_stopping = is_stopped;
                    let step = sharing.step(trainer, data)?;
                    (is_stopped, progress.sent_bytes) = (sharing.is_stopping, sharing.sent_bytes());
                    (step.examples, step.score)
                }
                (None, Some(data)) if !is_stopped => (data.example_count()?, trainer.step(data)?),
                (None, _) => return Ok(false),
            };
            if count == 0 {
                return Ok(false);
            }
            progress.examples += count;
            progress.loss += (loss - progress.loss) * count as f64 / progress.examples as f64;
            (progress.iterations, progress.share) = (trainer.draft().config().iterations, share);
            #[cfg(feature = "tensorflow")]
            if let Some(log) = &mut self.log {
                log.scalar("step/loss", progress.iterations as i64, loss)?;
            }
            (self.options.on_step)(&progress);
            Ok::<_, crate::Error>(!is_stopped)
        };
        let is_whole =
            examples.each(&self.job, Some(order), |data, share| step(Some(data), share))?;
        while is_whole && is_shared && step(None, 1.0)? {}
        Ok((progress, !is_stopped))
    }

    /// The mean loss of the validation set, if there is one.
    fn validate(&mut self, trainer: &Trainer) -> Result<Option<f64>> {
        let Some(examples) = &mut self.validation else { return Ok(None) };
        let (mut sum, mut all) = (0.0, 0);
        examples.each(&self.job, None, |data, _| {
            let count = data.example_count()?;
            (sum, all) = (sum + trainer.score(data)? * count as f64, all + count);
            Ok(true)
        })?;
        let [sum, all] = self.options.sum([sum, all as f64])?;
        if !sum.is_finite() {
            let step = trainer.draft().config().iterations;
            bail!(
                Value,
                "the validation loss is {sum} after step {step}; look for NaN in its data"
            );
        }
        Ok(Some(sum / all))
    }

    /// How many of the validation set it gets right, and of how many. That is only for show, so labels
    /// that cannot be scored as classes are no error.
    fn hits(&self, draft: &Draft) -> Option<[f64; 2]> {
        let (examples, settings) = (self.options.validation.clone()?, &self.job.settings);
        let model = AnyModel::from(draft.model().ok()?).to(settings.model.device()).ok()?;
        let runner =
            model.runner().input(examples).normalize(false).allow_elements(settings.allowed);
        let runner = settings.normalizer.iter().cloned().fold(runner, AnyRunner::normalizer);
        let evaluation = runner.class_names(&settings.class_names).evaluate().ok()?;
        let all = evaluation.count() as f64;
        (evaluation.task() == Task::Classification)
            .then(|| [(evaluation.accuracy() * all).round(), all])
    }

    fn report(&mut self, progress: &Progress) -> Result<()> {
        #[cfg(feature = "tensorflow")]
        if let Some(log) = &mut self.log {
            let figures = [
                ("epoch/loss", Some(progress.loss)),
                ("epoch/validation_loss", progress.validation_loss),
                ("epoch/validation_accuracy", progress.validation_accuracy),
            ];
            for (tag, value) in figures {
                value.map(|value| log.scalar(tag, progress.epoch as i64, value)).transpose()?;
            }
            log.flush()?;
        }
        (self.options.on_epoch)(progress);
        Ok(())
    }
}

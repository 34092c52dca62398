//! Training a DL4J model on the examples of a source.

mod checkpoints;
mod examples;
mod labels;
mod options;
mod replicas;
mod session;
mod tuning;

use std::mem;

use nd_core::{bail, error};
use nd_data::{Content, DataSource};
use nd_dl4j::Trainer;

use self::checkpoints::Checkpoints;
use self::examples::Examples;
pub use self::options::{Ending, FitOptions, Fitted, Progress};
use self::session::Session;
use super::feed::Values;
use super::job::Job;
use super::{AnyModel, AnyRunner, pictures};
use crate::data::{MultiDataSet, Normalizer};
use crate::{Error, ErrorKind, Result};

impl AnyRunner<'_> {
    /// Trains a copy of a DL4J model on its only input, which is a source that has labels.
    /// Needs the `dl4j` feature.
    ///
    /// ```
    /// # use nd4rs::prelude::*;
    /// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/jobs"))?;
    /// let model = AnyModel::load("flowers.zip")?;
    /// let flowers = DataSource::new("flowers.csv").label("species");
    /// let fitted = model.runner().input(flowers).fit(FitOptions::epochs(3))?;
    /// assert_ne!(fitted.model.parameters()?, model.parameters()?);
    /// # Ok::<(), nd4rs::Error>(())
    /// ```
    ///
    /// Each saved data set is one minibatch, unless there is a [batch size](Self::batch_size). Other
    /// examples are shuffled for each epoch, and come 32 at a time. The result has the normalizer
    /// that was applied, the names of the classes, and any size and colours that were set for pictures.
    ///
    /// # Errors
    /// As [`evaluate`](Self::evaluate) and [`Trainer::new`]. Also if the loss turns NaN, or a
    /// checkpoint cannot be written. Those that were written stay.
    #[doc(alias = "EarlyStoppingTrainer")]
    pub fn fit(self, mut options: FitOptions<'_>) -> Result<Fitted> {
        let fitted = options.agree_on_options().and_then(|()| self.train(&mut options));
        options.finish(fitted)
    }

    /// The minibatches that [`fit`](Self::fit) would give a `Trainer`, in the order of the source.
    #[doc(hidden)]
    pub fn minibatches(mut self) -> Result<Vec<MultiDataSet>> {
        let (size, mut all) = (self.batch_size.take(), Vec::new());
        let mut job = Job::new(self)?;
        let source = only_source(&mut job).and_then(|it| Examples::list(&job, &it))?;
        job.choose_normalizer(source.is_of(Content::Pictures))?;
        Examples::settle(&job, source, size)?.each(&job, None, |data, _| {
            all.push(data);
            Ok(true)
        })?;
        Ok(all)
    }

    fn train(mut self, options: &mut FitOptions<'_>) -> Result<Fitted> {
        let (model, front_end, size) = (self.model, self.front_end, self.batch_size.take());
        let named = |error| super::within(error, &model.name);
        let mut draft = model.draft()?;
        if !self.fetched.is_empty() {
            bail!(
                Value,
                "training takes the model's outputs, so {} does not apply",
                front_end.fetch
            );
        } else if options.patience.is_some() && options.validation.is_none() {
            bail!(Value, "stopping early needs a validation set");
        }
        let files = Checkpoints::new(options, front_end)?;

        let headed;
        let mut job = Job::new(self)?;
        let given = only_source(&mut job)?;
        if options.tuning.has_new_head {
            job.settings.class_names = Examples::own_classes(&job, &given)?;
        }
        options.tuning.apply(&mut draft, &job, &given).map_err(named)?;
        Trainer::new(draft.clone()).map_err(named)?;
        draft.notices().iter().filter(|it| !model.notices.contains(it)).for_each(|it| job.note(it));
        if options.tuning.has_new_head {
            headed = AnyModel::from(draft.model()?).to(model.device())?;
            job.settings.model = &headed;
        }
        let mut chosen = given.demands.clone();
        let source = Examples::list(&job, &given)?;
        let own = job.settings.model.normalizer().ok().flatten();
        if options.standardizes && own.is_some_and(Normalizer::scales_labels) {
            let advice = format!("so keep it with {}", front_end.normalize);
            return Err(named(error!(Value, "its normalizer scales the labels too, {advice}")));
        } else if options.standardizes {
            job.settings.normalizes = Some(false);
        }
        let are_pictures = source.is_of(Content::Pictures);
        job.choose_normalizer(are_pictures)?;
        let explain = |error: Error| {
            let may_help = error.kind() == ErrorKind::Value && !options.tuning.has_new_head;
            match may_help && Examples::have_other_classes(&job, &given) {
                true => error!(Value, "{error}; for other classes, add {}", front_end.new_head),
                false => error,
            }
        };
        let mut examples = Examples::settle(&job, source, size).map_err(explain)?;
        if options.standardizes {
            job.settings.normalizer = Some(options.standardizer(examples.summary(&job)?)?);
        }
        match &job.settings.normalizer {
            Some(normalizer) => draft.set_normalizer(normalizer.savable()?),
            // Other examples may have been normalized before they were saved, but pixels are raw.
            None if are_pictures && own.is_some() => {
                job.note("the model learns from raw pixels, so it is saved without its normalizer");
                draft.set_normalizer(None);
            }
            None => {}
        }
        pictures::fill_from_saved(&mut chosen, draft.picture_settings())?;
        let settings = pictures::to_saved(&chosen);
        if are_pictures && !settings.is_empty() {
            if let Some(validation) = &mut options.validation {
                pictures::fill_from_saved(&mut validation.demands, &settings)?;
            }
            draft.set_picture_settings(settings);
        }
        if job.settings.class_names.is_empty() {
            job.settings.class_names = examples.source.stream.class_names().into();
        }
        let names = Some(&job.settings.class_names[..]).filter(|it| !it.is_empty());
        let names = names.unwrap_or(examples.label_names()).to_vec();
        if !names.is_empty() && job.settings.model.class_names() != Some(&names) {
            draft.set_class_names(&names);
        }
        let validation = options.validation.as_ref();
        let validation = validation.map(|it| examples.alike(&job, it, size, &names));
        let validation = validation.transpose()?;
        options.agree_on_start(&draft, &names)?;
        #[cfg(feature = "tensorflow")]
        let log = options
            .events
            .as_ref()
            .filter(|_| options.rank() == 0)
            .map(nd_graph::tensorflow::events::EventWriter::create);
        let mut session = Session {
            #[cfg(feature = "tensorflow")]
            log: log.transpose()?,
            job,
            options,
            validation,
        };
        session.run(draft, &names, examples, files)
    }
}

fn only_source(job: &mut Job) -> Result<DataSource> {
    let mut feeds = mem::take(&mut job.feeds).into_iter().flatten().flatten();
    let (Some(Values::Source(source)), None) = (feeds.next(), feeds.next()) else {
        bail!(Value, "the examples and their labels must come from one file, folder or data set");
    };
    Ok(*source)
}

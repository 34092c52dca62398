//! Changing and training a DL4J model.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use nd4rs::dl4j::build::{Builder, Loss, Object, layer, updater};
use nd4rs::dl4j::config::Activation;
use nd4rs::dl4j::{self, GradientSharing};
use nd4rs::model::{Ending, FitOptions, Fitted, Progress};
use nd4rs::{DType, Device, Error, ErrorKind, Precision};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::array::Array;
use crate::call::{call, callback, exception, has_raised, notice, wind_down_by};
use crate::data::{Examples, Source, lock};
use crate::keywords::Keywords;
use crate::model::Model;
use crate::normalizer::Normalizer;

/// A rank, and a function from its bytes to those of all ranks.
#[derive(FromPyObject)]
pub struct Ranks(usize, Py<PyAny>);

impl Ranks {
    fn sharing(&self) -> GradientSharing<'_> {
        GradientSharing::new(self.0, |bytes| {
            let gather = |py: Python<'_>| {
                let all: Vec<pyo3::pybacked::PyBackedBytes> =
                    self.1.call1(py, (bytes,))?.extract(py)?;
                Ok(all.iter().map(|it| it.to_vec()).collect())
            };
            callback(gather).ok_or_else(|| Error::new(ErrorKind::Value, "the ranks cannot meet"))
        })
    }
}

/// Tells the other ranks that this one has failed before it could start.
#[pyfunction]
pub fn abandon(py: Python<'_>, ranks: Ranks, reason: &str) -> PyResult<()> {
    call(py, || {
        ranks.sharing().ranks.abandon(&Error::new(ErrorKind::Value, reason));
        Ok(())
    })
}

pub fn fit(
    py: Python<'_>,
    model: &Model,
    source: Source,
    keep: &Py<PyAny>,
    keywords: Keywords,
) -> PyResult<()> {
    let runner = model.runner(&keywords)?.input(source.0);
    let (epochs, standardizes) =
        (keywords.take("epochs")?.unwrap_or(1), keywords.flag("standardize")?);
    let (seed, patience) = (keywords.take("seed")?, keywords.take("patience")?);
    let validation = keywords.take::<Source>("validation")?;
    let (output, events) =
        (keywords.take::<PathBuf>("output")?, keywords.take::<PathBuf>("events")?);
    let [resumes, overwrites] = [keywords.flag("resume")?, keywords.flag("overwrite")?];
    let [has_new_head, unfreezes] = [keywords.flag("new_head")?, keywords.flag("unfreeze")?];
    let (frozen, last_frozen) = (keywords.names("freeze")?, keywords.names("freeze_up_to")?);
    let (updater, rate) =
        (keywords.take::<String>("updater")?, keywords.take::<f64>("learning_rate")?);
    let [on_step, on_epoch] = [keywords.take::<Py<PyAny>>("on_step")?, keywords.take("on_epoch")?];
    let sharing = keywords.take::<(Ranks, Option<f32>, (f64, f64))>("sharing")?;
    keywords.finish()?;

    let report = |listener: &Option<Py<PyAny>>, at: &Progress| {
        let Some(listener) = listener.as_ref().filter(|_| !has_raised()) else { return };
        let Progress { epoch, last_epoch, iterations, examples, loss, sent_bytes, .. } = *at;
        let (of_validation, accuracy) = (at.validation_loss, at.validation_accuracy);
        let fields =
            (epoch, last_epoch, iterations, examples, loss, of_validation, accuracy, sent_bytes);
        callback(|py| listener.call1(py, fields).map(drop));
    };
    let hand_over = |trained: nd4rs::Result<Model>| {
        callback(|py| keep.call1(py, (trained.map_err(exception)?,)).map(drop));
    };
    let ending = call(py, || {
        let flag = Arc::default();
        let mut options = FitOptions::epochs(epochs).interrupted_by(&flag).on_step(|at| {
            // There is now something to lose, so Ctrl-C waits for the end of a step.
            wind_down_by(&flag);
            report(&on_step, at);
        });
        options = options.on_model(|it| hand_over(it.model().and_then(|it| model.successor(it))));
        options = options.on_epoch(|at| report(&on_epoch, at));
        options = options.standardize(standardizes).resume(resumes).overwrite(overwrites);
        options = options.new_head(has_new_head).unfreeze(unfreezes);
        options = frozen.into_iter().fold(options, FitOptions::freeze);
        options = last_frozen.into_iter().fold(options, FitOptions::freeze_up_to);
        options = updater.iter().fold(options, |it, name| it.updater(Object::new(name)));
        options = rate.into_iter().fold(options, FitOptions::learning_rate);
        options = seed.into_iter().fold(options, FitOptions::seed);
        options = patience.into_iter().fold(options, FitOptions::patience);
        options = validation.into_iter().fold(options, |it, source| it.validation(source.0));
        options = output.into_iter().fold(options, FitOptions::output);
        options = events.into_iter().fold(options, FitOptions::events);
        if let Some((ranks, threshold, (least, most))) = &sharing {
            options =
                options.sharing(ranks.sharing().threshold(*threshold).sparsity(*least..=*most));
        }
        let Fitted { model: trained, ending, .. } = runner.fit(options)?;
        hand_over(model.successor(trained));
        Ok(ending)
    })?;
    // An exception on this rank would have been raised by now.
    match ending {
        Ending::Interrupted => Err(PyRuntimeError::new_err("another rank has raised an exception")),
        _ => Ok(()),
    }
}

pub fn edited(py: Python<'_>, model: &Model, keywords: Keywords) -> PyResult<Model> {
    let pairs = |name| PyResult::Ok(keywords.take::<Bound<'_, PyDict>>(name)?.map(|it| it.items()));
    let sizes: Vec<(String, usize)> = pairs("resize")?.map_or(Ok(Vec::new()), |it| it.extract())?;
    let arrays: Vec<(String, Array)> =
        pairs("parameters")?.map_or(Ok(Vec::new()), |it| it.extract())?;
    let (unfreezes, restarts) = (keywords.flag("unfreeze")?, keywords.flag("restart")?);
    let (frozen, last_frozen) = (keywords.names("freeze")?, keywords.names("freeze_up_to")?);
    let (updater, rate) =
        (keywords.take::<String>("updater")?, keywords.take::<f64>("learning_rate")?);
    let (normalizer, names) =
        (keywords.take::<Normalizer>("normalizer")?, keywords.names("class_names")?);
    keywords.finish()?;
    call(py, || {
        let mut draft = model.model.draft()?;
        unfreezes.then(|| draft.unfreeze()).transpose()?;
        sizes.iter().try_for_each(|(layer, size)| draft.resize(layer, *size))?;
        arrays.iter().try_for_each(|(name, it)| draft.set_parameter(name, &it.0.dup()?))?;
        updater.map(|name| draft.set_updater(Object::new(&name))).transpose()?;
        rate.map(|rate| draft.set_learning_rate(rate)).transpose()?;
        last_frozen.iter().try_for_each(|name| draft.freeze_up_to(name))?;
        (!frozen.is_empty()).then(|| draft.freeze(&frozen)).transpose()?;
        restarts.then(|| draft.restart()).transpose()?;
        normalizer.into_iter().for_each(|it| draft.set_normalizer(it.0));
        (!names.is_empty()).then(|| draft.set_class_names(&names));
        draft.notices().iter().filter(|it| !model.model.notices().contains(it)).for_each(notice);
        let edited = model.successor(draft.model()?)?;
        // One score stands for two classes, or for one label.
        let scores_them = |shape: Vec<Option<usize>>| {
            let mut sizes = shape.into_iter().skip(1).flatten().peekable();
            sizes.peek().is_none() || sizes.any(|it| [it, it.max(2)].contains(&names.len()))
        };
        let first = edited.model.outputs().into_iter().next().and_then(|it| it.1.shape);
        if names.is_empty() || first.is_none_or(scores_them) {
            return Ok(edited);
        }
        let message = format!("the model's first output does not have {} classes", names.len());
        Err(Error::new(ErrorKind::Value, message))
    })
}

/// Dense layers with ReLUs, for Adam. The `sizes` start with that of the input.
pub fn mlp(py: Python<'_>, sizes: &[usize], keywords: Keywords) -> PyResult<Model> {
    let [input, ref hidden @ .., output] = *sizes else {
        return Err(PyValueError::new_err("a network has an input and an output"));
    };
    let loss =
        if keywords.flag("classifies")? { Loss::CrossEntropy } else { Loss::MeanSquaredError };
    let (seed, dtype) = (keywords.take("seed")?.unwrap_or(0), keywords.dtype("dtype")?);
    keywords.finish()?;
    call(py, || {
        let network = Builder::sequential([input]).seed(seed).updater(updater::adam(1e-3));
        let dense = |&size| layer::dense(size).activation(Activation::Relu);
        let network = hidden.iter().map(dense).fold(network, Builder::layer);
        let network = network.layer(layer::output(output, loss)).dtype(dtype.unwrap_or(DType::F32));
        Model::placed(network.build()?.model()?.into(), Device::CPU, Precision::F32)
    })
}

#[pyclass(frozen, module = "nd4rs._native")]
pub struct Trainer(Mutex<dl4j::Trainer>, Py<Model>);

#[pymethods]
impl Trainer {
    #[new]
    fn new(py: Python<'_>, model: Py<Model>) -> PyResult<Self> {
        let own = model.get();
        let trainer = call(py, || dl4j::Trainer::new(own.model.draft()?)?.to(own.model.device()))?;
        Ok(Self(trainer.into(), model))
    }

    fn step(&self, py: Python<'_>, batch: Examples) -> PyResult<f64> {
        call(py, || lock(&self.0).step(batch))
    }

    fn score(&self, py: Python<'_>, batch: Examples) -> PyResult<f64> {
        call(py, || lock(&self.0).score(batch))
    }

    fn end_epoch(&self, py: Python<'_>) -> PyResult<()> {
        call(py, || lock(&self.0).end_epoch())
    }

    fn model(&self, py: Python<'_>) -> PyResult<Model> {
        call(py, || self.1.get().successor(lock(&self.0).draft().model()?))
    }

    /// The vector, the iterations and the epochs.
    fn state(&self, py: Python<'_>) -> PyResult<(Array, usize, usize)> {
        call(py, || {
            let trainer = lock(&self.0);
            let config = trainer.draft().config();
            Ok((Array(trainer.state()?), config.iterations, config.epochs))
        })
    }

    fn set_state(&self, py: Python<'_>, state: (Array, usize, usize), rank: usize) -> PyResult<()> {
        call(py, || {
            let mut trainer = lock(&self.0);
            trainer.set_rank(rank);
            trainer.set_state(&state.0.0, state.1, state.2)
        })
    }
}

//! Loading and running a model of any format.

use std::path::PathBuf;
use std::sync::Arc;

use nd4rs::model::{AnyModel, AnyRunner, Feed, FrontEnd, OnnxOptions, Options, TensorInfo};
use nd4rs::{Device, Precision};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList};

use crate::array::{Array, descriptor, named, view};
use crate::call::{call, exception, notice};
use crate::data::{Examples, Source};
use crate::evaluation::Evaluation;
use crate::files::File;
use crate::keywords::Keywords;
use crate::normalizer::Normalizer;

const PYTHON: FrontEnd = FrontEnd {
    input: "x",
    mask: "mask",
    fetch: "fetch=",
    normalize: "normalize=True",
    no_normalize: "normalize=False",
    unit_pixels: "normalizer=Normalizer.image()",
    size: "DataSource(size=...)",
    blue_first: "DataSource(colors=\"bgr\")",
    grey: "DataSource(colors=\"grey\")",
    row_sequences: "DataSource(sequences=False)",
    label: "DataSource(label=...)",
    labels_from: "y, or DataSource(labels_from=...)",
    columns: "DataSource(columns=...)",
    task: "task=",
    resume: "resume=True",
    overwrite: "overwrite=True",
    new_head: "new_head=True",
    unfreeze: "unfreeze=True",
    class_names: "class_names=",
    shape: "input_shape=",
};

/// A name, a dtype and a shape.
type End<'py> = (String, Option<Bound<'py, PyAny>>, Option<Vec<Option<usize>>>);
/// An example's file, and the number, the name and the score of its likeliest classes.
type Ranking = (Option<PathBuf>, Vec<(usize, String, f32)>);

#[pyclass(frozen, module = "nd4rs._native")]
pub struct Model {
    pub model: AnyModel,
    precision: Precision,
    /// Its file, unless it has been built or changed.
    bytes: Option<Arc<[u8]>>,
}

/// One NumPy array, or a list of pairs of a name or `None` and an array or a source.
fn feeds(given: &Bound<'_, PyAny>) -> PyResult<Vec<Feed>> {
    let Ok(pairs) = given.cast_exact::<PyList>() else {
        return Ok(vec![given.extract::<Array>()?.0.into()]);
    };
    let feed = |pair: Bound<'_, PyAny>| {
        let (name, values) = pair.extract::<(Option<String>, Bound<'_, PyAny>)>()?;
        let feed = match values.cast::<Source>() {
            Ok(source) => Feed::from(source.get().0.clone()),
            Err(_) => values.extract::<Array>()?.0.into(),
        };
        Ok(name.into_iter().fold(feed, |feed, name| (name, feed).into()))
    };
    pairs.iter().map(feed).collect()
}

impl Model {
    pub fn placed(model: AnyModel, device: Device, precision: Precision) -> nd4rs::Result<Self> {
        Ok(Self { model: model.to(device)?.with_precision(precision)?, precision, bytes: None })
    }

    /// A changed or trained `model`, where this one runs and in its precision.
    pub fn successor(&self, model: impl Into<AnyModel>) -> nd4rs::Result<Self> {
        Self::placed(model.into(), self.model.device(), self.precision)
    }

    /// A runner with the keywords of `RunOptions`.
    pub fn runner(&self, keywords: &Keywords) -> PyResult<AnyRunner<'_>> {
        let mut runner = self.model.runner().front_end(&PYTHON).on_notice(|text| notice(text));
        let normalize = keywords.take("normalize")?;
        runner = normalize.into_iter().fold(runner, AnyRunner::normalize);
        if let Some(Normalizer(normalizer)) = keywords.take("normalizer")? {
            if normalize == Some(false) {
                return Err(PyValueError::new_err("normalize=False takes no normalizer"));
            }
            runner = runner.normalizer(normalizer);
        }
        runner = keywords.take("batch_size")?.into_iter().fold(runner, AnyRunner::batch_size);
        runner =
            keywords.take("allow_elements")?.into_iter().fold(runner, AnyRunner::allow_elements);
        Ok(runner.fetch(keywords.names("fetch")?).class_names(keywords.names("class_names")?))
    }

    fn fed(
        &self,
        inputs: &Bound<'_, PyAny>,
        masks: Option<&Bound<'_, PyAny>>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<AnyRunner<'_>> {
        let keywords = Keywords::of(options);
        let runner = feeds(inputs)?.into_iter().fold(self.runner(&keywords)?, AnyRunner::input);
        keywords.finish()?;
        Ok(masks.map_or(Ok(Vec::new()), feeds)?.into_iter().fold(runner, AnyRunner::mask))
    }
}

#[pymethods]
impl Model {
    /// With `is_new`, a configuration gets new weights.
    #[staticmethod]
    #[pyo3(signature = (file, is_new, **options))]
    fn load(
        py: Python<'_>,
        file: File,
        is_new: bool,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let keywords = Keywords::of(options);
        let mut options = Options::new().limits(keywords.limits()?);
        if let Some(release) = keywords.take::<String>("saved_by")? {
            options = options.saved_by(&release).map_err(|it| exception(it.within("saved_by")))?;
        }
        options = keywords.take::<String>("network")?.into_iter().fold(options, Options::network);
        options = keywords.take::<PathBuf>("weights")?.into_iter().fold(options, Options::weights);
        options = keywords.parsed("format")?.into_iter().fold(options, Options::format);
        let device = keywords.parsed("device")?.unwrap_or(Device::CPU);
        let precision = keywords.parsed("precision")?.unwrap_or(Precision::F32);
        keywords.finish()?;
        call(py, || {
            file.open(&options, |file| {
                if is_new {
                    return Self::placed(file.draft()?.model()?.into(), device, precision);
                }
                // A large file of arrays is refused before it is read.
                let bytes = file.model_format().map(|_| file.keep_in_memory()).transpose()?;
                Ok(Self { bytes, ..Self::placed(file.model()?, device, precision)? })
            })
        })
    }

    #[staticmethod]
    #[pyo3(signature = (sizes, **options))]
    fn mlp(
        py: Python<'_>,
        sizes: Vec<usize>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        crate::training::mlp(py, &sizes, Keywords::of(options))
    }

    fn format(&self) -> String {
        format!("{:?}", self.model.format()).to_lowercase()
    }

    fn placement(&self) -> (String, String) {
        (self.model.device().to_string(), self.precision.to_string())
    }

    fn ends<'py>(&self, py: Python<'py>, of_outputs: bool) -> PyResult<Vec<End<'py>>> {
        let ends = if of_outputs { AnyModel::outputs } else { AnyModel::inputs };
        let end = |(name, info): (String, TensorInfo)| {
            let dtype = info.dtype.map(|it| descriptor(py, it).map(Bound::into_any)).transpose()?;
            Ok((name, dtype, info.shape))
        };
        call(py, || Ok(ends(&self.model)))?.into_iter().map(end).collect()
    }

    fn parameters<'py>(&self, py: Python<'py>) -> PyResult<Vec<(String, Bound<'py, PyAny>)>> {
        let all = call(py, || self.model.parameters())?;
        all.into_iter().map(|(name, array)| Ok((name, view(py, array.into())?))).collect()
    }

    fn normalizer(&self) -> PyResult<Option<Normalizer>> {
        Ok(self.model.normalizer().map_err(exception)?.cloned().map(Normalizer))
    }

    /// That of a DL4J model's first output, such as `MCXENT`.
    fn loss(&self) -> Option<&str> {
        let config = self.model.as_dl4j()?.config();
        config.node(config.outputs.first()?)?.layer.loss()
    }

    fn class_names(&self) -> Option<&[String]> {
        self.model.class_names()
    }

    #[pyo3(signature = (inputs, masks, **options))]
    fn run_all(
        &self,
        inputs: &Bound<'_, PyAny>,
        masks: Option<&Bound<'_, PyAny>>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Vec<(String, Array)>> {
        let runner = self.fed(inputs, masks, options)?;
        call(inputs.py(), || runner.run_all()).map(named)
    }

    #[pyo3(signature = (inputs, masks, count, **options))]
    fn top(
        &self,
        inputs: &Bound<'_, PyAny>,
        masks: Option<&Bound<'_, PyAny>>,
        count: usize,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Vec<Ranking>> {
        let runner = self.fed(inputs, masks, options)?;
        let ranking = |it: nd4rs::model::Ranking| {
            (it.file, it.guesses.into_iter().map(|it| (it.number, it.name, it.score)).collect())
        };
        Ok(call(inputs.py(), || runner.top(count))?.into_iter().map(ranking).collect())
    }

    #[pyo3(signature = (source, **options))]
    fn evaluate(
        &self,
        py: Python<'_>,
        source: Source,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Vec<(String, Evaluation)>> {
        let keywords = Keywords::of(options);
        let runner =
            keywords.parsed("task")?.into_iter().fold(self.runner(&keywords)?, AnyRunner::task);
        keywords.finish()?;
        let all = call(py, || runner.input(source.0).evaluate_all())?;
        Ok(all.into_iter().map(|(name, evaluation)| (name, evaluation.into())).collect())
    }

    #[pyo3(signature = (source, **options))]
    fn minibatches(
        &self,
        py: Python<'_>,
        source: Source,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Vec<Examples>> {
        let keywords = Keywords::of(options);
        let runner = self.runner(&keywords)?;
        keywords.finish()?;
        Ok(call(py, || runner.input(source.0).minibatches())?.into_iter().map(Into::into).collect())
    }

    /// It hands the model to `keep` after each epoch and at the end, even if it then raises an exception.
    #[pyo3(signature = (source, keep, **options))]
    fn fit(
        &self,
        py: Python<'_>,
        source: Source,
        keep: Py<PyAny>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<()> {
        crate::training::fit(py, self, source, &keep, Keywords::of(options))
    }

    #[pyo3(signature = (**changes))]
    fn edited(&self, py: Python<'_>, changes: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        crate::training::edited(py, self, Keywords::of(changes))
    }

    #[pyo3(signature = (path, **options))]
    fn save_onnx(
        &self,
        py: Python<'_>,
        path: Option<PathBuf>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Vec<u8>> {
        let keywords = Keywords::of(options);
        let onnx = OnnxOptions::new().state(keywords.flag("state")?);
        let mut onnx = keywords.names("mask")?.into_iter().fold(onnx, OnnxOptions::mask);
        for (input, sizes) in keywords.take::<Bound<'_, PyDict>>("input_shape")?.iter().flatten() {
            onnx = onnx.input_shape(input.extract::<String>()?, sizes.extract::<Vec<_>>()?);
        }
        let runner = self.runner(&keywords)?.onnx(onnx);
        keywords.finish()?;
        call(py, || match path {
            Some(path) => runner.save_onnx(path).map(|()| Vec::new()),
            None => runner.to_onnx(),
        })
    }

    /// Writes its file, or without a path gives the bytes.
    fn save<'py>(&self, py: Python<'py>, path: Option<PathBuf>) -> PyResult<Bound<'py, PyBytes>> {
        let mut made = Vec::new();
        call(py, || match (&path, &self.bytes) {
            (Some(path), Some(bytes)) => nd4rs::io::write_file(path, |it| Ok(it.write_all(bytes)?)),
            (Some(path), None) => self.model.draft()?.save(path),
            (None, None) => self.model.draft()?.write(&mut made),
            (None, Some(_)) => Ok(()),
        })?;
        Ok(PyBytes::new(py, self.bytes.as_deref().filter(|_| path.is_none()).unwrap_or(&made)))
    }
}

//! Data sets, and sources of examples.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use nd4rs::data::{BatchStream, Colors, DataSource, MultiDataSet};
use nd4rs::io::{Format, delimited};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::array::{Array, named};
use crate::call::{call, defer_signals, notice};
use crate::files::{File, write};
use crate::keywords::{Keywords, Reading};

/// The features, the labels and the masks of each, as a tuple of four lists.
#[derive(FromPyObject, IntoPyObject)]
pub struct Examples(Vec<Array>, Vec<Array>, Vec<Option<Array>>, Vec<Option<Array>>);

impl From<Examples> for MultiDataSet {
    fn from(Examples(features, labels, features_masks, labels_masks): Examples) -> Self {
        let [features, labels] =
            [features, labels].map(|it| it.into_iter().map(|it| it.0).collect());
        let mut data = Self::new(features, labels);
        [data.features_masks, data.labels_masks] = [features_masks, labels_masks]
            .map(|masks| masks.into_iter().map(|mask| Some(mask?.0)).collect());
        data
    }
}

impl From<MultiDataSet> for Examples {
    fn from(data: MultiDataSet) -> Self {
        let [features, labels] =
            [data.features, data.labels].map(|it| it.into_iter().map(Array).collect());
        let [features_masks, labels_masks] = [data.features_masks, data.labels_masks]
            .map(|masks| masks.into_iter().map(|mask| mask.map(Array)).collect());
        Self(features, labels, features_masks, labels_masks)
    }
}

/// It is taken only without the GIL, since its holder may need that.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    defer_signals();
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[pyfunction]
#[pyo3(signature = (file, **options))]
pub fn load_data_set(
    py: Python<'_>,
    file: File,
    options: Option<&Bound<'_, PyDict>>,
) -> PyResult<Vec<(String, Array)>> {
    let data = file.read(py, options, |reader| reader.data_set())?;
    Ok(named(data.entries().into_iter().map(|(name, it)| (name.into(), it.clone())).collect()))
}

#[pyfunction]
#[pyo3(signature = (file, **options))]
pub fn load_multi_data_set(
    py: Python<'_>,
    file: File,
    options: Option<&Bound<'_, PyDict>>,
) -> PyResult<Examples> {
    Ok(MultiDataSet::from(file.read(py, options, |reader| reader.multi_data_set())?).into())
}

#[pyfunction]
#[pyo3(signature = (path, data, **options))]
pub fn save_multi_data_set(
    py: Python<'_>,
    path: Option<PathBuf>,
    data: Examples,
    options: Option<&Bound<'_, PyDict>>,
) -> PyResult<Vec<u8>> {
    let data = MultiDataSet::from(data).into();
    write(py, path, Some(Format::MultiDataSet), options, |writer| writer.multi_data_set(&data))
}

#[pyfunction]
pub fn class_names(py: Python<'_>, path: PathBuf) -> PyResult<Vec<String>> {
    call(py, || nd4rs::data::load_class_names(path))
}

#[pyfunction]
pub fn merge(py: Python<'_>, parts: Vec<Examples>) -> PyResult<Examples> {
    call(py, || Ok(MultiDataSet::merge(&Vec::from_iter(parts.into_iter().map(Into::into)))?.into()))
}

#[pyclass(frozen, from_py_object, module = "nd4rs._native")]
#[derive(Clone)]
pub struct Source(pub DataSource);

#[pymethods]
impl Source {
    #[new]
    #[pyo3(signature = (paths, **options))]
    fn new(paths: Vec<PathBuf>, options: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        let keywords = Keywords::of(options);
        let Some((first, others)) = paths.split_first() else {
            return Err(PyValueError::new_err("a source needs a file or a folder"));
        };
        let Reading { format, text_dtype, delimited, raw, limits } = Reading::take(&keywords)?;
        let mut source = others.iter().fold(DataSource::new(first), DataSource::and).limits(limits);
        source =
            source.delimited(text_dtype.into_iter().fold(delimited, delimited::Options::dtype));
        source = format.into_iter().fold(source, DataSource::format);
        source = raw.into_iter().fold(source, |it, (dtype, shape)| it.raw(dtype, shape));
        source = keywords.names("label")?.into_iter().fold(source, DataSource::label);
        source =
            keywords.take::<PathBuf>("labels_from")?.iter().fold(source, DataSource::labels_from);
        source = keywords.take("classes")?.into_iter().fold(source, DataSource::classes);
        source = keywords.take("sequences")?.into_iter().fold(source, DataSource::sequences);
        source = keywords.take("batch_size")?.into_iter().fold(source, DataSource::batch_size);
        source = source.class_names(keywords.names("class_names")?);
        if let Some([height, width]) = keywords.take::<[usize; 2]>("size")? {
            source = source.size(height, width);
        }
        let colors = [
            ("bgr", Colors::Bgr),
            ("rgb", Colors::Rgb),
            ("grey", Colors::Grey),
            ("gray", Colors::Grey),
        ];
        source = keywords.choice("colors", &colors)?.into_iter().fold(source, DataSource::colors);
        keywords.finish().map(|()| Self(source))
    }

    #[staticmethod]
    fn of_arrays(data: Examples, label_names: Vec<String>) -> Self {
        let mut source = DataSource::from_arrays(data);
        source.label_names = label_names;
        Self(source)
    }

    fn batches(&self, py: Python<'_>) -> PyResult<Batches> {
        call(py, || Ok(Batches(self.0.batches()?.into())))
    }
}

#[pyclass(frozen, module = "nd4rs._native")]
pub struct Batches(Mutex<BatchStream>);

#[pymethods]
impl Batches {
    fn next(&self, py: Python<'_>) -> PyResult<Option<Examples>> {
        call(py, || {
            let mut stream = lock(&self.0);
            let (batch, notices) = (stream.next().transpose(), stream.take_notices());
            drop(stream);
            notices.iter().for_each(notice);
            Ok(batch?.map(|batch| batch.data.into()))
        })
    }

    /// Those of the classes, or else those that the data sets were saved with.
    fn names(&self, py: Python<'_>) -> Vec<String> {
        py.detach(|| {
            let stream = lock(&self.0);
            let all = [stream.class_names(), stream.label_names()];
            all.into_iter().find(|it| !it.is_empty()).unwrap_or_default().into()
        })
    }
}

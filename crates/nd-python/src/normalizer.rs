//! Normalizers, and fitting them.

use std::path::PathBuf;

use nd4rs::data::{self, DataSet, Fit, MultiDataSet};
use nd4rs::io::Format;
use pyo3::exceptions::PyNotImplementedError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyIterator;

use crate::array::{Array, named};
use crate::call::{call, callback};
use crate::data::Examples;
use crate::files::{File, write};

/// The range of a min-max scaler or else `None`, and whether the labels are scaled too.
#[derive(FromPyObject)]
pub struct Recipe(Option<(f64, f64)>, bool);

impl Recipe {
    fn fit(&self) -> Fit {
        let min_max = |(low, high)| data::Normalizer::min_max(low, high);
        let fit = self.0.map_or_else(data::Normalizer::standardize, min_max);
        if self.1 { fit.with_labels() } else { fit }
    }
}

/// The statistics of an iterator of examples.
#[pyfunction]
pub fn summarize(
    py: Python<'_>,
    recipe: Recipe,
    batches: Py<PyIterator>,
    is_multi: bool,
) -> PyResult<Vec<u8>> {
    let next = |py: Python<'_>| {
        batches.bind(py).clone().next().map(|it| it?.extract::<Examples>()).transpose()
    };
    let single = |mut data: MultiDataSet| {
        let mut single = DataSet::new(data.features.remove(0), data.labels.pop());
        single.features_mask = data.features_masks.pop().flatten();
        single.labels_mask = data.labels_masks.pop().flatten();
        Ok(single)
    };
    call(py, || {
        let batches = std::iter::from_fn(|| callback(next)?).map(MultiDataSet::from);
        match is_multi {
            true => recipe.fit().summarize(batches.map(Ok)),
            false => recipe.fit().summarize(batches.map(single)),
        }
    })
}

#[pyclass(frozen, eq, from_py_object, module = "nd4rs._native")]
#[derive(Clone, PartialEq)]
pub struct Normalizer(pub data::Normalizer);

#[pymethods]
impl Normalizer {
    #[staticmethod]
    fn load(py: Python<'_>, file: File) -> PyResult<Self> {
        Ok(Self(file.read(py, None, |reader| reader.normalizer())?.into()))
    }

    #[staticmethod]
    fn of_summaries(py: Python<'_>, recipe: Recipe, all: Vec<PyBackedBytes>) -> PyResult<Self> {
        call(py, || recipe.fit().fit_summaries(&all).map(Self))
    }

    #[staticmethod]
    fn image(low: f64, high: f64, bits: u8) -> Self {
        Self(data::Normalizer::image(low, high, bits))
    }

    #[staticmethod]
    fn vgg16() -> Self {
        Self(data::Normalizer::vgg16())
    }

    fn kind(&self) -> &'static str {
        self.0.statistics().map_or("VGG16", |it| it.kind())
    }

    fn statistics(&self) -> Vec<(String, Array)> {
        named(self.0.statistics().map(|it| it.to_arrays()).unwrap_or_default())
    }

    fn apply(&self, py: Python<'_>, data: Examples, reverts: bool) -> PyResult<Examples> {
        let data = MultiDataSet::from(data);
        call(py, || if reverts { self.0.revert(&data) } else { self.0.transform(&data) })
            .map(Into::into)
    }

    fn apply_to_labels(&self, py: Python<'_>, labels: Array, reverts: bool) -> PyResult<Array> {
        let apply = if reverts {
            data::Normalizer::revert_labels
        } else {
            data::Normalizer::transform_labels
        };
        call(py, || apply(&self.0, &labels.0).map(Array))
    }

    fn save(&self, py: Python<'_>, path: Option<PathBuf>) -> PyResult<Vec<u8>> {
        let unsaved = || PyNotImplementedError::new_err("ND4J has no file for VGG16");
        let saved = self.0.statistics().ok_or_else(unsaved)?;
        write(py, path, Some(Format::Normalizer), None, |it| {
            it.format(Format::Normalizer).normalizer(saved)
        })
    }
}

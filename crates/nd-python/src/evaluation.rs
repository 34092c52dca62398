//! The scores of predictions.

use std::sync::Mutex;

use nd4rs::data;
use pyo3::prelude::*;

use crate::array::Array;
use crate::call::call;
use crate::data::lock;

#[pyclass(frozen, module = "nd4rs._native")]
pub struct Evaluation(Mutex<data::Evaluation>);

impl From<data::Evaluation> for Evaluation {
    fn from(evaluation: data::Evaluation) -> Self {
        Self(evaluation.into())
    }
}

#[pymethods]
impl Evaluation {
    #[new]
    fn new(py: Python<'_>, task: &str, class_names: Vec<String>) -> PyResult<Self> {
        call(py, || Ok(data::Evaluation::new(task.parse()?).class_names(class_names).into()))
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        call(py, || Ok(data::Evaluation::from_bytes(bytes)?.into()))
    }

    fn to_bytes(&self, py: Python<'_>) -> Vec<u8> {
        py.detach(|| lock(&self.0).to_bytes())
    }

    fn add(
        &self,
        py: Python<'_>,
        labels: Array,
        scores: Array,
        mask: Option<Array>,
    ) -> PyResult<()> {
        call(py, || match &mask {
            Some(mask) => lock(&self.0).add_masked(&labels.0, &scores.0, &mask.0),
            None => lock(&self.0).add(&labels.0, &scores.0),
        })
    }

    fn merge(&self, py: Python<'_>, other: &Self) -> PyResult<()> {
        call(py, || {
            // It may be this one.
            let other = lock(&other.0).clone();
            lock(&self.0).merge(&other)
        })
    }

    fn confusion(&self, py: Python<'_>) -> PyResult<Array> {
        call(py, || lock(&self.0).confusion().map(Array))
    }

    fn top_n_accuracy(&self, py: Python<'_>, count: usize) -> f64 {
        py.detach(|| lock(&self.0).top_n_accuracy(count))
    }

    fn json(&self, py: Python<'_>) -> String {
        py.detach(|| lock(&self.0).to_json())
    }

    fn report(&self, py: Python<'_>) -> String {
        py.detach(|| lock(&self.0).to_string())
    }
}

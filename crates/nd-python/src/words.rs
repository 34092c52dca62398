//! Word vectors.

use std::path::PathBuf;

use nd4rs::data::{self, Neighbour};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::array::{Array, view};
use crate::call::{call, notice};
use crate::files::File;

#[pyclass(frozen, module = "nd4rs._native")]
pub struct WordVectors(data::WordVectors);

fn pairs(neighbours: Vec<Neighbour<'_>>) -> Vec<(&str, f32)> {
    neighbours.into_iter().map(|it| (it.word, it.similarity)).collect()
}

impl WordVectors {
    fn told(words: data::WordVectors) -> Self {
        words.notices().iter().for_each(notice);
        Self(words)
    }
}

#[pymethods]
impl WordVectors {
    #[new]
    fn new(py: Python<'_>, words: Vec<String>, vectors: Array) -> PyResult<Self> {
        call(py, || data::WordVectors::new(words, &vectors.0.dup()?).map(Self::told))
    }

    #[staticmethod]
    #[pyo3(signature = (file, **options))]
    fn load(py: Python<'_>, file: File, options: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        file.read(py, options, |it| {
            data::WordVectors::from_host(it.word_vectors()?).map(Self::told)
        })
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        call(py, || self.0.save(path))
    }

    fn words(&self) -> &[String] {
        self.0.words()
    }

    fn vectors<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        view(py, self.0.vectors().clone().into())
    }

    fn contains(&self, word: &str) -> bool {
        self.0.index_of(word).is_some()
    }

    fn vector(&self, py: Python<'_>, word: &str) -> PyResult<Array> {
        call(py, || self.0.vector(word).map(Array))
    }

    fn similarity(&self, py: Python<'_>, a: &str, b: &str) -> PyResult<f32> {
        call(py, || self.0.similarity(a, b))
    }

    fn nearest(&self, py: Python<'_>, word: &str, count: usize) -> PyResult<Vec<(&str, f32)>> {
        call(py, || self.0.nearest(word, count).map(pairs))
    }

    fn nearest_to(
        &self,
        py: Python<'_>,
        vector: Array,
        count: usize,
    ) -> PyResult<Vec<(&str, f32)>> {
        call(py, || self.0.nearest_to(&vector.0, count).map(pairs))
    }

    fn analogy(
        &self,
        py: Python<'_>,
        plus: Vec<String>,
        minus: Vec<String>,
        count: usize,
    ) -> PyResult<Vec<(&str, f32)>> {
        call(py, || self.0.analogy(&plus, &minus, count).map(pairs))
    }
}

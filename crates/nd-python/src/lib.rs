//! The module `nd4rs._native`, under the Python package in `python/nd4rs`. That has the docs, the
//! types and the defaults; this only converts values and calls the library.
#![cfg(feature = "extension")]

mod array;
mod call;
mod codec;
mod data;
mod evaluation;
mod files;
mod keywords;
mod model;
mod normalizer;
mod training;
mod words;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;
    use std::num::NonZeroUsize;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        codec::{compress, decode, decompress, encode_bitmap, encode_threshold},
        data::{
            Batches, Source, class_names, load_data_set, load_multi_data_set, merge,
            save_multi_data_set,
        },
        evaluation::Evaluation,
        files::{info, load, save},
        model::Model,
        normalizer::{Normalizer, summarize},
        training::{Trainer, abandon},
        words::WordVectors,
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        nd4rs::set_interrupt_hook(crate::call::should_stop);
        module.add("VERSION", env!("CARGO_PKG_VERSION"))
    }

    #[pyfunction]
    fn set_threads(most: Option<NonZeroUsize>) {
        nd4rs::set_threads(most);
    }

    #[pyfunction]
    fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| nd_cli::main(arguments))
    }
}

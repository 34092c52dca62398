//! The steps before and after a model: reading examples from files, and scoring predictions.
#![forbid(unsafe_code)]

mod evaluation;

pub use evaluation::{ClassFigures, ColumnFigures, Evaluation, Task};

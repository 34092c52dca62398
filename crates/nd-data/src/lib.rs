//! The steps before and after a model: reading examples from files, and scoring predictions.
#![forbid(unsafe_code)]

mod evaluation;
mod source;
mod walk;

pub use evaluation::{ClassFigures, ColumnFigures, Evaluation, Task};
pub use source::{Batch, BatchStream, DataSource, load_class_names};
#[doc(hidden)]
pub use source::{Content, Demands};
pub use walk::files_below;

//! The steps before and after a model: reading examples from files, and scoring predictions.
//!
//! ```
//! use nd_data::{DataSource, Evaluation, Task};
//!
//! // The two scores of each row stand in for what a model would make of its features.
//! let table = "cat,dog,animal\n0.9,0.1,cat\n0.3,0.7,dog\n0.6,0.4,dog\n0.2,0.8,dog\n";
//! let batches = DataSource::from_bytes("scores.csv", table.as_bytes()).label("animal").batches()?;
//! let mut evaluation = Evaluation::new(Task::Classification).class_names(batches.class_names());
//! for batch in batches {
//!     let data = batch?.data;
//!     evaluation.add(&data.labels[0], &data.features[0])?;
//! }
//! assert_eq!(evaluation.accuracy(), 0.75);
//! # Ok::<(), nd_core::Error>(())
//! ```
#![forbid(unsafe_code)]

mod evaluation;
mod source;
mod walk;
mod words;

pub use evaluation::{ClassFigures, ColumnFigures, Evaluation, Task};
pub use source::{Batch, BatchStream, Colors, DataSource, load_class_names};
#[doc(hidden)]
pub use source::{Content, Demands};
pub use walk::files_below;
pub use words::{Neighbour, WordVectors};

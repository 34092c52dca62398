//! Running a graph.

mod bands;
mod batches;
mod flow;
mod guard;
mod limits;
mod list;
mod packed;
mod pieces;
mod run;
mod schedule;
mod weights;

pub use batches::{batch_size, in_batches};
pub(crate) use flow::is_true;
pub use limits::Budget;
pub(crate) use limits::bulk;
pub use schedule::Schedule;
pub use weights::WeightCache;

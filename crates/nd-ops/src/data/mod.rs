//! ND4J's data sets and normalizers. Needs the `io` feature, which is on by default.
//!
//! ```
//! use nd_ops::data::{DataSet, Normalizer};
//! use nd_ops::{array, random::Rng};
//!
//! let features = array![[1.0f32], [3.0], [5.0], [7.0]];
//! let data = DataSet::new(features, array![0, 0, 1, 1]);
//! let (train, test) = data.shuffled(&mut Rng::new(1))?.split_at(2)?;
//!
//! let normalizer = Normalizer::standardize().fit(&train)?;
//! for batch in normalizer.transform(&train)?.batches(1)? {
//!     assert_eq!(batch.features.abs()?, array![[1.0f32]]);
//! }
//! assert_eq!(normalizer.revert(&normalizer.transform(&test)?)?, test);
//! # Ok::<(), nd_core::Error>(())
//! ```

mod batches;
mod examples;
mod fit;
mod normalizer;
mod sets;
mod tally;

pub use batches::{Batches, Rebatched, rebatch};
pub use examples::Examples;
pub use fit::Fit;
pub use nd_io::normalizer::{Interval, Strategy};
pub use normalizer::Normalizer;
pub use sets::{DataSet, MultiDataSet};

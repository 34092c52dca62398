//! The distinct elements of an array. Each NaN is distinct, as in NumPy's `unique_all`.

use nd_core::{DType, Result, s};

use crate::debug::{Outcome, op};
use crate::{NdArray, PadMode, Scatter};

/// The distinct elements in ascending order, and how often each occurs. Each NaN is distinct.
#[doc(alias("unique_counts", "unique_values"))]
pub fn unique(x: &NdArray) -> Result<(NdArray, NdArray)> {
    op("unique", &[x], || {
        let sorted = x.flatten()?.sort(0)?;
        let is_bound = bounds_of_runs(&sorted)?;
        Ok((sorted.filter(&is_bound.slice(s![..-1])?)?, is_bound.argwhere()?.flatten()?.diff(0)?))
    })
}

/// What [`unique_all`] finds. All but the values are `i64`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Unique {
    /// The distinct elements, in ascending order.
    pub values: NdArray,
    /// Where each value first occurs, counted in row-major order.
    pub indices: NdArray,
    /// For each element, its index among the values. It has the array's shape.
    pub inverse: NdArray,
    /// How often each value occurs.
    pub counts: NdArray,
}

impl Outcome for Unique {
    fn arrays(&self) -> Vec<&NdArray> {
        vec![&self.values, &self.indices, &self.inverse, &self.counts]
    }
}

/// As [`unique`], with where each value first occurs, and the inverse, which turns labels into
/// class numbers.
///
/// ```
/// # use nd_ops::{array, math};
/// let labels = array![30, 10, 30, 20];
/// let found = math::unique_all(&labels)?;
/// assert_eq!(found.values, array![10, 20, 30]);
/// assert_eq!(found.inverse, array![2i64, 0, 2, 1]);
/// assert_eq!(found.values.take(&found.inverse, 0)?, labels);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[doc(alias("unique_inverse", "return_inverse", "return_index"))]
pub fn unique_all(x: &NdArray) -> Result<Unique> {
    op("unique_all", &[x], || {
        let flat = x.flatten()?;
        let order = flat.argsort(0)?;
        let sorted = flat.take(&order, 0)?;
        let is_bound = bounds_of_runs(&sorted)?;
        let is_first = is_bound.slice(s![..-1])?;
        let mut inverse = x.device().for_overwrite(x.len(), DType::I64)?;
        inverse.view_mut()?.scatter(Scatter::Assign, &order, is_first.cumsum(0)?.try_sub(1)?, 0)?;
        Ok(Unique {
            values: sorted.filter(&is_first)?,
            // The sort is stable, so each run starts with its earliest element.
            indices: order.filter(&is_first)?,
            inverse: inverse.reshape(x.shape())?,
            counts: is_bound.argwhere()?.flatten()?.diff(0)?,
        })
    })
}

/// Marks where each run of equal elements starts, and the place after the last.
fn bounds_of_runs(sorted: &NdArray) -> Result<NdArray> {
    let changes = sorted.slice(s![1..])?.not_equal(sorted.slice(s![..-1])?)?;
    changes.pad_axis((usize::from(!sorted.is_empty()), 1), PadMode::constant(true), 0)
}

//! Picking and reordering the slices of arrays.

use nd_core::internal::resolve_axis;
use nd_core::{Axis, DType, IntoShape, Result, bail, s};

use super::Rng;
use crate::debug::op;
use crate::math::search_sorted;
use crate::{Device, NdArray, backend};

/// # Choices and shuffles
///
/// ```
/// # use nd_ops::{array, random::Rng};
/// let (mut features, mut labels) = (array![[1, 10], [2, 20], [3, 30]], array![1, 2, 3]);
/// let mut rng = Rng::new(1);
/// rng.shuffle_together([&mut features, &mut labels], 0)?;
/// assert_eq!(features.min(1)?, labels);
///
/// let picks = rng.choice(&array![7, 8, 9], 2, Some(&array![0.0, 5.0, 0.0]))?;
/// assert_eq!(picks, array![8, 8]);
/// # Ok::<(), nd_core::Error>(())
/// ```
impl Rng {
    /// The `i64`s from 0 up to but without `len`, in random order.
    pub fn permutation(&mut self, len: usize) -> Result<NdArray> {
        op("permutation", &[], || self.distinct(len, len)?.to(self.device))
    }

    /// Puts the slices along `axis` in random order: with 0, the rows of a matrix. They are taken
    /// by the [`permutation`](Self::permutation) that the generator would have given.
    ///
    /// # Errors
    /// If the axis is out of range.
    pub fn shuffle(&mut self, x: &mut NdArray, axis: impl Axis) -> Result<()> {
        self.shuffle_together([x], axis)
    }

    /// [Shuffles](Self::shuffle) several arrays alike, so that their slices stay in step.
    ///
    /// # Errors
    /// If their sizes along `axis` differ, or it is out of range. They are then unchanged.
    pub fn shuffle_together<'a>(
        &mut self,
        arrays: impl IntoIterator<Item = &'a mut NdArray>,
        axis: impl Axis,
    ) -> Result<()> {
        let arrays: Vec<_> = arrays.into_iter().collect();
        let inputs: Vec<&NdArray> = arrays.iter().map(|x| &**x).collect();
        let shuffled: Vec<_> = op("shuffle", &inputs, || {
            let size = |x: &&NdArray| Ok(x.shape()[resolve_axis(axis, x.rank())?]);
            let sizes = inputs.iter().map(size).collect::<Result<Vec<_>>>()?;
            let len = sizes.first().copied().unwrap_or(0);
            if sizes.iter().any(|&size| size != len) {
                bail!(Shape, "the sizes along the axis differ: {sizes:?}");
            }
            let order = self.distinct(len, len)?.to(Device::shared_by(&inputs)?)?;
            inputs.iter().map(|x| x.take(&order, axis)).collect()
        })?;
        arrays.into_iter().zip(shuffled).for_each(|(x, shuffled)| *x = shuffled);
        Ok(())
    }

    /// Picks from the first axis of `population`, with replacement. `shape` takes the place of that
    /// axis. `weights` has one chance for each slice, and need not sum to 1; without it all are
    /// equally likely.
    ///
    /// # Errors
    /// If there is nothing to pick from, or the weights are of another length, negative, not finite
    /// or all 0.
    pub fn choice(
        &mut self,
        population: &NdArray,
        shape: impl IntoShape,
        weights: Option<&NdArray>,
    ) -> Result<NdArray> {
        self.beside("choice", population, weights, |rng| {
            let (len, shape) = (population_size(population)?, shape.into_shape());
            if len == 0 && !shape.contains(&0) {
                bail!(Shape, "the shape {:?} has nothing to pick", population.shape());
            }
            let Some(weights) = weights else {
                let picks = rng.integers(shape, 0..len.max(1), DType::I64)?;
                return population.take(&picks, 0);
            };
            // A GPU rounds the sums in its own order, which must not give a weight of 0 a chance.
            let weights = relative_weights(weights, len)?;
            let ends = weights.greater(0)?.select(weights.cumsum(0)?, 0)?.cummax(0)?;
            let points = rng.uniform(shape, 0.0, ends.norm_max(..)?.item()?, DType::F64)?;
            // Counting the ends above a point skips those that equal it.
            let above = search_sorted(&ends.flip(0)?.try_neg()?, &points.try_neg()?)?;
            population.take(&(len as i64 - above.lazy()).eval()?, 0)
        })
    }

    /// As [`choice`](Self::choice), without replacement: each of the `count` picks is made among
    /// the slices that are left.
    ///
    /// # Errors
    /// Also if fewer than `count` slices have a chance.
    #[doc(alias = "sample")]
    #[doc(alias = "choice")]
    pub fn choice_distinct(
        &mut self,
        population: &NdArray,
        count: usize,
        weights: Option<&NdArray>,
    ) -> Result<NdArray> {
        self.beside("choice_distinct", population, weights, |rng| {
            let len = population_size(population)?;
            let weights = weights.map(|weights| relative_weights(weights, len)).transpose()?;
            let candidates = match &weights {
                Some(weights) => weights.greater(0)?.sum(..)?.item::<u64>()? as usize,
                None => len,
            };
            if count > candidates {
                bail!(Value, "cannot pick {count} of {candidates} without replacement");
            }
            let picks = match weights {
                None => rng.distinct(count, len)?.to(rng.device)?,
                Some(weights) => {
                    // Each waits an exponential time with its weight as the rate; the first win.
                    // The short waits keep the least weight's speed from underflowing to 0.
                    let waits = rng.exponential(len, 1e100, DType::F64)?;
                    weights.try_div(waits)?.top_k(count, 0)?.1
                }
            };
            population.take(&picks, 0)
        })
    }

    /// Runs an op that draws on the device of `population`.
    fn beside(
        &mut self,
        name: &str,
        population: &NdArray,
        weights: Option<&NdArray>,
        pick: impl FnOnce(&mut Self) -> Result<NdArray>,
    ) -> Result<NdArray> {
        let mut moved = self.clone().to(population.device());
        let picks = op(name, &[population].into_iter().chain(weights).collect::<Vec<_>>(), || {
            pick(&mut moved)
        });
        *self = moved.to(self.device);
        picks
    }

    /// Each swap depends on the last, so these are always drawn on the processor.
    fn distinct(&mut self, count: usize, len: usize) -> Result<NdArray> {
        // A place in an array costs far less than one in a hash map.
        let places = if len / 16 < count { len } else { count };
        let mut picks = Device::CPU.for_overwrite(places, DType::I64)?;
        backend::random_distinct(self.next_stream(), len, count, picks.view_mut()?.as_slice_mut()?);
        if places == count { Ok(picks) } else { picks.slice(s![..count])?.dup() }
    }
}

fn population_size(population: &NdArray) -> Result<usize> {
    let Some(&len) = population.shape().first() else {
        bail!(Shape, "a scalar has no slices to pick");
    };
    Ok(len)
}

/// The weights over the largest of them, so that their sum cannot overflow.
fn relative_weights(weights: &NdArray, len: usize) -> Result<NdArray> {
    if weights.shape() != [len] {
        bail!(Shape, "weights of shape {:?} do not match {len} choices", weights.shape());
    }
    let weights = weights.cast(DType::F64)?;
    let is_valid = weights.greater_equal(0)?.try_and(weights.is_finite()?)?;
    if !is_valid.all(..)?.item()? {
        let at = is_valid.argmin(..)?.item::<u64>()? as usize;
        bail!(
            Value,
            "weight {at} is {:?}, but must be finite and not negative",
            weights.get::<f64>([at])?
        );
    }
    let largest: f64 = weights.norm_max(..)?.item()?;
    if largest == 0.0 && len > 0 {
        bail!(Value, "every weight is 0");
    }
    weights.try_div(largest)
}

//! The running statistics of one array, from which a normalizer is fitted.

use std::collections::btree_map::Entry;

use nd_core::{DType, NewAxis, Result, bail, s};
use nd_io::normalizer::{Extremes, Interval, Moments, Stats, Strategy};

use super::examples::{Part, scaled_as};
use super::normalizer::{LEAST_SPREAD, check_range, steps_mask, widened};
use crate::{Device, NdArray};

/// What has been seen of one array's columns, in `f64`.
pub(super) struct Tally {
    pub count: f64,
    /// The mean and the deviation, or the least and the greatest.
    pub pair: [NdArray; 2],
    pub stored_as: DType,
}

impl Tally {
    pub fn of(part: &Part, strategy: Strategy) -> Result<Option<Self>> {
        let x = &part.array;
        let samples = match (x.rank(), steps_mask(x, part.mask.as_ref())?) {
            (0 | 1, _) => bail!(Shape, "the shape {:?} has no columns along axis 1", x.shape()),
            (_, Some(mask)) => x.move_axis(1, -1)?.filter(&mask.cast(DType::Bool)?)?,
            _ => x.move_axis(1, -1)?,
        };
        if samples.is_empty() {
            return Ok(None);
        }
        let samples = samples.cast(samples.dtype().computed_as())?;
        let axes: Vec<_> = (0..samples.rank() - 1).collect();
        let [a, b] = match strategy {
            Strategy::Standardize => [samples.mean(&axes)?, samples.std_ddof(0, &axes)?],
            _ => [samples.min(&axes)?, samples.max(&axes)?],
        };
        let wide = |it: &NdArray| it.to(Device::CPU)?.cast(DType::F64);
        let count = (samples.len() / a.len()) as f64;
        Ok(Some(Self { count, pair: [wide(&a)?, wide(&b)?], stored_as: scaled_as(x) }))
    }

    pub fn add_to(self, entry: Entry<'_, usize, Self>, strategy: Strategy) -> Result<()> {
        let tally = match entry {
            Entry::Occupied(tally) => tally.into_mut(),
            Entry::Vacant(place) => {
                place.insert(self);
                return Ok(());
            }
        };
        let Self { count, pair: [a, b], .. } = self;
        let [known_a, known_b] = &tally.pair;
        if known_a.len() != a.len() {
            bail!(Shape, "one batch has {} columns, and another {}", known_a.len(), a.len());
        }
        tally.count += count;
        tally.pair = match strategy {
            Strategy::Standardize => {
                // The variance is the sum of three squares, which may not fit where its root does.
                let (share, half_gap) = (count / tally.count, a / 2.0 - known_a / 2.0);
                let (old, new) = ((1.0 - share).sqrt(), share.sqrt());
                let sides = [known_b * old, b * new, &half_gap * (2.0 * old * new)];
                let step = half_gap * share;
                [known_a + &step + step, NdArray::stack(sides, 0)?.norm2(0)?]
            }
            _ => [known_a.minimum(a)?, known_b.maximum(b)?],
        };
        Ok(())
    }

    pub fn stats(&self, strategy: Strategy) -> Result<Stats> {
        let stored = |x: &NdArray| x.cast(self.stored_as)?.slice(s![NewAxis]);
        let [a, b] = &self.pair;
        Ok(match strategy {
            Strategy::MinMax(range) if range.low < range.high => {
                check_range(range)?;
                let min = stored(a)?;
                Stats::Extremes(Extremes { max: widened(&min, &stored(b)?)?.0, min: min.0 })
            }
            Strategy::MinMax(Interval { low, high }) => {
                bail!(Value, "the range from {low} to {high} is empty")
            }
            _ => {
                let std = stored(&b.maximum(LEAST_SPREAD)?)?.0;
                Stats::Moments(Moments { mean: stored(a)?.0, std })
            }
        })
    }
}

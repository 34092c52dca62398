//! Fitting normalizers, a batch at a time.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use nd_core::{DType, NewAxis, Result, bail, error, s};
use nd_io::normalizer::{Extremes, HostNormalizer, Hybrid, Interval, Moments, Stats, Strategy};

use super::examples::{Part, scaled_as};
use super::normalizer::{LEAST_SPREAD, SIDES, check_range, steps_mask, widened};
use super::{Examples, Normalizer};
use crate::{Device, NdArray};

/// A normalizer that has yet to be fitted.
#[derive(Clone, Debug)]
#[must_use]
pub struct Fit {
    /// For the inputs and the outputs, without statistics.
    sides: [Hybrid; 2],
}

impl Normalizer {
    /// `(x - mean) / std` for all features, with the deviation of the population. A constant
    /// column is divided by 1.
    #[doc(alias = "NormalizerStandardize", alias = "MultiNormalizerStandardize")]
    pub fn standardize() -> Fit {
        Self::hybrid().all_features(Strategy::Standardize)
    }

    /// Maps each feature's least and greatest value onto `low` and `high`, and does not clip.
    #[doc(alias = "NormalizerMinMaxScaler", alias = "MultiNormalizerMinMaxScaler")]
    pub fn min_max(low: f64, high: f64) -> Fit {
        Self::hybrid().all_features(Strategy::MinMax(Interval { low, high }))
    }

    /// Leaves every array alone until it is given a strategy.
    #[doc(alias = "MultiNormalizerHybrid")]
    pub fn hybrid() -> Fit {
        Fit { sides: Default::default() }
    }
}

impl Fit {
    /// Treats the labels as it does the features.
    #[doc(alias = "fitLabel")]
    pub fn with_labels(mut self) -> Self {
        self.sides[1].global = self.sides[0].global;
        self
    }

    /// For the features of every input that has no strategy of its own.
    pub fn all_features(mut self, strategy: Strategy) -> Self {
        self.sides[0].global = Some(strategy);
        self
    }

    /// For the labels of every output that has no strategy of its own.
    pub fn all_labels(mut self, strategy: Strategy) -> Self {
        self.sides[1].global = Some(strategy);
        self
    }

    /// For the features of one input.
    pub fn features(mut self, index: usize, strategy: Strategy) -> Self {
        self.sides[0].strategies.insert(index, strategy);
        self
    }

    /// For the labels of one output.
    pub fn labels(mut self, index: usize, strategy: Strategy) -> Self {
        self.sides[1].strategies.insert(index, strategy);
        self
    }

    /// Takes the statistics of one data set.
    ///
    /// # Errors
    /// If an array that has a strategy is missing or has no example, or a range is empty.
    pub fn fit<D: Examples>(self, data: &D) -> Result<Normalizer> {
        self.fit_batches([Ok(data.clone())])
    }

    /// As [`fit`](Self::fit) for all the batches together, of which it holds one at a time.
    pub fn fit_batches<D: Examples>(
        mut self,
        batches: impl IntoIterator<Item = Result<D>>,
    ) -> Result<Normalizer> {
        let mut tallies: [BTreeMap<usize, Tally>; 2] = Default::default();
        let mut counts = [1; 2];
        let place = |side: usize, index| {
            move |e: nd_core::Error| e.within(format!("fit: {} {index}", SIDES[side]))
        };
        for batch in batches {
            for (side, parts) in batch?.to_parts()?.0.iter().enumerate() {
                counts[side] = counts[side].max(parts.len());
                for (index, part) in parts.iter().enumerate() {
                    if let Some(strategy) = self.strategy(side, index) {
                        Tally::add(tallies[side].entry(index), strategy, part)
                            .map_err(place(side, index))?;
                    }
                }
            }
        }
        for side in 0..2 {
            let named: Vec<_> = self.sides[side].strategies.keys().copied().collect();
            for index in (0..counts[side]).chain(named) {
                if let Some(strategy) = self.strategy(side, index) {
                    let tally = tallies[side]
                        .get(&index)
                        .ok_or_else(|| error!(Shape, "there is no example"));
                    let stats = tally
                        .and_then(|tally| tally.stats(strategy))
                        .map_err(place(side, index))?;
                    self.sides[side].stats.insert(index, stats);
                }
            }
        }
        Ok(self.into_saved(D::IS_MULTI).into())
    }

    fn strategy(&self, side: usize, index: usize) -> Option<Strategy> {
        self.sides[side].strategies.get(&index).copied().or(self.sides[side].global)
    }

    /// The plainest of ND4J's kinds that can hold it.
    fn into_saved(self, is_multi: bool) -> HostNormalizer {
        let [features, labels] = self.sides;
        let is_uniform = features.strategies.is_empty()
            && labels.strategies.is_empty()
            && (labels.global.is_none() || labels.global == features.global);
        macro_rules! both {
            ($variant:ident) => {
                [&features, &labels].map(|side| {
                    let pick = |stats: &Stats| match stats {
                        Stats::$variant(stats) => Some(stats.clone()),
                        _ => None,
                    };
                    side.stats.values().filter_map(pick).collect::<Vec<_>>()
                })
            };
        }
        match (features.global.filter(|_| is_uniform), is_multi) {
            (Some(Strategy::Standardize), false) => {
                let [mut features, mut labels] = both!(Moments);
                HostNormalizer::Standardize { features: features.remove(0), labels: labels.pop() }
            }
            (Some(Strategy::Standardize), true) => {
                let [features, fitted] = both!(Moments);
                HostNormalizer::MultiStandardize {
                    features,
                    labels: labels.global.and(Some(fitted)),
                }
            }
            (Some(Strategy::MinMax(range)), false) => {
                let [mut features, mut labels] = both!(Extremes);
                HostNormalizer::MinMax { range, features: features.remove(0), labels: labels.pop() }
            }
            (Some(Strategy::MinMax(range)), true) => {
                let [features, fitted] = both!(Extremes);
                HostNormalizer::MultiMinMax {
                    range,
                    features,
                    labels: labels.global.and(Some(fitted)),
                }
            }
            _ => HostNormalizer::MultiHybrid { features, labels },
        }
    }
}

/// What has been seen of one array's columns, in `f64`.
struct Tally {
    count: f64,
    /// The mean and the deviation, or the least and the greatest.
    pair: [NdArray; 2],
    stored_as: DType,
}

impl Tally {
    fn add(entry: Entry<'_, usize, Self>, strategy: Strategy, part: &Part) -> Result<()> {
        let x = &part.array;
        let samples = match (x.rank(), steps_mask(x, part.mask.as_ref())?) {
            (0 | 1, _) => bail!(Shape, "the shape {:?} has no columns along axis 1", x.shape()),
            (_, Some(mask)) => x.move_axis(1, -1)?.filter(&mask.cast(DType::Bool)?)?,
            _ => x.move_axis(1, -1)?,
        };
        if samples.is_empty() {
            return Ok(());
        }
        let samples = samples.cast(samples.dtype().computed_as())?;
        let axes: Vec<_> = (0..samples.rank() - 1).collect();
        let [a, b] = match strategy {
            Strategy::Standardize => [samples.mean(&axes)?, samples.std_ddof(0, &axes)?],
            _ => [samples.min(&axes)?, samples.max(&axes)?],
        };
        let (count, a, b) = (
            (samples.len() / a.len()) as f64,
            a.to(Device::CPU)?.cast(DType::F64)?,
            b.to(Device::CPU)?.cast(DType::F64)?,
        );
        let tally = match entry {
            Entry::Occupied(tally) => tally.into_mut(),
            Entry::Vacant(place) => {
                place.insert(Self { count, pair: [a, b], stored_as: scaled_as(x) });
                return Ok(());
            }
        };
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

    fn stats(&self, strategy: Strategy) -> Result<Stats> {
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

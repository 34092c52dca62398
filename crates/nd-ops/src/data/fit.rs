//! Fitting normalizers, a batch at a time.

use std::collections::BTreeMap;

use nd_core::{DType, Result, error, s};
use nd_io::normalizer::{HostNormalizer, Hybrid, Interval, Stats, Strategy};
use nd_io::{Format, Reader, Writer};

use super::normalizer::SIDES;
use super::tally::Tally;
use super::{Examples, Normalizer};
use crate::NdArray;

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
        self,
        batches: impl IntoIterator<Item = Result<D>>,
    ) -> Result<Normalizer> {
        let seen = self.tally(batches)?;
        self.finish(seen)
    }

    /// The statistics of one partition of the data, as a few bytes for
    /// [`fit_summaries`](Self::fit_summaries). The partition may be empty.
    ///
    /// # Errors
    /// If the batches differ in their columns.
    pub fn summarize<D: Examples>(
        &self,
        batches: impl IntoIterator<Item = Result<D>>,
    ) -> Result<Vec<u8>> {
        let Seen { tallies, counts: [inputs, outputs], is_multi } = self.tally(batches)?;
        let mut arrays = vec![NdArray::from(vec![inputs as u64, outputs as u64, is_multi.into()])];
        for (side, tallies) in tallies.into_iter().enumerate() {
            for (index, Tally { count, pair, stored_as }) in tallies {
                let header = [side as f64, index as f64, count, (stored_as == DType::F64).into()];
                arrays.extend([Vec::from(header).into(), NdArray::stack(pair, 0)?]);
            }
        }
        let (mut bytes, names) = (Vec::new(), (0usize..).map(|it| it.to_string()));
        Writer::new(&mut bytes, Format::Binary).all(names.zip(arrays))?;
        Ok(bytes)
    }

    /// As [`fit`](Self::fit) for all the partitions that a `Fit` with these strategies has
    /// [summarized](Self::summarize), perhaps on other machines.
    pub fn fit_summaries(
        self,
        summaries: impl IntoIterator<Item = impl AsRef<[u8]>>,
    ) -> Result<Normalizer> {
        let (mut seen, damaged) = (Seen::new(false), || error!(Format, "fit: this is no summary"));
        for summary in summaries {
            let arrays = Reader::new(summary.as_ref()).format(Format::Binary).all()?;
            let arrays = Vec::from_iter(arrays.into_iter().map(|(_, it)| NdArray::from(it)));
            let (first, rest) = arrays.split_first().ok_or_else(damaged)?;
            let [inputs, outputs, is_multi] = first.to_vec()?.try_into().map_err(|_| damaged())?;
            seen.counts = [seen.counts[0].max(inputs), seen.counts[1].max(outputs)];
            seen.is_multi |= is_multi == 1;
            for [header, pair] in rest.as_chunks().0 {
                let Ok([side @ 0..2, index, count, is_wide]) = <[_; 4]>::try_from(header.to_vec()?)
                else {
                    return Err(damaged());
                };
                let stored_as = if is_wide == 1 { DType::F64 } else { DType::F32 };
                let pair = [pair.slice(s![0])?, pair.slice(s![1])?];
                let strategy = self.strategy(side, index).ok_or_else(damaged)?;
                Tally { count: count as f64, pair, stored_as }
                    .add_to(seen.tallies[side].entry(index), strategy)
                    .map_err(place(side, index))?;
            }
        }
        self.finish(seen)
    }

    fn tally<D: Examples>(&self, batches: impl IntoIterator<Item = Result<D>>) -> Result<Seen> {
        let mut seen = Seen::new(D::IS_MULTI);
        for batch in batches {
            for (side, parts) in batch?.to_parts()?.0.iter().enumerate() {
                seen.counts[side] = seen.counts[side].max(parts.len());
                for (index, part) in parts.iter().enumerate() {
                    if let Some(strategy) = self.strategy(side, index)
                        && let Some(own) = Tally::of(part, strategy).map_err(place(side, index))?
                    {
                        own.add_to(seen.tallies[side].entry(index), strategy)
                            .map_err(place(side, index))?;
                    }
                }
            }
        }
        Ok(seen)
    }

    fn finish(mut self, Seen { tallies, counts, is_multi }: Seen) -> Result<Normalizer> {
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
        Ok(self.into_saved(is_multi).into())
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

fn place(side: usize, index: usize) -> impl Fn(nd_core::Error) -> nd_core::Error {
    move |error| error.within(format!("fit: {} {index}", SIDES[side]))
}

/// What has been seen of the inputs and of the outputs.
struct Seen {
    tallies: [BTreeMap<usize, Tally>; 2],
    /// How many arrays there are on each side.
    counts: [usize; 2],
    is_multi: bool,
}

impl Seen {
    fn new(is_multi: bool) -> Self {
        Self { tallies: Default::default(), counts: [1; 2], is_multi }
    }
}

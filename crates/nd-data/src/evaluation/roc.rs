//! The area under one ROC curve, in bounded memory.
//!
//! The area depends only on how many positive and negative examples have each score. When there are
//! too many different scores, their low bits are dropped: the fewest that make them fit. Dropping
//! some bits and later more is the same as dropping all at once, so neither the order of the
//! examples nor merging changes the result.

use std::collections::HashMap;
use std::fmt;

use foldhash::fast::RandomState;
use serde::{Deserialize, Serialize};

/// How many different scores all the curves of an evaluation keep, at about 40 bytes each.
const SCORES_IN_ALL: usize = 200_000;
/// How many a curve keeps however many classes there are.
const FEWEST_SCORES: usize = 200;
/// The most that it keeps once it is no longer exact. So few stay in the cache.
const MOST_COARSE_SCORES: usize = 7000;

/// A number of negative examples, and one of positive examples.
type Examples = [u64; 2];

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Roc {
    /// By the bits of the score.
    examples: HashMap<u64, Examples, RandomState>,
    capacity: usize,
    dropped_bits: u32,
}

impl Roc {
    /// One of `curves` curves.
    pub fn new(curves: usize) -> Self {
        let capacity = (SCORES_IN_ALL / curves).max(FEWEST_SCORES);
        Self { examples: HashMap::default(), capacity, dropped_bits: 0 }
    }

    #[inline]
    pub fn add(&mut self, is_positive: bool, score: f64) {
        self.count(score, [!is_positive, is_positive].map(u64::from));
        if self.examples.len() > self.capacity {
            self.drop_bits(self.dropped_bits + 1);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for (&bits, &examples) in &other.examples {
            self.count(f64::from_bits(bits), examples);
        }
        if self.examples.len() > self.capacity || other.dropped_bits > self.dropped_bits {
            self.drop_bits(self.dropped_bits.max(other.dropped_bits));
        }
    }

    /// The chance that a positive example scores above a negative one. A tie counts as half.
    pub fn area(&self) -> f64 {
        let (mut negatives, mut positives, mut half_wins) = (0, 0, 0);
        for (_, examples) in self.ascending() {
            let [negative, positive] = examples.map(u128::from);
            half_wins += positive * (2 * negatives + negative);
            negatives += negative;
            positives += positive;
        }
        half_wins as f64 / (2 * negatives * positives) as f64
    }

    /// How far the area may be from that of the exact scores. Only pairs that rounding has made equal
    /// can be ranked wrongly, and each is off by a half at most.
    pub fn uncertainty(&self) -> f64 {
        let counts = || self.examples.values().map(|examples| examples.map(|it| it as f64));
        let ties: f64 = counts().map(|[negative, positive]| negative * positive).sum();
        let [negatives, positives] = [0, 1].map(|side| counts().map(|it| it[side]).sum::<f64>());
        ties * f64::from(self.dropped_bits > 0) / (2.0 * negatives * positives)
    }

    #[inline]
    fn count(&mut self, score: f64, examples: Examples) {
        let bits = coarsen(score, self.dropped_bits).to_bits();
        add_to(self.examples.entry(bits).or_default(), examples);
    }

    /// Drops at least `fewest` bits, and as many more as make the scores fit.
    #[cold]
    fn drop_bits(&mut self, fewest: u32) {
        self.capacity = self.capacity.min(MOST_COARSE_SCORES);
        let mut scores = self.ascending();
        for bits in fewest.. {
            scores.iter_mut().for_each(|(score, _)| *score = coarsen(*score, bits));
            scores.dedup_by(|(score, examples), (kept, sum)| {
                (score == kept).then(|| add_to(sum, *examples)).is_some()
            });
            if scores.len() <= self.capacity {
                self.dropped_bits = bits;
                break;
            }
        }
        self.examples.clear();
        self.examples.shrink_to(self.capacity);
        scores.into_iter().for_each(|(score, examples)| self.count(score, examples));
    }

    fn ascending(&self) -> Vec<(f64, Examples)> {
        let scores =
            self.examples.iter().map(|(&bits, &examples)| (f64::from_bits(bits), examples));
        let mut scores = Vec::from_iter(scores);
        scores.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        scores
    }
}

impl fmt::Debug for Roc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Roc").field("dropped_bits", &self.dropped_bits).finish_non_exhaustive()
    }
}

fn add_to(sum: &mut Examples, more: Examples) {
    *sum = [sum[0] + more[0], sum[1] + more[1]];
}

/// Drops the low `bits` of a score, and never swaps two scores.
fn coarsen(score: f64, bits: u32) -> f64 {
    let truncate = |value: f64| f64::from_bits(value.to_bits() >> bits << bits);
    if score <= 0.5 {
        // Adding 0 gives both zeros the same bits.
        truncate(score) + 0.0
    } else if score <= 1.0 {
        // A confident model's scores crowd towards 1, so their distance from it is what is kept.
        1.0 - truncate(1.0 - score)
    } else {
        truncate(score).max(1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn coarsening_keeps_the_order_and_may_be_done_in_steps() {
        let tiny = f64::EPSILON;
        let scores = [f64::NEG_INFINITY, -3.7, -1e-300, 0.0, 5e-324, 1e-9, 0.3, 0.5];
        let scores = [scores, [0.5 + tiny, 0.7, 0.999, 1.0 - tiny, 1.0, 1.1, 1e9, f64::INFINITY]];
        let scores = scores.concat();
        assert!(scores.iter().all(|&s| coarsen(s, 0) == s));
        for bits in 1..64 {
            assert!(scores.iter().map(|&s| coarsen(s, bits)).is_sorted(), "{bits}");
            for (fewer, &s) in (0..=bits).flat_map(|fewer| scores.iter().map(move |s| (fewer, s))) {
                assert_eq!(
                    coarsen(coarsen(s, fewer), bits),
                    coarsen(s, bits),
                    "{s} {fewer} {bits}"
                );
            }
        }
    }
}

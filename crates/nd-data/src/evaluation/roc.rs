//! The area under one ROC curve, in bounded memory.
//!
//! The area depends only on how many positive and negative examples have each score. When there are
//! too many different scores, their low bits are dropped: the fewest that make them fit. Dropping
//! some bits and later more is the same as dropping all at once, so neither the order of the
//! examples nor merging changes the result.

use std::fmt;

/// How many scores all the curves of an evaluation keep, at 16 bytes each.
const SCORES_IN_ALL: usize = 1 << 18;
/// How many a curve keeps however many classes there are.
const FEWEST_SCORES: usize = 256;

const SIGN: u64 = 1 << 63;

#[derive(Clone)]
pub(super) struct Roc {
    /// The negative examples, then the positive ones.
    sides: [Scores; 2],
    capacity: usize,
    dropped_bits: u32,
}

#[derive(Clone, Default)]
struct Scores {
    /// Ascending keys, each with its number of examples.
    counted: Vec<(u64, u64)>,
    /// Keys that wait to be sorted together, which is faster than looking each one up.
    pending: Vec<u64>,
}

impl Roc {
    /// One of `curves` curves.
    pub fn new(curves: usize) -> Self {
        let capacity = (SCORES_IN_ALL / curves).max(FEWEST_SCORES);
        Self { sides: Default::default(), capacity, dropped_bits: 0 }
    }

    pub fn add(&mut self, is_positive: bool, score: f64) {
        let pending = &mut self.sides[usize::from(is_positive)].pending;
        pending.push(key(coarsen(score, self.dropped_bits)));
        if pending.len() >= self.capacity / 2 {
            self.settle();
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.dropped_bits = self.dropped_bits.max(other.dropped_bits);
        for (ours, theirs) in self.sides.iter_mut().zip(&other.sides) {
            ours.pending.extend(&theirs.pending);
            ours.count_pending();
            ours.counted = merged(&ours.counted, theirs.counted.iter().copied());
            ours.coarsen(self.dropped_bits);
        }
        self.settle();
    }

    /// The chance that a positive example scores above a negative one. A tie counts as half.
    pub fn area(&self) -> f64 {
        let mut settled = self.clone();
        settled.settle();
        let [negatives, positives] = settled.sides.map(|side| side.counted);
        let total = |side: &[(u64, u64)]| side.iter().map(|entry| entry.1).sum::<u64>() as f64;

        let mut rest = negatives.iter().peekable();
        let (mut below, mut half_wins) = (0, 0u128);
        for &(key, count) in &positives {
            while let Some(lower) = rest.next_if(|negative| negative.0 < key) {
                below += lower.1;
            }
            let tied = rest.peek().filter(|negative| negative.0 == key).map_or(0, |tied| tied.1);
            half_wins += u128::from(count) * u128::from(2 * below + tied);
        }
        half_wins as f64 / (2.0 * total(&negatives) * total(&positives))
    }

    fn settle(&mut self) {
        self.sides.iter_mut().for_each(Scores::count_pending);
        while self.sides.iter().map(|side| side.counted.len()).sum::<usize>() > self.capacity {
            self.dropped_bits += 1;
            self.sides.iter_mut().for_each(|side| side.coarsen(self.dropped_bits));
        }
        self.sides.iter_mut().for_each(|side| side.counted.shrink_to_fit());
    }
}

impl fmt::Debug for Roc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Roc").field("dropped_bits", &self.dropped_bits).finish_non_exhaustive()
    }
}

impl Scores {
    fn count_pending(&mut self) {
        self.pending.sort_unstable();
        let runs = self.pending.chunk_by(u64::eq).map(|run| (run[0], run.len() as u64));
        self.counted = merged(&self.counted, runs);
        self.pending.clear();
    }

    fn coarsen(&mut self, bits: u32) {
        self.counted.iter_mut().for_each(|entry| entry.0 = key(coarsen(score(entry.0), bits)));
        self.counted.dedup_by(|next, kept| {
            let is_same = next.0 == kept.0;
            kept.1 += if is_same { next.1 } else { 0 };
            is_same
        });
    }
}

/// Joins two ascending lists, adding the counts of a key that both have.
fn merged(mut old: &[(u64, u64)], new: impl Iterator<Item = (u64, u64)>) -> Vec<(u64, u64)> {
    let mut all = Vec::with_capacity(old.len() + new.size_hint().1.unwrap_or(0));
    for (key, mut count) in new {
        while let [first, rest @ ..] = old
            && first.0 <= key
        {
            match first.0 == key {
                true => count += first.1,
                false => all.push(*first),
            }
            old = rest;
        }
        all.push((key, count));
    }
    all.extend(old);
    all
}

/// Drops the low `bits` of a score, and never swaps two scores.
fn coarsen(score: f64, bits: u32) -> f64 {
    let truncate = |value: f64| f64::from_bits(value.to_bits() >> bits << bits);
    if score <= 0.5 {
        truncate(score)
    } else if score <= 1.0 {
        // A confident model's scores crowd towards 1, so their distance from it is what is kept.
        1.0 - truncate(1.0 - score)
    } else {
        truncate(score).max(1.0)
    }
}

/// An integer that sorts as the score does. Adding 0 gives both zeros the same one.
fn key(score: f64) -> u64 {
    let bits = (score + 0.0).to_bits();
    if bits & SIGN == 0 { bits | SIGN } else { !bits }
}

fn score(key: u64) -> f64 {
    f64::from_bits(if key & SIGN == 0 { !key } else { key ^ SIGN })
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
        assert!(scores.iter().all(|&s| coarsen(s, 0) == s && score(key(s)) == s));
        for bits in 1..64 {
            assert!(scores.iter().map(|&s| key(coarsen(s, bits))).is_sorted(), "{bits}");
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

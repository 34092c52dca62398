//! A quicksort of unsigned keys that partitions a vector at a time, back and forth between the keys
//! and a spare copy, and finishes short stretches with a sorting network in registers.

use std::ops::BitXor;
use std::sync::{Mutex, PoisonError};

use fearless_simd::prelude::*;
use nd_buffer::internal::{Isa, for_each_task};
use nd_buffer::vectorized;
use nd_core::Element;

use crate::number::Number;

/// With fewer lanes, the standard library's sort is faster.
const LEAST_LANES: usize = 8;
const MOST_VECTORS: usize = 8;
/// Not worth loading vectors for.
const TINY: usize = 12;

/// `u32` or `u64`.
pub(super) trait Key:
    Number + Ord + BitXor<Output = Self> + fearless_simd::SimdIntElement
{
    type Vector<S: Isa>: SimdInt<S, Element = Self>;
}

impl Key for u32 {
    type Vector<S: Isa> = S::u32s;
}

impl Key for u64 {
    type Vector<S: Isa> = S::u64s;
}

/// Keys that have yet to be sorted, and as much room beside them.
struct Stretch<'a, K> {
    keys: &'a mut [K],
    room: &'a mut [K],
    /// Whether the sorted keys belong where these are, and not in the room.
    is_home: bool,
    /// When bad pivots have used these up, a sort with no worst case takes over.
    splits_left: u32,
}

pub(super) fn sort<K: Key>(keys: &mut [K], spare: &mut [K], threads: usize) {
    let (len, splits_left) = (keys.len(), 2 * keys.len().max(1).ilog2());
    if len <= TINY {
        return keys.sort_unstable();
    }
    let whole = Stretch { keys, room: spare, is_home: true, splits_left };
    if threads == 1 {
        return whole.sort();
    }
    // Rounds of splitting make stretches enough to share out.
    let mut stretches = vec![whole];
    for _ in 0..threads.ilog2() + 3 {
        stretches = share(stretches, threads, |stretch| stretch.split())
            .into_iter()
            .flatten()
            .flatten()
            .collect();
    }
    stretches.sort_by_key(|stretch| len - stretch.keys.len());
    share(stretches, threads, Stretch::sort);
}

fn share<J: Send, R: Send>(jobs: Vec<J>, threads: usize, work: impl Fn(J) -> R + Sync) -> Vec<R> {
    let slots: Vec<_> = jobs.into_iter().map(|job| Mutex::new((Some(job), None))).collect();
    for_each_task(slots.len(), threads, |index| {
        let mut slot = slots[index].lock().unwrap_or_else(PoisonError::into_inner);
        slot.1 = slot.0.take().map(&work);
    });
    slots.into_iter().filter_map(|slot| slot.into_inner().ok()?.1).collect()
}

impl<K: Key> Stretch<'_, K> {
    fn sort(self) {
        match vectorized!(simd => has_lanes::<_, K>(simd)) {
            true => self.split().into_iter().flatten().for_each(Self::sort),
            false => self.finish_plainly(),
        }
    }

    /// What is left to sort after one step.
    fn split(self) -> [Option<Self>; 2] {
        vectorized!(simd => self.split_with(simd))
    }

    #[inline(always)]
    fn split_with<S: Isa>(self, simd: S) -> [Option<Self>; 2] {
        let (len, lanes) = (self.keys.len(), K::Vector::<S>::LEN);
        if len <= TINY || self.splits_left == 0 {
            self.finish_plainly();
            return [None, None];
        }
        let Self { keys, room, is_home, splits_left } = self;
        if len <= MOST_VECTORS * lanes && has_lanes::<S, K>(simd) {
            let mut padded = [K::HIGHEST; MOST_VECTORS * 16];
            padded[..len].copy_from_slice(keys);
            match len.div_ceil(lanes) {
                ..=2 => sort_in_registers::<S, K, 2>(simd, &mut padded),
                3..=4 => sort_in_registers::<S, K, 4>(simd, &mut padded),
                _ => sort_in_registers::<S, K, MOST_VECTORS>(simd, &mut padded),
            }
            (if is_home { keys } else { room }).copy_from_slice(&padded[..len]);
            return [None, None];
        }
        let pivot = pivot(keys);
        let mut cut = partition(simd, keys, room, pivot);
        // If the pivot is the least key, its equals are split off, and need no more sorting.
        let is_low_equal = cut == 0;
        if is_low_equal {
            cut = if pivot == K::HIGHEST {
                len
            } else {
                partition(simd, keys, room, pivot.plus(K::ONE))
            };
        }
        let ((low, high), (low_room, high_room)) = (room.split_at_mut(cut), keys.split_at_mut(cut));
        if is_low_equal {
            low_room.fill(pivot);
        }
        let part =
            |keys, room| Self { keys, room, is_home: !is_home, splits_left: splits_left - 1 };
        [(!is_low_equal).then(|| part(low, low_room)), Some(part(high, high_room))]
    }

    fn finish_plainly(self) {
        self.keys.sort_unstable();
        if !self.is_home {
            self.room.copy_from_slice(self.keys);
        }
    }
}

#[inline(always)]
fn has_lanes<S: Isa, K: Key>(_: S) -> bool {
    K::Vector::<S>::LEN >= LEAST_LANES
}

/// The median of three medians of three.
#[inline(always)]
fn pivot<K: Key>(keys: &[K]) -> K {
    let median = |[a, b, c]: [K; 3]| a.min(b).max(a.max(b).min(c));
    let step = keys.len() / 9;
    median([0, 1, 2].map(|group| median([0, 3, 6].map(|i| keys[(group + i) * step + step / 2]))))
}

/// Moves the keys below `pivot` to the start of `to` and the rest to its end, and counts the former.
#[inline(always)]
fn partition<S: Isa, K: Key>(simd: S, from: &[K], to: &mut [K], pivot: K) -> usize {
    let lanes = K::Vector::<S>::LEN;
    let (odd, whole) =
        from.split_at(if has_lanes::<S, K>(simd) { from.len() % lanes } else { from.len() });
    let (mut low, mut high) = (0, from.len());
    // Everything is written at both ends, and kept at one. The gap between them is then always
    // whole vectors, so that neither store reaches what has been kept.
    for &key in odd {
        (to[low], to[high - 1]) = (key, key);
        (low, high) = (low + usize::from(key < pivot), high - usize::from(key >= pivot));
    }
    let pivots = K::Vector::<S>::splat(simd, pivot);
    for keys in whole.chunks_exact(lanes) {
        let keys = K::Vector::<S>::from_slice(simd, keys);
        let is_below = keys.simd_lt(pivots);
        // A plain `compress` would wait for the last vector's result, on Zen 4 and 5.
        let parted = keys.compress_merge(is_below, keys.compress_merge(!is_below, keys).reverse());
        parted.store_slice(&mut to[low..][..lanes]);
        parted.store_slice(&mut to[high - lanes..][..lanes]);
        let below = is_below.to_bitmask().count_ones() as usize;
        (low, high) = (low + below, high - (lanes - below));
    }
    low
}

/// A bitonic sort in Stone's form: interleaving the two halves rotates the bits of each key's index,
/// which brings every pair that must be compared into the same lane of two vectors.
#[inline(always)]
fn sort_in_registers<S: Isa, K: Key, const N: usize>(simd: S, keys: &mut [K]) {
    let lanes = K::Vector::<S>::LEN;
    let (zero, bits) = (K::Vector::<S>::splat(simd, K::ZERO), (N * lanes).ilog2());
    let (mut vectors, mut indices) = ([zero; N], [zero; N]);
    for i in 0..N {
        vectors[i] = K::Vector::<S>::from_slice(simd, &keys[i * lanes..][..lanes]);
        indices[i] = K::Vector::<S>::from_fn(simd, |lane| ((i * lanes + lane) as u64).cast());
    }
    for phase in 1..=bits {
        // Runs that are to descend are complemented instead, and the last phase's are restored.
        let [now, before] = [1u64 << phase, 1 << phase >> 1 & !1].map(|bit| bit.cast::<K>());
        for i in 0..N {
            let flips = (indices[i] & now).simd_ne(zero) ^ (indices[i] & before).simd_ne(zero);
            vectors[i] = flips.select(!vectors[i], vectors[i]);
        }
        for bit in (0..bits).rev() {
            if bit < phase {
                for i in 0..N / 2 {
                    let (a, b) = (vectors[i], vectors[i + N / 2]);
                    (vectors[i], vectors[i + N / 2]) = (a.min(b), a.max(b));
                }
            }
            let halves = vectors;
            for i in 0..N / 2 {
                (vectors[2 * i], vectors[2 * i + 1]) = halves[i].interleave(halves[i + N / 2]);
            }
        }
    }
    for i in 0..N {
        vectors[i].store_slice(&mut keys[i * lanes..][..lanes]);
    }
}

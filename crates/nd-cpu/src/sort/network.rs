//! Sorting many lanes at once, one in each element of a vector, by Batcher's merge exchange. It makes
//! more comparisons than a quicksort, but needs no shuffle and no branch that depends on the data.

use fearless_simd::prelude::*;
use nd_buffer::internal::{Isa, Token, token};
use nd_buffer::{Buffer, SimdLevel, vectorized};
use nd_core::{Element, Result};

use super::Sortable;
use super::quick::Key;
use crate::lanes::Block;

/// The most keys in a vector.
const MOST_LANES: usize = 16;

/// Lanes of this length or more are sorted faster one by one.
pub(super) fn limit<T>() -> usize {
    if SimdLevel::current() == SimdLevel::Baseline { 32 } else { 1024 / size_of::<T>() + 1 }
}

/// Sorts the columns of a block. `flip` is all ones for a descending order.
pub(super) fn sort<T: Sortable>(mut block: Block<'_, T>, flip: T::Key) -> Result<()> {
    let ([len, cols], token) = (block.size(), token());
    let mut memory = Buffer::for_overwrite(len * MOST_LANES, T::Key::DTYPE)?;
    let keys = memory.as_slice_mut::<T::Key>()?;
    vectorized!(simd = token => for first in (0..cols).step_by(lanes::<_, T::Key>(simd)) {
        let (lanes, keys) = (lanes::<_, T::Key>(simd), &mut *keys);
        for row in 0..len {
            convert(&block.input(row)[first..], &mut keys[row * lanes..], lanes, |x| x.key() ^ flip);
        }
        exchange::<T::Key, false>(token, len, keys, &mut []);
        for row in 0..len {
            let out = &mut block.output(row)[first..];
            convert(&keys[row * lanes..], out, lanes, |key| T::from_key(key ^ flip));
        }
    });
    Ok(())
}

/// As [`sort`], but it writes the indices of the first `kept` elements.
pub(super) fn argsort<T: Sortable>(
    mut block: Block<'_, T, i64>,
    flip: T::Key,
    kept: usize,
) -> Result<()> {
    let ([len, cols], token) = (block.size(), token());
    let mut memory = Buffer::for_overwrite(2 * (len | 1) * MOST_LANES, T::Key::DTYPE)?;
    let words = memory.as_slice_mut::<T::Key>()?;
    vectorized!(simd = token => for first in (0..cols).step_by(lanes::<_, T::Key>(simd)) {
        let lanes = lanes::<_, T::Key>(simd);
        // An odd number of lines apart, so that a key and its index do not share a cache set.
        let (keys, indices) = words.split_at_mut((len | 1) * lanes);
        for row in 0..len {
            let key = |x: T| x.canonical().key() ^ flip;
            convert(&block.input(row)[first..], &mut keys[row * lanes..], lanes, key);
            indices[row * lanes..][..lanes].fill((row as u64).cast());
        }
        exchange::<T::Key, true>(token, len, keys, indices);
        for row in 0..kept {
            convert(&indices[row * lanes..], &mut block.output(row)[first..], lanes, Element::cast);
        }
    });
    Ok(())
}

#[inline(always)]
fn lanes<S: Isa, K: Key>(_: S) -> usize {
    K::Vector::<S>::LEN
}

/// Converts one vector of elements, or as many as both sides have.
#[inline(always)]
fn convert<T: Copy, U>(from: &[T], to: &mut [U], lanes: usize, convert: impl Fn(T) -> U) {
    if from.len().min(to.len()) < lanes {
        return to.iter_mut().zip(from).for_each(|(to, &from)| *to = convert(from));
    }
    for i in 0..lanes {
        to[i] = convert(from[i]);
    }
}

/// Sorts `len` vectors. With `HAS_INDICES`, those move with the keys, and decide between equal ones.
#[inline(never)]
fn exchange<K: Key, const HAS_INDICES: bool>(
    token: Token,
    len: usize,
    keys: &mut [K],
    indices: &mut [K],
) {
    vectorized!(simd = token => {
        let (lanes, top) = (lanes::<_, K>(simd), len.next_power_of_two() / 2);
        assert!(keys.len() >= len * lanes && (!HAS_INDICES || indices.len() >= len * lanes));
        // The letters are those of Knuth's Algorithm 5.2.2M.
        let mut p = top;
        while p > 0 {
            let (mut q, mut r, mut d) = (top, 0, p);
            while d > 0 {
                let mut i = r;
                while i + d < len {
                    // SAFETY: both vectors are among the first `len`.
                    unsafe { order::<_, K, HAS_INDICES>(simd, keys, indices, [i, i + d]) };
                    i += 1 + ((i + 1) & p ^ r);
                }
                (d, q, r) = (q - p, q / 2, p);
            }
            p /= 2;
        }
    });
}

/// # Safety
/// The keys, and the indices if there are any, must have vectors with these numbers.
#[inline(always)]
unsafe fn order<S: Isa, K: Key, const HAS_INDICES: bool>(
    simd: S,
    keys: &mut [K],
    indices: &mut [K],
    [low, high]: [usize; 2],
) {
    let lanes = K::Vector::<S>::LEN;
    // SAFETY: as the caller vouches.
    unsafe {
        macro_rules! at {
            ($words:ident, $number:ident) => {
                $words.get_unchecked_mut($number * lanes..($number + 1) * lanes)
            };
        }
        let a = K::Vector::<S>::from_slice(simd, at!(keys, low));
        let b = K::Vector::<S>::from_slice(simd, at!(keys, high));
        a.min(b).store_slice(at!(keys, low));
        a.max(b).store_slice(at!(keys, high));
        if HAS_INDICES {
            let i = K::Vector::<S>::from_slice(simd, at!(indices, low));
            let j = K::Vector::<S>::from_slice(simd, at!(indices, high));
            let swaps = a.simd_gt(b) | (a.simd_eq(b) & i.simd_gt(j));
            swaps.select(j, i).store_slice(at!(indices, low));
            swaps.select(i, j).store_slice(at!(indices, high));
        }
    }
}

//! Threshold encoding: a signed position for each element that is large enough to send.

use std::iter;

use fearless_simd::Simd;
use nd_core::{DType, Element, Result, bail, with_type};

use super::gradient::{
    CHUNK, Float, SCAN_RATE, THRESHOLD_TAG, Update, checked_len, checked_step, densely,
    for_each_group, with_floats,
};
use super::{Codec, Noop, map_in_parallel};
use crate::device::Encoding;
use crate::memory::reserve;
use crate::{Buffer, HostArray, HostArrayMut, vectorized};

/// Elements counted at a time under a cap, so that they are still in cache when they are taken.
const WAVE: usize = 16 * CHUNK;

/// Threshold encoding, and the codec `THRESHOLD`: each element at least the threshold away from
/// zero sends one threshold with its sign.
///
/// ```
/// use nd_buffer::codec::{Threshold, decode_into};
/// use nd_buffer::{Buffer, HostArray};
/// use nd_core::DType;
///
/// let mut gradient = HostArray::from(Buffer::from_vec(vec![-2.0f32, 0.25, 0.75]));
/// let words = Threshold::new(0.5)?.encode(gradient.view_mut()?)?;
/// assert_eq!(gradient.to_vec::<f32>()?, [-1.5, 0.25, 0.25]);
///
/// let mut received = HostArray::zeros(3, DType::F32)?;
/// decode_into(&words, received.view_mut()?)?;
/// assert_eq!(received.to_vec::<f32>()?, [-0.5, 0.0, 0.5]);
/// # Ok::<(), nd_core::Error>(())
/// ```
///
/// As a [`Codec`] it leaves its input alone, and so drops the residual.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Threshold {
    step: f32,
    cap: usize,
}

impl Threshold {
    pub(super) const DEFAULT: Self = Self { step: 1e-3, cap: usize::MAX };

    /// An encoder with no cap.
    ///
    /// # Errors
    /// Unless `threshold` is positive and finite.
    pub fn new(threshold: f32) -> Result<Self> {
        Ok(Self { step: checked_step(threshold)?, ..Self::DEFAULT })
    }

    /// Sends only the first `cap` matches, and leaves the others untouched.
    #[must_use]
    #[doc(alias = "boundary")]
    pub fn cap(self, cap: usize) -> Self {
        Self { cap, ..self }
    }

    /// Takes what it sends out of `gradient`, which is left holding the residual.
    ///
    /// The result is an `i32` vector: the number of matches, the gradient's length, the
    /// threshold's bits and 0, then each match's row-major position, counted from 1 and with its
    /// sign, in rising order. NaN never matches.
    ///
    /// # Errors
    /// If the elements are not floats, or there are more than `i32::MAX`.
    #[doc(alias = "thresholdEncode")]
    pub fn encode<'a>(&self, gradient: impl Into<HostArrayMut<'a>>) -> Result<HostArray> {
        let words = self.words(gradient.into()).map_err(|error| error.within("threshold encode"));
        Ok(words?.into())
    }

    fn words(&self, gradient: HostArrayMut<'_>) -> Result<Buffer> {
        let len = checked_len(gradient.len())?;
        let chunks = match gradient.place().accelerator() {
            Some(device) => {
                let encoding = Encoding::Threshold { cap: self.cap };
                vec![densely(gradient, |values| device.encode(encoding, self.step, values))?]
            }
            None => with_floats!(gradient, values => take(values, self.step.cast(), self.cap))?,
        };
        let count = chunks.iter().map(Vec::len).sum::<usize>();
        let mut words = Vec::new();
        reserve(&mut words, 4 + count)?;
        words.extend([count as i32, len, self.step.to_bits().cast_signed(), THRESHOLD_TAG]);
        chunks.iter().for_each(|entries| words.extend_from_slice(entries));
        Ok(Buffer::from_vec(words))
    }
}

/// ND4J's default threshold, 0.001.
impl Default for Threshold {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl Codec for Threshold {
    fn name(&self) -> &str {
        "THRESHOLD"
    }

    fn is_lossless(&self) -> bool {
        false
    }

    fn count_clamped(&self, elements: &Buffer) -> Result<usize> {
        super::narrow::count_outside(elements, |value| (value as f32).abs() <= self.step)
    }

    fn compress(&self, elements: &Buffer) -> Result<Vec<u8>> {
        Noop.compress(&self.words(HostArray::from(elements.clone()).view_mut()?)?)
    }

    fn decompress(&self, payload: &[u8], len: usize, dtype: DType) -> Result<Buffer> {
        let words = Noop.decompress(payload, payload.len() / 4, DType::I32)?;
        let update = Update::parse(words.as_slice()?, len)?;
        let mut elements = Buffer::zeros(len, dtype)?;
        update.add_to(elements.view_mut(elements.layout())?)?;
        Ok(elements)
    }
}

/// The entries of each chunk.
fn take<T: Float>(values: &mut [T], step: T, cap: usize) -> Vec<Vec<i32>> {
    if cap >= values.len() {
        return take_shares(values, 0, step, iter::repeat(CHUNK));
    }
    // Counting first tells each chunk its share of the cap, whichever thread gets there first.
    let (mut entries, mut left) = (Vec::new(), cap);
    for (index, wave) in values.chunks_mut(WAVE).enumerate() {
        if left == 0 {
            break;
        }
        let counts = map_in_parallel(wave.chunks(CHUNK), wave.len() / SCAN_RATE, |_, chunk| {
            vectorized!(_simd => {
                chunk.iter().fold(0u32, |count, &x| count + u32::from((x >= step) | (x <= -step)))
            })
        });
        let shares = counts.into_iter().map(|count| {
            let share = left.min(count as usize);
            left -= share;
            share
        });
        entries.extend(take_shares(wave, index * WAVE, step, shares));
    }
    entries
}

fn take_shares<T: Float>(
    values: &mut [T],
    start: usize,
    step: T,
    shares: impl Iterator<Item = usize>,
) -> Vec<Vec<i32>> {
    let nanoseconds = values.len() / SCAN_RATE;
    map_in_parallel(values.chunks_mut(CHUNK).zip(shares), nanoseconds, |index, (chunk, share)| {
        take_chunk(chunk, start + index * CHUNK, step, share)
    })
}

fn take_chunk<T: Float>(chunk: &mut [T], start: usize, step: T, share: usize) -> Vec<i32> {
    let mut entries = Vec::with_capacity(share.min(chunk.len() / 64));
    let found = &mut entries;
    vectorized!(simd => for_each_group(chunk, #[inline(always)] |index, group: &mut [T; 64]| {
        let mut mask = matches(simd, group, step);
        while mask != 0 && found.len() < share {
            let lane = mask.trailing_zeros() as usize;
            mask &= mask - 1;
            // Arithmetic instead of a branch, since signs are unpredictable.
            let sign = 1 - 2 * i32::from(group[lane] < step);
            group[lane] -= step * T::from(sign as f32);
            found.push(sign * (start + index * 64 + lane + 1) as i32);
        }
    }));
    entries
}

#[inline(always)]
fn matches<S: Simd, T: Float>(simd: S, group: &[T; 64], step: T) -> u64 {
    let mut mask = 0;
    for (index, values) in group.as_chunks().0.iter().enumerate() {
        let (above, below) = T::outside(simd, values, -step, step);
        mask |= u64::from(above | below) << (16 * index);
    }
    mask
}

pub(super) fn check(count: i32, len: usize, entries: &[i32]) -> Result<()> {
    if usize::try_from(count) != Ok(entries.len()) {
        bail!(Format, "{count} entries declared, {} present", entries.len());
    }
    let is_stray = |entry: &i32| !(1..=len).contains(&(entry.unsigned_abs() as usize));
    if let Some(index) = entries.iter().position(is_stray) {
        bail!(Format, "entry {index} is {}, but positions run from 1 to {len}", entries[index]);
    }
    Ok(())
}

/// Serial, because ND4J's entries come in any order.
pub(super) fn add<T: Float>(entries: &[i32], step: T, values: &mut [T]) {
    for entry in entries {
        values[entry.unsigned_abs() as usize - 1] += step * T::from(entry.signum() as f32);
    }
}

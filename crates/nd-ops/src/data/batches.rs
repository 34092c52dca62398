//! Examples in batches.

use std::iter::{Fuse, StepBy};
use std::marker::PhantomData;
use std::ops::Range;

use nd_core::{Result, bail};

use super::Examples;
use super::examples::Parts;

fn check_size(size: usize) -> Result<()> {
    if size == 0 {
        bail!(Value, "a batch cannot have 0 examples");
    }
    Ok(())
}

/// The iterator of [`DataSet::batches`](super::DataSet::batches).
#[derive(Clone, Debug)]
pub struct Batches<D> {
    parts: Parts,
    starts: StepBy<Range<usize>>,
    size: usize,
    count: usize,
    kind: PhantomData<D>,
}

impl<D: Examples> Batches<D> {
    pub(super) fn new(data: &D, size: usize) -> Result<Self> {
        check_size(size)?;
        let parts = data.to_parts()?;
        let count = parts.count()?;
        Ok(Self { parts, starts: (0..count).step_by(size), size, count, kind: PhantomData })
    }
}

impl<D: Examples> Iterator for Batches<D> {
    type Item = D;

    fn next(&mut self) -> Option<D> {
        let start = self.starts.next()?;
        let batch = self.parts.range(start..start + self.size.min(self.count - start));
        Some(D::from_parts(batch.expect("the range lies within the examples")))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.starts.size_hint()
    }
}

impl<D: Examples> ExactSizeIterator for Batches<D> {}

/// Cuts and joins data sets of any sizes into batches of `size` examples; the last may have fewer.
/// It takes a set only when a batch needs it. An error stands in for a set that failed, or for a
/// batch whose parts cannot be merged, and the rest follow.
///
/// ```
/// # use nd_ops::data::{DataSet, rebatch};
/// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/nd4j-M2.1/dataset"))?;
/// for batch in rebatch(DataSet::from_files(["masks.bin", "features-mask.bin"]), 32)? {
///     assert!(batch?.example_count()? <= 32);
/// }
/// # Ok::<(), nd_core::Error>(())
/// ```
pub fn rebatch<D: Examples, I: Iterator<Item = Result<D>>>(
    sets: impl IntoIterator<IntoIter = I>,
    size: usize,
) -> Result<Rebatched<I>> {
    check_size(size)?;
    Ok(Rebatched { sets: sets.into_iter().fuse(), size, held: Vec::new(), held_count: 0 })
}

/// The iterator of [`rebatch`].
#[derive(Debug)]
pub struct Rebatched<I> {
    sets: Fuse<I>,
    size: usize,
    /// All but the last are short of a batch together.
    held: Vec<Parts>,
    held_count: usize,
}

impl<D: Examples, I: Iterator<Item = Result<D>>> Rebatched<I> {
    fn next_batch(&mut self) -> Result<Option<D>> {
        while self.held_count < self.size
            && let Some(set) = self.sets.next()
        {
            let parts = set?.to_parts()?;
            let count = parts.count()?;
            self.held_count += count;
            self.held.extend((count > 0).then_some(parts));
        }
        let mut taken = std::mem::take(&mut self.held);
        let Some(last) = taken.last_mut() else { return Ok(None) };
        self.held_count = self.held_count.saturating_sub(self.size);
        if self.held_count > 0 {
            let (count, cut) = (last.count()?, last.count()? - self.held_count);
            self.held.push(last.range(cut..count)?);
            *last = last.range(0..cut)?;
        }
        let batch = if taken.len() == 1 { taken.remove(0) } else { Parts::merge(&taken)? };
        Ok(Some(D::from_parts(batch)))
    }
}

impl<D: Examples, I: Iterator<Item = Result<D>>> Iterator for Rebatched<I> {
    type Item = Result<D>;

    fn next(&mut self) -> Option<Result<D>> {
        self.next_batch().transpose()
    }
}

//! Bounds on the memory and the work that a configuration may ask for.

use nd_core::{Result, bail};

use super::Pass;

/// Sizes that no weights stand behind, such as padding, cost a file nothing. So a result that they
/// enlarge may have only so many elements for each example, or so many times those of the inputs.
/// A fuzzer can tell what gets past these bounds only if all that is within them is quick.
const MOST_ELEMENTS: f64 = if cfg!(fuzzing) { 1 << 12 } else { 1 << 26 } as f64;
const MOST_GROWTH: f64 = if cfg!(fuzzing) { 2.0 } else { 1024.0 };
/// The results that are held at once, in units of the largest.
const MOST_HELD: f64 = 16.0;
/// The cells that a pooling layer visits, for each element of the largest result.
const MOST_WORK: f64 = if cfg!(fuzzing) { 64.0 } else { 4096.0 };

impl Pass<'_> {
    fn given(&self) -> f64 {
        self.inputs.iter().map(|input| input.values.len() as f64).sum()
    }

    fn room(&self) -> f64 {
        (MOST_ELEMENTS * self.batch() as f64)
            .max(MOST_GROWTH * self.given())
            .max(self.allowed as f64)
    }

    /// Weights may widen the inputs as far as they go, but not also what has been enlarged.
    fn weighted_room(&self) -> f64 {
        self.room().max(self.given() * self.parameter_count as f64)
    }

    /// Refuses an array whose sizes multiply to more than any real network has.
    pub(super) fn expect_room(&self, sizes: impl IntoIterator<Item = usize>) -> Result<()> {
        expect_within(product(sizes), 1.0, self.room())
    }

    /// Likewise, for so many elements that weights or attention make.
    pub(super) fn expect_weighted_room(&self, len: f64) -> Result<()> {
        expect_within(len, 1.0, self.weighted_room())
    }

    /// Refuses to hold results of so many elements together.
    pub(super) fn expect_room_to_hold(&self, len: usize) -> Result<()> {
        expect_within(len as f64, MOST_HELD, self.weighted_room())
    }

    /// Refuses loops of these lengths within one another.
    pub(super) fn expect_time(&self, lengths: impl IntoIterator<Item = usize>) -> Result<()> {
        let (work, most) = (product(lengths), MOST_WORK * self.room());
        if work > most {
            let remedy = remedy(work / MOST_WORK);
            bail!(
                Limit,
                "it would take {work:.3e} operations, but this input allows {most:.3e}; {remedy}"
            );
        }
        Ok(())
    }
}

fn product(sizes: impl IntoIterator<Item = usize>) -> f64 {
    sizes.into_iter().map(|size| size as f64).product()
}

fn expect_within(len: f64, times: f64, room: f64) -> Result<()> {
    let most = times * room;
    if len > most {
        let remedy = remedy(len / times);
        bail!(
            Limit,
            "it would need {len:.3e} elements, but this input allows {most:.3e}; {remedy}"
        );
    }
    Ok(())
}

fn remedy(elements: f64) -> String {
    format!("to run it, pass at least {} to allow_elements", elements.ceil() as usize)
}

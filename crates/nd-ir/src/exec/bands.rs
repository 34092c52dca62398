//! Steps that run together on bands of an image's rows, so that what lies between them stays in the
//! cache.

use nd_ops::NdArray;
use nd_ops::cnn::Pool;
use nd_ops::internal::{Stage, in_bands, joined_stages};

use super::guard::Guard;
use super::packed::PackedLayer;
use super::schedule::{Read, Step, Work};
use crate::fact::stand_in;
use crate::ops::{Op, Pooling};

/// Marks the first step of each such group.
pub(super) fn join(steps: &mut [Step]) {
    let mut first = 0;
    while first < steps.len() {
        let followers = steps[first..].windows(2).take_while(|pair| pair[0].only_feeds(&pair[1]));
        let linked = steps[first..=first].iter().chain(followers.map(|pair| &pair[1]));
        steps[first].joined = joined_stages(linked.map_while(Step::stage)).saturating_sub(1);
        first += 1 + steps[first].joined;
    }
}

/// Runs a group of `steps`, or changes nothing and gives `None`. They then run one by one, which
/// also tells which of them is at fault.
pub(super) fn run(
    steps: &[Step],
    slots: &mut [Option<NdArray>],
    guard: &mut Option<Guard<'_>>,
) -> Option<()> {
    let peek = |operand: &Read| match operand {
        Read::Slot { slot, .. } => slots[*slot].clone(),
        Read::Weight(array) | Read::Packed(array) => Some(array.clone()),
    };
    let (first, last) = (&steps[0].operands[0], steps.last()?);
    let (x, added) = (peek(first)?, last.operands.get(2).and_then(peek));
    let mut trial = guard.clone();
    if let Some(trial) = &mut trial {
        steps.iter().try_fold(x.clone(), |x, step| {
            let others = step.operands[1..].iter().map(peek);
            let operands = [Some(x)].into_iter().chain(others).collect::<Option<Vec<_>>>()?;
            trial.admit(step, &operands).ok()?;
            let result = stand_in(trial.shape.as_deref()?).ok()?;
            trial.record(step, &operands, std::slice::from_ref(&result));
            Some(result)
        })?;
    }
    let stages: Vec<_> = steps.iter().filter_map(Step::stage).collect();
    let result = in_bands(&x, &stages, added.as_ref()).ok()??;
    for operand in [first].into_iter().chain(last.operands.get(2)) {
        operand.read(slots);
    }
    if let Some(slot) = last.results[0] {
        slots[slot] = Some(result);
    }
    *guard = trial;
    Some(())
}

impl Step {
    fn stage(&self) -> Option<Stage<'_>> {
        match (&self.work, &self.op) {
            (Work::Layer(layer, activation), _) if let PackedLayer::Conv(conv) = &**layer => {
                Some(Stage::Conv(conv, activation))
            }
            (_, Op::Pooling(Pooling::Window { how: Pool::Max, kernel, geometry })) => {
                Some(Stage::MaxPool { kernel, window: geometry.window() })
            }
            _ => None,
        }
    }

    /// Whether it has no residual sum, and its result is read only as the first operand of the `next`.
    fn only_feeds(&self, next: &Self) -> bool {
        let reads_result = match (&self.results[..], next.operands.first()) {
            (&[Some(own)], Some(&Read::Slot { slot, is_last_read })) => own == slot && is_last_read,
            _ => false,
        };
        reads_result && self.operands.len() <= 2
    }
}

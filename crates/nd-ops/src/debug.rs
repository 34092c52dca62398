//! Watching ops as they run: a check for NaN and infinity, and a trace.
//!
//! With the `tracing` feature, each op that computes is a `TRACE` event of the target `nd4rs::op`,
//! with the fields `op`, `inputs`, `outputs` and `nanoseconds`. Views make no event. An op that is
//! built from others is traced and checked as one. On a GPU, the time is that of queuing it. For memory, see [`nd_buffer::pool::stats`].

use std::cell::Cell;
use std::fmt::Display;

use nd_core::{Result, bail};

use crate::{Device, NdArray, NdArrayMut};

#[derive(Clone, Copy)]
struct State {
    checks_finite: bool,
    is_inside_op: bool,
}

thread_local! {
    static STATE: Cell<State> = const { Cell::new(State { checks_finite: false, is_inside_op: false }) };
}

/// Runs `work`, and fails the first op on this thread that makes a NaN or an infinity out of
/// arrays that have none. An operator panics, which points at its line. An op that works in place
/// has written its result by then.
///
/// ```
/// # use nd_ops::{array, debug};
/// let loss = debug::check_finite(|| array![0.5, 0.0].ln()?.sum(..));
/// assert_eq!(loss.unwrap_err().to_string(), "ln: made -inf at [1] from f64 [2]");
/// ```
#[doc(alias = "NAN_PANIC", alias = "INF_PANIC")]
pub fn check_finite<R>(work: impl FnOnce() -> R) -> R {
    with_state(State { checks_finite: true, ..STATE.get() }, work)
}

fn with_state<R>(state: State, work: impl FnOnce() -> R) -> R {
    struct Restore(State);
    impl Drop for Restore {
        fn drop(&mut self) {
            STATE.set(self.0);
        }
    }
    let _restore = Restore(STATE.replace(state));
    work()
}

#[inline(always)]
pub(crate) fn is_watched() -> bool {
    #[cfg(feature = "tracing")]
    let is_traced = tracing::enabled!(target: "nd4rs::op", tracing::Level::TRACE);
    #[cfg(not(feature = "tracing"))]
    let is_traced = false;
    let state = STATE.get();
    (state.checks_finite | is_traced) & !state.is_inside_op
}

/// Whether this thread's ops are watched, or it is inside one that is.
pub(crate) fn is_observed() -> bool {
    is_watched() || STATE.get().is_inside_op
}

/// What an op gives.
pub(crate) trait Outcome {
    fn arrays(&self) -> Vec<&NdArray>;
}

impl Outcome for NdArray {
    fn arrays(&self) -> Vec<&NdArray> {
        vec![self]
    }
}

impl Outcome for NdArrayMut<'_> {
    fn arrays(&self) -> Vec<&NdArray> {
        vec![self]
    }
}

impl Outcome for Vec<NdArray> {
    fn arrays(&self) -> Vec<&NdArray> {
        self.iter().collect()
    }
}

impl Outcome for (NdArray, NdArray) {
    fn arrays(&self) -> Vec<&NdArray> {
        vec![&self.0, &self.1]
    }
}

/// Runs an op on arrays of one device: its errors get its name, and it is traced and checked if that has been asked for.
#[inline(always)]
pub(crate) fn op<R: Outcome>(
    name: impl Display,
    inputs: &[&NdArray],
    run: impl FnOnce() -> Result<R>,
) -> Result<R> {
    let watch = is_watched().then(|| Watch::start(inputs));
    let mut result = Device::shared_by(inputs).and_then(|_| run());
    if let Some(watch) = watch {
        result = result.and_then(|made| watch.finish(&name, &made.arrays()).map(|()| made));
    }
    result.map_err(|error| error.within(name))
}

/// As [`op`], for one that reads and writes `target`.
#[inline(always)]
pub(crate) fn op_in_place(
    name: impl Display,
    target: &mut NdArrayMut<'_>,
    inputs: &[&NdArray],
    run: impl FnOnce(&mut NdArrayMut<'_>) -> Result<()>,
) -> Result<()> {
    let watch = is_watched().then(|| Watch::start(&[&[&**target], inputs].concat()));
    let finish = |target: &NdArray| watch.map_or(Ok(()), |watch| watch.finish(&name, &[target]));
    let result = check_readable(target, inputs).and_then(|()| run(target));
    result.and_then(|()| finish(target)).map_err(|error| error.within(&name))
}

/// As [`op`], for one that only writes `out`.
#[inline(always)]
pub(crate) fn op_into(
    name: impl Display,
    inputs: &[&NdArray],
    mut out: NdArrayMut<'_>,
    run: impl FnOnce(&mut NdArrayMut<'_>) -> Result<()>,
) -> Result<()> {
    op(name, inputs, || check_readable(&out, inputs).and_then(|()| run(&mut out)).map(|()| out))
        .map(drop)
}

#[inline(always)]
fn check_readable(out: &NdArray, inputs: &[&NdArray]) -> Result<()> {
    inputs.iter().try_for_each(|x| out.place().check_readable(&x.0))
}

/// An op that is running. Those that it calls go unwatched.
struct Watch {
    inputs: String,
    must_be_finite: bool,
    #[cfg(feature = "tracing")]
    start: std::time::Instant,
}

impl Watch {
    #[cold]
    fn start(inputs: &[&NdArray]) -> Box<Self> {
        let state = STATE.get();
        STATE.set(State { is_inside_op: true, ..state });
        let is_finite = |x: &&NdArray| matches!(first_non_finite(x), Ok(None));
        Box::new(Self {
            inputs: describe(inputs),
            must_be_finite: state.checks_finite && inputs.iter().all(is_finite),
            #[cfg(feature = "tracing")]
            start: std::time::Instant::now(),
        })
    }

    #[cold]
    fn finish(&self, _name: &dyn Display, outputs: &[&NdArray]) -> Result<()> {
        #[cfg(feature = "tracing")]
        tracing::trace!(
            target: "nd4rs::op",
            op = %_name,
            nanoseconds = self.start.elapsed().as_nanos() as u64,
            inputs = %self.inputs,
            outputs = %describe(outputs),
        );
        for output in outputs.iter().filter(|_| self.must_be_finite) {
            if let Some(index) = first_non_finite(output)? {
                bail!(
                    Value,
                    "made {} at {index:?} from {}",
                    output.get::<f64>(&index)?,
                    self.inputs
                );
            }
        }
        Ok(())
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        STATE.set(State { is_inside_op: false, ..STATE.get() });
    }
}

fn describe(arrays: &[&NdArray]) -> String {
    let each: Vec<_> = arrays.iter().map(|x| format!("{} {:?}", x.dtype(), x.shape())).collect();
    if each.is_empty() { "no array".into() } else { each.join(", ") }
}

fn first_non_finite(x: &NdArray) -> Result<Option<Vec<usize>>> {
    if !x.dtype().is_float() {
        return Ok(None);
    }
    let is_finite = x.is_finite()?;
    if is_finite.all(..)?.item()? {
        return Ok(None);
    }
    let flat = is_finite.argmin(..)?.item::<i64>()? as usize;
    let along =
        |axis: usize| flat / x.shape()[axis + 1..].iter().product::<usize>() % x.shape()[axis];
    Ok(Some((0..x.rank()).map(along).collect()))
}

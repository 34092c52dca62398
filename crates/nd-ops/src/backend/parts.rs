//! Giving each thread whole parts of a job, each of which is several ops. What a part makes on the
//! way then stays in the cache of one core.

use std::sync::{Mutex, PoisonError};

use nd_buffer::internal::{alone, for_each_task, threads_for};
use nd_core::Result;

use crate::{Device, debug};

/// How many threads should take the parts of a job of about so many multiply-adds.
pub fn threads_for_parts(device: Device, multiply_adds: f64) -> usize {
    const EACH_NANOSECOND: f64 = 64.0;
    // A GPU has one queue, and ops are watched only on the thread that asked for that.
    match device == Device::CPU && !debug::is_observed() {
        true => threads_for((multiply_adds / EACH_NANOSECOND) as usize),
        false => 1,
    }
}

/// The result of `work` for each part, or the first error. With fewer parts than `threads`, they
/// run one after another, and each op shares out its own work.
pub fn map_parts<P: Send, R: Send>(
    parts: Vec<P>,
    threads: usize,
    work: impl Fn(P) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    if threads == 1 || parts.len() < threads {
        return parts.into_iter().map(work).collect();
    }
    let slots: Vec<_> = parts.into_iter().map(|part| Mutex::new((Some(part), None))).collect();
    for_each_task(slots.len(), threads, |index| {
        let mut slot = slots[index].lock().unwrap_or_else(PoisonError::into_inner);
        slot.1 = slot.0.take().map(|part| alone(|| work(part)));
    });
    let result = |slot: Mutex<_>| slot.into_inner().ok().and_then(|(_, result)| result);
    slots.into_iter().filter_map(result).collect()
}

//! Whether rayon's pool has threads. It has none in a forked child, or if the system refused them.

use std::error::Error;
use std::num::NonZeroUsize;
use std::panic;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Once, mpsc};
use std::time::Duration;

/// How long the first large op waits for a pool that the program started itself.
const PROBE_TIMEOUT: Duration = Duration::from_millis(50);

static START: Once = Once::new();
static WERE_WANTED: AtomicBool = AtomicBool::new(false);
static ARE_RUNNING: AtomicBool = AtomicBool::new(false);
static WERE_LOST_IN_FORK: AtomicBool = AtomicBool::new(false);
static MOST: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Lets each later op use at most so many threads, the caller's included. `None` lifts the limit.
/// The number changes no result but the rounding of a decomposition.
///
/// The threads are rayon's, so there are never more than its pool has: one for each core, unless
/// `RAYON_NUM_THREADS` says otherwise.
pub fn set_threads(most: Option<NonZeroUsize>) {
    MOST.store(most.map_or(usize::MAX, NonZeroUsize::get), Relaxed);
}

/// How many threads can work, the caller included. The first call starts the global pool.
pub(super) fn available() -> usize {
    crate::fork::register_handlers();
    let most = MOST.load(Relaxed);
    if most == 1 || WERE_LOST_IN_FORK.load(Relaxed) {
        return 1;
    }
    if !WERE_WANTED.load(Relaxed) {
        WERE_WANTED.store(true, Relaxed);
    }
    // A caller that is in a pool uses that one.
    if rayon::current_thread_index().is_none() {
        START.call_once(start);
        if !ARE_RUNNING.load(Relaxed) {
            return 1;
        }
    }
    rayon::current_num_threads().min(most)
}

/// Called in the child. If the parent never wanted threads, the child may start its own.
#[cfg(unix)]
pub(crate) fn note_fork() {
    WERE_LOST_IN_FORK.store(WERE_WANTED.load(Relaxed), Relaxed);
}

/// Left to start by itself, rayon would panic when a thread cannot be spawned.
fn start() {
    match rayon::ThreadPoolBuilder::new().build_global() {
        Ok(()) => ARE_RUNNING.store(true, Relaxed),
        // The source is the system's refusal.
        Err(error) if error.source().is_some() => {}
        // The program started the pool, perhaps before a fork or in vain. It counts once it answers.
        Err(_) => {
            let (sender, answer) = mpsc::channel();
            let probe = move || {
                ARE_RUNNING.store(true, Relaxed);
                let _ = sender.send(());
            };
            if panic::catch_unwind(|| rayon::spawn(probe)).is_ok() {
                let _ = answer.recv_timeout(PROBE_TIMEOUT);
            }
        }
    }
}

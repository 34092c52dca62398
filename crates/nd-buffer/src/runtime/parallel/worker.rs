//! A pool thread that helps one caller, and stays awake between that caller's jobs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::job::Job;
use super::spin_until;

/// How long a worker waits for the caller's next job before it returns to the pool.
pub(super) const LINGER: Duration = Duration::from_micros(50);

pub(super) struct Worker {
    thread: usize,
    /// Whether `state` has a job, to be watched without its lock.
    has_job: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    job: Option<Arc<Job>>,
    /// Whether a pool thread is running `serve`, or has been asked to.
    is_active: bool,
}

impl Worker {
    pub(super) fn new(thread: usize) -> Arc<Self> {
        Arc::new(Self { thread, has_job: false.into(), state: Mutex::default() })
    }

    /// Hands over a job, which replaces any that was not picked up. Asks the pool for a thread
    /// unless the worker has one.
    pub(super) fn offer(self: &Arc<Self>, job: &Arc<Job>) {
        let mut state = self.lock();
        state.job = Some(Arc::clone(job));
        let was_active = std::mem::replace(&mut state.is_active, true);
        drop(state);
        self.has_job.store(true, Ordering::Relaxed);
        if !was_active {
            let worker = Arc::clone(self);
            rayon::spawn(move || worker.serve());
        }
    }

    fn serve(&self) {
        // A worker that found no task leaves at once, since the pool may be busy with other work.
        let mut leaves_at = Instant::now();
        loop {
            self.has_job.store(false, Ordering::Relaxed);
            let mut state = self.lock();
            let job = state.job.take();
            if job.is_none() && Instant::now() >= leaves_at {
                state.is_active = false;
                return;
            }
            drop(state);
            if job.is_some_and(|job| job.work(self.thread)) {
                leaves_at = Instant::now() + LINGER;
            }
            spin_until(|| self.has_job.load(Ordering::Relaxed) || Instant::now() >= leaves_at);
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

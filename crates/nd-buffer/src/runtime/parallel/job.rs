//! Numbered tasks that several threads work off.
//!
//! Each thread starts on a share of its own, the same in every job, so that in a chain of ops it finds
//! its part of the data in its cache. Then it takes from the shares of the others.

use std::any::Any;
use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use super::spin_until;

pub(super) type Task<'a> = dyn Fn(usize) + Sync + 'a;

pub(super) struct Job {
    /// Dangles once every task has finished.
    task: *const Task<'static>,
    shares: Box<[Share]>,
    finished: AtomicUsize,
    panics: Mutex<Vec<Box<dyn Any + Send>>>,
}

// SAFETY: the pointer is to a `Sync` closure, and is followed only while that is alive.
unsafe impl Send for Job {}
// SAFETY: as for `Send`.
unsafe impl Sync for Job {}

struct Share {
    next: AtomicUsize,
    end: usize,
    /// Keeps the counters of two threads out of one cache line.
    _gap: [usize; 14],
}

impl Job {
    /// Works as thread 0, after `invite` has told the others, and returns when all tasks are done.
    pub(super) fn run(
        count: usize,
        threads: usize,
        task: &Task<'_>,
        invite: impl FnOnce(&Arc<Self>),
    ) {
        // SAFETY: only the lifetime changes, and `work` says why that is enough.
        let task = unsafe { mem::transmute::<*const Task<'_>, *const Task<'static>>(task) };
        let start = |thread: usize| thread * (count / threads) + thread.min(count % threads);
        let share =
            |thread| Share { next: start(thread).into(), end: start(thread + 1), _gap: [0; _] };
        let shares = (0..threads).map(share).collect();
        let job = Arc::new(Self { task, shares, finished: 0.into(), panics: Mutex::default() });
        job.catching(|| invite(&job));
        job.work(0);
        // What is left is already running on other threads, and is one task long.
        spin_until(|| job.finished.load(Ordering::Acquire) == count);
        let panics = mem::take(&mut *job.panics.lock().unwrap_or_else(PoisonError::into_inner));
        let first = panics.into_iter().next();
        if let Some(payload) = first {
            panic::resume_unwind(payload);
        }
    }

    /// Says whether there was a task left for this thread.
    pub(super) fn work(&self, thread: usize) -> bool {
        let (before, own) = self.shares.split_at(thread);
        let mut finished = 0;
        for share in own.iter().chain(before) {
            while share.next.load(Ordering::Relaxed) < share.end {
                let index = share.next.fetch_add(1, Ordering::Relaxed);
                if index < share.end {
                    // SAFETY: this task is unfinished, so `run` is waiting with the closure alive.
                    self.catching(|| unsafe { (*self.task)(index) });
                    finished += 1;
                }
            }
        }
        self.finished.fetch_add(finished, Ordering::Release);
        finished > 0
    }

    /// Nothing may unwind past the closure while another thread can call it.
    fn catching(&self, action: impl FnOnce()) {
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(action)) {
            // Even dropping a payload can panic, so all are kept until the job is over.
            self.panics.lock().unwrap_or_else(PoisonError::into_inner).push(payload);
        }
    }
}

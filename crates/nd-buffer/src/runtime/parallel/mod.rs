//! Sharing work between the calling thread and rayon's pool.

mod job;
pub(crate) mod thread_pool;
mod worker;

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use self::job::{Job, Task};
use self::worker::{LINGER, Worker};

/// Waking a pool thread takes tens of microseconds, so it is done only for so much work.
const WAKING_NANOSECONDS: usize = 100_000;
/// Handing work to a thread that is still awake takes about one.
const SHARING_NANOSECONDS: usize = 16_000;

thread_local! {
    /// A burst is a series of jobs with no pause between them. This has the length of the current
    /// one in nanoseconds, and the time at which it ends unless another job starts.
    static BURST: Cell<Option<(usize, Instant)>> = const { Cell::new(None) };
    /// The workers of this thread's earlier jobs, which may still be awake.
    static WORKERS: Cell<Vec<Arc<Worker>>> = const { Cell::new(Vec::new()) };
    static IS_ALONE: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` with all of its jobs on this thread, because the other threads have work of their own.
pub fn alone<R>(work: impl FnOnce() -> R) -> R {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_ALONE.set(self.0);
        }
    }
    let _restore = Restore(IS_ALONE.replace(true));
    work()
}

/// How many threads a job deserves, given a guess at its time on one. A short job gets helpers only
/// in a burst of such jobs, and a small one never. All parallel work, faer's too, asks here first,
/// because the answer is 1 where the pool has no threads.
#[inline]
pub fn threads_for(nanoseconds: usize) -> usize {
    if nanoseconds < SHARING_NANOSECONDS || IS_ALONE.get() {
        return 1;
    }
    match extend_burst(nanoseconds) {
        ..WAKING_NANOSECONDS => 1,
        burst => thread_pool::available()
            .min(burst / (WAKING_NANOSECONDS / 2))
            .min(nanoseconds / (SHARING_NANOSECONDS / 2)),
    }
}

/// Adds a job that starts now, and gives the burst's length.
fn extend_burst(nanoseconds: usize) -> usize {
    let now = Instant::now();
    let before = BURST.get().filter(|&(_, end)| now < end).map_or(0, |(length, _)| length);
    let length = before.saturating_add(nanoseconds);
    // A longer job is shared, and `share` notes when it really ends.
    let lasts = Duration::from_nanos(nanoseconds.min(WAKING_NANOSECONDS) as u64);
    BURST.set(Some((length, now + lasts + LINGER)));
    length
}

/// Calls `task` with each number below `count`, on up to `threads` threads, the caller among them.
///
/// Unlike a rayon scope, this never waits for a helper to wake: one that comes late finds no
/// work and leaves.
#[inline]
pub fn for_each_task(count: usize, threads: usize, task: impl Fn(usize) + Sync) {
    match threads.min(count) {
        0 | 1 => (0..count).for_each(task),
        threads => share(count, threads, &task),
    }
}

fn share(count: usize, threads: usize, task: &Task<'_>) {
    // A nested job finds the list empty and makes its own workers, as does a thread that is ending.
    let mut workers = WORKERS.try_with(Cell::take).unwrap_or_default();
    workers.extend((workers.len() + 1..threads).map(Worker::new));
    Job::run(count, threads, task, |job| {
        workers[..threads - 1].iter().for_each(|worker| worker.offer(job));
    });
    let _ = WORKERS.try_with(|kept| kept.set(workers));
    BURST.set(BURST.get().map(|(length, _)| (length, Instant::now() + LINGER)));
}

/// Waits without sleeping until `is_done`, and lets other threads have the core now and then.
fn spin_until(mut is_done: impl FnMut() -> bool) {
    loop {
        for _ in 0..64 {
            if is_done() {
                return;
            }
            std::hint::spin_loop();
        }
        std::thread::yield_now();
    }
}

#[cfg(test)]
mod tests {
    use std::panic::catch_unwind;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    use std::sync::{Barrier, Mutex};

    use super::*;

    fn in_pool(threads: usize, test: impl FnOnce() + Send) {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(test);
    }

    #[test]
    fn each_task_runs_once_whatever_the_threads_and_however_nested() {
        in_pool(5, || {
            for round in 0..600 {
                let (count, threads) = (round % 23, 1 + round % 7);
                let runs: Vec<_> = (0..3 * count).map(|_| AtomicUsize::new(0)).collect();
                for_each_task(count, threads, |outer| {
                    for_each_task(3, 2, |inner| _ = runs[3 * outer + inner].fetch_add(1, Relaxed));
                });
                assert!(runs.iter().all(|runs| runs.load(Relaxed) == 1), "{count} on {threads}");
            }
        });
    }

    #[test]
    fn helpers_come_back_after_any_pause_and_start_on_their_own_share() {
        in_pool(3, || {
            for pause in (0..300).map(|step| LINGER * step / 150) {
                // It opens only when three threads are in the job at once.
                let (barrier, firsts) = (Barrier::new(3), Mutex::new(Vec::new()));
                for_each_task(12, 3, |task| {
                    let mut firsts = firsts.lock().unwrap();
                    if firsts.len() < 3 {
                        firsts.push(task);
                        drop(firsts);
                        barrier.wait();
                    }
                });
                let mut firsts = firsts.into_inner().unwrap();
                firsts.sort_unstable();
                assert_eq!(firsts, [0, 4, 8]);
                let start = Instant::now();
                spin_until(|| start.elapsed() >= pause);
            }
        });
    }

    #[test]
    fn a_panic_reaches_the_caller_after_the_other_tasks() {
        let finished = AtomicUsize::new(0);
        let outcome = catch_unwind(|| {
            for_each_task(40, 4, |task| {
                assert_ne!(task, 25);
                finished.fetch_add(1, Relaxed);
            });
        });
        assert_eq!((outcome.is_err(), finished.into_inner()), (true, 39));
    }

    #[test]
    fn a_payload_that_panics_when_dropped_waits_for_the_other_tasks_too() {
        struct Explosive;
        impl Drop for Explosive {
            fn drop(&mut self) {
                panic!("dropped");
            }
        }
        // With no other thread in the pool, the caller takes the tasks in order.
        in_pool(1, || {
            let finished = AtomicUsize::new(0);
            let outcome = catch_unwind(|| {
                for_each_task(40, 2, |task| match task {
                    0 => panic!("first"),
                    1 => std::panic::panic_any(Explosive),
                    _ => _ = finished.fetch_add(1, Relaxed),
                });
            });
            assert_eq!((outcome.is_err(), finished.into_inner()), (true, 38));
        });
    }
}

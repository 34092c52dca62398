//! Staying usable in the child of a `fork`, which has its parent's memory but only one thread.

/// Has the system tell us of each later fork. It is cheap to call again.
#[cfg(unix)]
pub(crate) fn register_handlers() {
    use std::cell::Cell;
    use std::sync::MutexGuard;
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    use crate::memory::pool::{self, Pool};
    use crate::runtime::parallel::thread_pool;

    // A `Once` would never finish in a child that was forked while another thread ran it.
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    thread_local! {
        /// Held across a fork, since a lock that another thread held would stay locked in the child.
        static POOL: Cell<Option<MutexGuard<'static, Pool>>> = const { Cell::new(None) };
    }
    extern "C" fn before() {
        let _ = POOL.try_with(|held| held.set(Some(pool::lock())));
    }
    extern "C" fn in_parent() {
        let _ = POOL.try_with(Cell::take);
    }
    extern "C" fn in_child() {
        in_parent();
        thread_pool::note_fork();
    }

    if !IS_REGISTERED.load(Relaxed) && !IS_REGISTERED.swap(true, Relaxed) {
        // SAFETY: the handlers are functions without arguments, and none of them unwinds.
        unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
    }
}

#[cfg(not(unix))]
pub(crate) fn register_handlers() {}

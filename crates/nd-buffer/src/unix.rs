//! The system calls that replacing a file needs and `std` lacks. They are here because nd-io has no
//! `unsafe`.

use std::ffi::{CString, c_char, c_int};
use std::fs::File;
use std::os::fd::{FromRawFd, IntoRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicPtr, AtomicU32};
use std::sync::{Mutex, PoisonError};
use std::{io, mem, process, ptr};

/// Closes a file. Dropping it would hide the error by which NFS reports a failed write.
pub fn close(file: File) -> io::Result<()> {
    // SAFETY: the descriptor was the file's own, and nothing uses it again.
    match unsafe { libc::close(file.into_raw_fd()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// A second handle on one of this process's descriptors, which shares its position.
pub fn duplicate(descriptor: RawFd) -> io::Result<File> {
    // SAFETY: the call takes any number, and fails if it is no descriptor.
    match unsafe { libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 3) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the descriptor is new, so it has no other owner.
        copy => Ok(unsafe { File::from_raw_fd(copy) }),
    }
}

const SIGNALS: [c_int; 3] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];

/// Whoever swaps a pointer out of here owns it.
static PATHS: [AtomicPtr<c_char>; 1024] = [const { AtomicPtr::new(ptr::null_mut()) }; 1024];
/// A forked child inherits the paths, and must leave its parent's files alone.
static OWNERS: [AtomicU32; PATHS.len()] = [const { AtomicU32::new(0) }; PATHS.len()];
/// How many guards there are. The handler is installed while there are any.
static GUARDS: Mutex<usize> = Mutex::new(0);

/// While this lives, a signal that ends the process first removes a file.
///
/// A signal that the program ignores or handles itself is left alone, so the program behaves as it
/// would without the guard.
pub struct RemoveOnSignal {
    /// `None` if every slot was taken.
    slot: Option<usize>,
}

impl RemoveOnSignal {
    /// `path` must be absolute, in case the working directory changes.
    pub fn new(path: &Path) -> io::Result<Self> {
        let path = CString::new(path.as_os_str().as_bytes())?;
        let mut guards = GUARDS.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = OWNERS.iter().position(|owner| owner.load(SeqCst) == 0);
        if let Some(slot) = slot {
            OWNERS[slot].store(process::id(), SeqCst);
            PATHS[slot].store(path.into_raw(), SeqCst);
        }
        *guards += 1;
        SIGNALS.into_iter().for_each(|signal| replace_handler(signal, libc::SIG_DFL, handler()));
        Ok(Self { slot })
    }
}

impl Drop for RemoveOnSignal {
    fn drop(&mut self) {
        let mut guards = GUARDS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(slot) = self.slot {
            let path = PATHS[slot].swap(ptr::null_mut(), SeqCst);
            if !path.is_null() {
                // SAFETY: it came from `into_raw`, and the swap made it ours alone.
                drop(unsafe { CString::from_raw(path) });
            }
            OWNERS[slot].store(0, SeqCst);
        }
        *guards -= 1;
        if *guards == 0 {
            SIGNALS
                .into_iter()
                .for_each(|signal| replace_handler(signal, handler(), libc::SIG_DFL));
        }
    }
}

fn handler() -> libc::sighandler_t {
    remove_and_end as extern "C" fn(c_int) as libc::sighandler_t
}

fn handler_of(signal: c_int) -> libc::sighandler_t {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills it.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &raw mut action);
        action.sa_sigaction
    }
}

fn replace_handler(signal: c_int, old: libc::sighandler_t, new: libc::sighandler_t) {
    if handler_of(signal) == old {
        // SAFETY: `new` is the default, or a handler that makes only async-signal-safe calls.
        unsafe { libc::signal(signal, new) };
    }
}

extern "C" fn remove_and_end(signal: c_int) {
    // A handler that the program installed meanwhile may call the one before it.
    if handler_of(signal) != handler() {
        return;
    }
    for (path, owner) in PATHS.iter().zip(&OWNERS) {
        let path = path.swap(ptr::null_mut(), SeqCst);
        if !path.is_null() && owner.load(SeqCst) == process::id() {
            // SAFETY: the swap made the string ours, and it is never freed.
            unsafe { libc::unlink(path) };
        }
    }
    replace_handler(signal, handler(), libc::SIG_DFL);
    // SAFETY: it has no preconditions. The signal arrives when this handler returns.
    unsafe { libc::raise(signal) };
}

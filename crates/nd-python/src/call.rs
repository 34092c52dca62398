//! Calling the library without the GIL, and what reaches Python from there: errors, notices and
//! checks for Ctrl-C.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use nd4rs::{Error, ErrorKind};
use pyo3::exceptions as raise;
use pyo3::prelude::*;

pyo3::import_exception!(nd4rs._errors, NotFoundError);

/// Looking for a signal needs the GIL, which another thread may take 5 ms to give up.
const POLL: Duration = Duration::from_millis(100);

thread_local! {
    static CALL: RefCell<Option<Call>> = const { RefCell::new(None) };
}

/// The call into the library that this thread is in.
struct Call {
    next_poll: Option<Instant>,
    /// What a signal's handler or a callback has raised.
    raised: Option<PyErr>,
    /// Set by the first exception, for work that can wind down by itself.
    winds_down: Option<Arc<AtomicBool>>,
    stops: bool,
}

fn with_call<T>(visit: impl FnOnce(&mut Call) -> T) -> Option<T> {
    CALL.try_with(|call| call.borrow_mut().as_mut().map(visit)).ok()?
}

/// Runs `work` while other Python threads run too.
pub fn call<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> nd4rs::Result<T> + Send,
) -> PyResult<T> {
    let own = Call {
        next_poll: Some(Instant::now() + POLL),
        raised: None,
        winds_down: None,
        stops: false,
    };
    // A callback may call the library again.
    let outer = CALL.replace(Some(own));
    let result = py.detach(|| catch_unwind(AssertUnwindSafe(work)));
    if let Some(raised) = CALL.replace(outer).and_then(|call| call.raised) {
        return Err(raised);
    }
    // pyo3's own exception for a panic would get past `except Exception`.
    let panicked =
        |_| raise::PyRuntimeError::new_err("nd4rs has a bug, of which stderr has details");
    result.map_err(panicked)?.map_err(exception)
}

/// From now on, the first exception only sets `flag`. A second one still stops the call at once.
pub fn wind_down_by(flag: &Arc<AtomicBool>) {
    with_call(|call| _ = call.winds_down.get_or_insert_with(|| flag.clone()));
}

/// Leaves signals for after this call. Their handlers might ask for a lock that it holds.
pub fn defer_signals() {
    with_call(|call| call.next_poll = None);
}

/// Whether this call is going to raise an exception.
pub fn has_raised() -> bool {
    with_call(|call| call.raised.is_some()) == Some(true)
}

/// Runs Python from within a [`call`], which raises any exception when it ends.
pub fn callback<T>(run: impl FnOnce(Python<'_>) -> PyResult<T>) -> Option<T> {
    let mut raised = match Python::try_attach(run)? {
        Ok(value) => return Some(value),
        Err(raised) => Some(raised),
    };
    with_call(|call| {
        call.stops |= call.winds_down.as_ref().is_none_or(|flag| flag.swap(true, Relaxed));
        call.raised = call.raised.take().or(raised.take());
    });
    None
}

/// The library's hook for interrupts.
pub fn should_stop() -> bool {
    let is_due = |call: &mut Call| {
        let now = Instant::now();
        call.next_poll
            .as_mut()
            .filter(|next| now >= **next)
            .map(|next| *next = now + POLL)
            .is_some()
    };
    if with_call(is_due) == Some(true) {
        callback(|py| py.check_signals());
    }
    with_call(|call| call.stops) == Some(true)
}

/// Warns, from within a [`call`], of something that was skipped or assumed.
pub fn notice(text: impl AsRef<str>) {
    callback(|py| {
        // Names come from files, and must not steer a terminal.
        let text = Error::new(ErrorKind::Value, text.as_ref()).to_string();
        py.import("nd4rs._errors")?.call_method1("notify", (text,)).map(drop)
    });
}

/// Python's usual exception for an error of the library.
pub fn exception(error: Error) -> PyErr {
    let text = error.to_string();
    match error.kind() {
        ErrorKind::Index => raise::PyIndexError::new_err(text),
        ErrorKind::DType => raise::PyTypeError::new_err(text),
        ErrorKind::Unsupported => raise::PyNotImplementedError::new_err(text),
        ErrorKind::NotFound => NotFoundError::new_err(text),
        ErrorKind::OutOfMemory => raise::PyMemoryError::new_err(text),
        ErrorKind::Device => raise::PyRuntimeError::new_err(text),
        // The number chooses the subclass, such as `FileNotFoundError`.
        ErrorKind::Io => match error.io_error().map(|it| (it.raw_os_error(), it.kind())) {
            Some((Some(number), _)) if cfg!(unix) => raise::PyOSError::new_err((number, text)),
            Some((_, kind)) => std::io::Error::new(kind, text).into(),
            None => raise::PyOSError::new_err(text),
        },
        _ => raise::PyValueError::new_err(text),
    }
}

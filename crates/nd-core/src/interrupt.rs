//! Letting a host program, such as Python, stop long work.

use std::sync::OnceLock;

use crate::Result;

static HOOK: OnceLock<fn() -> bool> = OnceLock::new();

/// Has long work ask `should_stop` now and then, on whichever thread does it. Only the first hook
/// counts. Some work tries another way after an error, so a yes must last until the call returns.
pub fn set_interrupt_hook(should_stop: fn() -> bool) {
    HOOK.get_or_init(|| should_stop);
}

/// Fails if the host wants this thread's work to stop.
#[inline]
pub fn check_interrupt() -> Result<()> {
    match HOOK.get() {
        Some(should_stop) if should_stop() => Err(crate::error!(Value, "interrupted")),
        _ => Ok(()),
    }
}

//! A progress bar on standard error, which appears only on a terminal and only for long jobs.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::terminal;

const DELAY: Duration = Duration::from_millis(500);
const FRAME: Duration = Duration::from_millis(100);

/// Runs `job`, which adds the bytes that it moves to the bar.
pub fn during<T>(label: &str, total: Option<u64>, job: impl FnOnce(&ProgressBar) -> T) -> T {
    let bar = &ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden());
    if !io::stderr().is_terminal() {
        return job(bar);
    }
    let template = match total {
        Some(_) => "{spinner} {bar:24} {bytes}/{total_bytes} {wide_msg}",
        None => "{spinner} {bytes} {elapsed} {wide_msg}",
    };
    bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
    bar.set_message(terminal::line(label));
    thread::scope(|scope| {
        let (_running, ended) = mpsc::channel::<()>();
        // Without a thread to draw it there is no bar, and the job goes on.
        let _ = thread::Builder::new().spawn_scoped(scope, move || {
            let outlasts = |time| ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
            if outlasts(DELAY) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                while outlasts(FRAME) {
                    bar.tick();
                }
                bar.finish_and_clear();
            }
        });
        job(bar)
    })
}

//! `cargo xtask sanitize`: the tests that drive the `unsafe` code, under AddressSanitizer and
//! LeakSanitizer. It needs x86-64 Linux.

use anyhow::Result;

use crate::{tools, workspace};

/// The `cfg` gives each array an allocation of its exact size, in the place of the pool.
const FLAGS: &str = "--cfg nd4rs_sanitize -Zsanitizer=address";
const TESTS: [&str; 5] = ["buffer", "codec", "ops", "models", "threads"];

pub fn run() -> Result<()> {
    let mut cargo = workspace::pinned_cargo();
    cargo.envs([("RUSTC_BOOTSTRAP", "1"), ("RUSTFLAGS", FLAGS), ("CARGO_INCREMENTAL", "0")]);
    // Tests ask for more memory than there is, and expect an error.
    cargo.env("ASAN_OPTIONS", "allocator_may_return_null=1");
    // With a target named, build scripts and macros go without the flags.
    cargo.args(["test", "--target=x86_64-unknown-linux-gnu", "--target-dir=target/sanitized"]);
    cargo.args(["--workspace", "--features=nd4rs/full", "--no-fail-fast"]);
    tools::run(cargo.args(TESTS.map(|name| format!("--test={name}"))))
}

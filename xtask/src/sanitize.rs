//! `cargo xtask sanitize`: the tests that drive the `unsafe` code, under AddressSanitizer and
//! LeakSanitizer. It needs x86-64 Linux.

use anyhow::Result;

use crate::{tools, workspace};

/// The `cfg` gives each array an allocation of its exact size, in the place of the pool.
const FLAGS: &str = "--cfg nd4rs_sanitize -Zsanitizer=address";
const TESTS: [&str; 5] = ["buffer", "codec", "ops", "models", "threads"];

#[derive(clap::Args)]
pub struct Args {
    /// Run only the tests of nd-buffer and nd-cpu
    #[arg(long)]
    quick: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let mut cargo = workspace::pinned_cargo();
    // `RUSTC_BOOTSTRAP` lets the pinned compiler take the flag, so no nightly one is needed.
    cargo.envs([("RUSTC_BOOTSTRAP", "1"), ("RUSTFLAGS", FLAGS), ("CARGO_INCREMENTAL", "0")]);
    // Tests ask for more memory than there is, and expect an error.
    cargo.env("ASAN_OPTIONS", "allocator_may_return_null=1");
    // With a target named, build scripts and macros go without the flags.
    cargo.args(["test", "--target=x86_64-unknown-linux-gnu", "--target-dir=target/sanitized"]);
    if args.quick {
        cargo.args(["-p", "nd-buffer", "-p", "nd-cpu", "--tests"]);
        cargo.arg("--features=nd-buffer/ndarray,nd-buffer/serde");
    } else {
        cargo.args(["--workspace", "--features=nd4rs/full"]);
        cargo.args(TESTS.map(|name| format!("--test={name}")));
    }
    tools::run(cargo.arg("--no-fail-fast"))
}

//! `cargo xtask platform`: runs the tests of another platform on x86-64 Linux.

use std::process::Command;

use anyhow::Result;

use crate::{files, tools, workspace};

/// QEMU does not follow into a new program, which these start, as the tests of `nd-cli` do. The last
/// would measure the memory that QEMU itself keeps for each thread.
const BEYOND_QEMU: [&str; 7] = [
    "killed_midway",
    "a_signal_that_ends",
    "running_out_of_space",
    "a_memory_cap",
    "forked_child",
    "no_thread_can",
    "memory_stays_flat",
];

#[derive(clap::Args)]
pub struct Args {
    platform: Platform,
    /// Run only the tests whose name contains this
    filter: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Platform {
    /// Linux on AArch64. It needs qemu-user and gcc-aarch64-linux-gnu
    Arm,
    /// Windows on x86-64. It needs Wine 8.13 or later and gcc-mingw-w64-x86-64
    Windows,
}

pub fn run(args: &Args) -> Result<()> {
    let (target, linker, runner) = match args.platform {
        Platform::Arm => (
            "aarch64-unknown-linux-gnu",
            "aarch64-linux-gnu-gcc",
            "qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu",
        ),
        Platform::Windows => ("x86_64-pc-windows-gnu", "x86_64-w64-mingw32-gcc", "wine"),
    };
    tools::run(Command::new("rustup").args(["target", "add", target]))?;
    let mut cargo = workspace::cargo();
    cargo.args(["test", "--workspace", "--exclude=xtask", "--exclude=nd-bench", "--tests"]);
    cargo.args(["--features=nd4rs/full", "--no-fail-fast", "--target", target]);
    // The snapshot tests would ask cargo, which a Windows program cannot do here.
    cargo.env("INSTA_WORKSPACE_ROOT", files::root());
    cargo.arg(format!("--config=target.{target}.linker={linker:?}"));
    cargo.arg(format!("--config=target.{target}.runner={runner:?}"));
    if let Platform::Arm = args.platform {
        // Emulated, the tests would otherwise take over an hour.
        cargo.args(["--config=profile.dev.opt-level=1", "--config=profile.dev.debug=false"]);
        cargo.args(["--exclude=nd-cli", "--"]);
        cargo.args(BEYOND_QEMU.map(|test| format!("--skip={test}")));
    }
    tools::run(cargo.env("WINEDEBUG", "-all").env("CARGO_INCREMENTAL", "0").args(&args.filter))
}

//! Counting what one call of each benchmark network asks of the emulated GPU.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::emulator::Emulator;
use crate::bench::lineup;
use crate::{files, tools};

const RECORD: &str = "xtask/cuda/launches.tsv";
/// The columns after a row's request, with the events of the emulator's log that each counts.
const COUNTS: [&[&str]; 4] = [&["launch"], &["wait"], &["upload", "download"], &["allocate"]];

/// Runs the requests of the record, and compares the counts with it or writes them there.
pub fn check(emulator: &Emulator, program: &Path, bless: bool) -> Result<()> {
    let (temporary, path) = (tempfile::tempdir()?, files::root().join(RECORD));
    let (folder, frozen) = (temporary.path(), lineup::frozen_networks()?);
    super::write_configurations(folder)?;
    for name in files::below(&frozen)? {
        fs::copy(frozen.join(&name), folder.join(name))?;
    }
    let (log, requests) = (folder.join("log"), folder.join("requests"));
    let (recorded, mut counted) = (fs::read_to_string(&path)?, String::new());
    for line in recorded.lines() {
        if line.starts_with('#') {
            counted += &format!("{line}\n");
            continue;
        }
        let request = Vec::from_iter(line.split('\t').take(3));
        fs::write(&requests, request.join(" ") + " 1\n")?;
        fs::write(&log, "")?;
        let mut bench = emulator.around(Command::new(program))?;
        bench
            .arg("cuda")
            .arg(folder)
            .env("ND4RS_BENCH_MODELS", folder)
            .env("ND4RS_EMULATOR_LOG", &log);
        tools::run(bench.stdin(File::open(&requests)?).stdout(Stdio::null()))?;
        // The timed call lies between the last two waits for the whole stream.
        let events = fs::read_to_string(&log)?;
        let call = events.rsplit("wait stream\n").nth(1).context("nothing was timed")?;
        let count = |kinds: &[&str]| {
            call.lines().filter(|event| kinds.iter().any(|kind| event.starts_with(kind))).count()
        };
        let counts = COUNTS.map(|kinds| count(kinds).to_string());
        counted += &format!("{}\t{}\n", request.join("\t"), counts.join("\t"));
    }
    print!("{counted}");
    if bless {
        return Ok(fs::write(path, counted)?);
    }
    ensure!(
        counted == recorded,
        "these are not the counts in {RECORD}; if they are better, add --bless"
    );
    Ok(())
}

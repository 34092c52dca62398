//! Each `nd4rs` command in a code block of the docs runs, and prints what the docs show.

use std::error::Error;
use std::fs;
use std::path::{MAIN_SEPARATOR, Path};
use std::process::Command;

use walkdir::WalkDir;

use crate::support::fixture;

#[test]
fn the_commands_of_the_manual_run() -> Result<(), Box<dyn Error>> {
    let folder = include!("../../../nd4rs/tests/manual/files.rs");
    for entry in WalkDir::new(fixture("")) {
        let source = entry?.into_path();
        let copy = folder.path().join("fixtures").join(source.strip_prefix(fixture(""))?);
        if source.is_dir() { fs::create_dir(copy)? } else { _ = fs::copy(source, copy)? }
    }

    let mut count = 0;
    let pages = fs::read_dir(fixture("../docs"))?.map(|page| page.unwrap().path());
    for page in pages.chain([fixture("../README.md")]) {
        for block in fs::read_to_string(page)?.split("```").skip(1).step_by(2) {
            count += match block.split_once('\n') {
                Some(("sh", script)) => run_script(script, folder.path()),
                Some(("console", transcript)) => {
                    let (line, shown) = transcript.split_once('\n').unwrap();
                    let printed = run(line.trim_start_matches("$ "), folder.path());
                    // The docs show paths as Unix writes them.
                    let [printed, shown] =
                        [&printed, shown].map(|it| it.replace(MAIN_SEPARATOR, "/"));
                    assert_eq!(printed, shown);
                    1
                }
                _ => 0,
            };
        }
    }
    assert!(count >= 15, "only {count} commands were found");
    Ok(())
}

/// Gives the number of commands. Those of cargo are left to `cargo xtask manual`.
fn run_script(script: &str, start: &Path) -> usize {
    let (mut folder, mut count) = (start.to_owned(), 0);
    for line in script.lines().map(|line| line.split('#').next().unwrap().trim()) {
        match line.split_once(' ') {
            Some(("cd", below)) => folder.push(below),
            Some(("cargo", _)) => {}
            None if line.is_empty() => {}
            _ => {
                run(line.split(" > ").next().unwrap(), &folder);
                count += 1;
            }
        }
    }
    count
}

fn run(line: &str, folder: &Path) -> String {
    let arguments = line.strip_prefix("nd4rs ").unwrap_or_else(|| panic!("nothing runs {line:?}"));
    let mut command = Command::new(env!("CARGO_BIN_EXE_nd4rs"));
    let output = command.args(arguments.split_whitespace()).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{line}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

//! `cargo xtask manual`: runs each cargo command in the docs, or finds what else does. The tests run
//! the Rust snippets and the `nd4rs` commands.

use std::fs;

use anyhow::{Result, bail};
use clap::Parser;

use crate::{Step, files, package, tools, workspace};

/// These take from minutes to hours, and are run by hand.
const SLOW: [&str; 2] = ["cargo bench -p nd-bench", "cargo test --release"];

pub fn run() -> Result<()> {
    let ci = fs::read_to_string(files::root().join(".ci/run"))?;
    let docs = files::below(&files::root().join("docs"))?.into_iter();
    let docs = docs.map(|page| files::root().join("docs").join(page));
    for page in docs.chain(["README.md", "fixtures/README.md"].map(|it| files::root().join(it))) {
        for command in commands(&fs::read_to_string(&page)?) {
            let words = command.split(' ').skip(1).filter(|&word| word != "[TARGET]");
            let words = words.map(|word| word.trim_matches(['[', ']']));
            let words: Vec<_> = words.map(|word| if word == "N" { "1" } else { word }).collect();
            match words[0] {
                _ if ci.lines().any(|line| matches!(line.split_once(' '), Some(("step" | "slow", run)) if run == command)) => {}
                _ if [package::INSTALL, package::ADD].contains(&command) => {}
                _ if SLOW.iter().any(|slow| command.starts_with(slow)) => {}
                "xtask" => drop(Step::try_parse_from(words)?),
                "run" | "doc" => {
                    println!("{command}");
                    let words = words.iter().filter(|&&word| word != "--open");
                    tools::output(workspace::cargo().args(words))?;
                }
                _ => bail!("{}: nothing runs `{command}`", page.display()),
            }
        }
    }
    Ok(())
}

/// Those in backticks, and on lines of code blocks.
fn commands(page: &str) -> impl Iterator<Item = &str> {
    let code = page.split('`').skip(1).step_by(2);
    code.flat_map(str::lines).filter(|line| line.starts_with("cargo "))
}

//! The parts of `cargo xtask fixtures` and `interop` that are about word vectors.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use nd_buffer::{Buffer, HostArray};
use nd_core::Order;

use crate::tools::{self, Release};

const RELEASES: [&Release; 4] = [&Release::V091, &Release::Beta3, &Release::Beta6, &Release::M21];
/// The first would make the text a table with a comment, and the next ones are like a header.
const WORDS: [&str; 12] = [
    "#tag", "12", "-0.5", "NaN", "E", "naïve", "猫", "😀", "B64:Y2F0", "a_Az92_b", "a\tb", "\"q\"",
];
/// Only text can hold these.
const PHRASES: [&str; 3] = ["new york", " padded ", "two\r\nlines"];
const SIZE: usize = 3;

/// Has each release write every layout that it has, and answer some queries.
pub fn generate(folder: &Path) -> Result<()> {
    for release in RELEASES {
        let mut java = tools::java(Release::Nlp(release), "words", "WordFixtures", &[])?;
        let name = release.version().trim_start_matches("1.0.0-");
        tools::output(java.env("OMP_NUM_THREADS", "1").arg(folder.join(name)))?;
    }
    Ok(())
}

/// Each release must find our words in our files, with every bit of their values.
pub fn interop() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let files = [("words.vec", [&WORDS[..], &PHRASES].concat()), ("words.bin", WORDS.to_vec())];
    for (name, words) in files {
        let corners = [f32::MAX, f32::MIN_POSITIVE, -7.5e-5];
        let values = corners.into_iter().chain((1..).map(|n| 1.0 / n as f32 - 0.3));
        let values = Vec::from_iter(values.take(words.len() * SIZE));
        let shape = [words.len(), SIZE];
        let vectors = HostArray::from_buffer(Buffer::from_slice(&values)?, shape, Order::C)?;
        let strings = HostArray::from(Buffer::from_strings(words.iter().copied()));
        let (path, answer) = (folder.path().join(name), folder.path().join("answer.json"));
        nd_io::save_all(&path, [("words", strings), ("vectors", vectors)])?;

        let bits = values.chunks(SIZE).map(|row| Vec::from_iter(row.iter().map(|it| it.to_bits())));
        let expected = serde_json::to_value(Vec::from_iter(words.iter().zip(bits)))?;
        for release in RELEASES {
            let mut java = tools::java(Release::Nlp(release), "words", "ReadWords", &[])?;
            let version = release.version();
            tools::output(java.current_dir(folder.path()).args([&path, &answer]).arg(version))?;
            let read: serde_json::Value = serde_json::from_slice(&fs::read(&answer)?)?;
            ensure!(
                read == expected,
                "DL4J {version} reads {name} as\n{read}\nand not\n{expected}"
            );
            println!("DL4J {version} reads the {} words of {name}", words.len());
        }
    }
    Ok(())
}

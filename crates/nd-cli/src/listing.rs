//! `nd4rs info` on several files or a folder: a line for each file.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use nd4rs::data::files_below;
use nd4rs::io::{Format, Reader};
use serde_json::json;

use crate::input::{self, Input};
use crate::reading::Reading;
use crate::{info, terminal};

const UNREADABLE: &str = "unreadable";
/// One very long path must not pad every other line.
const WIDEST_PATH: usize = 60;

pub fn run(
    paths: &[PathBuf],
    reading: &Reading,
    as_json: bool,
    out: &mut impl Write,
) -> Result<()> {
    let below = |path: &PathBuf| match input::is_standard(path) {
        true => vec![(path.clone(), Ok(()))],
        false => files_below(path).collect(),
    };
    // A file was named itself if it is all that its path stands for.
    let files: Vec<_> = (paths.iter())
        .flat_map(|path| {
            below(path).into_iter().map(move |(file, found)| (file == *path, file, found))
        })
        .collect();
    let widths = files.iter().map(|(_, path, _)| terminal::line(path.display()).chars().count());
    let width = widths.max().unwrap_or(0).min(WIDEST_PATH);

    let (mut kinds, mut objects, mut named) = (BTreeMap::new(), Vec::new(), Vec::new());
    for (is_named, path, found) in files {
        let is_file = found.is_ok() && !input::is_standard(&path);
        let summary =
            found.and_then(|()| Input::open(&path, &reading.for_file(&path))?.summary(false));
        let summary = summary.map_err(|error| cause(&error, &path));
        let kind = match &summary {
            Ok(summary) if summary.fault.is_some() => "faulty model",
            Ok(summary) => summary.kind(),
            Err(_) if is_file && is_other_text(&path) => "other text",
            Err(_) => UNREADABLE,
        };
        *kinds.entry(kind).or_insert(0) += 1;
        named.extend(is_named.then_some(summary.is_ok()));
        if as_json {
            let mut object = match &summary {
                Ok(summary) => info::as_json(summary)?,
                Err(cause) => json!({"error": cause}),
            };
            object["path"] = path.to_string_lossy().into();
            objects.push(object);
        } else {
            let gist = summary.map_or_else(terminal::line, terminal::line);
            writeln!(out, "{:width$}  {kind:18}  {gist}", terminal::line(path.display()))?;
            out.flush()?;
        }
    }
    match as_json {
        true => writeln!(out, "{}", terminal::json(&objects.into()))?,
        false => print_counts(kinds, out)?,
    }
    out.flush()?;

    if let Some(path) = paths.iter().find(|it| !input::is_standard(it) && !it.exists()) {
        bail!("{}: there is no such file or folder", input::name(path));
    }
    ensure!(named.is_empty() || named.contains(&true), "none of the named files can be read");
    Ok(())
}

/// Notes and settings hold no arrays, but nothing is wrong with them.
fn is_other_text(path: &Path) -> bool {
    let is_text =
        matches!(Reader::open(path).and_then(|mut it| it.detect()), Ok(Format::Csv | Format::Json));
    is_text && !matches!(Format::from_extension(path), Ok(Format::Csv | Format::Tsv))
}

/// The error without the file's name, which its line starts with.
fn cause(error: &nd4rs::Error, path: &Path) -> String {
    let message = error.to_string();
    message.strip_prefix(&format!("{}: ", path.display())).unwrap_or(&message).into()
}

fn print_counts(kinds: BTreeMap<&str, usize>, out: &mut impl Write) -> Result<()> {
    let total: usize = kinds.values().sum();
    let mut kinds = Vec::from_iter(kinds);
    kinds.sort_by_key(|&(kind, count)| (kind == UNREADABLE, Reverse(count)));
    writeln!(out, "{}{}", if total > 0 { "\n" } else { "" }, terminal::count(total, "file"))?;
    let width = total.to_string().len() + 2;
    Ok(kinds.iter().try_for_each(|(kind, count)| writeln!(out, "{count:width$}  {kind}"))?)
}

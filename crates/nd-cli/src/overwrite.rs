//! Refusing an output that is one of the inputs, unless it loses nothing.

use std::collections::HashMap;
use std::io::Cursor;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use nd4rs::data::DataSource;
use nd4rs::io::zip::Archive;
use nd4rs::io::{Format, Limits, Reader};
use same_file::Handle;

use crate::compare::{self, Tolerance};
use crate::input;

/// Whether the two are one file, by any path, link or redirection.
pub fn is_same_file(input: &Path, output: &Path) -> bool {
    let open = |path: &Path, standard: fn() -> std::io::Result<Handle>| {
        // Opening a named pipe would wait for its other end.
        let handle = match input::is_standard(path) {
            true => standard().ok()?,
            false => path.is_file().then(|| Handle::from_path(path).ok())??,
        };
        handle.as_file().metadata().ok()?.is_file().then_some(handle)
    };
    open(output, Handle::stdout).is_some_and(|output| Some(output) == open(input, Handle::stdin))
}

/// Fails if `output` is one of the `inputs`, or an example in one of their folders.
pub fn check_is_no_input<'a>(
    output: &Path,
    inputs: impl IntoIterator<Item = &'a Path>,
) -> Result<()> {
    let is_output = |path: &Path| is_same_file(path, output);
    for path in inputs {
        let folder = path.canonicalize().ok().filter(|folder| folder.is_dir());
        let is_below =
            folder.zip(output.canonicalize().ok()).is_some_and(|(a, b)| b.starts_with(a));
        let mut source = DataSource::new(path);
        source.demands.is_unlabelled = true;
        let is_example =
            || source.batches().is_ok_and(|it| it.files().any(|file| is_output(&file)));
        ensure!(
            !(is_output(path) || (is_below && is_example())),
            "{}: is an input too, which the results would replace; write to another file",
            output.display()
        );
    }
    Ok(())
}

/// Fails, saying what would be lost, unless `new` holds all that the file at `path` does.
pub fn check_keeps_all(path: &Path, new: &[u8], limits: Limits) -> Result<()> {
    let read = |reader: Reader| reader.limits(limits).all_with_info();
    let (Ok((old_arrays, old)), Ok((new_arrays, kept))) =
        (Reader::open(path).and_then(read), read(Reader::new(new)))
    else {
        bail!("the output may lack some of what it holds");
    };
    ensure!(old.format != Format::Json, "the output would lack any field that is not the array's");
    let is_java = old.format == Format::JavaObject || old.java_class.is_some();
    ensure!(!is_java, "the output would be no Java object");
    ensure!(old.format != Format::Configuration, "the output would not be that text");
    ensure!(old.label_names == kept.label_names, "the output would lack its label names");
    let has_header = old.column_names == kept.column_names;
    let is_kept = |notice: &&String| {
        kept.notices.contains(notice)
            || (has_header && notice.contains(": took column names from "))
    };
    if let Some(notice) = old.notices.iter().find(|notice| !is_kept(notice)) {
        bail!("the output would lack some of it ({notice})");
    }
    let may_round = old.format == Format::WordText && std::fs::read(path)? != new;
    ensure!(!may_round, "the output would lack any digits beyond those of an f32");
    ensure!(old.metadata == kept.metadata, "the output would lack its metadata");
    if let Some(other) = old.others.iter().find(|other| !kept.others.contains(other)) {
        bail!("the output would lack {}", other.name);
    }
    if matches!(old.format, Format::Zip | Format::Npz) {
        check_entries(Archive::open(path)?.limits(limits), new, limits)?;
    }
    let new_arrays: HashMap<_, _> = new_arrays.into_iter().collect();
    for (name, array) in old_arrays {
        let Some(kept) = new_arrays.get(&name) else { bail!("the output would lack array {name}") };
        let (line, differ) =
            compare::arrays(&array.into(), &kept.clone().into(), Tolerance::default())?;
        ensure!(!differ, "array {name} would change ({line})");
    }
    Ok(())
}

/// Other programs find an entry by its name and read it in its format, so both must stay.
fn check_entries(mut old: Archive, new: &[u8], limits: Limits) -> Result<()> {
    let Ok(new) = Archive::new(Cursor::new(new)) else { bail!("the output would be no archive") };
    let mut new = new.limits(limits);
    for name in old.names().map(String::from).collect::<Vec<_>>() {
        let (before, after) = (old.bytes(&name)?, new.bytes(&name).unwrap_or_default());
        let [was, is] = [&before, &after].map(|bytes| Format::detect(bytes).ok());
        let is_same_array = was == is && matches!(was, Some(Format::Binary | Format::Npy));
        ensure!(is_same_array || before == after, "the entry {name} would not stay what it is");
    }
    Ok(())
}

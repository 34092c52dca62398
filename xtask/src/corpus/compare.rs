//! Reads every file with nd-io, and holds the result against `xtask/corpus.tsv`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use nd_buffer::{ByteOrder, HostArray};
use nd_core::ErrorKind;
use nd_io::Reader;
use sha2::{Digest, Sha256};

/// What nd-io only recognises, and `corpus/tensorflow.rs` reads.
const RECOGNISED: [&str; 2] = ["TensorFlow graph", "TensorBoard events"];
const WHOLE_FILE: &str = "-";

struct Row<'a> {
    entry: &'a str,
    outcome: &'a str,
    dtype: &'a str,
    shape: &'a str,
    digest: &'a str,
    note: &'a str,
}

impl Row<'_> {
    /// What nd-io calls the entry.
    fn name(&self) -> &str {
        if self.entry == WHOLE_FILE { "0" } else { self.entry }
    }
}

pub fn run(corpus: &Path) -> Result<()> {
    let table = fs::read_to_string(super::table())?;
    let mut recorded = parse(&table)?;
    let (mut tally, mut faults) = (BTreeMap::<String, usize>::new(), Vec::new());
    for path in super::paths(corpus)? {
        let rows = recorded.remove(&*path).context("not recorded; run again with --record");
        match rows.and_then(|rows| check_file(&corpus.join(&path), &rows)) {
            Ok(outcomes) => {
                outcomes.into_iter().for_each(|line| *tally.entry(line).or_default() += 1)
            }
            Err(fault) => faults.push(format!("{path}: {fault:#}")),
        }
    }
    faults.extend(recorded.keys().map(|path| format!("{path}: recorded, but not in the folder")));
    for (outcome, count) in tally {
        println!("{count:5}  {outcome}");
    }
    ensure!(faults.is_empty(), "{} files differ:\n{}", faults.len(), faults.join("\n"));
    Ok(())
}

fn parse(table: &str) -> Result<BTreeMap<&str, Vec<Row<'_>>>> {
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for line in table.lines().filter(|line| !line.starts_with('#')).skip(1) {
        let [path, entry, outcome, dtype, shape, digest, note] =
            line.split('\t').collect::<Vec<_>>()[..]
        else {
            bail!("a row does not have 7 columns: {line}");
        };
        files.entry(path).or_default().push(Row { entry, outcome, dtype, shape, digest, note });
    }
    Ok(files)
}

/// A line for the summary from each row.
fn check_file(file: &Path, rows: &[Row]) -> Result<Vec<String>> {
    let mut outcomes = Vec::new();
    let load = |row: &Row| match row.entry {
        WHOLE_FILE => nd_io::load(file),
        entry => nd_io::load_entry(file, entry),
    };
    let (mut arrays, mut attributes, mut objects) = (Vec::new(), Vec::new(), Vec::new());
    for row in rows {
        let note = row.note;
        match row.outcome {
            "array" => {
                check_array(&load(row)?, row).with_context(|| row.entry.to_owned())?;
                arrays.push(row);
            }
            "recognised" => {
                ensure!(RECOGNISED.contains(&note), "{note} is skipped");
                let format = Reader::open(file)?.detect()?;
                ensure!(format.description() == note, "{note} is taken for {format}");
                outcomes.push(format!("recognised: {note}"));
            }
            "refused" => {
                let refusal = load(row).err().with_context(|| format!("{note} gave an array"))?;
                let is_named =
                    refusal.kind() == ErrorKind::Unsupported && refusal.to_string().contains(note);
                ensure!(is_named, "{note} is not named in: {refusal}");
                outcomes.push(format!("refused: {note}"));
            }
            // Only the release that wrote them can read them, so their values are not recorded.
            "objects" => {
                let all = nd_io::load_all(file)?;
                ensure!(all.iter().any(|it| is_within(&it.0, row.entry)), "{note} gave no array");
                objects.push(row.entry);
                outcomes.push(format!("arrays load: {note}"));
            }
            "attribute" => {
                check_array(&load(row)?, row).with_context(|| row.entry.to_owned())?;
                attributes.push(row.entry);
                outcomes.push("attributes match: HDF5 file".into());
            }
            "not-array" => outcomes.push(format!("no array: {note}")),
            other => bail!("unknown outcome {other}"),
        }
    }
    if !attributes.is_empty() {
        let listed = Reader::open(file)?.info()?.others;
        let listed: Vec<_> = listed.iter().map(|other| other.name.as_str()).collect();
        ensure!(listed == attributes, "the attributes are {listed:?}, not {attributes:?}");
    }
    if !arrays.is_empty() {
        let format = check_listing(file, &arrays, &objects)?;
        outcomes.extend(arrays.iter().map(|_| format!("arrays match: {format}")));
    }
    Ok(outcomes)
}

/// The headers must list just these arrays, and loading them together must give the same values.
fn check_listing(file: &Path, rows: &[&Row], objects: &[&str]) -> Result<&'static str> {
    let is_recorded = |name: &str| !objects.iter().any(|entry| is_within(name, entry));
    let (mut info, mut loaded) = (Reader::open(file)?.info()?, nd_io::load_all(file)?);
    info.arrays.retain(|array| is_recorded(&array.name));
    loaded.retain(|(name, _)| is_recorded(name));
    let listed: Vec<_> = info.arrays.iter().map(|array| array.name.as_str()).collect();
    let recorded: Vec<_> = rows.iter().map(|row| row.name()).collect();
    ensure!(listed == recorded, "the arrays are {listed:?}, not {recorded:?}");
    for (((_, array), header), row) in loaded.iter().zip(&info.arrays).zip(rows) {
        ensure!(
            (header.dtype, &header.shape[..]) == (array.dtype(), array.shape()),
            "{header:?} is wrong"
        );
        check_array(array, row)?;
    }
    Ok(info.format.description())
}

fn is_within(name: &str, entry: &str) -> bool {
    Path::new(name).starts_with(entry)
}

fn check_array(array: &HostArray, row: &Row) -> Result<()> {
    let digest = digest(array)?;
    ensure!(digest == row.digest, "the values differ from those of {}", row.note);
    let shape = format!("{:?}", array.shape()).replace(' ', "");
    // ND4J's rank-0 empty array loads as an empty vector.
    let recorded = if row.shape == "[]" && array.is_empty() { "[0]" } else { row.shape };
    let dtype = array.dtype().name();
    ensure!(
        (dtype, &*shape) == (row.dtype, recorded),
        "{dtype} {shape}, not {} {recorded}",
        row.dtype
    );
    Ok(())
}

fn digest(array: &HostArray) -> Result<String> {
    let mut hasher = Sha256::new();
    match array.strings() {
        Ok(strings) => strings.for_each(|string| {
            hasher.update((string.len() as u64).to_le_bytes());
            hasher.update(string);
        }),
        Err(_) => array.write_to(&mut hasher, ByteOrder::Little)?,
    }
    Ok(format!("{:x}", hasher.finalize()))
}

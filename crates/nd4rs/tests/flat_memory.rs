//! Ten times the examples take no more memory.
#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use nd4rs::Result;
use nd4rs::prelude::*;

const JOBS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/jobs");

fn peak_megabytes() -> Result<usize> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).expect("Linux has it");
    Ok(line.trim_end_matches("kB").trim().parse::<usize>().expect("it is a number") >> 10)
}

/// Reads the source after `add` has made one part of it, and again after ten.
fn assert_flat(
    source: &DataSource,
    examples: usize,
    mut add: impl FnMut(usize) -> Result<()>,
) -> Result<()> {
    let count =
        || source.batches()?.map(|batch| batch?.data.example_count()).sum::<Result<usize>>();
    add(0)?;
    assert_eq!(count()?, examples);
    let before = peak_megabytes()?;
    (1..10).try_for_each(&mut add)?;
    assert_eq!(count()?, 10 * examples);
    let after = peak_megabytes()?;
    assert!(after < before + 6, "{before} MB, and then {after} MB");
    Ok(())
}

/// Each large source has 16 MB of values or more. The peak is the process's, so this is one test.
#[test]
fn no_source_is_held_whole() -> Result<()> {
    let root = tempfile::tempdir()?;
    let [table, sets, pictures] =
        ["table.csv", "sets", "pictures"].map(|name| root.path().join(name));
    [&sets, &pictures].into_iter().try_for_each(fs::create_dir)?;

    let (mut file, row) = (File::create(&table)?, "0.123456,".repeat(100) + "oak\n");
    assert_flat(&DataSource::new(&table).label(-1), 2000, |_| {
        (0..2000).try_for_each(|_| Ok(file.write_all(row.as_bytes())?))
    })?;

    let data = DataSet::new(NdArray::zeros([100, 2000], DType::F32)?, None);
    assert_flat(&DataSource::new(&sets), 1000, |part| {
        (0..10).try_for_each(|index| data.save(sets.join(format!("{part}-{index}.bin"))))
    })?;

    assert_flat(&DataSource::new(&pictures).picture_channels(4), 40, |part| {
        let copy = |index| {
            fs::copy(
                Path::new(JOBS).join("seven.jpg"),
                pictures.join(format!("{part}-{index}.jpg")),
            )
        };
        (0..40).try_for_each(|index| Ok(copy(index).map(drop)?))
    })
}

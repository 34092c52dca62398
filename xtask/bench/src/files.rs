//! nd4rs on the rows about files and codecs.

use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

use anyhow::Result;
use nd4rs::codec::{CompressedArray, Gzip, Threshold};
use nd4rs::data::WordVectors;
use nd4rs::io::{Format, Writer};
use nd4rs::{Buffer, HostArray, NdArray};
use tempfile::TempDir;

use crate::Job;
use crate::ours::{elements, job};

/// 1% of the operand's values reach it.
const THRESHOLD: f32 = 2.96;

pub(crate) fn prepare(op: &str, a: NdArray) -> Result<Option<Job>> {
    let folder = tempfile::tempdir()?;
    let name = match op {
        "npy_load" => "operand.npy",
        "csv_parse" => "operand.csv",
        _ => "operand.bin",
    };
    let path = move |folder: &TempDir| folder.path().join(name);
    match op {
        "binary_read" | "npy_load" => {
            a.save(path(&folder))?;
            job(move || NdArray::load(path(&folder)))
        }
        "csv_parse" => {
            fs::write(path(&folder), six_decimals(&a)?)?;
            job(move || NdArray::load(path(&folder)))
        }
        "words_text" | "words_binary" => {
            let shared = env::var_os("ND4RS_BENCH_WORDS").map(PathBuf::from);
            let path = shared.as_deref().unwrap_or(folder.path()).join(op);
            let words = Buffer::from_strings((0..a.shape()[0]).map(|row| format!("w{row}")));
            let format = if op == "words_text" { Format::WordText } else { Format::WordBinary };
            let entries = [("words", HostArray::from(words)), ("vectors", a.into())];
            Writer::create(&path).format(format).all(entries)?;
            job(move || {
                let _kept = &folder;
                Ok(WordVectors::load(&path)?.vectors().clone())
            })
        }
        "binary_write" => {
            fs::write(path(&folder), "")?;
            Job::with_reset(
                folder,
                move |folder| Ok(fs::remove_file(path(folder))?),
                move |folder| Ok(a.save(path(folder))?),
                |folder| elements(NdArray::load(path(folder))?),
            )
        }
        "gzip" => Job::new(
            move || Ok(CompressedArray::compress(&a, &Gzip)?),
            |packed| elements(packed.decompress()?),
        ),
        "gunzip" => {
            let packed = CompressedArray::compress(&a, &Gzip)?;
            job(move || packed.decompress().map(NdArray::from))
        }
        "threshold" => Job::with_reset(
            HostArray::from(a.clone()),
            move |x| Ok(a.dup().map(|fresh| *x = fresh.into())?),
            |x| Ok(Threshold::new(THRESHOLD)?.encode(x.view_mut()?).map(drop)?),
            |residual| elements(residual.clone()),
        ),
        _ => Ok(None),
    }
}

fn six_decimals(matrix: &NdArray) -> Result<String> {
    let mut text = String::new();
    for (position, value) in matrix.iter::<f64>()?.enumerate() {
        let ends_row = (position + 1) % matrix.shape()[1] == 0;
        write!(text, "{value:.6}{}", if ends_row { '\n' } else { ',' })?;
    }
    Ok(text)
}

//! What we write is what ND4J, NumPy and safetensors write.

use nd_buffer::HostArray;
use nd_core::{DType, Order};
use nd_io::{Era, Format};

use crate::manifest::{self, Fixture};
use crate::support::{bytes_of, fixture, reader, written};

/// The releases whose headers we write, with their files of these formats.
fn of_eras(formats: &[&str]) -> Vec<(Era, Fixture)> {
    let era = |fixture: Fixture| match fixture.folder.as_str() {
        "nd4j-M2.1" | "nd4j-beta6" => Some((Era::Current, fixture)),
        "nd4j-beta3" => Some((Era::Beta3, fixture)),
        _ => None,
    };
    manifest::of(formats)
        .into_iter()
        .filter(|fixture| fixture.refused.is_none())
        .filter_map(era)
        .collect()
}

fn has_any(fixture: &Fixture, words: &[&str]) -> bool {
    words.iter().any(|word| fixture.file.contains(word))
}

/// The manifest's arrays, laid out in the file's order.
fn expected(fixture: &Fixture) -> Vec<(String, HostArray)> {
    let info = reader(&fixture.bytes()).info().unwrap();
    let laid_out = fixture.arrays.iter().zip(info.arrays);
    laid_out
        .map(|(array, listed)| (listed.name, array.array().dup_in(listed.order).unwrap()))
        .collect()
}

#[test]
fn dense_arrays_match_nd4j() {
    let mut count = 0;
    for (era, fixture) in of_eras(&["binary", "buffer", "binary-serde", "base64"]) {
        // Their strides, buffers or NaN bits are not those of a plain dense array.
        let is_odd = has_any(&fixture, &["permuted", "long-buffer", "empty-rank0", "nonfinite"]);
        if is_odd || fixture.codec.is_some() {
            continue;
        }
        let ours = written(fixture.format.parse().unwrap(), |writer| {
            writer.era(era).all(expected(&fixture))
        });
        assert!(ours == fixture.bytes(), "{}", fixture.label());
        count += 1;
    }
    assert!(count > 130, "{count}");
}

#[test]
fn compressed_arrays_match_nd4j() {
    for (era, fixture) in of_eras(&["binary", "binary-serde"]) {
        // ND4J leaves NOOP's length out, and we do not.
        let Some(codec) = fixture.codec.as_deref().filter(|&codec| codec != "NOOP") else {
            continue;
        };
        let (theirs, format) = (fixture.bytes(), fixture.format.parse().unwrap());
        let packed = reader(&theirs).compressed().unwrap();
        assert!(
            written(format, |writer| writer.era(era).compressed(&packed)) == theirs,
            "{}",
            fixture.label()
        );
        if let Some(input) = fixture.related.iter().find(|related| related.name == "input") {
            let ours = written(format, |writer| {
                writer.era(era).order(packed.order()).codec_named(codec)?.array(&input.array())
            });
            assert!(ours == theirs, "{}", fixture.label());
        }
    }
}

#[test]
fn data_sets_and_normalizers_match_nd4j() {
    for (era, fixture) in of_eras(&["dataset", "multi-dataset", "normalizer"]) {
        if has_any(&fixture, &["metadata", ".ser"]) {
            continue;
        }
        let (theirs, format) = (fixture.bytes(), fixture.format.parse().unwrap());
        let ours = written(format, |writer| match format {
            Format::DataSet => writer.era(era).data_set(&reader(&theirs).data_set()?),
            Format::MultiDataSet => {
                writer.era(era).multi_data_set(&reader(&theirs).multi_data_set()?)
            }
            _ => writer.era(era).normalizer(&reader(&theirs).normalizer()?),
        });
        assert!(ours == theirs, "{}", fixture.label());
    }
}

#[test]
fn npy_matches_numpy() {
    let mut count = 0;
    for fixture in manifest::of(&["npy"]).into_iter().filter(|fixture| fixture.folder == "numpy") {
        if fixture.refused.is_some() || has_any(&fixture, &["big-endian", "version", "bytes"]) {
            continue;
        }
        let order = if fixture.file == "rank3-f.npy" { Order::F } else { Order::C };
        let ours =
            written(Format::Npy, |writer| writer.order(order).array(&fixture.arrays[0].array()));
        assert!(ours == fixture.bytes(), "{}", fixture.label());
        count += 1;
    }
    assert_eq!(count, 20);
}

#[test]
fn safetensors_match_the_package() {
    for name in ["dtypes", "shapes", "no-entries"] {
        let theirs = fixture(&format!("safetensors/{name}.safetensors"));
        assert!(
            written(Format::Safetensors, |writer| writer.all(reader(&theirs).all()?)) == theirs,
            "{name}"
        );
    }
}

#[test]
fn a_flat_array_of_strings_has_the_buffer_of_nd4j() {
    let theirs = fixture("nd4j-M2.1/flat-array/utf8.fb");
    let strings = reader(&theirs).array().unwrap();
    assert_eq!(strings.dtype(), DType::Utf8);
    // The buffer's length, offsets and text.
    assert!(bytes_of(&strings, Format::FlatArray).ends_with(&theirs[32..106]));
}

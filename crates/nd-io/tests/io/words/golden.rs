//! The files of the real DL4J, against what it held in memory.

use nd_io::{Format, Reader};
use serde::Deserialize;

use super::{Rows, detected, rows_of};
use crate::manifest::path;
use crate::support::{fixture, gzipped, reader};

#[derive(Deserialize)]
struct Held {
    words: Vec<String>,
    vectors: Vec<Vec<f32>>,
}

fn held(release: &str) -> Rows {
    let held: Held =
        serde_json::from_slice(&fixture(&format!("words/{release}/expected.json"))).unwrap();
    held.words.into_iter().zip(held.vectors).collect()
}

#[test]
fn every_layout_of_every_release_gives_what_java_held() {
    let ordered = ["table.txt", "sequences.txt", "model.zip", "paragraphs.zip", "arrays.zip"];
    // These are written in the order of a hash table.
    let shuffled = ["bare.txt", "paragraphs.txt", "full.txt"];
    for release in ["0.9.1", "beta3", "beta6", "M2.1"] {
        let is_written =
            |name: &&str| *name != "arrays.zip" || ["beta6", "M2.1"].contains(&release);
        for name in ordered.into_iter().chain(shuffled).filter(is_written) {
            let bytes = fixture(&format!("words/{release}/{name}"));
            for bytes in [gzipped(&bytes), bytes] {
                let (mut rows, mut expected) = (detected(bytes).0, held(release));
                if shuffled.contains(&name) {
                    rows.sort_by(|a, b| a.0.cmp(&b.0));
                    expected.sort_by(|a, b| a.0.cmp(&b.0));
                }
                assert_eq!(rows, expected, "{release}/{name}");
            }
        }
    }
}

#[test]
fn googles_form_loads_with_or_without_line_breaks() {
    let mut expected = held("M2.1");
    expected[5].0 = "new_york".into();
    for name in ["google.bin", "google-unbroken.bin", "google.bin.gz"] {
        let mut reader = Reader::open(path(&format!("words/M2.1/{name}"))).unwrap();
        assert_eq!(reader.detect().unwrap(), Format::WordBinary);
        let read = reader.word_vectors().unwrap();
        assert_eq!((rows_of(&read), read.notices()), (expected.clone(), &[][..]), "{name}");
    }
}

#[test]
fn what_is_left_behind_is_told() {
    let notices = |name: &str| {
        let bytes = fixture(&format!("words/M2.1/{name}"));
        reader(&bytes).word_vectors().unwrap().notices().join("\n")
    };
    for (name, told) in [
        ("table.txt", "skipped the header's count of documents, 3"),
        ("paragraphs.txt", "skipped the marks that make 1 of the words labels"),
        ("sequences.txt", "skipped the marks that make 1 of the words labels"),
        ("full.txt", "skipped what is for training: settings, counts, codes and any syn1"),
        ("model.zip", "skipped syn1.txt: weights for training"),
        ("model.zip", "skipped frequencies.txt: how often each word occurred"),
        ("paragraphs.zip", "skipped labels.txt: which words are labels of documents"),
        ("arrays.zip", "skipped the array syn1.bin"),
    ] {
        assert!(notices(name).lines().any(|line| line == told), "{name}: {}", notices(name));
    }
}

#[test]
fn the_arrays_of_a_zip_keep_their_own_names_too() {
    let bytes = fixture("words/M2.1/arrays.zip");
    let names = reader(&bytes).all().unwrap().into_iter().map(|(name, _)| name);
    assert_eq!(Vec::from_iter(names), ["syn0.bin", "syn1.bin", "words", "vectors"]);
    assert_eq!(reader(&bytes).entry("vectors").unwrap(), reader(&bytes).entry("syn0.bin").unwrap());
}

#[test]
fn a_file_that_is_cut_anywhere_is_an_error() {
    for name in ["table.txt", "google.bin"] {
        let bytes = fixture(&format!("words/M2.1/{name}"));
        // Within the last value, text cannot show that digits are missing.
        for len in 6..bytes.len() - 21 {
            assert!(reader(&bytes[..len]).word_vectors().is_err(), "{name} {len}");
        }
    }
}

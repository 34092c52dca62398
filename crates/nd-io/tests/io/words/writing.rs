//! What is written comes back as it was.

use nd_buffer::{Buffer, HostArray};
use nd_io::words::HostWordVectors;
use nd_io::{Format, Reader, Writer};
use proptest::prelude::*;

use super::{detected, rows_of};
use crate::support::{array, counting, written};

fn strings(words: &[impl AsRef<str>]) -> HostArray {
    Buffer::from_strings(words.iter().map(AsRef::as_ref)).into()
}

fn bytes(format: Format, words: &[impl AsRef<str>], vectors: HostArray) -> Vec<u8> {
    written(format, |writer| writer.all([("words", strings(words)), ("vectors", vectors)]))
}

#[test]
fn the_bytes_are_those_of_word2vec_but_for_words_that_need_base64() {
    let text = bytes(Format::WordText, &["猫", "a b", "B64:", "1"], counting(&[4, 2]));
    let expected = "4 2\n猫 1.0 2.0\nB64:YSBi 3.0 4.0\nB64:QjY0Og== 5.0 6.0\n1 7.0 8.0\n";
    assert_eq!(String::from_utf8(text).unwrap(), expected);
    let binary = bytes(Format::WordBinary, &["B64:"], counting(&[2, 1]).transpose());
    assert_eq!(binary, b"1 2\nB64: \0\0\x80\x3f\0\0\0\x40\n");
}

proptest! {
    #[test]
    fn any_words_come_back_from_text(
        words in prop::collection::vec("(B64:|_Az92_|Y2F0|NA|[ \t\r\n#,;\"EL0-9.\u{feff}\0]|\\PC){0,3}", 1..5),
        size in 1..4usize,
    ) {
        let rows = detected(bytes(Format::WordText, &words, counting(&[words.len(), size]))).0;
        prop_assert_eq!(Vec::from_iter(rows.into_iter().map(|row| row.0)), words);
    }
}

#[test]
fn files_of_many_blocks_come_back_from_each_extension() {
    let words = Vec::from_iter((0..3000).map(|row| format!("w{row}")));
    let vectors =
        array((0..300_000).map(|at| (at as f32).sin() / (1 + at % 999) as f32), [3000, 100]);
    let folder = tempfile::tempdir().unwrap();
    let formats =
        [("vec", Format::WordText), ("txt", Format::WordText), ("bin", Format::WordBinary)];
    for (extension, format) in formats {
        let path = folder.path().join("words").with_extension(extension);
        nd_io::save_all(&path, [("words", &strings(&words)), ("vectors", &vectors)]).unwrap();
        let mut reader = Reader::open(&path).unwrap();
        assert_eq!(reader.detect().unwrap(), format);
        let read = reader.word_vectors().unwrap();
        assert_eq!((read.words(), read.vectors()), (&strings(&words), &vectors));
        assert_eq!(detected(std::fs::read(path).unwrap()).0, rows_of(&read));
    }
}

#[test]
fn what_would_be_lost_is_refused_before_anything_is_written() {
    let refusal = |format, word: &str, vectors, extra: Option<HostArray>| {
        let arrays = [("words", strings(&[word])), ("vectors", vectors)];
        let (arrays, mut out) =
            (arrays.into_iter().chain(extra.map(|it| ("syn1", it))), Vec::new());
        let error = Writer::new(&mut out, format).all(arrays).unwrap_err();
        assert_eq!(out, b"");
        error.to_string()
    };
    let row = || counting(&[1, 2]);
    for (message, part) in [
        (
            refusal(Format::WordBinary, "new york", row(), None),
            r#"cannot hold the word "new york""#,
        ),
        (refusal(Format::WordText, "a", row(), Some(row())), "holds only words and vectors"),
        (refusal(Format::WordText, "a", counting(&[2, 2]), None), "a row of values each"),
        (refusal(Format::WordText, "a", array([1e39], [1, 1]), None), "1e39 does not fit"),
        (refusal(Format::WordText, "a", array([0.1f64], [1, 1]), None), "rounds 0.1;"),
    ] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn a_further_array_is_dropped_only_by_a_search() {
    let vectors = array([0.5f64, f64::NAN], [1, 2]);
    let arrays = [("words", strings(&["a"])), ("vectors", vectors), ("counts", counting(&[1]))];
    assert!(HostWordVectors::from_entries(arrays[..2].to_vec()).is_ok());
    let error = HostWordVectors::from_entries(arrays.clone()).unwrap_err().to_string();
    assert!(error.contains("no place for the array counts"), "{error}");
    let mut npz = Vec::new();
    Writer::new(&mut npz, Format::Npz).all(arrays).unwrap();
    assert!(Reader::new(&npz[..]).word_vectors().is_ok());
}

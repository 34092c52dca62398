//! Files as people have them, tables that resemble them, and bad ones.

use std::io::{Cursor, Write};

use nd_buffer::Buffer;
use nd_core::ErrorKind;
use nd_io::{Format, Reader};

use super::{Rows, detected, rows_of};
use crate::support::{array, reader};

const PETS: &str = "cat 0.5 -1.25 2\ndog 0.25 0 -3\n";

fn pets() -> Rows {
    vec![("cat".into(), vec![0.5, -1.25, 2.0]), ("dog".into(), vec![0.25, 0.0, -3.0])]
}

fn zipped(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn the_spelling_of_text_has_no_effect() {
    let utf16 = format!("\u{feff}{PETS}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        PETS.into(),
        PETS.trim_end().into(),
        format!("2 3\n{PETS}").replace('\n', " \r\n"),
        format!("\u{feff}2 3 0\n\n{PETS}\n\n").replace(' ', "  "),
        format!("2 3\n{}", PETS.replace(' ', "\t")),
        "B64:Y2F0 5E-1 -1.25 +2.0\rB64:ZG9n .25 0 \u{2212}3\r".into(),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(detected(&bytes), (pets(), vec![]), "{}", bytes.escape_ascii());
    }
}

#[test]
fn a_wrong_count_is_told_and_costs_no_memory() {
    for count in [1, 3, u64::MAX] {
        let text = format!("{count} 3\n{PETS}").into_bytes();
        let mut binary = format!("{count} 3\n").into_bytes();
        for (word, row) in pets() {
            binary.extend(
                format!("{word} ").bytes().chain(row.iter().flat_map(|it| it.to_le_bytes())),
            );
        }
        for bytes in [text, binary] {
            let read = Reader::from_buffer(Buffer::from_vec(bytes)).unwrap().word_vectors();
            if count > 2 {
                assert_eq!(read.unwrap_err().kind(), ErrorKind::Truncated);
                continue;
            }
            let read = read.unwrap();
            let told = format!("the header counts {count} words, but there are 2");
            assert_eq!((rows_of(&read), read.notices()), (pets(), &[told][..]));
        }
    }
}

#[test]
fn words_that_are_not_utf8_stay_different() {
    let (rows, notices) = detected(b"caf\xe9 1 2\n\xc3\xa9\xe8 3 4\n");
    // As Python's `backslashreplace` has them.
    assert_eq!(rows, [(r"caf\xe9".into(), vec![1.0, 2.0]), (r"é\xe8".into(), vec![3.0, 4.0])]);
    assert_eq!(notices, ["escaped the bytes that are not UTF-8 in 2 of the words"]);
}

#[test]
fn a_word_may_have_spaces_in_text_but_not_in_binary() {
    let (rows, notices) = detected("the 1 2\nof 3 4\n. . . 5 6\nat a@b.c -7 8\n");
    assert_eq!(rows[2..], [(". . .".into(), vec![5.0, 6.0]), ("at a@b.c".into(), vec![-7.0, 8.0])]);
    assert!(notices[0].starts_with(r#"line 3: took ". . ." for one word"#), "{notices:?}");

    let values = [0.1f32, -0.2].map(f32::to_le_bytes).concat();
    let binary = [b"2 2\nnew york ", &values[..], b"cat ", &values].concat();
    let error = reader(&binary).word_vectors().unwrap_err().to_string();
    assert!(error.ends_with(r#""new" has a space, which this form cannot hold"#), "{error}");
}

#[test]
fn the_words_e_and_l_are_not_marks() {
    assert_eq!(detected("E 1 2\nL 3 4\nM 5 6\n").0[1], ("L".into(), vec![3.0, 4.0]));
    assert_eq!(detected("E 7 1 2\nL b 3 4\nE c 5 6\n").0[0], ("7".into(), vec![1.0, 2.0]));
}

#[test]
fn tables_stay_tables() {
    let comments = "# 1 2 3\n".repeat(600) + "1 2\n";
    for (text, shape) in [
        ("2 2 0\n1 5 6\n2 7 8\n", [3, 3]),
        ("2 1\n7 0.5\n8 1.5\n", [3, 2]),
        ("a b c\ncat 1 2 3\ndog 4 5 6\n", [2, 3]),
        ("\"a\" \"b\"\n\"x\" 1 2\n", [1, 2]),
        ("Orchard 7\n1 2 3 4\n", [1, 4]),
        ("NA 1 2\nNA 3 4\n", [2, 3]),
        ("2 3\n#a 1 2 3\n", [1, 2]),
        (&comments, [1, 2]),
        (&format!("NA{}\n", " 0.5".repeat(700)).repeat(2), [2, 701]),
    ] {
        let info = reader(text.as_bytes()).info().unwrap();
        assert_eq!((info.format, &info.arrays[0].shape[..]), (Format::Csv, &shape[..]), "{text}");
    }
    // Neither does a faulty table become word vectors.
    for text in ["1 2 3\n4 5 6\nx 7 8\n", "1 2 3\n0.1 0.2 0.3\n0.4 0.5 0.6\n", "cat\t1\t2\n"] {
        assert_eq!(Format::detect(text.as_bytes()).unwrap(), Format::Csv, "{text}");
    }
    let columns = nd_io::delimited::Options::new().columns(["1", "3"]).header(false);
    let table = reader(PETS.as_bytes()).delimited(columns).array().unwrap();
    assert_eq!(table, array([0.5, 2.0, 0.25, -3.0], [2, 2]));
}

#[test]
fn the_caller_settles_what_could_be_a_table() {
    let expected = [("1".into(), vec![5.0, 6.0]), ("2".into(), vec![7.0, 8.0])];
    for text in ["2 2 0\n1 5 6\n2 7 8\n", "1 5 6\n2 7 8\n"] {
        assert_eq!(rows_of(&reader(text.as_bytes()).word_vectors().unwrap()), expected);
        let vectors = reader(text.as_bytes()).format(Format::WordText).entry("vectors");
        assert_eq!(vectors.unwrap(), array([5f32, 6.0, 7.0, 8.0], [2, 2]));
    }
}

#[test]
fn a_first_line_may_be_longer_than_what_detection_sees() {
    let line = format!("the{}\n", " -1.25E-3".repeat(1000));
    for text in [line.repeat(2), format!("2 1000\n{line}{line}")] {
        assert_eq!(detected(text).0, vec![("the".into(), vec![-1.25e-3; 1000]); 2]);
    }
}

#[test]
fn zipped_files_load_unless_the_zip_has_arrays() {
    let pets_text = PETS.as_bytes();
    let old = zipped(&[("model/syn0.txt", pets_text), ("model/codes.txt", b"cat 0 1\ndog 1 0\n")]);
    assert_eq!(detected(old).0, pets());
    assert_eq!(detected(zipped(&[("README", b"Two pets"), ("pets.vec", pets_text)])).0, pets());

    let several = zipped(&[("a.txt", b"ant 1 2\n"), ("b.txt", pets_text)]);
    assert_eq!(reader(&several).entry("b.txt/vectors").unwrap().shape(), [2, 3]);
    assert_eq!(reader(&several).info().unwrap().arrays.len(), 4);

    let beside = zipped(&[("notes.txt", pets_text), ("x.csv", b"1,2\n")]);
    assert_eq!(reader(&beside).array().unwrap(), array([1.0, 2.0], [1, 2]));

    let damaged = zipped(&[("syn0.txt", b"cat 1 2\ndog 1 x\n")]);
    let message = r#"syn0.txt: line 2: "x" is not a number"#;
    assert_eq!(reader(&damaged).all().unwrap_err().to_string(), message);
    assert_eq!(reader(&damaged).info().unwrap().others[0].reason, message);
}

#[test]
fn faults_are_named_with_their_place() {
    let late = "a 1 2\n".repeat(500_000) + "b 1 2x\n";
    let cases: [(&[u8], &str); 11] = [
        (b"a 1 2\n\nb 1\n", r#"line 3: the vector of "b" has the length 1, not 2"#),
        (b"a 1 2\nb 1.000\n", r#"line 2: the vector of "b" has the length 1, not 2"#),
        (b"2 2\na 1 2\nb 1 2 3\n", r#"line 3: the vector of "b" has the length 3, not 2"#),
        (b"a 1 2\nb 1,5 2\n", r#"line 2: "1,5" is not a number"#),
        (b"a 1 1e39\n", r#"line 1: "1e39" does not fit f32"#),
        (b"a\nb\n", "line 1: the words have no values"),
        (
            b"1 99999999999999\na 1\n",
            r#"line 2: the vector of "a" has the length 1, not 99999999999999"#,
        ),
        (b"E a 1\nE b 2\nE c 3\nX d 4\n", r#"line 4: it starts with "X", not E or L"#),
        (late.as_bytes(), r#"line 500001: "2x" is not a number"#),
        (
            b"1 9999999999999999999\na \0\0\0\0",
            "byte 22: the input ends within word 1 or its values",
        ),
        (
            b"2 1\na \0\0\0\0\0\0\0\0\nb \0\0\0\0",
            "byte 10: word 2 has a line break, so vectors may not have 1 values",
        ),
    ];
    for (bytes, message) in cases {
        assert_eq!(reader(bytes).word_vectors().unwrap_err().to_string(), message);
    }
}

//! The text that real releases of ND4J wrote.

use nd_core::DType;
use nd_io::json::Form;
use nd_io::{delimited, json, txt};

use super::written;
use crate::manifest::{self, assert_same};

#[test]
fn txt_reads_as_its_writers_dtype_and_as_f64_where_that_is_exact() {
    for fixture in manifest::of(&["txt"]) {
        let (bytes, expected) = (fixture.bytes(), fixture.arrays[0].array());
        let typed = txt::Options::new().dtype(expected.dtype()).read(&bytes[..]).unwrap();
        assert_same(&typed, &expected, &fixture.label());
        let signed = expected.to_vec::<i64>().unwrap_or_default().into_iter().map(i128::from);
        let unsigned = expected.to_vec::<u64>().unwrap_or_default().into_iter().map(i128::from);
        let needs_integers = signed.chain(unsigned).any(|value| value as f64 as i128 != value);
        let wide = if needs_integers { expected } else { expected.cast(DType::F64).unwrap() };
        assert_same(&txt::read(&bytes[..]).unwrap(), &wide, &fixture.label());
    }
}

#[test]
fn txt_is_laid_out_as_nd4j_lays_it_out() {
    let names = ["thousands", "row", "column", "one-by-one", "rank3-f", "unit-axes", "scalar"];
    for name in names.into_iter().chain(["vector", "empty", "nonfinite"]) {
        let theirs = std::fs::read_to_string(manifest::path(&format!("nd4j-M2.1/txt/{name}.txt")));
        let theirs = theirs.unwrap();
        let array = txt::read(theirs.as_bytes()).unwrap();
        assert_eq!(written(|out| txt::write(out, &array)), theirs, "{name}");
    }
}

#[test]
fn every_json_form_reads() {
    for fixture in manifest::of(&["json-base64", "json-text", "json-vector", "json-row"]) {
        let array = json::read(&fixture.bytes()[..]).unwrap();
        assert_same(&array, &fixture.arrays[0].array(), &fixture.label());
    }
}

#[test]
fn json_has_the_keys_and_values_that_nd4j_writes() {
    let cases = [
        ("nd4j-M2.1/json/text-i64.json", Form::Text),
        ("nd4j-M2.1/json/text-bool.json", Form::Text),
        ("nd4j-M2.1/json/text-utf8.json", Form::Text),
        ("nd4j-M2.1/json/text-scalar.json", Form::Text),
        ("nd4j-M2.1/json/text-nonfinite.json", Form::Text),
        ("nd4j-M2.1/json/row.json", Form::Row),
        ("nd4j-0.9.1/json/vector-c.json", Form::Vector),
    ];
    for (name, form) in cases {
        let theirs = std::fs::read_to_string(manifest::path(name)).unwrap();
        let array = json::read(theirs.as_bytes()).unwrap();
        let ours = written(|out| json::Options::new().form(form).write(out, &array));
        let parsed = |text| serde_json::from_str::<serde_json::Value>(text).unwrap();
        assert_eq!(parsed(&ours), parsed(&theirs), "{name}");
    }
}

#[test]
fn delimited_text_reads_with_nothing_to_note() {
    for fixture in manifest::of(&["delimited"]) {
        let table = delimited::read(&fixture.bytes()[..]).unwrap();
        assert_same(&table.array, &fixture.arrays[0].array(), &fixture.label());
        assert!(table.notices.is_empty(), "{}: {:?}", fixture.label(), table.notices);
    }
}

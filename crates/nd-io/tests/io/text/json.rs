//! The Jackson forms, rearranged and damaged.

use insta::assert_snapshot;
use nd_buffer::{Buffer, HostArray};
use nd_core::ErrorKind;
use nd_io::json::Form;
use nd_io::{Limits, json};

use super::{array, errors, written};

#[test]
fn key_order_white_space_and_a_bom_change_nothing() {
    let text =
        "\u{feff}{\r\n \"data\" : [ 1, 2.0 ],\r\n \"shape\": [2], \"dataType\": \"INT\"\r\n}\r\n";
    assert_eq!(json::read(text.as_bytes()).unwrap(), array(&[1i32, 2], &[2]));
}

#[test]
fn a_vector_is_read_through_its_strides_and_offset() {
    let text =
        r#"{"dataBuffer":[9,1,3,2,4],"shapeField":[2,2],"strideField":[1,2],"offsetField":1}"#;
    assert_eq!(json::read(text.as_bytes()).unwrap(), array(&[1.0, 2.0, 3.0, 4.0], &[2, 2]));
}

#[test]
fn strings_scalars_and_empty_arrays_come_back() {
    let strings = HostArray::from(Buffer::from_strings(["", "é\"\\\n[", "NaN"]));
    for original in [strings, array(&[7u8], &[]), array::<f32>(&[], &[0, 3])] {
        let text = written(|out| json::write(out, &original));
        assert_eq!(json::read(text.as_bytes()).unwrap(), original);
    }
}

#[test]
fn faults_are_named() {
    let texts = [
        r#"{"dataType":"UINT32","shape":[2],"data":[]}"#,
        r#"{"dataType":"FLOAT","shape":[1099511627776],"data":[1]}"#,
        r#"{"dataType":"FLOAT","shape":[3],"data":[1,"x",3]}"#,
        r#"{"dataType":"FLOAT","shape":[1,2],"data":[[1,2]]}"#,
        r#"{"dataType":"BYTE","shape":[1],"data":[128]}"#,
        r#"{"dataType":"COMPLEX","shape":[1],"data":[1]}"#,
        r#"{"dataType":"FLOAT","shape":[2],"data":[1,"#,
        r#"{"dataBuffer":[1],"shapeField":[1099511627776],"strideField":[0]}"#,
        r#"{"dataBuffer":[1,2],"shapeField":[2],"strideField":[2]}"#,
        r#"{"dataBuffer":[1,2],"shapeField":[1],"strideField":[2],"typeField":"complex"}"#,
        r#"{"array":"!"}"#,
        r#"{"confs":[]}"#,
        "[1] [2]",
    ];
    assert_snapshot!(errors(texts.map(|text| json::read(text.as_bytes()))), @r#"
    ND4J left out the values, as it does for UINT32; save it in binary instead (Format)
    the shape [1099511627776] has 1099511627776 values, but 1 are present (Format)
    data: item 1: "x" is not a number (Format)
    data: item 0: "[1,2]" is not a number (Format)
    data: item 0: "128" does not fit i8 (Value)
    unknown dataType "COMPLEX" (Unsupported)
    the JSON ends early, on line 1 (Truncated)
    1 values cannot fill the shape [1099511627776] (Format)
    shape [2] with strides [2] overruns its 2 elements (Shape)
    the array is "complex", not real (Unsupported)
    array: invalid base64: Invalid symbol 33, offset 0. (Format)
    this JSON is no ND4J array, which has the key array; or dataType, shape and data; or dataBuffer, shapeField and strideField (Format)
    invalid JSON: trailing characters at line 1 column 5 (Format)
    "#);
    let row = json::Options::new().form(Form::Row);
    let strings = HostArray::from(Buffer::from_strings(["a"]));
    let unwritable = [array(&[0u8; 4], &[2, 2]), strings];
    assert_snapshot!(errors(unwritable.map(|array| row.write(Vec::new(), &array))), @r#"
    a bare list holds a vector, not the shape [2, 2] (Shape)
    only the text form of JSON can hold strings (DType)
    "#);
}

#[test]
fn limits_hold_in_every_form() {
    let error = json::read("[".repeat(1 << 20).as_bytes()).unwrap_err();
    assert_eq!(error.to_string(), "brackets nest deeper than the limit of 128");
    let mut limits = Limits::default();
    limits.rank = 2;
    for form in [Form::Text, Form::Base64, Form::Vector] {
        let options = json::Options::new().form(form).limits(limits);
        let text = written(|out| options.write(out, &array(&[1.0], &[1, 1, 1])));
        assert_eq!(options.read(text.as_bytes()).unwrap_err().kind(), ErrorKind::Limit);
    }
}

//! The serde representation, in a text format and a binary one.

use insta::assert_snapshot;
use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, Order, s};

use crate::{bits, noise, vector};

fn through_both(array: &HostArray) -> [HostArray; 2] {
    let json = serde_json::from_str(&serde_json::to_string(array).unwrap()).unwrap();
    [json, postcard::from_bytes(&postcard::to_allocvec(array).unwrap()).unwrap()]
}

#[test]
fn every_bit_comes_back() {
    let matrix = vector(&noise(6)).reshape_in([2, 3], Order::C).unwrap();
    let mut arrays = vec![
        vector(&[f64::from_bits(0xfff8_0000_0000_0123), f64::INFINITY, -0.0, 5e-324]),
        vector(&[u64::MAX, (1 << 53) + 1]),
        matrix.slice(s![0, 0]).unwrap(),
        matrix.slice(s![..0]).unwrap(),
    ];
    arrays.extend(DType::ELEMENTS.iter().map(|&dtype| matrix.transpose().cast(dtype).unwrap()));
    for array in &arrays {
        for back in through_both(array) {
            assert_eq!((back.dtype(), back.shape()), (array.dtype(), array.shape()));
            assert_eq!(bits(&back), bits(array));
        }
    }
    let strings = HostArray::from(Buffer::from_strings(["", "é\"\n"]));
    assert_eq!(through_both(&strings), [strings.clone(), strings]);
}

#[test]
fn the_representation_is_fixed() {
    let buffer = Buffer::from_vec(vec![1i16, -2]);
    let json = r#"{"dtype":"i16","data":{"bytes":"AQD+/w=="}}"#;
    assert_eq!(serde_json::to_string(&buffer).unwrap(), json);
    assert_eq!(serde_json::from_str::<Buffer>(json).unwrap(), buffer);
    let binary = postcard::to_allocvec(&HostArray::from(buffer)).unwrap();
    assert_eq!(binary, b"\x03i16\x01\x02\0\x04\x01\0\xfe\xff");
    for end in 0..binary.len() {
        assert!(postcard::from_bytes::<HostArray>(&binary[..end]).is_err());
    }
    let reordered = r#"{"data":{"strings":["a"]},"shape":[],"dtype":"utf8"}"#;
    assert_eq!(serde_json::from_str::<HostArray>(reordered).unwrap().rank(), 0);
}

#[test]
fn bad_input_is_named() {
    let errors = [
        r#"{"dtype":"u8","shape":[1099511627776],"data":{"bytes":"AQ=="}}"#,
        r#"{"dtype":"u8","shape":[18446744073709551615],"data":{"bytes":"AQ=="}}"#,
        r#"{"dtype":"f32","shape":[1],"data":{"bytes":"AQ=="}}"#,
        r#"{"dtype":"bool","shape":[1],"data":{"bytes":"Ag=="}}"#,
        r#"{"dtype":"u8","shape":[1],"data":{"bytes":"A?=="}}"#,
        r#"{"dtype":"u8","shape":[1],"data":{"strings":["1"]}}"#,
        r#"{"dtype":"utf8","shape":[1],"data":{"bytes":"AQ=="}}"#,
    ]
    .map(|json| serde_json::from_str::<HostArray>(json).unwrap_err().to_string());
    assert_snapshot!(errors.join("\n"), @r"
    1 elements do not make the shape [1099511627776]
    shape [18446744073709551615] has too many elements to address
    1 bytes are not a whole number of f32 values
    bool number 0 is the byte 2, not 0 or 1
    base64: Invalid symbol 63, offset 1. at line 1 column 48
    u8 data must be bytes, not strings
    strings have no fixed-width bytes
    ");
}

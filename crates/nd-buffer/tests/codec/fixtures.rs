//! The payloads and words that real releases of ND4J wrote.

use std::fs;
use std::path::Path;

use nd_buffer::codec::{self, Bitmap, CompressedArray, Threshold, decode_into};
use nd_buffer::{Buffer, ByteOrder, HostArray};
use nd_core::{DType, Layout, Order, Scalar};
use serde_json::Value;

use crate::bits;

/// The manifest entry and bytes of each file in this subfolder of any release.
fn files_in(subfolder: &str) -> Vec<(Value, Vec<u8>)> {
    let mut files = Vec::new();
    for release in ["0.9.1", "beta3", "beta6", "M2.1"] {
        let folder =
            Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../fixtures/nd4j-{release}"));
        let manifest = fs::read(folder.join("manifest.json")).unwrap();
        for entry in serde_json::from_slice::<Vec<Value>>(&manifest).unwrap() {
            let file = entry["file"].as_str().unwrap();
            if file.starts_with(subfolder) {
                let bytes = fs::read(folder.join(file)).unwrap();
                files.push((entry, bytes));
            }
        }
    }
    files
}

fn array_of(listed: &Value) -> HostArray {
    let dtype: DType = listed["dtype"].as_str().unwrap().parse().unwrap();
    let values = listed["values"].as_array().unwrap();
    let mut buffer = Buffer::zeros(values.len(), dtype).unwrap();
    for (index, text) in values.iter().map(|value| value.as_str().unwrap()).enumerate() {
        let value = match dtype {
            DType::Bool => Scalar::Bool(text == "true"),
            _ if dtype.is_float() => Scalar::Float(text.parse().unwrap()),
            _ => Scalar::Int(text.parse().unwrap()),
        };
        buffer.set(index, value).unwrap();
    }
    let shape: Vec<usize> = serde_json::from_value(listed["shape"].clone()).unwrap();
    HostArray::from_buffer(buffer, &shape[..], Order::C).unwrap()
}

fn related(entry: &Value, name: &str) -> HostArray {
    array_of(entry["related"].as_array().unwrap().iter().find(|a| a["name"] == name).unwrap())
}

#[test]
fn payloads_decompress_and_all_but_gzip_are_reproduced() {
    let files = files_in("codec/");
    assert!(files.len() >= 90);
    for (entry, bytes) in files {
        let (name, expected) = (entry["codec"].as_str().unwrap(), array_of(&entry["arrays"][0]));
        let find = |text: &[u8]| bytes.windows(text.len()).position(|window| window == text);
        // The shape buffer ends in its order; three sizes, and lately a dtype, precede the payload.
        let is_typed = find(b"MIXED_DATA_TYPES").is_some();
        let tag = find(b"\0\x0aCOMPRESSED").unwrap();
        let is_column_major = bytes[tag - if is_typed { 27 } else { 14 }] == b'f';
        let order = if is_column_major { Order::F } else { Order::C };
        let payload = &bytes[tag + 14 + name.len() + if is_typed { 28 } else { 24 }..];

        let (copy, dtype) = (Buffer::from_slice(payload).unwrap(), expected.dtype());
        let layout = Layout::dense(expected.shape(), order).unwrap();
        let packed = match is_typed {
            true => CompressedArray::from_parts(name, copy, layout, dtype),
            false => CompressedArray::from_untyped_parts(name, copy, layout, dtype.size()),
        };
        let unpacked = packed.unwrap().decompress().unwrap();
        // As text, which keeps the sign of zero but not the bits of a NaN.
        let text =
            |array: &HostArray| format!("{:?}", array.cast(DType::F64).unwrap().to_vec::<f64>());
        assert_eq!(
            (unpacked.dtype(), text(&unpacked)),
            (dtype, text(&expected)),
            "{}",
            entry["file"]
        );

        let codec = codec::find(name).unwrap();
        assert!(!codec.is_lossless() || bits(&unpacked) == bits(&expected));
        let input = if codec.is_lossless() { expected } else { related(&entry, "input") };
        let ours = CompressedArray::compress(&input.dup_in(order).unwrap(), codec).unwrap();
        assert_eq!((ours.order(), ours.shape(), ours.dtype()), (order, input.shape(), dtype));
        if name != "GZIP" {
            assert_eq!(ours.payload(), payload, "{}", entry["file"]);
        }
    }
}

#[test]
fn gradient_words_residuals_and_updates_are_nd4js_in_either_order() {
    let files = files_in("gradient/");
    assert!(files.len() >= 11);
    for ((entry, bytes), order) in files.iter().flat_map(|f| [(f, Order::C), (f, Order::F)]) {
        let (params, file) = (&entry["params"], &entry["file"]);
        let count = array_of(&entry["arrays"][0]).len();
        let words = &bytes[bytes.len() - 4 * count..];
        let words: HostArray =
            Buffer::read_from(words, count, DType::I32, ByteOrder::Big).unwrap().into();

        let mut gradient = related(entry, "input").dup_in(order).unwrap();
        let threshold = params["threshold"].as_f64().unwrap() as f32;
        let ours = if params["encoding"] == "bitmap" {
            let encoder = Bitmap::new(threshold).unwrap();
            let (words, sent) = encoder.encode(gradient.view_mut().unwrap()).unwrap();
            assert_eq!(sent, params["sent"], "{file}");
            words
        } else {
            let cap = params["cap"].as_u64().map_or(usize::MAX, |cap| cap as usize);
            let encoder = Threshold::new(threshold).unwrap().cap(cap);
            encoder.encode(gradient.view_mut().unwrap()).unwrap()
        };
        assert_eq!(ours, words, "{file}");
        assert_eq!(bits(&gradient), bits(&related(entry, "residual")), "{file}");

        let zeros = HostArray::zeros(gradient.shape(), gradient.dtype()).unwrap();
        let mut decoded = zeros.dup_in(order).unwrap();
        decode_into(&words, decoded.view_mut().unwrap()).unwrap();
        assert_eq!(decoded, related(entry, "decoded"), "{file}");
    }
}

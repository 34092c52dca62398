//! What people are told when a file cannot be read or written.

use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, Result};
use nd_io::{Era, Format, Writer};

use crate::support::{bytes_of, counting, fixture, patched, reader, safetensors};

fn lines<T>(results: impl IntoIterator<Item = Result<T>>) -> String {
    let message = |result: Result<T>| format!("{:?}\n", result.err().expect("it must fail"));
    results.into_iter().map(message).collect()
}

fn loading(inputs: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    lines(inputs.into_iter().map(|bytes| reader(bytes.as_ref()).array()))
}

#[test]
fn other_kinds_of_file() {
    let inputs: [&[u8]; 7] = [
        &fixture("nd4j-M2.1/binary/utf8.bin"),
        &fixture("numpy/object.npy"),
        b"",
        b"version https://git-lfs.github.com/spec/v1\nsize 12\n",
        b"\x01\x02\x03",
        b"{\"layers\": []}",
        b"\0\x0aNORMALIZER\0\0\0\x01\0\x06CUSTOM\0\x0corg.x.Scaler",
    ];
    insta::assert_snapshot!(loading(inputs), @r#"
    byte 96: strings without their text: ND4J leaves it out of this format (Unsupported)
    byte 10: pickled objects (dtype '|O') are not supported (Unsupported)
    byte 0: the input is empty (Truncated)
    this is a Git LFS pointer; run git lfs pull (Unsupported)
    byte 0: unknown format, starting with [01, 02, 03] (Format)
    this JSON is no ND4J array, which has the key array; or dataType, shape and data; or dataBuffer, shapeField and strideField (Format)
    byte 38: only the Java class org.x.Scaler can read this normalizer (Unsupported)
    "#);
}

/// Those of TensorFlow and ONNX are the first bytes of real files. The others follow their layouts.
#[test]
fn formats_that_are_not_read() {
    let inputs: [(&[u8], &str); 11] = [
        (b"\x08\x07\x12\x0cbackend-test:", "ONNX"),
        (b"\x08\x01\x12\x04CNTK\x1a", "ONNX"),
        (b"\x08\x0a\x3a\x51\x0a", "ONNX"),
        (b"\x08\x01\x12\xc0\x51\x0a\xb9\x0c\x12", "SavedModel"),
        (b"\0\0\x06\x08\x01\x1a\x02\x08\x01\0\x01\x13w", "checkpoint"),
        (b"\0\0\x1d\x0a\x1b\x0a\x15\x0a\x01w\x12\x08", "checkpoint"),
        (b"\x0a\xa7\x09\x12\x80\x09\x0a\x44\x0a\x05AddV2\x12", "checkpoint"),
        (b"model_checkpoint_path: \"model.ckpt\"\n", "checkpoint"),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0\x64\0\0\0", "fastText"),
        (b"SDNB\0\0\0\x01", ".sdnb"),
        (&nd_io::zip::pack(&[("model".into(), b"SDNB\0\0\0\x01".into())]).unwrap(), ".sdz"),
    ];
    let folder = tempfile::tempdir().unwrap();
    let values = folder.path().join("model.ckpt.data-00000-of-00001");
    std::fs::write(&values, b"1234").unwrap();
    let errors = inputs.map(|(bytes, name)| (reader(bytes).info().unwrap_err(), name));
    for (error, name) in
        errors.into_iter().chain([(nd_io::load(values).unwrap_err(), "checkpoint")])
    {
        assert_eq!(error.kind(), nd_core::ErrorKind::Unsupported, "{error}");
        assert!(error.to_string().contains(name), "{name}: {error}");
    }
}

#[test]
#[cfg(not(feature = "hdf5"))]
fn hdf5_names_its_feature() {
    let bytes = fixture("hdf5/keras.h5");
    let results = [reader(&bytes).all(), reader(&bytes).format(Format::Hdf5).all()];
    insta::assert_snapshot!(lines(results), @r"
    this is an HDF5 file, which needs the feature hdf5 (Unsupported)
    reading HDF5 needs the feature hdf5 (Unsupported)
    ");
}

#[test]
fn damaged_files() {
    let [binary, npz, base64] =
        [Format::Binary, Format::Npz, Format::Base64].map(|to| bytes_of(&counting(&[2, 3]), to));
    let tensor = |name, start| {
        format!(r#""{name}":{{"dtype":"U8","shape":[1],"data_offsets":[{start},{}]}}"#, start + 1)
    };
    let tensors = |first, second| safetensors(&format!("{{{first},{second}}}"), &[0; 2]);
    let inputs = [
        binary[..binary.len() - 5].to_vec(),
        patched(binary.clone(), 47, [9]),
        patched(binary.clone(), 63, [0]),
        patched(binary.clone(), 124, b"\x1b[2J"),
        [&binary[..], b"junk"].concat(),
        patched(npz.clone(), 170, [1]),
        npz[..npz.len() - 5].to_vec(),
        patched(base64, 100, b"!"),
        tensors(tensor("a", 0), tensor("a", 1)),
        tensors(tensor("a", 0), tensor("b", 0)),
    ];
    insta::assert_snapshot!(loading(inputs), @r#"
    byte 129: 6 f32 values declared, 4 present (Truncated)
    byte 96: shape [9, 3] needs 27 values, but its buffer declares 6 (Format)
    byte 32: shape [2, 3] with strides [0, 1] overlaps itself (Format)
    byte 122: unknown element type "\u{1b}[2JT" (Format)
    after array 0: byte 153: no ND4J buffer starts here (Format)
    0: the zip is damaged: Invalid checksum (Format)
    the zip is damaged or cut short: Unexpected end of zip::format::blocks::Zip32CDEBlock (Format)
    once decoded: byte 32: invalid base64: Invalid symbol 33, offset 98. (Format)
    byte 8: two tensors are named "a" (Format)
    b: byte 114: the data is at 0..1, but must start at 1 (Format)
    "#);
}

#[test]
fn asking_for_the_wrong_thing() {
    let (data, model) = (fixture("nd4j-M2.1/dataset/plain.bin"), fixture("autoencoder/model.zip"));
    let results = [
        reader(&data).array().map(drop),
        reader(&data).entry("weights").map(drop),
        reader(&data).normalizer().map(drop),
        reader(&model).entry("configuration.json").map(drop),
        reader(&model).data_set().map(drop),
        reader(&model).normalizer().map(drop),
        reader(&fixture("nd4j-M2.1/multi-dataset/plain.bin")).data_set().map(drop),
        reader(&fixture("nd4j-M2.1/binary/f32.bin")).compressed().map(drop),
        "xlsx".parse::<Format>().map(drop),
        Format::from_extension("table.xlsx").map(drop),
    ];
    insta::assert_snapshot!(lines(results), @r#"
    holds 2 arrays; name one of features, labels (Value)
    no array is named "weights"; there are features, labels (NotFound)
    this is no normalizer; its format is dataset (Format)
    configuration.json: text (Unsupported)
    this is no data set: it has an array "coefficients.bin", which is none of features, labels, features_mask, labels_mask (Value)
    no entry is named "normalizer.bin"; there are configuration.json, coefficients.bin (NotFound)
    features_1 belongs in a MultiDataSet, not a DataSet (Value)
    the array is not compressed (Value)
    unknown format "xlsx"; the formats are binary, buffer, binary-serde, flat-array, flat-graph, tensorflow, events, dataset, multi-dataset, normalizer, java-object, configuration, base64, txt, csv, tsv, json, json-base64, json-vector, json-row, word-text, word-binary, word-json, npy, raw, npz, zip, safetensors, hdf5, png, jpeg, bmp, gif (NotFound)
    the extension names no format; use one of .bin, .nd4j, .fb, .pb, .base64, .b64, .txt, .csv, .tsv, .json, .vec, .npy, .raw, .npz, .zip, .safetensors (NotFound)
    "#);
}

#[test]
fn what_a_format_cannot_hold() {
    let to = |format| Writer::new(std::io::sink(), format);
    let (x, strings) = (counting(&[2]), HostArray::from(Buffer::from_strings(["a"])));
    let cast = |dtype| x.cast(dtype).unwrap();
    let results = [
        to(Format::Binary).array(&strings),
        to(Format::Safetensors).array(&strings),
        to(Format::Npy).array(&cast(DType::BF16)),
        to(Format::Binary).era(Era::Beta3).array(&cast(DType::U8)),
        to(Format::Npy).all([("a", &x), ("b", &x)]),
        to(Format::Npz).all([("a", &x), ("a", &x)]),
        to(Format::Npz).all([("../a", &x)]),
        to(Format::Npz).codec_named("gzip").and_then(|to| to.array(&x)),
        to(Format::Npy).deflate(true).array(&x),
        to(Format::BinarySerde).codec_named("uint8").and_then(|to| to.array(&x)),
        to(Format::MultiDataSet).all([("features_0", &x), ("labels_mask_0", &x)]),
        to(Format::Normalizer).all([("min", &x), ("max", &x)]),
        to(Format::FlatGraph).array(&x),
    ];
    insta::assert_snapshot!(lines(results), @r#"
    this format cannot hold strings; .npy, FlatArray and JSON can (DType)
    0: safetensors cannot hold strings; .npz can (DType)
    .npy has no bf16; cast to f32, or save as safetensors (DType)
    ND4J beta3 has no u8; it has f64, f32, f16, i32 and i64 (DType)
    npy holds one array, not 2; use npz, zip or safetensors (Value)
    two arrays are named "a" (Value)
    "../a" cannot name a zip entry: it must be a relative path without ".." (Value)
    npz cannot hold the codec GZIP; use DEFLATE (Value)
    DEFLATE is for npz and zip, not npy; binary takes GZIP (Value)
    BinarySerde cannot hold the codec UINT8; it has FLOAT8, FLOAT16, GZIP, INT8, INT16, NOOP (Value)
    labels_0 is missing (Value)
    a normalizer is mean and std, or min, max and range, perhaps with a pair for the labels (Value)
    arrays alone cannot be written as flat-graph (Unsupported)
    "#);
}

#[test]
fn listings_say_what_is_left_behind() {
    let listing = |bytes: &[u8]| {
        let info = reader(bytes).info().unwrap();
        let others = info.others.iter().map(|other| format!("{}: {}", other.name, other.reason));
        others.chain(info.notices).collect::<Vec<_>>().join("\n")
    };
    let inputs: [&[u8]; 5] = [
        &fixture("autoencoder/model.zip"),
        &fixture("nd4j-M2.1/normalizer/image-10-bit.bin"),
        &safetensors(r#"{"__metadata__":{"epoch":3}}"#, &[]),
        &safetensors(r#"{"q":{"dtype":"F8_E4M3","shape":[1],"data_offsets":[0,1]}}"#, &[0]),
        b"Orchard 7\nheight,girth\n1.5,2\n",
    ];
    insta::assert_snapshot!(inputs.map(listing).join("\n"), @r#"
    configuration.json: text
    the normalizer is IMAGE_MIN_MAX, from 0 to 1023 onto -1 to 1
    skipped __metadata__, which is not named strings
    q: the dtype F8_E4M3 is not supported
    line 1: skipped the title "Orchard 7"
    line 2: took column names from "height,girth"
    "#);
}

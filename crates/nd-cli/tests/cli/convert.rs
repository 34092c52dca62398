//! `convert`, checked against the bytes that ND4J and NumPy write.

use std::fs;

use insta::assert_snapshot;
use nd4rs::io::Format;
use nd4rs::{DType, NdArray, array};

use crate::support::{Folder, fixture};

#[test]
fn every_format_gives_back_nd4js_bytes() {
    use Format::{Buffer, DataSet, FlatGraph, Hdf5, JsonRow, MultiDataSet, Normalizer};
    let folder = Folder::with(&["nd4j-M2.1/binary/f64.bin", "nd4j-M2.1/binary/vector.bin"]);
    for format in Format::ALL {
        let (source, flags) = match format {
            FlatGraph | Hdf5 | DataSet | MultiDataSet | Normalizer => continue,
            Format::TensorFlow | Format::Events | Format::Configuration | Format::JavaObject => {
                continue;
            }
            Format::WordText | Format::WordBinary | Format::WordJson => continue,
            _ if format.is_picture() => continue,
            Buffer | JsonRow => ("vector.bin", " --text-dtype f32"),
            Format::Raw => ("vector.bin", " --raw f32"),
            _ => ("f64.bin", ""),
        };
        let written = folder.ok(&format!("convert {source} - --to {format}"));
        let back = folder.pipe(&written, &format!("convert - back.bin{flags}"));
        assert_eq!(back.code, 0, "{format}: {back}");
        assert_eq!(folder.bytes("back.bin"), folder.bytes(source), "{format}");
    }
}

#[test]
fn flags_give_the_bytes_of_golden_files() {
    for (source, flags, golden) in [
        ("nd4j-M2.1/binary/rank3-f.bin", "binary --era beta3", "nd4j-beta3/binary/rank3-f.bin"),
        ("nd4j-beta3/binary/rank3-f.bin", "binary", "nd4j-M2.1/binary/rank3-f.bin"),
        ("numpy/rank3-c.npy", "npy --order f", "numpy/rank3-f.npy"),
        ("numpy/f32-big-endian.npy", "npy", "numpy/f32.npy"),
        ("nd4j-M2.1/codec/gzip-u64.bin", "binary", "nd4j-M2.1/binary/u64.bin"),
    ] {
        let [source, golden] = [source, golden].map(|name| fs::read(fixture(name)).unwrap());
        let outcome = Folder::with(&[]).pipe(&source, &format!("convert - - --to {flags}"));
        assert!(outcome.stdout == golden, "{flags}: {}", outcome.stderr);
    }
}

#[test]
fn data_sets_go_to_npz_and_back() {
    for name in ["dataset/masks.bin", "multi-dataset/masks.bin"] {
        let folder = Folder::with(&[&format!("nd4j-M2.1/{name}")]);
        folder.ok("convert masks.bin data.npz");
        assert_eq!(folder.run("convert data.npz back.bin").to_string(), "");
        assert_eq!(folder.bytes("back.bin"), folder.bytes("masks.bin"), "{name}");
    }
}

#[test]
fn what_java_calls_bin_stays_what_it_is() {
    for name in ["dataset/features-only.bin", "normalizer/multi-hybrid.bin"] {
        let folder = Folder::with(&[]);
        let original = fs::read(fixture(&format!("nd4j-M2.1/{name}"))).unwrap();
        assert_eq!(folder.pipe(&original, "convert - copy.bin").code, 0);
        assert_eq!(folder.bytes("copy.bin"), original, "{name}");
    }
}

#[test]
fn losses_are_told() {
    let folder = Folder::with(&["autoencoder/model.zip", "numpy/stored.npz"]);
    folder.save("x.npy", array![[-1.0, 2.5], [3.0, 300.0]]);
    assert_snapshot!(folder.session(&[
        "convert model.zip model.npy",
        "convert stored.npz stream.bin",
        "convert stored.npz stream.bin --to binary",
        "convert x.npy - --to csv --dtype u8 --output-separator spaces",
        "convert x.npy small.bin --codec int8",
        "convert x.npy small.bin --codec int8 --era beta3",
        "show small.bin",
        "convert x.npy x.npz --codec deflate --slice 0",
        "info x.npz",
    ]));
}

#[test]
fn text_is_parsed_straight_into_the_dtype() {
    let folder = Folder::with(&[]);
    folder.write("id.csv", "9007199254740993\n");
    folder.ok("convert id.csv id.npy --dtype i64");
    let id = NdArray::load(folder.path("id.npy")).unwrap();
    assert_eq!((id.dtype(), id.item::<i64>().unwrap()), (DType::I64, (1 << 53) + 1));
}

#[test]
fn a_refusal_leaves_the_old_file_and_nothing_else() {
    let folder = Folder::with(&["numpy/stored.npz", "numpy/rank3-c.npy"]);
    folder.write("old.csv", "1\n");
    assert_snapshot!(folder.session(&[
        "convert stored.npz old.csv",
        "convert rank3-c.npy old.csv",
        "convert rank3-c.npy old.csv --codec gzip",
        "convert rank3-c.npy old.csv --to png",
        "convert stored.npz all.png",
        "convert rank3-c.npy x.bin --codec lzma",
        "convert rank3-c.npy x.dat",
        "convert rank3-c.npy -",
    ]));
    assert_eq!(folder.bytes("old.csv"), b"1\n");
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 3);
}

#[test]
fn a_min_max_scaler_comes_back_from_its_arrays() {
    let folder = Folder::with(&[]);
    let java = crate::support::fixture("nd4j-M2.1/normalizer/min-max-table.bin");
    std::fs::copy(java, folder.path("java.bin")).unwrap();
    folder.ok("convert java.bin arrays.npz");
    assert!(folder.fails("convert arrays.npz back.bin").contains("--to normalizer"));
    folder.ok("convert arrays.npz back.bin --to normalizer");
    let load = |name| nd4rs::data::Normalizer::load(folder.path(name)).unwrap();
    assert_eq!(load("back.bin"), load("java.bin"));
}

//! `info`, `show` and `stats`, and what every command says of its input.

use insta::assert_snapshot;
use nd4rs::{NdArray, array};

use crate::support::Folder;

#[test]
fn info() {
    let folder = Folder::with(&[
        "autoencoder/model.zip",
        "nd4j-M2.1/codec/gzip-rank3-f.bin",
        "nd4j-M2.1/dataset/metadata.bin",
        "nd4j-M2.1/normalizer/image-default.bin",
    ]);
    assert_snapshot!(folder.session(&[
        "info model.zip",
        "info model.zip --json",
        "info gzip-rank3-f.bin",
        "info metadata.bin",
        "info image-default.bin",
    ]));
}

#[test]
fn show() {
    let folder = Folder::with(&[
        "nd4j-M2.1/binary/rank3-f.bin",
        "nd4j-M2.1/dataset/plain.bin",
        "numpy/unicode.npy",
    ]);
    folder.save("long.npy", NdArray::from((0..2000).collect::<Vec<i32>>()));
    assert_snapshot!(folder.session(&[
        "show rank3-f.bin --slice -1,:2,::-1",
        "show plain.bin --precision 1",
        "show plain.bin --entry labels --slice [0]",
        "show unicode.npy",
        "show long.npy",
        "show plain.bin --entry label",
        "show rank3-f.bin --slice 7",
    ]));
    let whole = String::from_utf8(folder.ok("show long.npy --all")).unwrap();
    assert!(whole.contains(" 1000 ") && !whole.contains("..."));
}

#[test]
fn stats() {
    let folder = Folder::with(&["nd4j-M2.1/binary/empty-matrix.bin"]);
    // 2, 4, 4, 4, 5, 5, 7, 9 have the mean 5 and the variance 32 / 7.
    folder.write("x.csv", "2,4\n4,4\n5,5\n7,9\nnan,-inf\n");
    folder.save("close.npy", array![u64::MAX, u64::MAX - 2, u64::MAX - 1]);
    folder.save("far.npy", array![f64::MAX, 0.0, -f64::MAX]);
    folder.save("nan.npy", array![f32::NAN]);
    folder.save("mask.npy", array![true, false, true, true]);
    assert_snapshot!(folder.session(&[
        "stats x.csv",
        "stats x.csv --axis -2",
        "stats x.csv --axis 2",
        "stats close.npy",
        "stats far.npy --axis 0",
        "stats nan.npy",
        "stats mask.npy",
        "stats empty-matrix.bin",
    ]));
}

#[test]
fn reading_flags_settle_what_errors_ask_for() {
    let folder = Folder::with(&["nd4j-M2.1/codec/gzip-f64.bin", "numpy/stored.npz"]);
    folder.write("titled.csv", "Orchard 7\r\nheight;girth\r\n1,5;0,25\r\n");
    folder.write("unclear.csv", "1,234;5\n2,345;6\n");
    folder.write("years.csv", "2023,2024\n9007199254740993,2\n");
    folder.write("words.csv", "pear,fig\n");
    folder.write("x.json", "{\"dataType\":\"INT\",\"shape\":[1,1],\"data\":[1]}");
    assert_snapshot!(folder.session(&[
        "show titled.csv",
        "show titled.csv --skip-lines 2 --separator ;",
        "show unclear.csv",
        "show unclear.csv --decimal-mark comma",
        "show years.csv --header yes --text-dtype i64 --entry 0",
        "show words.csv --text-dtype utf8",
        "show gzip-f64.bin --max-decompressed 40B",
        "info stored.npz --max-entries 2",
        "show x.json --max-rank 1",
        "show x.json --max-nesting 1",
        "show stored.npz --entry weights --max-header 4",
        "show x.json --from npy",
    ]));
}

#[test]
fn bad_input_is_named() {
    let folder = Folder::with(&["nd4j-M2.1/binary/f32.bin"]);
    folder.write("checkpoint", "model_checkpoint_path: \"model.ckpt\"\n");
    folder.write("nothing", "");
    assert_snapshot!(folder.session(&[
        "info checkpoint",
        "run checkpoint f32.bin",
        "stats nothing"
    ]));
    assert_snapshot!("cut_short", folder.pipe(&folder.bytes("f32.bin")[..140], "show -"));
    let missing = folder.run("info missing.bin");
    assert!(missing.code == 2 && missing.stderr.starts_with("error: missing.bin: "));
}

#[test]
fn text_from_files_cannot_steer_the_terminal() {
    let folder = Folder::with(&[]);
    let hostile = "a\x1b[2J\u{9b}\u{202e}\rb";
    let strings = NdArray::from_strings([hostile], [1]).unwrap();
    let arrays = [(hostile, &strings), ("other", &strings)];
    nd4rs::io::save_all(folder.path("x.npz"), arrays).unwrap();
    nd4rs::io::save_all(folder.path("y.npz"), [("other", array![1]), ("more", array![2])]).unwrap();
    let session = folder.session(&[
        "info x.npz",
        "info x.npz --json",
        "show x.npz",
        "show x.npz --entry none",
        "stats x.npz",
        "diff x.npz y.npz",
    ]);
    assert!(session.chars().all(|c| c == '\n' || (' '..='~').contains(&c)), "{session:?}");
    let info: serde_json::Value = serde_json::from_slice(&folder.ok("info x.npz --json")).unwrap();
    assert_eq!(info["arrays"][0]["name"], hostile);
}

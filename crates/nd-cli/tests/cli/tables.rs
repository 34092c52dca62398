//! Headers, an f32's digits, and raw numbers.

use nd4rs::{NdArray, array};

use crate::support::Folder;

#[test]
fn a_header_goes_with_its_columns() {
    let folder = Folder::with(&[]);
    folder.write("trees.csv", "height;girth;age\n21,5;0,75;80\n18;0,5;40\n");
    insta::assert_snapshot!(folder.session(&[
        "convert trees.csv - --to tsv",
        "convert trees.csv - --to csv --slice 1:,::-2",
        "convert trees.csv - --to csv --slice :,1",
        "convert trees.csv - --to csv --slice 0",
        "convert trees.csv - --to csv --output-header no",
        "stats trees.csv --axis 0",
        "stats trees.csv --slice :,:2",
        "convert trees.csv trees.csv",
        "convert trees.csv trees.csv --output-header no",
    ]));
}

#[test]
fn an_f32_has_its_own_digits_and_reads_back() {
    let folder = Folder::with(&[]);
    let values = array![[0.1f32, 551_717.44, 7.038_531e-26]];
    folder.save("x.npy", values.clone());
    folder.ok("convert x.npy x.csv");
    assert!(folder.bytes("x.csv").starts_with(b"0.1,551717.44,7.0385"));
    assert_eq!(NdArray::load(folder.path("x.csv")).unwrap().cast(values.dtype()).unwrap(), values);
    folder.ok("diff x.npy x.csv");

    // Only a table may stand for another dtype, and only with just those digits.
    folder.ok("convert x.csv wide.npy");
    folder.write("near.csv", "0.100000001,551717.44,7.038531e-26\n");
    assert_eq!(
        [folder.run("diff x.npy wide.npy").code, folder.run("diff near.csv x.npy").code],
        [1, 1]
    );
}

#[test]
fn raw_numbers_take_their_dtype_and_shape_from_flags() {
    let folder = Folder::with(&[
        "models/digits/lenet.zip",
        "models/digits/images.bin",
        "models/digits/scores.bin",
    ]);
    folder.ok("convert images.bin images.raw");
    assert_eq!(folder.bytes("images.raw").len(), 7840);
    folder.ok("diff images.raw images.bin --raw u8 --shape -1,784");
    folder.ok("run lenet.zip -i images.raw --raw u8 --shape 10,28,28 --normalize -o out.npy");
    folder.ok("diff out.npy scores.bin --atol 1e-5");
}

#[test]
fn an_empty_row_is_in_doubt_only_without_labels() {
    let folder = Folder::like("jobs");
    folder.write("gap.csv", "a,b\n1.5,2.5\n,\n3.5,4.5\n");
    assert!(folder.fails("show gap.csv").contains("--empty-rows"));
    let rows = |meaning| folder.ok(&format!("convert gap.csv - --to csv --empty-rows {meaning}"));
    assert_eq!(rows("skip"), b"\"a\",\"b\"\n1.5,2.5\n3.5,4.5\n");
    assert_eq!(rows("missing"), b"\"a\",\"b\"\n1.5,2.5\nNaN,NaN\n3.5,4.5\n");

    let flowers = String::from_utf8(folder.bytes("flowers.csv")).unwrap();
    folder.write("gaps.csv", &flowers.replace('\n', "\n,,,,\n"));
    let score = |name| folder.ok(&format!("evaluate flowers.zip --data {name} --label species"));
    assert_eq!(score("gaps.csv"), score("flowers.csv"));
}

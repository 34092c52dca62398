//! The commands on word vectors.

use nd4rs::{NdArray, array};

use crate::support::Folder;

#[test]
fn word_vectors_are_listed_converted_and_searched() {
    insta::assert_snapshot!(Folder::like("words/M2.1").session(&[
        "info model.zip",
        "show google.bin.gz --slice 5:9",
        "show model.zip syn0.txt --slice 0",
        "convert arrays.zip out.vec",
        "convert out.vec out.npz --dtype f16",
        "convert out.npz out.txt --slice 5:7",
        "show out.txt",
        "convert out.npz out.bin",
        "convert google.bin.gz out.bin",
        "diff out.bin google.bin",
        "nearest out.vec king -n 3",
        "nearest out.vec king --plus woman --minus man --minus -0.5 --count 1",
        "nearest out.vec King",
    ]));
}

#[test]
fn an_archive_of_numpy_becomes_word_vectors() {
    let folder = Folder::with(&[]);
    let words = NdArray::from_strings(["7", "8"], [2]).unwrap();
    let arrays = [("vectors", array![[0.1], [2.0]]), ("counts", array![3, 4]), ("words", words)];
    nd4rs::io::save_all(folder.path("in.npz"), arrays).unwrap();
    folder.write("numbers.txt", "1 0.5 0.5\n2 1.5 1.5\n");
    insta::assert_snapshot!(folder.session(&[
        "convert in.npz out.vec --dtype f32",
        "convert in.npz - --to word-text",
        "convert in.npz - --to word-text --dtype f32",
        "convert numbers.txt out.vec",
        "convert numbers.txt - --from word-text --to word-text",
        "nearest numbers.txt 1",
    ]));
}

#[test]
fn a_file_is_replaced_only_by_all_that_it_held() {
    let folder = Folder::like("words/M2.1");
    folder.write("long.vec", "cat 0.123456789012 1\n");
    for name in ["long.vec", "table.txt", "paragraphs.txt", "full.txt", "model.zip", "arrays.zip"] {
        let before = folder.bytes(name);
        let outcome = folder.run(&format!("convert {name} {name} --to word-text"));
        assert!(outcome.stderr.contains("is the input too"), "{outcome}");
        assert_eq!((outcome.code, folder.bytes(name)), (2, before));
    }
    folder.ok("convert google-unbroken.bin google-unbroken.bin");
    assert_eq!(folder.bytes("google-unbroken.bin"), folder.bytes("google.bin"));
}

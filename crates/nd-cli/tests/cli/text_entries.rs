//! `show` on the entries of a zip that are no arrays.

use std::fs::File;
use std::io::Write;

use nd4rs::io::zip::Archive;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::support::Folder;

#[test]
fn a_configuration_prints_as_it_is_stored() {
    let folder = Folder::with(&["autoencoder/model.zip"]);
    let stored = Archive::open(folder.path("model.zip")).unwrap().bytes("configuration.json");
    let expected = [&stored.unwrap()[..], b"\n"].concat();
    assert_eq!(folder.ok("show model.zip --entry configuration.json"), expected);
    assert_eq!(folder.ok("show model.zip configuration.json"), expected);
    assert_eq!(
        folder.pipe(&folder.bytes("model.zip"), "show - configuration.json").stdout,
        expected
    );
    assert_eq!(folder.ok("show model.zip 0_e0b"), folder.ok("show model.zip --entry 0_e0b"));
}

#[test]
fn text_stays_text_and_the_rest_is_refused() {
    let folder = Folder::with(&[]);
    let mut zip = ZipWriter::new(File::create(folder.path("x.zip")).unwrap());
    let entries: [(&str, &[u8]); 5] = [
        ("docs/notes.txt", b"Clear \x1b[2J it.\r\n\tGr\xfc\xdfe aus Bremen\n"),
        ("labels.csv", b"cat,0\ndog,1"),
        ("numbers.csv", b"1,2\n3,4\n"),
        ("empty.txt", b""),
        ("object.ser", b"\xac\xed\x00\x05t\x00\x01a"),
    ];
    for (name, bytes) in entries {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap();
    insta::assert_snapshot!(folder.session(&[
        "show x.zip docs/notes.txt",
        "show x.zip notes.txt",
        "show x.zip labels.csv",
        "show x.zip numbers.csv",
        "show x.zip empty.txt",
        "show x.zip object.ser",
        "show x.zip missing.txt",
        "show x.zip notes.txt --slice 0",
        "show x.zip docs/notes.txt --max-header 20",
        "show x.zip docs/notes.txt --max-decompressed 30",
    ]));
}

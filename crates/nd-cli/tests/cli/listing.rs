//! `info` on several files or a folder.

use std::fs;

use insta::assert_snapshot;
use nd4rs::array;
use serde_json::{Value, json};

use crate::support::{Folder, fixture};

fn archive() -> Folder {
    let folder = Folder::with(&[]);
    fs::create_dir_all(folder.path("archive/old/empty")).unwrap();
    for (name, source) in [
        ("lenet.zip", "models/digits/lenet.zip"),
        ("old/snake.zip", "models/custom/snake.zip"),
        ("batch.bin", "nd4j-M2.1/dataset/masks.bin"),
        ("scaler.bin", "nd4j-M2.1/normalizer/min-max-table.bin"),
        ("weights.npz", "numpy/stored.npz"),
        ("run.tfevents", "tensorflow/events.tfevents"),
    ] {
        fs::copy(fixture(source), folder.path(&format!("archive/{name}"))).unwrap();
    }
    folder.save("archive/x10.npy", array![[1u8, 2]]);
    folder.save("archive/x2.npy", array![0.5f32]);
    fs::write(folder.path("archive/cut.npy"), &folder.bytes("archive/x2.npy")[..129]).unwrap();
    folder.write("archive/old/Thumbs.db", "\0\u{1}\u{2}");
    folder
}

/// Windows joins paths with another separator.
fn with_slashes(text: &str) -> String {
    text.replace('\\', "/")
}

#[test]
fn each_file_gets_a_line() {
    let folder = archive();
    assert_snapshot!(with_slashes(&folder.session(&[
        "info archive",
        "info archive/x2.npy archive/cut.npy",
        "info archive/old/empty",
        "info archive/cut.npy archive/old/Thumbs.db",
    ])));
    let missing = folder.run("info missing.npy archive/x2.npy");
    assert_eq!(missing.code, 2);
    assert!(missing.to_string().contains("f32 [1]") && missing.stderr.contains("missing.npy"));
}

#[test]
fn json_has_the_usual_object_of_each_file() {
    let folder = archive();
    let parsed = |line: &str| serde_json::from_slice::<Value>(&folder.ok(line)).unwrap();
    let Value::Array(objects) = parsed("info archive --json") else { panic!("it is no list") };
    assert_eq!(objects.len(), 10);
    for mut object in objects {
        let path = object.as_object_mut().unwrap().remove("path").unwrap();
        let alone = format!("info {} --json", path.as_str().unwrap());
        match object["error"].as_str() {
            Some(cause) => assert!(folder.run(&alone).stderr.contains(cause), "{path}"),
            None => assert_eq!(object, parsed(&alone)),
        }
    }
    assert_eq!(parsed("info archive/old/empty --json"), json!([]));
}

#[test]
fn a_large_text_is_only_named() {
    let folder = Folder::with(&[]);
    folder.write("large.csv", &"1,2\n".repeat(4096));
    fs::File::options()
        .write(true)
        .open(folder.path("large.csv"))
        .unwrap()
        .set_len(1 << 26)
        .unwrap();
    let listed = String::from_utf8(folder.ok("info .")).unwrap();
    assert!(listed.contains("delimited text") && listed.contains("too large"), "{listed}");
}

#[test]
#[cfg(target_os = "linux")]
fn links_pipes_and_odd_names_do_no_harm() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::symlink;

    let folder = Folder::with(&[]);
    folder.save("clear\u{1b}[2J\n.npy", array![1]);
    fs::write(folder.path("").join(OsStr::from_bytes(b"latin\xe9")), "").unwrap();
    symlink(".", folder.path("cycle")).unwrap();
    symlink("nowhere", folder.path("broken")).unwrap();
    assert!(
        std::process::Command::new("mkfifo").arg(folder.path("pipe")).status().unwrap().success()
    );
    assert_snapshot!(folder.session(&["info .", "info pipe pipe"]));
}

//! `convert` to ONNX.

use nd4rs::model::{AnyModel, OnnxOptions};

use crate::support::Folder;

#[test]
fn the_flags_are_the_librarys_options() -> nd4rs::Result<()> {
    let folder = Folder::with(&["models/letters/lstm.zip", "models/digits/lenet.zip"]);
    folder.ok("convert lstm.zip a.onnx --mask input --state --input-shape input=batch,28,5");
    let options = OnnxOptions::new()
        .mask("input")
        .state(true)
        .input_shape("input", [None, Some(28), Some(5)]);
    let lstm = AnyModel::load(folder.path("lstm.zip"))?;
    assert!(folder.bytes("a.onnx") == lstm.runner().onnx(options).to_onnx()?);

    let lenet = AnyModel::load(folder.path("lenet.zip"))?;
    let expected = lenet.runner().normalize(true).fetch(["4"]).to_onnx()?;
    assert!(folder.ok("convert lenet.zip - --to onnx --normalize --fetch 4") == expected);
    Ok(())
}

#[test]
fn a_refusal_says_why_and_leaves_the_old_file() {
    let folder = Folder::with(&["models/digits/lenet.zip", "models/digits/images.bin"]);
    let model = folder.bytes("lenet.zip");
    folder.write("old.onnx", "old");
    for (line, reason) in [
        ("convert lenet.zip old.onnx", "add --normalize if the inputs are raw"),
        ("convert lenet.zip old.onnx --normalize --state", "it has no recurrent layer"),
        ("convert lenet.zip old.onnx --normalize --fetch 9", "no layer named \"9\""),
        ("convert lenet.zip old.onnx --no-normalize --input-shape input=?,5", "--input-shape"),
        ("convert lenet.zip old.onnx --normalize --dtype f16", "onnx is written in f32"),
        ("convert lenet.zip old.onnx --normalize --entry 0_W", "onnx takes no --entry"),
        ("convert lenet.zip old.onnx --normalize --codec gzip", "onnx takes no --codec"),
        ("convert lenet.zip old.onnx --normalizer old.onnx", "is an input too"),
        ("convert lenet.zip lenet.zip --to onnx --normalize", "is the input too"),
        ("convert lenet.zip a.npz --normalize", "are for onnx"),
        ("convert images.bin old.onnx", "images.bin"),
        ("run lenet.zip -i images.bin --normalize -o old.onnx", "onnx holds a model"),
    ] {
        let message = folder.fails(line);
        assert!(message.contains(reason), "{line}: {message}");
    }
    assert!(folder.bytes("old.onnx") == b"old" && folder.bytes("lenet.zip") == model);
}

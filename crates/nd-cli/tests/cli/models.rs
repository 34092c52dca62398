//! `info`, `convert` and `run` on DL4J's models.

use std::fs;

use nd4rs::io::zip::Archive;
use nd4rs::{NdArray, array};

use crate::support::{Folder, fixture};

const DIGITS: [&str; 4] = [
    "models/digits/lenet.zip",
    "models/digits/images.bin",
    "models/digits/scores.bin",
    "models/custom/snake.zip",
];

/// With these cases of the model tests as `NAME.zip`, and their arrays as `NAME-input_0.npy` and so on.
fn with_cases(cases: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(&DIGITS);
    for (release, name) in cases {
        let (file, mut all) = (
            format!("{name}.zip"),
            Archive::open(fixture(&format!("models/{release}.zip"))).unwrap(),
        );
        fs::write(folder.path(&file), all.bytes(&file).unwrap()).unwrap();
        for (entry, array) in nd4rs::io::load_all(folder.path(&file)).unwrap() {
            if let Some(role) = entry.strip_prefix("test/").filter(|role| !role.contains('/')) {
                folder.save(&format!("{name}-{role}.npy"), array.into());
            }
        }
    }
    folder
}

#[test]
fn summaries() {
    insta::assert_snapshot!(Folder::with(&DIGITS).session(&["info lenet.zip", "info snake.zip"]));
}

#[test]
fn parameters_are_exported_by_name() {
    let folder = with_cases(&[("M2.1", "lenet")]);
    for file in ["weights.npz", "weights.safetensors"] {
        folder.ok(&format!("convert lenet.zip {file}"));
        let exported = nd4rs::io::load_all(folder.path(file)).unwrap();
        assert_eq!(exported.len(), 8);
        for (name, array) in exported {
            let theirs =
                NdArray::load_entry(folder.path("lenet.zip"), &format!("test/parameter/{name}"))
                    .unwrap();
            assert_eq!(NdArray::from(array).flatten().unwrap(), theirs.flatten().unwrap());
        }
    }
    assert_eq!(folder.pipe(&folder.bytes("lenet.zip"), "convert - piped.npz").code, 0);
    assert_eq!(folder.bytes("piped.npz"), folder.bytes("weights.npz"));

    let shape_of = |entry: &str| {
        folder.ok(&format!("convert lenet.zip one.npz --entry {entry}"));
        NdArray::load(folder.path("one.npz")).unwrap().shape().to_vec()
    };
    assert_eq!((shape_of("coefficients.bin"), shape_of("3_W")), (vec![225], vec![24, 5]));
}

#[test]
fn runs_give_what_dl4j_gave() {
    let folder =
        with_cases(&[("M2.1", "encoder-decoder"), ("M2.1", "two-heads"), ("beta7", "conv1d")]);
    let device = std::env::var("ND4RS_TEST_DEVICE").unwrap_or("cpu".into());
    let runs = [
        ("lenet.zip --input images.bin --normalize", "scores.bin"),
        ("conv1d.zip -i conv1d-input_0.npy --saved-by beta7", "conv1d-output_0.npy"),
        ("two-heads.zip -i two-heads-input_0.npy --fetch policy", "two-heads-output_1.npy"),
        (
            "encoder-decoder.zip -i target=encoder-decoder-input_1.npy -i encoder-decoder-input_0.npy --mask source=encoder-decoder-mask_0.npy",
            "encoder-decoder-output_0.npy",
        ),
    ];
    for (arguments, expected) in runs {
        folder.ok(&format!("run {arguments} --device {device} -o out.npy"));
        folder.ok(&format!("diff out.npy {expected} --atol 1e-5"));
    }
    folder.ok("run two-heads.zip -i two-heads-input_0.npy -o both.npz");
    folder.ok("diff both.npz two-heads-output_0.npy --entry value --atol 1e-5");
}

#[test]
fn bf16_keeps_two_digits_and_no_other_precision_is_taken() {
    let (folder, run) = (with_cases(&[]), "run lenet.zip -i images.bin --normalize -o out.npy");
    folder.ok(&format!("{run} --precision BF16"));
    folder.ok("diff out.npy scores.bin --atol 1e-2");
    let refusal = folder.run(&format!("{run} --precision f64")).to_string();
    assert!(refusal.contains("\"f64\" is no precision; use f32, bf16, tf32 or f16"), "{refusal}");
}

#[test]
fn a_data_set_brings_its_mask() {
    let folder = with_cases(&[("M2.1", "last-masked")]);
    let load = |role: &str| NdArray::load(folder.path(&format!("last-masked-{role}.npy"))).unwrap();
    let mut data = nd4rs::data::DataSet::new(load("input_0"), None);
    data.features_mask = Some(load("mask_0"));
    data.save(folder.path("data.bin")).unwrap();
    folder.ok("run last-masked.zip -i data.bin -o out.npy");
    folder.ok("diff out.npy last-masked-output_0.npy --atol 1e-5");
}

#[test]
fn notes_and_refusals() {
    let folder = with_cases(&[("M2.1", "merge-rows"), ("beta7", "conv1d")]);
    folder.save("x.npy", array![[1.0, 2.0]]);
    let mut zip =
        zip::ZipWriter::new_append(std::io::Cursor::new(folder.bytes("merge-rows.zip"))).unwrap();
    zip.start_file("normalizer.bin", zip::write::SimpleFileOptions::default()).unwrap();
    std::io::Write::write_all(&mut zip, b"\xac\xed\x00\x05\x70").unwrap();
    fs::write(folder.path("old.zip"), zip.finish().unwrap().into_inner()).unwrap();
    insta::assert_snapshot!(folder.session(&[
        "run lenet.zip -i images.bin -o out.npy",
        "run lenet.zip -i images.bin --no-normalize -o out.npy",
        "run old.zip -i x.npy -i x.npy -o out.npy",
        "convert lenet.zip small.zip --codec gzip",
        "run lenet.zip -i x.npy --normalize -o out.npy",
        "run lenet.zip -i images.bin -i x.npy --normalize -o out.npy",
        "run lenet.zip -i pixels=images.bin --normalize -o out.npy",
        "run lenet.zip -i images.bin --normalize --fetch 9 -o out.npy",
        "run lenet.zip -i images.bin --no-normalize --fetch 0 --fetch 1 -o out.png",
        "run images.bin -i lenet.zip -o out.npy",
        "run merge-rows.zip -i x.npy --no-normalize -o out.npy",
        "run merge-rows.zip -i x.npy -i x.npy --normalize -o out.npy",
        "run old.zip -i x.npy -i x.npy --normalize -o out.npy",
        "run conv1d.zip -i conv1d-input_0.npy -o out.npy",
        "convert conv1d.zip weights.npz",
        "run snake.zip -i x.npy -o out.npy",
        "convert snake.zip weights.npz",
    ]));
}

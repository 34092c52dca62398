//! Nothing is lost: outputs that are inputs, and all that a model or a file holds besides arrays.

use std::collections::BTreeMap;
use std::fs::{self, File};

use insta::assert_snapshot;
use nd4rs::io::{Reader, zip::Archive};
use nd4rs::{DType, NdArray, array};

use crate::support::Folder;

const PRICES: [&str; 3] =
    ["models/prices/prices.zip", "models/prices/houses.bin", "models/prices/prices.bin"];

fn files(folder: &Folder) -> BTreeMap<std::path::PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder.path("")).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

/// A copy of a model in which one entry's bytes are changed.
fn edit(folder: &Folder, [from, to]: [&str; 2], entry: &str, change: impl Fn(&mut Vec<u8>)) {
    let mut archive = Archive::open(folder.path(from)).unwrap();
    let mut zip = zip::ZipWriter::new(File::create(folder.path(to)).unwrap());
    for name in archive.names().map(String::from).collect::<Vec<_>>() {
        let mut bytes = archive.bytes(&name).unwrap();
        if name == entry {
            change(&mut bytes);
        }
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut zip, &bytes).unwrap();
    }
    zip.finish().unwrap();
}

#[test]
fn an_input_is_not_replaced_by_less_than_it_holds() {
    let others = [
        "autoencoder/model.zip",
        "nd4j-M2.1/dataset/metadata-label-names.bin",
        "nd4j-M2.1/normalizer/min-max-table.bin",
        "numpy/stored.npz",
        "safetensors/metadata.safetensors",
    ];
    let folder = Folder::with(&[&PRICES[..], &others].concat());
    folder.save("x.npy", array![[0.1, 2.0]]);
    folder.write("trees.csv", "height,girth\n21.5,0.75\n");
    fs::hard_link(folder.path("prices.zip"), folder.path("link.zip")).unwrap();
    fs::copy(folder.path("stored.npz"), folder.path("numpy.zip")).unwrap();
    let mut tables = zip::ZipWriter::new(File::create(folder.path("tables.zip")).unwrap());
    tables.start_file("a.csv", zip::write::SimpleFileOptions::default()).unwrap();
    std::io::Write::write_all(&mut tables, b"1.5,2\n").unwrap();
    tables.finish().unwrap();
    let before = files(&folder);
    assert_snapshot!(folder.session(&[
        "run prices.zip -i houses.bin --normalize -o prices.zip",
        "run prices.zip -i houses.bin --normalize -o link.zip",
        "run prices.zip -i input=houses.bin --normalize -o ./houses.bin",
        "convert model.zip model.zip --dtype f16",
        "convert prices.zip link.zip --entry coefficients.bin",
        "convert prices.zip prices.zip --to npz",
        "convert metadata-label-names.bin metadata-label-names.bin",
        "convert min-max-table.bin min-max-table.bin --to npz",
        "convert stored.npz stored.npz --entry weights",
        "convert metadata.safetensors metadata.safetensors --to npz",
        "convert x.npy x.npy --dtype f32",
        "convert x.npy x.npy --slice 0",
        "convert x.npy x.npy --to png",
        "convert houses.bin houses.bin --codec float8",
        "convert trees.csv trees.csv --output-header no",
        "convert numpy.zip numpy.zip",
        "convert tables.zip tables.zip",
    ]));
    let mut redirected = folder.command("convert - x.npy --dtype f32");
    let status = redirected.stdin(File::open(folder.path("x.npy")).unwrap()).status().unwrap();
    assert_eq!(status.code(), Some(2));
    assert!(files(&folder) == before);
}

#[test]
fn an_input_is_replaced_by_all_that_it_holds() {
    let others =
        ["numpy/stored.npz", "safetensors/metadata.safetensors", "nd4j-M2.1/dataset/masks.bin"];
    let folder = Folder::with(&[&PRICES[..], &others].concat());
    for (file, flags) in [
        ("prices.zip", "--dtype f64"),
        ("houses.bin", "--codec gzip"),
        ("stored.npz", "--codec deflate"),
        ("metadata.safetensors", "--dtype f64"),
        ("masks.bin", "--order f"),
    ] {
        let old = folder.bytes(file);
        folder.ok(&format!("convert {file} {file} {flags}"));
        assert_ne!(folder.bytes(file), old, "{file}");
        assert_eq!(folder.pipe(&old, &format!("diff - {file}")).code, 0, "{file}");
    }
    let info = Reader::open(folder.path("metadata.safetensors")).unwrap().info().unwrap();
    assert_eq!(info.metadata, [("note".into(), "a \"quoted\" größe".into())].into());
}

#[test]
fn a_model_stays_one_in_a_zip() {
    let folder = Folder::with(&PRICES);
    assert_eq!(folder.run("convert prices.zip halves.zip --dtype f16").to_string(), "");
    assert_eq!(
        NdArray::load_entry(folder.path("halves.zip"), "coefficients.bin").unwrap().dtype(),
        DType::F16
    );
    folder.ok("diff prices.zip halves.zip");
    folder.ok("run halves.zip -i houses.bin --normalize -o out.npy");
    folder.ok("diff out.npy prices.bin --rtol 1e-3");
    folder.ok("run prices.zip -i houses.bin --normalize --batch-size 3 -o out.npy");
    folder.ok("diff out.npy prices.bin --rtol 1e-5");
}

#[test]
fn an_export_carries_the_normalizer_and_agrees_with_its_model() {
    let folder = Folder::with(&[PRICES[0], "models/digits/lenet.zip"]);
    for model in ["lenet.zip", "prices.zip"] {
        for export in ["w.npz", "w.safetensors", "w.npy", "w.bin"] {
            folder.ok(&format!("convert {model} {export}"));
            folder.ok(&format!("diff {model} {export}"));
            folder.ok(&format!("diff {export} {model}"));
        }
    }
    folder.ok("convert prices.zip w.npz --dtype f16");
    let load = |name| {
        NdArray::load_entry(folder.path("w.npz"), &format!("normalizer.bin/{name}")).unwrap()
    };
    assert_eq!([load("min"), load("label_max")], [array![[60f32, 2.0]], array![[7e5f32]]]);
    assert_eq!(load("range"), array![-1.0, 1.0]);
}

#[test]
fn models_are_compared_and_summarised_by_their_parts() {
    let folder = Folder::with(&[PRICES[0], "models/digits/lenet.zip"]);
    let to_sigmoid = |json: &mut Vec<u8>| {
        *json = String::from_utf8_lossy(json).replace("ActivationTanH", "ActivationSigmoid").into();
    };
    edit(&folder, ["prices.zip", "sigmoid.zip"], "configuration.json", to_sigmoid);
    // An image scaler has no array, and ends with the greatest pixel value.
    edit(&folder, ["lenet.zip", "pixels.zip"], "normalizer.bin", |bytes| {
        bytes.splice(bytes.len() - 8.., 15f64.to_be_bytes());
    });
    assert_snapshot!(folder.session(&[
        "diff prices.zip sigmoid.zip",
        "diff lenet.zip pixels.zip",
        "diff lenet.zip pixels.zip --entry normalizer.bin/max_pixel",
        "diff lenet.zip pixels.zip --entry 9_W"
    ]));
    let stats = String::from_utf8(folder.ok("stats prices.zip")).unwrap();
    let names = stats.lines().filter_map(|line| line.split_once(": f32")).map(|(name, _)| name);
    assert_eq!(names.take(5).collect::<Vec<_>>(), ["0_W", "0_b", "1_W", "1_b", "updaterState.bin"]);
}

#[test]
fn a_normalizer_keeps_its_settings_and_one_of_javas_its_bytes() {
    let folder = Folder::with(&[PRICES[0], "nd4j-M2.1/normalizer/image-10-bit.bin"]);
    folder.ok("convert image-10-bit.bin image.npz");
    folder.ok("diff image-10-bit.bin image.npz");
    let greatest = NdArray::load_entry(folder.path("image.npz"), "max_pixel").unwrap();
    assert_eq!(greatest.item::<f64>().unwrap(), 1023.0);
    nd4rs::data::Normalizer::image(-1.0, 1.0, 8).save(folder.path("image-8-bit.bin")).unwrap();
    assert_eq!(folder.run("diff image-10-bit.bin image-8-bit.bin").code, 1);

    let object = b"\xac\xed\x00\x05\x70";
    edit(&folder, ["prices.zip", "old.zip"], "normalizer.bin", |bytes| *bytes = object.into());
    folder.ok("convert old.zip old.npz");
    let kept = NdArray::load_entry(folder.path("old.npz"), "normalizer.bin").unwrap();
    assert_eq!(kept.to_vec::<u8>().unwrap(), object);
}

#[cfg(unix)]
#[test]
fn a_redirected_stream_keeps_what_comes_before_and_after() {
    use std::io::Write;

    let folder = Folder::with(&[]);
    folder.save("x.npy", array![[1, 2]]);
    std::os::unix::fs::symlink("/dev/stdout", folder.path("link")).unwrap();
    for output in ["/dev/stdout", "/dev/fd/1", "/dev/../dev/stdout", "link", "-"] {
        let mut log = File::create(folder.path("log")).unwrap();
        log.write_all(b"before\n").unwrap();
        let mut command = folder.command(&format!("convert x.npy {output} --to csv"));
        assert!(command.stdout(log.try_clone().unwrap()).status().unwrap().success());
        log.write_all(b"after\n").unwrap();
        assert_eq!(folder.bytes("log"), b"before\n1,2\nafter\n", "{output}");
    }
}

#[cfg(unix)]
#[test]
fn a_model_in_a_named_pipe_is_not_taken_for_its_arrays() {
    let folder = Folder::with(&PRICES);
    for line in [
        "convert /dev/stdin named.zip",
        "convert - copy.zip",
        "diff /dev/stdin prices.zip",
        "run /dev/stdin -i houses.bin --normalize -o out.npy",
    ] {
        let outcome = folder.pipe(&folder.bytes("prices.zip"), line);
        assert!(outcome.code == 0, "{line}\n{outcome}");
    }
    folder.ok("diff copy.zip prices.zip");
    assert_eq!(folder.bytes("named.zip"), folder.bytes("copy.zip"));
    folder.ok("diff out.npy prices.bin --rtol 1e-5");
    for command in ["info", "stats"] {
        let piped = folder.pipe(&folder.bytes("prices.zip"), &format!("{command} /dev/stdin"));
        assert_eq!(piped.stdout, folder.ok(&format!("{command} prices.zip")), "{command}");
    }
}

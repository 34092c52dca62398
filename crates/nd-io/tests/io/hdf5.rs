//! What HDF5 has besides named arrays, and its hostile files. `golden` reads the datasets.

use nd_core::{ErrorKind, Result};
use nd_io::hdf5::File;
use nd_io::zip::Archive;
use nd_io::{Format, Limits, Reader, Writer};

use crate::manifest::{self, assert_same};
use crate::support::{array, counting, fixture, reader};

fn refused(name: &str) -> Vec<u8> {
    Archive::open(manifest::path("hdf5/refused.zip")).unwrap().bytes(&format!("{name}.h5")).unwrap()
}

fn message<T>(result: Result<T>) -> String {
    format!("{:?}\n", result.err().expect("it must fail"))
}

#[test]
fn attributes_are_those_that_h5py_wrote() -> Result<()> {
    for fixture in manifest::of(&["hdf5"]) {
        let (file, label) = (File::open(fixture.path())?, fixture.label());
        for expected in &fixture.related {
            let (path, name) = expected.name.split_once('@').unwrap();
            assert_same(&file.attribute(path, name)?, &expected.array(), &expected.name);
            let entry = nd_io::load_entry(fixture.path(), &expected.name)?;
            assert_same(&entry, &expected.array(), &expected.name);
        }
        let listed = Reader::open(fixture.path())?.info()?.others;
        let soft_links = if fixture.path().ends_with("links-and-gaps.h5") { 2 } else { 0 };
        assert_eq!(listed.len(), fixture.related.len() + soft_links, "{label}");
    }
    Ok(())
}

#[test]
fn a_file_gives_its_datasets_in_any_order() -> Result<()> {
    for fixture in manifest::of(&["hdf5"]) {
        let mut file = File::open(fixture.path())?;
        assert_eq!(file.datasets().count(), fixture.arrays.len());
        for expected in fixture.arrays.iter().rev().chain(&fixture.arrays) {
            assert_same(&file.dataset(&expected.name)?, &expected.array(), &expected.name);
        }
    }
    Ok(())
}

#[test]
fn groups_are_walked_in_order() -> Result<()> {
    let bytes = fixture("hdf5/keras.h5");
    let mut file = reader(&bytes).hdf5()?;
    let (weights, dense) = ("model_weights", "model_weights/dense");
    let rest = ["model_weights/dense/dense", "model_weights/flatten", "optimizer_weights"];
    assert!(file.groups().eq(["", weights, dense].into_iter().chain(rest)));
    assert!(file.attribute_names("/")?.eq(["keras_version", "model_config"]));
    assert_eq!(file.dataset("/optimizer_weights/iter:0")?, array([7i64], []));

    let messages = [
        message(file.dataset(dense)),
        message(file.dataset("dense")),
        message(file.attribute(weights, "names")),
        message(reader(&fixture("numpy/f64.npy")).hdf5()),
        message(Writer::new(Vec::new(), Format::Hdf5).array(&counting(&[2]))),
    ];
    insta::assert_snapshot!(messages.concat(), @r#"
    "model_weights/dense" is a group, not a dataset (NotFound)
    no group or dataset is named "dense" (NotFound)
    model_weights@names: there is no such attribute among [layer_names] (NotFound)
    this is no HDF5 file; its format is npy (Format)
    HDF5 is only read; use npz or safetensors (Unsupported)
    "#);
    Ok(())
}

#[test]
fn filters_are_listed() -> Result<()> {
    for (name, codec) in [("chunks", None), ("gzip", Some("DEFLATE")), ("lzf", Some("LZF"))] {
        let info = reader(&fixture(&format!("hdf5/{name}.h5"))).info()?;
        assert_eq!(info.arrays[0].codec.as_deref(), codec);
    }
    Ok(())
}

#[test]
fn what_has_no_dtype_does_not_hide_the_rest() -> Result<()> {
    let bytes = refused("foreign");
    let mut file = reader(&bytes).hdf5()?;
    assert_eq!(file.dataset("plain")?, array([1u8, 2], [2]));
    assert_eq!(reader(&bytes).entry("plain")?, array([1u8, 2], [2]));
    assert_eq!(file.attribute("plain", "matrix")?, array([1u8, 2, 3, 4], [2, 2]));
    let messages = [
        message(reader(&bytes).all()),
        message(file.dataset("complex")),
        message(file.attribute("plain", "pointer")),
        message(file.attribute("plain", "half")),
    ];
    insta::assert_snapshot!(messages.concat(), @r#"
    complex: records and complex numbers are not supported; any other datasets load by name (Unsupported)
    complex: records and complex numbers are not supported (Unsupported)
    plain@pointer: references are not supported (Unsupported)
    plain@half: attributes of 16-bit floats are not supported (Unsupported)
    "#);
    Ok(())
}

#[test]
fn a_soft_link_is_listed_with_its_target_in_every_kind_of_group() -> Result<()> {
    let listed = |bytes: &[u8]| {
        let others = reader(bytes).info().unwrap().others.into_iter();
        Vec::from_iter(others.map(|it| format!("{}: {}", it.name, it.reason)))
    };
    // `b` is a hard link to `a`, which is a symbol table.
    let old = fixture("hdf5/links-and-gaps.h5");
    assert_eq!(listed(&old), [r#"a/soft: a soft link to "a""#, r#"b/soft: a soft link to "a""#]);
    assert_eq!(
        reader(&old).all_with_info()?.1.notices,
        ["soft links are not followed; there are 2"]
    );
    assert_eq!(
        listed(&refused("narrow-lengths")),
        [
            r#"caf\xe8: a soft link to "x""#,
            r#"caf\xe9: a soft link to "y""#,
            r#"g/relative: a soft link to "g/x""#
        ]
    );

    for bytes in ["linked", "linked-v114"].map(refused) {
        for path in ["few/soft", "many/soft"] {
            let error = reader(&bytes).hdf5()?.dataset(path).unwrap_err().to_string();
            assert_eq!(error, format!(r#""{path}" is a soft link to "few""#));
        }
    }
    Ok(())
}

#[test]
fn external_links_and_the_shapes_of_attributes_are_not_lost() -> Result<()> {
    for bytes in ["linked", "linked-v114"].map(refused) {
        let error = reader(&bytes).all().unwrap_err().to_string();
        assert_eq!(
            error,
            "few/out: links to other files are not followed; any other datasets load by name"
        );
        let others = reader(&bytes).info()?.others.into_iter().map(|it| it.name);
        let links = others.filter(|name| !name.contains('@'));
        assert!(links.eq(["few/out", "few/soft", "many/out", "many/soft"]));

        let file = reader(&bytes).hdf5()?;
        for (group, name) in [("few", "few0"), ("many", "many0"), ("many", "many11")] {
            assert_eq!(file.attribute(group, name)?, array([0u8, 1, 2, 3, 4, 5], [2, 1, 3]));
        }
        assert_eq!(file.attribute("many/1", "twin").unwrap_err().kind(), ErrorKind::Unsupported);
    }
    Ok(())
}

#[test]
fn hostile_files_are_refused_with_the_cause() {
    let names = [
        "cycle",
        "deep",
        "doubling-links",
        "doubling-tree",
        "nested-type",
        "wrong-shape",
        "beyond-the-end",
        "beyond-the-maximum",
        "missing-chunks",
        "never-written",
        "implicit-chunks",
        "overfull-chunk",
        "external",
        "v200",
        "growing-twice",
    ];
    let mut limits = Limits::default();
    limits.header_bytes = 4 << 20;
    let refusal =
        |name| format!("{name}: {}", message(reader(&refused(name)).limits(limits).all()));
    insta::assert_snapshot!(names.map(refusal).concat(), @r#"
    cycle: /a/b/up: this link to a group that holds it makes a cycle (Format)
    deep: groups are nested deeper than the limit of 128 (Limit)
    doubling-links: the file's links and headers take more than the limit of 4194304 bytes to follow (Limit)
    doubling-tree: the file's links and headers take more than the limit of 4194304 bytes to follow (Limit)
    nested-type: x: elements that are arrays are not supported; any other datasets load by name (Unsupported)
    wrong-shape: x: the shape [1099511627776] needs 1099511627776 bytes, but 4660 are stored (Format)
    beyond-the-end: x: byte 1072: 1099511627776 bytes are declared, but the file ends first (Truncated)
    beyond-the-maximum: x: the shape [4661] is beyond the dataset's own maximum (Format)
    missing-chunks: x: the shape [17179869184] needs 17179861184 bytes that are not in the file, above the limit of 4194304 for headers (Limit)
    never-written: x: the shape [17179869184] needs 17179869184 bytes that are not in the file, above the limit of 4194304 for headers (Limit)
    implicit-chunks: x: the chunks of the shape [17179869184] do not fit the file (Format)
    overfull-chunk: small: the HDF5 file is damaged: filter error: deflate: output exceeds expected chunk size of 8 bytes (possible decompression bomb) (Format)
    external: x: dataset stores its elements in external files (H5Pset_external), which this reader does not follow (Unsupported)
    v200: x: the chunks of HDF5 2.0 are not supported; save with libver v114 (Unsupported)
    growing-twice: x: the newer index of several unlimited axes is not supported (Unsupported)
    "#);
}

#[test]
fn links_to_one_long_index_share_an_allowance() {
    let bytes = refused("shared-index");
    assert_eq!(reader(&bytes).entry("x").unwrap(), array([0u8], [1]));
    assert_eq!(reader(&bytes).all().unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn the_limits_apply() {
    type Lowering = fn(&mut Limits);
    let cases: [(_, Lowering); 5] = [
        (refused("bomb"), |limits| limits.decompressed_bytes = (4 << 20) - 1),
        (fixture("hdf5/shapes.h5"), |limits| limits.rank = 5),
        (fixture("hdf5/keras.h5"), |limits| limits.nesting = 2),
        (fixture("hdf5/keras.h5"), |limits| limits.entries = 7),
        (fixture("hdf5/keras.h5"), |limits| limits.header_bytes = 1000),
    ];
    for (bytes, lower) in cases {
        let mut limits = Limits::default();
        assert!(reader(&bytes).limits(limits).all().is_ok());
        lower(&mut limits);
        assert_eq!(reader(&bytes).limits(limits).all().unwrap_err().kind(), ErrorKind::Limit);
    }
}

#[test]
fn every_cut_is_an_error() {
    for fixture in manifest::of(&["hdf5"]) {
        let whole = fixture.bytes();
        for end in (0..whole.len()).rev().step_by(1 + whole.len() / 50) {
            let cut = reader(&whole[..end]).format(Format::Hdf5);
            assert!(cut.all().is_err(), "{} cut at {end}", fixture.label());
        }
    }
}

/// As in the `.keras` files of Keras 3.
#[test]
fn a_file_within_a_zip_is_read() -> Result<()> {
    let array = nd_io::load_entry(manifest::path("hdf5/refused.zip"), "foreign.h5/plain")?;
    assert_eq!(array.to_vec::<u8>()?, [1, 2]);
    Ok(())
}

#[test]
fn strings_that_are_not_utf8_do_not_become_equal() {
    let mut builder = hdf5_pure::FileBuilder::new();
    builder.create_dataset("names").with_ascii_strings(&["tea", "cafX"]).unwrap();
    let mut bytes = builder.finish().unwrap();
    assert!(reader(&bytes).array().unwrap().strings().unwrap().eq(["tea", "cafX"]));
    let at = bytes.windows(4).position(|window| window == b"cafX").unwrap();
    bytes[at + 3] = 0xe9;
    assert_eq!(reader(&bytes).array().unwrap_err().to_string(), "names: string 1 is not UTF-8");
}

/// HDF5 parts the names of a path with slashes, so only a damaged name has one.
#[test]
fn a_name_that_no_path_would_find_is_refused() {
    let whole = fixture("hdf5/keras.h5");
    for name in [b"flatte/", b"fla/ten", b"\0latten"] {
        let mut bytes = whole.clone();
        for at in (0..whole.len()).filter(|&at| whole[at..].starts_with(b"flatten")) {
            bytes[at..at + name.len()].copy_from_slice(name);
        }
        let error = message(reader(&bytes).hdf5());
        assert!(error.contains("is not a valid name of a link"), "{error}");
    }
}

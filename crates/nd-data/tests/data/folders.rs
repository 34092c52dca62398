//! Folders of examples, and what else lies in them.

use std::fs;
use std::path::{Path, PathBuf};

use nd_core::Result;
use nd_data::{DataSource, load_class_names};
use nd_ops::array;
use nd_ops::data::{DataSet, MultiDataSet};
use tempfile::TempDir;

use crate::tables::whole;

fn folder<'a>(files: impl IntoIterator<Item = (impl AsRef<Path>, &'a [u8])>) -> Result<TempDir> {
    let folder = tempfile::tempdir()?;
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap())?;
        fs::write(path, bytes)?;
    }
    Ok(folder)
}

fn files(source: &DataSource, root: &TempDir) -> Result<Vec<PathBuf>> {
    Ok(source
        .batches()?
        .files()
        .map(|path| path.strip_prefix(root.path()).unwrap().into())
        .collect())
}

/// A sequence in each of these folders.
fn classes(names: &[&str]) -> Result<(TempDir, DataSource)> {
    let root = folder(names.iter().map(|name| (format!("{name}/0.csv"), &b"1.5\n"[..])))?;
    let source = DataSource::new(root.path()).sequences(true);
    Ok((root, source))
}

#[test]
fn classes_are_sorted_as_java_sorts_strings() -> Result<()> {
    // A character past U+FFFF starts with a surrogate, which is below U+FF5E.
    let sorted = ["10", "2", "B", "_x", "a", "é", "🌊", "～"];
    let (root, source) = classes(&sorted)?;
    assert_eq!(source.batches()?.class_names(), sorted);
    assert_eq!(load_class_names(root.path())?, sorted);
    Ok(())
}

#[test]
fn a_missing_class_shifts_no_other() -> Result<()> {
    let numbers = |source: DataSource| whole(&source)?.1[0].argmax(1)?.to_vec::<usize>();
    let (root, source) = classes(&["ash", "yew"])?;
    let refusal = numbers(source.clone().classes(3)).unwrap_err().to_string();
    assert!(refusal.contains("there are 3 classes, but 2 folders: ash, yew"), "{refusal}");
    assert_eq!(numbers(source.clone().class_names(["Yew", "oak", "ash"]))?, [2, 0]);
    fs::create_dir(root.path().join("oak"))?;
    assert_eq!(numbers(source.clone().classes(3))?, [0, 2]);
    assert_eq!(numbers(source.classes(2))?, [0, 1]);

    let (_root, digits) = classes(&["3", "7"])?;
    assert_eq!(numbers(digits.classes(10))?, [3, 7]);
    Ok(())
}

#[test]
fn sequences_of_other_lengths_are_never_padded() -> Result<()> {
    let root = folder([
        ("10.csv", &b"5\n"[..]),
        ("2.csv", b"3\n4\n"),
        ("1.csv", b"1\n2\n"),
        ("notes.md", b"Hi"),
    ])?;
    let batches =
        DataSource::new(root.path()).sequences(true).batches()?.collect::<Result<Vec<_>>>()?;
    let features = Vec::from_iter(batches.iter().map(|batch| batch.data.features[0].clone()));
    assert_eq!(features, [array![[[1.0, 2.0]], [[3.0, 4.0]]], array![[[5.0]]]]);
    assert_eq!(batches[0].files, ["1.csv", "2.csv"].map(|name| root.path().join(name)));
    assert!(batches[0].data.labels.is_empty());
    Ok(())
}

#[test]
fn tables_whose_columns_change_places_are_not_mixed() -> Result<()> {
    let root = folder([("1.csv", &b"a,b\n1,2\n"[..]), ("2.csv", b"B,A\n4,3\n")])?;
    let source = DataSource::new(root.path());
    assert!(
        whole(&source).unwrap_err().to_string().contains("2.csv: its columns are in another order")
    );
    let named = source.delimited(nd_io::delimited::Options::new().columns(["a", "b"]));
    assert_eq!(whole(&named)?.0, array![[1.0, 2.0], [3.0, 4.0]]);
    Ok(())
}

#[test]
fn labels_that_lie_apart_go_by_the_files_names() -> Result<()> {
    let root = folder(["x/a/2.csv", "x/a/10.csv", "x/b/7.csv"].map(|name| (name, &b"1.5\n"[..])))?;
    let classes = |text: &str| {
        fs::write(root.path().join("y.csv"), text)?;
        let source = DataSource::new(root.path().join("x")).sequences(true).classes(2);
        whole(&source.labels_from(root.path().join("y.csv")))?.1[0].argmax(1)?.to_vec::<usize>()
    };
    for text in [
        "10.csv,1\n2.csv,0\n7.csv,1\nother.csv,0\n",
        "id;kind\n10;oak\n7;oak\n2;ash\n",
        ",file,kind\n0,b\\7.csv,oak\n1,./a/10.csv,oak\n2,x/a/2.csv,ash\n",
    ] {
        assert_eq!(classes(text)?, [0, 1, 1], "{text:?}");
    }
    assert!(classes("10.csv,1\n2.csv,0\n").unwrap_err().to_string().ends_with("7.csv"));
    assert!(classes("0\n1\n1\n").unwrap_err().to_string().contains("by number but after it"));
    fs::rename(root.path().join("x/a/2.csv"), root.path().join("x/a/02.csv"))?;
    for text in ["0\n1\n1\n", "kind\nash\noak\noak\n"] {
        assert_eq!(classes(text)?, [0, 1, 1], "{text:?}");
    }
    Ok(())
}

#[test]
fn a_folder_of_labels_has_the_same_folders_within() -> Result<()> {
    let root = folder([
        ("x/a/0.csv", &b"1.5\n"[..]),
        ("x/b/0.csv", b"2.5\n"),
        ("y/a/0.csv", b"4\n"),
        ("y/b/0.csv", b"5\n"),
    ])?;
    let source = DataSource::new(root.path().join("x")).sequences(true);
    assert_eq!(whole(&source.labels_from(root.path().join("y")))?.1, [array![[4.0], [5.0]]]);
    Ok(())
}

#[test]
fn a_damaged_data_set_is_no_stray_file() -> Result<()> {
    let root = folder([("README", &b"Saved in May"[..]), ("1.bin", b"")])?;
    let data = DataSet::new(array![[1.0f32], [2.0], [3.0]], array![[0.0f32], [1.0], [0.0]]);
    ["0.bin", "2.bin"].iter().try_for_each(|name| data.save(root.path().join(name)))?;
    nd_ops::data::Normalizer::standardize().fit(&data)?.save(root.path().join("normalizer.bin"))?;
    let source = DataSource::new(root.path());
    assert_eq!(files(&source, &root)?, ["0.bin", "1.bin", "2.bin"].map(PathBuf::from));
    let batches = Vec::from_iter(source.batches()?);
    assert!(batches[1].as_ref().unwrap_err().to_string().contains("1.bin"));
    assert_eq!(batches[2].as_ref().unwrap().data, MultiDataSet::from(data));

    fs::remove_file(root.path().join("1.bin"))?;
    let joined = source.batch_size(4).batches()?.next().unwrap()?.data;
    assert_eq!(joined.features, [array![[1.0f32], [2.0], [3.0], [1.0]]]);
    Ok(())
}

#[cfg(feature = "pictures")]
#[test]
fn odd_names_and_stray_files_do_no_harm() -> Result<()> {
    let picture = fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/jobs/seven.jpg"))?;
    let examples = ["a/IMG 1.JPG", "a/no extension", "b/50% é.png", "b/[x].Jpeg"];
    let strays = [
        "a/Thumbs.db",
        "a/.DS_Store",
        "a/._IMG 1.JPG",
        "__MACOSX/a/x.jpg",
        ".cache/y.png",
        "a/1.txt",
        "a/2.txt",
        "b/3.txt",
        "b/4.txt",
        "b/5.txt",
        "labels.csv",
    ];
    let pictures = examples.iter().chain(&["preview.png"]).map(|name| (name, &picture[..]));
    let root = folder(pictures.chain(strays.iter().map(|name| (name, &b"0,1\n"[..]))))?;
    #[cfg(unix)]
    std::os::unix::fs::symlink(root.path(), root.path().join("b/loop"))?;
    let source = DataSource::new(root.path()).size(5, 4).picture_channels(3);
    assert_eq!(files(&source, &root)?, examples.map(PathBuf::from));
    let (features, labels) = whole(&source)?;
    assert_eq!(
        (features.shape(), labels[0].argmax(1)?),
        (&[4, 3, 5, 4][..], array![0i64, 0, 1, 1])
    );

    for (name, bytes) in [
        ("b/cut.jpg", &picture[..picture.len() / 2]),
        ("b/empty.png", b""),
        ("b/scan.tif", b"II*\0"),
    ] {
        fs::write(root.path().join(name), bytes)?;
        let error = whole(&source).unwrap_err().to_string();
        assert!(error.contains(&name[2..]), "{error}");
        fs::remove_file(root.path().join(name))?;
    }
    Ok(())
}

#[test]
fn class_names_are_read_as_people_write_them() -> Result<()> {
    let utf16 =
        Vec::from_iter("\u{feff}ash\r\nred oak\r\n".encode_utf16().flat_map(u16::to_le_bytes));
    let texts = [
        &b"ash\nred oak"[..],
        b"\xef\xbb\xbf ash \r\n\r\n\"red oak\"\r\n",
        b"ash, red oak\n",
        b"[\"ash\",\n\"red oak\"]",
        &utf16,
    ];
    for text in texts {
        assert_eq!(
            load_class_names(folder([("names", text)])?.path().join("names"))?,
            ["ash", "red oak"]
        );
    }
    assert!(load_class_names(folder([("names", &b"\n"[..])])?.path().join("names")).is_err());
    Ok(())
}

#[test]
fn an_example_of_another_kind_is_no_stray_file() -> Result<()> {
    let (root, source) = classes(&["a", "b", "c"])?;
    array![1.5].save(root.path().join("a/0.npy"))?;
    assert_eq!(files(&source, &root)?.len(), 3);
    array![1.5].save(root.path().join("b/1.npy"))?;
    assert!(source.batches().unwrap_err().to_string().contains("1.npy: the other examples"));
    Ok(())
}

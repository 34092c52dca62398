//! Inputs that have broken other libraries, and forms too old or new to have golden files.

use std::io::Cursor;

use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, ErrorKind, Order, s};
use nd_io::zip::Archive;
use nd_io::{Format, binary};

use crate::manifest::{self, assert_same};
use crate::support::{array, bytes_of, counting, fixture, npy, patched, reader, written};

#[test]
fn a_model_goes_to_npz_bit_for_bit() {
    let model =
        manifest::of(&["zip"]).into_iter().find(|fixture| fixture.folder == "autoencoder").unwrap();
    let npz = written(Format::Npz, |writer| writer.all(nd_io::load_all(model.path())?));
    let mut archive = Archive::new(Cursor::new(npz)).unwrap();
    assert!(archive.names().any(|name| name == "coefficients.bin.npy"));
    for expected in &model.arrays {
        assert_same(&archive.entry(&expected.name).unwrap(), &expected.array(), &expected.name);
    }
}

#[test]
fn a_file_of_any_era_can_be_saved_and_loaded_again() {
    for fixture in manifest::of(&["binary"]).into_iter().filter(|fixture| fixture.refused.is_none())
    {
        let saved = written(Format::Binary, |writer| writer.all(nd_io::load_all(fixture.path())?));
        assert!(saved.starts_with(b"\0\x10MIXED_DATA_TYPES"));
        let again: Vec<_> = binary::Arrays::new(&saved[..]).map(Result::unwrap).collect();
        assert_eq!(again.len(), fixture.arrays.len());
        for (array, expected) in again.iter().zip(&fixture.arrays) {
            assert_same(array, &expected.array(), &fixture.label());
        }
    }
}

fn ints(words: &[i32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_be_bytes()).collect()
}

#[test]
fn the_layouts_before_shape_buffers_load() {
    let values = [1f32, 2.0].map(f32::to_be_bytes);
    let buffer = [b"\0\x04HEAP\0\0\0\x02\0\x05FLOAT", values.as_flattened()].concat();
    let untagged = [&ints(&[2, 1, 2, 2, 1])[..], b"\0\x05float\0\x04real", &buffer].concat();
    assert_eq!(reader(&untagged).array().unwrap(), counting(&[1, 2]));

    let text = b"\0\x031.5\0\x01\n\0\x06-2.0E3\0\x01\n";
    let decimal = [&b"\0r\0\0\0\x02\0c"[..], &ints(&[1, 2, 2, 1, 0]), text].concat();
    assert_eq!(reader(&decimal).array().unwrap(), array([1.5, -2000.0], [1, 2]));
}

#[test]
fn a_scalar_with_six_shape_words_loads() {
    let mut bytes = Vec::new();
    binary::write_buffer(&mut bytes, &Buffer::from_vec(vec![0i64, 0, 0, 8192, 1, 99])).unwrap();
    binary::write_buffer(&mut bytes, &Buffer::from_vec(vec![1f32])).unwrap();
    assert_eq!(reader(&bytes).array().unwrap(), counting(&[]));
}

#[test]
fn a_view_writes_only_its_own_values() {
    let bytes = bytes_of(&counting(&[10, 10]).slice(s![5..10, 5..10]).unwrap(), Format::Binary);
    assert!(bytes == fixture("nd4j-M2.1/binary/view.bin"));
    let values = reader(&bytes).array().unwrap().to_vec::<f32>().unwrap();
    assert_eq!((values.len(), &values[..5]), (25, &[56.0, 57.0, 58.0, 59.0, 60.0][..]));
}

#[test]
fn arrays_in_one_zip_stream_all_return() {
    let (first, second) = (counting(&[2, 3]), counting(&[4]));
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    writer.start_file("arrays", zip::write::SimpleFileOptions::default()).unwrap();
    binary::write(&mut writer, &first).unwrap();
    nd_io::npy::write(&mut writer, &second).unwrap();
    binary::write_buffer(&mut writer, &second.to_buffer(Order::C).unwrap()).unwrap();
    binary::write(&mut writer, &second).unwrap();

    let mut archive = zip::ZipArchive::new(writer.finish().unwrap()).unwrap();
    let mut stream = archive.by_index(0).unwrap();
    assert_eq!(binary::read(&mut stream).unwrap(), first);
    assert_eq!(nd_io::npy::read(&mut stream).unwrap(), second);
    assert_eq!(HostArray::from(binary::read_buffer(&mut stream).unwrap()), second);
    assert_eq!(binary::read(&mut stream).unwrap(), second);
}

#[test]
fn no_release_is_read_past_its_end() {
    for fixture in manifest::of(&["binary"]) {
        if fixture.arrays.len() == 1 && !fixture.file.contains("empty-rank0") {
            let bytes = [&fixture.bytes()[..], b"the rest"].concat();
            let mut stream = &bytes[..];
            binary::read(&mut stream).unwrap();
            assert_eq!(stream, b"the rest", "{}", fixture.label());
        }
    }
}

#[test]
fn the_look_ahead_after_an_empty_array_is_kept() {
    let bytes = fixture("nd4j-M2.1/binary/several-empty-rank0.bin");
    let streamed: Vec<_> = binary::Arrays::new(&bytes[..]).map(Result::unwrap).collect();
    assert!(streamed.len() > 1 && streamed.iter().any(HostArray::is_empty));
    assert!(reader(&bytes).all().unwrap().iter().map(|(_, array)| array).eq(&streamed));
}

#[test]
fn fortran_order_is_honoured() {
    let bytes =
        npy("{'descr': '|u1', 'fortran_order': True, 'shape': (2, 3)}", &[1, 4, 2, 5, 3, 6]);
    assert_eq!(reader(&bytes).array().unwrap(), array(1..=6u8, [2, 3]));
}

#[test]
fn npy_is_row_major_and_npz_is_stored_unless_asked() {
    let transposed = counting(&[2, 3]).transpose();
    for format in [Format::Npy, Format::Npz] {
        let listed = reader(&bytes_of(&transposed, format)).info().unwrap().arrays.remove(0);
        assert_eq!((listed.order, listed.codec), (Order::C, None));
    }
}

#[test]
fn a_scalar_npy_is_not_empty_and_an_empty_one_keeps_its_shape() {
    for &dtype in DType::ELEMENTS.iter().filter(|&&dtype| dtype != DType::BF16) {
        for array in [counting(&[]), counting(&[0, 3])].map(|array| array.cast(dtype).unwrap()) {
            assert_eq!(reader(&bytes_of(&array, Format::Npy)).array().unwrap(), array);
        }
    }
}

#[test]
fn a_zeroed_magic_is_an_error_with_an_offset() {
    let bytes = patched(fixture("numpy/vector.npy"), 0, [0; 6]);
    for error in [reader(&bytes).array().unwrap_err(), nd_io::npy::read(&bytes[..]).unwrap_err()] {
        assert_eq!((error.kind(), error.byte_offset()), (ErrorKind::Format, Some(0)));
    }
}

#[test]
fn info_reads_the_header_and_not_the_data() {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    let folder = tempfile::tempdir().unwrap();
    for extension in ["npy", "bin", "npz", "safetensors", "fb"] {
        let (path, read) =
            (folder.path().join("zeros").with_extension(extension), AtomicU64::new(0));
        nd_io::save(&path, &HostArray::zeros([1000, 1000], DType::I16).unwrap()).unwrap();
        let reader = nd_io::Reader::open(&path)
            .unwrap()
            .progress(|bytes| _ = read.fetch_add(bytes, Relaxed));
        assert_eq!(reader.info().unwrap().arrays[0].dtype, DType::I16);
        assert!(read.into_inner() < 20_000, "{extension}");
    }
}

fn zip_of(entries: &[(&str, &[u8])]) -> Vec<u8> {
    use std::io::Write;

    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    writer.add_directory("run", options).unwrap();
    for (name, bytes) in entries {
        writer.start_file(name, options).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

#[test]
fn only_the_arrays_of_a_zip_are_loaded() {
    let vector = fixture("numpy/vector.npy");
    let zip = zip_of(&[
        ("run/x.npy", &vector),
        ("__MACOSX/run/._x.npy", b"\0\x05\x16\x07"),
        ("labels.csv", b"0,cat\n"),
        ("settings.json", br#"{"data":"iris"}"#),
        ("version.txt", b"3\n"),
    ]);
    let (arrays, info) = reader(&zip).all_with_info().unwrap();
    assert_eq!(arrays, [("run/x".to_owned(), reader(&vector).array().unwrap())]);
    assert_eq!(info.others.len(), 4);
    let error = reader(&zip).entry("x").unwrap_err().to_string();
    assert_eq!(error, r#"no array is named "x"; the only one is "run/x""#);
    let error = reader(&zip).entry("labels.csv").unwrap_err().to_string();
    assert!(error.starts_with(r#"labels.csv: line 1, column 2: "cat" is not"#), "{error}");
}

#[test]
fn tables_and_json_in_a_zip_load_with_their_notices() {
    let zip = zip_of(&[("run/T.CSV", b"a;b\r\n1,5;2\r\n"), ("row.json", b"[3, 4]")]);
    let (table, notices) = reader(&zip).entry_with_notices("run/T.CSV").unwrap();
    assert_eq!(table, array([1.5, 2.0], [1, 2]));
    assert_eq!(notices, [r#"run/T.CSV: line 1: took column names from "a;b""#]);
    assert_eq!(reader(&zip).all().unwrap()[1], ("row.json".to_owned(), array([3.0, 4.0], [2])));

    // Damage is an error whether or not the entry still parses.
    let at = zip.windows(3).position(|bytes| bytes == b"1,5").unwrap();
    for patch in ["7", "x"] {
        let error = reader(&patched(zip.clone(), at, patch)).all().unwrap_err().to_string();
        assert!(error.contains("the zip is damaged"), "{error}");
    }
}

#[test]
fn a_small_value_survives_text_exactly() {
    let small = array([-7.601019460707903e-4], [1, 1]);
    for format in [Format::Txt, Format::Csv, Format::Json] {
        assert_eq!(reader(&bytes_of(&small, format)).array().unwrap(), small);
    }
}

//! Java object streams beyond the golden values: what is told of them, and streams made to do harm.

use std::io::{Cursor, Write};

use nd_core::ErrorKind;
use nd_io::Format;

use crate::manifest;
use crate::support::{child, fixture, reader};

const MAGIC: &[u8] = b"\xac\xed\0\x05";

/// A class without a base class. It takes one handle, and one more for each field of objects.
fn class(name: &str, flags: u8, fields: &[&str]) -> Vec<u8> {
    let utf = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    let mut bytes = [&[0x72][..], &utf(name), &[0; 8], &[flags]].concat();
    bytes.extend((fields.len() as u16).to_be_bytes());
    for field in fields {
        bytes.extend([&b"L"[..], &utf(field), b"\x74", &utf("Ljava/lang/Object;")].concat());
    }
    [&bytes[..], b"\x78\x70"].concat()
}

fn reference(handle: u32) -> Vec<u8> {
    [&[0x71][..], &(0x7e_0000 + handle).to_be_bytes()].concat()
}

/// The start of an array. It takes the handle after that of its class.
fn array(class: &[u8], len: u32) -> Vec<u8> {
    [&[0x75], class, &len.to_be_bytes()].concat()
}

fn new_array(name: &str, len: u32) -> Vec<u8> {
    array(&class(name, 2, &[]), len)
}

fn one_int() -> Vec<u8> {
    [new_array("[I", 1), 7i32.to_be_bytes().into()].concat()
}

/// A list of `count` times the `item`, which has this handle.
fn repeated(name: &str, item: &[u8], handle: u32, count: usize) -> Vec<u8> {
    [MAGIC, &new_array(name, count as u32), item, &reference(handle).repeat(count - 1)].concat()
}

/// Objects that each hold the next, and perhaps one array.
fn chain(depth: usize, has_arrays: bool) -> Vec<u8> {
    let array = if has_arrays { reference(5) } else { vec![0x70] };
    let first = [&[0x73][..], &class("Link", 2, &["a", "next"]), &one_int()].concat();
    let link = [&[0x73][..], &reference(0), &array].concat();
    [MAGIC, &first, &link.repeat(depth), &[0x70]].concat()
}

fn names(bytes: &[u8]) -> Vec<String> {
    reader(bytes).all().unwrap().into_iter().map(|(name, _)| name).collect()
}

#[test]
fn what_is_left_behind_is_told() {
    let info = reader(&fixture("nd4j-M2.1/objects/application.ser")).info().unwrap();
    assert_eq!(info.java_class.unwrap(), "ObjectFixtures$Agent");
    insta::assert_snapshot!(info.notices.join("\n"), @r"
    an object that several paths lead to is listed once, as cells/1/next is under cells/0
    values that are no arrays are not read, such as grade
    what the class ObjectFixtures$External writes by hand is not read
    ");
}

#[test]
fn several_data_sets_are_not_taken_for_one() {
    let error = reader(&fixture("nd4j-M2.1/objects/datasets.ser")).data_set().unwrap_err();
    assert_eq!(error.to_string(), "holds 2 data sets: 0, 1");
}

#[test]
fn every_cut_is_an_error() {
    for fixture in manifest::of(&["java-object"]).iter().filter(|it| !it.file.contains("several")) {
        let whole = fixture.bytes();
        for end in (4..whole.len()).rev().step_by(1 + whole.len() / 100) {
            let error = reader(&whole[..end]).all().expect_err(&fixture.label());
            assert_eq!(error.kind(), ErrorKind::Truncated, "{}: {error}", fixture.label());
        }
    }
}

#[test]
fn an_object_that_cannot_be_read_does_not_stop_its_zip() {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let array = fixture("nd4j-M2.1/objects/array.ser");
    for (name, bytes) in
        [("whole", &array[..]), ("cut", &array[..100]), ("word", b"\xac\xed\0\x05t\0\x01a")]
    {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    let (arrays, info) = reader(&zip.finish().unwrap().into_inner()).all_with_info().unwrap();
    assert_eq!(arrays, [("whole".into(), reader(&array).array().unwrap())]);
    assert_eq!(Vec::from_iter(info.others.iter().map(|it| &*it.name)), ["cut", "word"]);
}

#[test]
fn the_only_array_of_a_model_is_not_among_its_objects() {
    let model = manifest::path("jobs/flowers.zip");
    assert_eq!(
        nd_io::load(&model).unwrap(),
        nd_io::load_entry(&model, "coefficients.bin").unwrap()
    );
    assert_eq!(nd_io::load_all(&model).unwrap()[1].1.strings().unwrap().len(), 3);
}

#[test]
fn cycles_chains_and_doubling_lists_end() {
    let cycle = [MAGIC, &new_array("[Ljava.lang.Object;", 2), &reference(1), &one_int()].concat();
    assert_eq!(names(&cycle), ["1"]);
    assert_eq!(names(&chain(200_000, false)), ["a"]);
    assert_eq!(names(&chain(2, true)), ["a", "next/a", "next/next/a"]);

    // Each list holds the next one twice, so there are 2^60 paths to the array.
    let mut doubling = [MAGIC, &new_array("[Ljava.lang.Object;", 2)].concat();
    doubling.extend([array(&reference(0), 2).repeat(59), one_int(), vec![0x70]].concat());
    doubling.extend((2..=60).rev().flat_map(reference));
    assert_eq!(names(&doubling), [vec!["0"; 60].join("/")]);
}

#[test]
#[cfg(all(target_os = "linux", not(nd4rs_sanitize)))]
fn lies_and_repetition_are_refused_within_a_memory_cap() {
    if child::argument().is_none() {
        return child::assert_passed(&child::run("ulimit -v 1000000", ""));
    }
    let (objects, most) = ("[Ljava.lang.Object;", i32::MAX as u32);
    let row = [new_array("[D", 1 << 17), vec![0; 1 << 20]].concat();
    let text = [&b"\x7c"[..], &(1u64 << 20).to_be_bytes(), &vec![b'a'; 1 << 20]].concat();
    let names = Vec::from_iter((0..20_000).map(|number| format!("f{number}")));
    let wide = class("Wide", 3, &Vec::from_iter(names.iter().map(String::as_str)));
    let again = [&[0x73][..], &reference(0), &[0x78]].concat();
    let base = class("Base", 2, &[]);
    let cases = [
        ([MAGIC, &new_array("[D", most)].concat(), ErrorKind::Truncated),
        ([MAGIC, &new_array(objects, most)].concat(), ErrorKind::Truncated),
        (
            [MAGIC, &new_array(objects, most), &array(&reference(0), most).repeat(100_000)]
                .concat(),
            ErrorKind::Truncated,
        ),
        ([MAGIC, b"\x7c", &u64::MAX.to_be_bytes()].concat(), ErrorKind::Truncated),
        ([MAGIC, b"\x7a", &most.to_be_bytes()].concat(), ErrorKind::Truncated),
        ([MAGIC, &new_array("[D", u32::MAX)].concat(), ErrorKind::Format),
        ([MAGIC, &reference(0)].concat(), ErrorKind::Format),
        ([MAGIC, b"\x73", &base[..base.len() - 1], &reference(0)].concat(), ErrorKind::Format),
        ([MAGIC, b"\x73", &base[..base.len() - 1].repeat(10_000)].concat(), ErrorKind::Limit),
        (repeated("[[D", &row, 3, 100_000), ErrorKind::Limit),
        (repeated(objects, &row, 3, 100_000), ErrorKind::Limit),
        (repeated(objects, &text, 2, 100_000), ErrorKind::Limit),
        (chain(200_000, true), ErrorKind::Limit),
        ([MAGIC, b"\x73", &wide, b"\x78", &again.repeat(100_000)].concat(), ErrorKind::Limit),
    ];
    for (number, (bytes, kind)) in cases.into_iter().enumerate() {
        for error in
            [reader(&bytes).all().err(), reader(&bytes).format(Format::JavaObject).info().err()]
        {
            assert_eq!(error.map(|error| error.kind()), Some(kind), "case {number}");
        }
    }
}

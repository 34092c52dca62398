//! Reading every golden file, in every way that a file can arrive.

use std::io::{self, Read};

use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, ErrorKind};
use nd_io::{Format, Reader};

use crate::manifest::{self, Expected, Fixture, assert_same};

/// A pipe at its worst: one byte at a time, and interrupted before each.
struct Trickle {
    bytes: io::Cursor<Vec<u8>>,
    is_due: bool,
}

impl Read for Trickle {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.is_due = !self.is_due;
        match self.is_due {
            true => Err(io::ErrorKind::Interrupted.into()),
            false => self.bytes.by_ref().take(1).read(into),
        }
    }
}

fn readers(fixture: &Fixture) -> [Reader<'static>; 3] {
    let readers = [
        Reader::open(fixture.path()).unwrap(),
        Reader::new(Trickle { bytes: io::Cursor::new(fixture.bytes()), is_due: false }),
        Reader::from_buffer(Buffer::from_vec(fixture.bytes())).unwrap(),
    ];
    // Text that names no dtype is asked for the writer's.
    let dtype = fixture.arrays.first().map_or(DType::F64, |array| array.dtype.parse().unwrap());
    readers.map(|reader| reader.text_dtype(dtype))
}

fn loadable() -> impl Iterator<Item = Fixture> {
    manifest::all().into_iter().filter(|fixture| fixture.refused.is_none())
}

fn name(expected: &Expected) -> &str {
    if expected.name == "-" { "0" } else { &expected.name }
}

#[test]
fn every_fixture_loads() {
    for fixture in loadable() {
        let label = fixture.label();
        for reader in readers(&fixture) {
            let arrays = reader.all().unwrap_or_else(|error| panic!("{label}: {error}"));
            assert_eq!(arrays.len(), fixture.arrays.len(), "{label}");
            for expected in &fixture.arrays {
                let found: Option<&(String, HostArray)> =
                    arrays.iter().find(|found| found.0 == name(expected));
                assert_same(&found.expect(&label).1, &expected.array(), &label);
            }
        }
    }
}

#[test]
fn every_array_loads_by_its_name() {
    for fixture in loadable() {
        for expected in &fixture.arrays {
            for reader in readers(&fixture) {
                assert_same(
                    &reader.entry(name(expected)).unwrap(),
                    &expected.array(),
                    &fixture.label(),
                );
            }
        }
    }
}

#[test]
fn info_names_the_format_and_lists_the_arrays() {
    for fixture in loadable() {
        let label = fixture.label();
        let format = match fixture.format.as_str() {
            "delimited" => Format::Csv,
            json if json.starts_with("json") => Format::Json,
            // Nothing tells it from any other empty zip.
            "npz" if fixture.arrays.is_empty() => Format::Zip,
            name => name.parse().unwrap(),
        };
        for mut reader in readers(&fixture) {
            assert_eq!(
                reader.detect().unwrap(),
                if format == Format::Npz { Format::Zip } else { format }
            );
            let info = reader.info().unwrap();
            assert_eq!((info.format, info.arrays.len()), (format, fixture.arrays.len()), "{label}");
            for expected in &fixture.arrays {
                let listed =
                    info.arrays.iter().find(|listed| listed.name == name(expected)).unwrap();
                let array = expected.array();
                assert_eq!(
                    (listed.dtype, &listed.shape[..]),
                    (array.dtype(), array.shape()),
                    "{label}"
                );
                let codec =
                    listed.codec.as_deref().filter(|codec| !matches!(*codec, "DEFLATE" | "LZF"));
                assert_eq!(codec, fixture.codec.as_deref(), "{label}");
            }
        }
    }
}

#[test]
fn what_is_refused_is_named() {
    let refused: Vec<_> =
        manifest::all().into_iter().filter(|fixture| fixture.refused.is_some()).collect();
    assert_eq!(refused.len(), 5);
    for fixture in refused {
        for reader in readers(&fixture) {
            let error = reader.all().unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
            assert!(error.to_string().contains(fixture.refused.as_ref().unwrap()), "{error}");
        }
    }
}

#[test]
fn mapped_arrays_lie_in_the_mapping() {
    for name in ["numpy/f64.npy", "numpy/rank3-f.npy", "safetensors/dtypes.safetensors"] {
        let file = std::fs::File::open(manifest::path(name)).unwrap();
        // SAFETY: nothing writes to the fixtures while the tests run.
        let mapping = unsafe { Buffer::map_file(&file) }.unwrap();
        let within = mapping.as_bytes().unwrap().as_ptr_range();
        let (arrays, info) = Reader::from_buffer(mapping.clone()).unwrap().all_with_info().unwrap();
        for ((_, array), listed) in arrays.iter().zip(&info.arrays) {
            let elements = array.to_buffer(listed.order).unwrap();
            assert!(within.contains(&elements.as_bytes().unwrap().as_ptr()), "{name}");
        }
    }
}

//! What the fuzz targets share. `cargo xtask fuzz` seeds and runs them.
//!
//! An input is a plain file, so that any fixture is a seed, and any finding opens with `nd4rs`.

pub mod files;
pub mod graphs;
pub mod mutate;

use std::io::{Cursor, Write};
use std::{panic, thread};

use nd_core::DType::{self, *};
use nd_io::Limits;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

/// The most elements that a target itself asks for, or looks at.
pub const MOST_ELEMENTS: usize = 1 << 12;

pub const DTYPES: [DType; 14] =
    [F64, F32, F16, BF16, I64, I32, I16, I8, U64, U32, U16, U8, Bool, Utf8];

/// So low that whatever is slow or large has got past them.
pub fn limits() -> Limits {
    let mut limits = Limits::default();
    (limits.header_bytes, limits.decompressed_bytes) = (1 << 20, 1 << 20);
    limits
}

/// Makes a target's choices from its input, which has no bytes to spare for them.
pub struct Choices(u32);

impl Choices {
    pub fn of(bytes: &[u8]) -> Self {
        Self(crc32c::crc32c(bytes))
    }

    pub fn among<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        (self.0 >> 8) as usize % bound
    }
}

/// A zip with the right checksums, which mutation would hardly find.
pub fn zip_of(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        zip.start_file(*name, options).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// libFuzzer aborts at any panic, but nd-io makes an error of one that hdf5-pure raises on its own
/// thread.
pub fn let_guarded_panics_unwind() {
    let abort = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        let place = info.location().filter(|place| place.file().contains("hdf5-pure"));
        match place.filter(|_| thread::current().name() == Some("hdf5")) {
            Some(place) => eprintln!("guarded panic at {place}"),
            None => abort(info),
        }
    }));
}

//! A slice is read without the rest of its array.

use std::sync::atomic::{AtomicU64, Ordering};

use nd_buffer::HostArray;
use nd_core::{ErrorKind, Order, Result, SliceItem};
use nd_io::{Format, Reader, Writer};

use crate::support::{bytes_of, counting, fixture, reader, written};

const FORMATS: [Format; 7] = [
    Format::Npy,
    Format::Binary,
    Format::BinarySerde,
    Format::FlatArray,
    Format::Safetensors,
    Format::Npz,
    Format::Zip,
];

fn items(text: &str) -> Vec<SliceItem> {
    text.split(',').map(|item| item.parse().unwrap()).collect()
}

#[test]
fn a_slice_is_that_of_the_whole_array() -> Result<()> {
    let (folder, x) = (tempfile::tempdir()?, counting(&[3, 55, 5000]));
    let path = folder.path().join("x");
    let slices =
        ["1", ":,3", "...,-1", "::-1,::-9,7:90:4", "2,54,4999", "1:1", ":,None,5:,1:", ":"];
    for (format, order) in FORMATS.into_iter().flat_map(|f| [(f, Order::C), (f, Order::F)]) {
        let bytes = written(format, |writer| writer.order(order).array(&x));
        std::fs::write(&path, &bytes)?;
        for slice in slices {
            let (items, what) = (items(slice), format!("{format} {order:?} {slice}"));
            assert!(Reader::open(&path)?.slice(&items).array()? == x.slice(&items)?, "{what}");
            assert!(reader(&bytes).slice(&items).array()? == x.slice(&items)?, "streamed {what}");
        }
    }
    Ok(())
}

#[test]
fn every_kind_of_file_gives_its_slices() -> Result<()> {
    for name in [
        "numpy/stored.npz",
        "numpy/f32-big-endian.npy",
        "nd4j-M2.1/codec/gzip-u64.bin",
        "nd4j-M2.1/dataset/masks.bin",
        "nd4j-M2.1/multi-dataset/masks.bin",
        "nd4j-M2.1/normalizer/min-max-table.bin",
        "autoencoder/model.zip",
    ] {
        let (bytes, items) = (
            fixture(name),
            items(if name.ends_with("npz") { "None,..." } else { "None,...,::-2" }),
        );
        let sliced = |(name, array): (String, HostArray)| Ok((name, array.slice(&items)?));
        let expected = reader(&bytes).all()?.into_iter().map(sliced).collect::<Result<Vec<_>>>()?;
        // As text, so that NaN equals NaN.
        let found = reader(&bytes).slice(&items).all()?;
        assert_eq!(format!("{found:?}"), format!("{expected:?}"), "{name}");
    }
    Ok(())
}

#[test]
fn little_more_than_the_slice_is_read() -> Result<()> {
    let (folder, x) = (tempfile::tempdir()?, counting(&[40, 100_000]));
    let path = folder.path().join("x");
    // A zip's entry is read through for its checksum.
    for format in FORMATS.into_iter().filter(|it| ![Format::Npz, Format::Zip].contains(it)) {
        Writer::create(&path).format(format).array(&x)?;
        for slice in ["17,:10", ":,5", "::20,-3:"] {
            let bytes = AtomicU64::new(0);
            let count = |more| _ = bytes.fetch_add(more, Ordering::Relaxed);
            Reader::open(&path)?.progress(count).slice(&items(slice)).array()?;
            assert!(bytes.into_inner() < 16_000_000 / 20, "{format} {slice}");
        }
    }
    Ok(())
}

#[test]
fn a_file_that_is_cut_short_gives_no_slice() {
    let bytes = bytes_of(&counting(&[4, 5]), Format::Npy);
    let error = reader(&bytes[..bytes.len() - 1]).slice(&items("0")).array().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Truncated);
    assert_eq!(reader(&bytes).slice(&items("4")).array().unwrap_err().kind(), ErrorKind::Index);
}

#[test]
fn any_part_of_a_stored_entry_is_held_to_its_checksum() {
    for (rows, slice) in [(10, "0"), (1000, "::2"), (1000, "0,:3")] {
        let mut bytes = bytes_of(&counting(&[rows, 1000]), Format::Npz);
        bytes[1000] ^= 1;
        let error = reader(&bytes).slice(&items(slice)).array().unwrap_err();
        assert!(error.to_string().contains("checksum"), "{error}");
    }
}

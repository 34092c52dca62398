//! Any input may be gzipped.

use nd_core::{DType, ErrorKind, INFER};
use nd_io::{Format, Limits};

use crate::support::{bytes_of, counting, fixture, gzipped, patched, reader};

#[test]
fn each_kind_of_input_opens_as_what_it_holds() {
    for name in ["numpy/stored.npz", "autoencoder/output.bin", "words/M2.1/table.txt"] {
        let plain = fixture(name);
        let expected = reader(&plain).all_with_info().unwrap();
        assert_eq!(reader(&gzipped(&plain)).all_with_info().unwrap(), expected, "{name}");
    }
}

#[test]
fn members_are_joined() {
    let joined = [gzipped(b"1,2\n3"), gzipped(b",4\n")].concat();
    let table = reader(&joined).text_dtype(DType::F32).array().unwrap();
    assert_eq!(table, counting(&[2, 2]));
}

#[test]
fn the_checksum_is_tested_even_if_only_the_start_is_wanted() {
    let arrays =
        [bytes_of(&counting(&[3]), Format::Npy), bytes_of(&counting(&[99_999]), Format::Npy)];
    let packed = gzipped(&arrays.concat());
    assert_eq!(reader(&packed).entry("0").unwrap(), counting(&[3]));

    let damaged = patched(packed.clone(), packed.len() - 8, [0; 4]);
    let error = reader(&damaged).entry("0").unwrap_err();
    assert!(error.to_string().starts_with("the gzip data is damaged"), "{error}");
    let error = reader(&packed[..packed.len() - 1]).entry("0").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Truncated);
}

#[test]
fn what_it_expands_to_counts_against_the_limit() {
    for format in [Format::Npy, Format::Npz, Format::Csv] {
        let plain = bytes_of(&counting(&[5000]), format);
        let load = |most: usize| {
            let mut limits = Limits::default();
            limits.decompressed_bytes = most as u64;
            reader(&gzipped(&plain)).limits(limits).array().map(drop).map_err(|it| it.kind())
        };
        assert_eq!([load(plain.len()), load(plain.len() - 1)], [Ok(()), Err(ErrorKind::Limit)]);
    }
}

#[test]
fn only_one_layer_is_undone_and_none_of_raw_numbers() {
    let packed = gzipped(b"1,2\n");
    let error = reader(&gzipped(&packed)).array().unwrap_err();
    assert_eq!(error.to_string(), "this is a gzip file; decompress it first");
    let raw = reader(&packed).raw(DType::U8, [INFER]).array().unwrap();
    assert_eq!(raw.as_slice::<u8>().unwrap(), packed);
}

//! GZIP, NOOP, finding codecs, and damaged payloads.

use std::io::{Read, Write};

use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use insta::assert_snapshot;
use nd_buffer::codec::{self, Codec, Codecs, CompressedArray, Gzip, Noop};
use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, ErrorKind, Layout, Order, Result, s};

use crate::{bits, noise, on_threads, unpack, vector};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_dtype_and_layout_comes_back() {
    let scaled: Vec<_> = noise(24).iter().map(|x| x * 100.0).collect();
    for &dtype in DType::ELEMENTS {
        let cube = vector(&scaled).cast(dtype).unwrap().reshape_in([2, 3, 4], Order::C).unwrap();
        let views =
            [s![.., ..;-1, 1..], s![..0, .., ..], s![1, 1, 1]].map(|at| cube.slice(at).unwrap());
        for array in views.iter().chain([&cube, &cube.transpose()]) {
            for codec in [&Gzip as &dyn Codec, &Noop] {
                let packed = CompressedArray::compress(array, codec).unwrap();
                assert_eq!(&packed.decompress().unwrap(), array, "{packed:?}");
            }
        }
    }
}

#[test]
fn gzip_is_the_same_plain_stream_on_any_thread_count() {
    // Whole pieces, and one element more.
    for len in [1 << 18, (1 << 18) + 1] {
        let values = noise(len);
        let compress = || CompressedArray::compress(&vector(&values), &Gzip).unwrap();
        let packed = on_threads(1, compress);
        assert_eq!(packed.payload(), on_threads(5, compress).payload());

        let mut record = Vec::new();
        MultiGzDecoder::new(packed.payload()).read_to_end(&mut record).unwrap();
        let mut expected =
            [b"\0\x07JAVACPP", &(len as i32).to_be_bytes()[..], b"\0\x05FLOAT"].concat();
        expected.extend(values.iter().flat_map(|value| value.to_be_bytes()));
        assert!(record == expected);
        assert!(on_threads(3, || packed.decompress()).unwrap() == vector(&values));
    }
}

#[test]
fn gzip_finds_the_repeats_in_repeated_noise() {
    let array = vector(&noise(4000).repeat(30));
    let packed = CompressedArray::compress(&array, &Gzip).unwrap();
    assert!(packed.payload().len() < gzip(&bits(&array)).len() * 11 / 10);
    assert_eq!(packed.decompress().unwrap(), array);
}

#[test]
fn gzip_reads_several_members_and_names_the_dtype_of_an_old_record() {
    let payload = [gzip(b"\0\x04HEAP\0\0\0\x01\0\x03INT\0\0"), gzip(b"\x01\x02")].concat();
    let layout = Layout::dense(1, Order::C).unwrap();
    let packed = CompressedArray::from_untyped_parts("GZIP", Buffer::from_vec(payload), layout, 4);
    assert_eq!(packed.unwrap().decompress().unwrap(), vector(&[258i32]));
}

#[test]
fn damaged_payloads_are_named() {
    let good =
        CompressedArray::compress(&vector(&[1.0f32, 2.0]), &Gzip).unwrap().payload().to_vec();
    let mut bad_checksum = good.clone();
    bad_checksum[good.len() - 5] ^= 1;
    let boastful = gzip(b"\0\x0aLONG_SHAPE\0\0\x01\0\0\0\0\0\0\x04BYTE123");
    let overlong = gzip(b"\0\x04HEAP\0\0\0\x01\0\x04BYTE12");
    let errors = [
        unpack("GZIP", &good, 3, DType::F32),
        unpack("GZIP", &good[..good.len() - 1], 2, DType::F32),
        unpack("GZIP", &bad_checksum, 2, DType::F32),
        unpack("GZIP", &gzip(b"some text"), 2, DType::F32),
        unpack("GZIP", &boastful, 1 << 40, DType::I8),
        unpack("GZIP", &overlong, 1, DType::I8),
        unpack("NOOP", &[0; 7], 1 << 40, DType::F32),
        unpack("NOOP", &[2], 1, DType::Bool),
        unpack("THRESHOLD", &[0; 16], 1 << 40, DType::F32),
        unpack("LZ4", &[], 0, DType::F32),
    ];
    assert_snapshot!(errors.map(|result| format!("{:?}", result.unwrap_err())).join("\n"), @r#"
    GZIP: the payload holds 2 f32 values, not 3 f32 (Format)
    GZIP: the payload ends early (Truncated)
    GZIP: the payload is damaged: corrupt gzip stream does not have a matching checksum (Format)
    GZIP: the payload holds no ND4J buffer (Format)
    GZIP: 1099511627776 i8 values declared, 3 present (Truncated)
    GZIP: the payload goes on after its 1 i8 values (Format)
    NOOP: a payload of 7 bytes is not 1099511627776 values of 32 bits (Format)
    NOOP: bool number 0 is the byte 2, not 0 or 1 (Format)
    THRESHOLD: the update is for 0 elements, not 1099511627776 (Shape)
    unknown codec "LZ4"; the codecs are GZIP, NOOP, UINT8, INT8, INT16, FLOAT16, FLOAT8, THRESHOLD (NotFound)
    "#);
}

#[test]
fn no_changed_byte_panics_or_slips_through_gzip() {
    let array = vector(&noise(20));
    for name in ["gzip", "Noop", "uint8", "int8", "int16", "float16", "float8", "threshold"] {
        let packed = CompressedArray::compress(&array, codec::find(name).unwrap()).unwrap();
        for index in 0..packed.payload().len() {
            assert!(unpack(name, &packed.payload()[..index], 20, DType::F32).is_err());
            for flip in [1, 0x80, 0xff] {
                let mut payload = packed.payload().to_vec();
                payload[index] ^= flip;
                if let (Ok(unpacked), "gzip") = (unpack(name, &payload, 20, DType::F32), name) {
                    assert_eq!(unpacked, array);
                }
            }
        }
    }
}

#[test]
fn gzip_notices_damage_in_any_member() {
    const LEN: usize = 300_000;
    let array = vector(&noise(100).repeat(LEN / 100));
    let good = CompressedArray::compress(&array, &Gzip).unwrap().payload().to_vec();
    let starts = (0..good.len()).filter(|&at| good[at..].starts_with(&good[..16]));
    let starts: Vec<_> = starts.collect();
    assert_eq!(starts.len(), 3);
    for start in starts {
        assert!(unpack("GZIP", &good[..start], LEN, DType::F32).is_err());
        // The stated length is only a hint, but the data is not.
        for (at, is_readable) in [(start + 16, true), (start + 100, false)] {
            let mut payload = good.clone();
            payload[at] ^= 1;
            let unpacked = unpack("GZIP", &payload, LEN, DType::F32).ok();
            assert!(unpacked.as_ref() == is_readable.then_some(&array));
        }
    }
    assert!(unpack("GZIP", &good, LEN, DType::I32).is_err());
}

#[test]
fn the_size_limit_is_exact() {
    let packed = CompressedArray::compress(&vector(&[0f64; 10]), &Gzip).unwrap();
    assert!(packed.decompress_with(&Codecs::default(), 80).is_ok());
    let error = packed.decompress_with(&Codecs::default(), 79).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
}

struct Reversed;

impl Codec for Reversed {
    fn name(&self) -> &str {
        "REVERSED"
    }

    fn is_lossless(&self) -> bool {
        true
    }

    fn compress(&self, elements: &Buffer) -> Result<Vec<u8>> {
        Ok(elements.as_bytes()?.iter().rev().copied().collect())
    }

    fn decompress(&self, payload: &[u8], _: usize, dtype: DType) -> Result<Buffer> {
        Buffer::from_bytes(payload.iter().rev().copied().collect(), dtype)
    }
}

#[test]
fn a_users_codec_is_known_only_where_it_is_given() {
    let array = HostArray::from(Buffer::from_vec(vec![1u8, 2, 3]));
    let packed = CompressedArray::compress(&array, &Reversed).unwrap();
    assert_eq!((packed.codec(), packed.payload()), ("REVERSED", &[3, 2, 1][..]));
    let codecs = Codecs::default().with(Reversed);
    assert_eq!(packed.decompress_with(&codecs, 3).unwrap(), array);
    assert_eq!(packed.decompress().unwrap_err().kind(), ErrorKind::NotFound);
}

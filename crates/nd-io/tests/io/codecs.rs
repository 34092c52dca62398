//! Compressed arrays and gradient encodings, through a write and a read.

use nd_buffer::codec::{self, Bitmap, Codec, Codecs, CompressedArray, Threshold};
use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, ErrorKind, Result};
use nd_io::Format;

use crate::manifest::{self, assert_same};
use crate::support::{array, bytes_of, counting, patched, reader, written};

#[test]
fn every_compressed_fixture_stays_compressed_on_request() {
    for fixture in manifest::all().into_iter().filter(|it| it.format != "java-object") {
        let Some(codec) = &fixture.codec else { continue };
        let packed = reader(&fixture.bytes()).compressed().unwrap();
        let saved = written(Format::Binary, |writer| writer.compressed(&packed));
        let again = reader(&saved).compressed().unwrap();
        assert_eq!((again.codec(), again.payload()), (codec.as_str(), packed.payload()));
        assert_same(&again.decompress().unwrap(), &fixture.arrays[0].array(), &fixture.label());
    }
}

#[test]
fn a_compressed_array_keeps_permuted_strides() {
    let dense = counting(&[2, 3, 2]);
    let permuted = dense.permute([2, 0, 1]).unwrap();
    let payload =
        Buffer::from_slice(CompressedArray::compress(&dense, &codec::Gzip).unwrap().payload());
    let packed = CompressedArray::from_parts(
        "GZIP",
        payload.unwrap(),
        permuted.layout().clone(),
        DType::F32,
    );
    let saved = written(Format::Binary, |writer| writer.compressed(&packed?));
    assert_eq!(reader(&saved).array().unwrap(), permuted);
}

/// Stores bytes in reverse.
struct Backwards;

impl Codec for Backwards {
    fn name(&self) -> &str {
        "BACKWARDS"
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
fn a_codec_of_ones_own_works_even_within_a_zip() {
    let matrix = counting(&[2, 3]);
    for format in [Format::Binary, Format::Zip] {
        let saved = written(format, |writer| writer.codec(&Backwards).array(&matrix));
        assert_eq!(
            reader(&saved).codecs(Codecs::default().with(Backwards)).array().unwrap(),
            matrix
        );
        assert_eq!(reader(&saved).info().unwrap().arrays[0].codec.as_deref(), Some("BACKWARDS"));
        let unknown = reader(&saved).array().unwrap_err();
        assert_eq!(unknown.kind(), ErrorKind::NotFound);
        assert!(unknown.to_string().contains("unknown codec \"BACKWARDS\""), "{unknown}");
    }
}

fn decoded(saved: &[u8], shape: &[usize], dtype: DType) -> HostArray {
    let mut target = HostArray::zeros(shape, dtype).unwrap();
    codec::decode_into(&reader(saved).array().unwrap(), target.view_mut().unwrap()).unwrap();
    target
}

#[test]
fn encoded_gradients_survive_a_write_and_a_read() {
    let gradient = || array([-1f32, -2.0, 0.0, 0.0, 1.0, 1.0], [6]);
    let (mut first, mut second) = (gradient(), gradient());
    let threshold = Threshold::new(1e-3).unwrap().encode(first.view_mut().unwrap()).unwrap();
    let (bitmap, _) = Bitmap::new(1e-3).unwrap().encode(second.view_mut().unwrap()).unwrap();
    for (words, residual) in [(threshold, first), (bitmap, second)] {
        assert_eq!(residual, array([-0.999f32, -1.999, 0.0, 0.0, 0.999, 0.999], [6]));
        let sent = decoded(&bytes_of(&words, Format::Binary), &[6], DType::F32);
        assert_eq!(sent, array([-0.001f32, -0.001, 0.0, 0.0, 0.001, 0.001], [6]));
    }
}

#[test]
fn nd4js_encodings_decode_under_their_own_shape_or_their_inputs() {
    let gradients: Vec<_> =
        manifest::all().into_iter().filter(|file| file.file.starts_with("gradient/")).collect();
    assert_eq!(gradients.len(), 11);
    for fixture in gradients {
        let expected =
            fixture.related.iter().find(|related| related.name == "decoded").unwrap().array();
        // The size of the vector, which releases up to beta6 take from the input.
        let old = patched(fixture.bytes(), 40, (expected.len() as u64).to_be_bytes());
        for saved in [fixture.bytes(), old] {
            assert_same(
                &decoded(&saved, expected.shape(), expected.dtype()),
                &expected,
                &fixture.label(),
            );
        }
    }
}

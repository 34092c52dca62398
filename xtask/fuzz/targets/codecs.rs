//! The payloads of the codecs, and gradient encodings.
#![no_main]

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use nd_buffer::HostArray;
use nd_buffer::codec::{self, Codecs, CompressedArray};
use nd_core::{DType, Order};
use nd_fuzz::files::{assert_same, reader};
use nd_fuzz::{Choices, DTYPES, MOST_ELEMENTS, limits};

const CODECS: [&str; 8] =
    ["GZIP", "NOOP", "UINT8", "INT8", "INT16", "FLOAT16", "FLOAT8", "THRESHOLD"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let choices = &mut Choices::of(bytes);
    let (name, dtype) = (choices.among(&CODECS), choices.among(&DTYPES));
    let len = bytes.len() / choices.among(&[1, 2, 4, 8]);
    let _ = codec::find(name).unwrap().decompress(bytes, len, dtype);

    if let Ok(packed) = reader(bytes).compressed() {
        let _ = packed.decompress_with(&Codecs::default(), limits().decompressed_bytes);
    }
    let array = reader(bytes).array().ok();

    // GZIP holds a buffer as ND4J writes it, behind a checksum that mutation would hardly find.
    let mut gzip = GzEncoder::new(Vec::new(), Compression::none());
    gzip.write_all(bytes).unwrap();
    let (len, held) = array.as_ref().map_or((len, dtype), |array| (array.len(), array.dtype()));
    let _ = codec::Codec::decompress(&codec::Gzip, &gzip.finish().unwrap(), len, held);

    let Some(array) = array.filter(|array| array.len() <= MOST_ELEMENTS) else { return };
    decode_gradient(&array, dtype);
    let codec = codec::find(name).unwrap();
    if let Ok(packed) = CompressedArray::compress(&array, codec) {
        let again = packed.decompress().unwrap();
        if codec.is_lossless() {
            assert_same(&array, &again);
        }
    }
});

fn decode_gradient(words: &HostArray, dtype: DType) -> Option<()> {
    let len = *words.to_buffer(Order::C).ok()?.as_slice::<i32>().ok()?.get(1)?;
    let len = usize::try_from(len).ok().filter(|&len| len <= MOST_ELEMENTS)?;
    codec::decode_into(words, HostArray::zeros([len], dtype).ok()?.view_mut().ok()?).ok()
}

//! JPEG, through `zune-jpeg`, which gives the very pixels that libjpeg does.

use nd_buffer::Buffer;
use nd_core::{DType, Error, Result};
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::decoder::{Decoder, cut_short, damaged, unsupported};

pub(super) fn open(bytes: &[u8]) -> Result<Decoder<'_>> {
    let largest = usize::from(u16::MAX);
    let options = DecoderOptions::default().set_max_width(largest).set_max_height(largest);
    // Cameras leave stray bytes between the headers, which harm no pixel.
    let mut jpeg =
        JpegDecoder::new_with_options(ZCursor::new(bytes), options.set_strict_mode(false));
    jpeg.decode_headers().map_err(convert)?;
    let (width, height) = jpeg.dimensions().unwrap_or_default();
    let (colours, channels) = match jpeg.input_colorspace() {
        Some(ColorSpace::Luma) => (ColorSpace::Luma, 1),
        Some(ColorSpace::YCbCr | ColorSpace::RGB) => (ColorSpace::RGB, 3),
        Some(ColorSpace::CMYK | ColorSpace::YCCK) => (ColorSpace::CMYK, 3),
        _ => return Err(unsupported("a JPEG that is not grey, RGB or CMYK")),
    };
    // Unless it is strict, the decoder fills in grey where the data is damaged or missing.
    jpeg.set_options(options.set_strict_mode(true).jpeg_set_out_colorspace(colours));
    let exif = jpeg.exif().cloned();
    let decoder = Decoder::with([height, width, channels], move |out| {
        if colours != ColorSpace::CMYK {
            return jpeg.decode_into(out).map_err(convert);
        }
        let mut inks = Buffer::zeros(height * width * 4, DType::U8)?;
        let inks = inks.as_bytes_mut()?;
        jpeg.decode_into(inks).map_err(convert)?;
        for (rgb, &inks) in out.as_chunks_mut().0.iter_mut().zip(inks.as_chunks().0) {
            *rgb = from_inks(inks);
        }
        Ok(())
    });
    Ok(decoder.oriented(exif.as_deref()))
}

/// JPEG stores each ink as the light that it lets through. This rounds as OpenCV does.
fn from_inks([cyan, magenta, yellow, black]: [u8; 4]) -> [u8; 3] {
    [cyan, magenta, yellow].map(|ink| black - ((u16::from(!ink) * u16::from(black)) >> 8) as u8)
}

fn convert(error: DecodeErrors) -> Error {
    match error {
        _ if error.is_recoverable_eof() => cut_short(),
        DecodeErrors::Unsupported(_) => unsupported(error),
        _ => damaged(error),
    }
}

//! PNG and BMP, through the `image` crate.

use std::io::{self, Cursor};

use image::codecs::bmp::BmpDecoder;
use image::codecs::png::PngDecoder;
use image::{ImageDecoder, ImageError};
use nd_buffer::Buffer;
use nd_core::{DType, Error, Result, error};

use super::decoder::{Decoder, cut_short, damaged, unsupported};

/// The most that a row, and the text and colour profile beside the pixels, may expand to.
const PNG_SCRATCH_BYTES: u64 = 64 << 20;

pub(super) fn png(bytes: &[u8]) -> Result<Decoder<'_>> {
    let mut limits = image::Limits::no_limits();
    limits.max_alloc = Some(PNG_SCRATCH_BYTES);
    let png = PngDecoder::with_limits(Cursor::new(bytes), limits).map_err(convert)?;
    let is_animated = png.is_apng().map_err(convert)?;
    let mut decoder = plain(png).oriented(png_exif(bytes)?);
    decoder.is_animated = is_animated;
    Ok(decoder)
}

/// The EXIF data, which may follow the pixels. The decoder reads nothing after those, so this also
/// checks that the file has its end.
fn png_exif(bytes: &[u8]) -> Result<Option<&[u8]>> {
    let (mut rest, mut exif) = (bytes.get(8..).unwrap_or_default(), None);
    loop {
        // A chunk is a length, a name, the data and a checksum.
        let length = rest.first_chunk().map_or(0, |length| u32::from_be_bytes(*length)) as usize;
        let chunk = rest.split_off(..length.saturating_add(12)).ok_or_else(cut_short)?;
        match &chunk[4..8] {
            b"IEND" => return Ok(exif),
            b"eXIf" => exif = exif.or(Some(&chunk[8..][..length])),
            _ => {}
        }
    }
}

pub(super) fn bmp(bytes: &[u8]) -> Result<Decoder<'_>> {
    let bmp = BmpDecoder::new(Cursor::new(bytes)).map_err(convert)?;
    let is_grey = |[red, green, blue]: &[u8; 3]| red == green && green == blue;
    if !bmp.get_palette().is_some_and(|palette| palette.iter().all(is_grey)) {
        return Ok(plain(bmp));
    }
    // A palette of greys is the only way in which BMP stores a grey picture.
    let [height, width, channels] = stored(&bmp);
    Ok(Decoder::with([height, width, 1], move |greys| {
        let mut colours = Buffer::zeros(greys.len() * channels, DType::U8)?;
        let colours = colours.as_bytes_mut()?;
        bmp.read_image(colours).map_err(convert)?;
        greys.iter_mut().zip(colours.chunks(channels)).for_each(|(grey, rgb)| *grey = rgb[0]);
        Ok(())
    }))
}

fn plain<'a>(image: impl ImageDecoder + 'a) -> Decoder<'a> {
    let colour = image.color_type();
    let mut decoder = Decoder::with(stored(&image), |out| image.read_image(out).map_err(convert));
    if colour.bytes_per_pixel() > colour.channel_count() {
        decoder.dtype = DType::U16;
    }
    decoder
}

fn stored(image: &impl ImageDecoder) -> [usize; 3] {
    let (width, height) = image.dimensions();
    [height as usize, width as usize, image.color_type().channel_count().into()]
}

fn convert(error: ImageError) -> Error {
    match error {
        ImageError::IoError(error) if error.kind() == io::ErrorKind::UnexpectedEof => cut_short(),
        ImageError::Limits(_) => {
            error!(Limit, "a row or the metadata is above the limit of {PNG_SCRATCH_BYTES} bytes")
        }
        ImageError::Unsupported(error) => unsupported(error),
        error => damaged(error),
    }
}

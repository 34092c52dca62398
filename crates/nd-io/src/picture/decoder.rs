//! What the four formats have in common: a header, limits on it, and then the pixels.

use std::fmt::Display;

use image::metadata::Orientation;
use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, Error, Layout, Order, Result, bail, error, s};

use super::{gif, jpeg, png_bmp};
use crate::{Format, Limits};

/// More than the 400 million of the largest cameras.
const MOST_PIXELS: u64 = 1 << 29;

/// Writes all the samples, in this processor's byte order.
type Fill<'a> = Box<dyn FnOnce(&mut [u8]) -> Result<()> + 'a>;

/// A picture whose header has been read.
pub(super) struct Decoder<'a> {
    /// The rows, columns and channels, as they are stored.
    pub stored: [usize; 3],
    pub dtype: DType,
    pub orientation: Orientation,
    pub is_animated: bool,
    fill: Fill<'a>,
}

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8], format: Format) -> Result<Self> {
        let decoder = match format {
            Format::Png => png_bmp::png(bytes),
            Format::Bmp => png_bmp::bmp(bytes),
            Format::Gif => gif::open(bytes),
            _ => jpeg::open(bytes),
        }?;
        let [height, width, _] = decoder.stored;
        let pixels = height as u64 * width as u64;
        if pixels == 0 {
            return Err(damaged(format_args!("its size is {width}x{height}")));
        } else if pixels > MOST_PIXELS {
            bail!(Limit, "{width}x{height} pixels are above the limit of {MOST_PIXELS}");
        } else if pixels > most_pixels_in(bytes.len() as u64, format) {
            bail!(Truncated, "{} bytes cannot hold {width}x{height} pixels", bytes.len());
        }
        Ok(decoder)
    }

    /// A still, upright picture of bytes.
    pub fn with(stored: [usize; 3], fill: impl FnOnce(&mut [u8]) -> Result<()> + 'a) -> Self {
        let (orientation, fill) = (Orientation::NoTransforms, Box::new(fill));
        Self { stored, dtype: DType::U8, orientation, is_animated: false, fill }
    }

    /// Turns it as this EXIF data says.
    pub fn oriented(self, exif: Option<&[u8]>) -> Self {
        let orientation = exif.and_then(Orientation::from_exif_chunk).unwrap_or(self.orientation);
        Self { orientation, ..self }
    }

    /// The rows, columns and channels of the upright picture.
    pub fn shape(&self) -> [usize; 3] {
        let [height, width, channels] = self.stored;
        if self.is_transposed() { [width, height, channels] } else { self.stored }
    }

    /// The samples as they are stored, and the layout that shows them upright.
    pub fn decode(self, limits: &Limits) -> Result<(Buffer, Layout)> {
        let (stored, is_transposed) = (self.stored, self.is_transposed());
        let samples = stored.iter().map(|&size| size as u64).product::<u64>();
        limits.check_decompressed(samples * self.dtype.size() as u64)?;
        let mut buffer = Buffer::zeros(samples as usize, self.dtype)?;
        (self.fill)(buffer.as_bytes_mut()?)?;

        let array = HostArray::from_buffer(buffer.clone(), stored, Order::C)?;
        let array = if is_transposed { array.swap_axes(0, 1)? } else { array };
        let [down, across] = match self.orientation {
            Orientation::NoTransforms | Orientation::Rotate90FlipH => [1, 1],
            Orientation::FlipHorizontal | Orientation::Rotate90 => [1, -1],
            Orientation::FlipVertical | Orientation::Rotate270 => [-1, 1],
            Orientation::Rotate180 | Orientation::Rotate270FlipH => [-1, -1],
        };
        Ok((buffer, array.layout().slice(s![..;down, ..;across])?))
    }

    fn is_transposed(&self) -> bool {
        use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
        matches!(self.orientation, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH)
    }
}

/// How many pixels a file of this length can hold.
fn most_pixels_in(bytes: u64, format: Format) -> u64 {
    match format {
        // A block of 64 samples takes at least a bit, and may stand for twice as many pixels.
        Format::Jpeg => bytes * 8 * 128,
        // Deflate shrinks pixels of one bit up to 1032 times. A GIF or a BMP may leave part of its
        // area undrawn, so even a tiny file may have a screen's worth.
        _ => (bytes * 8 * 1032).max(1 << 24),
    }
}

pub(super) fn damaged(cause: impl Display) -> Error {
    error!(Format, "the picture is damaged: {}", cause.to_string().trim())
}

pub(super) fn cut_short() -> Error {
    error!(Truncated, "the picture is cut short")
}

pub(super) fn unsupported(cause: impl Display) -> Error {
    error!(Unsupported, "this kind of picture is not read: {}", cause.to_string().trim())
}

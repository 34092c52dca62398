//! A picture as DL4J gives it to a model.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use nd_buffer::HostArray;
use nd_core::{DType, Result, bail};

use super::decoder::Decoder;
use super::planes::{self, Channel};
use crate::{Format, Limits, detect};

/// Loads pictures with the very pixels that DL4J's `NativeImageLoader` gives a model.
///
/// The result is `[channels, height, width]`, with blue first. It is not scaled: the dtype is `u8`,
/// or `u16` for a picture of 16 bits. A picture is turned upright as its EXIF data says, and its
/// transparency is dropped.
///
/// ```
/// use nd_io::picture::Loader;
///
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/pictures/420.jpg");
/// let pixels = Loader::new().size(224, 224).channels(3).load(path)?;
/// assert_eq!(pixels.shape(), [3, 224, 224]);
/// # Ok::<(), nd_core::Error>(())
/// ```
///
/// It works on the calling thread alone, so many pictures can be loaded at once.
#[derive(Clone, Debug, Default)]
#[must_use]
#[doc(alias = "NativeImageLoader")]
pub struct Loader {
    size: Option<[usize; 2]>,
    channels: Option<usize>,
    limits: Limits,
}

impl Loader {
    /// A loader that keeps each picture's size, and gives 1 channel for grey and 3 for colour.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stretches each picture to this size, by bilinear interpolation without smoothing.
    pub fn size(self, height: usize, width: usize) -> Self {
        Self { size: Some([height, width]), ..self }
    }

    /// Converts each picture to 1 channel (grey), 3 (blue, green, red) or 4.
    ///
    /// Four are red, green, blue and an alpha that is opaque everywhere. That is what DL4J gives,
    /// and so what a model of four channels has learned from.
    pub fn channels(self, channels: usize) -> Self {
        Self { channels: Some(channels), ..self }
    }

    /// Replaces the default limits. [`Limits::decompressed_bytes`] bounds a picture both before and
    /// after it is resized.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Loads a file. Its format is told from its content.
    ///
    /// # Errors
    /// If it cannot be read, and as [`decode`](Self::decode). The error names the file.
    #[doc(alias = "asMatrix")]
    pub fn load(&self, path: impl AsRef<Path>) -> Result<HostArray> {
        self.load_file(path.as_ref()).map_err(|error| error.within(path.as_ref().display()))
    }

    fn load_file(&self, path: &Path) -> Result<HostArray> {
        let (mut file, mut bytes) = (File::open(path)?, Vec::with_capacity(detect::HEAD_BYTES));
        // What is no picture may be huge, so it is refused before the rest is read.
        file.by_ref().take(detect::HEAD_BYTES as u64).read_to_end(&mut bytes)?;
        format_of(&bytes)?;
        file.read_to_end(&mut bytes)?;
        self.decode(&bytes)
    }

    /// Loads a picture from the bytes of its file.
    ///
    /// # Errors
    /// If they are no PNG, JPEG, BMP or GIF, or are damaged, cut short or past the limits. Also if
    /// the size has a 0, or the channels are not 1, 3 or 4.
    pub fn decode(&self, bytes: &[u8]) -> Result<HostArray> {
        use Channel::{Grey, Opaque, Stored};

        let decoder = Decoder::new(bytes, format_of(bytes)?)?;
        let [height, width, stored] = decoder.shape();
        let is_grey = stored < 3;
        let [red, green, blue] = if is_grey { [0; 3] } else { [0, 1, 2] }.map(Stored);
        let channels = match self.channels.unwrap_or(if is_grey { 1 } else { 3 }) {
            1 if is_grey => &[Stored(0)][..],
            1 => &[Grey],
            3 => &[blue, green, red],
            4 => &[red, green, blue, Opaque],
            other => bail!(Value, "a picture can be given 1, 3 or 4 channels, not {other}"),
        };
        let size @ [height, width] = self.size.unwrap_or([height, width]);
        if size.contains(&0) {
            bail!(Value, "a picture cannot be resized to {height} rows of {width} pixels");
        }
        let factors = [height, width, channels.len(), decoder.dtype.size()].map(|it| it as u64);
        self.limits.check_decompressed(factors.into_iter().fold(1, u64::saturating_mul))?;

        let (buffer, layout) = decoder.decode(&self.limits)?;
        match buffer.dtype() {
            DType::U8 => planes::arrange::<u8>(buffer.as_slice()?, &layout, channels, size),
            _ => planes::arrange::<u16>(buffer.as_slice()?, &layout, channels, size),
        }
    }
}

fn format_of(bytes: &[u8]) -> Result<Format> {
    match detect::picture(bytes) {
        Some(format) => Ok(format),
        None if bytes.is_empty() => bail!(Truncated, "the input is empty"),
        None => match crate::foreign::by_content(bytes) {
            Some(what) => bail!(Unsupported, "this is {what}"),
            None => bail!(Format, "this is no PNG, JPEG, BMP or GIF picture"),
        },
    }
}

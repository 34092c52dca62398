//! Drawing an array as a PNG: a matrix as a heat map, and channels of pixels as an image.

use std::io::{self, Write};

use anyhow::{Result, bail, ensure};
use nd4rs::{DType, NdArray, Scalar};

use crate::summary::{Census, Span};
use crate::{terminal, values};

/// The cells of a smaller heat map are enlarged, up to this many pixels on its longer side.
const HEAT_MAP_SIDE: usize = 512;
const NAN_COLOUR: [u8; 3] = [255, 0, 255];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Channels {
    First,
    Last,
}

pub struct Picture {
    /// Rows, columns and, for an image, channels.
    array: NdArray,
    span: Span,
}

impl Picture {
    pub fn new(array: &NdArray, channels: Option<Channels>) -> Result<Self> {
        ensure!(array.dtype() != DType::Utf8, "strings cannot be drawn");
        ensure!(!array.is_empty(), "an empty array cannot be drawn");
        let array = arranged(array, channels)?;
        let extremes = Census::of(&array)?.extremes.unwrap_or([Scalar::Int(0); 2]);
        let fits = |top: f64| extremes.iter().all(|value| (0.0..=top).contains(&value.to_f64()));
        if array.rank() == 3 && array.dtype() == DType::U16 && fits(4095.0) {
            terminal::note(
                "a png of u16 runs up to 65535, so it is dark; --dtype f32 stretches it",
            );
        }
        let range = match array.rank() {
            3 if array.dtype() == DType::U16 => [0.0, 65535.0].map(Scalar::Float),
            3 if array.dtype() != DType::U8 && fits(1.0) => [0.0, 1.0].map(Scalar::Float),
            3 if fits(255.0) => [0.0, 255.0].map(Scalar::Float),
            _ => extremes,
        };
        Ok(Self { array, span: Span::new(range) })
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let [rows, columns] = [0, 1].map(|axis| self.array.shape()[axis]);
        let channels = self.array.shape().get(2).copied();
        let zoom = if channels.is_some() { 1 } else { (HEAT_MAP_SIDE / rows.max(columns)).max(1) };
        let side = |cells: usize| i32::try_from(cells * zoom).map_err(io::Error::other);
        let mut encoder = png::Encoder::new(out, side(columns)? as u32, side(rows)? as u32);
        encoder.set_color(match channels {
            Some(1) => png::ColorType::Grayscale,
            Some(2) => png::ColorType::GrayscaleAlpha,
            Some(4) => png::ColorType::Rgba,
            _ => png::ColorType::Rgb,
        });
        let is_deep = channels.is_some() && self.array.dtype() == DType::U16;
        encoder.set_depth(if is_deep { png::BitDepth::Sixteen } else { png::BitDepth::Eight });
        let mut file = encoder.write_header().map_err(plain)?;
        let mut pixels = file.stream_writer().map_err(plain)?;

        let palette: [_; 256] =
            std::array::from_fn(|level| colorous::VIRIDIS.eval_rational(level, 256).into_array());
        let mut values = values::of(&self.array).map_err(io::Error::other)?;
        let mut line = Vec::new();
        for _ in 0..rows {
            line.clear();
            for value in values.by_ref().take(columns * channels.unwrap_or(1)) {
                let share = self.span.share(value);
                let level = (share * 255.0).round() as u8;
                if is_deep {
                    line.extend(((share * 65535.0).round() as u16).to_be_bytes());
                } else if channels.is_some() {
                    line.push(level);
                } else {
                    let colour = if share.is_nan() { NAN_COLOUR } else { palette[level as usize] };
                    line.extend(std::iter::repeat_n(colour, zoom).flatten());
                }
            }
            (0..zoom).try_for_each(|_| pixels.write_all(&line))?;
        }
        pixels.finish().map_err(plain)?;
        file.finish().map_err(plain)
    }
}

/// Keeps the kind of a failed write, so that a closed pipe is still known as one.
fn plain(error: png::EncodingError) -> io::Error {
    match error {
        png::EncodingError::IoError(error) => error,
        other => io::Error::other(other),
    }
}

/// A matrix, or rows of pixels with their channels last.
fn arranged(array: &NdArray, channels: Option<Channels>) -> Result<NdArray> {
    let allows = |side| channels.is_none_or(|chosen| chosen == side);
    // An axis of 2 or 4 is seldom one of channels, unless the dtype is that of a picture.
    let is_of_pixels = matches!(array.dtype(), DType::U8 | DType::U16);
    let alpha_side = channels.or(is_of_pixels.then_some(Channels::Last));
    Ok(match *array.shape() {
        [] | [_] => array.reshape([1, array.len()])?,
        [_, _] => array.clone(),
        [1 | 3, _, _] if allows(Channels::First) => array.permute([1, 2, 0])?,
        [_, _, 1 | 3] if allows(Channels::Last) => array.clone(),
        [2 | 4, _, _] if alpha_side == Some(Channels::First) => array.permute([1, 2, 0])?,
        [_, _, 2 | 4] if alpha_side == Some(Channels::Last) => array.clone(),
        [1, _, _, _, ..] => arranged(&array.slice(nd4rs::s![0])?, channels)?,
        ref shape => bail!(
            "the shape {shape:?} is neither a matrix nor an image with 1 or 3 channels; \
             choose a part with --slice, or place 2 or 4 channels with --channels"
        ),
    })
}

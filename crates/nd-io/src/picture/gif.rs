//! The first frame of a GIF, through the `gif` crate.

use std::io;

use gif::DecodingError;
use nd_buffer::Buffer;
use nd_core::{DType, Error, Result};

use super::decoder::{Decoder, cut_short, damaged};

pub(super) fn open(bytes: &[u8]) -> Result<Decoder<'_>> {
    let mut gif = gif::Decoder::new(bytes).map_err(convert)?;
    let screen = [gif.height(), gif.width()].map(usize::from);
    let frame =
        gif.next_frame_info().map_err(convert)?.ok_or_else(|| damaged("it has no frame"))?;
    let [top, left, rows, columns] =
        [frame.top, frame.left, frame.height, frame.width].map(usize::from);
    if rows == 0 || columns == 0 {
        return Err(damaged("its first frame is empty"));
    }
    let [height, width] = [screen[0].max(top + rows), screen[1].max(left + columns)];
    // What the frame does not cover is transparent too.
    let transparent = frame.transparent;
    let channels = if transparent.is_some() || [rows, columns] != [height, width] { 4 } else { 3 };

    let mut decoder = Decoder::with([height, width, channels], move |out| {
        let mut indices = Buffer::zeros(rows * columns, DType::U8)?;
        let indices = indices.as_bytes_mut()?;
        gif.read_into_buffer(indices).map_err(convert)?;
        let palette = gif.palette().map_err(convert)?.as_chunks::<3>().0;
        let lines = out.chunks_mut(width * channels).skip(top);
        for (line, indices) in lines.zip(indices.chunks(columns)) {
            for (pixel, &index) in line.chunks_mut(channels).skip(left).zip(indices) {
                let is_transparent = transparent == Some(index);
                let colour = palette.get(usize::from(index)).or(is_transparent.then_some(&[0; 3]));
                let colour = colour.ok_or_else(|| damaged("a colour is not in its palette"))?;
                pixel[..3].copy_from_slice(colour);
                if let Some(alpha) = pixel.get_mut(3) {
                    *alpha = if is_transparent { 0 } else { u8::MAX };
                }
            }
        }
        Ok(())
    });
    decoder.is_animated = has_second_frame(bytes);
    Ok(decoder)
}

fn has_second_frame(bytes: &[u8]) -> bool {
    let mut options = gif::DecodeOptions::new();
    options.skip_frame_decoding(true);
    let Ok(mut gif) = options.read_info(bytes) else { return false };
    (0..2).all(|_| matches!(gif.next_frame_info(), Ok(Some(_))))
}

fn convert(error: DecodingError) -> Error {
    match error {
        DecodingError::UnexpectedEof => cut_short(),
        DecodingError::Io(error) if error.kind() == io::ErrorKind::UnexpectedEof => cut_short(),
        error => damaged(error),
    }
}

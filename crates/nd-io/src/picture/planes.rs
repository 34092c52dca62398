//! From decoded pixels to one plane for each channel.
//!
//! Only the pixels that the result needs are read. So shrinking a large photograph, turning it and
//! greying it cost next to nothing beside decoding it.

use nd_buffer::{Buffer, HostArray};
use nd_core::{Layout, Order, Result};

use super::resize::{Bilinear, Sample};

/// The shares of red, green and blue in grey, in 15 binary places as OpenCV has them.
const GREY_WEIGHTS: [u32; 3] = [9798, 19235, 3735];

/// Where a channel of the result comes from.
#[derive(Clone, Copy)]
pub(super) enum Channel {
    Stored(usize),
    Grey,
    Opaque,
}

/// `[channels, height, width]` from the `samples` that `layout` shows as rows of pixels.
pub(super) fn arrange<T: Sample>(
    samples: &[T],
    layout: &Layout,
    channels: &[Channel],
    [height, width]: [usize; 2],
) -> Result<HostArray> {
    let mut planes = Buffer::zeros(channels.len() * height * width, T::DTYPE)?;
    let from = [layout.shape()[0], layout.shape()[1]];
    let resize = (from != [height, width]).then(|| Bilinear::new(from, [height, width]));
    let columns = resize.as_ref().map_or_else(|| (0..width).collect(), Bilinear::columns);
    let [down, across] = [layout.strides()[0], layout.strides()[1]];
    let steps: Vec<isize> = columns.into_iter().map(|column| column as isize * across).collect();

    for (plane, &channel) in planes.as_slice_mut()?.chunks_mut(height * width).zip(channels) {
        let read_row = |row: usize, out: &mut [T]| {
            let start = layout.offset() as isize + row as isize * down;
            let pixels = out.iter_mut().zip(steps.iter().map(|step| (start + step) as usize));
            match channel {
                Channel::Stored(index) => pixels.for_each(|(out, at)| *out = samples[at + index]),
                Channel::Grey => pixels.for_each(|(out, at)| *out = grey(&samples[at..at + 3])),
                Channel::Opaque => pixels.for_each(|(out, _)| *out = T::from_low_bits(u32::MAX)),
            }
        };
        match &resize {
            Some(resize) => resize.apply(&read_row, plane),
            None => plane.chunks_mut(width).enumerate().for_each(|(row, out)| read_row(row, out)),
        }
    }
    HostArray::from_buffer(planes, [channels.len(), height, width], Order::C)
}

fn grey<T: Sample>(rgb: &[T]) -> T {
    let levels = rgb.iter().copied().map(Into::<u32>::into);
    let sum: u32 = levels.zip(GREY_WEIGHTS).map(|(level, share)| level * share).sum();
    T::from_low_bits((sum + (1 << 14)) >> 15)
}

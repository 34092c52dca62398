//! Parts of images.

use nd_core::{DType, IntoShape, NewAxis, Result, SliceItem, bail, s};

use crate::array::index::Positions;
use crate::cnn::Channels;
use crate::debug::op;
use crate::nn::float_dtype;
use crate::random::Rng;
use crate::{Device, Expr, NdArray};

/// A view of this shape, at a place that is equally likely to be any.
///
/// ```
/// # use nd_ops::{array, image, random::Rng};
/// let pair = image::random_crop(&array![1, 2, 3], 2, &mut Rng::new(1))?;
/// assert!(pair == array![1, 2] || pair == array![2, 3]);
/// # Ok::<(), nd_core::Error>(())
/// ```
///
/// # Errors
/// If the shape has another rank, or is larger along an axis.
#[doc(alias = "randomCrop")]
pub fn random_crop(x: &NdArray, shape: impl IntoShape, rng: &mut Rng) -> Result<NdArray> {
    let shape = shape.into_shape();
    op("random_crop", &[x], || {
        let axes = || x.shape().iter().zip(shape.iter());
        if shape.len() != x.rank() || axes().any(|(size, len)| len > size) {
            bail!(Shape, "the shape {shape} does not fit in {:?}", x.shape());
        }
        let items = rng.with_device(Device::CPU, |rng| {
            let range = |(size, len): (&usize, &usize)| {
                let start = rng.integers([], 0..=size - len, DType::U64)?.item::<u64>()? as usize;
                Ok(SliceItem::from(start..start + len))
            };
            axes().map(range).collect::<Result<Vec<_>>>()
        })?;
        x.slice(&items)
    })
}

/// An image of `[height, width]` for each box, interpolated linearly from the image that its index
/// names.
///
/// A box is `[top, left, bottom, right]`, with 0 at the first pixel and 1 at the last, and may be
/// flipped. Its corners become corner pixels, and a size of 1 takes its middle. What falls outside the
/// image is `fill`.
///
/// ```
/// # use nd_ops::{array, cnn::Channels, image};
/// let (ramp, right_half) = (array![[[[0.0, 8.0]]]], array![[0.0, 0.5, 0.0, 1.5]]);
/// let crop = image::crop_and_resize(&ramp, &right_half, &array![0], [1, 3], -1.0, Channels::First)?;
/// assert_eq!(crop, array![[[[4.0, 8.0, -1.0]]]]);
/// # Ok::<(), nd_core::Error>(())
/// ```
///
/// # Errors
/// If the images are not a batch over two spatial axes, `boxes` and `indices` are not `[count, 4]`
/// and `[count]`, or an index is out of range.
#[doc(alias = "cropAndResize")]
pub fn crop_and_resize(
    images: &NdArray,
    boxes: &NdArray,
    indices: &NdArray,
    size: [usize; 2],
    fill: f64,
    channels: Channels,
) -> Result<NdArray> {
    op("crop_and_resize", &[images, boxes, indices], || {
        let (last, dtype) = (channels.to_last(images)?, float_dtype(&[images])?);
        let &[batch, height @ (1..), width @ (1..), depth] = last.shape() else {
            bail!(Shape, "the shape {:?} is not that of a batch of images", images.shape());
        };
        let count = indices.len();
        if boxes.shape() != [count, 4] || indices.rank() != 1 {
            bail!(
                Shape,
                "{:?} and {:?} are not [count, 4] and [count]",
                boxes.shape(),
                indices.shape()
            );
        }
        let mut out = images.device().for_overwrite([count, size[0], size[1], depth], dtype)?;
        let first_rows = Positions::below(batch, indices)?.0.try_mul(height)?;
        if out.is_empty() {
            return channels.restore(out);
        }
        let (wide, boxes) = (dtype.computed_as(), boxes.cast(DType::F64)?);
        let rows = Samples::new(&boxes.slice(s![.., 0..;2])?, height, [count, size[0], 1], wide)?;
        let columns = Samples::new(&boxes.slice(s![.., 1..;2])?, width, [count, 1, size[1]], wide)?;

        let pixels = last.reshape([batch * height * width, depth])?;
        let first_rows = first_rows.reshape([count, 1, 1])?;
        let blend = rows.between(|row| {
            columns.between(|column| {
                let places = ((row.lazy() + &first_rows) * width + column).eval()?;
                Ok(pixels.take(&places, 0)?.cast(wide)?.into())
            })
        });
        blend?.eval_into(out.view_mut()?)?;
        let is_outside = rows.is_outside.try_or(&columns.is_outside)?;
        out.view_mut()?.assign_where(&is_outside.expand_dims(-1)?, fill)?;
        channels.restore(out)
    })
}

/// Where the pixels of each box lie along one axis of an image.
struct Samples {
    /// The old pixels on either side.
    neighbours: [NdArray; 2],
    /// How far it is towards the second, with a last axis for the channels.
    fraction: NdArray,
    is_outside: NdArray,
}

impl Samples {
    /// `ends` is `[boxes, 2]`, and `shape` has the samples of a box along one axis.
    fn new(ends: &NdArray, size: usize, shape: [usize; 3], dtype: DType) -> Result<Self> {
        let (count, device, last) = (shape[1] * shape[2], ends.device(), (size - 1) as f64);
        let along = match count {
            1 => device.full(1, 0.5, DType::F64)?,
            _ => device.count_to(count)?.cast(DType::F64)?.try_div(count - 1)?,
        };
        let end = |i: usize| ends.slice(s![.., i, NewAxis]);
        // This form is exact at both ends, so the last pixel of a whole image is not outside it.
        let places = (((1 - along.lazy()) * end(0)? + along.lazy() * end(1)?) * last).eval()?;
        let places = places.reshape(shape)?;
        let is_inside = places.greater_equal(0)?.try_and(places.less_equal(last)?)?;
        let places = is_inside.select(places, 0)?;
        let (before, after) = (places.floor()?, places.ceil()?);
        Ok(Self {
            neighbours: [before.cast(DType::I64)?, after.cast(DType::I64)?],
            fraction: places.try_sub(before)?.cast(dtype)?.expand_dims(-1)?,
            is_outside: is_inside.equal(false)?,
        })
    }

    /// Interpolates between what `at` gives for the two neighbours.
    fn between(&self, at: impl Fn(&NdArray) -> Result<Expr>) -> Result<Expr> {
        let (before, after) = (at(&self.neighbours[0])?, at(&self.neighbours[1])?);
        Ok((after - before.clone()) * &self.fraction + before)
    }
}

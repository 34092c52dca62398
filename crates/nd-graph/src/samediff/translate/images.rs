//! Colours, resizing, boxes, and moves between the axes of an image.

use nd_core::{Result, bail};
use nd_ir::Value;
use nd_ir::ops::{Routine, Spatial, Standard, sizes};
use nd_ops::cnn::Channels;
use nd_ops::image::ColorSpace::{self, Hsv, Rgb, Yiq, Yuv};
use nd_ops::image::{self, Filter, Grid, Resize};
use nd_ops::{NdArray, array};

use super::{Call, Table};
use crate::common::resampling;

pub(super) const RULES: Table = &[
    ("batch_to_space_nd", |call| call.add(Spatial::BatchToSpace, call.inputs)),
    ("depth_to_space", |call| {
        let (block, channels) = blocks(call)?;
        call.add(Spatial::DepthToSpace { block, channels }, call.inputs)
    }),
    ("resize_bilinear", |call| resize(call, Filter::Linear)),
    ("resize_nearest_neighbor", |call| resize(call, Filter::Nearest)),
    ("space_to_batch_nd", |call| call.add(Spatial::SpaceToBatch, call.inputs)),
    ("space_to_depth", |call| {
        let (block, channels) = blocks(call)?;
        call.add(Spatial::SpaceToDepth { block, channels }, call.inputs)
    }),
    ("adjust_contrast_v2", |call| adjust(call, |x, by, _| image::adjust_contrast(x, by, [-3, -2]))),
    ("adjust_hue", |call| adjust(call, image::adjust_hue)),
    ("adjust_saturation", |call| adjust(call, image::adjust_saturation)),
    ("batch_to_space", |call| in_squares(call, Spatial::BatchToSpace)),
    ("crop_and_resize", |call| {
        call.add(
            resampling::crop_and_resize(call.is_set(0), call.float(0).unwrap_or(0.0)),
            call.inputs,
        )
    }),
    ("hsv_to_rgb", |call| convert(call, Hsv, Rgb)),
    ("image_resize", filtered),
    ("non_max_suppression", suppression),
    ("non_max_suppression_v3", suppression),
    ("resize_bicubic", |call| {
        call.add(resampling::bicubic(call.flag(0), call.flag(1)), call.inputs)
    }),
    ("rgb_to_hsv", |call| convert(call, Rgb, Hsv)),
    ("rgb_to_yiq", to_yiq),
    ("rgb_to_yuv", |call| convert(call, Rgb, Yuv)),
    ("space_to_batch", |call| in_squares(call, Spatial::SpaceToBatch)),
    ("upsampling2d", |call| upsample(call, 2)),
    ("upsampling3d", |call| upsample(call, 3)),
    ("yiq_to_rgb", |call| convert(call, Yiq, Rgb)),
    ("yuv_to_rgb", |call| convert(call, Yuv, Rgb)),
];

fn blocks(call: &Call<'_>) -> Result<(usize, Channels)> {
    Ok((call.size(0, 1)?, if call.is_set(1) { Channels::Last } else { Channels::First }))
}

fn resize(call: &Call<'_>, filter: Filter) -> Result<Value> {
    let grid = match (call.flag(0), call.flag(1)) {
        (false, false) => Grid::Origin,
        (true, false) => Grid::Corners,
        (false, true) => Grid::Centers,
        (true, true) => bail!(Format, "it aligns both corners and centers"),
    };
    call.add(Spatial::Resize { filter, grid }, &call.with_list()?)
}

fn in_squares(call: &Call<'_>, op: Spatial) -> Result<Value> {
    let [x, edges] = call.take()?;
    call.add(op, &[x, call.integers(&[call.integer(0)?; 2]), edges])
}

fn upsample(call: &Call<'_>, axes: usize) -> Result<Value> {
    let scales = (0..axes).map(|axis| call.size(axis, 1)).collect::<Result<_>>()?;
    let channels = if call.is_set(axes) { Channels::First } else { Channels::Last };
    call.add(Spatial::Upsample { scales, channels }, call.inputs)
}

fn adjust(call: &Call<'_>, how: fn(&NdArray, f64, isize) -> Result<NdArray>) -> Result<Value> {
    let axis = call.integer_or(0, -1) as isize;
    let routine = Routine::new("+,_ -> +", move |[x, by]| how(x, by.item()?, axis));
    call.add(routine, &[call.input(0)?, call.input_or_float(1, 0)?])
}

fn convert(call: &Call<'_>, from: ColorSpace, to: ColorSpace) -> Result<Value> {
    let axis = call.integer_or(0, -1) as isize;
    call.run("+ -> +", move |[x]| image::convert(x, from, to, axis))
}

/// One of SameDiff's coefficients has only four digits.
fn to_yiq(call: &Call<'_>) -> Result<Value> {
    let axis = call.integer_or(0, -1) as isize;
    call.run("+ -> +", move |[x]| {
        let mix = array![
            [0.299, 0.59590059, 0.2115],
            [0.587, -0.27455667, -0.52273617],
            [0.114, -0.32134392, 0.31119955]
        ];
        x.tensordot(&mix, [axis], [0])?.move_axis(-1, axis)
    })
}

fn filtered(call: &Call<'_>) -> Result<Value> {
    use Filter::*;
    let filters = [Linear, Nearest, Cubic(-0.5), Area, Gaussian, Lanczos3, Lanczos5, Mitchell];
    let Some(&filter) = filters.get(call.size(0, 0)?) else {
        bail!(Format, "it has no such filter")
    };
    let (keeps_ratio, antialias) = (call.flag(0), call.flag(1));
    if matches!(filter, Cubic(_)) && !keeps_ratio && !antialias {
        return call.add(resampling::bicubic(false, true), call.inputs);
    }
    let signature =
        format!("bhwc,=yx -> b{}c:f32 @ bhwcy,bhwcx", if keeps_ratio { "??" } else { "yx" });
    let routine = Routine::new(&signature, move |[x, new]| {
        let resize = Resize::new(&sizes(new)?, filter).keep_aspect_ratio(keeps_ratio);
        resize.antialias(antialias).channels(Channels::Last).apply(x)
    });
    let largest = |all: &[NdArray]| {
        Ok([sizes(&all[1])?, vec![all[0].shape()[0], all[0].shape()[3]]].concat())
    };
    call.add(routine.holding(largest), call.inputs)
}

fn suppression(call: &Call<'_>) -> Result<Value> {
    let limit = |input, usual: f64| {
        call.input_or_float(input, input - 3)
            .unwrap_or_else(|_| call.constant(NdArray::scalar(usual)))
    };
    let inputs = [
        call.input(0)?,
        call.input(1)?,
        call.input_or_integer(2, 0)?,
        limit(3, 0.5),
        limit(4, f64::NEG_INFINITY),
    ];
    call.add(Standard::NonMaxSuppression.routine()?, &inputs)
}

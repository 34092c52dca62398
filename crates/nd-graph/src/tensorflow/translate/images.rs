//! The ops on images and boxes that only need to run.

use nd_core::{DType, NewAxis, Result, bail, s};
use nd_ir::ops::{Geometry, Routine, sizes};
use nd_ops::cnn::{self, Window};
use nd_ops::image::{self, ColorSpace::Hsv, ColorSpace::Rgb};
use nd_ops::{NdArray, PadMode};

use super::settings::Settings;
use super::table::{RoutineRule, on};
use crate::common::resampling;

pub(super) fn rule(kind: &str) -> Option<RoutineRule> {
    Some(match kind {
        "AdjustContrastv2" => {
            |_| on("+hwc, -> +hwc", |[x, by]| image::adjust_contrast(x, by.item()?, [-3, -2]))
        }
        "AdjustHue" => |_| on("+3, -> +3", |[x, by]| image::adjust_hue(x, by.item()?, -1)),
        "AdjustSaturation" => {
            |_| on("+3, -> +3", |[x, by]| image::adjust_saturation(x, by.item()?, -1))
        }
        "CropAndResize" => |it| {
            let is_nearest = it.text("method", Some("bilinear".into()))? == "nearest";
            Ok(resampling::crop_and_resize(is_nearest, it.number("extrapolation_value", 0.0)?))
        },
        "Dilation2D" => dilation,
        "HSVToRGB" => |_| on("+3 -> +3", |[x]| image::convert(x, Hsv, Rgb, -1)),
        "MaxPoolWithArgmax" => pool_with_indices,
        "NonMaxSuppressionV4" | "NonMaxSuppressionV5" => suppression,
        "RGBToHSV" => |_| on("+3 -> +3", |[x]| image::convert(x, Rgb, Hsv, -1)),
        "ResizeArea" => |it| it.flag("align_corners").map(resampling::area),
        "ResizeBicubic" => {
            |it| Ok(resampling::bicubic(it.flag("align_corners")?, it.flag("half_pixel_centers")?))
        }
        _ => return None,
    })
}

/// A routine that slides a window over its first input. The window has the `kernel`, or else the
/// sizes of the second input.
fn windowed(
    signature: &str,
    geometry: Geometry,
    kernel: Option<Vec<usize>>,
    function: impl Fn(&[NdArray], &[usize], &Window) -> Result<Vec<NdArray>> + Send + Sync + 'static,
) -> Routine {
    let count = signature.matches("??").count();
    let kernel =
        move |all: &[NdArray]| kernel.clone().unwrap_or_else(|| all[1].shape()[..2].into());
    let (cells, gaps) = (kernel.clone(), geometry.dilation.clone());
    let routine = Routine::of_all(signature, move |all| {
        let (kernel, shape) = (kernel(all), all[0].shape());
        let places = |axis: usize| Some(geometry.fit(axis, shape[1 + axis], kernel[axis])?.1);
        match [places(0), places(1)] {
            // A window that nearly fits has no place, which is no error.
            [Some(rows), Some(columns)] if rows.min(columns) == 0 => {
                Ok(vec![NdArray::zeros([shape[0], rows, columns, shape[3]], DType::I64)?; count])
            }
            _ => function(all, &kernel, &geometry.window()),
        }
    });
    // The budget goes by the image with as much padding as a window may need.
    routine.holding(move |all| {
        let (mut shape, kernel) = (all[0].shape().to_vec(), cells(all));
        (0..2).for_each(|axis| shape[1 + axis] += kernel[axis] * gaps[axis]);
        Ok(shape)
    })
}

fn dilation(settings: Settings<'_>) -> Result<Routine> {
    let geometry = settings.geometry_with("rates")?;
    Ok(windowed("bhwc,yxc -> b??c @ bhwcyx", geometry, None, |all, _, window| {
        Ok(vec![cnn::dilate(&all[0], &all[1].permute([2, 0, 1])?, window)?])
    }))
}

fn pool_with_indices(settings: Settings<'_>) -> Result<Routine> {
    let (kernel, counts_batch) =
        (settings.extents("ksize")?, settings.flag("include_batch_in_index")?);
    let signature = format!("bhwc -> b??c,b??c:{}", settings.dtype("Targmax", Some(DType::I64))?);
    Ok(windowed(&signature, settings.geometry()?, Some(kernel), move |all, kernel, window| {
        let (maxima, indices) = cnn::max_pool_with_indices(&all[0], kernel, window)?;
        let (batch, example) = all[0].shape().split_at(1);
        let each = if counts_batch { example.iter().product::<usize>() } else { 0 };
        let starts = NdArray::arange(0, batch[0], 1, DType::I64)?.try_mul(each)?;
        Ok(vec![maxima, indices.try_add(starts.slice(s![.., NewAxis, NewAxis, NewAxis])?)?])
    }))
}

/// These versions may pad their results, and the last has the softness as a sixth input.
fn suppression(settings: Settings<'_>) -> Result<Routine> {
    let pads = settings.flag("pad_to_max_output_size")?;
    let count = if pads { "k" } else { "?" };
    let (results, picks) = match settings.0.kind() {
        "NonMaxSuppressionV5" => (format!(",{count}:1,:i32"), &[0, 1, 2][..]),
        _ => (",:i32".into(), &[0, 2][..]),
    };
    Ok(Routine::of_all(&format!("n4,n,=k,,,.. -> {count}:i32{results} @ nn"), move |all| {
        let (boxes, scores, most) = (&all[0], &all[1], sizes(&all[2])?[0]);
        let (overlap, least) = (all[3].item()?, all[4].item()?);
        let (kept, scores) = match all.get(5).map_or(Ok(0.0), NdArray::item::<f64>)? {
            0.0 => {
                let kept = image::non_max_suppression(boxes, scores, most, overlap, least)?;
                (kept.clone(), scores.take(&kept, 0)?)
            }
            sigma if sigma > 0.0 => softly(boxes, scores, most, least as f32, sigma as f32)?,
            sigma => bail!(Value, "its sigma cannot be {sigma}"),
        };
        let widths = [(0, if pads { most - kept.len() } else { 0 })];
        let [indices, scores] = [&kept, &scores].map(|it| it.pad(&widths, PadMode::constant(0)));
        let all = [indices?, scores?, NdArray::scalar(kept.len() as i64)];
        Ok(Vec::from_iter(picks.iter().map(|&pick| all[pick].clone())))
    }))
}

/// A box that is kept lowers the scores of those that it overlaps, by a Gaussian of the overlap.
fn softly(
    boxes: &NdArray,
    scores: &NdArray,
    most: usize,
    least: f32,
    sigma: f32,
) -> Result<(NdArray, NdArray)> {
    let corners = boxes.cast(DType::F32)?.to_vec::<f32>()?;
    let span = |at: usize, axis: usize| {
        let [a, b] = [corners[4 * at + axis], corners[4 * at + axis + 2]];
        [a.min(b), a.max(b)]
    };
    let shared = |a: usize, b: usize| {
        let side = |[a, b]: [[f32; 2]; 2]| (a[1].min(b[1]) - a[0].max(b[0])).max(0.0);
        side([span(a, 0), span(b, 0)]) * side([span(a, 1), span(b, 1)])
    };
    let mut left =
        Vec::from_iter(scores.cast(DType::F32)?.to_vec::<f32>()?.into_iter().enumerate());
    let (mut kept, mut scores) = (Vec::new(), Vec::new());
    while kept.len() < most {
        left.retain(|&(_, score)| score > least);
        let best =
            left.iter().copied().reduce(|best, next| if next.1 > best.1 { next } else { best });
        let Some((best, score)) = best else { break };
        left.retain(|&(at, _)| at != best);
        for (at, score) in left.iter_mut().filter(|(at, _)| shared(*at, best) > 0.0) {
            let both = shared(*at, best);
            let overlap = both / (shared(*at, *at) + shared(best, best) - both);
            *score *= (-0.5 / sigma * overlap * overlap).exp();
        }
        kept.push(best as i64);
        scores.push(score);
    }
    Ok((kept.into(), scores.into()))
}

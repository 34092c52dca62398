//! Resizing with the arithmetic of TensorFlow and SameDiff.
//!
//! They find a pixel's place in `f32`, and take cubic weights from a table. Both show in the results,
//! so the exact filters of [`nd_ops::image`] would not give the same.

use nd_core::{DType, Result, bail, s};
use nd_ir::ops::{Routine, sizes};
use nd_ops::NdArray;

/// The old pixels that make a new one along an axis, with their weights. A place may be past the edge,
/// which then repeats.
type Taps = Vec<(f32, f32)>;

/// `x` has the dtype `f32`.
fn resampled(x: &NdArray, axis: usize, taps: &[Taps]) -> Result<NdArray> {
    let (size, inner) = (x.shape()[axis], x.shape()[axis + 1..].iter().product::<usize>());
    if size == 0 {
        bail!(Shape, "an image of {:?} has no pixels", x.shape());
    }
    let mut shape = x.shape().to_vec();
    shape[axis] = taps.len();
    let mut new = vec![0f32; shape.iter().product()];
    let old = x.to_contiguous(nd_core::Order::C)?;
    let lanes = old.as_slice::<f32>()?.chunks((size * inner).max(1));
    let sources = lanes.flat_map(|lane| taps.iter().map(move |taps| (lane, taps)));
    for (new, (lane, taps)) in new.chunks_mut(inner.max(1)).zip(sources) {
        for &(place, weight) in taps {
            let old = &lane[(place as usize).min(size - 1) * inner..];
            new.iter_mut().zip(old).for_each(|(new, old)| *new += weight * old);
        }
    }
    NdArray::from_vec(new, shape)
}

/// `taps` takes a new pixel's number, the scale and the old size.
fn resize(aligns: bool, taps: impl Fn(f32, f32, f32) -> Taps + Send + Sync + 'static) -> Routine {
    Routine::new("bhwc,=yx -> byxc:f32", move |[x, new]| {
        // An axis that shrinks goes first, so that no image on the way is larger than both ends.
        let mut axes = Vec::from_iter((1..).zip(sizes(new)?));
        axes.sort_by_key(|&(axis, new)| new > x.shape()[axis]);
        axes.into_iter().try_fold(x.cast(DType::F32)?, |x, (axis, new)| {
            let (old, ends) = (x.shape()[axis] as f32, f32::from(aligns && new > 1));
            let scale = (old - ends) / (new as f32 - ends);
            resampled(&x, axis, &Vec::from_iter((0..new).map(|at| taps(at as f32, scale, old))))
        })
    })
}

pub(crate) fn area(aligns: bool) -> Routine {
    resize(aligns, |at, scale, _| {
        let (start, end) = (at * scale, (at + 1.0) * scale);
        let share = |old: f32| (old, (end.min(old + 1.0) - start.max(old)) / scale);
        let covered = (start as i64..end.ceil() as i64).map(|old| share(old as f32));
        if scale > 0.0 { covered.collect() } else { vec![(0.0, 1.0)] }
    })
}

pub(crate) fn bicubic(aligns: bool, is_centered: bool) -> Routine {
    const TABLE_STEPS: f32 = 1024.0;
    let a = if is_centered { -0.5 } else { -0.75 };
    let cubic = move |x: f32| match f64::from(x) {
        x @ ..=1.0 => (((a + 2.0) * x - (a + 3.0)) * x * x + 1.0) as f32,
        x => (((a * x - 5.0 * a) * x + 8.0 * a) * x - 4.0 * a) as f32,
    };
    resize(aligns, move |at, scale, size| {
        let place = if is_centered { (at + 0.5) * scale - 0.5 } else { at * scale };
        let past = ((place - place.floor()) * TABLE_STEPS).round_ties_even() / TABLE_STEPS;
        let tap = |step: f32| (place.floor() + step, cubic((step - past).abs()));
        let mut taps = Vec::from([-1.0, 0.0, 1.0, 2.0].map(tap));
        if is_centered {
            taps.retain(|(place, _)| (0.0..size).contains(place));
            let sum: f32 = taps.iter().map(|tap| tap.1).sum();
            taps.iter_mut().for_each(|tap| tap.1 /= sum);
        }
        taps
    })
}

pub(crate) fn crop_and_resize(is_nearest: bool, fill: f64) -> Routine {
    // A pixel outside the image has no taps.
    let taps = move |start: f32, end: f32, old: usize, new: usize| {
        let last = old as f32 - 1.0;
        let place = |at: usize| match new {
            1 => 0.5 * (start + end) * last,
            _ => start * last + at as f32 * ((end - start) * last / (new - 1) as f32),
        };
        Vec::from_iter((0..new).map(place).map(|place| match place.fract() {
            _ if !(0.0..=last).contains(&place) => Taps::new(),
            _ if is_nearest => vec![(place.round(), 1.0)],
            past => vec![(place.floor(), 1.0 - past), (place.ceil(), past)],
        }))
    };
    let routine =
        Routine::new("bhwc,n4,n,=yx -> nyxc:f32 @ nywc", move |[x, boxes, images, new]| {
            let (x, new) = (x.cast(DType::F32)?, sizes(new)?);
            let corners = boxes.cast(DType::F32)?.to_vec::<f32>()?;
            let mut crops =
                NdArray::zeros([images.len(), new[0], new[1], x.shape()[3]], DType::F32)?;
            for (at, (image, corners)) in
                images.to_vec::<usize>()?.into_iter().zip(corners.chunks(4)).enumerate()
            {
                let [rows, columns] = [0, 1].map(|axis| {
                    taps(corners[axis], corners[axis + 2], x.shape()[axis + 1], new[axis])
                });
                let crop = resampled(&resampled(&x.slice(s![image])?, 0, &rows)?, 1, &columns)?;
                let is_inside = |taps: &[Taps], shape: [usize; 3]| {
                    NdArray::from_vec(taps.iter().map(|taps| !taps.is_empty()).collect(), shape)
                };
                let is_inside = is_inside(&rows, [new[0], 1, 1])?
                    .try_and(is_inside(&columns, [1, new[1], 1])?)?;
                crops.slice_mut(s![at])?.assign(is_inside.select(crop, fill)?)?;
            }
            Ok(crops)
        });
    routine.holding(|all| Ok([&sizes(&all[3])?[..1], &all[0].shape()[2..]].concat()))
}

//! Ops along an axis, against their definitions on one lane at a time. The shapes have lanes that are
//! short and long, few and many, and on either side of the vector widths.

use nd_core::{DType, Order, Result, s};
use nd_ops::image::{Filter, Grid, Resize};
use nd_ops::{NdArray, array, math, nn};

use crate::checker::{LAYOUTS, at_every_level};

const SHAPES: [[usize; 3]; 7] =
    [[1, 1, 5], [37, 1, 3], [3, 70, 10], [2, 17, 65], [9, 1, 384], [1, 2, 4500], [1, 530, 2]];

/// Multiples of 1/8 from -4 to 4, which every float holds.
pub fn sample(shape: &[usize], seed: usize) -> NdArray {
    let nth = |i: usize| {
        ((i + seed) as u64)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
            .rotate_left(9)
            .wrapping_mul(i as u64 | 1)
            >> 58
    };
    let values = (0..shape.iter().product()).map(|i| nth(i) as f64 / 8.0 - 4.0);
    NdArray::from_vec(values.collect(), shape).unwrap()
}

pub fn values(x: &NdArray) -> Vec<f64> {
    x.cast(DType::F64).unwrap().iter().unwrap().collect()
}

#[track_caller]
pub fn assert_near(got: &[f64], expected: &[f64], tolerance: f64, case: &dyn std::fmt::Debug) {
    assert_eq!(got.len(), expected.len(), "{case:?}");
    for (&got, &expected) in got.iter().zip(expected) {
        let is_near =
            expected.is_finite() && (got - expected).abs() <= tolerance * expected.abs().max(1.0);
        assert!(
            got == expected || is_near || (got.is_nan() && expected.is_nan()),
            "{got} is not {expected}: {case:?}"
        );
    }
}

/// Each shape and axis takes the next layout and the next of the dtypes, each with its tolerance, and
/// then is also taken row-major. `spoil` may change the values first.
fn check(
    dtypes: &[(DType, f64)],
    spoil: impl Fn(&mut [f64]),
    op: impl Fn(&NdArray, usize) -> Result<NdArray>,
    definition: impl Fn(&[f64]) -> Vec<f64>,
) {
    for (number, (shape, axis)) in
        SHAPES.iter().flat_map(|it| (0..3).map(move |axis| (it, axis))).enumerate()
    {
        let mut all = values(&sample(shape, number));
        spoil(&mut all);
        let (dtype, tolerance) = dtypes[(number + number / 3) % dtypes.len()];
        let x = NdArray::from_vec(all, *shape).unwrap().cast(dtype).unwrap();
        let lanes = |x: &NdArray| values(&x.move_axis(axis, -1).unwrap());
        let expected: Vec<_> = lanes(&x).chunks(shape[axis]).flat_map(&definition).collect();
        for layout in [LAYOUTS[0], LAYOUTS[1 + number % 4]] {
            let x = layout.of(&x);
            at_every_level(|level| {
                let case = (shape, axis, dtype, layout, level);
                assert_near(&lanes(&op(&x, axis).unwrap()), &expected, tolerance, &case);
            });
        }
    }
}

const FLOATS: [(DType, f64); 3] = [(DType::F32, 2e-6), (DType::F64, 1e-13), (DType::F16, 1e-3)];
const EXACT: [(DType, f64); 5] =
    [(DType::F32, 0.0), (DType::F64, 0.0), (DType::I32, 0.0), (DType::I8, 0.0), (DType::F16, 0.0)];

fn with_specials(all: &mut [f64]) {
    for (at, special) in [(20, f64::NEG_INFINITY), (401, f64::NAN), (1003, f64::INFINITY)] {
        all.iter_mut().skip(at).take(1).for_each(|value| *value = special);
    }
}

fn log_sum(lane: &[f64]) -> f64 {
    lane.iter().map(|x| x.exp()).sum::<f64>().ln()
}

/// A lane with plus infinity has no shares.
fn log_shares(lane: &[f64]) -> Vec<f64> {
    let total = Some(log_sum(lane)).filter(|total| total.is_finite()).unwrap_or(f64::NAN);
    lane.iter().map(|x| x - total).collect()
}

#[test]
fn softmax_and_its_logarithms() {
    let shares = |lane: &[f64]| log_shares(lane).into_iter().map(f64::exp).collect();
    check(&FLOATS, with_specials, nn::softmax, shares);
    check(&FLOATS, with_specials, nn::log_softmax, log_shares);
    let sums = |x: &NdArray, axis| math::log_sum_exp(x, nd_core::KeepDims(axis));
    check(&FLOATS, with_specials, sums, |lane| vec![log_sum(lane)]);
}

fn standard(lane: &[f64], epsilon: f64) -> impl Iterator<Item = f64> {
    let mean = lane.iter().map(|x| x - lane[0]).sum::<f64>() / lane.len() as f64;
    let deviations = move || lane.iter().map(move |x| x - lane[0] - mean);
    let variance = deviations().map(|it| it * it).sum::<f64>() / lane.len() as f64 + epsilon;
    deviations().map(move |it| if variance == 0.0 { 0.0 } else { it / variance.sqrt() })
}

/// 0, 1, 2, 0, 1, .. along the axis.
fn thirds(x: &NdArray, axis: usize) -> Result<NdArray> {
    NdArray::from_iter((0..x.shape()[axis]).map(|i| (i % 3) as u8)).cast(x.dtype())
}

#[test]
fn normalizations() {
    let layer_norm = |x: &NdArray, axis| {
        let gain = thirds(x, axis)?
            .reshape([0, 1, 2].map(|i| if i == axis { x.shape()[i] } else { 1 }))?;
        nn::layer_norm(x, Some(&gain), Some(&gain.try_neg()?), 0.25, axis)
    };
    let scaled = |lane: &[f64]| {
        standard(lane, 0.25).enumerate().map(|(i, x)| (x - 1.0) * (i % 3) as f64).collect()
    };
    check(&FLOATS, |_| (), layer_norm, scaled);
    check(&FLOATS, with_specials, layer_norm, scaled);
    let far_from_zero = |all: &mut [f64]| all.iter_mut().for_each(|value| *value += 1000.0);
    let plain = |x: &NdArray, axis| nn::layer_norm(x, None, None, 0.25, axis);
    check(&FLOATS, far_from_zero, plain, |lane| standard(lane, 0.25).collect());
    check(&FLOATS, |_| (), math::standardize, |lane| standard(lane, 0.0).collect());

    let batch_norm = |x: &NdArray, axis| {
        let term = thirds(x, axis)?;
        nn::batch_norm(x, &term, &term, None, Some(&term), 1.0, axis)
    };
    let shifted = |(x, term): (&f64, f64)| (x - term) / (term + 1.0).sqrt() + term;
    check(&FLOATS, with_specials, batch_norm, |lane| {
        lane.iter().zip([0.0, 1.0, 2.0].into_iter().cycle()).map(shifted).collect()
    });
}

#[test]
fn a_layer_norm_over_several_axes_with_a_gain_along_another() -> Result<()> {
    let (x, gain) = (sample(&[2, 3, 5], 1), array![[[1.0]], [[2.0]]]);
    let all = values(&x);
    let expected = standard(&all[..15], 0.0).chain(standard(&all[15..], 0.0).map(|y| 2.0 * y));
    let y = nn::layer_norm(&x.to_contiguous(Order::F)?, Some(&gain), None, 0.0, [1, 2])?;
    assert_near(&values(&y), &expected.collect::<Vec<_>>(), 1e-14, &y.shape());
    Ok(())
}

#[test]
fn scans() {
    let running = |step: fn(f64, f64) -> f64| {
        move |lane: &[f64]| {
            let mut totals = lane.to_vec();
            (1..lane.len()).for_each(|i| totals[i] = step(totals[i - 1], lane[i]));
            totals
        }
    };
    check(&EXACT[..4], |_| (), |x, axis| x.cumsum(axis), running(|a, b| a + b));
    check(
        &EXACT,
        with_specials,
        |x, axis| x.cummax(axis),
        running(|a, b| if a > b || a.is_nan() { a } else { b }),
    );
}

fn descending_order(lane: &[f64]) -> Vec<usize> {
    let mut order: Vec<_> = (0..lane.len()).collect();
    let key = |i: usize| if lane[i].is_nan() { f64::NAN } else { lane[i] + 0.0 };
    order.sort_by(|&a, &b| key(b).total_cmp(&key(a)));
    order
}

#[test]
fn sorts() {
    let sorted = |lane: &[f64]| descending_order(lane).into_iter().rev().map(|i| lane[i]).collect();
    check(&EXACT, with_specials, |x, axis| x.sort(axis), sorted);
    let first = |lane: &[f64], k| descending_order(lane)[..k].iter().map(|&i| i as f64).collect();
    check(
        &EXACT,
        with_specials,
        |x, axis| x.argsort_descending(axis),
        |lane| first(lane, lane.len()),
    );
    let top = |x: &NdArray, axis: usize| Ok(x.top_k(x.shape()[axis].min(3), axis)?.1);
    check(&EXACT, with_specials, top, |lane| first(lane, lane.len().min(3)));
}

/// Linear interpolation gives a plane exactly, wherever the new pixels lie.
#[test]
fn a_resized_plane_is_the_same_plane() -> Result<()> {
    let plane = |depth: usize, [rows, cols]: [usize; 2]| {
        let nth = |i: usize| {
            let (y, x) = (i / cols % rows, i % cols);
            (i / cols / rows) as f64 + y as f64 / (rows - 1) as f64
                - 2.0 * x as f64 / (cols - 1) as f64
        };
        NdArray::from_vec((0..2 * depth * rows * cols).map(nth).collect(), [2, depth, rows, cols])
    };
    for (depth, old, new) in [(1, [5, 37], [19, 20]), (3, [21, 18], [9, 41]), (17, [4, 6], [7, 11])]
    {
        let (x, expected) = (plane(depth, old)?, values(&plane(depth, new)?));
        let pixels = x.move_axis(1, -1)?.dup()?.move_axis(-1, 1)?;
        for x in [x.cast(DType::F32)?, pixels, x.flip(2)?.dup()?.slice(s![.., .., ..;-1])?] {
            at_every_level(|level| {
                let resized =
                    Resize::new(&new, Filter::Linear).grid(Grid::Corners).apply(&x).unwrap();
                assert_near(&values(&resized), &expected, 1e-6, &(depth, x.strides(), level));
            });
        }
    }
    Ok(())
}

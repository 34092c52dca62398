//! Reductions of element-wise results, on arrays large enough for those never to be stored.

use nd_core::{DType, Result, s};
use nd_ops::loss::{self, Loss, Reduction};
use nd_ops::{NdArray, math};

use crate::checker::at_every_level;
use crate::lanes::{assert_near, sample, values};

type Op = fn(&NdArray, &NdArray, &[usize]) -> Result<NdArray>;
type Definition = fn(&mut dyn Iterator<Item = (f64, f64)>) -> f64;

#[test]
fn distances_and_statistics_match_their_definitions() -> Result<()> {
    let cases: [(Op, Definition); 7] = [
        (|a, b, axes| math::dot(a, b, axes), |pairs| pairs.map(|(a, b)| a * b).sum()),
        (
            |a, b, axes| math::squared_distance(a, b, axes),
            |pairs| pairs.map(|(a, b)| (a - b).powi(2)).sum(),
        ),
        (
            |a, b, axes| math::euclidean_distance(a, b, axes),
            |pairs| pairs.map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt(),
        ),
        (
            |a, _, axes| math::min_abs(a, axes),
            |pairs| pairs.fold(9.0, |least, (a, _)| a.abs().min(least)),
        ),
        (
            |a, _, axes| math::mean_abs(a, axes),
            |pairs| {
                let (sum, count) =
                    pairs.fold((0.0, 0.0), |(sum, count), (a, _)| (sum + a.abs(), count + 1.0));
                sum / count
            },
        ),
        (
            |a, _, axes| math::argmax_abs(a, axes),
            |pairs| {
                pairs.enumerate().min_by_key(|(_, (a, _))| (-8.0 * a.abs()) as i64).unwrap().0
                    as f64
            },
        ),
        (
            |a, _, axes| math::entropy(&a.abs()?, axes),
            |pairs| pairs.map(|(a, _)| if a == 0.0 { 0.0 } else { -a.abs() * a.abs().ln() }).sum(),
        ),
    ];
    for (number, shape) in [[3, 500, 3], [2, 9, 700], [1, 1, 9000]].into_iter().enumerate() {
        let dtype = [DType::F32, DType::F64][number % 2];
        let (a, b) = (sample(&shape, 1).cast(dtype)?, sample(&shape, 2).cast(dtype)?);
        for (axes, order) in [
            (&[2][..], [0, 1, 2]),
            (&[1], [0, 2, 1]),
            (&[0, 2], [1, 0, 2]),
            (&[0, 1, 2], [0, 1, 2]),
        ] {
            let (left, right) = (values(&a.permute(order)?), values(&b.permute(order)?));
            let len = axes.iter().map(|&axis| shape[axis]).product();
            for (case, (op, definition)) in cases.iter().enumerate() {
                let lanes = left.chunks(len).zip(right.chunks(len));
                let expected: Vec<_> = lanes
                    .map(|(a, b)| definition(&mut a.iter().copied().zip(b.iter().copied())))
                    .collect();
                assert_near(&values(&op(&a, &b, axes)?), &expected, 2e-6, &(case, shape, axes));
            }
        }
    }
    Ok(())
}

#[test]
fn totals_that_overflow_on_the_way_are_computed_again() -> Result<()> {
    let (large, zeros) =
        (NdArray::full(10_000, 1e30, DType::F32)?, NdArray::zeros(10_000, DType::F32)?);
    let distance = math::euclidean_distance(&large, &zeros, ..)?;
    let mean = Loss::Huber(1e8).apply(&large, &zeros, None, Reduction::default())?;
    let half = loss::l2(&NdArray::full(10_000, 1.5e152, DType::F64)?)?;
    let got = [distance.item()?, mean.item()?, half.item()?];
    assert_near(&got, &[1e32, 1e38, 1.125e308], 1e-6, &"the distance, the mean and the half");
    Ok(())
}

#[test]
fn losses_match_their_formulas() -> Result<()> {
    type Formula = fn(f64, f64) -> f64;
    let cases: [(Loss, Formula); 4] = [
        (Loss::Huber(1.0), |y, p| {
            if (p - y).abs() < 1.0 { (p - y).powi(2) / 2.0 } else { (p - y).abs() - 0.5 }
        }),
        (Loss::Log(5.0), |y, p| -y * (p + 5.0).ln() - (1.0 - y) * (6.0 - p).ln()),
        (Loss::LogPoisson, |y, p| p.exp() - y * p),
        (Loss::SigmoidCrossEntropy(0.5), |y, p| p.exp().ln_1p() - (y / 2.0 + 0.25) * p),
    ];
    let (labels, predictions) = (sample(&[70, 71], 1).abs()? / 4, sample(&[70, 71], 2));
    for (loss, formula) in cases {
        let pairs = values(&labels).into_iter().zip(values(&predictions));
        let each: Vec<_> = pairs.map(|(y, p)| formula(y, p)).collect();
        let mean = each.iter().sum::<f64>() / each.len() as f64;
        for (dtype, tolerance) in [(DType::F32, 2e-6), (DType::F64, 1e-13)] {
            let (y, p) = (labels.cast(dtype)?, predictions.cast(dtype)?);
            at_every_level(|level| {
                let by = |reduction| values(&loss.apply(&y, &p, None, reduction).unwrap());
                assert_near(&by(Reduction::None), &each, tolerance, &(loss, dtype, level));
                assert_near(&by(Reduction::default()), &[mean], tolerance, &(loss, dtype, level));
            });
        }
    }
    Ok(())
}

/// Taken in lanes, these factors would overflow, or lose digits among the subnormals and come back.
#[test]
fn a_product_stays_in_range_if_it_does_in_order() -> Result<()> {
    let alternating = |sizes: [f64; 4]| {
        let factor =
            |i: usize| if i.is_multiple_of(2) { sizes[i / 32] } else { 1.0 / sizes[i / 32] };
        NdArray::from_iter((0..128).map(factor).chain([-3.0]))
    };
    for sizes in [[2.0, 0.75, 5.0, 1.0], [1e200; 4], [1e-160, 1e-160, 1e160, 1e160]] {
        at_every_level(|level| {
            assert_near(
                &values(&alternating(sizes).prod(..).unwrap()),
                &[-3.0],
                1e-13,
                &(sizes, level),
            );
        });
    }
    let mut one_low = NdArray::ones(128, DType::F64)?;
    one_low.slice_mut(s![..;32])?.assign(NdArray::from(vec![1e-160, 1e-160, 1e160, 1e160]))?;
    one_low.slice_mut(s![1..;64])?.assign(NdArray::from(vec![1e100, 1.0]))?;
    assert_near(&values(&one_low.prod(..)?), &[1e100], 1e-13, &"one lane dips");
    Ok(())
}

//! Answers that fit their dtype, from numbers whose sums or squares do not.
//!
//! Scaling the data by a power of two scales each answer by a known power of it, exactly.

use nd_core::{DType, Result, s};
use nd_ops::cnn::{self, Pool, Window};
use nd_ops::{NdArray, array, math, nn};

use crate::checker::LAYOUTS;

/// Powers of two at which small whole numbers are subnormal, have squares that underflow, have
/// squares that overflow, and have sums that overflow.
const SCALES: [(DType, [i32; 4]); 3] = [
    (DType::F64, [-1060, -600, 600, 1021]),
    (DType::F32, [-140, -80, 70, 125]),
    (DType::BF16, [-128, -80, 70, 125]),
];

fn times_two_to(x: &NdArray, power: i32) -> NdArray {
    x.cast(DType::F64).unwrap() * 2f64.powi(power / 2) * 2f64.powi(power - power / 2)
}

fn for_each_scale(check: impl Fn(&dyn Fn(NdArray) -> NdArray, DType) -> Result<()>) -> Result<()> {
    SCALES.iter().try_for_each(|&(dtype, powers)| {
        let scaled = |x, power| times_two_to(&x, power).cast(dtype).unwrap();
        powers.iter().try_for_each(|&power| check(&|x| scaled(x, power), dtype))
    })
}

#[track_caller]
fn assert_near(ours: &NdArray, exact: NdArray, tolerance: f64) {
    let is_near = ours.shape() == exact.shape() && ours.all_close(&exact, tolerance, 0.0).unwrap();
    assert!(is_near, "{ours:?} is not {exact:?}");
}

fn rounding(dtype: DType) -> f64 {
    match dtype {
        DType::F64 => 1e-15,
        DType::F32 => 3e-7,
        _ => 4e-3,
    }
}

#[test]
fn wide_integers_keep_their_digits_with_floats() -> Result<()> {
    let times = array![1_700_000_000i64, 1_700_000_030];
    assert_eq!(&times - 1.7e9, array![0.0, 30.0]);
    assert_eq!((times.lazy() - 1.7e9).eval()?, array![0.0, 30.0]);
    assert_eq!(array![16_777_217u32].pow(1.0)?, array![16_777_217.0]);
    assert_eq!(array![-3i16] * 0.5, array![-1.5f32]);
    Ok(())
}

#[test]
fn norms_means_and_deviations_span_the_range() -> Result<()> {
    for_each_scale(|scaled, _| {
        for layout in LAYOUTS {
            let x = layout.of(&scaled(array![[3, 4], [0, 0], [-4, 3]]));
            assert_eq!(x.norm2(1)?, scaled(array![5, 0, 5]));
            assert_eq!(x.slice(s![0])?.norm2(..)?, scaled(NdArray::scalar(5)));
            let x = layout.of(&scaled(array![[7, 7, 1], [5, 7, 4], [6, 7, 7]]));
            assert_eq!(x.mean(0)?, scaled(array![6, 7, 4]));
            assert_eq!(x.std(0)?, scaled(array![1, 0, 3]));
        }
        Ok(())
    })
}

#[test]
fn each_row_has_a_scale_of_its_own() -> Result<()> {
    let rows = array![[3e20f32, 4e20], [3e-25, 4e-25], [3.0, 4.0], [f32::INFINITY, 1.0]];
    assert_near(&rows.norm2(1)?, array![5e20, 5e-25, 5.0, f64::INFINITY], 2e-7);
    let rows = array![[3e200, 4e200], [3e-200, 4e-200], [3.0, 4.0]];
    assert_near(&rows.norm2(1)?, array![5e200, 5e-200, 5.0], 1e-15);
    assert!(array![f64::NAN, 1e300].norm2(..)?.item::<f64>()?.is_nan());
    Ok(())
}

#[test]
fn a_variance_fits_where_the_sum_of_squares_does_not() -> Result<()> {
    for (dtype, power) in [(DType::F64, 511), (DType::F32, 63)] {
        let x = times_two_to(&array![-1, 1].tile([5000])?, power).cast(dtype)?;
        assert_near(&x.var_ddof(0, ..)?, times_two_to(&NdArray::scalar(1), 2 * power), 1e-15);
    }
    Ok(())
}

#[test]
fn a_large_mean_costs_a_variance_no_digits() -> Result<()> {
    // Multiples of 2^-13 are exact beside 1e12. `n` evenly spaced values have a known variance.
    let n = 100_003;
    let order = NdArray::arange(0, n, 1, DType::I64)? * 7919 % n;
    let x = order * 2f64.powi(-13) + 1e12;
    let exact = NdArray::scalar(f64::from(n) * f64::from(n + 1) / 12.0 * 2f64.powi(-26));
    assert_near(&x.var(..)?, exact.clone(), 1e-13);
    for width in [20, 600] {
        let columns = x.slice(s![..200])?.expand_dims(1)?.tile([width])?;
        let centered = (x.slice(s![..200])? - 1e12).var(..)?;
        assert_near(&columns.var(0)?, centered.broadcast_to(width)?, 1e-13);
    }
    Ok(())
}

#[test]
fn distances_span_the_range() -> Result<()> {
    for_each_scale(|scaled, dtype| {
        let (a, b) = (scaled(array![7, 7, 0]), scaled(array![4, 3, 0]));
        assert_eq!(math::euclidean_distance(&a, &b, 0)?, scaled(NdArray::scalar(5)));
        let near =
            |ours: NdArray, exact: f64| assert_near(&ours, NdArray::scalar(exact), rounding(dtype));
        let cosine = 0.7 * 2f64.sqrt();
        near(math::cosine_similarity(&a, &b, 0)?, cosine);
        near(math::cosine_similarity(&a, &array![4, 3, 0].cast(dtype)?, 0)?, cosine);
        near(math::jaccard_distance(&scaled(array![6, 6]), &scaled(array![3, 3]), 0)?, 0.5);
        assert_eq!(math::merge_mean([scaled(array![7]), scaled(array![5])])?, scaled(array![6]));
        Ok(())
    })
}

#[test]
fn normalizing_spans_the_range() -> Result<()> {
    for_each_scale(|scaled, dtype| {
        let x = scaled(array![[-7, 7, 7, 7], [5, 5, 5, 5]]);
        let exact = array![[-3.0, 1.0, 1.0, 1.0], [0.0; 4]] / 3f64.sqrt();
        assert_near(&math::standardize(&x, 1)?, exact.clone(), rounding(dtype));
        assert_near(&nn::layer_norm(&x, None, None, 0.0, 1)?, exact, rounding(dtype));
        let limit = scaled(NdArray::scalar(2)).item()?;
        assert_eq!(math::clip_by_norm(&x, limit, 1)?, scaled(array![[-1, 1, 1, 1], [1, 1, 1, 1]]));
        let pooled =
            cnn::pool(&scaled(array![[[-3, 4, 0, 0]]]), Pool::PNorm(2.0), &[2], &Window::new())?;
        assert_near(&pooled, scaled(array![[[5, 4, 0]]]), rounding(dtype));
        Ok(())
    })?;
    let huge = array![-1e30f32, 1e30];
    assert_eq!(nn::layer_norm(&huge, None, None, 1e-5, 0)?, array![-1f32, 1.0]);
    Ok(())
}

#[cfg(feature = "io")]
#[test]
fn a_normalizer_fits_columns_whose_variance_overflows() -> Result<()> {
    use nd_ops::data::{DataSet, Normalizer};

    for (dtype, power) in [(DType::F64, 1020), (DType::F32, 100)] {
        let x = times_two_to(&array![[-7], [-1], [1], [7]], power).cast(dtype)?;
        let batches = x.split(2, 0)?.into_iter().map(|half| Ok(DataSet::new(half, None)));
        let scaled = Normalizer::standardize().fit_batches(batches)?.transform_features(&x)?;
        assert_near(&scaled, array![[-1.4], [-0.2], [0.2], [1.4]], rounding(dtype));
    }
    Ok(())
}

#[test]
fn linspace_steps_evenly_between_subnormal_numbers() -> Result<()> {
    let units = |count: u64| f64::from_bits(count);
    let points = |stop, count| NdArray::linspace(0, units(stop), count, DType::F64);
    assert_eq!(points(2, 7)?, [0, 0, 1, 1, 1, 2, 2].map(units).to_vec().into());
    assert_eq!(points(10, 7)?, [0, 2, 3, 5, 7, 8, 10].map(units).to_vec().into());
    Ok(())
}

#[cfg(feature = "linalg")]
#[test]
fn factorizations_span_the_range() -> Result<()> {
    use nd_ops::linalg::{self, Triangle};

    // A subnormal number near 2^-1030 has 44 bits.
    for (power, tolerance) in [(-1030, 1e-12), (-600, 1e-14), (600, 1e-14), (1020, 1e-14)] {
        let scaled = |x: NdArray| times_two_to(&x, power);
        let near = |ours: NdArray, exact: NdArray| assert_near(&ours, exact, tolerance);

        let (q, r) = linalg::qr(&scaled(array![[9, 5], [12, 10]]))?;
        near(q, array![[-0.6, -0.8], [-0.8, 0.6]]);
        near(r, scaled(array![[-15, -11], [0, 2]]));
        let symmetric = scaled(array![[9, 3], [3, 9]]);
        near(linalg::eigvalsh(&symmetric)?, scaled(array![6, 12]));
        near(linalg::eigvals(&symmetric)?, scaled(array![[6, 0], [12, 0]]));
        near(linalg::singular_values(&symmetric)?, scaled(array![12, 6]));
        let root = times_two_to(&array![[3.0, 0.0], [1.0, 8f64.sqrt()]], power / 2);
        near(linalg::cholesky(&symmetric)?, root);
        let lu = linalg::lu(&symmetric)?;
        near(lu.l()?, array![[1.0, 0.0], [1.0 / 3.0, 1.0]]);
        near(lu.u()?, scaled(array![[9, 3], [0, 8]]));

        // At the top of the range, neither its `u` nor its singular values fit.
        let (a, b) = (scaled(array![[12, 12], [-12, 12]]), scaled(array![12, 6]));
        near(linalg::solve(&a, &b)?, array![0.25, 0.75]);
        near(linalg::lstsq(&a, &b)?, array![0.25, 0.75]);
        near(linalg::solve_triangular(&a, &b, Triangle::Upper)?, array![0.5, 0.5]);
        near(
            linalg::solve_triangular(&a, &scaled(array![6, 3]), Triangle::Lower)?,
            array![0.5, 0.75],
        );
        assert_eq!(linalg::matrix_rank(&a, None)?.item::<i64>()?, 2);
        let logarithm = 288f64.ln() + f64::from(2 * power) * 2f64.ln();
        near(linalg::slogdet(&a)?.1, NdArray::scalar(logarithm));
        if power > -1000 {
            let inverse = times_two_to(&(array![[1, -1], [1, 1]] / 24.0), -power);
            near(linalg::inverse(&a)?, inverse.clone());
            near(linalg::pinv(&a, None)?, inverse);
        }
    }
    let (q, r) = linalg::qr(&array![[3e-310, 1e300], [4e-310, 2e300]])?;
    assert_near(&q, array![[-0.6, -0.8], [-0.8, 0.6]], 1e-12);
    assert_near(&r, array![[-5e-310, -2.2e300], [0.0, 4e299]], 1e-12);
    Ok(())
}

#[cfg(feature = "linalg")]
#[test]
fn making_room_for_large_values_loses_no_small_ones() -> Result<()> {
    use nd_ops::linalg;

    let [large, small] = [2f64.powi(1000), f64::from_bits(1 << 14)];
    assert_eq!(linalg::det(&array![[large, 0.0], [0.0, small]])?.item::<f64>()?, 2f64.powi(-60));
    let half_square = nd_ops::loss::l2(&array![2f32.powi(64)])?;
    assert_eq!(half_square.item::<f32>()?, 2f32.powi(127));
    Ok(())
}

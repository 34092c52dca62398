//! Linear algebra at its edges: singular, badly scaled and non-finite input, and errors.

mod reconstruction;

use insta::assert_snapshot;
use nd_core::DType::{F32, F64};
use nd_core::{ErrorKind, Result, s};
use nd_ops::linalg::{self, LstsqOptions, Triangle};
use nd_ops::random::Rng;
use nd_ops::{NdArray, array};

fn normal(shape: &[usize]) -> NdArray {
    Rng::new(shape.iter().sum::<usize>() as u64).normal(shape, 0.0, 1.0, F64).unwrap()
}

#[test]
fn solving_needs_no_system_library() -> Result<()> {
    let x = linalg::solve(&array![[2.0f32, 1.0], [1.0, 3.0]], &array![3.0f32, 5.0])?;
    assert_eq!(x, array![0.8f32, 1.4]);
    Ok(())
}

#[test]
fn lu_has_lapacks_pivots_and_can_be_reused() -> Result<()> {
    let lu = linalg::lu(&array![[1.0f32, 1.0, 2.0], [2.0, 6.0, 0.0], [4.0, 4.0, 4.0]])?;
    assert_eq!(lu.pivots()?, array![2i64, 1, 2]);
    assert_eq!(lu.packed()?, array![[4.0f32, 4.0, 4.0], [0.5, 4.0, -2.0], [0.25, 0.0, 1.0]]);
    assert_eq!(lu.solve(&array![4, 8, 12])?, array![1.0f32, 1.0, 1.0]);
    assert_eq!(lu.inverse()?.matmul(&array![4, 8, 12])?, array![1.0f32, 1.0, 1.0]);
    Ok(())
}

#[test]
fn a_determinant_overflows_only_if_its_value_does() -> Result<()> {
    let diagonal = array![600.0, 600.0, -600.0, -599.0].map(f64::exp2)?;
    assert_eq!(linalg::det(&NdArray::from_diagonal(&diagonal, 0)?)?.item::<f64>()?, 2.0);
    Ok(())
}

#[test]
fn a_tall_matrix_keeps_its_small_singular_values() -> Result<()> {
    // The columns are `1` and `1 + gap * ±1`.
    let (rows, gap) = (20_000, 2f64.powi(-36));
    let signs =
        array![[0.0, 1.0], [0.0, -1.0]].broadcast_to([rows / 2, 2, 2])?.reshape([rows, 2])?;
    let a = 1.0 + gap * signs;
    let rest = gap * (rows as f64).sqrt();
    assert!(linalg::qr(&a)?.1.slice(s![1, 1])?.abs()?.all_close(rest, 1e-3, 0.0)?);
    assert!(linalg::singular_values(&a)?.slice(s![1])?.all_close(rest / 2f64.sqrt(), 1e-3, 0.0)?);
    Ok(())
}

#[test]
fn the_default_tolerance_suits_f32() -> Result<()> {
    let of_rank_3 = normal(&[30, 3]).cast(F32)?.matmul(&normal(&[3, 20]).cast(F32)?)?;
    assert_eq!(linalg::matrix_rank(&of_rank_3, None)?.item::<i64>()?, 3);
    let tall = (normal(&[20_000, 2]) * array![1.0, 1e-4]).cast(F32)?;
    let x = array![2.0f32, 3e4];
    assert!(linalg::lstsq(&tall, &tall.matmul(&x)?)?.all_close(x, 1e-6, 0.0)?);
    Ok(())
}

#[test]
fn a_wider_right_side_is_solved_to_its_own_precision() -> Result<()> {
    let (a, x) = (normal(&[20, 20]).cast(F32)?, normal(&[20]));
    let b = a.matmul(&x)?;
    let of_triangle = linalg::solve_triangular(&a, &a.triu(0)?.matmul(&x)?, Triangle::Upper)?;
    assert!(linalg::solve(&a, &b)?.all_close(&x, 0.0, 1e-11)?);
    assert!(linalg::lstsq(&a, &b)?.all_close(&x, 0.0, 1e-11)?);
    assert!(of_triangle.all_close(&x, 0.0, 1e-8)?);
    Ok(())
}

#[test]
fn large_matrices_have_their_rank_and_the_shortest_solution() -> Result<()> {
    for (dtype, tolerance) in [(F32, 1e-4), (F64, 1e-12)] {
        let (tall, x) = (normal(&[2, 60, 20]).cast(dtype)?, normal(&[2, 20, 3]).cast(dtype)?);
        let b = tall.matmul(&x)?;
        assert!(linalg::lstsq(&tall, &b)?.all_close(&x, 0.0, tolerance)?);
        // With each column twice, the two share the weight.
        let doubled = NdArray::concat([&tall, &tall], -1)?;
        assert!(linalg::lstsq(&doubled, &b)?.all_close(
            NdArray::concat([&x, &x], -2)? / 2,
            0.0,
            tolerance
        )?);
        for a in [&tall, &doubled, &tall.swap_axes(1, 2)?] {
            assert_eq!(linalg::matrix_rank(a, None)?, array![20i64, 20]);
        }
        // No small pivot betrays this one, whose least singular value is below 2^-60.
        let hidden = 2 * NdArray::eye(70, dtype)? - NdArray::tri(70, 70, 0, dtype)?.transpose();
        assert_eq!(linalg::matrix_rank(&hidden, None)?.item::<i64>()?, 69);
    }
    Ok(())
}

#[test]
fn large_f32_systems_span_the_range() -> Result<()> {
    let a = NdArray::eye(20, F64)? * 30 + 1;
    for power in [-140, 122] {
        let (scaled, b) =
            ((&a * 2f64.powi(power)).cast(F32)?, NdArray::full(20, 50.0 * 2f64.powi(power), F32)?);
        assert!(linalg::solve(&scaled, &b)?.all_close(1, 1e-6, 0.0)?);
        assert!(linalg::lstsq(&scaled, &b)?.all_close(1, 1e-6, 0.0)?);
        assert!(linalg::eigvalsh(&scaled)?.slice(s![-1])?.all_close(b.slice(s![0])?, 1e-6, 0.0)?);
        assert!(linalg::singular_values(&scaled)?.slice(s![0])?.all_close(
            b.slice(s![0])?,
            1e-6,
            0.0
        )?);
    }
    Ok(())
}

#[test]
fn badly_scaled_rows_do_not_spoil_eigenvalues() -> Result<()> {
    let (a, scales) =
        (normal(&[6, 6]), array![-60.0, 0.0, 40.0, -20.0, 20.0, 60.0].map(f64::exp2)?);
    let similar = &a * &scales / scales.reshape([6, 1])?;
    assert!(linalg::eigvals(&similar)?.all_close(linalg::eigvals(&a)?, 0.0, 1e-13)?);
    Ok(())
}

#[test]
fn nan_and_infinity_spread_or_are_refused() -> Result<()> {
    for (size, bad) in [(3, f64::NAN), (3, f64::INFINITY), (70, f64::NAN), (70, f64::NEG_INFINITY)]
    {
        for place in [[0, 0], [2, 1], [size - 1, size - 1]] {
            let mut a = normal(&[size, size]) + 100.0 * NdArray::eye(size, F64)?;
            a.view_mut()?.set(place, bad)?;
            let b = NdArray::ones(size, F64)?;
            let spread = [linalg::lu(&a)?.packed()?, linalg::qr(&a)?.1, linalg::det(&a)?];
            let solved = [
                linalg::solve(&a, &b)?,
                linalg::inverse(&a)?,
                linalg::solve_triangular(&a, &b, Triangle::Lower)?,
            ];
            // Dividing by an infinite pivot gives 0, so only NaN is sure to show in a solution.
            for (i, x) in spread.iter().chain(solved.iter().filter(|_| bad.is_nan())).enumerate() {
                assert!(!x.is_finite()?.all(..)?.item::<bool>()?, "{i}: {bad} at {place:?}");
            }
            for refused in [
                linalg::cholesky(&a).map(drop),
                linalg::svd(&a).map(drop),
                linalg::eigh(&a).map(drop),
                linalg::eig(&a).map(drop),
                linalg::pinv(&a, None).map(drop),
                linalg::matrix_rank(&a, None).map(drop),
                linalg::lstsq(&a, &b).map(drop),
            ] {
                assert_eq!(refused.unwrap_err().kind(), ErrorKind::Value);
            }
        }
    }
    Ok(())
}

#[test]
fn the_other_triangle_is_not_read() -> Result<()> {
    let a = array![[4.0, f64::NAN], [0.0, 9.0]];
    assert_eq!(linalg::cholesky(&a)?, array![[2.0, 0.0], [0.0, 3.0]]);
    assert_eq!(linalg::eigvalsh(&a)?, array![4.0, 9.0]);
    Ok(())
}

#[test]
fn a_long_batch_is_shared_between_threads_in_order() -> Result<()> {
    let mut a = normal(&[40, 100, 2, 2]);
    let element = |row: usize, col: usize| a.slice(s![.., .., row, col]);
    let expected = element(0, 0)? * element(1, 1)? - element(0, 1)? * element(1, 0)?;
    assert!(linalg::det(&a)?.all_close(expected, 0.0, 1e-14)?);
    a.slice_mut(s![17.., 3])?.fill(0)?;
    assert_snapshot!(linalg::inverse(&a).unwrap_err(), @"inverse: matrix 1703: the matrix is singular: pivot 0 is 0");

    let countless = NdArray::zeros([1 << 40, 0, 0], F64)?;
    assert_eq!(linalg::inverse(&countless)?.shape(), countless.shape());
    Ok(())
}

#[test]
fn errors_name_the_cause() -> Result<()> {
    let (wide, singular) = (normal(&[2, 3]), array![[1, 2], [2, 4]]);
    let outcomes = [
        linalg::det(&array![1.0]),
        linalg::det(&wide),
        linalg::inverse(&NdArray::from_strings(["a"], [1, 1])?),
        linalg::solve(&singular, &array![1, 1]),
        linalg::solve(&singular, &array![1, 1, 1]),
        linalg::lu(&wide)?.solve(&array![1, 1]),
        linalg::solve_triangular(&array![[1, 0], [1, 0]], &array![1, 1], Triangle::Lower),
        linalg::cholesky(&singular),
        linalg::singular_values(&array![[f32::NAN]]),
        linalg::matrix_rank(&wide, Some(f64::NAN)),
        linalg::lstsq(&wide, &array![1, 1, 1]),
        linalg::lstsq_with(&wide, &array![1, 1], LstsqOptions::default().l2(-1.0)),
    ];
    assert_snapshot!(outcomes.map(|outcome| format!("{:?}\n", outcome.unwrap_err())).concat(), @r"
    det: the shape [1] is no matrix (Shape)
    det: the shape [2, 3] is no square matrix (Shape)
    inverse: not defined for strings (DType)
    solve: the matrix is singular: pivot 1 is 0 (Value)
    solve: right sides of shape [3] do not fit [2, 2] (Shape)
    solve: the shape [2, 3] is no square matrix (Shape)
    solve_triangular: the matrix is singular: pivot 1 is 0 (Value)
    cholesky: the matrix is not positive definite, as row 1 shows (Value)
    singular_values: the matrix holds NaN or an infinity (Value)
    matrix_rank: rtol must be finite and not negative, not NaN (Value)
    lstsq: right sides of shape [3] do not fit [2, 3] (Shape)
    lstsq: l2 must be finite and not negative, not -1.0 (Value)
    ");
    Ok(())
}

//! BLAS at sizes that are cut into blocks, at the ends of the float range, and with bad arguments.

use insta::assert_snapshot;
use nd_core::DType::{F32, F64};
use nd_core::{Result, s};
use nd_ops::blas::Transpose::{No, Yes};
use nd_ops::blas::Triangle::{Lower, Upper};
use nd_ops::blas::{Blas, Diagonal, Side, Triangle, rotg, rotmg};
use nd_ops::random::Rng;
use nd_ops::{NdArray, NdArrayMut, array, debug};

use crate::checker::LAYOUTS;

pub const IMPLEMENTATIONS: &[Blas] = &[
    Blas::built_in(),
    #[cfg(feature = "blas")]
    Blas::system(),
];

const SIZE: usize = 139;

/// Small whole numbers, so that every order of summing gives the same.
fn whole(shape: [usize; 2], seed: u64) -> NdArray {
    Rng::new(seed).integers(shape, -3..=3, nd_core::DType::I8).unwrap().cast(F32).unwrap()
}

fn mask(triangle: Triangle) -> Result<NdArray> {
    let lower = NdArray::tri(SIZE, SIZE, 0, nd_core::DType::Bool)?;
    Ok(if triangle == Lower { lower } else { lower.transpose() })
}

/// Runs `routine` on `start` with each implementation, in a layout that `turn` picks.
#[track_caller]
fn assert_gives(
    turn: usize,
    start: &NdArray,
    expected: &NdArray,
    routine: impl Fn(Blas, NdArrayMut<'_>) -> Result<()>,
) {
    for &blas in IMPLEMENTATIONS {
        let mut out = LAYOUTS[turn % 5].of(start);
        routine(blas, out.view_mut().unwrap()).unwrap();
        assert!(out == *expected, "{blas:?}, turn {turn}");
    }
}

#[test]
fn large_symmetric_matrices_agree_with_matmul() -> Result<()> {
    let square = whole([SIZE, SIZE], 0);
    let settings =
        [(Lower, 5, 0.0), (Upper, 5, 3.0), (Lower, 1, 1.0), (Upper, 1, 0.0), (Lower, 2, 2.0)];
    for (turn, (triangle, width, beta)) in settings.into_iter().enumerate() {
        let (a, b, mask) = (whole([SIZE, width], 1), whole([SIZE, width], 2), mask(triangle)?);
        let stored = LAYOUTS[4 - turn].of(&mask.select(&square, f32::NAN)?);
        let expected = 2.0 * mask.select(&square, square.transpose())?.matmul(&a)? + beta * &b;
        assert_gives(turn, &b, &expected, |blas, c| {
            blas.symm(Side::Left, triangle, 2.0, &stored, &a, beta, c)
        });

        let updated = |product: NdArray| mask.select(2.0 * product + beta * &square, &square);
        let expected = updated(a.matmul(&a.transpose())?)?;
        assert_gives(turn, &square, &expected, |blas, c| blas.syrk(triangle, No, 2.0, &a, beta, c));
        let expected = updated(a.matmul(&b.transpose())? + b.matmul(&a.transpose())?)?;
        assert_gives(turn, &square, &expected, |blas, c| {
            blas.syr2k(triangle, No, 2.0, &a, &b, beta, c)
        });
    }
    Ok(())
}

#[test]
fn large_triangles_multiply_and_solve_back() -> Result<()> {
    let mut square = whole([SIZE, SIZE], 3);
    square.view_mut()?.into_diagonal(0)?.fill(2)?;
    let settings =
        [(Lower, No, 7), (Upper, No, 7), (Lower, Yes, 1), (Upper, Yes, 3), (Lower, No, 1)];
    for (turn, (triangle, transpose, width)) in settings.into_iter().enumerate() {
        let (x, mask) = (whole([SIZE, width], 4), mask(triangle)?);
        let a = LAYOUTS[4 - turn].of(&mask.select(&square, f32::NAN)?);
        let plain = mask.select(&square, 0)?;
        let product = 4.0 * if transpose == Yes { plain.transpose() } else { plain }.matmul(&x)?;
        let (left, stored) = (Side::Left, Diagonal::Stored);
        assert_gives(turn, &x, &product, |blas, b| {
            blas.trmm(left, triangle, transpose, stored, 4.0, &a, b)
        });
        assert_gives(turn, &product, &x, |blas, b| {
            blas.trsm(left, triangle, transpose, stored, 0.25, &a, b)
        });
    }
    Ok(())
}

#[test]
fn gemm_into_a_view_leaves_its_neighbours() -> Result<()> {
    let (a, identity) = (array![[1, 2], [3, 4]], NdArray::eye(2, F32)?);
    for blas in IMPLEMENTATIONS {
        for (layout, beta) in LAYOUTS[..5].iter().flat_map(|layout| [(layout, 0.0), (layout, 1.0)])
        {
            let mut out = layout.of(&array![[9.0, 0.0, 9.0, 0.0], [9.0, 0.0, 9.0, 0.0]]);
            blas.gemm(No, No, 1.0, &a, &identity, beta, out.slice_mut(s![.., 1..;2])?)?;
            assert_eq!(out, array![[9.0, 1.0, 9.0, 2.0], [9.0, 3.0, 9.0, 4.0]]);
        }
    }
    Ok(())
}

#[test]
fn parts_of_one_array_can_be_both_operands() -> Result<()> {
    for blas in IMPLEMENTATIONS {
        let mut x = array![[1.0, 2.0, 1.0], [3.0, 4.0, -1.0]];
        let (a, mut column) = x.split_at_mut(2, 1)?;
        blas.gemv(Yes, 1.0, &a, &array![[1.0, 1.0]], 1.0, column.view_mut())?;
        blas.swap(a.into_slice(s![.., ..1])?, column)?;
        assert_eq!(x, array![[5.0, 2.0, 1.0], [5.0, 4.0, 3.0]]);
    }
    Ok(())
}

#[test]
fn nrm2_neither_overflows_nor_underflows() -> Result<()> {
    for blas in IMPLEMENTATIONS {
        for (dtype, exponent) in
            [(F32, 120), (F32, -70), (F32, -140), (F64, 1000), (F64, -530), (F64, -1020)]
        {
            let unit = 2f64.powi(exponent);
            let norm = blas.nrm2(&(array![3.0, 0.0, -4.0] * unit).cast(dtype)?)?;
            assert!((norm / unit - 5.0).abs() < 1e-15, "{blas:?}: {norm} at 2^{exponent}");
        }
        assert_eq!(blas.nrm2(&array![1.0, f64::NEG_INFINITY])?, f64::INFINITY);
        assert!(blas.nrm2(&array![1.0, f64::NAN])?.is_nan());
    }
    Ok(())
}

#[test]
fn level_1_handles_ties_integers_and_nan() -> Result<()> {
    for blas in IMPLEMENTATIONS {
        let x = array![1i8, -128, 1, -128];
        assert_eq!((blas.iamax(&x)?, blas.iamin(&x)?), (1, 0));
        assert_eq!((blas.asum(&x)?, blas.dot(&x, &x)?), (258.0, 32770.0));
        let mut y = array![f32::NAN, 1.0];
        blas.scal(0.0, y.view_mut()?)?;
        assert_eq!(y.is_nan()?, array![true, false]);
    }
    assert_eq!(Blas::default().iamax(&array![9.0, f64::NAN, f64::NAN])?, 1);
    Ok(())
}

#[test]
fn rotg_zeroes_the_second_component() {
    let huge = 2f64.powi(1000);
    for (a, b, expected) in [
        (4.0, 3.0, (0.8, 0.6, 5.0)),
        (-4.0, 3.0, (0.8, -0.6, -5.0)),
        (-3.0 * huge, 4.0 * huge, (-0.6, 0.8, 5.0 * huge)),
        (0.0, -2.0, (0.0, 1.0, -2.0)),
        (-2.0, 0.0, (1.0, 0.0, -2.0)),
        (0.0, 0.0, (1.0, 0.0, 0.0)),
    ] {
        let rotation = rotg(a, b);
        assert_eq!((rotation.c, rotation.s, rotation.r), expected);
    }
}

#[test]
fn rotmg_zeroes_the_second_component_and_keeps_lengths() -> Result<()> {
    let is_near = |a: f64, b: f64, size: f64| (a - b).abs() <= 1e-14 * size;
    for (d1, d2, x, y) in [
        (2.0, 3.0, 5.0, 1.0),
        (2.0, 3.0, -1.0, 5.0),
        (2.0, 3.0, 5.0, 0.0),
        (0.0, 3.0, 5.0, 1.0),
        (2.0, -0.5, 5.0, 1.0),
        (1e30, 1e-30, 1.0, 2.0),
        (1e-20, 1e20, 3.0, 1.0),
    ] {
        let new = rotmg(d1, d2, x, y)?;
        let apply = |x: f64, y: f64| new.h.map(|row| row[0] * x + row[1] * y);
        let [first, second] = apply(x, y);
        assert!(
            is_near(first, new.x1, first.abs()) && is_near(second, 0.0, (new.h[1][0] * x).abs())
        );
        for (x, y) in [(1.0, 0.0), (0.0, 1.0), (1.0, 1.0)] {
            let ([p, q], length) = (apply(x, y), d1 * x * x + d2 * y * y);
            assert!(is_near(new.d1 * p * p + new.d2 * q * q, length, length.abs()), "{new:?}");
        }
        assert!([new.d1, new.d2].iter().all(|d| *d == 0.0 || d.abs().log2().abs() < 24.0));
    }
    Ok(())
}

#[test]
fn bad_arguments_are_errors_and_write_nothing() -> Result<()> {
    let (wide, pair) = (NdArray::ones([2, 3], F32)?, array![1.0f32, 1.0]);
    let words = NdArray::from_strings(["a", "b"], 2)?;
    for blas in IMPLEMENTATIONS {
        let mut c = wide.clone();
        let outcomes = [
            blas.dot(&wide, &pair).map(drop),
            blas.asum(&words).map(drop),
            blas.iamax(&NdArray::empty(F32)).map(drop),
            blas.scal(2.0, array![1, 2].view_mut()?),
            blas.scal(1e300, c.view_mut()?),
            blas.axpy(1.0, &pair, c.view_mut()?),
            blas.copy(&words, pair.clone().view_mut()?),
            blas.swap(pair.clone().view_mut()?, array![1.0, 1.0].view_mut()?),
            blas.gemv(No, 1.0, &wide, &pair, 0.0, c.slice_mut(s![.., 0])?),
            blas.ger(1.0, &wide, &pair, c.view_mut()?),
            blas.syr2(Lower, 1.0, &pair, &array![1, 2, 3], c.view_mut()?),
            blas.gemm(No, Yes, 1.0, &wide, &wide, 0.0, c.view_mut()?),
            blas.gemm(No, No, 1.0, &pair, &wide, 0.0, c.view_mut()?),
            blas.symm(Side::Left, Lower, 1.0, &wide, &wide, 0.0, c.view_mut()?),
            blas.trsm(
                Side::Right,
                Lower,
                No,
                Diagonal::Unit,
                0.0,
                &NdArray::eye(2, F32)?,
                c.view_mut()?,
            ),
            rotmg(-1.0, 1.0, 1.0, 1.0).map(drop),
            debug::check_finite(|| {
                blas.rotm(
                    array![2.0].view_mut()?,
                    array![1.0].view_mut()?,
                    [[0.0, 0.0], [f64::MAX, 0.0]],
                )
            }),
        ];
        let messages = outcomes.map(|outcome| format!("{:?}\n", outcome.unwrap_err())).concat();
        insta::allow_duplicates! {
            assert_snapshot!(messages, @r"
    dot: the shapes [2, 3] and [2] differ (Shape)
    asum: not defined for strings (DType)
    iamax: argmax: there is no answer over an empty axis of [0] (Shape)
    scal: the output must be a float, not i32 (DType)
    scal: 1e300 does not fit f32 (Value)
    axpy: the shapes [2] and [2, 3] differ (Shape)
    copy: not defined for strings (DType)
    swap: the dtypes f32 and f64 differ (DType)
    gemv: [2, 3] x [2, 1] does not give [2, 1] (Shape)
    ger: the shape [2, 3] is no vector (Shape)
    syr2: the shape [2, 3] is no square matrix (Shape)
    gemm: [2, 3] x [3, 2] does not give [2, 3] (Shape)
    gemm: the shape [2] is no matrix (Shape)
    symm: the shape [2, 3] is no square matrix (Shape)
    trsm: [2, 3] x [2, 2] does not give [2, 3] (Shape)
    rotmg: (1.0, 1.0) has no length under the weights (-1.0, 1.0) (Value)
    rotm: made inf at [0] from f64 [1], f64 [1] (Value)
    ");
        }
        assert_eq!(c, wide);
    }
    Ok(())
}

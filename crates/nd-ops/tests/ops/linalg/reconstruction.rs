//! Factors must have their stated form, and multiply back to the matrix.

use nd_core::DType::{F32, F64, I8};
use nd_core::{Ellipsis, Result, s};
use nd_ops::random::Rng;
use nd_ops::{NdArray, array, linalg};

use super::normal;
use crate::checker::LAYOUTS;

/// Small matrices come in every layout, and large ones, which are cut into blocks, in one.
fn matrices() -> Result<Vec<NdArray>> {
    let shift = |size: usize| NdArray::from_diagonal(&NdArray::ones(size - 1, F64)?, 1);
    let mut cycle = shift(6)?;
    cycle.view_mut()?.set([5, 0], 1)?;
    let mut zero_column = normal(&[40, 40]);
    zero_column.slice_mut(s![.., 3])?.fill(0)?;
    let shapes: [&[usize]; 11] = [
        &[1, 1],
        &[2, 2],
        &[5, 5],
        &[7, 3],
        &[3, 7],
        &[4, 3],
        &[2, 3, 4, 4],
        &[0, 0],
        &[3, 0],
        &[0, 3],
        &[0, 2, 2],
    ];
    let special = [
        normal(&[2, 5, 5]).cast(F32)?,
        normal(&[5, 5]) * 1e300,
        normal(&[9, 4]) * 1e-290,
        normal(&[4, 4]) * 1e-290,
        normal(&[6, 2]).matmul(&normal(&[2, 6]))?,
        array![[1.0, 1.0, 1.0], [0.0, 1.0, 2.0]],
        NdArray::zeros([3, 3], F64)?,
        NdArray::ones([4, 4], F64)?,
        NdArray::eye(4, F64)?,
        shift(5)?,
        shift(5)? + NdArray::eye(5, F64)?,
        cycle,
    ];
    let small = shapes.into_iter().map(normal).chain(special);
    let large = [normal(&[135, 135]), normal(&[300, 60]), normal(&[37, 90]), zero_column.clone()];
    // These are decomposed in `f32`, or would be but for their range.
    let graded = normal(&[30, 30]) * NdArray::linspace(-90, 0, 30, F64)?.exp2()?;
    let singles = [
        normal(&[2, 51, 51]),
        normal(&[90, 19]),
        normal(&[18, 24]),
        normal(&[20, 20]) * 1e30,
        normal(&[20, 20]) * 1e-30,
        zero_column,
        shift(20)?,
        graded,
    ];
    let singles = singles.map(|a| a.cast(F32).unwrap());
    Ok(small
        .flat_map(|a| LAYOUTS.map(|layout| layout.of(&a)))
        .chain(large)
        .chain(singles)
        .collect())
}

fn squares() -> Result<impl Iterator<Item = NdArray>> {
    Ok(matrices()?.into_iter().filter(|a| a.shape()[a.rank() - 1] == a.shape()[a.rank() - 2]))
}

fn transposed(a: &NdArray) -> NdArray {
    a.swap_axes(-1, -2).unwrap()
}

/// To within the rounding error of a stable method, relative to the largest element of `scale`.
#[track_caller]
fn assert_near(got: &NdArray, expected: &NdArray, scale: &NdArray) {
    assert_eq!((got.shape(), got.dtype()), (expected.shape(), expected.dtype()));
    let epsilon = if got.dtype() == F32 { f32::EPSILON.into() } else { f64::EPSILON };
    let size = got.shape().iter().copied().max().unwrap_or(1) as f64;
    let atol = 8.0 * size * epsilon * scale.norm_max(..).unwrap().item::<f64>().unwrap();
    assert!(
        got.all_close(expected, 0.0, atol).unwrap(),
        "{got:?}\nis not\n{expected:?}\nfor {scale:?}"
    );
}

#[track_caller]
fn assert_orthonormal_columns(q: &NdArray, count: usize) {
    let gram = transposed(q).matmul(q).unwrap();
    let identity = NdArray::eye(count, q.dtype()).unwrap();
    assert_near(&gram, &identity.broadcast_to(gram.shape()).unwrap(), &identity);
}

fn sizes(a: &NdArray) -> (usize, usize, usize) {
    let (rows, cols) = (a.shape()[a.rank() - 2], a.shape()[a.rank() - 1]);
    (rows, cols, rows.min(cols))
}

#[test]
fn lu() -> Result<()> {
    for a in matrices()? {
        let lu = linalg::lu(&a)?;
        let (p, l, u) = (lu.p()?, lu.l()?, lu.u()?);
        assert_near(&p.matmul(&l)?.matmul(&u)?, &a, &a);
        assert_orthonormal_columns(&p, sizes(&a).0);
        assert!(l == l.tril(0)? && u == u.triu(0)?);
        assert!(l.diagonal(0)?.all_close(1, 0.0, 0.0)? && l.norm_max(..)?.item::<f64>()? <= 1.0);
    }
    Ok(())
}

#[test]
fn qr() -> Result<()> {
    for a in matrices()? {
        let (rows, _, least) = sizes(&a);
        for ((q, r), inner) in [(linalg::qr(&a)?, least), (linalg::qr_full(&a)?, rows)] {
            assert_near(&q.matmul(&r)?, &a, &a);
            assert_orthonormal_columns(&q, inner);
            assert_eq!(r, r.triu(0)?);
        }
    }
    Ok(())
}

#[test]
fn svd() -> Result<()> {
    for a in matrices()? {
        let (rows, cols, least) = sizes(&a);
        let both = [(linalg::svd(&a)?, least, least), (linalg::svd_full(&a)?, rows, cols)];
        for ((u, s, vt), u_count, v_count) in both {
            let scaled = u.slice(s![Ellipsis, ..least])? * s.expand_dims(-2)?;
            assert_near(&scaled.matmul(&vt.slice(s![Ellipsis, ..least, ..])?)?, &a, &a);
            assert_orthonormal_columns(&u, u_count);
            assert_orthonormal_columns(&transposed(&vt), v_count);
            assert_eq!(s, s.abs()?.sort_descending(-1)?);
            assert_near(&linalg::singular_values(&a)?, &s, &s);
        }
    }
    Ok(())
}

#[test]
fn rotations_that_span_several_windows() -> Result<()> {
    let a = normal(&[170, 170]).cast(F32)?;
    let (values, vectors) = linalg::eigh(&a)?;
    assert_near(
        &(a.tril(0)? + transposed(&a.tril(-1)?)).matmul(&vectors)?,
        &(&vectors * values),
        &a,
    );
    Ok(())
}

#[test]
fn pinv_meets_penroses_conditions() -> Result<()> {
    for a in matrices()? {
        let inverse = linalg::pinv(&a, None)?;
        let (left, right) = (a.matmul(&inverse)?, inverse.matmul(&a)?);
        let condition = a.norm_max(..)? * inverse.norm_max(..)? * 4.0;
        assert_near(&left.matmul(&a)?, &a, &(&a * &condition));
        assert_near(&right.matmul(&inverse)?, &inverse, &(&inverse * &condition));
        assert_near(&left, &transposed(&left), &condition);
        assert_near(&right, &transposed(&right), &condition);
    }
    Ok(())
}

#[test]
fn cholesky_and_solve() -> Result<()> {
    for a in squares()? {
        let (a, size) = (a.tanh()?, sizes(&a).0);
        let identity = NdArray::eye(size, a.dtype())?.broadcast_to(a.shape())?;
        let definite = a.matmul(&transposed(&a))? + &identity;
        let l = linalg::cholesky(&definite)?;
        assert_near(&l.matmul(&transposed(&l))?, &definite, &definite);
        assert_eq!(l, l.tril(0)?);
        assert_near(&definite.matmul(&linalg::solve(&definite, &a)?)?, &a, &definite);
        assert_near(&definite.matmul(&linalg::inverse(&definite)?)?, &identity, &definite);
    }
    Ok(())
}

#[test]
fn eigh() -> Result<()> {
    for a in squares()? {
        let symmetric = a.tril(0)? + transposed(&a.tril(-1)?);
        let (values, vectors) = linalg::eigh(&a)?;
        assert_near(&symmetric.matmul(&vectors)?, &(&vectors * values.expand_dims(-2)?), &a);
        assert_orthonormal_columns(&vectors, sizes(&a).0);
        assert_eq!(values, values.sort(-1)?);
        assert_near(&linalg::eigvalsh(&a)?, &values, &values);
    }
    Ok(())
}

/// With eigenvalues that repeat, too few eigenvectors, or rows of very different sizes.
fn awkward_for_eig() -> Result<Vec<NdArray>> {
    let mut rng = Rng::new(1);
    let mut all =
        vec![array![[-2.0, 1.0], [-4.0, 2.0]], rng.bernoulli([80, 80], 0.5, F64)?.triu(0)?];
    for size in [5, 8, 17, 17, 17, 40, 40, 40] {
        let mut whole = |shape: [usize; 2]| rng.integers(shape, -2..=2, I8)?.cast(F64);
        all.push(whole([size, 1])? * whole([1, size])?);
        all.push(rng.bernoulli([size, size], 1.5 / size as f64, F64)?);
        all.push(normal(&[size, size]) * rng.log_normal([size, 1], 0.0, 10.0, F64)?);
    }
    Ok(all)
}

#[test]
fn eig() -> Result<()> {
    let parts = |z: &NdArray| [0, 1].map(|part| z.slice(s![Ellipsis, part]).unwrap());
    for a in squares()?.chain(awkward_for_eig()?) {
        let (values, vectors) = linalg::eig(&a)?;
        let ([re, im], [x, y]) = (parts(&values.expand_dims(-3)?), parts(&vectors));
        assert_near(&a.matmul(&x)?, &(&x * &re - &y * &im), &a);
        assert_near(&a.matmul(&y)?, &(&x * &im + &y * &re), &a);
        let lengths = vectors.norm2([-3, -1])?;
        assert_near(&lengths, &NdArray::ones(lengths.shape(), a.dtype())?, &NdArray::scalar(1));
        assert_near(&re.sum([-2, -1])?, &a.diagonal(0)?.sum(-1)?, &a.norm1(..)?);
        assert_eq!(re, re.sort(-1)?);
    }
    Ok(())
}

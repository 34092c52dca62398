//! The ops on stacks of matrices.

use nd_core::{DType, Result, bail};
use nd_ir::ops::{Routine, one_integer};
use nd_ops::blas::Triangle;
use nd_ops::linalg::{self, LstsqOptions};
use nd_ops::{NdArray, math};

/// The routines that have no settings, by TensorFlow's names.
pub(crate) fn plain(kind: &str) -> Option<Routine> {
    Some(match kind {
        "Cholesky" => Routine::new("+nn -> +nn @ +nnn", |[a]| linalg::cholesky(a)),
        "Cross" => Routine::new("+3,+3 -> +3", |[a, b]| math::cross(a, b)),
        "Diag" => Routine::new("+ -> ++", |[x]| tensor_diagonal(x)),
        "DiagPart" => Routine::new("_ -> _", |[x]| tensor_diagonal_part(x)),
        "LogMatrixDeterminant" => Routine::new("+nn -> +,+ @ +nnn", |[a]| linalg::slogdet(a)),
        "MatrixBandPart" => Routine::new("+mn,, -> +mn", |[x, low, high]| band(x, low, high)),
        "MatrixDeterminant" => Routine::new("+nn -> + @ +nnn", |[a]| linalg::det(a)),
        "MatrixSquareRoot" => Routine::new("+nn -> +nn @ +nnn99", |[a]| square_root(a)),
        _ => return None,
    })
}

fn tensor_diagonal(x: &NdArray) -> Result<NdArray> {
    NdArray::from_diagonal(&x.flatten()?, 0)?.reshape(x.shape().repeat(2))
}

fn tensor_diagonal_part(x: &NdArray) -> Result<NdArray> {
    let (half, other) = x.shape().split_at(x.rank() / 2);
    if half != other {
        bail!(Shape, "the two halves of the shape {:?} differ", x.shape());
    }
    x.reshape([half.iter().product::<usize>(); 2])?.diagonal(0)?.reshape(half)
}

/// A negative count keeps the whole triangle.
fn band(x: &NdArray, below: &NdArray, above: &NdArray) -> Result<NdArray> {
    let count = |count| one_integer(count).map(|it| if it < 0 { isize::MAX / 2 } else { it });
    x.band(-count(below)?..=count(above)?)
}

/// The second result has the row of `a` from which each row of the first comes.
pub(crate) fn lu(dtype: DType) -> Routine {
    Routine::new(&format!("+nn -> +nn,+n:{dtype} @ +nnn"), |[a]| {
        let (lu, shape) = (linalg::lu(a)?, &a.shape()[..a.rank() - 1]);
        let (swaps, n) = (lu.pivots()?.to_vec::<usize>()?, a.shape()[a.rank() - 1]);
        let mut rows = Vec::from_iter((0..swaps.len()).map(|at| (at % n) as i64));
        swaps.iter().enumerate().for_each(|(at, other)| rows.swap(at, at - at % n + other));
        Ok((lu.packed()?, NdArray::from_vec(rows, shape)?))
    })
}

fn turned(a: &NdArray, is_adjoint: bool) -> Result<NdArray> {
    if is_adjoint { a.swap_axes(-1, -2) } else { Ok(a.clone()) }
}

pub(crate) fn inverse(is_adjoint: bool) -> Routine {
    Routine::new("+nn -> +nn @ +nnn", move |[a]| linalg::inverse(&turned(a, is_adjoint)?))
}

/// With `is_lower`, only one triangle of the matrix is read.
pub(crate) fn solve(is_adjoint: bool, is_lower: Option<bool>) -> Routine {
    Routine::new("*nn,*nk -> *nk @ *nnn,*nnk", move |[a, b]| {
        let a = &turned(a, is_adjoint)?;
        match is_lower.map(|is_lower| is_lower != is_adjoint) {
            Some(true) => linalg::solve_triangular(a, b, Triangle::Lower),
            Some(false) => linalg::solve_triangular(a, b, Triangle::Upper),
            None => linalg::solve(a, b),
        }
    })
}

/// Matrix, right side, regularizer. The slow method does without that.
pub(crate) fn least_squares(is_fast: bool) -> Routine {
    Routine::new("+mn,+mk, -> +nk @ +mnn,+mnk", move |[a, b, l2]| {
        let l2 = if is_fast { l2.item()? } else { 0.0 };
        linalg::lstsq_with(a, b, LstsqOptions::default().l2(l2))
    })
}

/// The iteration of Denman and Beavers, in which two matrices become the root and its inverse.
fn square_root(a: &NdArray) -> Result<NdArray> {
    let mut root = a.cast(DType::F64)?;
    let mut inverse = NdArray::eye(a.shape()[a.rank() - 1], DType::F64)?.broadcast_to(a.shape())?;
    for _ in 0..80 {
        let mean = |own: &NdArray, other| own.try_add(linalg::inverse(other)?)?.try_div(2);
        let next = mean(&root, &inverse)?;
        let change = next.try_sub(&root)?.norm1([-2, -1])?;
        (inverse, root) = (mean(&inverse, &root)?, next);
        if change.less_equal(root.norm1([-2, -1])? * 1e-10)?.all(..)?.item()? {
            return Ok(root);
        }
    }
    bail!(Value, "a matrix has no real square root")
}

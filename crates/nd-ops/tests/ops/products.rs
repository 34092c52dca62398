//! One product of each shape that has a way of its own, against plain loops. The values are small
//! whole numbers, so every order of summing gives the same.

use nd_core::DType::{self, F16, F32, F64, I8, I32};
use nd_core::{Result, s};
use nd_ops::NdArray;
use nd_ops::blas::Transpose::No;
use nd_ops::blas::{Blas, Diagonal, Side, Triangle};
use nd_ops::random::Rng;

use crate::checker::at_every_level;

fn whole(rows: usize, cols: usize, dtype: DType) -> NdArray {
    Rng::new((7 * rows + cols) as u64)
        .integers([rows, cols], -2..=2, I8)
        .unwrap()
        .cast(dtype)
        .unwrap()
}

fn by_loops(a: &NdArray, b: &NdArray) -> Result<NdArray> {
    let (rows, depth, cols) = (a.shape()[0], a.shape()[1], b.shape()[1]);
    let (left, right): (Vec<i64>, Vec<i64>) =
        (a.cast(DType::I64)?.to_vec()?, b.cast(DType::I64)?.to_vec()?);
    let element = |i: usize| {
        (0..depth).map(|k| left[i / cols * depth + k] * right[k * cols + i % cols]).sum()
    };
    NdArray::from_vec::<i64>((0..rows * cols).map(element).collect(), [rows, cols])?.cast(a.dtype())
}

/// Row-major and column-major.
fn both_orders(x: &NdArray) -> Result<[NdArray; 2]> {
    Ok([x.dup()?, x.transpose().dup()?.transpose()])
}

#[test]
fn thin_sides_and_long_sums() -> Result<()> {
    let shapes = [
        [37, 131, 3],
        [7, 131, 83],
        [19, 270, 21],
        [101, 3, 3],
        [70, 1, 75],
        [2, 40_001, 3],
        [1, 70_001, 1],
        [5, 5, 5],
        [9, 300, 1],
    ];
    for ([rows, depth, cols], dtype) in shapes
        .into_iter()
        .flat_map(|it| [(it, F32), (it, F64)])
        .chain([(shapes[0], I32), (shapes[1], F16)])
    {
        let (a, b) = (whole(rows, depth, dtype), whole(depth, cols, dtype));
        let (exact, lefts, rights) = (by_loops(&a, &b)?, both_orders(&a)?, both_orders(&b)?);
        at_every_level(|level| {
            for (a, b) in lefts.iter().flat_map(|a| rights.iter().map(move |b| (a, b))) {
                assert!(a.matmul(b).unwrap() == exact, "{rows} x {depth} x {cols} {dtype} {level}");
            }
        });
        // With factors, into the middle of a larger array.
        let mut out = NdArray::ones([rows + 2, cols + 2], F32)?;
        let mut expected = out.dup()?;
        expected.slice_mut(s![1..-1, 1..-1])?.assign(exact.cast(F32)? * -2 + 3)?;
        Blas::built_in().gemm(
            No,
            No,
            -2.0,
            &a.cast(F32)?,
            &b.cast(F32)?,
            3.0,
            out.slice_mut(s![1..-1, 1..-1])?,
        )?;
        assert!(out == expected, "{rows} x {depth} x {cols}");
    }
    Ok(())
}

#[test]
fn a_matrix_by_its_own_transpose() -> Result<()> {
    for (rows, cols, dtype) in [(40, 83, F32), (33, 50, F64), (2100, 33, F32), (35, 35, I32)] {
        let x = whole(rows, cols, dtype);
        let (exact, orders) = (by_loops(&x.transpose(), &x)?, both_orders(&x)?);
        at_every_level(|_| {
            assert!(orders.iter().all(|x| x.transpose().matmul(x).unwrap() == exact))
        });
    }
    Ok(())
}

#[test]
fn triangles_of_many_panels_or_halves() -> Result<()> {
    let blas = Blas::built_in();
    for (size, width, dtype) in [(29, 150, F32), (29, 70, F64), (411, 2, F32), (530, 1, F64)] {
        let mut square = whole(size, size, dtype);
        square.view_mut()?.into_diagonal(0)?.fill(4)?;
        let x = whole(size, width, dtype);
        for (triangle, part) in
            [(Triangle::Lower, square.tril(0)?), (Triangle::Upper, square.triu(0)?)]
        {
            let product = by_loops(&part, &x)?;
            let symmetric = &product + by_loops(&part.transpose(), &x)? - &x * 4;
            let check = |a: &NdArray| -> Result<()> {
                let mut b = x.dup()?;
                blas.trmm(Side::Left, triangle, No, Diagonal::Stored, 1.0, a, b.view_mut()?)?;
                assert!(b == product, "{size} x {width}");
                blas.trsm(Side::Left, triangle, No, Diagonal::Stored, 1.0, a, b.view_mut()?)?;
                assert!(b == x, "{size} x {width}");
                blas.symm(Side::Left, triangle, 1.0, a, &x, 0.0, b.view_mut()?)?;
                assert!(b == symmetric, "{size} x {width}");
                Ok(())
            };
            let orders = both_orders(&square)?;
            at_every_level(|_| orders.iter().try_for_each(check).unwrap());
        }
    }
    Ok(())
}

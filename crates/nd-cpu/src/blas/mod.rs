//! What BLAS needs beyond the element-wise kernels.
//!
//! The matrix routines take matrices whose shapes fit, and write `f32` or `f64`.

pub(crate) mod level2;
#[cfg(feature = "blas")]
pub mod system;
pub(crate) mod triangular;

use nd_buffer::HostArray;
use nd_buffer::internal::{Input, Kernel, Operand, Target, Tile, map};
use nd_core::internal::Triangular;
use nd_core::{Result, Triangle, bail, with_type};

use crate::matmul::lanes::FloatLanes;
use crate::matmul::product::Product;
use crate::matmul::staging::{Staging, convert, mirror};
use crate::number::Number;
use crate::{kernel, no_kernel};

/// Adds `a * b` to each element of `out`, which is `f32` or `f64`. Both broadcast to it.
pub fn multiply_add(a: &HostArray, b: &HostArray, out: Target<'_>) -> Result<()> {
    let dtype = out.operand().dtype();
    let kernel: Kernel<4> = with_type!(float, dtype, T => {
        kernel!(with_number 0, |simd, sum, a, b: T| a.fma(simd, b, sum))
    }, else return Err(no_kernel(dtype)));
    map(kernel, [Input::Target, Input::Target, Input::Array(a), Input::Array(b)], out)
}

/// The tiles of `c`, `a` and `b` in `c = a b`, none of them empty.
fn matrices(operands: [Operand<'_>; 3]) -> Result<[Tile; 3]> {
    for operand in operands {
        operand.place().check_host()?;
        if operand.dtype() == nd_core::DType::Utf8 {
            return Err(no_kernel(operand.dtype()));
        }
    }
    match operands.map(|operand| operand.layout().shape()) {
        [&[m, n], &[m_a, k], &[k_b, n_b]]
            if (m, k, n) == (m_a, k_b, n_b) && m.min(k).min(n) > 0 => {}
        [c, a, b] => bail!(Shape, "{a:?} x {b:?} does not give {c:?}"),
    }
    Ok(operands.map(|operand| {
        let (shape, strides) = (operand.layout().shape(), operand.layout().strides());
        operand.tile(0, [shape[0], shape[1]], [strides[0], strides[1]])
    }))
}

/// `c = alpha a b + beta c`, in one triangle of `c` or in all of it.
pub fn general(
    triangle: Option<Triangle>,
    alpha: f64,
    [a, b]: [&HostArray; 2],
    beta: f64,
    c: Target<'_>,
) -> Result<()> {
    let [c, a, b] = matrices([c.operand(), a.into(), b.into()])?;
    let product = Product::new(c, alpha, a, b, beta);
    let product = triangle.map_or(product, |triangle| product.within(triangle));
    // SAFETY: the tiles are whole arrays whose shapes fit, and a target is apart from all others.
    with_type!(float, c.dtype, T => unsafe { product.run::<T>() }, else Err(no_kernel(c.dtype)))
}

/// As [`general`], where `a` is symmetric, given by one triangle, and of `c`'s dtype.
pub fn symmetric(
    triangle: Triangle,
    alpha: f64,
    [a, b]: [&HostArray; 2],
    beta: f64,
    c: Target<'_>,
) -> Result<()> {
    let [c, a, b] = matrices([c.operand(), a.into(), b.into()])?;
    assert!(a.rows == a.cols && a.dtype == c.dtype);
    let lower = if triangle == Triangle::Lower { a } else { a.transposed() };
    let product = Product::new(c, alpha, lower, b, beta);
    // SAFETY: as for `general`.
    with_type!(float, c.dtype, T => unsafe { of_lower::<T>(product) }, else Err(no_kernel(c.dtype)))
}

unsafe fn of_lower<T: FloatLanes>(product: Product) -> Result<()> {
    let (Product { a, b, .. }, mut memory) = (product, Staging::default());
    // SAFETY: the caller vouches for the product, and `memory` keeps the copies alive.
    unsafe {
        if b.cols == 1 && (a.col_step == 1 || a.row_step == 1) {
            let vectors = memory.tile::<T>(2, a.rows)?;
            convert(&b.transposed(), &vectors.part(0, 0, 1, a.rows));
            let (x, y) = std::slice::from_raw_parts_mut(vectors.first.cast(), 2 * a.rows)
                .split_at_mut(a.rows);
            level2::symmetric::<T>(y, &a, x)?;
            product.transposed().store(0, 0, y);
            return Ok(());
        }
        let mut whole = memory.tile::<T>(a.rows, a.cols)?;
        if a.row_step == 1 {
            whole = whole.transposed();
        }
        convert(&a, &whole);
        mirror::<T>(&whole);
        Product { a: if whole.col_step == 1 { whole } else { whole.transposed() }, ..product }
            .run::<T>()
    }
}

/// Applies the square matrix `a`, which has `b`'s dtype, from the left.
pub fn triangular(job: Triangular, a: &HostArray, b: Target<'_>) -> Result<()> {
    let [b, a, _] = matrices([b.operand(), a.into(), b.operand()])?;
    assert!(a.dtype == b.dtype);
    // SAFETY: as for `general`.
    with_type!(float, b.dtype, T => unsafe { triangular::apply::<T>(job, &a, &b) }, else Err(no_kernel(b.dtype)))
}

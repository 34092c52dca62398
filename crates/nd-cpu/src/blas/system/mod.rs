//! The system's OpenBLAS, through CBLAS.
//!
//! Operands are `f32` or `f64`, and inputs are cast to the output's dtype. Shapes that do not fit
//! are a panic, so the caller checks them first. The gaps in a view may be another thread's, and so
//! cannot be part of a slice: what is not contiguous is copied.

mod matrices;
mod vectors;

use cblas::Layout;
use nd_buffer::{HostArray, HostArrayMut};
use nd_core::{DType, Order, Result, error};

pub use self::matrices::{gemm, rank_update, symm, triangular};
pub use self::vectors::{asum, axpy, copy, dot, iamax, nrm2, rot, rotm, scal, swap};

#[link(name = "openblas")]
unsafe extern "C" {}

/// Evaluates `$body` with `$routine` as the first function for `f32`, or the second for `f64`.
macro_rules! by_dtype {
    ($dtype:expr, $single:ident | $double:ident, |$routine:ident| $body:expr) => {
        match $dtype {
            nd_core::DType::F32 => {
                let $routine = cblas::$single;
                $body
            }
            nd_core::DType::F64 => {
                let $routine = cblas::$double;
                $body
            }
            dtype => return Err($crate::no_kernel(dtype)),
        }
    };
}
use by_dtype;

fn size(len: usize) -> Result<i32> {
    len.try_into().map_err(|_| error!(Limit, "the system's BLAS cannot count to {len}"))
}

/// The order that needs no copy, if there is one.
fn order_of(x: &HostArray) -> Order {
    let is_f = x.layout().is_contiguous(Order::F) && !x.layout().is_contiguous(Order::C);
    if is_f { Order::F } else { Order::C }
}

fn layout(order: Order) -> Layout {
    if order == Order::C { Layout::RowMajor } else { Layout::ColumnMajor }
}

/// The elements of `x` in `order`, as an array that has a slice.
fn packed(x: &HostArray, order: Order, dtype: DType) -> Result<HostArray> {
    x.cast(dtype)?.to_buffer(order).map(HostArray::from)
}

/// Lends the elements of `out` in `order`, as a view that has a slice.
fn write_packed<R>(
    mut out: HostArrayMut<'_>,
    order: Order,
    write: impl FnOnce(&mut HostArrayMut<'_>) -> Result<R>,
) -> Result<R> {
    if out.layout().is_contiguous(order) {
        let len = out.len();
        return write(&mut out.into_reshaped_in(len, order)?);
    }
    let mut copy = packed(&out, order, out.dtype())?;
    let result = write(&mut copy.view_mut()?)?;
    out.assign(&copy.reshape_in(out.shape(), order)?)?;
    Ok(result)
}

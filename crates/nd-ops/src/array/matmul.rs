//! Matrix products.

use nd_buffer::internal::Target;
use nd_buffer::{HostArray, HostArrayMut};
use nd_core::{DType, Ellipsis, Layout, NewAxis, Order, Result, Shape, bail, error, s};

use super::array_mut::check_storable;
use crate::{NdArray, NdArrayMut, backend, debug};

/// # Matrix products
impl NdArray {
    /// The matrix product, by NumPy's rules: the last two axes multiply and the others broadcast.
    /// A vector on the left is a row, and on the right a column; the result lacks that axis.
    ///
    /// Any strides will do. The dtypes are promoted; halves are summed in `f32`, and integers wrap.
    /// Large products of `bf16` use AMX or AVX512-BF16, which take numbers below 1.2e-38 as 0.
    ///
    /// ```
    /// # use nd_ops::array;
    /// let a = array![[1, 2], [3, 4]];
    /// assert_eq!(a.matmul(&a.transpose())?, array![[5, 11], [11, 25]]);
    /// assert_eq!(a.matmul(&array![1, 1])?, array![3, 7]);
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the inner sizes differ, the other axes do not broadcast, an operand has rank 0, or both
    /// are bools.
    #[doc(alias("mmul", "dot", "batchMmul"))]
    pub fn matmul(&self, other: &NdArray) -> Result<NdArray> {
        debug::op("matmul", &[self, other], || allocating(&self.0, &other.0).map(NdArray))
    }

    /// As [`matmul`](Self::matmul), but a GPU may round `f32` operands to TensorFloat-32, which has
    /// 10 bits of mantissa. That is several times faster, and no other op does it.
    pub fn matmul_tf32(&self, other: &NdArray) -> Result<NdArray> {
        debug::op("matmul", &[self, other], || {
            of_any_size(backend::matmul_tf32, &self.0, &other.0).map(NdArray)
        })
    }

    /// Writes [`matmul`](Self::matmul) into `out`, which must have exactly its shape. The result
    /// may be narrowed to `out`'s dtype, but not from a float to an integer.
    #[doc(alias = "mmuli")]
    pub fn matmul_into(&self, other: &NdArray, out: NdArrayMut<'_>) -> Result<()> {
        debug::op_into("matmul", &[self, other], out, |out| {
            into_given(&self.0, &other.0, out.0.view_mut())
        })
    }
}

type Kernel = fn(&HostArray, &HostArray, Target<'_>) -> Result<()>;

#[inline(always)]
fn allocating(a: &HostArray, b: &HostArray) -> Result<HostArray> {
    backend::matmul_small(a, b).unwrap_or_else(|| of_any_size(backend::matmul, a, b))
}

fn of_any_size(kernel: Kernel, a: &HostArray, b: &HostArray) -> Result<HostArray> {
    let (shape, dtype) = describe_result(a, b)?;
    let layout = Layout::dense(shape, Order::C)?;
    let mut result =
        HostArray::for_overwrite_at(a.place(), &layout, backend::matmul_dtype(a, b, dtype))?;
    match a.rank() > 1 && b.rank() > 1 {
        true => kernel(a, b, result.target()?)?,
        false => multiply(kernel, a, b, result.view_mut()?)?,
    }
    if result.dtype() == dtype { Ok(result) } else { result.cast(dtype) }
}

fn into_given(a: &HostArray, b: &HostArray, mut out: HostArrayMut<'_>) -> Result<()> {
    let (shape, dtype) = describe_result(a, b)?;
    if *shape != *out.shape() {
        bail!(Shape, "{:?} x {:?} gives {shape}, not {:?}", a.shape(), b.shape(), out.shape());
    }
    check_storable(dtype, out.dtype())?;
    match out.dtype() == dtype && dtype == backend::matmul_dtype(a, b, dtype) {
        true => multiply(backend::matmul, a, b, out),
        false => out.assign(&allocating(a, b)?),
    }
}

#[inline]
fn describe_result(a: &HostArray, b: &HostArray) -> Result<(Shape, DType)> {
    let dtype = a.dtype().promote(b.dtype())?;
    if !dtype.is_numeric() {
        bail!(DType, "not defined for {dtype}");
    }
    let (a, b) = (a.shape(), b.shape());
    let fault = |fault| error!(Shape, "{fault}: {a:?} x {b:?}");
    let ((a_batch, rows, a_inner), (b_batch, cols, b_inner)) = match (a, b) {
        ([], _) | (_, []) => return Err(fault("a scalar is no matrix")),
        _ => (
            match a {
                [batch @ .., rows, inner] => (batch, Some(*rows), inner),
                _ => (&[][..], None, &a[0]),
            },
            match b {
                [batch @ .., inner, cols] => (batch, Some(*cols), inner),
                _ => (&[][..], None, &b[0]),
            },
        ),
    };
    if a_inner != b_inner {
        return Err(fault("inner sizes differ"));
    }
    let batch = Shape::broadcast(a_batch, b_batch).map_err(|_| fault("batch sizes differ"))?;
    Ok((batch.iter().copied().chain(rows).chain(cols).collect(), dtype))
}

/// Gives vectors, and the result, the axis of size 1 that makes them matrices.
fn multiply(kernel: Kernel, a: &HostArray, b: &HostArray, mut out: HostArrayMut<'_>) -> Result<()> {
    match (a.rank(), b.rank()) {
        (_, 1) => {
            multiply(kernel, a, &b.slice(s![.., NewAxis])?, out.into_slice(s![Ellipsis, NewAxis])?)
        }
        (1, _) => {
            multiply(kernel, &a.slice(s![NewAxis])?, b, out.into_slice(s![Ellipsis, NewAxis, ..])?)
        }
        _ => kernel(a, b, out.target()),
    }
}

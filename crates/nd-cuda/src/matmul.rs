//! Matrix products: floats on cuBLAS, and integers by a kernel of our own.

use nd_buffer::internal::{Operand, Target};
use nd_buffer::{HostArray, HostArrayMut};
use nd_core::internal::{Loop, LoopNest};
use nd_core::{Result, bail};

use crate::blas::Product;
use crate::launch::{Launch, kernel};
use crate::{Gpu, map};

/// Writes the product of `a`, of shape `[.., m, k]`, and `b`, of shape `[.., k, n]`, into `out`,
/// of shape `[.., m, n]`. The leading axes broadcast, and the operands are cast to `out`'s dtype.
/// Halves are summed in `f32`, and integers wrap.
///
/// # Errors
/// If the shapes do not fit, the arrays are not all on one GPU, or `out` is of bools.
pub fn matmul_into(a: &HostArray, b: &HostArray, mut out: HostArrayMut<'_>) -> Result<()> {
    matmul(a, b, out.target())
}

/// As [`matmul_into`].
pub fn matmul(a: &HostArray, b: &HostArray, out: Target<'_>) -> Result<()> {
    multiply(a, b, out.operand(), false)
}

/// As [`matmul`], where `f32` operands may first be rounded to 10 bits of mantissa.
pub fn matmul_tf32(a: &HostArray, b: &HostArray, out: Target<'_>) -> Result<()> {
    multiply(a, b, out.operand(), true)
}

fn multiply(a: &HostArray, b: &HostArray, c: Operand<'_>, allows_tf32: bool) -> Result<()> {
    let gpu = Gpu::of(c, [a, b])?;
    let (m, k, n) = match (a.shape(), b.shape(), c.layout().shape()) {
        (&[.., m, k], &[.., k_b, n], &[.., m_c, n_c]) if (m, k, n) == (m_c, k_b, n_c) => (m, k, n),
        (a, b, c) => bail!(Shape, "{a:?} x {b:?} does not give {c:?}"),
    };
    if !c.dtype().is_numeric() {
        bail!(DType, "not defined for {}", c.dtype());
    }
    if c.layout().is_empty() || k == 0 {
        return map::assign(&HostArray::of(0), c);
    }
    if c.dtype().is_float() {
        return Product { allows_tf32, ..Product::PLAIN }.run(gpu, a, b, c);
    }

    let (a, b) = (a.cast(c.dtype())?, b.cast(c.dtype())?);
    let layouts = [c.layout(), a.layout(), b.layout()];
    let [c_steps, a_steps, b_steps] =
        layouts.map(|x| *x.strides().last_chunk::<2>().expect("a matrix"));
    let mut loops = LoopNest::batch(layouts)?.loops().to_vec();
    loops.push(Loop { len: m, steps: [c_steps[0], a_steps[0], 0] });
    loops.push(Loop { len: n, steps: [c_steps[1], 0, b_steps[1]] });
    Launch::new(kernel!("matmul", "ops"))
        .with_type("T", c.dtype())
        .array(c)
        .array(&a)
        .array(&b)
        .steps([k as isize, a_steps[1], b_steps[0]])
        .walk("LOOPS", &loops)
        .run(gpu, c.layout().len())
}

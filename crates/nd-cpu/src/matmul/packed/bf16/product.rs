//! Products of two arrays of `bf16`. The right side is packed for each.

use nd_buffer::HostArray;
use nd_buffer::internal::Operand;
use nd_core::internal::LoopNest;
use nd_core::{DType, Layout, Order, Result};

use super::{Engine, Output, PackedBf16, Rows, SIDE};

/// Smaller products are over before their right side is packed.
const LEAST_MULTIPLICATIONS: usize = 1 << 20;

/// Writes `a b` into `c` and gives true, if the processor has an engine and the product suits it.
///
/// # Safety
/// The shapes must fit, and `c` must be writable.
pub(in crate::matmul) unsafe fn try_multiply(
    [a, b]: [&HostArray; 2],
    c: Operand<'_>,
) -> Result<bool> {
    let (&[.., m, k], &[.., n], &[.., 1]) = (a.shape(), b.shape(), c.layout().strides()) else {
        return Ok(false);
    };
    let suits = [a.dtype(), b.dtype(), c.dtype()] == [DType::BF16, DType::BF16, DType::F32]
        && m.min(k).min(n) >= SIDE / 2
        && m.saturating_mul(k).saturating_mul(n) >= LEAST_MULTIPLICATIONS;
    let Some(engine) = suits.then(|| Engine::available().next()).flatten() else {
        return Ok(false);
    };
    // The clone of a borrowed view is a copy, in a layout of its own.
    let (a, b) = (&a.clone(), &b.clone());
    let batch = LoopNest::batch([c.layout(), a.layout(), b.layout()])?;
    let matrix = |x: &HostArray, offset: isize| {
        let (layout, first) = (x.layout(), x.rank() - 2);
        let offset = layout.offset().wrapping_add_signed(offset);
        x.clone().with_layout(Layout::strided(
            &x.shape()[first..],
            &layout.strides()[first..],
            offset,
        )?)
    };
    let mut last = None;
    for [of_c, of_a, of_b] in (0..batch.count()).map(|index| batch.offsets(index)) {
        let packed = match last.take() {
            Some((offset, packed)) if offset == of_b => packed,
            _ => PackedBf16::on(engine, &matrix(b, of_b)?, None)?,
        };
        let mut left = matrix(a, of_a)?;
        if left.layout().strides()[1] != 1 {
            left = left.dup_in(Order::C)?;
        }
        // SAFETY: the caller vouches for the shapes, and the dtypes have been checked.
        unsafe {
            packed.multiply_rows(&Rows::new(&left, 1, k, k)?, &Output::in_batch((c, of_c), None))?
        };
        last = Some((of_b, packed));
    }
    Ok(true)
}

//! Copies and casts: the only kernels that exist for each pair of dtypes.

use std::marker::PhantomData;
use std::slice;

use nd_core::{DType, Element, Result, bail, with_type};

use super::halves::{narrow, widen};
use super::kernel::{Kernel, Run, Written};
use super::map::map;
use super::operand::{Input, Target};
use crate::{HostArray, vectorized};

pub(crate) fn check_castable(from: DType, to: DType) -> Result<()> {
    if (from == DType::Utf8) != (to == DType::Utf8) {
        bail!(DType, "cannot cast {from} to {to}");
    }
    Ok(())
}

/// Copies `source` into `target`, broadcast to its shape and cast to its dtype.
pub fn copy(source: &HostArray, target: Target<'_>) -> Result<()> {
    let out = target.operand();
    check_castable(source.dtype(), out.dtype())?;
    if let Some(accelerator) = out.place().accelerator() {
        return accelerator.copy(source, target);
    }
    if source.dtype() != DType::Utf8 {
        let kernel = cast_kernel(source.dtype(), out.dtype()).marked_as_copy();
        return map(kernel, [Input::Target, Input::Array(source)], target);
    }
    let stretched = source.layout().broadcast_to(out.layout().shape())?;
    let strings = out.first().cast::<String>().wrapping_sub(out.layout().offset());
    for (from, to) in stretched.positions().zip(out.layout().positions()) {
        // SAFETY: both hold strings at their layouts' positions, and the target is exclusive.
        unsafe { source.string_at(from).clone_into(&mut *strings.add(to)) };
    }
    Ok(())
}

/// The kernel that casts from one dtype to another, or `None` if they are the same.
pub fn cast_between(from: DType, to: DType) -> Option<Kernel<2>> {
    (from != to).then(|| cast_kernel(from, to))
}

/// It must not be run in place. With two different dtypes it never is, since one side is staged.
fn cast_kernel(from: DType, to: DType) -> Kernel<2> {
    Kernel::new(from, to, 0, |run| {
        let Run { pointers: [to, from], len, reads, writes } = *run;
        // SAFETY: a run's pointers are to `len` elements, and this one is not in place.
        unsafe { cast_run(from, reads, to, writes, len) };
        Written(PhantomData)
    })
}

/// Casts contiguous elements.
///
/// # Safety
/// Each pointer must be to `len` elements of its dtype, apart from the other's.
pub(super) unsafe fn cast_run(
    from: *const u8,
    reads: DType,
    to: *mut u8,
    writes: DType,
    len: usize,
) {
    let strings = || unreachable!("strings are copied one by one");
    // SAFETY: each arm takes the pointers as their dtypes' own types, and only a float that is inside
    // an integer's range is converted without a check.
    unsafe {
        match (reads, writes) {
            _ if reads == writes => to.copy_from_nonoverlapping(from, len * reads.size()),
            (DType::F16, DType::F32) => widen(
                slice::from_raw_parts(from.cast(), len),
                slice::from_raw_parts_mut(to.cast(), len),
            ),
            (DType::F32, DType::F16) => narrow(
                slice::from_raw_parts(from.cast(), len),
                slice::from_raw_parts_mut(to.cast(), len),
            ),
            (DType::F32 | DType::F64, _) if writes.is_integer() => with_type!(float, reads, T => {
                with_type!(integer, writes, U => {
                    let (from, to) = (from.cast::<T>(), to.cast::<U>());
                    // Rust's `as` saturates too, but one element at a time.
                    let (low, end) = (U::MIN as T, (U::MAX / 2 + 1) as T * 2.0);
                    vectorized!(_simd => for i in 0..len {
                        let value = from.add(i).read();
                        let raised = if value > low { value } else { low };
                        let inside = if value < end { raised } else { 0.0 };
                        let whole = inside.to_int_unchecked();
                        to.add(i).write(if value >= end { U::MAX } else { whole });
                    });
                }, else strings());
            }, else strings()),
            _ => with_type!(element, reads, T => {
                with_type!(element, writes, U => cast_each::<T, U>(from.cast(), to.cast(), len), else strings())
            }, else strings()),
        }
    }
}

unsafe fn cast_each<T: Element, U: Element>(from: *const T, to: *mut U, len: usize) {
    // These pairs never come here, so they need no code.
    if const { matches!(T::DTYPE, DType::F32 | DType::F64) && U::DTYPE.is_integer() } {
        unreachable!("floats are truncated by a loop of their own");
    }
    // SAFETY: the caller vouches for `len` elements on each side.
    vectorized!(_simd => for i in 0..len { unsafe { to.add(i).write(from.add(i).read().cast()) } })
}

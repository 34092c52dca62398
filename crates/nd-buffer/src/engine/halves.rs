//! Runs of `f16` to and from `f32`. The `half` crate's own loops reach a third of memory's speed,
//! so they get only what is left over.

use half::f16;
use half::slice::HalfFloatSliceExt;

pub(super) fn widen(from: &[f16], to: &mut [f32]) {
    #[cfg(target_arch = "x86_64")]
    let (from, to) = x86::in_blocks(from, to, x86::widen_avx2, x86::widen_avx512);
    if !from.is_empty() {
        from.convert_to_f32_slice(to);
    }
}

pub(super) fn narrow(from: &[f32], to: &mut [f16]) {
    #[cfg(target_arch = "x86_64")]
    let (from, to) = x86::in_blocks(from, to, x86::narrow_avx2, x86::narrow_avx512);
    if !from.is_empty() {
        to.convert_from_f32_slice(from);
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::{Pod, cast, cast_slice, cast_slice_mut};
    use half::f16;

    use crate::SimdLevel;
    use crate::runtime::stream::prefetch_beyond;

    const BLOCK: usize = 16;
    const NEAREST: i32 = _MM_FROUND_TO_NEAREST_INT;

    type Convert<T, U> = unsafe fn(&[T], &mut [U]);

    /// Converts whole blocks, and returns the rest.
    pub(super) fn in_blocks<'a, T: Pod, U: Pod>(
        from: &'a [T],
        to: &'a mut [U],
        avx2: Convert<T, U>,
        avx512: Convert<T, U>,
    ) -> (&'a [T], &'a mut [U]) {
        let convert = match SimdLevel::current() {
            SimdLevel::Baseline => return (from, to),
            SimdLevel::Avx2 => avx2,
            SimdLevel::Avx512 => avx512,
        };
        let whole = from.len() - from.len() % BLOCK;
        // SAFETY: the level is never above what the processor has.
        unsafe { convert(&from[..whole], &mut to[..whole]) };
        (&from[whole..], &mut to[whole..])
    }

    macro_rules! conversions {
        ($($name:ident, $features:literal: [$from:ty => $to:ty; $lanes:literal] $convert:expr;)+) => {$(
            #[target_feature(enable = $features)]
            pub(super) fn $name(from: &[$from], to: &mut [$to]) {
                let results = cast_slice_mut::<_, [$to; $lanes]>(to);
                for (values, result) in cast_slice::<_, [$from; $lanes]>(from).iter().zip(results) {
                    prefetch_beyond(values.as_ptr(), 1);
                    *result = cast($convert(cast(*values)));
                }
            }
        )+};
    }
    conversions! {
        widen_avx2, "f16c": [f16 => f32; 8] _mm256_cvtph_ps;
        widen_avx512, "avx512f": [f16 => f32; 16] _mm512_cvtph_ps;
        narrow_avx2, "f16c": [f32 => f16; 8] _mm256_cvtps_ph::<NEAREST>;
        narrow_avx512, "avx512f": [f32 => f16; 16] _mm512_cvtps_ph::<NEAREST>;
    }
}

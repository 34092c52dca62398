//! The instructions that multiply pairs of `bf16` and sum them in `f32`: AMX, and AVX512-BF16.

/// The side of the square of sums that an engine makes, and the terms that it takes at a time.
pub(super) const SIDE: usize = 32;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Sums(pub [[f32; SIDE]; SIDE]);

/// Up to [`SIDE`] rows, and a panel whose rows have a pair of terms for each of [`SIDE`] columns.
#[derive(Clone, Copy)]
pub(super) struct Sides {
    /// It has [`SIDE`] rows, `step` apart, even if only the first `rows` count.
    pub left: *const u16,
    pub step: usize,
    pub rows: usize,
    pub right: *const u16,
    /// A panel that may be fetched meanwhile.
    pub upcoming: *const u16,
    /// A multiple of [`SIDE`], and not 0.
    pub depth: usize,
}

/// Having one proves that the processor has its instructions.
#[derive(Clone, Copy)]
pub(super) struct Engine {
    /// Rounds so many `f32` to the nearest `bf16`.
    pub round: unsafe fn(*const f32, *mut u16, usize),
    /// Runs work that may call `multiply`.
    pub prepared: unsafe fn(&mut dyn FnMut()),
    pub multiply: unsafe fn(Sides, &mut Sums),
}

impl Engine {
    /// Those that the processor has at the SIMD level in use, the fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        return x86::engines().into_iter().flatten();
        #[cfg(not(target_arch = "x86_64"))]
        std::iter::empty()
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::asm;
    use std::arch::x86_64::*;
    use std::mem::transmute;
    use std::sync::LazyLock;

    use nd_buffer::SimdLevel;
    use nd_buffer::internal::prefetch;

    use super::{Engine, SIDE, Sides, Sums};

    pub fn engines() -> [Option<Engine>; 2] {
        static HAS_TILES: LazyLock<bool> = LazyLock::new(request_tiles);
        let has_bf16 =
            SimdLevel::current() == SimdLevel::Avx512 && is_x86_feature_detected!("avx512bf16");
        let tiles = Engine { round, prepared: with_tiles, multiply: in_tiles };
        let vectors = Engine { round, prepared: |work| work(), multiply: in_vectors };
        [(has_bf16 && *HAS_TILES).then_some(tiles), has_bf16.then_some(vectors)]
    }

    /// Linux lets a process use the tile registers only once it has asked for them.
    fn request_tiles() -> bool {
        const AMX_BF16_AND_TILE: u32 = 1 << 22 | 1 << 24;
        #[cfg(target_os = "linux")]
        if __cpuid_count(7, 0).edx & AMX_BF16_AND_TILE == AMX_BF16_AND_TILE {
            const ARCH_REQ_XCOMP_PERM: libc::c_long = 0x1023;
            const XTILEDATA: libc::c_long = 18;
            // SAFETY: the call takes no pointer, and only grants a permission.
            return unsafe {
                libc::syscall(libc::SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, XTILEDATA) == 0
            };
        }
        let _ = AMX_BF16_AND_TILE;
        false
    }

    #[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
    unsafe fn round(from: *const f32, to: *mut u16, len: usize) {
        for at in (0..len).step_by(32) {
            let mask = u32::MAX >> (32 - (len - at).min(32));
            // SAFETY: the masks leave out whatever lies past `len`.
            unsafe {
                let low = _mm512_maskz_loadu_ps(mask as u16, from.add(at));
                let high = _mm512_maskz_loadu_ps((mask >> 16) as u16, from.wrapping_add(at + 16));
                let rounded = transmute::<__m512bh, __m512i>(_mm512_cvtne2ps_pbh(high, low));
                _mm512_mask_storeu_epi16(to.add(at).cast(), mask, rounded);
            }
        }
    }

    #[target_feature(enable = "avx512f,avx512bf16")]
    unsafe fn in_vectors(sides: Sides, out: &mut Sums) {
        const HEIGHT: usize = 8;
        let Sides { left, step, rows, right, upcoming, depth } = sides;
        for (strip, out) in out.0.chunks_exact_mut(HEIGHT).take(rows.div_ceil(HEIGHT)).enumerate() {
            let mut sums = [[_mm512_setzero_ps(); 2]; HEIGHT];
            // SAFETY: the caller vouches for both sides.
            unsafe {
                for k in (0..depth).step_by(2) {
                    // Two strips fetch one panel.
                    prefetch(upcoming.wrapping_add((strip % 2 * depth + k) * SIDE / 2));
                    let pairs = right.add(k * SIDE).cast::<[__m512bh; 2]>().read_unaligned();
                    for (i, sums) in sums.iter_mut().enumerate() {
                        let pair = left.add((strip * HEIGHT + i) * step + k).cast::<i32>();
                        let pair = _mm512_set1_epi32(pair.read_unaligned());
                        for (sum, pairs) in sums.iter_mut().zip(pairs) {
                            *sum =
                                _mm512_dpbf16_ps(*sum, transmute::<__m512i, __m512bh>(pair), pairs);
                        }
                    }
                }
                out.as_mut_ptr().cast::<[[__m512; 2]; HEIGHT]>().write_unaligned(sums);
            }
        }
    }

    /// Gives all eight tiles 16 rows of 64 bytes. Releasing them afterwards spares the system from
    /// saving them whenever the thread is put aside.
    unsafe fn with_tiles(work: &mut dyn FnMut()) {
        let mut config = [0u8; 64];
        // The palette, then each tile's bytes in a row as a u16, then each tile's rows.
        config[0] = 1;
        for tile in 0..8 {
            (config[16 + 2 * tile], config[48 + tile]) = (64, 16);
        }
        // SAFETY: the caller vouches for AMX, and compiled code keeps nothing in tiles.
        unsafe { asm!("ldtilecfg [{}]", in(reg) config.as_ptr(), options(nostack, readonly)) };
        work();
        // SAFETY: as above.
        unsafe { asm!("tilerelease", options(nostack, nomem)) };
    }

    /// Tiles 0 to 3 are the quarters of the sums, 4 and 5 the halves of the left side, and 6 and 7
    /// those of the panel.
    unsafe fn in_tiles(Sides { left, step, right, depth, .. }: Sides, out: &mut Sums) {
        // SAFETY: the caller vouches for both sides and for `with_tiles`. A row of the panel and a
        // row of the sums both have 128 bytes.
        unsafe {
            asm!(
                "tilezero tmm0",
                "tilezero tmm1",
                "tilezero tmm2",
                "tilezero tmm3",
                "2:",
                "tileloadd tmm4, [{upper} + {step}]",
                "tileloadd tmm6, [{right} + {row}]",
                "tdpbf16ps tmm0, tmm4, tmm6",
                "tileloadd tmm7, [{right} + {row} + 64]",
                "tdpbf16ps tmm1, tmm4, tmm7",
                "tileloadd tmm5, [{lower} + {step}]",
                "tdpbf16ps tmm2, tmm5, tmm6",
                "tdpbf16ps tmm3, tmm5, tmm7",
                "add {upper}, 64",
                "add {lower}, 64",
                "add {right}, 2048",
                "dec {count}",
                "jnz 2b",
                "tilestored [{out} + {row}], tmm0",
                "tilestored [{out} + {row} + 64], tmm1",
                "tilestored [{out} + {row} + 2048], tmm2",
                "tilestored [{out} + {row} + 2112], tmm3",
                upper = inout(reg) left => _,
                lower = inout(reg) left.add(SIDE / 2 * step) => _,
                right = inout(reg) right => _,
                count = inout(reg) depth / SIDE => _,
                step = in(reg) step * size_of::<u16>(),
                row = in(reg) 128usize,
                out = in(reg) out.0.as_mut_ptr(),
                options(nostack),
            );
        }
    }
}

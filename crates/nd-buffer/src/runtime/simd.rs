//! Choosing the instruction set at run time.

use std::fmt;
use std::sync::atomic::{AtomicU8, Ordering};

use fearless_simd::Simd;

/// The widest vector instructions that kernels use.
///
/// It is the best that the processor has, unless the environment variable `ND4RS_SIMD` caps it at
/// `baseline` or `avx2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum SimdLevel {
    /// What every processor of the architecture has: SSE2 on x86-64, NEON on AArch64.
    Baseline = 1,
    /// AVX2 with FMA and F16C.
    Avx2,
    /// AVX-512 as of Ice Lake and Zen 4.
    Avx512,
}

const LEVELS: [SimdLevel; 3] = [SimdLevel::Baseline, SimdLevel::Avx2, SimdLevel::Avx512];

/// 0 until the first kernel runs; never above what the processor has.
static LEVEL: AtomicU8 = AtomicU8::new(0);

impl SimdLevel {
    /// The level in use.
    #[inline]
    pub fn current() -> Self {
        match LEVEL.load(Ordering::Relaxed) {
            3 => Self::Avx512,
            2 => Self::Avx2,
            1 => Self::Baseline,
            _ => Self::from_environment(),
        }
    }

    #[cold]
    fn from_environment() -> Self {
        let name = std::env::var("ND4RS_SIMD").unwrap_or_default();
        let cap = LEVELS.into_iter().find(|level| level.to_string().eq_ignore_ascii_case(&name));
        cap_simd_level(cap.unwrap_or(Self::Avx512))
    }

    fn of_processor() -> Self {
        #[cfg(target_arch = "x86_64")]
        if fearless_simd::Level::new().as_avx2().is_some() {
            return if arch::has_avx512() { Self::Avx512 } else { Self::Avx2 };
        }
        Self::Baseline
    }
}

/// The spelling that `ND4RS_SIMD` takes.
impl fmt::Display for SimdLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Baseline => "baseline",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        })
    }
}

/// Lets one test process cover every level. Returns the level now in use.
pub fn cap_simd_level(cap: SimdLevel) -> SimdLevel {
    let level = cap.min(SimdLevel::of_processor());
    LEVEL.store(level as u8, Ordering::Relaxed);
    level
}

/// An instruction set that kernels are compiled for. A value of it proves the processor has it.
pub trait Isa: Simd {
    /// Whether multiply-add is one instruction. Without it, `mul_add` is a slow library call.
    const HAS_FMA: bool;
    /// How many vector registers there are.
    const REGISTERS: usize;
}

macro_rules! isa {
    ($token:ty, $has_fma:literal, $registers:literal) => {
        impl Isa for $token {
            const HAS_FMA: bool = $has_fma;
            const REGISTERS: usize = $registers;
        }
    };
}

#[cfg(target_arch = "x86_64")]
mod arch {
    pub use fearless_simd::Sse2 as Baseline;
    isa!(Baseline, false, 16);
    isa!(fearless_simd::Avx2, true, 16);
    isa!(fearless_simd::Avx512, true, 32);
    use super::Isa;

    /// All that `fearless_simd::Avx512` enables but `xsaves`, which hypervisors hide. Only an
    /// operating system may execute that, so no compiler emits it.
    pub fn has_avx512() -> bool {
        macro_rules! has {
            ($($feature:tt)+) => { $(is_x86_feature_detected!($feature))&&+ };
        }
        has!("avx512f" "avx512bitalg" "avx512bw" "avx512cd" "avx512dq" "avx512ifma" "avx512vbmi")
            && has!("avx512vbmi2" "avx512vl" "avx512vnni" "avx512vpopcntdq" "adx" "aes" "gfni")
            && has!("pclmulqdq" "rdrand" "rdseed" "sha" "vaes" "vpclmulqdq" "xsavec" "xsaveopt")
    }
}

#[cfg(target_arch = "aarch64")]
mod arch {
    pub use fearless_simd::Neon as Baseline;
    isa!(Baseline, true, 32);
    use super::Isa;
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod arch {
    pub use fearless_simd::Fallback as Baseline;
    isa!(Baseline, false, 16);
    use super::Isa;
}

/// Proof of the instruction set in use.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Token {
    Baseline(arch::Baseline),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
}

/// The token of [`SimdLevel::current`].
#[inline]
pub fn token() -> Token {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: the level is never above what the processor has.
    unsafe {
        match SimdLevel::current() {
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx512 => Token::Avx512(fearless_simd::Avx512::assume_supported()),
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx2 => Token::Avx2(fearless_simd::Avx2::assume_supported()),
            _ => Token::Baseline(arch::Baseline::assume_supported()),
        }
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    Token::Baseline(arch::Baseline::new())
}

/// Compiles `$body` once for each instruction set, with `$simd` as its [`Isa`] token, and runs
/// the one in use. Whatever the body calls must be `#[inline(always)]` to be compiled with it.
#[doc(hidden)]
#[macro_export]
macro_rules! vectorized {
    ($simd:ident => $body:expr) => {
        $crate::vectorized!($simd = $crate::internal::token() => $body)
    };
    ($simd:ident = $token:expr => $body:expr) => {{
        use $crate::internal::{Token, fearless_simd::Simd};
        match $token {
            Token::Baseline($simd) => Simd::vectorize(
                $simd,
                #[inline(always)]
                move || $body,
            ),
            #[cfg(target_arch = "x86_64")]
            Token::Avx2($simd) => Simd::vectorize(
                $simd,
                #[inline(always)]
                move || $body,
            ),
            #[cfg(target_arch = "x86_64")]
            Token::Avx512($simd) => Simd::vectorize(
                $simd,
                #[inline(always)]
                move || $body,
            ),
        }
    }};
}

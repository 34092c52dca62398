//! The BLAS libraries, and the kernels of the built-in routines.

use nd_buffer::internal::Place;
use nd_buffer::{HostArray, HostArrayMut};
use nd_core::internal::Triangular;
use nd_core::{DType, Result, Triangle};

/// The built-in routines need these only on the processor, since a GPU always has its [`Library`].
pub(crate) use super::cpu::blas::{general, multiply_add, symmetric, triangular};
use super::try_gpu;

/// cuBLAS on a GPU, and the system's library on the processor.
#[derive(Clone, Copy)]
pub(crate) struct Library(Place);

impl Library {
    /// `None` if the built-in routines are to run.
    #[inline]
    pub(crate) fn at(place: Place, wants_system: bool) -> Option<Self> {
        (wants_system || !place.is_host()).then_some(Self(place))
    }
}

/// The system's library, for the routines that a GPU runs as ordinary ops.
#[derive(Clone, Copy)]
pub(crate) struct SystemLibrary(());

impl SystemLibrary {
    #[inline]
    pub(crate) fn at(place: Place, wants_system: bool) -> Option<Self> {
        (wants_system && place.is_host()).then_some(Self(()))
    }
}

macro_rules! routines {
    (Library: $($name:ident($($argument:ident: $type:ty),+) -> $result:ty;)+) => {
        impl Library {$(
            pub(crate) fn $name(self, $($argument: $type),+) -> Result<$result> {
                try_gpu!(self.0, blas::$name($($argument),+));
                SystemLibrary(()).$name($($argument),+)
            }
        )+}
        routines!(SystemLibrary: $($name($($argument: $type),+) -> $result;)+);
    };
    (SystemLibrary: $($name:ident($($argument:ident: $type:ty),+) -> $result:ty;)+) => {
        #[cfg_attr(not(feature = "blas"), allow(unused_variables))]
        impl SystemLibrary {$(
            pub(crate) fn $name(self, $($argument: $type),+) -> Result<$result> {
                #[cfg(feature = "blas")]
                return super::cpu::blas::system::$name($($argument),+);
                #[cfg(not(feature = "blas"))]
                unreachable!("only the `blas` feature lets a caller want the system's library")
            }
        )+}
    };
}

routines! { Library:
    dot(x: &HostArray, y: &HostArray, dtype: DType) -> f64;
    asum(x: &HostArray, dtype: DType) -> f64;
    nrm2(x: &HostArray, dtype: DType) -> f64;
    scal(alpha: f64, x: HostArrayMut<'_>) -> ();
    axpy(alpha: f64, x: &HostArray, y: HostArrayMut<'_>) -> ();
    rot(x: HostArrayMut<'_>, y: HostArrayMut<'_>, cos: f64, sin: f64) -> ();
    rotm(x: HostArrayMut<'_>, y: HostArrayMut<'_>, h: [[f64; 2]; 2]) -> ();
    gemm(alpha: f64, a: &HostArray, b: &HostArray, beta: f64, c: HostArrayMut<'_>) -> ();
    symm(triangle: Triangle, alpha: f64, factors: [&HostArray; 2], beta: f64, c: HostArrayMut<'_>) -> ();
    rank_update(triangle: Triangle, alpha: f64, factors: (&HostArray, Option<&HostArray>), beta: f64, c: HostArrayMut<'_>) -> ();
    triangular(job: Triangular, a: &HostArray, b: HostArrayMut<'_>) -> ();
}

routines! { SystemLibrary:
    iamax(x: &HostArray, dtype: DType) -> u64;
    copy(x: &HostArray, y: HostArrayMut<'_>) -> ();
    swap(x: HostArrayMut<'_>, y: HostArrayMut<'_>) -> ();
}

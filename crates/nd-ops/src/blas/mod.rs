//! The dense routines of BLAS, on arrays of any strides.
//!
//! ```
//! # use nd_ops::array;
//! use nd_ops::blas::{Blas, Transpose};
//!
//! let (a, mut c) = (array![[1.0, 2.0], [3.0, 4.0]], array![[1.0, 0.0], [0.0, 1.0]]);
//! Blas::built_in().gemm(Transpose::No, Transpose::Yes, 2.0, &a, &a, -1.0, c.view_mut()?)?;
//! assert_eq!(c, array![[9.0, 22.0], [22.0, 49.0]]);
//! # Ok::<(), nd_core::Error>(())
//! ```
//!
//! Arguments come in BLAS's order, less the sizes, steps and storage order, which arrays know.
//!
//! - **Dtypes.** What is written must be a float, and the inputs are cast to its dtype. Halves are
//!   computed in `f32`. A routine that returns a number computes integers in `f64`.
//! - **A factor of 0 hides NaN** in levels 2 and 3 and in `axpy`: with `beta` 0 the output's old
//!   values play no part, and with `alpha` 0 the inputs' do not.
//! - **The other triangle** of a symmetric or triangular matrix plays no part, and never changes.
//! - **On a GPU** every implementation is cuBLAS.
//! - **Shapes that do not fit** are an error, and nothing is written. Nothing broadcasts.
#![allow(clippy::too_many_arguments, reason = "the signatures are BLAS's")]

mod givens;
mod level1;
mod level2;
mod level3;

use nd_core::{DType, Result, Scalar, bail};
pub use nd_core::{Diagonal, Side, Transpose, Triangle};

pub use self::givens::{Givens, ModifiedGivens, rotg, rotmg};
use crate::backend::blas::{Library, SystemLibrary};
use crate::debug::op_in_place;
use crate::{NdArray, NdArrayMut};

/// An implementation of BLAS, whose methods are the routines. The default is the built-in one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[doc(alias = "getBlasWrapper", alias = "Level1", alias = "Level2", alias = "Level3")]
pub struct Blas {
    is_system: bool,
}

impl Blas {
    /// The kernels behind every other op, which need no library.
    pub const fn built_in() -> Self {
        Self { is_system: false }
    }

    /// The system's OpenBLAS, which the `blas` feature links.
    ///
    /// It has threads of its own, and its rounding may depend on how many. An operand that is
    /// contiguous in neither order is copied first, and a size above 2^31 - 1 is an error.
    #[cfg(feature = "blas")]
    pub const fn system() -> Self {
        Self { is_system: true }
    }

    /// The library that runs a routine on `x`, unless the built-in one does.
    fn library(self, x: &NdArray) -> Option<Library> {
        Library::at(x.place(), self.is_system)
    }

    /// As [`Blas::library`], for the routines that cuBLAS is not asked for.
    fn system_library(self, x: &NdArray) -> Option<SystemLibrary> {
        SystemLibrary::at(x.place(), self.is_system)
    }
}

/// Runs a routine that updates `out`, as `f32` or `f64`. The factors must fit that dtype.
fn update(
    name: &str,
    inputs: &[&NdArray],
    factors: &[f64],
    mut out: NdArrayMut<'_>,
    routine: impl FnOnce(NdArrayMut<'_>) -> Result<()>,
) -> Result<()> {
    op_in_place(name, &mut out, inputs, |out| {
        if inputs.iter().any(|x| x.dtype() == DType::Utf8) {
            bail!(DType, "not defined for strings");
        }
        widened(out, factors, routine)
    })
}

fn widened(
    out: &mut NdArrayMut<'_>,
    factors: &[f64],
    routine: impl FnOnce(NdArrayMut<'_>) -> Result<()>,
) -> Result<()> {
    let dtype = out.dtype().computed_as();
    if !dtype.is_float() {
        bail!(DType, "the output must be a float, not {dtype}");
    }
    if let Some(factor) = factors.iter().find(|&&factor| !Scalar::from(factor).fits(dtype)) {
        bail!(Value, "{factor:?} does not fit {dtype}");
    }
    if dtype == out.dtype() {
        return routine(out.view_mut());
    }
    let mut wide = out.cast(dtype)?;
    routine(wide.view_mut()?)?;
    out.assign(wide)
}

/// `out *= beta`, where 0 wipes out NaN too.
fn scale(beta: f64, out: &mut NdArrayMut<'_>) -> Result<()> {
    match beta {
        0.0 => out.fill(0),
        1.0 => Ok(()),
        _ => out.mul_in_place(beta),
    }
}

//! The processor's kernels of network layers, and of a few other composite ops.
//!
//! An op asks for its kernel before it allocates a result, since the way that it takes without one
//! needs other memory.

use nd_buffer::internal::{Place, Target};
use nd_buffer::{HostArray, HostArrayMut};
use nd_core::internal::AxisWindow;
use nd_core::{DType, Order, Result};

use super::cpu;
pub(crate) use super::cpu::{Epilogue, Packed, lstm_steps};
use crate::Precision;

macro_rules! optional_kernels {
    ($($(#[$doc:meta])* $name:ident($($argument:ident: $type:ty),+);)+) => {$(
        $(#[$doc])*
        #[inline]
        #[allow(clippy::type_complexity)]
        pub(crate) fn $name(place: Place) -> Option<fn($($argument: $type),+) -> Result<()>> {
            place.is_host().then_some(cpu::$name)
        }
    )+};
}

optional_kernels! {
    /// Whether `a` equals `b`, or is within `absolute + relative |b|` of a finite `b`, in `f64`.
    is_close(a: &HostArray, b: &HostArray, relative: f64, absolute: f64, out: Target<'_>);
    /// The cross products of row-major `f32` or `f64` arrays of one shape.
    cross(a: &HostArray, b: &HostArray, out: HostArrayMut<'_>);
}

/// The weights and bias of a dense layer or a convolution, laid out for the kernel.
pub(crate) enum PackedWeights {
    Full(Packed),
    Bf16(cpu::PackedBf16),
}

impl PackedWeights {
    /// Packs a matrix of `f32` or `f64`. All axes but the last count its rows.
    pub(crate) fn new(weights: &HostArray, bias: &HostArray, precision: Precision) -> Result<Self> {
        if (precision, weights.dtype()) == (Precision::Bf16, DType::F32)
            && let Some((&cols, terms)) = weights.shape().split_last()
            && let matrix = weights.reshape_in([terms.iter().product(), cols], Order::C)?
            && let Some(packed) = cpu::PackedBf16::new(&matrix, Some(bias))?
        {
            return Ok(Self::Bf16(packed));
        }
        Packed::new(weights, bias).map(Self::Full)
    }

    /// Multiplies the rows of `x`, which its first `leading` axes count, and adds the bias.
    pub(crate) fn multiply(
        &self,
        x: &HostArray,
        leading: usize,
        epilogue: Epilogue<'_>,
        out: Target<'_>,
    ) -> Result<()> {
        match self {
            Self::Full(packed) => packed.multiply(x, leading, epilogue, out),
            Self::Bf16(packed) => packed.multiply(x, leading, epilogue, out),
        }
    }

    /// The kernel of Winograd's method, if that is the faster way for these windows.
    pub(crate) fn winograd(&self, windows: &[AxisWindow]) -> Option<Winograd<'_>> {
        match self {
            Self::Full(packed) => packed.suits_winograd(windows).then_some(Winograd(packed)),
            Self::Bf16(_) => None,
        }
    }
}

pub(crate) struct Winograd<'a>(&'a Packed);

impl Winograd<'_> {
    /// `x` is row-major with its channels last, and `out` has a row for each pixel. The epilogue has
    /// no function. It gives false, and no usable result, if a sum has spoiled its neighbours.
    pub(crate) fn convolve(
        &self,
        x: &HostArray,
        windows: &[AxisWindow],
        epilogue: Epilogue<'_>,
        out: Target<'_>,
    ) -> Result<bool> {
        self.0.winograd(x, windows, epilogue, out)
    }
}

//! The kernels of network layers. So far only the processor has them.
//!
//! An op asks for its kernel before it allocates a result, since the way that it takes without one
//! needs other memory.

use nd_buffer::internal::{Place, Target};
use nd_buffer::{HostArray, HostArrayMut};
use nd_core::Result;
use nd_core::internal::{AxisWindow, LstmOp, ReduceOp};

use super::cpu;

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
    /// The `Max` or `Sum` of each window. Both sides are row-major, with channels last.
    pool(op: ReduceOp, x: &HostArray, windows: &[AxisWindow], out: HostArrayMut<'_>);
    /// As [`pool`], for a sum with a row of weights for each cell and a last row for the bias.
    depthwise(x: &HostArray, weights: &HostArray, windows: &[AxisWindow], rectifies: bool, out: HostArrayMut<'_>);
    /// The next hidden state and cell, from the sums of the gates. All are row-major.
    lstm_step(op: LstmOp, sums: &HostArray, cell: &HostArray, peepholes: Option<[&HostArray; 3]>, out: [HostArrayMut<'_>; 2]);
}

/// The weights and bias of a dense layer or a convolution, laid out for their device's kernel.
pub(crate) struct PackedWeights(cpu::Packed);

impl PackedWeights {
    /// Packs a matrix of `f32` or `f64`, if its device has such a kernel.
    pub(crate) fn new(weights: &HostArray, bias: &HostArray) -> Result<Option<Self>> {
        weights.place().is_host().then(|| cpu::Packed::new(weights, bias).map(Self)).transpose()
    }

    /// Multiplies the rows of `x`, which its first `leading` axes count, and adds the bias and
    /// `added`. With `rectifies`, negative results become 0.
    pub(crate) fn multiply(
        &self,
        x: &HostArray,
        leading: usize,
        added: Option<&HostArray>,
        rectifies: bool,
        out: Target<'_>,
    ) -> Result<()> {
        self.0.multiply(x, leading, cpu::Epilogue { added, rectifies }, out)
    }
}

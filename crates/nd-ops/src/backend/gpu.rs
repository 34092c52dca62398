//! The kernels of network layers on a GPU. Each is described in `nd-cuda`.

#![cfg_attr(not(feature = "cuda"), allow(unused_variables))]

use std::fmt;

use nd_buffer::{HostArray, HostArrayMut};
use nd_core::internal::{AxisWindow, LstmOp, Term};
use nd_core::{DType, Result};

use super::on_gpu;
use crate::Precision;

pub(crate) fn max_pool_gradient(
    arrays: [&HostArray; 3],
    windows: &[AxisWindow],
) -> Result<HostArray> {
    on_gpu!(nd_cuda::max_pool_gradient(arrays, windows))
}

pub(crate) fn patches(x: &HostArray, windows: &[AxisWindow], groups: usize) -> Result<HostArray> {
    on_gpu!(nd_cuda::patches(x, windows, groups))
}

pub(crate) fn normalize(x: &HostArray, epsilon: f64) -> Result<Option<HostArray>> {
    on_gpu!(nd_cuda::normalize(x, epsilon))
}

/// A row-major array to add to a layer's sums, and then an activation.
pub(crate) type Epilogue<'a> = (Option<&'a HostArray>, Option<&'a [Term]>);

/// The order of an LSTM's gates and its limit, its peepholes, and its mask.
pub(crate) type LstmCell<'a> = (LstmOp, Option<[&'a HostArray; 3]>, Option<&'a HostArray>);

/// The weights and bias of a layer.
pub(crate) struct Weights(#[cfg(feature = "cuda")] nd_cuda::Weights);

impl fmt::Debug for Weights {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl Weights {
    /// Takes floats of `[.., inputs / groups, outputs]`. Halves stay as they are.
    pub(crate) fn new(
        weights: &HostArray,
        bias: Option<&HostArray>,
        groups: usize,
        precision: Precision,
    ) -> Result<Self> {
        let factors = match (weights.dtype(), precision) {
            (DType::F32, Precision::Bf16) => DType::BF16,
            (DType::F32, Precision::F16) => DType::F16,
            (dtype, _) => dtype,
        };
        let arithmetic = (factors, precision == Precision::Tf32);
        on_gpu!(nd_cuda::Weights::new(weights, bias, groups, arithmetic).map(Self))
    }

    pub(crate) fn multiply(
        &self,
        x: &HostArray,
        epilogue: Epilogue<'_>,
        out: HostArrayMut<'_>,
    ) -> Result<()> {
        on_gpu!(self.0.multiply(x, epilogue, out))
    }

    pub(crate) fn convolve(
        &self,
        x: &HostArray,
        windows: &[AxisWindow],
        epilogue: Epilogue<'_>,
        out: HostArrayMut<'_>,
    ) -> Result<()> {
        on_gpu!(self.0.convolve(x, windows, epilogue, out))
    }

    pub(crate) fn convolve_transposed(
        &self,
        x: &HostArray,
        windows: &[AxisWindow],
        epilogue: Epilogue<'_>,
        out: HostArrayMut<'_>,
    ) -> Result<()> {
        on_gpu!(self.0.convolve_transposed(x, windows, epilogue, out))
    }

    /// With these as the recurrent weights.
    pub(crate) fn lstm_forward(
        &self,
        (op, peepholes, mask): LstmCell<'_>,
        functions_and_skips: ([&[Term]; 3], bool),
        start: [&HostArray; 2],
        sums: HostArrayMut<'_>,
        outputs_and_cells: (HostArrayMut<'_>, Option<HostArrayMut<'_>>),
    ) -> Result<[HostArray; 2]> {
        on_gpu!({
            let cell = nd_cuda::LstmCell { op, recurrent: &self.0, peepholes, mask };
            cell.forward(functions_and_skips, start, sums, outputs_and_cells)
        })
    }

    pub(crate) fn lstm_backward(
        &self,
        (op, peepholes, mask): LstmCell<'_>,
        known: [&HostArray; 3],
        gates: HostArrayMut<'_>,
    ) -> Result<()> {
        on_gpu!(
            nd_cuda::LstmCell { op, recurrent: &self.0, peepholes, mask }.backward(known, gates)
        )
    }
}

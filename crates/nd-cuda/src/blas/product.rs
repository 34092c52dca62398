//! Products of float matrices, in batches.

use std::ffi::c_void;

use cudarc::cublas::sys::cublasComputeType_t::*;
use cudarc::cublas::sys::cudaDataType_t::*;
use cudarc::cublas::sys::{cublasGemmAlgo_t, cublasGemmStridedBatchedEx_64};
use nd_buffer::HostArray;
use nd_buffer::internal::Operand;
use nd_core::internal::{Loop, LoopNest};
use nd_core::{DType, Result};

use super::column_major::{Gemm, Stored};
use super::matrices::{Matrix, last_two, operation, written};
use super::{call, pointer};
use crate::Gpu;

/// Ampere, the first to multiply `bf16`.
const FIRST_WITH_BF16: u32 = 80;

/// `c = alpha a b + beta c`.
#[derive(Clone, Copy)]
pub(crate) struct Product {
    pub(crate) alpha: f64,
    pub(crate) beta: f64,
    pub(crate) allows_tf32: bool,
}

impl Product {
    /// The matrices fit and are not empty, and `c` is of floats.
    pub(crate) fn run(self, gpu: &Gpu, a: &HostArray, b: &HostArray, c: Operand<'_>) -> Result<()> {
        let is_too_old = c.dtype() == DType::BF16 && gpu.context.architecture < FIRST_WITH_BF16;
        let dtype = if is_too_old { DType::F32 } else { c.dtype() };
        let (a, b) = (Matrix::new(gpu, a, dtype, None)?, Matrix::new(gpu, b, dtype, None)?);
        written(gpu, c, dtype, |c, stored| {
            let mut outer = LoopNest::batch([c.layout(), a.array.layout(), b.array.layout()])?;
            let (([m, k], a_steps), ([_, n], c_steps)) =
                (last_two(a.array.layout()), last_two(c.layout()));
            let longest = (0..outer.loops().len()).max_by_key(|&i| outer.loops()[i].len);
            let mut batch = longest.map_or_else(Loop::default, |i| outer.remove(i));
            let mut gemm = Gemm::new([m, k, n], a.stored, b.stored, stored);

            // Matrices that lie one below another and share their right side are one tall matrix.
            let rows = m * batch.len;
            if batch.steps == [c_steps[0] * m as isize, a_steps[0] * m as isize, 0]
                && let Some((a, c)) =
                    Stored::of([rows, k], a_steps).zip(Stored::of([rows, n], c_steps))
            {
                (gemm, batch) = (Gemm::new([rows, k, n], a, b.stored, c), Loop::default());
            }

            let first =
                [c.address(), Operand::from(&a.array).address(), Operand::from(&b.array).address()];
            (0..outer.count()).try_for_each(|i| {
                let offsets = outer.offsets(i);
                let addresses = [0, 1, 2]
                    .map(|x| first[x].wrapping_add_signed(offsets[x] * dtype.size() as isize));
                self.call(gpu, dtype, gemm, addresses, batch)
            })
        })
    }

    /// The addresses and steps are those of `c`, `a` and `b`.
    fn call(
        self,
        gpu: &Gpu,
        dtype: DType,
        gemm: Gemm,
        addresses: [usize; 3],
        batch: Loop<3>,
    ) -> Result<()> {
        let Gemm { m, n, k, operands: [a, b], c_leading, .. } = gemm;
        let order = if gemm.swaps { [0, 2, 1] } else { [0, 1, 2] };
        let [c_at, a_at, b_at] = order.map(|i| addresses[i]);
        let [c_step, a_step, b_step] = order.map(|i| batch.steps[i] as i64);
        let (a_op, b_op) = (operation(a.is_transposed), operation(b.is_transposed));

        if n == 1 && batch.len == 1 && dtype == dtype.computed_as() {
            let (rows, cols) = if a.is_transposed { (k, m) } else { (m, k) };
            let step = if b.is_transposed { b.leading } else { 1 };
            return call! { gpu, dtype, T, cublasSgemv_v2_64 | cublasDgemv_v2_64, a_op, rows, cols, &(self.alpha as T),
            pointer(a_at), a.leading, pointer(b_at), step, &(self.beta as T), pointer(c_at), 1 };
        }

        let (kind, arithmetic) = match dtype {
            DType::F64 => (CUDA_R_64F, CUBLAS_COMPUTE_64F),
            DType::F16 => (CUDA_R_16F, CUBLAS_COMPUTE_32F),
            DType::BF16 => (CUDA_R_16BF, CUBLAS_COMPUTE_32F),
            _ if self.allows_tf32 => (CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32),
            _ => (CUDA_R_32F, CUBLAS_COMPUTE_32F),
        };
        let (wide, narrow) = ([self.alpha, self.beta], [self.alpha as f32, self.beta as f32]);
        let [alpha, beta]: [*const c_void; 2] = [0, 1].map(|i| {
            if dtype == DType::F64 {
                (&raw const wide[i]).cast()
            } else {
                (&raw const narrow[i]).cast()
            }
        });
        // SAFETY: the factors are of the type that the sums have. The matrices are in device memory,
        // with the sizes and steps of their own layouts.
        gpu.with_cublas(|handle| unsafe {
            #[rustfmt::skip]
            let status = cublasGemmStridedBatchedEx_64(
                handle, a_op, b_op, m, n, k,
                alpha, pointer(a_at), kind, a.leading, a_step, pointer(b_at), kind, b.leading, b_step,
                beta, pointer(c_at), kind, c_leading, c_step,
                batch.len as i64, arithmetic, cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT,
            );
            status
        })
    }
}

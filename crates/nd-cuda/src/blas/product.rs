//! Products of float matrices, in batches.

use nd_buffer::HostArray;
use nd_buffer::internal::Operand;
use nd_core::internal::{Loop, LoopNest};
use nd_core::{DType, Result};

use super::column_major::{Gemm, Stored};
use super::matrices::{Matrix, last_two, operation, written};
use super::{Blas, pointer, scalar};
use crate::Gpu;
use crate::runtime::bindings::*;
use crate::runtime::context::Context;

/// `c = alpha a b + beta c`.
#[derive(Clone, Copy)]
pub(crate) struct Product {
    pub(crate) alpha: f64,
    pub(crate) beta: f64,
    pub(crate) allows_tf32: bool,
}

impl Product {
    pub(crate) const PLAIN: Self = Self { alpha: 1.0, beta: 0.0, allows_tf32: false };

    /// The matrices fit and are not empty, and `c` is of floats. The operands are cast to its dtype.
    pub(crate) fn run(self, gpu: &Gpu, a: &HostArray, b: &HostArray, c: Operand<'_>) -> Result<()> {
        let dtype = if gpu.multiplies(c.dtype()) { c.dtype() } else { DType::F32 };
        self.run_as(gpu, [dtype; 2], a, b, c)
    }

    /// As [`run`](Self::run), with the dtypes of the factors and of the result. They are the same, or
    /// a half and `f32`.
    pub(crate) fn run_as(
        self,
        gpu: &Gpu,
        dtypes @ [factors, result]: [DType; 2],
        a: &HostArray,
        b: &HostArray,
        c: Operand<'_>,
    ) -> Result<()> {
        let (a, b) = (Matrix::new(gpu, a, factors, None)?, Matrix::new(gpu, b, factors, None)?);
        written(gpu, c, result, |c, stored| {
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

            let first = [
                c.address(),
                Operand::from(&*a.array).address(),
                Operand::from(&*b.array).address(),
            ];
            (0..outer.count()).try_for_each(|i| {
                let (offsets, widths) =
                    (outer.offsets(i), [result, factors, factors].map(DType::size));
                let addresses = [0, 1, 2]
                    .map(|x| first[x].wrapping_add_signed(offsets[x] * widths[x] as isize));
                // cuBLAS loads the kernel for a shape when it first meets it.
                gpu.with_room(|| {
                    self.call((&gpu.blas, &gpu.context), dtypes, gemm, addresses, batch)
                })
            })
        })
    }

    /// Multiplies two small matrices of whatever the memory holds. A cuBLAS that has no code for the
    /// GPU may start, and fail only here.
    pub(super) fn probe(blas: &Blas, context: &Context) -> Result<()> {
        const BYTES: usize = 256;
        let (block, square) =
            (context.allocate(3 * BYTES)?, Stored { is_transposed: false, leading: 2 });
        let (gemm, addresses) = (
            Gemm::new([2; 3], square, square, square),
            [0, 1, 2].map(|i| block as usize + i * BYTES),
        );
        let queued =
            Self::PLAIN.call((blas, context), [DType::F32; 2], gemm, addresses, Loop::default());
        queued.and(context.free(&[block]))
    }

    /// The addresses and steps are those of `c`, `a` and `b`.
    fn call(
        self,
        (blas, context): (&Blas, &Context),
        [factors, result]: [DType; 2],
        gemm: Gemm,
        addresses: [usize; 3],
        batch: Loop<3>,
    ) -> Result<()> {
        let Gemm { m, n, k, operands: [a, b], c_leading, .. } = gemm;
        let order = if gemm.swaps { [0, 2, 1] } else { [0, 1, 2] };
        let [c_at, a_at, b_at] = order.map(|i| addresses[i]);
        let [c_step, a_step, b_step] = order.map(|i| batch.steps[i] as i64);
        let (a_op, b_op) = (operation(a.is_transposed), operation(b.is_transposed));
        let (wide, narrow) = ([self.alpha, self.beta], [self.alpha as f32, self.beta as f32]);
        let [alpha, beta] = [0, 1]
            .map(|i| if result == DType::F64 { scalar(&wide[i]) } else { scalar(&narrow[i]) });

        // SAFETY: the scalars are of the type that the sums have. The matrices are in device memory,
        // with the sizes and steps of their own layouts.
        #[rustfmt::skip]
        let status = |it: &Cublas, handle| unsafe {
            if n == 1 && batch.len == 1 && factors == factors.computed_as() {
                let (rows, cols) = if a.is_transposed { (k, m) } else { (m, k) };
                let step = if b.is_transposed { b.leading } else { 1 };
                let gemv = if factors == DType::F64 { it.cublasDgemv_v2_64 } else { it.cublasSgemv_v2_64 };
                return gemv(handle, a_op, rows, cols, alpha, pointer(a_at), a.leading, pointer(b_at), step, beta, pointer(c_at), 1);
            }
            let arithmetic = match factors {
                DType::F64 => CUBLAS_COMPUTE_64F,
                DType::F32 if self.allows_tf32 => CUBLAS_COMPUTE_32F_FAST_TF32,
                _ => CUBLAS_COMPUTE_32F,
            };
            (it.cublasGemmStridedBatchedEx_64)(
                handle, a_op, b_op, m, n, k, alpha,
                pointer(a_at), data_type(factors), a.leading, a_step,
                pointer(b_at), data_type(factors), b.leading, b_step,
                beta, pointer(c_at), data_type(result), c_leading, c_step,
                batch.len as i64, arithmetic, CUBLAS_GEMM_DEFAULT,
            )
        };
        blas.call(context, status)
    }
}

fn data_type(dtype: DType) -> std::ffi::c_int {
    match dtype {
        DType::F64 => CUDA_R_64F,
        DType::F16 => CUDA_R_16F,
        DType::BF16 => CUDA_R_16BF,
        _ => CUDA_R_32F,
    }
}

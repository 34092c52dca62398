//! Matrix products of any strides, in batches.
//!
//! Each element of a result is summed by one thread in one fixed order, so work can be shared out
//! in any way without changing it.

mod gemm;
mod gemv;
mod micro;
pub(crate) mod packed;

use nd_buffer::internal::{Operand, Place, Target, Tile, copy, for_each_task, threads_for};
use nd_buffer::{HostArray, HostArrayMut};
use nd_core::internal::{Loop, LoopNest};
use nd_core::{DType, Layout, Order, Result, bail, with_type};

use self::micro::Lanes;
use crate::no_kernel;

/// Up to this many multiplications, three plain loops finish before a kernel has been set up.
const TINY: usize = 256;

/// The dtype that [`matmul_into`] writes for operands of `dtype`: `f32`, `f64`, `i32` or `i64`.
/// Integer sums wrap, so casting that result back gives the narrower or unsigned type's own.
pub fn matmul_dtype(dtype: DType) -> DType {
    match dtype {
        DType::I64 | DType::U64 => DType::I64,
        _ if dtype.is_integer() => DType::I32,
        _ => dtype.computed_as(),
    }
}

/// Writes the product of `a`, of shape `[.., m, k]`, and `b`, of shape `[.., k, n]`, into `out`,
/// of shape `[.., m, n]`. The leading axes broadcast, and the operands are cast to `out`'s dtype.
///
/// # Errors
/// If the shapes do not fit, or `out`'s dtype is not one that [`matmul_dtype`] gives.
pub fn matmul_into(a: &HostArray, b: &HostArray, mut out: HostArrayMut<'_>) -> Result<()> {
    matmul(a, b, out.target())
}

/// As [`matmul_into`].
pub fn matmul(a: &HostArray, b: &HostArray, out: Target<'_>) -> Result<()> {
    let c = out.operand();
    [a.place(), b.place(), c.place()].into_iter().try_for_each(Place::check_host)?;
    let (m, k, n) = match (a.shape(), b.shape(), c.layout().shape()) {
        (&[.., m, k], &[.., k_b, n], &[.., m_c, n_c]) if (m, k, n) == (m_c, k_b, n_c) => (m, k, n),
        (a, b, c) => bail!(Shape, "{a:?} x {b:?} does not give {c:?}"),
    };
    if a.dtype() == DType::Utf8 || b.dtype() == DType::Utf8 {
        return Err(no_kernel(DType::Utf8));
    }
    let operands = [c, a.into(), b.into()];
    let batch = LoopNest::batch(operands.each_ref().map(Operand::layout))?;
    if c.layout().is_empty() || k == 0 {
        return copy(&HostArray::scalar(0, DType::I32)?, out);
    }
    let matrix = |operand: &Operand<'_>, size| match *operand.layout().strides() {
        [.., row_step, col_step] => operand.tile(0, size, [row_step, col_step]),
        _ => unreachable!("the ranks have been checked"),
    };
    let first = Product {
        c: matrix(&c, [m, n]),
        a: matrix(&operands[1], [m, k]),
        b: matrix(&operands[2], [k, n]),
    };
    let batch = Batch::new(first, batch);
    // SAFETY: `T` is the target's dtype, and the loop nest keeps every matrix within its operand.
    with_type!([F64 f64, F32 f32, I64 i64, I32 i32], c.dtype(), T => unsafe { multiply::<T>(&batch) },
        else Err(no_kernel(c.dtype())))
}

/// The short way to the product of two tiny matrices of `f32` or of `f64`. `None` for any others.
#[inline(always)]
pub fn matmul_small(a: &HostArray, b: &HostArray) -> Option<Result<HostArray>> {
    let (&[m, k], &[k_b, n]) = (a.shape(), b.shape()) else { return None };
    let is_tiny = (1..=TINY).contains(&m.saturating_mul(k).saturating_mul(n));
    if !is_tiny
        || k != k_b
        || a.dtype() != b.dtype()
        || !(a.place().is_host() && b.place().is_host())
    {
        return None;
    }
    let multiply = with_type!(float, a.dtype(), T => multiply_tiny::<T>, else return None);
    let matrix =
        |x: Operand<'_>, size| x.tile(0, size, [0, 1].map(|axis| x.layout().strides()[axis]));
    Some(Layout::dense([m, n], Order::C).and_then(|layout| {
        let mut c = HostArray::for_overwrite(&layout, a.dtype())?;
        let (a, b) = (matrix(a.into(), [m, k]), matrix(b.into(), [k, n]));
        // SAFETY: all three are whole arrays of one type, whose shapes fit.
        unsafe { multiply(&Product { c: matrix(c.target()?.operand(), [m, n]), a, b }) };
        Ok(c)
    }))
}

/// `c = a b`.
#[derive(Clone, Copy)]
struct Product {
    c: Tile,
    a: Tile,
    b: Tile,
}

impl Product {
    fn transposed(&self) -> Self {
        Self { c: self.c.transposed(), a: self.b.transposed(), b: self.a.transposed() }
    }

    /// The product that gives some rows and columns of this one.
    fn part(&self, row: usize, col: usize, rows: usize, cols: usize) -> Self {
        let (rows, cols) = (rows.min(self.c.rows - row), cols.min(self.c.cols - col));
        let depth = self.a.cols;
        Self {
            c: self.c.part(row, col, rows, cols),
            a: self.a.part(row, 0, rows, depth),
            b: self.b.part(0, col, depth, cols),
        }
    }

    fn multiplications(&self) -> usize {
        (self.c.rows * self.c.cols).saturating_mul(self.a.cols)
    }
}

/// Products of one size. Those that are handed to a kernel are live, with nothing empty.
struct Batch {
    first: Product,
    nest: LoopNest<3>,
    is_transposed: bool,
}

// SAFETY: tasks only read the operands, and write separate parts of the result.
unsafe impl Sync for Batch {}

impl Batch {
    fn new(mut first: Product, mut nest: LoopNest<3>) -> Self {
        // Matrices that lie one below another and share their right side are one tall matrix.
        let below = [first.c.row_step, first.a.row_step, 0]
            .map(|step| step.wrapping_mul(first.c.rows as isize));
        if let Some(&Loop { len, steps }) = nest.loops().last()
            && (steps == below || (first.c.rows == 1 && steps[2] == 0))
        {
            if first.c.rows == 1 {
                (first.c.row_step, first.a.row_step) = (steps[0], steps[1]);
            }
            (first.c.rows, first.a.rows) = (first.c.rows * len, first.a.rows * len);
            nest.pop();
        }
        // Kernels want a vector result as a column, and a matrix result with contiguous rows.
        let Tile { rows, cols, row_step, col_step, .. } = first.c;
        let is_transposed = cols > 1 && (rows == 1 || (col_step != 1 && row_step == 1));
        Self { first: if is_transposed { first.transposed() } else { first }, nest, is_transposed }
    }

    fn len(&self) -> usize {
        self.nest.count()
    }

    fn get(&self, index: usize) -> Product {
        let [c, a, b] = self.nest.offsets(index);
        let (a, b) = if self.is_transposed { (b, a) } else { (a, b) };
        let moved = |tile: Tile, offset: isize| Tile {
            first: tile.first.wrapping_offset(offset * tile.dtype.size() as isize),
            ..tile
        };
        Product { c: moved(self.first.c, c), a: moved(self.first.a, a), b: moved(self.first.b, b) }
    }
}

/// # Safety
/// The batch must be live, with results of type `T`.
unsafe fn multiply<T: Lanes>(batch: &Batch) -> Result<()> {
    let Product { a, b, c } = batch.first;
    let multiplications = batch.first.multiplications();
    if multiplications <= TINY && a.dtype == T::DTYPE && b.dtype == T::DTYPE {
        let share = (64 << 10) / multiplications;
        let threads = threads_for(batch.len().saturating_mul(multiplications));
        for_each_task(batch.len().div_ceil(share), threads, |task| {
            for index in task * share..batch.len().min((task + 1) * share) {
                // SAFETY: as the caller vouches, and all three are of type `T`.
                unsafe { multiply_tiny::<T>(&batch.get(index)) };
            }
        });
        return Ok(());
    }
    // SAFETY: as the caller vouches.
    unsafe {
        if c.cols == 1 {
            gemv::multiply::<T>(batch);
            return Ok(());
        }
        gemm::multiply::<T>(batch)
    }
}

unsafe fn multiply_tiny<T: Lanes>(Product { a, b, c }: &Product) {
    let at = |tile: &Tile, row: usize, col: usize| {
        let offset = row as isize * tile.row_step + col as isize * tile.col_step;
        tile.first.cast::<T>().wrapping_offset(offset)
    };
    for row in 0..c.rows {
        for col in 0..c.cols {
            // SAFETY: the indices are within the tiles, which the caller vouches for.
            unsafe {
                let terms = (0..a.cols).map(|k| at(a, row, k).read().times(at(b, k, col).read()));
                at(c, row, col).write(terms.fold(T::ZERO, T::plus));
            }
        }
    }
}

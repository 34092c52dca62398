//! Matrix times matrix, blocked for the caches.
//!
//! A block of the right side is packed into panels that stay in L2. Strips of the left side, read
//! where they lie, stay in L1 while every panel streams past them. A product with a thin side packs
//! less than that, since it uses each element of its large operand only a few times.

use std::sync::OnceLock;

use nd_buffer::internal::{Tile, Token, for_each_task, threads_for, token};
use nd_buffer::vectorized;
use nd_core::Result;

use super::dots;
use super::lanes::Lanes;
use super::micro::{self, ROWS};
use super::product::{Batch, Product};
use super::staging::{Staging, convert};

/// How many terms are summed in registers before they are added to the result.
const DEPTH: usize = 512;
/// With fewer terms, the time goes into writing the result, which is fastest along whole rows.
const SHALLOW: usize = 64;
/// The panels in a block: 512 KiB with AVX-512, and 128 KiB with AVX2, whose L2 may be small.
const PANELS: usize = 4;
/// A left side that must be converted is staged this many rows at a time.
const STAGED_ROWS: usize = 8 * ROWS;
/// With fewer rows, packing the right side once more would cost more than sharing gains.
const LEAST_TASK_ROWS: usize = 16 * ROWS;
/// A right side this small is as good as packed already.
const UNPACKED_BYTES: usize = 32 << 10;
/// A transposed left side that spans no more than this stays in L2, whatever its stride.
const UNSTAGED_BYTES: usize = 256 << 10;
/// Up to this many rows make a thin side.
const FEW_ROWS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Panels,
    /// The right side is read where it lies, in as few rows at once as the processor can prefetch.
    FewRows,
    Dots,
}

impl Method {
    /// The method depends on the whole product, and never on how it is shared out.
    fn of<T: Lanes>(batch: Batch, lanes: usize) -> (Self, Batch) {
        let Product { a, b, c, .. } = batch.first;
        let is_long = |side: Tile| {
            side.dtype == T::DTYPE
                && side.col_step == 1
                && side.cols >= 6 * lanes
                && batch.first.is_whole()
        };
        let is_unpacked = is_long(a) && is_long(b.transposed()) && a.cols >= 16 * lanes;
        if is_long(a) && (c.cols <= lanes / 2 || (is_unpacked && c.cols <= 32)) {
            (Self::Dots, batch)
        } else if is_long(b.transposed()) && (c.rows <= FEW_ROWS || (is_unpacked && c.rows <= 32)) {
            (Self::Dots, batch.transposed())
        } else if c.rows <= FEW_ROWS && b.dtype == T::DTYPE && b.col_step == 1 && b.cols > 4 * lanes
        {
            (Self::FewRows, batch)
        } else {
            (Self::Panels, batch)
        }
    }

    fn depth(self) -> usize {
        match self {
            Self::Panels => DEPTH,
            Self::FewRows => 32,
            Self::Dots => 2 * DEPTH,
        }
    }
}

/// # Safety
/// The batch must be live, with results of type `T`.
pub(super) unsafe fn multiply<T: Lanes>(batch: Batch, may_share: bool) -> Result<()> {
    // Packing and multiplying must agree on the vector width, so the level is read only once.
    let token = token();
    let (lanes, panel) = vectorized!(simd = token => micro::widths::<_, T>(simd));
    let (method, batch) = Method::of::<T>(batch, lanes);
    let (Tile { rows, cols, .. }, depth) = (batch.first.c, batch.first.a.cols);
    // About two vector instructions a nanosecond, or the time for the memory, and a fixed cost.
    let bytes = (rows * cols)
        .saturating_add((rows + cols).saturating_mul(depth))
        .saturating_mul(size_of::<T>());
    let nanoseconds = (batch.first.multiplications() / (4 * lanes)).max(bytes / 64) + 50;
    let threads = if may_share { threads_for(nanoseconds.saturating_mul(batch.len())) } else { 1 };

    // Products are shared out whole if there are enough. Otherwise a task packs all that it needs,
    // so they are cut between columns, unless packing is cheap.
    let tasks = if threads == 1 || method == Method::FewRows { threads } else { 4 * threads };
    let parts = tasks.div_ceil(batch.len());
    let least_rows = if method == Method::Dots { 2 * ROWS } else { LEAST_TASK_ROWS };
    let col_parts = match method {
        Method::Dots => 1,
        _ if depth <= SHALLOW && 4 * rows >= cols => parts.div_ceil(rows.div_ceil(least_rows)),
        _ => parts,
    };
    let widest = PANELS * panel.max(256 / size_of::<T>()) * DEPTH
        / depth.min(method.depth()).clamp(SHALLOW, DEPTH);
    let block_cols = cols.div_ceil(col_parts).next_multiple_of(panel).min(widest - widest % panel);
    let across = cols.div_ceil(block_cols);
    let block_rows =
        rows.div_ceil(parts.div_ceil(across)).next_multiple_of(2 * ROWS).max(least_rows);
    let down = rows.div_ceil(block_rows);
    let blocks = batch.len() * down * across;
    let share = if threads == 1 { blocks } else { (blocks / (4 * tasks)).max(1) };

    let failure = OnceLock::new();
    for_each_task(blocks.div_ceil(share), threads, |task| {
        let (left, right) = Default::default();
        let mut packer = Packer { token, lanes, panel, left, right };
        for block in task * share..blocks.min((task + 1) * share) {
            let (row, col) = (block / across % down * block_rows, block % across * block_cols);
            let product = batch.get(block / across / down).part(row, col, block_rows, block_cols);
            // SAFETY: this is part of the live batch, and only this task has its result.
            if let Err(error) = unsafe { packer.multiply::<T>(method, &product) } {
                failure.get_or_init(|| error);
            }
        }
    });
    failure.into_inner().map_or(Ok(()), Err)
}

/// One task's packing memory. Its methods take live products with results of type `T`.
struct Packer {
    token: Token,
    lanes: usize,
    panel: usize,
    left: Staging,
    right: Staging,
}

impl Packer {
    unsafe fn multiply<T: Lanes>(&mut self, method: Method, product: &Product) -> Result<()> {
        // Of a triangle, only the rows and columns that reach into it.
        let (Tile { rows, cols, .. }, [first, last]) = (product.c, product.diagonals);
        let (row, row_end) =
            ((-last).max(0) as usize, rows.min((cols as isize - first).max(0) as usize));
        if row >= row_end {
            return Ok(());
        }
        let product = product.part(row, 0, row_end - row, product.columns_of(rows - 1).end);
        for k in (0..product.a.cols).step_by(method.depth()) {
            let mut product = product.terms(k, method.depth());
            let Product { b, c, .. } = product;
            // SAFETY: these are parts of the product, or copies that `self` keeps alive.
            unsafe {
                if method == Method::Dots {
                    product.b = self.right.rows_of::<T>(&b.transposed())?.transposed();
                    dots::multiply::<T>(self.token, &product);
                    continue;
                }
                let whole = b.cols - b.cols % self.lanes;
                let row_bytes = b.row_step.unsigned_abs() * size_of::<T>();
                let is_compact = b.rows * row_bytes <= UNPACKED_BYTES
                    || b.row_step == b.cols.min(self.panel) as isize;
                let unpacked = match b.dtype == T::DTYPE && b.col_step == 1 {
                    true if method == Method::FewRows || (whole == b.cols && is_compact) => whole,
                    _ => 0,
                };
                if unpacked > 0 {
                    self.by_panels::<T>(&product.part(0, 0, c.rows, unpacked), self.panel)?;
                }
                if unpacked < b.cols {
                    let mut rest = product.part(0, unpacked, c.rows, c.cols);
                    rest.b = self.pack::<T>(&rest.b)?;
                    self.by_panels::<T>(&rest, b.rows * rest.b.row_step as usize)?;
                }
            }
        }
        Ok(())
    }

    /// Each panel of the right side is `step` elements after the one before.
    unsafe fn by_panels<T: Lanes>(&mut self, product: &Product, step: usize) -> Result<()> {
        let Product { a, c, .. } = *product;
        let span = a.cols * a.col_step.unsigned_abs() * size_of::<T>();
        // SAFETY: packing has padded each panel to whole vectors, and the left side is of type `T`.
        unsafe {
            if a.dtype == T::DTYPE && span <= UNSTAGED_BYTES {
                micro::multiply::<T>(self.token, product, step);
                return Ok(());
            }
            for row in (0..a.rows).step_by(STAGED_ROWS) {
                let mut strip = product.part(row, 0, STAGED_ROWS, c.cols);
                strip.a = self.left.rows_of::<T>(&strip.a)?;
                micro::multiply::<T>(self.token, &strip, step);
            }
        }
        Ok(())
    }

    /// Gives the first panel, with the size of the whole.
    unsafe fn pack<T: Lanes>(&mut self, b: &Tile) -> Result<Tile> {
        let (width, packed_width) =
            (self.panel, self.panel.min(b.cols.next_multiple_of(self.lanes)));
        let packed = self.right.tile::<T>(b.cols.div_ceil(width) * b.rows, packed_width)?;
        for (panel, col) in (0..b.cols).step_by(width).enumerate() {
            let to = packed.part(panel * b.rows, 0, b.rows, width.min(b.cols - col));
            // SAFETY: `to` is this panel's share of the packing memory, and `b` is live.
            unsafe {
                // Stale bits in the unused lanes could be subnormals, which are slow.
                if !to.cols.is_multiple_of(self.lanes) {
                    to.first.cast::<T>().write_bytes(0, b.rows * packed_width);
                }
                convert(&b.part(0, col, b.rows, to.cols), &to);
            }
        }
        Ok(Tile { rows: b.rows, cols: b.cols, ..packed })
    }
}

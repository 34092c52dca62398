//! Reductions over groups of slices.

use nd_core::internal::ReduceOp;
use nd_core::{DType, NewAxis, Result, SliceItem};

use super::by_label;
use crate::array::index::Positions;
use crate::debug::op;
use crate::{IndexList, NdArray, Scatter};

/// What [`segment_reduce`] makes of a segment, and of one that is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Segment {
    /// The sum, or 0.
    Sum,
    /// The product, or 1.
    Prod,
    /// The mean, or 0.
    Mean,
    /// The sum over the square root of the count, or 0.
    SqrtN,
    /// The least, or the dtype's highest finite value.
    Min,
    /// The greatest, or the dtype's lowest finite value.
    Max,
}

/// Reduces the slices of `x` that have the same id. `ids` has the leading axes of `x`, and need not
/// be sorted. There are `count` segments, or with `None` as many as the ids need. The dtypes are
/// those of the [reductions](NdArray::sum).
///
/// ```
/// # use nd_ops::{array, base::{Segment, segment_reduce}};
/// let (x, ids) = (array![1.0, 5.0, 3.0], array![2, 0, 2]);
/// assert_eq!(segment_reduce(&x, Segment::Mean, &ids, None)?, array![5.0, 0.0, 2.0]);
/// # Ok::<(), nd_core::Error>(())
/// ```
///
/// # Errors
/// If an id is negative, or not below `count`.
#[doc(alias("segmentSum", "segmentMean", "segmentMax", "segmentMin"))]
#[doc(alias("segmentProd", "unsortedSegmentSum", "unsortedSegmentSqrtN"))]
#[doc(alias("unsortedSegmentProd", "unsortedSegmentMean"))]
#[doc(alias("unsortedSegmentMin", "unsortedSegmentMax"))]
pub fn segment_reduce(
    x: &NdArray,
    how: Segment,
    ids: impl IndexList,
    count: Option<usize>,
) -> Result<NdArray> {
    let ids = &*ids.for_op("segment_reduce", x.device())?;
    op("segment_reduce", &[x, ids], || {
        let count = count.map_or_else(|| Positions::new(ids)?.needed_size(), Ok)?;
        let (rows, ids) = by_label(x, ids, count)?;
        let (reduction, scatter) = match how {
            Segment::Sum => (ReduceOp::Sum, Scatter::Add),
            Segment::Prod => (ReduceOp::Prod, Scatter::Mul),
            Segment::Mean | Segment::SqrtN => (ReduceOp::Mean, Scatter::Add),
            Segment::Min => (ReduceOp::Min, Scatter::Min),
            Segment::Max => (ReduceOp::Max, Scatter::Max),
        };
        let dtype = reduction.result_dtype(x.dtype())?;
        // Segments are summed in order, which only 64 bits keep accurate.
        let wide = if dtype.is_float() { DType::F64 } else { dtype };
        let (lowest, highest) = dtype.limits()?.into_inner();
        let empty = match how {
            Segment::Min => highest,
            Segment::Max => lowest,
            _ => u8::from(how == Segment::Prod).into(),
        };
        let mut totals =
            rows.device().full([&[count], &rows.shape()[1..]].concat(), empty, wide)?;
        let mut view = totals.view_mut()?;
        if matches!(how, Segment::Min | Segment::Max) {
            // An infinity must win over the finite start.
            view.scatter(Scatter::Assign, &ids, &rows, 0)?;
        }
        view.scatter(scatter, &ids, &rows, 0)?;
        if reduction == ReduceOp::Mean {
            let mut sizes = ids.device().zeros(count, DType::F64)?;
            sizes.view_mut()?.scatter(Scatter::Add, &ids, 1, 0)?;
            let mut items = vec![NewAxis; rows.rank()];
            items[0] = SliceItem::from(..);
            let sizes = sizes.maximum(1)?.slice(&items)?;
            view.div_in_place(if how == Segment::SqrtN { sizes.sqrt()? } else { sizes })?;
        }
        totals.cast(dtype)
    })
}

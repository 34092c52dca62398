//! Counting values in bins.

use nd_core::{DType, Result, bail, s};

use super::{is_non_decreasing, search_sorted};
use crate::array::compare::compared_as;
use crate::array::index::Positions;
use crate::backend::parts::{map_parts, threads_for_parts};
use crate::debug::op;
use crate::{Device, NdArray, Scatter};

/// How many elements fall in each of `bins` bins of one width, as `i64`, and the `bins + 1` edges.
///
/// The bins cover `range`, or with `None` the least to the greatest element. A bin holds its left
/// edge, and the last one also its right edge. NaN and what lies outside are not counted. A range of
/// no width grows by 0.5 on each side. The edges are `f32` for `f32` and halves, and otherwise `f64`.
///
/// ```
/// # use nd_ops::{array, math};
/// let x = array![0.0, 1.0, 2.0, 4.0, 9.0];
/// let (counts, edges) = math::histogram(&x, 2, Some((0.0, 4.0)))?;
/// assert_eq!((counts, edges), (array![2i64, 2], array![0.0, 2.0, 4.0]));
/// assert_eq!(math::histogram_with_edges(&x, &array![0, 1, 10])?, array![1i64, 4]);
/// # Ok::<(), nd_core::Error>(())
/// ```
///
/// # Errors
/// If `bins` is 0, or the range runs backwards, is not finite, or is too narrow for so many bins. So
/// data with a NaN or an infinity needs a `range`.
#[doc(alias("histogram_bin_edges", "histc"))]
pub fn histogram(
    x: &NdArray,
    bins: usize,
    range: Option<(f64, f64)>,
) -> Result<(NdArray, NdArray)> {
    op("histogram", &[x], || {
        let edges = even_edges(x, bins, range)?.to(x.device())?;
        Ok((count_between(x, &edges)?, edges))
    })
}

/// The counts of a [`histogram`] whose bins lie between the given `edges`, which may be infinite.
///
/// # Errors
/// Unless `edges` is a vector of two or more numbers in ascending order.
pub fn histogram_with_edges(x: &NdArray, edges: &NdArray) -> Result<NdArray> {
    op("histogram", &[x, edges], || {
        if edges.rank() != 1 || edges.len() < 2 {
            bail!(Shape, "the edges must be a vector of 2 or more, not {:?}", edges.shape());
        }
        if !is_non_decreasing(edges)? {
            bail!(Value, "the edges must be in ascending order, without NaN");
        }
        count_between(x, edges)
    })
}

/// The edges that NumPy makes, to the bit, since a value on an edge must fall in the same bin.
fn even_edges(x: &NdArray, bins: usize, range: Option<(f64, f64)>) -> Result<NdArray> {
    if bins == 0 {
        bail!(Value, "there must be at least one bin");
    }
    let dtype = super::real_dtype(&[x], DType::F64)?.computed_as();
    // Ends that come from the data are divided up in the data's precision.
    let (mut low, mut high, precision) = match range {
        Some((low, high)) => (low, high, DType::F64),
        None if x.is_empty() => (0.0, 1.0, DType::F64),
        None => (x.min(..)?.item()?, x.max(..)?.item()?, dtype),
    };
    if !(low.is_finite() && high.is_finite()) && range.is_none() {
        bail!(Value, "the values run from {low} to {high}; give a range, which skips the rest");
    }
    if !(low.is_finite() && high.is_finite() && low <= high) {
        bail!(Value, "the range from {low} to {high} is not finite and ascending");
    }
    let rounded =
        |value: f64| if precision == DType::F32 { f64::from(value as f32) } else { value };
    if low == high {
        (low, high) = (rounded(low - 0.5), rounded(high + 0.5));
    }
    let step = rounded(rounded(high - low) / rounded(bins as f64));
    let mut edges = Device::CPU.for_overwrite(bins.saturating_add(1), DType::F64)?;
    for (index, edge) in edges.view_mut()?.as_slice_mut::<f64>()?.iter_mut().enumerate() {
        *edge = if index < bins { rounded(rounded(index as f64) * step) + low } else { high };
    }
    let edges = edges.cast(dtype)?;
    if !super::is_strictly_increasing(&edges)? {
        bail!(Value, "{dtype} cannot cut the range from {low:?} to {high:?} into {bins} bins");
    }
    Ok(edges)
}

fn count_between(x: &NdArray, edges: &NdArray) -> Result<NdArray> {
    let dtype = compared_as(x.dtype(), edges.dtype())?;
    let (x, edges) = (x.to(edges.device())?.flatten()?, edges.cast(dtype)?);
    // With the order turned round, a search counts the edges above a value, so that a value on an
    // edge joins the bin on its right.
    let turned = |x: &NdArray| if dtype.is_float() { x.try_neg() } else { x.try_not() };
    let turned_edges = turned(&edges)?.flip(0)?.dup()?;
    count_in_parts(&x, edges.len(), |x| {
        let x = x.cast(dtype)?;
        let tally = tally(&search_sorted(&turned_edges, &turned(&x)?)?, edges.len() + 1)?;
        let mut counts = tally.slice(s![1..-1])?.flip(0)?.dup_as(DType::I64)?;
        counts.slice_mut(s![-1])?.add_in_place(x.equal(edges.slice(s![-1])?)?.sum(..)?)?;
        Ok(counts)
    })
}

/// How often each number below `len` occurs.
fn tally(numbers: &NdArray, len: usize) -> Result<NdArray> {
    let mut counts = zeroed_bins(numbers.device(), len, DType::I64)?;
    counts.view_mut()?.scatter(Scatter::Add, numbers, 1, 0)?;
    Ok(counts)
}

fn zeroed_bins(device: Device, len: usize, dtype: DType) -> Result<NdArray> {
    device.zeros(len, dtype).map_err(|error| error.within(format_args!("{len} bins")))
}

/// The sum of `count` over parts of a vector. Only one thread can add to one set of bins, so each
/// part has its own.
fn count_in_parts(
    x: &NdArray,
    bins: usize,
    count: impl Fn(NdArray) -> Result<NdArray> + Sync,
) -> Result<NdArray> {
    /// So many elements stay in a core's cache with all that is made of them.
    const PART_LEN: usize = 1 << 15;
    /// What one element costs, in the multiply-adds of a matrix product.
    const EACH: f64 = 64.0;
    // The bins of a part must cost little beside its elements.
    let len = bins.saturating_mul(32).max(PART_LEN);
    if x.device() != Device::CPU || x.len() <= len {
        return count(x.clone());
    }
    let parts = (0..x.len()).step_by(len).map(|start| x.slice(s![start..x.len().min(start + len)]));
    let threads = threads_for_parts(Device::CPU, x.len() as f64 * EACH);
    NdArray::stack(map_parts(parts.collect::<Result<_>>()?, threads, count)?, 0)?.sum(0)
}

/// How often each number from 0 to the greatest occurs in `x`, as `i64`. With `weights`, it is the
/// sum of each number's weights, as `f64`. Zeros are added to make at least `min_len` results.
///
/// ```
/// # use nd_ops::{array, math};
/// let x = array![2, 0, 2];
/// assert_eq!(math::bincount(&x, None, 4)?, array![1i64, 0, 2, 0]);
/// assert_eq!(math::bincount(&x, Some(&array![0.5, 1.0, 2.0]), 0)?, array![1.0, 0.0, 2.5]);
/// # Ok::<(), nd_core::Error>(())
/// ```
///
/// # Errors
/// If `x` holds anything but bools or integers from 0 up, if `weights` has another shape, or if the
/// result is too long for memory.
pub fn bincount(x: &NdArray, weights: Option<&NdArray>, min_len: usize) -> Result<NdArray> {
    let inputs: Vec<_> = std::iter::once(x).chain(weights).collect();
    op("bincount", &inputs, || {
        let numbers = if x.dtype() == DType::Bool { &x.cast(DType::U8)? } else { x };
        let numbers = Positions::new(numbers)?;
        let len = match numbers.ends()? {
            Some([least, _]) if least < 0 => bail!(Value, "{least} is negative, and has no bin"),
            Some([_, most]) => usize::try_from(most).map_or(usize::MAX, |most| most + 1),
            None => 0,
        };
        let (len, device) = (len.max(min_len), Device::shared_by(&inputs)?);
        let numbers = numbers.0.to(device)?;
        let Some(weights) = weights else {
            return count_in_parts(&numbers.flatten()?, len, |part| tally(&part, len));
        };
        if weights.shape() != x.shape() {
            bail!(Shape, "weights of shape {:?} do not match {:?}", weights.shape(), x.shape());
        }
        let mut totals = zeroed_bins(device, len, DType::F64)?;
        totals.view_mut()?.scatter(Scatter::Add, &numbers, weights, 0)?;
        Ok(totals)
    })
}

//! ND4J's `base` namespace, less what is a method of [`NdArray`]: the ops that it has from
//! TensorFlow. Indices are arrays of any integer dtype, or [plain lists](IndexList).

mod segment;

use nd_core::internal::resolve_axis;
use nd_core::{Axis, DType, Ellipsis, IntoShape, NewAxis, Result, Scalar, bail, s};
pub use segment::{Segment, segment_reduce};

use crate::array::index::Positions;
use crate::debug::op;
use crate::{Device, IndexList, NdArray, Scatter};

/// A new last axis of `depth`, with 1 at each index and 0 elsewhere. An index out of range, such
/// as -1 for padding, gives only zeros.
///
/// ```
/// # use {nd_core::DType, nd_ops::{array, base}};
/// assert_eq!(base::one_hot(&array![2, 0], 3, DType::U8)?, array![[0u8, 0, 1], [1, 0, 0]]);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[doc(alias = "oneHot")]
pub fn one_hot(indices: impl IndexList, depth: usize, dtype: DType) -> Result<NdArray> {
    let indices = &*indices.for_op("one_hot", Device::CPU)?;
    op("one_hot", &[indices], || {
        let positions = Positions::new(indices)?.0.slice(s![Ellipsis, NewAxis])?;
        let inside = positions.clip(0, depth.saturating_sub(1))?;
        let ones = inside.equal(&positions)?.cast(dtype)?;
        let mut rows = indices.device().zeros([indices.shape(), &[depth]].concat(), dtype)?;
        if depth > 0 {
            rows.view_mut()?.scatter_along(Scatter::Assign, &inside, ones, -1)?;
        }
        Ok(rows)
    })
}

/// A new last axis of `steps` bools, of which the first `length` are true.
#[doc(alias = "sequenceMask")]
pub fn sequence_mask(lengths: impl IndexList, steps: usize) -> Result<NdArray> {
    let lengths = &*lengths.for_op("sequence_mask", Device::CPU)?;
    op("sequence_mask", &[lengths], || {
        Positions::new(lengths)?
            .0
            .slice(s![Ellipsis, NewAxis])?
            .greater(lengths.device().count_to(steps)?)
    })
}

/// Reverses the first `lengths[i]` steps along `step_axis` of example `i` along `batch_axis`.
///
/// # Errors
/// If there is not one length an example, one is beyond the steps, or the axes are the same.
#[doc(alias = "reverseSequence")]
pub fn reverse_sequence(
    x: &NdArray,
    lengths: impl IndexList,
    step_axis: impl Axis,
    batch_axis: impl Axis,
) -> Result<NdArray> {
    let lengths = &*lengths.for_op("reverse_sequence", x.device())?;
    op("reverse_sequence", &[x, lengths], || {
        let (step, batch) =
            (resolve_axis(step_axis, x.rank())?, resolve_axis(batch_axis, x.rank())?);
        if step == batch || lengths.shape() != [x.shape()[batch]] {
            bail!(
                Shape,
                "lengths of {:?} do not match axis {batch} of {:?}",
                lengths.shape(),
                x.shape()
            );
        }
        let along = |vector: NdArray, axis: usize| {
            vector.reshape(
                (0..x.rank()).map(|i| if i == axis { vector.len() } else { 1 }).collect::<Vec<_>>(),
            )
        };
        let lengths = along(Positions::below(x.shape()[step] + 1, lengths)?.0, batch)?;
        let steps = along(x.device().count_to(x.shape()[step])?, step)?;
        x.take_along(
            &steps.less(&lengths)?.select((lengths.lazy() - 1 - &steps).eval()?, &steps)?,
            step,
        )
    })
}

/// The permutation that undoes this one.
///
/// # Errors
/// Unless it is a vector that has each of its own indices once.
#[doc(alias = "invertPermutation")]
pub fn invert_permutation(permutation: impl IndexList) -> Result<NdArray> {
    let permutation = &*permutation.for_op("invert_permutation", Device::CPU)?;
    op("invert_permutation", &[permutation], || {
        let (count, device) = (permutation.len(), permutation.device());
        let mut inverse = device.full(count, -1, DType::I64)?;
        let positions = Positions::below(count, permutation)?.0;
        if permutation.rank() == 1 {
            inverse.view_mut()?.scatter(Scatter::Assign, &positions, device.count_to(count)?, 0)?;
        }
        if permutation.rank() != 1 || inverse.less(0)?.any(..)?.item()? {
            bail!(Value, "it is not a vector with each index below {count} once");
        }
        inverse.cast(permutation.dtype())
    })
}

/// Row-major positions within `shape` for the indices along the last axis, and how many axes those
/// take.
fn flat_positions(indices: &NdArray, shape: &[usize]) -> Result<(NdArray, usize)> {
    let Some((&depth, outer)) =
        indices.shape().split_last().filter(|(depth, _)| **depth <= shape.len())
    else {
        bail!(Shape, "indices of shape {:?} do not match {shape:?}", indices.shape());
    };
    let mut flat = indices.device().zeros(outer, DType::I64)?;
    for (column, &size) in indices.iter_axis(-1)?.zip(shape) {
        flat = (flat.lazy() * size + Positions::below(size, &column)?.0).eval()?;
    }
    Ok((flat, depth))
}

/// The elements or slices that `indices` name. Its last axis holds one index, not negative, for
/// each of the first axes of `x`.
///
/// ```
/// # use nd_ops::{array, base};
/// assert_eq!(base::gather_nd(&array![[1, 2], [3, 4]], &array![[1, 0], [0, 1]])?, array![3, 2]);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[doc(alias = "gatherNd")]
pub fn gather_nd(x: &NdArray, indices: impl IndexList) -> Result<NdArray> {
    let indices = &*indices.for_op("gather_nd", x.device())?;
    op("gather_nd", &[x, indices], || {
        let (flat, depth) = flat_positions(indices, x.shape())?;
        let (indexed, rest) = x.shape().split_at(depth);
        x.reshape([&[indexed.iter().product()], rest].concat())?.take(&flat, 0)
    })
}

/// An array of `default`, with `values` where [`gather_nd`] would read them. Of an index that
/// occurs twice, the later value stays.
#[doc(alias = "sparseToDense")]
pub fn sparse_to_dense(
    indices: impl IndexList,
    values: &NdArray,
    shape: impl IntoShape,
    default: impl Into<Scalar>,
) -> Result<NdArray> {
    let indices = &*indices.for_op("sparse_to_dense", values.device())?;
    op("sparse_to_dense", &[indices, values], || {
        let mut dense = indices.device().full(shape, default, values.dtype())?;
        let (flat, depth) = flat_positions(indices, dense.shape())?;
        let (indexed, rest) = dense.shape().split_at(depth);
        let shape = [&[indexed.iter().product()], rest].concat();
        dense.view_mut()?.into_reshaped(shape)?.scatter(Scatter::Assign, &flat, values, 0)?;
        Ok(dense)
    })
}

/// `x` with the axes that `labels` has joined into one.
fn as_rows(x: &NdArray, labels: &NdArray) -> Result<NdArray> {
    match x.shape().strip_prefix(labels.shape()) {
        Some(rest) => x.reshape([&[labels.len()], rest].concat()),
        None => bail!(Shape, "{:?} does not start with {:?}", x.shape(), labels.shape()),
    }
}

/// [`as_rows`], and the label of each row, which must be below `count`.
fn by_label(x: &NdArray, labels: &NdArray, count: usize) -> Result<(NdArray, NdArray)> {
    let device = Device::shared_by(&[x, labels])?;
    Ok((as_rows(x, labels)?.to(device)?, Positions::below(count, labels)?.0.flatten()?.to(device)?))
}

/// Deals the slices of `x` into `count` arrays, in order. `parts` has the leading axes of `x`, and
/// names each slice's array.
#[doc(alias = "dynamicPartition")]
pub fn dynamic_partition(x: &NdArray, parts: impl IndexList, count: usize) -> Result<Vec<NdArray>> {
    let parts = &*parts.for_op("dynamic_partition", x.device())?;
    op("dynamic_partition", &[x, parts], || {
        let (rows, parts) = by_label(x, parts, count)?;
        let mut sizes = parts.device().zeros(count, DType::I64)?;
        sizes.view_mut()?.scatter(Scatter::Add, &parts, 1, 0)?;
        let sizes: Vec<_> =
            sizes.into_vec::<i64>()?.into_iter().map(|size| size as usize).collect();
        rows.take(&parts.argsort(0)?, 0)?.split_sizes(&sizes, 0)
    })
}

/// Interleaves arrays: each pair is some indices, and the slices that go there along axis 0. Of an
/// index that occurs twice the later slice stays, and one that does not occur gets zeros.
#[doc(alias = "dynamicStitch")]
pub fn dynamic_stitch(pairs: &[(&NdArray, &NdArray)]) -> Result<NdArray> {
    let inputs = pairs.iter().flat_map(|&(indices, x)| [indices, x]);
    crate::array::join::op_on_list("dynamic_stitch", inputs, |all| {
        let device = Device::shared_by(all)?;
        let rows = pairs
            .iter()
            .map(|(indices, x)| as_rows(x, indices)?.to(device))
            .collect::<Result<Vec<_>>>()?;
        let indices =
            pairs.iter().map(|(indices, _)| Positions::new(indices)?.0.flatten()?.to(device));
        let (indices, rows) =
            (NdArray::concat(indices.collect::<Result<Vec<_>>>()?, 0)?, NdArray::concat(rows, 0)?);
        let count = Positions(indices.clone()).needed_size()?;
        let mut stitched = device.zeros([&[count], &rows.shape()[1..]].concat(), rows.dtype())?;
        stitched.view_mut()?.scatter(
            Scatter::Assign,
            &Positions::below(count, &indices)?.0,
            rows,
            0,
        )?;
        Ok(stitched)
    })
}

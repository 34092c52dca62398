//! Several arrays into one.

use nd_core::internal::resolve_axis;
use nd_core::{Axis, DType, Order, Result, SliceItem, bail, error};

use super::along_axis::{on_axis, replace_axis};
use crate::debug::op;
use crate::{Device, NdArray};

/// Lends a list of owned or borrowed arrays as a slice, and runs an op on it.
pub(crate) fn op_on_list<R: crate::debug::Outcome>(
    name: &str,
    arrays: impl IntoIterator<Item = impl AsRef<NdArray>>,
    run: impl FnOnce(&[&NdArray]) -> Result<R>,
) -> Result<R> {
    let held: Vec<_> = arrays.into_iter().collect();
    let arrays: Vec<&NdArray> = held.iter().map(AsRef::as_ref).collect();
    op(name, &arrays, || match arrays.is_empty() {
        true => Err(error!(Shape, "there is no array")),
        false => run(&arrays),
    })
}

pub(crate) fn common_dtype(arrays: &[&NdArray]) -> Result<DType> {
    // A float settles what the integers alone might not.
    let first = arrays.iter().find(|x| x.dtype().is_float()).unwrap_or(&arrays[0]);
    arrays.iter().try_fold(first.dtype(), |dtype, x| dtype.promote(x.dtype()))
}

/// # Joining
///
/// These take any list of arrays or references, such as `[&a, &b]` or `&vec`, and promote their
/// dtypes. An empty list is an error, and so are shapes that do not match.
impl NdArray {
    /// The arrays one after another along an axis that they have.
    ///
    /// ```
    /// # use nd_ops::{NdArray, array};
    /// let (a, b) = (array![[1, 2]], array![[3, 4]]);
    /// assert_eq!(NdArray::concat([&a, &b], 0)?, array![[1, 2], [3, 4]]);
    /// assert_eq!(NdArray::stack([&a, &b], -1)?, array![[[1, 3], [2, 4]]]);
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    #[doc(alias = "concatenate", alias = "specialConcat")]
    #[doc(alias = "append")]
    pub fn concat(
        arrays: impl IntoIterator<Item = impl AsRef<NdArray>>,
        axis: impl Axis,
    ) -> Result<Self> {
        op_on_list("concat", arrays, |arrays| concat(arrays, resolve_axis(axis, arrays[0].rank())?))
    }

    /// Arrays of one shape, along a new axis.
    #[doc(alias = "pile")]
    #[doc(alias("column_stack", "dstack"))]
    pub fn stack(
        arrays: impl IntoIterator<Item = impl AsRef<NdArray>>,
        axis: impl Axis,
    ) -> Result<Self> {
        op_on_list("stack", arrays, |arrays| {
            let (shape, axis) = (arrays[0].shape(), resolve_axis(axis, arrays[0].rank() + 1)?);
            if let Some(other) = arrays.iter().find(|x| x.shape() != shape) {
                bail!(Shape, "the shapes {shape:?} and {:?} differ", other.shape());
            }
            concat_as(arrays, axis, |x| x.expand_dims(axis))
        })
    }

    /// Side by side: along axis 1, or along the only axis of vectors.
    pub fn hstack(arrays: impl IntoIterator<Item = impl AsRef<NdArray>>) -> Result<Self> {
        op_on_list("hstack", arrays, |arrays| {
            concat_as(arrays, usize::from(arrays[0].rank() > 1), |x| with_least_rank(x, 1))
        })
    }

    /// One below another: along axis 0, with each vector as a row.
    #[doc(alias = "row_stack")]
    pub fn vstack(arrays: impl IntoIterator<Item = impl AsRef<NdArray>>) -> Result<Self> {
        op_on_list("vstack", arrays, |arrays| concat_as(arrays, 0, |x| with_least_rank(x, 2)))
    }

    /// One vector of the elements of arrays of any shapes, each taken in `order`.
    #[doc(alias = "toFlattened")]
    pub fn concat_flat(
        arrays: impl IntoIterator<Item = impl AsRef<NdArray>>,
        order: Order,
    ) -> Result<Self> {
        op_on_list("concat_flat", arrays, |arrays| {
            concat_as(arrays, 0, |x| x.reshape_in(x.len(), order))
        })
    }
}

fn with_least_rank(x: &NdArray, rank: usize) -> Result<NdArray> {
    x.slice(&vec![SliceItem::NewAxis; rank.saturating_sub(x.rank())])
}

fn concat_as(
    arrays: &[&NdArray],
    axis: usize,
    view: impl Fn(&NdArray) -> Result<NdArray>,
) -> Result<NdArray> {
    let device = Device::shared_by(arrays)?;
    let views = arrays.iter().map(|x| view(x)?.to(device)).collect::<Result<Vec<_>>>()?;
    concat(&views.iter().collect::<Vec<_>>(), axis)
}

fn concat(arrays: &[&NdArray], axis: usize) -> Result<NdArray> {
    let (first, mut total) = (arrays[0].shape(), 0usize);
    for shape in arrays.iter().map(|x| x.shape()) {
        if shape.len() != first.len() || (0..first.len()).any(|i| i != axis && shape[i] != first[i])
        {
            bail!(Shape, "{first:?} and {shape:?} differ on other axes than {axis}");
        }
        total = total.saturating_add(shape[axis]);
    }
    let mut result = Device::shared_by(arrays)?
        .for_overwrite(replace_axis(first, axis, &[total]), common_dtype(arrays)?)?;
    let (mut whole, mut items, mut start) = (result.0.view_mut()?, on_axis(axis, ..), 0);
    for x in arrays {
        items[axis] = (start..start + x.shape()[axis]).into();
        whole.view_mut().into_slice(&items)?.assign(&x.0)?;
        start += x.shape()[axis];
    }
    Ok(result)
}

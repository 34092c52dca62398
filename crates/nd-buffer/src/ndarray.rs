//! To and from the `ndarray` crate.

use nd_core::{Element, Error, Layout, Order, Result};
use ndarray::{
    Array, ArrayBase, ArrayD, ArrayViewD, ArrayViewMutD, Axis, Dimension, IxDyn, RawData,
    ShapeBuilder, StrideShape,
};

use crate::buffer::check_dtype;
use crate::engine::operand::Operand;
use crate::{Buffer, HostArray, HostArrayMut};

/// Makes a view from the lowest address, since ndarray takes no negative strides, and then turns
/// those axes round.
fn view_of<T: Element, S: RawData>(
    elements: Operand<'_>,
    make: impl FnOnce(StrideShape<IxDyn>, *mut T) -> ArrayBase<S, IxDyn, S::Elem>,
) -> Result<ArrayBase<S, IxDyn, S::Elem>> {
    check_dtype(elements.dtype(), T::DTYPE)?;
    elements.place().check_host()?;
    let (shape, strides) = (elements.layout().shape(), elements.layout().strides());
    if shape.contains(&0) {
        return Ok(make(IxDyn(shape).into(), elements.first().cast()));
    }
    let backwards = || (0..shape.len()).filter(|&axis| strides[axis] < 0);
    let lowest = backwards().map(|axis| (shape[axis] as isize - 1) * strides[axis]).sum();
    let steps: Vec<_> = strides.iter().map(|stride| stride.unsigned_abs()).collect();
    let first = elements.first().cast::<T>().wrapping_offset(lowest);
    let mut view = make(IxDyn(shape).strides(IxDyn(&steps)), first);
    backwards().for_each(|axis| view.invert_axis(Axis(axis)));
    Ok(view)
}

/// Needs the `ndarray` feature.
impl HostArray {
    /// An `ndarray` view of the elements, whatever their layout.
    ///
    /// # Errors
    /// If they are not of type `T`.
    pub fn as_ndarray<T: Element>(&self) -> Result<ArrayViewD<'_, T>> {
        // SAFETY: the elements are borrowed for as long as the view lives, and it only reads.
        view_of::<T, _>(self.into(), |shape, first| unsafe {
            ArrayViewD::from_shape_ptr(shape, first)
        })
    }

    /// An `ndarray` array. It gets the memory if that is a whole `Vec` in either order, with no
    /// other owner, and otherwise a copy.
    ///
    /// # Errors
    /// If the elements are not of type `T`.
    pub fn into_ndarray<T: Element>(self) -> Result<ArrayD<T>> {
        check_dtype(self.dtype(), T::DTYPE)?;
        let is_by_columns =
            !self.layout.is_contiguous(Order::C) && self.layout.is_contiguous(Order::F);
        let shape = IxDyn(self.shape()).set_f(is_by_columns);
        let layout = if is_by_columns { self.layout.transpose() } else { self.layout };
        let values = Self { buffer: self.buffer, layout }.into_vec()?;
        Ok(Array::from_shape_vec(shape, values).expect("there is a value for each element"))
    }
}

/// Needs the `ndarray` feature.
impl<'a> HostArrayMut<'a> {
    /// An `ndarray` view that writes through.
    ///
    /// # Errors
    /// If the elements are not of type `T`.
    pub fn into_ndarray_mut<T: Element>(mut self) -> Result<ArrayViewMutD<'a, T>> {
        // SAFETY: the elements are ours alone for `'a`, and none is named twice.
        let make = |shape, first| unsafe { ArrayViewMutD::from_shape_ptr(shape, first) };
        view_of::<T, _>(self.target().operand(), make)
    }
}

/// Adopts the memory, whatever the layout. It fails only above [`MAX_RANK`](nd_core::MAX_RANK).
/// Needs the `ndarray` feature.
impl<T: Element, D: Dimension> TryFrom<Array<T, D>> for HostArray {
    type Error = Error;

    fn try_from(array: Array<T, D>) -> Result<Self> {
        let (shape, strides) = (array.shape().to_vec(), array.strides().to_vec());
        let (values, offset) = array.into_raw_vec_and_offset();
        Self::new(Buffer::from_vec(values), Layout::strided(shape, &strides, offset.unwrap_or(0))?)
    }
}

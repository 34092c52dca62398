//! Making arrays.

use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, Element, IntoShape, Layout, Order, Result, Scalar, bail, error, with_type};

use crate::{Device, NdArray, backend};

/// # Creation
///
/// These make arrays on the processor; a [`Device`](crate::Device) can make some in its own memory.
/// Arrays are row-major unless made by a function whose name ends in `_in`, which takes the order.
/// All fail on a shape of more than [`MAX_RANK`](nd_core::MAX_RANK) axes, and on a value that the
/// dtype cannot hold (see [`Scalar::to`]).
impl NdArray {
    /// An array of zeros.
    ///
    /// ```
    /// # use {nd_core::DType, nd_ops::{NdArray, array}};
    /// assert_eq!(NdArray::zeros([1, 2], DType::U8)?, array![[0u8, 0]]);
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    #[doc(alias("create", "createUninitialized"))]
    #[doc(alias = "createUninitializedDetached")]
    pub fn zeros(shape: impl IntoShape, dtype: DType) -> Result<Self> {
        Self::zeros_in(shape, dtype, Order::C)
    }

    /// As [`zeros`](Self::zeros), laid out in `order`.
    pub fn zeros_in(shape: impl IntoShape, dtype: DType, order: Order) -> Result<Self> {
        let layout = Layout::dense(shape, order)?;
        HostArray::new(Buffer::zeros(layout.len(), dtype)?, layout).map(Self)
    }

    /// An array of ones.
    pub fn ones(shape: impl IntoShape, dtype: DType) -> Result<Self> {
        Self::full(shape, 1, dtype)
    }

    /// Zeros of this array's shape and dtype, on its device.
    #[doc(alias = "zerosLike", alias = "like", alias = "ulike")]
    pub fn zeros_like(&self) -> Result<Self> {
        self.device().zeros(self.shape(), self.dtype())
    }

    /// Ones of this array's shape and dtype, on its device.
    #[doc(alias = "onesLike")]
    pub fn ones_like(&self) -> Result<Self> {
        self.device().ones(self.shape(), self.dtype())
    }

    /// An array with `value` everywhere.
    #[doc(alias = "valueArrayOf")]
    #[doc(alias = "full_like")]
    pub fn full(shape: impl IntoShape, value: impl Into<Scalar>, dtype: DType) -> Result<Self> {
        Self::full_in(shape, value, dtype, Order::C)
    }

    /// As [`full`](Self::full), laid out in `order`.
    pub fn full_in(
        shape: impl IntoShape,
        value: impl Into<Scalar>,
        dtype: DType,
        order: Order,
    ) -> Result<Self> {
        HostArray::scalar(value, dtype)?.broadcast_to(shape)?.dup_in(order).map(Self)
    }

    /// A rank-0 array, of the value's own type.
    #[inline]
    pub fn scalar<T: Element>(value: T) -> Self {
        Self(HostArray::of(value))
    }

    /// An array with no elements, of shape `[0]`, as in ND4J. It is not NumPy's uninitialised one.
    pub fn empty(dtype: DType) -> Self {
        Self::zeros(0, dtype).expect("nothing is allocated")
    }

    /// The identity matrix.
    #[doc(alias = "identity")]
    pub fn eye(size: usize, dtype: DType) -> Result<Self> {
        let mut matrix = Self::zeros([size, size], dtype)?;
        matrix.view_mut()?.into_diagonal(0)?.fill(1)?;
        Ok(matrix)
    }

    /// `start`, `start + step`, and so on, up to but without `stop`. Integers are exact.
    ///
    /// ```
    /// # use {nd_core::DType, nd_ops::{NdArray, array}};
    /// assert_eq!(NdArray::arange(5, 0, -2, DType::I32)?, array![5, 3, 1]);
    /// assert_eq!(NdArray::arange(0, 1, 0.25, DType::F64)?, array![0.0, 0.25, 0.5, 0.75]);
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the step is 0, or an argument is not finite.
    pub fn arange(
        start: impl Into<Scalar>,
        stop: impl Into<Scalar>,
        step: impl Into<Scalar>,
        dtype: DType,
    ) -> Result<Self> {
        arange([start.into(), stop.into(), step.into()], dtype).map_err(|e| e.within("arange"))
    }

    /// `count` evenly spaced values from `start` to `stop`, both included. An integer dtype takes
    /// their floors.
    ///
    /// ```
    /// # use {nd_core::DType, nd_ops::{NdArray, array}};
    /// assert_eq!(NdArray::linspace(0, 1, 3, DType::F32)?, array![0.0f32, 0.5, 1.0]);
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an end is not finite.
    pub fn linspace(
        start: impl Into<Scalar>,
        stop: impl Into<Scalar>,
        count: usize,
        dtype: DType,
    ) -> Result<Self> {
        linspace([start.into(), stop.into()], count, dtype).map_err(|e| e.within("linspace"))
    }

    /// Adopts the vector, without a copy, as the elements of `shape` in row-major order.
    ///
    /// # Errors
    /// If the element counts differ.
    #[doc(alias = "asarray")]
    pub fn from_vec<T: Element>(values: Vec<T>, shape: impl IntoShape) -> Result<Self> {
        Self::from_vec_in(values, shape, Order::C)
    }

    /// As [`from_vec`](Self::from_vec), for values that are in `order`.
    ///
    /// ```
    /// # use {nd_core::Order, nd_ops::{NdArray, array}};
    /// let by_columns = NdArray::from_vec_in(vec![1, 2, 3, 4], [2, 2], Order::F)?;
    /// assert_eq!(by_columns, array![[1, 3], [2, 4]]);
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    pub fn from_vec_in<T: Element>(
        values: Vec<T>,
        shape: impl IntoShape,
        order: Order,
    ) -> Result<Self> {
        HostArray::from_buffer(Buffer::from_vec(values), shape, order).map(Self)
    }

    /// Copies the values, as the elements of `shape` in row-major order.
    ///
    /// # Errors
    /// If the element counts differ.
    #[doc(alias = "frombuffer")]
    pub fn from_slice<T: Element>(values: &[T], shape: impl IntoShape) -> Result<Self> {
        HostArray::from_buffer(Buffer::from_slice(values)?, shape, Order::C).map(Self)
    }

    /// An array of strings, given in row-major order.
    ///
    /// # Errors
    /// If the element counts differ.
    pub fn from_strings(
        strings: impl IntoIterator<Item = impl Into<String>>,
        shape: impl IntoShape,
    ) -> Result<Self> {
        HostArray::from_buffer(Buffer::from_strings(strings), shape, Order::C).map(Self)
    }
}

/// A vector that adopts the `Vec`'s memory.
impl<T: Element> From<Vec<T>> for NdArray {
    fn from(values: Vec<T>) -> Self {
        Buffer::from_vec(values).into()
    }
}

/// A vector of the values.
impl<T: Element> FromIterator<T> for NdArray {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

/// A vector that shares the buffer's memory.
impl From<Buffer> for NdArray {
    fn from(buffer: Buffer) -> Self {
        Self(buffer.into())
    }
}

fn arange(arguments: [Scalar; 3], dtype: DType) -> Result<NdArray> {
    let [start, stop, step] = arguments.map(Scalar::to_f64);
    if step == 0.0 || ![start, stop, step].iter().all(|value| value.is_finite()) {
        let [start, stop, step] = arguments;
        bail!(Value, "cannot count from {start} to {stop} in steps of {step}");
    }
    if let [Scalar::Int(start), Scalar::Int(stop), Scalar::Int(step)] = arguments {
        let span = stop.saturating_sub(start).saturating_mul(step.signum()).max(0);
        let count = span.unsigned_abs().div_ceil(step.unsigned_abs());
        let count = count.try_into().unwrap_or(usize::MAX);
        return evenly(count, dtype, Scalar::Int(step), |i| Scalar::Int(start + i as i128 * step));
    }
    let count = ((stop - start) / step).ceil() as usize;
    evenly(count, dtype, Scalar::Float(step), |i| Scalar::Float(start + i as f64 * step))
}

fn linspace(ends: [Scalar; 2], count: usize, dtype: DType) -> Result<NdArray> {
    let gaps = count.saturating_sub(1).max(1);
    if let ([Scalar::Int(start), Scalar::Int(stop)], true) = (ends, dtype.is_integer()) {
        let span = stop.saturating_sub(start);
        let nth = |i| start + span.saturating_mul(i as i128).div_euclid(gaps as i128);
        return sequence(count, dtype, |i| Scalar::Int(nth(i)));
    }
    let [start, stop] = ends.map(Scalar::to_f64);
    if !(start.is_finite() && stop.is_finite()) {
        bail!(Value, "the ends must be finite, not {start:?} and {stop:?}");
    }
    // Ends whose difference overflows are halved, which is exact for numbers that large.
    let scale = if (stop - start).is_finite() { 1.0 } else { 2.0 };
    let step = (stop / scale - start / scale) / gaps as f64;
    let nth = |i| {
        let value = match step.is_normal() {
            _ if i == gaps => stop,
            true => (start / scale + i as f64 * step) * scale,
            // A subnormal step has lost digits, or all of them.
            false => start + i as f64 / gaps as f64 * (stop - start),
        };
        Scalar::Float(if dtype.is_float() { value } else { value.floor() })
    };
    match scale == 1.0 && step.is_normal() {
        true => evenly(count, dtype, Scalar::Float(step), nth),
        false => sequence(count, dtype, nth),
    }
}

/// As [`sequence`], for values that are `step` apart but for the last. If both ends fit, so do all.
fn evenly(
    count: usize,
    dtype: DType,
    step: Scalar,
    nth: impl Fn(usize) -> Scalar,
) -> Result<NdArray> {
    const LEAST_COUNT: usize = 64;
    let wide = if matches!(step, Scalar::Int(_)) { DType::I64 } else { DType::F64 };
    let fits = |i| nth(i).fits(dtype) && nth(i).fits(wide);
    let keeps_values = dtype.is_float() || (dtype.is_integer() && wide == DType::I64);
    if count < LEAST_COUNT || !keeps_values || !fits(0) || !fits(count - 1) {
        return sequence(count, dtype, nth);
    }
    let is_direct = matches!(dtype, DType::F64 | DType::F32 | DType::I32);
    let mut values = Device::CPU.for_overwrite(count, if is_direct { dtype } else { wide })?;
    backend::host::sequence(nth(0), step, values.0.view_mut()?)?;
    values.view_mut()?.set([count - 1], nth(count - 1))?;
    values.cast(dtype)
}

fn sequence(count: usize, dtype: DType, nth: impl Fn(usize) -> Scalar) -> Result<NdArray> {
    let mut buffer = Buffer::for_overwrite(count, dtype)?;
    with_type!(element, dtype, T => {
        for (i, element) in buffer.as_slice_mut::<T>()?.iter_mut().enumerate() {
            *element = nth(i).to()?;
        }
    }, else return Err(error!(DType, "not defined for strings")));
    Ok(buffer.into())
}

//! ND4J's codecs and gradient encodings. NumPy's memory is never written, so what changes an array
//! gives the new one.

use nd4rs::codec::{self, Bitmap, Codecs, CompressedArray, Threshold};
use nd4rs::{Buffer, DType, Layout, Order};
use numpy::PyArrayDescr;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::array::{Array, dtype_of};
use crate::call::call;

/// The codec's own name, the payload, and whether that is column-major.
#[pyfunction]
pub fn compress(py: Python<'_>, array: Array, name: &str) -> PyResult<(String, Vec<u8>, bool)> {
    call(py, || {
        let packed = CompressedArray::compress(&array.0, codec::find(name)?)?;
        Ok((packed.codec().into(), packed.payload().into(), packed.order() == Order::F))
    })
}

#[pyfunction]
pub fn decompress(
    name: &str,
    payload: &[u8],
    shape: Vec<usize>,
    dtype: &Bound<'_, PyArrayDescr>,
    is_column_major: bool,
    most_bytes: Option<u64>,
) -> PyResult<Array> {
    let (py, order) = (dtype.py(), if is_column_major { Order::F } else { Order::C });
    let dtype: DType =
        dtype_of(dtype)?.ok_or_else(|| PyTypeError::new_err("no codec takes this dtype"))?;
    call(py, || {
        let (payload, layout) = (Buffer::from_slice(payload)?, Layout::dense(shape, order)?);
        let packed = CompressedArray::from_parts(name, payload, layout, dtype)?;
        let array = packed.decompress_with(&Codecs::default(), most_bytes.unwrap_or(u64::MAX))?;
        Ok(Array(array.into()))
    })
}

/// The words and the residual.
#[pyfunction]
pub fn encode_threshold(
    py: Python<'_>,
    mut gradient: Array,
    threshold: f32,
    cap: Option<usize>,
) -> PyResult<(Array, Array)> {
    call(py, move || {
        let encoder = cap.into_iter().fold(Threshold::new(threshold)?, Threshold::cap);
        Ok((Array(encoder.encode(gradient.0.view_mut()?)?.into()), gradient))
    })
}

/// The words and the residual.
#[pyfunction]
pub fn encode_bitmap(
    py: Python<'_>,
    mut gradient: Array,
    threshold: f32,
) -> PyResult<(Array, Array)> {
    call(py, move || {
        let (words, _) = Bitmap::new(threshold)?.encode(gradient.0.view_mut()?)?;
        Ok((Array(words.into()), gradient))
    })
}

#[pyfunction]
pub fn decode(py: Python<'_>, words: Array, mut target: Array) -> PyResult<Array> {
    call(py, move || codec::decode_into(&words.0, target.0.view_mut()?).map(|()| target))
}

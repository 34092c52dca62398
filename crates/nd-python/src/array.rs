//! NumPy's arrays as ours and ours as NumPy's, without a copy where the layout allows.

use std::ffi::c_int;
use std::ptr::{self, NonNull};

use nd4rs::{Buffer, DType, HostArray, Layout, NdArray, Order};
use numpy::npyffi::{self, NPY_ARRAY_WRITEABLE, NpyTypes, PY_ARRAY_API};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::call::exception;

/// The dtypes of fixed width, each with NumPy's name for it.
const DTYPES: [(DType, &str); 13] = [
    (DType::F32, "float32"),
    (DType::F64, "float64"),
    (DType::I64, "int64"),
    (DType::U8, "uint8"),
    (DType::I32, "int32"),
    (DType::F16, "float16"),
    (DType::I8, "int8"),
    (DType::I16, "int16"),
    (DType::U16, "uint16"),
    (DType::U32, "uint32"),
    (DType::U64, "uint64"),
    (DType::Bool, "bool"),
    (DType::BF16, "bfloat16"),
];

/// An array on its way to or from Python.
///
/// One that comes from there may still be in NumPy's memory, which Python can change later. So
/// whatever outlives the call takes a copy.
pub struct Array(pub NdArray);

/// Keeps the memory of a NumPy array alive, as its base.
#[pyclass(module = "nd4rs._native")]
struct Memory(Buffer);

/// NumPy's form of a dtype.
pub fn descriptor(py: Python<'_>, dtype: DType) -> PyResult<Bound<'_, PyArrayDescr>> {
    static KNOWN: [PyOnceLock<Py<PyArrayDescr>>; 13] = [const { PyOnceLock::new() }; 13];
    let Some(index) = DTYPES.iter().position(|it| it.0 == dtype) else {
        return PyArrayDescr::new(py, "T");
    };
    let make = || {
        // NumPy knows bfloat16 only once that has been imported.
        (dtype == DType::BF16).then(|| py.import("ml_dtypes")).transpose()?;
        PyArrayDescr::new(py, DTYPES[index].1).map(Bound::unbind)
    };
    Ok(KNOWN[index].get_or_try_init(py, make)?.bind(py).clone())
}

/// Our dtype for one of NumPy's, if that is of fixed width and in this processor's byte order.
pub fn dtype_of(given: &Bound<'_, PyArrayDescr>) -> PyResult<Option<DType>> {
    let is_builtin = b"fiub".contains(&given.kind());
    for (dtype, _) in DTYPES.into_iter().filter(|it| (it.0 != DType::BF16) == is_builtin) {
        if dtype.size() == given.itemsize() && descriptor(given.py(), dtype)?.is_equiv_to(given) {
            return Ok(Some(dtype));
        }
    }
    Ok(None)
}

/// The array in NumPy's own memory, if ours can have its dtype and its layout.
fn borrow(array: &Bound<'_, PyUntypedArray>) -> PyResult<Option<HostArray>> {
    let Some(dtype) = dtype_of(&array.dtype())? else { return Ok(None) };
    let (shape, size) = (array.shape(), dtype.size() as isize);
    if array.is_empty() {
        return HostArray::zeros(shape, dtype).map(Some).map_err(exception);
    } else if !array.is_aligned() || array.strides().iter().any(|stride| stride % size != 0) {
        return Ok(None);
    }
    let strides = Vec::from_iter(array.strides().iter().map(|stride| stride / size));
    let reach = |(&len, &stride): (&usize, &isize)| (len - 1) * stride.min(0).unsigned_abs();
    let offset = shape.iter().zip(&strides).map(reach).sum();
    let layout = Layout::strided(shape, &strides, offset).map_err(exception)?;
    // SAFETY: the elements of a NumPy array lie in one allocation, from `offset` elements before the
    // first on. The reference keeps that alive, and makes NumPy refuse to resize it. The docs tell
    // users not to change an array while a call reads it.
    let bytes = unsafe {
        let start = (*npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr()))
            .data
            .cast::<u8>()
            .sub(offset * dtype.size());
        let len = layout.extent() * dtype.size();
        let bytes = NonNull::slice_from_raw_parts(NonNull::new_unchecked(start), len);
        Buffer::from_foreign(bytes, array.clone().unbind())
    };
    let borrowed = match dtype {
        // NumPy lets a bool be any byte.
        DType::Bool => HostArray::new(bytes, layout).and_then(|bytes| bytes.cast(dtype)),
        _ => bytes.reinterpret(dtype).and_then(|buffer| HostArray::new(buffer, layout)),
    };
    borrowed.map(Some).map_err(exception)
}

impl FromPyObject<'_, '_> for Array {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if let Ok(array) = object.cast_exact::<PyUntypedArray>()
            && let Some(borrowed) = borrow(&array)?
        {
            return Ok(Self(borrowed.into()));
        }
        let plain = object.py().import("nd4rs._arrays")?.call_method1("plain", (&*object,))?;
        let plain = plain.cast_into::<PyUntypedArray>()?;
        if let Some(borrowed) = borrow(&plain)? {
            return Ok(Self(borrowed.into()));
        }
        let strings: Vec<String> =
            plain.call_method0("ravel")?.call_method0("tolist")?.extract()?;
        let strings =
            HostArray::from_buffer(Buffer::from_strings(strings), plain.shape(), Order::C);
        Ok(Self(strings.map_err(exception)?.into()))
    }
}

/// A writable array, which is a copy only if something else shares the memory.
impl<'py> IntoPyObject<'py> for Array {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let mut array = HostArray::from(self.0);
        if array.dtype() != DType::Utf8 {
            array.view_mut().map_err(exception)?;
        }
        lend(py, array, NPY_ARRAY_WRITEABLE)
    }
}

/// A read-only array in the same memory.
pub fn view(py: Python<'_>, array: HostArray) -> PyResult<Bound<'_, PyAny>> {
    lend(py, array, 0)
}

/// The `flags` may allow writing only if nothing else can see the memory.
fn lend(py: Python<'_>, array: HostArray, flags: c_int) -> PyResult<Bound<'_, PyAny>> {
    let dtype = descriptor(py, array.dtype())?;
    if let Ok(strings) = array.strings() {
        let flat = py.import("numpy")?.call_method1("array", (Vec::from_iter(strings), dtype))?;
        return flat.call_method1("reshape", (array.shape(),));
    }
    let size = array.dtype().size();
    let (buffer, layout) = array.into_parts().map_err(exception)?;
    let mut shape = Vec::from_iter(layout.shape().iter().map(|&len| len as isize));
    let mut strides =
        Vec::from_iter(layout.strides().iter().map(|it| it.wrapping_mul(size as isize)));
    // A few bytes lie in the buffer itself, so the pointer is taken once that has its last place.
    let base = Bound::new(py, Memory(buffer))?;
    let first = base.borrow_mut().0.as_mut_ptr().as_ptr().wrapping_add(layout.offset() * size);
    // SAFETY: the layout names only positions within the buffer, which `base` keeps and never touches
    // again. NumPy copies the shape and the strides, and takes over the references to the dtype and
    // the base.
    unsafe {
        let made = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            npyffi::get_type_object(py, NpyTypes::PyArray_Type),
            dtype.into_dtype_ptr(),
            shape.len() as _,
            shape.as_mut_ptr(),
            strides.as_mut_ptr(),
            first.cast(),
            flags,
            ptr::null_mut(),
        );
        let made = Bound::from_owned_ptr_or_err(py, made)?;
        match PY_ARRAY_API.PyArray_SetBaseObject(py, made.as_ptr().cast(), base.into_ptr()) {
            0 => Ok(made),
            _ => Err(PyErr::fetch(py)),
        }
    }
}

/// Arrays with their names, on their way to Python.
pub fn named(arrays: Vec<(String, impl Into<NdArray>)>) -> Vec<(String, Array)> {
    arrays.into_iter().map(|(name, array)| (name, Array(array.into()))).collect()
}

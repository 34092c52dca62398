//! Level 1. An array of any shape is the vector of its elements in row-major order.

use nd_buffer::internal::Operand;
use nd_buffer::{HostArray, HostArrayMut};
use nd_core::internal::LoopNest;
use nd_core::{DType, Layout, Result};

use super::{call, pointer, scalar};
use crate::{Gpu, map};

/// Elements that lie evenly apart, forwards.
struct Vector {
    address: usize,
    step: i64,
    /// Holds them, if the array's own do not lie so.
    copy: Option<HostArray>,
}

fn even_step(layout: &Layout) -> Option<i64> {
    let axes = layout.shape().iter().zip(layout.strides()).map(|(&len, &step)| (len, [step]));
    match *LoopNest::logical(axes).loops() {
        [] => Some(1),
        [only] if only.steps[0] > 0 => Some(only.steps[0] as i64),
        _ => None,
    }
}

impl Vector {
    fn new(gpu: &Gpu, x: &HostArray, dtype: DType) -> Result<Self> {
        if let Some(step) =
            even_step(x.layout()).filter(|_| x.dtype() == dtype && x.place() == gpu.place())
        {
            return Ok(Self { address: Operand::from(x).address(), step, copy: None });
        }
        let copy = gpu.array(x.shape(), dtype)?;
        map::assign(x, (&copy).into())?;
        Ok(Self { address: Operand::from(&copy).address(), step: 1, copy: Some(copy) })
    }

    fn pointer<T>(&self) -> *mut T {
        pointer(self.address)
    }
}

/// Lets `write` update the elements of `x`.
fn written(mut x: HostArrayMut<'_>, write: impl FnOnce(&Gpu, &Vector) -> Result<()>) -> Result<()> {
    let gpu = Gpu::of(x.target().operand(), [])?;
    let vector = Vector::new(gpu, &x, x.dtype())?;
    write(gpu, &vector)?;
    vector.copy.map_or(Ok(()), |copy| x.assign(&copy))
}

/// Calls a routine that takes vectors and gives a number, which waits for the GPU.
macro_rules! measure {
    ($gpu:expr, $dtype:expr, $single:ident | $double:ident, $len:expr, $($x:ident),+) => {{
        $(let $x = Vector::new($gpu, $x, $dtype)?;)+
        // Waiting in cuBLAS would hold its handle, and so hold up the products of other threads.
        $gpu.context.synchronize()?;
        let mut results = (0f32, 0f64);
        let result: *mut u8 = if $dtype == DType::F32 { (&raw mut results.0).cast() } else { (&raw mut results.1).cast() };
        call!($gpu, $dtype, T, $single | $double, $len, $($x.pointer(), $x.step,)+ result.cast())?;
        Ok(if $dtype == DType::F32 { results.0.into() } else { results.1 })
    }};
}

/// The sum of the magnitudes.
pub fn asum(x: &HostArray, dtype: DType) -> Result<f64> {
    let (gpu, len) = (Gpu::of(x.into(), [])?, x.len() as i64);
    measure!(gpu, dtype, cublasSasum_v2_64 | cublasDasum_v2_64, len, x)
}

/// The Euclidean norm.
pub fn nrm2(x: &HostArray, dtype: DType) -> Result<f64> {
    let (gpu, len) = (Gpu::of(x.into(), [])?, x.len() as i64);
    measure!(gpu, dtype, cublasSnrm2_v2_64 | cublasDnrm2_v2_64, len, x)
}

/// The sum of the products.
pub fn dot(x: &HostArray, y: &HostArray, dtype: DType) -> Result<f64> {
    let (gpu, len) = (Gpu::of(if x.is_number() { y } else { x }.into(), [])?, common_len(x, y));
    measure!(gpu, dtype, cublasSdot_v2_64 | cublasDdot_v2_64, len, x, y)
}

fn common_len(x: &HostArray, y: &HostArray) -> i64 {
    assert_eq!(x.len(), y.len());
    x.len() as i64
}

/// `x *= alpha`.
pub fn scal(alpha: f64, x: HostArrayMut<'_>) -> Result<()> {
    let (len, dtype) = (x.len() as i64, x.dtype());
    written(x, |gpu, x| {
        call!(
            gpu,
            dtype,
            T,
            cublasSscal_v2_64 | cublasDscal_v2_64,
            len,
            scalar(&(alpha as T)),
            x.pointer(),
            x.step
        )
    })
}

/// `y += alpha x`.
pub fn axpy(alpha: f64, x: &HostArray, y: HostArrayMut<'_>) -> Result<()> {
    let (len, dtype) = (common_len(x, &y), y.dtype());
    written(y, |gpu, y| {
        let x = Vector::new(gpu, x, dtype)?;
        call! { gpu, dtype, T, cublasSaxpy_v2_64 | cublasDaxpy_v2_64, len, scalar(&(alpha as T)), x.pointer(), x.step, y.pointer(), y.step }
    })
}

/// Rotates each pair of elements.
pub fn rot(x: HostArrayMut<'_>, y: HostArrayMut<'_>, cos: f64, sin: f64) -> Result<()> {
    rotm(x, y, [[cos, sin], [-sin, cos]])
}

/// Multiplies each pair of elements by the matrix with rows `h`.
pub fn rotm(x: HostArrayMut<'_>, y: HostArrayMut<'_>, h: [[f64; 2]; 2]) -> Result<()> {
    let (len, dtype) = (common_len(&x, &y), x.dtype());
    x.place().check_same(y.place())?;
    // The flag -1 says that all four follow, by columns.
    let parameters = [-1.0, h[0][0], h[1][0], h[0][1], h[1][1]];
    written(x, |gpu, x| {
        written(y, |_, y| {
            call! { gpu, dtype, T, cublasSrotm_v2_64 | cublasDrotm_v2_64, len, x.pointer(), x.step, y.pointer(), y.step,
            scalar(&parameters.map(|value| value as T)) }
        })
    })
}

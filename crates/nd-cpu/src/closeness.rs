//! Comparing floats to within a tolerance.

use nd_buffer::internal::{Body, Input, Target, map};
use nd_buffer::{HostArray, vectorized};
use nd_core::{DType, Result};

struct Tolerance {
    relative: f64,
    absolute: f64,
}

// SAFETY: `call` writes a bool for each element, and nothing else.
unsafe impl Body<3> for Tolerance {
    fn dtype_of(&self, operand: usize) -> DType {
        if operand == 0 { DType::Bool } else { DType::F64 }
    }

    fn picoseconds(&self) -> usize {
        100
    }

    unsafe fn call(&self, [out, a, b]: [*mut u8; 3], len: usize) {
        let Self { relative, absolute } = *self;
        vectorized!(_simd => for i in 0..len {
            // SAFETY: the caller vouches for `len` elements of each operand's dtype.
            unsafe {
                let (a, b) = (a.cast::<f64>().add(i).read(), b.cast::<f64>().add(i).read());
                let is_near = (a - b).abs() <= b.abs() * relative + absolute;
                out.add(i).write(u8::from((is_near & b.is_finite()) | (a == b)));
            }
        });
    }
}

/// Writes whether `a` equals `b`, or is within `absolute + relative |b|` of a finite `b`.
pub fn is_close(
    a: &HostArray,
    b: &HostArray,
    relative: f64,
    absolute: f64,
    out: Target<'_>,
) -> Result<()> {
    map(Tolerance { relative, absolute }, [Input::Target, Input::Array(a), Input::Array(b)], out)
}

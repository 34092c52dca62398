//! Cross products.

use nd_buffer::internal::threads_for;
use nd_buffer::{HostArray, HostArrayMut, vectorized};
use nd_core::{Result, with_type};

use crate::no_kernel;
use crate::pieces::for_each_piece;

const PIECE_LEN: usize = 3 << 13;

/// All three are row-major, of one shape that ends in 3, and all `f32` or all `f64`.
pub fn cross(a: &HostArray, b: &HostArray, mut out: HostArrayMut<'_>) -> Result<()> {
    with_type!(float, out.dtype(), T => {
        let (a, b, out) = (a.as_slice::<T>()?, b.as_slice::<T>()?, out.as_slice_mut::<T>()?);
        let threads = threads_for(size_of_val(out) / 12);
        for_each_piece(out.chunks_mut(PIECE_LEN), threads, |piece, out| {
            let [a, b] = [a, b].map(|x| x[piece * PIECE_LEN..].as_chunks::<3>().0);
            vectorized!(_simd => for ((out, &[a, b, c]), &[x, y, z]) in out.as_chunks_mut().0.iter_mut().zip(a).zip(b) {
                *out = [b * z - c * y, c * x - a * z, a * y - b * x];
            });
        });
        Ok(())
    }, else Err(no_kernel(out.dtype())))
}

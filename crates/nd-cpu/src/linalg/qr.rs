//! Householder QR.

use faer::prelude::*;
use nd_buffer::HostArray;
use nd_core::Result;

use super::householder::{Reflectors, triangularize};
use super::matrix::{Float, largest, scale, slice_of};
use super::stack::for_each_matrix;
use super::with_float;

/// Spends `a`, and writes as many columns of `q` and rows of `r` as they have. If `r` has fewer rows
/// than the diagonal is long, only so many columns are reflected into a triangle.
pub fn qr(a: &mut HostArray, q: &mut HostArray, r: &mut HostArray) -> Result<()> {
    with_float!(a, T => for_each_matrix::<T, 3>([a, q, r], 4, |[mut a, q, mut r], _| {
        // Scaling a column of `a` scales that of `r`, and leaves `q` as it is.
        let columns = a.rb_mut().col_iter_mut().map(slice_of).enumerate();
        let factors: Vec<_> = columns.filter_map(|(j, col)| Some((j, rescale(col)?))).collect();
        let taus = decompose(a.rb_mut(), r.rb_mut())?;
        for (j, factor) in factors {
            scale(slice_of(r.rb_mut().col_mut(j)), factor.recip());
        }
        if q.ncols() == 0 {
            return Ok(());
        }
        Reflectors { vectors: a.rb(), taus: &taus }.write(q)
    }))
}

/// Writes `r`, leaves the vectors of the reflections in `a`, and returns their factors.
pub(super) fn decompose<T: Float>(mut a: MatMut<'_, T>, r: MatMut<'_, T>) -> Result<Vec<T>> {
    let mut taus = vec![T::ZERO; r.nrows().min(a.ncols())];
    triangularize(a.rb_mut(), &mut taus)?;
    for (j, (to, from)) in r.col_iter_mut().zip(a.col_iter_mut()).enumerate() {
        let (upper, lower) = slice_of(to).split_at_mut(taus.len().min(j + 1));
        upper.copy_from_slice(&slice_of(from)[..upper.len()]);
        lower.fill(T::ZERO);
    }
    Ok(taus)
}

/// Multiplies a column that is near an end of the range by a power of two, which it returns. A large
/// one shrinks only as far as its sums need, so that its small elements keep their digits.
fn rescale<T: Float>(column: &mut [T]) -> Option<T> {
    let (most, least) = (largest(column).cast::<f64>(), T::MIN_NORMAL.cast::<f64>());
    let factor = match most {
        _ if most == 0.0 || !most.is_finite() => return None,
        _ if most < least.sqrt() => T::of(least.sqrt().recip()),
        _ if most * least > 2f64.powi(-26) => T::of(2f64.powi(-32)),
        _ => return None,
    };
    scale(column, factor);
    Some(factor)
}

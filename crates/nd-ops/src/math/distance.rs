//! How alike two arrays are.

use nd_core::internal::ReduceOp::{Norm1, Norm2, Sum};
use nd_core::{Axes, DType, Result};

use super::real_op;
use crate::NdArray;
use crate::array::rescale::{are_finite_from, has_extreme, rescaled};
use crate::debug::op;

/// The sum of the products over `axes`, in the dtype that [`NdArray::sum`] gives.
///
/// ```
/// # use nd_ops::{array, math};
/// let (a, b) = (array![[3.0, 4.0], [1.0, 0.0]], array![0.0, 1.0]);
/// assert_eq!(math::dot(&a, &b, -1)?, array![4.0, 0.0]);
/// assert_eq!(math::cosine_similarity(&a, &b, -1)?, array![0.8, 0.0]);
/// assert_eq!(math::manhattan_distance(&a, &b, ..)?.item::<f64>()?, 8.0);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[doc(alias("vecdot", "vdot", "inner"))]
pub fn dot(a: &NdArray, b: &NdArray, axes: impl Axes) -> Result<NdArray> {
    if a.dtype().is_float() || b.dtype().is_float() {
        return real_op("dot", [a, b], axes, |[a, b], axes| (a.lazy() * b).reduce(Sum, axes));
    }
    op("dot", &[a, b], || {
        let wide = Sum.result_dtype(a.dtype().promote(b.dtype())?)?;
        a.cast(wide)?.try_mul(b)?.sum(axes)
    })
}

/// The square root of [`squared_distance`].
#[doc(alias = "euclideanDistance", alias = "distance2")]
pub fn euclidean_distance(a: &NdArray, b: &NdArray, axes: impl Axes) -> Result<NdArray> {
    real_op("euclidean_distance", [a, b], axes, |[a, b], axes| (a.lazy() - b).reduce(Norm2, axes))
}

/// The sum of the squared differences.
#[doc(alias = "squaredDistance")]
pub fn squared_distance(a: &NdArray, b: &NdArray, axes: impl Axes) -> Result<NdArray> {
    real_op("squared_distance", [a, b], axes, |[a, b], axes| {
        (a.lazy() - b).square().reduce(Sum, axes)
    })
}

/// The sum of the absolute differences.
#[doc(alias = "manhattanDistance", alias = "distance1")]
pub fn manhattan_distance(a: &NdArray, b: &NdArray, axes: impl Axes) -> Result<NdArray> {
    real_op("manhattan_distance", [a, b], axes, |[a, b], axes| (a.lazy() - b).reduce(Norm1, axes))
}

/// The cosine of the angle between the two, or NaN if either is all zeros.
#[doc(alias = "cosineSimilarity", alias = "cosineSim")]
pub fn cosine_similarity(a: &NdArray, b: &NdArray, axes: impl Axes) -> Result<NdArray> {
    real_op("cosine_similarity", [a, b], axes, |mut pair, axes| {
        let mut norms = [pair[0].norm2(axes)?, pair[1].norm2(axes)?];
        for (x, norm) in pair.iter_mut().zip(&mut norms) {
            if has_extreme(norm)? {
                *x = rescaled(x, axes)?.0;
                *norm = x.norm2(axes)?;
            }
        }
        (dot(&pair[0], &pair[1], axes)?.lazy() / &norms[0] / &norms[1]).eval()
    })
}

/// 1 less the [`cosine_similarity`].
#[doc(alias = "cosineDistance")]
pub fn cosine_distance(a: &NdArray, b: &NdArray, axes: impl Axes) -> Result<NdArray> {
    real_op("cosine_distance", [a, b], axes, |[a, b], axes| {
        (1.0 - cosine_similarity(&a, &b, axes)?.lazy()).eval()
    })
}

/// The share of the elements that differ. It takes strings too.
#[doc(alias = "hammingDistance")]
pub fn hamming_distance(a: &NdArray, b: &NdArray, axes: impl Axes) -> Result<NdArray> {
    op("hamming_distance", &[a, b], || {
        let dtype = super::real_dtype(&[a, b], DType::F64).unwrap_or(DType::F64);
        a.not_equal(b)?.mean(axes)?.cast(dtype)
    })
}

/// 1 less the sum of each pair's minimum over the sum of each pair's maximum.
#[doc(alias = "jaccardDistance")]
pub fn jaccard_distance(a: &NdArray, b: &NdArray, axes: impl Axes) -> Result<NdArray> {
    real_op("jaccard_distance", [a, b], axes, |[a, b], axes| {
        let mut sums = [a.minimum(&b)?.sum(axes)?, a.maximum(&b)?.sum(axes)?];
        if !(are_finite_from(0.0, &sums[0])? && are_finite_from(0.0, &sums[1])?) {
            // Means have the same ratio, and do not overflow.
            sums = [a.minimum(&b)?.mean(axes)?, a.maximum(&b)?.mean(axes)?];
        }
        (1.0 - sums[0].lazy() / &sums[1]).eval()
    })
}

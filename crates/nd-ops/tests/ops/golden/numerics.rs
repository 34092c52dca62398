use nd_core::Result;
use nd_ops::{NdArray, Percentile, einsum, math};

use crate::checker::{Case, check};

pub fn call(case: &Case, inputs: &[NdArray]) -> Result<Vec<NdArray>> {
    let (a, b) = (&inputs[0], inputs.get(1).unwrap_or(&inputs[0]));
    let axes = || case.arg::<Vec<isize>>("axes");
    let both = |pair: Result<(NdArray, NdArray)>| pair.map(|pair| vec![pair.0, pair.1]);
    let result = match &*case.op {
        "moments" => return both(math::moments(a, axes())),
        "moments_from_sums" => return both(math::moments_from_sums(4.0, a, b, 1.0)),
        "list_diff" => return both(math::list_diff(a, b)),
        "unique" => return both(math::unique(a)),
        "abs_mean" => math::mean_abs(a, axes()),
        "abs_min" => math::min_abs(a, axes()),
        "squared_norm" => math::squared_norm(a, axes()),
        "log_sum_exp" => math::log_sum_exp(a, axes()),
        "zero_fraction" => math::zero_fraction(a, axes()),
        "count_zero" => math::count_zero(a, axes()),
        "count_nonzero" => math::count_nonzero(a, axes()),
        "standardize" => math::standardize(a, axes()),
        "clip_by_norm" => math::clip_by_norm(a, 2.0, axes()),
        "clip_by_average_norm" => math::clip_by_average_norm(a, 2.0, axes()),
        "entropy" => math::entropy(a, axes()),
        "shannon_entropy" => math::shannon_entropy(a, axes()),
        "log_entropy" => math::log_entropy(a, axes()),
        "median" => a.median(axes()),
        "percentile_30_inclusive" => a.percentile(30.0, Percentile::Inclusive, axes()),
        "percentile_30_exclusive" => a.percentile(30.0, Percentile::Exclusive, axes()),
        "dot" => math::dot(a, b, axes()),
        "euclidean_distance" => math::euclidean_distance(a, b, axes()),
        "squared_distance" => math::squared_distance(a, b, axes()),
        "manhattan_distance" => math::manhattan_distance(a, b, axes()),
        "cosine_similarity" => math::cosine_similarity(a, b, axes()),
        "cosine_distance" => math::cosine_distance(a, b, axes()),
        "hamming_distance" => math::hamming_distance(a, b, axes()),
        "jaccard_distance" => math::jaccard_distance(a, b, axes()),
        "argmax_abs" => math::argmax_abs(a, axes()),
        "argmin_abs" => math::argmin_abs(a, axes()),
        "first_index" => math::first_index(a, axes()),
        "last_index" => math::last_index(a, axes()),
        "is_max" => math::is_max(a, axes()),
        "is_in" => math::is_in(a, b),
        "search_sorted" => math::search_sorted(a, b),
        "is_non_decreasing" => math::is_non_decreasing(a).map(NdArray::scalar),
        "is_strictly_increasing" => math::is_strictly_increasing(a).map(NdArray::scalar),
        "cube" => math::cube(a),
        "rational_tanh" => math::rational_tanh(a),
        "rectified_tanh" => math::rectified_tanh(a),
        "ieee_remainder" => math::ieee_remainder(a, b),
        "squared_difference" => math::squared_difference(a, b),
        "step" => math::step(a, 1),
        "replace_nan" => math::replace_nan(a, 5),
        "clip" => a.clip(1, b),
        "cross" => math::cross(a, b),
        "trace" => math::trace(a),
        "merge_sum" => math::merge_sum(inputs),
        "merge_mean" => math::merge_mean(inputs),
        "merge_max" => math::merge_max(inputs),
        "merge_argmax" => math::merge_argmax(inputs),
        "confusion_matrix" => math::confusion_matrix(a, b, case.arg("classes"), inputs.get(2)),
        "einsum" => einsum(&case.arg::<String>("equation"), inputs),
        "outer" => a.outer(b),
        "tensordot" => {
            let [own, other] = case.arg::<[Vec<isize>; 2]>("axes");
            a.tensordot(b, own, other)
        }
        op => unreachable!("{op}"),
    };
    Ok(vec![result?])
}

#[test]
fn functions() {
    check("numerics", call);
}

use nd_core::Result;
use nd_ops::base::Segment;
use nd_ops::{NdArray, base, bitwise};

use crate::checker::{Case, check};

pub fn call(case: &Case, inputs: &[NdArray]) -> Result<Vec<NdArray>> {
    let (a, b, axes) = (&inputs[0], inputs.last().unwrap(), || case.arg::<Vec<isize>>("axes"));
    let result = match &*case.op {
        "dynamic_partition" => return base::dynamic_partition(a, b, case.arg("count")),
        "dynamic_stitch" => base::dynamic_stitch(
            &inputs.chunks(2).map(|pair| (&pair[0], &pair[1])).collect::<Vec<_>>(),
        ),
        "one_hot" => base::one_hot(a, case.arg("depth"), case.dtype()),
        "sequence_mask" => base::sequence_mask(a, case.arg("steps")),
        "reverse_sequence" => base::reverse_sequence(a, b, axes()[0], axes()[1]),
        "invert_permutation" => base::invert_permutation(a),
        "gather_nd" => base::gather_nd(a, b),
        "sparse_to_dense" => {
            base::sparse_to_dense(a, b, case.arg::<Vec<usize>>("shape"), case.scalars("default")[0])
        }
        "segment_reduce" => {
            use Segment::*;
            let is_named = |how: &Segment| format!("{how:?}") == case.arg::<String>("how");
            let how = [Sum, Prod, Mean, SqrtN, Min, Max].into_iter().find(is_named).unwrap();
            base::segment_reduce(a, how, b, case.arg("count"))
        }
        "shift_left" => bitwise::shift_left(a, b),
        "shift_right" => bitwise::shift_right(a, b),
        "rotate_left" => bitwise::rotate_left(a, b),
        "rotate_right" => bitwise::rotate_right(a, b),
        "count_ones" => bitwise::count_ones(a),
        "bits_hamming_distance" => bitwise::hamming_distance(a, b, axes()),
        op => unreachable!("{op}"),
    };
    Ok(vec![result?])
}

#[test]
fn functions() {
    check("base", call);
}

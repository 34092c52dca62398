use nd4rs::base::Segment;
use nd4rs::prelude::*;
use nd4rs::{Scatter, base};

forms! {
    Given { mut a, b, v, w, x, ids, mask, .. },
    a.view_mut()?.set([0, 1], 7)?, |()| a => [[1, 7], [3, 4]];
    a.view_mut()?.assign(&b)?, |()| a => [[5, 6], [7, 9]];
    a.view_mut()?.fill(7)?, |()| a => [[7, 7], [7, 7]];
    a.slice_mut(s![.., 0])?.assign(&v)?, |()| a => [[3, 2], [-4, 4]];
    a.view_mut()?.assign(&v)?, |()| a => [[3, -4], [3, -4]];
    a.view_mut()?.into_diagonal(0)?.assign(&v)?, |()| a => [[3, 2], [3, -4]];
    a.greater(1)? & a.less(4)? => [[false, true], [true, false]];
    math::count_nonzero(&a.greater(1)?, ..)? => 3;
    mask.select(&a, &b)? => [[1, 6], [7, 4]];
    mask.argwhere()? => [[0, 0], [1, 1]];
    a.view_mut()?.assign_where(&mask, &b)?, |()| a => [[5, 2], [3, 9]];
    a.filter(&mask)? => [1, 4];
    math::replace_nan(&v.sqrt()?, 1e-5)? => [1.73205, 1e-05];
    a.take(&ids, 0)? => [[3, 4], [1, 2]];
    base::gather_nd(&a, &ids)? => 3;
    a.view_mut()?.scatter(Scatter::Add, &ids, &b, 0)?, |()| a => [[8, 11], [8, 10]];
    base::sparse_to_dense(&array![[2], [0]], &v, [3], 0)? => [-4, 0, 3];
    base::one_hot(&ids, 3, DType::F32)? => [[0, 1, 0], [1, 0, 0]];
    base::sequence_mask(&ids, 2)? => [[true, false], [false, false]];
    base::reverse_sequence(&a, &array![2, 1], 1, 0)? => [[2, 1], [3, 4]];
    base::invert_permutation(&array![1, 2, 0])? => [2, 0, 1];
    base::dynamic_partition(&v, &ids, 2)? => [[-4], [3]];
    base::dynamic_stitch(&[(&ids, &v)])? => [-4, 3];
    base::segment_reduce(&x, Segment::Sum, &array![0, 0, 1], None)? => [-1.25, 2.5];
    base::segment_reduce(&v, Segment::SqrtN, &ids, Some(3))? => [-4, 3, 0];
    v.sort(0)? => [-4, 3];
    w.sort_descending(0)? => [2, 1];
    v.argsort(0)? => [1, 0];
    w.argsort_descending(0)? => [1, 0];
    b.flip(0)?.sort_rows_by(1)? => [[5, 6], [7, 9]];
    b.flip(1)?.sort_columns_by(0)? => [[5, 6], [7, 9]];
    x.top_k(2, -1)? => [[2.5, 0.25], [2, 1]];
}

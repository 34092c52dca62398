use nd4rs::prelude::*;
use nd4rs::{UnaryOp, bitwise};

forms! {
    Given { mut a, mut b, v, w, n, ids, mask, .. },
    &a + &b => [[6, 8], [10, 13]];
    &a - 1 => [[0, 1], [2, 3]];
    &a * &b => [[5, 12], [21, 36]];
    a.try_div(&b)? => [[0.2, 0.333333], [0.428571, 0.444444]];
    1.0 - &a => [[0, -1], [-2, -3]];
    &b / &a => [[5, 3], [2.33333, 2.25]];
    a = 1.0 / a, |()| a => [[1, 0.5], [0.333333, 0.25]];
    a += &b, |()| a => [[6, 8], [10, 13]];
    a.slice_mut(s![0])?.mul_in_place(2)?, |()| a => [[2, 4], [3, 4]];
    b.sub_into(1, a.view_mut()?)?, |()| a => [[4, 5], [6, 8]];
    &a + &v => [[4, -2], [6, 0]];
    &v / &a => [[3, -2], [1, -1]];
    a -= &v, |()| a => [[-2, 6], [0, 8]];
    a = &v - a, |()| a => [[2, -6], [0, -8]];
    &a * v.expand_dims(1)? => [[3, 6], [-12, -16]];
    a /= v.expand_dims(1)?, |()| a => [[0.333333, 0.666667], [-0.75, -1]];
    -&a => [[-1, -2], [-3, -4]];
    a.view_mut()?.apply_in_place(UnaryOp::Neg)?, |()| a => [[-1, -2], [-3, -4]];
    &n % 3 => [-1, 2];
    a %= 3, |()| a => [[1, 2], [0, 1]];
    n.floor_mod(3)? => [2, 2];
    math::ieee_remainder(&b, &a)? => [[0, 0], [1, 1]];
    n.floor_div(2)? => [-4, 4];
    a.pow(2)? => [[1, 4], [9, 16]];
    a.maximum(&v)? => [[3, 2], [3, 4]];
    a.minimum(2)? => [[1, 2], [2, 2]];
    a.atan2(&b)? => [[0.197396, 0.321751], [0.404892, 0.418224]];
    math::squared_difference(&a, &b)? => [[16, 16], [16, 25]];
    a.clip(2, 3)? => [[2, 2], [3, 3]];
    math::merge_sum([&a, &b])? => [[6, 8], [10, 13]];
    math::merge_mean([&a, &b])? => [[3, 4], [5, 6.5]];
    math::merge_max([&v, &w])? => [3, 2];
    math::merge_argmax([&v, &w])? => [0, 1];
    math::average_and_propagate(&mut [a.view_mut()?, b.view_mut()?])?, |_| a
        => [[3, 4], [5, 6.5]];
    a.equal(2)? => [[false, true], [false, false]];
    a.not_equal(2)? => [[true, false], [true, true]];
    a.less(2)? => [[true, false], [false, false]];
    a.less_equal(2)? => [[true, true], [false, false]];
    a.greater(2)? => [[false, false], [true, true]];
    a.greater_equal(2)? => [[false, true], [true, true]];
    a.is_close(2, 0.0, 1e-5)? => [[false, true], [false, false]];
    a.all_close(&b, 1e-5, 1e-5)? => false;
    &n & 3 => [1, 0];
    &n | 3 => [-5, 11];
    &mask ^ true => [[false, true], [true, false]];
    bitwise::shift_left(&n, 1)? => [-14, 16];
    bitwise::shift_right(&n, 1)? => [-4, 4];
    bitwise::rotate_left(&n, 1)? => [-13, 16];
    bitwise::rotate_right(&n, 1)? => [-4, 4];
    bitwise::hamming_distance(&n, &ids, ..)? => 30;
}

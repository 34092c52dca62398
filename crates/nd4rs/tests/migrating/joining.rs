use nd4rs::PadMode;
use nd4rs::prelude::*;

forms! {
    Given { a, b, v, w, .. },
    NdArray::concat([&a, &b], 1)? => [[1, 2, 5, 6], [3, 4, 7, 9]];
    NdArray::stack([&v, &w], 0)? => [[3, -4], [1, 2]];
    NdArray::hstack([&v, &w])? => [3, -4, 1, 2];
    NdArray::vstack([&v, &w])? => [[3, -4], [1, 2]];
    NdArray::concat_flat([&a, &v], Order::C)? => [1, 2, 3, 4, 3, -4];
    v.tile([2, 2])? => [[3, -4, 3, -4], [3, -4, 3, -4]];
    v.repeat(2, 0)? => [3, 3, -4, -4];
    v.repeat_each(&[1, 2], 0)? => [3, -4, -4];
    v.expand_dims(0)?.repeat(2, 0)? => [[3, -4], [3, -4]];
    v.pad(&[(1, 1)], PadMode::Reflect)? => [-4, 3, -4, 3];
    v.pad_axis((0, 1), PadMode::constant(1), 0)? => [3, -4, 1];
}

use nd_core::{Order, Result};
use nd_ops::{NdArray, PadMode};

use crate::checker::{Case, check};

pub fn call(case: &Case, inputs: &[NdArray]) -> Result<Vec<NdArray>> {
    let x = || &inputs[0];
    let (axis, above) = (|| case.arg::<isize>("axis"), || case.arg::<isize>("above"));
    let (axes, counts) = (|| case.arg::<Vec<isize>>("axes"), || case.arg::<Vec<usize>>("counts"));
    let result = match &*case.op {
        "split" => return x().split(case.arg("count"), axis()),
        "split_sizes" => return x().split_sizes(&case.arg::<Vec<_>>("sizes"), axis()),
        "iter_axis" => return Ok(x().iter_axis(axis())?.collect()),
        "tensors_along" => return Ok(x().tensors_along(axes())?.collect()),
        "meshgrid" => return NdArray::meshgrid(inputs),
        "concat" => NdArray::concat(inputs, axis()),
        "stack" => NdArray::stack(inputs, axis()),
        "hstack" => NdArray::hstack(inputs),
        "vstack" => NdArray::vstack(inputs),
        "concat_flat" => NdArray::concat_flat(inputs, Order::F),
        "expand_dims" => x().expand_dims(axis()),
        "squeeze" => x().squeeze(axes()),
        "squeeze_all" => x().squeeze_all(),
        "flip" => x().flip(axes()),
        "move_axis" => x().move_axis(axes()[0], axes()[1]),
        "rot90" => x().rot90(case.arg("turns"), [axes()[0], axes()[1]]),
        "tile" => x().tile(counts()),
        "repeat" => x().repeat(case.arg("count"), axis()),
        "repeat_each" => x().repeat_each(&counts(), axis()),
        "roll" => x().roll(case.arg("shift"), axis()),
        "pad_axis" => x().pad_axis(case.arg("widths"), PadMode::constant(1), axis()),
        "pad" => {
            let mode = match &*case.arg::<String>("mode") {
                "constant" => PadMode::constant(1),
                "reflect" => PadMode::Reflect,
                "symmetric" => PadMode::Symmetric,
                "edge" => PadMode::Edge,
                _ => PadMode::Wrap,
            };
            x().pad(&case.arg::<Vec<_>>("widths"), mode)
        }
        "diagonal" => x().diagonal(above()),
        "from_diagonal" => NdArray::from_diagonal(x(), above()),
        "tril" => x().tril(above()),
        "triu" => x().triu(above()),
        "band" => {
            let [lowest, highest]: [isize; 2] = case.arg("diagonals");
            x().band(lowest..=highest)
        }
        "tri" => {
            let [rows, cols]: [usize; 2] = case.arg("size");
            NdArray::tri(rows, cols, above(), case.dtype())
        }
        op => unreachable!("{op}"),
    };
    Ok(vec![result?])
}

#[test]
fn methods() {
    check("structure", call);
}

use nd_core::{Axes, KeepDims, Result};
use nd_ops::{NdArray, nn};

use crate::checker::{Case, check};

fn reduce(op: &str, x: &NdArray, axes: impl Axes) -> Result<NdArray> {
    match op {
        "sum" => x.sum(axes),
        "prod" => x.prod(axes),
        "mean" => x.mean(axes),
        "min" => x.min(axes),
        "max" => x.max(axes),
        "var" => x.var(axes),
        "std" => x.std(axes),
        "var_ddof" => x.var_ddof(0, axes),
        "std_ddof" => x.std_ddof(0, axes),
        "norm1" => x.norm1(axes),
        "norm2" => x.norm2(axes),
        "norm_max" => x.norm_max(axes),
        "argmin" => x.argmin(axes),
        "argmax" => x.argmax(axes),
        "any" => x.any(axes),
        "all" => x.all(axes),
        op => unreachable!("{op}"),
    }
}

pub fn call(case: &Case, inputs: &[NdArray]) -> Result<NdArray> {
    let (op, x) = (&*case.op, &inputs[0]);
    match (case.arg::<Option<Vec<isize>>>("axes"), case.arg("keep")) {
        _ if op == "softmax" => nn::softmax(x, case.arg::<isize>("axis")),
        (None, _) => reduce(op, x, ..),
        (Some(axes), Some(true)) => reduce(op, x, KeepDims(axes)),
        (Some(axes), _) => reduce(op, x, axes),
    }
}

#[test]
fn methods() {
    check("reduce", call);
}

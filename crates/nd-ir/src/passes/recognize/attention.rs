//! `softmax(scale q k + bias) v`, where the scale and the bias may be missing.

use super::{Layer, Scope, binary};
use crate::Value;
use crate::ops::{Axial, Binary, Op, Product};

pub(super) fn find(scope: Scope<'_>, root: Value) -> Option<Layer> {
    let node = scope.node(root)?;
    let (Op::Product(Product::MatMul { transposes: [false, false] }), &[shares, values]) =
        (&node.op, &node.inputs[..])
    else {
        return None;
    };
    let softmax = scope.inner(shares)?;
    let last = scope.rank(shares)? as isize - 1;
    let Op::Axial(Axial::Softmax { axis, is_log: false }) = softmax.op else { return None };
    (axis == -1 || axis == last).then_some(())?;
    let scores = softmax.inputs[0];
    let (found, bias) = match binary(scope, scope.inner(scores)?) {
        Some((Binary::Add, [a, b])) => {
            let with_bias = |own, bias| Some((scaled_product(scope, own)?, Some(bias)));
            with_bias(a, b).or_else(|| with_bias(b, a))?
        }
        _ => (scaled_product(scope, scores)?, None),
    };
    let (op, [queries, keys]) = found;
    // Products with weights are faster packed, and two dense layers are no attention.
    let is_computed = |value| !scope.graph.is_weight(value) && scope.rank(value) >= Some(2);
    [queries, keys, values].into_iter().all(is_computed).then_some(())?;
    Some((op.into(), [queries, keys, values].into_iter().chain(bias).collect()))
}

/// The op that has these `scores`, and its queries and keys.
fn scaled_product(scope: Scope<'_>, scores: Value) -> Option<(Product, [Value; 2])> {
    let with_number = |own, other| Some((own, scope.number(other, own)?));
    let (product, scale) = match binary(scope, scope.inner(scores)?) {
        Some((Binary::Mul, [a, b])) => with_number(a, b).or(with_number(b, a))?,
        Some((Binary::Div, [a, b])) => (a, scope.number(b, a)?.recip()),
        _ => (scores, 1.0),
    };
    // The op scales the queries, which a larger factor could make overflow.
    let node = scope.inner(product).filter(|_| scale.abs() <= 1.0)?;
    let Op::Product(Product::MatMul { transposes: [false, transposes_keys] }) = node.op else {
        return None;
    };
    Some((Product::ScaledAttention { scale, transposes_keys }, node.inputs[..].try_into().ok()?))
}

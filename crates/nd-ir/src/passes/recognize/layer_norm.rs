//! `(x - mean) / sqrt(variance + epsilon) gain + bias` along the last axis, in any order of its ops.

use nd_core::UnaryOp;

use super::polynomial::Polynomial;
use super::{Layer, Scope, binary};
use crate::Value;
use crate::ops::{Axial, Binary, Elementwise, Normalization, Op, Reduction, integers};

/// In the longest spelling, the root is so many ops after the square root.
const MOST_DEPTH: usize = 4;

struct Statistics {
    x: Value,
    mean: Value,
    /// The square root or its reciprocal, with the exponent that makes it the reciprocal.
    scale: (Value, i32),
    epsilon: f64,
}

pub(super) fn find(scope: Scope<'_>, root: Value) -> Option<Layer> {
    let Statistics { x, mean, scale, epsilon } = statistics_before(scope, root, MOST_DEPTH)?;
    let found = Polynomial::of(scope, root, &[x, mean, scale.0])?;
    let is_other = |value: &&Value| ![x, mean, scale.0].contains(value);
    let other_in = |has_scale: bool| {
        let mut terms = found.0.keys().filter(|it| it.contains_key(&scale.0) == has_scale);
        terms.next()?.keys().find(is_other).copied()
    };
    let (gain, bias) = (other_in(true), other_in(false));
    let factors =
        |value| Vec::from_iter([(value, 1), scale].into_iter().chain(gain.map(|it| (it, 1))));
    let mut expected =
        Polynomial::term(1.0, &factors(x)).plus(-1.0, Polynomial::term(1.0, &factors(mean)));
    if let Some(bias) = bias {
        gain?;
        expected = expected.plus(1.0, Polynomial::value(bias));
    }
    let shape = scope.graph.fact(x).shape.as_ref()?;
    let is_by_feature = |&vector: &Value| {
        let sizes = scope.graph.constant_of(vector).map_or(&[][..], |array| array.shape());
        sizes.split_last().is_some_and(|(&len, outer)| {
            outer.len() < shape.len()
                && outer.iter().all(|&size| size == 1)
                && shape[shape.len() - 1].fixed() == Some(len)
        })
    };
    (found == expected && gain.iter().chain(&bias).all(is_by_feature)).then_some(())?;
    Some((
        Normalization::Layer { epsilon }.into(),
        [x].into_iter().chain(gain).chain(bias).collect(),
    ))
}

fn statistics_before(scope: Scope<'_>, value: Value, depth: usize) -> Option<Statistics> {
    let node = scope.node(value)?;
    let power = match node.op {
        Op::Elementwise(Elementwise::Unary(UnaryOp::Rsqrt)) => 1,
        Op::Elementwise(Elementwise::Unary(UnaryOp::Sqrt)) => -1,
        _ => {
            let (operands, depth) = (binary(scope, node)?.1, depth.checked_sub(1)?);
            // An earlier normalization may be within reach too.
            let found = operands.into_iter().filter_map(|it| statistics_before(scope, it, depth));
            return found.max_by_key(|statistics| statistics.scale.0);
        }
    };
    let (Binary::Add, [a, b]) = binary(scope, scope.node(node.inputs[0])?)? else { return None };
    let with_number = |own, other| Some((own, scope.number(other, own)?));
    // Without an epsilon a constant row is NaN, where the op gives the bias.
    let (variance, epsilon) = with_number(a, b).or(with_number(b, a)).filter(|it| it.1 > 0.0)?;
    let (x, mean) = variance_of(scope, variance)?;
    Some(Statistics { x, mean, scale: (value, power), epsilon })
}

/// The array that `value` is the variance of, and its mean.
fn variance_of(scope: Scope<'_>, mut value: Value) -> Option<(Value, Value)> {
    if let Some((Binary::Maximum, [a, b])) = binary(scope, scope.node(value)?) {
        value = [(a, b), (b, a)].into_iter().find(|it| scope.number(it.1, it.0) == Some(0.0))?.0;
    }
    // It is the mean of some squares, less perhaps the squared mean of what was squared.
    let found = Polynomial::of(scope, value, &[])?;
    let raised_to = |power| found.0.keys().flatten().find(|it| *it.1 == power).map(|it| *it.0);
    let (of_squares, correction) = (raised_to(1)?, raised_to(2));
    let (squares, mut expected) = (mean_of(scope, of_squares)?, Polynomial::value(of_squares));
    let (x, mean) = mean_before(scope, squares, 2)
        .or_else(|| Some((mean_of(scope, correction?)?, correction?)))?;
    let mut squared = Polynomial::value(x);
    if correction != Some(mean) {
        squared = squared.plus(-1.0, Polynomial::value(mean));
    }
    let expanded = |value| Polynomial::of(scope, value, &[x, mean]);
    if let Some(correction) = correction {
        (expanded(mean_of(scope, correction)?)? == squared).then_some(())?;
        expected = expected.plus(-1.0, Polynomial::term(1.0, &[(correction, 2)]));
    }
    (found == expected && expanded(squares)? == squared.times(&squared)).then_some((x, mean))
}

/// An array and its mean, which are the operands of one op at most so many before `value`.
fn mean_before(scope: Scope<'_>, value: Value, depth: usize) -> Option<(Value, Value)> {
    let (node, depth) = (scope.node(value)?, depth.checked_sub(1)?);
    let mean = |&it: &Value| Some((mean_of(scope, it)?, it));
    let here = node.inputs.iter().find_map(mean);
    here.or_else(|| mean_before(scope, *node.inputs.first()?, depth))
}

/// What `value` is the mean of, along a last axis that it keeps.
fn mean_of(scope: Scope<'_>, value: Value) -> Option<Value> {
    let node = scope.node(value)?;
    let (Op::Axial(Axial::Reduce { how: Reduction::Mean, keeps_axes: true }), &[x, axes]) =
        (&node.op, &node.inputs[..])
    else {
        return None;
    };
    let last = scope.rank(x)?.checked_sub(1)? as isize;
    matches!(integers(scope.graph.constant_of(axes)?).ok()?[..], [axis] if axis == -1 || axis == last)
        .then_some(x)
}

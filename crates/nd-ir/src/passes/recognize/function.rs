//! Element-wise ops that make a function of one array, such as a GELU or a hard swish. They become one
//! activation, which takes one pass over memory, or none after a product.

use std::collections::BTreeMap;
use std::f64::consts::FRAC_1_SQRT_2;

use nd_core::UnaryOp;
use nd_ops::Expr;
use nd_ops::nn::Activation;

use super::polynomial::Polynomial;
use super::{Layer, Scope};
use crate::Value;
use crate::ops::{Binary, Elementwise, Op};

/// A value that is read twice is computed twice, so a few nodes can make a large formula.
const MOST_NODES: usize = 16;
const MOST_TERMS: usize = 48;

enum Formula {
    Input,
    Number(f64),
    Unary(UnaryOp, Box<Self>),
    Activation(Activation, Box<Self>),
    Binary(Binary, Box<[Self; 2]>),
}

pub(super) fn find(scope: Scope<'_>, root: Value) -> Option<Layer> {
    let x = input_of(scope, root)?;
    let function = match is_gelu(scope, root, x) {
        Some(true) => Activation::PreciseGelu,
        _ => {
            let formula = Formula::of(scope, root, x, &mut 0)?;
            Activation::custom(move |x| formula.lazy(&x))
        }
    };
    Some((Elementwise::Activation(function).into(), vec![x]))
}

/// The operands of an element-wise op that are not numbers, if a formula can hold it.
fn arrays_of(scope: Scope<'_>, value: Value) -> Option<Vec<Value>> {
    use Binary::*;
    let node = scope.node(value)?;
    match (&node.op, &node.inputs[..]) {
        (Op::Elementwise(Elementwise::Unary(_) | Elementwise::Activation(_)), &[x]) => {
            Some(vec![x])
        }
        (
            Op::Elementwise(Elementwise::Binary(
                Add | Sub | Mul | Div | Pow | Minimum | Maximum | SquaredDifference,
            )),
            &[a, b],
        ) => {
            let pairs = [(a, b), (b, a)].into_iter();
            Some(
                pairs
                    .filter(|&(own, other)| scope.number(own, other).is_none())
                    .map(|it| it.0)
                    .collect(),
            )
        }
        _ => None,
    }
}

/// The earliest array of which `root` is a function, by two ops or more that nothing else needs.
fn input_of(scope: Scope<'_>, root: Value) -> Option<Value> {
    // How often the ops so far read each value that they do not make.
    let (mut reads, mut input) = (BTreeMap::from([(root, scope.readers.count(root))]), None);
    for count in 1..=MOST_NODES {
        let Some((value, _)) = reads.pop_last().filter(|it| it.1 == scope.readers.count(it.0))
        else {
            break;
        };
        let Some(arrays) = arrays_of(scope, value).filter(|it| !it.is_empty()) else { break };
        arrays.iter().for_each(|&array| *reads.entry(array).or_default() += 1);
        // A first step that only scales or shifts costs nothing where it folds into weights.
        let may_fold = matches!(
            scope.graph.node(value).op,
            Op::Elementwise(Elementwise::Binary(Binary::Add | Binary::Sub | Binary::Mul))
        );
        if let (1, Some((&only, &times))) = (reads.len(), reads.first_key_value())
            && count > 1
            && !(may_fold && times == 1)
        {
            input = Some(only);
        }
    }
    input
}

fn is_gelu(scope: Scope<'_>, root: Value, x: Value) -> Option<bool> {
    let found = Polynomial::of(scope, root, &[x])?;
    let &error = found.0.keys().flat_map(|it| it.keys()).find(|&&value| value != x)?;
    let (node, half) = (scope.node(error)?, Polynomial::term(0.5, &[(x, 1), (error, 1)]));
    let (expected, slope) = match node.op {
        Op::Elementwise(Elementwise::Unary(UnaryOp::Erf)) => {
            (half.plus(0.5, Polynomial::value(x)), FRAC_1_SQRT_2)
        }
        Op::Elementwise(Elementwise::Unary(UnaryOp::Erfc)) => (half, -FRAC_1_SQRT_2),
        _ => return None,
    };
    let argument = Polynomial::of(scope, node.inputs[0], &[x])?;
    let (scaled, dtype) = (Polynomial::term(slope, &[(x, 1)]), scope.graph.fact(x).dtype);
    Some(found.is_close(&expected, dtype) && argument.is_close(&scaled, dtype))
}

impl Formula {
    /// `value` as a function of `x`, which [`input_of`] has found.
    fn of(scope: Scope<'_>, value: Value, x: Value, terms: &mut usize) -> Option<Self> {
        *terms += 1;
        (*terms <= MOST_TERMS).then_some(())?;
        if value == x {
            return Some(Self::Input);
        }
        if let Some(number) = scope.number(value, x) {
            return Some(Self::Number(number));
        }
        let node = scope.graph.node(value);
        let mut operand = |index| Self::of(scope, *node.inputs.get(index)?, x, terms);
        let Op::Elementwise(op) = &node.op else { return None };
        Some(match op {
            Elementwise::Unary(op) => Self::Unary(*op, operand(0)?.into()),
            Elementwise::Activation(op) => Self::Activation(op.clone(), operand(0)?.into()),
            Elementwise::Binary(op) => Self::Binary(*op, [operand(0)?, operand(1)?].into()),
            _ => return None,
        })
    }

    fn lazy(&self, x: &Expr) -> Expr {
        match self {
            Self::Input => x.clone(),
            Self::Number(number) => (*number).into(),
            Self::Unary(op, operand) => operand.lazy(x).apply(*op),
            Self::Activation(function, operand) => function.lazy(operand.lazy(x)),
            Self::Binary(op, operands) => {
                let [a, b] = operands.each_ref().map(|operand| operand.lazy(x));
                match (op, &operands[1]) {
                    (Binary::Add, _) => a + b,
                    (Binary::Sub, _) => a - b,
                    (Binary::Mul, _) => a * b,
                    (Binary::Div, _) => a / b,
                    (Binary::Pow, Self::Number(3.0)) => a.clone().square() * a,
                    (Binary::Pow, _) => a.pow(b),
                    (Binary::Minimum, _) => a.minimum(b),
                    (Binary::Maximum, _) => a.maximum(b),
                    _ => (a - b).square(),
                }
            }
        }
    }
}

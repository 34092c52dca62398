//! Arithmetic in a form that does not depend on how it was spelled.

use std::collections::BTreeMap;

use nd_core::{DType, UnaryOp};

use super::{Scope, binary};
use crate::Value;
use crate::ops::{Binary, Elementwise, Op};

/// The layers that are looked for are far smaller, and a file can ask for any size.
const MOST_NODES: usize = 40;
const MOST_TERMS: usize = 8;

/// Values, each with its exponent.
pub(super) type Monomial = BTreeMap<Value, i32>;

/// A coefficient for each monomial.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Polynomial(pub BTreeMap<Monomial, f64>);

impl Polynomial {
    pub fn term(coefficient: f64, factors: &[(Value, i32)]) -> Self {
        let mut monomial = Monomial::new();
        factors.iter().for_each(|&(value, power)| *monomial.entry(value).or_default() += power);
        monomial.retain(|_, power| *power != 0);
        Self([(monomial, coefficient)].into())
    }

    pub fn value(value: Value) -> Self {
        Self::term(1.0, &[(value, 1)])
    }

    /// Expands `value` down to the `atoms`, and to values that are not plain arithmetic.
    pub fn of(scope: Scope<'_>, value: Value, atoms: &[Value]) -> Option<Self> {
        expand(scope, value, atoms, &mut 0)
    }

    pub fn plus(mut self, factor: f64, other: Self) -> Self {
        for (monomial, coefficient) in other.0 {
            *self.0.entry(monomial).or_default() += factor * coefficient;
        }
        self
    }

    pub fn times(&self, other: &Self) -> Self {
        let pairs = self.0.iter().flat_map(|a| other.0.iter().map(move |b| (a, b)));
        pairs.fold(Self::default(), |sum, ((a, p), (b, q))| {
            let factors = Vec::from_iter(a.iter().chain(b).map(|(&value, &power)| (value, power)));
            sum.plus(1.0, Self::term(p * q, &factors))
        })
    }

    /// Whether they differ by no more than the rounding of a few constants of this `dtype`.
    pub fn is_close(&self, other: &Self, dtype: Option<DType>) -> bool {
        let tolerance = if dtype == Some(DType::F32) { 2e-7 } else { 4e-16 };
        let is_close = |((a, p), (b, q)): ((&Monomial, &f64), (&Monomial, &f64))| {
            a == b && (p - q).abs() <= tolerance * q.abs()
        };
        self.0.len() == other.0.len() && self.0.iter().zip(&other.0).all(is_close)
    }
}

fn expand(scope: Scope<'_>, value: Value, atoms: &[Value], seen: &mut usize) -> Option<Polynomial> {
    *seen += 1;
    (*seen <= MOST_NODES).then_some(())?;
    let atom = || Some(Polynomial::value(value));
    let Some(node) = scope.node(value).filter(|_| !atoms.contains(&value)) else { return atom() };
    let mut operand = |own: Value, other: Value| match scope.number(own, other) {
        Some(number) => Some(Polynomial::term(number, &[])),
        None => expand(scope, own, atoms, seen),
    };
    let squared = |x: Polynomial| x.times(&x);
    let result = match (&node.op, &node.inputs[..], binary(scope, node)) {
        (Op::Elementwise(Elementwise::Unary(UnaryOp::Square)), &[x], _) => squared(operand(x, x)?),
        (Op::Elementwise(Elementwise::Unary(UnaryOp::Neg)), &[x], _) => {
            Polynomial::default().plus(-1.0, operand(x, x)?)
        }
        (_, _, Some((op, [a, b]))) => match op {
            Binary::Add => operand(a, b)?.plus(1.0, operand(b, a)?),
            Binary::Sub => operand(a, b)?.plus(-1.0, operand(b, a)?),
            Binary::Mul => operand(a, b)?.times(&operand(b, a)?),
            Binary::SquaredDifference => squared(operand(a, b)?.plus(-1.0, operand(b, a)?)),
            Binary::Pow if scope.number(b, a) == Some(2.0) => squared(operand(a, b)?),
            Binary::Div => operand(a, b)?.times(&match scope.number(b, a) {
                Some(number) => Polynomial::term(number.recip(), &[]),
                None => Polynomial::term(1.0, &[(b, -1)]),
            }),
            _ => return atom(),
        },
        _ => return atom(),
    };
    let is_small = |monomial: &Monomial| monomial.values().all(|power| power.abs() <= 4);
    (result.0.len() <= MOST_TERMS && result.0.keys().all(is_small)).then_some(result)
}

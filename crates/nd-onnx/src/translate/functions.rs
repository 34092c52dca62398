//! Functions of one element.

use std::f64::consts::{LN_2, LN_10, SQRT_2};

use nd_core::internal::{BinaryOp, Term};
use nd_core::{DType, Result, UnaryOp, bail, error};
use nd_ir::ops::Binary;
use nd_ops::Expr;
use nd_ops::nn::Activation;

use super::{Translator, miscounted};
use crate::emit::Tensor;

/// The functions that ONNX has, under the same name unless it is given.
macro_rules! direct {
    ($($op:ident $(= $name:literal)?),+) => {
        &[$((UnaryOp::$op, [$($name,)? stringify!($op)][0])),+]
    };
}
const DIRECT: &[(UnaryOp, &str)] = direct!(
    Neg,
    Abs,
    Sign,
    Floor,
    Ceil,
    RoundTiesEven = "Round",
    Recip = "Reciprocal",
    Sqrt,
    Exp,
    Ln = "Log",
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Sigmoid,
    Erf,
    IsNan = "IsNaN",
    IsInfinite = "IsInf"
);

impl Translator<'_> {
    pub(super) fn unary(&self, op: UnaryOp, x: Tensor) -> Result<Tensor> {
        use UnaryOp::*;
        let x = match op {
            Not if self.dtype(x) == DType::Bool => return Ok(self.map("Not", &[x])),
            Floor | Ceil | Trunc | Round | RoundTiesEven if self.dtype(x).is_integer() => {
                return Ok(x);
            }
            Not | Neg | Abs | Sign | Square => self.widened(x)?,
            _ => self.converted(x, DType::F32)?,
        };
        let of = |op, x| self.map(op, &[x]);
        let number = |value| self.number(value, x);
        let signed = |magnitude| self.map("Mul", &[of("Sign", x), magnitude]);
        Ok(match op {
            _ if let Some((_, name)) = DIRECT.iter().find(|it| it.0 == op) => of(name, x),
            Not => self.map("Sub", &[number(-1.0), x]),
            Square => self.map("Mul", &[x, x]),
            Trunc => signed(of("Floor", of("Abs", x))),
            Round => {
                let whole = of("Floor", of("Abs", x));
                let is_up = self.with_number(
                    "GreaterOrEqual",
                    self.map("Sub", &[of("Abs", x), whole]),
                    0.5,
                );
                signed(self.map("Add", &[whole, self.cast(is_up, DType::F32)]))
            }
            Rsqrt => of("Reciprocal", of("Sqrt", x)),
            Cbrt => signed(self.with_number("Pow", of("Abs", x), 1.0 / 3.0)),
            Exp2 => self.map("Pow", &[number(2.0), x]),
            // Near 0 the plain forms of these two lose their digits, so a series takes over.
            ExpM1 => self.near_zero(x, 0.5, self.with_number("Sub", of("Exp", x), 1.0)),
            Ln1p => self.near_zero(x, -0.5, of("Log", self.with_number("Add", x, 1.0))),
            Log2 => self.with_number("Div", of("Log", x), LN_2),
            Log10 => self.with_number("Div", of("Log", x), LN_10),
            Erfc => self.map("Sub", &[number(1.0), of("Erf", x)]),
            IsFinite => self.with_number("Less", of("Abs", x), f64::INFINITY),
            // Runtimes know this spelling, and run it as one op.
            PreciseGelu => {
                let share =
                    self.with_number("Add", of("Erf", self.with_number("Div", x, SQRT_2)), 1.0);
                self.with_number("Mul", self.map("Mul", &[x, share]), 0.5)
            }
            _ => bail!(Unsupported, "the function {op}"),
        })
    }

    /// `x + factor x^2` near 0, and `otherwise` elsewhere.
    fn near_zero(&self, x: Tensor, factor: f64, otherwise: Tensor) -> Tensor {
        let slope = self.with_number("Add", self.with_number("Mul", x, factor), 1.0);
        let is_near = self.with_number("Less", self.map("Abs", &[x]), 5e-3);
        self.map("Where", &[is_near, self.map("Mul", &[x, slope]), otherwise])
    }

    pub(super) fn clip(&self, x: Tensor, lowest: f64, highest: f64) -> Tensor {
        self.map("Clip", &[x, self.number(lowest, x), self.number(highest, x)])
    }

    pub(super) fn activation(&self, function: &Activation, x: Tensor) -> Result<Tensor> {
        let x = self.widened(x)?;
        let (op, attributes) = match *function {
            Activation::Identity => return Ok(x),
            Activation::Relu6 => return Ok(self.clip(x, 0.0, 6.0)),
            Activation::HardTanh => return Ok(self.clip(x, -1.0, 1.0)),
            Activation::Relu if self.dtype(x).is_integer() => {
                return Ok(self.with_number("Max", x, 0.0));
            }
            _ if self.dtype(x).is_integer() => bail!(Unsupported, "an activation of integers"),
            Activation::Relu => ("Relu", Vec::new()),
            Activation::Selu => ("Selu", Vec::new()),
            Activation::Sigmoid => ("Sigmoid", Vec::new()),
            Activation::Tanh => ("Tanh", Vec::new()),
            Activation::Softplus => ("Softplus", Vec::new()),
            Activation::Softsign => ("Softsign", Vec::new()),
            Activation::HardSigmoid => ("HardSigmoid", attributes![alpha = 0.2, beta = 0.5]),
            Activation::ThresholdedRelu(alpha) => ("ThresholdedRelu", attributes![alpha = alpha]),
            Activation::LeakyRelu(alpha) => ("LeakyRelu", attributes![alpha = alpha]),
            Activation::Elu(alpha) => ("Elu", attributes![alpha = alpha]),
            Activation::Mish => {
                return Ok(self.map("Mul", &[x, self.map("Tanh", &[self.map("Softplus", &[x])])]));
            }
            _ => return self.formula(function, x),
        };
        Ok(self.aligned(&[x], |x, _| self.op_with(op, x, attributes)))
    }

    /// Spells a function out, from the steps that our own kernels run.
    fn formula(&self, function: &Activation, x: Tensor) -> Result<Tensor> {
        let terms = Expr::terms_of(|x| function.lazy(x), DType::F64);
        let mut stack = Vec::new();
        for term in
            terms.ok_or_else(|| error!(Unsupported, "an activation that is no short formula"))?
        {
            let mut pop = || stack.pop().ok_or_else(miscounted);
            let result = match term {
                Term::Input(_) => x,
                Term::Number(value, _) => self.number(value.to_f64(), x),
                Term::Unary(op, _) => self.unary(op, pop()?)?,
                Term::Binary(op, _) => {
                    let (b, a) = (pop()?, pop()?);
                    self.term(op, a, b)?
                }
            };
            stack.push(result);
        }
        stack.pop().ok_or_else(miscounted)
    }

    fn term(&self, op: BinaryOp, a: Tensor, b: Tensor) -> Result<Tensor> {
        let parameter = self.array(b).and_then(|it| it.item::<f64>().ok());
        match (op, parameter) {
            (BinaryOp::Add, _) => self.binary(Binary::Add, a, b),
            (BinaryOp::Sub, _) => self.binary(Binary::Sub, a, b),
            (BinaryOp::Mul, _) => self.binary(Binary::Mul, a, b),
            (BinaryOp::Div, _) => self.binary(Binary::Div, a, b),
            (BinaryOp::Pow, _) => self.binary(Binary::Pow, a, b),
            (BinaryOp::Maximum, Some(0.0)) => self.activation(&Activation::Relu, a),
            (BinaryOp::Maximum, _) => self.binary(Binary::Maximum, a, b),
            (BinaryOp::Minimum, Some(f64::INFINITY)) => Ok(a),
            (BinaryOp::Minimum, _) => self.binary(Binary::Minimum, a, b),
            (BinaryOp::LeakyRelu, Some(it)) => self.activation(&Activation::LeakyRelu(it), a),
            (BinaryOp::ThresholdedRelu, Some(it)) => {
                self.activation(&Activation::ThresholdedRelu(it), a)
            }
            (BinaryOp::Elu, Some(it)) => self.activation(&Activation::Elu(it), a),
            (BinaryOp::Swish, _) => {
                let scaled = if parameter == Some(1.0) { a } else { self.map("Mul", &[a, b]) };
                Ok(self.map("Mul", &[a, self.map("Sigmoid", &[scaled])]))
            }
            _ => bail!(Unsupported, "the function {op} in an activation"),
        }
    }
}

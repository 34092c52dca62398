//! Element-wise expressions that are evaluated in one pass.

use std::ops;

use nd_buffer::HostArray;
use nd_buffer::internal::{Operand as Elements, Place};
use nd_core::internal::{AxisSet, BinaryOp, MOST_INPUTS, MOST_PENDING, ReduceOp, Term};
use nd_core::{DType, Layout, Order, Result, Scalar, Shape, UnaryOp, bf16, f16};

use crate::array::arithmetic;
use crate::array::array_mut::check_storable;
use crate::array::reduce::reduce;
use crate::array::rescale::is_trusted;
use crate::debug::{op, op_into};
use crate::{Device, NdArray, NdArrayMut, backend};

/// Also bounds the work of an expression that uses a clone of its parts again and again.
const MOST_TERMS: usize = 128;

/// An element-wise expression that has not run yet; [`NdArray::lazy`] starts one.
///
/// [`eval`](Self::eval) gives what the same ops would give one by one, to the bit, but reads each
/// input once and makes no arrays in between. That pays for arrays too large for the cache.
///
/// Operators on it never panic: the first error waits for `eval`. It can be of any size. Past 8
/// arrays or 128 steps, and at an integer division or power, the part so far is evaluated early.
///
/// ```
/// # use nd_ops::array;
/// let (a, b, c) = (array![1.0, 2.0], array![3.0, 4.0], array![0.0, 0.0]);
/// assert_eq!((a.lazy() * &b + 2.0 * c.lazy().exp()).eval()?, array![5.0, 10.0]);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "an expression does nothing until `eval` is called"]
pub struct Expr(Result<Part, (nd_core::ErrorKind, String)>);

#[derive(Clone, Debug)]
enum Part {
    Number(Scalar),
    Arrays(Tree),
}

#[derive(Clone, Debug)]
struct Tree {
    inputs: Vec<NdArray>,
    terms: Vec<Term>,
    dtype: DType,
    shape: Shape,
    /// The most values that wait at once while it runs.
    pending: usize,
}

impl Tree {
    fn leaf(x: NdArray) -> Self {
        let (dtype, shape) = (x.dtype(), x.shape().iter().copied().collect());
        Self { inputs: vec![x], terms: vec![Term::Input(0)], dtype, shape, pending: 1 }
    }

    fn number(value: Scalar, dtype: DType) -> Result<Self> {
        HostArray::scalar(value, dtype)?;
        let terms = vec![Term::Number(value, dtype)];
        Ok(Self { inputs: Vec::new(), terms, dtype, shape: Shape::default(), pending: 1 })
    }

    fn eval(mut self) -> Result<NdArray> {
        match self.terms[..] {
            [Term::Input(_)] => Ok(self.inputs.remove(0)),
            [Term::Number(value, dtype)] => HostArray::scalar(value, dtype).map(NdArray),
            _ => op("eval", &self.inputs.iter().collect::<Vec<_>>(), || self.run()),
        }
    }

    fn run(&self) -> Result<NdArray> {
        let whole = || self.inputs.iter().filter(|x| *x.shape() == *self.shape);
        let layout = match whole().any(|x| x.is_contiguous(Order::C)) {
            false if let Some(like) = whole().next() => like.0.layout().clone(),
            _ => Layout::dense(&self.shape, Order::C)?,
        };
        let inputs: Vec<_> = self.inputs.iter().map(|x| &x.0).collect();
        let place = Place::shared_by(inputs.iter().copied())?;
        let mut result = NdArray(HostArray::for_overwrite_at(place, &layout, self.dtype)?);
        backend::fused(&self.terms, &inputs, result.0.target()?)?;
        Ok(result)
    }

    fn unary(mut self, op: UnaryOp) -> Result<Self> {
        let dtype = op.result_dtype(self.dtype)?;
        let is_test = dtype == DType::Bool && op != UnaryOp::Not;
        if is_test || self.terms.len() >= MOST_TERMS {
            return Ok(Self::leaf(self.eval()?.apply(op)?));
        }
        self.terms.push(Term::Unary(op, dtype));
        Ok(Self { dtype, ..self })
    }

    fn binary(mut self, op: BinaryOp, other: Self) -> Result<Self> {
        use BinaryOp::*;
        let dtype = op.result_dtype(self.dtype.promote(other.dtype)?)?;
        let shape = Shape::broadcast(&self.shape, &other.shape)?;
        let pending = self.pending.max(other.pending + 1);
        let is_new = |x: &&NdArray| !self.inputs.iter().any(|known| is_same(known, x));
        let is_too_large = self.inputs.len() + other.inputs.iter().filter(is_new).count()
            > MOST_INPUTS
            || self.terms.len() + other.terms.len() >= MOST_TERMS
            || pending > MOST_PENDING;
        // These must see all of their right side before they start.
        let can_fail = dtype.is_integer() && matches!(op, Div | Rem | FloorDiv | FloorMod | Pow);
        if is_too_large || can_fail {
            let (a, b) = (self.eval()?, other.eval()?);
            if !can_fail {
                return Self::leaf(a).binary(op, Self::leaf(b));
            }
            return arithmetic::unnamed(op, &a, &b).map(Self::leaf);
        }
        for term in other.terms {
            let Term::Input(index) = term else {
                self.terms.push(term);
                continue;
            };
            let x = &other.inputs[index];
            let known = self.inputs.iter().position(|known| is_same(known, x));
            self.terms.push(Term::Input(known.unwrap_or(self.inputs.len())));
            self.inputs.extend(known.is_none().then(|| x.clone()));
        }
        self.terms.push(Term::Binary(op, dtype));
        Ok(Self { dtype, shape, pending, ..self })
    }
}

fn is_same(a: &NdArray, b: &NdArray) -> bool {
    let (a, b) = (Elements::from(&a.0), Elements::from(&b.0));
    (a.place(), a.address()) == (b.place(), b.address())
        && a.dtype() == b.dtype()
        && a.layout() == b.layout()
}

impl NdArray {
    /// Starts an expression that is evaluated in one pass; see [`Expr`].
    pub fn lazy(&self) -> Expr {
        self.into()
    }
}

macro_rules! functions {
    (unary $($method:ident $op:ident),+) => {$(
        #[doc = concat!("See [`NdArray::", stringify!($method), "`].")]
        pub fn $method(self) -> Self {
            self.apply(UnaryOp::$op)
        }
    )+};
    (binary $($method:ident $op:ident),+) => {$(
        #[doc = concat!("See [`NdArray::", stringify!($method), "`].")]
        pub fn $method(self, other: impl Into<Expr>) -> Self {
            self.combine(BinaryOp::$op, other.into())
        }
    )+};
}

impl Expr {
    /// Runs the expression.
    ///
    /// # Errors
    /// The first that its ops would have given one by one.
    pub fn eval(self) -> Result<NdArray> {
        self.part()?.into_tree()?.eval()
    }

    /// Writes the result into `out`, to whose shape it broadcasts, as [`NdArray::add_into`] does.
    pub fn eval_into(self, out: NdArrayMut<'_>) -> Result<()> {
        let tree = self.part()?.into_tree()?;
        op_into("eval", &tree.inputs.iter().collect::<Vec<_>>(), out, |out| {
            check_storable(tree.dtype, out.dtype())?;
            if tree.terms.len() == 1 {
                return out.assign(tree.clone().eval()?);
            }
            backend::fused(
                &tree.terms,
                &tree.inputs.iter().map(|x| &x.0).collect::<Vec<_>>(),
                out.0.target(),
            )
        })
    }

    /// Any function of one element.
    pub fn apply(self, op: UnaryOp) -> Self {
        let apply = |part: Part| part.into_tree()?.unary(op).map_err(|error| error.within(op));
        Self::new(self.part().and_then(apply))
    }

    functions!(unary abs Abs, square Square, sqrt Sqrt, exp Exp, ln Ln, tanh Tanh, sigmoid Sigmoid);
    functions!(binary pow Pow, minimum Minimum, maximum Maximum);

    /// The steps of a `function`, if it reads no other array and keeps the `dtype`.
    #[doc(hidden)]
    pub fn terms_of(function: impl FnOnce(Self) -> Self, dtype: DType) -> Option<Vec<Term>> {
        // A shorter array would lie inside itself, and so have no address to be known by.
        let x = NdArray::zeros(4, dtype).ok()?;
        let Ok(Part::Arrays(tree)) = function(x.lazy()).0 else { return None };
        let is_of_x = matches!(&tree.inputs[..], [only] if is_same(only, &x));
        (is_of_x && tree.dtype == dtype && tree.terms.len() > 1).then_some(tree.terms)
    }

    /// Whether the value has no elements.
    pub(crate) fn is_empty(&self) -> bool {
        matches!(&self.0, Ok(Part::Arrays(tree)) if tree.shape.contains(&0))
    }

    /// Reduces the value, and where it can without making an array of that.
    pub(crate) fn reduce(self, op: ReduceOp, axes: AxisSet) -> Result<NdArray> {
        const LEAST_LEN: usize = 4096;
        let tree = self.part()?.into_tree()?;
        let is_whole = |x: &NdArray| {
            *x.shape() == *tree.shape
                && x.is_contiguous(Order::C)
                && x.place().is_host()
                && x.len() >= LEAST_LEN
        };
        if matches!(tree.dtype, DType::F32 | DType::F64)
            && tree.terms.len() > 1
            && !tree.inputs.is_empty()
            && tree.inputs.iter().all(is_whole)
        {
            let mut result = Device::CPU
                .for_overwrite(axes.reduced_shape(&tree.shape), op.result_dtype(tree.dtype)?)?;
            let inputs: Vec<_> = tree.inputs.iter().map(|x| &x.0).collect();
            backend::host::reduce_fused(op, &tree.terms, &inputs, axes, result.0.target()?)?;
            if is_trusted(op, &result)? {
                return Ok(result);
            }
        }
        reduce::<true>(op, 1, &tree.eval()?, axes)
    }

    fn new(tree: Result<Tree>) -> Self {
        Self(tree.map(Part::Arrays).map_err(|error| (error.kind(), error.to_string())))
    }

    fn part(self) -> Result<Part> {
        self.0.map_err(|(kind, message)| nd_core::Error::new(kind, message))
    }

    pub(crate) fn combine(self, op: BinaryOp, other: Self) -> Self {
        let combine = |a: Part, b: Part| match (a, b) {
            (Part::Number(a), Part::Arrays(b)) => {
                Tree::number(a, b.dtype.promote_scalar(a))?.binary(op, b)
            }
            (Part::Arrays(a), Part::Number(b)) => {
                let b = Tree::number(b, a.dtype.promote_scalar(b))?;
                a.binary(op, b)
            }
            (a, b) => a.into_tree()?.binary(op, b.into_tree()?),
        };
        Self::new(self.part().and_then(|a| combine(a, other.part()?).map_err(|e| e.within(op))))
    }
}

impl Part {
    /// A number that meets no array takes the widest type of its kind.
    fn into_tree(self) -> Result<Tree> {
        match self {
            Self::Arrays(tree) => Ok(tree),
            Self::Number(value @ Scalar::Float(_)) => Tree::number(value, DType::F64),
            Self::Number(value) => Tree::number(value, DType::Bool.promote_scalar(value)),
        }
    }
}

macro_rules! from {
    ($($type:ty),+; |$value:ident| $part:expr) => {$(
        impl From<$type> for Expr {
            fn from($value: $type) -> Self {
                Self(Ok($part))
            }
        }
    )+};
}
from!(NdArray; |x| Part::Arrays(Tree::leaf(x)));
from!(&NdArray, &NdArrayMut<'_>; |x| Part::Arrays(Tree::leaf(NdArray::clone(x))));
from!(
    f64, f32, f16, bf16, i64, i32, i16, i8, isize, u64, u32, u16, u8, usize, bool;
    |value| Part::Number(value.into())
);

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),+) => {$(
        impl<R: Into<Expr>> ops::$trait<R> for Expr {
            type Output = Expr;

            fn $method(self, other: R) -> Expr {
                self.combine(BinaryOp::$op, other.into())
            }
        }

        operators!(@left $trait $method $op f64, i64, NdArray, &NdArray);
    )+};
    (@left $trait:ident $method:ident $op:ident $($left:ty),+) => {$(
        impl ops::$trait<Expr> for $left {
            type Output = Expr;

            fn $method(self, other: Expr) -> Expr {
                Expr::from(self).combine(BinaryOp::$op, other)
            }
        }
    )+};
}
operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, Rem rem Rem);

impl ops::Neg for Expr {
    type Output = Expr;

    fn neg(self) -> Expr {
        self.apply(UnaryOp::Neg)
    }
}

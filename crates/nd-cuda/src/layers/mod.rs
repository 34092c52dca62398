//! The kernels of network layers. Images have their channels last, and results are row-major.

mod lstm;
mod pool;
mod weights;
mod windows;

use nd_buffer::HostArray;
use nd_buffer::internal::Operand;
use nd_core::internal::{BinaryOp, Term};
use nd_core::{DType, Order, Result, bail};

pub use self::lstm::LstmCell;
pub use self::pool::{max_pool_gradient, pool};
pub use self::weights::Weights;
pub use self::windows::{patches, sum_patches};
use crate::formula::Formula;
use crate::launch::Launch;

const IDENTITY: &[Term] = &[Term::Input(0)];

/// What is done to a layer's sums, in this order, before they are rounded to the output's dtype.
#[derive(Clone, Copy, Default)]
struct Epilogue<'a> {
    /// A contiguous vector, with the dtype of the sums.
    bias: Option<&'a HostArray>,
    /// Row-major, with the output's shape.
    added: Option<&'a HostArray>,
    /// A function of one input.
    activation: Option<&'a [Term]>,
}

impl Epilogue<'_> {
    /// Defines the `Finish` of `windows.cu` for sums of `dtype`, and pushes one.
    fn push(self, launch: Launch, dtype: DType, out: Operand<'_>) -> Result<Launch> {
        let (shape, place) = (out.layout().shape(), out.place());
        let fits = |x: &HostArray, shape: &[usize]| {
            x.shape() == shape && x.layout().is_contiguous(Order::C) && x.place() == place
        };
        if !self.bias.is_none_or(|it| fits(it, &shape[shape.len() - 1..]))
            || !self.added.is_none_or(|it| fits(it, shape))
        {
            bail!(Shape, "a bias or a residual does not fit the result of {shape:?}");
        }
        let added = self.added.map_or(out.dtype(), HostArray::dtype);
        let finish = format!("Epilogue<{dtype}, {added}, {}, Activation>", out.dtype());
        let launch = launch.optional(self.bias).optional(self.added).array(out);
        let launch = launch.function("Activation", dtype, self.activation.unwrap_or(IDENTITY))?;
        Ok(launch.with_type("Finish", finish))
    }

    /// As a pass of its own, after cuBLAS. The `sums` may be the output.
    fn run(self, sums: Operand<'_>, out: Operand<'_>) -> Result<()> {
        let is_idle = self.bias.or(self.added).is_none() && self.activation.is_none();
        if is_idle && sums.address() == out.address() {
            return Ok(());
        }
        let (mut formula, dtype) = (Formula::writing(out), sums.dtype());
        let mut sum = formula.element(sums);
        for term in self.bias.into_iter().chain(self.added) {
            let term = formula.element(term);
            let pair = [sum, formula.steps.cast(term, dtype)];
            sum = formula.steps.call(BinaryOp::Add, &pair, dtype);
        }
        let result = formula.steps.terms(self.activation.unwrap_or(IDENTITY), &[sum])?;
        formula.run(result)
    }
}

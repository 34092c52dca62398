//! Element-wise expressions in one pass.

mod joined;
mod kernel;

use std::{array, ptr};

use nd_buffer::HostArray;
use nd_buffer::internal::{Body, Input, Target, map};
use nd_core::internal::{MOST_INPUTS, Term};
use nd_core::{DType, Result, bail};

use self::kernel::FusedKernel;
use crate::{binary, unary};

/// Writes the value of `terms`, which end in an op and keep to the limits of [`Term`]. Each
/// op rounds to its own dtype, so the result is that of running the ops one by one.
pub fn fused(terms: &[Term], inputs: &[&HostArray], out: Target<'_>) -> Result<()> {
    let kernel = compile(terms, inputs.iter().map(|input| input.dtype()))?;
    let input = |i: usize| inputs.get(i.wrapping_sub(1));
    map(kernel, array::from_fn(|i| input(i).map_or(Input::Target, |x| Input::Array(x))), out)
}

/// An expression of one input that keeps its dtype, for a kernel to apply to what it has just made.
pub(crate) struct Function(FusedKernel);

impl Function {
    pub fn new(terms: &[Term], dtype: DType) -> Result<Self> {
        let kernel = compile(terms, [dtype].into_iter())?;
        if kernel.dtype_of(0) != dtype {
            bail!(DType, "the function makes {} of {dtype}", kernel.dtype_of(0));
        }
        Ok(Self(kernel))
    }

    /// # Safety
    /// Both must point to `len` elements of the function's dtype, apart from each other.
    pub unsafe fn apply<T>(&self, from: *mut T, to: *mut T, len: usize) {
        let mut pointers = [ptr::null_mut(); MOST_INPUTS + 1];
        (pointers[0], pointers[1]) = (to.cast(), from.cast());
        // SAFETY: as the caller vouches, and the kernel uses only these two.
        unsafe { self.0.call(pointers, len) };
    }
}

pub(crate) fn compile(
    terms: &[Term],
    inputs: impl ExactSizeIterator<Item = DType>,
) -> Result<FusedKernel> {
    let mut kernel = FusedKernel::new(inputs);
    // The kernel of a pair of ops waits for the pair's last term.
    let mut pair = None;
    for (place, &term) in terms.iter().enumerate() {
        pair = pair.or_else(|| {
            joined::pair_at(&terms[place..]).map(|(len, both)| (place + len - 1, both))
        });
        match term {
            Term::Binary(..) if pair.is_some() => {
                if let Some((_, both)) = pair.take_if(|(last, _)| *last == place) {
                    kernel.ternary(both);
                }
            }
            Term::Input(index) => kernel.input(index),
            Term::Number(value, dtype) => kernel.number(value, dtype)?,
            Term::Unary(op, dtype) => {
                kernel.unary(unary::kernel_for(op, dtype)?);
                kernel.cast(0, dtype);
            }
            Term::Binary(op, dtype) => {
                kernel.binary(binary::kernel_for(op, dtype)?);
                kernel.cast(0, dtype);
            }
        }
    }
    Ok(kernel.finished())
}

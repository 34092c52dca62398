//! Element-wise expressions in one pass.

mod joined;
mod kernel;

use nd_buffer::HostArray;
use nd_buffer::internal::Target;
use nd_core::Result;
use nd_core::internal::Term;

use self::kernel::FusedKernel;
use crate::{binary, unary};

/// Writes the value of `terms`, which end in an op and keep to the limits of [`Term`]. Each
/// op rounds to its own dtype, so the result is that of running the ops one by one.
pub fn fused(terms: &[Term], inputs: &[&HostArray], out: Target<'_>) -> Result<()> {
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
    kernel.run(out)
}

//! nd4rs as a contestant of `cargo xtask bench --census`, whose module describes the requests.

mod calls;
mod operands;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use nd4rs::{DType, NdArray};

use crate::Job;
use crate::ours::job;

/// How long a call is repeated in one turn.
pub const ROUND: Duration = Duration::from_millis(10);

/// The call for a request. If it fails, the reason is printed and the other rows go on.
pub fn prepare(request: &str) -> Result<Option<Job>> {
    let [op, dtype, axis, operands] = request.split('\t').collect::<Vec<_>>()[..] else {
        bail!("{request:?} is no request of the census");
    };
    let (dtype, axis): (DType, isize) = (dtype.parse()?, axis.parse()?);
    let shape = operands::shape_of(operands.split(' ').next().context("no operand")?)?;
    let axis_size = shape[axis.rem_euclid(shape.len() as isize) as usize];
    let mut arrays = [(); 5].map(|()| NdArray::empty(dtype));
    for (number, (array, text)) in arrays.iter_mut().zip(operands.split(' ')).enumerate() {
        *array = operands::make(number, dtype, text, axis_size)?;
    }
    let prepared = calls::prepare(op, arrays, axis, axis_size).and_then(job);
    Ok(prepared.inspect_err(|error| eprintln!("{error}")).unwrap_or(None))
}

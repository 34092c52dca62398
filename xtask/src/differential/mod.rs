//! `cargo xtask differential`: random cases of each op that we run, against the real TensorFlow and SameDiff.

mod samediff;
mod tensorflow;

use std::fs;

use anyhow::{Result, anyhow, ensure};
use nd_core::DType;
use nd_ops::NdArray;

use crate::files;

#[derive(clap::Args)]
pub struct Args {
    /// Another seed gives other cases
    #[arg(long, default_value_t = 1)]
    seed: u32,
    /// Cases for each op
    #[arg(long, default_value_t = 60)]
    count: u32,
    /// Also list the cases that only the real one refuses
    #[arg(long)]
    verbose: bool,
    /// Only these ops, such as MatMul or math.abs, or all of `tensorflow` or of `samediff`
    ops: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    let peers = ["tensorflow", "samediff"];
    let single = args.ops.iter().filter(|op| !peers.contains(&op.as_str()));
    let (methods, ops): (Vec<_>, Vec<_>) = single.partition(|op| op.contains('.'));
    let runs = [(tensorflow::run as fn(&_, &_, &[&String]) -> _, ops), (samediff::run, methods)];
    for (peer, (run, ops)) in peers.into_iter().zip(runs) {
        if args.ops.is_empty() || !ops.is_empty() || args.ops.iter().any(|op| op == peer) {
            let folder = files::root().join("target/differential").join(peer);
            if folder.exists() {
                fs::remove_dir_all(&folder)?;
            }
            fs::create_dir_all(&folder)?;
            run(folder.as_path(), args, &ops)?;
        }
    }
    Ok(())
}

/// A float's error is a share of the larger of 1 and its size, or if it `is_summed` the largest size.
fn compare(ours: &NdArray, theirs: &NdArray, tolerance: f64, is_summed: bool) -> Result<()> {
    let kind = |array: &NdArray| format!("{} {:?}", array.dtype(), array.shape());
    ensure!(kind(ours) == kind(theirs), "we give {}, not {}", kind(ours), kind(theirs));
    let mut is_right = ours.equal(theirs)?;
    if ours.dtype().is_float() {
        let wanted = theirs.cast(DType::F64)?;
        let sizes = wanted.is_finite()?.select(wanted.abs()?, 0)?;
        let sizes = if is_summed { sizes.norm_max(..)? } else { sizes };
        let is_near = ours.try_sub(wanted)?.abs()?.less_equal(sizes.maximum(1)? * tolerance)?;
        is_right = is_right | is_near | (ours.is_nan()? & theirs.is_nan()?);
    }
    if is_right.all(..)?.item()? {
        return Ok(());
    }
    let first = is_right.argmin(..)?.item::<usize>()?;
    let at = |array: &NdArray| nd_buffer::HostArray::from(array.flatten()?).get(first);
    Err(anyhow!("element {first} of {} is {}, not {}", kind(ours), at(ours)?, at(theirs)?))
}

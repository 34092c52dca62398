//! Running preprocessors.

use nd_core::{INFER, Order, Result, bail};
use nd_ops::NdArray;

use super::shapes::{
    batch_first, expect, expect_example, expect_rank_from, steps_first, steps_mask,
};
use super::{Pass, Signal};
use crate::config::Preprocessor;

/// What ND4J adds to a deviation before it divides.
const LEAST_DEVIATION: f64 = 1e-5;

pub(super) fn expect_known(preprocessor: &Preprocessor) -> Result<()> {
    match preprocessor {
        Preprocessor::Unknown(class) => bail!(Unsupported, "the preprocessor {class} is unknown"),
        _ => Ok(()),
    }
}

/// As in DL4J, input that has the rank of the result already passes through.
pub(super) fn apply(preprocessor: &Preprocessor, x: Signal, pass: &Pass) -> Result<Signal> {
    let Signal { values: x, mut mask } = x;
    expect_rank_from(&x, 2)?;
    let (rows, batch) = (x.shape()[0], pass.batch());
    let values = match preprocessor {
        Preprocessor::Flatten { .. }
        | Preprocessor::FlattenChannelsLast
        | Preprocessor::StepsToRows { .. }
            if x.rank() == 2 =>
        {
            x
        }
        Preprocessor::FlattenChannelsLast => {
            let flatten = Preprocessor::Flatten { shape: vec![0; 3] };
            return apply(&flatten, Signal { values: x.move_axis(1, -1)?, mask }, pass);
        }
        Preprocessor::Flatten { shape } => {
            expect_example(&x, shape)?;
            if let Some(per_example) = mask.as_ref().filter(|mask| mask.len() == rows) {
                mask = Some(per_example.reshape([rows, 1])?);
            }
            x.reshape([rows, x.len() / rows])?
        }
        Preprocessor::Unflatten { shape } if x.rank() == shape.len() + 1 => x,
        Preprocessor::Unflatten { shape } => {
            if let Some(per_example) = mask.as_ref().filter(|mask| mask.len() == rows) {
                mask = Some(per_example.reshape([&[rows], &vec![1; shape.len()][..]].concat())?);
            }
            reshaped(&x, rows, shape)?
        }
        Preprocessor::StepsToRows { channels } => {
            let steps = steps_first(&x, *channels, None)?;
            let count = steps.shape()[0] * rows;
            mask = mask.map(|mask| steps_mask(&mask, &steps)?.reshape([count, 1])).transpose()?;
            steps.reshape([count, steps.shape()[2]])?
        }
        Preprocessor::RowsToSteps { channels } => {
            expect(&x, 0, *channels, None)?;
            if !rows.is_multiple_of(batch) {
                bail!(Shape, "expected rows for whole steps of {batch} examples, but got {rows}");
            }
            mask = mask.map(|mask| mask.reshape_in([batch, INFER], Order::F)).transpose()?;
            batch_first(&x.reshape([rows / batch, batch, x.shape()[1]])?, *channels)?
        }
        Preprocessor::Reshape { shape } => reshaped(&x, batch, shape)?,
        Preprocessor::Permute { axes } if axes.len() + 1 == x.rank() => {
            x.permute([&[0], &axes[..]].concat())?
        }
        Preprocessor::Permute { axes } => x.permute(axes.clone())?,
        Preprocessor::ZeroMean => x.try_sub(x.mean(0)?)?,
        Preprocessor::UnitVariance => (x.lazy() / (x.std(0)?.lazy() + LEAST_DEVIATION)).eval()?,
        Preprocessor::Unknown(_) => expect_known(preprocessor).map(|()| x)?,
    };
    Ok(Signal { values, mask })
}

fn reshaped(x: &NdArray, batch: usize, example: &[usize]) -> Result<NdArray> {
    let len = example.iter().fold(1usize, |len, &size| len.saturating_mul(size));
    if x.len() != len.saturating_mul(batch) {
        bail!(Shape, "expected the shape [batch, {len}] for {example:?}, but got {:?}", x.shape());
    }
    x.reshape([&[batch], example].concat())
}

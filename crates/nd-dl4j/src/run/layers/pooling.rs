//! Pooling over windows, and over whole axes.

use nd_core::{KeepDims, Result};
use nd_ops::NdArray;
use nd_ops::cnn::{self, Channels, Pool};

use super::window::Slider;
use crate::config::{ConvolutionMode, Window};
use crate::run::shapes::{expect_rank_from, spread_mask};
use crate::run::{Forward, Signal, on_signal};

pub(super) fn windowed(window: &Window, pool: Pool, channels: Channels) -> Result<Forward> {
    let mut window = window.clone();
    // DL4J's pooling accepts this mode, and then does nothing about it.
    if window.mode == ConvolutionMode::Causal {
        window.mode = ConvolutionMode::Truncate;
    }
    let slider = Slider::new(&window, channels)?;
    Ok(on_signal(move |x, pass| {
        let values = slider.admit(x.values, None, 0, pass)?;
        pass.expect_time(slider.overlaps(&values).chain([values.len()]))?;
        let values = cnn::pool(&values, pool, &window.kernel, &slider.moves)?;
        Ok(Signal { values, mask: slider.reduce_mask(x.mask)? })
    }))
}

pub(super) fn global(pool: Pool, axes: Option<Vec<usize>>, keeps_axes: bool) -> Forward {
    on_signal(move |Signal { values: x, mask }, _| {
        expect_rank_from(&x, 3)?;
        // With a mask DL4J takes no notice of the stated axes.
        let axes =
            axes.clone().filter(|_| mask.is_none()).unwrap_or_else(|| (2..x.rank()).collect());
        let pooled = match &mask {
            Some(mask) => {
                reduce_unmasked(&x, &spread_mask(mask, &x, Channels::First)?, pool, &axes)?
            }
            None => reduce(&x, pool, &axes)?,
        };
        if keeps_axes { Ok(pooled.into()) } else { pooled.squeeze(axes).map(Signal::from) }
    })
}

fn reduce(x: &NdArray, pool: Pool, axes: &[usize]) -> Result<NdArray> {
    match pool {
        Pool::Max => x.max(KeepDims(axes)),
        Pool::Sum => x.sum(KeepDims(axes)),
        Pool::PNorm(p) => x.lazy().abs().pow(p).eval()?.sum(KeepDims(axes))?.pow(1.0 / p),
        _ => x.mean(KeepDims(axes)),
    }
}

fn reduce_unmasked(x: &NdArray, mask: &NdArray, pool: Pool, axes: &[usize]) -> Result<NdArray> {
    match pool {
        Pool::Max => reduce(&mask.equal(0)?.select(f64::NEG_INFINITY, x)?, pool, axes),
        // DL4J counts the mask as it is given, before it broadcasts.
        Pool::Mean => {
            let counts = mask.sum(KeepDims(Vec::from_iter(1..mask.rank())))?;
            reduce(&x.try_mul(mask)?, Pool::Sum, axes)?.try_div(counts)
        }
        _ => reduce(&x.try_mul(mask)?, pool, axes),
    }
}

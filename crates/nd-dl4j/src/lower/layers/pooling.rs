//! Pooling over windows, and over whole axes.

use nd_core::{Result, UnaryOp};
use nd_ir::ops::{Binary, Reduction};
use nd_ir::{Builder, Value};
use nd_ops::cnn::{Channels, Pool};

use super::window::Slider;
use crate::config::{ConvolutionMode, Window};
use crate::lower::shapes::{check_rank_from, spread_mask};
use crate::lower::{Rule, Signal, on_signal};

pub(super) fn windowed(window: &Window, pool: Pool, channels: Channels) -> Result<Rule> {
    let mut window = window.clone();
    // DL4J's pooling accepts this mode, and then does nothing about it.
    if window.mode == ConvolutionMode::Causal {
        window.mode = ConvolutionMode::Truncate;
    }
    let slider = Slider::new(&window, channels)?;
    Ok(on_signal(move |b, x| {
        Ok(Signal { values: slider.pool(b, x.values, pool)?, mask: slider.reduce_mask(b, x.mask)? })
    }))
}

pub(super) fn global(pool: Pool, axes: Option<Vec<usize>>, keeps_axes: bool) -> Rule {
    on_signal(move |b, Signal { values: x, mask }| {
        check_rank_from(b, x, 3)?;
        let space = Vec::from_iter(2..b.rank(x));
        let Some(mask) = mask else {
            return reduce(b, x, pool, axes.as_ref().unwrap_or(&space), keeps_axes)
                .map(Signal::from);
        };
        // With a mask DL4J takes no notice of the stated axes.
        let pooled =
            reduce_unmasked(b, x, spread_mask(b, mask, x, Channels::First)?, pool, &space)?;
        if keeps_axes { Ok(pooled.into()) } else { b.squeeze(pooled, &space).map(Signal::from) }
    })
}

fn reduce(b: &Builder, x: Value, pool: Pool, axes: &[usize], keeps_axes: bool) -> Result<Value> {
    match pool {
        Pool::Max => b.reduce(Reduction::Max, x, axes, keeps_axes),
        Pool::Sum => b.reduce(Reduction::Sum, x, axes, keeps_axes),
        Pool::PNorm(p) => {
            let powers = b.with_number(Binary::Pow, b.unary(UnaryOp::Abs, x)?, p)?;
            b.with_number(Binary::Pow, b.reduce(Reduction::Sum, powers, axes, keeps_axes)?, 1.0 / p)
        }
        _ => b.reduce(Reduction::Mean, x, axes, keeps_axes),
    }
}

fn reduce_unmasked(
    b: &Builder,
    x: Value,
    mask: Value,
    pool: Pool,
    axes: &[usize],
) -> Result<Value> {
    let hidden = || b.binary(Binary::Mul, x, mask);
    match pool {
        Pool::Max => {
            let is_padding = b.with_number(Binary::Equal, mask, 0.0)?;
            reduce(b, b.select(is_padding, b.number(f64::NEG_INFINITY, x)?, x)?, pool, axes, true)
        }
        // DL4J counts the mask as it is given, before it broadcasts.
        Pool::Mean => {
            let counts = b.reduce(Reduction::Sum, mask, &Vec::from_iter(1..b.rank(mask)), true)?;
            b.binary(Binary::Div, reduce(b, hidden()?, Pool::Sum, axes, true)?, counts)
        }
        _ => reduce(b, hidden()?, pool, axes, true),
    }
}

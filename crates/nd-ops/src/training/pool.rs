//! The gradient of pooling.

use nd_core::internal::{AxisWindow, ReduceOp};
use nd_core::{Result, UnaryOp};

use super::{check, dense};
use crate::NdArray;
use crate::backend::gpu;
use crate::backend::training::{Spread, spread_gradient};
use crate::cnn::frames::{framed, space_of, windows};
use crate::cnn::patches::summed;
use crate::cnn::pool::{folded, trimmed};
use crate::cnn::{Pool, Window};
use crate::debug::op;

/// The gradient of `x`, from that of `y`, which [`pool`](crate::cnn::pool()) made of it. A maximum gives
/// all to the first greatest cell of its window, and a norm of 0 gives nothing.
pub fn pool_gradient(
    x: &NdArray,
    y: &NdArray,
    dy: &NdArray,
    how: Pool,
    kernel: &[usize],
    window: &Window,
) -> Result<NdArray> {
    op("pool_gradient", &[x, y, dy], || {
        let last = |it| window.channels.to_last(it);
        let (x, y, dy) = (last(x)?, last(y)?, last(dy)?);
        let axes = window.axis_windows(space_of(&x), kernel)?;
        let shape = framed(x.shape()[0], axes.iter().map(|it| it.count), x.shape()[x.rank() - 1]);
        check(&y, &shape, &x)?;
        check(&dy, &shape, &x)?;
        let cell_count: f64 = axes.iter().map(|axis| axis.kernel as f64).product();
        let axes = trimmed(axes);
        let has_kernel = x.place().is_host() && !x.is_empty() && !y.is_empty();
        let to_all = |dy: &NdArray| match has_kernel {
            true => spread_gradient(Spread::Whole, &dense(dy)?, x.shape(), &axes).map(NdArray),
            false => summed(&over_cells(dy, &axes)?, &axes),
        };
        window.channels.restore(match how {
            Pool::Max if has_kernel => NdArray(spread_gradient(
                Spread::Greatest(&dense(&x)?, &dense(&y)?),
                &dense(&dy)?,
                x.shape(),
                &axes,
            )?),
            Pool::Max if x.is_empty() || y.is_empty() => x.zeros_like()?,
            Pool::Max => NdArray(gpu::max_pool_gradient([&x.0, &y.0, &dy.0], &axes)?),
            Pool::Sum => to_all(&dy)?,
            Pool::MeanWithPadding => to_all(&dy.try_div(cell_count)?)?,
            Pool::Mean => {
                let inside = x.device().ones(framed(1, space_of(&x).to_vec(), 1), x.dtype())?;
                to_all(&dy.try_div(folded(ReduceOp::Sum, &inside, &axes)?)?)?
            }
            Pool::PNorm(p) => {
                let [y, dy] = [over_cells(&y, &axes)?, over_cells(&dy, &axes)?];
                let x = windows(&x, &axes, 0)?;
                let slopes = (x.lazy().abs() / &y).pow(p - 1.0) * x.lazy().apply(UnaryOp::Sign);
                summed(&x.equal(0)?.select(0, (slopes * dy).eval()?)?, &axes)?
            }
        })
    })
}

/// A view of `[batch, windows.., channels]` as `[batch, windows.., cells.., channels]`.
fn over_cells(y: &NdArray, axes: &[AxisWindow]) -> Result<NdArray> {
    let (leading, channels) = y.shape().split_at(y.rank() - 1);
    let kernel: Vec<_> = axes.iter().map(|axis| axis.kernel).collect();
    let y = axes.iter().try_fold(y.clone(), |y, _| y.expand_dims(-2))?;
    y.broadcast_to([leading, &kernel, channels].concat())
}

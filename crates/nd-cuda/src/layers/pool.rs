//! Pooling `f32` or `f64`, and the gradient of a maximum.

use nd_buffer::{HostArray, HostArrayMut};
use nd_core::internal::{AxisWindow, ReduceOp};
use nd_core::{DType, Result, bail};

use super::windows::{Grid, check_shape, measure, pack_for};
use crate::Gpu;
use crate::launch::kernel;

/// A window of more cells is summed in `f64`.
const MOST_NARROW_CELLS: f64 = 64.0;

/// The `Max`, `Sum` or `Mean` of the cells of each window that are not padding.
pub fn pool(
    op: ReduceOp,
    x: &HostArray,
    windows: &[AxisWindow],
    mut out: HostArrayMut<'_>,
) -> Result<()> {
    let (out, [batch, channels]) = (out.target().operand(), measure(x.into(), windows)?);
    check_shape(out, batch, windows.iter().map(|axis| axis.count), channels)?;
    let cells: f64 = windows.iter().map(|axis| axis.kernel as f64).product();
    let fold = match op {
        _ if x.dtype() != out.dtype() => bail!(DType, "pooling keeps the dtype"),
        ReduceOp::Max => format!("Max<{}>", x.dtype()),
        _ => format!("Sum<{}>", if cells > MOST_NARROW_CELLS { DType::F64 } else { x.dtype() }),
    };
    let (gpu, grid) =
        (Gpu::of(out, [x])?, Grid::over(out, windows, pack_for(channels, &[x.into(), out]))?);
    grid.run(gpu, kernel!("pool", "ops", "group_fold", "windows"), &[x.into()], |launch| {
        let launch = launch.with_type("T", x.dtype()).with_type("Fold", fold);
        Ok(launch.with_constant("IS_MEAN", (op == ReduceOp::Mean).into()).frames(x).array(out))
    })
}

/// The gradient of `x`, from its maxima `y` and their gradient.
pub fn max_pool_gradient([x, y, dy]: [&HostArray; 3], windows: &[AxisWindow]) -> Result<HostArray> {
    let (gpu, [batch, channels]) = (Gpu::of(x.into(), [y, dy])?, measure(x.into(), windows)?);
    for pooled in [y, dy] {
        check_shape(pooled.into(), batch, windows.iter().map(|axis| axis.count), channels)?;
    }
    let [x, y, dy] = [x, y, dy].map(|it| it.row_major_as(x.dtype()));
    let (x, y, dy) = (&x?, &y?, &dy?);
    let dx = gpu.array(x.shape(), x.dtype())?;
    let kernel = kernel!("max_pool_gradient", "windows");
    Grid::over((&dx).into(), windows, 1)?.run(gpu, kernel, &[x.into(), y.into()], |launch| {
        Ok(launch.with_type("T", x.dtype()).frames(x).frames(y).array(dy).array(&dx))
    })?;
    Ok(dx)
}

//! Resizing images as TensorFlow and SameDiff do.
//!
//! They work out a pixel's place in `f32`. Along a long axis its rounding decides which pixel is the
//! nearest, so the exact places of [`nd_ops::image::Resize`] would give other results.

use nd_core::{DType, Result, bail};
use nd_ops::NdArray;
use nd_ops::image::{Filter, Grid};

/// `x` is `[batch, height, width, channels]`.
pub(super) fn resize(x: &NdArray, sizes: &[usize], filter: Filter, grid: Grid) -> Result<NdArray> {
    let (&[_, height @ (1..), width @ (1..), _], &[new_height @ (1..), new_width @ (1..)]) =
        (x.shape(), sizes)
    else {
        bail!(Shape, "cannot resize images of shape {:?} to {sizes:?}", x.shape());
    };
    // Shrinking first keeps what lies in between small.
    let mut axes = [(2, width, new_width), (1, height, new_height)];
    axes.sort_by_key(|&(_, old, new)| new > old);
    let mut x = x.clone();
    for (axis, old, new) in axes {
        let scale = match grid {
            Grid::Corners if new > 1 => (old - 1) as f32 / (new - 1) as f32,
            _ => old as f32 / new as f32,
        };
        let half = if grid == Grid::Centers { 0.5 } else { 0.0 };
        let places = NdArray::arange(0, new, 1, DType::F32)?.try_add(half)?.try_mul(scale)?;
        let pixels = |places: NdArray| x.take(&places.cast(DType::I64)?.clip(0, old - 1)?, axis);
        x = match (filter, grid) {
            (Filter::Nearest, Grid::Corners) => pixels(places.round()?)?,
            (Filter::Nearest, _) => pixels(places.floor()?)?,
            _ => {
                let places = places.try_sub(half)?;
                let low = pixels(places.floor()?)?.cast(DType::F32)?;
                let high = pixels(places.ceil()?)?.cast(DType::F32)?;
                let shares = places.try_sub(places.floor()?)?.reshape(&[new, 1, 1][..4 - axis])?;
                ((high.lazy() - &low) * shares + low).eval()?
            }
        };
    }
    Ok(x)
}

//! From images to their windows, and back.

use std::iter::once;
use std::ops::Range;

use nd_core::internal::AxisWindow;
use nd_core::{Order, Result, SliceItem, SliceRange, bail};

use super::Window;
use super::frames::{at_cell, cells, framed, space_of, window_view};
use crate::debug::op;
use crate::{NdArray, backend};

/// Every window, with zeros for padding, as `[batch, windows.., channels, kernel..]`. It is a view of
/// `x` or of a padded copy, so it takes no more memory however the windows overlap.
///
/// ```
/// # use nd_ops::{array, cnn::{self, Window}};
/// let pairs = cnn::patches(&array![[[1, 2, 3]]], &[2], &Window::new())?;
/// assert_eq!(pairs, array![[[[1, 2]], [[2, 3]]]]);
/// assert_eq!(cnn::sum_patches(&pairs, &[3], &Window::new())?, array![[[1, 4, 3]]]);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[doc(alias("im2Col", "extractImagePatches", "unfold"))]
pub fn patches(x: &NdArray, kernel: &[usize], window: &Window) -> Result<NdArray> {
    op("patches", &[x], || {
        let x = window.channels.to_last(x)?;
        let axis_windows = window.axis_windows(space_of(&x), kernel)?;
        window_view(&x, &axis_windows, 0.into(), false)?.move_axis(-1, 1 + axis_windows.len())
    })
}

/// Adds each of the [`patches`] of an image with these spatial `sizes` to the place it came from.
///
/// # Errors
/// If the window does not give that many patches.
#[doc(alias("col2Im", "fold"))]
pub fn sum_patches(patches: &NdArray, sizes: &[usize], window: &Window) -> Result<NdArray> {
    op("sum_patches", &[patches], || {
        let axes = sizes.len();
        if !(1..=3).contains(&axes) || patches.rank() != 2 * axes + 2 {
            bail!(Shape, "the shape {:?} is not that of patches of {sizes:?}", patches.shape());
        }
        let axis_windows = window.axis_windows(sizes, &patches.shape()[axes + 2..])?;
        let counts: Vec<_> = axis_windows.iter().map(|axis| axis.count).collect();
        if patches.shape()[1..=axes] != counts {
            bail!(Shape, "{sizes:?} has {counts:?} windows, which {:?} does not", patches.shape());
        }
        let wide = patches.move_axis(axes + 1, -1)?.cast(patches.dtype().computed_as())?;
        window.channels.restore(summed(&wide, &axis_windows)?.cast(patches.dtype())?)
    })
}

/// Takes `[batch, windows.., cells.., channels]` to `[batch, space.., channels]`.
pub(crate) fn summed(windows: &NdArray, axis_windows: &[AxisWindow]) -> Result<NdArray> {
    let channels = windows.shape()[windows.rank() - 1];
    let shape = framed(windows.shape()[0], axis_windows.iter().map(|axis| axis.size), channels);
    let has_kernel =
        !windows.place().is_host() || (channels >= 8 && windows.is_contiguous(Order::C));
    if has_kernel && windows.dtype().is_float() && !windows.is_empty() && !shape.contains(&0) {
        let mut sums = windows.device().for_overwrite(shape, windows.dtype())?;
        backend::sum_patches(&windows.0, axis_windows, sums.0.view_mut()?)?;
        return Ok(sums);
    }
    let mut sums = windows.device().zeros(shape, windows.dtype())?;
    for cell in cells(axis_windows).take_while(|_| !windows.is_empty()) {
        let axes = axis_windows.iter().zip(&cell).map(|(&axis, &index)| landing(axis, index));
        let whole = Some((SliceItem::from(..), SliceItem::from(..)));
        if let Some((from, to)) = once(whole).chain(axes).collect::<Option<(Vec<_>, Vec<_>)>>() {
            sums.slice_mut(&to)?.add_in_place(at_cell(windows, &cell)?.slice(&from)?)?;
        }
    }
    Ok(sums)
}

/// The windows in which this cell is not padding, if there are any, and the pixels that it covers.
fn landing(axis: AxisWindow, cell: usize) -> Option<(SliceItem, SliceItem)> {
    let Range { start: first, end } = axis.places_inside(cell);
    (first < end).then(|| {
        let pixels = SliceRange::from(axis.source(first, cell)..=axis.source(end - 1, cell));
        ((first..end).into(), SliceItem::Range(pixels.step_by(axis.stride as isize)))
    })
}

//! Adding, dropping, moving and turning axes. All of these are views.

use nd_core::internal::{AxisSet, resolve_axis};
use nd_core::{Axes, Axis, NewAxis, Result, SliceItem, SliceRange, bail};

use super::along_axis::on_axis;
use crate::NdArray;

/// # Axes
///
/// These are views. An axis that is out of range or named twice is an error.
///
/// ```
/// # use nd_ops::array;
/// let x = array![[1, 2], [3, 4]];
/// assert_eq!(x.flip(1)?, array![[2, 1], [4, 3]]);
/// assert_eq!(x.rot90(1, [0, 1])?, array![[2, 4], [1, 3]]);
/// assert_eq!(x.expand_dims(0)?.move_axis(0, -1)?.shape(), [2, 2, 1]);
/// # Ok::<(), nd_core::Error>(())
/// ```
impl NdArray {
    /// With a new axis of size 1, which is `axis` of the result.
    #[doc(alias = "expandDims", alias = "unsqueeze")]
    #[doc(alias = "newaxis")]
    pub fn expand_dims(&self, axis: impl Axis) -> Result<Self> {
        let axis = resolve_axis(axis, self.rank() + 1).map_err(|e| e.within("expand_dims"))?;
        self.slice(&on_axis(axis, NewAxis))
    }

    /// Without `axes`.
    ///
    /// # Errors
    /// Also if one of them is not of size 1.
    pub fn squeeze(&self, axes: impl Axes) -> Result<Self> {
        let axes = AxisSet::new(axes, self.rank()).map_err(|error| error.within("squeeze"))?;
        if let Some(axis) = (0..self.rank()).find(|&i| axes.contains(i) && self.shape()[i] != 1) {
            bail!(Shape, "squeeze: axis {axis} of {:?} is not of size 1", self.shape());
        }
        self.slice_where(|axis| axes.contains(axis), 0.into())
    }

    /// Without any axis of size 1.
    #[doc(alias = "stripOnes")]
    pub fn squeeze_all(&self) -> Result<Self> {
        self.slice_where(|axis| self.shape()[axis] == 1, 0.into())
    }

    /// With axis `from` at `to`, and the others in their order.
    #[doc(alias = "rollAxis", alias = "moveaxis")]
    pub fn move_axis(&self, from: impl Axis, to: impl Axis) -> Result<Self> {
        let order = || -> Result<_> {
            let (from, to) = (resolve_axis(from, self.rank())?, resolve_axis(to, self.rank())?);
            let mut order: Vec<_> = (0..self.rank()).filter(|&axis| axis != from).collect();
            order.insert(to, from);
            Ok(order)
        };
        self.permute(order().map_err(|error| error.within("move_axis"))?)
    }

    /// With the elements in reverse order along `axes`.
    #[doc(alias = "reverse")]
    #[doc(alias("fliplr", "flipud"))]
    pub fn flip(&self, axes: impl Axes) -> Result<Self> {
        let axes = AxisSet::new(axes, self.rank()).map_err(|error| error.within("flip"))?;
        let backwards = SliceItem::Range(SliceRange::from(..).step_by(-1));
        self.slice_where(|axis| axes.contains(axis), backwards)
    }

    /// Turned by `turns` quarters, from the first of `axes` toward the second: anticlockwise for
    /// a matrix and `[0, 1]`, as in NumPy. ND4J's is meant to be -1 turns, but only flips the rows.
    pub fn rot90<A: Axis>(&self, turns: isize, axes: [A; 2]) -> Result<Self> {
        AxisSet::new(axes, self.rank()).map_err(|error| error.within("rot90"))?;
        match turns.rem_euclid(4) {
            0 => self.slice(&[]),
            1 => self.flip([axes[1]])?.swap_axes(axes[0], axes[1]),
            2 => self.flip(axes),
            _ => self.swap_axes(axes[0], axes[1])?.flip([axes[1]]),
        }
    }

    fn slice_where(&self, is_chosen: impl Fn(usize) -> bool, item: SliceItem) -> Result<Self> {
        let items = (0..self.rank()).map(|axis| if is_chosen(axis) { item } else { (..).into() });
        self.slice(&items.collect::<Vec<_>>())
    }

    /// For each vector, its values spread over the grid that all of them span, along its own axis.
    /// This is NumPy's `ij` indexing; for `xy`, swap the first two axes of each.
    ///
    /// ```
    /// # use nd_ops::{NdArray, array};
    /// let grid = NdArray::meshgrid([array![1, 2], array![7, 8, 9]])?;
    /// assert_eq!(grid, [array![[1, 1, 1], [2, 2, 2]], array![[7, 8, 9], [7, 8, 9]]]);
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    pub fn meshgrid(vectors: impl IntoIterator<Item = impl AsRef<NdArray>>) -> Result<Vec<Self>> {
        let vectors: Vec<_> = vectors.into_iter().collect();
        let shape: Vec<_> = vectors.iter().map(|vector| vector.as_ref().len()).collect();
        let spread = |(axis, vector): (usize, &NdArray)| {
            let sizes = (0..shape.len()).map(|i| if i == axis { shape[i] } else { 1 });
            vector.reshape(sizes.collect::<Vec<_>>())?.broadcast_to(&shape)
        };
        let grid: Result<_> = vectors.iter().map(AsRef::as_ref).enumerate().map(spread).collect();
        grid.map_err(|error| error.within("meshgrid"))
    }
}

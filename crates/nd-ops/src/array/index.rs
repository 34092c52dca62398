//! Reading and writing at lists of indices.

use nd_buffer::Buffer;
use nd_core::internal::{BinaryOp, Indexing, resolve_axis};
use nd_core::{Axis, DType, Order, Result, Shape, bail};

use super::along_axis::replace_axis;
use super::array_mut::check_storable;
use super::operand::Operand;
use super::reduce::{has_negative, has_zero};
use crate::debug::{op, op_in_place};
use crate::{IndexList, NdArray, NdArrayMut, backend};

/// Indices as row-major `i64`s.
pub(crate) struct Positions(pub(crate) NdArray);

impl Positions {
    pub(crate) fn new(indices: &NdArray) -> Result<Self> {
        if !indices.dtype().is_integer() {
            bail!(DType, "indices must be integers, not {}", indices.dtype());
        }
        let positions = indices.row_major_as(DType::I64)?;
        if indices.dtype() == DType::U64 && has_negative(&positions.0)? {
            bail!(Index, "index {} is out of range", indices.max(..)?);
        }
        Ok(Self(positions))
    }

    /// Indices that must be in `0..size`, with none counting from the end.
    pub(crate) fn below(size: usize, indices: &NdArray) -> Result<Self> {
        let positions = Self::new(indices)?;
        // As unsigned numbers the negative ones are the greatest, so one pass tells that all is well.
        if indices.place().is_host() && !indices.is_empty() {
            let unsigned = NdArray::from(positions.0.to_buffer(Order::C)?.reinterpret(DType::U64)?);
            if unsigned.max(..)?.item::<u64>()? < size as u64 {
                return Ok(positions);
            }
        }
        match positions.ends()?.into_iter().flatten().find(|&index| index as u64 >= size as u64) {
            Some(index) => bail!(Index, "{index} is not in 0..{size}"),
            None => Ok(positions),
        }
    }

    /// One more than the greatest.
    pub(crate) fn needed_size(&self) -> Result<usize> {
        Ok(self.ends()?.map_or(0, |[_, index]| usize::try_from(index).map_or(0, |index| index + 1)))
    }

    /// The least and the greatest, if there are any.
    pub(crate) fn ends(&self) -> Result<Option<[i64; 2]>> {
        let ends = || Ok([self.0.min(..)?.item()?, self.0.max(..)?.item()?]);
        (!self.0.is_empty()).then(ends).transpose()
    }

    /// A vector of the first `count` indices.
    pub(crate) fn collect(count: usize, indices: impl Iterator<Item = i64>) -> Result<Self> {
        let mut buffer = Buffer::for_overwrite(count, DType::I64)?;
        buffer.as_slice_mut()?.iter_mut().zip(indices).for_each(|(slot, index)| *slot = index);
        Ok(Self(buffer.into()))
    }

    /// The slices of `x` that they name. They go to its device first.
    pub(crate) fn take(&self, x: &NdArray, axis: usize) -> Result<NdArray> {
        Picks::slices(x, &self.0, axis)?.gather(x)
    }
}

/// Some elements of an array, named by their indices along one axis.
struct Picks {
    /// Row-major `i64`s on the array's device.
    indices: NdArray,
    indexing: Indexing,
    /// The shape that they make together.
    shape: Shape,
}

impl Picks {
    fn slices(x: &NdArray, indices: &NdArray, axis: usize) -> Result<Self> {
        let (shape, indices) =
            (replace_axis(x.shape(), axis, indices.shape()), Positions::new(indices)?.0);
        Ok(Self { indices: indices.to(x.device())?, indexing: Indexing::Slices(axis), shape })
    }

    /// On the other axes, the indices broadcast to `x`.
    fn elements(x: &NdArray, indices: &NdArray, axis: usize) -> Result<Self> {
        if indices.rank() != x.rank() {
            bail!(Shape, "indices of shape {:?} do not match {:?}", indices.shape(), x.shape());
        }
        let shape = replace_axis(x.shape(), axis, &[indices.shape()[axis]]);
        Ok(Self {
            indices: Positions::new(&indices.broadcast_to(&shape)?)?.0,
            indexing: Indexing::Elements(axis),
            shape,
        })
    }

    fn gather(&self, x: &NdArray) -> Result<NdArray> {
        let mut result = x.device().for_overwrite(&self.shape, x.dtype())?;
        backend::gather(self.indexing, &self.indices.0, &x.0, result.0.target()?)?;
        Ok(result)
    }

    fn scatter(&self, target: &mut NdArrayMut<'_>, how: Scatter, updates: &NdArray) -> Result<()> {
        let dtype = target.dtype();
        check_storable(updates.dtype(), dtype)?;
        if how != Scatter::Assign && dtype != dtype.computed_as() {
            let mut wide = target.cast(dtype.computed_as())?;
            self.scatter(&mut wide.view_mut()?, how, updates)?;
            return target.assign(wide);
        }
        let updates = updates.to(target.device())?;
        let updates = match target.place().is_host() {
            true if (how, dtype, updates.dtype()) == (Scatter::Add, DType::F64, DType::F32) => {
                updates.broadcast_to(&self.shape)?
            }
            true => updates.cast(dtype)?.broadcast_to(&self.shape)?,
            false => updates.broadcast_to(&self.shape)?.row_major_as(dtype)?,
        };
        if how == Scatter::Div && dtype.is_integer() && has_zero(&updates.0)? {
            bail!(Value, "integer division by zero");
        }
        if dtype == DType::Bool && !matches!(how, Scatter::Assign | Scatter::Min | Scatter::Max) {
            bail!(DType, "not defined for {dtype}");
        }
        backend::scatter(how.op(), self.indexing, &self.indices.0, &updates.0, target.0.target())
    }
}

/// # Gathering
///
/// Indices are an array of any integer dtype, or a [plain list](IndexList). A negative one counts
/// from the end of its axis, and one that is out of range is an error. The results are copies.
impl NdArray {
    /// The slices at `indices` along `axis`. The indices' shape takes the place of that axis.
    ///
    /// ```
    /// # use nd_ops::array;
    /// let x = array![[1, 2], [3, 4], [5, 6]];
    /// assert_eq!(x.take([-1, 0], 0)?, array![[5, 6], [1, 2]]);
    /// assert_eq!(x.take_along(&array![[1], [0], [0]], 1)?, array![[2], [3], [5]]);
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    #[doc(alias = "gather", alias = "pullRows", alias = "getRows", alias = "getColumns")]
    #[doc(alias = "embeddingLookup")]
    pub fn take(&self, indices: impl IndexList, axis: impl Axis) -> Result<Self> {
        let indices = &*indices.for_op("take", self.device())?;
        op("take", &[self, indices], || {
            Picks::slices(self, indices, resolve_axis(axis, self.rank())?)?.gather(self)
        })
    }

    /// From each lane along `axis`, the elements that the matching lane of `indices` names, such
    /// as those from [`argsort`](Self::argsort). The indices have this array's rank, and broadcast
    /// to it on the other axes.
    #[doc(alias = "take_along_axis")]
    pub fn take_along(&self, indices: impl IndexList, axis: impl Axis) -> Result<Self> {
        let indices = &*indices.for_op("take_along", self.device())?;
        op("take_along", &[self, indices], || {
            Picks::elements(self, indices, resolve_axis(axis, self.rank())?)?.gather(self)
        })
    }
}

/// How [`NdArrayMut::scatter`] combines an element with its update.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scatter {
    /// The update replaces it.
    Assign,
    /// `element + update`
    Add,
    /// `element - update`
    Sub,
    /// `element * update`
    Mul,
    /// `element / update`
    Div,
    /// The smaller of the two.
    Min,
    /// The larger of the two.
    Max,
}

impl Scatter {
    fn op(self) -> Option<BinaryOp> {
        Some(match self {
            Self::Assign => return None,
            Self::Add => BinaryOp::Add,
            Self::Sub => BinaryOp::Sub,
            Self::Mul => BinaryOp::Mul,
            Self::Div => BinaryOp::Div,
            Self::Min => BinaryOp::Minimum,
            Self::Max => BinaryOp::Maximum,
        })
    }
}

/// # Scattering
///
/// These write where [`NdArray::take`] and [`NdArray::take_along`] read. The updates broadcast to
/// what those would give, and are cast to this dtype, but not from a float to an integer. An index
/// that occurs several times takes each of its updates in turn. On an error nothing is written.
impl NdArrayMut<'_> {
    /// Updates the slices at `indices` along `axis`.
    ///
    /// ```
    /// # use nd_ops::{Scatter, array};
    /// let mut counts = array![0, 0, 0];
    /// counts.view_mut()?.scatter(Scatter::Add, [2, 0, 2], 1, 0)?;
    /// assert_eq!(counts, array![1, 0, 2]);
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    #[doc(alias("scatterUpdate", "scatterAdd", "put", "scatterSub"))]
    #[doc(alias("scatterMul", "scatterDiv", "scatterMin", "scatterMax"))]
    #[doc(alias = "add.at")]
    pub fn scatter(
        &mut self,
        how: Scatter,
        indices: impl IndexList,
        mut updates: impl Operand,
        axis: impl Axis,
    ) -> Result<()> {
        let updates = updates.argument().to_array(self.dtype()).map_err(|e| e.within("scatter"))?;
        let indices = &*indices.for_op("scatter", self.device())?;
        op_in_place("scatter", self, &[indices, &updates], |target| {
            Picks::slices(target, indices, resolve_axis(axis, target.rank())?)?
                .scatter(target, how, &updates)
        })
    }

    /// Updates, in each lane along `axis`, the elements that the matching lane of `indices` names.
    #[doc(alias = "put_along_axis")]
    pub fn scatter_along(
        &mut self,
        how: Scatter,
        indices: impl IndexList,
        mut updates: impl Operand,
        axis: impl Axis,
    ) -> Result<()> {
        const NAME: &str = "scatter_along";
        let updates = updates.argument().to_array(self.dtype()).map_err(|e| e.within(NAME))?;
        let indices = &*indices.for_op(NAME, self.device())?;
        op_in_place(NAME, self, &[indices, &updates], |target| {
            Picks::elements(target, indices, resolve_axis(axis, target.rank())?)?
                .scatter(target, how, &updates)
        })
    }
}

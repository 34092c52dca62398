//! Choosing by arrays of bools.

use nd_buffer::internal::Input;
use nd_core::{DType, Layout, Order, Result, Shape, bail, s};

use super::along_axis::reserved;
use super::array_mut::check_storable;
use super::index::Positions;
use super::operand::{Argument, Operand};
use crate::debug::{op, op_in_place};
use crate::{Device, NdArray, NdArrayMut, backend};

fn check_mask(mask: &NdArray) -> Result<()> {
    if mask.dtype() != DType::Bool {
        bail!(DType, "a mask must be bool, not {}", mask.dtype());
    }
    Ok(())
}

/// The row-major `i64` positions of the elements that are not zero.
fn true_positions(x: &NdArray) -> Result<NdArray> {
    backend::true_positions(&x.row_major_as(DType::Bool)?.0).map(NdArray)
}

/// # Masks
///
/// A mask is an array of bools, as the [comparisons](Self::equal) give.
///
/// ```
/// # use nd_ops::array;
/// let mut x = array![1, 5, 2, 7];
/// let is_large = x.greater(2)?;
/// assert_eq!(x.filter(&is_large)?, array![5, 7]);
/// assert_eq!(is_large.select(&x, -1)?, array![-1, 5, -1, 7]);
/// x.view_mut()?.assign_where(&is_large, 0)?;
/// assert_eq!(x, array![1, 0, 2, 0]);
/// # Ok::<(), nd_core::Error>(())
/// ```
impl NdArray {
    /// `chosen` where this mask is true, and `otherwise` elsewhere. All three broadcast, and the
    /// two sides are promoted. Two numbers give `bool`, `i64` or `f64`.
    #[doc(alias("where", "replaceWhere", "putWhere", "whereNumpy"))]
    pub fn select(&self, mut chosen: impl Operand, mut otherwise: impl Operand) -> Result<Self> {
        let sides = as_arrays(&chosen.argument(), &otherwise.argument());
        let (chosen, otherwise, dtype) = sides.map_err(|error| error.within("select"))?;
        op("select", &[self, &chosen, &otherwise], || {
            check_mask(self)?;
            let shape = Shape::broadcast(
                &Shape::broadcast(chosen.shape(), otherwise.shape())?,
                self.shape(),
            )?;
            if dtype == DType::Utf8 {
                return select_strings(self, [&chosen, &otherwise], &shape);
            }
            let like = [&chosen, &otherwise, self].into_iter().find(|x| *x.shape() == *shape);
            let layout =
                like.map_or_else(|| Layout::dense(shape, Order::C), |x| Ok(x.0.layout().clone()))?;
            let mut result = Device::shared_by(&[self, &chosen, &otherwise])?
                .for_overwrite_like(&layout, dtype)?;
            backend::select(&self.0, &chosen.0, Input::Array(&otherwise.0), result.0.target()?)?;
            Ok(result)
        })
    }

    /// The elements where `mask` is true, in row-major order: NumPy's `x[mask]`. A mask that has
    /// only the leading axes picks whole slices.
    ///
    /// # Errors
    /// If the mask's shape is not the start of this one.
    #[doc(alias = "getWhere", alias = "masked_select")]
    #[doc(alias("extract", "compress"))]
    pub fn filter(&self, mask: &NdArray) -> Result<Self> {
        op("filter", &[self, mask], || {
            check_mask(mask)?;
            let Some(rest) = self.shape().strip_prefix(mask.shape()) else {
                bail!(
                    Shape,
                    "a mask of shape {:?} does not match {:?}",
                    mask.shape(),
                    self.shape()
                );
            };
            let device = Device::shared_by(&[self, mask])?;
            if rest.is_empty()
                && let Some(kept) = backend::compress(&self.0, &mask.0)?
            {
                return Ok(Self(kept));
            }
            let slices = self.to(device)?.reshape([&[mask.len()], rest].concat())?;
            Positions(true_positions(mask)?).take(&slices, 0)
        })
    }

    /// The `i64` indices of the elements that are not zero: a row for each, in row-major order.
    #[doc(alias = "where", alias = "nonzero")]
    #[doc(alias = "flatnonzero")]
    pub fn argwhere(&self) -> Result<Self> {
        op("argwhere", &[self], || {
            let mut rest = true_positions(self)?;
            let mut result = self.device().for_overwrite([rest.len(), self.rank()], DType::I64)?;
            for (axis, &size) in self.shape().iter().enumerate().rev() {
                let mut column = result.slice_mut(s![.., axis])?;
                if axis == 0 {
                    column.assign(&rest)?;
                } else {
                    let outer = rest.try_div(size)?;
                    column.assign((rest.lazy() - outer.lazy() * size).eval()?)?;
                    rest = outer;
                }
            }
            Ok(result)
        })
    }
}

fn select_strings(mask: &NdArray, sides: [&NdArray; 2], shape: &[usize]) -> Result<NdArray> {
    let (mask, [chosen, otherwise]) =
        (mask.broadcast_to(shape)?, sides.map(|x| x.broadcast_to(shape)));
    let (chosen, otherwise) = (chosen?, otherwise?);
    let triples = mask.iter::<bool>()?.zip(chosen.strings()?.zip(otherwise.strings()?));
    let mut strings = reserved(mask.len())?;
    strings.extend(triples.map(|(is_set, (a, b))| String::from(if is_set { a } else { b })));
    NdArray::from_strings(strings, shape)
}

/// Both sides as arrays, and the dtype that they combine in.
fn as_arrays(a: &Argument<'_>, b: &Argument<'_>) -> Result<(NdArray, NdArray, DType)> {
    let dtype = match (a.get(), b.get()) {
        (Ok(array), _) => b.promote(array.dtype())?,
        (_, Ok(array)) => a.promote(array.dtype())?,
        (Err(a), Err(b)) => match DType::Bool.promote_scalar(a).promote_scalar(b) {
            DType::F32 => DType::F64,
            dtype => dtype,
        },
    };
    Ok((a.to_array(dtype)?, b.to_array(dtype)?, dtype))
}

impl NdArrayMut<'_> {
    /// Copies `source` in where `mask` is true. Both broadcast to this shape. The source is cast to
    /// this dtype, but not from a float to an integer.
    #[doc(alias = "assignIf", alias = "putWhereWithMask", alias = "masked_fill")]
    #[doc(alias = "putmask")]
    pub fn assign_where(&mut self, mask: &NdArray, mut source: impl Operand) -> Result<()> {
        const NAME: &str = "assign_where";
        let source =
            source.argument().to_array(self.dtype()).map_err(|error| error.within(NAME))?;
        op_in_place(NAME, self, &[mask, &source], |target| {
            check_mask(mask)?;
            check_storable(source.dtype(), target.dtype())?;
            if target.dtype() == DType::Utf8 {
                return target.assign(select_strings(mask, [&source, target], target.shape())?);
            }
            backend::select(&mask.0, &source.0, Input::Target, target.0.target())
        })
    }
}

//! Sums of products over named axes.

mod order;
mod parse;

use nd_core::internal::resolve_axes;
use nd_core::{AxisList, Result, bail};

use self::parse::{Equation, Label, Labels};
use crate::array::join::{common_dtype, op_on_list};
use crate::debug::op;
use crate::{Device, NdArray};

/// Sums products over the axes that `equation` names, by NumPy's rules.
///
/// Each operand has a letter for each axis, and `...` for any others, which broadcast. A letter
/// that comes twice in an operand takes the diagonal. The result has the axes after `->`, or without
/// that the `...` and then the letters that occur once, in ASCII order. The dtypes are promoted.
///
/// The operands, of which there may be 64, are multiplied in pairs as matrix products. The order is
/// the one with the fewest multiplications; above 8 operands it starts greedily.
///
/// ```
/// # use nd_ops::{array, einsum};
/// let (m, v) = (array![[1, 2], [3, 4]], array![1, 10]);
/// assert_eq!(einsum("i,ij,j", [&v, &m, &v])?.item::<i32>()?, 451);
/// assert_eq!(einsum("ii->i", [&m])?, array![1, 4]);
/// # Ok::<(), nd_core::Error>(())
/// ```
///
/// # Errors
/// If the equation is malformed, or does not match the operands.
pub fn einsum(
    equation: &str,
    operands: impl IntoIterator<Item = impl AsRef<NdArray>>,
) -> Result<NdArray> {
    op_on_list("einsum", operands, |operands| {
        let shapes: Vec<_> = operands.iter().map(|x| x.shape()).collect();
        evaluate(&Equation::parse(equation, &shapes)?, operands)
    })
}

impl NdArray {
    /// Sums the products over `axes` of this array and `other_axes` of the other, in pairs. The
    /// result has this array's other axes, and then the other's.
    ///
    /// ```
    /// # use {nd_core::DType, nd_ops::{NdArray, array}};
    /// let (a, b) = (NdArray::ones([2, 3, 4], DType::I32)?, NdArray::ones([4, 3], DType::I32)?);
    /// assert_eq!(a.tensordot(&b, [1, 2], [1, 0])?, array![12, 12]);
    /// # Ok::<(), nd_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the paired axes differ in number or size.
    #[doc(alias = "tensorMmul")]
    pub fn tensordot(
        &self,
        other: &NdArray,
        axes: impl AxisList,
        other_axes: impl AxisList,
    ) -> Result<Self> {
        op("tensordot", &[self, other], || {
            let (own, theirs) =
                (resolve_axes(axes, self.rank())?, resolve_axes(other_axes, other.rank())?);
            if !own.iter().map(|&i| self.shape()[i]).eq(theirs.iter().map(|&i| other.shape()[i])) {
                let (a, b) = (self.shape(), other.shape());
                bail!(Shape, "axes {own:?} of {a:?} do not match axes {theirs:?} of {b:?}");
            }
            let label = |axis| {
                theirs.iter().position(|&i| i == axis).map_or(self.rank() + axis, |i| own[i])
            };
            let device = Device::shared_by(&[self, other])?;
            let a = Term { array: self.to(device)?, labels: (0..self.rank()).collect() };
            let b =
                Term { array: other.to(device)?, labels: (0..other.rank()).map(label).collect() };
            let kept = a.set() ^ b.set();
            Ok(a.times(b, kept)?.array)
        })
    }

    /// Each element of this array times each of the other; the result has the axes of both.
    pub fn outer(&self, other: &NdArray) -> Result<Self> {
        self.tensordot(other, [0; 0], [0; 0])
    }
}

/// An operand or a partial product, with a label for each axis.
struct Term {
    array: NdArray,
    labels: Vec<Label>,
}

fn evaluate(equation: &Equation, operands: &[&NdArray]) -> Result<NdArray> {
    let dtype = common_dtype(operands)?;
    if !dtype.is_numeric() {
        bail!(DType, "not defined for {dtype}");
    }
    let (mut terms, device) = (Vec::new(), Device::shared_by(operands)?);
    for (x, labels) in operands.iter().zip(&equation.inputs) {
        terms.push(
            Term { array: x.cast(dtype.computed_as())?.to(device)?, labels: labels.clone() }
                .simplified(&equation.sizes)?,
        );
    }
    let output = Labels::of(&equation.output);
    let needed_by = |others: &[Term]| others.iter().fold(output, |all, term| all | term.set());
    for _ in 0..terms.len() {
        let term = terms.remove(0);
        let summed = term.summed(needed_by(&terms))?;
        terms.push(summed);
    }
    while terms.len() > 1 {
        let sets: Vec<_> = terms.iter().map(Term::set).collect();
        let (first, second) = order::next_pair(&sets, output, &equation.sizes);
        let (b, a) = (terms.remove(second), terms.remove(first));
        let product = a.times(b, needed_by(&terms))?;
        terms.push(product);
    }
    terms[0].arranged(&equation.output)?.cast(dtype)
}

impl Term {
    fn set(&self) -> Labels {
        Labels::of(&self.labels)
    }

    /// With each label once, and without the axes that only broadcast.
    fn simplified(mut self, sizes: &[usize]) -> Result<Self> {
        for axis in (0..self.labels.len()).rev() {
            if self.array.shape()[axis] != sizes[self.labels[axis]] {
                self.array = self.array.squeeze(axis)?;
                self.labels.remove(axis);
            }
        }
        let twice = |labels: &[Label]| {
            (0..labels.len())
                .find_map(|b| Some((labels[..b].iter().position(|&l| l == labels[b])?, b)))
        };
        while let Some((a, b)) = twice(&self.labels) {
            self.array = self.array.move_axis(b, -1)?.move_axis(a, -1)?.diagonal(0)?;
            self.labels.remove(b);
            self.labels[a..].rotate_left(1);
        }
        Ok(self)
    }

    /// Summed over the labels that are not `needed`.
    fn summed(mut self, needed: Labels) -> Result<Self> {
        let axes: Vec<_> =
            (0..self.labels.len()).filter(|&axis| !needed.has(self.labels[axis])).collect();
        if !axes.is_empty() {
            self.array = self.array.sum(axes)?.cast(self.array.dtype())?;
            self.labels.retain(|&label| needed.has(label));
        }
        Ok(self)
    }

    /// The array with its axes in the order of `labels`, which are its own.
    fn arranged(&self, labels: &[Label]) -> Result<NdArray> {
        let axis = |label| self.labels.iter().position(|own| own == label);
        self.array.permute(labels.iter().filter_map(axis).collect::<Vec<_>>())
    }

    fn among(&self, set: Labels) -> Vec<Label> {
        self.labels.iter().copied().filter(|&label| set.has(label)).collect()
    }

    /// A view or copy with one axis for each group of labels.
    fn grouped(&self, groups: [&[Label]; 3]) -> Result<(NdArray, [Vec<usize>; 3])> {
        let array = self.arranged(&groups.concat())?;
        let mut rest = array.shape().iter().copied();
        let sizes = groups.map(|group| rest.by_ref().take(group.len()).collect::<Vec<_>>());
        Ok((array.reshape(sizes.each_ref().map(|sizes| sizes.iter().product::<usize>()))?, sizes))
    }

    /// The product, summed over the labels that both have and that are not `kept`.
    fn times(self, other: Self, kept: Labels) -> Result<Self> {
        let shared = self.set() & other.set();
        let (batch, inner) = (self.among(shared & kept), self.among(shared ^ (shared & kept)));
        let (rows, cols) = (self.among(self.set() ^ shared), other.among(other.set() ^ shared));
        let (a, [batch_sizes, row_sizes, _]) = self.grouped([&batch, &rows, &inner])?;
        let (b, [_, _, col_sizes]) = other.grouped([&batch, &inner, &cols])?;
        // With the column last, the kernel takes it as one number for each row.
        let product = if a.shape()[2] == 1 { b.try_mul(a)? } else { a.matmul(&b)? };
        let array = product.reshape([batch_sizes, row_sizes, col_sizes].concat())?;
        Ok(Self { array, labels: [batch, rows, cols].concat() })
    }
}

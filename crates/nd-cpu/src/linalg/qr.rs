//! Householder QR.
//!
//! faer's own QR drops what is left of a column once that is below a threshold which grows with
//! the number of rows. That costs a tall matrix its small singular values, so this one drops
//! nothing. It is built from faer's reflectors, and stores them as faer does.

use faer::linalg::householder::{
    apply_block_householder_sequence_on_the_left_in_place_scratch as apply_scratch,
    apply_block_householder_sequence_on_the_left_in_place_with_conj as apply,
    apply_block_householder_transpose_on_the_left_in_place_with_conj as apply_block_transposed,
    make_householder_in_place,
};
use faer::linalg::matmul::dot::inner_prod;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::qr::no_pivoting::factor::recommended_block_size;
use faer::prelude::*;
use faer::{Accum, Conj, unzip, zip};
use nd_buffer::HostArray;
use nd_core::Result;

use super::stack::{Workspace, for_each_matrix};
use super::{largest, multiply, set_identity};

/// Up to this many columns are reflected one by one.
const PANEL: usize = 8;

/// Spends `a`, and writes as many columns of `q` and rows of `r` as they have.
pub fn qr(a: &mut HostArray, q: &mut HostArray, r: &mut HostArray) -> Result<()> {
    for_each_matrix([a, q, r], 4, |[mut a, mut q, mut r], workspace| {
        // Scaling a column of `a` scales that of `r`, and leaves `q` as it is.
        let columns = a.rb_mut().col_iter_mut().enumerate();
        let scales: Vec<_> = columns.filter_map(|(j, col)| Some((j, rescale(col)?))).collect();
        let reflectors = Reflectors::new(a, r.rb_mut(), workspace)?;
        for (j, scale) in scales {
            multiply(r.rb_mut().subcols_mut(j, 1), scale.recip());
        }
        set_identity(q.rb_mut());
        reflectors.apply(q, workspace)
    })
}

/// Multiplies a column that is near an end of the range by a power of two, which it returns. A large
/// one shrinks only as far as its sums need, so that its small elements keep their digits.
fn rescale(column: ColMut<'_, f64>) -> Option<f64> {
    let scale = match largest(column.rb().as_mat()) {
        0.0 => return None,
        ..1e-200 => 2f64.powi(512),
        1e300..=f64::MAX => 2f64.powi(-32),
        _ => return None,
    };
    multiply(column.as_mat_mut(), scale);
    Some(scale)
}

/// The `q` of a decomposition, as a product of reflections.
pub(super) struct Reflectors<'a> {
    /// Below the diagonal.
    vectors: MatRef<'a, f64>,
    /// One upper triangle for each block of vectors, side by side.
    factors: Mat<f64>,
}

impl<'a> Reflectors<'a> {
    /// Decomposes `a`, and writes `r`.
    pub(super) fn new(
        mut a: MatMut<'a, f64>,
        mut r: MatMut<'_, f64>,
        workspace: &mut Workspace,
    ) -> Result<Self> {
        let (rows, cols) = a.shape();
        let (size, block) = (rows.min(cols), recommended_block_size::<f64>(rows, cols));
        let mut factors = Mat::zeros(block, size);
        for start in (0..size).step_by(block) {
            let width = block.min(size - start);
            let (panel, rest) = a.rb_mut().get_mut(start.., start..).split_at_col_mut(width);
            reflect(panel, factors.submatrix_mut(0, start, width, width), rest, workspace)?;
        }
        r.fill(0.0);
        r.subrows_mut(0, size).copy_from_triangular_upper(a.rb().subrows(0, size));
        Ok(Self { vectors: a.into_const().subcols(0, size), factors })
    }

    /// Replaces `x` with `q x`.
    pub(super) fn apply(&self, x: MatMut<'_, f64>, workspace: &mut Workspace) -> Result<()> {
        let par = workspace.par;
        let scratch =
            workspace.scratch(apply_scratch::<f64>(x.nrows(), self.factors.nrows(), x.ncols()))?;
        apply(self.vectors, self.factors.as_ref(), Conj::No, x, par, scratch);
        Ok(())
    }
}

/// Turns `panel` into a block of reflectors with `factor`, and reflects `rest` in them.
fn reflect(
    mut panel: MatMut<'_, f64>,
    mut factor: MatMut<'_, f64>,
    rest: MatMut<'_, f64>,
    workspace: &mut Workspace,
) -> Result<()> {
    let (width, par) = (panel.ncols(), workspace.par);
    if width <= PANEL {
        reflect_columns(panel.rb_mut(), factor.rb_mut());
    } else {
        let half = width / 2;
        let (mut left, mut right) = panel.rb_mut().split_at_col_mut(half);
        let (early, mut between, _, late) = factor.rb_mut().split_at_mut(half, half);
        reflect(left.rb_mut(), early, right.rb_mut(), workspace)?;
        let (mut right, none) = right.get_mut(half.., ..).split_at_col_mut(width - half);
        reflect(right.rb_mut(), late, none, workspace)?;

        // Above its diagonal, a factor holds the products of its vectors with each other.
        let (left_top, left_bottom) = left.rb().get(half.., ..).split_at_row(width - half);
        let (top, bottom) = right.rb().split_at_row(width - half);
        let (whole, unit_lower) =
            (BlockStructure::Rectangular, BlockStructure::UnitTriangularLower);
        for (a, b, shape) in [(left_top, top, unit_lower), (left_bottom, bottom, whole)] {
            let sum = between.rb_mut();
            triangular::matmul(sum, whole, Accum::Add, a.transpose(), whole, b, shape, 1.0, par);
        }
    }
    if rest.ncols() > 0 {
        let scratch = workspace.scratch(apply_scratch::<f64>(rest.nrows(), width, rest.ncols()))?;
        apply_block_transposed(panel.rb(), factor.rb(), Conj::No, rest, par, scratch);
    }
    Ok(())
}

fn reflect_columns(mut panel: MatMut<'_, f64>, mut factor: MatMut<'_, f64>) {
    // The product of a column with a vector whose first element, 1, is not stored.
    let product = |head: f64, tail: ColRef<'_, f64>, vector: ColRef<'_, f64>| {
        head + inner_prod(vector.transpose(), Conj::No, tail, Conj::No)
    };
    for step in 0..panel.ncols() {
        let (done, rest) = panel.rb_mut().get_mut(step.., ..).split_at_col_mut(step);
        let (heads, later_heads, vector, later) = rest.split_at_mut(1, 1);
        let mut vector = vector.col_mut(0);
        let tau = make_householder_in_place(heads.get_mut(0, 0), vector.rb_mut()).tau;
        factor[(step, step)] = tau;
        for (j, earlier) in done.rb().col_iter().enumerate() {
            factor[(j, step)] = product(earlier[0], earlier.get(1..), vector.rb());
        }
        for (head, tail) in later_heads.row_mut(0).iter_mut().zip(later.col_iter_mut()) {
            let weight = product(*head, tail.rb(), vector.rb()) / tau;
            *head -= weight;
            zip!(tail, vector.rb()).for_each(|unzip!(value, along)| *value -= weight * *along);
        }
    }
}

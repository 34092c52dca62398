//! The singular value decomposition.

use faer::linalg::svd::{self, ComputeSvdVectors, SvdParams, svd_scratch};
use faer::prelude::*;
use faer::{Auto, Spec};
use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, Result};

use super::qr::Reflectors;
use super::stack::{Workspace, for_each_matrix};
use super::{if_wanted, multiply, no_convergence, normalize, set_identity};

/// Spends `a`, which must not be wide, and writes `s` and as many columns of `u` and `v` as they
/// have: none, as many as `a` has, or all.
pub fn svd(a: &mut HostArray, [u, s, v]: [&mut HostArray; 3]) -> Result<()> {
    for_each_matrix([a, u, s, v], 20, |[mut a, mut u, mut s, v], workspace| {
        let (scale, (rows, cols)) = (normalize(a.rb_mut())?, a.shape());
        if rows < 2 * cols {
            decompose(a.rb(), [u, s.rb_mut(), v], workspace)?;
        } else {
            // A tall matrix has the singular values of its `r`, which is much smaller.
            let mut memory = Buffer::for_overwrite(cols * cols, DType::F64)?;
            let mut r = MatMut::from_column_major_slice_mut(memory.as_slice_mut()?, cols, cols);
            let q = Reflectors::new(a, r.rb_mut(), workspace)?;
            set_identity(u.rb_mut());
            let wanted = u.ncols().min(cols);
            decompose(r.rb(), [u.rb_mut().get_mut(..cols, ..wanted), s.rb_mut(), v], workspace)?;
            if_wanted(u).map_or(Ok(()), |u| q.apply(u, workspace))?;
        }
        multiply(s, scale);
        Ok(())
    })
}

fn decompose(
    a: MatRef<'_, f64>,
    [u, s, v]: [MatMut<'_, f64>; 3],
    workspace: &mut Workspace,
) -> Result<()> {
    let ((rows, cols), par) = (a.shape(), workspace.par);
    if cols == 0 {
        return Ok(());
    }
    let vectors = match u.ncols() {
        0 => ComputeSvdVectors::No,
        count if count == rows => ComputeSvdVectors::Full,
        _ => ComputeSvdVectors::Thin,
    };
    // This keeps faer from its own QR; see `qr`.
    let params = Spec::new(SvdParams { qr_ratio_threshold: f64::INFINITY, ..Auto::<f64>::auto() });
    let scratch =
        workspace.scratch(svd_scratch::<f64>(rows, cols, vectors, vectors, par, params))?;
    let s = s.col_mut(0).as_diagonal_mut();
    svd::svd(a, s, if_wanted(u), if_wanted(v), par, scratch, params).map_err(no_convergence)
}

//! Eigenvalues and eigenvectors of any square matrix, on faer and in `f64`.

use faer::linalg::evd::{ComputeEigenvectors, evd_real, evd_scratch};
use faer::prelude::*;
use nd_buffer::{Buffer, HostArray};
use nd_core::{DType, Result};

use super::hessenberg::Hessenberg;
use super::matrix::{multiply, slice_of};
use super::stack::{Workspace, for_each_matrix};
use super::{no_convergence, normalize};

fn asked_by(vectors: MatRef<'_, f64>) -> ComputeEigenvectors {
    if vectors.ncols() > 0 { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No }
}

/// Spends `a`, and writes the values as two rows, real and imaginary, in ascending order. The
/// columns of `vectors`, if it has any, are twice as long as `a`'s, with those parts alternating.
pub fn eig(a: &mut HostArray, values: &mut HostArray, vectors: &mut HostArray) -> Result<()> {
    for_each_matrix::<f64, 3>(
        [a, values, vectors],
        60,
        |[mut a, mut values, vectors], workspace| {
            let (size, count, par, defaults) =
                (a.nrows(), vectors.ncols(), workspace.par, Default::default());
            let width = size + count + 2;
            let mut memory = Buffer::zeros(size * width, DType::F64)?;
            let room = MatMut::from_column_major_slice_mut(memory.as_slice_mut()?, size, width);
            let (mut balanced, room) = room.split_at_col_mut(size);
            let (mut packed, parts) = room.split_at_col_mut(count);
            let (mut re, mut im) = parts.two_cols_mut(0, 1);

            let scale = normalize(a.rb_mut())?;
            balanced.copy_from(a.rb());
            let row_scales = balance(balanced.rb_mut());
            let shrinkage = normalize(balanced.rb_mut())?;

            let need = evd_scratch::<f64>(
                size,
                ComputeEigenvectors::No,
                asked_by(vectors.rb()),
                par,
                defaults,
            );
            let (re_out, im_out) = (re.rb_mut().as_diagonal_mut(), im.rb_mut().as_diagonal_mut());
            let (right, scratch) =
                ((count > 0).then_some(packed.rb_mut()), workspace.scratch(need)?);
            evd_real(balanced.rb(), re_out, im_out, None, right, par, scratch, defaults)
                .map_err(no_convergence)?;

            let mut found = unpack(slice_of(re), slice_of(im), shrinkage);
            found.sort_by(|a, b| {
                a.value.re.total_cmp(&b.value.re).then(a.value.im.total_cmp(&b.value.im))
            });
            for (j, Eigenvalue { value, .. }) in found.iter().enumerate() {
                (values[(0, j)], values[(1, j)]) = (value.re * scale, value.im * scale);
            }
            if count == 0 {
                return Ok(());
            }
            for column in packed.rb_mut().col_iter_mut() {
                column.iter_mut().zip(&row_scales).for_each(|(x, scale)| *x *= scale);
            }
            let mut images = balanced;
            multiply(images.rb_mut(), None, 1.0, [a.rb(), packed.rb()], 0.0)?;
            write_vectors(a, &found, [packed.rb(), images.rb()], vectors, workspace)
        },
    )
}

/// Writes each of faer's vectors whose image under `a` is right, and finds the others again.
fn write_vectors(
    a: MatMut<'_, f64>,
    found: &[Eigenvalue],
    [packed, images]: [MatRef<'_, f64>; 2],
    mut vectors: MatMut<'_, f64>,
    workspace: &mut Workspace,
) -> Result<()> {
    let tolerance = 8.0 * a.nrows() as f64 * f64::EPSILON * a.norm_max();
    let mut wrong = Vec::new();
    for (j, own) in found.iter().enumerate() {
        let length = write_unit(own.vector_in(packed), vectors.rb_mut().col_mut(j));
        let pairs = own.vector_in(images).zip(own.vector_in(packed));
        let errors = pairs.map(|(image, x)| ((image - own.value * x) / length).norm_sqr());
        let is_right = length.is_finite() && errors.sum::<f64>().sqrt() <= tolerance;
        wrong.extend((!is_right).then_some(j));
    }
    if !wrong.is_empty() {
        let form = Hessenberg::new(a, workspace)?;
        for j in wrong {
            let vector = form.eigenvector(found[j].value, found[j].column, workspace)?;
            write_unit(vector.into_iter(), vectors.rb_mut().col_mut(j));
        }
    }
    Ok(())
}

/// Writes the vector over its length, which it returns.
fn write_unit(vector: impl Iterator<Item = c64>, mut out: ColMut<'_, f64>) -> f64 {
    out.rb_mut().iter_mut().zip(vector.flat_map(|x| [x.re, x.im])).for_each(|(out, x)| *out = x);
    let length = out.norm_l2();
    out.iter_mut().for_each(|x| *x /= length);
    length
}

/// An eigenvalue, and where faer has put its vector.
struct Eigenvalue {
    value: c64,
    /// Holds the real part. A conjugate pair shares it, and the next column for the imaginary part.
    column: usize,
    im_sign: f64,
}

impl Eigenvalue {
    fn vector_in(&self, packed: MatRef<'_, f64>) -> impl Iterator<Item = c64> {
        packed.row_iter().map(|row| match self.im_sign {
            0.0 => row[self.column].into(),
            sign => c64::new(row[self.column], sign * row[self.column + 1]),
        })
    }
}

fn unpack(re: &[f64], im: &[f64], scale: f64) -> Vec<Eigenvalue> {
    let mut values = Vec::with_capacity(re.len());
    while values.len() < re.len() {
        let column = values.len();
        let signs: &[f64] = if im[column] == 0.0 { &[0.0] } else { &[1.0, -1.0] };
        for &im_sign in signs {
            // Adding 0 turns -0 into 0, which would sort apart.
            let value = c64::new(re[column], im[column] * im_sign) * scale + c64::ZERO;
            values.push(Eigenvalue { value, column, im_sign });
        }
    }
    values
}

/// Scales each row and its column by opposite powers of two until their norms are alike. That
/// keeps the eigenvalues, and shrinks the norm that their errors are relative to. Returns what to
/// multiply the rows of the eigenvectors by.
fn balance(mut a: MatMut<'_, f64>) -> Vec<f64> {
    const MOST_SWEEPS: usize = 64;
    let mut scales = vec![1.0; a.nrows()];
    for _ in 0..MOST_SWEEPS {
        let mut is_balanced = true;
        for (i, scale) in scales.iter_mut().enumerate() {
            let (col, row) = (a.rb().col(i).norm_l2(), a.rb().row(i).norm_l2());
            let factor = ((row / col).log2() / 2.0).round().exp2();
            let gains = col * factor + row / factor < 0.95 * (col + row);
            if gains && (1e-100..1e100).contains(&(*scale * factor)) {
                a.rb_mut().col_mut(i).iter_mut().for_each(|x| *x *= factor);
                a.rb_mut().row_mut(i).iter_mut().for_each(|x| *x /= factor);
                (*scale, is_balanced) = (*scale * factor, false);
            }
        }
        if is_balanced {
            break;
        }
    }
    scales
}

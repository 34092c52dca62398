//! Linear algebra.

use nd_core::internal::resolve_axis;
use nd_core::{DType, Result, bail, error};
use nd_ir::Value;
use nd_ir::ops::Standard;
use nd_ops::{NdArray, linalg, math};

use super::{Call, Table};
use crate::common::matrices;

pub(super) const RULES: Table = &[
    ("batched_gemm", products),
    ("cholesky", |call| plain(call, "Cholesky", call.inputs)),
    ("cross", |call| plain(call, "Cross", call.inputs)),
    ("diag", |call| plain(call, "Diag", call.inputs)),
    ("diag_part", |call| plain(call, "DiagPart", call.inputs)),
    ("logdet", |call| call.run("+nn -> + @ +nnn", |[a]| Ok(linalg::slogdet(a)?.1))),
    ("lstsq", |call| {
        let l2 = call.input_or_float(2, 0).unwrap_or_else(|_| call.constant(NdArray::scalar(0.0)));
        call.add(matrices::least_squares(true), &[call.input(0)?, call.input(1)?, l2])
    }),
    ("lu", |call| call.run_on(matrices::lu(DType::I32), call.inputs)),
    ("matrix_band_part", |call| {
        let inputs = [call.input(0)?, call.input_or_integer(1, 0)?, call.input_or_integer(2, 1)?];
        plain(call, "MatrixBandPart", &inputs)
    }),
    ("matrix_determinant", |call| plain(call, "MatrixDeterminant", call.inputs)),
    ("matrix_inverse", |call| call.add(matrices::inverse(false), call.inputs)),
    ("matrix_set_diag", |call| {
        call.run("+mn,+k -> +mn", |[x, diagonal]| {
            let mut x = x.clone();
            x.view_mut()?.into_diagonal(0)?.assign(diagonal)?;
            Ok(x)
        })
    }),
    ("qr", |call| match call.flag(0) {
        true => call.run("+mn -> +mm,+mn @ +mmn", |[a]| linalg::qr_full(a)),
        false => call.run("+mn -> +m?,+?n @ +mnn", |[a]| linalg::qr(a)),
    }),
    ("solve", |call| call.add(matrices::solve(call.flag(0), None), call.inputs)),
    ("svd", svd),
    ("tensordot", tensordot),
    ("trace", |call| call.run("+mn -> +", |[x]| math::trace(x))),
    ("triangular_solve", |call| {
        call.add(matrices::solve(call.flag(1), Some(call.flag(0))), call.inputs)
    }),
    ("triu", |call| {
        let diagonal = call.integer_or(0, 0) as isize;
        call.run("+mn -> +mn", move |[x]| x.triu(diagonal))
    }),
];

fn plain(call: &Call<'_>, kind: &str, inputs: &[Value]) -> Result<Value> {
    call.add(matrices::plain(kind).expect("the table names routines that are there"), inputs)
}

/// After two lists of factors, which are 1 and 0, come all left operands and then all right ones.
fn products(call: &Call<'_>) -> Result<Value> {
    let operands = call.inputs.get(2..).unwrap_or_default();
    let (left, right) = operands.split_at(operands.len() / 2);
    let product = |(&a, &b)| call.matmul(a, b, [call.is_set(0), call.is_set(1)]);
    call.giving(left.iter().zip(right).map(product).collect::<Result<_>>()?)
}

/// It gives the singular values, and if asked for u and v, which is not transposed.
fn svd(call: &Call<'_>) -> Result<Value> {
    let all = |(u, s, vt): (_, _, NdArray)| Ok(vec![s, u, vt.swap_axes(-1, -2)?]);
    match (call.is_set(0), call.is_set(1)) {
        (_, false) => call.run("+mn -> +? @ +mnn", |[a]| linalg::singular_values(a)),
        (true, _) => {
            call.run("+mn -> +?,+mm,+nn @ +mmn,+mnn", move |[a]| all(linalg::svd_full(a)?))
        }
        (false, _) => call.run("+mn -> +?,+m?,+n? @ +mnn", move |[a]| all(linalg::svd(a)?)),
    }
}

/// Its arguments are a count and so many axes, for each operand.
fn tensordot(call: &Call<'_>) -> Result<Value> {
    let ([a, b], count) = (call.take()?, call.size(0, 0)?);
    let lists = call.node.integers.split_at_checked(1 + count).filter(|(a, b)| a.len() == b.len());
    let (of_a, of_b) = lists.ok_or_else(|| error!(Format, "the file lacks some of its axes"))?;
    let (Some(rank_a @ ..=13), Some(rank_b @ ..=13)) = (call.rank(a), call.rank(b)) else {
        bail!(Unsupported, "the ranks of its inputs must be known, and at most 13");
    };
    let (left, mut right) =
        (Vec::from_iter(('a'..).take(rank_a)), Vec::from_iter(('n'..).take(rank_b)));
    for (&i, &j) in of_a.iter().zip(of_b).skip(1) {
        right[resolve_axis(j as isize, rank_b)?] = left[resolve_axis(i as isize, rank_a)?];
    }
    let kept = left.iter().chain(&right).filter(|it| left.contains(it) != right.contains(it));
    let [left, right, kept] =
        [left.iter().collect::<String>(), right.iter().collect(), kept.collect()];
    call.add(Standard::Einsum(format!("{left},{right}->{kept}")).routine()?, call.inputs)
}

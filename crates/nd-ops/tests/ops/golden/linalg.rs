use nd_core::Result;
use nd_ops::NdArray;
use nd_ops::linalg::{self, LstsqOptions, Triangle};

use crate::checker::{Case, check};

pub fn call(case: &Case, inputs: &[NdArray]) -> Result<Vec<NdArray>> {
    let (a, b, rtol) = (&inputs[0], &inputs[inputs.len() - 1], case.arg("rtol"));
    let options = LstsqOptions::default();
    let both = |(first, second)| vec![first, second];
    let result = match case.op.as_str() {
        "qr" => return linalg::qr(a).map(both),
        "qr_full" => return linalg::qr_full(a).map(both),
        "slogdet" => return linalg::slogdet(a).map(both),
        "det" => linalg::det(a),
        "cholesky" => linalg::cholesky(a),
        "inverse" => linalg::inverse(a),
        "pinv" => linalg::pinv(a, rtol),
        "rank" => linalg::matrix_rank(a, rtol),
        "singular_values" => linalg::singular_values(a),
        "eigvalsh" => linalg::eigvalsh(a),
        "eigvals" => linalg::eigvals(a),
        "solve" => linalg::solve(a, b),
        "solve_lower" => linalg::solve_triangular(a, b, Triangle::Lower),
        "solve_upper" => linalg::solve_triangular(a, b, Triangle::Upper),
        "lstsq" => match (rtol, case.arg("l2")) {
            (Some(rtol), _) => linalg::lstsq_with(a, b, options.rtol(rtol)),
            (_, Some(l2)) => linalg::lstsq_with(a, b, options.l2(l2)),
            _ => linalg::lstsq(a, b),
        },
        op => unreachable!("{op}"),
    };
    Ok(vec![result?])
}

#[test]
fn agrees_with_numpy() {
    check("linalg", call);
}

use nd4rs::linalg::LstsqOptions;
use nd4rs::linalg::Triangle;
use nd4rs::prelude::*;

forms! {
    Given { mut a, b, spd, v, x, .. },
    a.matmul(&b)? => [[19, 24], [43, 54]];
    a.transpose().matmul(&b)? => [[26, 33], [38, 48]];
    b.matmul_into(&spd, a.view_mut()?)?, |()| a => [[32, 28], [46, 41]];
    a.tensordot(&b, [0], [1])? => [[23, 34], [34, 50]];
    math::cross(&x, &array![0, 0, 1])? => [0.25, 1.5, 0];
    math::trace(&a)? => 5;
    linalg::det(&a)? => -2;
    linalg::slogdet(&spd)?.1 => 2.07944;
    linalg::inverse(&a)? => [[-2, 1], [1.5, -0.5]];
    linalg::solve(&a, &v)? => [-10, 6.5];
    linalg::solve_triangular(&a, &v, Triangle::Lower)? => [3, -3.25];
    linalg::lstsq(&a, &v)? => [-10, 6.5];
    linalg::lstsq_with(&a, &v, LstsqOptions::default().l2(0.5))? => [-2.31169, 1.09091];
    linalg::cholesky(&spd)? => [[2, 0], [1, 1.41421]];
    linalg::lu(&a)?.packed()? => [[3, 4], [0.333333, 0.666667]];
    linalg::lu(&a)?.pivots()? => [1, 1];
    linalg::lu(&a)?.p()? => [[0, 1], [1, 0]];
    linalg::lu(&a)?.l()? => [[1, 0], [0.333333, 1]];
    linalg::lu(&a)?.u()? => [[3, 4], [0, 0.666667]];
    linalg::lu(&a)?.inverse()? => [[-2, 1], [1.5, -0.5]];
    linalg::qr(&a)?, |(q, r)| q.matmul(&r)? => [[1, 2], [3, 4]];
    linalg::qr_full(&a)?, |(q, r)| q.matmul(&r)? => [[1, 2], [3, 4]];
    linalg::svd(&a)?, |(u, s, vt)| (u * s).matmul(&vt)? => [[1, 2], [3, 4]];
    linalg::singular_values(&a)? => [5.46499, 0.365966];
    linalg::eig(&a)?, |it| it.0 => [[-0.372281, 0], [5.37228, 0]];
    linalg::eigh(&spd)?, |it| it.0 => [1.43845, 5.56155];
}

//! Our call for each op of `census.tsv`, family by family.

use anyhow::bail;
use nd4rs::Scatter::{Add, Assign};
use nd4rs::blas::Transpose::{No, Yes};
use nd4rs::blas::{Blas, Diagonal::Stored, Side::Left, Triangle::Lower};
use nd4rs::cnn::{Channels::First, Conv, Padding, Pool, Window};
use nd4rs::image::{Filter, Grid::Corners, Resize};
use nd4rs::loss::{Loss, Reduction};
use nd4rs::nn::Activation;
use nd4rs::prelude::*;
use nd4rs::rnn::Gate::{Candidate, Forget, Input, Output};
use nd4rs::{PadMode, Percentile, Result, UnaryOp, base, bitwise, einsum};

type Call = Box<dyn FnMut() -> Result<NdArray>>;

/// Picks the call that has the name `$op`. What is in brackets is made once, off the clock.
macro_rules! calls {
    ($op:ident: $($name:literal $([$prepared:ident = $value:expr])? => $call:expr;)+) => {
        match $op {
            $($name => {
                $(let $prepared = $value;)?
                Ok(Box::new(move || $call))
            })+
            _ => bail!("there is no call for {}", $op),
        }
    };
}

/// The array that a call has written to, as its result.
fn written(outcome: Result<()>, target: &NdArray) -> Result<NdArray> {
    outcome.map(|()| target.clone())
}

/// For a routine that overwrites its operand, where the peers make a new array.
fn on_copy(x: &NdArray, routine: impl FnOnce(NdArrayMut<'_>) -> Result<()>) -> Result<NdArray> {
    let mut copy = x.dup()?;
    routine(copy.view_mut()?).map(|()| copy)
}

/// `size` is that of the first operand along `axis`.
pub fn prepare(op: &str, operands: [NdArray; 5], axis: isize, size: usize) -> anyhow::Result<Call> {
    let [mut a, mut b, mut c, mut d, e] = operands;
    let (dtype, mut rng, blas, mean) =
        (a.dtype(), Rng::new(1), Blas::built_in(), Reduction::default());
    let [valid, same, by_2] =
        [Window::new(), Window::new().padding(Padding::Same), Window::new().stride(&[2])];
    calls! { op:
        "abs" => a.abs();
        "sign" => a.sign();
        "square" => a.square();
        "try_neg" => a.try_neg();
        "ceil" => a.ceil();
        "floor" => a.floor();
        "round_ties_even" => a.round_ties_even();
        "trunc" => a.trunc();
        "is_nan" => a.is_nan();
        "is_finite" => a.is_finite();
        "is_infinite" => a.is_infinite();
        "try_not" => a.try_not();
        "recip" => a.recip();
        "sqrt" => a.sqrt();
        "rsqrt" => a.rsqrt();
        "math::cube" => math::cube(&a);
        "math::step" => math::step(&a, 0);
        "math::replace_nan" => math::replace_nan(&a, 0);
        "apply_in_place" => written(a.view_mut()?.apply_in_place(UnaryOp::Neg), &a);

        "exp" => a.exp();
        "exp2" => a.exp2();
        "exp_m1" => a.exp_m1();
        "ln" => a.ln();
        "ln_1p" => a.ln_1p();
        "log2" => a.log2();
        "log10" => a.log10();
        "cbrt" => a.cbrt();
        "sin" => a.sin();
        "cos" => a.cos();
        "tan" => a.tan();
        "asin" => a.asin();
        "acos" => a.acos();
        "atan" => a.atan();
        "sinh" => a.sinh();
        "cosh" => a.cosh();
        "tanh" => a.tanh();
        "asinh" => a.asinh();
        "acosh" => a.acosh();
        "atanh" => a.atanh();
        "erf" => a.erf();
        "erfc" => a.erfc();
        "sigmoid" => a.sigmoid();
        "atan2" => a.atan2(&b);
        "pow" => a.pow(&b);
        "pow 2.5" => a.pow(2.5);
        "pow 2" => a.pow(2);

        "try_add" => a.try_add(&b);
        "try_sub" => a.try_sub(&b);
        "try_mul" => a.try_mul(&b);
        "try_div" => a.try_div(&b);
        "try_rem" => a.try_rem(&b);
        "floor_div" => a.floor_div(&b);
        "floor_mod" => a.floor_mod(&b);
        "maximum" => a.maximum(&b);
        "minimum" => a.minimum(&b);
        "try_mul number" => a.try_mul(3);
        "try_div number" => a.try_div(7);
        "floor_div number" => a.floor_div(7);
        "floor_mod number" => a.floor_mod(7);
        "clip" => a.clip(-1, 1);
        "math::squared_difference" => math::squared_difference(&a, &b);
        "math::cross" => math::cross(&a, &b);
        "math::merge_sum" => math::merge_sum([&a, &b, &c]);
        "math::merge_mean" => math::merge_mean([&a, &b, &c]);
        "math::merge_max" => math::merge_max([&a, &b, &c]);
        "math::merge_argmax" => math::merge_argmax([&a, &b, &c]);
        "Expr::eval" => (a.lazy() * &b + &c).eval();
        "Expr::eval_into" => written((a.lazy() * &b + &c).eval_into(d.view_mut()?), &d);
        "add_into" => written(a.add_into(&b, c.view_mut()?), &c);
        "sub_into" => written(a.sub_into(&b, c.view_mut()?), &c);
        "mul_into" => written(a.mul_into(&b, c.view_mut()?), &c);
        "div_into" => written(a.div_into(&b, c.view_mut()?), &c);
        "add_in_place" => written(a.view_mut()?.add_in_place(&b), &a);
        "sub_in_place" => written(a.view_mut()?.sub_in_place(&b), &a);
        "mul_in_place" => written(a.view_mut()?.mul_in_place(&b), &a);
        "div_in_place" => written(a.view_mut()?.div_in_place(&b), &a);
        "rem_in_place" => written(a.view_mut()?.rem_in_place(&b), &a);
        "and_in_place" => written(a.view_mut()?.and_in_place(&b), &a);
        "or_in_place" => written(a.view_mut()?.or_in_place(&b), &a);
        "xor_in_place" => written(a.view_mut()?.xor_in_place(&b), &a);

        "equal" => a.equal(&b);
        "not_equal" => a.not_equal(&b);
        "less" => a.less(&b);
        "less_equal" => a.less_equal(&b);
        "greater" => a.greater(&b);
        "greater_equal" => a.greater_equal(&b);
        "try_and" => a.try_and(&b);
        "try_or" => a.try_or(&b);
        "try_xor" => a.try_xor(&b);
        "filter" => a.filter(&b);
        "greater number" => a.greater(1);
        "is_close" => a.is_close(&b, 0.1, 0.1);
        "all_close" => a.all_close(&b, 0.1, 9.0).map(NdArray::scalar);
        "bitwise::shift_left" => bitwise::shift_left(&a, 3);
        "bitwise::shift_right" => bitwise::shift_right(&a, &b);
        "bitwise::count_ones" => bitwise::count_ones(&a);
        "bitwise::hamming_distance" => bitwise::hamming_distance(&a, &b, axis);
        "select" => c.select(&a, &b);
        "assign_where" => written(a.view_mut()?.assign_where(&b, 0), &a);
        "argwhere" => a.argwhere();
        "math::is_non_decreasing" => math::is_non_decreasing(&a).map(NdArray::scalar);
        "math::is_strictly_increasing" => math::is_strictly_increasing(&a).map(NdArray::scalar);

        "sum" => a.sum(axis);
        "prod" => a.prod(axis);
        "mean" => a.mean(axis);
        "max" => a.max(axis);
        "min" => a.min(axis);
        "argmax" => a.argmax(axis);
        "argmin" => a.argmin(axis);
        "var" => a.var(axis);
        "std" => a.std(axis);
        "norm1" => a.norm1(axis);
        "norm2" => a.norm2(axis);
        "norm_max" => a.norm_max(axis);
        "any" => a.any(axis);
        "all" => a.all(axis);
        "var_ddof" => a.var_ddof(0, axis);
        "std_ddof" => a.std_ddof(0, axis);
        "sum all" => a.sum(..);
        "max all" => a.max(..);
        "mean pixels" => a.mean([2, 3]);

        "math::argmax_abs" => math::argmax_abs(&a, axis);
        "math::argmin_abs" => math::argmin_abs(&a, axis);
        "math::mean_abs" => math::mean_abs(&a, axis);
        "math::min_abs" => math::min_abs(&a, axis);
        "math::squared_norm" => math::squared_norm(&a, axis);
        "math::count_nonzero" => math::count_nonzero(&a, axis);
        "math::count_zero" => math::count_zero(&a, axis);
        "math::zero_fraction" => math::zero_fraction(&a, axis);
        "math::first_index" => math::first_index(&a, axis);
        "math::entropy" => math::entropy(&a, axis);
        "math::shannon_entropy" => math::shannon_entropy(&a, axis);
        "math::log_sum_exp" => math::log_sum_exp(&a, axis);
        "math::moments" => Ok(math::moments(&a, axis)?.1);
        "math::dot" => math::dot(&a, &b, axis);
        "math::euclidean_distance" => math::euclidean_distance(&a, &b, axis);
        "math::squared_distance" => math::squared_distance(&a, &b, axis);
        "math::manhattan_distance" => math::manhattan_distance(&a, &b, axis);
        "math::cosine_similarity" => math::cosine_similarity(&a, &b, axis);
        "math::cosine_distance" => math::cosine_distance(&a, &b, axis);
        "math::hamming_distance" => math::hamming_distance(&a, &b, axis);
        "math::trace" => math::trace(&a);
        "math::histogram" => Ok(math::histogram(&a, 100, None)?.0);
        "math::histogram_with_edges" => math::histogram_with_edges(&a, &b);
        "math::bincount" => math::bincount(&a, None, 0);
        "math::bincount weights" => math::bincount(&a, Some(&b), 0);
        "math::cov" => math::cov(&a, 1);
        "math::cov_ddof" => math::cov_ddof(&a, 0, 1);
        "math::corrcoef" => math::corrcoef(&a, 1);
        "math::interp" => math::interp(&a, &b, &c);
        "math::interp ascending" => math::interp(&a, &b, &c);
        "nansum" => a.nansum(axis);
        "nanprod" => a.nanprod(axis);
        "nanmean" => a.nanmean(axis);
        "nanmin" => a.nanmin(axis);
        "nanmax" => a.nanmax(axis);
        "nanargmin" => a.nanargmin(axis);
        "nanargmax" => a.nanargmax(axis);
        "nanvar" => a.nanvar(axis);
        "nanstd" => a.nanstd(axis);
        "nanmedian" => a.nanmedian(axis);
        "nanvar_ddof" => a.nanvar_ddof(0, axis);
        "nanstd_ddof" => a.nanstd_ddof(0, axis);
        "nanpercentile" => a.nanpercentile(90.0, Percentile::Inclusive, axis);
        "nanpercentiles" => a.nanpercentiles(&[5.0, 50.0, 95.0], Percentile::Inclusive, axis);
        "math::confusion_matrix" => math::confusion_matrix(&a, &b, 10, None);
        "base::segment_reduce" => base::segment_reduce(&a, base::Segment::Sum, &b, Some(500));

        "cumsum" => a.cumsum(axis);
        "cumprod" => a.cumprod(axis);
        "cummax" => a.cummax(axis);
        "cummin" => a.cummin(axis);
        "cumsum_exclusive" => a.cumsum_exclusive(axis);
        "cumprod_exclusive" => a.cumprod_exclusive(axis);
        "diff" => a.diff(axis);

        "sort" => a.sort(axis);
        "sort_descending" => a.sort_descending(axis);
        "argsort" => a.argsort(axis);
        "argsort_descending" => a.argsort_descending(axis);
        "median" => a.median(axis);
        "top_k" => Ok(a.top_k(5, axis)?.0);
        "sort_rows_by" => a.sort_rows_by(0);
        "sort_columns_by" => a.sort_columns_by(0);
        "percentile" => a.percentile(90.0, Percentile::Inclusive, axis);
        "percentiles" => a.percentiles(&[5.0, 50.0, 95.0], Percentile::Inclusive, axis);
        "math::unique_all" => Ok(math::unique_all(&a)?.inverse);
        "math::search_sorted" => math::search_sorted(&a, &b);
        "math::is_in" => math::is_in(&a, &b);
        "math::unique" => Ok(math::unique(&a)?.0);
        "math::list_diff" => Ok(math::list_diff(&a, &b)?.0);

        "take" => a.take(&b, axis);
        "take_along" => a.take_along(&b, axis);
        "take rows" => a.take(&b, 0);
        "scatter" => written(a.view_mut()?.scatter(Assign, &b, &c, 0), &a);
        "scatter add" => written(a.view_mut()?.scatter(Add, &b, &c, 0), &a);
        "scatter_along" => written(a.view_mut()?.scatter_along(Assign, &b, &c, axis), &a);
        "scatter_along add" => written(a.view_mut()?.scatter_along(Add, &b, &c, axis), &a);
        "base::gather_nd" => base::gather_nd(&a, &b);
        "base::sparse_to_dense" => base::sparse_to_dense(&b, &a, [1000, 1000], 0);
        "base::one_hot" => base::one_hot(&a, 100, DType::F32);
        "base::sequence_mask" => base::sequence_mask(&a, 100);
        "base::invert_permutation" => base::invert_permutation(&a);
        "get" => a.get::<f32>([5, 7]).map(NdArray::scalar);
        "set" => a.view_mut()?.set([5, 7], 1).map(|()| NdArray::scalar(0));

        "dup" => a.dup();
        "to_contiguous" => a.to_contiguous(Order::F);
        "dup to nchw" => a.permute([0, 3, 1, 2])?.dup();
        "dup to nhwc" => a.permute([0, 2, 3, 1])?.dup();
        "dup flipped" => a.flip(axis)?.dup();
        "assign image" => written(b.view_mut()?.assign(a.permute([0, 3, 1, 2])?), &b);
        "assign" => written(a.view_mut()?.assign(&b), &a);
        "fill" => written(a.view_mut()?.fill(1), &a);
        "copy_within" => written(a.view_mut()?.copy_within(s![500..], s![..500]), &a);
        "cast to f32" => a.cast(DType::F32);
        "cast to f64" => a.cast(DType::F64);
        "cast to f16" => a.cast(DType::F16);
        "cast to bf16" => a.cast(DType::BF16);
        "cast to i32" => a.cast(DType::I32);
        "cast to u8" => a.cast(DType::U8);
        "concat" => NdArray::concat([&a, &b], axis);
        "stack" => NdArray::stack([&a, &b], axis);
        "hstack" => NdArray::hstack([&a, &b]);
        "vstack" => NdArray::vstack([&a, &b]);
        "concat_flat" => NdArray::concat_flat([&a, &b], Order::C);
        "pad" => a.pad(&[(3, 3); 2], PadMode::constant(0));
        "pad reflect" => a.pad(&[(3, 3); 2], PadMode::Reflect);
        "pad_axis" => a.pad_axis((1, 1), PadMode::constant(0), axis);
        "tile" => a.tile([2, 2]);
        "repeat" => a.repeat(2, axis);
        "repeat_each" [x = Vec::from_iter((0..size).map(|i| i % 3))] => a.repeat_each(&x, axis);
        "roll" => a.roll(3, axis);
        "tril" => a.tril(0);
        "triu" => a.triu(0);
        "band" => a.band(-9..=9);

        "zeros" => NdArray::zeros(a.shape(), dtype);
        "ones" => NdArray::ones(a.shape(), dtype);
        "full" => NdArray::full(a.shape(), 7, dtype);
        "eye" => NdArray::eye(1000, dtype);
        "tri" => NdArray::tri(1000, 1000, 0, dtype);
        "from_diagonal" => NdArray::from_diagonal(&a, 0);
        "arange" => NdArray::arange(0, 1_000_000, 1, dtype);
        "linspace" => NdArray::linspace(0, 1, 1_000_000, dtype);
        "zeros_like" => a.zeros_like();
        "ones_like" => a.ones_like();

        "slice" => a.slice(s![2..10, ..;2]);
        "transpose" => Ok(a.transpose());
        "permute" => a.permute([1, 0]);
        "swap_axes" => a.swap_axes(0, 1);
        "move_axis" => a.move_axis(0, 1);
        "reshape" => a.reshape([50, 200]);
        "flatten" => a.flatten();
        "squeeze_all" => a.squeeze_all();
        "expand_dims" => a.expand_dims(0);
        "diagonal" => a.diagonal(0);
        "flip" => a.flip(0);
        "squeeze" => a.squeeze(0);
        "broadcast_to" => a.broadcast_to([2, 100, 100]);
        "rot90" => a.rot90(1, [0, 1]);
        "split" => Ok(a.split(4, 0)?.swap_remove(1));
        "split_at" => Ok(a.split_at(10, 0)?.1);
        "split_sizes" => Ok(a.split_sizes(&[10, 20, 70], 0)?.swap_remove(1));
        "iter_axis" => Ok(Vec::from_iter(a.iter_axis(0)?).swap_remove(99));
        "meshgrid" => Ok(NdArray::meshgrid([&a, &b])?.swap_remove(1));
        "cnn::patches" => cnn::patches(&a, &[3, 3], &valid);

        "Rng::uniform" => rng.uniform(a.shape(), 0.0, 1.0, dtype);
        "Rng::normal" => rng.normal(a.shape(), 0.0, 1.0, dtype);
        "Rng::log_normal" => rng.log_normal(a.shape(), 0.0, 0.5, dtype);
        "Rng::truncated_normal" => rng.truncated_normal(a.shape(), 0.0, 1.0, dtype);
        "Rng::exponential" => rng.exponential(a.shape(), 1.0, dtype);
        "Rng::bernoulli" => rng.bernoulli(a.shape(), 0.3, dtype);
        "Rng::binomial" => rng.binomial(a.shape(), 20, 0.3, dtype);
        "Rng::integers" => rng.integers(a.shape(), 0..1000, dtype);
        "Rng::permutation" => rng.permutation(a.len());
        "Rng::shuffle" => written(rng.shuffle(&mut a, axis), &a);
        "Rng::choice" => rng.choice(&a, 1_000_000, None);
        "Rng::choice weighted" => rng.choice(&a, 200_000, Some(&b));
        "Rng::choice_distinct" => rng.choice_distinct(&a, 200_000, None);
        "nn::dropout" => nn::dropout(&a, 0.25, &mut rng);

        "matmul" => a.matmul(&b);
        "outer" => a.outer(&b);
        "matmul x.T @ x" => a.transpose().matmul(&a);
        "matmul x @ y.T" => a.matmul(&b.transpose());
        "matmul_into" => written(a.matmul_into(&b, c.view_mut()?), &c);
        "tensordot" => a.tensordot(&b, [1, 2], [0, 1]);
        "einsum batched" => einsum("bik,bjk->bij", [&a, &b]);
        "einsum rows" => einsum("ij,ij->i", [&a, &b]);

        "Blas::dot" => blas.dot(&a, &b).map(NdArray::scalar);
        "Blas::asum" => blas.asum(&a).map(NdArray::scalar);
        "Blas::nrm2" => blas.nrm2(&a).map(NdArray::scalar);
        "Blas::iamax" => Ok(NdArray::scalar(blas.iamax(&a)? as u64));
        "Blas::iamin" => Ok(NdArray::scalar(blas.iamin(&a)? as u64));
        "Blas::scal" => written(blas.scal(-1.0, a.view_mut()?), &a);
        "Blas::axpy" => written(blas.axpy(0.5, &a, b.view_mut()?), &b);
        "Blas::copy" => written(blas.copy(&a, b.view_mut()?), &b);
        "Blas::gemv" => written(blas.gemv(No, 1.0, &a, &b, 0.0, c.view_mut()?), &c);
        "Blas::gemv transposed" => written(blas.gemv(Yes, 1.0, &a, &b, 0.0, c.view_mut()?), &c);
        "Blas::ger" => written(blas.ger(1.0, &b, &c, a.view_mut()?), &a);
        "Blas::symv" => written(blas.symv(Lower, 1.0, &a, &b, 0.0, c.view_mut()?), &c);
        "Blas::syr" => blas.syr(Lower, 1.0, &b, a.view_mut()?).and(a.diagonal(0));
        "Blas::syr2" => blas.syr2(Lower, 1.0, &b, &c, a.view_mut()?).and(a.diagonal(0));
        "Blas::trmv" => on_copy(&b, |x| blas.trmv(Lower, No, Stored, &a, x));
        "Blas::trsv" => on_copy(&b, |x| blas.trsv(Lower, No, Stored, &a, x));
        "Blas::gemm" => written(blas.gemm(No, No, 2.0, &a, &b, 0.5, c.view_mut()?), &c);
        "Blas::symm" => written(blas.symm(Left, Lower, 1.0, &a, &b, 0.0, c.view_mut()?), &c);
        "Blas::syrk" => blas.syrk(Lower, No, 1.0, &a, 0.0, b.view_mut()?).and(b.slice(s![-1]));
        "Blas::syr2k"
            => blas.syr2k(Lower, No, 1.0, &a, &b, 0.0, c.view_mut()?).and(c.slice(s![-1]));
        "Blas::trmm" => on_copy(&b, |x| blas.trmm(Left, Lower, No, Stored, 1.0, &a, x));
        "Blas::trsm" => on_copy(&b, |x| blas.trsm(Left, Lower, No, Stored, 1.0, &a, x));

        "linalg::solve" => linalg::solve(&a, &b);
        "linalg::lstsq" => linalg::lstsq(&a, &b);
        "linalg::solve_triangular" => linalg::solve_triangular(&a, &b, Lower);
        "linalg::inverse" => linalg::inverse(&a);
        "linalg::det" => linalg::det(&a);
        "linalg::cholesky" => linalg::cholesky(&a);
        "linalg::singular_values" => linalg::singular_values(&a);
        "linalg::eigvalsh" => linalg::eigvalsh(&a);
        "linalg::matrix_rank" => linalg::matrix_rank(&a, None);
        "linalg::pinv" => linalg::pinv(&a, None);
        "linalg::slogdet" => Ok(linalg::slogdet(&a)?.1);
        "linalg::qr" => Ok(linalg::qr(&a)?.0);
        "linalg::qr_full" => Ok(linalg::qr_full(&a)?.1);
        "linalg::svd" => Ok(linalg::svd(&a)?.1);
        "linalg::svd_full" => Ok(linalg::svd_full(&a)?.1);
        "linalg::eigh" => Ok(linalg::eigh(&a)?.0);
        "linalg::lu" => linalg::lu(&a)?.pivots();
        "Lu::solve" [x = linalg::lu(&a)?] => x.solve(&b);
        "linalg::eig" => linalg::eig(&a)?.0.slice(s![-1, 0]);
        "linalg::eigvals" => linalg::eigvals(&a)?.slice(s![-1, 0]);

        "Activation::apply relu" => Activation::Relu.apply(&a);
        "Activation::apply relu6" => Activation::Relu6.apply(&a);
        "Activation::apply thresholded" => Activation::ThresholdedRelu(1.0).apply(&a);
        "Activation::apply leaky" => Activation::LeakyRelu(0.1).apply(&a);
        "Activation::apply elu" => Activation::Elu(1.0).apply(&a);
        "Activation::apply selu" => Activation::Selu.apply(&a);
        "Activation::apply gelu" => Activation::Gelu.apply(&a);
        "Activation::apply precise gelu" => Activation::PreciseGelu.apply(&a);
        "Activation::apply log sigmoid" => Activation::LogSigmoid.apply(&a);
        "Activation::apply hard tanh" => Activation::HardTanh.apply(&a);
        "Activation::apply softplus" => Activation::Softplus.apply(&a);
        "Activation::apply softsign" => Activation::Softsign.apply(&a);
        "Activation::apply swish" => Activation::Swish.apply(&a);
        "Activation::apply mish" => Activation::Mish.apply(&a);
        "nn::prelu" => nn::prelu(&a, &b);
        "nn::crelu" => nn::crelu(&a, axis);

        "nn::softmax" => nn::softmax(&a, axis);
        "nn::log_softmax" => nn::log_softmax(&a, axis);
        "nn::softmax_derivative" => nn::softmax_derivative(&a, &b, axis);
        "nn::layer_norm" => nn::layer_norm(&a, Some(&b), Some(&c), 1e-5, -1);
        "math::standardize" => math::standardize(&a, axis);
        "nn::batch_norm" => nn::batch_norm(&a, &b, &c, Some(&d), Some(&e), 1e-5, 1);
        "math::clip_by_norm" => math::clip_by_norm(&a, 3.0, axis);
        "cnn::local_response_norm" => cnn::local_response_norm(&a, 2, 2.0, 0.1, 0.75, First);

        "Linear::apply" [x = nn::Linear::new(&b, Some(&c))?] => x.apply(&a);
        "Linear::apply_relu" [x = nn::Linear::new(&b, Some(&c))?] => x.apply_relu(&a);
        "nn::attention" => nn::attention(&a, &b, &c, None, None);
        "nn::attention causal" [x = NdArray::tri(512, 512, 0, DType::Bool)?]
            => nn::attention(&a, &b, &c, Some(&x), None);
        "MultiHeadAttention::apply" [x = nn::MultiHeadAttention::new(&b, &b, &b, &b, 6)?]
            => x.apply(&a, &a, &a, None, None);
        "Lstm::apply" [x = rnn::Lstm::new(&b, &c, None, [Input, Forget, Candidate, Output])?]
            => Ok(x.apply(&a, None, None)?.0);
        "Gru::apply" [x = rnn::Gru::new(&b, &c, None, rnn::ResetGate::After)?]
            => Ok(x.apply(&a, None, None)?.0);

        "Conv::apply" [x = Conv::new(&b, None, &same)?] => x.apply(&a);
        "Conv::apply strided" [x = Conv::new(&b, None, &by_2)?] => x.apply(&a);
        "Conv::apply dilated" [x = Conv::new(&b, None, &valid.dilation(&[2]))?] => x.apply(&a);
        "Conv::grouped" [x = Conv::grouped(&b, None, a.shape()[1] / b.shape()[1], &same)?]
            => x.apply(&a);
        "Conv::transposed" [x = Conv::transposed(&b, None, &by_2)?] => x.apply(&a);
        "Conv::apply_relu" [x = Conv::new(&b, None, &same)?] => x.apply_relu(&a);
        "cnn::sum_patches" => cnn::sum_patches(&a, &[32, 32], &valid);

        "cnn::pool max" => cnn::pool(&a, Pool::Max, &[3, 3], &by_2);
        "cnn::pool mean" => cnn::pool(&a, Pool::Mean, &[2, 2], &by_2);
        "cnn::pool mean padded" => cnn::pool(&a, Pool::Mean, &[3, 3], &same);
        "cnn::pool norm" => cnn::pool(&a, Pool::PNorm(2.0), &[2, 2], &by_2);
        "cnn::max_pool_with_indices" => Ok(cnn::max_pool_with_indices(&a, &[3, 3], &by_2)?.0);

        "Resize::apply nearest" => Resize::new(&[384, 384], Filter::Nearest).apply(&a);
        "Resize::apply linear" => Resize::new(&[384, 384], Filter::Linear).apply(&a);
        "Resize::apply cubic"
            => Resize::new(&[384, 384], Filter::Cubic(-0.75)).grid(Corners).apply(&a);
        "Resize::apply shrink" => Resize::new(&[224, 224], Filter::Linear).apply(&a);
        "Resize::apply antialias"
            => Resize::new(&[224, 224], Filter::Linear).antialias(true).apply(&a);
        "Resize::apply area" => Resize::new(&[180, 320], Filter::Area).apply(&a);
        "cnn::upsample" => cnn::upsample(&a, &[2], First);
        "cnn::space_to_depth" => cnn::space_to_depth(&a, 2, First);
        "cnn::depth_to_space" => cnn::depth_to_space(&a, 2, First);
        "image::adjust_contrast" => image::adjust_contrast(&a, 1.5, [2, 3]);

        "Loss::apply absolute" => Loss::Absolute.apply(&a, &b, None, mean);
        "Loss::apply squared" => Loss::Squared.apply(&a, &b, None, mean);
        "Loss::apply huber" => Loss::Huber(1.0).apply(&a, &b, None, mean);
        "Loss::apply log" => Loss::Log(0.0).apply(&a, &b, None, mean);
        "Loss::apply poisson" => Loss::LogPoisson.apply(&a, &b, None, mean);
        "Loss::apply sigmoid" => Loss::SigmoidCrossEntropy(0.0).apply(&a, &b, None, mean);
        "Loss::apply softmax" => Loss::SoftmaxCrossEntropy(0.0).apply(&a, &b, None, mean);
        "Loss::apply sparse" => Loss::SparseSoftmaxCrossEntropy.apply(&b, &a, None, mean);
        "loss::l2" => loss::l2(&a);
        "loss::ctc" [x = (vec![20; 32].into(), vec![100; 32].into())]
            => loss::ctc(&b, &a, &x.0, &x.1, 0);
    }
}

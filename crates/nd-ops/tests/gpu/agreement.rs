//! Sizes at which kernels split their work, which the golden cases are too small for. The expected
//! values are the processor's, which those cases and `tests/ops/large.rs` hold to NumPy and to
//! mathematics.

use nd_buffer::codec::{Bitmap, Threshold, decode_into};
use nd_core::{DType, NewAxis, Result, UnaryOp, s};
use nd_ops::data::{DataSet, Normalizer};
use nd_ops::random::Rng;
use nd_ops::{Device, NdArray, Scatter, array, linalg, math, nn};

use crate::gpu;

/// Whole numbers, so that sums are exact in any order.
pub fn whole(shape: &[usize], dtype: DType) -> NdArray {
    Rng::new(1).integers(shape, -50..50, DType::I32).and_then(|x| x.cast(dtype)).unwrap()
}

pub fn real(shape: &[usize], dtype: DType) -> NdArray {
    Rng::new(2).normal(shape, 0.0, 3.0, dtype).unwrap()
}

/// With an `rtol` of 0, to the bit.
#[track_caller]
pub fn assert_agree(
    gpu: Device,
    rtol: f64,
    inputs: &[&NdArray],
    op: impl Fn(&[NdArray]) -> Result<NdArray>,
) {
    let on =
        |device| op(&inputs.iter().map(|x| x.to(device).unwrap()).collect::<Vec<_>>()).unwrap();
    let (got, want) = (on(gpu), on(Device::CPU));
    assert_eq!((got.device(), got.dtype(), got.shape()), (gpu, want.dtype(), want.shape()));
    let got = got.to(Device::CPU).unwrap();
    let close = if rtol == 0.0 { got.equal(&want) } else { got.is_close(&want, rtol, 0.0) };
    let same = close.unwrap() | (got.is_nan().unwrap() & want.is_nan().unwrap());
    assert!(same.all(..).unwrap().item::<bool>().unwrap(), "{got:?} is not {want:?}");
}

#[test]
#[ignore = "needs a GPU"]
fn norms_and_deviations_span_the_range() {
    let (gpu, _turn) = gpu();
    let single = array![[3e20f32, 4e20], [3e-25, 4e-25], [3.0, 4.0], [-3e38, 1e38]];
    for x in [
        single,
        array![
            [1.2e308, 0.9e308],
            [3e-200, 4e-200],
            [3.0, 4.0],
            [2e-121, 1e-120],
            [2e119, 1e120],
            [1e-300, 1e300]
        ],
    ] {
        let ops: [fn(&NdArray) -> Result<NdArray>; 8] = [
            |x| x.norm2(1),
            |x| x.mean(1),
            |x| x.std(1),
            |x| x.var(1),
            |x| x.tile([1, 40_000])?.std(1),
            |x| math::cosine_similarity(x, &x.flip([1])?, 1),
            |x| math::clip_by_norm(x, 1.0, 1),
            |x| nn::layer_norm(x, None, None, 0.0, 1),
        ];
        ops.iter().for_each(|op| assert_agree(gpu, 1e-6, &[&x], |x| op(&x[0])));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn packs_tails_and_deep_layouts() {
    let (gpu, _turn) = gpu();
    for dtype in [DType::F32, DType::F16, DType::U8, DType::F64] {
        let (long, matrix) = (whole(&[3001], dtype), whole(&[37, 48], dtype));
        for start in [0, 1, 8] {
            assert_agree(gpu, 0.0, &[&long], |x| {
                x[0].slice(s![start..])?.try_add(x[0].slice(s![..3001 - start])?)
            });
        }
        assert_agree(gpu, 0.0, &[&matrix], |x| x[0].try_add(x[0].slice(s![3])?));
        assert_agree(gpu, 0.0, &[&matrix], |x| x[0].try_add(x[0].slice(s![.., 5, NewAxis])?));
        assert_agree(gpu, 0.0, &[&matrix], |x| {
            x[0].slice(s![..;-1, ..44])?.try_add(x[0].slice(s![.., 4..])?)
        });
    }
    let deep = whole(&[3, 2, 3, 2, 3, 2, 3, 2, 3, 2], DType::F32);
    assert_agree(gpu, 0.0, &[&deep], |x| x[0].transpose().dup());
    assert_agree(gpu, 0.0, &[&deep], |x| x[0].sum([0, 2, 4, 6, 8]));
}

#[test]
#[ignore = "needs a GPU"]
fn fused_expressions_round_as_their_ops_do() -> Result<()> {
    let (gpu, _turn) = gpu();
    for dtype in [DType::F64, DType::F32, DType::F16, DType::BF16] {
        let (a, b) = (real(&[30, 41], dtype), whole(&[41], DType::I16));
        assert_agree(gpu, 0.0, &[&a, &b], |x| {
            (x[0].lazy() * &x[0] + x[1].lazy() * &x[0] / 3 - 0.1).abs().sqrt().eval()
        });
        assert_agree(gpu, 0.0, &[&a], |x| {
            (0..200).fold(x[0].lazy(), |sum, i| sum * 0.5 + i).eval()
        });
        assert_agree(gpu, 0.0, &[&a], |x| nd_ops::math::merge_sum(x[0].iter_axis(0)?));
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn our_own_functions_give_the_bits_of_a_processor_with_fma() -> Result<()> {
    let (gpu, _turn) = gpu();
    assert_ne!(
        nd_buffer::SimdLevel::current(),
        nd_buffer::SimdLevel::Baseline,
        "the processor has no FMA"
    );
    for dtype in [DType::F32, DType::F64] {
        let powers = NdArray::linspace(-1080, 1030, 5000, DType::F64)?.exp2()?.cast(dtype)?;
        let x = NdArray::concat(
            [NdArray::linspace(-750, 750, 20_000, dtype)?, real(&[5000], dtype), powers],
            0,
        )?;
        for op in [UnaryOp::Exp, UnaryOp::Ln, UnaryOp::Tanh, UnaryOp::Sigmoid] {
            assert_agree(gpu, 0.0, &[&x], |x| x[0].apply(op));
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn reductions_in_groups_and_parts() {
    let (gpu, _turn) = gpu();
    for shape in [[1, 70_001], [3, 20_000], [20_000, 3], [300, 257], [1100, 40]] {
        for axis in [0, 1] {
            let (x, far) = (whole(&shape, DType::F32), real(&shape, DType::F64) + 1e9);
            assert_agree(gpu, 0.0, &[&x], |x| x[0].sum(axis));
            assert_agree(gpu, 0.0, &[&x], |x| x[0].argmax(axis));
            assert_agree(gpu, 0.0, &[&x], |x| x[0].cast(DType::I8)?.min(axis));
            assert_agree(gpu, 1e-6, &[&x], |x| x[0].std(axis));
            // Taking 1e9 away again is exact, and spares the processor the cancellation.
            let shift = |x: &NdArray| if x.device() == gpu { 0.0 } else { 1e9 };
            assert_agree(gpu, 1e-12, &[&far], |x| (&x[0] - shift(&x[0])).var(axis));
        }
    }
    let x = whole(&[40, 30, 50], DType::F32);
    assert_agree(gpu, 0.0, &[&x], |x| x[0].transpose().argmin([0, 2]));
    assert_agree(gpu, 0.0, &[&x], |x| x[0].sqrt()?.argmax(..));
    assert_agree(gpu, 1e-6, &[&x], |x| (&x[0] / 4096 + 1).prod(..));
}

#[test]
#[ignore = "needs a GPU"]
fn scans_in_warps_and_segments() {
    let (gpu, _turn) = gpu();
    for (shape, axis) in
        [([1, 70_001], 1), ([5, 3000], 1), ([40, 33], 1), ([5000, 3], 0), ([70, 70], 0)]
    {
        assert_agree(gpu, 0.0, &[&whole(&shape, DType::F32)], |x| x[0].cumsum(axis));
        assert_agree(gpu, 0.0, &[&whole(&shape, DType::I32)], |x| (&x[0] | 1).cumprod(axis));
        assert_agree(gpu, 0.0, &[&real(&shape, DType::F64)], |x| x[0].cummax(axis));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn softmax_of_short_and_long_rows() {
    let (gpu, _turn) = gpu();
    for shape in [[300, 10], [9, 1000], [3, 9000], [2, 70_000]] {
        assert_agree(gpu, 1e-6, &[&real(&shape, DType::F32)], |x| nn::softmax(&x[0], 1));
    }
    assert_agree(gpu, 1e-14, &[&real(&[70_000, 2], DType::F64)], |x| nn::softmax(&x[0], 0));
}

#[test]
#[ignore = "needs a GPU"]
fn sorting_is_stable_through_every_merge() {
    let (gpu, _turn) = gpu();
    for shape in [[1, 20_011], [7, 1024], [100, 17]] {
        let (ties, distinct) =
            (whole(&shape, DType::F32).sqrt().unwrap(), real(&shape, DType::F64));
        assert_agree(gpu, 0.0, &[&ties], |x| x[0].argsort(1));
        assert_agree(gpu, 0.0, &[&ties], |x| x[0].argsort_descending(1));
        assert_agree(gpu, 0.0, &[&distinct], |x| x[0].sort(1));
        assert_agree(gpu, 0.0, &[&distinct], |x| Ok(x[0].top_k(5, 1)?.0));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn updates_of_one_element_come_in_order() {
    let (gpu, _turn) = gpu();
    let (x, updates) = (real(&[50, 6], DType::F32), real(&[3000, 6], DType::F32));
    let (rows, elements) = (whole(&[3000], DType::I32), whole(&[3000, 6], DType::I64));
    for how in [Scatter::Assign, Scatter::Add] {
        assert_agree(gpu, 0.0, &[&x, &rows, &elements, &updates], |x| {
            let mut sums = x[0].clone();
            sums.view_mut()?.scatter(how, &x[1], &x[3], 0)?;
            sums.view_mut()?.scatter_along(
                how,
                &x[2].slice(s![..40])?,
                x[3].slice(s![..40])?,
                0,
            )?;
            Ok(sums)
        });
    }
    assert_agree(gpu, 0.0, &[&x, &rows], |x| x[0].take(&x[1], 0));
    assert_agree(gpu, 0.0, &[&updates], |x| x[0].filter(&x[0].greater(1)?));
}

#[test]
#[ignore = "needs a GPU"]
fn stacks_of_products() {
    let (gpu, _turn) = gpu();
    for dtype in [DType::F32, DType::F16, DType::BF16, DType::I32] {
        let (a, b) = (whole(&[3, 4, 5, 70], dtype), whole(&[4, 70, 6], dtype));
        assert_agree(gpu, 0.0, &[&(&a % 7), &(&b % 7)], |x| x[0].matmul(&x[1]));
        assert_agree(gpu, 0.0, &[&(&a % 7), &(&b % 7)], |x| x[0].matmul(&x[1].slice(s![1])?));
        assert_agree(gpu, 0.0, &[&(&a % 7), &(&b % 7)], |x| {
            x[0].flip(1)?.matmul(&x[1].slice(s![0, .., 2])?)
        });
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_seed_gives_the_same_bits() {
    let (gpu, _turn) = gpu();
    let weights = array![0.0, 1.0, 0.0, 2.5, 0.1, 0.0];
    let draws = |draw: &dyn Fn(&mut Rng, &NdArray) -> Result<NdArray>| {
        assert_agree(gpu, 0.0, &[&weights], |x| {
            draw(&mut Rng::new(u64::MAX / 7).to(x[0].device()), &x[0])
        });
    };
    for dtype in [DType::F64, DType::F32, DType::F16] {
        draws(&|rng, _| rng.uniform(2001, -1.0, 3.0, dtype));
        draws(&|rng, _| rng.normal(2001, 1.0, 0.3, dtype));
        draws(&|rng, _| rng.truncated_normal(2001, 1.0, 0.3, dtype));
        draws(&|rng, _| rng.log_normal(2001, 1.0, 30.0, dtype));
        draws(&|rng, _| rng.exponential(2001, 0.7, dtype));
    }
    for (trials, probability) in
        [(20, 0.3), (30, 0.6), (1000, 0.99), (1 << 40, 0.4), (5, 0.0), (5, 1.0)]
    {
        draws(&|rng, _| rng.binomial(2001, trials, probability, DType::I64));
    }
    draws(&|rng, _| rng.bernoulli(2001, 0.3, DType::Bool));
    draws(&|rng, _| rng.integers(2001, -3..=100, DType::I8));
    draws(&|rng, _| rng.integers(2001, 0..=1u64 << 63, DType::U64));
    draws(&|rng, _| rng.integers::<i64>(2001, .., DType::I64));
    draws(&|rng, x| rng.choice(x, 2001, Some(x)));
    draws(&|rng, x| rng.choice_distinct(x, 3, Some(x)));
    draws(&|rng, x| {
        let mut x = x.clone();
        rng.shuffle(&mut x, 0).map(|()| x)
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gradients_give_the_same_words_and_residuals() {
    let (gpu, _turn) = gpu();
    for (dtype, len) in [(DType::F32, 4096), (DType::F64, 1003), (DType::F16, 70)] {
        for cap in [None, Some(usize::MAX), Some(10)] {
            assert_agree(gpu, 0.0, &[&real(&[len], dtype)], |x| {
                let (mut residual, mut received) = (x[0].dup()?, x[0].ones_like()?);
                let words = match cap {
                    Some(cap) => Threshold::new(2.0)?.cap(cap).encode(residual.view_mut()?)?,
                    None => Bitmap::new(2.0)?.encode(residual.view_mut()?)?.0,
                };
                decode_into(&words, received.view_mut()?)?;
                let words = NdArray::from(words).cast(DType::F64)?.to(x[0].device())?;
                NdArray::concat([words, residual, received], 0)
            });
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn data_sets_and_factors_stay_on_their_device() {
    let (gpu, _turn) = gpu();
    assert_agree(gpu, 1e-9, &[&real(&[20, 3, 4], DType::F64)], |x| {
        let parts = [x[0].clone(), x[0].slice(s![.., .., ..2])?]
            .map(|features| DataSet::new(features, None));
        let data = DataSet::merge(&parts)?.shuffled(&mut Rng::new(3))?;
        Ok(Normalizer::standardize().fit(&data)?.transform(&data)?.features)
    });
    assert_agree(gpu, 0.0, &[&real(&[5, 5], DType::F64)], |x| {
        let lu = linalg::lu(&x[0])?;
        NdArray::stack([lu.p()?, lu.l()?, lu.inverse()?, lu.solve(&x[0])?], 0)
    });
}

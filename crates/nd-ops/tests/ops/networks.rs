//! What the golden cases of the neural-network ops cannot show: sizes at which the work is split,
//! randomness, and the words of errors.

use std::collections::HashMap;

use nd_core::{DType, Result, s};
use nd_ops::cnn::{self, Channels, Conv, Padding, Pool, Window};
use nd_ops::image::{self, Filter, Resize};
use nd_ops::loss::{Loss, Reduction};
use nd_ops::nn::{self, Activation};
use nd_ops::random::Rng;
use nd_ops::rnn::{Gate, Gru, Lstm, Mask, ResetGate, Sru};
use nd_ops::{NdArray, array, einsum};

use crate::checker::at_every_level;

/// Small integers, whose sums of products are exact in any order.
fn whole(shape: &[usize]) -> Result<NdArray> {
    Rng::new(shape.iter().sum::<usize>() as u64).integers(shape, -3..=3, DType::I32)
}

fn real(shape: &[usize]) -> Result<NdArray> {
    Rng::new(shape.iter().sum::<usize>() as u64).uniform(shape, -1.0, 1.0, DType::F32)
}

#[test]
fn large_convolutions_are_products_with_their_patches() -> Result<()> {
    let window = Window::new().padding(Padding::Same).stride(&[1, 2]).channels(Channels::Last);
    // Many rows, many terms and panels, many groups, and a batch that is taken in parts.
    for (shape, kernels, groups) in [
        ([2, 23, 29, 5], [21, 5, 3, 3], 1),
        ([1, 5, 6, 100], [70, 100, 3, 3], 1),
        ([2, 30, 31, 37], [37, 1, 3, 3], 37),
        ([1, 6, 7, 18], [24, 3, 3, 3], 6),
        ([3, 20, 20, 500], [2, 250, 1, 1], 2),
    ] {
        let (x, weights, bias) = (whole(&shape)?, whole(&kernels)?, whole(&kernels[..1])?);
        let patches = cnn::patches(&x, &kernels[2..], &window)?;
        let (pixels, terms) = (&patches.shape()[..3], kernels[1..].iter().product::<usize>());
        let rows = patches.reshape([pixels.iter().product(), groups, terms])?;
        let columns = weights.reshape([groups, kernels[0] / groups, terms])?;
        let sums =
            einsum("pgt,got->pgo", [&rows, &columns])?.reshape([pixels, &kernels[..1]].concat())?;
        let added = whole(sums.shape())?;
        let expected = (sums + &bias + &added).maximum(0)?.cast(DType::F32)?;
        let weights = weights.cast(DType::F32)?;
        at_every_level(|level| {
            let conv = Conv::grouped(&weights, Some(&bias), groups, &window).unwrap();
            assert!(
                conv.apply_fused(&x, Some(added.clone()), &Activation::Relu).unwrap() == expected,
                "{shape:?} at {level}"
            );
        });
    }
    Ok(())
}

#[test]
fn large_pools_are_reductions_of_their_patches() -> Result<()> {
    let (x, window) = (whole(&[2, 37, 41, 43])?.cast(DType::F32)?, Window::new().stride(&[2, 1]));
    let patches = cnn::patches(&x, &[3, 2], &window)?.move_axis(3, 1)?;
    assert!(cnn::pool(&x, Pool::Max, &[3, 2], &window)? == patches.max([4, 5])?);
    assert!(cnn::pool(&x, Pool::Sum, &[3, 2], &window)? == patches.sum([4, 5])?);
    Ok(())
}

#[test]
fn the_thread_count_changes_no_bit_of_a_convolution() -> Result<()> {
    let (x, weights) = (real(&[1, 90, 9, 9])?, real(&[40, 90, 3, 3])?);
    at_every_level(|_| {
        let conv = Conv::new(&weights, None, &Window::new()).unwrap();
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| conv.apply(&x).unwrap())
        });
        assert!(one == three);
    });
    Ok(())
}

#[test]
fn a_sequence_of_several_blocks_gives_what_each_example_gives_alone() -> Result<()> {
    use Gate::*;
    let (x, mask) = (real(&[5, 1 << 15, 3])?, whole(&[5, 1 << 15])?.greater(-2)?);
    let (three, four) = (real(&[3, 9])?, real(&[3, 12])?);
    let lstm = Lstm::new(&four, &four, None, [Input, Forget, Candidate, Output])?;
    let (gru, sru) = (Gru::new(&three, &three, None, ResetGate::Before)?, Sru::new(&three, None)?);
    let run = |x: &NdArray, mask: &NdArray| {
        let mask = Some(Mask::Skip(mask));
        let outputs = [
            lstm.apply(x, None, mask)?.0,
            gru.apply(x, None, mask)?.0,
            sru.apply(x, None, mask)?.0,
        ];
        NdArray::concat(outputs, 2)
    };
    let few = s![.., 77..80];
    let alone = run(&x.slice(few)?, &mask.slice(few)?)?;
    assert!(run(&x, &mask)?.slice(few)?.all_close(alone, 0.0, 1e-6)?);
    Ok(())
}

#[test]
fn attention_in_blocks_is_its_formula() -> Result<()> {
    let (q, k, v) = (real(&[100, 1])?, real(&[12_000, 1])?, real(&[12_000, 2])?);
    let mask = NdArray::tri(100, 12_000, 0, DType::Bool)?;
    let scores = mask.select(&q * k.transpose(), f64::NEG_INFINITY)?;
    let expected = nn::softmax(&scores, -1)?.matmul(&v)?;
    assert!(nn::attention(&q, &k, &v, Some(&mask), None)?.all_close(expected, 0.0, 1e-6)?);
    Ok(())
}

#[test]
fn layer_norm_of_a_constant_is_the_bias() -> Result<()> {
    for (len, dtype) in [(7, DType::F32), (7, DType::F64), (5001, DType::F32), (5001, DType::F64)] {
        let x = array![[0.1], [1e9 / 3.0]].cast(dtype)?.broadcast_to([2, len])?.dup()?;
        assert_eq!(nn::layer_norm(&x, None, None, 0.0, 1)?, x.zeros_like()?);
    }
    Ok(())
}

#[test]
fn dropout_drops_its_rate_and_rescales_the_rest() -> Result<()> {
    let (x, mut rng) = (real(&[40_000])? + 2, Rng::new(1));
    let thinned = nn::dropout(&x, 0.2, &mut rng)?;
    let is_dropped = thinned.equal(0)?;
    // The deviation of this share is 0.002.
    assert!((is_dropped.mean(..)?.item::<f64>()? - 0.2).abs() < 0.008);
    assert!(thinned.all_close(is_dropped.select(0, &x * 1.25)?, 1e-6, 0.0)?);
    assert!(thinned == nn::dropout(&x, 0.2, &mut Rng::new(1))?);
    assert!(thinned != nn::dropout(&x, 0.2, &mut rng)?);
    assert!(nn::dropout(&x, 0.0, &mut rng)? == x);
    assert!(nn::dropout(&x, 1.0, &mut rng)? == x.zeros_like()?);
    Ok(())
}

#[test]
fn random_crops_come_from_everywhere_alike() -> Result<()> {
    let (x, mut rng) = (NdArray::arange(0, 12, 1, DType::I32)?.reshape([3, 4])?, Rng::new(1));
    let mut counts = HashMap::new();
    for _ in 0..1200 {
        let crop = image::random_crop(&x, [2, 2], &mut rng)?;
        let corner = crop.get::<i32>([0, 0])?;
        assert_eq!(crop, array![[0, 1], [4, 5]] + corner);
        *counts.entry(corner).or_insert(0) += 1;
    }
    // Each of the 6 places expects 200, with a deviation of 13.
    assert!(counts.len() == 6 && counts.values().all(|count| (150..250).contains(count)));
    Ok(())
}

#[test]
fn errors_name_the_op_and_what_arrived() -> Result<()> {
    let (x, images, mut rng) = (real(&[2, 3])?, real(&[1, 2, 3, 3])?, Rng::new(1));
    let results = [
        Conv::new(&real(&[4, 3, 2, 2])?, None, &Window::new())?.apply(&images),
        cnn::pool(&images, Pool::Max, &[4], &Window::new()),
        nn::dropout(&x, f64::NAN, &mut rng),
        nn::batch_norm(&x, &x, &x, None, None, 0.0, 1),
        nn::attention(&x, &x, &x, Some(&x), None),
        Activation::custom(|x| x * 2).derivative(&x),
        Activation::Relu.apply(&NdArray::from_strings(["one"], 1)?),
        Sru::new(&real(&[2, 6])?, None)?.apply(&x, None, None).map(|(outputs, _)| outputs),
        Loss::Huber(f64::NAN).apply(&x, &x, None, Reduction::Sum),
        Loss::SparseSoftmaxCrossEntropy.apply(&array![0, 3], &x, None, Reduction::Sum),
        Resize::new(&[2], Filter::Linear).apply(&images),
        Resize::new(&[2, 2], Filter::Cubic(f64::NAN)).apply(&images),
        image::random_crop(&x, [3, 2], &mut rng),
        image::adjust_hue(&x, 0.5, 0),
    ];
    assert_eq!(rng, Rng::new(1));
    insta::assert_snapshot!(results.map(|result| result.unwrap_err().to_string()).join("\n"), @r"
    conv: the shape [1, 2, 3, 3] does not have 3 channels over 2 spatial axes
    pool: a window 4 wide does not fit spatial axis 0 of [3, 3]
    dropout: the rate must be from 0 to 1, not NaN
    batch_norm: the variance has the shape [2, 3], not [3]
    attention: the shape [2, 3] of the mask does not broadcast to [2, 2]
    derivative: a custom activation has no known slope
    activation: not defined for strings
    sru: the shape [2, 3] is not [steps, batch, features]
    loss: the parameter of Huber(NaN) is out of range
    loss: 3 is not in 0..3
    resize: cannot take the spatial sizes [3, 3] to [2]
    resize: the coefficient of a cubic must be from -1 to 0, not NaN
    random_crop: the shape [3, 2] does not fit in [2, 3]
    adjust_hue: the shape [2, 3] has 2 channels, not 3
    ");
    Ok(())
}

//! The shortcuts that models take through their layers, against the plain ops.

use nd_core::{DType, Result, s};
use nd_ops::cnn::{self, Channels, Conv, Padding, Pool, Window};
use nd_ops::internal::{Stage, in_bands};
use nd_ops::nn::{self, Activation, Linear};
use nd_ops::random::Rng;
use nd_ops::{NdArray, Precision, einsum};

use crate::checker::at_every_level;

fn real(shape: &[usize]) -> Result<NdArray> {
    Rng::new(shape.iter().sum::<usize>() as u64).uniform(shape, -1.0, 1.0, DType::F32)
}

fn largest(x: &NdArray) -> f64 {
    x.norm_max(..).unwrap().item().unwrap()
}

#[test]
fn winograd_is_within_a_few_roundings_of_the_sums_in_f64() -> Result<()> {
    // Whole and broken tiles, panels of each width, several blocks, and every kind of padding.
    for (shape, outputs, padding) in [
        ([1, 8, 8, 32], 32, Padding::Same),
        ([3, 9, 14, 48], 80, Padding::Same),
        ([2, 35, 33, 64], 48, Padding::Valid),
        ([1, 8, 9, 272], 144, Padding::Explicit(vec![(2, 0), (-1, 2)])),
    ] {
        let window = Window::new().padding(padding).channels(Channels::Last);
        let (x, weights) = (real(&shape)?, real(&[outputs, shape[3], 3, 3])?);
        let patches = cnn::patches(&x.cast(DType::F64)?, &[3, 3], &window)?;
        let sums = einsum("nhwcij,ocij->nhwo", [&patches, &weights])?;
        let (bias, added) = (real(&[outputs])?, real(sums.shape())?);
        let expected = (&sums + &bias + &added).maximum(0)?;
        let direct = Conv::new(&weights, Some(&bias), &window)?;
        let direct = direct.apply_fused(&x, Some(added.clone()), &Activation::Relu)?;
        at_every_level(|level| {
            let conv = Conv::for_model(&weights, Some(&bias), 1, &window, Precision::F32).unwrap();
            let result = conv.apply_fused(&x, Some(added.clone()), &Activation::Relu).unwrap();
            let error = largest(&(&result - &expected)) / largest(&sums);
            assert!(error < 3e-6, "{shape:?} at {level} is off by {error}");
            assert!(result != direct, "{shape:?} has not taken Winograd's way");
        });
    }
    Ok(())
}

#[test]
fn what_is_not_finite_reaches_only_the_windows_that_hold_it() -> Result<()> {
    let window = Window::new().padding(Padding::Same).channels(Channels::Last);
    let weights = real(&[32, 32, 3, 3])?;
    let conv = Conv::for_model(&weights, None, 1, &window, Precision::F32)?;
    for value in [f32::NAN, f32::INFINITY] {
        let mut x = real(&[1, 12, 12, 32])?;
        x.slice_mut(s![0, 5, 6, 7])?.assign(value)?;
        let is_spoiled = conv.apply(&x)?.is_finite()?.try_not()?;
        assert!(is_spoiled.slice(s![0, 4..7, 5..8])?.all(..)?.item::<bool>()?);
        assert_eq!(is_spoiled.sum(..)?.item::<usize>()?, 9 * 32);
    }
    Ok(())
}

#[test]
fn a_huge_input_reaches_only_the_windows_that_hold_it() -> Result<()> {
    let window = Window::new().padding(Padding::Same).channels(Channels::Last);
    let (weights, mut x) = (real(&[32, 32, 3, 3])?, real(&[1, 8, 8, 32])?);
    let conv = Conv::for_model(&weights, None, 1, &window, Precision::F32)?;
    let expected = Conv::new(&weights, None, &window)?.apply(&x)?.slice(s![0, 3..])?;
    for value in [-9999.0, 1e9] {
        x.slice_mut(s![0, 1, 1, 0])?.assign(value)?;
        assert!(conv.apply(&x)?.slice(s![0, 3..])?.all_close(&expected, 0.0, 1e-4)?, "{value}");
    }
    Ok(())
}

#[test]
fn what_is_not_finite_stays_in_its_group() -> Result<()> {
    let conv = Conv::grouped(&real(&[8, 2, 1, 1])?, None, 4, &Window::new())?;
    let mut x = real(&[1, 8, 1, 1])?;
    x.slice_mut(s![0, 3])?.assign(f32::NAN)?;
    let is_spoiled = conv.apply(&x)?.is_nan()?.to_vec::<u8>()?;
    assert_eq!(is_spoiled, [0, 0, 1, 1, 0, 0, 0, 0]);
    Ok(())
}

#[test]
fn depthwise_windows_that_share_their_loads_are_products_with_their_patches() -> Result<()> {
    let whole = |shape: &[usize]| real(shape)?.try_mul(4)?.floor();
    for (shape, rows, padding) in [
        ([2, 5, 19, 37], 3, Padding::Same),
        ([1, 3, 2, 16], 5, Padding::Same),
        ([1, 4, 11, 20], 1, Padding::Explicit(vec![(0, 1), (4, -1)])),
    ] {
        let (window, channels) =
            (Window::new().padding(padding).channels(Channels::Last), shape[3]);
        let (x, weights) = (whole(&shape)?, whole(&[channels, 1, rows, 3])?);
        let patches = cnn::patches(&x, &[rows, 3], &window)?;
        let expected = einsum("nhwcij,cij->nhwc", [&patches, &weights.squeeze(1)?])?.clip(0, 6)?;
        let conv = Conv::grouped(&weights, None, channels, &window)?;
        at_every_level(|level| {
            let result = conv.apply_fused(&x, None, &Activation::Relu6).unwrap();
            assert!(result == expected, "{shape:?} at {level}");
        });
    }
    Ok(())
}

#[test]
fn any_activation_follows_a_product_and_its_residual() -> Result<()> {
    // Many terms, a ragged panel, and enough results for the kernel to apply the function.
    let (x, weights, bias) = (real(&[7, 33, 770])?, real(&[770, 75])? / 16, real(&[75])?);
    let sums = x.cast(DType::F64)?.matmul(&weights)? + &bias;
    let hard_swish = Activation::custom(|x| (x.clone() + 3).maximum(0).minimum(6) * x / 6);
    for (activation, shape) in [
        (Activation::HardTanh, &[33, 1][..]),
        (Activation::PreciseGelu, &[7, 33, 75]),
        (hard_swish, &[2, 1, 1, 75]),
    ] {
        let added = real(shape)?;
        let expected = activation.apply(&(&sums + &added))?;
        at_every_level(|level| {
            let layer = Linear::new(&weights, Some(&bias)).unwrap();
            // The result takes the memory of the copy, and must leave the shared array as it is.
            for term in [added.dup().unwrap(), added.clone()] {
                let result = layer.apply_fused(&x, Some(term), &activation).unwrap();
                let is_close = result.all_close(&expected, 0.0, 1e-5).unwrap();
                assert!(is_close && result.shape() == expected.shape(), "{shape:?} at {level}");
            }
        });
        assert!(added == real(shape)?);
    }
    Ok(())
}

#[test]
fn bands_give_the_bits_of_one_layer_after_another() {
    at_every_level(|_| check_bands().unwrap());
}

fn check_bands() -> Result<()> {
    for (stride, dilation, padding) in [
        (1, 1, Padding::Same),
        (2, 1, Padding::Same),
        (3, 2, Padding::Valid),
        (2, 1, Padding::Explicit(vec![(2, 1), (0, 2)])),
    ] {
        let plain = Window::new().padding(Padding::Same);
        let window = Window::new().stride(&[stride]).dilation(&[dilation]).padding(padding);
        let x = real(&[2, 3, 47, 39])?;
        let widen = Conv::new(&real(&[90, 3, 3, 1])?, None, &plain)?;
        let filter = Conv::grouped(&real(&[90, 1, 3, 3])?, None, 90, &window)?;
        let narrow = Conv::new(&real(&[7, 90, 1, 1])?, None, &plain)?;
        let wide = widen.apply_fused(&x, None, &Activation::Swish)?;
        for (middle, filtered) in [
            (Stage::Conv(&filter, &Activation::Relu), filter.apply_relu(&wide)?),
            (
                Stage::MaxPool { kernel: &[3, 3], window: window.clone() },
                cnn::pool(&wide, Pool::Max, &[3, 3], &window)?,
            ),
        ] {
            let added = real(narrow.apply(&filtered)?.shape())?;
            let expected =
                narrow.apply_fused(&filtered, Some(added.clone()), &Activation::Relu6)?;
            let stages = [
                Stage::Conv(&widen, &Activation::Swish),
                middle,
                Stage::Conv(&narrow, &Activation::Relu6),
            ];
            assert!(in_bands(&x, &stages, Some(&added))? == Some(expected), "{window:?}");
        }
    }
    Ok(())
}

#[test]
fn attention_in_blocks_is_its_formula() -> Result<()> {
    // Blocks of heads, and blocks of queries.
    for [batch, queries, keys] in [[5, 70, 90], [1, 201, 300]] {
        let [q, k, v] = [[queries, 24], [keys, 24], [keys, 10]]
            .map(|[rows, cols]| real(&[batch, rows, 2, cols]).and_then(|it| it.swap_axes(1, 2)));
        let (q, k, v, mask) = (q?, k?, v?, real(&[queries, keys])?.greater(0)?);
        let scores = q.cast(DType::F64)?.matmul(&k.swap_axes(2, 3)?)? / 2;
        let shares = scores.exp()? * &mask;
        let expected = shares.matmul(&v)? / shares.sum(nd_core::KeepDims(-1))?;
        assert!(nn::attention(&q, &k, &v, Some(&mask), Some(0.5))?.all_close(expected, 0.0, 1e-6)?);
    }
    Ok(())
}

#[test]
fn large_products_of_bf16_are_exact_where_their_sums_are() -> Result<()> {
    let whole = |shape: &[usize]| Rng::new(shape.len() as u64).integers(shape, -1..=1, DType::I32);
    for (a, b) in [
        (whole(&[130, 101])?, whole(&[101, 97])?),
        (whole(&[2, 3, 101, 130])?.swap_axes(2, 3)?, whole(&[3, 97, 101])?.swap_axes(1, 2)?),
        (whole(&[4, 130, 101])?.flip(0)?, whole(&[101, 97])?.flip(1)?),
    ] {
        let [left, right] = [&a, &b].map(|x| x.cast(DType::BF16));
        let (mut left, right, expected) = (left?, right?, a.matmul(&b)?.cast(DType::BF16)?);
        assert!(left.matmul(&right)? == expected, "{:?}", a.shape());
        let reversed = left.slice_mut(s![..;-1])?.matmul(&right)?;
        assert!(reversed == expected.flip(0)?, "a view of {:?}", a.shape());
    }
    Ok(())
}

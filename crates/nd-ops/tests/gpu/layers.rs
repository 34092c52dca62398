//! The kernels of network layers, against the processor's. With small whole numbers every order of
//! summing gives the same bits.

use nd_buffer::HostArray;
use nd_core::{DType, Ellipsis, KeepDims, Layout, Order, Result, s};
use nd_ops::cnn::{self, Channels, Conv, Padding, Pool, Window};
use nd_ops::nn::{self, Activation, Linear};
use nd_ops::random::Rng;
use nd_ops::rnn::{Gate::*, Lstm, Mask};
use nd_ops::{Device, NdArray, PadMode, Precision, Scatter, array, internal};

use crate::agreement::{assert_agree, real, whole};
use crate::gpu;

fn small(shape: &[usize], dtype: DType) -> NdArray {
    whole(shape, dtype) % 4
}

/// Each with the spatial sizes of an input, and those of a kernel.
fn windows() -> [(Window, &'static [usize], &'static [usize]); 6] {
    let (plain, padded) = (Window::new, |widths| Window::new().padding(Padding::Explicit(widths)));
    [
        (plain(), &[4, 3], &[1, 1]),
        (plain().padding(Padding::Same).stride(&[2, 1]), &[5, 4], &[3, 2]),
        (plain().padding(Padding::Causal).dilation(&[2]), &[7], &[3]),
        (padded(vec![(4, -1), (0, 2)]).stride(&[3, 2]).dilation(&[2, 3]), &[7, 6], &[2, 2]),
        (plain().padding(Padding::Same), &[3, 2, 3], &[2, 3, 2]),
        (plain().stride(&[4]), &[10], &[2]),
    ]
}

/// A batch with its channels first.
fn images(channels: usize, space: &[usize], dtype: DType) -> NdArray {
    small(&[&[3], space, &[channels]].concat(), dtype).move_axis(-1, 1).unwrap()
}

/// Other images of the same shape: with the channels first in memory, flipped, broadcast, and off
/// the alignment of a pack. A transfer would tidy these, so they are made where `x` is.
fn layouts(x: &NdArray) -> Result<[NdArray; 5]> {
    let padded =
        x.move_axis(1, -1)?.pad_axis((1, 3), PadMode::constant(9), -1)?.to_contiguous(Order::C)?;
    let shifted = padded.slice(s![Ellipsis, 1..-3])?.move_axis(-1, 1)?;
    let spread = x.slice(s![..1, ..1])?.broadcast_to(x.shape())?;
    Ok([x.clone(), x.to_contiguous(Order::C)?, x.flip([1, 2])?, spread, shifted])
}

#[test]
#[ignore = "needs a GPU"]
fn convolutions_of_every_kind() {
    let (gpu, _turn) = gpu();
    // The inputs and the outputs of a group. No groups means transposed.
    let kinds = [
        (1, 3, 5),
        (1, 8, 4),
        (2, 12, 3),
        (2, 9, 1),
        (3, 2, 4),
        (3, 3, 1),
        (8, 1, 1),
        (5, 1, 2),
        (0, 3, 4),
        (0, 2, 3),
    ];
    for (number, (window, space, kernel)) in windows().into_iter().enumerate() {
        let dtypes = [DType::F32, DType::F64, DType::F16, DType::BF16];
        for (&dtype, (groups, inputs, outputs)) in dtypes[..if number == 1 { 4 } else { 1 }]
            .iter()
            .flat_map(|it| kinds.map(|kind| (it, kind)))
        {
            let (channels, outputs) = (inputs * groups.max(1), outputs * groups.max(1));
            let sizes = if groups == 0 { [inputs, outputs] } else { [outputs, inputs] };
            let (weights, bias) =
                (small(&[&sizes, kernel].concat(), dtype), small(&[outputs], dtype));
            assert_agree(gpu, 0.0, &[&images(channels, space, dtype), &weights, &bias], |x| {
                let conv = match groups {
                    0 => Conv::transposed(&x[1], Some(&x[2]), &window)?,
                    _ => Conv::grouped(&x[1], Some(&x[2]), groups, &window)?,
                };
                let mut results = vec![conv.apply(&x[0].flip(0)?)?];
                for x in layouts(&x[0])? {
                    results.push(conv.apply_fused(
                        &x,
                        Some(results[0].clone()),
                        &Activation::LeakyRelu(0.5),
                    )?);
                }
                NdArray::stack(results, 0)
            });
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn convolutions_of_nothing_give_the_bias_or_nothing() {
    let ((gpu, _turn), window) = (gpu(), Window::new().padding(Padding::Explicit(vec![(1, 1)])));
    for [batch, inputs, len] in [[2, 0, 3], [0, 2, 3], [2, 2, 0]] {
        let arrays =
            [&[batch, inputs, len][..], &[4, inputs, 2], &[4]].map(|it| small(it, DType::F32));
        assert_agree(gpu, 0.0, &arrays.each_ref(), |x| {
            Conv::new(&x[1], Some(&x[2]), &window)?.apply(&x[0])
        });
    }
}

/// The expected values are sums of whole numbers, or the processor's for a few of the examples.
#[test]
#[ignore = "needs a GPU"]
fn work_that_is_cut_into_parts_is_joined_again() -> Result<()> {
    let ((gpu, _turn), window) = (gpu(), Window::new().channels(Channels::Last));
    let (kernel, count) = (1024, 8200);
    let x = small(&[2, count + kernel - 1, 4], DType::F32).to(gpu)?;
    let running = x.sum(KeepDims(2))?.cumsum(1)?.pad_axis((1, 0), PadMode::constant(0), 1)?;
    let (sums, added) = (
        running.slice(s![.., kernel..])? - running.slice(s![.., ..count])?,
        x.slice(s![.., ..count, ..1])?,
    );
    let conv = Conv::new(&gpu.ones([1, 4, kernel], DType::F32)?, None, &window)?;
    assert!(conv.apply_fused(&x, Some(added.clone()), &Activation::Identity)? == sums + added);

    let conv = Conv::transposed(&gpu.ones([1, 4, kernel], DType::F32)?, None, &window)?;
    let heights = array![[[1.0f32]], [[2.0]]].to(gpu)?;
    let spread = conv.apply_fused(
        &heights.broadcast_to([2, count, 1])?,
        Some(x.clone()),
        &Activation::Identity,
    )? - x;
    assert!(
        spread
            .slice(s![.., kernel - 1..count])?
            .equal(heights * kernel)?
            .all(..)?
            .item::<bool>()?
    );

    let (weights, batch) = (real(&[1, 4], DType::F32) / 9, (1 << 20) + 1);
    let (x, mask) = (real(&[5, 7, 1], DType::F32), whole(&[5, 7], DType::I32).greater(-20)?);
    let run = |device, batch: usize| {
        let weights = weights.to(device)?;
        let lstm = Lstm::new(&weights, &weights, None, [Input, Forget, Candidate, Output])?;
        let lstm =
            lstm.activations(Activation::Identity, Activation::Identity, Activation::Identity);
        let widened =
            |it: &NdArray| it.to(device)?.pad_axis((0, batch - 7), PadMode::constant(0), 1);
        lstm.apply(&widened(&x)?, None, Some(Mask::Skip(&widened(&mask)?)))?
            .0
            .slice(s![.., ..7])?
            .to(Device::CPU)
    };
    assert!(run(gpu, batch)?.all_close(run(Device::CPU, 7)?, 1e-5, 1e-7)?);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn what_a_kernel_cannot_fuse_follows_it() {
    let (gpu, _turn) = gpu();
    for (inputs, added) in [(3, &[5][..]), (3, &[4, 1, 5]), (0, &[2, 5])] {
        let arrays = [&[2, inputs][..], &[inputs, 5], &[5], added].map(|it| small(it, DType::F16));
        assert_agree(gpu, 0.0, &arrays.each_ref(), |x| {
            let (layer, slopes) = (Linear::new(&x[1], Some(&x[2]))?, x[2].clone());
            let scaled = Activation::custom(move |it| it.maximum(1) * &slopes);
            let first = layer.apply_fused(&x[0], Some(x[3].clone()), &scaled)?;
            first.try_add(layer.apply_fused(&x[0], Some(x[3].clone()), &Activation::Relu6)?)
        });
    }
}

#[test]
#[ignore = "needs a GPU"]
fn factors_are_rounded_on_request_and_sums_never() -> Result<()> {
    let (gpu, _turn) = gpu();
    // A sum in f16 would stop at 2048, and be infinite before the bias brings it back.
    let (x, bias) = (gpu.full([6000, 6], 4, DType::F16)?, gpu.full(6, -65024, DType::F16)?);
    assert_eq!(
        Linear::new(&x, Some(&bias))?.apply(&x.transpose())?,
        gpu.full([6, 6], 30976, DType::F16)?
    );

    let conv = Conv::new(&x.transpose().expand_dims(2)?, None, &Window::new())?;
    let (ones, added) = (gpu.full([1, 6000, 1], 4, DType::F16)?, bias.expand_dims(1)?);
    assert_eq!(
        conv.apply_fused(&ones, Some(added), &Activation::Relu)?.to_vec::<f32>()?,
        [30976.0; 6]
    );

    // This needs 12 bits of mantissa, and a GPU that is too old for a precision keeps them.
    let fine = 1.0 + 2f32.powi(-12);
    let (x, weights) = (gpu.full([64, 64], fine, DType::F32)?, gpu.ones([64, 64], DType::F32)?);
    let sum = |it| Linear::with_precision(&weights, None, it)?.apply(&x)?.get::<f32>([0, 0]);
    assert_eq!([sum(Precision::F32)?, sum(Precision::F16)?], [64.0 * fine, 64.0]);
    for precision in [Precision::Tf32, Precision::Bf16] {
        assert!([64.0, 64.0 * fine].contains(&sum(precision)?));
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn pooling_and_its_gradient() {
    let (gpu, _turn) = gpu();
    let huge =
        Window::new().padding(Padding::Explicit(vec![(1 << 23, 1 << 24)])).stride(&[1 << 23]);
    for (window, space, kernel) in windows().into_iter().chain([
        (huge, &[3, 2][..], &[1 << 24, 1 << 24][..]),
        (Window::new(), &[17, 16], &[16, 16]),
    ]) {
        for (how, x) in [Pool::Max, Pool::Sum, Pool::Mean]
            .into_iter()
            .flat_map(|it| [3, 4].map(|channels| (it, images(channels, space, DType::F32))))
        {
            let pool = |x: &NdArray| cnn::pool(x, how, kernel, &window);
            assert_agree(gpu, 0.0, &[&x], |x| pool(&x[0]));
            assert_agree(gpu, 0.0, &[&x.equal(3).unwrap().select(f32::NAN, &x).unwrap()], |x| {
                pool(&x[0])
            });
            let dy = real(pool(&x).unwrap().shape(), DType::F32).abs().unwrap();
            assert_agree(gpu, 1e-6, &[&x, &dy], |x| {
                internal::pool_gradient(&x[0], &pool(&x[0])?, &x[1], how, kernel, &window)
            });
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn windows_reach_past_32_bits() -> Result<()> {
    let (gpu, _turn) = gpu();
    let place = HostArray::from(gpu.zeros(1, DType::U8)?).place();
    // Only its edge is ever touched, so the emulator can run this too.
    let layout = Layout::dense([1, 3, (1 << 30) + 4], Order::C)?;
    let mut huge = NdArray::from(HostArray::for_overwrite_at(place, &layout, DType::U8)?);
    huge.slice_mut(s![.., .., -2..])?.assign(array![[1u8, 2], [3, 4], [5, 6]].to(gpu)?)?;
    let (x, window) = (huge.slice(s![.., .., -2..])?, Window::new().channels(Channels::Last));
    let sums = |shape, groups| {
        Conv::grouped(&gpu.ones(shape, DType::F32)?, None, groups, &window)?
            .apply(&x)?
            .to_vec::<f32>()
    };
    assert_eq!([sums([2, 1, 3], 2)?, sums([2, 2, 3], 1)?], [[9.0, 12.0], [21.0, 21.0]]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn an_lstm_with_masks_peepholes_a_limit_and_any_activations() {
    let (gpu, _turn) = gpu();
    let [x, w, r, bias, peepholes] =
        [&[6, 3, 2][..], &[2, 20], &[5, 20], &[20], &[5, 3]].map(|it| real(it, DType::F64) / 5);
    let mask = array![0.0, 1.0, 0.5, 1.0, 0.0, 0.0, 1.0, 1.0, 1.0]
        .tile([2])
        .unwrap()
        .reshape([3, 6])
        .unwrap()
        .transpose();
    for case in 0..6 {
        assert_agree(gpu, 1e-9, &[&x, &w, &r, &bias, &peepholes, &mask], |x| {
            let mut lstm =
                Lstm::new(&x[1], &x[2], Some(&x[3]), [Candidate, Forget, Output, Input])?;
            if case >= 3 {
                let each = x[4].split(3, 1)?;
                lstm = lstm.peepholes(&each[0], &each[1], &each[2])?.cell_limit(0.4);
                lstm = lstm.activations(
                    Activation::HardSigmoid,
                    Activation::Softsign,
                    Activation::Identity,
                );
            }
            let mask = [None, Some(Mask::Skip(&x[5])), Some(Mask::Reset(&x[5]))][case % 3];
            let (first, state) = lstm.apply(&x[0], None, mask)?;
            let (second, end) = lstm.apply(&x[0], Some(&state), mask)?;
            let states = NdArray::stack([state.hidden, state.cell, end.hidden, end.cell], 0)?;
            NdArray::concat([first, second, states], 0)
        });
    }
    // One example takes another routine of cuBLAS, and a function of an array takes no kernel.
    let arrays =
        [x.slice(s![.., ..1]).unwrap(), w, r, peepholes].map(|it| it.cast(DType::F32).unwrap());
    for reads_array in [false, true] {
        assert_agree(gpu, 1e-4, &arrays.each_ref(), |x| {
            let (lstm, slopes) = (
                Lstm::new(&x[1], &x[2], None, [Input, Forget, Candidate, Output])?,
                x[3].slice(s![.., 0])?,
            );
            let shown = if reads_array {
                Activation::custom(move |it| it * &slopes)
            } else {
                Activation::Tanh
            };
            Ok(lstm
                .activations(Activation::Sigmoid, Activation::Tanh, shown)
                .apply(&x[0], None, None)?
                .0)
        });
    }
}

#[test]
#[ignore = "needs a GPU"]
fn rows_are_normalized_over_the_whole_range() -> Result<()> {
    let (gpu, _turn) = gpu();
    let x = array![[3e38f32, -3e38], [1e-30, 3e-30], [5.0, 5.0], [1e8, 1e8 + 16.0]].to(gpu)?;
    let expected = array![[1.0f32, -1.0], [-1.0, 1.0], [0.0, 0.0], [-1.0, 1.0]];
    assert_eq!(nn::layer_norm(&x, None, None, 0.0, -1)?, expected);

    let (x, gain) = (real(&[3, 5, 700], DType::F32), real(&[700], DType::F32));
    let on = |device| {
        nn::layer_norm(&x.to(device)?, Some(&gain.to(device)?), None, 1e-5, [1, 2])?.to(Device::CPU)
    };
    assert!(on(gpu)?.all_close(on(Device::CPU)?, 1e-5, 1e-5)?);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn long_runs_of_one_index_are_scattered_in_parts() -> Result<()> {
    let (gpu, _turn) = gpu();
    // Row 1 gets two levels of totals, row 2 one, and the others none.
    let counts = [(0, 100), (1, 140_000), (2, 700), (4, 255)];
    let rows =
        NdArray::from(Vec::from_iter(counts.iter().flat_map(|&(row, count)| vec![row; count])));
    let rows = rows.take(&Rng::new(1).permutation(rows.len())?, 0)?;
    for (how, dtype) in [
        (Scatter::Assign, DType::F32),
        (Scatter::Add, DType::F32),
        (Scatter::Sub, DType::I64),
        (Scatter::Min, DType::F64),
        (Scatter::Mul, DType::I32),
    ] {
        // Odd factors never wrap to 0.
        let updates = Rng::new(2).integers([2, rows.len()], -1 << 6..1 << 6, DType::I32)? * 2 + 1;
        assert_agree(
            gpu,
            0.0,
            &[&(whole(&[2, 5], dtype) * 2 + 1), &rows, &updates.cast(dtype)?],
            |x| {
                let mut result = x[0].clone();
                result.view_mut()?.scatter(how, &x[1], &x[2], 1).map(|()| result)
            },
        );
    }
    // Each lane has runs of its own.
    let places = Rng::new(3).integers([1500, 3], 0..2, DType::I64)?;
    assert_agree(gpu, 0.0, &[&places, &whole(&[1500, 3], DType::F32)], |x| {
        let mut sums = x[1].zeros_like()?;
        sums.view_mut()?.scatter_along(Scatter::Add, &x[0], &x[1], 0).map(|()| sums)
    });
    Ok(())
}

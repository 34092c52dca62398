//! Steps, chosen layers, threads and boxes.

use std::thread;

use nd_core::{DType, Order, s};
use nd_dl4j::build::{Builder, layer};
use nd_dl4j::{State, yolo};
use nd_ops::{NdArray, Precision};

use crate::case::{Case, assert_close, device};

#[test]
fn steps_give_what_the_whole_sequence_gave() {
    let cases = [
        ("lstm", 2),
        ("graves", 2),
        ("graves-softmax", 2),
        ("simple-rnn", 2),
        ("steps-as-rows", 2),
        ("recurrent-graph", 2),
        ("nwc-lstm", 1),
    ];
    for (name, time) in cases {
        let case = Case::new(name);
        let (model, mut state) = (case.load().unwrap(), State::new());
        let parts = |x: &NdArray| {
            let mut parts = x.split_sizes(&[2, 1, 2], time).unwrap();
            parts[1] = parts[1].squeeze(time).unwrap();
            parts
        };
        for (index, part) in parts(&case.array("input_0")).into_iter().enumerate() {
            for (ours, whole) in
                model.step_all([part], &mut state).unwrap().iter().zip(case.outputs())
            {
                assert_close(ours, &parts(&whole)[index]);
            }
        }
    }
}

#[test]
fn a_state_can_be_read_set_and_forked() {
    let case = Case::new("lstm-gates");
    let (model, x, expected) =
        (case.load().unwrap(), case.array("input_0"), case.array("output_0"));
    let mut state = State::new();
    model.step(x.slice(s![.., .., ..3]).unwrap(), &mut state).unwrap();
    assert_close(&state.get("0").unwrap()[0], &expected.slice(s![.., .., 2]).unwrap());

    let mut rebuilt = State::new();
    rebuilt.set("0", state.get("0").unwrap());
    assert!(model.step(x.slice(s![..2, .., 3]).unwrap(), &mut state).is_err());
    for mut state in [state.clone(), state, rebuilt] {
        let next = model.step(x.slice(s![.., .., 3]).unwrap(), &mut state).unwrap();
        assert_close(&next, &expected.slice(s![.., .., 3]).unwrap());
    }
}

#[test]
fn layers_within_a_fused_chain_can_be_fetched() {
    let case = Case::new("residual");
    let model = case.load().unwrap();
    for (name, alone) in model.activations(case.inputs()).unwrap() {
        let fetched = model.fetch(case.inputs(), ["tanh", &name]).unwrap();
        assert_close(&fetched[0], &case.array("output_0"));
        assert_close(&fetched[1], &alone);
    }
}

#[test]
fn inputs_may_have_any_layout_and_dtype() {
    let case = Case::new("conv");
    let columns = case.array("input_0").cast(DType::F16).unwrap().to_contiguous(Order::F).unwrap();
    let output = case.load().unwrap().output(&columns).unwrap();
    assert_eq!(output.device(), device());
    assert_close(&output, &case.array("output_0"));

    let words = Case::new("words");
    let indices = words.array("input_0").cast(DType::U8).unwrap();
    assert_close(&words.load().unwrap().output(indices).unwrap(), &words.array("output_0"));
}

#[test]
fn threads_share_a_model() {
    let case = Case::new("residual");
    let model = case.load().unwrap();
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                assert_close(
                    &model.activations(case.inputs()).unwrap().pop().unwrap().1,
                    &case.array("output_0"),
                )
            });
        }
    });
}

fn table(boxes: &[yolo::Detection]) -> NdArray {
    let row = |found: &yolo::Detection| {
        [found.center, found.size, [found.confidence, found.class as f64]].concat()
    };
    NdArray::from_vec(boxes.iter().flat_map(row).collect(), [boxes.len(), 6]).unwrap()
}

#[test]
fn boxes_are_decoded_and_suppressed_as_in_dl4j() {
    let case = Case::of("beta6", "yolo-boxes");
    let model = case.load().unwrap();
    let (layer, x) = (&model.config().nodes[2].layer, case.array("input_0"));
    let boxes = yolo::decode(layer, &model.output(&x).unwrap(), 0.4).unwrap();
    assert_close(&table(&boxes), &case.array("boxes"));
    let kept = yolo::suppress(boxes.clone(), 0.3);
    assert_close(&table(&kept), &case.array("kept_boxes"));
    assert!((2..boxes.len()).contains(&kept.len()));
    assert!((0..3).all(|class| kept.iter().any(|found| found.class == class)));

    // Another image neither loses boxes to this one, nor takes any from it.
    let pair = model.output(NdArray::concat([&(&x * 1.01), &x], 0).unwrap()).unwrap();
    let mut second = yolo::suppress(yolo::decode(layer, &pair, 0.4).unwrap(), 0.3);
    second.retain(|found| found.example == 1);
    assert_close(&table(&second), &case.array("kept_boxes"));
}

/// A GPU multiplies halves as they are. Folded into these weights, the normalization would take them
/// below or above the range of `f16`.
#[test]
fn a_normalization_costs_a_model_of_halves_no_digits() -> nd_core::Result<()> {
    for [weight, gain, variance, input] in [[0.001, 0.01, 6e4, 6e4], [500.0, 30.0, 0.01, 0.001]] {
        let layers = Builder::sequential([2]).dtype(DType::F16).layer(layer::dense(2));
        let mut draft = layers.layer(layer::batch_norm().with("useLogStd", false)).build()?;
        let half = |value: f64| NdArray::full([], value, DType::F16);
        for (name, value) in [("0_W", weight), ("1_gamma", gain), ("1_var", variance)] {
            draft
                .set_parameter(name, &half(value)?.broadcast_to(draft.parameter(name)?.shape())?)?;
        }
        let output = draft.model()?.to(device())?.output(half(input)?.broadcast_to([1, 2])?)?;
        let [weight, gain, variance, input] =
            [weight, gain, variance, input].map(|it| half(it).unwrap().item::<f64>().unwrap());
        assert!(
            output.all_close(2.0 * input * weight * gain / (variance + 1e-5).sqrt(), 1e-3, 0.0)?,
            "{output}"
        );
    }
    Ok(())
}

#[test]
fn every_precision_stays_near_f32() {
    for name in ["lstm", "deconv-folded", "conv-same", "mlp"] {
        let case = Case::new(name);
        let (model, x) = (case.load().unwrap(), case.array("input_0"));
        let exact = model.output(&x).unwrap();
        for precision in [Precision::Bf16, Precision::Tf32, Precision::F16] {
            let output = model.with_precision(precision).unwrap().output(&x).unwrap();
            let bound = if precision == Precision::Bf16 { 2e-2 } else { 4e-3 };
            assert!(output.all_close(&exact, bound, bound).unwrap(), "{name} in {precision}");
        }
    }
}

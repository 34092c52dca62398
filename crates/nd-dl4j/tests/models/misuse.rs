//! A call that does not fit the model is an error that names the layer and what it expected.

use nd_core::DType;
use nd_dl4j::{Input, Loader, Release, State, yolo};
use nd_ops::{NdArray, array};

use crate::case::{Case, errors};

fn ones(shape: &[usize]) -> NdArray {
    NdArray::ones(shape, DType::F32).unwrap()
}

#[test]
fn wrong_shapes() {
    let attempts: [(&str, &[usize]); 14] = [
        ("mlp", &[2, 4]),
        ("mlp", &[3]),
        ("mlp", &[0, 3]),
        ("lenet", &[2, 81]),
        ("lenet", &[2, 1, 12, 12]),
        ("conv", &[2, 3, 6, 5]),
        ("conv", &[2, 2, 6, 1]),
        ("conv-strict", &[2, 2, 6, 5]),
        ("nhwc-conv", &[2, 2, 6, 5]),
        ("residual", &[2, 2, 4]),
        ("lstm", &[3, 5, 2]),
        ("local2d", &[3, 2, 6, 6]),
        ("words", &[3, 2, 5]),
        ("self-attention", &[3, 5, 5]),
    ];
    insta::assert_snapshot!(errors(
        attempts.map(|(name, shape)| Case::new(name).load()?.output(ones(shape)))
    ));
}

#[test]
fn wrong_calls() {
    let model = |name| Case::new(name).load().unwrap();
    let state = |node, shape| {
        let mut state = State::new();
        state.set(node, [ones(shape), ones(shape)]);
        state
    };
    let mlp = model("mlp");
    insta::assert_snapshot!(errors([
        model("merge-rows").output(ones(&[3, 2])).map(drop),
        model("merge-rows").output_all([ones(&[3, 2]), ones(&[4, 3])]).map(drop),
        model("two-heads").output(ones(&[2, 3])).map(drop),
        model("embedding").output(array![[7]]).map(drop),
        model("embedding").output(array![[-1]]).map(drop),
        model("embedding").output(array![[f64::NAN]]).map(drop),
        model("last").output(Input::masked(ones(&[3, 2, 5]), ones(&[3, 4]))).map(drop),
        model("lstm").step(ones(&[3, 2]), &mut state("0", &[2, 4])).map(drop),
        model("lstm").step(ones(&[3, 2]), &mut state("1", &[3, 4])).map(drop),
        model("bidirectional-add").step(ones(&[3, 2]), &mut State::new()).map(drop),
        mlp.fetch([ones(&[2, 3])], ["3"]).map(drop),
        yolo::decode(&mlp.config().nodes[0].layer, &ones(&[1, 16, 2, 2]), 0.5).map(drop),
        Loader::new().dtype(DType::I32).saved_from_bytes(Case::new("mlp").zip).map(drop),
        "beta8".parse::<Release>().map(drop),
    ]));
}

/// Whatever a model makes of these, it does not panic, and an error says where it is.
#[test]
fn no_shape_panics() {
    let shapes: [&[usize]; 9] = [
        &[],
        &[1],
        &[3],
        &[1, 1],
        &[3, 5],
        &[3, 2, 5],
        &[1, 1, 1, 1],
        &[2, 2, 3, 4],
        &[2, 2, 2, 2, 2],
    ];
    for case in Case::all("M2.1") {
        let (model, proper) = (case.load().unwrap(), case.arrays("input_"));
        let is_placed = |message: &str| {
            let names_input = |name: &String| message.starts_with(&format!("{name}: expected"));
            message.starts_with("layer ") || model.config().inputs.iter().any(names_input)
        };
        for shape in shapes {
            let wrong = vec![Input::from(ones(shape)); proper.len()];
            let badly_masked =
                proper.iter().map(|(_, x)| Input::masked(x.clone(), ones(shape))).collect();
            for error in [wrong, badly_masked]
                .into_iter()
                .filter_map(|inputs| model.output_all(inputs).err())
            {
                assert!(
                    shape.is_empty() || is_placed(&error.to_string()),
                    "{}: {error}",
                    case.name
                );
            }
        }
    }
}

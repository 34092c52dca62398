//! Results, shapes and tensors.

use std::collections::BTreeMap;

use nd_core::{DType, Result};
use nd_graph::tensorflow::{decode_tensor, encode_tensor};
use nd_ops::{NdArray, array};

use crate::device::{moved, results};
use crate::{Cases, bytes_of};

type Shapes = BTreeMap<String, Option<Vec<Option<usize>>>>;

/// Each case's name, its inputs, and the shapes that TensorFlow infers for its outputs.
pub fn manifest(cases: &mut Cases) -> Vec<(String, Vec<String>, Shapes)> {
    let all: BTreeMap<String, serde_json::Value> =
        serde_json::from_slice(&cases.bytes("manifest.json")).unwrap();
    let case = |(name, mut case): (_, serde_json::Value)| {
        let inputs = serde_json::from_value(case["inputs"].take()).unwrap();
        (name, inputs, serde_json::from_value(case["outputs"].take()).unwrap())
    };
    all.into_iter().map(case).collect()
}

pub fn agrees(ours: &NdArray, theirs: &NdArray) -> Result<bool> {
    if !theirs.dtype().is_float() {
        return Ok(ours == theirs);
    }
    let [a, b] = [ours, theirs].map(|array| array.cast(DType::F64)?.into_vec::<f64>());
    let is_close = |(a, b): (f64, f64)| match b.is_finite() {
        true => (a - b).abs() <= 1e-5 * b.abs().max(1.0),
        false => a == b || (a.is_nan() && b.is_nan()),
    };
    Ok((ours.dtype(), ours.shape()) == (theirs.dtype(), theirs.shape())
        && a?.into_iter().zip(b?).all(is_close))
}

#[test]
fn each_graph_gives_tensorflows_results_and_shapes() -> Result<()> {
    check_graphs(Cases::open(), 200)
}

#[test]
fn the_corners_of_ops_are_as_in_tensorflow() -> Result<()> {
    check_graphs(Cases::named("regressions.zip"), 60)
}

#[test]
fn loops_branches_calls_and_the_ops_that_only_run_are_as_in_tensorflow() -> Result<()> {
    check_graphs(Cases::named("loops.zip"), 40)
}

fn check_graphs(mut cases: Cases, least_count: usize) -> Result<()> {
    let (all, mut faults) = (manifest(&mut cases), Vec::new());
    assert!(all.len() > least_count);
    for (case, inputs, outputs) in all {
        let graph = cases.graph(&case);
        let arrays: Vec<_> =
            inputs.iter().map(|name| cases.array(&format!("{case}/{name}"))).collect();
        let run = || {
            let program = moved(graph.prepare(&inputs, outputs.keys())?)?;
            // The second run has packed weights.
            Ok::<_, nd_core::Error>([results(&program, &arrays)?, results(&program, &arrays)?])
        };
        let Ok(runs) = run().inspect_err(|error| faults.push(format!("{case}: {error}"))) else {
            continue;
        };
        let description = graph.describe()?;
        for (index, (name, inferred)) in outputs.iter().enumerate() {
            let expected = cases.array(&format!("{case}/{name}"));
            if !(agrees(&runs[0][index], &expected)? && agrees(&runs[1][index], &expected)?) {
                faults.push(format!("{case}/{name}: is not TensorFlow's result"));
            }
            // We may know more than TensorFlow does, but nothing less, and nothing false.
            let info = description.tensor(name).unwrap();
            let knows = |shape: &Vec<Option<usize>>, other: &[Option<usize>]| {
                shape.len() == other.len()
                    && shape.iter().zip(other).all(|(a, b)| a.is_none() || a == b)
            };
            let real: Vec<_> = expected.shape().iter().copied().map(Some).collect();
            let is_true = info.shape.as_ref().is_none_or(|shape| knows(shape, &real));
            let is_whole = inferred
                .as_ref()
                .is_none_or(|theirs| info.shape.as_ref().is_some_and(|ours| knows(theirs, ours)));
            if !(is_true && is_whole && info.dtype == Some(expected.dtype())) {
                faults.push(format!("{case}/{name}: described as {info}, not {inferred:?}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

#[test]
fn graphs_are_written_back_as_they_were() {
    let mut cases = Cases::open();
    for (case, ..) in manifest(&mut cases) {
        assert!(
            bytes_of(&cases.graph(&case)) == cases.bytes(&format!("{case}/graph.pb")),
            "{case}"
        );
    }
}

#[test]
fn tensors_of_each_dtype_go_both_ways() -> Result<()> {
    let mut cases = Cases::open();
    let sized = |kind: &str, bits: &[u8]| {
        bits.iter().map(|bits| format!("{kind}{bits}")).collect::<Vec<_>>()
    };
    let names = [
        sized("float", &[16, 32, 64]),
        sized("int", &[8, 16, 32, 64]),
        sized("uint", &[8, 16, 32, 64]),
    ];
    for name in names.concat().iter().map(String::as_str).chain(["bool"]) {
        let array = cases.array(&format!("tensors/{name}.npy"));
        let [packed, listed] =
            ["packed", "listed"].map(|form| cases.bytes(&format!("tensors/{name}.{form}")));
        for decoded in [decode_tensor(&packed)?, decode_tensor(&listed)?] {
            assert_eq!((decoded.dtype(), &decoded), (array.dtype(), &array), "{name}");
        }
        assert_eq!(encode_tensor(&array.transpose().dup()?.transpose())?, packed, "{name}");
    }
    assert_eq!(
        decode_tensor(&cases.bytes("tensors/bf16"))?,
        array![1.5, -2.0, -2.0].cast(DType::BF16)?
    );
    let strings = NdArray::from_strings(["a", "", "grün", "z"], [2, 2])?;
    assert_eq!(decode_tensor(&cases.bytes("tensors/strings"))?, strings);
    assert_eq!(encode_tensor(&strings)?, cases.bytes("tensors/strings"));
    Ok(())
}

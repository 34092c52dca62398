//! TensorFlow's graphs, after a trip through FlatBuffers.

use std::collections::BTreeMap;

use nd_core::{DType, ErrorKind, Result};
use nd_graph::samediff::Graph;
use nd_graph::tensorflow::{self, Operation};
use nd_io::zip::Archive;
use nd_ops::{NdArray, array};
use serde_json::Value;

use crate::{distance, fixture};

#[test]
fn each_graph_gives_tensorflows_results_or_is_refused() -> Result<()> {
    let mut zip = Archive::open(fixture("tensorflow/cases.zip"))?;
    let manifest: BTreeMap<String, Value> =
        serde_json::from_slice(&zip.bytes("manifest.json")?).unwrap();
    let (mut faults, mut refusals) = (Vec::new(), Vec::new());
    for (case, names) in &manifest {
        let original = tensorflow::Graph::read(&zip.bytes(&format!("{case}/graph.pb"))?[..])?;
        let mut array = |name: &str| -> Result<NdArray> {
            Ok(nd_io::Reader::new(&zip.bytes(&format!("{case}/{name}"))?[..]).array()?.into())
        };
        for name in names["outputs"].as_object().unwrap().keys() {
            let graph = match Graph::from_tensorflow(&original, [name]) {
                Err(error) if error.kind() == ErrorKind::Unsupported => {
                    refusals.push(format!("{case}: {error}"));
                    continue;
                }
                other => other?,
            };
            let input = |input| Ok((input, array(&format!("{input}:0"))?));
            let inputs = graph.inputs().into_iter().map(input).collect::<Result<Vec<_>>>()?;
            match graph.run(inputs, [name]) {
                Ok(ours) if distance(&ours[0], &array(name)?)? <= 1e-5 => {}
                other => faults.push(format!("{case}/{name}: {other:?}")),
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    insta::assert_snapshot!("refusals", refusals.join("\n"));
    Ok(())
}

#[test]
fn the_ends_keep_their_names_and_constants_are_folded() -> Result<()> {
    let mut original = tensorflow::Graph::new();
    original.add(Operation::placeholder("x", DType::F32, Some(&[None])))?;
    original.add(Operation::placeholder("labels", DType::F32, None))?;
    original.add(Operation::constant("four", &array![4.0f32])?)?;
    original.add(Operation::new("two", "Sqrt", ["four"]))?;
    original.add(Operation::new("doubled", "Mul", ["x", "two"]))?;
    original.add(Operation::new("y", "Neg", ["doubled"]))?;
    original.add(Operation::new("same", "Identity", ["y"]))?;
    original.add(Operation::new("copy", "Identity", ["x"]))?;

    let outputs = ["same", "y", "copy", "x", "two", "y"];
    let graph = Graph::from_tensorflow(&original, outputs)?;
    assert_eq!(graph.inputs(), ["x"]);
    assert_eq!(graph.variables().into_iter().map(|it| it.1).collect::<Vec<_>>(), [array![2.0f32]]);
    let expected = [-6.0f32, -6.0, 3.0, 3.0, 2.0, -6.0].map(|value| array![value]);
    assert_eq!(graph.run([("x", array![3])], outputs)?, expected);
    assert_eq!(graph.run([("x", array![3])], ["doubled"])?, [array![6.0f32]]);
    let too_large = graph.run([("x", array![1e39])], ["doubled"]).unwrap_err();
    assert_eq!(too_large.to_string(), "x: 1e39 does not fit f32");
    Ok(())
}

#[test]
fn all_that_cannot_be_written_is_listed() -> Result<()> {
    let mut original = tensorflow::Graph::new();
    original.add(Operation::placeholder("x", DType::F32, None))?;
    original.add(Operation::placeholder("axis", DType::I32, None))?;
    original.add(Operation::new("sum", "Sum", ["x", "axis"]))?;
    original.add(Operation::new("y", "ConcatV2", ["sum", "sum", "axis"]))?;
    assert_eq!(
        Graph::from_tensorflow(&original, ["y"]).unwrap_err().to_string(),
        "SameDiff has no counterpart for these ops: ConcatV2 with computed axes or steps \
         (as in \"y\"), Sum with computed axes or steps (as in \"sum\")"
    );
    Ok(())
}

#[test]
fn a_constant_that_is_too_large_is_not_expanded() -> Result<()> {
    let mut original = tensorflow::Graph::new();
    original.add(Operation::constant("shape", &array![1 << 20, 1 << 20])?)?;
    original.add(Operation::constant("one", &NdArray::scalar(1.0f32))?)?;
    original.add(Operation::new("y", "Fill", ["shape", "one"]))?;
    assert_eq!(Graph::from_tensorflow(&original, ["y"]).unwrap_err().kind(), ErrorKind::Limit);
    Ok(())
}

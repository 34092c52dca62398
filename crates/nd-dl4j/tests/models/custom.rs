//! A user's layer runs once in each call, wherever it stands and whatever shape it gives.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use nd_core::{Result, s};
use nd_dl4j::{Call, CustomLayer, Loader, Model};
use nd_ops::{Device, NdArray, array};

use crate::case::{Case, device};

/// Doubles its input, and counts its calls.
struct Double(Arc<AtomicUsize>);

impl CustomLayer for Double {
    fn forward(&self, call: &Call) -> Result<NdArray> {
        self.0.fetch_add(1, Ordering::Relaxed);
        call.input().try_mul(2)
    }
}

/// Keeps as many columns as the first element says.
struct Head;

impl CustomLayer for Head {
    fn forward(&self, call: &Call) -> Result<NdArray> {
        call.input().slice(s![.., ..call.input().get::<f32>([0, 0])? as usize])
    }
}

fn model(json: &str, calls: &Arc<AtomicUsize>) -> Result<Model> {
    let case = Case::new("mlp").with_json(json).with("noParams.marker", Some(b""));
    let loader =
        Loader::new().custom_layer("Double", Double(calls.clone())).custom_layer("Head", Head);
    Model::new(loader.saved_from_bytes(case.zip)?)?.to(device())
}

#[test]
fn values_pass_by_custom_layers() -> Result<()> {
    let json = r#"{"networkInputs":["x"],"networkOutputs":["all"],
        "vertexInputs":{"shift":["x"],"a":["shift"],"b":["a"],"all":["b","shift","a","x"]},
        "vertices":{"shift":{"ShiftVertex":{"shiftFactor":1}},"a":{"Double":{}},"b":{"Double":{}},
                    "all":{"MergeVertex":{}}}}"#;
    let calls = Arc::default();
    let model = model(json, &calls)?;
    for (x, all) in [
        (array![[1]], array![[8f32, 2.0, 4.0, 1.0]]),
        (array![[2]], array![[12f32, 3.0, 6.0, 2.0]]),
        (array![[0], [3]], array![[4f32, 1.0, 2.0, 0.0], [16.0, 4.0, 8.0, 3.0]]),
    ] {
        assert_eq!(model.output(x)?.to(Device::CPU)?, all);
        assert_eq!(calls.swap(0, Ordering::Relaxed), 2);
    }
    Ok(())
}

#[test]
fn a_custom_layer_runs_within_a_wrapper() -> Result<()> {
    let json = r#"{"confs":[{"layer":{"Bidirectional":{"mode":"ADD","fwd":{"Double":{}},"bwd":{"Double":{}}}}}]}"#;
    let calls = Arc::default();
    assert_eq!(
        model(json, &calls)?.output(array![[[1, 2]]])?.to(Device::CPU)?,
        array![[[4f32, 8.0]]]
    );
    assert_eq!(calls.load(Ordering::Relaxed), 2);
    Ok(())
}

#[test]
fn the_shape_of_a_custom_result_may_depend_on_the_data() -> Result<()> {
    let json = r#"{"networkInputs":["x"],"networkOutputs":["twice"],
        "vertexInputs":{"head":["x"],"twice":["head","head"]},
        "vertices":{"head":{"Head":{}},"twice":{"MergeVertex":{}}}}"#;
    let model = model(json, &Arc::default())?;
    assert_eq!(model.output(array![[1, 7, 8]])?.to(Device::CPU)?, array![[1f32, 1.0]]);
    assert_eq!(model.output(array![[2, 7, 8]])?.to(Device::CPU)?, array![[2f32, 7.0, 2.0, 7.0]]);
    let error = model.output(array![[0, 7, 8]]).unwrap_err().to_string();
    assert_eq!(error, "layer head (Head): its result has the shape [1, 0], which is no batch");
    Ok(())
}

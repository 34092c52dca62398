//! What a model says of its shapes, and calls of other sizes than the last.

use nd_core::Result;
use nd_dl4j::{Input, Model, TensorInfo};
use nd_ops::NdArray;

use crate::case::{Case, TOLERANCE, distance, loader};

fn describes(info: &TensorInfo, array: &NdArray) -> bool {
    let agrees = |(own, &size): (&Option<usize>, &usize)| own.is_none_or(|own| own == size);
    let fits =
        |shape: &Vec<_>| shape.len() == array.rank() && shape.iter().zip(array.shape()).all(agrees);
    info.shape.as_ref().is_none_or(fits)
}

#[test]
fn the_stated_shapes_are_those_of_dl4js_arrays() -> Result<()> {
    let (mut faults, mut unknown) = (Vec::new(), Vec::new());
    for case in Case::all("M2.1") {
        let model = case.load()?;
        let infos = [model.inputs(), model.outputs()].concat();
        // Indices may have an axis of one feature, or not.
        let usual = |(_, x): (_, NdArray)| {
            if case.name == "words-masked" { x.squeeze(1).unwrap() } else { x }
        };
        let arrays = case.arrays("input_").into_iter().map(usual).chain(case.outputs());
        for (info, array) in infos.iter().zip(arrays).filter(|(info, it)| !describes(info, it)) {
            faults.push(format!("{}: {info}, but {:?}", case.name, array.shape()));
        }
        if infos.iter().any(|info| info.shape.is_none()) {
            unknown.push(case.name);
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    unknown.sort();
    insta::assert_snapshot!(unknown.join("\n"));
    Ok(())
}

#[test]
fn the_shapes_from_a_configuration_are_those_of_a_run() -> Result<()> {
    let (mut faults, mut gaps) = (Vec::new(), Vec::new());
    for release in ["0.9.1", "beta3", "beta7", "M2.1"] {
        for case in Case::all(release) {
            let saved = loader().saved_by(release.parse()?).saved_from_bytes(&case.zip[..])?;
            let shapes = saved.config().shapes(saved.coefficients().dtype());
            let (model, name) = (Model::new(saved)?, format!("{release} {}", case.name));
            assert_eq!(shapes.inputs, model.inputs(), "{name}");
            let given = case.arrays("input_");
            let is_usual =
                shapes.usual_inputs.iter().zip(&given).all(|(it, x)| describes(it, &x.1));
            if !is_usual || shapes.nodes.iter().any(|info| info.shape.is_none()) {
                gaps.push(format!("{name}: {}", if is_usual { "unknown" } else { "other inputs" }));
            }
            let results = model.activations(case.inputs())?.into_iter().map(|(_, result)| result);
            let pairs = shapes.outputs.iter().zip(case.outputs());
            let pairs = pairs.chain(shapes.nodes.iter().zip(results).filter(|_| is_usual));
            for (info, array) in pairs.filter(|(info, array)| !describes(info, array)) {
                faults.push(format!("{name}: {info}, but {:?}", array.shape()));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    insta::assert_snapshot!(gaps.join("\n"));
    Ok(())
}

/// A schedule is made for the first call, and must not keep anything of that call's sizes.
#[test]
fn a_call_of_other_sizes_changes_no_later_result() -> Result<()> {
    let (mut faults, mut earlier_calls) = (Vec::new(), 0);
    for case in Case::all("M2.1").iter().filter(|case| case.name != "dtype-half") {
        let masks = case.arrays("mask_");
        for (axis, mask_axis) in [(0, 0), (1, 1), (2, 1)] {
            let tripled =
                |x: &NdArray, axis: usize| NdArray::concat([x, x, x], axis).unwrap_or(x.clone());
            let larger =
                |(number, x): (String, NdArray)| match masks.iter().find(|it| it.0 == number) {
                    Some((_, mask)) => Input::masked(tripled(&x, axis), tripled(mask, mask_axis)),
                    None => tripled(&x, axis).into(),
                };
            let model = case.load()?;
            let earlier = model.output_all(case.arrays("input_").into_iter().map(larger));
            earlier_calls += usize::from(earlier.is_ok());
            for (ours, theirs) in model.output_all(case.inputs())?.iter().zip(case.outputs()) {
                if distance(ours, &theirs) > TOLERANCE {
                    faults.push(format!("{} after a longer axis {axis}", case.name));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(earlier_calls > 450, "{earlier_calls}");
    Ok(())
}

#[test]
fn a_length_is_checked_in_every_call() -> Result<()> {
    let layer = r#"{"Subsampling1DLayer":{"kernelSize":[3],"stride":[2],"convolutionMode":"Strict","poolingType":"MAX"}}"#;
    let case = Case::new("mlp").with_json(&format!(r#"{{"confs":[{{"layer":{layer}}}]}}"#));
    let model = case.with("noParams.marker", Some(b"")).load()?;
    let pooled = |steps: i32| {
        let result = model.output(NdArray::from(Vec::from_iter(0..steps)).reshape([
            1,
            1,
            steps as usize,
        ])?);
        result?.to_vec::<f32>()
    };
    let refusal = |result: Result<Vec<f32>>| result.unwrap_err().to_string();
    assert_eq!(pooled(7)?, [2.0, 4.0, 6.0]);
    assert!(refusal(pooled(6)).ends_with("to fill spatial axis 0 of [1, 1, 6]"));
    assert!(refusal(pooled(2)).ends_with("spatial axis 0 of [1, 1, 2] to be at least 3"));
    assert_eq!(pooled(3)?, [2.0]);
    Ok(())
}

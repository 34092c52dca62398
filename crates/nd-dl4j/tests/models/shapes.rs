//! What a model says of its shapes, and calls of other sizes than the last.

use nd_core::Result;
use nd_dl4j::{Input, TensorInfo};
use nd_ops::NdArray;

use crate::case::{Case, TOLERANCE, distance};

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

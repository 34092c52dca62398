//! Every case gives what DL4J gave. If `ND4RS_TEST_DEVICE` names a GPU, they run there.

use nd_core::{DType, Result};
use nd_dl4j::{Loader, Model};
use nd_ops::NdArray;

use crate::case::{Case, TOLERANCE, device, distance, loader};

const HALF_TOLERANCE: f64 = 1e-3;

/// What is compared, and how far it is from DL4J's.
fn distances(case: &Case, loader: &Loader) -> Result<Vec<(String, f64)>> {
    let (inputs, expected) = (case.inputs(), case.outputs());
    let mut found = Vec::new();
    let mut compare = |how: &str, outputs: Vec<NdArray>| {
        assert_eq!(outputs.len(), expected.len());
        let each = outputs.iter().zip(&expected).enumerate();
        found.extend(
            each.map(|(i, (ours, theirs))| (format!("output {i} {how}"), distance(ours, theirs))),
        );
    };
    let load = |loader: &Loader| Model::new(loader.saved_from_bytes(&case.zip[..])?)?.to(device());
    let model = load(loader)?;
    compare("as saved", model.output_all(inputs.clone())?);
    compare("in f32", load(&loader.clone().dtype(DType::F32))?.output_all(inputs.clone())?);

    let every = model.activations(inputs)?;
    let of = |name: &String| every.iter().find(|(own, _)| own == name).unwrap().1.clone();
    compare("layer by layer", model.config().outputs.iter().map(of).collect());
    for (name, theirs) in case.arrays("activation/") {
        found.push((format!("layer {name}"), distance(&of(&name), &theirs)));
    }

    // Releases differ in the axes of size 1 that they give a parameter.
    let table = case.arrays("parameter/");
    assert_eq!(model.saved().parameters().count(), table.len(), "{}", case.name);
    for (name, theirs) in table {
        let is_same =
            model.saved().parameter(&name)?.cast(DType::F64)?.flatten()? == theirs.flatten()?;
        found.push((name, if is_same { 0.0 } else { f64::INFINITY }));
    }
    Ok(found)
}

fn check(release: &str, loader: &Loader, count: usize) {
    let (cases, mut faults, mut largest) = (Case::all(release), Vec::new(), 0.0f64);
    for case in &cases {
        let is_half = case.name == "dtype-half";
        match distances(case, loader) {
            Ok(found) => found.into_iter().for_each(|(what, distance)| {
                if distance > if is_half { HALF_TOLERANCE } else { TOLERANCE } {
                    faults.push(format!("{}: {what} is off by {distance:e}", case.name));
                } else if !is_half {
                    largest = largest.max(distance);
                }
            }),
            Err(error) => faults.push(format!("{}: {error}", case.name)),
        }
    }
    println!("{release}: {} cases, off by at most {largest:.1e}", cases.len());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert_eq!(cases.len(), count);
}

fn saved_by(release: &str) -> Loader {
    loader().saved_by(release.parse().unwrap())
}

#[test]
fn newest_release() {
    check("M2.1", &loader(), 271);
}

#[test]
fn newest_formulas() {
    check("formulas-M2.1", &loader(), 5);
}

#[test]
fn either_side_of_m1() {
    check("M1.1", &saved_by("M1.1"), 5);
    check("beta7", &saved_by("beta7"), 5);
}

#[test]
fn beta6() {
    check("beta6", &loader(), 214);
}

#[test]
fn beta3() {
    check("beta3", &loader(), 163);
    check("formulas-beta3", &loader(), 1);
}

#[test]
fn beta2() {
    check("beta2", &saved_by("beta2"), 1);
}

#[test]
fn v0_9_1() {
    check("0.9.1", &loader(), 102);
    check("formulas-0.9.1", &loader(), 2);
}

#[test]
fn v0_4_rc3_8() {
    check("0.4-rc3.8", &loader(), 9);
}

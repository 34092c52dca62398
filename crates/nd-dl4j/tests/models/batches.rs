//! `Runner`: batches, the normalizer, and inputs that do not fit.

use nd_core::{DType, ErrorKind, Result};
use nd_dl4j::{Loader, Model};
use nd_ops::{NdArray, array};

use crate::case::{Case, assert_close, distance, errors, fixture};

/// Each case gives DL4J's result for the whole batch, or is refused.
#[test]
fn batches_change_no_result() -> Result<()> {
    let mut refused = Vec::new();
    for case in ["M2.1", "0.9.1", "formulas-0.9.1"].into_iter().flat_map(Case::all) {
        let (model, tolerance) =
            (case.load()?, if case.name == "dtype-half" { 1e-3 } else { 1e-5 });
        for size in [1, 2] {
            match model.runner().batch_size(size).run(case.inputs()) {
                Ok(outputs) => outputs.iter().zip(case.outputs()).for_each(|(ours, theirs)| {
                    assert!(distance(ours, &theirs) <= tolerance, "{} by {size}", case.name);
                }),
                Err(error) => refused.push(format!("{}: {error}", case.name)),
            }
        }
    }
    refused.sort();
    refused.dedup();
    insta::assert_snapshot!(refused.join("\n"));
    Ok(())
}

#[test]
fn many_examples_are_split_only_where_that_changes_nothing() -> Result<()> {
    for (release, name) in [("M2.1", "lenet"), ("0.9.1", "zero-mean"), ("M2.1", "reshape-masked")] {
        let case = Case::of(release, name);
        let (model, example) = (case.load()?, case.array("input_0"));
        let count = if name == "reshape-masked" { 3 } else { 1001 };
        let shape = [&[count], &example.shape()[1..]].concat();
        let len = shape.iter().product::<usize>();
        let x =
            NdArray::from((0..len).map(|i| (i as f64).sin() + i as f64 / 1e4).collect::<Vec<_>>());
        let x = x.reshape(shape)?;
        assert_close(&model.runner().run([&x])?[0], &model.output(&x)?.to(nd_ops::Device::CPU)?);
    }
    Ok(())
}

#[test]
fn outputs_are_reverted_to_the_units_of_the_labels() -> Result<()> {
    let load = |name: &str| NdArray::load(fixture("prices").join(name));
    let (houses, prices) = (load("houses.bin")?, load("prices.bin")?);
    for (dtype, tolerance) in [(DType::F32, 1e-5), (DType::F16, 1e-3)] {
        let model = Loader::new().dtype(dtype).load(fixture("prices/prices.zip"))?;
        let runner = model.runner().normalize(true).batch_size(3);
        assert!(distance(&runner.run([&houses])?[0], &prices) <= tolerance, "{dtype}");
        // A hidden layer is in no such units: this one is a tanh.
        let fetched = runner.fetch(["0", "1"]).run([&houses])?;
        assert!(fetched[0].abs()?.max(..)?.cast(DType::F64)?.item::<f64>()? <= 1.0);
        assert!(distance(&fetched[1], &prices) <= tolerance, "{dtype}");
    }
    Ok(())
}

#[test]
fn an_input_that_does_not_fit_is_refused() -> Result<()> {
    let embedding = Case::new("embedding").load()?;
    let floats = Model::load(fixture("prices/prices.zip"))?;
    insta::assert_snapshot!(errors([
        embedding.output(array![[1.9]]),
        embedding.output(array![[-0.5]]),
        embedding.output(array![[(1i64 << 32) + 5]]),
        floats.output(array![[1e39, 1.0]]),
    ]));
    Ok(())
}

#[test]
fn a_bound_says_what_raises_it() -> Result<()> {
    let case = Case::new("nhwc-upsampling");
    let json = case.json();
    let start = json.find("\"size\":[").unwrap();
    let size = &json[start..=start + json[start..].find(']').unwrap()];
    let model = Loader::new().dtype(DType::F32);
    let model =
        Model::new(model.saved_from_bytes(case.edited(size, "\"size\":[1,67108865]").zip)?)?;
    let x = NdArray::ones([1, 1, 1, 1], DType::F32)?;
    let error = model.fetch([&x], ["0"]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert!(
        error.to_string().ends_with("to run it, pass at least 67108865 to allow_elements"),
        "{error}"
    );
    assert_eq!(model.allow_elements(67108865).fetch([&x], ["0"])?[0].len(), 67108865);
    Ok(())
}

//! Gives a model of digits a new head of two layers, which learns to tell even digits from odd ones.
//! For a head of one layer, `FitOptions::new_head` is enough.
//!
//! `cargo run --release --example fine_tune --features dl4j [MODEL [OUT.zip]]`
//!
//! The model takes 28 by 28 pixels, as those of MNIST do. Without arguments it is a small LeNet that
//! has seen only printed digits.

use anyhow::{Context, Result};
use nd4rs::base::one_hot;
use nd4rs::dl4j::build::{Loss, layer, updater};
use nd4rs::dl4j::config::{Activation, Kind};
use nd4rs::dl4j::{Draft, Model, Trainer};
use nd4rs::image::{Filter, Resize};
use nd4rs::prelude::*;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures");

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().unwrap_or(format!("{FIXTURES}/models/digits/lenet.zip"));
    let (draft, accuracy) = fine_tune(&Model::load(path)?, 1797)?;
    println!("{:.1}% of the held-out digits are right", 100.0 * accuracy);
    if let Some(path) = arguments.next() {
        draft.save(path)?;
    }
    Ok(())
}

/// The model after training on three quarters of `count` digits, and its accuracy on the rest.
fn fine_tune(model: &Model, count: usize) -> Result<(Draft, f64)> {
    let mut draft = Draft::from_saved(model.saved())?;
    draft.notices().iter().for_each(|notice| println!("note: {notice}"));

    // The head starts at the first dense layer that has others before it. Those stay as they are.
    let mut nodes = model.config().nodes.iter().skip(1);
    let head = nodes.find(|node| matches!(node.layer.kind, Kind::Dense { .. }));
    let head = head.context("the model has no dense layer to replace")?;
    let layers =
        [layer::dense(32).activation(Activation::Relu), layer::output(2, Loss::CrossEntropy)];
    draft.replace_from(&head.name, layers)?;
    draft.freeze_up_to(&head.inputs[0])?;
    draft.set_updater(updater::adam(0.003))?;
    draft.restart()?;
    draft.set_class_names(["even", "odd"]);
    let normalizer = model.normalizer()?.cloned().unwrap_or(Normalizer::image(0.0, 1.0, 8));
    draft.set_normalizer(normalizer.clone());

    let mut rng = Rng::new(1);
    let digits = digits(model)?.shuffled(&mut rng)?.range(0..count)?;
    let (train, test) = normalizer.transform(&digits)?.split_share(0.75)?;
    let mut trainer = Trainer::new(draft)?;
    for _ in 0..5 {
        for batch in train.shuffled(&mut rng)?.batches(16)? {
            trainer.step(batch)?;
        }
        trainer.end_epoch()?;
    }

    let mut evaluation = Evaluation::new(Task::Classification);
    evaluation.add(test.labels()?, &trainer.draft().model()?.output(&test.features)?)?;
    Ok((trainer.draft().clone(), evaluation.accuracy()))
}

/// Handwritten digits with pixels from 0 to 255, in the shape that `model` takes.
fn digits(model: &Model) -> Result<DataSet> {
    let path = format!("{FIXTURES}/handwritten/digits.npz");
    let pixels = NdArray::load_entry(&path, "features")?.cast(DType::F32)? * (255.0 / 16.0);
    let mut images = Resize::new(&[28, 28], Filter::Linear).apply(&pixels)?;
    if model.inputs()[0].shape.as_ref().is_some_and(|shape| shape.len() == 2) {
        images = images.reshape([INFER, 28 * 28])?;
    }
    let parities = NdArray::load_entry(&path, "labels")? % 2;
    Ok(DataSet::new(images, one_hot(&parities, 2, DType::F32)?))
}

#[test]
fn only_the_head_learns() -> Result<()> {
    let model = Model::load(format!("{FIXTURES}/models/digits/lenet.zip"))?;
    let (draft, accuracy) = fine_tune(&model, 400)?;
    assert!(accuracy > 0.8, "{accuracy}");
    assert_eq!(draft.parameter("0_W")?, model.saved().parameter("0_W")?);
    Ok(())
}

//! Builds a convolutional network, trains it on handwritten digits, and saves it for DL4J.
//!
//! `cargo run --release --example train_digits --features dl4j [OUT.zip]`
//!
//! The 1797 digits have 8 by 8 pixels. A quarter of them is held out for the test.

use anyhow::Result;
use nd4rs::base::one_hot;
use nd4rs::dl4j::build::{Builder, Loss, layer, schedule, updater};
use nd4rs::dl4j::config::{Activation, WeightInit};
use nd4rs::dl4j::{Draft, Trainer};
use nd4rs::prelude::*;

const DIGITS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/handwritten/digits.npz");
const EPOCHS: usize = 5;

fn main() -> Result<()> {
    let (draft, accuracy) = train()?;
    println!("{:.1}% of the held-out digits are right", 100.0 * accuracy);
    if let Some(path) = std::env::args().nth(1) {
        draft.save(path)?;
    }
    Ok(())
}

/// The trained model, and its accuracy on digits that it has not seen.
fn train() -> Result<(Draft, f64)> {
    let labels = one_hot(&NdArray::load_entry(DIGITS, "labels")?, 10, DType::F32)?;
    let digits = DataSet::new(NdArray::load_entry(DIGITS, "features")?, labels);
    let mut rng = Rng::new(1);
    let (train, test) = digits.shuffled(&mut rng)?.split_share(0.75)?;
    let normalizer = Normalizer::standardize().fit(&train)?;
    let (train, test) = (normalizer.transform(&train)?, normalizer.transform(&test)?);

    let mut draft = Builder::sequential([1, 8, 8])
        .seed(42)
        .activation(Activation::Relu)
        .weight_init(WeightInit::Relu)
        .updater(updater::adam(schedule::exponential(0.005, 0.7)))
        .layer(layer::convolution(16, [3, 3]).same_padding())
        .layer(layer::convolution(32, [3, 3]))
        .layer(layer::max_pooling([2, 2]))
        .layer(layer::dense(64).dropout(0.2))
        .layer(layer::output(10, Loss::CrossEntropy))
        .build()?;
    draft.set_normalizer(normalizer);
    draft.set_class_names((0..10).map(|digit| digit.to_string()));

    let mut trainer = Trainer::new(draft)?;
    for epoch in 1..=EPOCHS {
        let batches = train.shuffled(&mut rng)?.batches(32)?;
        let losses = batches.map(|batch| trainer.step(batch)).collect::<Result<Vec<_>, _>>()?;
        trainer.end_epoch()?;
        println!(
            "epoch {epoch}: the loss is {:.4}",
            NdArray::from(losses).mean(..)?.item::<f64>()?
        );
    }

    let mut evaluation = Evaluation::new(Task::Classification);
    evaluation.add(test.labels()?, &trainer.draft().model()?.output(&test.features)?)?;
    Ok((trainer.draft().clone(), evaluation.accuracy()))
}

#[test]
fn reads_97_in_100_unseen_digits() -> Result<()> {
    let (_, accuracy) = train()?;
    assert!(accuracy >= 0.97, "{accuracy}");
    Ok(())
}

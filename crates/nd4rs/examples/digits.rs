//! Classifies digits with a LeNet that DL4J trained.
//!
//! `cargo run --example digits --features dl4j [MODEL IMAGES]`
//!
//! Images are rows of 28 by 28 pixels. Without arguments, a small model reads ten printed digits.

use anyhow::Result;
use nd4rs::dl4j::Model;
use nd4rs::prelude::*;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/models/digits");

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let model = Model::load(arguments.next().unwrap_or(format!("{FIXTURES}/lenet.zip")))?;
    let images = NdArray::load(arguments.next().unwrap_or(format!("{FIXTURES}/images.bin")))?;
    for (image, (digit, probability)) in classify(&model, images)?.into_iter().enumerate() {
        println!("image {image}: {digit} ({:.1}%)", 100.0 * probability);
    }
    Ok(())
}

/// The most probable digit of each image, and its probability.
fn classify(model: &Model, mut images: NdArray) -> Result<Vec<(i64, f64)>> {
    if let Some(normalizer) = model.normalizer()? {
        images = normalizer.transform_features(&images)?;
    }
    let scores = model.output(images)?.cast(DType::F64)?;
    Ok(scores.argmax(1)?.to_vec()?.into_iter().zip(scores.max(1)?.to_vec()?).collect())
}

#[test]
fn reads_the_digits_that_were_drawn() -> Result<()> {
    let model = Model::load(format!("{FIXTURES}/lenet.zip"))?;
    let found = classify(&model, NdArray::load(format!("{FIXTURES}/images.bin"))?)?;
    assert!(found.into_iter().map(|(digit, _)| digit).eq(0..10));
    Ok(())
}

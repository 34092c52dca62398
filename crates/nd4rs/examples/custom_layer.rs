//! Runs a DL4J model that has a user-defined layer. Its Java side is
//! `xtask/java/models/Snake.java`.
//!
//! `cargo run --example custom_layer --features dl4j`

use nd4rs::Result;
use nd4rs::dl4j::config::Layer;
use nd4rs::dl4j::{Call, CustomLayer, Loader, Slot};
use nd4rs::prelude::*;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/models/custom");

/// `z + sin(frequency z)^2 / frequency`, where `z = x W + b`.
struct Snake;

impl CustomLayer for Snake {
    /// As DL4J's `DefaultParamInitializer` stores them.
    fn slots(&self, layer: &Layer) -> Result<Vec<Slot>> {
        Ok(vec![
            Slot::new("W", [layer.input_size, layer.output_size], Order::F),
            Slot::new("b", [layer.output_size], Order::C),
        ])
    }

    fn forward(&self, call: &Call) -> Result<NdArray> {
        let frequency = call.layer().settings.number("frequency")?.unwrap_or(1.0);
        let z = call.input().matmul(call.parameter("W")?)? + call.parameter("b")?;
        Ok((&z * frequency).sin()?.square()? / frequency + z)
    }
}

fn predict() -> Result<NdArray> {
    let model = Loader::new().custom_layer("Snake", Snake).load(format!("{FIXTURES}/snake.zip"))?;
    model.output(NdArray::load(format!("{FIXTURES}/input.bin"))?)
}

fn main() -> Result<()> {
    println!("{}", predict()?);
    Ok(())
}

#[test]
fn gives_what_dl4j_gave() -> Result<()> {
    let (ours, theirs) = (predict()?, NdArray::load(format!("{FIXTURES}/output.bin"))?);
    assert_eq!(ours.shape(), theirs.shape());
    assert!(ours.all_close(theirs, 0.0, 1e-6)?);
    Ok(())
}

//! Runs the encoder of a DL4J variational autoencoder with the array API alone.
//!
//! `cargo run --release -p nd4rs --example encode -- MODEL INPUT OUT`

use anyhow::{Context, Result, bail, ensure};
use nd4rs::io::zip::Archive;
use nd4rs::prelude::*;
use serde_json::Value;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [model, input, out] = &arguments[..] else {
        bail!("usage: encode MODEL INPUT OUT");
    };
    let codes = encode(model.as_ref(), NdArray::load(input)?)?;
    codes.save(out)?;
    println!("{codes:?}");
    Ok(())
}

/// The mean of each row's latent distribution.
fn encode(model: &std::path::Path, mut x: NdArray) -> Result<NdArray> {
    let mut archive = Archive::open(model)?;
    let configuration: Value = serde_json::from_slice(&archive.bytes("configuration.json")?)?;
    let layer = &configuration["confs"][0]["layer"];
    let hidden = layer["encoderLayerSizes"]
        .as_array()
        .context("the first layer is no variational autoencoder of DL4J 1.0.0-beta or later")?;

    // The parameters are one flat vector: each layer's weights by columns, and then its bias.
    let mut rest = NdArray::from(archive.entry("coefficients.bin")?).flatten()?;
    let mut take = |count: usize| -> Result<NdArray> {
        ensure!(count <= rest.len(), "coefficients.bin is too short for the configuration");
        let taken = rest.slice(s![..count])?;
        rest = rest.slice(s![count..])?;
        Ok(taken)
    };

    let stages = hidden.iter().map(|size| (size, &layer["activationFn"]));
    let mut inputs = size(&layer["nin"])?;
    for (outputs, activation) in stages.chain([(&layer["nout"], &layer["pzxActivationFn"])]) {
        let outputs = size(outputs)?;
        let weights = take(inputs * outputs)?.reshape_in([inputs, outputs], Order::F)?;
        x = activate(x.matmul(&weights)? + take(outputs)?, activation)?;
        inputs = outputs;
    }
    Ok(x)
}

fn size(value: &Value) -> Result<usize> {
    Ok(serde_json::from_value::<u32>(value.clone()).context("bad layer size")? as usize)
}

fn activate(x: NdArray, activation: &Value) -> Result<NdArray> {
    let class = activation["@class"].as_str().context("an activation has no class")?;
    Ok(match class.trim_start_matches("org.nd4j.linalg.activations.impl.Activation") {
        "Identity" => x,
        "Sigmoid" => x.sigmoid()?,
        "TanH" => x.tanh()?,
        "ReLU" => x.maximum(0)?,
        "LReLU" => x.maximum(0)? + x.minimum(0)? * activation["alpha"].as_f64().unwrap_or(0.01),
        _ => bail!("this example does not know the activation {class:?}"),
    })
}

#[test]
fn gives_what_dl4j_gave() -> Result<()> {
    let folder =
        std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/autoencoder");
    let codes = encode(&folder.join("model.zip"), NdArray::load(folder.join("input.bin"))?)?;
    let recorded = NdArray::load(folder.join("output.bin"))?;
    assert_eq!(codes.shape(), recorded.shape());
    assert!(codes.all_close(recorded, 0.0, 1e-6)?);
    Ok(())
}

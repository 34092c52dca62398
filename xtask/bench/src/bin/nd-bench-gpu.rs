//! Our side of `bench_gpu.py`. For each line `OP DTYPE SHAPE CALLS` it prints the seconds that one call
//! takes, over a batch of calls that is queued and then waited for, and some numbers to compare.
//!
//! An op may be the name of a network, or `train_NAME`, and its dtype is then the precision. The
//! networks are DL4J configurations or frozen graphs in a folder. Their seeded parameters are written
//! to `ND4RS_BENCH_MODELS`, for PyTorch.

use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use nd_bench::ours::labels;
use nd4rs::dl4j::config::Config;
use nd4rs::dl4j::{Draft, Trainer};
use nd4rs::graph::tensorflow::Graph;
use nd4rs::prelude::*;

/// So many of a network's last outputs are compared.
const SHOWN: usize = 1000;

/// A call that has been made once, and the numbers that it gave.
type Prepared = (Box<dyn FnMut() -> Result<()>>, Vec<f64>);

/// Element `i` of operand `k` is `(i + 5 k) mod 17 / 8 - 1`, which every float holds exactly.
fn operand(device: Device, k: usize, shape: &[usize], dtype: DType) -> Result<NdArray> {
    let size: usize = shape.iter().product();
    let period = (NdArray::arange(5 * k, 5 * k + 17, 1, DType::F32)? % 17 / 8 - 1).cast(dtype)?;
    Ok(period.to(device)?.tile([size.div_ceil(17)])?.slice(s![..size])?.dup()?.reshape(shape)?)
}

fn call(op: &str, x: &[NdArray]) -> Result<NdArray> {
    Ok(match op {
        "copy" => x[0].dup(),
        "add" => x[0].try_add(&x[1]),
        "add_row" => x[0].try_add(x[1].slice(s![0])?),
        "exp" => x[0].exp(),
        "fused" => (x[0].lazy() * &x[1] + x[2].lazy() * &x[3]).eval(),
        "sum" => x[0].sum(..),
        "row_sums" => x[0].sum(1),
        "column_sums" => x[0].sum(0),
        "max" => x[0].max(..),
        "var" => x[0].var(..),
        "matmul" => x[0].matmul(&x[1]),
        _ => bail!("there is no op {op}"),
    }?)
}

fn on_arrays(device: Device, op: String, dtype: DType, shape: &[usize]) -> Result<Prepared> {
    let operands = (0..4).map(|k| operand(device, k, shape, dtype)).collect::<Result<Vec<_>>>()?;
    let checksum = call(&op, &operands)?.cast(DType::F64)?.norm1(..)?.item()?;
    Ok((Box::new(move || call(&op, &operands).map(drop)), vec![checksum]))
}

fn seeded(configuration: &Path) -> Result<Draft> {
    let mut draft = Draft::from_config(Config::from_json(fs::read(configuration)?)?)?;
    let folder = env::var_os("ND4RS_BENCH_MODELS").context("ND4RS_BENCH_MODELS is not set")?;
    let folder = PathBuf::from(folder).join(configuration.file_stem().unwrap_or_default());
    fs::create_dir_all(&folder)?;
    let mut rng = Rng::new(1);
    for (name, values) in draft.to_saved()?.parameters() {
        // The others start at 0 or 1, where leaving them out would go unnoticed.
        if !name.ends_with('W') {
            let noise = rng.uniform(values.shape(), -0.2, 0.2, values.dtype())?;
            draft.set_parameter(&name, &(values + noise))?;
        }
        draft.parameter(&name)?.save(folder.join(format!("{name}.npy")))?;
    }
    Ok(draft)
}

fn inference(run: impl Fn() -> nd4rs::Result<NdArray> + 'static) -> Result<Prepared> {
    let mut outputs = run()?.cast(DType::F64)?.to_vec()?;
    outputs.drain(..outputs.len().saturating_sub(SHOWN));
    Ok((Box::new(move || Ok(run().map(drop)?)), outputs))
}

fn training(draft: Draft, x: NdArray) -> Result<Prepared> {
    let (device, example) = (x.device(), x.slice(s![..1])?);
    let mut shape = draft.model()?.to(device)?.output(example)?.shape().to_vec();
    shape[0] = x.shape()[0];
    let batch = DataSet::new(x, labels(&shape)?.to(device)?);
    let mut trainer = Trainer::new(draft)?.to(device)?;
    let losses = vec![trainer.step(batch.clone())?, trainer.step(batch.clone())?];
    Ok((Box::new(move || Ok(trainer.step(batch.clone()).map(drop)?)), losses))
}

fn prepare(device: Device, folder: &Path, [op, dtype, shape]: [&str; 3]) -> Result<Prepared> {
    let shape = shape.split('x').map(str::parse).collect::<Result<Vec<usize>, _>>()?;
    let stem = folder.join(op.trim_start_matches("train_"));
    let (configuration, frozen) = (stem.with_extension("json"), stem.with_extension("pb"));
    let input = || operand(device, 0, &shape, DType::F32);
    if op.starts_with("train_") {
        training(seeded(&configuration)?, input()?)
    } else if configuration.exists() {
        let model = seeded(&configuration)?.model()?.to(device)?;
        let (model, x) = (model.with_precision(dtype.parse()?)?, input()?);
        inference(move || model.output(&x))
    } else if frozen.exists() {
        let program = Graph::load(frozen)?.prepare(["x"], ["y"])?.to(device)?;
        let (program, x) = (program.with_precision(dtype.parse()?)?, input()?);
        inference(move || Ok(program.run([&x])?.remove(0)))
    } else {
        on_arrays(device, op.into(), dtype.parse()?, &shape)
    }
}

fn main() -> Result<()> {
    let [_, device, folder] = &env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: nd-bench-gpu DEVICE FOLDER");
    };
    let device: Device = device.parse()?;
    for line in std::io::stdin().lines() {
        let line = line?;
        let [op, dtype, shape, calls] = line.split(' ').collect::<Vec<_>>()[..] else {
            bail!("{line:?} is not OP DTYPE SHAPE CALLS");
        };
        let calls: u32 = calls.parse()?;
        let (mut call, numbers) = prepare(device, folder.as_ref(), [op, dtype, shape])?;
        device.synchronize()?;
        let start = Instant::now();
        (0..calls).try_for_each(|_| call())?;
        device.synchronize()?;
        print!("{}", start.elapsed().as_secs_f64() / f64::from(calls));
        numbers.iter().for_each(|number| print!(" {number}"));
        println!();
    }
    Ok(())
}

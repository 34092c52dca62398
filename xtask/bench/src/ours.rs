//! nd4rs, called as a user would.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use nd4rs::Precision;
use nd4rs::cnn::{Conv, Padding, Window};
use nd4rs::data::DataSet;
use nd4rs::dl4j::{Draft, Model, Trainer};
use nd4rs::prelude::*;
use nd4rs::random::Rng;

use crate::{Job, Request, files, graphs, spread};

/// The call for a request, or `None` for an unknown op.
pub fn prepare(request: &Request) -> Result<Option<Job>> {
    let operand = |index: usize| {
        let index = index.min(request.shapes.len() - 1);
        let values = request.values(index).collect();
        NdArray::from_vec(values, &request.shapes[index])?.cast(request.dtype)?.dup()
    };
    let (a, b) = (operand(0)?, operand(1)?);
    match &*request.op {
        "add" => job(move || Ok(&a + &b)),
        "add_stepped" => job(move || Ok(&a.slice(s![..;2])? + &b.slice(s![..;2])?)),
        "add_mixed" => job(move || Ok(&a + &b.transpose())),
        "fused" => {
            let (c, d) = (operand(2)?, operand(3)?);
            job(move || (a.lazy() * &b + c.lazy() * &d).eval())
        }
        "randn" => {
            let mut rng = Rng::new(1);
            Job::new(
                move || Ok(rng.normal(a.shape(), 0.0, 1.0, a.dtype())?),
                |x| Ok(spread(&elements(x)?)),
            )
        }
        "permuted_copy" => job(move || a.permute([0, 2, 3, 1])?.dup()),
        "sort" => job(move || a.sort(-1)),
        "argsort" => {
            let values = a.clone();
            Job::new(move || Ok(a.argsort(-1)?), |order| elements(values.take_along(&order, -1)?))
        }
        "gather" => {
            let rows =
                NdArray::from(request.gathered_rows().map(|row| row as i64).collect::<Vec<_>>());
            job(move || a.take(&rows, 0))
        }
        "concat" => job(move || NdArray::concat([&a, &b], 1)),
        "cumsum" => job(move || a.cumsum(-1)),
        "filter" => {
            let mask = a.greater(1)?;
            job(move || a.filter(&mask))
        }
        "exp" => job(move || a.exp()),
        "tanh" => job(move || a.tanh()),
        "slice" => job(move || a.slice(s![2..10])),
        "sum" => job(move || a.sum(..)),
        "column_sums" => job(move || a.sum(0)),
        "row_sums" => job(move || a.sum(1)),
        "argmax" => job(move || a.argmax(..)),
        "var" => job(move || a.var(..)),
        "softmax" => job(move || nn::softmax(&a, -1)),
        "transposed_copy" => job(move || a.transpose().dup()),
        "to_f16" => job(move || a.cast(DType::F16)),
        "matmul" => job(move || a.matmul(&b)),
        op @ ("conv" | "conv_by_2") => {
            let (groups, half) = (a.shape()[1] / b.shape()[1], b.shape()[2] as isize / 2);
            let window = Window::new()
                .stride(&[if op == "conv" { 1 } else { 2 }])
                .padding(Padding::Explicit(vec![(half, half)]));
            let conv = Conv::grouped(&b, None, groups, &window)?;
            let a = a.move_axis(1, -1)?.dup()?.move_axis(-1, 1)?;
            job(move || conv.apply(&a))
        }
        name @ ("mlp" | "lenet" | "lstm" | "resnet18") => {
            let model = Model::load(saved("ND4RS_BENCH_MODELS", name)?.with_extension("zip"))?;
            job(move || model.output(&a))
        }
        op if let Some(name) = op.strip_prefix("train_") => {
            let file = saved("ND4RS_BENCH_MODELS", name)?.with_extension("zip");
            let mut trainer = Trainer::new(Draft::from_saved(Model::load(file)?.saved())?)?;
            let batch = DataSet::new(a, labels(b.shape())?);
            let first = trainer.step(batch.clone())?;
            Job::new(move || Ok(trainer.step(batch.clone())?), |second| Ok(vec![first, second]))
        }
        name @ ("inception" | "mobilenet") => {
            graphs::prepare(&saved("ND4RS_BENCH_MODELS", name)?, a)
        }
        op if let name @ ("resnet50" | "mobilenet_v2" | "vgg" | "transformer") =
            op.trim_end_matches("_bf16") =>
        {
            let precision = if name == op { Precision::F32 } else { Precision::Bf16 };
            graphs::prepare_seeded(&saved("ND4RS_BENCH_FROZEN", name)?, &a, precision)
        }
        op => files::prepare(op, a),
    }
}

/// Of `[examples, classes]` or `[examples, classes, steps]`, by the formula in `rows.tsv`.
pub fn labels(shape: &[usize]) -> Result<NdArray> {
    let steps = shape.get(2).copied().unwrap_or(1);
    let mut labels = NdArray::zeros([shape[0], shape[1], steps], DType::F32)?;
    for i in 0..shape[0] * steps {
        labels.set([i / steps, 7 * i % shape[1], i % steps], 1)?;
    }
    Ok(labels.reshape(shape)?)
}

/// A network in the folder that an environment `variable` names.
fn saved(variable: &str, network: &str) -> Result<PathBuf> {
    let folder = env::var_os(variable).with_context(|| format!("{variable} is not set"))?;
    Ok(PathBuf::from(folder).join(network))
}

pub(crate) fn job(
    mut call: impl FnMut() -> nd4rs::Result<NdArray> + 'static,
) -> Result<Option<Job>> {
    Job::new(move || Ok(call()?), elements)
}

pub(crate) fn elements(result: impl Into<NdArray>) -> Result<Vec<f64>> {
    Ok(result.into().cast(DType::F64)?.into_vec()?)
}

//! Random cases of each TensorFlow op that we run, against the real one.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::panic::catch_unwind;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use nd_core::DType;
use nd_graph::tensorflow::{Graph, Operation};
use nd_ops::NdArray;

use crate::{files, tensorflow, tools};

/// What `tensorflow_differential.py` writes beside each graph.
#[derive(serde::Deserialize)]
struct Case {
    op: String,
    call: String,
    inputs: Vec<String>,
    outputs: Vec<String>,
    accuracy: Accuracy,
    refusal: Option<String>,
    must_refuse: bool,
}

#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
enum Accuracy {
    Exact,
    /// The error is a share of the larger of 1 and each result.
    Rounded,
    /// The error is a share of the larger of 1 and the largest result.
    Summed,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Agrees,
    BothRefuse,
    OnlyWeRun,
    Differs,
}

pub fn run(folder: &Path, args: &super::Args, ops: &[&String]) -> Result<()> {
    let mut python = tensorflow::program("tensorflow_differential")?;
    python.arg(folder).args([args.seed, args.count].map(|number| number.to_string()));
    tools::output(python.args(ops))?;

    let (mut counts, mut compared) = (BTreeMap::new(), BTreeSet::new());
    let mut graphs = files::below(folder)?;
    graphs.retain(|file| file.extension().is_some_and(|extension| extension == "pb"));
    for name in graphs {
        let file = folder.join(&name);
        let case: Case = serde_json::from_slice(&fs::read(file.with_extension("json"))?)?;
        let outcome =
            catch_unwind(|| case.check(&file)).unwrap_or_else(|_| Err(anyhow!("a panic")));
        let outcome = outcome.unwrap_or_else(|error| {
            println!("{}: {error}\n    {}", name.display(), case.call);
            Outcome::Differs
        });
        match &case.refusal {
            Some(refusal) if args.verbose && outcome == Outcome::OnlyWeRun => {
                println!("{}: only we run it: {refusal}", name.display());
            }
            Some(_) => {}
            None => _ = compared.insert(case.op),
        }
        *counts.entry(outcome).or_insert(0) += 1;
    }
    let [agree, refused, lenient, differ] =
        [Outcome::Agrees, Outcome::BothRefuse, Outcome::OnlyWeRun, Outcome::Differs]
            .map(|outcome| counts.get(&outcome).copied().unwrap_or(0));
    println!(
        "{} ops: {agree} cases agree, both refuse {refused}, only we run {lenient}, {differ} differ",
        compared.len()
    );
    ensure!(differ == 0, "the graphs that differ are in {}", folder.display());

    let mut missing: Vec<String> = match ops.is_empty() {
        true => serde_json::from_slice(&fs::read(folder.join("ops.json"))?)?,
        false => ops.iter().map(|&op| op.clone()).collect(),
    };
    missing.retain(|op| !compared.contains(op) && is_claimed(op));
    ensure!(missing.is_empty(), "no generator made a case that TensorFlow runs for {missing:?}");
    Ok(())
}

/// Whether we take the op for one that we run, however its inputs and attributes are wrong.
fn is_claimed(op: &str) -> bool {
    let mut graph = Graph::new();
    let outcome = graph
        .add(Operation::new("y", op, [""; 0]))
        .and_then(|_| graph.prepare([""; 0], ["y"]).map(drop));
    !outcome.is_err_and(|error| error.to_string().contains("these ops are not supported"))
}

impl Case {
    fn check(&self, file: &Path) -> Result<Outcome> {
        let graph = Graph::load(file)?;
        let constants: HashMap<_, _> = graph.constants()?.into_iter().collect();
        let constant = |scope: &str, number: usize| &constants[&*format!("{scope}/{number}")];
        let fed =
            self.inputs.iter().enumerate().map(|(number, name)| (name, constant("fed", number)));
        let results = match (graph.run(fed, &self.outputs), &self.refusal) {
            (Err(_), Some(_)) => return Ok(Outcome::BothRefuse),
            (Ok(_), Some(refusal)) => {
                ensure!(!self.must_refuse, "we run it, but TensorFlow says: {refusal}");
                return Ok(Outcome::OnlyWeRun);
            }
            (results, None) => results?,
        };
        let description = graph.describe()?;
        for (number, (result, name)) in results.iter().zip(&self.outputs).enumerate() {
            let wanted = constant("wanted", number);
            compare(result, wanted, self.accuracy).map_err(|error| anyhow!("{name}: {error}"))?;
            let info =
                description.tensor(name).ok_or_else(|| anyhow!("{name} is not described"))?;
            let is_true = |shape: &Vec<Option<usize>>| {
                let mut sizes = shape.iter().zip(wanted.shape());
                shape.len() == wanted.rank()
                    && sizes.all(|(ours, size)| ours.is_none_or(|it| it == *size))
            };
            ensure!(
                info.dtype == Some(wanted.dtype()) && info.shape.as_ref().is_none_or(is_true),
                "{name} is described as {info}, but is {} {:?}",
                wanted.dtype(),
                wanted.shape()
            );
        }
        Ok(Outcome::Agrees)
    }
}

fn compare(ours: &NdArray, theirs: &NdArray, accuracy: Accuracy) -> Result<()> {
    // TensorFlow rounds each step of a computation in halves, where we round once.
    let tolerance = match (accuracy, ours.dtype()) {
        (Accuracy::Exact, _) => 0.0,
        (_, DType::F64) => 1e-12,
        (_, DType::F32) => tensorflow::TOLERANCE,
        (Accuracy::Rounded, DType::F16) => 2.0 / 1024.0,
        (Accuracy::Rounded, _) => 2.0 / 128.0,
        (_, DType::F16) => 16.0 / 1024.0,
        _ => 16.0 / 128.0,
    };
    super::compare(ours, theirs, tolerance, accuracy == Accuracy::Summed)
}

//! `nd4rs diff`: whether two files hold the same.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use nd4rs::dl4j::source::{COEFFICIENTS, CONFIGURATION, ModelZip, Parts};
use nd4rs::io::Format;
use nd4rs::model::ModelFormat;
use nd4rs::{DType, NdArray};

use crate::compare::{self, Outcome, Tolerance};
use crate::input::{self, Arrays, Input, Loaded, Selection};
use crate::reading::Reading;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The file to check, or - for standard input
    a: PathBuf,
    /// The file to check it against
    b: PathBuf,
    #[command(flatten)]
    tolerance: Tolerance,
    /// Compare only this array, in each file that holds several
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    #[command(flatten)]
    reading: Reading,
}

/// What is compared of one file.
enum Side {
    Model(Box<Parts>),
    Arrays(Arrays),
}

/// The report, and whether the files differ.
pub fn run(args: &Args) -> Result<Outcome> {
    let inputs = [&args.a, &args.b].map(|path| input::name(path));
    let reads_twice = input::is_standard(&args.a) && input::is_standard(&args.b);
    ensure!(!reads_twice, "only one of the files can be standard input");

    let readings = [&args.a, &args.b].map(|path| args.reading.for_file(path));
    let takers = readings.iter().filter(|reading| reading.weights.is_some()).count();
    ensure!(
        args.reading.weights.is_none() || takers == 1,
        "--weights goes with one configuration; to compare two such models, convert one to a .zip"
    );

    let mut outcomes = Vec::new();
    let mut are_tables = [false; 2];
    let (a, b) = (
        load(&args.a, args, &readings[0], &mut are_tables[0])?,
        load(&args.b, args, &readings[1], &mut are_tables[1])?,
    );
    let (left, right) = match (a, b) {
        (Side::Model(left), Side::Model(right)) => {
            let outcome = compare::configurations(&left.configuration, &right.configuration);
            outcomes.push((CONFIGURATION.to_owned(), outcome));
            let compare = |a: &Vec<u8>, b: &Vec<u8>| Ok(compare::bytes(a, b));
            outcomes.extend(by_name(&inputs, &left.others, &right.others, compare)?);
            let arrays = |parts: Parts| [parts.parameters, parts.normalizer, parts.arrays].concat();
            (arrays(*left), arrays(*right))
        }
        (Side::Model(model), Side::Arrays(right)) => (exported(*model, &right), right),
        (Side::Arrays(left), Side::Model(model)) => {
            let right = exported(*model, &left);
            (left, right)
        }
        (Side::Arrays(left), Side::Arrays(right)) => (left, right),
    };
    if let ([(_, left)], [(_, right)], []) = (&left[..], &right[..], &outcomes[..]) {
        let meant =
            |(own, other, is_table): (&NdArray, &NdArray, bool)| match (own.dtype(), other.dtype())
            {
                (DType::F64, DType::F32) if is_table => as_written_by_f32(own),
                _ => Ok(own.clone()),
            };
        let [left, right] = [(left, right, are_tables[0]), (right, left, are_tables[1])].map(meant);
        let (line, differ) = compare::arrays(&left?, &right?, args.tolerance)?;
        return Ok((line + "\n", differ));
    }
    outcomes.extend(by_name(&inputs, &left, &right, |a, b| compare::arrays(a, b, args.tolerance))?);
    ensure!(!outcomes.is_empty(), "neither file holds an array to compare");
    let lines =
        outcomes.iter().map(|(name, (line, _))| format!("{}: {line}\n", terminal::line(name)));
    Ok((lines.collect(), outcomes.iter().any(|(_, (_, differ))| *differ)))
}

/// A table names no dtype, so a number that has just the digits of an f32 stands for that f32.
fn as_written_by_f32(table: &NdArray) -> Result<NdArray> {
    let meant = |value: f64| match zmij::Buffer::new().format(value as f32).parse() == Ok(value) {
        true => f64::from(value as f32),
        false => value,
    };
    Ok(NdArray::from_vec(table.iter()?.map(meant).collect(), table.shape())?)
}

/// What `convert` makes of a model in a format that holds what `other` does.
fn exported(mut model: Parts, other: &Arrays) -> Arrays {
    match &other[..] {
        [(name, _)] if model.parameters.iter().all(|(own, _)| own != name) => {
            vec![(COEFFICIENTS.into(), model.coefficients)]
        }
        _ => {
            model.objects.retain(|(own, _)| other.iter().any(|(name, _)| name == own));
            [model.parameters, model.normalizer, model.objects].concat()
        }
    }
}

/// Compares the things of one name. A graph may use a name twice; those pair up in order.
fn by_name<T>(
    [a, b]: &[String; 2],
    left: &[(String, T)],
    right: &[(String, T)],
    compare: impl Fn(&T, &T) -> Result<Outcome>,
) -> Result<Vec<(String, Outcome)>> {
    let only_in = |input: &str| (format!("only in {input}"), true);
    let mut unmatched: BTreeMap<_, VecDeque<_>> = BTreeMap::new();
    for (name, item) in right {
        unmatched.entry(name).or_default().push_back(item);
    }
    let mut outcomes = Vec::new();
    for (name, left) in left {
        let right = unmatched.get_mut(name).and_then(VecDeque::pop_front);
        outcomes.push((name.clone(), right.map_or(Ok(only_in(a)), |right| compare(left, right))?));
    }
    for (name, items) in unmatched {
        outcomes.extend(items.iter().map(|_| (name.clone(), only_in(b))));
    }
    Ok(outcomes)
}

fn load(path: &Path, args: &Args, reading: &Reading, is_table: &mut bool) -> Result<Side> {
    let (mut input, entry) = (Input::open(path, reading)?, args.entry.as_deref());
    if input.format() == Some(ModelFormat::Dl4j) {
        return Ok(match entry {
            Some(_) => Side::Arrays(input.arrays(entry)?),
            None => Side::Model(Box::new(input.zip(ModelZip::parts)?)),
        });
    }
    // A file's other arrays may be large or unreadable, but a pipe allows no second try.
    if entry.is_some()
        && input.size.is_some()
        && let Ok(arrays) = input.arrays(entry)
    {
        return Ok(Side::Arrays(arrays));
    }
    let all = Selection::default();
    let mut arrays = match all.of_model(&mut input)? {
        Some(arrays) => arrays,
        None => {
            let loaded = input.read(|reader, format| match format {
                Format::Normalizer => Loaded::normalizer(reader),
                _ => {
                    *is_table = matches!(format, Format::Csv | Format::Tsv);
                    all.read(reader)
                }
            })?;
            input.accept(loaded)
        }
    };
    arrays.extend(input.label_names.take());
    if let Some(entry) = entry.filter(|_| arrays.len() != 1) {
        arrays.retain(|(name, _)| name == entry);
        ensure!(!arrays.is_empty(), "{}: no array is named {entry:?}", input.name);
    }
    Ok(Side::Arrays(arrays))
}

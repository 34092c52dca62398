//! `nd4rs diff`: whether two files hold the same.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use nd4rs::dl4j::source::CONFIGURATION;
use nd4rs::io::Format;

use crate::compare::{self, Outcome, Tolerance};
use crate::input::{self, Arrays, Input, Loaded, Selection};
use crate::model::Parts;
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

/// The report, and whether the files differ.
pub fn run(args: &Args) -> Result<Outcome> {
    let inputs = [&args.a, &args.b].map(|path| Input { path, reading: &args.reading });
    let [a, b] = &inputs;
    let reads_twice = input::is_standard(a.path) && input::is_standard(b.path);
    ensure!(!reads_twice, "only one of the files can be standard input");

    let parts = |input: &Input| if args.entry.is_none() { input.parts() } else { Ok(None) };
    let mut outcomes = Vec::new();
    let (left, right) = match (parts(a)?, parts(b)?) {
        (Some(left), Some(right)) => {
            let outcome = compare::configurations(&left.configuration, &right.configuration);
            outcomes.push((CONFIGURATION.to_owned(), outcome));
            let compare = |a: &Vec<u8>, b: &Vec<u8>| Ok(compare::bytes(a, b));
            outcomes.extend(by_name(&inputs, &left.others, &right.others, compare)?);
            let arrays = |parts: Parts| [parts.parameters, parts.normalizer, parts.arrays].concat();
            (arrays(left), arrays(right))
        }
        (Some(model), None) => {
            let right = load(b, args)?;
            (exported(a, model, &right)?, right)
        }
        (None, Some(model)) => {
            let left = load(a, args)?;
            let right = exported(b, model, &left)?;
            (left, right)
        }
        (None, None) => (load(a, args)?, load(b, args)?),
    };
    if let ([(_, left)], [(_, right)], []) = (&left[..], &right[..], &outcomes[..]) {
        let (line, differ) = compare::arrays(left, right, args.tolerance)?;
        return Ok((line + "\n", differ));
    }
    outcomes.extend(by_name(&inputs, &left, &right, |a, b| compare::arrays(a, b, args.tolerance))?);
    ensure!(!outcomes.is_empty(), "neither file holds an array to compare");
    let lines =
        outcomes.iter().map(|(name, (line, _))| format!("{}: {line}\n", terminal::line(name)));
    Ok((lines.collect(), outcomes.iter().any(|(_, (_, differ))| *differ)))
}

/// What `convert` makes of a model in a format that holds what `other` does.
fn exported(input: &Input, model: Parts, other: &Arrays) -> Result<Arrays> {
    match &other[..] {
        [(name, _)] if model.parameters.iter().all(|(own, _)| own != name) => input.coefficients(),
        _ => Ok([model.parameters, model.normalizer].concat()),
    }
}

/// Compares the things of one name. A graph may use a name twice; those pair up in order.
fn by_name<T>(
    [a, b]: &[Input; 2],
    left: &[(String, T)],
    right: &[(String, T)],
    compare: impl Fn(&T, &T) -> Result<Outcome>,
) -> Result<Vec<(String, Outcome)>> {
    let only_in = |input: &Input| (format!("only in {}", input.name()), true);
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

fn load(input: &Input, args: &Args) -> Result<Arrays> {
    let entry = args.entry.as_deref();
    if input.is_model() {
        return input.arrays(entry);
    }
    // A file's other arrays may be large or unreadable, but a pipe allows no second try.
    if entry.is_some()
        && !input::is_standard(input.path)
        && input.path.is_file()
        && let Ok(arrays) = input.arrays(entry)
    {
        return Ok(arrays);
    }
    let all = Selection::default();
    let mut arrays = match all.of_model_or_graph(input)? {
        Some(arrays) => arrays,
        None => {
            let loaded = input.read(|reader, format| match format {
                Format::Normalizer => Loaded::normalizer(reader),
                _ => all.read(reader),
            })?;
            input.accept(loaded.check_is_no_model(input)?)
        }
    };
    if let Some(entry) = entry.filter(|_| arrays.len() != 1) {
        arrays.retain(|(name, _)| name == entry);
        ensure!(!arrays.is_empty(), "{}: no array is named {entry:?}", input.name());
    }
    Ok(arrays)
}

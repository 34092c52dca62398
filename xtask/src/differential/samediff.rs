//! Random cases of each method of SameDiff's namespaces, against the real one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::panic::catch_unwind;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use nd_graph::samediff::Graph;

use super::compare;
use crate::files;
use crate::tools::{self, Release};

/// A few inputs kill the JVM. The next one goes on after them.
const MOST_STARTS: usize = 50;

pub fn run(folder: &Path, args: &super::Args, methods: &[&String]) -> Result<()> {
    let mut java = tools::java(Release::M21, "samediff", "Cases", &["-XX:-CreateCoredumpOnCrash"])?;
    java.current_dir(folder).env("OMP_NUM_THREADS", "1").arg(folder);
    java.args([args.seed, args.count].map(|number| number.to_string())).args(methods);
    let mut starts = (0..MOST_STARTS).map(|_| tools::output(&mut java));
    starts.find(Result::is_ok).context("SameDiff keeps failing")??;

    let (mut compared, mut refused, mut differ) = (BTreeMap::<_, usize>::new(), 0, 0);
    for name in files::below(folder)?.iter().map(|name| name.display().to_string()) {
        let Some((method, _)) = name.rsplit_once('-') else { continue };
        if name.ends_with(".error") {
            refused += 1;
            if args.verbose {
                println!("{name}: {}", fs::read_to_string(folder.join(&name))?);
            }
        } else if name.ends_with(".fb") {
            *compared.entry(method.to_owned()).or_default() += 1;
            let outcome = catch_unwind(|| check(&folder.join(&name)));
            if let Err(error) = outcome.unwrap_or_else(|_| Err(anyhow!("a panic"))) {
                println!("{name}: {error}");
                differ += 1;
            }
        }
    }
    let (count, agree) = (compared.len(), compared.values().sum::<usize>() - differ);
    println!("{count} methods: {agree} cases agree, SameDiff fails on {refused}, {differ} differ");
    ensure!(differ == 0, "the graphs that differ are in {}", folder.display());
    let all = fs::read_to_string(folder.join("methods"))?;
    let asked =
        all.lines().filter(|name| methods.is_empty() || methods.iter().any(|it| it == name));
    check_left(asked.map(|name| (name, compared.contains_key(name))))
}

fn check(file: &Path) -> Result<()> {
    let graph = Graph::load(file)?;
    let variables = graph.variables();
    let named = |prefix| {
        variables.iter().filter_map(move |(name, array)| Some((name.strip_prefix(prefix)?, array)))
    };
    let results = graph.run(named("given/"), named("expected/").map(|(name, _)| name))?;
    for (ours, (name, theirs)) in results.iter().zip(named("expected/")) {
        // SameDiff works out some steps of its doubles in floats.
        let tolerance = if ours.dtype().size() == 2 { 1e-3 } else { crate::tensorflow::TOLERANCE };
        compare(ours, theirs, tolerance, true).map_err(|error| anyhow!("{name}: {error}"))?;
    }
    Ok(())
}

/// Each method has been compared, or else the manual says why it does not run.
fn check_left<'a>(methods: impl Iterator<Item = (&'a str, bool)>) -> Result<()> {
    let page = fs::read_to_string(files::root().join("docs/samediff.md"))?;
    let (_, rest) = page.split_once("\n### What does not run\n").context("a section is missing")?;
    let rows = rest.lines().take_while(|line| !line.starts_with('#'));
    let mut left = BTreeSet::new();
    for (names, reason) in rows.filter_map(|row| row.strip_prefix("| `")?.split_once("` | ")) {
        println!("left: {}: {}", names.replace('`', ""), reason.trim_end_matches(" |"));
        left.extend(names.split("`, `"));
    }
    let faults = methods.filter(|(name, was_compared)| left.contains(name) == *was_compared);
    let faults: Vec<_> = faults.map(|(name, _)| name).collect();
    ensure!(faults.is_empty(), "either a case or docs/samediff.md, not both, must have {faults:?}");
    Ok(())
}

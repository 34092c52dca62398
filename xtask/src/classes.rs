//! `cargo xtask classes`: each layer, vertex, preprocessor and activation in the jars of DL4J is in a
//! model that the tests run, or `docs/models.md` says why it does not run.

use std::collections::BTreeSet;
use std::fs;
use std::io::Cursor;

use anyhow::{Context, Result, ensure};
use nd_io::zip::Archive;
use serde_json::Value;

use crate::files;
use crate::tools::{self, Release};

const EXCUSES: &str = "\n### What does not run\n";

pub fn run() -> Result<()> {
    let page = fs::read_to_string(files::root().join("docs/models.md"))?;
    let (excused, tested) = (excused(&page)?, tested()?);
    let mut faults = Vec::new();
    for release in Release::TESTED {
        let listing = tools::output(&mut tools::java(release, "coverage", "ModelClasses", &[])?)?;
        let classes: Vec<_> = listing.lines().filter_map(|line| line.split_once('\t')).collect();
        ensure!(!classes.is_empty(), "no class was found in {}", release.version());
        let untested: Vec<_> = classes.iter().filter(|(_, name)| !tested.contains(*name)).collect();
        for (class, _) in &untested {
            if !excused.contains(class.rsplit('.').next().unwrap_or(class)) {
                faults.push(format!("{}: {class}", release.version()));
            }
        }
        let (version, count) = (release.version(), classes.len());
        println!("{version}: {} of {count} classes run in a test", count - untested.len());
    }
    ensure!(faults.is_empty(), "neither a fixture nor docs/models.md has:\n{}", faults.join("\n"));
    Ok(())
}

/// The names in the first column of the page's table, where the second gives a reason.
fn excused(page: &str) -> Result<BTreeSet<&str>> {
    let (_, section) = page.split_once(EXCUSES).with_context(|| format!("no {EXCUSES:?}"))?;
    let rows = section.lines().take_while(|line| !line.starts_with('#'));
    let cells = rows.filter_map(|row| row.strip_prefix("| ")?.split_once(" | "));
    let explained = cells.filter(|(_, reason)| reason.contains(char::is_alphabetic));
    Ok(explained.flat_map(|(names, _)| names.split('`').skip(1).step_by(2)).collect())
}

/// What the configurations of the golden models call their classes. The tests of nd-dl4j hold each
/// of those models to the results of DL4J.
fn tested() -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for entry in fs::read_dir(files::root().join("fixtures/models"))? {
        let path = entry?.path();
        if path.is_file() {
            let mut cases = Archive::open(path)?;
            for case in cases.names().map(String::from).collect::<Vec<_>>() {
                let json =
                    Archive::new(Cursor::new(cases.bytes(&case)?))?.bytes("configuration.json")?;
                add_classes(&serde_json::from_slice(&json)?, &mut names);
            }
        }
    }
    Ok(names)
}

/// A class is named by a field, or in older files by the only key of a wrapper.
fn add_classes(json: &Value, names: &mut BTreeSet<String>) {
    match json {
        Value::Object(fields) => {
            names.extend(json["@class"].as_str().map(String::from));
            names.extend(
                fields.keys().filter(|key| fields.len() == 1 && json[key].is_object()).cloned(),
            );
            fields.values().for_each(|value| add_classes(value, names));
        }
        Value::Array(items) => items.iter().for_each(|item| add_classes(item, names)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_reason_in_that_section_excuses_a_class() -> Result<()> {
        let page = format!(
            "| `A` | Runs |{EXCUSES}| `B`, `C` | Like `D` |\n| `E` | |\n## F\n| `G` | Why |"
        );
        assert_eq!(excused(&page)?, ["B", "C"].into());
        Ok(())
    }
}

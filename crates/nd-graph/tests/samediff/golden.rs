//! Each graph holds its own inputs as `given/NAME`, and SameDiff's outputs as `expected/NAME`.

use std::collections::BTreeSet;
use std::io::Cursor;

use nd_core::{ErrorKind, Result};
use nd_graph::samediff::Graph;
use nd_io::zip::Archive;
use nd_ops::{NdArray, array};

use crate::device::{moved, results};
use crate::{distance, fixture};

/// The expected doubles are rounded to 20 binary places.
const TOLERANCE: f64 = 1e-6;

pub fn arrays(graph: &Graph, prefix: &str) -> Vec<(String, NdArray)> {
    let entry = |(name, array): (String, _)| Some((name.strip_prefix(prefix)?.into(), array));
    graph.variables().into_iter().filter_map(entry).collect()
}

#[test]
fn each_op_gives_samediffs_result() -> Result<()> {
    let (mut faults, mut count) = (Vec::new(), 0);
    for family in ["elementwise", "reductions", "layers", "windows", "shapes"] {
        let graph = Graph::load(fixture(&format!("samediff/{family}.fb")))?;
        let (names, given): (Vec<_>, Vec<_>) = arrays(&graph, "given/").into_iter().unzip();
        for (name, expected) in arrays(&graph, "expected/") {
            count += 1;
            match graph.prepare(&names, [&name]).and_then(|it| results(&moved(it)?, &given)) {
                Ok(ours) if distance(&ours[0], &expected)? <= TOLERANCE => {}
                Ok(ours) => faults.push(format!("{name}: {:?}, not {expected:?}", ours[0])),
                Err(error) => faults.push(error.to_string()),
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(count > 140, "only {count} cases");
    Ok(())
}

/// SameDiff works out some steps of its doubles in floats.
#[test]
fn each_method_of_the_namespaces_gives_samediffs_result() -> Result<()> {
    let outer = Archive::open(fixture("samediff/methods.zip"))?.bytes("cases.zip")?;
    let mut cases = zip::ZipArchive::new(Cursor::new(outer)).unwrap();
    let (mut faults, mut methods) = (Vec::new(), BTreeSet::new());
    for index in 0..cases.len() {
        let file = cases.by_index(index).unwrap();
        let case = file.name().unwrap().to_string();
        methods.insert(case.split('-').next().map(String::from));
        let graph = Graph::read(file)?;
        let (names, given): (Vec<_>, Vec<_>) = arrays(&graph, "given/").into_iter().unzip();
        for (name, expected) in arrays(&graph, "expected/") {
            match graph.prepare(&names, [&name]).and_then(|it| results(&moved(it)?, &given)) {
                Ok(ours) if distance(&ours[0], &expected)? <= 1e-5 => {}
                Ok(ours) => faults.push(format!("{case}: {:?}, not {expected:?}", ours[0])),
                Err(error) => faults.push(format!("{case}: {error}")),
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(methods.len() > 320, "only {} methods", methods.len());
    Ok(())
}

#[test]
fn a_graph_lists_its_ends_and_is_written_back_as_it_was() -> Result<()> {
    let path = fixture("samediff/layers.fb");
    let graph = Graph::load(&path)?;
    assert_eq!(graph.inputs(), ["image", "x"]);
    let cases: BTreeSet<_> = arrays(&graph, "expected/").into_iter().map(|case| case.0).collect();
    assert_eq!(cases, graph.outputs().into_iter().map(String::from).collect());

    let folder = tempfile::tempdir()?;
    graph.save(folder.path().join("copy.fb"))?;
    assert!(std::fs::read(folder.path().join("copy.fb"))? == std::fs::read(path)?);
    Ok(())
}

#[test]
fn only_what_is_needed_must_be_fed_and_it_is_cast() -> Result<()> {
    let graph = Graph::load(fixture("samediff/elementwise.fb"))?;
    let program = graph.prepare(["x"], ["case scalar mul"])?;
    assert_eq!(program.run([array![[2, 4, -6]]])?, [array![[3.0, 6.0, -9.0]]]);
    assert_eq!(program.run([array![[2, 4]]]).unwrap_err().kind(), ErrorKind::Shape);
    let error = graph.prepare(["x"], ["case sqrt"]).unwrap_err();
    assert_eq!(error.to_string(), "positive: this placeholder is needed, but not fed");
    Ok(())
}

//! TensorFlow's graphs and events, and SameDiff's graphs.

use std::fs;

use nd4rs::io::zip::Archive;
use nd4rs::{NdArray, array};

use crate::support::{Folder, fixture};

/// With `graph.pb`, its input `x.npy`, and TensorFlow's result for one tensor as `expected.npy`.
fn folder_of(case: &str, tensor: &str) -> Folder {
    let (folder, mut cases) =
        (Folder::with(&[]), Archive::open(fixture("tensorflow/cases.zip")).unwrap());
    for (file, entry) in [("graph.pb", "graph.pb"), ("x.npy", "x:0"), ("expected.npy", tensor)] {
        fs::write(folder.path(file), cases.bytes(&format!("{case}/{entry}")).unwrap()).unwrap();
    }
    folder
}

#[test]
fn a_second_output_is_fetched_and_any_node_is_fed() {
    let folder = folder_of("Split", "split:1");
    folder.ok("run graph.pb --input x=x.npy --fetch split:1 -o y.npy");
    folder.ok("diff y.npy expected.npy");
    folder.save("axis.npy", NdArray::scalar(0));
    folder.ok(
        "run graph.pb -i x.npy -i split/split_dim=axis.npy --fetch split:1 --fetch x -o both.npz",
    );
    assert_eq!(NdArray::load_entry(folder.path("both.npz"), "split:1").unwrap().shape(), [1, 3, 4]);
    let piped =
        folder.pipe(&folder.bytes("graph.pb"), "run - -i x.npy --fetch split:1 -o - --to npy");
    assert_eq!(piped.stdout, folder.bytes("y.npy"));
}

#[test]
fn padding_is_refused_by_a_graph() {
    let folder = folder_of("Split", "split:1");
    let features = NdArray::load(folder.path("x.npy")).unwrap();
    let run = |mask: NdArray| {
        let arrays = [("features", features.clone()), ("features_mask", mask)];
        nd4rs::io::save_all(folder.path("set.bin"), arrays).unwrap();
        folder.run("run graph.pb -i set.bin --fetch split:1 -o y.npy")
    };
    let ones = features.sum(1).unwrap().ones_like().unwrap();
    let padded = run(ones.tril(0).unwrap());
    assert!(padded.stderr.contains("a graph takes no mask"), "{padded}");
    assert_eq!(run(ones).code, 0);
    folder.ok("diff y.npy expected.npy");
}

#[test]
fn a_graph_is_converted_and_still_runs() {
    let folder = folder_of("chain-read-twice", "add:0");
    let device = std::env::var("ND4RS_TEST_DEVICE").unwrap_or("cpu".into());
    for file in ["part.pb", "part.fb"] {
        folder.ok(&format!("convert graph.pb {file} --fetch add"));
        folder.ok(&format!("run {file} -i x.npy --device {device} -o y.npy"));
        folder.ok("diff y.npy expected.npy --atol 1e-5");
    }
    folder.ok("convert graph.pb weights.safetensors");
    folder.ok("diff graph.pb weights.safetensors");
    let lines = [
        "info part.pb",
        "info part.fb",
        "convert part.pb - --to dot",
        "run graph.pb -o y.npy",
        "run graph.pb -i x.npy --fetch nothing -o y.npy",
        "run graph.pb -i x.npy --normalize -o y.npy",
        "convert x.npy x.pb",
    ];
    insta::assert_snapshot!(lines.map(|line| format!("$ {line}\n{}", folder.run(line))).join("\n"));
}

#[test]
fn events_become_a_table_even_while_they_are_written() {
    let folder = Folder::with(&["tensorflow/events.tfevents"]);
    fs::write(folder.path("growing"), &folder.bytes("events.tfevents")[..210]).unwrap();
    folder.ok("convert events.tfevents all.npz");
    let loss = NdArray::load_entry(folder.path("all.npz"), "loss").unwrap();
    assert_eq!(
        loss.slice(nd4rs::s![.., 1..]).unwrap(),
        array![[0.0, 0.0], [1.0, -0.5], [2.0, -1.0]]
    );
    folder.ok("convert events.tfevents graph.pb");
    let lines = [
        "info events.tfevents",
        "convert events.tfevents - --to csv",
        "convert growing - --to tsv",
        "show events.tfevents --entry weights/3",
        "run graph.pb -o y.npy",
    ];
    insta::assert_snapshot!(lines.map(|line| format!("$ {line}\n{}", folder.run(line))).join("\n"));
}

#[test]
fn a_column_of_values_fills_the_declared_shape() {
    let folder = folder_of("Split", "split:1");
    let x = NdArray::load(folder.path("x.npy")).unwrap();
    folder.save("column.csv", x.reshape([x.len(), 1]).unwrap());
    let outcome = folder.run("run graph.pb -i x=column.csv --fetch split:1 -o y.npy");
    assert!(outcome.stderr.contains(&format!("order as {:?}", x.shape())), "{outcome}");
    folder.ok("diff y.npy expected.npy");
    // One value too few, and a table whose layout would be a guess.
    folder.save("short.csv", x.reshape([x.len(), 1]).unwrap().slice(nd4rs::s![1..]).unwrap());
    folder.save("table.csv", x.reshape([x.len() / 2, 2]).unwrap());
    for file in ["short.csv", "table.csv"] {
        let outcome = folder.run(&format!("run graph.pb -i {file} --fetch split:1 -o y.npy"));
        assert!(outcome.stderr.contains("but got the shape"), "{outcome}");
    }
}

#[test]
fn a_bound_names_the_flag_that_raises_it() -> nd4rs::Result<()> {
    use nd4rs::graph::tensorflow::{Graph, Operation};

    let (folder, mut graph) = (Folder::with(&[]), Graph::new());
    graph.add(Operation::placeholder("x", nd4rs::DType::F32, None))?;
    graph.add(Operation::constant("shape", &nd4rs::array![1 << 15, 1 << 14])?)?;
    graph.add(Operation::new("wide", "BroadcastTo", ["x", "shape"]))?;
    graph.add(Operation::new("y", "Shape", ["wide"]))?;
    graph.save(folder.path("wide.pb"))?;
    folder.save("x.npy", nd4rs::array![1f32]);
    let refusal = folder.run("run wide.pb -i x.npy -o - --to csv");
    assert!(refusal.code == 2 && refusal.stderr.contains("--allow-elements"), "{refusal}");
    let line = "run wide.pb -i x.npy --no-normalize --allow-elements 600000000 -o - --to csv";
    assert_eq!(folder.ok(line), b"32768\n16384\n");
    Ok(())
}

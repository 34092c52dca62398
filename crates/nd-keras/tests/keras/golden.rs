//! Each fixture gives what Keras gave.

use std::fs;

use nd_ir::ops::{Control, Op, Product, Recurrent};
use nd_ir::{Program, Readers};
use nd_keras::{Loader, Model};

use crate::{arrays, assert_close, bytes, cases, model};

fn whole(model: &Model) -> Program {
    model.prepare(model.inputs(), model.outputs()).unwrap()
}

fn ops(program: &Program) -> Vec<Op> {
    let live = Readers::of_outputs(program.graph()).nodes;
    live.into_iter().map(|position| program.graph().nodes[position].op.clone()).collect()
}

/// Runs every model of the releases whose names start so, and gives their number.
fn check(release: &str) -> usize {
    let (archive, folder, mut count) = (cases(), tempfile::tempdir().unwrap(), 0);
    for name in archive.names().filter(|name| name.starts_with(release)) {
        let (case, file) = name.rsplit_once('/').unwrap();
        let loader = match file {
            "model.h5" | "model.keras" => Loader::new(),
            "model.json" => {
                let is_weights =
                    |it: &&str| it.starts_with(&format!("{case}/")) && it.ends_with("weights.h5");
                let path = folder.path().join("weights.h5");
                fs::write(&path, bytes(archive.names().find(is_weights).unwrap())).unwrap();
                Loader::new().weights(path)
            }
            _ => continue,
        };
        let model = loader.read(&bytes(name)[..]).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(model.fault(), None, "{name}");
        let [inputs, expected] =
            ["inputs", "outputs"].map(|it| arrays(&format!("{case}/{it}.npz")));
        let program = whole(&model);
        // Batches of another size show that the batch is a symbol, and that no op mixes examples.
        for size in [None, Some(2)] {
            let results =
                program.run_in_batches(&inputs, size).unwrap_or_else(|it| panic!("{name}: {it}"));
            assert_eq!(results.len(), expected.len(), "{name}");
            for ((output, result), expected) in model.outputs().iter().zip(&results).zip(&expected)
            {
                assert_close(result, expected, &format!("{name}: {output}"));
                model.tensor(output).unwrap().check_shape(result.shape()).unwrap();
            }
        }
        assert!(!ops(&program).iter().any(|op| matches!(op, Op::Control(Control::Opaque(_)))));
        count += 1;
    }
    count
}

#[test]
fn keras_1_on_both_back_ends() {
    assert_eq!(check("1."), 12);
}

#[test]
fn keras_2() {
    assert_eq!(check("2."), 50);
}

#[test]
fn keras_3() {
    assert_eq!(check("3."), 45);
}

#[test]
fn the_examples() {
    assert_eq!(check("examples"), 3);
}

#[test]
fn layers_become_the_ops_that_have_kernels() {
    let count = |name, test: fn(&Op) -> bool| {
        ops(&whole(&model(name))).iter().filter(|op| test(op)).count()
    };
    assert_eq!(
        count("examples/waves/model.keras", |op| matches!(op, Op::Recurrent(Recurrent::Lstm(_)))),
        1
    );
    let is_attention = |op: &Op| matches!(op, Op::Product(Product::ScaledAttention { .. }));
    // Of its 13 `MultiHeadAttention` layers, two give their scores too.
    assert!(count("3.16.0-tensorflow/attention/model.keras", is_attention) >= 11);

    // Padding, convolution, bias, normalization and ReLU; pooling; flattening with its sizes; a
    // product with its bias; softmax.
    let program = whole(&model("3.16.0-tensorflow/sequential/model.keras"));
    assert!(format!("{program:?}").contains("steps: 6"), "{program:?}");
}

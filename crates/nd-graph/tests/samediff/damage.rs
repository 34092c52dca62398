//! Bad files give an error with the cause.

use nd_core::{ErrorKind, Result};
use nd_graph::samediff::Graph;
use nd_ops::array;

use crate::fixture;
use crate::forge::{CUSTOM, Forge};
use crate::golden::arrays;

/// A graph with the placeholder `v1`, and what `build` adds.
fn forged(build: impl FnOnce(&mut Forge)) -> Result<Graph> {
    let mut forge = Forge::default();
    forge.placeholder(1);
    build(&mut forge);
    Graph::read(&forge.finish()[..])
}

/// Why `v2` cannot be had from such a graph.
fn refusal(build: impl FnOnce(&mut Forge)) -> String {
    let run = forged(build).and_then(|graph| graph.run([("v1", array![1.0])], ["v2"]));
    run.unwrap_err().to_string()
}

#[test]
fn messages_give_the_cause() {
    let constant = |declared, present| {
        refusal(|forge| {
            let array = forge.array(declared, present);
            forge.constant(2, array);
        })
    };
    let node = |op, inputs: &[i64], integers: &[i64]| {
        refusal(|forge| forge.node(2, CUSTOM, op, inputs, integers))
    };
    let messages = [
        Graph::read(&b""[..]).unwrap_err().to_string(),
        Graph::read(&b"some text that is no graph"[..]).unwrap_err().to_string(),
        Graph::read(&Forge::default().finish()[..]).unwrap_err().to_string(),
        constant(3, 8),
        constant(1 << 40, 8),
        constant(-1, 8),
        refusal(|forge| forge.placeholder(1)),
        refusal(|forge| forge.placeholder(2)),
        refusal(|_| {}),
        node("identity", &[2], &[]),
        node("identity", &[7], &[]),
        node("add", &[1], &[]),
        node("conv2d", &[1, 1], &[1, 1]),
        node("maxpool2d", &[1], &[1, 1, 0, 1, 0, 0, 1, 1, 0]),
        node("maxpool2d", &[1], &[1, 1, 1, 1, 0, 1 << 23, 1, 1, 0]),
        node("cast", &[1], &[15]),
        node("reshape", &[1], &[1 << 40, 1 << 40]),
        refusal(|forge| {
            forge.node(2, CUSTOM, "add", &[1, 3], &[]);
            forge.node(3, CUSTOM, "identity", &[2], &[]);
        }),
        // A loop is a cycle too, but its ops are the cause.
        refusal(|forge| {
            forge.node(2, 119, "merge", &[3, 4], &[]);
            forge.node(3, CUSTOM, "eig", &[1], &[]);
            forge.node(4, 12, "", &[2], &[]);
        }),
    ];
    insta::assert_snapshot!("messages", messages.join("\n"));
}

#[test]
fn what_is_shared_does_not_multiply() {
    let arrays = forged(|forge| {
        let array = forge.array(1 << 18, 1 << 20);
        (2..10_000).for_each(|id| forge.constant(id, array));
    });
    let nodes = forged(|forge| {
        forge.node(2, CUSTOM, "stack", &[1; 10_000], &[]);
        forge.nodes = forge.nodes.repeat(100_000);
    });
    let arguments = forged(|forge| {
        let integers = forge.vector(&vec![0i64; 100_000]);
        forge.nodes = (2..10_000).map(|id| forge.table(&[(0, id)], &[(9, integers)])).collect();
    });
    for graph in [arrays, nodes, arguments] {
        assert_eq!(graph.unwrap_err().kind(), ErrorKind::Truncated);
    }
}

#[test]
fn a_deep_graph_in_any_order_runs() -> Result<()> {
    let graph = forged(|forge| {
        (2..=20_000).rev().for_each(|id| forge.node(id, CUSTOM, "add", &[id - 1, 1], &[]));
    })?;
    assert_eq!(graph.run([("v1", array![1])], graph.outputs())?, [array![20_000f32]]);
    Ok(())
}

#[test]
fn the_oldest_schema_gives_only_its_arrays() -> Result<()> {
    let mut forge = Forge::default();
    let array = forge.array(2, 8);
    forge.variable(1, &[(4, -1)], &[(3, array)]);
    let graph = Graph::read(&forge.finish()[..])?;
    assert_eq!(graph.variables(), [("v1".into(), array![0f32, 0.0])]);
    let error = graph.prepare([""; 0], ["v1"]).unwrap_err();
    assert!(error.to_string().contains("oldest schema"), "{error}");
    Ok(())
}

#[test]
fn a_file_that_is_cut_short_is_refused_or_lacks_nothing() -> Result<()> {
    let bytes = std::fs::read(fixture("samediff/layers.fb"))?;
    let whole = Graph::read(&bytes[..])?.variables();
    let mut refused = 0;
    for len in (0..bytes.len()).step_by(7) {
        match Graph::read(&bytes[..len]) {
            Ok(graph) => assert_eq!(graph.variables(), whole, "{len} bytes"),
            Err(_) => refused += 1,
        }
    }
    assert!(refused >= bytes.len() / 7 - 2);
    Ok(())
}

#[test]
fn changed_bytes_cause_no_panic() -> Result<()> {
    let (mut state, mut outcomes) = (9u64, [0; 2]);
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % limit
    };
    for family in ["elementwise", "reductions", "layers", "windows", "shapes"] {
        let bytes = std::fs::read(fixture(&format!("samediff/{family}.fb")))?;
        let whole = Graph::read(&bytes[..])?;
        let (inputs, outputs) = (arrays(&whole, "given/"), whole.outputs());
        for _ in 0..200 {
            let mut bytes = bytes.clone();
            for _ in 0..4 {
                let position = below(bytes.len());
                bytes[position] = [0, 1, 0x7f, 0x80, 0xff, below(256) as u8][below(6)];
            }
            let run = Graph::read(&bytes[..]).and_then(|it| it.run(inputs.clone(), &outputs));
            outcomes[usize::from(run.is_ok())] += 1;
        }
    }
    assert!(outcomes.iter().all(|&count| count > 50), "{outcomes:?}");
    Ok(())
}

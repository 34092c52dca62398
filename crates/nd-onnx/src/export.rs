//! The inputs and outputs of the model.

use std::collections::BTreeMap;

use nd_core::{DType, Result, error};
use nd_ir::{Dim, Fact, Graph};
use nd_ops::NdArray;

use crate::emit::{Tensor, exported};
use crate::encode::{Encoder, Names};
use crate::proto::Dimension;
use crate::translate::Translator;

/// An input or an output.
#[derive(Clone, Debug, Default)]
pub struct Port {
    /// It gets a number after it if an earlier port has it.
    pub name: String,
    /// What lies between the port and the graph.
    pub scaling: Option<Scaling>,
    /// An input is left out if nothing reads it.
    pub is_optional: bool,
}

impl Port {
    /// One that only has a name.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

/// A value outside the model is `origin + spread` times that inside. Both broadcast.
#[derive(Clone, Debug)]
pub struct Scaling {
    /// What becomes 0.
    pub origin: NdArray,
    /// What becomes a step of 1.
    pub spread: NdArray,
    /// The input, of `[batch, steps]`, that multiplies a scaled input of `[batch, columns, steps]`.
    pub mask: Option<usize>,
}

/// The bytes of an ONNX file that computes the `graph`, with a port for each of its inputs and
/// outputs. All floats become `f32`, and checks are left out.
///
/// # Errors
/// One lists all that has no ONNX form. It is of the kind `Shape` if a rank or a size that is open
/// is among the causes. Also if the file would be too large.
pub fn export(
    graph: &Graph,
    inputs: &[Port],
    outputs: &[Port],
    metadata: &[(&str, String)],
) -> Result<Vec<u8>> {
    let t = Translator::new(graph);
    let dtype = |&input: &usize| exported(graph.fact(input).dtype.unwrap_or(DType::F32));
    let argument = |(input, port): (&usize, &Port)| {
        // Scaled integers are no integers any more.
        let x = t.argument(if port.scaling.is_some() { DType::F32 } else { dtype(input) });
        t.describe(x, graph.fact(*input).info().shape);
        x
    };
    let arguments = Vec::from_iter(graph.inputs.iter().zip(inputs).map(argument));
    for ((input, port), &x) in graph.inputs.iter().zip(inputs).zip(&arguments) {
        t.layer.replace(port.name.as_str().into());
        let x = port.scaling.iter().fold(x, |x, scaling| scaling.apply(&t, x, &arguments));
        t.bind(*input, t.cast(x, dtype(input)));
    }
    let revert = |(y, port): (Tensor, &Port)| {
        t.layer.replace(port.name.as_str().into());
        let y = port.scaling.iter().fold(y, |y, scaling| scaling.revert(&t, y));
        let is_named = |(&x, input): (&Tensor, &Port)| x == y && input.name == port.name;
        (y, arguments.iter().zip(inputs).any(is_named))
    };
    let results = Vec::from_iter(t.tensors(&graph.outputs).into_iter().zip(outputs).map(revert));
    let mut main = t.close(arguments, &Vec::from_iter(results.iter().map(|it| it.0)));
    // An input that is fetched under its own name is an output as it is.
    for (output, &(y, _)) in main.outputs.iter_mut().zip(&results).filter(|it| it.1.1) {
        *output = y;
    }

    let (emitter, mut refusals) = t.finish();
    let (mut encoder, mut axes) = (Encoder::new(emitter, &main), Axes::default());
    let mut infos = [Vec::new(), Vec::new()];
    let sides = [(inputs, &graph.inputs, &main.inputs), (outputs, &graph.outputs, &main.outputs)];
    for (side, (ports, values, tensors)) in sides.into_iter().enumerate() {
        for ((port, &value), &x) in ports.iter().zip(values).zip(tensors) {
            if port.is_optional && !encoder.is_live(x) {
                continue;
            }
            let dims = axes.dims(&port.name, graph.fact(value), side == 0);
            // The rank of an output is usually unknown because of what has been refused already.
            if dims.is_none() && (side == 0 || refusals.is_empty()) {
                refusals.add(&port.name, error!(Shape, "its rank is unknown"));
            }
            infos[side].push(encoder.info(x, &port.name, dims));
        }
    }
    refusals.check()?;
    let [input, output] = infos;
    encoder.finish(&main, input, output, metadata)
}

impl Scaling {
    fn apply(&self, t: &Translator<'_>, x: Tensor, arguments: &[Tensor]) -> Tensor {
        let centred = t.map("Sub", &[x, t.constant(self.origin.clone())]);
        let scaled = t.map("Div", &[centred, t.constant(self.spread.clone())]);
        let Some(mask) = self.mask else { return scaled };
        // Padding may be NaN, which no product turns into 0.
        let (mask, zero) = (t.unsqueeze(arguments[mask], &[1]), t.number(0.0, x));
        t.map("Where", &[t.map("Equal", &[mask, zero]), zero, t.map("Mul", &[scaled, mask])])
    }

    fn revert(&self, t: &Translator<'_>, y: Tensor) -> Tensor {
        let spread = t.map("Mul", &[t.cast(y, DType::F32), t.constant(self.spread.clone())]);
        t.map("Add", &[spread, t.constant(self.origin.clone())])
    }
}

/// The names of the open axes. Those that share a name have the same size in every run.
#[derive(Default)]
struct Axes {
    names: BTreeMap<Dim, String>,
    taken: Names,
}

impl Axes {
    fn dims(&mut self, port: &str, fact: &Fact, is_input: bool) -> Option<Vec<Dimension>> {
        let shape = fact.shape.as_ref()?;
        let has_one_length = shape.iter().skip(1).filter(|it| it.fixed().is_none()).count() == 1;
        let is_indices = shape.len() == 2 && fact.dtype.is_some_and(DType::is_integer);
        let is_sequence = has_one_length && (shape.len() == 3 || is_indices);
        let dim = |(axis, size): (usize, &Dim)| {
            if let Some(size) = size.fixed() {
                return Dimension { dim_value: Some(size as i64), dim_param: None };
            }
            let name = self.names.entry(size.clone()).or_insert_with(|| match axis {
                0 if is_input => self.taken.claim("batch"),
                _ if is_input && is_sequence => self.taken.claim("time"),
                _ => self.taken.claim(&format!("{port}_{axis}")),
            });
            Dimension { dim_value: None, dim_param: Some(name.clone()) }
        };
        Some(shape.iter().enumerate().map(dim).collect())
    }
}

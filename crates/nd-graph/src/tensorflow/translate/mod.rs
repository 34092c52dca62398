//! TensorFlow's ops as ours.

mod compose;
mod settings;
mod table;

use nd_core::{DType, Result, bail};
use nd_ir::ops::Control;
use nd_ir::{Graph as Ir, Value};
use prost::Message;

use self::settings::Settings;
use self::table::Rule;
use super::operation::parse_input;
use super::{Attribute, Graph, Operation};
use crate::TensorInfo;
use crate::import::{Import, Wire};

/// How many outputs an operation has, if its kind is known.
pub(super) fn output_count(operation: &Operation) -> Option<usize> {
    match operation.kind() {
        "NoOp" | "Assert" => Some(0),
        "Split" | "SplitV" => Settings(operation).size("num_split", None).ok(),
        "Unpack" => Settings(operation).size("num", None).ok(),
        "IdentityN" => Some(data_inputs(operation).len()),
        "SoftmaxCrossEntropyWithLogits" => Some(2),
        "FusedBatchNorm" | "FusedBatchNormV2" => Some(5),
        "FusedBatchNormV3" => Some(6),
        kind => table::rule(kind).map(|_| 1),
    }
}

/// Those that only have to run first come last.
fn data_inputs(operation: &Operation) -> &[String] {
    let inputs = operation.inputs();
    &inputs[..inputs.partition_point(|input| !input.starts_with('^'))]
}

/// `T` is the dtype of an op's input, which most give back. A wrong guess would spoil what is fed.
fn declared_dtype(settings: Settings<'_>, output: usize) -> Option<DType> {
    let first = |names: &[&str]| names.iter().find_map(|name| settings.dtype(name, None).ok());
    let stated = first(&["dtype", "DstT", "out_type", "output_type", "Tout", "Tparams", "T"]);
    let kind = settings.0.kind();
    match (kind, table::rule(kind)) {
        (_, Some(Rule::Fixed(op))) if stated.is_some() => op.dtype(&[stated; 2]).or(stated),
        ("Equal" | "NotEqual", _) => Some(DType::Bool),
        ("Rank" | "Shape" | "Size" | "ShapeN", _) => first(&["out_type"]).or(Some(DType::I32)),
        ("ArgMax" | "ArgMin" | "Where", _) => first(&["output_type"]).or(Some(DType::I64)),
        ("ResizeBilinear" | "ResizeBicubic" | "ResizeArea" | "CropAndResize", _) => {
            Some(DType::F32)
        }
        ("TopK" | "TopKV2", _) if output == 1 => first(&["index_type"]).or(Some(DType::I32)),
        _ if kind.starts_with("NonMaxSuppression") && output == 0 => Some(DType::I32),
        ("Switch", _) => stated,
        // The further outputs of other ops are often indices.
        (_, None) if output > 0 => None,
        _ => stated,
    }
}

impl Graph {
    /// The condition of an assertion, if `wire` ends the branch that `tf.Assert` puts around it so as
    /// to build its message only on failure.
    fn guarded_condition(&self, wire: Wire) -> Option<Wire> {
        let mut operation = &self.operations()[wire.node];
        let input = |operation: &Operation, index: usize| {
            self.find(data_inputs(operation).get(index)?).ok()
        };
        let mut scopes = operation.name().rsplit('/');
        match operation.kind() {
            _ if wire.output > 0 => None,
            "If" | "StatelessIf" if scopes.next()?.starts_with("AssertGuard") => {
                input(operation, 0)
            }
            "Merge" if scopes.take(3).any(|scope| scope.starts_with("AssertGuard")) => {
                // Either branch starts at a switch on the condition, a few identities back.
                for _ in 0..4 {
                    operation = &self.operations()[input(operation, 0)?.node];
                    if operation.kind() == "Switch" {
                        return input(operation, 1);
                    }
                }
                None
            }
            _ => None,
        }
    }
}

impl Import for Graph {
    fn bytes(&self) -> usize {
        self.operations().iter().map(|operation| operation.def.encoded_len()).sum()
    }

    fn find(&self, name: &str) -> Result<Wire> {
        let (node, Some(output)) = parse_input(name) else { bail!(Value, "{name:?} is no tensor") };
        Ok(Wire { node: self.position(node)?, output })
    }

    fn name(&self, wire: Wire) -> &str {
        self.operations()[wire.node].name()
    }

    fn declared(&self, wire: Wire) -> TensorInfo {
        let operation = &self.operations()[wire.node];
        let settings = Settings(operation);
        let dtype = declared_dtype(settings, wire.output);
        let shape = match operation.attribute("shape") {
            // Old graphs have no sizes for an unknown shape too.
            Ok(Some(Attribute::Shape(shape))) => shape.filter(|shape| !shape.is_empty()),
            _ => None,
        };
        TensorInfo::new(dtype, shape)
    }

    fn inputs(&self, wire: Wire) -> Result<Vec<Wire>> {
        if let Some(condition) = self.guarded_condition(wire) {
            return Ok(vec![condition]);
        }
        let operation = &self.operations()[wire.node];
        let (first, count) = match operation.kind() {
            "IdentityN" => (wire.output, 1),
            // The rest is what TensorFlow prints.
            "Assert" => (0, 1),
            _ => (0, usize::MAX),
        };
        data_inputs(operation)
            .iter()
            .skip(first)
            .take(count)
            .map(|input| self.find(input))
            .collect()
    }

    fn unsupported(&self, wire: Wire) -> Option<String> {
        let kind = self.operations()[wire.node].kind();
        table::rule(kind).is_none().then(|| kind.into())
    }

    fn checks(&self, outputs: &[Wire], is_fed: &dyn Fn(Wire) -> bool) -> Vec<Wire> {
        let (mut checks, mut is_seen) = (Vec::new(), vec![false; self.operations().len()]);
        let mut stack = outputs.to_vec();
        while let Some(wire @ Wire { node, .. }) = stack.pop() {
            if is_fed(wire) || std::mem::replace(&mut is_seen[node], true) {
                continue;
            }
            let operation = &self.operations()[node];
            match operation.kind() {
                "Assert" | "CheckNumerics" | "EnsureShape" => checks.push(Wire { node, output: 0 }),
                _ if self.guarded_condition(Wire { node, output: 0 }).is_some() => {
                    checks.push(Wire { node, output: 0 });
                    continue;
                }
                // Behind other control flow, a check may be in a branch that is not taken.
                kind if kind != "NoOp" && table::rule(kind).is_none() => continue,
                _ => {}
            }
            stack.extend(operation.inputs().iter().filter_map(|input| {
                let (name, output) = parse_input(input);
                Some(Wire { node: self.position(name).ok()?, output: output.unwrap_or(0) })
            }));
        }
        checks
    }

    fn translate(&self, wire: Wire, inputs: &[Value], ir: &mut Ir) -> Result<Value> {
        let operation = &self.operations()[wire.node];
        if self.guarded_condition(wire).is_some() {
            return ir.add(Control::CheckTrue, inputs);
        }
        let Some(rule) = table::rule(operation.kind()) else {
            bail!(Unsupported, "it is not supported")
        };
        // An assertion has no output, but stands for its condition.
        if output_count(operation).is_some_and(|count| wire.output >= count.max(1)) {
            bail!(Index, "it has no output {}", wire.output);
        }
        match rule {
            Rule::Fixed(op) => ir.add(op, inputs),
            Rule::Set(op) => ir.add(op(Settings(operation))?, inputs),
            Rule::Composed(compose) => compose(compose::Call {
                settings: Settings(operation),
                output: wire.output,
                inputs,
                ir,
            }),
        }
    }
}

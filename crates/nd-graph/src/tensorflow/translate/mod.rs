//! TensorFlow's ops as ours.

mod compose;
mod diagonals;
mod images;
mod lists;
mod routines;
mod settings;
mod table;

use nd_core::{DType, Result, bail, error};
use nd_ir::ops::{Control, Op};
use nd_ir::{Graph as Ir, Value};
use prost::Message;

use self::settings::Settings;
use self::table::Rule;
use super::operation::parse_input;
use super::{Attribute, Graph, Operation, function};
use crate::TensorInfo;
use crate::common::Emitter;
use crate::import::{Function, Import, Made, Nesting, Primitive, Wire};

/// The names that TensorFlow gives the outputs of an op, if it has several kinds of them.
pub(super) fn output_names(kind: &str) -> Vec<&'static str> {
    let names = match kind {
        "BlockLSTM" | "BlockLSTMV2" | "LSTMBlockCell" => "i cs f o ci co h",
        "FusedBatchNorm" | "FusedBatchNormV2" => {
            "y batch_mean batch_variance reserve_space_1 reserve_space_2"
        }
        "FusedBatchNormV3" => {
            "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3"
        }
        "GRUBlockCell" => "r u c h",
        "ListDiff" => "out idx",
        "LogMatrixDeterminant" => "sign log_abs_determinant",
        "Lu" => "lu p",
        "MaxPoolWithArgmax" => "output argmax",
        "Merge" => "output value_index",
        "NonMaxSuppressionV4" => "selected_indices valid_outputs",
        "NonMaxSuppressionV5" => "selected_indices selected_scores valid_outputs",
        "SoftmaxCrossEntropyWithLogits" | "SparseSoftmaxCrossEntropyWithLogits" => "loss backprop",
        "Switch" => "output_false output_true",
        "TensorArrayConcatV3" => "value lengths",
        "TensorArrayV3" => "handle flow",
        "TensorListConcat" | "TensorListConcatV2" => "tensor lengths",
        "TensorListPopBack" => "output_handle tensor",
        "TopK" | "TopKV2" => "values indices",
        "Unique" => "y idx",
        "UniqueWithCounts" => "y idx count",
        _ => "",
    };
    names.split_whitespace().collect()
}

/// How many outputs an operation has, if its kind is known.
pub(super) fn output_count(operation: &Operation) -> Option<usize> {
    let settings = Settings(operation);
    match operation.kind() {
        "NoOp" | "Assert" => Some(0),
        "Split" | "SplitV" => settings.size("num_split", None).ok(),
        "Unpack" => settings.size("num", None).ok(),
        "DynamicPartition" => settings.size("num_partitions", None).ok(),
        "IdentityN" | "ShapeN" | "While" | "StatelessWhile" => Some(data_inputs(operation).len()),
        "If" | "StatelessIf" | "PartitionedCall" | "StatefulPartitionedCall" => {
            settings.list("Tout", None).ok().map(|dtypes| dtypes.len())
        }
        kind => match output_names(kind).len() {
            0 => table::rule(kind).map(|_| 1),
            count => Some(count),
        },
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
        (_, None | Some(Rule::Routine(_))) if output > 0 => None,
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
        let operations = self.operations().iter().map(|operation| operation.def.encoded_len());
        operations.chain(self.functions.values().map(|function| function.len())).sum()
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
            "IdentityN" | "ShapeN" => (wire.output, 1),
            // The flow, which comes last, stands for the list. So its handle is not needed.
            kind if kind.starts_with("TensorArray") && kind != "TensorArrayV3" => (1, usize::MAX),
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

    fn controls(&self, wire: Wire) -> Vec<Wire> {
        // Those of an assertion's guard lie in its branches.
        let inputs = self.operations()[wire.node].inputs().iter();
        let is_merge = self.operations()[wire.node].kind() == "Merge";
        let inputs = inputs.take(if is_merge && self.is_check(wire) { 0 } else { usize::MAX });
        let nodes = inputs.filter_map(|input| self.position(input.strip_prefix('^')?).ok());
        nodes.map(|node| Wire { node, output: 0 }).collect()
    }

    fn output(&self, wire: Wire) -> usize {
        wire.output
    }

    fn sibling(&self, wire: Wire, output: usize) -> Option<Wire> {
        Some(Wire { output, ..wire })
    }

    fn unsupported(&self, wire: Wire) -> Option<String> {
        let kind = self.operations()[wire.node].kind();
        let is_known = self.primitive(wire).is_some() || self.is_check(wire);
        (!is_known && table::rule(kind).is_none()).then(|| kind.into())
    }

    fn is_check(&self, wire: Wire) -> bool {
        matches!(self.operations()[wire.node].kind(), "Assert" | "CheckNumerics" | "EnsureShape")
            || self.guarded_condition(wire).is_some()
    }

    fn is_identity(&self, wire: Wire) -> bool {
        self.operations()[wire.node].kind() == "Identity"
    }

    fn primitive(&self, wire: Wire) -> Option<Primitive> {
        Some(match self.operations()[wire.node].kind() {
            "Switch" => Primitive::Switch,
            "Merge" if !self.is_check(wire) => Primitive::Merge,
            "Enter" => Primitive::Enter,
            "Exit" => Primitive::Exit,
            "NextIteration" => Primitive::NextIteration,
            "LoopCond" => Primitive::LoopCond,
            _ => return None,
        })
    }

    fn calls(&self, wire: Wire) -> Option<(Nesting, Vec<String>)> {
        let operation = &self.operations()[wire.node];
        let (nesting, attributes): (_, &[_]) = match operation.kind() {
            "PartitionedCall" | "StatefulPartitionedCall" => (Nesting::Call, &["f"]),
            "While" | "StatelessWhile" => (Nesting::Loop, &["cond", "body"]),
            "If" | "StatelessIf" if !self.is_check(wire) => {
                (Nesting::Branch, &["else_branch", "then_branch"])
            }
            _ => return None,
        };
        let name = |attribute: &&str| operation.function(attribute).unwrap_or_default();
        Some((nesting, attributes.iter().map(name).collect()))
    }

    fn function(&self, name: &str) -> Result<Function> {
        let bytes = self.functions.get(name);
        let bytes = bytes.ok_or_else(|| error!(NotFound, "the graph has no function {name:?}"))?;
        function::decode(bytes).map_err(|error| error.within(name.escape_debug()))
    }

    fn translate(&self, wire: Wire, inputs: &[Value], ir: &mut Ir) -> Result<Made> {
        let operation = &self.operations()[wire.node];
        if self.guarded_condition(wire).is_some() {
            return ir.add(Control::CheckTrue, inputs).map(Made::One);
        }
        let Some(rule) = table::rule(operation.kind()) else {
            bail!(Unsupported, "it is not supported")
        };
        // An assertion has no output, but stands for its condition.
        if output_count(operation).is_some_and(|count| wire.output >= count.max(1)) {
            bail!(Index, "it has no output {}", wire.output);
        }
        let settings = Settings(operation);
        let call = compose::Call { settings, output: wire.output, inputs, ir: Emitter::new(ir) };
        match rule {
            Rule::Fixed(op @ Op::Routine(_)) => call.add_all(op, inputs).map(Made::All),
            Rule::Fixed(op) => call.add(op, inputs).map(Made::One),
            Rule::Set(op) => call.add(op(settings)?, inputs).map(Made::One),
            Rule::Composed(compose) => compose(call).map(Made::One),
            Rule::ComposedAll(compose) => compose(call).map(Made::All),
            Rule::Routine(op) => call.add_all(op(settings)?, inputs).map(Made::All),
        }
    }
}

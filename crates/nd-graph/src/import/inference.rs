//! What can be told of a graph's tensors without running it.

use std::collections::HashSet;

use nd_core::Result;
use nd_ir::{Fact, Graph as Ir};

use super::frames::variable;
use super::lowering::Lowering;
use super::order::Order;
use super::scope::Scope;
use super::{Import, Primitive, Values, Wire};

/// Lowers all that the `wires` need. What cannot be lowered is taken as the file declares it.
fn lower(source: &dyn Import, wires: &[Wire]) -> Result<(Ir, Values, Order)> {
    let (mut ir, mut values) = (Ir::default(), Values::new());
    let lowering = Lowering::new(source, false);
    let scope = Scope::new(source, &lowering, HashSet::new(), wires);
    let inputs_of = |wire| scope.inputs(wire).or_else(|_| source.inputs(wire));
    let order = Order::of(wires, inputs_of, |_| false)?;
    for (wire, inputs) in &order.steps {
        if scope.step(*wire, inputs, &order, &mut values, &mut ir).is_err() {
            values.insert(*wire, ir.input(Fact::declared(&source.declared(*wire))));
        }
    }
    Ok((ir, values, order))
}

#[cfg(feature = "tensorflow")]
pub(crate) fn infer(source: &dyn Import, wires: &[Wire]) -> Result<Vec<nd_ir::TensorInfo>> {
    let (ir, values, _) = lower(source, wires)?;
    let info = |wire: &Wire| {
        let mut info = ir.fact(values[wire]).info();
        info.dtype = info.dtype.or(source.declared(*wire).dtype);
        info
    };
    Ok(wires.iter().map(info).collect())
}

/// Drops the `names` of lists, and of the tensors inside a loop or a branch. Graphs leave many such unread.
pub(crate) fn retain_fetchable(source: &dyn Import, names: &mut Vec<&str>) {
    let wires = Vec::from_iter(names.iter().filter_map(|name| source.find(name).ok()));
    let Ok((ir, values, order)) = lower(source, &wires) else { return };
    let mut inside = HashSet::new();
    for (wire, inputs) in order.steps {
        let enters = matches!(source.primitive(wire), Some(Primitive::Switch | Primitive::Enter));
        let is_behind = |wire: &Wire| inside.contains(wire);
        if enters || variable(source, wire).is_some() || inputs.iter().any(is_behind) {
            inside.insert(wire);
        }
    }
    let is_hidden = |wire| inside.contains(&wire) || ir.fact(values[&wire]).is_list();
    names.retain(|name| !source.find(name).is_ok_and(is_hidden));
}

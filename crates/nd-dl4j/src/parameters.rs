//! Cutting the flat vector of coefficients into named views.

use nd_core::{Order, Result, error, s};
use nd_ops::NdArray;

use crate::config::{Config, Node};
use crate::custom::Customs;
use crate::release::Era;
use crate::slots::{self, Slot};

/// The parameters of one layer, by their names within it: as arrays, or as values of a graph.
#[derive(Clone, Debug)]
pub(crate) struct Parameters<T = NdArray>(pub(crate) Vec<(String, T)>);

impl<T: Clone> Parameters<T> {
    pub(crate) fn find(&self, name: &str) -> Option<&T> {
        self.0.iter().find(|(own, _)| own == name).map(|(_, parameter)| parameter)
    }

    pub(crate) fn get(&self, name: &str) -> Result<&T> {
        self.find(name).ok_or_else(|| error!(NotFound, "it has no parameter named {name:?}"))
    }

    pub(crate) fn map<U>(&self, change: impl Fn(&T) -> Result<U>) -> Result<Parameters<U>> {
        let changed = self.0.iter().map(|(name, own)| Ok((name.clone(), change(own)?)));
        changed.collect::<Result<_>>().map(Parameters)
    }

    /// Those whose names have this prefix, without it.
    pub(crate) fn after(&self, prefix: char) -> Self {
        let stripped =
            |(name, own): &(String, T)| Some((name.strip_prefix(prefix)?.into(), own.clone()));
        Self(self.0.iter().filter_map(stripped).collect())
    }
}

/// The parameters of each node.
///
/// The size of an unknown layer is what the others leave over. So the layers from the first unknown
/// one to the last become one flat parameter, of which a notice tells.
pub(crate) fn cut(
    config: &Config,
    coefficients: &NdArray,
    era: Era,
    customs: &Customs,
    notices: &mut Vec<String>,
) -> Result<Vec<Parameters>> {
    let nodes = &config.nodes;
    let layout_of = |node: &Node| {
        let slots = slots::slots(&node.layer, era, customs)?;
        slots.map(|slots| Ok((slots::count(&slots)?, slots))).transpose()
    };
    let layouts =
        nodes.iter().map(|node| layout_of(node).map_err(|e: nd_core::Error| e.within(node)));
    let mut layouts = layouts.collect::<Result<Vec<_>>>()?;

    let unknown =
        layouts.iter().position(Option::is_none).zip(layouts.iter().rposition(Option::is_none));
    if let Some((first, last)) = unknown {
        layouts[first..=last].fill(None);
    }
    let mut layouts: Vec<_> = layouts.into_iter().map(Option::unwrap_or_default).collect();
    let needed = layouts.iter().fold(0usize, |sum, (count, _)| sum.saturating_add(*count));
    match (coefficients.len().checked_sub(needed), unknown) {
        (Some(0), _) => {}
        (Some(rest), Some((first, last))) => {
            layouts[first] = (rest, vec![Slot::new("params", [rest], Order::C)]);
            let (name, until) = (&nodes[first].name, &nodes[last]);
            let more = if first == last { String::new() } else { format!(" and on to {until}") };
            notices.push(format!(
                "{name}_params has the parameters of {}{more} in one vector, since that class is unknown",
                nodes[first]
            ));
        }
        _ => return Err(misfit(nodes, &layouts, needed, coefficients.len())),
    }

    let mut start = 0;
    let mut view = |slot: Slot| {
        let range = start..start + slot.len()?;
        start = range.end;
        Ok((slot.name, coefficients.slice(s![range])?.reshape_in(slot.shape, slot.order)?))
    };
    let views =
        |(_, slots): (usize, Vec<Slot>)| slots.into_iter().map(&mut view).collect::<Result<_>>();
    layouts.into_iter().map(views).map(|views| views.map(Parameters)).collect()
}

/// Names the layer at which the coefficients run out, or after which some are left.
fn misfit(
    nodes: &[Node],
    layouts: &[(usize, Vec<Slot>)],
    needed: usize,
    present: usize,
) -> nd_core::Error {
    let counts = format!("the layers have {needed} parameters, but coefficients.bin has {present}");
    let (mut left, mut last) = (present, None);
    for (node, &(count, _)) in nodes.iter().zip(layouts).filter(|(_, (count, _))| *count > 0) {
        if count > left {
            return error!(Format, "{counts}: {node} needs {count}, and finds {left}");
        }
        (left, last) = (left - count, Some(node));
    }
    let after = last.map(|node| format!(" after {node}")).unwrap_or_default();
    error!(Format, "{counts}: {left} too many{after}")
}

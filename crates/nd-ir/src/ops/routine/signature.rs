//! The shape rule of a [`Routine`](super::Routine), in the notation that it describes.

use std::collections::BTreeMap;

use nd_core::{DType, MAX_RANK, Result, bail};

use crate::fact::Facts;
use crate::ops::broadcast;
use crate::{Dim, Fact};

#[derive(Clone, Debug)]
pub(super) struct Signature {
    inputs: Vec<String>,
    takes_more: bool,
    /// Each with what follows its colon.
    results: Vec<(String, String)>,
    work: String,
}

/// The axes that each sign stands for.
pub(super) type Sizes = BTreeMap<char, Vec<Dim>>;

fn is_group(sign: char) -> bool {
    "*+~".contains(sign)
}

impl Signature {
    pub(super) fn parse(text: &str) -> Self {
        let text = text.replace(' ', "");
        let (text, work) = text.split_once('@').unwrap_or((&text, ""));
        let (inputs, results) = text.split_once("->").expect("a signature has an arrow");
        let mut inputs: Vec<_> = inputs.split(',').map(String::from).collect();
        let takes_more = inputs.pop_if(|last| last == "..").is_some();
        let results = results.split(',').map(|it| it.split_once(':').unwrap_or((it, "0")));
        let results = results.map(|(shape, dtype)| (shape.into(), dtype.into())).collect();
        Self { inputs, takes_more, results, work: work.into() }
    }

    pub(super) fn is_setting(&self, index: usize) -> bool {
        self.inputs.get(index).is_some_and(|pattern| pattern.starts_with('='))
    }

    /// Fails if the inputs are known not to fit.
    pub(super) fn bind(&self, inputs: Facts<'_>) -> Result<Sizes> {
        let count = self.inputs.len();
        if inputs.len() < count || inputs.len() > count && !self.takes_more {
            bail!(Format, "it has {} inputs, not {count}", inputs.len());
        }
        let mut patterns: Vec<_> =
            self.inputs.iter().enumerate().filter(|it| it.1 != "_").collect();
        // An input with two groups needs another input to have told one of them.
        patterns.sort_by_key(|(_, pattern)| pattern.matches(is_group).count());
        let (mut sizes, mut is_broadcast_known) = (Sizes::new(), true);
        for (index, pattern) in patterns {
            let (pattern, dims) = match (pattern.strip_prefix('='), inputs.get(index)?.array()) {
                (Some(pattern), Some(_)) => (pattern, Some(inputs.list(index)?)),
                (Some(pattern), None) => (pattern, inputs.list(index).ok()),
                (None, _) => (&**pattern, inputs.shape(index).ok().map(Vec::from)),
            };
            match dims {
                Some(dims) if matched(pattern, &dims, &mut sizes).is_none() => {
                    let what = if self.is_setting(index) { "be" } else { "have the shape" };
                    bail!(Shape, "its input {index} cannot {what} {dims:?} here");
                }
                Some(_) => {}
                None => is_broadcast_known &= !pattern.contains('*'),
            }
        }
        sizes.retain(|&sign, _| sign != '*' || is_broadcast_known);
        Ok(sizes)
    }

    pub(super) fn results(&self, inputs: Facts<'_>, sizes: &Sizes) -> Vec<Fact> {
        let fact = |(shape, dtype): &(String, String)| {
            let dtype =
                dtype.parse().map_or_else(|_| dtype.parse::<DType>().ok(), |it| inputs.dtype(it));
            Fact::new(dtype, expanded(shape, sizes).filter(|it| it.len() <= MAX_RANK))
        };
        self.results.iter().map(fact).collect()
    }

    /// The elements of the results after the first, and the work.
    pub(super) fn demands(&self, sizes: &Sizes) -> (f64, f64) {
        let product = |pattern: &str| {
            let dims = expanded(pattern, sizes).into_iter().flatten();
            dims.map(|dim| dim.fixed().unwrap_or(1).max(1) as f64).product::<f64>()
        };
        (
            self.results[1..].iter().map(|it| product(&it.0)).sum(),
            self.work.split(',').map(product).sum(),
        )
    }
}

/// Records what the signs of a `pattern` stand for. It gives `None` if the `dims` do not fit.
fn matched(pattern: &str, mut dims: &[Dim], sizes: &mut Sizes) -> Option<()> {
    dims.iter().all(|dim| dim.integer().is_none_or(|it| it >= 0)).then_some(())?;
    let width = |sign: char| match sign {
        '+' | '~' => sizes.get(&sign).map(Vec::len),
        _ => (sign != '*').then_some(1),
    };
    let widths: Vec<_> = pattern.chars().map(width).collect();
    let left = dims.len().checked_sub(widths.iter().flatten().sum())?;
    match widths.iter().filter(|width| width.is_none()).count() {
        0 if left > 0 => return None,
        0 | 1 => {}
        _ => return Some(()),
    }
    for (sign, width) in pattern.chars().zip(widths) {
        let own = dims.split_off(..width.unwrap_or(left))?;
        let known = sizes.entry(sign).or_insert_with(|| digit(sign).unwrap_or_else(|| own.into()));
        if sign == '*' {
            *known = broadcast(known, own).ok()?;
            continue;
        }
        for (known, own) in known.iter_mut().zip(own) {
            match (known.fixed(), own.fixed()) {
                (Some(a), Some(b)) if a != b => return None,
                (None, Some(_)) => *known = own.clone(),
                _ => {}
            }
        }
    }
    Some(())
}

fn digit(sign: char) -> Option<Vec<Dim>> {
    sign.to_digit(10).map(|size| vec![Dim::Fixed(size.into())])
}

/// `None` if the rank is unknown.
fn expanded(pattern: &str, sizes: &Sizes) -> Option<Vec<Dim>> {
    let dims = |sign| {
        let open = || (!is_group(sign) && sign != '_').then(|| vec![Dim::Unknown]);
        digit(sign).or_else(|| sizes.get(&sign).cloned()).or_else(open)
    };
    Some(pattern.chars().map(dims).collect::<Option<Vec<_>>>()?.concat())
}

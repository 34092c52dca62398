//! Which class a folder's name, a word or a number stands for.

use std::collections::{BTreeSet, HashMap};

use nd_core::{DType, Result, bail, error};
use nd_ops::NdArray;

use super::Demands;

pub(super) struct Classes {
    pub count: usize,
    /// Empty if they are only numbered.
    pub names: Vec<String>,
    /// The class of each name, and of each label that was found.
    exact: HashMap<String, usize>,
    /// The same by [`folded`] text.
    loose: HashMap<String, usize>,
    /// Whether a number is looked for among the names, or is itself that of its class.
    pub has_numerals: bool,
}

/// Text without the differences that a name may have between a list and a file.
pub(super) fn folded(text: &str) -> String {
    let text = text.trim().to_lowercase();
    number(&text).map_or(text, |number| number.to_string())
}

/// A table's `true` and `false` are read as 1 and 0.
fn number(text: &str) -> Option<f64> {
    let truth = || text.to_lowercase().parse::<bool>().ok().map(f64::from);
    text.parse().ok().filter(|it: &f64| it.is_finite()).or_else(truth)
}

fn is_numeral(text: &str) -> bool {
    number(text.trim()).is_some()
}

/// Names for a message.
pub(super) fn listed(names: &[String]) -> String {
    const SHOWN: usize = 12;
    let more = if names.len() > SHOWN { ", ..." } else { "" };
    names[..names.len().min(SHOWN)].join(", ") + more
}

impl Classes {
    /// Those that the settings state, if they do.
    pub fn stated(demands: &Demands) -> Result<Option<Self>> {
        let names = &demands.class_names;
        match (demands.classes, names.len()) {
            (None, 0) => Ok(None),
            (Some(0), _) => bail!(Value, "there cannot be 0 classes"),
            (Some(count), named) if named > 0 && named != count => {
                bail!(Value, "there are {count} classes, but {named} class names")
            }
            (count, named) => Ok(Some(Self::new(count.unwrap_or(named), names.clone()))),
        }
    }

    fn new(count: usize, names: Vec<String>) -> Self {
        // Of two equal names the first counts.
        let numbered = || names.iter().enumerate().rev();
        let exact = numbered().map(|(class, name)| (name.clone(), class)).collect();
        let loose = numbered().map(|(class, name)| (folded(name), class)).collect();
        let has_numerals = names.iter().any(|name| is_numeral(name));
        Self { count, names, exact, loose, has_numerals }
    }

    /// The classes of the `found` labels, which are `what`, and what was assumed of them. The `spare`
    /// ones have no examples, and count only if that makes up the number.
    pub fn among(
        found: BTreeSet<String>,
        spare: &BTreeSet<String>,
        what: &str,
        demands: &Demands,
    ) -> Result<(Self, Option<String>)> {
        let stated = Self::stated(demands)?;
        let count = stated.as_ref().map_or(found.len(), |stated| stated.count);
        let mut found = Vec::from_iter(found);
        let are_numerals = found.iter().all(|label| is_numeral(label));
        let named = match stated.filter(|stated| !stated.names.is_empty()) {
            Some(named) if named.has_numerals || !are_numerals => {
                found.iter().try_for_each(|label| named.of_word(label).map(drop))?;
                return Ok((named, None));
            }
            named => named,
        };
        if found.len() + spare.len() == count {
            found.extend(spare.iter().cloned());
        }
        found.sort_by(|a, b| a.encode_utf16().cmp(b.encode_utf16()));
        let mut is_complete = true;
        let digits = Vec::from_iter((0..10).map(|digit| digit.to_string()));
        if count == digits.len() && found.iter().all(|label| digits.contains(label)) {
            is_complete = found.len() == count;
            found = digits;
        }
        if found.len() != count {
            let (own, found) = (found.len(), listed(&found));
            let advice = if own < count { "; set the class names, in their order" } else { "" };
            bail!(Value, "there are {count} classes, but {own} {what}: {found}{advice}");
        }
        let is_counting = found.iter().zip(0..).all(|(label, class)| label.parse() == Ok(class));
        let notice = (!is_counting || !is_complete)
            .then(|| format!("the {what} are taken as the classes {}", listed(&found)));
        let sorted = Self::new(count, found);
        Ok((Self { names: named.map_or(sorted.names, |named| named.names), ..sorted }, notice))
    }

    pub fn of_word(&self, word: &str) -> Result<usize> {
        let class = self.exact.get(word).or_else(|| self.loose.get(&folded(word)));
        class.copied().ok_or_else(|| match &self.names[..] {
            [] => error!(Value, "the label {word:?} is no number; set the class names"),
            names => error!(Value, "the label {word:?} is none of the classes {}", listed(names)),
        })
    }

    pub fn of_number(&self, number: f64) -> Result<usize> {
        if self.has_numerals {
            return self.of_word(&number.to_string());
        }
        if number.fract() != 0.0 || !(0.0..self.count as f64).contains(&number) {
            bail!(
                Value,
                "the label {number} is none of the classes 0 to {}; if they are numbered otherwise, \
                 set the class names",
                self.count - 1
            );
        }
        Ok(number as usize)
    }

    /// Widens the `axis` of some classes' numbers, which has size 1.
    pub fn one_hot(&self, numbers: &NdArray, axis: usize) -> Result<NdArray> {
        let mut shape = vec![1; numbers.rank()];
        shape[axis] = self.count;
        let all = NdArray::arange(0, self.count as u64, 1, DType::I64)?.reshape(shape)?;
        numbers.equal(all)?.cast(DType::F32)
    }
}

//! The rows that `census.tsv` stands for, and the check that it leaves out no public op.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result, ensure};

use crate::files;

/// What the shape `A` stands for: a name, a shape and an axis.
const ALONG: [(&str, &str, i8); 3] =
    [("long", "1000x1000", -1), ("short", "100000x10", -1), ("leading", "1000x1000", 0)];

pub struct Row {
    pub family: String,
    pub name: String,
    pub dtype: String,
    /// The op, the dtype, the axis and the operands, separated by tabs.
    pub request: String,
    /// NumPy's and PyTorch's. One that lacks the op has an empty statement.
    pub statements: [String; 2],
}

/// The columns of each line of a table in `xtask/bench`.
fn read<const N: usize>(name: &str) -> Result<Vec<[String; N]>> {
    let text = fs::read_to_string(files::root().join("xtask/bench").join(name))?;
    let columns = |line: &str| {
        let mut columns = line.split('\t');
        [(); N].map(|()| columns.next().unwrap_or("").to_owned())
    };
    Ok(text.lines().filter(|line| !line.starts_with('#')).map(columns).collect())
}

pub fn rows() -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for [family, op, cases, numpy, pytorch] in read("census.tsv")? {
        for case in cases.split("; ") {
            let (dtypes, operands) =
                case.split_once(' ').with_context(|| format!("{op} has no operands"))?;
            let forms = match operands.starts_with('A') {
                true => &ALONG[..],
                false => &[(&*label(operands), "", -1)],
            };
            for (dtype, (form, shape, axis)) in
                dtypes.split(',').flat_map(|dtype| forms.iter().map(move |form| (dtype, form)))
            {
                let operands = operands.replace('A', shape).replace('M', "1000x1000");
                rows.push(Row {
                    family: family.clone(),
                    name: format!("{op} {dtype} {form}").trim_end().to_owned(),
                    dtype: dtype.to_owned(),
                    request: format!("{op}\t{dtype}\t{axis}\t{operands}"),
                    statements: [numpy.clone(), pytorch.clone()],
                });
            }
        }
    }
    Ok(rows)
}

/// What tells a case from the others of its op: the first two shapes, unless they are the usual one.
fn label(operands: &str) -> String {
    let mut words: Vec<_> =
        operands.split(' ').take(2).filter_map(|operand| operand.split(':').next()).collect();
    words.dedup();
    if words == ["M"] {
        words.clear();
    }
    words.extend(operands.contains(":nhwc").then_some("nhwc"));
    words.join(" ").replace('M', "1000x1000")
}

/// The name that the tables give the function on a line of the API's record, if there is one.
fn op_of(line: &str) -> Option<String> {
    let path = line.split_once("fn nd_ops::")?.1.split('(').next()?;
    let path = path.replace("<'_>", "").replace("<'a>", "");
    let names = path.split('<').next()?.split("::");
    let names: Vec<_> = names.filter(|name| !name.starts_with("NdArray")).collect();
    Some(names[names.len().saturating_sub(2)..].join("::"))
}

/// Each public op that no name stands for, and each name that stands for no op.
fn mismatches(api: &str, names: &BTreeSet<&str>) -> Vec<String> {
    let ops: BTreeSet<_> = api.lines().filter_map(op_of).collect();
    let covers = |name: &str, op: &str| {
        name == op || name.strip_suffix('*').is_some_and(|prefix| op.starts_with(prefix))
    };
    let missing = ops.iter().filter(|op| !names.iter().any(|name| covers(name, op)));
    let unknown = names.iter().filter(|name| !ops.iter().any(|op| covers(name, op)));
    let missing = missing.map(|op| format!("{op} has neither a row nor a reason"));
    missing.chain(unknown.map(|name| format!("{name} is no public op"))).collect()
}

/// Checks that each op in the API's record has a row or a reason, and that those name only such ops.
pub fn check() -> Result<()> {
    let (rows, reasons) = (read::<2>("census.tsv")?, read::<2>("no-peer.tsv")?);
    let timed = rows.iter().filter_map(|[_, op]| op.split(' ').next());
    let names = timed.chain(reasons.iter().flat_map(|[_, ops]| ops.split(' '))).collect();
    let api = fs::read_to_string(files::root().join("xtask/api/nd-ops.txt"))?;
    let faults = mismatches(&api, &names);
    ensure!(
        faults.is_empty(),
        "see census.tsv and no-peer.tsv in xtask/bench:\n{}",
        faults.join("\n")
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_public_op_has_a_row_or_a_reason() {
        check().unwrap();
    }

    #[test]
    fn rows_have_distinct_names() {
        let mut names = BTreeSet::new();
        for row in rows().unwrap() {
            assert!(names.insert(row.name.clone()), "{}", row.name);
        }
    }

    #[test]
    fn a_new_op_and_a_stale_name_are_both_found() {
        let api = "pub fn nd_ops::NdArrayMut<'_>::fill(&mut self)\n\
                   pub fn nd_ops::data::Fit::fit<D: nd_ops::data::Examples>(self)\n\
                   pub const fn nd_ops::nn::new_op()";
        assert_eq!(
            mismatches(api, &["fill", "Fit::*", "gone"].into()),
            ["nn::new_op has neither a row nor a reason", "gone is no public op"]
        );
    }
}

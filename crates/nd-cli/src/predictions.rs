//! A run's results as text, written as they come.

use std::io::Write;

use anyhow::Result;
use nd4rs::io::delimited::quoted;
use nd4rs::model::{AnyRunner, Predictions};
use nd4rs::{DType, s};

use crate::input::{self, Arrays};
use crate::output::Output;
use crate::{terminal, values};

pub fn print(runner: AnyRunner, output: &Output, out: &mut impl Write) -> Result<()> {
    runner.for_each(|batch| print_batch(batch, output, out))
}

/// A matrix has a line for each example, after the name of its file. Anything else is printed as
/// `show` would.
fn print_batch<W: Write>(
    Predictions { results, files, .. }: Predictions,
    output: &Output,
    out: &mut W,
) -> Result<()> {
    let results = output.cast(results)?;
    let shown = |out: &mut W, arrays: &Arrays| {
        input::print_each(out, arrays, |out, array| Ok(writeln!(out, "{array:#}")?))
    };
    let is_by_file = results.iter().all(|(_, it)| it.shape().first() == Some(&files.len()));
    match &results[..] {
        [(_, matrix)] if matrix.rank() == 2 && matrix.dtype() != DType::Utf8 => {
            let mut cells = values::of(matrix)?.map(|value| values::text(value, matrix.dtype()));
            for row in 0..matrix.shape()[0] {
                let name =
                    files.get(row).filter(|_| is_by_file).map(|it| terminal::line(it.display()));
                let line = name.into_iter().chain(cells.by_ref().take(matrix.shape()[1]));
                writeln!(out, "{}", Vec::from_iter(line).join("\t"))?;
            }
        }
        _ if is_by_file && !files.is_empty() => {
            for (row, file) in files.iter().enumerate() {
                writeln!(out, "{}", terminal::line(file.display()))?;
                let own = results.iter().map(|(name, it)| Ok((name.clone(), it.slice(s![row])?)));
                shown(out, &own.collect::<Result<_>>()?)?;
            }
        }
        _ => shown(out, &results)?,
    }
    Ok(out.flush()?)
}

/// A line for each example: its file if it has one, and then each class and its score.
pub fn print_top(runner: AnyRunner, count: usize, out: &mut impl Write) -> Result<()> {
    Ok(runner.for_each_top(count, |ranking| {
        let file = ranking.file.map(|file| terminal::line(file.display()));
        let guesses = ranking
            .guesses
            .iter()
            .map(|it| format!("{}\t{:?}", terminal::line(&it.name), it.score));
        Ok(writeln!(out, "{}", Vec::from_iter(file.into_iter().chain(guesses)).join("\t"))?)
    })?)
}

/// The same for a spreadsheet, under a header.
pub fn top_table(runner: AnyRunner, count: usize, separator: char) -> Result<Vec<u8>> {
    let (mut table, separator) = (Vec::new(), separator.to_string());
    runner.for_each_top(count, |ranking| {
        if table.is_empty() {
            let ranks = (1..=ranking.guesses.len())
                .flat_map(|rank| [format!("class_{rank}"), format!("score_{rank}")]);
            let names = ranking.file.iter().map(|_| "file".into()).chain(ranks);
            writeln!(table, "{}", Vec::from_iter(names).join(&separator))?;
        }
        let file = ranking.file.map(|file| quoted(&file.to_string_lossy()));
        let guesses =
            ranking.guesses.iter().flat_map(|it| [quoted(&it.name), format!("{:?}", it.score)]);
        Ok(writeln!(table, "{}", Vec::from_iter(file.into_iter().chain(guesses)).join(&separator))?)
    })?;
    Ok(table)
}

//! A run's results as text, written as they come.

use std::io::Write;

use anyhow::Result;
use nd4rs::io::delimited::quoted;
use nd4rs::model::{AnyRunner, Predictions, Ranking};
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
        [(_, matrix)]
            if matrix.dtype() != DType::Utf8
                && (matrix.rank() == 2 || (matrix.rank() == 1 && is_by_file)) =>
        {
            let mut cells = values::of(matrix)?.map(|value| values::text(value, matrix.dtype()));
            for row in 0..matrix.shape()[0] {
                let name =
                    files.get(row).filter(|_| is_by_file).map(|it| terminal::line(it.display()));
                let line = name
                    .into_iter()
                    .chain(cells.by_ref().take(*matrix.shape().get(1).unwrap_or(&1)));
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
        let none = ranking.guesses.is_empty().then(|| "-\tNaN".into());
        Ok(writeln!(
            out,
            "{}",
            Vec::from_iter(file.into_iter().chain(guesses).chain(none)).join("\t")
        )?)
    })?)
}

/// The same for a spreadsheet, under a header.
pub fn top_table(runner: AnyRunner, count: usize, separator: char) -> Result<Vec<u8>> {
    let (rankings, separator) = (runner.top(count)?, separator.to_string());
    let ranks = rankings.iter().map(|it| it.guesses.len()).max().unwrap_or(0).max(1);
    let has_files = rankings.iter().any(|it| it.file.is_some());
    let titles = (1..=ranks).flat_map(|rank| [format!("class_{rank}"), format!("score_{rank}")]);
    let mut table =
        Vec::from_iter(has_files.then(|| "file".into()).into_iter().chain(titles)).join(&separator);
    for Ranking { file, guesses, .. } in rankings {
        let file = has_files.then(|| quoted(&file.unwrap_or_default().to_string_lossy()));
        let cells = (0..ranks).flat_map(|rank| match guesses.get(rank) {
            Some(guess) => [quoted(&guess.name), format!("{:?}", guess.score)],
            None => [quoted(""), "NaN".into()],
        });
        table.extend(["\n", &Vec::from_iter(file.into_iter().chain(cells)).join(&separator)]);
    }
    Ok((table + "\n").into())
}

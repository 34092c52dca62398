//! `nd4rs stats`: a summary of the values.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use nd4rs::dl4j::source::ModelZip;
use nd4rs::model::ModelFormat;
use nd4rs::{DType, NdArray, Scalar, SliceItem};

use crate::input::{self, Input, Selection};
use crate::reading::Reading;
use crate::summary::{Bin, Census, Spread};
use crate::{terminal, values};

const TITLES: [&str; 7] = ["count", "NaN", "infinite", "min", "max", "mean", "std"];
const LONGEST_BAR: usize = 40;

#[derive(clap::Args)]
pub struct Args {
    /// The file, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    selection: Selection,
    /// Summarise along this axis only: 0 gives a line for each column of a matrix
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    axis: Option<isize>,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: &Args, out: &mut impl Write) -> Result<()> {
    let mut input = Input::open(&args.file, &args.reading)?;
    let arrays = match (input.format(), &args.selection.entry) {
        (Some(ModelFormat::Dl4j), None) => {
            let mut parts = input.zip(ModelZip::parts)?;
            // A range or a largest pixel is a setting, and has no spread to summarise.
            parts.normalizer.retain(|(_, array)| array.rank() > 1);
            args.selection.sliced([parts.parameters, parts.arrays, parts.normalizer].concat())?
        }
        _ => args.selection.load(&mut input)?,
    };
    // A wrong axis is refused before anything is printed.
    if let Some(axis) = args.axis {
        arrays.iter().try_for_each(|(_, array)| resolve(axis, array.shape()).map(drop))?;
    }
    input::print_each(out, &arrays, |out, array| {
        let axis = args.axis.map(|axis| resolve(axis, array.shape())).transpose()?;
        match axis {
            _ if array.dtype() == DType::Utf8 || array.is_empty() => {
                Ok(writeln!(out, "count  {}", array.len())?)
            }
            Some(0) if array.rank() == 2 => along(out, array, 0, &input.column_names),
            Some(axis) => along(out, array, axis, &[]),
            // The columns of a table seldom share a unit, so each has its own line too.
            None if array.rank() == 2 && !input.column_names.is_empty() => {
                whole(out, array)?;
                writeln!(out)?;
                along(out, array, 0, &input.column_names)
            }
            None => whole(out, array),
        }
    })
}

fn resolve(axis: isize, shape: &[usize]) -> Result<usize> {
    let from_start = if axis < 0 { shape.len() } else { 0 }.checked_add_signed(axis);
    let within = from_start.filter(|&axis| axis < shape.len());
    within.with_context(|| format!("the shape {shape:?} has no axis {axis}"))
}

/// The figures under [`TITLES`], and the histogram.
fn summarise(array: &NdArray) -> Result<([String; 7], Vec<Bin>)> {
    let census = Census::of(array)?;
    let spread = Spread::of(array, &census)?;
    let none = || ["-", "-"].map(String::from);
    let [count, nans, infinities] =
        [array.len(), census.nans, census.infinities].map(|count| count.to_string());
    let [min, max] =
        census.extremes.map_or_else(none, |both| both.map(|x| values::text(x, array.dtype())));
    let [mean, std] = spread.as_ref().map_or_else(none, |s| [s.mean, s.std].map(terminal::rounded));
    let bins = spread.map(|spread| spread.bins).unwrap_or_default();
    Ok(([count, nans, infinities, min, max, mean, std], bins))
}

/// Each bin's count on a scale from 0 to `full`, on which only an empty bin is 0.
fn heights(bins: &[Bin], full: usize) -> impl Iterator<Item = usize> {
    let most = bins.iter().map(|bin| bin.1).max().unwrap_or(1);
    bins.iter().map(move |bin| (bin.1 * full).div_ceil(most))
}

fn whole(out: &mut impl Write, array: &NdArray) -> Result<()> {
    let (figures, bins) = summarise(array)?;
    let rows: Vec<_> = TITLES.into_iter().zip(figures).map(|(a, b)| [a.into(), b]).collect();
    terminal::table(out, &rows)?;
    if bins.is_empty() {
        return Ok(());
    }
    let mut rows = vec![["from", "count", ""].map(String::from)];
    rows.extend(bins.iter().zip(heights(&bins, LONGEST_BAR)).map(|(&(edge, count), height)| {
        let edge = match edge {
            Scalar::Float(edge) => terminal::rounded(edge),
            exact => exact.to_string(),
        };
        [edge, count.to_string(), "█".repeat(height)]
    }));
    writeln!(out)?;
    Ok(terminal::table(out, &rows)?)
}

/// The lines go by the `names`, if there are any.
fn along(out: &mut impl Write, array: &NdArray, axis: usize, names: &[String]) -> Result<()> {
    const LEVELS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let row = |first: String, [a, b, c, d, e, f, g]: [String; 7], last: String| {
        [first, a, b, c, d, e, f, g, last]
    };
    let mut others = array.shape().to_vec();
    others[axis] = 1;
    let title = if names.is_empty() { "slice" } else { "column" };
    let mut rows = vec![row(title.into(), TITLES.map(String::from), "histogram".into())];
    for position in 0..others.iter().product() {
        let index = values::index_at(position, &others);
        let mut items: Vec<_> = index.iter().map(|&at| SliceItem::from(at)).collect();
        let mut label: Vec<_> = index.iter().map(usize::to_string).collect();
        (items[axis], label[axis]) = ((..).into(), ":".into());
        let (figures, bins) = summarise(&array.slice(&items)?)?;
        let histogram = heights(&bins, LEVELS.len() - 1).map(|height| LEVELS[height]);
        let label = names.get(position).map_or(label.join(","), terminal::line);
        rows.push(row(label, figures, histogram.collect()));
    }
    Ok(terminal::table(out, &rows)?)
}

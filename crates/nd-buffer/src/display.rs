//! Printing arrays as NumPy does.

use std::fmt::{self, Alignment, Write};

use nd_core::{DType, Element, Result, Scalar, with_type};

use crate::HostArray;
use crate::device::Place;

/// Larger arrays are abbreviated.
const MOST_PRINTED_WHOLE: usize = 1000;
/// How much of each end of an abbreviated axis is shown.
const EDGE: usize = 3;
/// With many axes even the edges are too much; beyond this, outer axes show one item.
const MOST_SHOWN: usize = 2000;
const LINE_WIDTH: usize = 75;
const DEFAULT_DECIMALS: usize = 8;

/// Prints like NumPy: aligned, and abbreviated above 1000 elements. `{:.3}` sets the most
/// decimals (8 by default), and `{:#}` prints every element.
///
/// A width, fill, alignment or sign applies to each element. With a width the decimals are exact, so
/// `{:10.2}` prints each element as Rust prints a number.
impl fmt::Display for HostArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_values(f, self, f.alternate())
    }
}

fn write_values(f: &mut fmt::Formatter<'_>, array: &HostArray, whole: bool) -> fmt::Result {
    if array.is_empty() {
        return f.write_str("[]");
    }
    let abbreviate = array.len() > MOST_PRINTED_WHOLE && !whole;
    if !abbreviate && !array.place().is_host() {
        return match array.to_place(Place::HOST) {
            Ok(fetched) => write_values(f, &fetched, whole),
            Err(error) => write!(f, "<{error}>"),
        };
    }
    let axes = shown_indices(array.shape(), abbreviate);
    match cells(array, &shown_positions(array, &axes), f) {
        Ok(cells) => write_block(f, &axes, 0, &mut cells.iter()),
        Err(error) => write!(f, "<{error}>"),
    }
}

/// The dtype and shape, then the values as `Display` has them.
impl fmt::Debug for HostArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gap = if self.rank() > 1 && !self.is_empty() { '\n' } else { ' ' };
        write!(f, "{} {:?}", self.dtype(), self.shape())?;
        if !self.place().is_host() {
            write!(f, " on {}", self.place())?;
        }
        f.write_char(gap)?;
        // `{:#?}` is what `dbg!` uses, and must not print millions of elements.
        write_values(f, self, false)
    }
}

/// The indices to show on one axis, with `None` for the gap.
type Shown = Vec<Option<usize>>;

fn shown_indices(shape: &[usize], abbreviate: bool) -> Vec<Shown> {
    let mut count = 1;
    let shown_on = |&size: &usize| {
        let (head, tail) = match size.min(2 * EDGE) {
            _ if !abbreviate => (size, 0),
            kept if count * kept > MOST_SHOWN => (1, 0),
            kept if kept == size => (size, 0),
            _ => (EDGE, EDGE),
        };
        count *= head + tail;
        let gap = (head + tail < size).then_some(None);
        (0..head).map(Some).chain(gap).chain((size - tail..size).map(Some)).collect()
    };
    let mut axes: Vec<Shown> = shape.iter().rev().map(shown_on).collect();
    axes.reverse();
    axes
}

fn shown_positions(array: &HostArray, axes: &[Shown]) -> Vec<usize> {
    let first = vec![array.layout().offset()];
    axes.iter().zip(array.layout().strides()).fold(first, |starts, (shown, &stride)| {
        let along = |start: usize| {
            shown.iter().flatten().map(move |&i| start.wrapping_add_signed(i as isize * stride))
        };
        starts.into_iter().flat_map(along).collect()
    })
}

/// The text of each element. All are padded to one width, but strings only to one that is asked for.
fn cells(array: &HostArray, positions: &[usize], f: &fmt::Formatter<'_>) -> Result<Vec<String>> {
    let (dtype, least_width) = (array.dtype(), f.width().unwrap_or(0));
    if dtype == DType::Utf8 {
        // SAFETY: they are strings, and the positions come from indices within the shape.
        let strings = positions.iter().map(|&at| unsafe { array.string_at(at) });
        let cell = |text| padded(&format!("{text:?}"), least_width, Alignment::Left, f);
        return Ok(strings.map(cell).collect());
    }
    // SAFETY: the positions come from indices within the shape.
    let values = positions.iter().map(|&at| unsafe { array.scalar_at(at) });
    let values = values.collect::<Result<Vec<_>>>()?.into_iter();
    let mut cells: Vec<String> = match (dtype.is_float(), f.width().and(f.precision())) {
        (true, Some(decimals)) => {
            values.map(|value| format!("{:.decimals$}", value.to_f64()).to_lowercase()).collect()
        }
        (true, None) => {
            let decimals = f.precision().unwrap_or(DEFAULT_DECIMALS);
            float_cells(&values.map(Scalar::to_f64).collect::<Vec<_>>(), dtype, decimals)
        }
        (false, _) => values.map(|value| value.to_string()).collect(),
    };
    if f.sign_plus() && dtype.is_numeric() {
        let positive = cells.iter_mut().filter(|cell| !cell.starts_with(['-', 'n']));
        positive.for_each(|cell| cell.insert(0, '+'));
    }
    let width = cells.iter().map(String::len).fold(least_width, usize::max);
    Ok(cells.iter().map(|cell| padded(cell, width, Alignment::Right, f)).collect())
}

/// Pads as the flags of `f` say. `Formatter::pad` would cut the text to the precision.
fn padded(text: &str, width: usize, usual: Alignment, f: &fmt::Formatter<'_>) -> String {
    let missing = width.saturating_sub(text.chars().count());
    let digits = text.trim_start_matches(['+', '-']);
    if f.sign_aware_zero_pad() && digits.starts_with(|c: char| c.is_ascii_digit()) {
        return [&text[..text.len() - digits.len()], &"0".repeat(missing), digits].concat();
    }
    let before = match f.align().unwrap_or(usual) {
        Alignment::Left => 0,
        Alignment::Center => missing / 2,
        Alignment::Right => missing,
    };
    let fill = |count| std::iter::repeat_n(f.fill(), count);
    fill(before).chain(text.chars()).chain(fill(missing - before)).collect()
}

/// Lines up the decimal points, in scientific notation if fixed would hide or stretch a value.
fn float_cells(values: &[f64], dtype: DType, decimals: usize) -> Vec<String> {
    let magnitudes = values.iter().map(|value| value.abs()).filter(|m| m.is_finite() && *m > 0.0);
    let (least, most) = magnitudes.fold((f64::MAX, 0.0f64), |(a, b), m| (a.min(m), b.max(m)));
    let scientific = most >= 1e8 || least < 0.999_999e-4 || most / least > 1e3;
    let parts: Vec<_> = values
        .iter()
        .map(|&value| value.is_finite().then(|| Digits::of(value, dtype, decimals, scientific)))
        .collect();
    let widest = |width: fn(&Digits) -> usize| parts.iter().flatten().map(width).max().unwrap_or(0);
    let places = widest(|digits| digits.fraction.len());
    let exponent_width = widest(|digits| if digits.exponent.abs() < 100 { 3 } else { 4 });
    let cell = |(digits, value): (&Option<Digits>, &f64)| match digits {
        None => value.to_string().to_lowercase(),
        Some(Digits { whole, fraction, exponent }) if scientific => {
            format!("{whole}.{fraction:0<places$}e{exponent:+0exponent_width$}")
        }
        Some(Digits { whole, fraction, .. }) => format!("{whole}.{fraction:<places$}"),
    };
    parts.iter().zip(values).map(cell).collect()
}

struct Digits {
    whole: String,
    fraction: String,
    exponent: i32,
}

impl Digits {
    /// The fewest decimals, up to `most`, that tell `value` from its neighbours in `dtype`.
    fn of(value: f64, dtype: DType, most: usize, scientific: bool) -> Self {
        let print = |decimals: usize| match scientific {
            true => format!("{value:.decimals$e}"),
            false => format!("{value:.decimals$}"),
        };
        let reads_back = |text: &String| {
            let read = text.parse().unwrap_or(f64::NAN);
            value == with_type!(element, dtype, T => read.cast::<T>().cast(), else read)
        };
        let text = (0..most).map(print).find(reads_back).unwrap_or_else(|| print(most));
        let (number, exponent) = text.split_once('e').unwrap_or((&text, "0"));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        Self {
            whole: whole.into(),
            fraction: fraction.trim_end_matches('0').into(),
            exponent: exponent.parse().unwrap_or(0),
        }
    }
}

fn write_block<'a>(
    f: &mut fmt::Formatter<'_>,
    axes: &[Shown],
    depth: usize,
    cells: &mut impl Iterator<Item = &'a String>,
) -> fmt::Result {
    let Some((shown, inner)) = axes.split_first() else {
        return f.write_str(cells.next().map_or("", String::as_str));
    };
    let indent = depth + 1;
    let mut column = indent;
    f.write_char('[')?;
    for (place, index) in shown.iter().enumerate() {
        if inner.is_empty() {
            let cell = index.and_then(|_| cells.next()).map_or("...", String::as_str);
            let width = cell.chars().count();
            if place > 0 && column + 1 + width > LINE_WIDTH.saturating_sub(indent) {
                write!(f, "\n{:indent$}", "")?;
                column = indent;
            } else if place > 0 {
                f.write_char(' ')?;
                column += 1;
            }
            f.write_str(cell)?;
            column += width;
            continue;
        }
        if place > 0 {
            write!(f, "{}{:indent$}", "\n".repeat(inner.len()), "")?;
        }
        match index {
            Some(_) => write_block(f, inner, depth + 1, cells)?,
            None => f.write_str("...")?,
        }
    }
    f.write_char(']')
}

//! `nd4rs show`: the values, or the text of an entry.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use nd4rs::ErrorKind;

use crate::input::{self, Input, Selection};
use crate::reading::Reading;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The file, or - for standard input
    file: PathBuf,
    /// An array, or a text entry of a zip such as configuration.json. It is the same as --entry
    #[arg(value_name = "ENTRY", conflicts_with = "entry")]
    name: Option<String>,
    #[command(flatten)]
    selection: Selection,
    /// Print every element, even above 1000
    #[arg(long)]
    all: bool,
    /// The most decimals to print
    #[arg(long, value_name = "N", default_value_t = 8)]
    precision: u8,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: &Args, out: &mut impl Write) -> Result<()> {
    let mut input = Input::open(&args.file, &args.reading)?;
    let entry = args.name.clone().or_else(|| args.selection.entry.clone());
    let selection = Selection { entry, slice: args.selection.slice.clone() };
    let arrays = match selection.load(&mut input) {
        Ok(arrays) => [arrays, Vec::from_iter(input.label_names.take())].concat(),
        Err(error) => return print_text(&mut input, &selection, error, out),
    };
    let decimals = usize::from(args.precision);
    // An array escapes its own strings.
    input::print_each(out, &arrays, |out, array| match args.all {
        true => Ok(writeln!(out, "{array:#.decimals$}")?),
        false => Ok(writeln!(out, "{array:.decimals$}")?),
    })
}

/// Prints the entry as text, after it failed as an array with this `error`.
fn print_text(
    input: &mut Input,
    selection: &Selection,
    error: anyhow::Error,
    out: &mut impl Write,
) -> Result<()> {
    let kind = error.downcast_ref().map(nd4rs::Error::kind);
    let is_no_array = matches!(kind, Some(ErrorKind::Unsupported | ErrorKind::NotFound));
    let Some(entry) = selection.entry.as_deref().filter(|_| is_no_array) else { return Err(error) };
    let text = match input.with(|file| file.text(entry)) {
        Ok(Some(text)) => text,
        Ok(None) => return Err(error),
        // The first error says what the entry is.
        Err(binary) if binary.kind() == ErrorKind::Unsupported => {
            anyhow::bail!("{error}; only arrays and text can be shown");
        }
        Err(other) => return Err(other.into()),
    };
    ensure!(selection.slice.is_none(), "{}: {entry} is text, so it has no slices", input.name);
    let end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    Ok(write!(out, "{}{end}", terminal::lines(&text))?)
}

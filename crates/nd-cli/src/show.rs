//! `nd4rs show`: the values.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use crate::input::{self, Input, Selection};
use crate::reading::Reading;

#[derive(clap::Args)]
pub struct Args {
    /// The file, or - for standard input
    file: PathBuf,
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
    let arrays = args.selection.load(&mut Input::open(&args.file, &args.reading)?)?;
    let decimals = usize::from(args.precision);
    // An array escapes its own strings.
    input::print_each(out, &arrays, |out, array| match args.all {
        true => Ok(writeln!(out, "{array:#.decimals$}")?),
        false => Ok(writeln!(out, "{array:.decimals$}")?),
    })
}

//! `nd4rs nearest`: the words that are most like a word, or that complete an analogy.

use std::io::Write;
use std::iter;
use std::path::PathBuf;

use anyhow::{Context, Result};
use nd4rs::data::WordVectors;

use crate::input::Input;
use crate::reading::Reading;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The word vectors, or - for standard input
    file: PathBuf,
    /// The word to start from. Put -- before one that starts with a hyphen
    word: String,
    /// Add this word's vector. Repeat it for several
    #[arg(long, value_name = "WORD", allow_hyphen_values = true)]
    plus: Vec<String>,
    /// Subtract this word's vector. Repeat it for several
    #[arg(long, value_name = "WORD", allow_hyphen_values = true)]
    minus: Vec<String>,
    /// How many words to print
    #[arg(long, short = 'n', value_name = "N", default_value_t = 10)]
    count: usize,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: &Args, out: &mut impl Write) -> Result<()> {
    let mut input = Input::open(&args.file, &args.reading)?;
    let words = WordVectors::from_host(input.read(|reader, _| reader.word_vectors())?)?;
    input.tell(words.notices());
    let plus = Vec::from_iter(iter::once(&args.word).chain(&args.plus).cloned());
    for found in words.analogy(&plus, &args.minus, args.count).context(input.name)? {
        writeln!(out, "{:7.4}  {}", found.similarity, terminal::line(found.word))?;
    }
    Ok(())
}

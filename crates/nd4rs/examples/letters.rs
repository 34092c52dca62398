//! Writes text, one letter at a time, with an LSTM that DL4J trained.
//!
//! `cargo run --example letters --features dl4j [START [MODEL ALPHABET]]`
//!
//! The alphabet is a file with the model's letters in their order. Without them, a small model
//! recites the two sentences that it knows.

use anyhow::{Context, Result};
use nd4rs::dl4j::{Model, State};
use nd4rs::prelude::*;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/models/letters");

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let start = arguments.next().unwrap_or("the quick".into());
    let model = Model::load(arguments.next().unwrap_or(format!("{FIXTURES}/lstm.zip")))?;
    let alphabet =
        std::fs::read_to_string(arguments.next().unwrap_or(format!("{FIXTURES}/alphabet.txt")))?;
    println!("{}", write(&model, &alphabet, &start, 160)?);
    Ok(())
}

/// Goes on from `start` for `count` letters, each drawn with the probability that the model gives
/// it.
fn write(model: &Model, alphabet: &str, start: &str, count: usize) -> Result<String> {
    let letters: Vec<char> = alphabet.chars().collect();
    let one_hot = NdArray::eye(letters.len(), DType::F32)?;
    let (mut state, mut rng) = (State::new(), Rng::new(1));
    let mut read =
        |index: usize| model.step(one_hot.slice(s![index..=index])?, &mut state)?.flatten();

    let mut odds = None;
    for letter in start.chars() {
        let index = letters.iter().position(|&own| own == letter);
        odds = Some(read(index.with_context(|| format!("the alphabet has no {letter:?}"))?)?);
    }
    let (mut odds, mut text) = (odds.context("the start is empty")?, start.to_owned());
    let indices = NdArray::arange(0, letters.len(), 1, DType::I64)?;
    for _ in 0..count {
        let index = rng.choice(&indices, 1, Some(&odds))?.item::<i64>()? as usize;
        text.push(letters[index]);
        odds = read(index)?;
    }
    Ok(text)
}

#[test]
fn finishes_a_sentence_that_it_was_taught() -> Result<()> {
    let model = Model::load(format!("{FIXTURES}/lstm.zip"))?;
    let alphabet = std::fs::read_to_string(format!("{FIXTURES}/alphabet.txt"))?;
    assert_eq!(
        write(&model, &alphabet, "pack my", 33)?,
        "pack my box with five dozen liquor jugs."
    );
    Ok(())
}

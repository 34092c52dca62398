//! The flags that choose a model's normalizer, for running it and for exporting it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use nd4rs::data::Normalizer;
use nd4rs::io::Reader;
use nd4rs::model::AnyRunner;

use crate::reading::Reading;

#[derive(clap::Args, Default, PartialEq)]
pub struct Normalizing {
    /// The inputs are raw, as pictures always are: apply the model's normalizer, and revert outputs
    /// that it scaled
    #[arg(long)]
    normalize: bool,
    /// The inputs are normalized already: leave the model's normalizer out
    #[arg(long, conflicts_with_all = ["normalize", "normalizer"])]
    no_normalize: bool,
    /// Normalize with one that was saved apart; or scale pixels to a range like 0..1, or as vgg16 does
    #[arg(long, value_name = "FILE", allow_hyphen_values = true)]
    normalizer: Option<PathBuf>,
}

impl Normalizing {
    pub fn file(&self) -> Option<&Path> {
        self.normalizer.as_deref()
    }

    pub fn apply<'a>(&self, mut runner: AnyRunner<'a>, reading: &Reading) -> Result<AnyRunner<'a>> {
        if self.normalize || self.no_normalize {
            runner = runner.normalize(self.normalize);
        }
        if let Some(path) = &self.normalizer {
            runner = runner.normalizer(normalizer(path, reading)?);
        }
        Ok(runner)
    }
}

fn normalizer(path: &Path, reading: &Reading) -> Result<Normalizer> {
    let text = path.to_str().filter(|_| !path.exists()).unwrap_or_default();
    let range =
        text.split_once("..").and_then(|(low, high)| low.parse().ok().zip(high.parse().ok()));
    Ok(match range {
        Some((low, high)) => Normalizer::image(low, high, 8),
        None if text.eq_ignore_ascii_case("vgg16") => Normalizer::vgg16(),
        None => Reader::open(path)?.limits(reading.limits()).normalizer()?.into(),
    })
}

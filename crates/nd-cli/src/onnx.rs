//! The part of `nd4rs convert` that writes ONNX.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nd4rs::model::{AnyFile, OnnxOptions};

use crate::input::Input;
use crate::normalizing::Normalizing;
use crate::output::Target;
use crate::reading::Reading;
use crate::{overwrite, progress, running};

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "ONNX")]
#[command(mut_arg("normalize", |it| it.help(
    "The ONNX model takes raw inputs: build the model's normalizer in"
)))]
#[command(mut_arg("no_normalize", |it| it.help(
    "The ONNX model takes inputs that are normalized already: leave the normalizer out"
)))]
#[command(mut_arg("normalizer", |it| it.help(
    "Build in a normalizer that was saved apart; or scale pixels to a range like 0..1, or as vgg16 does"
)))]
pub struct Export {
    #[command(flatten)]
    normalizing: Normalizing,
    /// Put these names of the classes in its metadata: a file with one on each line, a folder of
    /// classes, or a list like cat,dog [default: the model's]
    #[arg(long, value_name = "NAMES", allow_hyphen_values = true)]
    class_names: Option<PathBuf>,
    /// Add an input INPUT_mask for the mask of this input of a DL4J model. Repeat it for several
    #[arg(long = "mask", value_name = "INPUT")]
    masks: Vec<String>,
    /// Add inputs and outputs for the state of a DL4J model's recurrent layers
    #[arg(long)]
    state: bool,
    /// Give an input this shape, like input=batch,3,224,224. A word is a size that stays open
    #[arg(long = "input-shape", value_name = "INPUT=SIZES", value_parser = parse_shape)]
    shapes: Vec<(String, Vec<Option<usize>>)>,
}

fn parse_shape(text: &str) -> Result<(String, Vec<Option<usize>>)> {
    let (name, sizes) = text.rsplit_once('=').context("expected the like of input=batch,784")?;
    let size = |text: &str| match text.trim() {
        text if text == "?" || text.starts_with(char::is_alphabetic) => Ok(None),
        text => text.parse().map(Some).with_context(|| format!("{text:?} is no size")),
    };
    Ok((name.into(), sizes.split_terminator(',').map(size).collect::<Result<_>>()?))
}

impl Export {
    pub fn check(&self, target: Target, output: &Path) -> Result<()> {
        ensure!(
            target == Target::Onnx || *self == Self::default(),
            "--normalize, --no-normalize, --normalizer, --class-names, --mask, --state and \
             --input-shape are for onnx"
        );
        let inputs = self.normalizing.file().into_iter().chain(self.class_names.as_deref());
        overwrite::check_is_no_input(output, inputs)
    }

    pub fn convert(
        &self,
        input: &mut Input,
        fetch: &[String],
        reading: &Reading,
    ) -> Result<Vec<u8>> {
        let model = input.with(AnyFile::model)?;
        let runner = model.runner().front_end(&running::FLAGS).fetch(fetch);
        let runner = self.normalizing.apply(runner, reading)?;
        let runner = runner.class_names(running::class_names(self.class_names.as_deref())?);
        let options =
            self.masks.iter().fold(OnnxOptions::new().state(self.state), OnnxOptions::mask);
        let options = self
            .shapes
            .iter()
            .fold(options, |it, (name, sizes)| it.input_shape(name, sizes.clone()));
        Ok(progress::during(&format!("converting {}", input.name), None, |_| {
            runner.onnx(options).to_onnx()
        })?)
    }
}

//! `nd4rs run`: a model's outputs for the arrays in some files.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use nd4rs::dl4j::{self, Model};
use nd4rs::{Device, ErrorKind, NdArray};

use crate::graph::Graph;
use crate::input::{Arrays, Input};
use crate::output::{Output, Target};
use crate::overwrite;
use crate::reading::Reading;

#[derive(clap::Args)]
#[command(mut_arg("path", |path| path.short('o').long("output").display_order(0)))]
pub struct Args {
    /// A DL4J model zip, a TensorFlow or SameDiff graph, or - for standard input
    model: PathBuf,
    /// An array or a data set. Give one for each input: by name, or in the order that `info` lists
    #[arg(long = "input", short, value_name = "[NAME=]FILE")]
    inputs: Vec<PathBuf>,
    /// The mask of an input: 0 where it is only padding
    #[arg(long = "mask", value_name = "[NAME=]FILE")]
    masks: Vec<PathBuf>,
    /// Write this layer's or node's result instead of the outputs. Repeat it for several
    #[arg(long, value_name = "NAME")]
    fetch: Vec<String>,
    /// The inputs are raw: apply the model's normalizer, and revert outputs that it scaled
    #[arg(long)]
    normalize: bool,
    /// The inputs are normalized already: leave the model's normalizer out
    #[arg(long, conflicts_with = "normalize")]
    no_normalize: bool,
    /// Take this many examples at a time [default: a number that suits their size]
    #[arg(long, value_name = "N")]
    batch_size: Option<NonZeroUsize>,
    /// Let a result have this many elements, where the usual bound refuses it
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    max_elements: usize,
    /// Where to run: cpu, cuda, or like cuda:1
    #[arg(long, default_value = "cpu")]
    device: String,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: &Args, out: &mut impl Write) -> Result<()> {
    let (target, device) = (args.output.target()?, args.device.parse::<Device>()?);
    for argument in [&args.model].into_iter().chain(&args.inputs).chain(&args.masks) {
        let file = argument.to_str().and_then(|text| text.split_once('='));
        let mut paths =
            [argument.as_path()].into_iter().chain(file.map(|(_, file)| Path::new(file)));
        ensure!(
            paths.all(|path| !overwrite::is_same_file(path, &args.output.path)),
            "{}: is an input too, which the results would replace; write to another file",
            args.output.path.display()
        );
    }
    let source = Input { path: &args.model, reading: &args.reading };
    let results = match source.graph()? {
        Some(graph) => {
            ensure!(device == Device::CPU, "graphs run only on the CPU");
            ensure!(
                args.masks.is_empty() && !args.normalize,
                "a graph takes no --mask or --normalize"
            );
            run_graph(args, &graph).with_context(|| source.name())?
        }
        None => run_model(args, &source, device)?,
    };
    let count = results.len();
    ensure!(
        count == 1 || target != Target::Png,
        "png holds one array, not {count}; choose one with --fetch"
    );
    let content = args.output.content(target, results)?;
    args.output.save(&content, args.output.format(target), out)
}

/// Any tensor can be fed by its name, and placeholders that are not needed can be left out.
fn run_graph(args: &Args, graph: &Graph) -> Result<Arrays> {
    let [mut names, outputs] = graph.ends();
    let named = args.inputs.iter().filter(|argument| !argument.exists());
    for (name, _) in named.filter_map(|argument| argument.to_str()?.split_once('=')) {
        if !names.iter().any(|known| known == name) {
            names.push(name.into());
        }
    }
    let files = names.iter().zip(assign(&args.inputs, &names, "--input")?);
    let (fed, files): (Vec<_>, Vec<_>) =
        files.filter_map(|(name, file)| Some((&**name, file?))).unzip();
    let outputs = if args.fetch.is_empty() { outputs } else { args.fetch.clone() };
    let program = graph.prepare(&fed, &outputs).map_err(|error| match error.kind() {
        ErrorKind::Unsupported if args.fetch.is_empty() && !outputs.is_empty() => {
            anyhow!("{error}; --fetch runs only a part of the graph")
        }
        _ => error.into(),
    })?;
    let program = program.allow_elements(args.max_elements);
    ensure!(!outputs.is_empty(), "it has no output; name one with --fetch");
    let inputs = files.iter().zip(&fed).zip(program.inputs()).map(|((path, name), info)| {
        let array = args.features(path, name)?.0;
        let Some(shape) = info.shape.as_ref().and_then(|shape| filled(shape, array.shape())) else {
            return Ok(array);
        };
        let notice = format!("its values are taken in row-major order as {shape:?}");
        Input { path, reading: &args.reading }.tell([notice]);
        Ok(array.reshape(shape)?)
    });
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    let results = program.run_in_batches(inputs, args.batch_size.map(usize::from))?;
    Ok(outputs.into_iter().zip(results).collect())
}

/// The declared shape that one row or column fills, if it does not fit as it is. CSV has only rank 2.
fn filled(declared: &[Option<usize>], given: &[usize]) -> Option<Vec<usize>> {
    let (&[len, 1] | &[1, len]) = given else { return None };
    let agrees = |(size, &given): (&Option<usize>, &usize)| size.is_none_or(|size| size == given);
    if declared.len() == 2 && declared.iter().zip(given).all(agrees) {
        return None;
    }
    let known = declared.iter().flatten().try_fold(1, |all: usize, &size| all.checked_mul(size))?;
    let (open, rest) =
        (declared.iter().filter(|size| size.is_none()).count(), len.checked_div(known)?);
    let fits = rest * known == len && (open == 1 || open == 0 && rest == 1);
    fits.then(|| declared.iter().map(|size| size.unwrap_or(rest)).collect())
}

fn run_model(args: &Args, source: &Input, device: Device) -> Result<Arrays> {
    let model = Model::new(source.model()?).with_context(|| source.name())?.to(device)?;
    let model = model.allow_elements(args.max_elements);
    let name = source.name();
    match model.normalizer() {
        _ if args.no_normalize => {}
        Ok(None) => ensure!(!args.normalize, "{name}: has no normalizer"),
        Ok(Some(_)) => ensure!(
            args.normalize,
            "{name}: has a normalizer; add --normalize if the inputs are raw, or --no-normalize if \
             they are normalized already"
        ),
        Err(error) => bail!(
            "{name}: {error}; --normalize cannot apply it, so normalize the inputs yourself and add \
             --no-normalize"
        ),
    }
    let (mut runner, mut names) =
        (model.runner().normalize(args.normalize), &model.config().outputs);
    if !args.fetch.is_empty() {
        (runner, names) = (runner.fetch(&args.fetch), &args.fetch);
    }
    if let Some(size) = args.batch_size {
        runner = runner.batch_size(size.get());
    }
    let results = runner.run(args.data(&model.config().inputs)?)?;
    Ok(names.iter().cloned().zip(results).collect())
}

impl Args {
    /// The model's inputs, which have these names, with their masks.
    fn data(&self, names: &[String]) -> Result<Vec<dl4j::Input>> {
        let (files, masks) =
            (assign(&self.inputs, names, "--input")?, assign(&self.masks, names, "--mask")?);
        let input = |((name, file), mask): ((&String, Option<&Path>), Option<&Path>)| {
            let path =
                file.with_context(|| format!("the model's input {name:?} has no --input"))?;
            let (values, own_mask) = self.features(path, name)?;
            let mask = mask.map(|path| self.features(path, name)).transpose()?;
            Ok(match mask.map(|(array, its_mask)| its_mask.unwrap_or(array)).or(own_mask) {
                Some(mask) => dl4j::Input::masked(values, mask),
                None => values.into(),
            })
        };
        names.iter().zip(files).zip(masks).map(input).collect()
    }

    /// A file's only array, that with the input's name, or a data set's features and their mask.
    fn features(&self, path: &Path, name: &str) -> Result<(NdArray, Option<NdArray>)> {
        let input = Input { path, reading: &self.reading };
        let arrays = input.arrays(None)?;
        let named =
            |name: &str| arrays.iter().find(|(own, _)| own == name).map(|(_, array)| array.clone());
        match (&arrays[..], named(name), named("features")) {
            ([(_, only)], ..) => Ok((only.clone(), None)),
            (_, Some(values), _) => Ok((values, None)),
            (_, _, Some(values)) => Ok((values, named("features_mask"))),
            _ => bail!(
                "{}: holds {} arrays, and none is named {name:?} or features",
                input.name(),
                arrays.len()
            ),
        }
    }
}

/// The file of each input. Those that name none go to the inputs that are left, in order.
fn assign<'a>(
    arguments: &'a [PathBuf],
    names: &[String],
    flag: &str,
) -> Result<Vec<Option<&'a Path>>> {
    let (mut files, mut unnamed) = (vec![None; names.len()], Vec::new());
    for argument in arguments {
        match argument.to_str().and_then(|text| text.split_once('=')) {
            Some((name, file)) if let Some(index) = names.iter().position(|own| own == name) => {
                ensure!(
                    files[index].replace(Path::new(file)).is_none(),
                    "{flag} names {name:?} twice"
                );
            }
            Some((name, _)) if !argument.exists() => {
                bail!("the model's inputs are {names:?}, not {name:?}")
            }
            _ => unnamed.push(argument.as_path()),
        }
    }
    let mut unnamed = unnamed.into_iter();
    files.iter_mut().filter(|file| file.is_none()).for_each(|file| *file = unnamed.next());
    ensure!(unnamed.next().is_none(), "there are more {flag} than the model's inputs {names:?}");
    Ok(files)
}

//! One run of a model: its inputs, its normalizer, and the shapes that its arrays must take.

use std::cell::RefCell;
use std::collections::HashSet;
use std::mem;
use std::path::PathBuf;

use nd_core::{bail, error};

use super::feed::{Values, assign};
use super::form::Form;
use super::{AnyRunner, FrontEnd, Loaded, ModelFormat};
use crate::cnn::Channels;
use crate::data::MultiDataSet;
use crate::{Error, NdArray, Result, s};

pub(super) struct Job<'a> {
    pub settings: AnyRunner<'a>,
    /// The model's inputs, and then any other tensors that are fed.
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    /// For each input: its values and its mask.
    pub feeds: Vec<[Option<Values>; 2]>,
    /// The only feed has no name, so it may serve every input.
    pub serves_all: bool,
    told: RefCell<HashSet<String>>,
    /// Those of which it has been told that they were flat, since that differs for each file.
    flat_inputs: RefCell<HashSet<usize>>,
}

/// The arrays for one input.
#[derive(Clone)]
pub(super) struct Given {
    /// Which of the job's inputs it is for.
    pub input: usize,
    pub values: NdArray,
    pub mask: Option<NdArray>,
    /// The file that it came from.
    pub origin: Option<PathBuf>,
}

/// One batch, after the model has run on it.
pub(super) struct Answer<'a> {
    pub results: Vec<NdArray>,
    /// What the model was given, with any labels.
    pub data: MultiDataSet,
    /// The file of each example, or none.
    pub files: Vec<PathBuf>,
    /// Those of the source's classes.
    pub class_names: Vec<String>,
    /// Those that its first data set was saved with.
    pub label_names: &'a [String],
    /// The file of the first example, and how many precede it there if that is known.
    pub origin: Option<(PathBuf, Option<usize>)>,
}

impl Answer<'_> {
    /// Puts the file in front of an error, and the example if one is at fault.
    pub fn blame(&self, error: Error, example: Option<usize>) -> Error {
        match (example.and_then(|it| self.files.get(it)), &self.origin) {
            (Some(file), _) => error.within(file.display()),
            (None, Some((file, start))) => {
                let number = example.zip(*start).map(|(example, start)| start + example + 1);
                let error = number
                    .into_iter()
                    .fold(error, |it, number| it.within(format!("example {number}")));
                error.within(file.display())
            }
            (None, None) => error,
        }
    }
}

impl<'a> Job<'a> {
    pub fn new(mut settings: AnyRunner<'a>) -> Result<Self> {
        let (model, FrontEnd { input, mask, .. }) = (settings.model, settings.front_end);
        let (given, masks) = (mem::take(&mut settings.inputs), mem::take(&mut settings.masks));
        let mut inputs = model.input_names().to_vec();
        if model.format != ModelFormat::Dl4j {
            if !masks.is_empty() {
                let what = if model.format == ModelFormat::Keras { "Keras model" } else { "graph" };
                bail!(Value, "a {what} takes no {mask}");
            }
            for name in given.iter().filter_map(|feed| feed.name.as_ref()) {
                inputs.extend((!inputs.contains(name)).then(|| name.clone()));
            }
        }
        let serves_all = matches!(&given[..], [only] if only.name.is_none());
        let (given, masks) = (assign(given, &inputs, input)?, assign(masks, &inputs, mask)?);
        let feeds = given.into_iter().zip(masks).map(|(a, b)| [a, b].map(|it| Some(it?.values)));
        let outputs =
            if settings.fetched.is_empty() { model.output_names() } else { &settings.fetched };
        let (feeds, outputs, told) = (feeds.collect(), outputs.to_vec(), RefCell::default());
        Ok(Self {
            settings,
            inputs,
            outputs,
            feeds,
            serves_all,
            told,
            flat_inputs: RefCell::default(),
        })
    }

    /// Tells of something once, though each batch may assume it.
    pub fn note(&self, notice: &str) {
        if self.told.borrow_mut().insert(notice.into()) {
            (self.settings.on_notice)(notice);
        }
    }

    /// Settles which normalizer applies, if any.
    pub fn choose_normalizer(&mut self, are_pictures: bool) -> Result<()> {
        let AnyRunner { model, normalizes, ref mut normalizer, front_end, .. } = self.settings;
        let FrontEnd { normalize, no_normalize, unit_pixels, .. } = front_end;
        let chosen = match (model.normalizer(), normalizes) {
            (_, Some(false)) => Ok(None),
            _ if normalizer.is_some() => return Ok(()),
            (Ok(None), None) => Ok(None),
            (Ok(None), Some(true)) => Err(error!(NotFound, "has no normalizer")),
            (Ok(Some(_)), None) if !are_pictures => Err(error!(
                Value,
                "has a normalizer; add {normalize} if the inputs are raw, or {no_normalize} if they \
                 are normalized already"
            )),
            (Ok(own), _) => Ok(own.cloned()),
            (Err(error), _) => Err(error!(
                Unsupported,
                "{error}; {normalize} cannot apply it, so normalize the inputs yourself and add \
                 {no_normalize}"
            )),
        };
        *normalizer =
            chosen.map_err(|it| it.within(model.name.as_deref().unwrap_or("the model")))?;
        if are_pictures && normalizes.is_none() && normalizer.is_none() && !self.scales_its_input()
        {
            self.note(&format!(
                "the model has no normalizer, so it gets pixels from 0 to 255; if it was trained on \
                 0 to 1, add {unit_pixels}"
            ));
        }
        Ok(())
    }

    fn scales_its_input(&self) -> bool {
        #[cfg(feature = "keras")]
        if let Some(model) = self.settings.model.as_keras() {
            return model.scales_its_input();
        }
        false
    }

    pub fn is_tensorflow(&self) -> bool {
        matches!(self.settings.model.format, ModelFormat::Events | ModelFormat::TensorFlow)
    }

    pub fn is_keras(&self) -> bool {
        self.settings.model.format == ModelFormat::Keras
    }

    /// Where the format usually has the channels of images.
    pub fn usual_layout(&self) -> Channels {
        if self.is_tensorflow() || self.is_keras() { Channels::Last } else { Channels::First }
    }

    /// What the model takes for these of the job's inputs, if it is fed only those.
    pub fn forms(&self, inputs: &[usize]) -> Result<Vec<Form>> {
        match &self.settings.model.loaded {
            #[cfg(feature = "dl4j")]
            Loaded::Dl4j(model) => {
                Ok(inputs.iter().map(|&it| Form::of_dl4j(&model.declared()[it])).collect())
            }
            #[cfg(any(feature = "keras", feature = "samediff", feature = "tensorflow"))]
            Loaded::Graph(programs) => {
                let names = Vec::from_iter(inputs.iter().map(|&it| self.inputs[it].clone()));
                // A program without results translates no op.
                let program = programs
                    .get(&names, &[])
                    .map_err(|it| super::within(it, &self.settings.model.name))?;
                let form = |info: &super::TensorInfo| {
                    let form = Form::of_tensor(info.shape.as_ref(), self.usual_layout());
                    if self.is_keras() { form.of_examples() } else { form }
                };
                Ok(program.inputs().map(form).collect())
            }
        }
    }

    /// Gives each array a shape that its input takes, where its own stands for one.
    pub fn fit(&self, given: &mut [Given]) -> Result<()> {
        let forms = self.forms(&Vec::from_iter(given.iter().map(|it| it.input)))?;
        for (Given { input, values, mask, origin }, form) in given.iter_mut().zip(forms) {
            if let Some((shape, was_flat)) = form.fitted(values.shape()) {
                if was_flat && self.flat_inputs.borrow_mut().insert(*input) {
                    let origin = origin
                        .as_ref()
                        .map_or(self.inputs[*input].clone(), |it| it.display().to_string());
                    self.note(&format!(
                        "{origin}: its values are taken in row-major order as {shape:?}"
                    ));
                }
                *values = values.reshape(&shape[..])?;
                if let Some(mask) =
                    mask.as_mut().filter(|it| shape.first() == Some(&1) && it.rank() < 3)
                {
                    *mask = mask.reshape([1, mask.len()])?;
                }
            }
            // A normalizer was fitted either on images or on their rows.
            if let Some((normalizer, other)) =
                self.settings.normalizer.as_ref().zip(form.other(values.shape()))
            {
                let takes = |x: &NdArray| {
                    x.slice(s![..1]).and_then(|x| normalizer.transform_features(&x)).is_ok()
                };
                if *input == 0 && !takes(values) {
                    *values = values.reshape(other).ok().filter(takes).unwrap_or(values.clone());
                }
            }
        }
        Ok(())
    }
}

//! One run of any model, and the rules for its settings.

use nd_core::{bail, error};

use super::feed::assign;
use super::{AnyModel, Arrays, Feed, Loaded};
use crate::Result;

/// The inputs and settings of one run, from [`AnyModel::runner`].
#[derive(Debug)]
#[must_use]
pub struct AnyRunner<'a> {
    model: &'a AnyModel,
    inputs: Vec<Feed<'a>>,
    masks: Vec<Feed<'a>>,
    fetched: Vec<String>,
    normalizes: Option<bool>,
    batch_size: Option<usize>,
    allowed: usize,
    front_end: &'a FrontEnd,
}

/// How a run speaks to the user of a command or of another language.
#[doc(hidden)]
#[derive(Debug)]
pub struct FrontEnd {
    /// What errors call each setting.
    pub input: &'static str,
    pub mask: &'static str,
    pub fetch: &'static str,
    pub normalize: &'static str,
    pub no_normalize: &'static str,
    /// Is told what a run assumes.
    pub note: fn(&str),
}

const RUST: FrontEnd = FrontEnd {
    input: ".input()",
    mask: ".mask()",
    fetch: ".fetch()",
    normalize: ".normalize(true)",
    no_normalize: ".normalize(false)",
    note: |_| (),
};

impl AnyModel {
    /// Starts a run.
    pub fn runner(&self) -> AnyRunner<'_> {
        let (inputs, masks, fetched, normalizes, batch_size, allowed) = Default::default();
        let (model, front_end) = (self, &RUST);
        AnyRunner { model, inputs, masks, fetched, normalizes, batch_size, allowed, front_end }
    }
}

impl<'a> AnyRunner<'a> {
    /// Adds an input: an array, or a name and an array. Placeholders that a graph does not need can
    /// be left out.
    ///
    /// One row or one column fills the shape that a graph declares, in row-major order, if that has
    /// a known rank and at most one open size.
    pub fn input(mut self, input: impl Into<Feed<'a>>) -> Self {
        self.inputs.push(input.into());
        self
    }

    /// Adds the mask of an input of a DL4J model, in the same way. It is 0 where there is only padding.
    pub fn mask(mut self, mask: impl Into<Feed<'a>>) -> Self {
        self.masks.push(mask.into());
        self
    }

    /// Gives the results of these layers or tensors, if there are any, instead of the outputs.
    pub fn fetch(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { fetched: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Says whether the inputs are raw. If so, the model's normalizer is applied to them, and the
    /// outputs that it was fitted on are reverted. Nothing in an input shows whether it is raw, so a
    /// model that has a normalizer runs only once this is said.
    pub fn normalize(self, normalizes: bool) -> Self {
        Self { normalizes: Some(normalizes), ..self }
    }

    /// Takes so many examples at a time, instead of a number that suits their size.
    pub fn batch_size(self, size: usize) -> Self {
        Self { batch_size: Some(size), ..self }
    }

    /// Lets a result have at least `count` elements, where the usual bound refuses it.
    pub fn allow_elements(self, count: usize) -> Self {
        Self { allowed: count, ..self }
    }

    #[doc(hidden)]
    pub fn front_end(self, front_end: &'a FrontEnd) -> Self {
        Self { front_end, ..self }
    }

    /// Gives each result with its name, on the CPU. Inputs are cast to the model's dtypes, and
    /// examples run in batches unless one could change the result of another.
    ///
    /// # Errors
    /// If an input is missing or does not fit, a name is unknown, or an op is not supported. Also if
    /// [`normalize`](Self::normalize) is needed or has no normalizer to apply, a graph is given a
    /// mask, or a batch size is given and batches could change a result.
    pub fn run(self) -> Result<Arrays> {
        let model = self.model;
        let names = if self.fetched.is_empty() { model.output_names() } else { &self.fetched };
        let names = names.to_vec();
        let results = match &model.loaded {
            #[cfg(feature = "dl4j")]
            Loaded::Dl4j(model) => self.run_dl4j(model)?,
            #[cfg(any(feature = "samediff", feature = "tensorflow"))]
            Loaded::Graph(programs) => {
                let FrontEnd { mask, normalize, .. } = self.front_end;
                if !self.masks.is_empty() || self.normalizes == Some(true) {
                    bail!(Value, "a graph takes no {mask} or {normalize}");
                }
                self.run_graph(programs, &names)
                    .map_err(|error| super::within(error, &model.name))?
            }
        };
        Ok(names.into_iter().zip(results).collect())
    }

    #[cfg(feature = "dl4j")]
    fn run_dl4j(self, model: &nd_dl4j::Model) -> Result<Vec<crate::NdArray>> {
        let name = self.model.name.as_deref().unwrap_or("the model");
        self.check_normalizer(model).map_err(|error| error.within(name))?;
        let (names, FrontEnd { input, mask, .. }) = (&model.config().inputs, self.front_end);
        let (feeds, masks) = (assign(self.inputs, names, input)?, assign(self.masks, names, mask)?);
        let mut inputs = Vec::new();
        for ((name, feed), mask) in names.iter().zip(feeds).zip(masks) {
            let Some(feed) = feed else {
                bail!(Value, "the model's input {name:?} has no {input}")
            };
            let (values, own_mask) = feed.load(name)?;
            let mask = mask.map(|mask| mask.load(name)).transpose()?;
            inputs.push(
                match mask.map(|(array, its_mask)| its_mask.unwrap_or(array)).or(own_mask) {
                    Some(mask) => nd_dl4j::Input::masked(values, mask),
                    None => values.into(),
                },
            );
        }
        let model = model.clone().allow_elements(self.allowed);
        let mut runner = model.runner().normalize(self.normalizes == Some(true));
        if !self.fetched.is_empty() {
            runner = runner.fetch(self.fetched);
        }
        self.batch_size.into_iter().fold(runner, nd_dl4j::Runner::batch_size).run(inputs)
    }

    #[cfg(feature = "dl4j")]
    fn check_normalizer(&self, model: &nd_dl4j::Model) -> Result<()> {
        let FrontEnd { normalize, no_normalize, .. } = self.front_end;
        match (model.normalizer(), self.normalizes) {
            (_, Some(false)) | (Ok(None), None) | (Ok(Some(_)), Some(true)) => Ok(()),
            (Ok(None), Some(true)) => bail!(NotFound, "has no normalizer"),
            (Ok(Some(_)), None) => bail!(
                Value,
                "has a normalizer; add {normalize} if the inputs are raw, or {no_normalize} if they \
                 are normalized already"
            ),
            (Err(error), _) => Err(error!(
                Unsupported,
                "{error}; {normalize} cannot apply it, so normalize the inputs yourself and add \
                 {no_normalize}"
            )),
        }
    }

    #[cfg(any(feature = "samediff", feature = "tensorflow"))]
    fn run_graph(
        self,
        programs: &super::Programs,
        outputs: &[String],
    ) -> Result<Vec<crate::NdArray>> {
        let (mut names, FrontEnd { input, fetch, note, .. }) =
            (programs.inputs.to_vec(), self.front_end);
        for name in self.inputs.iter().filter_map(|feed| feed.name.as_ref()) {
            if !names.contains(name) {
                names.push(name.clone());
            }
        }
        let feeds = assign(self.inputs, &names, input)?;
        let (fed, feeds): (Vec<_>, Vec<_>) =
            names.into_iter().zip(feeds).filter_map(|(name, feed)| Some((name, feed?))).unzip();
        let is_whole = self.fetched.is_empty() && !outputs.is_empty();
        let program = programs.get(&fed, outputs).map_err(|error| match error.kind() {
            crate::ErrorKind::Unsupported if is_whole => {
                error!(Unsupported, "{error}; {fetch} runs only a part of the graph")
            }
            _ => error,
        })?;
        if outputs.is_empty() {
            bail!(NotFound, "it has no output; name one with {fetch}");
        }
        let mut inputs = Vec::new();
        for ((name, feed), info) in fed.iter().zip(feeds).zip(program.inputs()) {
            let origin = feed.origin().unwrap_or(name).to_owned();
            let (mut array, declared) = (feed.load(name)?.0, info.shape.as_ref());
            if let Some(shape) = declared.and_then(|it| super::feed::filled(it, array.shape())) {
                note(&format!("{origin}: its values are taken in row-major order as {shape:?}"));
                array = array.reshape(shape)?;
            }
            inputs.push(array);
        }
        program.allow_elements(self.allowed).run_in_batches(inputs, self.batch_size)
    }
}

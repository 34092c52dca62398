//! Running a model on any number of examples, from raw inputs to results in the labels' units.

use std::ops::Range;

use nd_core::{DType, ErrorKind, Result, bail, error, s};
use nd_ir::{batch_size, in_batches};
use nd_ops::data::{MultiDataSet, Normalizer};
use nd_ops::{Device, NdArray};

use crate::model::collect;
use crate::{Input, Model};

/// Runs a model on many examples in little memory, and applies its normalizer if asked to.
///
/// It takes the examples in batches, unless one could change the result of another.
///
/// ```
/// # use {nd_dl4j::Model, nd_ops::NdArray};
/// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/models"))?;
/// let model = Model::load("digits/lenet.zip")?;
/// let scores = model.runner().normalize(true).run([NdArray::load("digits/images.bin")?])?;
/// assert_eq!(scores[0].argmax(1)?.to_vec::<usize>()?, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Runner<'a> {
    model: &'a Model,
    names: Option<Vec<String>>,
    normalizes: bool,
    normalizer: Option<&'a Normalizer>,
    batch_size: Option<usize>,
}

impl Model {
    /// Starts a run on many examples.
    pub fn runner(&self) -> Runner<'_> {
        Runner { model: self, names: None, normalizes: false, normalizer: None, batch_size: None }
    }
}

impl<'a> Runner<'a> {
    /// Gives the results of these nodes instead of the outputs, as [`Model::fetch`] does.
    pub fn fetch(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { names: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Applies the model's normalizer to the inputs, and reverts the outputs whose labels it was
    /// fitted on. Reverted halves become `f32`.
    pub fn normalize(self, normalizes: bool) -> Self {
        Self { normalizes, ..self }
    }

    /// [Normalizes](Self::normalize) with this instead of the model's own.
    pub fn normalizer(self, normalizer: &'a Normalizer) -> Self {
        Self { normalizer: Some(normalizer), normalizes: true, ..self }
    }

    /// Takes so many examples at a time, instead of a number that suits their size.
    pub fn batch_size(self, size: usize) -> Self {
        Self { batch_size: Some(size), ..self }
    }

    /// Takes the inputs as [`Model::output_all`] does, and gives the results on the processor.
    ///
    /// # Errors
    /// Also if it is to normalize and the model has no normalizer, or it was given a batch size and
    /// batches could change a result.
    pub fn run(&self, inputs: impl IntoIterator<Item = impl Into<Input>>) -> Result<Vec<NdArray>> {
        let inputs = collect(inputs);
        let normalizer = self.chosen_normalizer()?;
        match self.batches(&inputs, normalizer)? {
            Some((count, size)) => in_batches(count, size, |rows| {
                let batch = inputs.iter().map(|input| input.rows(rows.clone()));
                self.run_whole(batch.collect::<Result<_>>()?, normalizer)
            }),
            None => self.run_whole(inputs, normalizer),
        }
    }

    /// Whether examples like these give the same results however they are put into batches.
    #[doc(hidden)]
    pub fn is_separable(&self, inputs: &[Input]) -> bool {
        self.chosen_normalizer().and_then(|it| self.check_separable(inputs, it, [3, 2])).is_ok()
    }

    fn chosen_normalizer(&self) -> Result<Option<&Normalizer>> {
        let missing = || error!(NotFound, "the model has no normalizer");
        let own = || self.model.normalizer()?.ok_or_else(missing);
        self.normalizes.then(|| self.normalizer.map_or_else(own, Ok)).transpose()
    }

    /// `sizes` are the number of examples and the size of a batch.
    fn check_separable(
        &self,
        inputs: &[Input],
        normalizer: Option<&Normalizer>,
        sizes: [usize; 2],
    ) -> Result<()> {
        let example = inputs.iter().map(|input| input.rows(0..1)).collect::<Result<_>>()?;
        let example = self.normalized(example, normalizer)?;
        self.model.schedules.check_separable(example, self.nodes()?, sizes)
    }

    /// The number of examples and the size of a batch, if there is to be more than one.
    fn batches(
        &self,
        inputs: &[Input],
        normalizer: Option<&Normalizer>,
    ) -> Result<Option<(usize, usize)>> {
        if self.batch_size == Some(0) {
            bail!(Value, "a batch has at least one example");
        }
        let Some(count) = self.example_count(inputs) else { return Ok(None) };
        let elements = inputs.iter().map(|input| input.values.len()).sum();
        let size = self.batch_size.unwrap_or_else(|| batch_size(count, elements));
        if size >= count {
            return Ok(None);
        }
        match self.check_separable(inputs, normalizer, [count, size]) {
            Ok(()) => Ok(Some((count, size))),
            Err(error) if self.batch_size.is_some() && error.kind() == ErrorKind::Unsupported => {
                Err(error.within("it cannot run in batches"))
            }
            // If the inputs are at fault, the run says so with their real shapes.
            Err(_) => Ok(None),
        }
    }

    /// How many examples the inputs have, if they all have the same number along axis 0.
    fn example_count(&self, inputs: &[Input]) -> Option<usize> {
        let count = *inputs.first()?.values.shape().first()?;
        let mut declared = self.model.schedules.network.inputs.iter();
        let has_examples = |x: &Input| {
            let mut arrays = [&x.values].into_iter().chain(&x.mask);
            declared.next().is_some_and(|declared| declared.is_indices || x.values.rank() > 1)
                && arrays.all(|array| array.shape().first() == Some(&count))
        };
        inputs.iter().all(has_examples).then_some(count)
    }

    /// The nodes that are fetched, if any.
    fn nodes(&self) -> Result<Option<Vec<usize>>> {
        self.names.as_ref().map(|names| self.model.positions(names)).transpose()
    }

    fn normalized(
        &self,
        inputs: Vec<Input>,
        normalizer: Option<&Normalizer>,
    ) -> Result<Vec<Input>> {
        let Some(normalizer) = normalizer else { return Ok(inputs) };
        let is_of_doubles = self.model.saved().coefficients().dtype() == DType::F64;
        let mut data = MultiDataSet::new(Vec::new(), Vec::new());
        for Input { values, mask } in inputs {
            // Scaled values would be rounded to their own dtype, which may be coarser than the model's.
            data.features.push(match values.dtype() {
                _ if is_of_doubles => values.cast(DType::F64)?,
                DType::F16 | DType::BF16 => values.cast(DType::F32)?,
                _ => values,
            });
            data.features_masks.push(mask);
        }
        let data = normalizer.transform(&data)?;
        let inputs = data.features.into_iter().zip(data.features_masks);
        Ok(inputs.map(|(values, mask)| Input { values, mask }).collect())
    }

    fn run_whole(
        &self,
        inputs: Vec<Input>,
        normalizer: Option<&Normalizer>,
    ) -> Result<Vec<NdArray>> {
        let (Model { schedules, allowed }, config) = (self.model, self.model.config());
        let nodes = self.nodes()?;
        let results =
            schedules.run(self.normalized(inputs, normalizer)?, nodes.clone(), None, *allowed)?;
        let finish = |(place, result): (usize, NdArray)| {
            let output = nodes.as_ref().map_or(Some(place), |nodes| {
                config.outputs.iter().position(|name| *name == config.nodes[nodes[place]].name)
            });
            match normalizer.zip(output) {
                Some((normalizer, output)) => normalizer.revert_output(output, &result)?,
                None => result,
            }
            .to(Device::CPU)
        };
        results.into_iter().enumerate().map(finish).collect()
    }
}

impl Input {
    /// These examples of it.
    fn rows(&self, rows: Range<usize>) -> Result<Self> {
        let mask = self.mask.as_ref().map(|mask| mask.slice(s![rows.clone()])).transpose()?;
        Ok(Self { values: self.values.slice(s![rows])?, mask })
    }
}

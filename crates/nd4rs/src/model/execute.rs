//! Running a model of either kind on one batch.

use nd_core::bail;

use super::job::{Given, Job};
use super::{AnyRunner, Loaded};
use crate::{NdArray, Result};

impl Job<'_> {
    /// Whether examples like these give the same results however they are put into batches.
    pub fn is_separable(&self, given: &[Given]) -> bool {
        match &self.settings.model.loaded {
            #[cfg(feature = "dl4j")]
            Loaded::Dl4j(model) => {
                self.dl4j_inputs(given).is_ok_and(|it| self.dl4j_runner(model).is_separable(&it))
            }
            #[cfg(any(feature = "keras", feature = "samediff", feature = "tensorflow"))]
            Loaded::Graph(programs) => {
                let arrays = Vec::from_iter(given.iter().map(|it| it.values.clone()));
                self.program(programs, given).is_ok_and(|program| program.is_separable(&arrays))
            }
        }
    }

    pub fn execute(&self, given: &[Given]) -> Result<Vec<NdArray>> {
        let AnyRunner { model, allowed, .. } = self.settings;
        match &model.loaded {
            #[cfg(feature = "dl4j")]
            Loaded::Dl4j(model) => self
                .dl4j_runner(&model.clone().allow_elements(allowed))
                .run(self.dl4j_inputs(given)?),
            #[cfg(any(feature = "keras", feature = "samediff", feature = "tensorflow"))]
            Loaded::Graph(programs) => {
                let program = self.program(programs, given).map(|it| it.allow_elements(allowed));
                self.check_no_padding(given)?;
                program
                    .and_then(|it| self.run_graph(&it, given))
                    .map_err(|it| super::within(it, &model.name))
            }
        }
    }

    /// Only a DL4J model takes a mask. Any other would take the padding for steps, unless it is a
    /// Keras model that finds the padding by its value.
    #[cfg(any(feature = "keras", feature = "samediff", feature = "tensorflow"))]
    fn check_no_padding(&self, given: &[Given]) -> Result<()> {
        for given in given {
            let Some(mask) = &given.mask else { continue };
            let is_padding = mask.equal(0)?;
            if !is_padding.any(..)?.item::<bool>()? {
                continue;
            }
            let cause = match () {
                #[cfg(feature = "keras")]
                () if let Some(model) = self.settings.model.as_keras() => {
                    self.why_keras_misses(model, given, &is_padding)?
                }
                () => Some("a graph takes no mask".to_owned()),
            };
            if let Some(cause) = cause {
                bail!(
                    Value,
                    "the input's mask marks padding, which the model would take for steps, since \
                     {cause}; give it each sequence alone, or the features without the mask"
                );
            }
        }
        Ok(())
    }

    /// Why a Keras model would not find the padding, if it would not.
    #[cfg(feature = "keras")]
    fn why_keras_misses(
        &self,
        model: &nd_keras::Model,
        Given { input, values, .. }: &Given,
        is_padding: &NdArray,
    ) -> Result<Option<String>> {
        let mut shape = is_padding.shape().to_vec();
        shape.resize(values.rank().max(is_padding.rank()), 1);
        let differs = |value: f64| {
            let is_other = values.cast(crate::DType::F32)?.not_equal(value as f32)?;
            is_padding.reshape(&shape[..])?.select(is_other, false)?.any(..)?.item::<bool>()
        };
        Ok(match model.mask_value(&self.inputs[*input]) {
            None => Some("no Masking or mask_zero reads the input".into()),
            Some(_) if self.settings.normalizer.is_some() => {
                Some("the normalizer changes it".into())
            }
            Some(value) => differs(value)?.then(|| format!("it is not the mask value {value}")),
        })
    }

    #[cfg(feature = "dl4j")]
    fn dl4j_inputs(&self, given: &[Given]) -> Result<Vec<nd_dl4j::Input>> {
        let input = |(index, name)| match given.iter().find(|it| it.input == index).cloned() {
            Some(Given { values, mask: Some(mask), .. }) => {
                Ok(nd_dl4j::Input::masked(values, mask))
            }
            Some(Given { values, .. }) => Ok(values.into()),
            None => {
                bail!(Value, "the model's input {name:?} has no {}", self.settings.front_end.input)
            }
        };
        self.inputs.iter().enumerate().map(input).collect()
    }

    #[cfg(feature = "dl4j")]
    fn dl4j_runner<'b>(&'b self, model: &'b nd_dl4j::Model) -> nd_dl4j::Runner<'b> {
        let AnyRunner { fetched, normalizer, batch_size, .. } = &self.settings;
        let runner = normalizer.iter().fold(model.runner(), nd_dl4j::Runner::normalizer);
        let runner = batch_size.iter().copied().fold(runner, nd_dl4j::Runner::batch_size);
        if fetched.is_empty() { runner } else { runner.fetch(fetched) }
    }

    #[cfg(any(feature = "keras", feature = "samediff", feature = "tensorflow"))]
    fn program(&self, programs: &super::Programs, given: &[Given]) -> Result<super::Program> {
        let (fetch, is_whole) = (self.settings.front_end.fetch, self.settings.fetched.is_empty());
        if self.outputs.is_empty() {
            bail!(NotFound, "it has no output; name one with {fetch}");
        }
        let fed = Vec::from_iter(given.iter().map(|it| self.inputs[it.input].clone()));
        programs.get(&fed, &self.outputs).map_err(|error| match error.kind() {
            crate::ErrorKind::Unsupported if is_whole => {
                nd_core::error!(Unsupported, "{error}; {fetch} runs only a part of the graph")
            }
            _ => error,
        })
    }

    #[cfg(any(feature = "keras", feature = "samediff", feature = "tensorflow"))]
    fn run_graph(&self, program: &super::Program, given: &[Given]) -> Result<Vec<NdArray>> {
        let mut inputs = Vec::from_iter(given.iter().map(|it| it.values.clone()));
        let Some(normalizer) = &self.settings.normalizer else {
            return program.run_in_batches(inputs, self.settings.batch_size);
        };
        // A normalizer looks for the channels on axis 1.
        let is_last = |x: &NdArray| {
            let shape = x.shape().iter().copied().map(Some).collect();
            let image = super::form::Form::of_tensor(Some(&shape), self.usual_layout()).image;
            x.rank() == 4 && image.is_some_and(|it| it.layout == crate::cnn::Channels::Last)
        };
        let moved = Vec::from_iter(inputs.iter().map(is_last));
        let turn = |arrays: &[NdArray], from: isize, to: isize| -> Result<Vec<_>> {
            let turn = |(x, &is_moved): (&NdArray, _)| {
                if is_moved { x.move_axis(from, to) } else { Ok(x.clone()) }
            };
            arrays.iter().zip(&moved).map(turn).collect()
        };
        inputs = normalizer
            .transform(&crate::data::MultiDataSet::new(turn(&inputs, -1, 1)?, Vec::new()))?
            .features;
        let results = program.run_in_batches(turn(&inputs, 1, -1)?, self.settings.batch_size)?;
        let revert = |(name, result): (&String, NdArray)| {
            let output = self.output_number(name);
            output.map_or(Ok(result.clone()), |output| normalizer.revert_output(output, &result))
        };
        self.outputs.iter().zip(results).map(revert).collect()
    }
}

//! A normalizer as a part of an exported model.
//!
//! Every normalizer shifts and scales. So reverting a 0 and a 1 tells all that it does, with each of
//! its conventions.

use nd_core::{bail, error};
use nd_onnx::{Graph, Port, Scaling};

use crate::cnn::Channels;
use crate::data::{MultiDataSet, Normalizer};
use crate::model::form::Form;
use crate::model::job::Job;
use crate::model::{Loaded, ModelFormat};
use crate::{DType, NdArray, Result};

impl Job<'_> {
    /// `places` has the port of each input that the normalizer counts, and that of its mask.
    pub(super) fn add_scalings(
        &self,
        graph: &Graph,
        places: &[(usize, Option<usize>)],
        inputs: &mut [Port],
        outputs: &mut [Port],
    ) -> Result<()> {
        let Some(normalizer) = &self.settings.normalizer else { return Ok(()) };
        let shape = |value, name: &str| {
            let unknown = || error!(Shape, "the normalizer needs the rank of {name:?}");
            graph.fact(value).info().shape.ok_or_else(unknown)
        };
        // The normalizer takes all inputs up to the one in question.
        let mut earlier = Vec::new();
        for (index, &(place, mask)) in places.iter().enumerate() {
            let shape = shape(graph.inputs[place], &inputs[place].name)?;
            let revert = |x: &NdArray| last_of(&earlier, x, None, |it| normalizer.revert(it));
            let (probe, mut scaling) = self.probe_input(index, &shape, &revert)?;
            if probe.rank() == 3 && mask.is_some() && heeds_mask(normalizer, &earlier, &probe)? {
                scaling.mask = mask;
            }
            // Indices that a normalizer leaves alone must stay integers.
            let is_changed =
                scaling.origin.any(..)?.item()? || scaling.spread.not_equal(1)?.any(..)?.item()?;
            let dtype = graph.fact(graph.inputs[place]).dtype.filter(|it| !it.is_float());
            let is_dl4j = self.settings.model.format == ModelFormat::Dl4j;
            if let Some(dtype) = dtype.filter(|_| is_changed && !is_dl4j) {
                let name = &inputs[place].name;
                bail!(
                    Value,
                    "the input {name:?} is of {dtype}, which cannot hold normalized values"
                );
            }
            inputs[place].scaling = (is_changed || scaling.mask.is_some()).then_some(scaling);
            earlier.push(probe);
        }
        for ((port, name), &value) in outputs.iter_mut().zip(&self.outputs).zip(&graph.outputs) {
            if let Some(number) = self.output_number(name).filter(|_| normalizer.scales_labels()) {
                let revert = |y: &NdArray| normalizer.revert_output(number, y);
                port.scaling = Some(scaling(&columns(&shape(value, name)?, 1)?, &revert)?);
            }
        }
        Ok(())
    }

    /// Zeros that the normalizer takes for an input of this shape, and what it does to the input.
    fn probe_input(
        &self,
        index: usize,
        shape: &[Option<usize>],
        revert: &dyn Fn(&NdArray) -> Result<NdArray>,
    ) -> Result<(NdArray, Scaling)> {
        let image = self.form_of(index, shape).image.filter(|_| shape.len() == 4);
        // A normalizer looks for the channels on axis 1, and in a graph's run they are moved there.
        let is_last = self.settings.model.format != ModelFormat::Dl4j
            && image.is_some_and(|it| it.layout == Channels::Last);
        let zeros = columns(shape, if is_last { 3 } else { 1 })?;
        if is_last {
            let turned = |x: &NdArray| revert(&x.move_axis(-1, 1)?)?.move_axis(1, -1);
            return Ok((zeros.move_axis(-1, 1)?, scaling(&zeros, &turned)?));
        }
        scaling(&zeros, revert).map(|it| (zeros, it)).or_else(|error| {
            // It was fitted either on images or on their rows.
            let example: Option<Vec<_>> =
                [Some(1)].iter().chain(shape.iter().skip(1)).copied().collect();
            let other = example.as_ref().and_then(|it| self.form_of(index, shape).other(it));
            let (Some(example), Some(other), 0) = (example, other, index) else {
                return Err(error);
            };
            let reshaped = |x: &NdArray| revert(&x.reshape(&other[..])?)?.reshape(x.shape());
            let found =
                scaling(&NdArray::zeros(example, DType::F64)?, &reshaped).map_err(|_| error)?;
            Ok((NdArray::zeros(other, DType::F64)?, found))
        })
    }

    #[allow(unused_variables, reason = "each kind of model needs one of them")]
    fn form_of(&self, index: usize, shape: &[Option<usize>]) -> Form {
        match &self.settings.model.loaded {
            #[cfg(feature = "dl4j")]
            Loaded::Dl4j(model) => Form::of_dl4j(&model.declared()[index]),
            #[cfg(any(feature = "keras", feature = "samediff", feature = "tensorflow"))]
            Loaded::Graph(_) => Form::of_tensor(Some(&shape.to_vec()), self.usual_layout()),
        }
    }
}

/// Zeros of this shape, but with a size of 1 on all other axes than that of the columns.
fn columns(shape: &[Option<usize>], axis: usize) -> Result<NdArray> {
    let axis = axis.min(shape.len().saturating_sub(1));
    let size = |(own, size): (usize, &Option<usize>)| size.filter(|_| own == axis).unwrap_or(1);
    NdArray::zeros(Vec::from_iter(shape.iter().enumerate().map(size)), DType::F64)
}

fn scaling(zeros: &NdArray, revert: &dyn Fn(&NdArray) -> Result<NdArray>) -> Result<Scaling> {
    let origin = revert(zeros)?;
    let spread = revert(&zeros.try_add(1.0)?)?.try_sub(&origin)?;
    Ok(Scaling { origin, spread, mask: None })
}

/// What `work` makes of `x`, as the input after the `earlier` ones.
fn last_of(
    earlier: &[NdArray],
    x: &NdArray,
    mask: Option<NdArray>,
    work: impl Fn(&MultiDataSet) -> Result<MultiDataSet>,
) -> Result<NdArray> {
    let mut data = MultiDataSet::new([earlier, std::slice::from_ref(x)].concat(), Vec::new());
    data.features_masks = [vec![None; earlier.len()], vec![mask]].concat();
    Ok(work(&data)?.features.swap_remove(earlier.len()))
}

/// Whether a masked step becomes 0, which NaN does in no other way.
fn heeds_mask(normalizer: &Normalizer, earlier: &[NdArray], zeros: &NdArray) -> Result<bool> {
    let mask = NdArray::zeros([1, zeros.shape()[2]], DType::F64)?;
    let hidden =
        last_of(earlier, &zeros.try_add(f64::NAN)?, Some(mask), |it| normalizer.transform(it))?;
    hidden.is_finite()?.all(..)?.item()
}

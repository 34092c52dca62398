//! Labels in the form that an output layer is trained on.

use nd_core::{bail, error};
use nd_data::{Batch, Content};
use nd_dl4j::config::Layer;

use crate::cnn::Channels;
use crate::data::MultiDataSet;
use crate::model::FrontEnd;
use crate::model::align::is_one_hot;
use crate::model::job::Job;
use crate::model::sources::{Opened, as_data};
use crate::model::top::last_steps;
use crate::{DType, KeepDims, NdArray, NewAxis, Result, s};

/// A batch with its features and its labels in the shapes that the model takes.
pub(super) fn raw(
    job: &Job,
    source: &Opened,
    outputs: &[(Layer, Vec<usize>)],
    batch: Batch,
) -> Result<MultiDataSet> {
    let mut data = as_data(job.given(source, &batch)?);
    let blame = |error: crate::Error| error.within(batch.files[0].display());
    let FrontEnd { label, labels_from, .. } = job.settings.front_end;
    let needs_labels = outputs.iter().any(|(layer, _)| layer.class != "OCNNOutputLayer");
    if batch.data.labels.is_empty() && needs_labels {
        let advice = format!(
            "give each class a folder, name a table's column with {label}, or add {labels_from}"
        );
        return Err(blame(error!(NotFound, "has no labels; {advice}")));
    }
    (data.labels, data.labels_masks) = (batch.data.labels, batch.data.labels_masks);
    let steps = data.features_masks.first().cloned().flatten();
    for ((labels, mask), (layer, shape)) in
        data.labels.iter_mut().zip(&mut data.labels_masks).zip(outputs)
    {
        let is_last = layer.channels == Channels::Last;
        let first =
            if is_last && labels.rank() > 2 { labels.move_axis(-1, 1)? } else { labels.clone() };
        let mut first = in_columns(first, layer, shape).map_err(blame)?;
        // A hinge takes -1 for no. Saved data sets stay as DL4J would take them.
        let is_hinge = layer.loss().is_some_and(|it| it.ends_with("Hinge"));
        if is_hinge && !source.is_of(Content::DataSets) {
            first = first.equal(0)?.select(-1.0, first.cast(DType::F64)?)?;
        }
        match (first.rank(), shape.len()) {
            (3, 2) => first = last_steps(&first, mask.take().as_ref().or(steps.as_ref()))?,
            // One label for a whole sequence is that of its last step.
            (2, 3) if data.features[0].rank() == 3 && mask.is_none() => {
                let layout = source.form.sequence.or(source.demands.layout);
                let axis = if layout == Some(Channels::Last) { 1 } else { 2 };
                let shape = [first.shape()[0], first.shape()[1], data.features[0].shape()[axis]];
                first = first.slice(s![.., .., NewAxis])?.broadcast_to(shape)?;
                *mask = Some(only_last_steps(steps.as_ref(), [shape[0], shape[2]])?);
            }
            _ => {}
        }
        *labels = if is_last && first.rank() > 2 { first.move_axis(1, -1)? } else { first };
    }
    Ok(data)
}

/// Classes as the layer's loss takes them: as their numbers, one-hot, or as one column for two.
fn in_columns(labels: NdArray, layer: &Layer, output: &[usize]) -> Result<NdArray> {
    let labels = if labels.rank() == 1 { labels.expand_dims(1)? } else { labels };
    let (Some(&own), Some(&columns)) = (labels.shape().get(1), output.get(1)) else {
        return Ok(labels);
    };
    Ok(match (layer.loss(), own, columns) {
        (Some("SparseMCXENT"), 2.., _) if is_one_hot(&labels)? => labels.argmax(KeepDims(1))?,
        (Some("MCXENT" | "NegativeLogLikelihood" | "Hinge" | "SquaredHinge"), 1, 2..) => {
            let mut shape = vec![1; labels.rank()];
            shape[1] = columns;
            let one_hot =
                labels.equal(NdArray::arange(0, columns as u64, 1, DType::I64)?.reshape(shape)?)?;
            if !one_hot.any(1)?.all(..)?.item::<bool>()? {
                bail!(Value, "a label is none of the classes 0 to {}", columns - 1);
            }
            one_hot.cast(DType::F32)?
        }
        (_, 2, 1) if is_one_hot(&labels)? => labels.slice(s![.., 1..])?,
        _ => labels,
    })
}

/// A mask that keeps the last step of each sequence. `steps` masks their padding.
fn only_last_steps(steps: Option<&NdArray>, shape: [usize; 2]) -> Result<NdArray> {
    let steps = steps.map_or_else(|| NdArray::ones(shape, DType::F32), |it| Ok(it.clone()))?;
    let numbers =
        steps.not_equal(0)?.select(NdArray::arange(1, shape[1] as u64 + 1, 1, DType::I64)?, 0)?;
    numbers.equal(numbers.max(KeepDims(1))?.maximum(1)?)?.cast(DType::F32)
}

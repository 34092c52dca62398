//! Preprocessors. One class may be several of ours.

use nd_core::{Result, bail};
use nd_ops::cnn::Channels;

use super::Class;
use super::layer::channels;
use crate::config::json::Json;
use crate::config::{Field, Preprocessor, Settings};

pub(super) fn list(json: Option<&Json>) -> Result<Vec<Preprocessor>> {
    let Some(json) = json else { return Ok(Vec::new()) };
    let class = Class::parse(json)?;
    steps(&class).map_err(|error| error.within(class.name))
}

fn steps(&Class { name, full_name, fields }: &Class) -> Result<Vec<Preprocessor>> {
    use Preprocessor::*;
    let first = || image(fields, Channels::First);
    // The wrapper keys of the older dialect are these names in another case.
    let name = name.to_ascii_lowercase();
    Ok(match name.trim_end_matches("preprocessor") {
        "cnntofeedforward" | "cnn3dtofeedforward" => {
            vec![Flatten { shape: image(fields, channels(fields)?)? }]
        }
        "tensorflowcnntofeedforward" => {
            vec![FlattenChannelsLast { shape: first().unwrap_or(vec![0; 3]) }]
        }
        "feedforwardtocnn" => vec![Unflatten { shape: first()? }],
        "feedforwardtocnn3d" => vec![Unflatten { shape: image(fields, channels(fields)?)? }],
        "rnntofeedforward" => vec![StepsToRows { channels: channels(fields)? }],
        "feedforwardtornn" => vec![RowsToSteps { channels: channels(fields)? }],
        "cnntornn" => {
            vec![Flatten { shape: first()? }, RowsToSteps { channels: channels(fields)? }]
        }
        "rnntocnn" => {
            vec![StepsToRows { channels: channels(fields)? }, Unflatten { shape: first()? }]
        }
        "composableinput" => {
            let parts = fields.need::<Vec<_>>("inputPreProcessors")?.into_iter();
            parts.map(|part| list(Some(part))).collect::<Result<Vec<_>>>()?.concat()
        }
        "kerasflattenrnn" => vec![Flatten { shape: vec![0, 0] }],
        "permute" => vec![Permute { axes: fields.need("permutationIndices")? }],
        "reshape" if fields.has("targetShape") => vec![Reshape { shape: example_shape(fields)? }],
        "reshape" if let Some([_, shape @ ..]) = fields.sizes("toShape")?.as_deref() => {
            vec![Unflatten { shape: shape.into() }]
        }
        "zeromean" | "zeromeanpre" => vec![ZeroMean],
        "unitvariance" | "unitvarianceprocessor" => vec![UnitVariance],
        "zeromeanandunitvariance" => vec![ZeroMean, UnitVariance],
        _ => vec![Unknown(full_name.into())],
    })
}

fn image(fields: &Settings, channels: Channels) -> Result<Vec<usize>> {
    let mut shape: Vec<usize> = fields.size("inputDepth")?.into_iter().collect();
    shape.extend([fields.need::<usize>("inputHeight")?, fields.need("inputWidth")?]);
    let axis = if channels == Channels::First { 0 } else { shape.len() };
    shape.insert(axis, fields.need("numChannels")?);
    Ok(shape)
}

fn example_shape(fields: &Settings) -> Result<Vec<usize>> {
    let has_batch = fields.flag("hasMiniBatchDimension")? == Some(true);
    match fields.need::<Vec<&Json>>("targetShape")?.get(usize::from(has_batch)..) {
        Some(sizes) => sizes.iter().map(|size| usize::parse(size)).collect(),
        None => bail!(Format, "targetShape is empty"),
    }
}

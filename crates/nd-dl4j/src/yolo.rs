//! From the result of a `Yolo2OutputLayer` to boxes.
//!
//! ```
//! # use {nd_dl4j::{Model, yolo}, nd_ops::NdArray};
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/models"))?;
//! # let zip = nd_io::zip::Archive::open("beta6.zip")?.bytes("yolo-boxes.zip")?;
//! # let model = Model::new(nd_dl4j::Loader::new().saved_from_bytes(&zip[..])?)?;
//! # let images = NdArray::from(nd_io::Reader::new(&zip[..]).entry("test/input_0")?);
//! let grid = model.output(images)?;
//! let last = &model.config().nodes.last().unwrap().layer;
//! for found in yolo::suppress(yolo::decode(last, &grid, 0.5)?, 0.4) {
//!     println!("class {} at {:?}", found.class, found.center);
//! }
//! # Ok::<(), nd_core::Error>(())
//! ```

use std::fmt::Debug;

use nd_core::{DType, Result, bail};
use nd_ops::NdArray;
use nd_ops::cnn::Channels;

use crate::config::{Kind, Layer};

/// The entries of a box before its classes: x, y, width, height and confidence.
pub(crate) const BOX_LEN: usize = 5;

/// An object in an image. Lengths are in cells of the output's grid.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[doc(alias = "DetectedObject")]
pub struct Detection {
    /// The image's index in the batch.
    pub example: usize,
    /// x and y, from the top left corner.
    pub center: [f64; 2],
    /// The width and the height.
    pub size: [f64; 2],
    /// How sure the model is that there is an object.
    pub confidence: f64,
    /// The most probable class.
    pub class: usize,
    /// The probability of each class.
    pub probabilities: Vec<f64>,
}

impl Detection {
    /// The area that two boxes share, divided by the area that they cover.
    #[doc(alias = "iou")]
    pub fn overlap(&self, other: &Self) -> f64 {
        let shared_along = |axis: usize| {
            let edge = |of: &Self, side: f64| of.center[axis] + side * of.size[axis] / 2.0;
            (edge(self, 1.0).min(edge(other, 1.0)) - edge(self, -1.0).max(edge(other, -1.0)))
                .max(0.0)
        };
        let shared = shared_along(0) * shared_along(1);
        shared / (self.size[0] * self.size[1] + other.size[0] * other.size[1] - shared)
    }
}

/// The entries of each of so many `boxes`, in a grid of this `shape` that is `depth` deep.
pub(crate) fn entry_count(depth: usize, boxes: usize, shape: &[impl Debug]) -> Result<usize> {
    if !depth.is_multiple_of(boxes) || depth <= boxes.saturating_mul(BOX_LEN) {
        bail!(
            Shape,
            "expected images with {boxes} times (5 + classes) channels, but got {shape:?}"
        );
    }
    Ok(depth / boxes)
}

/// A view of a grid as `[batch, height, width, boxes, entries]`.
fn boxes_of(grid: &NdArray, boxes: usize, channels: Channels) -> Result<NdArray> {
    let last = match channels {
        Channels::First if grid.rank() == 4 => grid.move_axis(1, -1)?,
        _ => grid.clone(),
    };
    let depth = if let &[_, _, _, depth] = last.shape() { depth } else { 0 };
    let entries = entry_count(depth, boxes, grid.shape())?;
    last.reshape([&last.shape()[..3], &[boxes, entries]].concat())
}

/// The boxes in the result of `layer` whose confidence is at least `threshold`, in DL4J's order: by
/// example, then column, row and prior.
///
/// # Errors
/// If the layer is no `Yolo2OutputLayer`, or the shape is not that of its result.
#[doc(alias = "getPredictedObjects")]
pub fn decode(layer: &Layer, output: &NdArray, threshold: f64) -> Result<Vec<Detection>> {
    let Kind::Yolo2Output { priors } = &layer.thawed().kind else {
        bail!(Value, "a {} gives no boxes", layer.class);
    };
    let boxes = boxes_of(output, priors.len(), layer.channels)?.swap_axes(1, 2)?;
    let (width, height, len) = (boxes.shape()[1], boxes.shape()[2], boxes.shape()[4]);
    let values = boxes.cast(DType::F64)?.to_vec::<f64>()?;
    let confident = values.chunks(len).enumerate().filter(|(_, entries)| entries[4] >= threshold);
    let detection = |(index, entries): (usize, &[f64])| {
        let (cell, probabilities) = (index / priors.len(), &entries[BOX_LEN..]);
        let better = |best: usize, class: usize| {
            if probabilities[class] > probabilities[best] { class } else { best }
        };
        Detection {
            example: cell / height / width,
            center: [
                entries[0] + (cell / height % width) as f64,
                entries[1] + (cell % height) as f64,
            ],
            size: [entries[2], entries[3]],
            confidence: entries[4],
            class: (0..probabilities.len()).fold(0, better),
            probabilities: probabilities.into(),
        }
    };
    Ok(confident.map(detection).collect())
}

/// Drops each box that [overlaps](Detection::overlap) a more confident one of its class and image
/// by more than `most_overlap`.
///
/// As in DL4J, the boxes are judged in their order, and one that has been dropped drops no other.
/// DL4J also lets the boxes of one image drop those of another; this does not.
#[doc(alias = "nms")]
pub fn suppress(detections: Vec<Detection>, most_overlap: f64) -> Vec<Detection> {
    let mut is_kept = vec![true; detections.len()];
    for (index, own) in detections.iter().enumerate() {
        let beats = |other: &Detection| {
            (other.example, other.class) == (own.example, own.class)
                && other.confidence > own.confidence
                && other.overlap(own) > most_overlap
        };
        is_kept[index] =
            !detections.iter().zip(&is_kept).any(|(other, &kept)| kept && beats(other));
    }
    detections.into_iter().zip(is_kept).filter_map(|(found, kept)| kept.then_some(found)).collect()
}

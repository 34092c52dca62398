//! The one form in which both kinds of data set are worked on.

use std::ops::Range;

use nd_core::{DType, Result, bail, error, s};

use crate::{NdArray, PadMode};

/// A [`DataSet`](super::DataSet) or a [`MultiDataSet`](super::MultiDataSet).
pub trait Examples: sealed::Convert + Clone {}

pub(super) use sealed::{Convert, Part, Parts};

mod sealed {
    use super::{NdArray, Result};

    /// An input or output, with its mask.
    #[derive(Clone, Debug)]
    pub struct Part {
        pub array: NdArray,
        pub mask: Option<NdArray>,
    }

    /// The features and the labels, and any names of the labels.
    #[derive(Clone, Debug)]
    pub struct Parts(pub [Vec<Part>; 2], pub Option<NdArray>);

    pub trait Convert: Sized {
        const IS_MULTI: bool;

        fn to_parts(&self) -> Result<Parts>;

        /// Given parts that are laid out like some of its own.
        fn from_parts(parts: Parts) -> Self;
    }
}

impl Parts {
    /// The number of examples, which every array must have along axis 0.
    pub(super) fn count(&self) -> Result<usize> {
        let parts = self.0.iter().flatten();
        let mut shapes =
            parts.flat_map(|part| [&part.array].into_iter().chain(&part.mask)).map(NdArray::shape);
        let Some(first @ &[count, ..]) = shapes.next() else {
            bail!(Shape, "a data set needs an array with examples along axis 0");
        };
        match shapes.find(|shape| shape.first() != Some(&count)) {
            Some(other) => {
                bail!(Shape, "arrays of {first:?} and {other:?} differ in their examples")
            }
            None => Ok(count),
        }
    }

    pub(super) fn range(&self, range: Range<usize>) -> Result<Self> {
        let count = self.count()?;
        if range.start > range.end || range.end > count {
            bail!(Index, "{range:?} is out of range for {count} examples");
        }
        self.map(|x| x.slice(s![range.clone()]))
    }

    /// `change` of every array and mask.
    pub(super) fn map(&self, change: impl Fn(&NdArray) -> Result<NdArray>) -> Result<Self> {
        let part = |Part { array, mask }: &Part| {
            Ok(Part { array: change(array)?, mask: mask.as_ref().map(&change).transpose()? })
        };
        let side = |side: &[Part]| side.iter().map(part).collect::<Result<_>>();
        Ok(Self([side(&self.0[0])?, side(&self.0[1])?], self.1.clone()))
    }

    pub(super) fn merge(all: &[Self]) -> Result<Self> {
        let first = all.first().ok_or_else(|| error!(Shape, "there is no data set"))?;
        let sizes = |parts: &Self| parts.0.each_ref().map(Vec::len);
        for parts in all {
            parts.count()?;
            if sizes(parts) != sizes(first) {
                let ([a, b], [c, d]) = (sizes(first), sizes(parts));
                bail!(
                    Shape,
                    "one set has {a} features and {b} labels arrays, and another {c} and {d}"
                );
            }
        }
        let mut names = all.iter().filter_map(|parts| parts.1.as_ref());
        let first_names = names.next();
        // Sets whose classes have other names still join, as they do in ND4J.
        let names = first_names.filter(|first| names.all(|other| other == *first)).cloned();
        let side = |side: usize| {
            let merged = |i| merge(&all.iter().map(|parts| &parts.0[side][i]).collect::<Vec<_>>());
            (0..first.0[side].len()).map(merged).collect::<Result<_>>()
        };
        Ok(Self([side(0)?, side(1)?], names))
    }
}

fn merge(parts: &[&Part]) -> Result<Part> {
    let steps = |part: &Part| (part.array.rank() == 3).then(|| part.array.shape()[2]);
    let longest = parts.iter().filter_map(|part| steps(part)).max();
    let missing = |part: &Part| steps(part).zip(longest).map_or(0, |(own, most)| most - own);
    let lengthened = |x: &NdArray, part: &Part| match missing(part) {
        0 => Ok(x.clone()),
        count => x.pad_axis((0, count), PadMode::constant(0), -1),
    };
    let arrays = parts.iter().map(|part| lengthened(&part.array, part));
    let array = NdArray::concat(arrays.collect::<Result<Vec<_>>>()?, 0)?;

    let (mut shape, dtype) = match parts.iter().find_map(|part| part.mask.as_ref()) {
        Some(mask) => (mask.shape().to_vec(), mask.dtype()),
        None if parts.iter().all(|part| missing(part) == 0) => {
            return Ok(Part { array, mask: None });
        }
        None if array.dtype().is_float() => (vec![0; 2], array.dtype()),
        None => (vec![0; 2], DType::F32),
    };
    let masks = parts.iter().map(|part| match &part.mask {
        Some(mask) => lengthened(mask, part),
        None => {
            shape[0] = part.array.shape()[0];
            if let (Some(steps), [_, .., last]) = (steps(part), &mut shape[..]) {
                *last = steps;
            }
            lengthened(&part.array.device().ones(&shape, dtype)?, part)
        }
    });
    Ok(Part { array, mask: Some(NdArray::concat(masks.collect::<Result<Vec<_>>>()?, 0)?) })
}

/// The float that holds the array's values while they are scaled: halves need the digits of `f32`,
/// and wide integers, such as timestamps, those of `f64`.
pub(super) fn scaled_as(x: &NdArray) -> DType {
    x.dtype().as_float().computed_as()
}

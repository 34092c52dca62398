//! Applying normalizers, by the conventions of ND4J 1.0.0-M2.1.

use std::path::Path;

use nd_buffer::HostArray;
use nd_core::{DType, NewAxis, Result, bail, error, s};
use nd_io::normalizer::{Extremes, HostNormalizer, Interval, Moments, Stats, Strategy};
use nd_io::{Format, Reader, Writer};

use super::Examples;
use super::examples::{Part, Parts, scaled_as};
use crate::NdArray;
use crate::debug::op;

/// ND4J's floor for a deviation or a range.
pub(super) const LEAST_SPREAD: f64 = 1e-5;
pub(super) const SIDES: [&str; 2] = ["input", "output"];

/// Scales features, and perhaps labels, by statistics that apply along axis 1. Start from
/// [`standardize`](Self::standardize), [`min_max`](Self::min_max) or [`load`](Self::load).
///
/// Floats keep their dtype. Integers of 32 or 64 bits give `f64`, and other arrays `f32`. The masked
/// steps of a time series are left out of fitting, and come out as 0.
#[derive(Clone, Debug, PartialEq)]
#[doc(alias = "DataNormalization", alias = "MultiDataNormalization")]
pub struct Normalizer(Kind);

#[derive(Clone, Debug, PartialEq)]
enum Kind {
    Saved(Box<HostNormalizer>),
    Vgg16,
}

const VGG16_MEANS: [f64; 3] = [103.939, 116.779, 123.68];

/// What is done to one array.
enum Scaling<'a> {
    Standardize(&'a Moments),
    MinMax(&'a Extremes, Interval),
    Image(f64, Interval),
    Vgg16,
}

#[derive(Clone, Copy)]
enum Direction {
    Transform,
    Revert,
}

impl Normalizer {
    /// Maps pixels of so many `bits` onto `low..high`. It needs no fitting, and leaves labels alone.
    /// With 0 bits or an empty range, applying it is an error.
    #[doc(alias = "ImagePreProcessingScaler")]
    pub fn image(low: f64, high: f64, bits: u8) -> Self {
        HostNormalizer::Image {
            range: Interval { low, high },
            max_pixel: f64::from(bits).exp2() - 1.0,
        }
        .into()
    }

    /// Subtracts ImageNet's means from the blue, green and red channels, which must be in that
    /// order. ND4J before 1.0.0-beta3 took them as red, green and blue. It cannot be saved.
    #[doc(alias = "VGG16ImagePreProcessor")]
    pub fn vgg16() -> Self {
        Self(Kind::Vgg16)
    }

    /// One that does the same and can be saved, which for VGG16's is a standardizer.
    #[doc(hidden)]
    pub fn savable(&self) -> Result<Self> {
        let Kind::Vgg16 = self.0 else { return Ok(self.clone()) };
        let mean = NdArray::from(VGG16_MEANS.to_vec()).cast(DType::F32)?.reshape([1, 3])?;
        let features = Moments { std: mean.ones_like()?.into(), mean: mean.into() };
        Ok(HostNormalizer::Standardize { features, labels: None }.into())
    }

    /// Reads a file of ND4J's `NormalizerSerializer`, or the normalizer in a model zip.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Reader::open(path)?.normalizer().map(Self::from)
    }

    /// Writes a file for ND4J's `NormalizerSerializer`, whole or not at all, under any extension.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let saved =
            self.statistics().ok_or_else(|| error!(Unsupported, "ND4J has no file for VGG16"))?;
        Writer::create(path).format(Format::Normalizer).normalizer(saved)
    }

    /// The settings and statistics as they are saved. [`vgg16`](Self::vgg16) has none.
    pub fn statistics(&self) -> Option<&HostNormalizer> {
        match &self.0 {
            Kind::Saved(saved) => Some(saved),
            Kind::Vgg16 => None,
        }
    }

    /// A normalized copy. What it was not fitted on stays as it is.
    #[doc(alias = "preProcess")]
    pub fn transform<D: Examples>(&self, data: &D) -> Result<D> {
        self.apply_to_all(Direction::Transform, data)
    }

    /// Undoes [`transform`](Self::transform).
    pub fn revert<D: Examples>(&self, data: &D) -> Result<D> {
        self.apply_to_all(Direction::Revert, data)
    }

    /// As [`transform`](Self::transform), for the first or only input.
    pub fn transform_features(&self, features: &NdArray) -> Result<NdArray> {
        self.apply(Direction::Transform, (0, 0), features, None)
    }

    /// As [`revert`](Self::revert), for the first or only input.
    pub fn revert_features(&self, features: &NdArray) -> Result<NdArray> {
        self.apply(Direction::Revert, (0, 0), features, None)
    }

    /// As [`transform`](Self::transform), for the first or only output.
    pub fn transform_labels(&self, labels: &NdArray) -> Result<NdArray> {
        self.apply(Direction::Transform, (1, 0), labels, None)
    }

    /// As [`revert`](Self::revert), for the first or only output, such as a model's predictions.
    pub fn revert_labels(&self, labels: &NdArray) -> Result<NdArray> {
        self.apply(Direction::Revert, (1, 0), labels, None)
    }

    /// As [`revert_labels`](Self::revert_labels), for the output of this number.
    #[doc(hidden)]
    pub fn revert_output(&self, index: usize, output: &NdArray) -> Result<NdArray> {
        // A price that was scaled down for a model of halves does not fit them once it is reverted.
        let widens = output.dtype().size() < 4 && self.scaling(1, index)?.is_some();
        let output = if widens { output.cast(DType::F32)? } else { output.clone() };
        self.apply(Direction::Revert, (1, index), &output, None)
    }

    /// Whether it was fitted on any labels.
    #[doc(hidden)]
    pub fn scales_labels(&self) -> bool {
        match self.statistics() {
            Some(HostNormalizer::MultiHybrid { labels, .. }) => !labels.stats.is_empty(),
            _ => matches!(self.scaling(1, 0), Ok(Some(_))),
        }
    }

    fn apply_to_all<D: Examples>(&self, direction: Direction, data: &D) -> Result<D> {
        let Parts(mut sides, names) = data.to_parts()?;
        for (side, parts) in sides.iter_mut().enumerate() {
            for (index, Part { array, mask }) in parts.iter_mut().enumerate() {
                *array = self.apply(direction, (side, index), array, mask.as_ref())?;
            }
        }
        Ok(D::from_parts(Parts(sides, names)))
    }

    fn apply(
        &self,
        direction: Direction,
        (side, index): (usize, usize),
        x: &NdArray,
        mask: Option<&NdArray>,
    ) -> Result<NdArray> {
        op("normalize", &[x], || {
            let scaling = self.scaling(side, index);
            let result = scaling
                .and_then(|scaling| scaling.map_or(Ok(x.clone()), |s| s.apply(direction, x, mask)));
            result.map_err(|error| error.within(format_args!("{} {index}", SIDES[side])))
        })
    }

    fn scaling(&self, side: usize, index: usize) -> Result<Option<Scaling<'_>>> {
        fn pick<S>(sides: [Option<&[S]>; 2], side: usize, index: usize) -> Result<Option<&S>> {
            sides[side].map(|all| all.get(index).ok_or_else(not_fitted)).transpose()
        }
        fn lone<'a, S>(features: &'a S, labels: &'a Option<S>) -> [Option<&'a [S]>; 2] {
            [Some(features), labels.as_ref()].map(|stats| stats.map(std::slice::from_ref))
        }
        let Kind::Saved(saved) = &self.0 else { return Ok((side == 0).then_some(Scaling::Vgg16)) };
        Ok(match &**saved {
            HostNormalizer::Standardize { features, labels } => {
                pick(lone(features, labels), side, index)?.map(Scaling::Standardize)
            }
            HostNormalizer::MultiStandardize { features, labels } => {
                pick([Some(features), labels.as_deref()], side, index)?.map(Scaling::Standardize)
            }
            HostNormalizer::MinMax { range, features, labels } => {
                pick(lone(features, labels), side, index)?
                    .map(|stats| Scaling::MinMax(stats, *range))
            }
            HostNormalizer::MultiMinMax { range, features, labels } => {
                pick([Some(features), labels.as_deref()], side, index)?
                    .map(|s| Scaling::MinMax(s, *range))
            }
            HostNormalizer::Image { range, max_pixel } => {
                (side == 0).then_some(Scaling::Image(*max_pixel, *range))
            }
            HostNormalizer::MultiHybrid { features, labels } => {
                let side = [features, labels][side];
                match (side.strategies.get(&index).copied().or(side.global), side.stats.get(&index))
                {
                    (None, _) => None,
                    (Some(Strategy::Standardize), Some(Stats::Moments(s))) => {
                        Some(Scaling::Standardize(s))
                    }
                    (Some(Strategy::MinMax(range)), Some(Stats::Extremes(s))) => {
                        Some(Scaling::MinMax(s, range))
                    }
                    _ => return Err(not_fitted()),
                }
            }
            other => bail!(Unsupported, "a {} normalizer cannot be applied", other.kind()),
        })
    }
}

fn not_fitted() -> nd_core::Error {
    error!(NotFound, "the normalizer has no statistics for it")
}

impl From<HostNormalizer> for Normalizer {
    fn from(saved: HostNormalizer) -> Self {
        Self(Kind::Saved(Box::new(saved)))
    }
}

impl Scaling<'_> {
    fn apply(&self, direction: Direction, x: &NdArray, mask: Option<&NdArray>) -> Result<NdArray> {
        let stored = |stats: &HostArray| NdArray(stats.clone());
        let (origin, spread, range) = match *self {
            Self::Standardize(Moments { mean, std }) => {
                (stored(mean), stored(std).less_equal(LEAST_SPREAD)?.select(1, stored(std))?, None)
            }
            Self::MinMax(Extremes { min, max }, range) => {
                // Beside a large minimum, the widening of a range can be lost to rounding.
                let spread = widened(&stored(min), &stored(max))?.try_sub(stored(min))?;
                (stored(min), spread.equal(0)?.select(LEAST_SPREAD, &spread)?, Some(range))
            }
            Self::Image(max_pixel, range) => {
                if !(max_pixel > 0.0 && max_pixel <= f32::MAX.into()) {
                    bail!(Value, "the greatest pixel value cannot be {max_pixel:?}");
                }
                (NdArray::scalar(0.0), NdArray::scalar(max_pixel), Some(range))
            }
            Self::Vgg16 => (VGG16_MEANS.to_vec().into(), NdArray::scalar(1.0), None),
        };
        if let Some(range) = range {
            check_range(range)?;
        }
        let dtype = scaled_as(x);
        let [origin, spread] = [origin, spread].map(|stats| along_columns(&stats, x, dtype));
        let (origin, spread, wide) = (origin?, spread?, x.lazy() * NdArray::ones([], dtype)?);
        let result = match (direction, range) {
            (Direction::Transform, None) => (wide - origin) / spread,
            (Direction::Revert, None) => wide * spread + origin,
            (Direction::Transform, Some(Interval { low, high })) => {
                (wide - origin) / spread * (high - low) + low
            }
            (Direction::Revert, Some(Interval { low, high })) => {
                (wide - low) / (high - low) * spread + origin
            }
        };
        match steps_mask(x, mask)? {
            Some(mask) if matches!(self, Self::Standardize(_) | Self::MinMax(..)) => {
                // Padding may be NaN, which no product turns into 0.
                let mask = mask.slice(s![.., NewAxis])?;
                mask.equal(0)?.select(0, (result * &mask).eval()?)?
            }
            _ => result.eval()?,
        }
        .cast(x.dtype().as_float())
    }
}

/// A range may run downwards, which inverts the values.
pub(super) fn check_range(Interval { low, high }: Interval) -> Result<()> {
    if low == high || !(high - low).is_finite() {
        bail!(Value, "the range from {low:?} to {high:?} is empty or not finite");
    }
    Ok(())
}

/// `max`, raised where it is less than [`LEAST_SPREAD`] above `min`.
pub(super) fn widened(min: &NdArray, max: &NdArray) -> Result<NdArray> {
    (max + (LEAST_SPREAD - (max.lazy() - min)).maximum(0)).eval()
}

/// The mask, if `x` is a time series. As in ND4J, that of any other array plays no part.
pub(super) fn steps_mask<'a>(
    x: &NdArray,
    mask: Option<&'a NdArray>,
) -> Result<Option<&'a NdArray>> {
    match (x.shape(), mask) {
        (&[examples, _, steps], Some(mask)) if mask.shape() == [examples, steps] => Ok(Some(mask)),
        ([_, _, _], Some(mask)) => {
            bail!(
                Shape,
                "a mask of {:?} does not match the time series {:?}",
                mask.shape(),
                x.shape()
            )
        }
        _ => Ok(None),
    }
}

/// Shapes statistics to broadcast along axis 1 of `x`, or along a vector.
fn along_columns(stats: &NdArray, x: &NdArray, dtype: DType) -> Result<NdArray> {
    if stats.rank() == 0 {
        return stats.cast(dtype);
    }
    let columns = &x.shape()[usize::from(x.rank() > 1)..];
    if columns.first() != Some(&stats.len()) {
        bail!(
            Shape,
            "the normalizer has {} columns, which do not match {:?}",
            stats.len(),
            x.shape()
        );
    }
    let mut shape = vec![1; columns.len()];
    shape[0] = stats.len();
    stats.reshape(shape)?.cast(dtype)?.to(x.device())
}

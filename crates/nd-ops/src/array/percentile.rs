//! The median and percentiles.

use nd_core::internal::AxisSet;
use nd_core::{Axes, DType, Result, bail, s};

use super::along_axis::reserved;
use crate::math::real_op;
use crate::{Expr, NdArray};

/// Where the percentile `p` lies among `n` sorted values, counted from 0. Between two of them it is
/// interpolated linearly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Percentile {
    /// At `p (n - 1) / 100`, as in NumPy and spreadsheets.
    Inclusive,
    /// At `p (n + 1) / 100 - 1`, but not beyond the ends, as in ND4J. It is NumPy's `weibull`.
    Exclusive,
}

impl Percentile {
    fn place(self, p: f64, count: usize) -> f64 {
        let last = count.saturating_sub(1) as f64;
        match self {
            Self::Inclusive => p * last / 100.0,
            Self::Exclusive => (p * (last + 2.0) / 100.0 - 1.0).clamp(0.0, last),
        }
    }
}

/// # Median and percentiles
///
/// Axes and dtypes are as for the [mean](Self::mean). With a NaN among the values, or with no
/// values, the result is NaN. Those whose names start with `nan` skip NaN instead.
///
/// ```
/// # use nd_ops::{Percentile, array};
/// let x = array![4, 1, 3, 2];
/// assert_eq!(x.median(..)?.item::<f64>()?, 2.5);
/// assert_eq!(x.percentile(25.0, Percentile::Inclusive, ..)?.item::<f64>()?, 1.75);
/// assert_eq!(x.percentile(25.0, Percentile::Exclusive, ..)?.item::<f64>()?, 1.25);
/// assert_eq!(x.percentiles(&[25.0, 75.0], Percentile::Inclusive, 0)?, array![1.75, 3.25]);
/// assert_eq!(array![1.0, f64::NAN, 2.0].nanmedian(0)?.item::<f64>()?, 1.5);
/// # Ok::<(), nd_core::Error>(())
/// ```
impl NdArray {
    /// The middle value, or the mean of the middle two.
    #[doc(alias = "medianNumber")]
    pub fn median(&self, axes: impl Axes) -> Result<Self> {
        self.ranked("median", &[50.0], Percentile::Inclusive, Nan::Wins, axes)?.squeeze(0)
    }

    /// The value below which `p` percent of them lie. For NumPy's `quantile(q)`, `p` is `100 * q`.
    ///
    /// # Errors
    /// Also if `p` is not from 0 to 100.
    #[doc(alias("quantile", "percentileNumber"))]
    pub fn percentile(&self, p: f64, rule: Percentile, axes: impl Axes) -> Result<Self> {
        self.ranked("percentile", &[p], rule, Nan::Wins, axes)?.squeeze(0)
    }

    /// The [`percentile`](Self::percentile) for each of `ps`, along a new first axis. The values are
    /// sorted only once.
    pub fn percentiles(&self, ps: &[f64], rule: Percentile, axes: impl Axes) -> Result<Self> {
        self.ranked("percentiles", ps, rule, Nan::Wins, axes)
    }

    /// The [`median`](Self::median) of what is not NaN.
    pub fn nanmedian(&self, axes: impl Axes) -> Result<Self> {
        self.ranked("nanmedian", &[50.0], Percentile::Inclusive, Nan::Skipped, axes)?.squeeze(0)
    }

    /// The [`percentile`](Self::percentile) of what is not NaN. `p` runs from 0 to 100 here too.
    #[doc(alias = "nanquantile")]
    pub fn nanpercentile(&self, p: f64, rule: Percentile, axes: impl Axes) -> Result<Self> {
        self.ranked("nanpercentile", &[p], rule, Nan::Skipped, axes)?.squeeze(0)
    }

    /// The [`percentiles`](Self::percentiles) of what is not NaN.
    pub fn nanpercentiles(&self, ps: &[f64], rule: Percentile, axes: impl Axes) -> Result<Self> {
        self.ranked("nanpercentiles", ps, rule, Nan::Skipped, axes)
    }

    fn ranked(
        &self,
        name: &str,
        ps: &[f64],
        rule: Percentile,
        nan: Nan,
        axes: impl Axes,
    ) -> Result<Self> {
        real_op(name, [self], axes, |[x], axes| percentiles(&x, ps, rule, nan, axes))
    }
}

/// What a NaN among the values does.
#[derive(Clone, Copy, PartialEq)]
enum Nan {
    Wins,
    Skipped,
}

fn percentiles(
    x: &NdArray,
    ps: &[f64],
    rule: Percentile,
    nan: Nan,
    axes: AxisSet,
) -> Result<NdArray> {
    if let Some(p) = ps.iter().find(|p| !(0.0..=100.0).contains(*p)) {
        bail!(Value, "{p} is not from 0 to 100");
    }
    let shape = [&[ps.len()], &*axes.reduced_shape(x.shape())].concat();
    if x.is_empty() || ps.is_empty() {
        return x.device().full(shape, f64::NAN, x.dtype());
    }
    let count = axes.reduced_count(x.shape());
    let mut order: Vec<_> = (0..x.rank()).collect();
    order.sort_by_key(|&axis| axes.contains(axis));
    // Each row has the values of one result, with its NaNs last.
    let sorted = x.permute(order)?.reshape([x.len() / count, count])?.sort(1)?;
    let greatest = sorted.slice(s![.., -1])?;
    let has_nan = greatest.is_nan()?;

    let results = if nan == Nan::Skipped && has_nan.any(..)?.item()? {
        let counts = sorted.is_nan()?.try_not()?.sum(1)?.into_vec::<usize>()?;
        let mut places = reserved(counts.len().saturating_mul(ps.len()))?;
        places.extend(counts.iter().flat_map(|&n| ps.iter().map(move |&p| rule.place(p, n))));
        let places = NdArray::from_vec(places, [counts.len(), ps.len()])?.to(x.device())?;
        let (low, high) = (places.floor()?, places.ceil()?);
        let at = |places: &NdArray| sorted.take_along(&places.cast(DType::I64)?, 1);
        let weight = places.try_sub(&low)?;
        let weights = [(1.0 - weight.lazy()).eval()?.cast(x.dtype())?, weight.cast(x.dtype())?];
        between([at(&low)?, at(&high)?], weights.map(Expr::from))?.transpose()
    } else {
        let of_one = |&p: &f64| {
            let place = rule.place(p, count);
            let at = |place: f64| sorted.slice(s![.., place as usize]);
            let weights = [1.0 - place.fract(), place.fract()].map(Expr::from);
            has_nan.select(&greatest, between([at(place.floor())?, at(place.ceil())?], weights)?)
        };
        match ps {
            [p] => of_one(p)?,
            _ => NdArray::stack(ps.iter().map(of_one).collect::<Result<Vec<_>>>()?, 0)?,
        }
    };
    results.reshape(shape)
}

/// Weighting each end cannot overflow, and equal ends are exact even when infinite.
fn between([low, high]: [NdArray; 2], [of_low, of_high]: [Expr; 2]) -> Result<NdArray> {
    low.equal(&high)?.select(&low, (low.lazy() * of_low + high.lazy() * of_high).eval()?)
}

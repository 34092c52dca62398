//! The median and percentiles.

use nd_core::{Axes, Ellipsis, Result, bail, s};

use crate::NdArray;
use crate::math::real_op;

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

/// # Median and percentiles
///
/// Axes and dtypes are as for the [mean](Self::mean). With a NaN among the values, or with no
/// values, the result is NaN.
///
/// ```
/// # use nd_ops::{Percentile, array};
/// let x = array![4, 1, 3, 2];
/// assert_eq!(x.median(..)?.item::<f64>()?, 2.5);
/// assert_eq!(x.percentile(25.0, Percentile::Inclusive, ..)?.item::<f64>()?, 1.75);
/// assert_eq!(x.percentile(25.0, Percentile::Exclusive, ..)?.item::<f64>()?, 1.25);
/// # Ok::<(), nd_core::Error>(())
/// ```
impl NdArray {
    /// The middle value, or the mean of the middle two.
    #[doc(alias = "medianNumber")]
    pub fn median(&self, axes: impl Axes) -> Result<Self> {
        percentile("median", self, 50.0, axes, Percentile::Inclusive)
    }

    /// The value below which `p` percent of them lie.
    ///
    /// # Errors
    /// Also if `p` is not from 0 to 100.
    #[doc(alias("quantile", "percentileNumber"))]
    pub fn percentile(&self, p: f64, rule: Percentile, axes: impl Axes) -> Result<Self> {
        percentile("percentile", self, p, axes, rule)
    }
}

fn percentile(
    name: &str,
    x: &NdArray,
    p: f64,
    axes: impl Axes,
    rule: Percentile,
) -> Result<NdArray> {
    real_op(name, [x], axes, |[x], axes| {
        if !(0.0..=100.0).contains(&p) {
            bail!(Value, "{p} is not from 0 to 100");
        }
        let (shape, count) = (axes.reduced_shape(x.shape()), axes.reduced_count(x.shape()));
        if count == 0 {
            return x.device().full(shape, f64::NAN, x.dtype());
        }
        let mut order: Vec<_> = (0..x.rank()).collect();
        order.sort_by_key(|&axis| axes.contains(axis));
        let sorted = x.permute(order)?.reshape([x.len() / count, count])?.sort(1)?;

        let last = (count - 1) as f64;
        let place = match rule {
            Percentile::Inclusive => p * last / 100.0,
            Percentile::Exclusive => (p * (last + 2.0) / 100.0 - 1.0).clamp(0.0, last),
        };
        let [low, high, greatest] =
            [place.floor(), place.ceil(), last].map(|i| sorted.slice(s![Ellipsis, i as usize]));
        let (low, high, greatest) = (low?, high?, greatest?);
        // Weighting each end cannot overflow, and equal ends are exact even when infinite.
        let between = (low.lazy() * (1.0 - place.fract()) + high.lazy() * place.fract()).eval()?;
        greatest
            .is_nan()?
            .select(&greatest, low.equal(high)?.select(&low, between)?)?
            .reshape(shape)
    })
}

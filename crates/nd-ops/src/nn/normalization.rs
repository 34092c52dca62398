//! Shifting and scaling by statistics.

use nd_core::internal::AxisSet;
use nd_core::{Axes, DType, KeepDims, Result, bail};

use super::{check_spreads, float_op, or_number};
use crate::array::along_axis::Joined;
use crate::array::rescale::{are_finite_from, rescaled, safe_sizes};
use crate::{NdArray, backend};

fn check_epsilon(epsilon: f64) -> Result<()> {
    if epsilon.is_nan() || epsilon < 0.0 {
        bail!(Value, "epsilon must be at least 0, not {epsilon}");
    }
    Ok(())
}

/// `(x - mean) / sqrt(variance + epsilon) gain + bias`, in one pass over `x`.
///
/// `axes` are those along which the other arrays vary, such as 1 for the channels of NCHW. Each of
/// those arrays has the sizes of these axes, or is one number of rank 0.
///
/// ```
/// # use nd_ops::{array, nn};
/// let (x, mean, variance) = (array![[3.0, 16.0]], array![1.0, 10.0], array![4.0, 9.0]);
/// assert_eq!(nn::batch_norm(&x, &mean, &variance, None, None, 0.0, 1)?, array![[1.0, 2.0]]);
/// # Ok::<(), nd_core::Error>(())
/// ```
///
/// # Errors
/// If the shapes are others, or `epsilon` is negative.
#[doc(alias = "batchNorm")]
pub fn batch_norm(
    x: &NdArray,
    mean: &NdArray,
    variance: &NdArray,
    gain: Option<&NdArray>,
    bias: Option<&NdArray>,
    epsilon: f64,
    axes: impl Axes,
) -> Result<NdArray> {
    let operands = [x, mean, variance, &or_number(gain, 1), &or_number(bias, 0)];
    float_op("batch_norm", operands, |[x, mean, variance, gain, bias]| {
        check_epsilon(epsilon)?;
        let axes = AxisSet::new(axes, x.rank())?;
        let sizes = || (0..x.rank()).map(|axis| axes.contains(axis).then_some(x.shape()[axis]));
        let wanted: Vec<_> = sizes().flatten().collect();
        let aligned = |name: &str, given: NdArray| match given.shape() {
            [] => Ok(given),
            shape if shape == wanted => {
                given.reshape(sizes().map(|size| size.unwrap_or(1)).collect::<Vec<_>>())
            }
            shape => bail!(Shape, "the {name} has the shape {shape:?}, not {wanted:?}"),
        };
        let deviation = (aligned("variance", variance)?.lazy() + epsilon).sqrt();
        let scale = (aligned("gain", gain)? / deviation).eval()?;
        affine(&x, [aligned("mean", mean)?, scale, aligned("bias", bias)?], axes)
    })
}

/// `(x - mean) scale + bias`, for three `terms` that vary only along `axes`. All are `f32` or `f64`.
pub(crate) fn affine(x: &NdArray, terms: [NdArray; 3], axes: AxisSet) -> Result<NdArray> {
    if let Some(lanes) = Joined::new(x, axes)?
        && let [Ok(Some(mean)), Ok(Some(scale)), Ok(Some(bias))] =
            terms.each_ref().map(|term| lanes.along_lane(term))
    {
        let (mut y, terms) = (lanes.for_result()?, [&mean.0, &scale.0, &bias.0]);
        backend::host::affine(&lanes.x.0, lanes.axis, terms, y.0.target()?)?;
        return y.reshape(x.shape());
    }
    let [mean, scale, bias] = terms;
    ((x.lazy() - mean) * scale + bias).eval()
}

/// As [`batch_norm`], with the mean and the variance of `x` itself over `axes`. The variance divides
/// by `n`, and what is constant gives the bias even if `epsilon` is 0. The gain and the bias broadcast
/// to `x`.
///
/// ```
/// # use nd_ops::{array, nn};
/// let x = array![[1.0, 5.0], [7.0, 7.0]];
/// let rows = nn::layer_norm(&x, Some(&array![1.0, 3.0]), None, 0.0, -1)?;
/// assert_eq!(rows, array![[-1.0, 3.0], [0.0, 0.0]]);
/// # Ok::<(), nd_core::Error>(())
/// ```
#[doc(alias = "layerNorm")]
pub fn layer_norm(
    x: &NdArray,
    gain: Option<&NdArray>,
    bias: Option<&NdArray>,
    epsilon: f64,
    axes: impl Axes,
) -> Result<NdArray> {
    let is_plain = gain.is_none() && bias.is_none();
    float_op("layer_norm", [x, &or_number(gain, 1), &or_number(bias, 0)], |[mut x, gain, bias]| {
        check_epsilon(epsilon)?;
        check_spreads("gain", &gain, x.shape())?;
        check_spreads("bias", &bias, x.shape())?;
        let axes = AxisSet::new(axes, x.rank())?;
        if let Some(y) =
            normalized_in_one_pass(&x, (!is_plain).then_some([&gain, &bias]), epsilon, axes)?
        {
            return Ok(y);
        }
        if let Some(y) = normalized_on_gpu(&x, epsilon, axes)? {
            return if is_plain { Ok(y) } else { (y.lazy() * gain + bias).eval() };
        }
        let (kept, mut scales) = (KeepDims(axes), NdArray::scalar(1u8));
        // On a GPU a look at the variance would wait for it.
        if x.place().is_host() {
            let variance = x.var_ddof(0, kept)?.try_add(epsilon)?;
            if are_finite_from(safe_sizes(x.dtype()).start().powi(2), &variance)? {
                return ((x.lazy() - x.mean(kept)?) * variance.rsqrt()? * gain + bias).eval();
            }
            (x, scales) = rescaled(&x, axes)?;
        }
        // The deviation may fit where its square does not, and half a difference where that does not.
        let std = x.std_ddof(0, kept)?;
        let root = x.device().full(std.shape(), epsilon.sqrt(), std.dtype())?.try_mul(scales)?;
        let deviation = NdArray::stack([std, root], 0)?.norm2(0)?;
        let half = deviation.greater(1)?.select(0.5, deviation.ones_like()?)?;
        let divisor = deviation.equal(0)?.select(f64::INFINITY, deviation.try_mul(&half)?)?;
        ((x.lazy() * &half - x.mean(kept)?.lazy() * &half) / divisor * gain + bias).eval()
    })
}

/// [`layer_norm`] without a gain or a bias by a GPU's kernel, which takes the last axes.
fn normalized_on_gpu(x: &NdArray, epsilon: f64, axes: AxisSet) -> Result<Option<NdArray>> {
    let first = (0..x.rank()).take_while(|&axis| !axes.contains(axis)).count();
    let are_last = (first..x.rank()).all(|axis| axes.contains(axis));
    if x.place().is_host() || x.dtype() != DType::F32 || !are_last {
        return Ok(None);
    }
    let rows = x.reshape([&x.shape()[..first], &[axes.reduced_count(x.shape())]].concat())?;
    backend::gpu::normalize(&rows.0, epsilon)?.map(|y| NdArray(y).reshape(x.shape())).transpose()
}

/// [`layer_norm`] by the processor's kernel, unless the axes do not suit that or a variance is extreme.
pub(crate) fn normalized_in_one_pass(
    x: &NdArray,
    gain_and_bias: Option<[&NdArray; 2]>,
    epsilon: f64,
    axes: AxisSet,
) -> Result<Option<NdArray>> {
    let Some(lanes) = Joined::new(x, axes)? else { return Ok(None) };
    let vectors = match gain_and_bias {
        Some([gain, bias]) => lanes.along_lane(gain)?.zip(lanes.along_lane(bias)?),
        None => None,
    };
    let (mut y, least) = (lanes.for_result()?, safe_sizes(x.dtype()).start().powi(2));
    let terms = vectors.as_ref().map(|(gain, bias)| [&gain.0, &bias.0]);
    if !backend::host::normalize(&lanes.x.0, lanes.axis, terms, epsilon, least, y.0.target()?)? {
        return Ok(None);
    }
    let y = if y.rank() == x.rank() { y } else { y.reshape(x.shape())? };
    match gain_and_bias.filter(|_| vectors.is_none()) {
        Some([gain, bias]) => (y.lazy() * gain + bias).eval().map(Some),
        None => Ok(Some(y)),
    }
}

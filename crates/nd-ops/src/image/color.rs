//! Colour spaces, and adjustments of colour.

use nd_core::internal::AxisSet;
use nd_core::{Axes, Axis, KeepDims, Result, UnaryOp, bail};

use crate::nn::{affine, float_op};
use crate::{Expr, NdArray};

/// What the three channels of a pixel mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ColorSpace {
    /// Red, green and blue.
    Rgb,
    /// Hue, as a part of a turn from red; saturation, from 0 to 1; and the greatest of RGB.
    Hsv,
    /// NTSC's brightness and two chroma axes.
    Yiq,
    /// PAL's brightness and two chroma axes.
    Yuv,
}

/// A row for each channel of the result. The inverses are rounded as ND4J's and TensorFlow's are.
type Mixture = [[f64; 3]; 3];

const LUMA: [f64; 3] = [0.299, 0.587, 0.114];
const RGB_TO_YIQ: Mixture =
    [LUMA, [0.59590059, -0.27455667, -0.32134392], [0.21153661, -0.52273617, 0.31119955]];
const YIQ_TO_RGB: Mixture =
    [[1.0, 0.95598634, 0.6208248], [1.0, -0.27201283, -0.64720424], [1.0, -1.10674021, 1.70423049]];
const RGB_TO_YUV: Mixture =
    [LUMA, [-0.14714119, -0.28886916, 0.43601035], [0.61497538, -0.51496512, -0.10001026]];
const YUV_TO_RGB: Mixture =
    [[1.0, 0.0, 1.13988303], [1.0, -0.394642334, -0.58062185], [1.0, 2.03206185, 0.0]];

/// Those of red, green and blue, in sixths of a turn.
const PRIMARY_HUES: [f64; 3] = [0.0, 2.0, -2.0];

/// The three channels of an image.
type Planes = [NdArray; 3];

/// Takes the three channels along `axis` from one colour space to another.
///
/// # Errors
/// If that axis has another size.
#[doc(alias("rgbToHsv", "hsvToRgb", "rgbToYiq", "yiqToRgb", "rgbToYuv", "yuvToRgb"))]
pub fn convert(x: &NdArray, from: ColorSpace, to: ColorSpace, axis: impl Axis) -> Result<NdArray> {
    on_planes("convert", x, axis, |planes| {
        let rgb = match from {
            _ if from == to => return Ok(planes),
            ColorSpace::Rgb => planes,
            ColorSpace::Hsv => hsv_to_rgb(planes)?,
            ColorSpace::Yiq => mixed(&planes, YIQ_TO_RGB)?,
            ColorSpace::Yuv => mixed(&planes, YUV_TO_RGB)?,
        };
        match to {
            ColorSpace::Rgb => Ok(rgb),
            ColorSpace::Hsv => rgb_to_hsv(rgb),
            ColorSpace::Yiq => mixed(&rgb, RGB_TO_YIQ),
            ColorSpace::Yuv => mixed(&rgb, RGB_TO_YUV),
        }
    })
}

/// Adds `turns` to the hue of the RGB pixels along `axis`: a third takes red to green.
#[doc(alias = "adjustHue")]
pub fn adjust_hue(x: &NdArray, turns: f64, axis: impl Axis) -> Result<NdArray> {
    on_planes("adjust_hue", x, axis, |rgb| {
        let (value, chroma) = value_and_chroma(&rgb)?;
        let hue = hue_in_sixths(&rgb, &value, &chroma)?;
        from_hue(hue.lazy(), 6.0 * turns.fract(), chroma.lazy(), &value)
    })
}

/// Multiplies the saturation of the RGB pixels along `axis`, and keeps it from 0 to 1.
#[doc(alias = "adjustSaturation")]
pub fn adjust_saturation(x: &NdArray, factor: f64, axis: impl Axis) -> Result<NdArray> {
    on_planes("adjust_saturation", x, axis, |rgb| {
        let (value, chroma) = value_and_chroma(&rgb)?;
        // The hue stays if all channels move away from the value in proportion.
        let stretch = (value.lazy() / &chroma).minimum(factor).maximum(0).eval()?;
        let stretch = chroma.equal(0)?.select(0, stretch)?;
        each(rgb, |channel| ((channel.lazy() - &value) * &stretch + &value).eval())
    })
}

/// Multiplies each element's distance from the mean over `axes`, which are the spatial ones.
#[doc(alias = "adjustContrast")]
pub fn adjust_contrast(x: &NdArray, factor: f64, axes: impl Axes) -> Result<NdArray> {
    float_op("adjust_contrast", [x], |[x]| {
        let axes = AxisSet::new(axes, x.rank())?;
        let (mean, factor) = (x.mean(KeepDims(axes))?, NdArray::full([], factor, x.dtype())?);
        let others: Vec<_> = (0..x.rank()).filter(|&axis| !axes.contains(axis)).collect();
        affine(&x, [mean.clone(), factor, mean], AxisSet::new(others, x.rank())?)
    })
}

fn on_planes(
    name: &str,
    x: &NdArray,
    axis: impl Axis,
    change: impl FnOnce(Planes) -> Result<Planes>,
) -> Result<NdArray> {
    float_op(name, [x], |[x]| {
        let channels = x.move_axis(axis, 0)?;
        if channels.shape()[0] != 3 {
            bail!(Shape, "the shape {:?} has {} channels, not 3", x.shape(), channels.shape()[0]);
        }
        // Each is read several times, so it pays to make them contiguous.
        let channels = channels.row_major_as(x.dtype())?;
        NdArray::stack(change(each([0, 1, 2], |i| channels.slice(&[i.into()]))?)?, axis)
    })
}

fn each<T>(items: [T; 3], plane: impl Fn(T) -> Result<NdArray>) -> Result<Planes> {
    let [a, b, c] = items.map(plane);
    Ok([a?, b?, c?])
}

fn mixed([a, b, c]: &Planes, mixture: Mixture) -> Result<Planes> {
    each(mixture, |row| (a.lazy() * row[0] + b.lazy() * row[1] + c.lazy() * row[2]).eval())
}

/// The greatest channel, and how far it is above the least.
fn value_and_chroma([r, g, b]: &Planes) -> Result<(NdArray, NdArray)> {
    let value = r.lazy().maximum(g).maximum(b).eval()?;
    let chroma = (&value - r.lazy().minimum(g).minimum(b)).eval()?;
    Ok((value, chroma))
}

/// From -3 to 3, where floats are densest. Greys have the hue of red.
fn hue_in_sixths([r, g, b]: &Planes, value: &NdArray, chroma: &NdArray) -> Result<NdArray> {
    let near = |primary: usize, next: &NdArray, previous: &NdArray| {
        ((next.lazy() - previous) / chroma + PRIMARY_HUES[primary]).eval()
    };
    let mut hue = near(2, r, g)?;
    hue.view_mut()?.assign_where(&g.equal(value)?, near(1, b, r)?)?;
    hue.view_mut()?.assign_where(&r.equal(value)?, near(0, g, b)?)?;
    hue.view_mut()?.assign_where(&chroma.equal(0)?, 0)?;
    Ok(hue)
}

fn rgb_to_hsv(rgb: Planes) -> Result<Planes> {
    let (value, chroma) = value_and_chroma(&rgb)?;
    let turns = hue_in_sixths(&rgb, &value, &chroma)?.lazy() / 6;
    let hue = (turns.clone() - turns.apply(UnaryOp::Floor)).eval()?;
    Ok([hue, value.equal(0)?.select(0, chroma.try_div(&value)?)?, value])
}

fn hsv_to_rgb([hue, saturation, value]: Planes) -> Result<Planes> {
    from_hue(wrapped(hue.lazy(), 1.0) * 6, 0.0, saturation.lazy() * &value, &value)
}

/// The angle nearest to 0 that differs by whole turns.
fn wrapped(angle: Expr, turn: f64) -> Expr {
    angle.clone() - (angle / turn).apply(UnaryOp::RoundTiesEven) * turn
}

/// A channel has the full value within a sixth of a turn of its own hue, and loses all of the chroma
/// over the next sixth. The hue is `sixths + shift`.
fn from_hue(sixths: Expr, shift: f64, chroma: Expr, value: &NdArray) -> Result<Planes> {
    each(PRIMARY_HUES, |own| {
        let offset = (shift - own + 3.0).rem_euclid(6.0) - 3.0;
        let distance = wrapped(sixths.clone() + offset, 6.0).abs();
        (value - (distance - 1).maximum(0).minimum(1) * chroma.clone()).eval()
    })
}

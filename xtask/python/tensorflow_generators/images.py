"""Colours, boxes, and the windows and resizes that only need to run."""

import numpy as np

from tensorflow_generators.draw import Array, Draw, Generator, Outputs
from tensorflow_generators.layers import Window, batch_size


def colours(d: Draw) -> Outputs:
    d.accuracy, dtype = "summed", d.dtype()
    shape = [*d.shape(2 * d.op.startswith("Adjust"), 3), 3]
    # Few levels make greys, and channels that tie.
    x = d.rng.integers(0, 4, shape) / 3 if d.chance(0.3) else d.rng.random(shape)
    low = -1 if d.op == "AdjustHue" else 0
    factor = [np.array(d.rng.uniform(low, low + 2), np.float32)] * d.op.startswith("Adjust")
    return d.apply(x.astype(dtype.as_numpy_dtype), *factor)


def window(d: Draw) -> Outputs:
    window, dtype, channels = (
        Window(d, dilates=d.op != "MaxPoolWithArgmax", pads=False),
        d.dtype(),
        d.size(),
    )
    window.channels_first = False
    x = d.values(dtype, [batch_size(d), *window.sizes, channels])
    kernel, strides, rates = (
        window.framed(1, sizes, 1) for sizes in (window.kernel, window.strides, window.dilations)
    )
    given = {"strides": strides, "padding": window.padding}
    if d.op == "ExtractImagePatches":
        return d.apply(x, ksizes=kernel, rates=rates, **given)
    if d.op == "Dilation2D":
        d.accuracy = "rounded"
        return d.apply(x, d.values(dtype, [*window.kernel, channels]), rates=rates, **given)
    return d.apply(x, ksize=kernel, include_batch_in_index=d.chance(), **given)


def image(d: Draw) -> Array:
    d.accuracy = "summed"
    return d.values(d.dtype(), [batch_size(d), d.size() + 1, d.pick([2, 5, 40]), d.size()])


def resize(d: Draw) -> Outputs:
    grids = ["", "align_corners", "half_pixel_centers"][: 2 + (d.op == "ResizeBicubic")]
    x, grid = image(d), d.pick(grids)
    if d.op == "ResizeArea" and x.shape[1] == 1:
        # Between aligned corners that are one pixel, TensorFlow divides by an area of 0.
        grid = ""
    return d.apply(x, np.array(d.shape(2, 2), np.int32), **{grid: True} if grid else {})


def boxes(d: Draw, count: int) -> Array:
    corners = d.rng.uniform(-0.1, 1.1, [count, 4])
    return np.asarray(np.round(corners * 4) / 4 if d.chance(0.3) else corners, np.float32)


def crop_and_resize(d: Draw) -> Outputs:
    x, count = image(d), d.size()
    picks = d.rng.integers(0, max(len(x), 1), count, np.int32)
    given = {"method": d.pick(["bilinear", "nearest"]), "extrapolation_value": d.pick([0.0, 2.5])}
    return d.apply(x, boxes(d, count), picks, np.array(d.shape(2, 2), np.int32), **given)


def suppression(d: Draw) -> Outputs:
    d.accuracy, count, version = "rounded", d.size(), int(d.op.partition("V")[2] or 1)
    scores = d.rng.integers(0, 4, count) / 4 if d.chance(0.3) else d.rng.random(count)
    arrays = [boxes(d, count), scores.astype(np.float32), np.array(d.size(), np.int32)]
    limits = [d.pick([0, 0.1, 0.5, 1]), d.pick([-np.inf, 0.25]), d.pick([0, 0.5])]
    arrays += [np.array(limit, np.float32) for limit in limits[: [0, 1, 2, 2, 3][version - 1]]]
    if version == 1:
        return d.apply(*arrays, iou_threshold=float(limits[0]))
    return d.apply(*arrays, **{"pad_to_max_output_size": d.chance()} if version > 3 else {})


GENERATORS: dict[str, Generator] = {
    "AdjustContrastv2 AdjustHue AdjustSaturation HSVToRGB RGBToHSV": colours,
    "CropAndResize": crop_and_resize,
    "Dilation2D ExtractImagePatches MaxPoolWithArgmax": window,
    "NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3": suppression,
    "NonMaxSuppressionV4 NonMaxSuppressionV5": suppression,
    "ResizeArea ResizeBicubic": resize,
}

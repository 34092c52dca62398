"""Convolutions, pooling, normalization and resizing."""

from typing import TypeVar

import numpy as np
import tensorflow as tf

from tensorflow_generators.draw import Draw, Generator, Outputs

T = TypeVar("T")


class Window:
    """A kernel, how it moves, and the sizes that it moves over."""

    def __init__(self, d: Draw, *, dilates: bool, pads: bool) -> None:
        axes = range(3 if "3D" in d.op else 2)
        self.channels_first = d.chance(0.25)
        self.kernel = [d.pick([1, 2, 3, 3, 5]) for _ in axes]
        self.strides = [d.pick([1, 1, 2, 3]) for _ in axes]
        if d.op == "DepthwiseConv2dNative":
            self.strides[1] = self.strides[0]
        dilates = dilates and d.chance(0.3)
        self.dilations = [d.integer(1, 3) if dilates else 1 for _ in axes]
        self.padding = d.pick(["VALID", "SAME", "EXPLICIT"][: 2 + pads])
        is_explicit = self.padding == "EXPLICIT"
        self.widths = [[d.integer(0, k - 1) * is_explicit for _ in range(2)] for k in self.kernel]
        self.reaches = [
            (k - 1) * gap + 1 for k, gap in zip(self.kernel, self.dilations, strict=True)
        ]
        self.sizes = [d.size() if d.chance(0.2) else k + d.integer(0, 5) for k in self.reaches]

    def framed(self, batch: T, space: list[T], channels: T) -> list[T]:
        return [batch, channels, *space] if self.channels_first else [batch, *space, channels]

    def counts(self) -> list[int]:
        """How many places the kernel has along each axis."""
        axes = zip(self.sizes, self.reaches, self.strides, self.widths, strict=True)
        is_same = self.padding == "SAME"
        return [
            max(0, (size + sum(widths) - (1 if is_same else reach)) // stride + 1)
            for size, reach, stride, widths in axes
        ]

    def attributes(self) -> dict[str, object]:
        layout = "".join(self.framed("N", list("DHW"[-len(self.kernel) :]), "C"))
        given: dict[str, object] = {"padding": self.padding, "data_format": layout}
        if self.padding == "EXPLICIT":
            widths = self.framed([0, 0], self.widths, [0, 0])
            given["explicit_paddings"] = np.ravel(widths).tolist()
        if max(self.dilations) > 1:
            given["dilations"] = self.framed(1, self.dilations, 1)
        return given | {"strides": self.framed(1, self.strides, 1)}


def batch_size(d: Draw) -> int:
    return min(d.size(), 2)


def conv(d: Draw) -> Outputs:
    d.accuracy, dtype = "summed", d.dtype()
    window = Window(d, dilates=True, pads="3D" not in d.op)
    batch, inputs, outputs = batch_size(d), d.size(), d.size()
    if 0 in [batch, inputs, outputs, *window.sizes, *window.counts()]:
        # oneDNN's kernels, which take the other floats, give wrong shapes for empty arrays.
        dtype = tf.float64
    skips = any(s > reach + 1 for s, reach in zip(window.strides, window.reaches, strict=True))
    if "3D" in d.op and window.padding == "SAME" and skips:
        # TensorFlow's own kernel then pads by less than nothing, and oneDNN's does not.
        dtype, batch, inputs, outputs = tf.float32, batch or 1, inputs or 1, outputs or 1
        window.sizes = [size or 1 for size in window.sizes]
    groups = 2 if d.op == "Conv2D" and d.chance(0.2) else 1
    weights = d.values(dtype, [*window.kernel, inputs, outputs * groups])
    shape = window.framed(batch, window.sizes, inputs * groups)
    if "Backprop" not in d.op:
        return d.apply(d.values(dtype, shape), weights, **window.attributes())
    sizes = np.array(window.sizes if d.chance(0.3) and "2D" in d.op else shape, np.int32)
    x = d.values(dtype, window.framed(batch, window.counts(), outputs))
    return d.apply(sizes, weights, x, **window.attributes())


def pool(d: Draw) -> Outputs:
    dtype, window = d.dtype(), Window(d, dilates=False, pads=d.op == "MaxPool")
    if d.op.startswith("Avg"):
        d.accuracy = "summed"
    shape = window.framed(batch_size(d), window.sizes, d.size())
    attributes = window.attributes() | {"ksize": window.framed(1, window.kernel, 1)}
    if d.op in ["MaxPool", "MaxPoolV2"] and d.chance(0.1):
        depth = d.integer(2, 3)
        shape = [*d.shape(3, 3), depth * d.integer(1, 3)]
        attributes = {"ksize": [1, 1, 1, depth], "strides": [1, 1, 1, depth], "padding": "VALID"}
    x = d.values(dtype, shape, 0.5 * dtype.is_integer)
    lists = ["ksize", "strides"] * (d.op == "MaxPoolV2")
    return d.apply(x, *[np.array(attributes.pop(name), np.int32) for name in lists], **attributes)


def bias_add(d: Draw) -> Outputs:
    x, layout = d.array(2, 5), d.pick(["NHWC", "NCHW"]) if d.op == "BiasAdd" else None
    bias = d.values(tf.as_dtype(x.dtype), [x.shape[1 if layout == "NCHW" else -1]], 0.5)
    return d.apply(x, bias, **({"data_format": layout} if layout else {}))


def batch_norm(d: Draw) -> Outputs:
    d.accuracy, dtype, trains = "summed", d.dtype(), d.chance()
    layouts = ["NHWC", "NCHW"] + ["NDHWC", "NCDHW"] * (d.op == "FusedBatchNormV3")
    layout, factor = d.pick(layouts), d.pick([1.0, 1.0, 0.25])
    shape = [min(d.size(), 5) for _ in layout]
    x = d.values(dtype, shape)
    if trains and dtype == tf.float16:
        # Their squares are beyond f16.
        x = (x * d.pick([1, 300])).astype(x.dtype)
    gain, bias, mean, variance = (
        d.values(tf.float32, [shape[layout.index("C")]]) for _ in range(4)
    )
    statistics = [mean, np.abs(variance)]
    if trains and factor == 1 and d.chance():
        statistics = [mean[:0]] * 2
    attributes = {"epsilon": d.pick([1e-3, 0.1]), "exponential_avg_factor": factor}
    attributes_of_mode = {"data_format": layout, "is_training": trains}
    outputs = d.apply(x, gain, bias, *statistics, **attributes, **attributes_of_mode)
    # For an empty input, TensorFlow gives NaN even for the statistics that it was given.
    return outputs[: 3 if trains or x.size else 1]


def local_response_norm(d: Draw) -> Outputs:
    d.accuracy = "summed"
    numbers = {"bias": d.pick([1.0, 2.0]), "alpha": d.pick([1.0, 0.01])}
    beta = d.pick([0.5, 0.75, 1.0])
    return d.apply(d.array(4, 4, 0), depth_radius=d.pick([0, 1, 2, 5, 20]), beta=beta, **numbers)


def resize(d: Draw) -> Outputs:
    if d.op == "ResizeBilinear":
        d.accuracy = "rounded"
    # Along a long axis, rounding decides which pixel is the nearest.
    long = d.pick([(480, 224), (640, 224), (299, 1000), (d.integer(1, 700), d.integer(1, 700))])
    axes = [long if d.chance(0.7) else (d.size(), d.size()), (d.size(), d.size())]
    old, new = zip(*axes[:: d.pick([1, -1])], strict=True)
    x = d.values(d.dtype(), [batch_size(d), *old, min(d.size(), 3)])
    grid = d.pick([{}, {"align_corners": True}, {"half_pixel_centers": True}])
    return d.apply(x, np.array(new, np.int32), **grid)


GENERATORS: dict[str, Generator] = {
    "Conv2D Conv2DBackpropInput Conv3D Conv3DBackpropInputV2 DepthwiseConv2dNative": conv,
    "AvgPool AvgPool3D MaxPool MaxPool3D MaxPoolV2": pool,
    "BiasAdd BiasAddV1": bias_add,
    "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3": batch_norm,
    "LRN": local_response_norm,
    "ResizeBilinear ResizeNearestNeighbor": resize,
}

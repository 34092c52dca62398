"""Corners of TensorFlow's ops in which `cargo xtask differential` has found us wrong."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from tensorflow_cases import Case, call, ops, values, whole

INF, NAN, LONG = np.inf, np.nan, 2**62


def rounding() -> Iterator[Case]:
    for dtype in (np.float16, np.float32, np.float64):
        name = np.dtype(dtype).name
        for limit, step in [(1, 0.01), (3, 0.1), (2.1, 0.7), (-0.9, -0.3)]:
            ends = np.array([0, limit, step], dtype)
            yield f"Range-{name}-{limit}", lambda x: tf.range(x[0], x[1], x[2]), [ends]
        pairs = [np.array([1, -1, INF, 0.3], dtype), np.array([0.1, INF, 2, 0.1], dtype)]
        yield f"FloorDiv-{name}", call("FloorDiv", "x", "y"), pairs

    def error_of_cast(x: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
        return (x - tf.cast(ops.Cast(x=x, DstT=dtype, Truncate=True), x.dtype)) * 2.0**24

    for source, target in itertools.product(
        (np.float64, np.float32), (tf.float32, tf.half, tf.bfloat16)
    ):
        x = np.array([1.9999999, -0.7, 1.000976, NAN], source)
        yield f"Truncate-{x.dtype}-{target.name}", partial(error_of_cast, dtype=target), [x]

    grids = {"origin": {}, "corners": {"align_corners": True}, "half": {"half_pixel_centers": True}}
    for (name, grid), old in itertools.product(grids.items(), (480, 640)):
        nearest = call("ResizeNearestNeighbor", "images", size=[224, 1], **grid)
        yield f"nearest-{name}-{old}", nearest, [np.arange(old, dtype="i4").reshape(1, -1, 1, 1)]
        bilinear = call("ResizeBilinear", "images", size=[1, 224], **grid)
        yield f"bilinear-{name}-{old}", bilinear, [whole(1, 1, old, 1)]


def dtypes() -> Iterator[Case]:
    narrow = [(whole(2, 3, 4) * 4).astype(np.int8), whole(4, 2).astype(np.uint8)]
    yield "BatchMatMulV3", call("BatchMatMulV3", "x", "y", Tout=tf.int32), narrow
    steps = {"strides": [1, 2, 1, 1], "padding": "SAME"}
    for name, base in [("int32", 2**24), ("int64", LONG)]:
        x = whole(1, 5, 4, 2).astype(name) + base
        yield f"MaxPool-{name}", call("MaxPool", "input", ksize=[1, 3, 2, 1], **steps), [x]
    yield (
        "Conv2D-int32",
        call("Conv2D", "input", "filter", **steps),
        [whole(1, 4, 4, 2) * 99999, whole(2, 2, 2, 3)],
    )
    yield "Mean-int64", partial(tf.reduce_mean, axis=1), [np.array([[LONG + 1, 2], [-7, 0]])]
    pad = call("PadV2", "input", paddings=[[1, 0]], constant_values=np.uint64(2**64 - 1))
    yield "PadV2-uint64", pad, [np.array([1], np.uint64)]

    def normed(x: tf.Tensor, factor: float) -> object:
        settings = {"scale": [1.0, 2], "offset": [0.0, 1], "mean": [2.0, 3], "variance": [4.0, 5]}
        return ops.FusedBatchNormV3(x=x, **settings, exponential_avg_factor=factor)[:3]

    large = np.array([300, -200, -300, 400], np.float16).reshape(2, 1, 1, 2)
    yield "FusedBatchNorm-f16", partial(normed, factor=1.0), [large]
    yield "FusedBatchNorm-averaged", partial(normed, factor=0.25), [values(2, 2, 1, 2)]
    yield "FusedBatchNorm-empty", partial(normed, factor=1.0), [values(0, 1, 1, 2)]


def forms() -> Iterator[Case]:
    image, valid = values(2, 4, 5, 4), {"strides": [1] * 4, "padding": "VALID"}
    yield "MaxPoolV2", call("MaxPoolV2", "input", ksize=[1, 2, 3, 1], **valid), [image]
    kernel = np.array([1, 4, 2, 1], np.int32)
    yield "MaxPoolV2-fed", call("MaxPoolV2", "input", "ksize", **valid), [image, kernel]
    deep = {"ksize": [1, 1, 1, 2], "strides": [1, 1, 1, 2], "padding": "VALID"}
    yield "MaxPool-channels", call("MaxPool", "input", **deep), [image]
    back = call(
        "Conv2DBackpropInput",
        "out_backprop",
        input_sizes=[5, 6],
        filter=values(2, 2, 3, 4),
        **valid,
    )
    yield "Conv2DBackpropInput-two-sizes", back, [image]
    for name, shape in [("no-channels", (4, 2, 3)), ("two-rests", (4, 2, 3, 2, 2))]:
        edges = [[1, 1], [0, 1]]
        yield (
            f"BatchToSpace-{name}",
            partial(tf.batch_to_space, block_shape=[2, 2], crops=edges),
            [values(*shape)],
        )
        yield (
            f"SpaceToBatch-{name}",
            partial(tf.space_to_batch, block_shape=[2, 2], paddings=edges),
            [values(*shape)],
        )
    yield "Squeeze-twice", partial(tf.squeeze, axis=[1, -1]), [values(2, 1)]
    loss = call("SoftmaxCrossEntropyWithLogits", "features", "labels")
    yield "cross-entropy-broadcast", loss, [values(2, 1), values(2, 3) + 1]
    for op in ("Equal", "NotEqual"):
        yield (
            f"{op}-shapes",
            call(op, "x", "y", incompatible_shape_error=False),
            [whole(2, 2), whole(3)],
        )
    odd = np.array([[1, NAN, 3], [NAN, 2, -1], [NAN, NAN, NAN]], np.float32)
    yield "ArgMax-NaN", lambda x: [tf.argmax(x, 1), tf.argmin(x, 1)], [odd]


def empties() -> Iterator[Case]:
    yield (
        "Reshape-empty",
        lambda x: [tf.reshape(x[0, :0], [0, -1]), tf.reshape(x[0, :0], [-1, 0, 2])],
        [values(1, 1, 3, 4)],
    )
    for x in (values(2, 0), whole(2, 0)):
        extremes = [tf.reduce_min, tf.reduce_max, tf.reduce_mean]
        yield f"extremes-empty-{x.dtype}", lambda x, all=extremes: [f(x, 1) for f in all], [x]
    small, valid = values(1, 2, 4, 2).astype(np.float64), {"strides": [1] * 4, "padding": "VALID"}
    weights = values(3, 3, 2, 3).astype(np.float64)

    def without_place(x: tf.Tensor) -> object:
        # TensorFlow refuses these when it knows the sizes in advance.
        x = tf.compat.v1.placeholder_with_default(x, None)
        sums = ops.Conv2D(input=x, filter=weights, **valid)
        return [sums, ops.AvgPool(value=x, ksize=[1, 3, 3, 1], **valid)]

    yield "windows-without-place", without_place, [small]
    widths = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 0, 0, 1, 1, 0, 0]}
    padded = call("MaxPool", "input", ksize=[1, 1, 2, 1], strides=[1] * 4, **widths)
    yield "MaxPool-only-padding", padded, [values(1, 2, 0, 2).astype(np.float16)]
    yield "Gather-empty", partial(tf.gather, indices=[0], axis=1), [values(0, 0)]


def checks() -> Iterator[Case]:
    """These pass. The tests also feed them what must not."""

    def asserted(x: tf.Tensor) -> tf.Tensor:
        with tf.control_dependencies(
            [tf.group(ops.Assert(condition=tf.reduce_all(x > 0), data=[x]))]
        ):
            return tf.sqrt(x)

    def guarded(x: tf.Tensor) -> tf.Tensor:
        with tf.control_dependencies([tf.debugging.assert_non_negative(x)]):
            return tf.sqrt(x)

    def switched(x: tf.Tensor) -> tf.Tensor:
        tf.compat.v1.disable_control_flow_v2()
        root = guarded(x)
        tf.compat.v1.enable_control_flow_v2()
        return root

    def frozen(x: tf.Tensor) -> tf.Tensor:
        function = tf.function(guarded).get_concrete_function(tf.TensorSpec([None]))
        graph = convert_variables_to_constants_v2(function).graph.as_graph_def()
        return tf.graph_util.import_graph_def(graph, {"x": x}, ["Identity:0"], name="f")[0]

    x = np.array([1, 4], np.float32)
    yield "Assert-frozen", frozen, [x]
    yield "Assert", asserted, [x]
    yield "Assert-in-If", guarded, [x]
    yield "Assert-in-Switch", switched, [x]
    yield "CheckNumerics", lambda x: tf.debugging.check_numerics(tf.sqrt(x), "root"), [x]
    yield "EnsureShape", lambda x: tf.ensure_shape(x, [2]), [x]


def cases() -> Iterator[Case]:
    for family in (rounding, dtypes, forms, empties, checks):
        yield from family()

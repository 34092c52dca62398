"""Small TensorFlow graphs: each op that nd4rs runs, and the chains that it fuses."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

ops, nn = tf.raw_ops, tf.nn
# A name, what builds the outputs from the placeholders, and the arrays that those are fed.
Case = tuple[str, Callable[..., Any], list[NDArray[Any]]]
rng = np.random.default_rng(1)

UNARY = """Abs Acos Asin Asinh Atan Atanh Ceil Cos Cosh Erf Erfc Exp Expm1 Floor IsFinite IsInf
IsNan Log1p Neg Reciprocal Inv Rint Round Sigmoid Sign Sin Sinh Square Tan Tanh ZerosLike
OnesLike"""
BINARY = """Add AddV2 Sub Mul Div FloorDiv FloorMod Minimum Maximum SquaredDifference Equal NotEqual
Less LessEqual Greater GreaterEqual"""


def values(*shape: int) -> NDArray[Any]:
    """Between -1 and 1, and never 0."""
    return np.asarray((rng.integers(-32, 32, shape) + 0.5) / 32, np.float32)


def whole(*shape: int) -> NDArray[Any]:
    return np.asarray(values(*shape) * 64, np.int32)


def call(name: str, *keys: str, **settings: object) -> Callable[..., Any]:
    return lambda *inputs: getattr(ops, name)(**dict(zip(keys, inputs, strict=True)), **settings)


def elementwise() -> Iterator[Case]:
    for name in UNARY.split():
        yield name, call(name, "x"), [values(2, 5)]
    for name in ("Acosh", "Log", "Rsqrt", "Sqrt"):
        yield name, call(name, "x"), [values(2, 5) + 2]
    yield "Round-halves", tf.round, [np.arange(-4, 4, dtype=np.float32) / 2]
    for name in ("Relu", "Relu6", "Elu", "Selu", "Softplus", "Softsign", "LeakyRelu"):
        yield name, call(name, "features"), [values(2, 9) * 9]
    for name, make in itertools.product(BINARY.split(), (values, whole)):
        yield f"{name}-{make.__name__}", call(name, "x", "y"), [make(2, 1, 4), make(3, 4)]
    yield "RealDiv", tf.realdiv, [values(2, 3), values(3)]
    yield "Pow", tf.pow, [values(2, 3) + 1, values(3)]
    flags = [values(3, 4) > 0, values(3, 4) > 0]
    yield "logic", lambda a, b: [a & b, a | b, ~a, tf.reduce_any(a, 1), tf.reduce_all(a, 0)], flags
    yield "AddN", lambda a, b: tf.add_n([a, b, a]), [values(2, 3), values(2, 3)]
    operands = [values(3) > 0, values(3, 3), values(3, 3)]
    yield "Select", call("Select", "condition", "x", "y"), operands
    yield "SelectV2", tf.where, operands
    for dtype in (tf.float16, tf.float64, tf.int8, tf.int64, tf.bool):
        yield f"Cast-{dtype.name}", partial(tf.cast, dtype=dtype), [values(2, 5) * 3]


def reductions() -> Iterator[Case]:
    lists: list[tuple[list[int], bool]] = [([], False), ([-1], False), ([0, 2], True)]
    for name, (axes, keeps) in itertools.product(("Sum", "Prod", "Mean", "Min", "Max"), lists):
        build = call(name, "input", axis=np.array(axes, np.int32), keep_dims=keeps)
        yield f"{name}-{len(axes)}", build, [values(2, 3, 4)]
    yield "integer-reductions", lambda x: [tf.reduce_sum(x), tf.reduce_mean(x, 1)], [whole(3, 5)]
    yield "ArgMax", lambda x: [tf.argmax(x, 1), tf.argmin(x, -2, tf.int32)], [values(3, 5)]
    yield "Softmax", lambda x: [nn.softmax(x), nn.log_softmax(x)], [values(3, 5) * 4]
    build = call("SoftmaxCrossEntropyWithLogits", "features", "labels")
    yield "cross-entropy", build, [values(3, 4), np.eye(3, 4, dtype=np.float32)]
    for a, b in itertools.product((False, True), repeat=2):
        build = partial(tf.matmul, transpose_a=a, transpose_b=b)
        yield f"MatMul-{a}-{b}", build, [values(3, 3), values(3, 3)]
        yield f"MatMul-constant-{a}-{b}", partial(build, b=values(3, 3)), [values(3, 3)]
        yield f"BatchMatMul-{a}-{b}", build, [values(2, 1, 3, 3), values(2, 3, 3)]


def arrangements() -> Iterator[Case]:
    builds: dict[str, Callable[..., Any]] = {
        "Shape": lambda x: [ops.Shape(input=x), ops.Rank(input=x), ops.Size(input=x)],
        "Reshape": lambda x: [tf.reshape(x, [-1, 6]), tf.reshape(x, [tf.shape(x)[0], 12])],
        "ExpandDims": lambda x: [tf.expand_dims(x, -1), tf.squeeze(x[:, :1, :1], 1)],
        "Squeeze": lambda x: tf.squeeze(x[0, :1]),
        "Transpose": lambda x: [tf.transpose(x, [1, 2, 0]), tf.transpose(x)],
        "Reverse": lambda x: tf.reverse(x, [0, -1]),
        "BroadcastTo": lambda x: tf.broadcast_to(x[0, :, :1], [2, 3, 5]),
        "Fill": lambda x: tf.fill(tf.shape(x), x[0, 0, 0]),
        "Slice": lambda x: tf.slice(x, [0, 1, 2], [-1, 2, 1]),
        "StridedSlice": lambda x: [x[..., None, ::-2], x[-1, 1:, :-1], x[:, 5:0:-1], x[:, 2:1]],
        "Unpack": lambda x: tf.unstack(x, axis=-2),
        "Split": lambda x: [*tf.split(x, 2, 2), *tf.split(x, [1, -1, 0], -1)],
        "Concat": lambda x: [tf.concat([x, -x], -1), ops.Concat(concat_dim=1, values=[x, -x])],
        "Pack": lambda x: [tf.stack([x, -x], -1), tf.stack([x, -x], 1)],
        "Tile": lambda x: tf.tile(x, [2, 1, 3]),
        "Pad": lambda x: [tf.pad(x, [[0, 1], [2, 0], [1, 1]], constant_values=v) for v in (0, 2)],
        "MirrorPad": lambda x: [
            tf.pad(x, [[0, 0], [2, 1], [1, 3]], mode) for mode in ("REFLECT", "SYMMETRIC")
        ],
        "Gather": lambda x: [tf.gather(x, [[3], [0]], axis=-1), ops.Gather(params=x, indices=1)],
        "Range": lambda x: [tf.range(9, tf.shape(x)[0], -2), tf.range(x[0, 0, 0], 3.0, 0.75)],
        "Identity": lambda x: [*tf.identity_n([x, -x]), tf.stop_gradient(x), ops.Snapshot(input=x)],
        "checks": lambda x: tf.ensure_shape(tf.debugging.check_numerics(x, ""), [None, 3, 4]),
        "default": lambda x: x + tf.compat.v1.placeholder_with_default(2.0, []),
    }
    for name, build in builds.items():
        yield name, build, [values(2, 3, 4)]


def windows() -> Iterator[Case]:
    image, volume = [values(2, 7, 6, 4)], [values(2, 4, 5, 4, 2)]
    for padding, stride in itertools.product(("VALID", "SAME"), (1, 2)):
        how, name = {"strides": stride, "padding": padding}, f"{padding}-{stride}"
        yield f"Conv2D-{name}", partial(nn.conv2d, filters=values(3, 2, 4, 3), **how), image
        yield f"Conv2D-fed-{name}", partial(nn.conv2d, **how), [*image, values(2, 3, 4, 2)]
        yield f"MaxPool-{name}", partial(nn.max_pool2d, ksize=[3, 2], **how), image
        yield f"AvgPool-{name}", partial(nn.avg_pool2d, ksize=[3, 2], **how), image
        yield f"MaxPool3D-{name}", partial(nn.max_pool3d, ksize=2, **how), volume
        yield f"AvgPool3D-{name}", partial(nn.avg_pool3d, ksize=2, **how), volume
        steps = [1, stride, stride, 1]
        build = partial(nn.conv3d, filters=values(2, 3, 2, 2, 3), padding=padding)
        yield f"Conv3D-{name}", partial(build, strides=[1, *steps]), volume
        build = partial(nn.depthwise_conv2d, filter=values(3, 2, 4, 2), padding=padding)
        yield f"Depthwise-{name}", partial(build, strides=steps), image
        sizes = [-(-(size - 2 * (padding == "VALID")) // stride) for size in (7, 6)]
        build = partial(nn.conv2d_transpose, filters=values(3, 3, 2, 4), output_shape=[2, 7, 6, 2])
        yield f"Conv2DBackpropInput-{name}", partial(build, **how), [values(2, *sizes, 4)]
    widths = [[0, 0], [1, 2], [0, 1], [0, 0]]
    builds: dict[str, Callable[..., Any]] = {
        "Conv2D-explicit": lambda x: nn.conv2d(x, values(2, 2, 4, 3), [2, 1], widths),
        "Conv2D-dilated": lambda x: nn.conv2d(x, values(2, 3, 4, 3), 1, "SAME", dilations=2),
        "Conv2D-grouped": lambda x: nn.conv2d(x, values(2, 2, 2, 6), 1, "SAME"),
        "Conv2D-NCHW": lambda x: nn.conv2d(x, values(3, 2, 7, 3), [2, 1], "SAME", "NCHW"),
        "MaxPool-NCHW": lambda x: nn.max_pool2d(x, [3, 2], [2, 1], "SAME", "NCHW"),
        "MaxPool-explicit": lambda x: nn.max_pool2d(x, 3, 2, widths),
        "atrous": lambda x: nn.atrous_conv2d(x, values(2, 2, 4, 3), 2, "SAME"),
        "SpaceToBatch": lambda x: tf.space_to_batch(x, [2, 3], [[1, 0], [2, 1]]),
        "BatchToSpace": lambda x: tf.batch_to_space(x, [2], [[1, 2]]),
        "SpaceToDepth": lambda x: [nn.space_to_depth(x[:, 1:], 2), nn.depth_to_space(x, 2)],
        "LRN": lambda x: [nn.lrn(x), nn.lrn(x, 1, 2.0, 0.5, 0.75)],
        "moments": lambda x: tf.compat.v1.nn.fused_batch_norm(x, values(4), values(4)),
        "BiasAdd": lambda x: [nn.bias_add(x, values(4)), nn.bias_add(x, values(7), "NCHW")],
        "FusedBatchNorm": lambda x: [normed(x, 4), normed(x, 7, "NCHW"), normed(x, 4, trains=True)],
    }
    yield from ((name, build, image) for name, build in builds.items())
    grids = {"origin": {}, "corners": {"align_corners": True}, "half": {"half_pixel_centers": True}}
    for name, grid in itertools.product(("ResizeBilinear", "ResizeNearestNeighbor"), grids):
        yield f"{name}-{grid}", call(name, "images", size=[4, 9], **grids[grid]), image


def normed(x: object, channels: int, layout: str = "NHWC", trains: bool = False) -> tf.Tensor:
    gain, bias, mean, variance = (values(channels) for _ in range(4))
    statistics = (None, None) if trains else (mean, variance + 1)
    return tf.compat.v1.nn.fused_batch_norm(x, gain, bias, *statistics, 0.01, layout, trains)[0]


def chains() -> Iterator[Case]:
    """What may be folded into a layer's weights, and what only looks as if it might."""

    def conv(x: object, layout: str = "NHWC") -> tf.Tensor:
        return nn.conv2d(x, values(3, 3, 4, 4), 1, "SAME", layout)

    def dense(x: tf.Tensor) -> tf.Tensor:
        return x[:, 0, 0] @ values(4, 4)

    def read_twice(x: object) -> object:
        y = conv(x) + values(4)
        return [nn.relu(y), y]

    builds: dict[str, Callable[..., Any]] = {
        "norm": lambda x: nn.relu6(normed(nn.bias_add(conv(x), values(4)), 4) * 3.0),
        "norm-NCHW": lambda x: nn.relu(normed(conv(x, "NCHW"), 4, "NCHW") - values(4, 1, 1)),
        "affine": lambda x: values(4) - (conv(x) - values(4)) * values(1, 1, 1, 4),
        "other-axis": lambda x: [conv(x) * values(4, 1), conv(x, "NCHW") + values(4)],
        "other-bias": lambda x: nn.bias_add(conv(x), values(4), "NCHW"),
        "higher-rank": lambda x: [conv(x) + values(1, 1, 1, 1, 4), dense(x) * values(1, 1, 4)],
        "residual": lambda x: nn.relu(conv(x) + conv(x) + x) * values(4),
        "scaled-residual": lambda x: (conv(x) + x) * values(4),
        "larger-residual": lambda x: nn.relu(conv(x[:, :1]) + x),
        "after-relu": lambda x: nn.relu(conv(x)) + values(4),
        "read-twice": read_twice,
        "dense": lambda x: nn.relu6(nn.bias_add(dense(x), values(4)) * values(4) * 20.0),
        "dense-by-row": lambda x: dense(x) + values(4, 1),
    }
    for name, build in builds.items():
        yield f"chain-{name}", build, [values(4, 4, 4, 4)]


def spelled() -> Iterator[Case]:
    """Layers that are spelled out in simple ops, and what only looks like one."""
    gain, bias = values(8), values(8)

    def by_moments(x: tf.Tensor, axis: int = -1, gain: object = gain) -> tf.Tensor:
        return nn.batch_normalization(x, *nn.moments(x, [axis], keepdims=True), bias, gain, 1e-3)

    def by_division(x: tf.Tensor, centre: tf.Tensor | None = None) -> tf.Tensor:
        centred = x - tf.reduce_mean(x if centre is None else centre, 2, keepdims=True)
        return centred / tf.sqrt(1e-3 + tf.reduce_mean(centred**2, -1, keepdims=True))

    def by_squares(x: tf.Tensor, share: float = 1) -> tf.Tensor:
        mean, square = (tf.reduce_mean(y, -1, keepdims=True) for y in (x, x * x))
        return (x - mean) * tf.math.rsqrt(square - share * mean * mean + 1e-3)

    def attention(x: tf.Tensor, shift: Callable[[tf.Tensor], tf.Tensor], axis: int = -1) -> object:
        return nn.softmax(shift(tf.matmul(x, x[:, 1:], transpose_b=True)), axis) @ x[:, 1:, 3:]

    def padded(x: tf.Tensor, widths: list[int], fill: float = 0) -> tf.Tensor:
        return tf.pad(x[..., None] * values(3), [[0, 0], widths, [1, 0], [0, 0]], "CONSTANT", fill)

    def rectified(x: tf.Tensor, widths: list[int]) -> tf.Tensor:
        return tf.pad(nn.relu(x[..., None]), [[0, 0], widths, [1, 0], [0, 0]])

    def flattened(x: tf.Tensor, shape: list[int]) -> tf.Tensor:
        return nn.relu(tf.reshape(tf.reshape(x, [-1, 8]) @ values(8, 8), shape) + bias)

    builds: dict[str, Callable[..., Any]] = {
        "norm": by_moments,
        "norm-twice": lambda x: by_moments(by_moments(x) + x),
        "norm-divided": lambda x: nn.bias_add(gain * by_division(x), bias),
        "norm-bare": by_division,
        "norm-then-shift": lambda x: by_division(x) + bias,
        "norm-squares": by_squares,
        "no-norm-squares": partial(by_squares, share=0.5),
        "no-norm-axis": partial(by_moments, axis=1),
        "no-norm-gain": partial(by_moments, gain=values(4, 8)),
        "no-norm-mean": lambda x: by_division(x, -x),
        "gelu": lambda x: nn.gelu(x * 4),
        "gelu-erf": lambda x: x * (0.5 * (1 + tf.math.erf(x / 2**0.5))),
        "gelu-tanh": lambda x: nn.gelu(x, approximate=True),
        "no-gelu": lambda x: x * (0.5 * (1 + tf.math.erf(x / 1.41))),
        "hard-swish": lambda x: x * nn.relu6(x * 5 + 3) / 6,
        "function-read": lambda x: [(y := tf.exp(x)), tf.tanh(1 - y) * x],
        "dense-residual": lambda x: tf.sin(nn.bias_add(x @ values(8, 8), bias) + x),
        "attention": lambda x: attention(x, lambda scores: scores * 0.35),
        "attention-bias": lambda x: attention(x, lambda scores: x[:, :1, :3] * 9 + scores / 3),
        "attention-wide-bias": lambda x: attention(x, lambda scores: scores + values(2, 1, 4, 3)),
        "attention-columns": lambda x: nn.softmax(x @ tf.transpose(x, [0, 2, 1])) @ x,
        "no-attention": lambda x: attention(x, lambda scores: scores, axis=1),
        "padded-conv": lambda x: nn.conv2d(padded(x, [2, 1]), values(3, 2, 3, 4), 2, "VALID"),
        "no-padded-conv": lambda x: nn.conv2d(padded(x, [2, 1], 1), values(3, 2, 3, 4), 2, "VALID"),
        "padded-pool": lambda x: nn.max_pool2d(rectified(x, [2, 1]), 3, 2, "VALID"),
        "no-padded-pool": lambda x: nn.max_pool2d(padded(x, [2, 1]), 3, 2, "VALID"),
        "no-padded-window": lambda x: nn.max_pool2d(rectified(x, [3, 1]), 3, 2, "VALID"),
        "flattened": lambda x: flattened(x, [-1, 4, 8]),
        "no-flattened": lambda x: flattened(x, [-1, 2, 8]),
    }
    for name, build in builds.items():
        yield f"spelled-{name}", build, [values(3, 4, 8)]


def cases() -> Iterator[Case]:
    for family in (elementwise, reductions, arrangements, windows, chains, spelled):
        yield from family()

"""Reductions, softmax and matrix products."""

import numpy as np
import tensorflow as tf

from tensorflow_generators.draw import Draw, Generator, Outputs


def reduce(d: Draw) -> Outputs:
    dtype, shape = d.dtype(), d.shape(0, 3)
    if d.op in ["Sum", "Prod", "Mean"]:
        d.accuracy = "summed"
    x = d.values(dtype, shape, 0.5 * (d.accuracy == "exact" or dtype.is_integer))
    if d.op == "Prod" and dtype.is_floating:
        # Whether a long product leaves the range depends on the order of its factors.
        x = np.asarray(d.rng.choice([-1, 1, 1, 1, 1.25, 0.75], shape), x.dtype)
    axes = d.axis(x.ndim) if x.ndim and d.chance(0.2) else d.axes(x.ndim)
    return d.apply(x, *d.indices(axes), keep_dims=d.chance())


def arg_reduce(d: Draw) -> Outputs:
    x = d.array(1)
    return d.apply(x, *d.indices(d.axis(x.ndim)), output_type=d.dtype("output_type"))


def softmax(d: Draw) -> Outputs:
    d.accuracy = "summed"
    x = d.array(1, edges=0.2)
    # With NaN or infinity in a row, oneDNN's kernel and TensorFlow's own disagree.
    return d.apply(np.where(x < np.inf, x, -np.inf).astype(x.dtype))


def cross_entropy(d: Draw) -> Outputs:
    d.accuracy, dtype, shape = "summed", d.dtype(), d.shape(2, 2)
    shapes = [shape, d.part_of(shape) if d.chance(0.3) else shape][:: d.pick([1, -1])]
    logits, labels = (d.values(dtype, shape) for shape in shapes)
    return d.apply(logits, np.asarray(np.abs(labels)))


def matmul(d: Draw) -> Outputs:
    d.accuracy, (rows, inner, columns) = "summed", d.shape(3, 3)
    batch, flips = [] if d.op == "MatMul" else d.shape(0, 2), [d.chance(), d.chance()]
    names = ["transpose_a", "transpose_b"] if d.op == "MatMul" else ["adj_x", "adj_y"]
    attributes: dict[str, object] = dict(zip(names, flips, strict=True))
    if d.op == "BatchMatMulV3":
        same = [d.dtype("Tout")] * 3
        narrow = [d.pick([tf.int8, tf.uint8]), d.pick([tf.int8, tf.uint8]), tf.int32]
        *dtypes, attributes["Tout"] = d.pick([same, narrow, [d.dtype("Ta"), *same[1:]]])
    else:
        dtypes = [d.dtype()] * 2
    operands = []
    for dtype, sizes, flip in zip(dtypes, [[rows, inner], [inner, columns]], flips, strict=True):
        own = batch if d.op == "BatchMatMul" else d.part_of(batch)
        operands.append(d.values(dtype, own + sizes[:: 1 - 2 * flip], 0.5 * dtype.is_integer))
    return d.apply(*operands, **attributes)


GENERATORS: dict[str, Generator] = {
    "All Any Max Mean Min Prod Sum": reduce,
    "ArgMax ArgMin": arg_reduce,
    "LogSoftmax Softmax": softmax,
    "SoftmaxCrossEntropyWithLogits": cross_entropy,
    "BatchMatMul BatchMatMulV2 BatchMatMulV3 MatMul": matmul,
}

"""The case of `keras_cases.py` that calls functions on tensors."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_recorder import MAJOR, Case

UNARY = "abs sign square floor ceil exp expm1 sin cos erf tanh sigmoid softplus negative round"
POSITIVE = "sqrt rsqrt log log1p reciprocal"
BINARY = "maximum minimum equal not_equal less less_equal greater greater_equal"
ACTIVATIONS = "relu relu6 selu silu softsign softmax log_softmax leaky_relu elu gelu"


def of_keras_3(x: tf.Tensor, y: tf.Tensor) -> list[Any]:
    ops = keras.ops
    reductions = [ops.sum, ops.prod, ops.mean, ops.max, ops.min, ops.var, ops.std, ops.argmax]
    return [
        *(reduce(x, axis=1) for reduce in reductions),
        ops.mean(x, axis=(1, 2), keepdims=True),
        ops.any(x > 0.5, axis=-1),
        ops.logical_or(ops.all(x > -0.5, axis=1), ops.logical_not(y[:, 0] > 0)),
        ops.where(x > y, x, 0.5),
        ops.clip(x, -0.5, 0.25),
        ops.cast(x * 3, "int32") * 2,
        ops.cast(x > 0, "float32") + ops.ones_like(x),
        ops.normalize(x),
        ops.softmax(x, axis=1),
        ops.leaky_relu(x, 0.5),
        ops.gelu(x, approximate=False),
        ops.hard_sigmoid(x),
        ops.matmul(x, ops.transpose(y, (0, 2, 1))),
        ops.reshape(x, (-1, 2, 6)),
        ops.swapaxes(x, 1, 2),
        ops.moveaxis(x, 1, -1),
        ops.squeeze(ops.expand_dims(x, 2), 2),
        ops.flip(x, 1),
        ops.tile(x, (1, 2, 1)),
        ops.pad(x, ((0, 0), (1, 2), (0, 1)), constant_values=3.0),
        ops.pad(x, ((0, 0), (1, 2), (0, 1)), "reflect"),
        ops.concatenate([x, y], axis=-1),
        ops.stack([x, y], axis=1),
        *ops.split(x, 2, axis=2),
        *ops.split(x, [1, 3], axis=2),
        x[..., None, 1],
    ]


def op_layer(
    op: str, inputs: list[Any], constants: dict[int, Any], **attributes: object
) -> tf.Tensor:
    """The layer that TensorFlow 2.0 to 2.3 made of an op."""
    from keras.src.engine.base_layer import TensorFlowOpLayer

    names = [f"x{index}" for index in range(len(inputs) + len(constants))]
    node = {"name": op, "op": op, "input": names, "attr": {"T": {"type": "DT_FLOAT"}, **attributes}}
    layer = TensorFlowOpLayer(node, op, constants)
    return layer(inputs)


def of_keras_2(x: tf.Tensor, y: tf.Tensor) -> list[Any]:
    reductions = [tf.reduce_sum, tf.reduce_prod, tf.reduce_mean, tf.reduce_max, tf.reduce_min]
    reductions += [tf.math.reduce_variance, tf.math.reduce_std, tf.argmax]
    return [
        *(reduce(x, 1) for reduce in reductions),
        tf.reduce_mean(x, (1, 2), keepdims=True),
        tf.where(x > y, x, 0.5),
        tf.clip_by_value(x, -0.5, 0.25),
        tf.cast(x * 3, "int32") * 2,
        tf.math.l2_normalize(x, -1),
        tf.nn.leaky_relu(x, 0.5),
        tf.nn.gelu(x, approximate=True),
        tf.matmul(x, y, transpose_b=True),
        tf.transpose(x, (0, 2, 1)),
        tf.reshape(x, (-1, 2, 6)),
        tf.squeeze(tf.expand_dims(x, 2), 2),
        tf.reverse(x, [1]),
        tf.tile(x, (1, 2, 1)),
        tf.pad(x, ((0, 0), (1, 2), (0, 1)), "SYMMETRIC"),
        tf.concat([x, y], -1),
        tf.stack([x, y], 1),
        *tf.split(x, [1, 3], 2),
        x[:, None, :, 1],
        op_layer("Sub", [x], {0: 2.0}),
        op_layer("AddV2", [x, y], {}),
        op_layer("Mean", [x], {1: 1}, keep_dims={"b": True}),
        op_layer("ConcatV2", [x, y], {2: 1}, N={"i": 2}),
    ]


def operators() -> Case:
    x, y, steps = keras.Input((3, 4)), keras.Input((3, 4)), keras.Input((None, 2))
    math, nn = (keras.ops, keras.ops) if MAJOR == 3 else (tf.math, tf.nn)
    outputs = [
        x + y,
        1 - x,
        x * np.arange(1, 5, dtype="float32"),
        x / 4,
        (x + 2) ** y,
        x // 0.25,
        x % 0.25,
    ]
    outputs += [x[:, 1], x[:, ::-1, 1:-1], x[:, -9:2, ::2], steps[:, -1], steps[:, 1:-2, :1]]
    outputs += [getattr(math, name)(x * 3) for name in UNARY.split()]
    outputs += [getattr(math, name)(x + 2) for name in POSITIVE.split()]
    outputs += [getattr(math, name)(x, y) for name in BINARY.split()]
    outputs += [getattr(nn, name)(x) for name in ACTIVATIONS.split()]
    outputs += of_keras_3(x, y) if MAJOR == 3 else of_keras_2(x, y)
    return keras.Model([x, y, steps], outputs), None

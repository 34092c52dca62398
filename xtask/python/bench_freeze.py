"""Writes the seeded networks into a folder as frozen graphs, in the ops that Keras would use."""

import sys
from pathlib import Path

import tensorflow as tf

from bench_architectures import EPSILON, SEEDED, STEPS, Tensor, Weights


def padded(x: Tensor, size: int) -> Tensor:
    half = (size - 1) // 2
    return tf.pad(x, [[0, 0], [half, half], [half, half], [0, 0]]) if half else x


class TensorFlowLayers:
    add, relu, relu6, gelu = map(staticmethod, (tf.add, tf.nn.relu, tf.nn.relu6, tf.nn.gelu))

    def conv(self, x: Tensor, filters: Weights, stride: int, groups: int) -> Tensor:
        x, padding = (x, "SAME") if stride == 1 else (padded(x, filters.shape[2]), "VALID")
        strides = [1, stride, stride, 1]
        if groups > 1:
            return tf.nn.depthwise_conv2d(x, filters.transpose(2, 3, 0, 1), strides, padding)
        return tf.nn.conv2d(x, filters.transpose(2, 3, 1, 0), strides, padding)

    def batch_norm(self, x: Tensor, statistics: list[Weights]) -> Tensor:
        gain, bias, mean, variance = map(tf.constant, statistics)
        return tf.nn.batch_normalization(x, mean, variance, bias, gain, EPSILON)

    def max_pool(self, x: Tensor, size: int) -> Tensor:
        # Every pool follows a ReLU, so zeros are as good as no padding.
        return tf.nn.max_pool2d(padded(x, size), size, 2, "VALID")

    def attention(self, heads: list[Tensor], count: int, width: int) -> Tensor:
        shape, order = [-1, STEPS, count, width // count], [0, 2, 1, 3]
        queries, keys, values = (tf.transpose(tf.reshape(x, shape), order) for x in heads)
        scores = tf.matmul(queries, keys, transpose_b=True) * shape[-1] ** -0.5
        mixed = tf.transpose(tf.matmul(tf.nn.softmax(scores), values), order)
        return tf.reshape(mixed, [-1, STEPS, width])

    def mean_pool(self, x: Tensor) -> Tensor:
        return tf.reduce_mean(x, [1, 2])

    def dense(self, x: Tensor, weights: Weights, bias: Weights) -> Tensor:
        return tf.nn.bias_add(tf.matmul(x, weights), bias)

    def layer_norm(self, x: Tensor, gain: Weights, bias: Weights) -> Tensor:
        mean, variance = tf.nn.moments(x, [-1], keepdims=True)
        return tf.nn.batch_normalization(x, mean, variance, bias, gain, EPSILON)


if __name__ == "__main__":
    for name, (build, shape) in SEEDED.items():
        with tf.Graph().as_default() as graph:
            last = shape[1:] + shape[:1] if len(shape) == 3 else shape
            x = tf.compat.v1.placeholder(tf.float32, [None, *last], "x")
            tf.identity(build(TensorFlowLayers(), x), "y")
        (Path(sys.argv[1]) / f"{name}.pb").write_bytes(graph.as_graph_def().SerializeToString())

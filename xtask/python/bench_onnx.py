"""The benchmark's networks as ONNX, in the whole-layer ops that its runtimes do best."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from bench_architectures import EPSILON, IMAGE, SEEDED, STEPS, Weights, saved_by_dl4j

Parameters = dict[str, Weights]


class OnnxLayers:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def op(self, kind: str, *inputs: str | NDArray[Any], **attributes: object) -> str:
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        self.nodes.append(helper.make_node(kind, names, [f"n{len(self.nodes)}"], **attributes))
        return f"n{len(self.nodes) - 1}"

    def constant(self, array: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return f"c{len(self.constants) - 1}"

    def conv(self, x: str, filters: Weights, stride: int, groups: int) -> str:
        pads = [filters.shape[2] // 2] * 4
        return self.op("Conv", x, filters, strides=[stride] * 2, pads=pads, group=groups)

    def batch_norm(self, x: str, statistics: list[Weights]) -> str:
        return self.op("BatchNormalization", x, *statistics, epsilon=EPSILON)

    def max_pool(self, x: str, size: int) -> str:
        pads = [(size - 1) // 2] * 4
        return self.op("MaxPool", x, kernel_shape=[size] * 2, strides=[2, 2], pads=pads)

    def attention(self, heads: list[str], count: int, width: int) -> str:
        shape, order = np.array([-1, STEPS, count, width // count]), [0, 2, 1, 3]
        queries, keys, values = (
            self.op("Transpose", self.op("Reshape", x, shape), perm=perm)
            for x, perm in zip(heads, [order, [0, 2, 3, 1], order], strict=True)
        )
        scale = np.array(shape[-1] ** -0.5, np.float32)
        shares = self.op("Softmax", self.op("Mul", self.op("MatMul", queries, keys), scale))
        mixed = self.op("Transpose", self.op("MatMul", shares, values), perm=order)
        return self.op("Reshape", mixed, np.array([-1, STEPS, width]))

    def mean_pool(self, x: str) -> str:
        return self.op("Flatten", self.op("GlobalAveragePool", x))

    def dense(self, x: str, weights: Weights, bias: Weights) -> str:
        return self.op("Add", self.op("MatMul", x, weights), bias)

    def layer_norm(self, x: str, gain: Weights, bias: Weights) -> str:
        return self.op("LayerNormalization", x, gain, bias, epsilon=EPSILON)

    def add(self, a: str, b: str) -> str:
        return self.op("Add", a, b)

    def relu(self, x: str) -> str:
        return self.op("Relu", x)

    def relu6(self, x: str) -> str:
        return self.op("Clip", x, np.array(0, np.float32), np.array(6, np.float32))

    def gelu(self, x: str) -> str:
        return self.op("Gelu", x)

    def classes(self, x: str, parameters: Parameters, layer: str) -> str:
        return self.op("Softmax", self.dense(x, parameters[f"{layer}_W"], parameters[f"{layer}_b"]))


def mlp(net: OnnxLayers, x: str, parameters: Parameters) -> str:
    x = net.op("Tanh", net.dense(x, parameters["0_W"], parameters["0_b"]))
    return net.classes(x, parameters, "1")


def lstm(net: OnnxLayers, x: str, parameters: Parameters) -> str:
    def reordered(name: str) -> Weights:
        candidate, forget, output, entry = np.split(parameters[name], 4, -1)
        return np.concatenate((entry, output, forget, candidate), -1).T[None]

    x = net.op("Transpose", x, perm=[2, 0, 1])
    for layer in "01":
        weights, recurrent, bias = (reordered(f"{layer}_{name}") for name in ("W", "RW", "b"))
        bias = np.concatenate((bias, np.zeros_like(bias)), -1)
        x = net.op("LSTM", x, weights, recurrent, bias, hidden_size=recurrent.shape[-1])
        x = net.op("Squeeze", x, np.array([1]))
    return net.op("Transpose", net.classes(x, parameters, "2"), perm=[1, 2, 0])


def resnet18(net: OnnxLayers, x: str, parameters: Parameters) -> str:
    def normed(x: str, layer: str, stride: int) -> str:
        norm = [parameters[f"{layer}norm_{name}"] for name in ("gamma", "beta", "mean", "var")]
        return net.batch_norm(net.conv(x, parameters[f"{layer}_W"], stride, 1), norm)

    x = net.max_pool(net.relu(normed(x, "stem", 2)), 3)
    for block in range(8):
        stride = 2 if block in (2, 4, 6) else 1
        y = normed(net.relu(normed(x, f"{block}a", stride)), f"{block}b", 1)
        x = net.relu(net.add(y, x if stride == 1 else normed(x, f"{block}s", stride)))
    return net.classes(net.mean_pool(x), parameters, "classes")


OF_DL4J = {"mlp": (mlp, [784]), "lstm": (lstm, [77, 50]), "resnet18": (resnet18, IMAGE)}


def model(name: str, batch: int) -> bytes:
    """The batch is fixed, which lets a runtime plan for it."""
    net = OnnxLayers()
    if name in SEEDED:
        seeded, shape = SEEDED[name]
        last = seeded(net, "x")
    else:
        build, shape = OF_DL4J[name]
        last = build(net, "x", saved_by_dl4j(Path(os.environ["ND4RS_BENCH_MODELS"]) / name))
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, [batch, *shape])
    y = helper.make_tensor_value_info(last, TensorProto.FLOAT, None)
    graph = helper.make_graph(net.nodes, name, [x], [y], net.constants)
    opsets = [helper.make_opsetid("", 20)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString())

"""The networks of xtask/java/bench/Networks.java in eager PyTorch, with the same parameters.

Each gives its logits, with the classes last.
"""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

Network = Callable[[Tensor], Tensor]


class Parameters:
    """The arrays that DL4J saved, and the tensors that a network has made of them to train."""

    def __init__(self, network: str, is_training: bool) -> None:
        files = (Path(os.environ["ND4RS_BENCH_MODELS"]) / network).glob("*.npy")
        self.files = {file.stem: file for file in files}
        self.is_training = is_training
        self.trained: list[Tensor] = []

    def __getitem__(self, name: str) -> Tensor:
        # Unlike from_numpy, this follows `with torch.device(..)`.
        values = torch.tensor(np.load(self.files[name]))
        if values.dim() == 4:
            return values.clone(memory_format=torch.channels_last)
        return values.squeeze().clone()

    def train(self, values: Tensor) -> Tensor:
        self.trained.append(values.requires_grad_(self.is_training))
        return values


def dense(parameters: Parameters, layer: str) -> Network:
    weights = parameters.train(parameters[f"{layer}_W"].T.contiguous())
    bias = parameters.train(parameters[f"{layer}_b"])
    return lambda x: functional.linear(x, weights, bias)


def mlp(parameters: Parameters) -> Network:
    hidden, classes = dense(parameters, "0"), dense(parameters, "1")
    return lambda x: classes(hidden(x).tanh_())


def deep_mlp(parameters: Parameters) -> Network:
    first, second, classes = (dense(parameters, layer) for layer in "012")
    return lambda x: classes(second(first(x).relu_()).relu_())


def lenet(parameters: Parameters) -> Network:
    convolutions = [
        [parameters.train(parameters[f"{layer}_{name}"]) for name in "Wb"] for layer in "02"
    ]
    hidden, classes = dense(parameters, "4"), dense(parameters, "5")

    def network(x: Tensor) -> Tensor:
        for weights, bias in convolutions:
            x = torch.max_pool2d(torch.conv2d(x, weights, bias), 2)
        return classes(hidden(x.flatten(1)).relu_())

    return network


def lstm(parameters: Parameters) -> Network:
    def reordered(name: str) -> Tensor:
        candidate, forget, output, entry = parameters[name].chunk(4, -1)
        return torch.cat((entry, forget, candidate, output), -1).t()

    state = {}
    for layer in "01":
        state[f"weight_ih_l{layer}"] = reordered(f"{layer}_W")
        state[f"weight_hh_l{layer}"] = reordered(f"{layer}_RW")
        state[f"bias_ih_l{layer}"] = reordered(f"{layer}_b")
        state[f"bias_hh_l{layer}"] = torch.zeros_like(parameters[f"{layer}_b"])
    layers = torch.nn.LSTM(len(parameters["0_W"]), len(parameters["0_RW"]), 2)
    layers.load_state_dict(state)
    for name, values in layers.named_parameters():
        # DL4J has one bias where PyTorch has two.
        if not name.startswith("bias_hh"):
            parameters.train(values)
        else:
            values.requires_grad_(False)
    classes = dense(parameters, "2")
    return lambda x: classes(layers(x.permute(2, 0, 1))[0])


def resnet18(parameters: Parameters) -> Network:
    def arrays(layer: str) -> list[Tensor]:
        names = ("_W", "norm_gamma", "norm_beta")
        trained = [parameters.train(parameters[layer + name]) for name in names]
        return [*trained, parameters[f"{layer}norm_mean"], parameters[f"{layer}norm_var"]]

    names = [name.removesuffix("norm_var") for name in parameters.files if name.endswith("_var")]
    layers = {name: arrays(name) for name in names}

    def normed(x: Tensor, layer: str, stride: int) -> Tensor:
        weights, gain, bias, mean, variance = layers[layer]
        x = torch.conv2d(x, weights, None, stride, weights.shape[2] // 2)
        return functional.batch_norm(x, mean, variance, gain, bias, parameters.is_training)

    classes = dense(parameters, "classes")

    def network(x: Tensor) -> Tensor:
        x = x.contiguous(memory_format=torch.channels_last)
        x = torch.max_pool2d(normed(x, "stem", 2).relu_(), 3, 2, 1)
        for block in range(8):
            stride = 2 if block in (2, 4, 6) else 1
            y = normed(normed(x, f"{block}a", stride).relu_(), f"{block}b", 1)
            x = y.add_(x if stride == 1 else normed(x, f"{block}s", stride)).relu_()
        return classes(x.mean((2, 3)))

    return network


NETWORKS = {build.__name__: build for build in (mlp, deep_mlp, lenet, lstm, resnet18)}


def load(name: str) -> Network:
    """The network with DL4J's outputs."""
    network = NETWORKS[name](Parameters(name, is_training=False))
    if name == "lstm":
        return lambda x: network(x).softmax(-1).permute(1, 2, 0)
    return lambda x: network(x).softmax(-1)

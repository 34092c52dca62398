"""The networks of `cargo xtask bench --networks`, written once for any format's layers."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Weights = NDArray[np.float32]
# A value of the graph that is being built.
Tensor = Any


class Layers(Protocol):
    """Images are in the format's own layout. Filters are [outputs, inputs / groups, rows, cols]."""

    def conv(self, x: Tensor, filters: Weights, stride: int, groups: int) -> Tensor:
        """Pads by half the kernel."""

    def batch_norm(self, x: Tensor, statistics: list[Weights]) -> Tensor:
        """Takes the gain, the bias, the mean and the variance."""

    def max_pool(self, x: Tensor, size: int) -> Tensor:
        """Steps by 2, and pads by half of what the size exceeds 1."""

    def attention(self, heads: list[Tensor], count: int, width: int) -> Tensor:
        """Takes queries, keys and values of [batch, steps, width], and cuts each into heads."""

    def mean_pool(self, x: Tensor) -> Tensor: ...
    def dense(self, x: Tensor, weights: Weights, bias: Weights) -> Tensor: ...
    def layer_norm(self, x: Tensor, gain: Weights, bias: Weights) -> Tensor: ...
    def add(self, a: Tensor, b: Tensor) -> Tensor: ...
    def relu(self, x: Tensor) -> Tensor: ...
    def relu6(self, x: Tensor) -> Tensor: ...
    def gelu(self, x: Tensor) -> Tensor: ...


EPSILON = 1e-5
STEPS, WIDTH = 128, 384


class Seeded:
    """Layers with random weights, scaled so that the activations neither fade nor grow."""

    def __init__(self, layers: Layers) -> None:
        self.layers, self.rng = layers, np.random.RandomState(1)

    def near(self, centre: float, spread: float, *shape: int) -> Weights:
        return (centre + spread * self.rng.standard_normal(shape)).astype(np.float32)

    def conv(
        self, x: Tensor, shape: tuple[int, int, int], stride: int = 1, gain: float = 1
    ) -> Tensor:
        """With batch normalization. The shape is inputs, outputs and size; 1 input is depthwise."""
        inputs, outputs, size = shape
        filters = self.near(0, (2 / inputs) ** 0.5 / size, outputs, inputs, size, size)
        x = self.layers.conv(x, filters, stride, outputs if inputs == 1 else 1)
        centres = [(gain, gain / 10), (0, 0.1), (0, 0.1), (1, 0.1)]
        return self.layers.batch_norm(x, [self.near(*centre, outputs) for centre in centres])

    def dense(self, x: Tensor, inputs: int, outputs: int) -> Tensor:
        weights = self.near(0, inputs**-0.5, inputs, outputs)
        return self.layers.dense(x, weights, self.near(0, 0.1, outputs))

    def layer_norm(self, x: Tensor) -> Tensor:
        return self.layers.layer_norm(x, self.near(1, 0.1, WIDTH), self.near(0, 0.1, WIDTH))


def resnet50(net: Layers, x: Tensor) -> Tensor:
    seeded, inputs = Seeded(net), 64
    x = net.max_pool(net.relu(seeded.conv(x, (3, inputs, 7), 2, 0.4)), 3)
    for width, blocks in [(64, 3), (128, 4), (256, 6), (512, 3)]:
        for block in range(blocks):
            stride, outputs = 2 if block == 0 and width > 64 else 1, 4 * width
            y = net.relu(seeded.conv(x, (inputs, width, 1)))
            y = net.relu(seeded.conv(y, (width, width, 3), stride))
            y = seeded.conv(y, (width, outputs, 1), gain=0.2)
            if block == 0:
                x = seeded.conv(x, (inputs, outputs, 1), stride, 0.8)
            x, inputs = net.relu(net.add(y, x)), outputs
    return seeded.dense(net.mean_pool(x), inputs, 1000)


def mobilenet_v2(net: Layers, x: Tensor) -> Tensor:
    seeded, inputs = Seeded(net), 32
    x = net.relu6(seeded.conv(x, (3, inputs, 3), 2))
    stages = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for outputs, blocks, stride in stages:
        for block in range(blocks):
            wide = inputs if outputs == 16 else 6 * inputs
            y = x if wide == inputs else net.relu6(seeded.conv(x, (inputs, wide, 1)))
            y = net.relu6(seeded.conv(y, (1, wide, 3), 1 if block else stride))
            y = seeded.conv(y, (wide, outputs, 1), gain=0.6)
            x, inputs = net.add(y, x) if block else y, outputs
    return seeded.dense(net.mean_pool(net.relu6(seeded.conv(x, (inputs, 1280, 1)))), 1280, 1000)


def vgg(net: Layers, x: Tensor) -> Tensor:
    """The convolutions of VGG-11, and then a mean in the place of its large dense layers."""
    seeded, inputs = Seeded(net), 3
    for outputs, count in [(64, 1), (128, 1), (256, 2), (512, 2), (512, 2)]:
        for _ in range(count):
            x, inputs = net.relu(seeded.conv(x, (inputs, outputs, 3), gain=0.85)), outputs
        x = net.max_pool(x, 2)
    return seeded.dense(net.mean_pool(x), inputs, 1000)


def transformer(net: Layers, x: Tensor) -> Tensor:
    """Six encoder blocks with six heads each."""
    seeded = Seeded(net)
    for _ in range(6):
        y = net.attention([seeded.dense(x, WIDTH, WIDTH) for _ in range(3)], 6, WIDTH)
        x = seeded.layer_norm(net.add(seeded.dense(y, WIDTH, WIDTH), x))
        y = net.gelu(seeded.dense(x, WIDTH, 4 * WIDTH))
        x = seeded.layer_norm(net.add(seeded.dense(y, 4 * WIDTH, WIDTH), x))
    return x


IMAGE = [3, 224, 224]
# Each with the shape of one example, whose channels come first if it is an image.
SEEDED: dict[str, tuple[Callable[[Layers, Tensor], Tensor], list[int]]] = {
    "resnet50": (resnet50, IMAGE),
    "mobilenet_v2": (mobilenet_v2, IMAGE),
    "vgg": (vgg, IMAGE),
    "transformer": (transformer, [STEPS, WIDTH]),
}


def saved_by_dl4j(folder: Path) -> dict[str, Weights]:
    """The parameters of a network of xtask/java/bench/Networks.java."""
    arrays = {file.stem: np.load(file) for file in folder.glob("*.npy")}
    return {name: array if array.ndim == 4 else array.squeeze() for name, array in arrays.items()}

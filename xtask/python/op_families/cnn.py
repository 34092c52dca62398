"""The `cnn` namespace without its convolutions: pooling, patches and blocks."""

import math

import numpy as np

from golden import Array, dtype_name
from op_cases import (
    FLOATS,
    Cases,
    Shape,
    add_real,
    as_float,
    rounded,
    sample,
    whole,
    wide,
)
from op_windows import GEOMETRIES, Window

SAME = Window((2, 3), (1, 2), padding="Same")


def add_cases(cases: Cases) -> None:
    for sizes, window in GEOMETRIES:
        x = whole("f32", (2, 2, *sizes))
        add_pooling(cases, x, window)
        add_patches(cases, whole("i8", (2, 2, *sizes)), window)
    for name in [*FLOATS, "u8"]:
        add_pooling(cases, sample(name, (1, 2, 3, 4)), SAME)
        add_response_norm(cases, sample(name, (2, 5, 1, 2)))
    add_patches(cases, whole("f16", (1, 2, 3, 4)), SAME)
    for channels in [5, 19, 35]:
        add_pooling(cases, whole("i8", (1, channels, 3)), Window((2,)))
    for shape in [(0, 2, 3, 4), (1, 0, 3, 4), (1, 2, 0, 4)]:
        add_pooling(cases, whole("f32", shape), SAME)
        add_patches(cases, whole("f32", shape), SAME)
        add_response_norm(cases, whole("f32", shape))
    special = np.array([[[1, np.nan, 2, -np.inf, -np.inf, np.inf, 0]]], np.float32)
    add_pooling(cases, special, Window((2,), padding="Causal"))
    for sizes in [(2, 2, 4), (2, 3, 2, 4), (1, 1, 2, 4, 2), (0, 2, 2, 2)]:
        for last in [False, True]:
            add_blocks(cases, sample("i8", sizes, -99, 99), last)
    add_extremes(cases)


def add_pooling(cases: Cases, x: Array, window: Window) -> None:
    axes, args, given = tuple(range(2 - x.ndim, 0)), window.args(), window.arranged(x)
    cells, lowest = window.gathered(wide(x)), window.gathered(wide(x), -np.inf)
    results = {
        "Max": (lowest.max(axes), 0),
        "Sum": (cells.sum(axes), 2),
        "Mean": (cells.sum(axes) / window.gathered(np.ones(x.shape)).sum(axes), 2),
        "MeanWithPadding": (cells.sum(axes) / math.prod(window.kernel), 2),
        "PNorm": ((abs(cells) ** 3).sum(axes) ** (1 / np.longdouble(3)), 4),
    }
    for how, (exact, ulps) in results.items():
        add_real(cases, "pool", [given], window.arranged(exact), (ulps, 8), how=how, **args)

    numbers = np.arange(math.prod(x.shape[1:])).reshape(given.shape[1:])
    numbers = np.broadcast_to(np.moveaxis(numbers, -1, 0) if window.last else numbers, x.shape)
    numbers, indices = window.gathered(numbers, -1), np.full(lowest.shape[: x.ndim], -1)
    for at in np.ndindex(indices.shape):
        if (inside := numbers[at] >= 0).any():
            indices[at] = numbers[at][inside][lowest[at][inside].argmax()]
    greatest = rounded(lowest.max(axes), as_float(dtype_name(x)))
    both = [window.arranged(greatest), window.arranged(indices)]
    cases.add("max_pool_with_indices", [given], both, **args)

    weights = sample(dtype_name(x), (x.shape[1], *window.kernel))
    exact = (lowest + np.expand_dims(wide(weights), tuple(range(1, x.ndim - 1)))).max(axes)
    add_real(cases, "dilate", [given, weights], window.arranged(exact), (1, 0), **args)


def add_patches(cases: Cases, x: Array, window: Window) -> None:
    cells, sizes = window.gathered(x), x.shape[2:]
    patches = np.moveaxis(cells, 1, x.ndim - 1)
    cases.add("patches", [window.arranged(x)], patches, **window.args())
    summed = window.arranged(window.scattered(cells, sizes))
    cases.add("sum_patches", [patches], summed, sizes=sizes, **window.args())


def add_response_norm(cases: Cases, x: Array) -> None:
    channels = np.arange(x.shape[1])
    for radius, last in [(0, False), (1, True), (2, False), (2**40, True)]:
        near = abs(channels[:, None] - channels) <= radius
        sums = np.einsum("ij,njhw->nihw", near, wide(x) ** 2)
        given, exact = map(Window((), last=last).arranged, [x, wide(x) / (2 + sums / 4) ** 0.75])
        args = {"radius": radius, "bias": 2, "alpha": 0.25, "beta": 0.75, "last": last}
        add_real(cases, "local_response_norm", [given], exact, (4, 0), **args)


def blocks(x: Array, block: Shape) -> list[Array]:
    """For each cell of a block, that cell of all blocks."""
    return [x[:, :, *map(slice, cell, x.shape[2:], block)] for cell in np.ndindex(block)]


def add_blocks(cases: Cases, x: Array, last: bool) -> None:
    arranged, axes = Window((), last=last).arranged, x.ndim - 2
    scales, large = (3, 1, 2)[:axes], x
    for axis, scale in enumerate(scales):
        large = large.repeat(scale, 2 + axis)
    cases.add("upsample", [arranged(x)], arranged(large), block=scales, last=last)

    deep = np.concatenate(blocks(x, (2,) * axes), 1)
    cases.add("space_to_depth", [arranged(x)], arranged(deep), block=[2], last=last)
    cases.add("depth_to_space", [arranged(deep)], arranged(x), block=[2], last=last)

    block, widths = (2, 1, 3)[:axes], [(2, 0), (0, 1), (0, 1)][:axes]
    many = np.concatenate(blocks(np.pad(x, [(0, 0), (0, 0), *widths]), block))
    for op, given, result in [("space_to_batch", x, many), ("batch_to_space", many, x)]:
        cases.add(op, [arranged(given)], arranged(result), block=block, widths=widths, last=last)


def add_extremes(cases: Cases) -> None:
    x = whole("f32", (1, 2, 2, 3))
    # A window far larger than the image costs no more than the image.
    greatest = np.broadcast_to(x.max((2, 3), keepdims=True), x.shape)
    firsts = x.reshape(1, 2, 6).argmax(2) + np.array([0, 6])
    both = [greatest, np.broadcast_to(firsts[..., None, None], x.shape)]
    cases.add("pool", [x], greatest, how="Max", kernel=[2**24], padding="Same")
    cases.add("max_pool_with_indices", [x], both, kernel=[2**24], padding="Same")

    for kernel in [[0], [3], [1, 1, 1], [2**40]]:
        for op in ["pool", "max_pool_with_indices", "patches"]:
            cases.add(op, [x], None, how="Max", kernel=kernel)
    cases.add("pool", [x[0, 0]], None, how="Max", kernel=[1])
    cases.add("pool", [x], None, how="PNorm", p=0, kernel=[1])
    cases.add("dilate", [x, x[0, :1]], None)
    for sizes in [[3], [2, 2], [2**62], []]:
        cases.add("sum_patches", [x], None, sizes=sizes)
    for op in ["space_to_depth", "depth_to_space", "space_to_batch", "batch_to_space"]:
        for size in [0, 2, 2**40]:
            cases.add(op, [x], None, block=[size], widths=[(0, 0)] * 2)
    for op in ["space_to_batch", "batch_to_space"]:
        for widths in [[(0, 0)], [(2**63, 2**63)] * 2]:
            cases.add(op, [x], None, block=[1], widths=widths)
    for scales in [[0], [1, 1, 1], [2**40]]:
        cases.add("upsample", [x], None, block=scales)

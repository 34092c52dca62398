"""Ops that measure, move or make elements."""

import math

import numpy as np
import tensorflow as tf

from tensorflow_generators.draw import Draw, Generator, Outputs


def measure(d: Draw) -> Outputs:
    return d.apply(d.array(), **({} if d.op == "Rank" else {"out_type": d.dtype("out_type")}))


def reshape(d: Draw) -> Outputs:
    x = d.array()
    sizes, cut = [int(size) for size in d.rng.permutation([*x.shape, 1])], d.integer(0, x.ndim)
    sizes = [math.prod(sizes[:cut]), *sizes[cut:]]
    if d.chance():
        sizes[d.axis(len(sizes))] = -1
    return d.apply(x, *d.indices([] if x.size == 1 and d.chance() else sizes))


def expand_dims(d: Draw) -> Outputs:
    x = d.array()
    axis = d.axis(x.ndim + 1)
    return d.apply(x, *d.indices([axis] if d.chance(0.2) else axis))


def squeeze(d: Draw) -> Outputs:
    x = d.array()
    axes = d.axes(x.ndim) + d.axes(x.ndim) * d.chance(0.3)
    return d.apply(x, squeeze_dims=[axis for axis in axes if x.shape[axis] == 1])


def transpose(d: Draw) -> Outputs:
    x = d.array()
    return d.apply(x, *d.indices(d.rng.permutation(x.ndim) - x.ndim * d.chance(0.1)))


def reverse(d: Draw) -> Outputs:
    x = d.array()
    return d.apply(x, *d.indices(d.axes(x.ndim)))


def broadcast(d: Draw) -> Outputs:
    shape = d.shape()
    if d.op == "Fill":
        return d.apply(*d.indices(shape), d.array(0, 0))
    return d.apply(d.values(d.dtype(), d.part_of(shape), 0.5), *d.indices(shape))


def plain_slice(d: Draw) -> Outputs:
    d.must_refuse, x = True, d.values(d.pick([tf.float32, tf.int64, tf.uint8]), d.shape())
    begin = [d.integer(0, size) for size in x.shape]
    spare = d.chance(0.1)
    sizes = [
        d.integer(-1, size - start + spare) for start, size in zip(begin, x.shape, strict=True)
    ]
    return d.apply(x, *d.indices(begin, sizes))


def strided_slice(d: Draw) -> Outputs:
    x = d.array()
    count = d.integer(0, x.ndim + 1)
    places = [0, 0, 1, 1, 2, 3, 5, -1, -1, -2, -3, -9, 2**31 - 1, -(2**31) + 1]
    begin, end = ([d.pick(places) for _ in range(count)] for _ in range(2))
    strides = [d.pick([1, 1, 1, 2, 3, -1, -2]) for _ in range(count)]
    odds = {"begin": 0.4, "end": 0.4, "new_axis": 0.2, "shrink_axis": 0.2, "ellipsis": 0.1}
    masks = {
        f"{name}_mask": sum(d.chance(probability) << bit for bit in range(count + 1))
        for name, probability in odds.items()
    }
    return d.apply(x, *d.indices(begin, end, strides), **masks)


def split(d: Draw) -> Outputs:
    shape, count = d.shape(1, 3), d.integer(1, 4)
    axis = d.axis(len(shape))
    sizes = [d.size()] * count if d.op == "Split" else [d.size() for _ in range(count)]
    shape[axis] = sum(sizes)
    x = d.values(d.dtype(), shape, 0.5)
    if d.op == "Split":
        return d.apply(np.array(axis, np.int32), x, num_split=count)
    if d.chance():
        sizes[d.axis(count)] = -1
    return d.apply(x, *d.indices(sizes), np.array(axis, np.int32), num_split=count)


def pack(d: Draw) -> Outputs:
    dtype, shape = d.dtype(), d.shape(0, 3)
    parts = [d.values(dtype, shape, 0.5) for _ in range(d.integer(1, 3))]
    return d.apply(parts, axis=d.axis(len(shape) + 1))


def unpack(d: Draw) -> Outputs:
    x = d.array(1)
    axis = d.axis(x.ndim)
    return d.apply(x, num=max(x.shape[axis], 1), axis=axis)


def concat(d: Draw) -> Outputs:
    dtype, shape, parts = d.dtype(), d.shape(1), []
    axis = d.axis(len(shape))
    for _ in range(d.integer(2, 4)):
        shape[axis] = d.size()
        parts.append(d.values(dtype, shape, 0.5))
    if d.op == "Concat":
        return d.apply(np.array(axis, np.int32), parts)
    return d.apply(parts, *d.indices(axis))


def tile(d: Draw) -> Outputs:
    x = d.array(0, 3)
    return d.apply(x, *d.indices([d.pick([0, 1, 1, 2, 2, 3]) for _ in x.shape]))


def pad(d: Draw) -> Outputs:
    x, mode = d.array(0, 3), d.pick(["REFLECT", "SYMMETRIC"])
    most = [size - (mode == "REFLECT") if d.op == "MirrorPad" else 3 for size in x.shape]
    widths = d.indices(np.reshape([[d.integer(0, n), d.integer(0, n)] for n in most], (-1, 2)))
    if d.op == "MirrorPad":
        return d.apply(x, *widths, mode=mode)
    return d.apply(x, *widths, *[d.values(tf.as_dtype(x.dtype), [], 1)] * (d.op == "PadV2"))


def gather(d: Draw) -> Outputs:
    x = d.values(d.dtype("Tparams"), d.shape(1, 3), 0.5)
    axis, spare = d.axis(x.ndim) * (d.op == "GatherV2"), d.chance(0.1)
    d.must_refuse = x.size > 0
    batch, own = list(x.shape[: d.integer(0, axis % x.ndim)]), d.shape(0, 2)
    places = d.rng.integers(-spare, max(x.shape[axis], 1) + spare, batch + own)
    if batch:
        count = -len(own) if own and d.chance(0.3) else len(batch)
        return d.apply(x, *d.indices(places), *d.indices(axis), batch_dims=count)
    return d.apply(x, *d.indices(places), *d.indices(axis) * (d.op == "GatherV2"))


def count(d: Draw) -> Outputs:
    d.accuracy, dtype = "rounded", d.dtype("Tidx")
    if dtype.is_floating:
        start, step = d.pick([0, 1, -0.3, 2.5]), d.pick([0.01, 0.1, 0.3, 1 / 3, 0.7, 1, -0.1, -1.5])
        limit = start + step * d.pick([0, 1, 3, 10, 30, 100, 7.5])
        arguments = [start, round(limit, 6), step]
    else:
        first, stride = d.pick([0, 3, -9, dtype.max - 100]), d.pick([1, 2, 7, -1, -3])
        arguments = [first, first + d.integer(0, 40) * int(np.sign(stride)), stride]
    return d.apply(*(np.array(value).astype(dtype.as_numpy_dtype) for value in arguments))


def space_to_batch(d: Draw) -> Outputs:
    blocks = [d.integer(1, 3) for _ in range(d.integer(1, 4))]
    counts = [d.pick([0, 1, 1, 2, 2, 3, 3, 4]) for _ in blocks]
    wholes = [count * block for count, block in zip(counts, blocks, strict=True)]
    edges = [[d.integer(0, whole // 2), d.integer(0, whole // 2)] for whole in wholes]
    if d.op == "SpaceToBatchND":
        shape = [d.size(), *(whole - sum(pair) for whole, pair in zip(wholes, edges, strict=True))]
    else:
        shape = [d.integer(0, 3) * math.prod(blocks), *counts]
    return d.apply(d.values(d.dtype(), shape + d.shape(0, 2), 0.5), *d.indices(blocks, edges))


def space_to_depth(d: Draw) -> Outputs:
    block = d.integer(2, 3)
    factors = [1, block, block, 1] if d.op == "SpaceToDepth" else [1, 1, 1, block**2]
    shape = [min(d.size(), 5) * factor for factor in factors]
    return d.apply(d.values(d.dtype(), shape, 0.5), block_size=block)


GENERATORS: dict[str, Generator] = {
    "Rank Shape Size": measure,
    "Reshape": reshape,
    "ExpandDims": expand_dims,
    "Squeeze": squeeze,
    "Transpose": transpose,
    "ReverseV2": reverse,
    "BroadcastTo Fill": broadcast,
    "Slice": plain_slice,
    "StridedSlice": strided_slice,
    "Split SplitV": split,
    "Pack": pack,
    "Unpack": unpack,
    "Concat ConcatV2": concat,
    "Tile": tile,
    "MirrorPad Pad PadV2": pad,
    "Gather GatherV2": gather,
    "Range": count,
    "BatchToSpaceND SpaceToBatchND": space_to_batch,
    "DepthToSpace SpaceToDepth": space_to_depth,
}

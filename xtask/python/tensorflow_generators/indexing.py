"""Ops that pick, place, count or sort by indices."""

import numpy as np
import tensorflow as tf

from tensorflow_generators.draw import DTYPES, Array, Draw, Generator, Outputs


def below(d: Draw, limit: int, shape: list[int], least: int = 0) -> Array:
    return d.indices(d.rng.integers(least, max(limit, least + 1), shape))[0]


def summable(d: Draw, shape: list[int]) -> Array:
    """Values whose sums and products stay in range in any order."""
    d.accuracy, dtype = "summed", d.dtype()
    if "prod" in d.op.lower() and dtype.is_floating:
        return np.asarray(d.rng.choice([-1, 1, 1, 1.25, 0.75], shape), dtype.as_numpy_dtype)
    return d.values(dtype, shape)


def cumulative(d: Draw) -> Outputs:
    x = summable(d, d.shape(1, 3))
    return d.apply(x, *d.indices(d.axis(x.ndim)), exclusive=d.chance(), reverse=d.chance())


def positions(d: Draw, shape: list[int], least_depth: int) -> Array:
    outer, depth = d.shape(least_depth, 2), d.integer(least_depth, len(shape))
    columns = d.rng.random([*outer, depth]) * shape[:depth] + d.chance(0.05)
    return d.indices(np.floor(columns))[0]


def gather_nd(d: Draw) -> Outputs:
    x = d.values(d.dtype("Tparams"), d.shape(1, 4), 0.5)
    d.must_refuse = x.size > 0
    return d.apply(x, positions(d, list(x.shape), 0))


def scatter_nd(d: Draw) -> Outputs:
    shape = d.shape(1, 3)
    at = positions(d, shape, 1)
    slices = summable(d, [*at.shape[:-1], *shape[at.shape[-1] :]])
    return d.apply(at, slices, np.array(shape, at.dtype))


def one_hot(d: Draw) -> Outputs:
    depth, dtype = d.size(), d.dtype()
    at = d.values(d.dtype("TI"), d.shape(0, 3))
    on, off = (d.values(dtype, [], 0.5) for _ in range(2))
    return d.apply(at, np.array(depth, np.int32), on, off, axis=d.integer(-1, at.ndim))


def segment(d: Draw) -> Outputs:
    is_sorted, count = d.op.startswith("Segment"), d.size()
    ids = below(
        d, count + d.chance(0.05), d.shape(1, 1) if is_sorted else d.shape(0, 2), -(not is_sorted)
    )
    x = summable(d, [*ids.shape, *d.shape(0, 2)])
    if d.op == "SegmentMean" and x.dtype in [np.int8, np.uint8]:
        # TensorFlow's sum wraps before it is divided.
        x = np.asarray(x % 4)
    return d.apply(x, np.sort(ids)) if is_sorted else d.apply(x, ids, *d.indices(count))


def bincount(d: Draw) -> Outputs:
    numbers = below(d, 9, d.shape(0, 2), -d.chance(0.05)).astype(np.int32)
    weights = summable(d, list(numbers.shape) if d.chance() else [0])
    return d.apply(numbers, np.array(d.size(), np.int32), weights)


def partition(d: Draw) -> Outputs:
    x, count = d.array(), d.integer(1, 4)
    parts = below(d, count + d.chance(0.05), list(x.shape[: d.integer(0, x.ndim)]))
    return d.apply(x, parts.astype(np.int32), num_partitions=count)


def stitch(d: Draw) -> Outputs:
    dtype, rest = d.dtype(), d.shape(0, 2)
    shapes = [d.shape(0, 2) for _ in range(d.integer(1, 3))]
    ends = np.cumsum([np.prod(shape, dtype=int) for shape in shapes])
    # TensorFlow leaves a slice that no index names as it was in memory.
    order = d.rng.permutation(ends[-1]).astype(np.int32)
    if d.op == "DynamicStitch" and d.chance():
        order //= 2
    parts = zip(np.split(order, ends[:-1]), shapes, strict=True)
    indices = [part.reshape(shape) for part, shape in parts]
    return d.apply(indices, [d.values(dtype, shape + rest, 0.5) for shape in shapes])


def top(d: Draw) -> Outputs:
    x = d.array(1, 3)
    # TensorFlow puts NaN wherever its comparisons leave it.
    x = np.where(x == x, x, np.zeros_like(x))
    k = np.array(d.integer(0, x.shape[-1]), np.int32)
    if d.op == "NthElement":
        return d.apply(x, k, reverse=d.chance())
    return d.apply(x, k, index_type=d.dtype("index_type"))


def in_top(d: Draw) -> Outputs:
    rows, classes = d.shape(2, 2)
    scores = np.round(d.values(tf.float32, [rows, classes], 0.2))
    targets = below(d, classes + 1, [rows], -1)
    return d.apply(scores, targets, np.array(d.integer(0, classes), targets.dtype))


def distinct(d: Draw) -> Outputs:
    dtype = d.dtype()
    lists = [d.values(dtype, d.shape(1, 1), 0.5) for _ in range(1 + (d.op == "ListDiff"))]
    # TensorFlow tells -0 from 0, in halves alone. Adding 0 leaves only the second.
    rounded = [
        (np.round(x.astype(float)) + 0).astype(x.dtype) if dtype.is_floating else x for x in lists
    ]
    return d.apply(*rounded, out_idx=d.dtype("out_idx"))


def reverse_sequence(d: Draw) -> Outputs:
    x = d.array(2)
    batch, steps = (int(axis) for axis in d.rng.permutation(x.ndim)[:2])
    lengths = below(d, x.shape[steps] + 1 + d.chance(0.05), [x.shape[batch]])
    return d.apply(x, lengths, seq_dim=steps, batch_dim=batch)


def roll(d: Draw) -> Outputs:
    x, shape = d.array(1), d.pick([[], [1], [3]])
    return d.apply(x, below(d, 40, shape, -40), below(d, x.ndim, shape, -x.ndim))


def bitcast(d: Draw) -> Outputs:
    source, target = d.dtype(), d.dtype("type")
    wider = [target.size // source.size] * (target.size > source.size)
    x = d.values(source, d.shape(0, 2) + wider)
    # Through floats, a NaN's bits or a subnormal number need not come back the same.
    [y] = d.apply(x, type=target)
    return [tf.bitcast(y, tf.uint8)] if target.is_floating else [y]


def broadcast_args(d: Draw) -> Outputs:
    shape, d.must_refuse = d.shape(), True
    return d.apply(*d.indices(d.part_of(shape), d.part_of(shape) if d.chance(0.9) else d.shape()))


def lin_space(d: Draw) -> Outputs:
    d.accuracy, dtype = "summed", d.dtype()
    return d.apply(d.values(dtype, []), d.values(dtype, []), *d.indices(d.size()))


def shapes(d: Draw) -> Outputs:
    dtype = d.pick(DTYPES)
    arrays = [d.values(dtype, d.shape()) for _ in range(d.integer(1, 3))]
    return d.apply(arrays, out_type=d.dtype("out_type"))


def sparse_cross_entropy(d: Draw) -> Outputs:
    (rows, classes), d.must_refuse = d.shape(2, 2), False
    return d.apply(summable(d, [rows, classes]), below(d, classes + d.chance(0.05), [rows]))


GENERATORS: dict[str, Generator] = {
    "Bincount": bincount,
    "Bitcast": bitcast,
    "BroadcastArgs": broadcast_args,
    "Cumprod Cumsum": cumulative,
    "DynamicPartition": partition,
    "DynamicStitch ParallelDynamicStitch": stitch,
    "GatherNd": gather_nd,
    "InTopKV2": in_top,
    "L2Loss": lambda d: d.apply(summable(d, d.shape(0, 2))),
    "LinSpace": lin_space,
    "ListDiff Unique UniqueWithCounts": distinct,
    "NthElement TopKV2": top,
    "OneHot": one_hot,
    "ReverseSequence": reverse_sequence,
    "Roll": roll,
    "ScatterNd": scatter_nd,
    "SegmentMax SegmentMean SegmentMin SegmentProd SegmentSum": segment,
    "ShapeN": shapes,
    "SparseSoftmaxCrossEntropyWithLogits": sparse_cross_entropy,
    "UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentSum": segment,
    "Invert PopulationCount Where": lambda d: d.apply(d.array()),
}

"""The random choices that make up a case."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeVar

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from tensorflow.python.framework import op_def_library, op_def_registry

Array = NDArray[Any]
Outputs = list[tf.Tensor]
T = TypeVar("T")

FLOATS = [tf.float32, tf.float64, tf.float16, tf.bfloat16]
INTEGERS = [tf.int8, tf.int16, tf.int32, tf.int64, tf.uint8, tf.uint16, tf.uint32, tf.uint64]
DTYPES = [*FLOATS, *INTEGERS, tf.bool]
# TensorFlow takes subnormal numbers for 0, so there are none.
EDGES = [0, 1e-3, 0.1, 0.3, 0.5, 1, 1.5, 2.5, 6, 20, 100, 300, 6e4, 1e30, np.inf, np.nan]


class Draw:
    """Builds one case in the default graph."""

    def __init__(self, op: str, rng: np.random.Generator) -> None:
        self.op, self.rng = op, rng
        self.feeds: dict[str, Array] = {}
        # What we are fed in the place of something that only TensorFlow computes.
        self.fed_to_us: dict[str, Array] = {}
        self.call = ""
        # Floats are the same, or each is rounded, or they are sums whose terms may cancel.
        self.accuracy: Literal["exact", "rounded", "summed"] = "exact"
        # Whether any answer would mislead where TensorFlow gives an error.
        self.must_refuse = False
        self.is_building = False

    def pick(self, options: Sequence[T]) -> T:
        return options[self.integer(0, len(options) - 1)]

    def chance(self, probability: float = 0.5) -> bool:
        return self.rng.random() < probability

    def integer(self, low: int, high: int) -> int:
        """From `low` to `high`, with both."""
        return int(self.rng.integers(low, max(low, high) + 1))

    def axis(self, rank: int) -> int:
        return self.integer(-rank, rank - 1)

    def axes(self, rank: int) -> list[int]:
        chosen = self.rng.permutation(rank)[: self.integer(0, rank)]
        return [int(axis) - rank * self.chance() for axis in chosen]

    def size(self) -> int:
        return 0 if self.chance(0.05) else self.pick([1, 1, 2, 2, 3, 3, 4, 5, 7, 17])

    def shape(self, least: int = 0, most: int = 4) -> list[int]:
        return [self.size() for _ in range(self.integer(least, most))]

    def part_of(self, shape: list[int]) -> list[int]:
        """A shape that broadcasts to `shape`."""
        start = 0 if self.chance() else self.integer(0, len(shape))
        return [1 if self.chance(0.3) else size for size in shape[start:]]

    def dtype(self, attribute: str = "T") -> tf.DType:
        """One that the op's definition allows."""
        attributes = [a for a in op_def_registry.get(self.op).attr if a.name == attribute]
        allowed = attributes[0].allowed_values.list.type if attributes else [tf.bool]
        dtypes = [dtype for dtype in DTYPES if not allowed or dtype in allowed]
        return dtypes[0] if self.chance(0.2) else self.pick(dtypes)

    def values(self, dtype: tf.DType, shape: Sequence[int], edges: float = 0) -> Array:
        """Small numbers. With the probability `edges`, half are those at which ops go wrong."""
        if dtype == tf.bool:
            return np.asarray(self.rng.random(shape) < self.pick([0.1, 0.5, 0.9]))
        if dtype.is_floating:
            plain = self.rng.uniform(-1, 1, shape) * self.pick([1, 4])
            odd = self.rng.choice(EDGES, shape) * self.rng.choice([-1, 1], shape)
        else:
            plain = self.rng.integers(max(dtype.min, -9), 10, shape, dtype.as_numpy_dtype)
            ends = [dtype.min, dtype.min + 1, dtype.max // 3, dtype.max - 1, dtype.max]
            odd = self.rng.choice(np.array(ends, dtype.as_numpy_dtype), shape)
        is_odd = self.rng.random(shape) < 0.5 * self.chance(edges)
        return np.where(is_odd, odd, plain).astype(dtype.as_numpy_dtype)

    def array(self, least_rank: int = 0, most_rank: int = 4, edges: float = 0.5) -> Array:
        return self.values(self.dtype(), self.shape(least_rank, most_rank), edges)

    def indices(self, *lists: object) -> list[Array]:
        """Axes or sizes, all as i32 or all as i64."""
        dtype = self.pick([np.int32, np.int32, np.int64])
        return [np.array(values, dtype) for values in lists]

    def tensor(self, value: object) -> object:
        """An array as a constant, or as a placeholder that knows some of its shape."""
        if isinstance(value, list):
            return [self.tensor(item) for item in value]
        if not isinstance(value, np.ndarray):
            return value
        if self.chance(0.4):
            return tf.constant(value)
        shape = [None if self.chance(0.3) else size for size in value.shape]
        tensor = tf.compat.v1.placeholder(value.dtype, shape if self.chance(0.7) else None)
        self.feeds[tensor.name] = value
        return tensor

    def apply(self, *inputs: object, **attributes: object) -> Outputs:
        """Adds the op, with its inputs in the order of its definition."""
        with np.printoptions(threshold=12, edgeitems=1, linewidth=1000):
            self.call = " ".join(f"{inputs} {attributes}".split())
        definition = op_def_registry.get(self.op)
        names = [argument.name for argument in definition.input_arg]
        arguments = {name: self.tensor(value) for name, value in zip(names, inputs, strict=True)}
        inferred = {a.type_attr for a in definition.input_arg}
        optional = {a.name for a in definition.attr if a.HasField("default_value")} - inferred
        self.is_building = True
        given = dict.fromkeys(optional) | attributes
        outputs = op_def_library.apply_op(self.op, **arguments, **given)
        self.is_building = False
        return list(tf.nest.flatten(outputs))


Generator = Callable[[Draw], Outputs]

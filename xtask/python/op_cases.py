"""Inputs for the op families, the rules of nd4rs's dtypes, and the writer of their cases.

Floats are worked out in long doubles and rounded once, so that the expected values are right to
the last place and do not depend on the SIMD level that NumPy runs at.
"""

import json
import math
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

from golden import DTYPES, Array, dtype_name

FLOATS = ["f64", "f32", "f16", "bf16"]
SIGNED = ["i64", "i32", "i16", "i8"]
UNSIGNED = ["u64", "u32", "u16", "u8"]
INTEGERS = SIGNED + UNSIGNED
NUMBERS = FLOATS + INTEGERS
ELEMENTS = [*NUMBERS, "bool"]

Shape = tuple[int, ...]
# NumPy gives a scalar in place of an array of rank 0, and its annotations say so.
Function = Callable[..., Any]


class Cases:
    """The cases of one family, in the format that fixtures/README.md describes."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._offsets: dict[bytes, int] = {}
        self._size = 0

    def add(
        self,
        op: str,
        inputs: Sequence[Array],
        result: Array | Sequence[Array] | None,
        *,
        ulps: float = 0,
        floor: float = 0,
        **args: object,
    ) -> None:
        """Records that `op` gives `result`, or an error if that is None.

        A float may be off by `ulps` units in the last place of itself, or of `floor` if that is
        larger.
        """
        results = [result] if isinstance(result, np.ndarray | np.generic) else result
        case = {
            "op": op,
            "in": [self._store(array) for array in inputs],
            "out": None if results is None else [self._store(array) for array in results],
        }
        optional = {"args": args, "ulps": ulps, "floor": floor}
        used = {key: value for key, value in optional.items() if value}
        self._lines.append(json.dumps(case | used, separators=(",", ":")))

    def attempt(
        self,
        op: str,
        inputs: Sequence[Array],
        function: Function,
        **options: Any,  # noqa: ANN401
    ) -> None:
        """Records what `function` makes of the inputs, or an error if NumPy refuses them."""
        try:
            result = function(*inputs)
        except (IndexError, ValueError):
            result = None
        self.add(op, inputs, result, **options)

    def _store(self, array: Array) -> str:
        array = np.array(array)
        if dtype_name(array) in FLOATS:
            # The bits of a NaN depend on the processor.
            array[np.isnan(array)] = np.nan
        data = array.tobytes()
        if data not in self._offsets:
            self._offsets[data] = self._size
            self._size += len(data)
        return f"{dtype_name(array)}:{'x'.join(map(str, array.shape))}:{self._offsets[data]}"

    def write(self, stem: Path) -> None:
        stem.with_suffix(".jsonl").write_bytes("".join(f"{x}\n" for x in self._lines).encode())
        stem.with_suffix(".bin").write_bytes(b"".join(self._offsets))


def sample(name: str, shape: Shape, low: float = -9, high: float = 9, seed: int = 0) -> Array:
    """Scattered values between `low` and `high`, or from 0 for an unsigned type."""
    bits = np.random.PCG64(zlib.crc32(repr((shape, seed)).encode())).random_raw(math.prod(shape))
    unit = (bits >> 11).reshape(shape) / 2.0**53
    if name == "bool":
        return np.asarray(unit < 0.5)
    low = max(low, 0) if name in UNSIGNED else low
    values = low + unit * (high - low)
    return np.asarray(values if name in FLOATS else np.rint(values)).astype(DTYPES[name])


def edges(name: str) -> Array:
    """The values of a dtype at which functions tend to go wrong."""
    if name == "bool":
        return np.array([False, True])
    if name in FLOATS:
        info = ml_dtypes.finfo(DTYPES[name])
        sizes = [
            0,
            float(info.smallest_subnormal),
            2**-12,
            0.5,
            1,
            2.5,
            80,
            float(info.max),
            math.inf,
        ]
        signed = [sign * size for size in sizes for sign in (1, -1)]
        return np.array([*signed, math.nan]).astype(DTYPES[name])
    limits = np.iinfo(DTYPES[name])
    values = {limits.min, limits.min + 1, -7, -1, 0, 1, 2, 7, limits.max - 1, limits.max}
    return np.array(sorted(x for x in values if x >= limits.min), DTYPES[name])


def repeated(array: Array, axis: int, count: int) -> Array:
    """Copies of the array along a new axis, which the checker also tries as a broadcast."""
    return np.repeat(np.expand_dims(array, axis), count, axis)


def wide(array: Array) -> Array:
    """The exact values as long doubles."""
    return array.astype(np.float64 if dtype_name(array) in FLOATS else array.dtype).astype(
        np.longdouble
    )


def rounded(values: Array, name: str) -> Array:
    """Long doubles as a float dtype."""
    return np.asarray(values).astype(np.float64).astype(DTYPES[name])


def float_or(name: str, otherwise: str) -> str:
    return name if name in FLOATS else otherwise


def as_float(name: str) -> str:
    """The dtype of a real function of this one."""
    return float_or(name, "f64" if name in ["i64", "i32", "u64", "u32"] else "f32")


def promote(a: str, b: str) -> str | None:
    """The published promotion table. NumPy's own serves within a kind."""
    if a == b:
        return a
    if (a in FLOATS) != (b in FLOATS):
        return a if a in FLOATS else b
    if a in FLOATS:
        return "f64" if "f64" in (a, b) else "f32"
    name = dtype_name(np.empty(0, np.promote_types(DTYPES[a], DTYPES[b])))
    return None if name in FLOATS else name


def add_real(
    cases: Cases,
    op: str,
    inputs: Sequence[Array],
    exact: Array | Sequence[Array],
    tolerance: tuple[float, float],
    **args: Any,  # noqa: ANN401
) -> None:
    """A case with the first input's float dtype, within `(ulps, floor)`.

    Halves are computed in f32 and rounded once, so they get one unit.
    """
    name, (ulps, floor) = as_float(dtype_name(inputs[0])), tolerance
    if name in ["f16", "bf16"] and ulps:
        ulps, floor = 1, floor / 256
    results = [exact] if isinstance(exact, np.ndarray | np.generic) else exact
    cases.add(op, inputs, [rounded(x, name) for x in results], ulps=ulps, floor=floor, **args)


def whole(name: str, shape: Shape, seed: int = 0) -> Array:
    """Small integers, whose products and sums are exact in any order."""
    return sample("i8", shape, -4, 4, seed).astype(DTYPES[name])

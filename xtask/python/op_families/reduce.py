"""Reductions, and softmax."""

import itertools
import math
import warnings

import numpy as np

from golden import DTYPES, Array, dtype_name
from op_cases import (
    ELEMENTS,
    FLOATS,
    UNSIGNED,
    Cases,
    Function,
    as_float,
    edges,
    float_or,
    repeated,
    rounded,
    sample,
    wide,
)

# Each function reduces the last axis.
REAL: dict[str, Function] = {
    "mean": lambda x: x.mean(-1),
    "var": lambda x: x.var(-1, ddof=1),
    "std": lambda x: x.std(-1, ddof=1),
    "var_ddof": lambda x: x.var(-1),
    "std_ddof": lambda x: x.std(-1),
    "norm1": lambda x: np.abs(x).sum(-1),
    "norm2": lambda x: np.sqrt(np.square(x).sum(-1)),
    "norm_max": lambda x: np.abs(x).max(-1, initial=0),
}
TOTALS: dict[str, Function] = {"sum": lambda x: x.sum(-1), "prod": lambda x: x.prod(-1)}
EXACT: dict[str, Function] = {
    "min": lambda x: x.min(-1),
    "max": lambda x: x.max(-1),
    "argmin": lambda x: x.argmin(-1),
    "argmax": lambda x: x.argmax(-1),
    "any": lambda x: x.any(-1),
    "all": lambda x: x.all(-1),
}


def add_cases(cases: Cases) -> None:
    # The mean and variance of too few elements are NaN, with a warning.
    warnings.simplefilter("ignore", RuntimeWarning)
    for name in ELEMENTS:
        x = sample(name, (3, 2, 18), -2, 2)
        for axes in [None, [0], [-1], [0, 2]]:
            add_reductions(cases, x, axes)
        if name not in FLOATS:
            add_reductions(cases, edges(name), None)
        for axis in [0, 1, -1]:
            add_softmax(cases, sample(name, (3, 2, 5)), axis)

    odd = np.array([[1, np.nan, 3, np.nan], [np.inf, 2, -np.inf, 0], [-2, -1, -1, -2]], np.float32)
    for x, axes in itertools.product([odd, odd.T, sample("f32", (0, 3))], [None, [0], [1], []]):
        add_reductions(cases, x, axes)
    add_reductions(cases, sample("f64", ()), None)
    add_reductions(cases, sample("f64", (1, 3, 1)), [0, 2])
    add_reductions(cases, sample("f32", (2, 3, 4)), [2, 1], keep=True)
    for axes in [None, [0], [1]]:
        add_reductions(cases, repeated(sample("f32", (5,)), 0, 4), axes)
        add_reductions(cases, sample("f32", (70, 17), 0.5, 1.5), axes)
        add_reductions(cases, sample("f32", (3, 150), 0.5, 1.5), axes)
    for x in [odd, sample("f32", (2, 0)), sample("f64", (2, 70), 990, 1000)]:
        add_softmax(cases, x, 1)
    add_softmax(cases, repeated(sample("f32", (5,)), 0, 4), 0)


def add_reductions(cases: Cases, x: Array, axes: list[int] | None, *, keep: bool = False) -> None:
    name = dtype_name(x)
    reduced = sorted(range(x.ndim) if axes is None else [axis % x.ndim for axis in axes])
    kept = [axis for axis in range(x.ndim) if axis not in reduced]
    count = math.prod(x.shape[axis] for axis in reduced)
    rows = x.transpose(kept + reduced).reshape([x.shape[axis] for axis in kept] + [count])
    args: dict[str, object] = {"axes": axes, "keep": True} if keep else {"axes": axes}

    def add(op: str, result: Array | None, ulps: float = 0, floor: float = 0) -> None:
        result = np.expand_dims(result, reduced) if keep and result is not None else result
        cases.add(op, [x], result, ulps=ulps, floor=floor, **args)

    # A sum's error follows the size of its terms, which may cancel.
    size = float(np.abs(np.nan_to_num(wide(x), posinf=0, neginf=0)).max(initial=0))
    floors = {"sum": round(size * math.sqrt(count), 1), "mean": round(size, 1)}
    ulps = 1 if name in ["f16", "bf16"] else 4
    for op, function in REAL.items():
        add(op, rounded(function(wide(rows)), float_or(name, "f64")), ulps, floors.get(op, 0))
    for op, function in TOTALS.items():
        if name in FLOATS:
            bound = count if op == "prod" and name == "f64" else ulps
            add(op, rounded(function(wide(rows)), name), bound, floors.get(op, 0))
        else:
            add(op, function(rows.astype(np.uint64 if name in UNSIGNED else np.int64)))
    for op, function in EXACT.items():
        if count == 0 and op not in ["any", "all"]:
            add(op, None)
        else:
            result = np.asarray(function(wide(rows)))
            narrowed = rounded(result, name) if name in FLOATS else result.astype(DTYPES[name])
            add(op, narrowed if op in ["min", "max"] else result)


def add_softmax(cases: Cases, x: Array, axis: int) -> None:
    powers = np.exp(wide(x) - wide(x).max(axis, keepdims=True, initial=-np.inf))
    name = as_float(dtype_name(x))
    result = rounded(powers / powers.sum(axis, keepdims=True), name)
    # Rounding `x - max`, of up to 18, costs up to 16 ULP of the power.
    cases.add("softmax", [x], result, ulps=1 if name in ["f16", "bf16"] else 20, axis=axis)

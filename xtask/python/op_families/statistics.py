"""Reductions that skip NaN, percentiles, histograms, covariance, interpolation and unique."""

import itertools
import math
import warnings
from functools import partial

import numpy as np

from golden import DTYPES, Array, dtype_name
from op_cases import ELEMENTS, FLOATS, INTEGERS, Cases, edges, float_or, rounded, sample, wide

NAN, INF = math.nan, math.inf
PERCENTS = [0, 12.5, 50, 100, 90]
HALVES = ["f16", "bf16"]


def add_cases(cases: Cases) -> None:
    # NumPy warns of each slice that has too few numbers.
    warnings.simplefilter("ignore", RuntimeWarning)
    add_all_skipping(cases)
    add_histograms(cases)
    add_bincounts(cases)
    add_covariances(cases)
    add_interpolations(cases)
    for name in ELEMENTS:
        add_unique(cases, sample(name, (4, 6)).round() if name in FLOATS else sample(name, (4, 6)))
    for x in [np.array([NAN, 1, -INF, NAN, 1, INF]), np.zeros((0, 2)), np.array(3), edges("u64")]:
        add_unique(cases, x)


def with_gaps(name: str, shape: tuple[int, ...]) -> Array:
    x = sample(name, shape, -2, 2)
    if name in FLOATS:
        x[sample("u8", shape, seed=1) < 3] = NAN
    return x


def add_all_skipping(cases: Cases) -> None:
    for name in [*FLOATS, "i32", "u8", "bool"]:
        for axes in [None, (0,), (-1,), (0, 2)]:
            add_skipping(cases, with_gaps(name, (3, 2, 9)), axes)
    add_skipping(cases, with_gaps("f32", (2, 3, 9)), (2, 1), keep=True)
    add_skipping(cases, with_gaps("f64", (2, 9)), ())
    odd = [[NAN, NAN, NAN], [NAN, INF, NAN], [NAN, -INF, 2], [INF, NAN, -INF], [NAN, -INF, -INF]]
    arrays = [np.array(odd), np.array(odd[1:], np.float32), np.zeros((0, 3)), np.full((2, 2), NAN)]
    for x, axes in itertools.product(arrays, [None, (0,), (1,)]):
        add_skipping(cases, x, axes)
    add_skipping(cases, np.array(NAN), None)
    # From 4096 elements on, the values are replaced and reduced in one pass.
    for axes in [None, (1,)]:
        add_skipping(cases, with_gaps("f32", (8, 512)), axes, ops="sum mean min argmax std")
    # The sums or the squares of these leave the dtype's range, but the answers do not.
    for name, size in [("f32", 1e38), ("f32", 1e-30), ("f64", 5e307), ("f64", 1e-200)]:
        x = (np.array([[3, NAN, 2, 1], [1, 1, NAN, 2]]) * size).astype(DTYPES[name])
        add_skipping(cases, x, (1,), ops="mean std")
    cases.add("percentiles", [np.arange(3.0)], None, percents=[50, 101])
    cases.add("nanpercentiles", [np.arange(3.0)], np.zeros(0), percents=[])


def add_skipping(
    cases: Cases, x: Array, axes: tuple[int, ...] | None, *, keep: bool = False, ops: str = ""
) -> None:
    name = dtype_name(x)
    real, ulps = float_or(name, "f64"), 1 if name in HALVES else 4
    reduced = sorted(range(x.ndim) if axes is None else [axis % x.ndim for axis in axes])
    kept = [axis for axis in range(x.ndim) if axis not in reduced]
    count = math.prod(x.shape[axis] for axis in reduced)
    lanes = wide(x).transpose(kept + reduced).reshape([x.shape[i] for i in kept] + [count])
    shape = x.sum(axes, keepdims=keep).shape
    size = 2 * (name in FLOATS) * (not ops.startswith("mean"))

    def add(op: str, result: Array | None, ulps: float = 0, floor: float = 0) -> None:
        if not ops or op.removeprefix("nan") in ops.split():
            several = op.endswith("percentiles")
            if result is not None:
                result = np.reshape(result, (len(PERCENTS), *shape) if several else shape)
            args = {"axes": axes, "keep": keep} | ({"percents": PERCENTS} if several else {})
            cases.add(op, [x], result, ulps=ulps, floor=floor, **args)

    total = "u64" if name == "u8" else "i64"
    for op, exact, bound, floor in [
        ("nansum", np.nansum(lanes, -1), ulps, round(size * math.sqrt(count))),
        ("nanprod", np.nanprod(lanes, -1), max(ulps, count * (name == "f64")), 0),
    ]:
        add(
            op,
            rounded(exact, name) if name in FLOATS else exact.astype(DTYPES[total]),
            bound,
            floor,
        )
    add("nanmean", rounded(np.nanmean(lanes, -1), real), ulps, size)
    for op, function in [("nanvar", np.nanvar), ("nanstd", np.nanstd)]:
        for suffix, ddof in [("", 1), ("_ddof", 0)]:
            add(op + suffix, rounded(function(lanes, -1, ddof=ddof), real), ulps)
    for op in ["min", "max"]:
        if count == 0:
            add(f"nan{op}", None)
            add(f"nanarg{op}", None)
            continue
        best = getattr(np, f"nan{op}")(lanes, -1)
        add(f"nan{op}", rounded(best, real).astype(x.dtype))
        # NumPy's own index may be that of a NaN where the best value is infinite.
        is_found = not np.isnan(best).any()
        add(f"nanarg{op}", (lanes == np.expand_dims(best, -1)).argmax(-1) if is_found else None)

    values = lanes.astype(np.float64) if count else np.full((*lanes.shape[:-1], 1), NAN)
    add("nanmedian", rounded(np.nanmedian(values, -1), real), ulps, 2)
    # Beside an infinity NumPy's percentiles are NaN, even at a place that needs no interpolation.
    if not np.isinf(values).any() and lanes.size + (count == 0):
        weibull = np.nanpercentile(values, 30, -1, method="weibull")
        add("nanpercentile", rounded(weibull, real), 2 * ulps, 2)
        add("nanpercentiles", rounded(np.nanpercentile(values, PERCENTS, -1), real), 2 * ulps, 2)
        add("percentiles", rounded(np.percentile(values, PERCENTS, -1), real), 2 * ulps, 2)


def add_histograms(cases: Cases) -> None:
    def add(x: Array, bins: int, span: tuple[float, float] | None = None) -> None:
        # Halves are counted as f32.
        values = x.astype(np.float32) if dtype_name(x) in HALVES else x
        histogram = partial(np.histogram, values, bins, span)
        cases.attempt("histogram", [x], lambda _: histogram(), bins=bins, range=span)

    span: tuple[float, float] | None
    for name in ELEMENTS:
        for bins, span in [(7, None), (1, None), (10, (-3, 4.5))]:
            add(sample(name, (5, 8)), bins, span)
    for name in ["f32", "f64"]:
        # Most of these lie on an edge, or a rounding away from it.
        tenths = (np.arange(-7, 24) / 10).astype(DTYPES[name])
        for bins, span in [(30, None), (10, None), (10, (0, 1)), (7, (0.1, 0.8)), (3, (0.3, 0.3))]:
            add(tenths, bins, span)
        for span in [None, (-1, 1)]:
            add(edges(name), 4, span)
            add(np.zeros((0, 2), DTYPES[name]), 3, span)
            add(np.full(3, 0.7, DTYPES[name]), 3, span)
    add(np.arange(3.0), 0)
    add(np.arange(3.0), 2, (1, 0))
    add(np.array([1, 1 + 2**-23], np.float32), 5)

    stamps = 2**60 + np.arange(6)
    odd = np.array([-INF, -0.0, 0, 1, 1, 2, INF, NAN])
    for x, bounds in [
        *[(sample(name, (5, 8)), np.array([-5, 0, 0.5, 1, 6])) for name in ["f32", "i8", "bool"]],
        *[(edges(name), edges(name)[::2]) for name in INTEGERS],
        (stamps, stamps[[1, 2, 4]]),
        (odd, np.array([-INF, 0, INF])),
        (odd, np.array([0, 1, 1, 2, 2])),
        (odd, np.array([0, 2, 1])),
        (odd[:0], np.array([0, 1])),
    ]:
        cases.attempt("histogram_with_edges", [x, bounds], lambda x, e: np.histogram(x, e)[0])


def add_bincounts(cases: Cases) -> None:
    numbers = [sample(name, (30,), 0, 9) for name in [*INTEGERS, "bool"]]
    for x, least in itertools.product([*numbers, np.zeros(0, int), np.array([1, -1])], [0, 12]):
        count = partial(np.bincount, minlength=least)
        cases.attempt("bincount", [x], lambda x, f=count: f(x.astype(int)), least=least)
    for name, length in [("f64", 30), ("f32", 30), ("i8", 30), ("f64", 29)]:
        weights = sample(name, (length,))
        cases.attempt("bincount", [numbers[0], weights], np.bincount, least=0, ulps=2, floor=9)
    for x in [np.array([1.0]), np.array([2**62]), np.array([2**63 - 1]), edges("u64")]:
        cases.add("bincount", [x], None, least=0)


def add_covariances(cases: Cases) -> None:
    odd = np.array([[1, 2, 4], [3, 3, 3], [1, NAN, 0], [INF, 1, 2]])
    tables = [sample(name, (4, 7)) for name in [*FLOATS, "i32", "u8", "bool"]]
    tables += [odd, sample("f64", (1, 5)), sample("f32", (2, 0)), sample("f64", (3, 9)) + 1e6]
    for x, axis in [*itertools.product(tables, [0, -1]), (sample("f64", (6,)), 0)]:
        name = float_or(dtype_name(x), "f64")
        rows = np.moveaxis(wide(x), axis, -1)
        shape = (len(rows),) * 2 if x.ndim == 2 else ()
        for op, exact, floor in [
            ("cov", np.cov(rows), 32),
            ("cov_ddof", np.cov(rows, bias=True), 32),
            ("corrcoef", np.corrcoef(rows), 1),
        ]:
            result = rounded(np.reshape(exact, shape), name)
            cases.add(op, [x], result, ulps=1 if name in HALVES else 8, floor=floor, axis=axis)
    huge = sample("f32", (3, 9)) * np.float32(1e30)
    cases.add("corrcoef", [huge], rounded(np.corrcoef(wide(huge)), "f32"), ulps=8, floor=1, axis=1)
    cases.attempt("cov", [np.zeros((2, 2, 2))], np.cov, axis=0)


def add_interpolations(cases: Cases) -> None:
    def add(x: Array, xp: Array, fp: Array) -> None:
        # NumPy may fuse the multiplication and the addition.
        cases.attempt("interp", [x, xp, fp], np.interp, ulps=1, floor=16)

    for name in ["f64", "f32", "i32", "u8"]:
        xp, fp = np.sort(sample(name, (6,), -7, 7)), sample(name, (6,), seed=1)
        add(sample(name, (3, 7)), xp, fp)
    xp, fp = np.sort(sample("f64", (100,))), sample("f64", (100,), seed=1)
    for x in [np.linspace(-10, 10, 150), xp, xp[::-7], edges("f64"), np.zeros((0, 2)), np.array(1)]:
        add(x, xp, fp)
    steps = np.arange(-2, 11) / 2
    add(steps, np.array([0, 1, 1, 2, 4, 4]), np.array([0, 1, 5, 6, 7, 9]))
    add(steps, np.arange(5), np.array([INF, INF, 1, -INF, NAN]))
    add(steps, np.array([1]), np.array([7]))
    add(steps, np.zeros(0), np.zeros(0))
    add(steps, np.arange(2), np.arange(3))
    # NumPy does not check the order, and gives nonsense.
    cases.add("interp", [steps, np.array([1, 0]), np.arange(2)], None)


def add_unique(cases: Cases, x: Array) -> None:
    name = dtype_name(x)
    # Adding 0 makes the two zeros alike.
    x = (x + 0).astype(x.dtype)
    found = np.unique(
        x.astype(np.float64) if name in FLOATS else x,
        return_index=True,
        return_inverse=True,
        return_counts=True,
        equal_nan=False,
    )
    cases.add("unique_all", [x], [found[0].astype(x.dtype), *found[1:]])

"""The `math` namespace, percentiles and contractions."""

import itertools
import math
from functools import partial

import numpy as np

from golden import DTYPES, Array, dtype_name
from op_cases import (
    FLOATS,
    Cases,
    Function,
    Shape,
    as_float,
    float_or,
    repeated,
    rounded,
    sample,
    wide,
)


def norm(x: Array, axis: Shape, *, keep: bool = False) -> Array:
    return np.asarray(np.sqrt(np.square(x).sum(axis, keepdims=keep)))


def cosine(a: Array, b: Array, axis: Shape) -> Array:
    return np.asarray((a * b).sum(axis) / norm(a, axis) / norm(b, axis))


def entropy(p: Array, axis: Shape) -> Array:
    return np.asarray(-np.where(p == 0, 0, p * np.log(p)).sum(axis))


def clipped(x: Array, axis: Shape, limit: float) -> Array:
    return np.asarray(x * np.minimum(1, limit / norm(x, axis, keep=True)))


def rational_tanh(x: Array) -> Array:
    y = np.abs(2 * x / 3)
    return np.asarray(1.7159 * np.sign(x) * (1 - 1 / (1 + y + y**2 + 1.41645 * y**4)))


OF_ONE: dict[str, Function] = {
    "abs_mean": lambda x, axis: np.abs(x).mean(axis),
    "abs_min": lambda x, axis: np.abs(x).min(axis),
    "squared_norm": lambda x, axis: np.square(x).sum(axis),
    "log_sum_exp": lambda x, axis: np.log(np.exp(x).sum(axis)),
    "zero_fraction": lambda x, axis: (x == 0).mean(axis),
    "median": np.median,
    "percentile_30_inclusive": lambda x, axis: np.percentile(x, 30, axis),
    "percentile_30_exclusive": lambda x, axis: np.percentile(x, 30, axis, method="weibull"),
    "moments": lambda x, axis: [x.mean(axis), x.var(axis)],
    "standardize": lambda x, axis: np.nan_to_num(
        (x - x.mean(axis, keepdims=True)) / x.std(axis, keepdims=True)
    ),
    "clip_by_norm": lambda x, axis: clipped(x, axis, 2),
    "clip_by_average_norm": lambda x, axis: clipped(x, axis, 2 * x.size / x.sum(axis).size),
}
OF_PROBABILITIES: dict[str, Function] = {
    "entropy": entropy,
    "shannon_entropy": lambda p, axis: entropy(p, axis) / np.log(np.longdouble(2)),
    "log_entropy": lambda p, axis: np.log(entropy(p, axis)),
}
OF_TWO: dict[str, Function] = {
    "euclidean_distance": lambda a, b, axis: norm(a - b, axis),
    "squared_distance": lambda a, b, axis: np.square(a - b).sum(axis),
    "manhattan_distance": lambda a, b, axis: np.abs(a - b).sum(axis),
    "cosine_similarity": cosine,
    "cosine_distance": lambda a, b, axis: 1 - cosine(a, b, axis),
    "hamming_distance": lambda a, b, axis: (a != b).mean(axis),
    "jaccard_distance": lambda a, b, axis: (
        1 - np.minimum(a, b).sum(axis) / np.maximum(a, b).sum(axis)
    ),
}
EQUATIONS: dict[str, list[Shape]] = {
    "ij,jk": [(2, 3), (3, 4)],
    "ba": [(2, 3)],
    "ii": [(3, 3)],
    "iji->ji": [(3, 2, 3)],
    "i,j->ji": [(2,), (3,)],
    "ij,ij->": [(2, 3), (2, 3)],
    "ijk,k->j": [(2, 3, 4), (4,)],
    "bij, bkj -> bik": [(2, 3, 4), (2, 2, 4)],
    "...ij,...j": [(2, 1, 3, 2), (4, 2)],
    "a...,a...->...": [(2, 3), (1, 3)],
    ",i": [(), (2,)],
    "i,i,i->i": [(3,), (3,), (3,)],
    "ab,bc,cd,da,e->e": [(2, 3), (3, 4), (4, 2), (2, 2), (2,)],
    "ab,bc,cd,de,ef,fg,gh,hi,ij,jk": [(2, 2)] * 10,
    "ik,kj": [(2, 0), (0, 3)],
    "ij,jl": [(2, 3), (4, 5)],
    "ijk": [(2, 3)],
    "i,j": [(2,)],
    "i->j": [(2,)],
    "i->ii": [(2,)],
    "i1": [(2, 2)],
    "jj": [(2, 3)],
    "...i->i": [(2, 3)],
}


def add_cases(cases: Cases) -> None:
    samples = [sample(name, (3, 4, 5), -3, 3) for name in [*FLOATS, "i32", "u8"]]
    for x in [*samples, repeated(sample("f32", (3, 5)), 1, 4)]:
        x[0, :, 0] = 0
        for axis in [(0, 1, 2), (0, 2), (-1,)]:
            add_reductions(cases, x, axis)
            add_searches(cases, x, axis)
        add_elementwise(cases, x)
        add_sets(cases, x)
    odd = np.array([[1, np.nan, 3], [-np.inf, 2, 1e3], [-np.inf] * 3, [np.inf, np.inf, 0]])
    cases.add("median", [odd], np.median(odd, 1), axes=[1])
    cases.add("log_sum_exp", [odd], np.array([np.nan, 1e3, -np.inf, np.inf]), axes=[1])
    cases.add("replace_nan", [odd], np.where(np.isnan(odd), 5, odd))
    empty = sample("f32", (2, 0))
    for op, value in [("median", np.nan), ("log_sum_exp", -np.inf), ("entropy", 0)]:
        cases.add(op, [empty], np.full(2, value, np.float32), axes=[1])
    cases.add("first_index", [empty], np.array([-1, -1]), axes=[1])
    add_sets(cases, empty)
    cases.add("argmax_abs", [np.array([127, -128], np.int8)], np.array(1), axes=[0])
    add_contractions(cases)


def add_real(
    cases: Cases, op: str, inputs: list[Array], function: Function, otherwise: str, **args: object
) -> None:
    """Results are of order 1, and come from a few operations on numbers that are."""
    name = float_or(dtype_name(inputs[0]), otherwise)
    exact = function(*map(wide, inputs))
    results = [rounded(result, name) for result in (exact if isinstance(exact, list) else [exact])]
    cases.add(op, inputs, results, ulps=1 if name in ["f16", "bf16"] else 6, floor=2, **args)


def add_reductions(cases: Cases, x: Array, axis: Shape) -> None:
    name = dtype_name(x)
    a, b = np.abs(x), sample(name, (4, 5), 1, 3)
    p = (a / a.dtype.type(8)).astype(a.dtype) if name in FLOATS else a
    for functions, inputs in [(OF_ONE, [x]), (OF_PROBABILITIES, [p]), (OF_TWO, [a, b])]:
        for op, function in functions.items():
            whole = partial(lambda *all, f: f(*np.broadcast_arrays(*all), axis), f=function)
            add_real(cases, op, inputs, whole, "f64", axes=axis)
    if name in FLOATS:
        add_real(cases, "dot", [a, b], lambda a, b: (a * b).sum(axis), "", axes=axis)
    else:
        total = np.dtype(f"{x.dtype.kind}8")
        cases.add("dot", [a * 40, b], ((a * 40).astype(total) * b).sum(axis), axes=axis)


def add_searches(cases: Cases, x: Array, axis: Shape) -> None:
    last = tuple(range(-len(axis), 0))
    moved = np.moveaxis(wide(x), axis, last)
    rows = moved.reshape(*moved.shape[: x.ndim - len(axis)], -1)
    cases.add("count_zero", [x], (rows == 0).sum(-1), axes=axis)
    cases.add("count_nonzero", [x], (rows != 0).sum(-1), axes=axis)
    cases.add("argmax_abs", [x], np.abs(rows).argmax(-1), axes=axis)
    cases.add("argmin_abs", [x], np.abs(rows).argmin(-1), axes=axis)
    places = np.where(rows > 2, np.arange(rows.shape[-1]), -1)
    first = np.where((rows > 2).any(-1), (rows > 2).argmax(-1), -1)
    cases.add("first_index", [wide(x) > 2], first, axes=axis)
    cases.add("last_index", [wide(x) > 2], places.max(-1), axes=axis)
    marks = np.arange(rows.shape[-1]) == rows.argmax(-1, keepdims=True)
    cases.add("is_max", [x], np.moveaxis(marks.reshape(moved.shape), last, axis), axes=axis)


def add_elementwise(cases: Cases, x: Array) -> None:
    name, b = dtype_name(x), sample(dtype_name(x), (4, 5), 1, 3)
    add_real(cases, "rational_tanh", [x], rational_tanh, as_float(name))
    add_real(cases, "rectified_tanh", [x], lambda x: np.maximum(np.tanh(x), 0), as_float(name))
    remainder = np.vectorize(math.remainder)
    add_real(cases, "ieee_remainder", [x, b], remainder, "f64")
    add_real(cases, "merge_mean", [x, b, x], lambda a, b, c: (a + b + c) / 3, "f64")
    add_real(
        cases, "moments_from_sums", [b, x[0]], lambda s, q: [s / 4 + 1, q / 4 - (s / 4) ** 2], "f64"
    )
    cases.add("squared_difference", [x, b], np.square(x - b))
    cases.add("step", [x], (wide(x) > 1).astype(x.dtype))
    cases.add("clip", [x, b], np.minimum(np.maximum(x, x.dtype.type(1)), b))
    trio = np.stack(np.broadcast_arrays(wide(x), wide(b), wide(x[::-1])))
    cases.add("merge_max", [x, b, x[::-1]], rounded(trio.max(0), name))
    cases.add("merge_argmax", [x, b, x[::-1]], trio.argmax(0))
    exact: list[tuple[str, list[Array], Function]] = [
        ("cube", [x], lambda x: x**3),
        ("merge_sum", [x, b, x], lambda a, b, c: a + b + c),
        ("cross", [x[..., :3], b[..., :3]], np.cross),
    ]
    for op, inputs, function in exact:
        if name in FLOATS:
            add_real(cases, op, inputs, function, "")
        else:
            cases.add(op, inputs, function(*inputs))
    if name in FLOATS:
        add_real(cases, "trace", [x], lambda x: x.trace(0, -2, -1), "")


def add_sets(cases: Cases, x: Array) -> None:
    flat = x.ravel()
    some = np.concatenate([flat[::4], np.ones(1, x.dtype)])
    is_in = np.isin(wide(x), wide(some))
    cases.add("is_in", [x, some], is_in)
    cases.add("list_diff", [x, some], [x[~is_in], np.flatnonzero(~is_in)])
    _, firsts, counts = np.unique(wide(flat), return_index=True, return_counts=True)
    cases.add("unique", [x], [flat[firsts], counts])
    ascending = some[wide(some).argsort()]
    cases.add("search_sorted", [ascending, x], wide(ascending).searchsorted(wide(x)))
    for values in [x, ascending, flat[firsts]]:
        steps = np.diff(wide(values).ravel())
        cases.add("is_non_decreasing", [values], np.asarray((steps >= 0).all()))
        cases.add("is_strictly_increasing", [values], np.asarray((steps > 0).all()))


def add_contractions(cases: Cases) -> None:
    # Small whole numbers, whose sums are exact in any order.
    def operands(name: str, shapes: list[Shape]) -> list[Array]:
        return [sample("i8", s, -2, 2, seed=i).astype(DTYPES[name]) for i, s in enumerate(shapes)]

    for name, (equation, shapes) in itertools.product(["f32", "i8"], EQUATIONS.items()):
        cases.attempt(
            "einsum", operands(name, shapes), partial(np.einsum, equation), equation=equation
        )
    pairs: list[list[list[int]]] = [[[1, 2], [1, 0]], [[-1], [0]], [[], []], [[0], [0]], [[1], []]]
    for name, axes in itertools.product(["f64", "f16", "i32"], pairs):
        inputs = operands(name, [(2, 3, 4), (4, 3)])
        cases.attempt("tensordot", inputs, partial(np.tensordot, axes=axes), axes=axes)
    cases.attempt("outer", operands("f32", [(2,), (3,)]), np.outer)

    labels, predictions, weights = (
        sample("u8", (9,), 0, 2),
        sample("i64", (9,), 0, 2, 1),
        sample("f64", (9,)),
    )
    for inputs in [[labels, predictions], [labels, predictions, weights]]:
        matrix = np.zeros((4, 4), np.float64 if inputs[2:] else np.int64)
        np.add.at(matrix, (labels, predictions), weights if inputs[2:] else 1)
        cases.add("confusion_matrix", inputs, matrix, classes=4)
    cases.add("confusion_matrix", [labels, predictions], None, classes=2)

"""Functions of two elements, with broadcasting and promotion."""

import itertools

import numpy as np

from golden import DTYPES, Array, dtype_name
from op_cases import (
    ELEMENTS,
    FLOATS,
    Cases,
    Function,
    Shape,
    as_float,
    edges,
    promote,
    repeated,
    rounded,
    sample,
    wide,
)

ARITHMETIC: dict[str, Function] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": lambda a, b: a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b,
    "rem": np.fmod,
    "floor_div": np.floor_divide,
    "floor_mod": np.mod,
    "pow": np.power,
    "minimum": np.minimum,
    "maximum": np.maximum,
    "atan2": np.arctan2,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
BITWISE = ["and", "or", "xor"]
DIVISIONS = ["div", "rem", "floor_div", "floor_mod"]
ULPS = {"pow": 3, "atan2": 3, "floor_div": 1}

COMPARISONS: dict[str, Function] = {
    "equal": np.equal,
    "not_equal": np.not_equal,
    "less": np.less,
    "less_equal": np.less_equal,
    "greater": np.greater,
    "greater_equal": np.greater_equal,
}

SHAPES: list[tuple[Shape, Shape]] = [
    ((2, 3, 4), (2, 3, 4)),
    ((2, 1, 4), (3, 1)),
    ((), (2, 3)),
    ((), ()),
    ((0, 3), (3,)),
    ((2, 3), (2,)),
]


def add_cases(cases: Cases) -> None:
    for op in ARITHMETIC | COMPARISONS:
        for name in ELEMENTS:
            # Every pair of edge values, and then every pair that is no error among integers.
            a, b = edges(name)[:, None], edges(name)
            add(cases, op, a, b)
            if name not in FLOATS and op in [*DIVISIONS, "pow"]:
                add(cases, op, a, b[b >= 0] if op == "pow" else b[b != 0])
            add(cases, op, sample(name, (5, 14)), sample(name, (5, 14), 1, 5, seed=1))
        for name, (left, right) in itertools.product(["f32", "i16"], SHAPES):
            add(cases, op, sample(name, left), sample(name, right, 1, 5, seed=1))
        add(cases, op, repeated(sample("i32", (3,)), 1, 4), repeated(sample("u8", (4,), 1), 0, 3))
    for op, first, second in itertools.product(["sub", "less"], ELEMENTS, ELEMENTS):
        add(cases, op, sample(first, (2, 3), -99, 99), sample(second, (3,), -99, 99))


def add(cases: Cases, op: str, a: Array, b: Array) -> None:
    try:
        result = compute(op, a, b)
    except ValueError:
        # NumPy refuses shapes that do not broadcast, and negative powers of integers.
        result = None
    is_float = result is not None and dtype_name(result) in FLOATS
    cases.add(op, [a, b], result, ulps=ULPS.get(op, 0) if is_float else 0)


def compute(op: str, a: Array, b: Array) -> Array | None:
    name = promote(dtype_name(a), dtype_name(b))
    if name is None:
        return None
    if op in COMPARISONS:
        return np.asarray(COMPARISONS[op](wide(a), wide(b)))
    name = as_float(name) if op == "atan2" else name
    a, b = a.astype(DTYPES[name]), b.astype(DTYPES[name])
    if name == "f64" and op in ["add", "sub", "mul", "div"]:
        # These are exact in f64 itself, and would be rounded twice on the way back from wider.
        return np.asarray(ARITHMETIC[op](a, b))
    if name in FLOATS:
        return None if op in BITWISE else rounded(ARITHMETIC[op](wide(a), wide(b)), name)
    if name == "bool" and op not in [*BITWISE, "minimum", "maximum"]:
        return None
    return None if op in DIVISIONS and not b.all() else ARITHMETIC[op](a, b)

"""Functions of one element, and casts."""

import math

import numpy as np

from golden import DTYPES, Array
from op_cases import (
    ELEMENTS,
    FLOATS,
    INTEGERS,
    Cases,
    Function,
    as_float,
    edges,
    repeated,
    rounded,
    sample,
    wide,
)

KEEPING_DTYPE: dict[str, Function] = {
    "neg": np.negative,
    "abs": np.abs,
    "sign": np.sign,
    "square": np.square,
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "round": lambda x: x if x.dtype.kind in "iu" else np.trunc(x + np.copysign(0.5, x)),
    "round_ties_even": np.round,
}

# With each function, its bound in ULP; a rounded reference adds half a unit to a stated bound.
LIBRARY = 3
REAL: dict[str, tuple[Function, float]] = {
    "recip": (np.reciprocal, 0),
    "sqrt": (np.sqrt, 0),
    "rsqrt": (lambda x: 1 / np.sqrt(x), 2),
    "cbrt": (np.cbrt, LIBRARY),
    "exp": (np.exp, 1.5),
    "exp2": (np.exp2, LIBRARY),
    "exp_m1": (np.expm1, LIBRARY),
    "ln": (np.log, 1.5),
    "ln_1p": (np.log1p, LIBRARY),
    "log2": (np.log2, LIBRARY),
    "log10": (np.log10, LIBRARY),
    "sin": (np.sin, LIBRARY),
    "cos": (np.cos, LIBRARY),
    "tan": (np.tan, LIBRARY),
    "asin": (np.arcsin, LIBRARY),
    "acos": (np.arccos, LIBRARY),
    "atan": (np.arctan, LIBRARY),
    "sinh": (np.sinh, LIBRARY),
    "cosh": (np.cosh, LIBRARY),
    "tanh": (np.tanh, 3.5),
    "asinh": (np.arcsinh, LIBRARY),
    "acosh": (np.arccosh, LIBRARY),
    "atanh": (np.arctanh, LIBRARY),
    "sigmoid": (lambda x: 1 / (1 + np.exp(-x)), 3.5),
    "erf": (np.vectorize(math.erf, otypes=[float]), LIBRARY),
    "erfc": (np.vectorize(math.erfc, otypes=[float]), LIBRARY),
}

TESTS: dict[str, Function] = {"is_nan": np.isnan, "is_infinite": np.isinf, "is_finite": np.isfinite}


def add_cases(cases: Cases) -> None:
    for name in ELEMENTS:
        shape = (2, 3, 12) if name in FLOATS else (2, 3, 4)
        x = sample(name, shape, -3, 3)
        x.flat[: len(edges(name))] = edges(name)
        add_functions(cases, name, x)
        for target in ELEMENTS:
            cases.add("cast", [x], cast(x, name, target), dtype=target)
    for name in ["f32", "i16"]:
        for x in [sample(name, ()), sample(name, (2, 0)), repeated(sample(name, (3,)), 0, 2)]:
            add_functions(cases, name, x)


def add_functions(cases: Cases, name: str, x: Array) -> None:
    cases.add("not", [x], None if name in FLOATS else np.invert(x))
    for op, function in KEEPING_DTYPE.items():
        if name in FLOATS:
            cases.add(op, [x], rounded(function(wide(x)), name))
        else:
            cases.add(op, [x], None if name == "bool" else function(x))
    result = as_float(name)
    for op, (function, ulps) in REAL.items():
        # A correctly rounded function would be rounded twice on its way back from long doubles.
        operand = x if ulps == 0 and name == "f64" else wide(x.astype(DTYPES[result]))
        cases.add(op, [x], rounded(function(operand), result), ulps=ulps)
    for op, function in TESTS.items():
        cases.add(op, [x], function(wide(x)))


def cast(x: Array, name: str, target: str) -> Array:
    """NumPy's cast, but for what it leaves undefined: floats saturate, and NaN gives 0."""
    if name in FLOATS and target in INTEGERS:
        limits = np.iinfo(DTYPES[target])
        return np.nan_to_num(wide(x)).clip(limits.min, limits.max).astype(DTYPES[target])
    return rounded(wide(x), target) if target in FLOATS else x.astype(DTYPES[target])

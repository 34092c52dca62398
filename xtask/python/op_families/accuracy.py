"""The vectorised functions on f64: each result as the nearest f64, and what that leaves over."""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from mpmath import mp

from golden import Array
from op_cases import Cases, sample

Exact = Callable[..., Any]


def even(low: float, high: float, count: int = 100, seed: int = 0) -> Array:
    return sample("f64", (count,), low, high, seed)


def spread(low: int, high: int, seed: int = 1) -> Array:
    """Numbers with exponents from `low` to `high`."""
    return np.asarray(np.ldexp(even(1, 2, seed=seed), sample("i32", (100,), low, high, seed + 1)))


def functions() -> dict[str, tuple[Exact, list[Array]]]:
    small, positive = spread(-60, 0), spread(-1074, 1023)
    near_one = 1 - spread(-53, -2)
    # Next to the multiples of pi / 2, and the f64 that comes closest of all to one.
    multiples = np.rint(spread(0, 45)) * (math.pi / 2)
    hard = np.array([1e22, sys.float_info.max, math.ldexp(6381956970095103, 797)])
    angles = [even(-7, 7), spread(-30, 50), spread(50, 1023), multiples, hard]
    return {
        "exp": (mp.exp, [even(-745, 709, 500), even(-2, 2, 500)]),
        "ln": (mp.ln, [even(0.5, 2, 500), even(0, 1e300, 500), positive]),
        "tanh": (mp.tanh, [even(-20, 20, 500), even(-1, 1, 500)]),
        "sigmoid": (mp.sigmoid, [even(-745, 40, 500), even(-5, 5, 500)]),
        "cbrt": (mp.cbrt, [even(0, 9), positive]),
        "exp2": (lambda x: 2**x, [even(-1074, 1023), even(-2, 2)]),
        "exp_m1": (mp.expm1, [even(-45, 709), even(-2, 2), -small]),
        "ln_1p": (mp.log1p, [even(-1, 3), small, positive, -near_one]),
        "log2": (lambda x: mp.log(x, 2), [even(0.5, 2), positive, near_one]),
        "log10": (mp.log10, [even(0.5, 2), positive, near_one]),
        "sin": (mp.sin, angles),
        "cos": (mp.cos, angles),
        "tan": (mp.tan, angles),
        "asin": (mp.asin, [even(-1, 1, 200), near_one]),
        "acos": (mp.acos, [even(-1, 1, 200), near_one]),
        "atan": (mp.atan, [even(-4, 4, 200), spread(-60, 60)]),
        "sinh": (mp.sinh, [even(-710.4, 710.4), even(-3, 3), small]),
        "cosh": (mp.cosh, [even(-710.4, 710.4), even(-3, 3)]),
        "asinh": (mp.asinh, [even(-3, 3), spread(-40, 40), positive]),
        "acosh": (mp.acosh, [even(1, 3), 1 + small, spread(0, 1023)]),
        "atanh": (mp.atanh, [even(-1, 1), small / 2, near_one]),
        "erf": (mp.erf, [even(-6.5, 6.5), even(-2, 2), small]),
        "erfc": (mp.erfc, [even(-6, 27.3, 200), even(-1, 3)]),
        "precise_gelu": (lambda x: x * mp.ncdf(x), [even(-38.7, 10), even(-3, 3)]),
    }


def add_cases(cases: Cases) -> None:
    for op, (function, parts) in functions().items():
        add(cases, op, function, [np.concatenate(parts)])
    # The exponents take the results across the whole range.
    bases = np.concatenate([even(0.5, 2, 200), spread(-1000, 1000)])
    exponents = np.rint(even(-1000, 1000, 300, seed=1) / np.log2(bases) * 4096) / 4096
    add(cases, "pow", mp.power, [bases, exponents])
    add(cases, "atan2", mp.atan2, [even(-3, 3, 300), even(-3, 3, 300, seed=1)])


def add(cases: Cases, op: str, function: Exact, inputs: list[Array]) -> None:
    with mp.workprec(160):
        exact = [function(*map(mp.mpf, values)) for values in zip(*inputs, strict=True)]
        nearest = [float(value) for value in exact]
        rest = [float(value - near) for value, near in zip(exact, nearest, strict=True)]
    cases.add(op, inputs, [np.array(nearest), np.array(rest)])

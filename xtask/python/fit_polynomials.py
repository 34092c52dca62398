"""Fits the polynomials of nd-cpu's real functions, and prints `math/coefficients.rs`.

Each is a weighted least-squares fit at Chebyshev nodes, which comes close to the least largest
error. The weight turns an error of the polynomial into a relative error of the whole function.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mpmath import mp

Real = Any
Function = Callable[[Real], Real]

mp.dps = 120
NODES = 160
SINGLE, DOUBLE = 24, 53


@dataclass
class Fit:
    name: str
    meaning: str
    function: Function
    weight: Function
    # For f32 and then f64: the interval, and how many terms.
    plans: list[tuple[float, float, int]]


def both(low: float, high: float, single: int, double: int) -> list[tuple[float, float, int]]:
    return [(low, high, single), (low, high, double)]


def odd(name: str, function: Function, reach: float, single: int, double: int) -> Fit:
    return Fit(
        name.upper(),
        f"`({name}(x) - x) / x^3` in `x^2`, up to `x = {reach}`.",
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z,
        both(0, reach**2, single, double),
    )


def scaled_erfc(t: Real) -> Real:
    x = 3 * (1 + t) / (1 - t)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x)


FITS = [
    Fit(
        "EXP2",
        "`(2^x - 1) / x`, within 1/2 of 0.",
        lambda x: (2**x - 1) / x,
        lambda x: abs(x) / 2**x,
        both(-0.5, 0.5, 6, 11),
    ),
    Fit(
        "ATANH_TAIL",
        "`(2 atanh(x) - 2x - 2x^3 / 3) / x^5` in `x^2`, up to `x = 0.172`.",
        lambda z: (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2 - 2 * z / 3) / z**2,
        lambda z: z**2 / 2,
        both(0, 0.172**2, 3, 8),
    ),
    Fit(
        "INVERSE_CBRT",
        "`(1 + x)^(-1/3)`, for `1 + x` from `sqrt(1/2)` to `sqrt(2)`.",
        lambda x: 1 / mp.cbrt(1 + x),
        lambda x: mp.cbrt(1 + x),
        both(-0.293, 0.415, 6, 6),
    ),
    odd("sin", mp.sin, 0.8, 3, 6),
    Fit(
        "COS",
        "`(cos(x) - 1) / x^2` in `x^2`, up to `x = 0.8`.",
        lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
        lambda z: z,
        both(0, 0.8**2, 4, 7),
    ),
    odd("tan", mp.tan, 0.8, 7, 15),
    odd("asin", mp.asin, 0.5, 5, 12),
    odd("atan", mp.atan, 0.5, 5, 12),
    Fit(
        "ERF",
        "`-ln(erfc(x)) / x - 1`, up to where `erf` rounds to 1.",
        lambda x: -mp.log(mp.erfc(x)) / x - 1,
        lambda x: x * (mp.erfc(x) / mp.erf(x) + 3 * mp.erfc(4) * mp.exp(-20 * (4 - x) ** 2)),
        [(0, 4, 9), (0, 6, 25)],
    ),
    Fit(
        "ERFC",
        "`(1 + 2x) e^(x^2) erfc(x) - 1` in `(x - 3) / (x + 3)`, up to where `erfc` rounds to 0.",
        lambda t: scaled_erfc(t) - 1,
        lambda t: 1 / scaled_erfc(t),
        [(-1, 0.55, 11), (-1, 0.81, 24)],
    ),
    Fit(
        "NORMAL_TAIL",
        "`(log2(q) + 1) / x`, where `q` of a normal distribution lies above `x`. For `f32`, to 6.",
        lambda x: (mp.log(mp.erfc(x / mp.sqrt(2)), 2)) / x,
        lambda x: x * mp.log(2) / (1 + x * x),
        [(0, 6, 10), (0, 0, 0)],
    ),
]


def coefficients(fit: Fit, plan: tuple[float, float, int], bits: int) -> tuple[list[float], float]:
    """From the constant term up, and the largest error."""
    low, high, terms = plan
    if terms == 0:
        return [], 0
    nodes = [
        low + (high - low) * mp.sinpi(mp.mpf(2 * i + 1) / 4 / NODES) ** 2 for i in range(NODES)
    ]
    weights = [fit.weight(x) for x in nodes]
    # The last column is the function, and the one before it the constant term.
    columns = [[x**k for x in nodes] for k in reversed(range(terms))]
    columns.append([fit.function(x) for x in nodes])
    columns = [[w * value for w, value in zip(weights, c, strict=True)] for c in columns]
    factor = mp.cholesky(mp.matrix([[mp.fdot(a, b) for a in columns] for b in columns])).T

    # Each coefficient is rounded as it is found, so the higher ones make up for that.
    found: list[Real] = []
    for row in reversed(range(terms)):
        known = mp.fdot((factor[row, terms - 1 - k], c) for k, c in enumerate(found))
        exact = (factor[row, terms] - known) / factor[row, row]
        with mp.workprec(bits):
            found.append(+exact)
    errors = (mp.fdot(reversed(found), row[:-1]) - row[-1] for row in zip(*columns, strict=True))
    return [float(c) for c in found], float(max(map(abs, errors)))


def main() -> None:
    print("//! Written by `xtask/python/fit_polynomials.py`.")
    print('#![allow(clippy::approx_constant, reason = "a series may start with one")]')
    print("\nuse super::real::Polynomial;")
    for fit in FITS:
        (single, of_single), (double, of_double) = (
            coefficients(fit, plan, bits)
            for plan, bits in zip(fit.plans, [SINGLE, DOUBLE], strict=True)
        )
        print(f"\n/// {fit.meaning}")
        print(f"/// Its relative error is {of_single:.0e} in `f32` and {of_double:.0e} in `f64`.")
        print(f"#[rustfmt::skip]\npub(super) const {fit.name}: Polynomial = [")
        for values in [single, double]:
            lines = [", ".join(map(repr, values[i : i + 3])) for i in range(0, len(values), 3)]
            print("    &[" + ",\n      ".join(lines) + "],")
        print("];")


if __name__ == "__main__":
    main()

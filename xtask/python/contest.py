"""What the Python contestants of `cargo xtask bench` share.

xtask/src/bench/contestant.rs has the protocol, and xtask/bench/rows.tsv the operands.
"""

import math
import sys
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

LEAST_BATCH_SECONDS = 0.001
ROUND_SECONDS = 0.1

Names = dict[str, Any]
# Given the op, its dtype and its arrays: a statement and the names in it, or None. timeit compiles
# the statement into its loop, and so adds no call of its own.
Prepare = Callable[[str, str, Names], tuple[str, Names] | None]


def operand(index: int, dtype: str, sizes: str) -> NDArray[Any]:
    shape = [int(size) for size in sizes.split("x")]
    positions = np.arange(math.prod(shape), dtype=np.uint32) + np.uint32(1_000_003 * index)
    values = positions * np.uint32(2_654_435_761) / 2.0**30 - 1
    scale = 1 if dtype[0] == "f" else 1000
    return np.asarray(values * scale).astype(f"{dtype[0]}{int(dtype[1:]) // 8}").reshape(shape)


def start(prepare: Prepare, op: str, dtype: str, *shapes: str) -> timeit.Timer | None:
    """Prints the checksum, and returns what times the op."""
    arrays = {"abcd"[i]: operand(i, dtype, shape) for i, shape in enumerate(shapes)}
    a = arrays["a"]
    if op == "gather":
        arrays["rows"] = np.arange(len(a)) * 7919 % len(a)
    elif op == "filter":
        arrays["mask"] = a > 1
    prepared = prepare(op, dtype, arrays)
    if prepared is None:
        print("> none", flush=True)
        return None
    statement, names = prepared
    result = np.asarray(eval(statement, names)).astype(np.float64).ravel()
    if op == "randn":
        result = np.array([result.size * round(10 * np.square(result).mean())])
    elif op == "argsort":
        result = a[result.astype(int)].astype(np.float64)
    terms = result * (1 + np.arange(result.size) % 7)
    print(">", terms.sum(), np.abs(terms).sum(), flush=True)
    return timeit.Timer(statement, globals=names)


def best_nanoseconds(timer: timeit.Timer, round_seconds: float = ROUND_SECONDS) -> float:
    end, count, best = time.perf_counter() + round_seconds, 1, math.inf
    while time.perf_counter() < end or best == math.inf:
        seconds = timer.timeit(count)
        if seconds < LEAST_BATCH_SECONDS:
            count *= 2
        else:
            best = min(best, 1e9 * seconds / count)
    return best


def serve(about: str, prepare: Prepare) -> None:
    print(">", about, flush=True)
    timer = None
    for line in sys.stdin:
        if line == "time\n" and timer:
            print(">", best_nanoseconds(timer), flush=True)
        else:
            del timer
            timer = start(prepare, *line.split())

"""NumPy or PyTorch as a contestant of `cargo xtask bench --census`.

xtask/src/bench/census/mod.rs has the protocol, and xtask/bench/census.tsv the operands.
"""

import functools
import math
import sys
import timeit
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contest import Names, best_nanoseconds

ROUND_SECONDS = 0.01
# NumPy has no bf16, so PyTorch rounds those itself.
DTYPES = {
    "bool": "?",
    "u8": "u1",
    "i32": "i4",
    "i64": "i8",
    "f16": "f2",
    "bf16": "f4",
    "f32": "f4",
    "f64": "f8",
}
Array = NDArray[Any]


@functools.lru_cache(16)
def operand(number: int, dtype: str, text: str, axis_size: int) -> Array:
    """As in xtask/bench/src/census/operands.rs."""
    sizes, *kinds = text.split(":")
    shape = [int(size) for size in sizes.split("x")]
    bits = np.arange(math.prod(shape), dtype=np.uint32) + np.uint32(1_000_003 * number + 1)
    for factor in [2_654_435_761, 2_246_822_519]:
        bits *= np.uint32(factor)
        bits ^= bits >> 15
    if "perm" in kinds:
        return bits.argsort()
    dtype = next((kind for kind in kinds if kind in DTYPES), "i64" if "index" in kinds else dtype)
    span = {"bool": "0..2"}.get(dtype, "-2..2" if "f" in dtype else "-1000..1000")
    span = next((kind for kind in kinds if ".." in kind), span)
    low, high = (0, axis_size) if "index" in kinds else map(float, span.split(".."))
    values = (low + bits / 2.0**32 * (high - low)).reshape(shape)
    if "spd" in kinds:
        values = (values + values.T) / 4
    if "spd" in kinds or "regular" in kinds:
        values = values / (2 * math.sqrt(shape[-1])) + np.eye(shape[-1])
    if "sorted" in kinds:
        values.sort()
    if "gaps" in kinds:
        values.flat[::7] = np.nan
    result: Array = (values if "f" in dtype else np.floor(values)).astype(DTYPES[dtype])
    if "nhwc" in kinds:
        return np.moveaxis(np.ascontiguousarray(np.moveaxis(result, 1, -1)), -1, 1)
    return result


def cosine(a: Array, b: Array, axis: int) -> Array:
    # NumPy's stubs leave out its `axis`.
    vecdot: Any = np.vecdot
    ab, aa, bb = (vecdot(x, y, axis=axis) for x, y in [(a, b), (a, a), (b, b)])
    return np.asarray(ab / np.sqrt(aa * bb))


def but_last(a: Array, axis: int) -> Array:
    return a[:, :-1] if axis else a[:-1]


def numpy_peer() -> tuple[str, Names, Callable[[Array, str], Any]]:
    """Its version, the names that statements see, and what makes an operand its own."""
    rng = np.random.Generator(np.random.SFC64(1))
    names = {"np": np, "rng": rng, "cosine": cosine, "but_last": but_last}
    return np.__version__, names, lambda array, _: array.copy("K")


def pytorch_peer() -> tuple[str, Names, Callable[[Array, str], Any]]:
    """As `numpy_peer`."""
    import torch

    def recurrent(kind: type[torch.nn.RNNBase], w: torch.Tensor, r: torch.Tensor) -> object:
        layer = kind(len(w), len(r), bias=False).eval()
        layer.weight_ih_l0.copy_(w.T)
        layer.weight_hh_l0.copy_(r.T)
        return layer

    def attention(weights: torch.Tensor, heads: int) -> object:
        """With the same weights in all four places. Its fast path needs a bias, which is 0."""
        layer = torch.nn.MultiheadAttention(len(weights), heads, batch_first=True).eval()
        layer.in_proj_weight.copy_(weights.T.repeat(3, 1))
        layer.out_proj.weight.copy_(weights.T)
        return layer

    def tensor(array: Array, dtype: str) -> object:
        # A copy gets PyTorch's own alignment and huge pages.
        copy = torch.from_numpy(array).clone()
        return copy.bfloat16() if dtype == "bf16" else copy

    names = {"torch": torch, "F": torch.nn.functional}
    names |= {"recurrent": recurrent, "attention": attention, "mode": torch.inference_mode()}
    names["mode"].__enter__()
    return f"{torch.__version__}, {torch.get_num_threads()} threads", names, tensor


def checksum(result: Any) -> str:  # noqa: ANN401
    values = np.asarray(result.double() if hasattr(result, "double") else result, float).ravel()
    terms = values * np.tile(np.arange(1.0, 8.0), values.size // 7 + 1)[: values.size]
    return f"{terms.sum()} {np.abs(terms, out=terms).sum()}"


def prepare(request: str, names: Names, adopt: Callable[[Array, str], Any]) -> timeit.Timer:
    """Prints the checksum, and returns what times the op."""
    _, dtype, axis, operands, statements = request.split("\t")
    names = names | {"axis": int(axis)}
    axis_size = int(operands.split()[0].split(":")[0].split("x")[int(axis)])
    for number, text in enumerate(operands.split()):
        names["abcde"[number]] = adopt(operand(number, dtype, text, axis_size), dtype)
    setup, _, statement = statements.rpartition("; ")
    exec(setup, names)
    print(">", checksum(eval(statement, names)), flush=True)
    return timeit.Timer(statement, globals=names)


def serve(about: str, names: Names, adopt: Callable[[Array, str], Any]) -> None:
    print(">", about, flush=True)
    timer = None
    for line in sys.stdin:
        if line == "time\n" and timer:
            print(">", best_nanoseconds(timer, ROUND_SECONDS), flush=True)
            continue
        try:
            timer = prepare(line.rstrip("\n"), names, adopt)
        except Exception:
            traceback.print_exc(0)
            print("> none", flush=True)


if __name__ == "__main__":
    serve(*{"numpy": numpy_peer, "pytorch": pytorch_peer}[sys.argv[1]]())

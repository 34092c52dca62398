"""Linear algebra, diagonals and `Einsum`."""

import numpy as np
import tensorflow as tf

from tensorflow_generators.draw import Array, Draw, Generator, Outputs


def side(d: Draw) -> int:
    return min(d.size(), 6)


def regular(d: Draw, dtype: tf.DType, batch: list[int], rows: int, columns: int) -> Array:
    """Far from singular, so that rounding changes little."""
    d.accuracy = "summed"
    a = d.rng.uniform(-1, 1, [*batch, rows, columns]) / max(rows, columns, 1)
    return np.asarray(a + 2 * np.eye(rows, columns), dtype.as_numpy_dtype)


def square(d: Draw) -> Outputs:
    n = side(d)
    a = regular(d, d.dtype(), d.shape(0, 2), n, n)
    if d.op not in ["Cholesky", "MatrixSquareRoot"]:
        a = np.asarray(a[..., d.rng.permutation(n), :])
    if d.op == "Lu":
        return d.apply(a, output_idx_type=d.dtype("output_idx_type"))
    return d.apply(a, adjoint=d.chance()) if d.op == "MatrixInverse" else d.apply(a)


def solve(d: Draw) -> Outputs:
    dtype, batch, rows = d.dtype(), d.shape(0, 2), side(d)
    # For least squares without equations TensorFlow leaves its result as it was in memory.
    rows = max(rows, int(d.op == "MatrixSolveLs"))
    batches = [d.part_of(batch) if d.op == "MatrixTriangularSolve" else batch for _ in range(2)]
    a = regular(d, dtype, batches[0], rows, side(d) if d.op == "MatrixSolveLs" else rows)
    b = d.values(dtype, [*batches[1], rows, side(d)])
    if d.op == "MatrixSolveLs":
        return d.apply(a, b, np.array(d.pick([0.0, 0.5])), fast=d.chance())
    lower = {"lower": d.chance()} if d.op == "MatrixTriangularSolve" else {}
    return d.apply(a, b, adjoint=d.chance(), **lower)


def band_part(d: Draw) -> Outputs:
    x = d.array(2)
    return d.apply(x, *d.indices(*(d.integer(-2, size) for size in x.shape[-2:])))


def diagonals(d: Draw) -> Outputs:
    dtype, batch, (rows, columns) = d.dtype(), d.shape(0, 2), d.shape(2, 2)
    is_first = not d.op.endswith(("V2", "V3"))
    low, high = sorted(0 if is_first else d.integer(1 - rows, columns - 1) for _ in range(2))
    k = np.array(low if low == high and d.chance() else [low, high], np.int32)
    longest = max(0, min(rows + min(high, 0), columns - max(low, 0)))
    packed = d.values(dtype, batch + [high - low + 1] * (low < high) + [longest], 0.5)
    x, padding = d.values(dtype, [*batch, rows, columns], 0.5), d.values(dtype, [])
    sizes = [np.array(size if d.chance() else -1, np.int32) for size in (rows, columns)]
    sides = ["LEFT", "RIGHT"]
    align = {"align": f"{d.pick(sides)}_{d.pick(sides)}"} if d.op.endswith("V3") else {}
    if "Part" in d.op:
        return d.apply(x, *[k, padding] * (not is_first), **align)
    if "Set" in d.op:
        return d.apply(x, packed, *[k] * (not is_first), **align)
    return d.apply(packed, *[k, *sizes, padding] * (not is_first), **align)


def tensor_diagonal(d: Draw) -> Outputs:
    return d.apply(d.values(d.dtype(), d.shape(1, 2) * (1 + (d.op == "DiagPart")), 0.5))


def cross(d: Draw) -> Outputs:
    d.accuracy, dtype, shape = "summed", d.dtype(), [*d.shape(0, 2), 3]
    return d.apply(d.values(dtype, shape), d.values(dtype, shape))


def einsum(d: Draw) -> Outputs:
    d.accuracy, dtype, batch = "summed", d.dtype(), d.shape(0, 2) if d.chance(0.3) else None
    sizes = {letter: side(d) for letter in "abcDE"}
    operands = [[d.pick(list(sizes)) for _ in d.shape(0, 3)] for _ in range(d.pick([1, 2, 2]))]
    used = d.rng.permutation(sorted({letter for letters in operands for letter in letters}))
    dots = "" if batch is None else "..."
    result = "".join(used[: d.integer(0, len(used))])
    equation = ",".join(dots + "".join(letters) for letters in operands) + "->" + result + dots
    shapes = [d.part_of(batch or []) + [sizes[it] for it in letters] for letters in operands]
    return d.apply([d.values(dtype, shape) for shape in shapes], equation=equation)


GENERATORS: dict[str, Generator] = {
    "Cholesky LogMatrixDeterminant Lu MatrixDeterminant MatrixInverse MatrixSquareRoot": square,
    "Cross": cross,
    "Diag DiagPart": tensor_diagonal,
    "Einsum": einsum,
    "MatrixBandPart": band_part,
    "MatrixDiag MatrixDiagV2 MatrixDiagV3 MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3": diagonals,
    "MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3": diagonals,
    "MatrixSolve MatrixSolveLs MatrixTriangularSolve": solve,
}

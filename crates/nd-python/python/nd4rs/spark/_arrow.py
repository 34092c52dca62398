"""Arrays as Arrow's nested lists with a row for each example, and back."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._arrays import Array

# Spark has no halves and no unsigned integers.
_WIDER = {"bfloat16": "float32", "float16": "float32", "uint8": "int16", "uint16": "int32"}
_WIDER |= {"uint32": "int64", "uint64": "int64"}


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind))


def type_of(dtype: np.dtype[Any], rank: int) -> pa.DataType:
    """That of a column for an array of so many axes, of which the first has the examples."""
    if rank > 1:
        return pa.list_(type_of(dtype, rank - 1))
    return pa.string() if dtype.kind in "TU" else pa.from_numpy_dtype(_WIDER.get(dtype.name, dtype))


def to_column(array: Array, kind: pa.DataType) -> pa.Array:
    """It fails if a value would change in that type."""
    if (array.ndim > 1) != _is_list(kind):
        raise ValueError("its number of axes is not that of the column")
    if array.ndim > 1:
        rows, width = array.shape[:2]
        items = to_column(array.reshape(rows * width, *array.shape[2:]), kind.value_type)
        return pa.ListArray.from_arrays(np.arange(rows + 1) * width, items, kind)
    if array.dtype.kind in "TU":
        return pa.array(array.tolist(), kind)
    values = array.astype(kind.to_pandas_dtype(), copy=False)
    if not np.can_cast(array.dtype, values.dtype) and not np.array_equal(values, array, True):
        raise ValueError(f"its values of {array.dtype} do not fit the column's {values.dtype}")
    return pa.array(values, kind)


def _shapes(name: str, column: pa.Array) -> Array:
    """A row for each example: whether it is there without a null in it, and then its sizes."""
    sizes, rows = [np.array(column.is_valid())], np.arange(len(column))
    while _is_list(column.type):
        lengths = pc.list_value_length(column).fill_null(0).to_numpy()
        sizes.append(np.zeros(len(sizes[0]), np.int64))
        sizes[-1][rows] = lengths
        if (sizes[-1][rows] != lengths).any():
            raise ValueError(f"the lists within one row of {name} differ in length")
        column = column.flatten()
        if _is_list(column.type) or column.null_count:
            rows = rows.repeat(lengths)
        if column.null_count:
            # A mask that is null as a whole hides nothing.
            if "_mask" in name:
                raise ValueError(f"a row has a null within its {name}")
            sizes[0][rows[np.array(column.is_null())]] = False
    return np.column_stack(sizes)


def _values(column: pa.Array, shape: Sequence[int]) -> Array:
    while _is_list(column.type):
        column = column.flatten()
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.float64())
    # A column of plain numbers is a matrix of one column, as ND4J has it.
    values: Array = column.to_numpy(zero_copy_only=False)
    return values.reshape(shape if len(shape) > 1 else (math.prod(shape), 1))


def runs(
    names: Sequence[str], columns: Sequence[pa.Array]
) -> Iterator[tuple[int, dict[str, Array | None]]]:
    """Cuts rows where a shape changes. It gives each run's length and arrays, or None for nulls."""
    shapes = [_shapes(name, column) for name, column in zip(names, columns, strict=True)]
    changes = np.flatnonzero(np.diff(np.hstack(shapes), axis=0).any(axis=1)) + 1
    for start, end in pairwise([0, *changes.tolist(), len(columns[0])] if len(columns[0]) else []):
        arrays = {}
        for name, column, shape in zip(names, columns, shapes, strict=True):
            is_there, *sizes = shape[start].tolist()
            arrays[name] = _values(column[start:end], [end - start, *sizes]) if is_there else None
        yield end - start, arrays


def rebatched(batches: Iterable[pa.RecordBatch], size: int) -> Iterator[pa.RecordBatch]:
    """The same rows, so many at a time."""
    waiting, count = [], 0
    for batch in batches:
        while len(batch):
            waiting.append(batch[: size - count])
            batch, count = batch[size - count :], count + len(waiting[-1])
            if count == size:
                yield pa.concat_batches(waiting)
                waiting, count = [], 0
    if waiting:
        yield pa.concat_batches(waiting)

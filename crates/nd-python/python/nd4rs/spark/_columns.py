"""Which columns of a DataFrame are the features, the labels and their masks."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, takewhile
from typing import TypeAlias

import pyarrow as pa
from pyspark.ml.functions import vector_to_array
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from .._arrays import Array
from .._data import AnySet, DataSet, MultiDataSet
from .._errors import NotFoundError
from .._model import Model
from ._arrow import runs

Columns: TypeAlias = str | Column | Sequence[str | Column] | None
"""A column, or one for each input or output of a model."""

ROLE = re.compile(r"(features|labels)(_mask)?(_\d+)?")


def mask_of(name: str) -> str:
    """As in a data set's archive: features_mask, features_mask_0."""
    role = ROLE.fullmatch(name)
    return f"{role[1]}_mask{role[3] or ''}" if role else f"{name}_mask"


def _usual(side: str, names: Sequence[str] | Mapping[str, object]) -> list[str]:
    numbered = takewhile(names.__contains__, (f"{side}_{index}" for index in count()))
    return [side] if side in names else list(numbered)


def roles(frame: DataFrame, **sides: Columns) -> dict[str, Column]:
    """The columns that are chosen for `features` and `labels`, by the names of their roles."""
    chosen: dict[str, list[str | Column]] = {}
    for side, own in sides.items():
        listed = _usual(side, frame.columns) if own is None else own
        chosen[side] = [listed] if isinstance(listed, str | Column) else list(listed)
        if own is None and not listed:
            raise ValueError(f"no column is named {side}; choose one of {frame.columns} by {side}=")
    is_multi = any(len(own) > 1 or str(own[0]) == f"{it}_0" for it, own in chosen.items() if own)
    selected = {}
    for side, columns in chosen.items():
        for index, column in enumerate(columns):
            role = f"{side}_{index}" if is_multi else side
            if isinstance(column, str) and mask_of(column) in frame.columns:
                selected[mask_of(role)] = frame[mask_of(column)]
            column = frame[column] if isinstance(column, str) else column
            is_vector = isinstance(frame.select(column).schema[0].dataType, VectorUDT)
            selected[role] = (
                sql.when(column.isNotNull(), vector_to_array(column)) if is_vector else column
            )
    return selected


def by_role(frame: DataFrame, **sides: Columns) -> DataFrame:
    """Only those columns, under those names."""
    return frame.select([column.alias(role) for role, column in roles(frame, **sides).items()])


def data_set(arrays: Mapping[str, Array | None]) -> AnySet:
    """The data set of arrays that are named by their roles."""
    features, labels = (_usual(side, arrays) for side in ("features", "labels"))
    present = {name: array for name, array in arrays.items() if array is not None}
    if missing := [name for name in features + labels if name not in present]:
        raise ValueError(f"a row has a null in its {missing[0]}")
    masks = [[arrays.get(mask_of(name)) for name in side] for side in (features, labels)]
    examples = [present[it] for it in features], [present[it] for it in labels], masks[0], masks[1]
    return DataSet._of(examples) if features == ["features"] else MultiDataSet(*examples)


def data_sets(batch: pa.RecordBatch) -> Iterator[AnySet]:
    """One for each run of rows that have the same shapes."""
    for _, arrays in runs(batch.schema.names, batch.columns):
        yield data_set(arrays)


def first_example(frame: DataFrame) -> AnySet:
    for batch in frame.limit(1).toArrow().to_batches():
        for data in data_sets(batch):
            return data
    raise NotFoundError("there are no examples")


def merged(batch: pa.RecordBatch) -> AnySet:
    """All rows as one data set, in which shorter sequences are padded."""
    first, *others = parts = list(data_sets(batch))
    try:
        return type(first).merge(parts) if others else first  # type: ignore[arg-type]
    except ValueError as error:
        raise ValueError(f"{error}; only sequences of [features, steps] are padded") from None


def check_inputs(model: Model, names: Iterable[str]) -> None:
    if (given := len(_usual("features", list(names)))) > len(model.inputs):
        raise ValueError(
            f"each of {given} columns stands for an input, but the model has {list(model.inputs)}; "
            "to join columns into one, pass pyspark.sql.functions.array of them"
        )

"""Adding a model's outputs to the rows of a DataFrame or a folder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Unpack, cast

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.datasource import InputPartition
from pyspark.sql.pandas.functions import arrow_udf
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import StructType

from .._arrays import Array
from .._model import Model
from ..options import RunOptions
from ._arrow import runs, to_column, type_of
from ._columns import Columns, check_inputs, data_set, roles
from ._examples import Files
from ._files import Data, frame_of
from ._labels import label_names
from ._source import Reader, schema_of
from ._workers import Shipment


def run(
    model: Model,
    data: Data,
    *,
    features: Columns = None,
    column: str = "prediction",
    keep: Sequence[str] | None = None,
    **options: Unpack[RunOptions],
) -> DataFrame:
    """Adds a `column` with the model's output for each row, or null where its features have one.

    `keep` names the other columns to give, if not all. Leaving out a folder's features is much
    faster, since they then never reach the JVM.
    """
    keep = [keep] if isinstance(keep, str) else keep
    if isinstance(data, DataFrame) or features is not None:
        frame = _of_frame(model, frame_of(data), features, column, options)
        return frame if keep is None else frame.select(*keep, frame.columns[-1])
    return _of_files(model, Files(data), column, keep, options)


@dataclass
class _Predictor:
    """Runs a model on Arrow's columns, which have the roles that are `names`."""

    names: list[str]
    options: RunOptions

    def results(self, model: Model, columns: Any) -> Iterator[tuple[int, Array | None]]:
        for count, named in runs(self.names, columns):
            is_null = any(it is None and "_mask" not in name for name, it in named.items())
            result = None if is_null else model.run(data_set(named), **self.options)
            if result is not None and result.shape[:1] != (count,):
                raise ValueError(f"the model gives the shape {result.shape} for {count} rows")
            yield count, result

    def type_of(self, model: Model, samples: list[pa.RecordBatch]) -> pa.DataType:
        """A model's file leaves much open, so a few rows show the type, and any error at once."""
        found = (it for rows in samples for _, it in self.results(model, rows.columns))
        first = next((it for it in found if it is not None), None)
        if first is not None:
            return type_of(first.dtype, first.ndim)
        dtype, shape = next(iter(model.outputs.values()))
        return type_of(dtype or np.dtype(np.float32), len(shape or (None, None)))

    def column(self, model: Model, columns: Any, kind: pa.DataType) -> pa.Array:
        parts = [
            pa.nulls(count, kind) if result is None else to_column(result, kind)
            for count, result in self.results(model, columns)
        ]
        return pa.concat_arrays(parts or [pa.nulls(0, kind)])


def _check_free(column: str, taken: Sequence[str]) -> None:
    if column.lower() in map(str.lower, taken):
        raise ValueError(f"there is a column {column!r} already; choose another by column=")


def _of_frame(
    model: Model, frame: DataFrame, features: Columns, column: str, options: RunOptions
) -> DataFrame:
    _check_free(column, frame.columns)
    chosen = roles(frame, features=features)
    check_inputs(model, chosen)
    inputs, predictor = (
        [it.alias(name) for name, it in chosen.items()],
        _Predictor([*chosen], options),
    )
    sample = frame.select(inputs).dropna(subset=[it for it in chosen if "_mask" not in it]).limit(4)
    kind = predictor.type_of(model, [] if frame.isStreaming else sample.toArrow().to_batches())
    shipment = Shipment.of(model, frame.sparkSession.sparkContext)

    def run(batches: Iterator[pa.Array]) -> Iterator[pa.Array]:
        own = shipment.prepared().model
        return (predictor.column(own, batch.flatten(), kind) for batch in batches)

    # Its stubs lack the form that goes by the type hints, which is the one that it prefers.
    scores = cast(Any, arrow_udf)(run, from_arrow_type(kind))
    return frame.withColumn(column, scores(sql.struct(inputs)))


def _of_files(
    model: Model, files: Files, column: str, keep: Sequence[str] | None, options: RunOptions
) -> DataFrame:
    """The worker that reads a file also scores it."""
    schema = schema_of(files.arrays, files.label_names)
    reader = Reader(files.folder, schema, label_names(schema), 1)
    kept = list(schema.names if keep is None else keep)
    _check_free(column, kept)
    predictor = _Predictor([it for it in schema.names if it.startswith("features")], options)
    first = next(reader.read(InputPartition([files.files[0].path])))
    kind = predictor.type_of(model, [first.select(predictor.names)[:4]])
    shipment = Shipment.of(model, files.context)

    def run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        own, paths = (
            shipment.prepared().model,
            [it for rows in batches for it in rows[0].to_pylist()],
        )
        for batch in reader.read(InputPartition(paths)):
            scores = predictor.column(own, batch.select(predictor.names).columns, kind)
            yield batch.select(kept).append_column(column, scores)

    paths = files.partitions().flatMap(lambda group: zip(group)).toDF("path string")
    result = StructType([schema[name] for name in kept]).add(column, from_arrow_type(kind))
    return cast(DataFrame, paths.mapInArrow(run, result))

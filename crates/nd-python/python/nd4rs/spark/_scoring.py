"""One pass over all partitions: predictions, their evaluation, and fitting a normalizer."""

import pickle
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.functions import ArrowUDFType, arrow_udf
from pyspark.sql.pandas.types import from_arrow_type

from .. import _native
from .._arrays import Array
from .._data import AnySet
from .._evaluation import Evaluation
from .._model import Model
from .._normalizer import Normalizer, summarize
from ..options import RunOptions, Task
from ._arrow import runs, to_column, type_of
from ._columns import Columns, by_role, check_inputs, data_set, data_sets, first_example, roles
from ._files import Data, frame_of
from ._labels import class_names, label_names
from ._workers import Shipment, use_task_cores


def predict(
    model: Model,
    data: Data,
    *,
    features: Columns = None,
    column: str = "prediction",
    **options: Unpack[RunOptions],
) -> DataFrame:
    """Adds a `column` with the model's output for each row, or null where its features are.

    The mask of a column is that whose name has "_mask" added.
    """
    frame = frame_of(data)
    if column.lower() in map(str.lower, frame.columns):
        raise ValueError(f"there is a column {column!r} already; choose another by column=")
    inputs = roles(frame, features=features)
    check_inputs(model, inputs)
    names, shipment = list(inputs), Shipment.of(model, frame.sparkSession.sparkContext)

    def results(model: Model, columns: Any) -> Iterator[tuple[int, Array | None]]:
        for count, named in runs(names, columns):
            is_null = any(it is None and "_mask" not in name for name, it in named.items())
            result = None if is_null else model.predict(data_set(named), **options)
            if result is not None and result.shape[:1] != (count,):
                raise ValueError(f"the model gives the shape {result.shape} for {count} rows")
            yield count, result

    # A file leaves much open, so a few rows show the type of the column, and any error at once.
    sample = frame.select([it.alias(name) for name, it in inputs.items()])
    sample = sample.dropna(subset=[name for name in names if "_mask" not in name]).limit(4)
    rows = [] if frame.isStreaming else sample.toArrow().to_batches()
    first = next(
        (it for batch in rows for _, it in results(model, batch.columns) if it is not None), None
    )
    dtype, shape = (
        next(iter(model.outputs.values())) if first is None else (first.dtype, first.shape)
    )
    kind = type_of(dtype or np.dtype(np.float32), len(shape or (None, None)))

    def run(batches: Iterator[pa.Array]) -> Iterator[pa.Array]:
        own = shipment.prepared().model
        for batch in batches:
            for count, result in results(own, batch.flatten()):
                yield pa.nulls(count, kind) if result is None else to_column(result, kind)

    scores = arrow_udf(run, from_arrow_type(kind).simpleString(), ArrowUDFType.SCALAR_ITER)
    return frame.withColumn(column, scores(sql.struct([it.alias(n) for n, it in inputs.items()])))


def _of_partitions(frame: DataFrame, visit: Callable[[Iterator[AnySet]], Any]) -> list[Any]:
    """What `visit` makes of each partition that has rows, in their order."""

    def run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        use_task_cores()
        result = visit(data for batch in batches for data in data_sets(batch))
        if result:
            yield pa.record_batch({"result": [pickle.dumps(result)]})

    return [pickle.loads(row[0]) for row in frame.mapInArrow(run, "result binary").collect()]


def evaluate(
    model: Model,
    data: Data,
    *,
    features: Columns = None,
    labels: Columns = None,
    task: Task | None = None,
    **options: Unpack[RunOptions],
) -> Evaluation:
    """As `Model.evaluate`. Each partition is scored where it lies, and the counts are merged."""
    frame = by_role(frame_of(data), features=features, labels=labels)
    check_inputs(model, frame.columns)
    options["class_names"] = class_names(frame, model, options.get("class_names"))
    shipment, names = Shipment.of(model, frame.sparkSession.sparkContext), label_names(frame.schema)

    def score(model: Model, data: AnySet) -> Evaluation:
        source: Any = _native.Source.of_arrays(data._examples(), names or [])
        return model.evaluate(source, task=task, **options)

    def of_partition(sets: Iterator[AnySet]) -> Evaluation | None:
        own = shipment.prepared().model
        scores = (score(own, data) for data in sets)
        first = next(scores, None)
        return first and reduce(Evaluation.merge, scores, first)

    # What is wrong with the options shows here, and not wrapped in a failure of Spark's.
    model.predict(first_example(frame), **options)
    parts: list[Evaluation] = _of_partitions(frame, of_partition)
    if len(tasks := {part.task for part in parts}) > 1:
        raise ValueError(f"the partitions' labels suggest the tasks {sorted(tasks)}; set task=")
    return reduce(Evaluation.merge, parts)


def standardize(
    data: Data, *, features: Columns = None, labels: Columns = None, with_labels: bool = False
) -> Normalizer:
    """As `Normalizer.standardize`, over all partitions."""
    return _fit((None, with_labels), data, features, labels)


def min_max(
    data: Data,
    low: float = 0,
    high: float = 1,
    *,
    features: Columns = None,
    labels: Columns = None,
    with_labels: bool = False,
) -> Normalizer:
    """As `Normalizer.min_max`, over all partitions."""
    return _fit(((low, high), with_labels), data, features, labels)


def _fit(recipe: "_native.Recipe", data: Data, features: Columns, labels: Columns) -> Normalizer:
    frame = by_role(frame_of(data), features=features, labels=labels if recipe[1] else [])
    found = _of_partitions(frame, lambda sets: summarize(recipe, sets))
    return Normalizer(_native.Normalizer.of_summaries(recipe, found))

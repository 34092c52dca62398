"""One pass over all partitions, whose counts are merged: evaluating, and fitting a normalizer."""

from collections.abc import Iterator
from functools import reduce
from typing import Any, Unpack

from .. import _native
from .._data import AnySet, with_class_names
from .._evaluation import Evaluation
from .._model import Model
from .._normalizer import Normalizer, summarize
from ..options import RunOptions, Task
from ._columns import Columns
from ._examples import partitioned
from ._files import Data
from ._workers import Shipment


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
    examples = partitioned(data, features=features, labels=labels)
    options["class_names"] = examples.class_names(
        model, with_class_names(options).get("class_names")
    )
    shipment, names = Shipment.of(model, examples.context), examples.label_names or []

    def of_partition(sets: Iterator[AnySet]) -> Evaluation | None:
        own = shipment.prepared().model
        sources: Any = (_native.Source.of_arrays(it._examples(), names) for it in sets if len(it))
        scores = (own.evaluate(source, task=task, **options) for source in sources)
        first = next(scores, None)
        return first and reduce(_merge, scores, first)

    # What is wrong with the options shows here, and not wrapped in a failure of Spark's.
    model.run(examples.first(), **options)
    parts: list[Evaluation] = [it for it in examples.of_partitions(of_partition) if it]
    return reduce(_merge, parts)


def _merge(first: Evaluation, second: Evaluation) -> Evaluation:
    try:
        return first.merge(second)
    except ValueError:
        if first.task == second.task:
            raise
    raise ValueError(f"some labels suggest {first.task}, and others {second.task}; set task=")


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
    sides = {"features": features} | ({"labels": labels} if recipe[1] else {})
    found = partitioned(data, **sides).of_partitions(lambda sets: summarize(recipe, sets))
    return Normalizer(_native.Normalizer.of_summaries(recipe, found))

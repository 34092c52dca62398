"""The scores of predictions."""

import json
import math
from collections.abc import Sequence
from typing import Any, Self, cast

from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array
from .options import Task


def _with_nans(figures: dict[str, Any]) -> dict[str, Any]:
    return {name: math.nan if value is None else value for name, value in figures.items()}


class _Figure:
    """An attribute that reads the figure of its name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, evaluation: "Evaluation | None", owner: type | None = None) -> float:
        if evaluation is None:
            return cast(float, self)
        return float(evaluation._figures().get(self.name, math.nan))


class Evaluation:
    """How well predictions match their labels, added up batch by batch. `print` gives a report.

    A figure that is undefined, or does not apply to the task, is NaN. Those of several classes or
    columns are plain means, but with two classes they are those of class 1, as in DL4J.
    """

    accuracy = _Figure()
    precision = _Figure()
    recall = _Figure()
    f1 = _Figure()
    roc_auc = _Figure()
    mse = _Figure()
    mae = _Figure()
    rmse = _Figure()
    rse = _Figure()
    r2 = _Figure()
    correlation = _Figure()

    def __init__(self, task: Task = "classification", class_names: Sequence[str] = ()) -> None:
        self._native = _native.Evaluation(task, class_names)
        self._known: dict[str, Any] | None = None

    @property
    def task(self) -> Task:
        """What the predictions mean."""
        return cast(Task, self._figures()["task"])

    @property
    def count(self) -> int:
        """The number of examples. Each step of a sequence is one, unless it is masked."""
        return int(self._figures()["examples"])

    @property
    def classes(self) -> list[dict[str, Any]]:
        """The name and the figures of each class."""
        return [dict(it) for it in self._figures().get("classes", ())]

    @property
    def columns(self) -> list[dict[str, Any]]:
        """The name and the figures of each column of a regression."""
        return [dict(it) for it in self._figures().get("columns", ())]

    @property
    def confusion(self) -> Array:
        """The counts of a classification, as `[actual, predicted]`."""
        return self._native.confusion()

    def top_n_accuracy(self, count: int) -> float:
        """How often the right class is among the `count` likeliest."""
        return self._native.top_n_accuracy(count)

    def add(self, labels: ArrayLike, predictions: ArrayLike, mask: ArrayLike | None = None) -> None:
        """Adds a batch. The labels have the shape of the predictions, or number the classes."""
        self._native.add(labels, predictions, mask)
        self._known = None

    def merge(self, other: "Evaluation") -> Self:
        """Adds the examples of another, and returns this one."""
        self._native.merge(other._native)
        self._known = None
        return self

    def __str__(self) -> str:
        return self._native.report()

    def __repr__(self) -> str:
        figure = "mse" if self.task == "regression" else "accuracy"
        return f"<nd4rs.Evaluation of {self.count} examples, {figure} {getattr(self, figure):.4g}>"

    def __getstate__(self) -> bytes:
        return self._native.to_bytes()

    def __setstate__(self, state: bytes) -> None:
        self._native, self._known = _native.Evaluation.from_bytes(state), None

    @classmethod
    def _of(cls, native: _native.Evaluation) -> Self:
        evaluation = cls()
        evaluation._native = native
        return evaluation

    def _figures(self) -> dict[str, Any]:
        self._known = self._known or json.loads(self._native.json(), object_hook=_with_nans)
        return self._known

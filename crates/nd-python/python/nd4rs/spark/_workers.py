"""Getting a model to each Python worker once, and keeping it there."""

import pickle
import uuid
import weakref
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pyspark import SparkContext, TaskContext, cloudpickle

from .. import _native
from .._model import Model

# A worker outlives its jobs, so it keeps only the last few models.
_MOST_KEPT = 4


def use_task_cores() -> None:
    """Otherwise each task of an executor would take all of its cores."""
    if task := TaskContext.get():
        _native.set_threads(max(int(task.cpus()), 1))


@dataclass
class Prepared:
    model: Model

    @cached_property
    def trainer(self) -> _native.Trainer:
        return _native.Trainer(self.model._native)


_prepared: dict[str, Prepared] = {}
_sent: "weakref.WeakKeyDictionary[Model, tuple[_native.Model, SparkContext, Shipment]]"
_sent = weakref.WeakKeyDictionary()


@dataclass
class Shipment:
    """Stands for a model in a task's closure."""

    key: str
    broadcast: Any

    @staticmethod
    def of(model: Model, context: SparkContext) -> "Shipment":
        """It is broadcast again only once it has been trained, or for another context."""
        if model not in _sent or _sent[model][:2] != (model._native, context):
            shipment = Shipment(uuid.uuid4().hex, context.broadcast(cloudpickle.dumps(model)))
            _sent[model] = model._native, context, shipment
        return _sent[model][2]

    def prepared(self) -> Prepared:
        """On a worker. Spark's own cache forgets a broadcast as soon as another job has run."""
        use_task_cores()
        found = _prepared.pop(self.key, None) or Prepared(pickle.loads(self.broadcast.value))
        _prepared[self.key] = found
        while len(_prepared) > _MOST_KEPT:
            del _prepared[next(iter(_prepared))]
        return found

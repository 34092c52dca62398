"""Training in a loop of one's own."""

from typing import Any

from numpy.typing import ArrayLike

from . import _native
from ._data import AnySet, examples_of
from ._model import Model


class Trainer:
    """Trains a copy of a DL4J model a minibatch at a time, step for step as DL4J does.

    Unlike `Model.fit` it takes the arrays as they are: normalized, and with one-hot classes.
    """

    def __init__(self, model: Model) -> None:
        self._native = _native.Trainer(model._native)

    def step(self, x: ArrayLike | AnySet, y: ArrayLike | None = None) -> float:
        """Learns from one minibatch, and returns its loss before the update."""
        return self._native.step(examples_of(x, y))

    def score(self, x: ArrayLike | AnySet, y: ArrayLike | None = None) -> float:
        """The loss of a batch. It changes nothing."""
        return self._native.score(examples_of(x, y))

    def end_epoch(self) -> None:
        """Counts an epoch, for the schedules that go by epochs."""
        self._native.end_epoch()

    def model(self) -> Model:
        """The model as it is now."""
        return Model(self._native.model())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model(),)

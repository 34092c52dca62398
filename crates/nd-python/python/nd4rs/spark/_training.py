"""Training by parameter averaging."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple, Unpack

import numpy as np
from pyspark.sql import DataFrame

from .. import _native
from .._data import AnySet
from .._model import Model, Progress, native_options
from .._normalizer import Normalizer
from ..options import Tuning
from . import _columns, _labels, _scoring
from ._columns import Columns
from ._files import Data
from ._rounds import FileRounds, FrameRounds
from ._workers import Shipment


class _Result(NamedTuple):
    """The mean over some workers, each weighted by its examples."""

    state: "_native.State"
    examples: int
    loss: float

    def merge(self, other: "_Result") -> "_Result":
        examples = self.examples + other.examples
        own, theirs = np.float64(self.examples / examples), np.float64(other.examples / examples)
        vector = self.state[0] * own + other.state[0] * theirs
        state = vector, max(self.state[1], other.state[1]), self.state[2]
        return _Result(state, examples, float(self.loss * own + other.loss * theirs))


def _average(minibatches: Any, shipment: Shipment, state: "_native.State") -> _Result:
    """One round, with a worker for each partition of the RDD of `minibatches`."""
    start = minibatches.context.broadcast(state)

    def train(worker: int, batches: "Iterator[_native.Examples]") -> Iterator[_Result]:
        trainer, examples, total = shipment.prepared().trainer, 0, 0.0
        trainer.set_state(start.value, worker)
        for batch in batches:
            count = len(batch[0][0])
            examples, total = examples + count, total + count * trainer.step(batch)
        if examples:
            # This finds weights that are not finite, and sets a one-class output's threshold.
            trainer.end_epoch()
            yield _Result((*trainer.state()[:2], start.value[2]), examples, total / examples)

    try:
        result: _Result = minibatches.mapPartitionsWithIndex(train).treeReduce(_Result.merge)
    finally:
        start.destroy()
    return result


def fit(
    model: Model,
    data: Data,
    *,
    features: Columns = None,
    labels: Columns = None,
    epochs: int = 1,
    batch_size: int | None = None,
    averaging_frequency: int = 100,
    workers: int | None = None,
    normalize: bool | None = None,
    normalizer: Normalizer | None = None,
    standardize: bool = False,
    class_names: Sequence[str] | None = None,
    seed: int = 0,
    on_epoch: Callable[[Progress], object] | None = None,
    **tuning: Unpack[Tuning],
) -> list[Progress]:
    """Trains this DL4J model as dl4j-spark's `ParameterAveragingTrainingMaster` does.

    In each round, each of the `workers` trains on `averaging_frequency` minibatches. Their
    parameters and updater states are then averaged. By default there is a worker for each core.

    Each file of a folder is one minibatch, and they keep their order. The rows of a DataFrame are
    shuffled by the `seed`, and cached as minibatches of `batch_size`, or else 32. The other options
    mean what they do for `Model.fit`. To score or save the model on the way, use `on_epoch`.
    """
    if min(it for it in (workers, averaging_frequency, batch_size) if it is not None) < 1:
        raise ValueError("workers, averaging_frequency and batch_size are at least 1")
    rounds: FrameRounds | FileRounds
    if isinstance(data, DataFrame):
        frame = _columns.by_role(data, features=features, labels=labels)
        _columns.check_inputs(model, frame.columns)
        rounds = FrameRounds(frame, batch_size or 32, seed)
        names = _labels.class_names(frame, model, class_names)
    elif features is None and labels is None:
        rounds = FileRounds(data)
        names = list(class_names or model.class_names or rounds.label_names or ())
    else:
        raise ValueError("to choose the columns of a folder, pass what nd4rs.spark.read gives")
    if standardize:
        if normalize is not None or normalizer:
            raise ValueError("standardize takes neither normalize nor a normalizer")
        if model.normalizer and any("label" in name for name in model.normalizer.statistics):
            raise ValueError("its normalizer scales the labels too, so keep it with normalize=True")
        normalizer = _scoring.standardize(data, features=features)

    is_changed = normalizer or tuning or names != (model.class_names or [])
    start = (
        model.edited(normalizer=normalizer, class_names=names, **tuning) if is_changed else model
    )
    trainer, shipment = _native.Trainer(start._native), Shipment.of(start, rounds.context)
    options = {"normalize": normalize, "normalizer": normalizer, "class_names": names}
    label_names = rounds.label_names or []

    def prepare(examples: AnySet, own: Model | None = None) -> "list[_native.Examples]":
        source = _native.Source.of_arrays(examples._examples(), label_names)
        native, size = (own or shipment.prepared().model)._native, batch_size or len(examples)
        return native.minibatches(source, batch_size=size, **native_options(options))

    # What is wrong with the options shows here, and not wrapped in a failure of Spark's.
    trainer.score(prepare(rounds.first, start)[0])
    rounds.start(workers or rounds.context.defaultParallelism, averaging_frequency, prepare)
    history, last_epoch = list[Progress](), trainer.state()[2] + epochs
    with closing(rounds):
        for _ in range(epochs):
            examples, total = 0, 0.0
            for minibatches in rounds:
                result = _average(minibatches, shipment, trainer.state())
                trainer.set_state(result.state, 0)
                examples, total = examples + result.examples, total + result.examples * result.loss
            trainer.end_epoch()
            model._replace(trainer.model())
            _, iterations, epoch = trainer.state()
            history.append(Progress(epoch, last_epoch, iterations, examples, total / examples))
            if on_epoch:
                on_epoch(history[-1])
    return history

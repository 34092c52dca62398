"""Training by parameter averaging."""

from collections.abc import Callable
from typing import Unpack

from .. import _native
from .._data import AnySet, with_class_names
from .._model import Model, Progress, native_options
from .._normalizer import Normalizer
from ..options import ClassNames, Tuning
from . import _rounds, _scoring
from ._averaging import average, check_heap
from ._columns import Columns
from ._examples import Files, partitioned
from ._files import Data
from ._workers import Shipment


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
    class_names: ClassNames | None = None,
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
    source = partitioned(data, features=features, labels=labels)
    given = with_class_names({"class_names": class_names})["class_names"]
    names, workers = (
        source.class_names(model, given),
        workers or source.context.defaultParallelism,
    )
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
    trainer, shipment = _native.Trainer(start._native), Shipment.of(start, source.context)
    options = {"normalize": normalize, "normalizer": normalizer, "class_names": names}
    label_names = source.label_names or []

    def prepare(examples: AnySet, own: Model | None = None) -> "list[_native.Examples]":
        source = _native.Source.of_arrays(examples._examples(), label_names)
        native, size = (own or shipment.prepared().model)._native, batch_size or len(examples)
        return native.minibatches(source, batch_size=size, **native_options(options))

    # What is wrong with the options shows here, and not wrapped in a failure of Spark's.
    trainer.score(prepare(source.first(), start)[0])
    vector, _, done = trainer.state()
    check_heap(source.context, vector)
    if isinstance(source, Files):
        plan = _rounds.of_files(source, workers, averaging_frequency, prepare)
    else:
        plan = _rounds.of_rows(
            source, workers, averaging_frequency, prepare, batch_size or 32, seed
        )
    history = list[Progress]()
    with plan as rounds:
        for epoch in range(done, done + epochs):
            examples, total = 0, 0.0
            for minibatches in rounds():
                mean = average(minibatches, shipment, trainer.state())
                trainer.set_state((mean.values, mean.iterations, epoch), 0)
                examples, total = examples + mean.examples, total + mean.examples * mean.loss
            trainer.end_epoch()
            model._replace(trainer.model())
            history.append(
                Progress(epoch + 1, done + epochs, mean.iterations, examples, total / examples)
            )
            if on_epoch:
                on_epoch(history[-1])
    return history

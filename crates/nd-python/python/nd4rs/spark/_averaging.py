"""One round of parameter averaging."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .. import _native
from .._arrays import Array
from ._workers import Shipment

# The state goes through the driver's JVM on its way out and on its way back.
_HEAP_PER_BYTE = 6


class Share(NamedTuple):
    """One slice of the state of a worker, or of the mean of several."""

    worker: int
    values: Array
    iterations: int
    examples: int
    loss: float


def check_heap(context: Any, state: Array) -> None:
    """A driver that runs out of memory while it takes results waits for ever."""
    if context._jvm.Runtime.getRuntime().maxMemory() < (need := _HEAP_PER_BYTE * state.nbytes):
        raise MemoryError(f"for this model, set spark.driver.memory to {(need >> 30) + 2}g or more")


def _mean(shares: Iterable[Share]) -> Share:
    """Each is weighted by its examples. Their order is fixed, so that the bits repeat."""
    shares = sorted(shares, key=lambda it: it.worker)
    examples, total = sum(it.examples for it in shares), np.zeros(len(shares[0].values))
    for share in shares:
        total += share.values * np.float64(share.examples / examples)
    loss = sum(it.loss * it.examples for it in shares) / examples
    iterations = max(it.iterations for it in shares)
    return Share(0, total.astype(shares[0].values.dtype), iterations, examples, loss)


def average(minibatches: Any, shipment: Shipment, state: "_native.State") -> Share:
    """Has each partition of an RDD train from `state`, and gives the mean of what they reach.

    Each worker averages one slice, so the driver gets one state however many workers there are.
    """
    start, slices = minibatches.context.broadcast(state), minibatches.getNumPartitions()

    def train(worker: int, batches: "Iterator[_native.Examples]") -> Iterator[tuple[int, Share]]:
        trainer, examples, total = shipment.prepared().trainer, 0, 0.0
        trainer.set_state(start.value, worker)
        for batch in batches:
            count = len(batch[0][0])
            examples, total = examples + count, total + count * trainer.step(batch)
        if examples:
            # This finds weights that are not finite, and sets a one-class output's threshold.
            trainer.end_epoch()
            vector, iterations, _ = trainer.state()
            for number, values in enumerate(np.array_split(vector, slices)):
                yield number, Share(worker, values, iterations, examples, total / examples)

    def of_slice(pairs: Iterator[tuple[int, Share]]) -> list[Share]:
        return [_mean(share for _, share in pairs)]

    try:
        shares = minibatches.mapPartitionsWithIndex(train).partitionBy(slices, int)
        means: list[Share] = shares.mapPartitions(of_slice).collect()
    finally:
        start.destroy()
    return means[0]._replace(values=np.concatenate([it.values for it in means]))

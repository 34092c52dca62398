"""Data-parallel training over MPI, in which the ranks share encoded updates at every step.

Each rank runs the same script: `mpiexec -n 4 python -m mpi4py train.py`. It needs the extra `mpi`.
"""

from collections.abc import Sequence
from typing import Any, TypeVar, Unpack, cast

import numpy as np
from mpi4py import MPI

from . import _native
from ._arrays import Array
from ._model import Labelled, Labels, Model, Progress, Validation
from .options import FitOptions

__all__ = ["fit", "share"]

Items = TypeVar("Items", bound=Sequence[Any] | Array)


def share(items: Items, comm: MPI.Intracomm = MPI.COMM_WORLD) -> Items:
    """This rank's part of an array or a list: with four ranks, every fourth item."""
    if isinstance(items, str):
        raise TypeError("share takes an array or a list of files, not one path")
    return cast(Items, items[comm.rank :: comm.size])


class _AllGather:
    """Gives the bytes of every rank. It is all that the trainer asks of MPI."""

    def __init__(self, comm: MPI.Intracomm) -> None:
        self.comm, self.was_called = comm, False

    def __call__(self, message: bytes) -> list[bytes]:
        self.was_called = True
        lengths = np.empty(self.comm.size, np.int64)
        self.comm.Allgather(np.array([len(message)], np.int64), lengths)
        gathered = np.empty(lengths.sum(), np.uint8)
        self.comm.Allgatherv([message, MPI.BYTE], [gathered, lengths.tolist(), MPI.BYTE])
        return [part.tobytes() for part in np.split(gathered, lengths.cumsum()[:-1])]


def fit(
    model: Model,
    x: Labelled,
    y: Labels = None,
    *,
    validation: Validation = None,
    threshold: float | None = 1e-4,
    sparsity: tuple[float, float] = (1e-4, 1e-2),
    comm: MPI.Intracomm = MPI.COMM_WORLD,
    **options: Unpack[FitOptions],
) -> list[Progress]:
    """As `Model.fit`, for all ranks together. Each passes its own `share` of the examples,
    which must not be empty.

    All start from the model of rank 0, and end with the same bits. The `threshold` adapts until
    the share of the parameters that a step sends is within `sparsity`. With `None`, the updates
    are sent whole. If one rank raises an exception, all do.
    """
    gather, first = _AllGather(comm), None
    try:
        try:
            first = model.__getstate__() if comm.rank == 0 else None
        finally:
            first = comm.bcast(first)
        if first is None:
            raise RuntimeError("rank 0 has no model")
        # The ranks may have different GPUs.
        device, precision = model._native.placement()
        model.__setstate__(
            (first[0], first[1] | {"device": device, "precision": precision}, first[2])
        )
        sharing = (comm.rank, gather), threshold, tuple(sparsity)
        return model._fit(x, y, validation, {**options, "sharing": sharing})
    except Exception as error:
        if not gather.was_called:
            _native.abandon((comm.rank, gather), str(error))
        raise

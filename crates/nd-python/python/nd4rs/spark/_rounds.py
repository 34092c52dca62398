"""The minibatches that each worker trains on between two averagings."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from pyspark.sql import Window
from pyspark.sql import functions as sql

from .. import _native
from .._data import AnySet
from . import _columns
from ._arrow import rebatched
from ._examples import Files, Rows
from ._folder import blaming

Prepare = Callable[[AnySet], "list[_native.Examples]"]
"""On a worker, gives examples the form in which the trainer takes them."""
Rounds = Callable[[], Iterator[Any]]
"""Gives the rounds of one epoch. Each is an RDD with a partition for each worker."""


@contextmanager
def of_files(files: Files, workers: int, frequency: int, prepare: Prepare) -> Iterator[Rounds]:
    """Each file is a minibatch, which a worker reads when its round comes."""
    folder, names, paths = files.folder, files.label_names, [file.path for file in files.files]

    def load(path: str) -> "list[_native.Examples]":
        arrays = folder.load_alike(path, names)
        with blaming(path):
            return prepare(_columns.data_set(arrays))

    def rounds() -> Iterator[Any]:
        for first in range(0, len(paths), workers * frequency):
            own = paths[first : first + workers * frequency]
            shares = [own[worker::workers] for worker in range(workers)]
            yield files.context.parallelize(shares, workers).flatMap(list).flatMap(load)

    yield rounds


@contextmanager
def of_rows(
    rows: Rows, workers: int, frequency: int, prepare: Prepare, size: int, seed: int
) -> Iterator[Rounds]:
    """The rows are shuffled once, and each minibatch is cached with the number of its round."""

    def cut(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for number, batch in enumerate(rebatched(batches, size)):
            content = pickle.dumps(prepare(_columns.merged(batch)))
            yield pa.record_batch({"round": [number // frequency], "content": [content]})

    def rounds() -> Iterator[Any]:
        for number in range(count):
            own = cached.where(sql.col("round") == number).rdd
            yield own.flatMap(lambda row: pickle.loads(row.content))

    # The order depends only on the rows, so a partition that is computed again is the same.
    # Equal rows are numbered, or they would all land in one minibatch.
    frame = rows.frame.withColumn("key", sql.xxhash64(sql.lit(seed), *rows.frame.columns))
    copy = sql.row_number().over(Window.partitionBy("key").orderBy("key"))
    frame = frame.withColumn("key", sql.xxhash64("key", copy))
    frame = frame.repartition(workers, "key").sortWithinPartitions("key").drop("key")
    cached = frame.mapInArrow(cut, "round long, content binary").persist()
    try:
        count = cached.agg(sql.max("round")).collect()[0][0] + 1
        yield rounds
    finally:
        cached.unpersist()

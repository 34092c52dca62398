"""The minibatches that each worker trains on between two averagings."""

import pickle
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as sql

from .. import _native
from .._data import AnySet
from ..options import Path
from . import _columns
from ._arrow import rebatched
from ._folder import Folder, absolute, blaming
from ._labels import label_names
from ._session import session

Prepare = Callable[[AnySet], "list[_native.Examples]"]
"""On a worker, gives examples the form in which the trainer takes them."""


class FileRounds:
    """Each file is a minibatch, which a worker reads when its round comes."""

    def __init__(self, path: Path) -> None:
        self.folder = Folder(absolute(path))
        self.paths = [file.path for file in self.folder.some_files()]
        arrays, self.label_names = self.folder.load(self.paths[0])
        self.first = _columns.data_set(arrays)
        self.context = session().sparkContext

    def start(self, workers: int, frequency: int, prepare: Prepare) -> None:
        self.workers, self.size, self.prepare = workers, workers * frequency, prepare

    def __iter__(self) -> Iterator[Any]:
        folder, names, prepare = self.folder, self.label_names, self.prepare

        def load(path: str) -> "list[_native.Examples]":
            arrays = folder.load_alike(path, names)
            with blaming(path):
                return prepare(_columns.data_set(arrays))

        for first in range(0, len(self.paths), self.size):
            paths = self.paths[first : first + self.size]
            shares = [paths[worker :: self.workers] for worker in range(self.workers)]
            yield self.context.parallelize(shares, self.workers).flatMap(list).flatMap(load)

    def close(self) -> None:
        pass


class FrameRounds:
    """The rows are shuffled once, and each minibatch is cached with the number of its round."""

    def __init__(self, frame: DataFrame, batch_size: int, seed: int) -> None:
        self.frame, self.batch_size, self.seed = frame, batch_size, seed
        self.label_names = label_names(frame.schema)
        self.first = _columns.first_example(frame)
        self.context = frame.sparkSession.sparkContext

    def start(self, workers: int, frequency: int, prepare: Prepare) -> None:
        size = self.batch_size

        def cut(rows: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for number, batch in enumerate(rebatched(rows, size)):
                content = pickle.dumps(prepare(_columns.merged(batch)))
                yield pa.record_batch({"round": [number // frequency], "content": [content]})

        # The order depends only on the rows, so a partition that is computed again is the same.
        # Equal rows are numbered, or they would all land in one minibatch.
        frame = self.frame.withColumn("key", sql.xxhash64(sql.lit(self.seed), *self.frame.columns))
        copy = sql.row_number().over(Window.partitionBy("key").orderBy("key"))
        frame = frame.withColumn("key", sql.xxhash64("key", copy))
        frame = frame.repartition(workers, "key").sortWithinPartitions("key").drop("key")
        self.cached = frame.mapInArrow(cut, "round long, content binary").persist()

    def __iter__(self) -> Iterator[Any]:
        for number in range(self.cached.agg(sql.max("round")).collect()[0][0] + 1):
            rows = self.cached.where(sql.col("round") == number).rdd
            yield rows.flatMap(lambda row: pickle.loads(row.content))

    def close(self) -> None:
        self.cached.unpersist()

"""Examples in partitions: the rows of a DataFrame, or files that never pass through the JVM."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame

from .._data import AnySet
from .._model import Model
from ..options import Path
from . import _columns, _labels
from ._columns import Columns
from ._files import Data, frame_of
from ._folder import Folder
from ._session import session
from ._workers import use_task_cores

Visit = Callable[[Iterator[AnySet]], Any]


class Rows:
    """The columns of a DataFrame, under the names of their roles."""

    def __init__(self, frame: DataFrame) -> None:
        self.frame, self.context = frame, frame.sparkSession.sparkContext
        self.label_names = _labels.label_names(frame.schema)

    def first(self) -> AnySet:
        return _columns.first_example(self.frame)

    def class_names(self, model: Model, given: Sequence[str] | None) -> list[str]:
        _columns.check_inputs(model, self.frame.columns)
        return _labels.class_names(self.frame, model, given)

    def of_partitions(self, visit: Visit) -> list[Any]:
        """What `visit` makes of each partition, in their order."""

        def run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            use_task_cores()
            result = visit(data for batch in batches for data in _columns.data_sets(batch))
            yield pa.record_batch({"result": [pickle.dumps(result)]})

        return [pickle.loads(it[0]) for it in self.frame.mapInArrow(run, "result binary").collect()]


class Files:
    """The data sets in a folder."""

    def __init__(self, path: Path) -> None:
        self.folder = Folder(path)
        self.files = self.folder.some_files()
        self.arrays, self.label_names = self.folder.load(self.files[0].path)
        self.context = session().sparkContext

    def first(self) -> AnySet:
        return _columns.data_set(self.arrays)

    def class_names(self, model: Model, given: Sequence[str] | None) -> list[str]:
        return list(given or model.class_names or self.label_names or ())

    def partitions(self) -> Any:
        """An RDD whose partitions each have one list of paths."""
        groups = Folder.groups(self.files, self.context.defaultParallelism)
        return self.context.parallelize(groups, len(groups))

    def of_partitions(self, visit: Visit) -> list[Any]:
        """What `visit` makes of each partition, in their order."""
        folder, names = self.folder, self.label_names

        def run(paths: list[str]) -> Any:
            use_task_cores()
            return visit(_columns.data_set(folder.load_alike(path, names)) for path in paths)

        return list(self.partitions().map(run).collect())


def partitioned(data: Data, **sides: Columns) -> Rows | Files:
    """The columns that are chosen for `features`, and for `labels` if they are wanted."""
    if isinstance(data, DataFrame) or any(columns is not None for columns in sides.values()):
        return Rows(_columns.by_role(frame_of(data), **sides))
    return Files(data)

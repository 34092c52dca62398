"""Spark's data source for folders of data sets."""

import io
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import datasource
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_schema
from pyspark.sql.types import StructType

from .._arrays import Array
from .._data import DataSet
from ._arrow import rebatched, to_column, type_of
from ._columns import ROLE, mask_of, merged
from ._folder import Folder, blaming
from ._labels import label_names
from ._workers import use_task_cores

_EXPORTED = re.compile(r"(dataset|mds)_[^/]*\.bin")


class DataSets(datasource.DataSource):
    """The format "nd4j": a folder with one minibatch in each file, as dl4j-spark exports them.

    Reading takes the option `partitions`, and writing takes `batch_size`.
    """

    @classmethod
    def name(cls) -> str:
        return "nd4j"

    def schema(self) -> StructType:
        folder = self._folder()
        return schema_of(*folder.load(folder.some_files()[0].path))

    def reader(self, schema: StructType) -> datasource.DataSourceReader:
        names, fewest = label_names(self.schema()), _count(self.options, "partitions", 1)
        return Reader(self._folder(), schema, names, fewest)

    def writer(self, schema: StructType, overwrite: bool) -> datasource.DataSourceArrowWriter:
        return _Writer(self._folder(), schema, _count(self.options, "batch_size", 32), overwrite)

    def _folder(self) -> Folder:
        if "path" not in self.options:
            raise ValueError("the format nd4j takes one path")
        return Folder(self.options["path"])


def schema_of(arrays: Mapping[str, Array], names: list[str] | None) -> StructType:
    """That of a folder whose first file has these arrays and label names."""
    kinds = {name: type_of(array.dtype, array.ndim) for name, array in arrays.items()}
    for name, array in arrays.items():
        # ND4J gives a batch a mask only if its sequences differ in length.
        if array.ndim == 3 and "_mask" not in name:
            kinds.setdefault(mask_of(name), type_of(np.dtype(np.float32), 2))
    schema = StructType()
    for name, kind in kinds.items():
        metadata = {"label_names": names} if names and name == "labels" else None
        schema.add(name, from_arrow_type(kind), metadata=metadata)
    return schema


def _saved_form(schema: StructType) -> dict[str, object]:
    """What the files of one folder must have in common."""
    kinds = {it.name: it.dataType.simpleString() for it in schema if "_mask" not in it.name}
    form = {name: kind if "<" in kind else f"array<{kind}>" for name, kind in kinds.items()}
    return {**form, "label names": label_names(schema) if "labels" in form else None}


def _count(options: Mapping[str, str], name: str, default: int) -> int:
    if (count := int(options.get(name, default))) < 1:
        raise ValueError(f"{name} is at least 1, not {count}")
    return count


class Reader(datasource.DataSourceReader):
    def __init__(
        self, folder: Folder, schema: StructType, names: list[str] | None, fewest: int
    ) -> None:
        self.folder, self.fewest = folder, fewest
        self.schema, self.label_names = to_arrow_schema(schema), names

    def partitions(self) -> Sequence[datasource.InputPartition]:
        groups = Folder.groups(self.folder.some_files(), self.fewest)
        return [datasource.InputPartition(paths) for paths in groups]

    def read(self, partition: datasource.InputPartition) -> Iterator[pa.RecordBatch]:
        use_task_cores()
        for path in partition.value:
            arrays = self.folder.load_alike(path, self.label_names)
            columns, rows = [], len(next(iter(arrays.values())))
            for field in self.schema:
                with blaming(f"{path}: {field.name}"):
                    own = arrays.pop(field.name, None)
                    columns.append(
                        pa.nulls(rows, field.type) if own is None else to_column(own, field.type)
                    )
            if arrays:
                raise ValueError(
                    f"{path}: has {list(arrays)} too, so read with a schema that has those"
                )
            yield pa.record_batch(columns, schema=self.schema)


@dataclass
class _Written(datasource.WriterCommitMessage):
    paths: list[str]


class _Writer(datasource.DataSourceArrowWriter):
    """Each attempt at a task writes to a hidden folder, and only a whole job's files leave it."""

    def __init__(self, folder: Folder, schema: StructType, size: int, overwrite: bool) -> None:
        others = [name for name in schema.names if not ROLE.fullmatch(name)]
        if others or not {"features", "features_0"} & set(schema.names):
            raise ValueError(
                "a data set has the columns features, labels, features_mask and labels_mask, "
                f"not {others or schema.names}; nd4rs.spark.write chooses among any others"
            )
        self.folder, self.size, self.label_names = folder, size, label_names(schema)
        # It starts with a letter, so that the files sort by their partitions.
        self.job = f"j{uuid.uuid4().hex[:12]}"
        self.staging = f"{folder.root}/.{self.job}"
        existing = [file.path for file in folder.files()]
        if existing and not overwrite:
            new, old = _saved_form(schema), _saved_form(schema_of(*folder.load(existing[0])))
            if new != old:
                raise ValueError(
                    f"{folder.root}: has data sets of {old}, so {new} cannot join them"
                )
        self.replaced = existing if overwrite else []
        for path in self.replaced:
            if not _EXPORTED.fullmatch(path.removeprefix(f"{folder.root}/")):
                raise FileExistsError(f"{path}: is no exported data set, so it is not overwritten")

    def write(self, iterator: Iterator[pa.RecordBatch]) -> _Written:
        use_task_cores()
        task: Any = TaskContext.get()
        attempt, paths = f"{self.staging}/{uuid.uuid4().hex}", list[str]()
        self.folder.system.create_dir(attempt)
        for number, batch in enumerate(rebatched(iterator, self.size)):
            data, content = merged(batch), io.BytesIO()
            if isinstance(data, DataSet):
                data.label_names = self.label_names
            data.save(content)
            kind = "dataset" if isinstance(data, DataSet) else "mds"
            paths.append(f"{attempt}/{kind}_{task.partitionId()}{self.job}_{number}.bin")
            with self.folder.system.open_output_stream(paths[-1]) as stream:
                stream.write(content.getbuffer())
        return _Written(paths)

    def commit(self, messages: list[Any]) -> None:
        for path in (path for message in messages for path in message.paths):
            self.folder.system.move(path, f"{self.folder.root}/{path.rpartition('/')[2]}")
        self._sweep()
        # The old files go last, so that a failure loses nothing.
        for path in self.replaced:
            self.folder.system.delete_file(path)

    def abort(self, messages: list[Any]) -> None:
        files = self.folder.files()
        # A commit that failed on the way is undone, unless it has begun to delete.
        if set(self.replaced) <= {file.path for file in files}:
            for file in files:
                if self.job in file.base_name:
                    self.folder.system.delete_file(file.path)
        self._sweep()

    def _sweep(self) -> None:
        self.folder.system.create_dir(self.staging)
        self.folder.system.delete_dir(self.staging)

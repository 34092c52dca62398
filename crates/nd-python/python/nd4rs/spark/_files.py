"""Reading and writing folders of data sets."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from .._errors import notify
from ..options import Path
from . import _columns, _labels
from ._columns import Columns
from ._folder import Folder, absolute
from ._session import registered, session

Data: TypeAlias = DataFrame | Path
"""A DataFrame, or a folder of data sets."""


def read(
    path: Path,
    *others: Path,
    schema: StructType | str | None = None,
    partitions: int | None = None,
    spark: SparkSession | None = None,
) -> DataFrame:
    """The examples in folders of `DataSet`s or `MultiDataSet`s, which may be URIs like s3://.

    The columns are features, labels and their masks, with a number for each of several inputs.
    The labels of the `others` are put in the first folder's order of classes.
    """
    # From within Spark, this error would come wrapped in one of its own.
    Folder(path).some_files()
    spark = registered(spark) if spark else session()
    reader = spark.read.format("nd4j")
    reader = reader.option("partitions", partitions or spark.sparkContext.defaultParallelism)
    frame = (reader.schema(schema) if schema else reader).load(absolute(path))
    names = _labels.label_names(frame.schema)
    for other in others:
        more = read(other, schema=schema, partitions=partitions, spark=spark)
        if bool(_labels.label_names(more.schema)) != bool(names):
            raise ValueError(f"only one of {path} and {other} names its labels")
        frame = frame.unionByName(_labels.one_hot(more, None, names))
    return frame


def frame_of(data: Data) -> DataFrame:
    return data if isinstance(data, DataFrame) else read(data)


def write(
    frame: DataFrame,
    path: Path,
    *,
    features: Columns = None,
    labels: Columns = None,
    classes: int | None = None,
    class_names: Sequence[str] | None = None,
    batch_size: int = 32,
    mode: Literal["error", "append", "overwrite"] = "error",
) -> None:
    """Saves a minibatch in each file, as dl4j-spark exports them. A job that fails leaves no file.

    Labels that are strings become one-hot rows, in sorted order or that of `class_names`. Numbers
    do if there are `classes`. What is appended takes the order that the folder has.
    """
    if mode not in ("error", "append", "overwrite"):
        raise ValueError(f'mode is "error", "append" or "overwrite", not {mode!r}')
    folder = Folder(path)
    existing = folder.files()
    if existing and mode == "error":
        raise FileExistsError(f'{path}: is not empty; add mode="append" or mode="overwrite"')
    if existing and mode == "append":
        class_names = class_names or folder.load(existing[0].path)[1]
    has_labels = labels is not None or any(it in frame.columns for it in ("labels", "labels_0"))
    chosen = _columns.by_role(frame, features=features, labels=labels if has_labels else [])
    left = (
        set(frame.columns) - set(chosen.columns) - {features if isinstance(features, str) else ""}
    )
    if left and labels is None:
        notify(f"the columns {sorted(left)} are not written; labels= chooses the labels")
    chosen = _labels.one_hot(chosen, classes, class_names)
    registered(frame.sparkSession)
    writer = chosen.write.format("nd4j").option("batch_size", batch_size)
    writer.mode("overwrite" if mode == "overwrite" else "append").save(absolute(path))

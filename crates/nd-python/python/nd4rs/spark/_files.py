"""Reading and writing folders of data sets."""

from collections.abc import Sequence
from typing import Literal

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import StringType

from .._errors import notify
from ..options import Path
from . import _columns
from ._columns import Columns
from ._folder import Folder, absolute
from ._session import registered, session

Data = DataFrame | Path
"""A DataFrame, or a folder of data sets."""


def read(
    path: Path, *, spark: SparkSession | None = None, partitions: int | None = None
) -> DataFrame:
    """The examples in a folder of `DataSet`s or `MultiDataSet`s, which may be a URI like s3://.

    The columns are features, labels and their masks, with a number for each of several inputs.
    """
    # From within Spark, this error would come wrapped in one of its own.
    Folder(absolute(path)).some_files()
    spark = registered(spark) if spark else session()
    partitions = partitions or spark.sparkContext.defaultParallelism
    return spark.read.format("nd4j").option("partitions", partitions).load(absolute(path))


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
    do if there are `classes`.
    """
    if mode not in ("error", "append", "overwrite"):
        raise ValueError(f'mode is "error", "append" or "overwrite", not {mode!r}')
    if mode == "error" and Folder(absolute(path)).files():
        raise FileExistsError(f'{path}: is not empty; add mode="append" or mode="overwrite"')
    has_labels = labels is not None or any(it in frame.columns for it in ("labels", "labels_0"))
    chosen = _columns.by_role(frame, features=features, labels=labels if has_labels else [])
    if features is None and labels is None and (left := set(frame.columns) - set(chosen.columns)):
        notify(f"a data set has no place for the columns {sorted(left)}")
    if "labels" in chosen.columns:
        chosen = _one_hot(chosen, classes, _columns.class_names(chosen, None, class_names))
    registered(frame.sparkSession)
    writer = chosen.write.format("nd4j").option("batch_size", batch_size)
    writer.mode("overwrite" if mode == "overwrite" else "append").save(absolute(path))


def _one_hot(frame: DataFrame, classes: int | None, names: list[str]) -> DataFrame:
    label, kind = sql.col("labels"), frame.schema["labels"].dataType
    if kind == StringType() or classes or (names and kind.typeName() != "array"):
        every = sql.lit(names if kind == StringType() else list(range(classes or len(names))))
        row = sql.transform(every, lambda it: (it == label).cast("float"))
        stray = sql.format_string("the label %s is none of the classes", label.cast("string"))
        label = sql.when(sql.array_contains(every, label), row).otherwise(sql.raise_error(stray))
    return frame.withColumn("labels", label).withMetadata("labels", {"label_names": names or None})

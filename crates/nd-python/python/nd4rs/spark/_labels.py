"""The names and the order of the classes, which all partitions and files must agree on."""

from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import ArrayType, BooleanType, StringType, StructField, StructType

from .._model import Model


def _names_of(field: StructField) -> list[str] | None:
    return (field.metadata or {}).get("label_names")


def _only(schema: StructType) -> StructField | None:
    """The column of labels, if there is just one. The others must need no names."""
    fields = [it for it in schema if it.name.startswith("labels") and "_mask" not in it.name]
    if len(fields) > 1 and any(_names_of(it) or it.dataType == StringType() for it in fields):
        raise ValueError("with several outputs, classes are numbers or one-hot rows without names")
    return fields[0] if len(fields) == 1 else None


def label_names(schema: StructType) -> list[str] | None:
    """Those that the data sets were saved with."""
    field = _only(schema)
    return _names_of(field) if field else None


def class_names(frame: DataFrame, model: Model | None, given: Sequence[str] | None) -> list[str]:
    """The order of the classes. It is empty if they have no names."""
    names, field = given or (model and model.class_names), _only(frame.schema)
    if field and not names:
        names = _names_of(field)
    if field and not names and field.dataType == StringType():
        found = frame.select(field.name).dropna().distinct().collect()
        # As DL4J sorts them.
        names = sorted((row[0] for row in found), key=lambda name: name.encode("utf-16-be"))
    return list(names or ())


def one_hot(frame: DataFrame, classes: int | None, given: Sequence[str] | None) -> DataFrame:
    """Makes classes one-hot, in the order of any names. Other labels stay as they are."""
    names, field = class_names(frame, None, given), _only(frame.schema)
    if classes and names and classes != len(names):
        raise ValueError(f"there are {classes} classes, but the names {names}; set class_names=")
    if not field:
        if classes or names:
            raise ValueError("classes need one column of labels; choose it with labels=")
        return frame
    label, own = sql.col(field.name), _names_of(field)
    if own and own != names:
        if sorted(own) != sorted(names):
            raise ValueError(f"the labels are named {own}, which does not match {names}")
        stray = sql.raise_error(sql.lit(f"the labels are no one-hot rows of {own}"))
        turned = sql.array([label[own.index(name)] for name in names])
        label = sql.when(sql.size(label) == len(own), turned).otherwise(stray)
    elif not isinstance(field.dataType, ArrayType) and (classes or names):
        is_named = field.dataType == StringType()
        every = sql.lit(names if is_named else list(range(classes or len(names))))
        value = label.cast("int") if field.dataType == BooleanType() else label
        row = sql.transform(every, lambda it: (it == value).cast("float"))
        text = sql.format_string("the label %s is none of the classes", label.cast("string"))
        label = sql.when(sql.array_contains(every, value), row).otherwise(sql.raise_error(text))
    frame = frame.withColumn(field.name, label)
    return frame.withMetadata(field.name, {"label_names": names} if names else {})

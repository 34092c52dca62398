"""Data sets in memory, and sources of examples in files."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, plain
from ._files import Input, Output, opened, write
from .options import Path, ReadOptions, SourceOptions, WriteOptions


def _optional(values: ArrayLike | None) -> Array | None:
    return None if values is None else plain(values)


@dataclass(eq=False)
class DataSet:
    """ND4J's `DataSet`. Each array has the examples along axis 0, and a mask is 0 for padding."""

    features: Array
    labels: Array | None = None
    features_mask: Array | None = None
    labels_mask: Array | None = None
    label_names: list[str] | None = None

    def __post_init__(self) -> None:
        self.features, self.labels = plain(self.features), _optional(self.labels)
        self.features_mask = _optional(self.features_mask)
        self.labels_mask = _optional(self.labels_mask)

    @classmethod
    def load(cls, file: Input, **options: Unpack[ReadOptions]) -> Self:
        """Reads what `DataSet.save` wrote, or an archive with arrays of these names."""
        entries: dict[str, Any] = dict(_native.load_data_set(opened(file), **options))
        if "features" not in entries:
            raise ValueError("the data set has no features; load_all gives its other arrays")
        names = entries.pop("label_names", None)
        return cls(**entries, label_names=None if names is None else names.ravel().tolist())

    @classmethod
    def merge(cls, parts: Iterable["DataSet"]) -> Self:
        """Joins data sets. Shorter sequences are padded, and get a mask."""
        parts = list(parts)
        merged = _native.merge([part._examples() for part in parts])
        names = parts[0].label_names
        return cls._of(merged, names if all(it.label_names == names for it in parts) else None)

    def save(self, file: Output, **options: Unpack[WriteOptions]) -> None:
        """Writes a file for ND4J's `DataSet.load`, or an archive if the extension is one's."""
        named = [(name, it) for name, it in vars(self).items() if it is not None]
        write(file, lambda path: _native.save(path, named, True, **options))

    def __len__(self) -> int:
        return len(self.features)

    def _examples(self) -> "_native.Examples":
        if self.labels is None:
            return [self.features], [], [self.features_mask], []
        return [self.features], [self.labels], [self.features_mask], [self.labels_mask]

    @classmethod
    def _of(cls, examples: "_native.Examples", names: list[str] | None = None) -> Self:
        firsts = (next(iter(arrays), None) for arrays in examples[1:])
        return cls(examples[0][0], next(firsts), next(firsts), next(firsts), names)


@dataclass(eq=False)
class MultiDataSet:
    """ND4J's `MultiDataSet`: arrays for each input and each output of a graph, in their order."""

    features: list[Array]
    labels: list[Array] = field(default_factory=list)
    features_masks: list[Array | None] = field(default_factory=list)
    labels_masks: list[Array | None] = field(default_factory=list)

    def __post_init__(self) -> None:
        if any(isinstance(side, np.ndarray) for side in vars(self).values()):
            raise TypeError("a MultiDataSet takes lists of arrays; for single ones use DataSet")
        if not self.features:
            raise ValueError("a MultiDataSet needs features")
        self.features, self.labels = [*map(plain, self.features)], [*map(plain, self.labels)]
        self.features_masks = _one_for_each(self.features_masks, self.features)
        self.labels_masks = _one_for_each(self.labels_masks, self.labels)

    @classmethod
    def load(cls, file: Input, **options: Unpack[ReadOptions]) -> Self:
        """Reads what `MultiDataSet.save` wrote."""
        return cls(*_native.load_multi_data_set(opened(file), **options))

    @classmethod
    def merge(cls, parts: Iterable["MultiDataSet"]) -> Self:
        """Joins data sets. Shorter sequences are padded, and get a mask."""
        return cls(*_native.merge([part._examples() for part in parts]))

    def save(self, file: Output, **options: Unpack[WriteOptions]) -> None:
        """Writes a file for ND4J's `MultiDataSet.load`, or an archive if the extension is one's."""
        write(file, lambda path: _native.save_multi_data_set(path, self._examples(), **options))

    def __len__(self) -> int:
        return len(self.features[0])

    def _examples(self) -> "_native.Examples":
        return self.features, self.labels, self.features_masks, self.labels_masks


def _one_for_each(masks: Sequence[Array | None], arrays: list[Array]) -> list[Array | None]:
    if len(masks) > len(arrays):
        raise ValueError(f"there are {len(masks)} masks for {len(arrays)} arrays")
    return [_optional(mask) for mask, _ in zip_longest(masks, arrays)]


AnySet = DataSet | MultiDataSet


class DataSource:
    """Examples in files or folders: pictures, tables, arrays or saved data sets.

    A model takes it in place of arrays, and reads it a batch at a time. Iterating gives those
    batches. Pictures get their class from their folder, and a table from its `label` column.
    """

    def __init__(self, *paths: Path, **options: Unpack[SourceOptions]) -> None:
        self.paths, self.options = paths, options
        self._source()

    def __iter__(self) -> Iterator[AnySet]:
        batches = self._source().batches()
        names = batches.names() or None
        while (batch := batches.next()) is not None:
            is_single = len(batch[0]) == 1 and len(batch[1]) <= 1
            yield DataSet._of(batch, names) if is_single else MultiDataSet(*batch)

    def __repr__(self) -> str:
        options = [f"{name}={value!r}" for name, value in self.options.items()]
        return f"DataSource({', '.join([*map(repr, self.paths), *options])})"

    def _source(self) -> _native.Source:
        return _native.Source(list(self.paths), **with_class_names(self.options))


Values = ArrayLike | Path | DataSource


def with_class_names(options: Any) -> Any:
    """The options, with a list in the place of a file or a folder of class names."""
    if isinstance(names := options.get("class_names"), str | os.PathLike):
        return {**options, "class_names": _native.class_names(names)}
    return options


def examples_of(x: ArrayLike | AnySet, y: ArrayLike | None) -> "_native.Examples":
    if not isinstance(x, AnySet):
        return DataSet(plain(x), _optional(y))._examples()
    if y is not None:
        raise ValueError("a data set has its own labels, so it takes no y")
    return x._examples()


def files_of(values: object) -> _native.Source | None:
    """The source that a path or a `DataSource` stands for."""
    if isinstance(values, str | os.PathLike):
        values = DataSource(values)
    source = values._source() if isinstance(values, DataSource) else values
    return source if isinstance(source, _native.Source) else None


def source_of(x: Any, y: ArrayLike | None) -> _native.Source:
    files = files_of(x)
    if files and y is not None:
        raise ValueError("files take no y; DataSource has label and labels_from for that")
    names = x.label_names if isinstance(x, DataSet) else None
    return files or _native.Source.of_arrays(examples_of(x, y), list(names or ()))

"""ND4J's normalizers."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, Self, overload

from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array
from ._data import AnySet, DataSet, DataSource, MultiDataSet, examples_of
from ._files import Input, Output, opened, write
from .options import Path

Batches = ArrayLike | AnySet | Path | Iterable[AnySet]


def summarize(recipe: "_native.Recipe", data: Any) -> bytes:
    if isinstance(data, str | os.PathLike):
        data = DataSource(data)
    is_listed = isinstance(data, list | tuple) and any(isinstance(it, AnySet) for it in data[:1])
    batches = iter(data if is_listed or isinstance(data, Iterator | DataSource) else [data])
    first = list(islice(batches, 1))
    is_multi = any(isinstance(batch, MultiDataSet) for batch in first)

    def examples() -> "Iterator[_native.Examples]":
        for batch in chain(first, batches):
            if isinstance(batch, MultiDataSet) != is_multi:
                raise TypeError("the batches mix DataSets with MultiDataSets")
            yield examples_of(batch, None)

    return _native.summarize(recipe, examples(), is_multi)


class Normalizer:
    """Scales features, and perhaps labels, by statistics that apply along axis 1.

    One is fitted on an array, a data set, a path, a `DataSource` or an iterator of data sets.
    """

    def __init__(self, native: _native.Normalizer) -> None:
        self._native = native

    @classmethod
    def load(cls, file: Input) -> Self:
        """Reads a file of ND4J's `NormalizerSerializer`, or the normalizer in a model's zip."""
        return cls(_native.Normalizer.load(opened(file)))

    @classmethod
    def standardize(cls, data: Batches, *, with_labels: bool = False) -> Self:
        """Fits one that gives each feature a mean of 0 and a deviation of 1."""
        return cls._fit((None, with_labels), data)

    @classmethod
    def min_max(
        cls, data: Batches, low: float = 0, high: float = 1, *, with_labels: bool = False
    ) -> Self:
        """Fits one that maps each feature's least and greatest value onto `low` and `high`."""
        return cls._fit(((low, high), with_labels), data)

    @classmethod
    def image(cls, low: float = 0, high: float = 1, bits: int = 8) -> Self:
        """Maps pixels of so many `bits` onto that range."""
        return cls(_native.Normalizer.image(low, high, bits))

    @classmethod
    def vgg16(cls) -> Self:
        """Subtracts ImageNet's means from the blue, green and red channels."""
        return cls(_native.Normalizer.vgg16())

    @property
    def kind(self) -> str:
        """ND4J's name for it, such as "STANDARDIZE"."""
        return self._native.kind()

    @property
    def statistics(self) -> dict[str, Array]:
        """A copy of its statistics and settings."""
        return dict(self._native.statistics())

    @overload
    def transform(self, data: DataSet) -> DataSet: ...
    @overload
    def transform(self, data: MultiDataSet) -> MultiDataSet: ...
    @overload
    def transform(self, data: ArrayLike) -> Array: ...
    def transform(self, data: ArrayLike | AnySet) -> Array | AnySet:
        """A normalized copy of features or of a data set."""
        return self._apply(data, reverts=False)

    @overload
    def revert(self, data: DataSet) -> DataSet: ...
    @overload
    def revert(self, data: MultiDataSet) -> MultiDataSet: ...
    @overload
    def revert(self, data: ArrayLike) -> Array: ...
    def revert(self, data: ArrayLike | AnySet) -> Array | AnySet:
        """Undoes `transform`."""
        return self._apply(data, reverts=True)

    def transform_labels(self, labels: ArrayLike) -> Array:
        """As `transform`, for labels."""
        return self._native.apply_to_labels(labels, False)

    def revert_labels(self, labels: ArrayLike) -> Array:
        """As `revert`, for labels or a model's outputs."""
        return self._native.apply_to_labels(labels, True)

    def save(self, file: Output) -> None:
        """Writes a file for ND4J's `NormalizerSerializer`."""
        write(file, self._native.save)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Normalizer) and self._native == other._native

    def __repr__(self) -> str:
        return f"<nd4rs.Normalizer {self.kind}>"

    def __reduce__(self) -> tuple[Any, ...]:
        if self.kind == "VGG16":
            return self.vgg16, ()
        return self.load, (self._native.save(None),)

    @classmethod
    def _fit(cls, recipe: "_native.Recipe", data: Batches) -> Self:
        return cls(_native.Normalizer.of_summaries(recipe, [summarize(recipe, data)]))

    def _apply(self, data: ArrayLike | AnySet, reverts: bool) -> Array | AnySet:
        result = self._native.apply(examples_of(data, None), reverts)
        if isinstance(data, DataSet):
            return DataSet._of(result, data.label_names)
        return MultiDataSet(*result) if isinstance(data, MultiDataSet) else result[0][0]

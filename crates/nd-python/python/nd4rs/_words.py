"""Word vectors."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Self, Unpack

from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array
from ._files import Input, opened
from .options import Path, ReadOptions


class WordVectors:
    """A vector for each word, which `vectors["word"]` gives. Similarity is the cosine."""

    def __init__(self, words: Sequence[str], vectors: ArrayLike) -> None:
        self._native = _native.WordVectors(list(words), vectors)

    @classmethod
    def load(cls, file: Input, **options: Unpack[ReadOptions]) -> Self:
        """Reads DL4J's, word2vec's or GloVe's vectors, in any of their forms."""
        words = cls.__new__(cls)
        words._native = _native.WordVectors.load(opened(file), **options)
        return words

    def save(self, path: Path) -> None:
        """Writes word2vec's binary form to ".bin", text to ".txt", or an archive of arrays."""
        self._native.save(path)

    @cached_property
    def words(self) -> tuple[str, ...]:
        """The words, in the order of the rows."""
        return tuple(self._native.words())

    @property
    def vectors(self) -> Array:
        """A read-only matrix with a row for each word."""
        return self._native.vectors()

    def similarity(self, a: str, b: str) -> float:
        """From -1 to 1."""
        return self._native.similarity(a, b)

    def nearest(self, to: str | ArrayLike, count: int = 10) -> list[tuple[str, float]]:
        """The words that are most like a word or a vector, each with its similarity."""
        if isinstance(to, str):
            return self._native.nearest(to, count)
        return self._native.nearest_to(to, count)

    def analogy(
        self, plus: Sequence[str], minus: Sequence[str], count: int = 10
    ) -> list[tuple[str, float]]:
        """The words nearest to the sum of `plus` less that of `minus`."""
        return self._native.analogy(plus, minus, count)

    def __getitem__(self, word: str) -> Array:
        return self._native.vector(word)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self._native.contains(word)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __len__(self) -> int:
        return len(self.vectors)

    def __repr__(self) -> str:
        return f"<nd4rs.WordVectors of {len(self)} words, {self.vectors.shape[1]} values each>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.words, self.vectors)

"""ND4J's codecs, and the sparse encodings that it shares gradients with."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, plain

__all__ = ["Bitmap", "CompressedArray", "Threshold", "compress", "decode_into"]


@dataclass(frozen=True)
class CompressedArray:
    """The bytes that a codec has made of an array, and what it takes to get that back."""

    codec: str
    payload: bytes = field(repr=False)
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    order: Literal["C", "F"] = "C"

    def decompress(self, max_decompressed: int | None = None) -> Array:
        """The array. For a payload that you do not trust, give the most bytes to produce."""
        layout = self.shape, np.dtype(self.dtype), self.order == "F"
        return _native.decompress(self.codec, self.payload, *layout, max_decompressed)


def compress(array: ArrayLike, codec: str = "gzip") -> CompressedArray:
    """Of the codecs, "gzip" and "noop" keep every bit. "float16", "float8", "int16", "int8",
    "uint8" and "threshold" take floats, and lose some."""
    array = plain(array)
    name, payload, is_column_major = _native.compress(array, codec)
    return CompressedArray(name, payload, array.shape, array.dtype, "F" if is_column_major else "C")


@dataclass(frozen=True)
class Threshold:
    """Lists the elements that are at least `threshold` away from 0, or the first `cap` of them."""

    threshold: float = 1e-3
    cap: int | None = None

    def encode(self, gradient: Array) -> Array:
        """ND4J's int32 words. What they stand for is taken out of `gradient`."""
        words, gradient[...] = _native.encode_threshold(gradient, self.threshold, self.cap)
        return words


@dataclass(frozen=True)
class Bitmap:
    """Takes two bits for each element, which is shorter once more than one in 16 is sent."""

    threshold: float = 1e-3

    def encode(self, gradient: Array) -> Array:
        """ND4J's int32 words. What they stand for is taken out of `gradient`."""
        words, gradient[...] = _native.encode_bitmap(gradient, self.threshold)
        return words


def decode_into(words: ArrayLike, target: Array) -> None:
    """Adds what the words of either encoding stand for to `target`."""
    target[...] = _native.decode(words, target)

"""Turning what NumPy can read into arrays that the library can."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def plain(values: ArrayLike) -> Array:
    """An array of strings, or of aligned numbers in this processor's byte order."""
    if np.ma.is_masked(values):
        raise TypeError("a masked array would lose its mask; fill it first")
    array = np.asarray(values)
    if array.dtype == object and not all(isinstance(item, str) for item in array.flat):
        # A DataFrame of mixed columns comes like this.
        array = np.array(array.tolist())
        if array.dtype.kind not in "biuf":
            raise TypeError(f"expected numbers or strings alone, not this {type(values).__name__}")
    if array.dtype.kind in "OTU":
        return array
    dtype = array.dtype.newbyteorder("=")
    if dtype.name != "bfloat16" and (dtype.kind not in "biuf" or dtype.itemsize > 8):
        raise TypeError(f"ND4J has no arrays of {dtype}")
    is_whole = array.flags.aligned and not any(step % dtype.itemsize for step in array.strides)
    return array.astype(dtype, copy=not is_whole)

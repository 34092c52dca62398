"""Reading and writing the arrays of any format."""

import json
import os
from collections.abc import Callable, Mapping
from typing import IO, Any, Unpack

from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array
from .options import Path, ReadOptions, WriteOptions

Input = Path | bytes | bytearray | memoryview | IO[bytes]
Output = Path | IO[bytes]


def opened(file: Input) -> Path | bytes:
    """A path as it is, and anything else as its bytes."""
    if isinstance(file, str | os.PathLike):
        return file
    content = file.read() if hasattr(file, "read") else file
    if not isinstance(content, bytes | bytearray | memoryview):
        raise TypeError(f"expected a path, bytes or a binary file, not {type(file).__name__}")
    return bytes(content)


def write(file: Output, save: Callable[[Path | None], bytes]) -> None:
    """Has `save` write to a path, or writes the bytes that it gives without one."""
    if isinstance(file, str | os.PathLike):
        save(file)
    elif hasattr(file, "write"):
        content: bytes | memoryview = save(None)
        # An unbuffered file may take only a part.
        while (count := file.write(content)) is not None and count < len(content):
            content = memoryview(content)[count:]
    else:
        raise TypeError(f"expected a path or a binary file first, not {type(file).__name__}")


def load(file: Input, entry: str | None = None, **options: Unpack[ReadOptions]) -> Array:
    """The only array of a file of any format, or its `entry`, such as a model's "0_W".

    `file` is a path, bytes or a binary file. Its content tells the format, the dtype and the shape.
    """
    arrays = _native.load(opened(file), entry, **options)
    if len(arrays) != 1:
        names = [name for name, _ in arrays[:10]]
        raise ValueError(
            f"the file has {len(arrays)} arrays, such as {names}; name an entry, or use load_all"
        )
    return arrays[0][1]


def load_all(file: Input, **options: Unpack[ReadOptions]) -> dict[str, Array]:
    """Every array of a file, by name. Where a format has no names they are "0", "1" and so on."""
    return dict(_native.load(opened(file), None, **options))


def save(
    file: Output, arrays: ArrayLike | Mapping[str, ArrayLike], **options: Unpack[WriteOptions]
) -> None:
    """Writes an array, or a dict of them, in the format of the extension. ".bin" is ND4J's.

    A path is written whole or not at all. A binary file needs a `format`.
    """
    named = list(arrays.items()) if isinstance(arrays, Mapping) else [("0", arrays)]
    write(file, lambda path: _native.save(path, named, False, **options))


def info(file: Input, **options: Unpack[ReadOptions]) -> dict[str, Any]:
    """What a file holds, as `nd4rs info --json` tells it. Of most formats it reads only headers."""
    return dict(json.loads(_native.info(opened(file), **options)))

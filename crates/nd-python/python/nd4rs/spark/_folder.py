"""A folder of saved data sets, on any file system that pyarrow reaches."""

import math
import os
import pathlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

from pyarrow import fs

from .. import _native
from .._arrays import Array
from .._errors import NotFoundError
from ..options import Path

_URI = re.compile(r"\w\w+:/")
# As in Spark's own formats.
_PARTITION_BYTES = 128 << 20
# No data set has these extensions, so such files are notes beside the data.
_NOTES = (".crc", ".csv", ".json", ".log", ".md", ".txt")


def absolute(path: Path) -> str:
    """A URI as it is. Executors have another working directory."""
    text = os.fspath(path)
    return text if _URI.match(text) else str(pathlib.Path(text).expanduser().absolute())


@contextmanager
def blaming(path: str) -> Iterator[None]:
    """Puts the file in front of an error."""
    try:
        yield
    except (ValueError, TypeError, NotImplementedError) as error:
        raise ValueError(f"{path}: {error}") from None


class Folder:
    def __init__(self, path: Path) -> None:
        uri = absolute(path)
        found = fs.FileSystem.from_uri(uri) if _URI.match(uri) else (fs.LocalFileSystem(), uri)
        self.system, self.root = found[0], found[1].rstrip("/")

    def files(self) -> list[fs.FileInfo]:
        """Those below it that are not hidden, in the order in which people number them."""
        if (own := self.system.get_file_info(self.root)).is_file:
            return [own]
        below = self.system.get_file_info(fs.FileSelector(self.root, True, recursive=True))
        files = [
            file
            for file in below
            if file.is_file
            and not re.search("/[._]", file.path[len(self.root) :])
            and not file.path.lower().endswith(_NOTES)
        ]
        return sorted(files, key=lambda it: re.sub(r"\d+", lambda m: m[0].zfill(20), it.path))

    def some_files(self) -> list[fs.FileInfo]:
        if self.system.get_file_info(self.root).type == fs.FileType.NotFound:
            raise FileNotFoundError(f"{self.root}: there is no such folder")
        if not (files := self.files()):
            raise NotFoundError(f"{self.root}: holds no data sets")
        return files

    @staticmethod
    def groups(files: list[fs.FileInfo], workers: int) -> list[list[str]]:
        """The paths of each partition. There are as many for each worker."""
        each = math.ceil(sum(file.size for file in files) / workers / _PARTITION_BYTES)
        count = min(workers * max(each, 1), len(files))
        ends = [len(files) * number // count for number in range(count + 1)]
        return [[file.path for file in files[start:end]] for start, end in pairwise(ends)]

    def load(self, path: str) -> tuple[dict[str, Array], list[str] | None]:
        """A data set's arrays by their roles, and the names of its labels."""
        with self.system.open_input_stream(path) as stream, blaming(path):
            arrays = dict(_native.load(stream.read(), None))
            names = arrays.pop("label_names", None)
            if "features" not in arrays and "features_0" not in arrays:
                raise ValueError("this is no data set")
            if len({array.shape[:1] for array in arrays.values()}) > 1:
                raise ValueError("its arrays differ in their examples")
            return arrays, None if names is None else names.ravel().tolist()

    def load_alike(self, path: str, label_names: list[str] | None) -> dict[str, Array]:
        """As `load`. Labels under other names than these would pass for the wrong classes."""
        arrays, own = self.load(path)
        if (own or None) != (label_names or None):
            raise ValueError(
                f"{path}: its label names are {own}, but the first file's {label_names}"
            )
        return arrays

"""HDF5 files to be refused, whole or in part. h5py writes them, and some are then patched."""

import io
import struct
import zipfile
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np

# A size that stands out among a file's bytes.
MARK = 0x1234


def made(fill: Callable[[h5py.File], object], libver: str = "earliest") -> bytes:
    content = io.BytesIO()
    with h5py.File(content, "w", libver=libver) as file:
        fill(file)
    return content.getvalue()


def resized(fill: Callable[[h5py.File], object], size: int, places: int) -> bytes:
    """The size comes first, then its maximum, and then perhaps the count of bytes."""
    return made(fill).replace(struct.pack("<Q", MARK), struct.pack("<Q", size), places)


def cycle(file: h5py.File) -> None:
    inner = file.create_group("a/b")
    inner["up"] = inner.parent


def doubling(file: h5py.File) -> None:
    """No cycle, but 2^40 paths."""
    group = file
    for _ in range(40):
        group["b"] = group.create_group("a")
        group = group["a"]


def foreign(file: h5py.File) -> None:
    file["complex"], file["plain"] = np.array([1j]), np.array([1, 2], np.uint8)
    file["plain"].attrs["pointer"] = file["complex"].ref
    file["plain"].attrs["half"] = np.float16(1)
    file["plain"].attrs["matrix"] = np.array([[1, 2], [3, 4]], np.uint8)


def linked(file: h5py.File) -> None:
    """Beyond 8 links or attributes, the newer layout keeps them in a heap."""
    for name, count in [("few", 1), ("many", 12)]:
        group = file.create_group(name, track_order=file.libver[0] != "earliest")
        group["out"], group["soft"] = h5py.ExternalLink("other.h5", "/x"), h5py.SoftLink("/few")
        for number in range(count):
            group[str(number)] = np.zeros(1, np.uint8)
            group.attrs[f"{name}{number}"] = np.arange(6, dtype=np.uint8).reshape(2, 1, 3)
    file["many/0"].attrs["twin"], file["many/1"].attrs["twin"] = np.eye(2, 3), np.eye(3, 2)


def narrow_lengths() -> bytes:
    """A symbol table with lengths of 4 bytes and addresses of 8, and two names in Latin-1."""
    creation, access = h5py.h5p.create(h5py.h5p.FILE_CREATE), h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    creation.set_sizes(8, 4)
    creation.set_obj_track_times(False)
    access.set_libver_bounds(h5py.h5f.LIBVER_EARLIEST, h5py.h5f.LIBVER_V114)
    access.set_fileobj_driver(h5py.h5fd.fileobj_driver, content := io.BytesIO())
    with h5py.File(h5py.h5f.create(b"narrow", fcpl=creation, fapl=access)) as file:
        file.id.links.create_soft(b"caf\xe8", b"/x")
        file["g/relative"] = h5py.SoftLink("./x")
        file.id.links.create_soft(b"caf\xe9", b"/y")
    return content.getvalue()


def plain(file: h5py.File) -> None:
    file["x"] = np.zeros(MARK, np.uint8)


def chunked(file: h5py.File) -> None:
    file.create_dataset("x", data=np.zeros(MARK, np.uint8), chunks=4000, compression="gzip")


def growing_twice(file: h5py.File) -> None:
    file.create_dataset("x", data=np.zeros((1, 1)), maxshape=(None, None), chunks=(1, 1))


def bomb(file: h5py.File) -> None:
    file.create_dataset("x", data=np.zeros(4 << 20, np.uint8), chunks=1 << 20, compression="gzip")


def overfull_chunk(file: h5py.File) -> None:
    bomb(file)
    dataset = file.create_dataset("small", 8, np.uint8, compression="gzip")
    dataset.id.write_direct_chunk((0,), file["x"].id.read_direct_chunk((0,))[1])
    del file["x"]


def nested_type() -> bytes:
    """A record with a long field name makes room for 7000 sequences within one another."""
    name = "n" * 60_000
    content = made(lambda file: file.create_dataset("x", 1, np.dtype([(name, np.uint8)])))
    start = content.index(name.encode()) - 8
    sequence, byte = struct.pack("<B3xI", 0x19, 16), struct.pack("<B3xIHH", 0x10, 1, 0, 8)
    nest = sequence * 7000 + byte
    return content[:start] + nest + content[start + len(nest) :]


def doubling_tree() -> bytes:
    """The index of a group's members gets 40 more levels, each with one child twice."""
    content = made(plain)
    child = leaf = content.index(b"TREE")
    nodes = b""
    for level in range(1, 41):
        head = b"TREE" + struct.pack("<BBHqq", 0, level, 2, -1, -1)
        address = len(content) + len(nodes)
        nodes += head + struct.pack("<5Q", 0, child, 0, child, 0)
        child = address
    heap = struct.pack("<Q", content.index(b"HEAP"))
    return content.replace(struct.pack("<Q", leaf) + heap, struct.pack("<Q", child) + heap) + nodes


def implicit_chunks() -> bytes:
    """2^34 chunks of one byte, in the layout that has no index and so only implies them."""
    content = resized(chunked, 1 << 34, 2)
    address = struct.pack("<Q", content.rindex(b"TREE"))
    return content.replace(b"\3\2\2" + address + b"\xa0\x0f\0\0\1", b"\4\2\0\2\1\1\1\2" + address)


def shared_index() -> bytes:
    """Many links to a dataset whose index, of no chunk, is almost too long to follow."""

    def linked(file: h5py.File) -> None:
        dataset = file.create_dataset("x", data=np.zeros(1, np.uint8), chunks=1)
        for number in range(20):
            file[f"x{number}"] = dataset

    content = made(linked)
    root = content.index(b"TREE\1")
    child, nodes = len(content), b"TREE" + struct.pack("<BBHqq24x", 1, 0, 0, -1, -1)
    for level in range(1, 13):
        node = b"TREE" + struct.pack("<BBHqq24xQ24xQ24x", 1, level, 2, -1, -1, child, child)
        child, nodes = len(content) + len(nodes), nodes + node
    return content.replace(struct.pack("<Q", root), struct.pack("<Q", child)) + nodes


def write(path: Path) -> None:
    elsewhere = [("elsewhere.bin", 0, 4)]
    files = {
        "cycle": made(cycle),
        "deep": made(lambda file: file.create_group("g/" * 130)),
        "doubling-links": made(doubling),
        "doubling-tree": doubling_tree(),
        "nested-type": nested_type(),
        "wrong-shape": resized(plain, 1 << 40, 2),
        "beyond-the-end": resized(plain, 1 << 40, 3),
        "beyond-the-maximum": resized(chunked, MARK + 1, 1),
        "missing-chunks": resized(chunked, 1 << 34, 2),
        "never-written": made(lambda file: file.create_dataset("x", 1 << 34, np.uint8)),
        "implicit-chunks": implicit_chunks(),
        "shared-index": shared_index(),
        "bomb": made(bomb),
        "overfull-chunk": made(overfull_chunk),
        "external": made(lambda file: file.create_dataset("x", 4, np.uint8, external=elsewhere)),
        "v200": made(chunked, "v200"),
        "growing-twice": made(growing_twice, "v114"),
        "foreign": made(foreign),
        "linked": made(linked),
        "linked-v114": made(linked, "v114"),
        "narrow-lengths": narrow_lengths(),
    }
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            # Unlike a name alone, this has no time of day.
            archive.writestr(zipfile.ZipInfo(f"{name}.h5"), content, zipfile.ZIP_DEFLATED)

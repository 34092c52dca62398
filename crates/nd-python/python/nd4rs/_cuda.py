"""NVIDIA's libraries from PyPI, which lie where the system's loader does not look."""

import contextlib
import ctypes
import pathlib
import sys

# Each comes after the one that it needs.
_LIBRARIES = ["libnvrtc-builtins", "libnvrtc", "libcublasLt", "libcublas"]


def load_wheels(device: str | None) -> None:
    """Loads them if `device` is a GPU, so that the library then finds them by their bare names."""
    if sys.platform != "linux" or "cuda" not in str(device).lower():
        return
    for library in _LIBRARIES:
        for folder in sys.path:
            for path in pathlib.Path(folder).glob(f"nvidia/*/lib/{library}.so.*"):
                # One that is loaded already, or is on the library path, takes precedence.
                for name in (path.name, str(path)):
                    with contextlib.suppress(OSError):
                        ctypes.CDLL(name)
                        break

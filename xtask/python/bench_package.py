"""The Python package in `cargo xtask bench --python`: as a contestant, and loading large files."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nd4rs
import numpy as np

from contest import Names, serve

FILE_BYTES = 256_000_000


def prepare(op: str, _dtype: str, arrays: Names) -> tuple[str, Names]:
    model = nd4rs.Model.load(Path(os.environ["ND4RS_BENCH_MODELS"], f"{op}.zip"))
    return "model.run(a)", {**arrays, "model": model}


def peak_bytes() -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


def measure(path: str) -> None:
    before, start = peak_bytes(), time.perf_counter()
    arrays = nd4rs.load_all(path)
    seconds, size = time.perf_counter() - start, sum(it.nbytes for it in arrays.values())
    copies = (peak_bytes() - before) / size
    print(
        f"load {Path(path).name}, {size / 1e6:.0f} MB: {1e3 * seconds:.0f} ms, and the peak memory "
        f"grows by {copies:.2f} times that (target: no second copy)"
    )


def load() -> None:
    x = np.arange(FILE_BYTES // 4, dtype=np.float32).reshape(1000, -1)
    halves = {"features": x[:500], "labels": x[500:]}
    contents = {"x.bin": x, "x.npy": x, "column-major.bin": x.T, "data-set.bin": halves}
    with tempfile.TemporaryDirectory() as folder:
        for name, arrays in (contents | {"x.npz": halves, "x.safetensors": halves}).items():
            nd4rs.save(path := Path(folder, name), arrays)  # type: ignore[arg-type]
            subprocess.run([sys.executable, __file__, "measure", path], check=True)
            path.unlink()


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["contend"]:
            serve(nd4rs.__version__, prepare)
        case ["measure", file]:
            measure(file)
        case _:
            load()

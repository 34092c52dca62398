"""NumPy and safetensors as readers for `cargo xtask interop`; see xtask/src/interop/mod.rs."""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import safetensors.numpy

from golden import DTYPES, Array, dtype_name


def table(path: Path, delimiter: str, dtype: str) -> Array:
    if dtype == "utf8":
        return np.loadtxt(path, str, delimiter=delimiter, quotechar='"', encoding="utf-8", ndmin=2)
    # loadtxt has no parser for bf16, so halves are parsed as they are printed: as f64.
    parsed_as = np.float64 if dtype in ("f16", "bf16") else DTYPES[dtype]
    return np.loadtxt(path, parsed_as, delimiter=delimiter, ndmin=2)


def read(path: Path, form: str, dtype: str) -> dict[str, Array]:
    if form == "npy":
        return {"0": np.load(path)}
    if form == "npz":
        with np.load(path) as archive:
            return dict(archive)
    if form == "safetensors":
        return safetensors.numpy.load_file(path)
    return {"0": table(path, {"csv": ",", "tsv": "\t"}[form], dtype)}


def answer(path: str, form: str, dtype: str) -> dict[str, object]:
    try:
        arrays = read(Path(path), form, dtype)
    except Exception as error:
        return {"error": repr(error)}
    described = [
        {
            "name": name,
            "dtype": None if form in ("csv", "tsv") else dtype_name(array),
            "shape": array.shape,
            "values": [x if isinstance(x, str) else json.dumps(x) for x in array.ravel().tolist()],
        }
        for name, array in arrays.items()
    ]
    return {"arrays": described}


def main() -> None:
    warnings.simplefilter("error")
    jobs, answers = map(Path, sys.argv[1:])
    with answers.open("w") as out:
        for job in jobs.read_text("utf-8").splitlines():
            print(json.dumps(answer(*job.split("\t"))), file=out, flush=True)


if __name__ == "__main__":
    main()

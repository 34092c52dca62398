"""Checks exported models with ONNX's full checker, and runs them in ONNX Runtime.

Each folder below the argument has `model.onnx`, `name.txt`, and the arrays of its trials as
`TRIAL.SIDE.PLACE.DTYPE.npy`, where the side is `in` or `out`.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

TOLERANCE = 1e-4

# We round these results to their dtype, which the exported model does not have.
ROUNDING = {"f16": 2.0**-11, "bf16": 2.0**-8}

# Terms of 1e4 cancel in this graph of the corpus, so the order of a sum in f32 shows. The bound is
# that within which `cargo xtask corpus` holds us to TensorFlow.
ILL_CONDITIONED = {"tf/graphs/conv_4/frozen_model.pb": 1.3e-3}


def distance(actual: NDArray[Any], expected: NDArray[Any], dtype: str) -> float:
    """The largest difference, which is relative where the expected value is above 1."""
    if actual.shape != expected.shape:
        raise ValueError(f"the shape is {actual.shape}, not {expected.shape}")
    if expected.dtype.kind != "f":
        is_same = actual.tolist() == expected.tolist()
        if not is_same or (expected.dtype.kind != "U" and actual.dtype != expected.dtype):
            raise ValueError(f"gives {actual!r}, not {expected!r}")
        return 0.0
    if actual.dtype != np.float32:
        raise ValueError(f"gives {actual.dtype}")
    with np.errstate(all="ignore"):
        ours, theirs = expected.astype(np.float32).astype(float), actual.astype(float)
        errors = (abs(theirs - ours) - ROUNDING.get(dtype, 0) * abs(ours)) / np.maximum(
            abs(ours), 1
        )
    is_equal = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
    return float(np.where(is_equal, 0, np.nan_to_num(errors, nan=np.inf)).max(initial=0))


def check(folder: Path, tolerance: float) -> tuple[int, float]:
    """The number of trials, and the largest error."""
    model = onnx.load(folder / "model.onnx")
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)
    trials = sorted({file.name.split(".")[0] for file in folder.glob("*.out.*")})
    if not trials:
        raise ValueError("has no trial")
    largest = 0.0
    for trial in trials:
        feeds = {}
        for port, file in zip(model.graph.input, sorted(folder.glob(f"{trial}.in.*")), strict=True):
            dtype = onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)
            feeds[port.name] = np.load(file).astype(dtype)
        files = sorted(folder.glob(f"{trial}.out.*"))
        for actual, file in zip(session.run(None, feeds), files, strict=True):
            error = distance(actual, np.load(file), file.name.split(".")[3])
            if error > tolerance:
                raise ValueError(f"{file.name} is off by {error:.1e}")
            largest = max(largest, error)
    return len(trials), largest


def main() -> int:
    passed, faults = [], 0
    for folder in sorted(Path(sys.argv[1]).iterdir()):
        name = (folder / "name.txt").read_text()
        try:
            bounds = [bound for end, bound in ILL_CONDITIONED.items() if name.endswith(end)]
            runs, largest = check(folder, max([TOLERANCE, *bounds]))
            if bounds:
                print(f"       {name} is ill-conditioned, and off by {largest:.1e}")
            else:
                passed.append((runs, largest, name))
        except Exception as error:
            faults += 1
            print(f"{folder.name} {name}: {' '.join(str(error).split())[:400]}")
    if passed:
        _, largest, worst = max(passed, key=lambda it: it[1])
        runs, varied = sum(it[0] for it in passed), sum(it[0] > 1 for it in passed)
        print(f"{len(passed):5}  pass in {runs} runs, {varied} of them at several sizes")
        print(f"       the largest error is {largest:.1e}, in {worst}")
    return int(faults > 0 or not passed)


if __name__ == "__main__":
    sys.exit(main())

"""The fixtures, which the real ND4J, DL4J, NumPy, Keras and TensorFlow wrote."""

import io
import json
import subprocess
import sys
import textwrap
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np

import nd4rs

ROOT = Path(__file__).parents[3]
FIXTURES = ROOT / "fixtures"
JOBS = FIXTURES / "jobs"
EXPECTED = json.loads((JOBS / "expected.json").read_text())
FLOWERS = ["poppy", "aster", "daisy"]


def manifest(folder, prefix=""):
    cases = json.loads((FIXTURES / folder / "manifest.json").read_text())
    found = [it for it in cases if it["file"].startswith(prefix)]
    return [{**it, "path": FIXTURES / folder / it["file"]} for it in found]


def recorded(arrays):
    """The arrays of a manifest, by name."""

    def array(dtype, shape, values, **_):
        if dtype == "utf8":
            return np.array(values, "T").reshape(shape)
        if dtype == "bool":
            return np.array([it == "true" for it in values], bool).reshape(shape)
        kind = ml_dtypes.bfloat16 if dtype == "bf16" else f"{dtype[0]}{int(dtype[1:]) // 8}"
        parse = int if dtype[0] in "iu" else float
        return np.array([parse(it) for it in values], kind).reshape(shape)

    return {it["name"]: array(**it) for it in arrays}


def same(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if actual.dtype == ml_dtypes.bfloat16:
        actual, expected = actual.astype("f4"), expected.astype("f4")
    np.testing.assert_array_equal(actual, expected)


def scores(job, width):
    """What DL4J gave for one of the jobs."""
    return np.reshape(EXPECTED[job]["scores"], (-1, width))


def flowers():
    rows = np.loadtxt(JOBS / "flowers.csv", str, delimiter=",", skiprows=1)
    return rows[:, :4].astype("f4"), rows[:, 4]


def handwritten():
    """Real digits, as rows of 64 values from 0 to 1."""
    with np.load(FIXTURES / "handwritten/digits.npz") as digits:
        return digits["features"].reshape(-1, 64).astype("f4") / 16, digits["labels"]


def mlp(*sizes, classifies=True, dtype="f4"):
    return nd4rs.Model(nd4rs._native.Model.mlp(sizes, classifies=classifies, seed=7, dtype=dtype))


def entry(archive, name):
    with zipfile.ZipFile(FIXTURES / archive) as entries:
        return entries.read(name)


def dl4j_case(archive, name):
    """A model, and the arrays that DL4J recorded beside it."""
    content = entry(archive, name)
    names = [it for it in zipfile.ZipFile(io.BytesIO(content)).namelist() if it.startswith("test/")]
    return nd4rs.Model.load(content), {it[5:]: nd4rs.load(content, it) for it in names}


def vector(model):
    return np.concatenate([it.ravel() for it in model.parameters.values()])


def python(script, *arguments, **options):
    command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)


def code_of(page):
    """The Python of a page of the docs, block by block."""
    blocks = (ROOT / page).read_text().split("```")[1::2]
    return [it.removeprefix("python\n") for it in blocks if it.startswith("python\n")]

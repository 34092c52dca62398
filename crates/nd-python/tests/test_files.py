import gc
import io
import warnings

import ml_dtypes
import numpy as np
import pytest
from support import FIXTURES, JOBS, manifest, recorded, same

import nd4rs

FOLDERS = ["nd4j-0.9.1", "nd4j-beta3", "nd4j-beta6", "nd4j-M2.1", "numpy", "safetensors", "hdf5"]
# These store no dtype, round their values, or leave the shape open.
TEXT = {"txt", "delimited", "json-vector", "json-row", "json-text", "buffer"}
DTYPES = ["f8", "f4", "f2", ml_dtypes.bfloat16, "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]


@pytest.mark.filterwarnings("ignore::nd4rs.Notice")
@pytest.mark.parametrize("folder", FOLDERS)
def test_every_fixture_loads_as_its_writer_held_it(folder):
    cases = [it for it in manifest(folder) if it["format"] not in TEXT]
    assert cases
    for case in cases:
        if "refused" in case:
            with pytest.raises((NotImplementedError, ValueError)):
                nd4rs.load_all(case["path"])
            continue
        loaded = nd4rs.load_all(case["path"])
        for name, expected in recorded(it for it in case["arrays"] if it["values"]).items():
            same(nd4rs.load(case["path"]) if name == "-" else loaded[name], expected)
        assert all(it.flags.writeable for it in loaded.values())


def layouts(x):
    yield from (x, np.asfortranarray(x), x[::-1, :, ::-2], x.transpose(1, 2, 0), x[0, 0, 0], x[:0])
    yield np.broadcast_to(x[0], (3, 3, 4))
    unaligned = np.zeros(x.nbytes + 1, "u1")[1:].view(x.dtype).reshape(x.shape)
    unaligned[...] = x
    yield unaligned
    record = np.zeros(x.shape, [("gap", "u1"), ("x", x.dtype)])
    record["x"] = x
    yield record["x"]


@pytest.mark.parametrize("dtype", DTYPES)
def test_any_layout_of_any_dtype_is_saved(dtype):
    for x in layouts((np.arange(24) % 5).reshape(2, 3, 4).astype(dtype)):
        nd4rs.save(file := io.BytesIO(), x, format="binary")
        same(nd4rs.load(file.getvalue()), np.asarray(x))
        if dtype != ml_dtypes.bfloat16:
            nd4rs.save(file := io.BytesIO(), x, format="npy")
            same(np.load(io.BytesIO(file.getvalue())), np.asarray(x))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([[1, 2], [3, 4]], np.array([[1, 2], [3, 4]])),
        (np.array([1.5, 2], ">f4"), np.array([1.5, 2], "f4")),
        (np.array([0, 2, 255], "u1").view(bool), np.array([False, True, True])),
        (np.array([1, 2.5], object), np.array([1, 2.5])),
        (np.ones([1] * 64), np.ones([1] * 64)),
        (np.array([1], np.longlong), np.array([1])),
        (["naïve", "🐈"], np.array(["naïve", "🐈"], "T")),
        (np.array([["a\0"], [""]], "T"), np.array([["a\0"], [""]], "T")),
    ],
)
def test_what_numpy_takes_for_an_array(given, expected, tmp_path):
    nd4rs.save(tmp_path / "x.fb", given)
    same(nd4rs.load(tmp_path / "x.fb"), expected)


@pytest.mark.parametrize(
    "given",
    [np.ones(2, complex), np.ma.array([1, 2], mask=[0, 1]), [1, None], np.zeros(1, "M8[s]"), None],
)
def test_what_nd4j_cannot_hold_is_refused_and_the_old_file_stays(given, tmp_path):
    (path := tmp_path / "x.bin").write_bytes(b"old")
    with pytest.raises(TypeError):
        nd4rs.save(path, given)
    assert path.read_bytes() == b"old"


def test_a_loaded_array_is_not_copied_and_outlives_all_else(tmp_path):
    np.save(tmp_path / "x.npy", x := np.asfortranarray(np.arange(6000.0).reshape(60, 100)))
    loaded = nd4rs.load(tmp_path / "x.npy")
    assert not loaded.flags.owndata and loaded.flags.f_contiguous
    row = loaded[7]
    del loaded
    gc.collect()
    nd4rs.load(tmp_path / "x.npy")[...] = 0
    same(row, x[7])


def test_text_and_its_options(tmp_path):
    (path := tmp_path / "x.csv").write_text("Sales\r\n\r\nA;b;c\r\n1,5;2;3\r\n4;5,25;6\r\n")
    with warnings.catch_warnings(action="ignore"):
        same(nd4rs.load(path), np.array([[1.5, 2, 3], [4, 5.25, 6]]))
        chosen = nd4rs.load(path, columns=["b", 0], text_dtype=np.float32)
    same(chosen, np.array([[2, 1.5], [5.25, 4]], "f4"))
    nd4rs.save(path, [[1, 2]], columns=["a", "b"], separator=";")
    assert path.read_text() == '"a";"b"\n1;2\n'
    same(nd4rs.load(bytes(range(4)), raw="u1", shape=(2, -1)), np.array([[0, 1], [2, 3]], "u1"))


def test_named_arrays_and_info(tmp_path):
    arrays = {"w": np.eye(2, dtype="f2"), "b": np.arange(3)}
    nd4rs.save(tmp_path / "x.npz", arrays, codec="deflate")
    with np.load(tmp_path / "x.npz") as saved:
        same(saved["w"], arrays["w"])
    same(nd4rs.load(tmp_path / "x.npz", "b"), arrays["b"])
    nd4rs.save(tmp_path / "x.safetensors", arrays, metadata={"by": "me"})
    assert nd4rs.info(tmp_path / "x.safetensors")["metadata"] == {"by": "me"}
    assert nd4rs.info(JOBS / "digits.zip")["model"]["output_shapes"] == [[None, 10]]
    assert nd4rs.load(JOBS / "digits.zip", "5_W").shape == (32, 10)
    assert nd4rs.load(JOBS / "seven.jpg").dtype == np.uint8


def test_a_notice_is_a_warning_at_the_callers_line():
    with pytest.warns(nd4rs.Notice, match="metadata") as told:
        nd4rs.load_all(FIXTURES / "nd4j-M2.1/dataset/metadata.bin")
    assert told[0].filename == __file__


@pytest.mark.parametrize(
    ("kind", "text", "call"),
    [
        (FileNotFoundError, "absent.bin", lambda: nd4rs.load("absent.bin")),
        (FileNotFoundError, "absent", lambda: nd4rs.save("absent/x.npy", [1])),
        (IsADirectoryError, "jobs", lambda: nd4rs.load(JOBS)),
        (KeyError, "nope", lambda: nd4rs.load(JOBS / "batches/0.bin", "nope")),
        (ValueError, "load_all", lambda: nd4rs.load(JOBS / "batches/0.bin")),
        (ValueError, "declared", lambda: nd4rs.load((JOBS / "batches/0.bin").read_bytes()[:900])),
        (ValueError, "limit|more than", lambda: nd4rs.load_all(JOBS / "batches/0.bin", max_rank=2)),
        (ValueError, "max_rank", lambda: nd4rs.load(b"1", max_rank=-1)),
        (ValueError, "format", lambda: nd4rs.save(io.BytesIO(), [1])),
        (TypeError, "seperator", lambda: nd4rs.load(b"1", seperator=",")),
        (TypeError, "binary file", lambda: nd4rs.load(io.StringIO("1"))),
        (TypeError, "first", lambda: nd4rs.save(np.ones(2), "x.npy")),
    ],
)
def test_errors_are_pythons_usual_ones(kind, text, call):
    with pytest.raises(kind, match=text):
        call()


def test_an_empty_row_is_what_its_keyword_says(tmp_path):
    path = tmp_path / "gap.csv"
    path.write_text("1.5,2.5\n,\n3.5,4.5\n")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", nd4rs.Notice)
        found = nd4rs.load(path, empty_rows="missing")
    np.testing.assert_array_equal(found, np.genfromtxt(path, delimiter=","))

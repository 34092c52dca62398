import os
import pickle
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from support import FIXTURES, code_of, dl4j_case, handwritten, mlp, same, vector

START = """
import os, pickle, signal, warnings
import numpy as np
from mpi4py import MPI
from support import *
import nd4rs.mpi
from nd4rs.mpi import fit, share
rank = MPI.COMM_WORLD.rank
x, y = handwritten()
model, history = mlp(64, 256, 10), None
train, test = (share(x[:1401]), share(y[:1401])), (share(x[1401:]), share(y[1401:]))
"""
END = """
Path(f"{rank}.pickle").write_bytes(pickle.dumps((model, history)))
"""


def mpiexec(script, folder, ranks=2):
    command = ["mpiexec", "-n", str(ranks), sys.executable, "-m", "mpi4py", "-c", script]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "RAYON_NUM_THREADS": "1"}
    return subprocess.run(command, cwd=folder, env=env, timeout=900, check=False).returncode


def replicas(script, folder, ranks=2):
    """The model that all ranks end with, and the history of each."""
    assert mpiexec(START + textwrap.dedent(script) + END, folder, ranks) == 0
    ends = [pickle.loads((folder / f"{rank}.pickle").read_bytes()) for rank in range(ranks)]
    for model, _ in ends[1:]:
        assert vector(model).tobytes() == vector(ends[0][0]).tobytes()
    return ends[0][0], [history for _, history in ends]


def test_encoded_updates_are_as_accurate_as_dense_ones_on_a_tenth_of_the_bytes(tmp_path):
    script = "history = fit(model, *train, validation=test, epochs=30, {})"
    (model, encoded), (_, dense) = (
        replicas(script.format(it), tmp_path) for it in ("", "threshold=None")
    )
    x, y = handwritten()
    assert encoded[0][-1].validation_accuracy == model.evaluate(x[1401:], y[1401:]).accuracy
    assert dense[0][-1].validation_accuracy > 0.88
    for own, theirs in zip(encoded, dense, strict=True):
        assert own[-1].examples == 1401
        assert own[-1].validation_accuracy >= theirs[-1].validation_accuracy - 0.01
        assert own[-1].sent_bytes <= theirs[-1].sent_bytes / 10


def test_dense_descent_equals_one_machine_with_uneven_shares(tmp_path):
    script = """
        model = mlp(64, 16, 10, dtype="f8").edited(updater="sgd", learning_rate=0.5)
        rows = [slice(0, 10), slice(10, 100), slice(100, 300)][rank]
        fit(model, x[rows], y[rows], epochs=3, batch_size=300, threshold=None, standardize=True)
    """
    (x, y), alone = handwritten(), mlp(64, 16, 10, dtype="f8")
    options = {"updater": "sgd", "learning_rate": 0.5, "standardize": True}
    alone.fit(x[:300].astype("f8"), y[:300], epochs=3, batch_size=300, **options)
    model, _ = replicas(script.replace("x[rows]", "x[rows].astype('f8')"), tmp_path, 3)
    np.testing.assert_allclose(vector(model), vector(alone), atol=1e-10)


@pytest.mark.parametrize("case", ["variance", "non-negative", "noise-Dropout", "truncated-whole"])
def test_replicas_stay_the_same_when_one_rank_runs_out_first(tmp_path, case):
    script = f"""
        model, case = dl4j_case("models/training/rules.zip", "{case}.zip")
        many = [np.concatenate([case[it]] * (1 + 2 * rank)) for it in ("features_0", "labels_0")]
        history = fit(model, *many, epochs=3, batch_size=len(case["features_0"]))
    """
    (model, (first, second)), (start, arrays) = (
        replicas(script, tmp_path),
        dl4j_case("models/training/rules.zip", f"{case}.zip"),
    )
    assert first[-1].examples == second[-1].examples == 4 * len(arrays["features_0"])
    assert first[-1].iterations == second[-1].iterations
    assert (vector(model) != vector(start)).any()


@pytest.mark.parametrize("victim", [0, 1])
def test_a_run_resumes_to_the_same_bits_after_a_rank_is_killed(tmp_path, victim):
    script = """
        def kill(progress):
            if {} and (rank, progress.epoch) == ({}, 3) and progress.examples > 500:
                os.kill(os.getpid(), signal.SIGKILL)
        # The ranks share no folder.
        os.makedirs(folder := f"{}{{rank}}", exist_ok=True)
        output = f"{{folder}}/out.zip"
        history = fit(model, *train, epochs=4, output=output, resume=True, on_step=kill)
    """
    unbroken, _ = replicas(script.format(False, victim, "whole"), tmp_path)
    assert mpiexec(START + textwrap.dedent(script.format(True, victim, "broken")), tmp_path) != 0
    resumed, histories = replicas(script.format(False, victim, "broken"), tmp_path)
    assert [it.epoch for it in histories[1]] == [3, 4]
    same(vector(resumed), vector(unbroken))


def test_a_run_resumes_with_more_ranks(tmp_path):
    script = "history = fit(model, *train, epochs={}, output='out.zip', resume=True)"
    _, (first, _) = replicas(script.format(2), tmp_path)
    _, (second, _, _) = replicas(script.format(3), tmp_path, 3)
    assert [it.epoch for it in second] == [3] and second[0].loss < first[-1].loss


def test_what_stops_one_rank_stops_all(tmp_path):
    script = """
        def stop(progress):
            if rank == 1:
                raise KeyboardInterrupt
        history = []
        for call in (
            lambda: fit(model, train[0] * [1, np.nan][rank], train[1]),
            lambda: fit(model, *train, epochs=1 + rank),
            lambda: fit(model, *train, **[{}, {"typo": 1}][rank]),
            lambda: fit(model, *[train, ("absent.bin",)][rank]),
            lambda: fit(model, *train, on_epoch=stop),
            lambda: fit(model, *train, epochs=10**6, on_step=stop),
        ):
            try:
                history.append(f"returned {call()}")
            except BaseException as error:
                history.append(repr(error))
    """
    _, (first, second) = replicas(script, tmp_path)
    for cause, own, theirs in zip(
        ["NaN", "options differ", "typo", "absent.bin"], first, second, strict=False
    ):
        assert cause in own and cause in theirs
    assert all("another rank" in it for it in first[-2:])
    assert second[-2:] == ["KeyboardInterrupt()"] * 2


def test_the_docs_run(tmp_path):
    (tmp_path / "fixtures").symlink_to(FIXTURES)
    (code,) = [it for it in code_of("docs/cluster.md") if "mpi" in it]
    assert mpiexec(code, tmp_path) == 0
    assert list(tmp_path.glob("*.zip"))

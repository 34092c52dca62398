"""The GIL, signals, forks, threads and the command."""

import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from support import JOBS, python, same

import nd4rs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses pipes, forks and /proc")

START = f"""
import os, signal, sys
import numpy as np
import nd4rs
# A shell has the jobs in its background ignore it.
signal.signal(signal.SIGINT, signal.default_int_handler)
model = nd4rs.Model.load({str(JOBS / "digits.zip")!r})
x = np.linspace(0, 1, 784, dtype="f4")
"""


def run(script, *arguments):
    with python(START + script, *arguments) as process:
        try:
            return process.communicate(timeout=60)[0].strip()
        finally:
            process.kill()


def test_other_threads_run_during_a_call(tmp_path):
    # Opening a pipe waits for its other end, so this ends only if the reader lets go of the GIL.
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Timer(0.2, pipe.write_text, ["1 2\n3 4\n"])
    writer.start()
    same(nd4rs.load(pipe), np.array([[1.0, 2], [3, 4]]))
    writer.join()


@pytest.mark.parametrize(
    "call",
    [
        # None of these would end within the time limit.
        "model.run(np.broadcast_to(x, (10**8, 784)), normalize=False)",
        "model.evaluate(nd4rs.DataSource(*[folder] * 30_000))",
        "model.fit(np.stack([x, x]), [0, 1], normalize=False, epochs=10**9)",
        "nd4rs.save(out, np.broadcast_to(x, (10**7, 784)), format='csv')",
        "nd4rs.load(f'/dev/fd/{endless.stdout.fileno()}')",
    ],
)
def test_ctrl_c_stops(call, tmp_path):
    (out := tmp_path / "out").write_text("old")
    script = f"""
import subprocess, threading
folder, out = sys.argv[1:]
endless = subprocess.Popen("while echo 1,2,3; do :; done", shell=True, stdout=subprocess.PIPE)
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    {call}
except KeyboardInterrupt:
    print("stopped", model.run(x, normalize=False).shape)
endless.kill()
"""
    assert run(script, JOBS / "test", out) == "stopped (1, 10)"
    assert [it.read_text() for it in tmp_path.iterdir()] == ["old"]


def test_ctrl_c_keeps_what_was_learnt():
    script = """
before = model.parameters["5_b"]
try:
    stop = lambda _: os.kill(os.getpid(), signal.SIGINT)
    model.fit(np.stack([x, x]), [0, 1], normalize=False, epochs=10**9, on_step=stop)
except KeyboardInterrupt:
    print((model.parameters["5_b"] != before).any())
"""
    assert run(script) == "True"


def test_a_signals_handler_may_use_the_trainer():
    script = """
trainer, saved = nd4rs.Trainer(model), []
signal.signal(signal.SIGALRM, lambda *_: saved.append(trainer.model()))
signal.setitimer(signal.ITIMER_REAL, 0.01, 0.5)
while not saved:
    trainer.step(np.tile(x, (400, 1)), np.eye(10)[[0] * 400])
signal.alarm(0)
print("saved")
"""
    assert run(script) == "saved"


def test_a_forked_child_computes_the_same():
    script = """
import multiprocessing
batch = np.tile(x, (64, 1))
def work(_):
    return model.run(batch, normalize=False)
expected = work(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(all((it == expected).all() for it in pool.map(work, range(2))))
"""
    assert run(script) == "True"


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_the_caller_sets_the_threads():
    script = """
threads = lambda: len(os.listdir("/proc/self/task"))
batch, before = np.tile(x, (64, 1)), threads()
nd4rs.set_threads(1)
alone = model.run(batch, normalize=False)
print(threads() - before)
nd4rs.set_threads(None)
print((model.run(batch, normalize=False) == alone).all(), threads() > before)
"""
    assert run(script).split() == ["0", "True", "True"]


def test_the_command():
    command = [sys.executable, "-m", "nd4rs"]
    arguments = ["run", JOBS / "digits.zip", "-i", JOBS / "seven.jpg", "--top", "1"]
    assert "\t7\t" in subprocess.check_output([*command, *arguments], text=True)
    failed = subprocess.run([*command, "info", "absent"], capture_output=True, check=False)
    assert failed.returncode == 2 and b"absent" in failed.stderr
    with subprocess.Popen([*command, "stats", "-"], stdin=subprocess.PIPE) as waiting:
        # More than a pipe holds, so the command has begun to read.
        waiting.stdin.write(b"1\n" * 100_000)
        waiting.send_signal(signal.SIGINT)
        assert waiting.wait(60) == -signal.SIGINT


def test_nvidias_wheels_are_loaded_for_a_gpu_unless_the_system_has_the_library(
    tmp_path, monkeypatch
):
    def load(name):
        if "/" not in name and "nvrtc" not in name:
            raise OSError
        loaded.append(name.removeprefix(f"{tmp_path}/nvidia/"))

    cublas, loaded = ["cublas/lib/libcublasLt.so.12", "cublas/lib/libcublas.so.12"], []
    for name in [*cublas, "cu13/lib/libnvrtc.so.13"]:
        (path := tmp_path / "nvidia" / name).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    monkeypatch.setattr("sys.path", [str(tmp_path)])
    monkeypatch.setattr("ctypes.CDLL", load)
    nd4rs.Model.load(JOBS / "flowers.zip", device="cpu")
    assert not loaded
    with pytest.raises((RuntimeError, ValueError)):
        nd4rs.Model.load(JOBS / "flowers.zip", device="cuda:99")
    assert loaded == ["libnvrtc.so.13", *cublas]

"""`cargo xtask bench --cluster`: Spark on one executor and on two, and the costs of training."""

import copy
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import nd4rs
import numpy as np
import psutil

# The shape of an example, the classes, and the examples of a minibatch.
NETWORKS = {"lenet": ((1, 28, 28), 10, 64), "resnet18": ((3, 224, 224), 1000, 8)}
# Each job is a network, a number of minibatches that take one executor about a minute, and whether
# they pass through the JVM as a DataFrame.
JOBS = [("lenet", 10_000, False), ("resnet18", 320, False), ("resnet18", 200, True)]


def network(name: str) -> tuple[nd4rs.Model, nd4rs.DataSet]:
    (shape, classes, size), rng = NETWORKS[name], np.random.default_rng(0)
    labels = np.eye(classes, dtype=np.float32)[rng.integers(classes, size=size)]
    model = nd4rs.Model.load(Path(os.environ["ND4RS_BENCH_MODELS"], f"{name}.zip"))
    return model, nd4rs.DataSet(rng.random((size, *shape), np.float32), labels)


def export(data: nd4rs.DataSet, folder: Path, count: int) -> Path:
    folder.mkdir()
    data.save(first := folder / "dataset_0a_0.bin")
    for number in range(1, count):
        (folder / f"dataset_0a_{number}.bin").hardlink_to(first)
    return folder


def start_spark(executors: int) -> None:
    """Each executor and its Python workers get one core, as on a machine of their own."""
    import nd4rs.spark

    config = {"spark.scheduler.minRegisteredResourcesRatio": 1, "spark.cores.max": executors}
    config_text = {
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.driver.memory": "2g",
    }
    nd4rs.spark.session(f"local-cluster[{executors},1,2048]", {**config, **config_text})
    found = []
    for child in psutil.Process().children(recursive=True):
        # Spark starts helpers that end at once.
        with suppress(psutil.NoSuchProcess):
            if "CoarseGrainedExecutorBackend" in " ".join(child.cmdline()):
                found.append(child)
    for executor, core in zip(found, sorted(os.sched_getaffinity(0))[:executors], strict=True):
        for thread in executor.threads():
            os.sched_setaffinity(thread.id, [core])


def score(executors: int, folder: Path) -> None:
    import nd4rs.spark

    start_spark(executors)
    for name, count, is_frame in JOBS:
        model, data = network(name)
        # The first job starts the workers, and warms the JVM.
        for files in (count // 10, count):
            path = export(data, folder / f"{name}-{files}", files)
            scored = nd4rs.spark.run(model, nd4rs.spark.read(path) if is_frame else path, keep=[])
            start, total = (
                time.perf_counter(),
                scored.selectExpr("sum(prediction[0])").collect()[0][0],
            )
            taken = time.perf_counter() - start
            assert np.isclose(total, files * model.run(data)[:, 0].sum(), rtol=1e-4)
        print(">", f"{name}/{'frame' if is_frame else 'folder'}", count * len(data), taken)
    nd4rs.spark.session().stop()


def average(folder: Path) -> None:
    import nd4rs.spark

    start_spark(2)
    for name in NETWORKS:
        model, data = network(name)
        state = nd4rs.Trainer(model)._native.state()[0].nbytes
        ends: list[float] = []
        path = export(data, folder / name, 8)
        note = lambda _, ends=ends: ends.append(time.perf_counter())  # noqa: E731
        nd4rs.spark.fit(model, path, epochs=4, averaging_frequency=1, on_epoch=note)
        taken = np.diff(ends).min() / 4
        print(f"Spark, {name}: {state / 1e6:.1f} MB of state; a round of one step {taken:.2f} s")
    nd4rs.spark.session().stop()


def share(name: str) -> None:
    """One rank on one core, which is handed its own message as that of every other rank."""
    nd4rs.set_threads(1)
    model, data = network(name)
    model = model.edited(updater="adam")
    dense = sum(it.nbytes for it in model.parameters.values())
    rng = np.random.default_rng(1)
    many = nd4rs.DataSet.merge([data] * 20)
    many.features = rng.random(many.features.shape, np.float32)
    many.labels = rng.permuted(np.asarray(many.labels), axis=1)
    line = f"MPI, {name}: {dense / 1e6:.1f} MB of parameters"
    for ranks in (0, 1, 100):
        steps: list[tuple[float, int]] = []
        note = lambda at, steps=steps: steps.append((time.perf_counter(), at.sent_bytes))  # noqa: E731
        options: dict[str, Any] = {"epochs": 8, "batch_size": len(data), "on_step": note}
        if ranks:
            options["sharing"] = (0, lambda own, n=ranks: [own] * n), 1e-4, (1e-4, 1e-2)
        copy.copy(model)._fit(many, None, None, options)
        # By the last epoch the threshold has settled.
        taken, sent = np.median(np.diff(steps[-20:], axis=0), axis=0)
        line += f"; {1e3 * taken:.1f} ms a step " + (f"as one of {ranks}" if ranks else "alone")
    print(f"{line}; {sent / 1e3:.1f} kB sent in each")


def compare_executors() -> None:
    runs = []
    for executors in (1, 2):
        command = [sys.executable, __file__, "executors", str(executors)]
        lines = subprocess.check_output(command, text=True).splitlines()
        runs.append([line.split()[1:] for line in lines if line.startswith(">")])
    for (name, examples, one), (_, _, two) in zip(*runs, strict=True):
        print(
            f"Spark, {name}: one executor scores {examples} examples in {float(one):.1f} s, and "
            f"two in {float(two):.1f} s: {float(one) / float(two):.2f} times as fast (target: 1.7)"
        )


def main(job: str = "", executors: str = "") -> None:
    with tempfile.TemporaryDirectory() as folder:
        if executors:
            return score(int(executors), Path(folder))
        if job in "score":
            compare_executors()
        if job in "share":
            for name in NETWORKS:
                share(name)
        if job in "average":
            average(Path(folder))
    return None


if __name__ == "__main__":
    main(*sys.argv[1:])

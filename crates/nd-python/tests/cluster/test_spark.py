import copy
import io
import json
import os
import signal
import subprocess
import time
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pytest
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.functions import array_to_vector
from pyspark.sql import functions as sql
from support import (
    EXPECTED,
    FIXTURES,
    FLOWERS,
    JOBS,
    code_of,
    dl4j_case,
    flowers,
    handwritten,
    mlp,
    python,
    same,
    scores,
    vector,
)

import nd4rs
import nd4rs.spark
from nd4rs import DataSet, Model, MultiDataSet

close = np.testing.assert_allclose


def frame_of(spark, partitions=4, **arrays):
    table = pa.table(
        {
            name: list(map(np.ndarray.tolist, it)) if it.ndim > 1 else it
            for name, it in arrays.items()
        }
    )
    return spark.createDataFrame(table).repartition(partitions)


def export(folder, x, y, size=32):
    folder.mkdir()
    for number, first in enumerate(range(0, len(x), size)):
        DataSet(x[first : first + size], y[first : first + size]).save(
            folder / f"dataset_0a_{number}.bin"
        )
    return folder


def column(frame, name):
    return np.array([row[0] for row in frame.select(name).collect()])


def updater_state(model):
    model.save(file := io.BytesIO())
    return nd4rs.load(file.getvalue(), "updaterState.bin")


def die_once(marker, victim):
    """Kills this Python worker or its executor, unless that has been done."""
    try:
        Path(marker).touch(exist_ok=False)
    except FileExistsError:
        return
    if victim == "executor":
        next(it for it in psutil.Process().parents() if it.name() == "java").kill()
    os.kill(os.getpid(), signal.SIGKILL)


def dying(frame, marker, victim):
    """The same rows, but one task dies after it has passed some on."""

    def run(batches):
        for batch in batches:
            for first in range(0, len(batch), 100):
                yield batch[first : first + 100]
                if first == 200:
                    time.sleep(2)
                    die_once(marker, victim)

    return frame.mapInArrow(run, frame.schema)


def descendants(pid, ask):
    """What `ask` gives for each descendant. Spark starts helpers that end at once."""
    answers = {}
    for child in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if child.status() != psutil.STATUS_ZOMBIE:
                answers[child] = ask(child)
    return answers


def executors():
    commands = descendants(os.getpid(), lambda it: " ".join(it.cmdline()))
    return [it for it, command in commands.items() if "CoarseGrainedExecutorBackend" in command]


def listeners(pid):
    sockets = chain(*descendants(pid, psutil.Process.net_connections).values())
    return {it.laddr.ip.removeprefix("::ffff:") for it in sockets if it.status == "LISTEN"}


def test_two_executors_listen_only_on_loopback(spark):
    spark.range(100).repartition(4).rdd.count()
    assert len(executors()) == 2
    assert listeners(os.getpid()) <= {"127.0.0.1", "::1"}


def test_with_no_cluster_named_spark_starts_locally_and_the_docs_run(tmp_path):
    (tmp_path / "fixtures").symlink_to(FIXTURES)
    (code,) = ["".join(it for it in code_of("docs/cluster.md") if "mpi" not in it)]
    code += "\nprint('>', nd4rs.spark.session().sparkContext.master, flush=True)\ninput()"
    env = {name: it for name, it in os.environ.items() if "SPARK" not in name}
    with python(code, stdin=subprocess.PIPE, cwd=tmp_path, env=env) as process:
        assert next(it for it in process.stdout if it.startswith(">")) == "> local[*]\n"
        assert listeners(process.pid) <= {"127.0.0.1", "::1"}
        process.communicate("\n")


def test_dl4js_files_give_dl4js_results(spark):
    model = Model.load(JOBS / "digits.zip")
    scored = nd4rs.spark.run(model, JOBS / "batches", normalize=False)
    assert scored.columns == ["features", "labels", "prediction"]
    close(column(scored, "prediction"), scores("batches", 10), atol=1e-5)
    alone = nd4rs.spark.run(model, JOBS / "batches", keep=[], normalize=False)
    assert alone.columns == ["prediction"]
    same(column(alone, "prediction"), column(scored, "prediction"))
    evaluation = nd4rs.spark.evaluate(model, JOBS / "batches", normalize=False)
    assert evaluation.confusion.ravel().tolist() == EXPECTED["batches"]["confusion"]
    with pytest.raises(ValueError, match="normalize=True"):
        nd4rs.spark.run(model, JOBS / "batches")


def test_a_table_is_scored_as_on_one_machine(spark):
    model, (x, species) = Model.load(JOBS / "flowers.zip"), flowers()
    table = spark.read.csv(str(JOBS / "flowers.csv"), header=True, inferSchema=True)
    vectors = VectorAssembler(inputCols=table.columns[:4], outputCol="features").transform(table)
    close(column(nd4rs.spark.run(model, vectors), "prediction"), scores("flowers", 3), atol=1e-5)
    merged = nd4rs.spark.evaluate(model, vectors.repartition(60), labels="species")
    assert str(merged) == str(model.evaluate(x, species))
    some = sql.when(sql.col("species") != "poppy", sql.array(*table.columns[:4]))
    rows = nd4rs.spark.run(model, table, features=some).collect()
    assert [row.prediction is None for row in rows] == (species == "poppy").tolist()
    assert nd4rs.spark.run(model, vectors.limit(0)).collect() == []


def test_sequences_of_any_length_and_several_inputs(spark, tmp_path):
    model, rng = Model.load(JOBS / "waves.zip"), np.random.default_rng(0)
    waves = [rng.normal(size=(2, steps)).astype("f4") for steps in (3, 3, 5, 1)]
    frame = spark.createDataFrame([(it.tolist(),) for it in waves], "features array<array<float>>")
    for row, wave in zip(nd4rs.spark.run(model, frame).collect(), waves, strict=True):
        close(row.prediction, model.run(wave[None])[0], atol=1e-6)
    nd4rs.spark.write(frame.coalesce(1), tmp_path / "waves")
    assert column(nd4rs.spark.read(tmp_path / "waves"), "features_mask").sum(1).tolist() == [
        3,
        3,
        5,
        1,
    ]

    graph, case = dl4j_case("models/M2.1.zip", "element-wise-subtract.zip")
    inputs = [case[f"input_{index}"] for index in range(len(graph.inputs))]
    (tmp_path / "multi").mkdir()
    MultiDataSet(inputs).save(tmp_path / "multi/mds_0a_0.bin")
    close(
        column(nd4rs.spark.run(graph, tmp_path / "multi"), "prediction"),
        case["output_0"],
        atol=1e-6,
    )
    ragged = spark.createDataFrame([([[1.0], [2.0, 3.0]],)], ["features"])
    with pytest.raises(ValueError, match="differ in length"):
        nd4rs.spark.run(model, ragged)


@pytest.mark.parametrize(
    "name", ["dataset/label-names", "dataset/f64", "multi-dataset/missing-masks"]
)
def test_what_is_read_is_written_back(spark, tmp_path, name):
    original = FIXTURES / f"nd4j-M2.1/{name}.bin"
    nd4rs.spark.read(original).write.format("nd4j").mode("append").save(str(tmp_path))
    (written,) = tmp_path.iterdir()
    assert written.name.startswith("mds_" if "multi" in name else "dataset_")
    expected, actual = nd4rs.load_all(original), nd4rs.load_all(written)
    assert actual.keys() == expected.keys()
    for role in expected:
        same(actual[role], expected[role])


def test_real_nd4j_reads_what_is_written(spark, tmp_path):
    x, species = flowers()
    frame = frame_of(spark, x=x, species=species)
    nd4rs.spark.write(
        frame,
        tmp_path / "sets",
        features=sql.col("x").cast("array<float>"),
        labels="species",
        class_names=FLOWERS,
        batch_size=8,
    )
    nd4rs.spark.write(
        frame, tmp_path / "multi", features=["x", sql.col("x")[0]], labels=[sql.col("x")[1]]
    )
    command = [*json.loads(os.environ["ND4RS_READ_EXPORTED"]), *tmp_path.glob("*/*")]
    lines = subprocess.check_output(command, text=True).splitlines()
    files = [json.loads(it[2:]) for it in lines if it.startswith("> ")]
    sets, multi = ([it for it in files if ("names" in it) == kind] for kind in (True, False))
    assert all(it["names"] == FLOWERS for it in sets) and max(len(it["rows"]) for it in sets) == 8
    one_hot = species[:, None] == np.array(FLOWERS)
    for read, expected in ((sets, np.hstack([x, one_hot])), (multi, np.hstack([x, x[:, :2]]))):
        assert sorted(row for it in read for row in it["rows"]) == sorted(expected.tolist())


def test_modes_of_writing(spark, tmp_path):
    frame = spark.range(50).select(sql.col("id").alias("features"))
    nd4rs.spark.write(frame, tmp_path)
    with pytest.raises(FileExistsError):
        nd4rs.spark.write(frame, tmp_path)
    nd4rs.spark.write(frame, tmp_path, mode="append")
    nd4rs.spark.write(
        nd4rs.spark.read(tmp_path).where("features[0] < 10"), tmp_path, mode="overwrite"
    )
    before = sorted(tmp_path.iterdir())
    failing = frame.where(sql.assert_true(sql.col("features") < 45, "gives up").isNull())
    with pytest.raises(Exception, match="gives up"):
        nd4rs.spark.write(failing, tmp_path, mode="overwrite", batch_size=1)
    assert sorted(tmp_path.iterdir()) == before
    (tmp_path / "README.txt").write_text("notes")
    assert sorted(column(nd4rs.spark.read(tmp_path), "features").ravel()) == sorted(
        [*range(10)] * 2
    )
    (tmp_path / "thesis.pdf").write_text("mine")
    with pytest.raises(Exception, match=r"thesis\.pdf"):
        nd4rs.spark.write(frame, tmp_path, mode="overwrite")


def test_an_object_store(spark, s3):
    x, y = handwritten()
    nd4rs.spark.write(
        frame_of(spark, features=x[:200], labels=y[:200].astype("i8")), s3, classes=10
    )
    model = mlp(64, 10)
    same(nd4rs.spark.evaluate(model, s3).confusion, model.evaluate(x[:200], y[:200]).confusion)
    assert nd4rs.spark.fit(model, s3)[0].examples == 200


@pytest.mark.parametrize("victim", ["worker", "executor"])
def test_a_kill_loses_and_doubles_no_row_and_leaves_no_partial_file(spark, tmp_path, victim):
    numbers = spark.range(2000, numPartitions=4).select(sql.col("id").alias("features"))
    nd4rs.spark.write(dying(numbers, tmp_path / "died", victim), tmp_path / "out", batch_size=50)
    assert (tmp_path / "died").exists()
    files = list((tmp_path / "out").iterdir())
    rows = np.concatenate([DataSet.load(it).features for it in files]).ravel()
    assert len(files) == 40 and sorted(rows) == list(range(2000))

    (x, y), model = handwritten(), mlp(64, 10)
    frame = dying(frame_of(spark, features=x, labels=y.astype("i8")), tmp_path / "again", victim)
    same(nd4rs.spark.evaluate(model, frame).confusion, model.evaluate(x, y).confusion)
    assert (tmp_path / "again").exists()


def test_normalizers_are_fitted_over_partitions(spark):
    x = handwritten()[0].astype("f8") + 1e6
    frame = frame_of(spark, 7, features=x, labels=x[:, 20])
    statistics = nd4rs.spark.standardize(frame, with_labels=True).statistics
    close(statistics["mean"][0], x.mean(0), rtol=1e-14)
    close(statistics["std"][0], np.maximum(x.std(0), 1e-5), rtol=1e-8)
    close(statistics["label_std"].item(), x[:, 20].std(), rtol=1e-8)
    assert nd4rs.spark.min_max(frame, -1, 1) == nd4rs.Normalizer.min_max(x, -1, 1)


def test_averaging_gives_the_mean_of_the_workers_parameters_and_updater_states(spark, tmp_path):
    (x, y), model = handwritten(), mlp(64, 16, 10, dtype="f8")
    x, y, workers = x[:112], np.eye(10)[y[:112]], []
    for rows in ([slice(0, 32), slice(64, 96)], [slice(32, 64), slice(96, 112)]):
        trainer = nd4rs.Trainer(model)
        for batch in rows:
            trainer.step(x[batch], y[batch])
        workers.append(trainer.model())
    (progress,) = nd4rs.spark.fit(model, export(tmp_path / "sets", x, y), workers=2)
    assert (progress.epoch, progress.iterations, progress.examples) == (1, 2, 112)
    for read in (vector, updater_state):
        close(read(model), (64 * read(workers[0]) + 48 * read(workers[1])) / 112, atol=1e-14)


def test_one_step_of_descent_each_round_equals_one_machine(spark):
    x, y = handwritten()
    model = mlp(64, 16, 10, dtype="f8").edited(updater="sgd", learning_rate=0.5)
    alone = copy.copy(model)
    expected = alone.fit(x, y, epochs=3, batch_size=len(x))
    frame = frame_of(spark, features=x, labels=y.astype("i8"))
    history = nd4rs.spark.fit(model, frame, epochs=3, batch_size=len(x))
    close(vector(model), vector(alone), atol=1e-12)
    close([it.loss for it in history], [it.loss for it in expected], rtol=1e-12)


def test_training_learns_and_a_killed_executor_changes_no_bit(spark):
    def kill(progress):
        if progress.epoch == 1:
            executors()[0].kill()

    (x, y), models = handwritten(), [mlp(64, 32, 10), mlp(64, 32, 10)]
    names = np.array([*"abcdefghij"])[y]
    frame = frame_of(spark, features=x[:1400] * 16, labels=names[:1400])
    options = {"epochs": 3, "averaging_frequency": 12, "learning_rate": 0.01, "standardize": True}
    for model, on_epoch in zip(models, (None, kill), strict=True):
        history = nd4rs.spark.fit(model, frame, workers=2, on_epoch=on_epoch, **options)
        assert [it.examples for it in history] == [1400] * 3
    same(*map(vector, models))
    assert model.evaluate(x[1400:] * 16, names[1400:], normalize=True).accuracy > 0.85


def test_a_model_is_prepared_once_for_each_worker_and_keeps_to_its_core(spark, tmp_path):
    log = tmp_path / "log"

    class Logging(Model):
        def __setstate__(self, state):
            super().__setstate__(state)
            with log.open("a") as lines:
                print("loaded", os.getpid(), file=lines)

        def run(self, x, mask=None, **options):
            before = psutil.Process().num_threads()
            result = super().run(x, mask, **options)
            assert len(x) == 1 or psutil.Process().num_threads() <= before
            return result

    model = Logging.load(JOBS / "digits.zip")
    frame = frame_of(spark, 8, features=np.zeros((512, 784), "f4"))
    for _ in range(2):
        assert len(column(nd4rs.spark.run(model, frame, normalize=True), "prediction")) == 512
    loads = log.read_text().splitlines()
    # There were 16 tasks.
    assert len(loads) == len(set(loads)) <= 4


def test_classes_keep_their_meaning_however_they_are_written(spark, tmp_path):
    model, (x, species) = Model.load(JOBS / "flowers.zip"), flowers()
    frame, expected = frame_of(spark, features=x, labels=species), model.evaluate(x, species)
    nd4rs.spark.write(frame.where("labels != 'poppy'"), tmp_path / "a", class_names=FLOWERS[::-1])
    nd4rs.spark.write(frame.where("labels = 'poppy'"), tmp_path / "a", mode="append")
    nd4rs.spark.write(nd4rs.spark.read(tmp_path / "a"), tmp_path / "b", class_names=FLOWERS)
    assert DataSet.load(next((tmp_path / "b").iterdir())).label_names == FLOWERS
    both = nd4rs.spark.read(tmp_path / "a", tmp_path / "b")
    same(nd4rs.spark.evaluate(model, both).confusion, 2 * expected.confusion)

    with pytest.raises(Exception, match="cannot join"):
        nd4rs.spark.write(frame, tmp_path / "a", class_names=FLOWERS, mode="append")
    with pytest.raises(ValueError, match="4 classes"):
        nd4rs.spark.write(frame, tmp_path / "c", classes=4)
    DataSet(x, np.zeros((45, 3), "f4")).save(tmp_path / "b/unnamed.bin")
    with pytest.raises(Exception, match="label names are None"):
        nd4rs.spark.read(tmp_path / "b").count()


def test_several_inputs_have_named_classes_too(spark):
    graph, case = dl4j_case("models/M2.1.zip", "merge-rows.zip")
    inputs = {f"features_{index}": case[f"input_{index}"] for index in range(len(graph.inputs))}
    names = np.array([*"zyxwvuts"[: case["output_0"].shape[1]]])
    frame = frame_of(spark, 5, **inputs, best=names[case["output_0"].argmax(1)])
    assert nd4rs.spark.evaluate(graph, frame, labels="best", class_names=list(names)).accuracy == 1


def test_nulls_give_nulls_and_no_column_is_lost(spark):
    model, rows = Model.load(JOBS / "flowers.zip"), [(1.0, 2.0), (None, 2.0), (3.0, 4.0)]
    frame = spark.createDataFrame(rows, "a double, Prediction double").coalesce(1)
    cells = sql.array(*["a"] * 4)
    vectors = sql.when(sql.col("a").isNotNull(), array_to_vector(cells))
    for features in (cells, vectors):
        scored = nd4rs.spark.run(model, frame, features=features, column="scores").collect()
        assert [row.scores is None for row in scored] == [False, True, False]
    with pytest.raises(ValueError, match="already"):
        nd4rs.spark.run(model, frame, features=cells)
    with pytest.raises(ValueError, match=r"functions\.array"):
        nd4rs.spark.run(model, frame, features=["a"] * 4, column="scores")

"""The real TensorFlow, for `cargo xtask`: `tensorflow_oracle.py JOB PATH...`."""

import io
import json
import sys
import tempfile
import zipfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

import contest
import tensorflow_loops
import tensorflow_regressions
from tensorflow_cases import Case, cases

v1 = tf.compat.v1
Arrays = dict[str, NDArray[Any]]


def session_of(file: Path) -> tf.compat.v1.Session:
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(v1.GraphDef.FromString(file.read_bytes()), name="")
    return v1.Session(graph=graph)


def npy(array: NDArray[Any]) -> bytes:
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def add_entry(archive: zipfile.ZipFile, name: str, content: bytes | str) -> None:
    archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def write_graphs(archive: zipfile.ZipFile, graphs: Iterable[Case]) -> str:
    """Returns their manifest."""
    add = partial(add_entry, archive)
    # Its optimizer folds a bias into a convolution even if that is along another axis.
    plain = v1.ConfigProto(graph_options={"rewrite_options": {"disable_meta_optimizer": True}})
    manifest = {}
    for name, build, arrays in graphs:
        with tf.Graph().as_default() as graph, v1.Session(config=plain) as session:
            is_fixed = [False] + [True] * (len(arrays) - 1)
            shapes = [
                [a.shape[0] if f else None, *a.shape[1:]]
                for a, f in zip(arrays, is_fixed, strict=True)
            ]
            inputs = [
                v1.placeholder(a.dtype, shape, "x") for a, shape in zip(arrays, shapes, strict=True)
            ]
            outputs = tf.nest.flatten(build(*inputs))
            results = session.run(outputs, dict(zip(inputs, arrays, strict=True)))
        add(f"{name}/graph.pb", graph.as_graph_def().SerializeToString(deterministic=True))
        for tensor, array in zip(inputs + outputs, arrays + results, strict=True):
            # The last bits depend on the processor.
            is_inexact = tensor.dtype == tf.float32 and tensor.op.type != "Placeholder"
            add(
                f"{name}/{tensor.name}",
                npy(np.round(array * 2**20) / 2**20 if is_inexact else array),
            )
        manifest[name] = {
            "inputs": [tensor.name for tensor in inputs],
            "outputs": {t.name: None if t.shape.rank is None else list(t.shape) for t in outputs},
        }
    return json.dumps(manifest)


def write_cases(archive: zipfile.ZipFile) -> None:
    add, manifest = partial(add_entry, archive), write_graphs(archive, cases())
    for dtype in ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]:
        array = np.array([[0, 1, 100], [3 if dtype[0] == "u" else -3, 5, 5]]).astype(dtype)
        add(f"tensors/{array.dtype}.npy", npy(array))
        add(f"tensors/{array.dtype}.packed", tf.io.serialize_tensor(array).numpy())
        listed = tf.make_tensor_proto(array.ravel()[:5].tolist(), array.dtype, [2, 3])
        add(f"tensors/{array.dtype}.listed", listed.SerializeToString())
    add("tensors/bf16", tf.make_tensor_proto([1.5, -2.0], tf.bfloat16, [3]).SerializeToString())
    add("tensors/strings", tf.io.serialize_tensor([["a", ""], ["grün", "z"]]).numpy())
    add("manifest.json", manifest)


def write_events(file: Path) -> None:
    """TensorFlow 2's summaries, then 1's, with times that are the same in every run."""
    with tempfile.TemporaryDirectory() as folder:
        with tf.summary.create_file_writer(folder).as_default() as writer:
            for step in range(3):
                tf.summary.write("loss", -0.5 * step, step, plugin("scalars"))
            tf.summary.write('=SUM(1,"2")', 7.0, 3, plugin("scalars"))
            buckets = np.array([[0, 1, 4], [1, 2, 6.0]])
            tf.summary.write("weights", buckets, 3, plugin("histograms"))
            tf.summary.write("matrix", [[1, 2], [3, 4]], 4)
            writer.close()
        events = list(v1.train.summary_iterator(str(next(Path(folder).iterdir()))))
    with tf.Graph().as_default() as graph, v1.Session() as session:
        logged = v1.summary.merge(
            [v1.summary.scalar("old", 0.25), v1.summary.histogram("spread", [1.0, 1, 3])]
        )
        events.append(v1.Event(step=5, summary=v1.Summary.FromString(session.run(logged))))
    events.append(v1.Event(graph_def=graph.as_graph_def().SerializeToString(deterministic=True)))
    with tf.io.TFRecordWriter(str(file)) as writer:
        for number, event in enumerate(events):
            event.wall_time = 1_700_000_000.5 + number
            writer.write(event.SerializeToString(deterministic=True))


def plugin(name: str) -> tf.compat.v1.SummaryMetadata:
    return v1.SummaryMetadata(plugin_data={"plugin_name": name})


def fixtures(folder: Path) -> None:
    with zipfile.ZipFile(folder / "cases.zip", "w") as archive:
        write_cases(archive)
    for name, module in {"regressions": tensorflow_regressions, "loops": tensorflow_loops}.items():
        with zipfile.ZipFile(folder / f"{name}.zip", "w") as archive:
            add_entry(archive, "manifest.json", write_graphs(archive, module.cases()))
    write_events(folder / "events.tfevents")


def run(*graphs: Path) -> None:
    """Beside each graph is a `.npz` of its inputs, and a `.txt` of the tensors to fetch."""
    for file in graphs:
        fetches = file.with_suffix(".txt").read_text().split()
        feeds = {f"{name}:0": array for name, array in np.load(file.with_suffix(".npz")).items()}
        np.savez(
            file.with_suffix(".out.npz"),
            *session_of(file).run([f"{name}:0" for name in fetches], feeds),
        )


def events(file: Path) -> None:
    """Prints a line for each value and graph, with a number that stands for its content."""
    for event in v1.train.summary_iterator(str(file)):
        if event.HasField("graph_def"):
            print(json.dumps([event.step, "", len(v1.GraphDef.FromString(event.graph_def).node)]))
        for value in event.summary.value:
            total = value.simple_value + sum(value.histo.bucket)
            if value.HasField("tensor") and value.tensor.dtype != tf.string:
                array = tf.make_ndarray(value.tensor).astype(np.float64)
                total = float((array[:, 2] if array.shape[1:] == (3,) else array).sum())
            print(json.dumps([event.step, value.tag, total]))


def freeze(folder: Path) -> None:
    """The benchmark's graphs with seeded weights, and their outputs for its input."""
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    tf.keras.utils.set_random_seed(1)
    applications = tf.keras.applications
    for name, build in {
        "inception": applications.InceptionV3,
        "mobilenet": applications.MobileNetV2,
    }.items():
        model = build(weights=None)
        shape = [1, *model.input_shape[1:]]
        # Without statistics that fit, the activations would fade to nothing.
        for layer in model.layers:
            if isinstance(layer, tf.keras.layers.BatchNormalization):
                layer.momentum = 0.0
                layer.beta.assign(tf.random.uniform(layer.beta.shape, -0.5, 0.5))
        image = contest.operand(0, "f32", "x".join(map(str, shape)))
        model(np.concatenate([image, tf.random.uniform(shape, -1, 3)]), training=True)
        function = tf.function(lambda x, model=model: model(x, training=False))
        frozen = convert_variables_to_constants_v2(
            function.get_concrete_function(tf.TensorSpec([None, *shape[1:]]))
        )
        file = folder / f"{name}.pb"
        file.write_bytes(frozen.graph.as_graph_def().SerializeToString())
        np.save(file.with_suffix(".npy"), session_of(file).run("Identity:0", {"x:0": image}))


def contend(folder: Path) -> None:
    def prepare(op: str, _: str, arrays: Arrays) -> tuple[str, contest.Names]:
        network = session_of(folder / f"{op}.pb").make_callable("Identity:0", ["x:0"])
        return "network(a)", {"network": network, **arrays}

    contest.serve(tf.__version__, prepare)


if __name__ == "__main__":
    jobs: dict[str, Any] = {job.__name__: job for job in (fixtures, run, events, freeze, contend)}
    jobs[sys.argv[1]](*map(Path, sys.argv[2:]))

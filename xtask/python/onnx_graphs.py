"""Builds graphs with open batch and time axes, and with the corners of lists and routines.

They go to the zip that the argument names, with their inputs, in the form of `cases.zip`.
"""

import io
import json
import sys
import zipfile
from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow.python.keras.layers.legacy_rnn.rnn_cell_impl import LSTMCell

v1, raw = tf.compat.v1, tf.raw_ops

ROWS = np.random.default_rng(0).normal(size=(4, 3)).astype(np.float32)
LENGTHS = np.array([5, 3, 0], np.int32)
STEPS = np.random.default_rng(1).normal(size=(3, 5, 8)).astype(np.float32)
STEPS[np.arange(5) >= LENGTHS[:, None]] = 0

# Its name, its graph, its outputs, and the values of the inputs `x0`, `x1` and so on.
Case = tuple[str, Any, list[Any], list[Any]]


def count(x: tf.Tensor) -> tf.Tensor:
    return tf.shape(x)[0]


def array(size: tf.Tensor, **settings: object) -> tf.TensorArray:
    return tf.TensorArray(tf.float32, size, clear_after_read=False, **settings)


def ragged(size: tf.Tensor) -> tf.TensorArray:
    return array(size, infer_shape=False)


def growing() -> tf.TensorArray:
    return array(0, dynamic_size=True, element_shape=[3])


def loop(
    passes: tf.Tensor, state: tf.TensorArray, body: Callable[[Any, Any], Any]
) -> tf.TensorArray:
    return tf.while_loop(lambda i, _: i < passes, lambda i, a: (i + 1, body(i, a)), (0, state))[1]


def filtered(x: tf.Tensor) -> tf.Tensor:
    def body(i: tf.Tensor, kept: tf.TensorArray) -> tf.TensorArray:
        return tf.cond(x[i, 0] > 0, lambda: kept.write(kept.size(), x[i]), lambda: kept)

    return loop(count(x), growing(), body).stack()


def split(x: tf.Tensor) -> object:
    parts = ragged(3).split(x, tf.stack([1, 0, count(x) - 1]))
    return parts.read(2), parts.read(1), parts.write(0, x).concat()


def unset(x: tf.Tensor) -> object:
    one, declared = array(3).write(1, x), array(3, element_shape=[2])
    return one.read(0), one.gather([2, 1, 1]), one.concat(), declared.read(count(x) % 3)


def pushed(x: tf.Tensor) -> object:
    kind = {"element_dtype": tf.float32}
    rows = raw.EmptyTensorList(element_shape=-1, max_num_elements=-1, **kind)
    rows = loop(count(x), rows, lambda i, a: raw.TensorListPushBack(input_handle=a, tensor=x[i]))
    rows, last = raw.TensorListPopBack(input_handle=rows, element_shape=-1, **kind)
    lists = rows, raw.TensorListResize(input_handle=rows, size=7)
    return last, [raw.TensorListStack(input_handle=it, element_shape=[3], **kind) for it in lists]


def running(x: tf.Tensor) -> object:
    ops, flags = (tf.cumsum, tf.math.cumprod), (False, True)
    return [op(x, axis, a, b) for op in ops for axis in (0, -1) for a in flags for b in flags]


def summed(x: tf.Tensor) -> object:
    batched = tf.einsum("...ij,...jK->...iK", tf.stack([x, x]), tf.transpose(x))
    pairs = tf.einsum("...j,...j->...", x[:, None], x)
    return batched, pairs, tf.einsum("ii->i", x @ tf.transpose(x))


def placed(x: tf.Tensor) -> object:
    sums = [tf.scatter_nd(tf.where(x > it) * 0, x[x > it], [2, 2]) for it in (0, 9)]
    return sums, tf.where(x[0, 0] > 0), tf.gather_nd(x, tf.where(x > 9))


# Each takes `ROWS`, for which `count(x) - 4` is no pass at all.
LISTS: dict[str, Callable[[Any], Any]] = {
    "gaps": lambda x: loop(
        count(x), array(2 * count(x)), lambda i, a: a.write(2 * i, x[i])
    ).stack(),
    "no-pass": lambda x: loop(
        count(x) - 4, array(2).write(1, x), lambda _, a: a.write(0, -x)
    ).stack(),
    "empty": lambda x: loop(count(x) - 4, growing(), lambda i, a: a.write(i, x[i])).stack(),
    "overwritten": lambda x: loop(count(x), array(2), lambda i, a: a.write(i % 2, x[i])).stack(),
    "ragged": lambda x: loop(count(x), ragged(count(x)), lambda i, a: a.write(i, x[:i])).concat(),
    "read-back": lambda x: loop(
        count(x), array(count(x) + 1).write(0, x[0]), lambda i, a: a.write(i + 1, a.read(i) + x[i])
    ).stack(),
    "flags": lambda x: tf.map_fn(lambda row: row[0] > 0, x, fn_output_signature=tf.bool),
    "nested": lambda x: tf.map_fn(lambda row: tf.scan(tf.multiply, row, reverse=True), x),
    "filtered": filtered,
    "split": split,
    "unset": unset,
    "pushed": pushed,
}

ROUTINES: dict[str, tuple[Callable[[Any], Any], Any]] = {
    "atan2": (lambda x: tf.atan2(x[:, None], x), np.array([0, -0.0, 1, -3, np.inf, -np.inf], "f")),
    "one-hot": (lambda x: tf.one_hot(x, count(x), axis=0), np.array([[-1, 0], [1, 5]])),
    "ties": (lambda x: tf.math.top_k(x, 3), np.array([[1, 2, 2, 2, 1], [0, 0, 0, 0, 0]], "f")),
    "remainder": (lambda x: tf.truncatemod(x, [7, -7]), np.array([[2**62 + 1, -(2**62) - 3]])),
    "reversed": (lambda x: tf.reverse_sequence(tf.stack([x, -x]), [0, 1, 4], 1, 2), ROWS),
    "running": (running, ROWS),
    "einsum": (summed, ROWS),
    "places": (placed, ROWS),
}


def built(
    name: str, function: Callable[..., Any], *inputs: NDArray[Any], open_axes: int = 1
) -> Case:
    with tf.Graph().as_default() as graph, v1.Session() as session:
        fed = [
            v1.placeholder(
                x.dtype, ([None] * open_axes + [*x.shape[open_axes:]])[: x.ndim], f"x{i}"
            )
            for i, x in enumerate(inputs)
        ]
        outputs = [tf.identity(y, "y") for y in tf.nest.flatten(function(*fed))]
        session.run(v1.global_variables_initializer())
        names = [y.op.name for y in outputs]
        frozen = graph.as_graph_def()
        if v1.global_variables():
            frozen = v1.graph_util.convert_variables_to_constants(session, frozen, names)
    return name, frozen, outputs, list(inputs)


def dynamic_rnn(x: tf.Tensor, lengths: tf.Tensor | None = None) -> object:
    return v1.nn.dynamic_rnn(LSTMCell(16), x, lengths, dtype=tf.float32)


def cases() -> Iterator[Case]:
    layers = keras.layers
    stacks = {
        "lstm": [layers.LSTM(16, return_sequences=True), layers.LSTM(16)],
        "masked": [layers.Masking(), layers.Bidirectional(layers.GRU(16, return_sequences=True))],
    }
    for name, stack in stacks.items():
        model = keras.Sequential([keras.Input((None, 8)), *stack])
        traced = tf.function(model).get_concrete_function(tf.TensorSpec([None, None, 8], name="x0"))
        for form in ("switches", "functions"):
            frozen = convert_variables_to_constants_v2(traced, form == "switches")
            yield f"keras-{name}-{form}", frozen.graph.as_graph_def(), frozen.outputs, [STEPS]
    for name, (function, x) in ROUTINES.items():
        yield built(name, function, x)
    yield from (built(f"{name}-functions", it, ROWS) for name, it in LISTS.items())
    v1.disable_control_flow_v2()
    yield from (built(f"{name}-switches", it, ROWS) for name, it in LISTS.items())
    yield built("dynamic_rnn", dynamic_rnn, STEPS, open_axes=2)
    yield built("dynamic_rnn-lengths", dynamic_rnn, STEPS, LENGTHS, open_axes=2)


def main() -> None:
    keras.utils.set_random_seed(0)
    manifest = {}
    with zipfile.ZipFile(sys.argv[1], "w") as archive:
        for name, graph, outputs, inputs in cases():
            archive.writestr(f"{name}/graph.pb", graph.SerializeToString())
            manifest[name] = {"outputs": dict.fromkeys(y.name for y in outputs)}
            for place, x in enumerate(inputs):
                np.save(file := io.BytesIO(), x)
                archive.writestr(f"{name}/x{place}:0", file.getvalue())
        archive.writestr("manifest.json", json.dumps(manifest))


if __name__ == "__main__":
    main()

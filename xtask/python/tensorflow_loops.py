"""Frozen LSTMs, loops, branches and calls, and the ops that only need to run."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from tensorflow_cases import Case, call, ops, values, whole
from tensorflow_generators.flow import functional

v1 = tf.compat.v1
first_version = functional(False)


class Lstm:
    """A cell for `dynamic_rnn`, with the ops of TensorFlow 1's `BasicLSTMCell`."""

    state_size, output_size = (4, 4), 4

    def __init__(self, inputs: int) -> None:
        self.weights, self.bias = tf.constant(values(inputs + 4, 16)), tf.constant(values(16))

    def zero_state(self, batch: tf.Tensor, dtype: tf.DType) -> object:
        return (tf.zeros([batch, 4], dtype),) * 2

    def __call__(self, x: tf.Tensor, state: tuple[tf.Tensor, tf.Tensor]) -> object:
        sums = tf.nn.bias_add(tf.concat([x, state[1]], 1) @ self.weights, self.bias)
        i, j, f, o = tf.split(sums, 4, 1)
        cell = state[0] * tf.sigmoid(f + 1) + tf.sigmoid(i) * tf.tanh(j)
        output = tf.tanh(cell) * tf.sigmoid(o)
        return output, (cell, output)


def recurrent() -> Iterator[Case]:
    x, lengths = values(3, 5, 2), np.array([5, 0, 2], np.int32)
    rnn = partial(v1.nn.dynamic_rnn, dtype=tf.float32)
    yield "dynamic_rnn", first_version(lambda x: rnn(Lstm(2), x)), [x]
    yield "dynamic_rnn-lengths", first_version(lambda x, n: rnn(Lstm(2), x, n)), [x, lengths]
    both = partial(v1.nn.bidirectional_dynamic_rnn, dtype=tf.float32)
    yield (
        "dynamic_rnn-both",
        first_version(lambda x, n: both(Lstm(2), Lstm(2), x, n)[0]),
        [x, lengths],
    )

    k = keras.layers
    masked = x * (np.arange(5) < lengths[:, None])[..., None].astype(np.float32)
    models = {
        "lstm": [k.LSTM(4, return_sequences=True), k.LSTM(3), k.Dense(2, "softmax")],
        "masked": [k.Masking(), k.Bidirectional(k.GRU(3, return_sequences=True))],
    }
    for name, layers in models.items():
        model = keras.Sequential([keras.Input([None, 2]), *layers])
        model.set_weights([values(*weights.shape) for weights in model.weights])
        function = tf.function(model).get_concrete_function(
            tf.TensorSpec([None, None, 2], name="x")
        )
        for lowers in (True, False):
            graph = convert_variables_to_constants_v2(function, lowers).graph.as_graph_def()
            build = partial(imported, graph)
            yield f"keras-{name}-{'switches' if lowers else 'functions'}", build, [masked]

    state, peepholes = values(3, 4), dict.fromkeys(["wci", "wcf", "wco"], values(4))
    weights = {"w": values(6, 16), "b": values(16), "cs_prev": state, "h_prev": -state, **peepholes}
    yield "BlockLSTM", call("BlockLSTM", "x", seq_len_max=5, **weights), [values(5, 3, 2)]
    yield "LSTMBlockCell", call("LSTMBlockCell", "x", use_peephole=True, **weights), [values(3, 2)]
    weights = {"w_ru": values(6, 8), "w_c": values(6, 4), "b_ru": values(8), "b_c": values(4)}
    yield "GRUBlockCell", call("GRUBlockCell", "x", h_prev=state, **weights), [values(3, 2)]


def imported(graph: tf.compat.v1.GraphDef, x: tf.Tensor) -> object:
    return tf.graph_util.import_graph_def(graph, {"x": x}, ["Identity:0"], name="f")


def flow() -> Iterator[Case]:
    def collatz(n: tf.Tensor) -> object:
        def step(count: tf.Tensor, n: tf.Tensor) -> object:
            return count + 1, tf.cond(tf.equal(n % 2, 0), lambda: n // 2, lambda: 3 * n + 1)

        return tf.map_fn(lambda n: tf.while_loop(lambda _, n: n > 1, step, (0, n))[0], n)

    def growing(x: tf.Tensor) -> object:
        shapes = [tf.TensorShape([None, 2])]
        double = lambda x: [tf.concat([x, -x], 0)]  # noqa: E731
        return tf.while_loop(lambda x: tf.size(x) < 20, double, [x], shapes)

    def dropping(x: tf.Tensor, is_training: tf.Tensor) -> object:
        return tf.cond(is_training[0], lambda: tf.nn.dropout(x, 0.5), lambda: x + 1)

    programs: dict[str, tuple[Callable[..., Any], list[NDArray[Any]]]] = {
        "collatz": (collatz, [np.array([1, 6, 27], np.int32)]),
        "growing": (growing, [values(2, 2)]),
        "scan": (lambda x: tf.scan(lambda a, b: a * b + 1, x, reverse=True), [values(4, 3)]),
        "dropout": (dropping, [values(2, 3), np.array([False])]),
    }
    for name, (build, arrays) in programs.items():
        yield f"{name}-switches", first_version(build), arrays
        yield f"{name}-functions", build, arrays
    inner = tf.function(lambda x: (tf.nn.top_k(x, 2).indices, tf.random.normal([2]), -x))
    yield "calls", tf.function(lambda x: inner(x)[0] + inner(inner(x)[2])[0]), [values(2, 4)]


def checks() -> Iterator[Case]:
    """These pass for a `y` above 0. The tests also feed them one below."""

    def asserted(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        with tf.control_dependencies([tf.debugging.assert_positive(y)]):
            return x + 1

    def in_branch(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        return tf.cond(x[0] > 0, lambda: asserted(x, y), lambda: -x)

    def in_loop(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        return tf.while_loop(lambda x: x[0] < 3, lambda x: [asserted(x, y)], [x])[0]

    def before_branch(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        is_positive = x[0] > 0
        with tf.control_dependencies([tf.debugging.assert_positive(y)]):
            return tf.cond(is_positive, lambda: x + 1, lambda: -x)

    def aside(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        with tf.control_dependencies([in_branch(x, y)]):
            return x + 1

    def frozen(build: Callable[..., Any], x: tf.Tensor, y: tf.Tensor) -> object:
        function = tf.function(build, autograph=False).get_concrete_function(
            *[tf.TensorSpec([1])] * 2
        )
        graph = convert_variables_to_constants_v2(function).graph.as_graph_def()
        return tf.graph_util.import_graph_def(graph, {"x": x, "y": y}, ["Identity:0"], name="f")

    ones = [np.ones(1, np.float32)] * 2
    for build in (in_branch, in_loop, before_branch, aside):
        yield f"assert-{build.__name__}-switches", first_version(build), ones
        yield f"assert-{build.__name__}-functions", build, ones
        yield f"assert-{build.__name__}-frozen", partial(frozen, build), ones
    yield "untaken-assert", partial(frozen, in_branch), [-ones[0]] * 2

    def in_one_scope(x: tf.Tensor, y: tf.Tensor) -> object:
        p, q = x[0] > 0, y[0] > 0
        with tf.name_scope("block") as scope:
            return [tf.cond(it, lambda: x + 1, lambda: x - 1, scope) for it in (p, q)]

    yield "conds-in-one-scope", first_version(in_one_scope), [ones[0], -ones[0]]

    def nested(depth: int, x: tf.Tensor) -> tf.Tensor:
        """Each loop hands a value on, which its lowering has to find out."""

        def body(i: tf.Tensor, x: tf.Tensor, same: tf.Tensor) -> object:
            return i + 1, nested(depth - 1, x) + same, same

        return tf.while_loop(lambda i, *_: i < 1, body, (0, x, x))[1] if depth else x

    yield "deeply-nested", partial(nested, 20), ones[:1]


def routines() -> Iterator[Case]:
    x, image, ids = values(3, 4), values(1, 4, 5, 3) / 2 + 0.5, np.array([0, 0, 2], np.int32)
    square = values(2, 3, 3) + 3 * np.eye(3, dtype=np.float32)
    boxes, scores = values(6, 4), values(6)
    builds: dict[str, tuple[Callable[..., object], object]] = {
        "Atan2": (lambda x: tf.atan2(x, x[0]), x),
        "Bincount": (lambda x: ops.Bincount(arr=abs(x), size=40, weights=[1, 2, 3]), whole(3)),
        "Bitcast": (lambda x: tf.bitcast(x, tf.uint8), x),
        "bitwise": (
            lambda x: [tf.bitwise.left_shift(x, 3), tf.bitwise.bitwise_xor(x, 5)],
            whole(4),
        ),
        "colours": (lambda x: [ops.RGBToHSV(images=x), ops.AdjustHue(images=x, delta=0.3)], image),
        "CropAndResize": (lambda x: tf.image.crop_and_resize(x, boxes[:1], [0], [3, 2]), image),
        "Cumsum": (lambda x: [tf.cumsum(x, 1, True, True), tf.math.cumprod(x)], x),
        "DivNoNan": (lambda x: tf.math.divide_no_nan(x, tf.round(x)), x),
        "DynamicPartition": (lambda x: tf.dynamic_partition(x, ids, 3), x),
        "Einsum": (lambda x: tf.einsum("...ij,...kj->...ik", x, x), square),
        "GatherNd": (lambda x: tf.gather_nd(x, [[2, 1], [0, 3]]), x),
        "Gather-batched": (lambda x: tf.gather(x, tf.argsort(x), batch_dims=1), x),
        "matrices": (lambda x: [tf.linalg.inv(x), tf.linalg.det(x), *tf.linalg.lu(x)], square),
        "NonMaxSuppression": (lambda x: tf.image.non_max_suppression(x, scores, 4, 0.1), boxes),
        "OneHot": (lambda x: [tf.one_hot(x, 3), tf.one_hot(x, 2, 5, -1, axis=0)], ids),
        "patches": (lambda x: tf.image.extract_patches(x, *[[1, 2, 2, 1]] * 3, "SAME"), image),
        "ResizeArea": (call("ResizeArea", "images", size=[3, 7]), image),
        "ResizeBicubic": (call("ResizeBicubic", "images", size=[3, 7]), image),
        "ReverseSequence": (lambda x: tf.reverse_sequence(x, tf.argmax(x, 1), 1), x),
        "ScatterNd": (lambda x: tf.scatter_nd(ids[:, None], x, [4, 4]), x),
        "segments": (
            lambda x: [tf.math.segment_max(x, ids), tf.math.unsorted_segment_sum(x, ids, 4)],
            x,
        ),
        "TopK": (lambda x: tf.nn.top_k(x, 2), x),
        "TruncateMod": (lambda x: [tf.truncatemod(x, 7), tf.truncatediv(x, 7)], whole(5)),
        "Unique": (lambda x: tf.unique_with_counts(x // 16), whole(9)),
        "Where": (lambda x: tf.where(x > 0), x),
    }
    for name, (build, array) in builds.items():
        yield name, build, [np.asarray(array)]


def cases() -> Iterator[Case]:
    for family in (recurrent, flow, checks, routines):
        yield from family()

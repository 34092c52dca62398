"""Random programs of loops, branches and calls within each other, and the fused recurrent cells."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow.python.ops import control_flow_util

from tensorflow_generators.draw import Array, Draw, Generator, Outputs

PRIMITIVES = "Enter Exit LoopCond Merge NextIteration Switch"
State = tuple[tf.Tensor, tf.Tensor]


@contextmanager
def functional(is_on: bool) -> Iterator[None]:
    """Chooses between TensorFlow 2's control flow and the primitives of TensorFlow 1."""
    before, control_flow_util.ENABLE_CONTROL_FLOW_V2 = (
        control_flow_util.ENABLE_CONTROL_FLOW_V2,
        is_on,
    )
    try:
        yield
    finally:
        control_flow_util.ENABLE_CONTROL_FLOW_V2 = before


class Program:
    """Its statements take a matrix, and a vector whose length may change, to new ones."""

    def __init__(self, d: Draw, x: tf.Tensor, *, has_calls: bool) -> None:
        self.d, self.x, self.has_calls = d, x, has_calls
        # Small weights and means keep a long program from blowing rounding errors up.
        self.weights = tf.constant(d.values(tf.float64, [3, 3]) / 8)

    def any(self, state: State, depth: int) -> State:
        nested = [self.loop, self.branch, self.mapped] + [self.call] * self.has_calls
        for _ in range(self.d.integer(0, 2)):
            state = self.d.pick([self.plain, *nested * (depth > 0)])(state, depth - 1)
        return state

    def plain(self, state: State, _: int) -> State:
        h, v = state
        match self.d.integer(0, 4):
            case 0:
                return tf.tanh(h @ self.weights + self.x), v
            case 1:
                return h, tf.concat([v, tf.reduce_mean(h)[None]], 0)
            case 2:
                return h * tf.sigmoid(h), tf.constant([1.0, -2.0], tf.float64)
            case 3:
                return self.x, v[1:]
        return h + tf.sin(tf.reduce_sum(v) / 8), -v

    def marked(self, state: State) -> State:
        """An assertion makes TensorFlow choose the stateful form of the op around it."""
        if self.d.op not in ["While", "If", "StatefulPartitionedCall"]:
            return state
        with tf.control_dependencies([tf.raw_ops.Assert(condition=True, data=[0])]):
            return tf.identity(state[0]), state[1]

    def loop(self, state: State, depth: int) -> State:
        count = self.d.pick([self.d.integer(0, 3), tf.size(state[1]) % 4])
        _, h, v = tf.while_loop(
            lambda i, *_: i < count,
            lambda i, h, v: (i + 1, *self.marked(self.any((h, v), depth))),
            (0, *state),
            (tf.TensorShape([]), tf.TensorShape(None), tf.TensorShape(None)),
        )
        return h, v

    def branch(self, state: State, depth: int) -> State:
        is_fixed = self.d.chance(0.2)
        limit = tf.identity(self.d.chance()) if is_fixed else tf.reduce_sum(state[0]) > 0.1
        h, v = tf.cond(
            limit, lambda: self.marked(self.any(state, depth)), lambda: self.any(state, depth)
        )
        return h, v

    def mapped(self, state: State, depth: int) -> State:
        h, v = state
        rows = tf.map_fn(lambda row: row + tf.reduce_mean(self.any(state, depth)[0]), self.x)
        return tf.tanh(h + rows / 8), v

    def call(self, state: State, depth: int) -> State:
        h, v = tf.function(lambda *it: self.marked(self.any(it, depth)), autograph=False)(*state)
        return h, v


def program(d: Draw) -> Outputs:
    d.accuracy, is_primitive = "summed", d.op in PRIMITIVES.split()
    # Freezing turns TensorFlow 2's ops into primitives, in a manner of its own.
    is_frozen = is_primitive and d.chance(0.25)

    def build(x: tf.Tensor, v: tf.Tensor) -> Outputs:
        it = Program(d, x, has_calls=is_frozen or not is_primitive)
        is_branch = d.op.endswith(("If", "Merge", "Switch"))
        own = it.branch if is_branch else it.call if d.op.endswith("Call") else it.loop
        return [tf.identity(result) for result in own(it.any((x, v), 1), 2)]

    arrays = [d.values(tf.float64, [d.size() or 1, 3]), d.values(tf.float64, d.shape(1, 1))]
    x, v = (d.tensor(array) for array in arrays)
    with functional(is_frozen or not is_primitive):
        if not is_frozen:
            return build(x, v)[: d.integer(1, 2)]
        specs = [tf.TensorSpec([None, 3], tf.float64), tf.TensorSpec([None], tf.float64)]
        function = tf.function(build, autograph=False).get_concrete_function(*specs)
        frozen = convert_variables_to_constants_v2(function)
    names = [output.name for output in frozen.outputs]
    return list(
        tf.graph_util.import_graph_def(frozen.graph.as_graph_def(), {"x": x, "v": v}, names)
    )


def cell(d: Draw) -> Outputs:
    d.accuracy, dtype, (batch, inputs, units) = "summed", d.dtype(), d.shape(3, 3)
    units = max(units, 1)

    def some(*shape: int) -> Array:
        return np.asarray(d.rng.uniform(-1, 1, shape), dtype.as_numpy_dtype)

    if d.op == "GRUBlockCell":
        weights = [some(inputs + units, 2 * units), some(inputs + units, units)]
        return d.apply(
            some(batch, inputs), some(batch, units), *weights, some(2 * units), some(units)
        )
    rest = [some(batch, units), some(batch, units), some(inputs + units, 4 * units)]
    rest += [some(units), some(units), some(units), some(4 * units)]
    given = {"cell_clip": d.pick([-1.0, 0.5, 3.0]), "use_peephole": d.chance()}
    if d.op != "BlockLSTMV2":
        given["forget_bias"] = d.pick([0.0, 1.0])
    if d.op == "LSTMBlockCell":
        return d.apply(some(batch, inputs), *rest, **given)
    steps = min(d.size(), 4)
    count = steps if d.chance(0.7) else d.integer(0, steps)
    outputs = d.apply(np.array(count, np.int64), some(steps, batch, inputs), *rest, **given)
    # After the last step TensorFlow clears only the cell and the output.
    return outputs if count == steps else [outputs[1], outputs[6]]


GENERATORS: dict[str, Generator] = {
    PRIMITIVES: program,
    "If PartitionedCall StatefulPartitionedCall StatelessIf StatelessWhile While": program,
    "BlockLSTM BlockLSTMV2 GRUBlockCell LSTMBlockCell": cell,
}

"""Ops that work element by element, sources, and checks."""

import numpy as np
import tensorflow as tf

from tensorflow_generators.draw import DTYPES, FLOATS, Draw, Generator, Outputs


def exact(d: Draw) -> Outputs:
    return d.apply(d.array())


def rounded(d: Draw) -> Outputs:
    d.accuracy = "rounded"
    x = d.array()
    if d.op == "Erf" and x.dtype == np.float64:
        # TensorFlow gives NaN where the square overflows, in this dtype alone.
        x = np.asarray(x.clip(-1e100, 1e100))
    if d.op == "Softplus" and x.itemsize == 2:
        # It takes ln(1 + e^x) for x as soon as they are within 8 units in the last place of 1.
        d.accuracy = "summed"
    slope = {"alpha": d.pick([0.2, 0.0, 1.5, -0.5])} if d.op == "LeakyRelu" else {}
    return d.apply(x, **slope)


def binary(d: Draw) -> Outputs:
    dtype, shape = d.dtype(), d.shape()
    x, y = (d.values(dtype, d.part_of(shape), 0.5) for _ in range(2))
    if d.op in ["Atan2", "Div", "DivNoNan", "RealDiv", "Pow", "SquaredDifference"]:
        d.accuracy = "rounded"
    if dtype.is_integer and d.op.endswith(("Div", "Mod", "Pow")):
        d.must_refuse = d.op != "RealDiv" and dtype in [tf.int32, tf.int64]
        if d.chance(0.9):
            y = np.asarray(np.maximum(y, 0) if d.op == "Pow" else np.where(y == 0, 3, y), y.dtype)
    if d.op in ["Equal", "NotEqual"] and d.chance(0.2):
        # Where sizes are open, a description assumes that they broadcast.
        known = [tf.constant(array) for array in [x, d.values(dtype, d.shape())]]
        return d.apply(*known, incompatible_shape_error=False)
    return d.apply(x, y)


def add_n(d: Draw) -> Outputs:
    d.accuracy, dtype, shape = "summed", d.dtype(), d.shape()
    edges, given = 0.5 * dtype.is_integer, {} if d.op == "AddN" else {"shape": shape}
    return d.apply([d.values(dtype, shape, edges) for _ in range(d.integer(1, 10))], **given)


def select(d: Draw) -> Outputs:
    dtype, shape = d.dtype(), d.shape()
    shapes = [d.pick([shape, shape[:1], []]), shape, shape]
    if d.op == "SelectV2":
        shapes = [d.part_of(shape) for _ in shapes]
    return d.apply(*map(d.values, [tf.bool, dtype, dtype], shapes, [0.5] * 3))


def cast(d: Draw) -> Outputs:
    dtypes = d.pick([FLOATS, DTYPES])
    source, target = d.pick(dtypes), d.pick(dtypes)
    x = d.values(source, d.shape(), 0.5)
    if source.is_floating and target.is_integer:
        # What does not fit is undefined, and depends on the processor.
        wide = x.astype(np.float64)
        x = np.where((wide >= target.min) & (wide <= target.max), wide, 1.75).astype(x.dtype)
    return d.apply(x, DstT=target, Truncate=d.chance())


def identity_n(d: Draw) -> Outputs:
    return d.apply([d.values(d.pick(DTYPES), d.shape(), 0.5) for _ in range(d.integer(1, 3))])


def source(d: Draw) -> Outputs:
    x = d.values(d.dtype("dtype"), d.shape(), 0.5)
    if d.op == "Const":
        # A tensor that lists its first values repeats the last.
        listed = x.ravel()[: d.integer(1, 4)].tolist() if x.size and d.chance() else x
        return d.apply(value=tf.make_tensor_proto(listed, x.dtype, x.shape), dtype=x.dtype)
    if d.op == "PlaceholderWithDefault":
        return d.apply(x, shape=x.shape)
    # Later versions of the format have dropped PlaceholderV2.
    attributes = {"dtype": {"type": tf.as_dtype(x.dtype).as_datatype_enum}}
    node = tf.compat.v1.NodeDef(name="x", op=d.op, attr=attributes)
    node.attr["shape"].shape.CopyFrom(tf.TensorShape(x.shape).as_proto())
    graph = tf.compat.v1.GraphDef(node=[node], versions={"producer": 22})
    d.feeds["x:0"] = x
    return list(tf.import_graph_def(graph, return_elements=["x:0"], name=""))


def read_variable(d: Draw) -> Outputs:
    """A frozen graph has the value where the variable was."""
    x = d.values(d.dtype("dtype"), d.shape())
    handle = tf.raw_ops.VarHandleOp(dtype=x.dtype, shape=x.shape)
    d.fed_to_us[handle.name] = x
    with tf.control_dependencies([tf.raw_ops.AssignVariableOp(resource=handle, value=x)]):
        return d.apply(handle, dtype=x.dtype)


def check_numerics(d: Draw) -> Outputs:
    d.must_refuse = True
    return d.apply(d.array(), message="checked")


def ensure_shape(d: Draw) -> Outputs:
    d.must_refuse, x = True, d.array()
    shape = [d.pick([None, size, size, 2]) for size in x.shape] + [1] * d.chance(0.1)
    return d.apply(x, shape=None if d.chance(0.1) else shape)


def assertion(d: Draw) -> Outputs:
    d.must_refuse = True
    checks = d.apply(np.array(d.chance()), [d.values(tf.float32, d.shape())])
    with tf.control_dependencies(checks):
        checks = [tf.no_op()] if d.chance() else checks
    with tf.control_dependencies(checks):
        return [tf.identity(d.tensor(d.values(tf.float32, d.shape())))]


GENERATORS: dict[str, Generator] = {
    "Abs Ceil Floor IsFinite IsInf IsNan LogicalNot Neg Relu Relu6 Rint Round Sign Square": exact,
    "Identity OnesLike PreventGradient Snapshot StopGradient ZerosLike": exact,
    "Acos Acosh Asin Asinh Atan Atanh Cos Cosh Sin Sinh Tan Tanh": rounded,
    "Erf Erfc Exp Expm1 Inv Log Log1p Reciprocal Rsqrt Sqrt": rounded,
    "Elu LeakyRelu Selu Sigmoid Softplus Softsign": rounded,
    "Add AddV2 Div FloorDiv FloorMod Maximum Minimum Mul Pow RealDiv SquaredDifference Sub": binary,
    "Equal Greater GreaterEqual Less LessEqual LogicalAnd LogicalOr NotEqual": binary,
    "Atan2 DivNoNan Mod TruncateDiv TruncateMod": binary,
    "BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift": binary,
    "AccumulateNV2 AddN": add_n,
    "Select SelectV2": select,
    "Cast": cast,
    "IdentityN": identity_n,
    "Const Placeholder PlaceholderV2 PlaceholderWithDefault": source,
    "ReadVariableOp": read_variable,
    "CheckNumerics": check_numerics,
    "EnsureShape": ensure_shape,
    "Assert": assertion,
}

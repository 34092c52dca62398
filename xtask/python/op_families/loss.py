"""The `loss` namespace. A loss that has a parameter gets 0.25."""

import itertools
from collections.abc import Callable

import numpy as np

from golden import Array, dtype_name
from op_cases import Cases, add_real, as_float, repeated, rounded, sample, wide

ZERO: Array = np.zeros((), np.longdouble)


def log_softmax(x: Array) -> Array:
    return np.asarray(x - np.logaddexp.reduce(x, -1, keepdims=True))


def pairwise(y: Array, p: Array) -> Array:
    errors = (p - y).reshape(len(p), np.prod(p.shape[1:]))
    pairs = list(itertools.combinations(errors.T, 2))
    return np.asarray(sum(((a - b) ** 2 for a, b in pairs), 0 * errors.sum(1)) / (len(pairs) or 1))


def log_loss(y: Array, p: Array, epsilon: float) -> Array:
    return np.asarray(-y * np.log(p + epsilon) - (1 - y) * np.log(1 - p + epsilon))


def stirling(y: Array) -> Array:
    return np.where(y > 1, y * np.log(y) - y + np.log(2 * np.pi * y) / 2, 0)


LOSSES: dict[str, Callable[[Array, Array], Array]] = {
    "Absolute": lambda y, p: abs(p - y),
    "Squared": lambda y, p: (p - y) ** 2,
    "PairwiseSquared": pairwise,
    "Huber": lambda y, p: np.where(abs(p - y) <= 0.25, (p - y) ** 2 / 2, abs(p - y) / 4 - 1 / 32),
    "Hinge": lambda y, p: (1 - (2 * y - 1) * p).clip(0),
    "Log": lambda y, p: log_loss(y, p, 0.25),
    "LogPoisson": lambda y, p: np.exp(p) - y * p,
    "FullLogPoisson": lambda y, p: np.exp(p) - y * p + stirling(y),
    "Cosine": lambda y, p: 1 - (y * p).sum(-1),
    "SigmoidCrossEntropy": lambda y, p: log_loss(0.75 * y + 0.125, 1 / (1 + np.exp(-p)), 0),
    "SoftmaxCrossEntropy": lambda y, p: -((0.75 * y + 1 / 16) * log_softmax(p)).sum(-1),
    "SparseSoftmaxCrossEntropy": lambda y, p: (
        -((y[..., None] == range(4)) * log_softmax(p)).sum(-1)
    ),
}


def add_cases(cases: Cases) -> None:
    chosen = [("f64", (2, 2, 4)), ("f32", (3, 4)), ("f16", (3, 4)), ("f32", (0, 4))]
    for how, (name, shape) in itertools.product(LOSSES, chosen):
        predictions = sample(name, shape, *((0, 1) if how == "Log" else (-2, 2)), seed=1)
        labels = sample(name, shape, 0, 4 if "Poisson" in how else 1)
        if "Sparse" in how:
            labels = sample("u8", shape[:-1], 0, 3)
        add(cases, how, labels, predictions, None, "None")
        weights = np.array([2, 0, 0.5][: shape[0]], predictions.dtype)
        rank = LOSSES[how](wide(labels), wide(predictions)).ndim
        weights = np.expand_dims(weights, tuple(range(1, rank)))
        add(cases, how, labels, predictions, weights, "MeanByNonzeroWeight")
    add(
        cases, "PairwiseSquared", sample("f32", (3, 1)), sample("f32", (3, 1), seed=1), None, "None"
    )
    add_reductions(cases)
    add_extremes(cases)
    for x in [sample("f32", (2, 3)), sample("i8", (4,)), sample("f16", (9,)), sample("f64", (0,))]:
        add_real(cases, "l2", [x], (wide(x) ** 2).sum() / 2, (2, 0))
    add_ctc(cases)
    add_refusals(cases)


def add(cases: Cases, how: str, y: Array, p: Array, weights: Array | None, reduction: str) -> None:
    losses = LOSSES[how](wide(y), wide(p))
    shares = np.broadcast_to(1 if weights is None else wide(weights), losses.shape)
    divisor = {"MeanByWeight": shares.sum(), "MeanByNonzeroWeight": np.count_nonzero(shares)}
    exact = losses * shares
    if reduction != "None":
        exact = exact.sum() / divisor.get(reduction, 1) if divisor.get(reduction, 1) else ZERO
    inputs = [y, p] if weights is None else [y, p, weights]
    result = rounded(exact, as_float(dtype_name(p)))
    ulps = 1 if dtype_name(p) == "f16" else 4
    cases.add("loss", inputs, result, ulps=ulps, floor=ulps**2 / 4, how=how, reduction=reduction)


def add_reductions(cases: Cases) -> None:
    y, p = repeated(sample("i8", (3,)), 0, 2), sample("f32", (2, 3))
    row, cancelling = np.array([0, 3, 1], np.float32), np.array([[1], [-1]], np.float32)
    all_weights = [None, row, row > 0, row * 0, np.array(2, np.float32), cancelling, abs(p)]
    for reduction in ["None", "Sum", "MeanByWeight", "MeanByNonzeroWeight"]:
        for weights in all_weights:
            add(cases, "Absolute", y, p, weights, reduction)
        add(cases, "Absolute", y[:0], p[:0], None, reduction)


def add_extremes(cases: Cases) -> None:
    """Where a plain formula overflows, or multiplies 0 by infinity."""
    inf, nan = np.inf, np.nan
    for how, y, p, losses in [
        (
            "SigmoidCrossEntropy",
            [1, 0, 1, 0, 0],
            [-900, 900, inf, -inf, nan],
            [900, 900, 0, 0, nan],
        ),
        ("SoftmaxCrossEntropy", [[1, 0], [0, 1]], [[0, 900], [-inf, 7]], [900, 0]),
        ("Log", [0, 1, 1], [0, 1, 0], [0, 0, inf]),
        ("FullLogPoisson", [0, 1, 0], [0, 0, -inf], [1, 1, 0]),
    ]:
        labels, predictions, exact = (np.array(x, np.float32) for x in [y, p, losses])
        cases.add("loss", [labels, predictions], exact, how=how, parameter=0, reduction="None")


def spelt(log_shares: Array, labels: list[int], blank: int) -> Array:
    """The logarithm of the labels' probability, from every path that there is."""
    steps, classes = log_shares.shape
    total = ZERO
    for path in itertools.product(range(classes), repeat=steps):
        if [label for label, _ in itertools.groupby(path) if label != blank] == labels:
            total = total + np.exp(log_shares[range(steps), path].sum())
    return np.asarray(np.log(total))


def add_ctc(cases: Cases) -> None:
    """Repeats, no labels, no steps, too few steps, and -1 for padding."""
    labels = np.array([[0, 2, 0], [2, 2, -1], [0, 0, 0], [2, 2, 2], [0, 0, 0], [0, 1, 1]], np.int32)
    lengths, steps = np.array([3, 2, 0, 3, 0, 1], np.int32), np.array([5, 4, 3, 4, 0, 0], np.uint8)
    for name, batch, longest in [
        ("f64", 6, 3),
        ("f32", 6, 3),
        ("f16", 2, 3),
        ("f32", 1, 0),
        ("f32", 0, 3),
    ]:
        logits, used = sample(name, (batch, 5, 3), -3, 3), lengths[:batch].clip(0, longest)
        shares = log_softmax(wide(logits))
        exact = [-spelt(shares[i, : steps[i]], list(labels[i, : used[i]]), 1) for i in range(batch)]
        inputs = [labels[:batch, :longest], logits, used, steps[:batch]]
        ulps = 1 if name == "f16" else 4
        cases.add("ctc", inputs, rounded(np.array(exact), name), ulps=ulps, floor=1, blank=1)
    valid = [labels, sample("f32", (6, 5, 3)), lengths, steps]
    faults: list[Array] = [labels + 3, labels / 1, lengths + 1, -lengths, steps + 1]
    for i, bad in zip([0, 0, 2, 2, 3], faults, strict=True):
        cases.add("ctc", [*valid[:i], bad, *valid[i + 1 :]], None, blank=1)
    for i, x in enumerate(valid):
        cases.add("ctc", [*valid[:i], x[1:], *valid[i + 1 :]], None, blank=1)
    for blank in [0, 3]:
        cases.add("ctc", valid, None, blank=blank)


def add_refusals(cases: Cases) -> None:
    x, classes = sample("f32", (2, 3)), np.array([0, 3])
    refused: list[tuple[str, list[Array], float]] = [
        ("Squared", [x[:, :1], x], 0),
        ("Squared", [x, x, x.T], 0),
        ("Squared", [x[:1], x[:1], x], 0),
        ("Huber", [x, x], -1),
        ("Log", [x, x], -1),
        ("SigmoidCrossEntropy", [x, x], 1.5),
        ("SoftmaxCrossEntropy", [x, x, x[:, :1]], 0),
        *((how, [x[0, 0], x[0, 0]], 0) for how in ["Cosine", "PairwiseSquared"]),
        *(("SparseSoftmaxCrossEntropy", [y, x], 0) for y in [classes, -classes, x[:, 0], x]),
    ]
    for how, inputs, parameter in refused:
        cases.add("loss", inputs, None, how=how, parameter=parameter, reduction="Sum")

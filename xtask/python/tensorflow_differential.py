"""Random cases of each op with TensorFlow's results: `... FOLDER SEED COUNT [OP...]`.

A case is `OP-N.pb`, its graph, and `OP-N.json`. The graph also holds what is fed as the constants
`fed/K`, and the results as `wanted/K`. `ops.json` lists all of TensorFlow's ops.
"""

import json
import multiprocessing
import sys
import zlib
from pathlib import Path

import numpy as np
import tensorflow as tf

from tensorflow_generators import (
    arrangements,
    elementwise,
    flow,
    images,
    indexing,
    layers,
    lists,
    matrices,
    reductions,
)
from tensorflow_generators.draw import Draw, Generator

v1 = tf.compat.v1
GENERATORS: dict[str, Generator] = {
    op: generator
    for family in (
        elementwise,
        reductions,
        arrangements,
        layers,
        indexing,
        matrices,
        images,
        flow,
        lists,
    )
    for ops, generator in family.GENERATORS.items()
    for op in ops.split()
}


def write_case(stem: Path, op: str, rng: np.random.Generator) -> None:
    with tf.Graph().as_default() as graph:
        draw = Draw(op, rng)
        try:
            outputs = GENERATORS[op](draw)
        except ValueError:
            # TensorFlow's shape inference refuses the op, so there is no graph to run.
            if draw.is_building:
                return
            raise
    # The optimizer may put other ops in the place of the one that is meant.
    config = v1.ConfigProto(graph_options={"rewrite_options": {"disable_meta_optimizer": True}})
    with v1.Session(graph=graph, config=config) as session:
        try:
            results, refusal = session.run(outputs, draw.feeds), None
        except tf.errors.OpError as error:
            # The session wraps the message of the op in a trace.
            results, refusal = [], str(error.__context__ or error).strip().splitlines()[0]
    fed = draw.feeds | draw.fed_to_us
    with graph.as_default():
        for scope, arrays in [("fed", fed.values()), ("wanted", results)]:
            for number, array in enumerate(arrays):
                tf.constant(array, name=f"{scope}/{number}")
    case = {
        "op": op,
        "call": draw.call,
        "inputs": list(fed),
        "outputs": [tensor.name for tensor in outputs],
        "accuracy": draw.accuracy,
        "refusal": refusal,
        "must_refuse": draw.must_refuse,
    }
    stem.with_suffix(".pb").write_bytes(graph.as_graph_def().SerializeToString())
    stem.with_suffix(".json").write_text(json.dumps(case))


def main(folder: Path, seed: int, count: int, ops: list[str]) -> None:
    (folder / "ops.json").write_text(json.dumps([op for op in dir(tf.raw_ops) if op[0].isupper()]))
    cases = [(op, number) for op in ops or GENERATORS for number in range(count)]
    context = multiprocessing.get_context("fork")
    begun = context.RawValue("i", 0)

    def work() -> None:
        np.seterr(all="ignore")
        for op, number in cases[begun.value :]:
            begun.value += 1
            rng = np.random.default_rng([seed, zlib.crc32(op.encode()), number])
            write_case(folder / f"{op}-{number}", op, rng)

    # Some inputs crash TensorFlow. A new process then goes on with the next case.
    while begun.value < len(cases):
        process = context.Process(target=work)
        process.start()
        process.join()
        if process.exitcode == 1:
            sys.exit(f"the generator of {cases[begun.value - 1]} failed")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), sys.argv[4:])

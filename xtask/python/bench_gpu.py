"""Times nd4rs beside PyTorch on one GPU, in turns, and prints a Markdown table.

`nd-bench-gpu.rs` tells the values of the operands. Exits with 1 if results differ.
"""

import argparse
import math
import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

import bench_networks
from bench_training import Training

ROUNDS = 5
LEAST_SHARE_OF_COPY = 0.85
SHOWN = 1000
DTYPES = {"f64": torch.float64, "f32": torch.float32, "f16": torch.half, "bf16": torch.bfloat16}
# How far the two sides may differ, as a share of the largest number, where a network rounds.
TOLERANCES = {"tf32": 2e-2, "bf16": 1e-1}
OPS: dict[str, Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]] = {
    "copy": lambda a, *_: a.clone(),
    "add": lambda a, b, *_: a + b,
    "add_row": lambda a, b, *_: a + b[0],
    "exp": lambda a, *_: a.exp(),
    "fused": lambda a, b, c, d: a * b + c * d,
    "sum": lambda a, *_: a.sum(),
    "row_sums": lambda a, *_: a.sum(1),
    "column_sums": lambda a, *_: a.sum(0),
    "max": lambda a, *_: a.max(),
    "var": lambda a, *_: a.var(),
    "matmul": lambda a, b, *_: a @ b,
}


class Row(NamedTuple):
    op: str
    # For a network, the precision.
    dtype: str = "f32"
    shape: tuple[int, ...] = (16384, 16384)
    calls: int = 20
    # How many whole matrices it must read and write, if it is to be held to the copy's bandwidth.
    passes: int = 0
    # The least that PyTorch's time over ours should be.
    least_ratio: float = 0

    def small(self) -> "Row":
        if self.op in OPS:
            return self._replace(shape=tuple(min(side, 64) for side in self.shape), calls=1)
        example = (64 if size == 224 else size for size in self.shape[1:])
        return self._replace(shape=(min(self.shape[0], 4), *example), calls=1)


IMAGE = (3, 224, 224)
ROWS = [
    Row("copy", passes=2),
    Row("add", passes=3),
    Row("add", "f16", passes=3),
    Row("add_row", passes=2),
    Row("exp", passes=2),
    Row("fused", passes=5, least_ratio=2),
    *(Row(op, passes=1) for op in ("sum", "row_sums", "column_sums", "max", "var")),
    *(Row("matmul", dtype, (8192, 8192), least_ratio=0.95) for dtype in DTYPES),
    Row("add", shape=(4, 4), calls=10000, least_ratio=1),
    Row("mlp", shape=(64, 784), calls=500, least_ratio=1),
    Row("lenet", shape=(64, 1, 28, 28), calls=200, least_ratio=1),
    Row("lstm", shape=(64, 77, 50), least_ratio=1),
    Row("resnet18", shape=(1, *IMAGE), least_ratio=1),
    *(Row("resnet18", dtype, (64, *IMAGE), 5, least_ratio=1) for dtype in ("f32", *TOLERANCES)),
    Row("train_deep_mlp", shape=(128, 784), calls=100, least_ratio=1),
    Row("train_lenet", shape=(64, 1, 28, 28), calls=50, least_ratio=1),
    Row("train_lstm", shape=(32, 77, 50), least_ratio=1),
    Row("train_resnet18", shape=(32, *IMAGE), calls=5, least_ratio=1),
]


def operand(k: int, shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
    size, period = math.prod(shape), torch.arange(5 * k, 5 * k + 17) % 17 / 8 - 1
    return period.to(dtype).repeat(-(-size // 17))[:size].view(shape)


def prepare(row: Row) -> tuple[Callable[[], object], list[float]]:
    """A call that has been made once, and the numbers that it gave."""
    if row.op in OPS:
        operands = [operand(k, row.shape, DTYPES[row.dtype]) for k in range(4)]
        return lambda: OPS[row.op](*operands), [float(OPS[row.op](*operands).double().abs().sum())]
    x, name = operand(0, row.shape, torch.float32), row.op.removeprefix("train_")
    network = bench_networks.load(name)
    outputs = network(x)
    if name == row.op:
        return lambda: network(x), outputs.flatten()[-SHOWN:].tolist()
    training = Training(name, x, tuple(outputs.shape))
    return training, training.losses


def time_pytorch(row: Row, device: torch.device) -> tuple[float, list[float]]:
    # By default its convolutions would take TF32.
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = row.dtype == "tf32"
    rounds = row.dtype == "bf16" and row.op not in OPS
    with (
        torch.inference_mode(not row.op.startswith("train_")),
        torch.autocast(device.type, torch.bfloat16, enabled=rounds),
    ):
        # Inside this block each op is slower.
        with device:
            call, numbers = prepare(row)
        module = torch.get_device_module(device)
        module.synchronize(device)
        start = time.perf_counter()
        for _ in range(row.calls):
            call()
        module.synchronize(device)
        return (time.perf_counter() - start) / row.calls, numbers


def time_ours(row: Row, program: "subprocess.Popen[str]") -> tuple[float, list[float]]:
    assert program.stdin and program.stdout
    shape = "x".join(map(str, row.shape))
    print(row.op, row.dtype, shape, row.calls, file=program.stdin, flush=True)
    if not (answer := [float(word) for word in program.stdout.readline().split()]):
        raise SystemExit(f"nd4rs failed on {row.op}")
    return answer[0], answer[1:]


def agrees(row: Row, own: list[float], theirs: list[float]) -> bool:
    tolerance = 1e-3 if row.op in OPS else TOLERANCES.get(row.dtype, 1e-3)
    bound = tolerance * max(map(abs, theirs))
    return all(abs(a - b) <= bound for a, b in zip(own, theirs, strict=True))


def verdict(value: float, least: float) -> str:
    return f"{value:.2f}" + (f" (MISSES {least})" if value < least else "")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of nd-bench-gpu")
    parser.add_argument("networks", help="the folder of their configurations")
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--peer", help="PyTorch's device, if it is another")
    parser.add_argument("--small", action="store_true", help="only check that each row works")
    args = parser.parse_args()
    peer = torch.device(args.peer or args.device)
    torch.backends.cudnn.benchmark = True
    name = "the processor" if peer.type == "cpu" else torch.cuda.get_device_name(peer)
    print(f"PyTorch {torch.__version__} on {name}\n")
    print("| Row | nd4rs, µs | PyTorch, µs | Ratio | Of the copy's bandwidth |")
    print("|---|--:|--:|--:|--:|")
    command, pipe = [args.program, args.device, args.networks], subprocess.PIPE
    copy_rate, status = 0.0, 0
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as ours:
        for row in map(Row.small, ROWS) if args.small else ROWS:
            turns = range(1 if args.small else ROUNDS)
            rounds = [(time_ours(row, ours), time_pytorch(row, peer)) for _ in turns]
            (own, own_numbers), (theirs, their_numbers) = map(min, zip(*rounds, strict=True))
            title = f"{row.op} {row.dtype} {'x'.join(map(str, row.shape))}"
            if not agrees(row, own_numbers, their_numbers):
                print(f"{title} DIFFERS: {own_numbers[:4]}, and PyTorch {their_numbers[:4]}")
                status = 1
            moved = row.passes and row.passes * math.prod(row.shape) * DTYPES[row.dtype].itemsize
            copy_rate = copy_rate or moved / min(own, theirs)
            share = verdict(moved / own / copy_rate, LEAST_SHARE_OF_COPY) if moved else ""
            times = f"{own * 1e6:.1f} | {theirs * 1e6:.1f}"
            ratio = verdict(theirs / own, row.least_ratio)
            print(f"| {title} | {times} | {ratio} | {share} |", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())

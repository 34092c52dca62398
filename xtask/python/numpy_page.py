"""Writes fixtures/numpy-page: what NumPy gives for the left column of docs/numpy.md."""

import ast
import json
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np

from golden import dtype_name

PAGE = Path(__file__).parents[2] / "docs/numpy.md"


def described(value: object, *, is_random: bool) -> object:
    if isinstance(value, list | tuple):
        return [described(item, is_random=is_random) for item in value]
    if not isinstance(value, np.ndarray | np.generic):
        return value
    array = np.asarray(value)
    # The last digits depend on the processor. Adding 0 turns -0 into 0.
    values = [round(x, 11) + 0 for x in array.astype(float).ravel().tolist()]
    form = {"dtype": dtype_name(array), "shape": array.shape}
    return form if is_random else form | {"values": values}


def result_of(form: str, setup: str) -> object:
    """The value of an expression. For a statement, or a call that gives nothing, it is `x`."""
    names: dict[str, Any] = {}
    exec(setup, names)
    is_expression = isinstance(ast.parse(form).body[0], ast.Expr)
    exec(f"result = {form}" if is_expression else form, names)
    result = names.get("result")
    return described(names["x"] if result is None else result, is_random=form.startswith("rng."))


def main(folder: Path) -> None:
    tables = PAGE.read_text().partition("## Side by side")[2]
    setup = tables.partition("```python")[2].partition("```")[0]
    forms = [cell.replace("\\|", "|") for cell in re.findall(r"^\| `(.+?)` \|", tables, re.M)]
    lines = [json.dumps([form, result_of(form, setup)], allow_nan=False) for form in forms]
    (folder / "results.json").write_bytes(("[\n" + ",\n".join(lines) + "\n]\n").encode())


if __name__ == "__main__":
    main(Path(sys.argv[1]))

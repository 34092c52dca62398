"""Data sets, scoring and training on PySpark. It needs the extra `spark`.

Each row of a DataFrame is one example, and an array in it is a column of nested lists. nd4rs must
be installed on the executors too.
"""

from ._files import read, write
from ._predicting import run
from ._scoring import evaluate, min_max, standardize
from ._session import session
from ._source import DataSets
from ._training import fit

__all__ = [
    "DataSets",
    "evaluate",
    "fit",
    "min_max",
    "read",
    "run",
    "session",
    "standardize",
    "write",
]

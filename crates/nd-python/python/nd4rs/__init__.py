"""The arrays, data sets and models of ND4J and Deeplearning4j, without a JVM.

It takes and gives NumPy arrays::

    x = nd4rs.load("features.bin")
    scores = nd4rs.Model.load("model.zip").run(x)

The modules `nd4rs.sklearn`, `nd4rs.spark` and `nd4rs.mpi` need the extras of those names.
"""

from . import _native, codec, options
from ._data import DataSet, DataSource, MultiDataSet
from ._errors import NotFoundError, Notice
from ._evaluation import Evaluation
from ._files import info, load, load_all, save
from ._model import Guess, Model, Progress, Ranking, TensorInfo
from ._normalizer import Normalizer
from ._trainer import Trainer
from ._words import WordVectors

__all__ = [
    "DataSet",
    "DataSource",
    "Evaluation",
    "Guess",
    "Model",
    "MultiDataSet",
    "Normalizer",
    "NotFoundError",
    "Notice",
    "Progress",
    "Ranking",
    "TensorInfo",
    "Trainer",
    "WordVectors",
    "codec",
    "info",
    "load",
    "load_all",
    "options",
    "save",
    "set_threads",
]
__version__: str = _native.VERSION


def set_threads(most: int | None) -> None:
    """Lets each later call use at most so many threads. `None` allows one for each core."""
    if most is not None and most < 1:
        raise ValueError(f"there is at least one thread, not {most}")
    _native.set_threads(most)


# A pickle names its class by this, so the private modules stay free to move.
for _name in __all__:
    if _name not in ("codec", "options"):
        globals()[_name].__module__ = __name__

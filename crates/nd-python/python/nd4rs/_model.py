"""Models of any format."""

import copy
import os
import pathlib
import tempfile
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple, Self, TypeVar, Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _cuda, _native
from ._arrays import Array
from ._data import AnySet, MultiDataSet, Values, files_of, source_of, with_class_names
from ._evaluation import Evaluation
from ._files import Input, Output, opened, write
from ._normalizer import Normalizer
from .options import ClassNames, FitOptions, LoadOptions, Names, RunOptions, Task, Tuning

T = TypeVar("T")
Inputs = Values | AnySet | Mapping[str, Values]
Masks = Values | Mapping[str, Values] | None
Labelled = Values | AnySet | Mapping[str, ArrayLike]
Labels = ArrayLike | Mapping[str, ArrayLike] | None
Validation = Labelled | tuple[Labelled, Labels] | None

# The format that each extension promises, with the start of such a file where that tells more.
_EXTENSIONS = {".fb": ("samediff", b""), ".pb": ("tensorflow", b""), ".zip": ("dl4j", b"")}
_EXTENSIONS |= {".h5": ("keras", b"\x89HDF"), ".keras": ("keras", b"PK")}
_EXTENSIONS |= dict.fromkeys([".json", ".npy", ".npz", ".safetensors"], ("none", b""))


class TensorInfo(NamedTuple):
    """What a model's file tells of an input or an output. `None` stands for what it leaves open."""

    dtype: np.dtype[Any] | None
    shape: tuple[int | None, ...] | None


class Guess(NamedTuple):
    """A class, by its number and its name, with its score."""

    number: int
    name: str
    score: float


class Ranking(NamedTuple):
    """The likeliest classes of an example, and its file if it is one."""

    file: pathlib.Path | None
    guesses: list[Guess]


class Progress(NamedTuple):
    """How far training has come. The epochs and steps that the model had before count too."""

    epoch: int
    last_epoch: int
    iterations: int
    examples: int
    """Those of this epoch so far."""
    loss: float
    """Their mean."""
    validation_loss: float | None = None
    validation_accuracy: float | None = None
    sent_bytes: int = 0
    """All that this rank has sent to others over MPI."""


def _feeds(given: Any) -> Any:
    """The form in which the native module takes inputs or masks."""
    if given is None or type(given) is np.ndarray:
        return given
    pairs = given.items() if isinstance(given, Mapping) else [(None, given)]
    return [(name, files_of(values) or values) for name, values in pairs]


def native_options(options: Any) -> Any:
    options = with_class_names(options)
    if options.get("normalizer") is not None:
        if not isinstance(options["normalizer"], Normalizer):
            raise TypeError("normalizer takes an nd4rs.Normalizer, such as Normalizer.load(path)")
        return {**options, "normalizer": options["normalizer"]._native}
    return options


def _only(results: list[tuple[str, T]], call: str) -> T:
    if len(results) != 1:
        names = [name for name, _ in results]
        raise ValueError(
            f"the results are {names}; choose one with fetch=, or use Model.{call}_all"
        )
    return results[0][1]


class Model:
    """A model of DL4J or Keras, or a graph of TensorFlow or SameDiff. Threads can share it.

    Its inputs are an array, a data set, a path, a `DataSource`, or a dict of those by the names of
    its inputs. One example needs no axis for the batch.
    """

    def __init__(self, native: _native.Model) -> None:
        if not isinstance(native, _native.Model):
            raise TypeError("a model comes from Model.load or Model.from_config")
        self._native = native
        # What it takes besides its file to load it again.
        self._options: dict[str, Any] = {}
        self._weights: bytes | None = None

    @classmethod
    def load(cls, file: Input, **options: Unpack[LoadOptions]) -> Self:
        """Loads a path, bytes or a binary file. The model keeps a copy, so the file may then go."""
        _cuda.load_wheels(options.get("device"))
        model = cls(_native.Model.load(opened(file), False, **options))
        used_up = ("weights", "network", "format")
        model._options = {name: it for name, it in options.items() if name not in used_up}
        if (weights := options.get("weights")) and model.format == "keras":
            model._weights = pathlib.Path(weights).read_bytes()
        return model

    @classmethod
    def from_config(cls, file: Input, **options: Unpack[LoadOptions]) -> Self:
        """A DL4J model with new weights, from the JSON of its configuration."""
        _cuda.load_wheels(options.get("device"))
        return cls(_native.Model.load(opened(file), True, **options))

    @property
    def format(self) -> str:
        """One of "dl4j", "keras", "tensorflow", "events" and "samediff"."""
        return self._native.format()

    @property
    def inputs(self) -> dict[str, TensorInfo]:
        """The dtype and the shape of each input."""
        return self._ends(of_outputs=False)

    @property
    def outputs(self) -> dict[str, TensorInfo]:
        """The dtype and the shape of each output."""
        return self._ends(of_outputs=True)

    @property
    def parameters(self) -> Mapping[str, Array]:
        """Its weights by name, such as "0_W". `edited` gives a model with others."""
        return MappingProxyType(dict(self._native.parameters()))

    @property
    def normalizer(self) -> Normalizer | None:
        """The one that it was saved with."""
        native = self._native.normalizer()
        return native and Normalizer(native)

    @property
    def class_names(self) -> list[str] | None:
        """Those that it was saved with, in the order of its scores."""
        return self._native.class_names()

    def run(self, x: Inputs, mask: Masks = None, **options: Unpack[RunOptions]) -> Array:
        """Its only output. The `mask` of a DL4J model's input is 0 where there is only padding."""
        result: Array = _only(self._run(self._native.run_all, x, mask, options), "run")
        return result

    def run_all(
        self, x: Inputs, mask: Masks = None, **options: Unpack[RunOptions]
    ) -> dict[str, Array]:
        """As `run`, for each of its outputs or of those that are fetched."""
        return dict(self._run(self._native.run_all, x, mask, options))

    def top(
        self, x: Inputs, count: int = 1, mask: Masks = None, **options: Unpack[RunOptions]
    ) -> list[Ranking]:
        """The `count` likeliest classes of each example."""
        found = self._run(self._native.top, x, mask, {**options, "count": count})
        return [Ranking(file, [Guess(*it) for it in guesses]) for file, guesses in found]

    def evaluate(
        self,
        x: Labelled,
        y: Labels = None,
        *,
        task: Task | None = None,
        **options: Unpack[RunOptions],
    ) -> Evaluation:
        """Scores it against labels: `y`, or those of a data set or of files.

        Classes are one-hot rows, numbers or names. The last layer and the labels tell the `task`.
        """
        return _only(list(self.evaluate_all(x, y, task=task, **options).items()), "evaluate")

    def evaluate_all(
        self,
        x: Labelled,
        y: Labels = None,
        *,
        task: Task | None = None,
        **options: Unpack[RunOptions],
    ) -> dict[str, Evaluation]:
        """As `evaluate`, for each of its outputs."""
        found = self._native.evaluate(self._source(x, y), task=task, **native_options(options))
        return {name: Evaluation._of(native) for name, native in found}

    def fit(
        self,
        x: Labelled,
        y: Labels = None,
        *,
        validation: Validation = None,
        **options: Unpack[FitOptions],
    ) -> list[Progress]:
        """Trains this DL4J model on what `evaluate` takes, and returns how each epoch went.

        The examples are shuffled, and come 32 at a time. A saved data set is one minibatch. The
        model is updated after each epoch, and when Ctrl-C or a callback's exception stops it.
        """
        return self._fit(x, y, validation, dict(options))

    def edited(
        self,
        *,
        parameters: Mapping[str, ArrayLike] | None = None,
        resize: Mapping[str, int] | None = None,
        normalizer: Normalizer | None = None,
        class_names: ClassNames | None = None,
        restart: bool = False,
        **tuning: Unpack[Tuning],
    ) -> Self:
        """A changed copy of this DL4J model.

        `resize` gives layers another number of outputs, and so new weights. `restart` resets the
        updater's state and the counters.
        """
        changes = {"parameters": dict(parameters or {}), "resize": dict(resize or {}), **tuning}
        changes |= {"normalizer": normalizer, "class_names": class_names, "restart": restart}
        return type(self)(self._native.edited(**native_options(changes)))

    def save(self, file: Output) -> None:
        """Writes it in its own format. `save_onnx` exports it."""
        extension = pathlib.Path(file).suffix.lower() if isinstance(file, str | os.PathLike) else ""
        kind, start = _EXTENSIONS.get(extension, (self.format, b""))
        if extension == ".onnx":
            raise ValueError("save keeps the model's own format; save_onnx exports it")
        elif self._weights is not None:
            raise NotImplementedError("this Keras model came in two files; copy those instead")
        elif kind != self.format or (start and not self._native.save(None).startswith(start)):
            raise ValueError(
                f"this {self.format} model keeps its own form, which is not {extension}"
            )
        else:
            write(file, self._native.save)

    def save_onnx(
        self,
        file: Output,
        *,
        normalize: bool | None = None,
        normalizer: Normalizer | None = None,
        fetch: Names | None = None,
        class_names: ClassNames | None = None,
        input_shape: Mapping[str, Sequence[int | None]] | None = None,
        mask: Names | None = None,
        state: bool = False,
    ) -> None:
        """Writes an ONNX model that computes in float32 what `run` would.

        Its metadata has any `class_names` as a JSON list. A DL4J model gets a further input for the
        mask of each input that `mask` names, and with `state` for that of its recurrent layers.
        """
        options = {"normalize": normalize, "normalizer": normalizer, "fetch": fetch}
        options = native_options(options) | {"mask": mask, "state": state}
        options |= with_class_names({"class_names": class_names})
        shapes = dict(input_shape or {})
        write(file, lambda path: self._native.save_onnx(path, input_shape=shapes, **options))

    def __repr__(self) -> str:
        return f"<nd4rs.Model of {self.format}, with the inputs {list(self.inputs)}>"

    def __copy__(self) -> Self:
        twin = type(self)(self._native)
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: object) -> Self:
        # The native model never changes, since training replaces it.
        return copy.copy(self)

    def __getstate__(self) -> tuple[bytes, dict[str, Any], bytes | None]:
        device, precision = self._native.placement()
        options = self._options | {"device": device, "precision": precision}
        return self._native.save(None), options, self._weights

    def __setstate__(self, state: tuple[bytes, dict[str, Any], bytes | None]) -> None:
        content, options, weights = state
        if weights is None:
            vars(self).update(vars(self.load(content, **options)))
            return
        with tempfile.TemporaryDirectory() as folder:
            (path := pathlib.Path(folder, "weights")).write_bytes(weights)
            vars(self).update(vars(self.load(content, weights=path, **options)))

    def _replace(self, trained: _native.Model) -> None:
        self._native, self._options = trained, {}

    def _source(self, x: Any, y: Any) -> _native.Source:
        def in_order(given: Any, names: Mapping[str, object]) -> list[Array]:
            if not isinstance(given, Mapping):
                return [] if given is None else [given]
            if given.keys() != names.keys():
                raise ValueError(f"expected arrays for {list(names)}, not for {list(given)}")
            return [given[name] for name in names]

        if isinstance(x, Mapping) or isinstance(y, Mapping):
            x, y = MultiDataSet(in_order(x, self.inputs), in_order(y, self.outputs)), None
        return source_of(x, y)

    def _ends(self, of_outputs: bool) -> dict[str, TensorInfo]:
        return {
            name: TensorInfo(dtype, None if shape is None else tuple(shape))
            for name, dtype, shape in self._native.ends(of_outputs)
        }

    def _run(self, run: Any, x: Any, mask: Any, options: Any) -> Any:
        if type(x) is np.ndarray and mask is None:
            return run(x, None, **native_options(options)) if options else run(x, None)
        if x is None:
            raise TypeError("expected the inputs, not None")
        if not isinstance(x, AnySet):
            return run(_feeds(x), _feeds(mask), **native_options(options))
        if mask is not None:
            raise ValueError("a data set has its own masks")
        features, _, masks, _ = x._examples()
        return run(
            [(None, _native.Source.of_arrays((features, [], masks, []), []))],
            None,
            **native_options(options),
        )

    def _fit(self, x: Any, y: Any, validation: Any, options: dict[str, Any]) -> list[Progress]:
        on_step, on_epoch = options.pop("on_step", None), options.pop("on_epoch", None)
        history: list[Progress] = []

        def end_epoch(*fields: Any) -> None:
            history.append(Progress(*fields))
            if on_epoch:
                on_epoch(history[-1])

        if validation is not None:
            pair = validation if isinstance(validation, tuple | list) else (validation, None)
            options["validation"] = self._source(*pair)
        options["on_step"] = on_step and (lambda *fields: on_step(Progress(*fields)))
        options |= {"on_epoch": end_epoch}
        self._native.fit(self._source(x, y), self._replace, **native_options(options))
        return history

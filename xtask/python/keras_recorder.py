"""Saves a model of whichever Keras is installed, with seeded weights, inputs and predictions.

Run by itself, it takes a folder and `.h5` files, and records those that are of this Keras.
Keras 1 needs Python 3.7, so this keeps to that.
"""

from __future__ import annotations

import functools
import re
import shutil
import sys
import zipfile
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import keras
import numpy as np

if TYPE_CHECKING:
    from typing import TypeAlias

Array: TypeAlias = "np.typing.NDArray[Any]"
# A model, and its inputs unless any numbers will do.
Case: TypeAlias = "tuple[keras.Model, list[Array] | None]"
RNG = np.random.RandomState(0)

MAJOR, MINOR = (int(number) for number in keras.__version__.split(".")[:2])
IS_THEANO = keras.backend.backend() == "theano"
IS_MODERN = (MAJOR, MINOR) >= (2, 13)

# Old releases of h5py would stamp each array with the time.
h5py.Group.create_dataset = functools.partialmethod(h5py.Group.create_dataset, track_times=False)


def draw(*shape: int) -> Array:
    """Numbers of few digits, so that they compress."""
    return np.asarray(RNG.randint(-32, 33, shape) / 32, "float32")


def seed(name: str) -> None:
    RNG.seed(zlib.crc32(name.encode()))


def weight_like(name: str, old: Array) -> Array:
    if old.dtype.kind != "f":
        return old
    if re.search("variance|running_std", name):
        return draw(*old.shape) / 2 + 1
    return draw(*old.shape) / 2


def seed_weights(model: keras.Model) -> None:
    names = [str(weight.name) for weight in model.weights]
    values = [weight_like(names[index], value(it)) for index, it in enumerate(model.weights)]
    for index, weight in enumerate(model.weights):
        if IS_MODERN:
            weight.assign(values[index].astype(value(weight).dtype))
        else:
            keras.backend.set_value(weight, values[index])
    for layer in model.layers:
        if hasattr(layer, "adapt_mean"):
            layer.finalize_state()


def value(weight: keras.Variable) -> Array:
    return np.asarray(weight.numpy() if IS_MODERN else keras.backend.get_value(weight))


def shapes_of(model: keras.Model) -> list[Any]:
    return [tuple(x.shape) if IS_MODERN else x._keras_shape for x in model.inputs]


def inputs_for(model: keras.Model) -> list[Any]:
    """Three examples. Any other open size is 6."""
    return [draw(shape[0] or 3, *[size or 6 for size in shape[1:]]) for shape in shapes_of(model)]


def predict(folder: Path, model: keras.Model, inputs: list[Array]) -> list[Any]:
    given = inputs if len(inputs) > 1 else inputs[0]
    outputs = model.predict(given, batch_size=len(inputs[0]), verbose=0)
    outputs = list(outputs) if isinstance(outputs, (list, tuple)) else [outputs]
    folder.mkdir(parents=True)
    np.savez(folder / "inputs.npz", *inputs)
    np.savez(folder / "outputs.npz", *outputs)
    return outputs


def steady(text: str) -> str:
    """Without the time, and with small numbers for the addresses of shared objects."""
    numbers: dict[str, int] = {}
    text = re.sub('"date_saved": "[^"]*"', '"date_saved": ""', text)
    return re.sub(
        r'(?<="shared_object_id": )\d+',
        lambda found: str(numbers.setdefault(found[0], len(numbers))),
        text,
    )


def save_archive(model: keras.Model, path: Path) -> None:
    model.save(str(path))
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in entries.items():
            is_text = name.endswith(".json")
            archive.writestr(
                zipfile.ZipInfo(name), steady(content.decode()) if is_text else content
            )


def save(folder: Path, model: keras.Model, forms: str) -> None:
    """`forms` names some of `h5`, `keras` and `json`."""
    if "h5" in forms:
        model.save(str(folder / "model.h5"))
    if "keras" in forms and IS_MODERN:
        save_archive(model, folder / "model.keras")
    if "json" in forms:
        (folder / "model.json").write_text(steady(model.to_json()))
        model.save_weights(str(folder / ("model.weights.h5" if MAJOR == 3 else "weights.h5")))


def record(
    folder: Path, model: keras.Model, inputs: list[Array] | None = None, forms: str = "h5 keras"
) -> None:
    seed_weights(model)
    outputs = predict(folder, model, inputs or inputs_for(model))
    assert all(np.isfinite(output).all() for output in outputs), folder
    save(folder, model, forms)


def record_file(folder: Path, path: Path) -> None:
    with h5py.File(path, "r") as file:
        texts = {key: np.asarray(it).astype(str).tolist() for key, it in file.attrs.items()}
        names: list[str] = []
        file.visit(names.append)
    is_theano = not any(name.endswith(":0") for name in names)
    if "model_config" not in texts or (int(texts["keras_version"][0]), is_theano) != (
        MAJOR,
        IS_THEANO,
    ):
        return
    model = keras.models.model_from_json(texts["model_config"])
    # Only `.h5` tells the loader of Keras 2 what the file is.
    copy = folder.with_name("copy.h5")
    shutil.copy(path, copy)
    model.load_weights(str(copy))
    seed(path.name)
    inputs = inputs_for(model)
    if any(type(layer).__name__ == "Embedding" for layer in model.layers):
        inputs = [np.round(np.abs(x) * 3) for x in inputs]
    predict(folder, model, inputs)
    copy.rename(folder / "model.h5")


if __name__ == "__main__":
    for argument in map(Path, sys.argv[2:]):
        record_file(Path(sys.argv[1], argument.name), argument)

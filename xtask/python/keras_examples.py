"""The models of the manual, and one that cannot run. It takes a folder and the table of flowers.

In the end it packs that folder's `cases`, which the other programs have filled too.
"""

import shutil
import sys
import zipfile
from pathlib import Path

import keras
import numpy as np
from keras import layers

from keras_recorder import predict, record, save_archive, seed, steady


def flowers(table: Path, folder: Path) -> None:
    """Fitted by least squares, whose rounded result is the same on any processor."""
    rows = np.loadtxt(table, str, delimiter=",", skiprows=1)
    x, labels = rows[:, :4].astype("float32"), np.unique(rows[:, 4], return_inverse=True)[1]
    mean, variance = (np.round(it.astype("float64"), 2) for it in (x.mean(0), x.var(0)))
    scaled = np.c_[(x - mean) / np.sqrt(variance), np.ones(len(x))]
    fitted = np.round(np.linalg.lstsq(scaled, 4 * np.eye(3)[labels])[0], 2)
    model = keras.Sequential(
        [
            keras.Input((4,), name="sizes"),
            layers.Normalization(mean=list(mean), variance=list(variance), name="scaled"),
            layers.Dense(3, "softmax", name="species"),
        ]
    )
    model.set_weights([fitted[:4], fitted[4]])
    save_archive(model, folder / "flowers.keras")
    (folder / "flowers.json").write_text(steady(model.to_json()))
    model.save_weights(folder / "flowers.weights.h5")
    predict(folder / "cases/examples/flowers", model, [x])
    model.save(folder / "cases/examples/flowers/model.h5")


class Twice(layers.Layer):  # type: ignore[misc]
    def call(self, x: object) -> object:
        return keras.ops.multiply(x, 2)


def unsupported(folder: Path) -> None:
    x = keras.Input((4, 2), name="x")
    early = layers.Dense(2, name="early")(x)
    # Code without a file's name is the same wherever this runs.
    y = layers.Lambda(eval("lambda x: x + 1"), name="plus_one")(early)
    y = keras.Sequential([Twice(name="twice")], name="block")(y)
    y = layers.Activation("squareplus", name="odd")(y)
    gated = layers.MultiHeadAttention(1, 2, use_gate=True, name="gated")(early, early)
    noisy = layers.Dropout(0.5, name="noisy")(early, training=True)
    folder.mkdir(parents=True)
    save_archive(keras.Model(x, [y, gated, noisy]), folder / "unsupported.keras")


def pack(folder: Path) -> None:
    with zipfile.ZipFile(folder.with_suffix(".zip"), "w") as archive:
        for path in sorted(it for it in folder.rglob("*") if it.is_file()):
            entry = zipfile.ZipInfo(path.relative_to(folder).as_posix())
            archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED, 9)
    shutil.rmtree(folder)


if __name__ == "__main__":
    keras.utils.set_random_seed(1)
    seed("examples")
    folder = Path(sys.argv[1])
    flowers(Path(sys.argv[2]), folder)
    unsupported(folder / "cases/refused")
    colours = [keras.Input((8, 8, 3)), layers.GlobalAveragePooling2D(name="mean")]
    record(folder / "cases/examples/colours", keras.Sequential(colours), forms="keras")
    waves = [keras.Input((None, 2)), layers.LSTM(3, return_sequences=True), layers.GRU(2)]
    record(folder / "cases/examples/waves", keras.Sequential(waves), forms="keras")
    pack(folder / "cases")

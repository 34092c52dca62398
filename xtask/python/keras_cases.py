"""Small models of Keras 2.13 or later, written into the folder given. Each has many outputs."""

import sys
from pathlib import Path

import keras
from keras import Input, Model, Sequential, layers

from keras_operators import operators
from keras_recorder import MAJOR, MINOR, Case, draw, record, seed
from keras_sequences import attention, masks, recurrent, states

FIRST = "channels_first"


def activations() -> Case:
    x = Input((2, 4))
    names = "relu elu selu gelu sigmoid hard_sigmoid tanh softplus softsign swish mish softmax"
    names += " exponential log_softmax"
    if MAJOR == 3:
        names += " relu6 leaky_relu hard_silu"
    if MINOR >= 8 and MAJOR == 3:
        names += " celu hard_tanh log_sigmoid"
    each = [layers.Activation(name) for name in names.split()]
    each += [layers.ReLU(), layers.ReLU(6.0), layers.ReLU(2.0, 0.1, 0.5), layers.ReLU(None, 0.25)]
    each += [layers.LeakyReLU(), layers.ELU(0.5), layers.Softmax(1), layers.Softmax([1, 2])]
    each += [layers.PReLU(), layers.PReLU(shared_axes=[1]), layers.Dense(3, use_bias=False)]
    each += [layers.Dense(3, layers.LeakyReLU(0.1)), layers.ActivityRegularization(0.1)]
    each += [layers.Dropout(0.5), layers.SpatialDropout1D(0.5), layers.AlphaDropout(0.5)]
    each += [layers.GaussianNoise(1.0), layers.GaussianDropout(0.5), layers.Identity()]
    if MAJOR == 2:
        each += [layers.ThresholdedReLU(0.5)]
    return Model(x, [layer(x) for layer in each]), [draw(3, 2, 4) * 8]


def windows(axes: int, shape: tuple[int | None, ...], **order: str) -> Case:
    def make(name: str, *settings: object, **more: object) -> layers.Layer:
        return getattr(layers, name.format(f"{axes}D"))(*settings, **more)

    x = Input(shape)
    each = [
        make("Conv{}", 2, 2, activation="relu", **order),
        make("Conv{}", 3, 3, strides=2, padding="same", use_bias=False, **order),
        make("Conv{}Transpose", 3, 3, strides=2, padding="same", **order),
        make("Conv{}Transpose", 1, 2, strides=3, **order),
        make("GlobalMaxPooling{}", **order),
        make("GlobalAveragePooling{}", keepdims=True, **order),
        layers.BatchNormalization(1 if order else -1),
    ]
    if None not in shape:
        each += [layers.Flatten(**order)]
    if not order:
        each += [make("Conv{}", 2, 2, dilation_rate=2, padding="same")]
    if not order and MAJOR == 2:
        each += [make("Conv{}Transpose", 1, 3, strides=2, padding="same", output_padding=0)]
    # TensorFlow 2.15 pools the wrong cells here.
    if not (order and axes == MAJOR == 2):
        each += [make(name, 3, 2, "same", **order) for name in ["MaxPooling{}", "AveragePooling{}"]]
        each += [make("MaxPooling{}", **order)]
    if axes < 3:
        each += [make("DepthwiseConv{}", 3, 2, "same", depth_multiplier=2, **order)]
        each += [make("SeparableConv{}", 3, 2, depth_multiplier=2, activation="tanh", **order)]
    if axes < 3 and not order:
        each += [make("Conv{}", 4, 2, groups=2)]
    if axes < 3 and MAJOR == 2 and None not in shape:
        each += [make("LocallyConnected{}", 2, 2, strides=2, **order)]
    if axes == 1 and not order:
        each += [layers.Conv1D(2, 3, padding="causal", dilation_rate=2)]
        each += [layers.ZeroPadding1D((1, 2)), layers.Cropping1D((2, 1)), layers.UpSampling1D(3)]
    if axes > 1:
        margins = ((1, 2), (0, 1), (1, 0))[:axes]
        each += [make(name, margins, **order) for name in ["ZeroPadding{}", "Cropping{}"]]
        each += [make("UpSampling{}", (1, 2, 1)[:axes], **order)]
        each += [make("SpatialDropout{}", 0.5, **order)]
    if axes == 2:
        each += [layers.UpSampling2D((2, 3), interpolation="bilinear", **order)]
    return Model(x, [layer(x) for layer in each]), None


def arrays() -> Case:
    x, y, row = Input((4, 3, 2)), Input((4, 3, 2)), Input((2,))
    each = [layers.Reshape((-1, 4)), layers.Permute((3, 1, 2)), layers.Rescaling(0.5, -1.0)]
    each += [layers.Rescaling([2.0, 3.0]), layers.Normalization(), layers.Normalization(axis=None)]
    each += [layers.Normalization(mean=[1.0, 2.0], variance=[4.0, 0.25], invert=True)]
    each += [layers.BatchNormalization(axis=2, scale=False, center=False, epsilon=0.1)]
    each += [layers.LayerNormalization(), layers.LayerNormalization([1, 3], 0.1)]
    each += [layers.LayerNormalization(scale=False), layers.GroupNormalization(2, axis=1)]
    each += [layers.UnitNormalization(), layers.RandomFlip(), layers.RandomRotation(0.2)]
    each += [layers.Resizing(5, 2), layers.Resizing(3, 7, "nearest")]
    outputs = [layer(x) for layer in each]
    merges = [layers.Add, layers.Multiply, layers.Average, layers.Maximum, layers.Minimum]
    outputs += [merge()([x, y, row]) for merge in merges]
    outputs += [layers.Subtract()([x, y]), layers.Concatenate(2)([x, y, x])]
    steps = layers.RepeatVector(3)(row)
    outputs += [layers.Dot(-1)([row, row]), layers.Dot((2, 1), normalize=True)([steps, row])]
    outputs += [layers.Dot(1)([steps, steps]), layers.Dot((2, 1))([x, steps])]
    return Model([x, y, row], outputs), None


def nested(is_shared: bool) -> Case:
    """Freezing changes the order of the weights in a file, and sharing their number."""
    shared, a, b = layers.Dense(4, "tanh"), Input((4,)), Input((4,))
    frozen = Sequential(
        [layers.Dense(4), layers.BatchNormalization(), layers.Dense(4)], name="frozen"
    )
    parts = [layers.BatchNormalization(), layers.Dense(4, trainable=False), layers.Dense(4)]
    deep = parts[2](parts[1](parts[0](frozen(shared(a)))))
    frozen.trainable = False
    inner = Model([a, b], [deep, layers.Add()([deep, shared(b)])], name="inner")
    x, y = Input((4,), name="x"), Input((4,), name="y")
    inner.compile("adam", "mse")
    inner.optimizer.build(inner.trainable_weights)
    shared = shared if is_shared else layers.Dense(4)
    first = inner([shared(x), y])
    second = inner([first[1], layers.Dense(4)(first[0])])
    tail = Sequential([layers.Dense(4), layers.BatchNormalization()], name="tail")
    return Model([x, y], [*second, tail(tail(shared(second[1])))]), None


def sequential() -> Case:
    base = Sequential([layers.ZeroPadding2D(), layers.Conv2D(4, 3), layers.BatchNormalization()])
    top = [layers.ReLU(), layers.MaxPooling2D(), layers.Flatten(), layers.Dense(3, "softmax")]
    return Sequential([Input((4, 4, 3)), base, *top]), None


def doubles() -> Case:
    x = Input((3,), dtype="float64")
    return Model(x, layers.Dense(2, "tanh", dtype="float64")(x)), [draw(3, 3).astype("float64")]


CASES = {
    "activations": activations,
    "windows-1d": lambda: windows(1, (None, 2)),
    "windows-2d": lambda: windows(2, (5, 4, 2)),
    "windows-3d": lambda: windows(3, (4, 3, 3, 2)),
    "windows-open": lambda: windows(2, (None, None, 2)),
    "windows-1d-first": lambda: windows(1, (2, 5), data_format=FIRST),
    "windows-2d-first": lambda: windows(2, (2, 5, 4), data_format=FIRST),
    "windows-3d-first": lambda: windows(3, (2, 4, 3, 3), data_format=FIRST),
    "arrays": arrays,
    "nested": lambda: nested(False),
    "shared": lambda: nested(True),
    "sequential": sequential,
    "doubles": doubles,
    "operators": operators,
    "recurrent": recurrent,
    "states": states,
    "masks": masks,
    "attention": attention,
}

if __name__ == "__main__":
    for name in sys.argv[2:] or CASES:
        keras.backend.clear_session()
        seed(name)
        model, inputs = CASES[name]()
        forms = "h5 keras json" if name in ("nested", "sequential") else "h5 keras"
        # Keras 2 mixes up the calls of a layer that two models share, and 3.3 fails to save some
        # layers, in all but this form.
        if (name, MAJOR) == ("shared", 2) or (MAJOR, MINOR) == (3, 3):
            forms = "keras"
        record(Path(sys.argv[1], name), model, inputs, forms)

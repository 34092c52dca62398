"""Small models of Keras 1.2 or 2.2, on TensorFlow or Theano, written into the folder given."""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np
from keras import layers
from keras.layers import Input
from keras.models import Model, Sequential

from keras_recorder import IS_THEANO, MAJOR, Case, record, seed

WORDS = np.array([[1, 2, 3, 0, 0], [0, 0, 4, 1, 2], [3, 0, 1, 4, 0]], "int32")


def images_1(order: str) -> Case:
    x, volume = Input((4, 6, 5)), Input((2, 3, 4, 2))
    this = {"dim_ordering": order}
    spread = (None, 2, 13, 10) if order == "th" else (None, 9, 12, 2)
    each = [
        layers.Convolution2D(2, 3, 2, activation="relu", **this),
        layers.Convolution2D(2, 3, 2, border_mode="same", subsample=(2, 2), bias=False, **this),
        layers.AtrousConvolution2D(2, 2, 2, atrous_rate=(2, 2), **this),
        layers.LocallyConnected2D(2, 3, 3, subsample=(2, 2), **this),
        layers.MaxPooling2D((3, 2), (2, 2), "same", **this),
        layers.AveragePooling2D((3, 2), (2, 2), "same", **this),
        layers.GlobalAveragePooling2D(**this),
        layers.ZeroPadding2D((1, 0, 2, 1), **this),
        layers.Cropping2D(((1, 0), (0, 2)), **this),
        layers.UpSampling2D((1, 2), **this),
        layers.BatchNormalization(axis=1 if order == "th" else -1),
        layers.Flatten(),
    ]
    if not IS_THEANO:
        each += [layers.SeparableConvolution2D(2, 2, 3, depth_multiplier=2, **this)]
    each += [layers.Deconvolution2D(2, 3, 2, (3, *spread[1:]), subsample=(2, 2), **this)]
    outputs = [layer(x) for layer in each]
    outputs += [layers.Convolution3D(2, 2, 2, 1, **this)(volume)]
    outputs += [
        layers.ConvLSTM2D(2, 2, 2, border_mode="same", return_sequences=True, **this)(volume)
    ]
    return Model([x, volume], outputs), None


def sequences_1() -> Case:
    words = Input((5,), dtype="int32")
    x, masked = (layers.Embedding(5, 3, mask_zero=it)(words) for it in (False, True))
    each = [layers.Convolution1D(2, 3, subsample_length=2), layers.LocallyConnected1D(2, 2)]
    each += [layers.AtrousConvolution1D(2, 2, atrous_rate=2), layers.MaxPooling1D(2)]
    each += [layers.UpSampling1D(2), layers.ZeroPadding1D(1), layers.PReLU(), layers.ELU(0.5)]
    each += [layers.TimeDistributedDense(2), layers.GaussianNoise(1.0), layers.SimpleRNN(2)]
    each += [layers.LSTM(2, consume_less="gpu"), layers.GRU(2, consume_less="gpu")]
    outputs = [layer(x) for layer in each]
    each = [layers.LSTM(2, return_sequences=True), layers.GRU(2, go_backwards=True)]
    each += [layers.Bidirectional(layers.LSTM(2, return_sequences=True))]
    each += [layers.TimeDistributed(layers.Dense(2, activation="hard_sigmoid"))]
    outputs += [layer(masked) for layer in each]
    rows = [layers.Dense(4)(layers.Flatten()(x)) for _ in range(2)]
    modes = ["sum", "mul", "ave", "max", "concat", "dot", "cos"]
    outputs += [layers.merge(rows, mode=mode) for mode in modes]
    return Model(words, outputs), [WORDS]


def branches_1() -> Case:
    branches = [
        Sequential([layers.Dense(2, input_dim=size), layers.Dropout(0.5)]) for size in (3, 4)
    ]
    return Sequential([layers.Merge(branches, mode="concat"), layers.Dense(2)]), None


def images_2(order: str) -> Case:
    x, volume, this = Input((4, 6, 5)), Input((2, 3, 4, 2)), {"data_format": order}
    each = [
        layers.Conv2D(2, (3, 2), strides=2, padding="same", **this),
        layers.Conv2D(2, 2, dilation_rate=2, **this),
        layers.Conv2DTranspose(2, 3, strides=2, **this),
        layers.Conv2DTranspose(2, 3, padding="same", **this),
        layers.DepthwiseConv2D((3, 2), depth_multiplier=2, **this),
        layers.SeparableConv2D(2, (3, 2), **this),
        layers.LocallyConnected2D(2, 3, strides=2, **this),
        layers.AveragePooling2D((3, 2), 2, "same", **this),
        layers.Flatten(**this),
    ]
    if not IS_THEANO:
        each += [layers.UpSampling2D(interpolation="bilinear", **this)]
    outputs = [layer(x) for layer in each]
    outputs += [layers.Conv3D(2, 2, **this)(volume), layers.ConvLSTM2D(2, 2, **this)(volume)]
    return Model([x, volume], outputs), None


def sequences_2() -> Case:
    words = Input((5,), dtype="int32")
    x, masked = (layers.Embedding(5, 3, mask_zero=it)(words) for it in (False, True))
    both = layers.Bidirectional(layers.LSTM(2, return_sequences=True))(masked)
    outputs = [layers.Conv1D(2, 2, padding="causal")(x), both, layers.GRU(2)(both)]
    _, *state = layers.LSTM(2, return_state=True)(masked)
    return Model(words, [*outputs, layers.LSTM(2)(x, initial_state=state)]), [WORDS]


def nested() -> Case:
    a, x = Input((3,)), Input((3,))
    inner = Model(
        a, layers.Dense(3)(layers.BatchNormalization()(layers.Dense(3, trainable=False)(a)))
    )
    tail = Sequential([layers.Dense(3, input_shape=(3,)), layers.BatchNormalization()])
    return Model(x, tail(tail(inner(inner(x))))), None


CASES = {
    1: {
        "images-tf": lambda: images_1("tf"),
        "images-th": lambda: images_1("th"),
        "sequences": sequences_1,
        "branches": branches_1,
        "nested": nested,
    },
    2: {
        "images-last": lambda: images_2("channels_last"),
        "images-first": lambda: images_2("channels_first"),
        "sequences": sequences_2,
        "nested": nested,
    },
}

if __name__ == "__main__":
    for name, make in CASES[MAJOR].items():
        seed(name)
        model, inputs = make()
        record(Path(sys.argv[1], name), model, inputs, "h5 json" if name == "nested" else "h5")

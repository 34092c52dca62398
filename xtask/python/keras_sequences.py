"""The cases of `keras_cases.py` that go along time."""

from typing import Any

import numpy as np
from keras import Input, Model, Sequential, layers

from keras_recorder import MAJOR, MINOR, Case, draw

# Padded at the end, at the start and in between.
WORDS = np.array([[1, 2, 3, 0, 0], [0, 0, 4, 1, 2], [3, 0, 1, 4, 0]], "int32")
OTHER_WORDS = np.array([[1, 0, 3, 2, 0], [2, 0, 4, 1, 0], [3, 2, 1, 4, 0]], "int32")
ALL = {"return_sequences": True}


def flat(results: list[Any]) -> list[Any]:
    return [one for it in results for one in (it if isinstance(it, list | tuple) else [it])]


def recurrent() -> Case:
    x, frames, planes = Input((None, 3)), Input((None, 4, 3, 2)), Input((2, 2, 4))
    each = [
        layers.SimpleRNN(2, "relu", **ALL),
        layers.LSTM(2, return_state=True),
        layers.LSTM(2, "softsign", "hard_sigmoid", use_bias=False, go_backwards=True, **ALL),
        layers.GRU(2, dropout=0.5, **ALL),
        layers.GRU(2, reset_after=False, recurrent_activation="hard_sigmoid"),
        layers.RNN([layers.LSTMCell(2), layers.GRUCell(3), layers.SimpleRNNCell(2)], **ALL),
        layers.Bidirectional(layers.LSTM(2, return_state=True, **ALL)),
        layers.Bidirectional(layers.GRU(2), "sum"),
        layers.Bidirectional(layers.SimpleRNN(2, **ALL), "mul"),
        layers.Bidirectional(
            layers.SimpleRNN(2), "ave", backward_layer=layers.GRU(2, go_backwards=True)
        ),
        layers.Bidirectional(layers.SimpleRNN(2, **ALL), None),
        layers.TimeDistributed(layers.Dense(2, "softmax")),
    ]
    outputs = [layer(x) for layer in each]
    inner = Sequential([layers.Conv2D(2, 2), layers.BatchNormalization(), layers.Flatten()])
    outputs += [layers.ConvLSTM2D(2, 2, padding="same", return_state=True, **ALL)(frames)]
    outputs += [layers.ConvLSTM2D(1, (3, 2), strides=2, go_backwards=True)(frames)]
    outputs += [layers.TimeDistributed(inner)(layers.Reshape((1, 2, 2, 4))(planes))]
    outputs += [layers.ConvLSTM1D(2, 2, data_format="channels_first")(planes)]
    outputs += [layers.ConvLSTM3D(1, 1)(layers.Reshape((2, 1, 2, 2, 2))(planes))]
    return Model([x, frames, planes], flat(outputs)), None


def states() -> Case:
    """An encoder and decoders, whose sequences have lengths of their own."""
    source, words = Input((None, 3)), Input((None,), dtype="int32")
    _, *state = layers.LSTM(2, return_state=True)(source)
    plain, masked = (layers.Embedding(5, 3, mask_zero=it)(words) for it in (False, True))
    outputs = [layers.LSTM(2, **ALL)(x, initial_state=state) for x in (plain, masked)]
    outputs += [layers.GRU(2, return_state=True, **ALL)(masked, initial_state=state[:1])]
    outputs += [layers.Bidirectional(layers.GRU(2))(plain, initial_state=state)]
    return Model([source, words], flat(outputs)), [draw(3, 4, 3), WORDS]


def masks() -> Case:
    words, others, steps = Input((5,), dtype="int32"), Input((5,)), Input((5, 3))
    embedding = layers.Embedding(5, 3, mask_zero=True)
    x, y, z = embedding(words), embedding(others), layers.Masking(2.0)(steps)
    each = [
        layers.LSTM(2, **ALL),
        layers.GRU(2, go_backwards=True, **ALL),
        layers.SimpleRNN(2, zero_output_for_mask=True, **ALL),
        layers.Bidirectional(layers.LSTM(2, **ALL)),
        layers.TimeDistributed(layers.Dense(2)),
        Sequential([layers.Dense(2), layers.Dropout(0.5), layers.LayerNormalization()]),
        layers.BatchNormalization(),
        layers.Rescaling(2.0),
        layers.Conv1D(2, 1),
    ]
    sequences = [z, *(layer(x) for layer in each)]
    for merge in (layers.Add, layers.Multiply, layers.Maximum):
        sequences += [merge()([x, y]), merge()([x, steps])]
    # Keras 3.8 fails at this.
    if (MAJOR, MINOR) != (3, 8):
        sequences += [layers.Concatenate()([x, y]), layers.Concatenate()([x, steps])]
        sequences += [layers.Concatenate(1)([x, z])]
    # The mean shows which mask a sequence has.
    outputs = [[it, layers.GlobalAveragePooling1D()(it)] for it in sequences]
    outputs += [layers.LSTM(2, return_state=True)(z), layers.Bidirectional(layers.GRU(2))(x)]
    outputs += [layers.GRU(2)(layers.LSTM(2, **ALL)(x))]
    padded = np.where(OTHER_WORDS[..., None] == 0, np.float32(2), draw(3, 5, 3))
    return Model([words, others, steps], flat(outputs)), [
        WORDS,
        OTHER_WORDS.astype("float32"),
        padded,
    ]


def attention() -> Case:
    words, memory, image = Input((None,), dtype="int32"), Input((None, 3)), Input((2, 3, 2))
    x, y = layers.Embedding(5, 3, mask_zero=True)(words), layers.Masking()(memory)
    plain, scores = layers.Dense(3)(memory), {"return_attention_scores": True}
    heads = layers.MultiHeadAttention
    outputs = [
        heads(2, 2)(plain, plain),
        heads(2, 2)(plain, plain, use_causal_mask=True),
        heads(2, 3, 2, use_bias=False, output_shape=(2, 2))(plain, memory, key=plain, **scores),
        heads(2, 2)(x, y),
        heads(2, 2, dropout=0.1)(x, x, use_causal_mask=True),
        heads(1, 2)(x, y, **scores),
        heads(2, 2)(image, image),
        layers.Attention()([plain, memory]),
        layers.Attention(use_scale=True)([x, y], **scores),
        layers.Attention(use_scale=True, score_mode="concat")([x, y, plain]),
        layers.Attention()([x, x], use_causal_mask=True),
        layers.AdditiveAttention()([x, y]),
    ]

    # The layers above may have taken the masks off `x` and `y`.
    def fresh() -> list[Any]:
        return [layers.Embedding(5, 3, mask_zero=True)(words), layers.Masking()(memory)]

    outputs += [heads(2, 2)(*fresh()), heads(2, 2, dropout=0.1)(*fresh())]
    outputs += [layers.Attention()(fresh(), use_causal_mask=True)]
    block, _ = fresh()
    for _ in range(2):
        block = layers.LayerNormalization()(layers.Add()([block, heads(1, 2)(block, block)]))
    outputs += [layers.GlobalAveragePooling1D()(block)]
    given = Input((None, None), dtype="bool")
    outputs += [heads(2, 2)(layers.Embedding(5, 3)(words), memory, attention_mask=given)]
    padded = draw(3, 4, 3) * (OTHER_WORDS[:, :4, None] > 0)
    inputs = [WORDS, padded, draw(3, 2, 3, 2), draw(3, 5, 4) > -0.5]
    return Model([words, memory, image, given], flat(outputs)), inputs

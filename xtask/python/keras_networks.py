"""Full-size networks with seeded weights, written into the folder given."""

import sys
from pathlib import Path

import keras
import numpy as np

from keras_recorder import predict, save

if __name__ == "__main__":
    for name in ["ResNet50", "MobileNetV2", "EfficientNetB0"]:
        keras.backend.clear_session()
        keras.utils.set_random_seed(1)
        model = getattr(keras.applications, name)(weights=None, classifier_activation=None)
        rng = np.random.default_rng(1)
        brightness = rng.uniform(0, 255, (8, 7, 7, 3)).repeat(32, 1).repeat(32, 2)
        pictures = (brightness * rng.uniform(0, 1, brightness.shape)).astype("float32")
        # With statistics that fit, every layer passes a signal on, as in a trained network.
        for layer in model.layers:
            if isinstance(layer, keras.layers.BatchNormalization):
                layer.momentum = 0.0
                layer.gamma.assign(rng.uniform(0.25, 0.75, layer.gamma.shape).astype("float32"))
                layer.beta.assign(rng.uniform(0, 0.5, layer.beta.shape).astype("float32"))
        model(pictures, training=True)
        folder = Path(sys.argv[1], name)
        [scores] = predict(folder, model, [pictures[:2]])
        assert np.abs(scores[0] - scores[1]).max() > 0.01, "the picture makes no difference"
        save(folder, model, "h5 keras")

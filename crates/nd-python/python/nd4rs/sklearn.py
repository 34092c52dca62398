"""Estimators for scikit-learn. They need the extra `sklearn`."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _native
from ._arrays import Array
from ._model import Model
from .options import Names

__all__ = ["Classifier", "Regressor"]


def _name(label: Any) -> str:
    return str(int(label) if isinstance(label, np.floating) else label)


class _Estimator(BaseEstimator):
    """It trains a copy of a DL4J `model`, or else new dense layers with ReLUs by Adam.

    Parameters
    ----------
    model : The model to start from. Its output layer is replaced if its size does not fit `y`.
    hidden_layer_sizes : Those of the new layers, if there is no model.
    epochs : With 0, a model of any format is used as it is.
    learning_rate : The default is the model's, or 0.001.
    batch_size, freeze_up_to, normalize, standardize : As for `Model.fit`.
    random_state : Seeds the new weights and the shuffling.

    Attributes
    ----------
    model_ : The trained `Model`.
    history_ : The `Progress` of each epoch.
    """

    def __init__(
        self,
        model: Model | None = None,
        *,
        hidden_layer_sizes: Sequence[int] = (100,),
        epochs: int = 100,
        batch_size: int = 32,
        learning_rate: float | None = None,
        freeze_up_to: Names | None = None,
        normalize: bool | None = None,
        standardize: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.model = model
        self.hidden_layer_sizes = hidden_layer_sizes
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.freeze_up_to = freeze_up_to
        self.normalize = normalize
        self.standardize = standardize
        self.random_state = random_state

    def _validated(self, *arrays: Any, **checks: Any) -> Any:
        dtypes = [np.float64, np.float32] + ([np.uint8] if self.model else [])
        return validate_data(self, *arrays, dtype=dtypes, allow_nd=bool(self.model), **checks)

    def _width(self) -> int | None:
        """That of the given model's output."""
        shapes = [it.shape for it in self.model.outputs.values()] if self.model else [None]
        if len(shapes) != 1 or (shapes[0] and len(shapes[0]) != 2):
            raise ValueError(
                f"an estimator needs one row for each example, not outputs of {shapes}"
            )
        return shapes[0][1] if shapes[0] else None

    def _train(self, x: Array, y: Array, fits: bool, names: list[str] | None = None) -> None:
        """`fits` is whether the given model's output layer can stay."""
        seed = int(check_random_state(self.random_state).randint(1, 2**31 - 1))
        if self.model is None:
            sizes = [x.shape[1], *np.atleast_1d(self.hidden_layer_sizes), y.shape[1]]
            native = _native.Model.mlp(sizes, classifies=bool(names), seed=seed, dtype=x.dtype)
            model = Model(native)
        elif fits:
            model = copy.copy(self.model)
        elif self.epochs == 0:
            raise ValueError("the model's outputs do not fit y, so it needs some epochs")
        else:
            model = self.model.edited(resize={name: y.shape[1] for name in self.model.outputs})
        self.history_ = []
        if self.epochs != 0:
            self.history_ = model.fit(
                x,
                y,
                epochs=self.epochs,
                batch_size=self.batch_size,
                learning_rate=self.learning_rate,
                freeze_up_to=self.freeze_up_to,
                normalize=self.normalize,
                standardize=self.standardize,
                class_names=names,
                seed=seed,
            )
        self.model_ = model

    def _outputs(self, x: ArrayLike) -> Array:
        check_is_fitted(self)
        normalize = (self.standardize and self.epochs != 0) or self.normalize
        return self.model_.run(self._validated(x, reset=False), normalize=normalize)


class Classifier(ClassifierMixin, _Estimator):
    __doc__ = f"""A classifier whose network gives probabilities.

    The labels are matched to a given model's classes by its `class_names`, or else by number. Other
    labels become its classes, in sorted order. {_Estimator.__doc__}"""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Trains on examples and their classes."""
        x, labels = self._validated(X, y)
        check_classification_targets(labels)
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        names, width = [_name(label) for label in self.classes_], self._width()
        count, own = max(width or len(names), 2), self.model.class_names if self.model else None
        known = [name.casefold() for name in own or ()]
        is_numbered = (
            width and self.classes_.dtype.kind in "iuf" and not any(map(str.isdigit, known))
        )
        if own and (set(names) <= set(own) or {name.casefold() for name in names} <= set(known)):
            found = [own.index(it) if it in own else known.index(it.casefold()) for it in names]
            columns, names = np.array(found), own
        elif is_numbered and np.isin(self.classes_, range(count)).all():
            columns, names = self.classes_.astype(int), own or [str(it) for it in range(count)]
        elif own and self.epochs == 0:
            raise ValueError(f"the labels are {names}, but the model's classes are {own}")
        elif len(names) < 2:
            raise ValueError("a classifier needs more than one class")
        else:
            columns = np.arange(len(names))
        one_hot = np.zeros((len(x), len(names)), np.float32)
        one_hot[np.arange(len(x)), columns[numbers]] = 1
        self._train(x, one_hot, len(names) == count, names)
        self._columns = columns
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each of `classes_`."""
        scores = self._scores(X)
        if ((scores < 0) | (scores > 1)).any():
            raise ValueError("the model's outputs are no probabilities")
        # Scores that have all underflowed would give NaN.
        scores = np.maximum(scores, np.finfo(scores.dtype).tiny)
        return np.asarray(scores / scores.sum(axis=1, keepdims=True))

    def predict(self, X: ArrayLike) -> Array:
        """The likeliest class."""
        likeliest = self._scores(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def _scores(self, x: ArrayLike) -> Array:
        scores = self._outputs(x)
        both = np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores
        return both[:, self._columns]


class Regressor(RegressorMixin, _Estimator):
    __doc__ = f"A regressor of one column or several. {_Estimator.__doc__}"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Trains on examples and their targets."""
        x, targets = self._validated(X, y, multi_output=True, y_numeric=True)
        loss = self.model._native.loss() if self.model else None
        if loss and loss.endswith(("XENT", "NegativeLogLikelihood", "Hinge")):
            raise ValueError(f"the model's loss is {loss}, so it is a classifier")
        self._is_vector = targets.ndim == 1
        targets = targets.reshape(len(x), -1).astype(np.float64)
        self._train(x, targets, self._width() in (None, targets.shape[1]))
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The targets, in the form that `y` had."""
        outputs = self._outputs(X)
        return outputs[:, 0] if self._is_vector else outputs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import EXPECTED, FIXTURES, FLOWERS, JOBS, flowers, same, scores, vector

import nd4rs
from nd4rs import Model
from nd4rs.sklearn import Classifier, Regressor

QUICK = {"hidden_layer_sizes": (8,), "epochs": 8, "learning_rate": 0.03}


@parametrize_with_checks([Classifier(**QUICK), Regressor(**QUICK)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_models_classes_are_matched_by_name_or_by_number():
    (x, species), model = flowers(), Model.load(JOBS / "flowers.zip")
    as_it_is = Classifier(model, epochs=0).fit(x, species)
    assert as_it_is.score(x, species) == EXPECTED["flowers"]["accuracy"]
    in_sorted_order = scores("flowers", 3)[:, np.argsort(FLOWERS)]
    np.testing.assert_allclose(as_it_is.predict_proba(x), in_sorted_order, atol=1e-5)
    numbers = np.array([FLOWERS.index(it) for it in species])
    two = Classifier(model, epochs=0).fit(x[numbers > 0], numbers[numbers > 0])
    np.testing.assert_array_equal(two.predict(x), 1 + scores("flowers", 3)[:, 1:].argmax(1))


@pytest.mark.filterwarnings("ignore:left out objects/labels")
def test_a_copy_is_trained_and_gets_a_new_head_if_it_needs_one():
    (x, species), model = flowers(), Model.load(JOBS / "flowers.zip")
    before, is_poppy = vector(model), np.where(species == "poppy", "yes", "no")
    classifier = Classifier(model, epochs=30, learning_rate=0.1, standardize=True, random_state=0)
    assert cross_val_score(classifier, x, is_poppy, cv=3).mean() > 0.8
    same(vector(model), before)


def test_a_regression_is_in_the_units_of_its_labels():
    folder = FIXTURES / "models/prices"
    x, prices = nd4rs.load(folder / "houses.bin"), nd4rs.load(folder / "prices.bin")
    regressor = Regressor(Model.load(folder / "prices.zip"), epochs=0, normalize=True)
    assert regressor.fit(x, prices).predict(x) == pytest.approx(prices, rel=1e-5)


def test_what_would_be_misread_is_matched_or_refused():
    (x, species), model = flowers(), Model.load(JOBS / "flowers.zip")
    numerals = model.edited(class_names=["1", "2", "3"])
    numbers = np.array([FLOWERS.index(it) + 1.0 for it in species])
    for own, labels in ((model, np.char.title(species)), (numerals, numbers)):
        accuracy = Classifier(own, epochs=0).fit(x, labels).score(x, labels)
        assert accuracy == EXPECTED["flowers"]["accuracy"]
    with pytest.raises(ValueError, match="poppy"):
        Classifier(model, epochs=0).fit(x, np.char.add(species, "s"))
    with pytest.raises(ValueError, match="classifier"):
        Regressor(model).fit(x, x[:, :3])

import io
import json
import math
import pickle

import numpy as np
import pytest
from support import FIXTURES, JOBS, flowers, manifest, recorded, same

import nd4rs
from nd4rs import DataSet, MultiDataSet, Normalizer, codec


@pytest.mark.parametrize("name", ["plain", "features-only", "masks", "labels-mask", "label-names"])
def test_a_data_set_is_saved_as_nd4j_saved_it(name):
    (case,) = manifest("nd4j-M2.1", f"dataset/{name}.bin")
    data = DataSet.load(case["path"])
    for role, expected in recorded(case["arrays"]).items():
        same(getattr(data, role), expected)
    assert data.label_names == (case.get("params") or {}).get("label_names")
    data.save(file := io.BytesIO())
    assert file.getvalue() == case["path"].read_bytes()


def test_a_multi_data_set_is_saved_as_nd4j_saved_it(tmp_path):
    (case,) = manifest("nd4j-M2.1", "multi-dataset/missing-masks.bin")
    data = MultiDataSet.load(case["path"])
    assert data.features_masks[0] is None
    same(data.features_masks[1], recorded(case["arrays"])["features_mask_1"])
    data.save(tmp_path / "x.bin")
    assert (tmp_path / "x.bin").read_bytes() == case["path"].read_bytes()


def test_merging_pads_sequences():
    merged = DataSet.merge([DataSet(np.ones((1, 1, 2))), DataSet(np.ones((1, 1, 3)))])
    assert merged.features_mask.tolist() == merged.features[:, 0].tolist() == [[1, 1, 0], [1, 1, 1]]


def test_a_source_gives_batches():
    x, species = flowers()
    source = nd4rs.DataSource(JOBS / "flowers.csv", label="species", batch_size=20)
    with pytest.warns(nd4rs.Notice, match="aster, daisy, poppy"):
        batches = list(pickle.loads(pickle.dumps(source)))
    assert [len(it) for it in batches] == [20, 20, 5]
    whole = DataSet.merge(batches)
    np.testing.assert_allclose(whole.features, x, rtol=1e-6)
    assert [whole.label_names[it] for it in whole.labels.argmax(1)] == species.tolist()


@pytest.mark.parametrize("kind", ["standardize", "min-max"])
@pytest.mark.parametrize("data", ["table", "sequences"])
def test_normalizers_are_nd4js(kind, data):
    (case,) = manifest("nd4j-M2.1", f"normalizer/{kind}-{data}.bin")
    related = recorded(case["related"])
    raw = DataSet(*map(related.get, ["features", "labels", "features_mask", "labels_mask"]))
    rows = [
        DataSet(*(None if it is None else it[[row]] for it in vars(raw).values()))
        for row in range(len(raw))
    ]
    if kind == "standardize":
        fitted = Normalizer.standardize(iter(rows), with_labels=True)
    else:
        fitted = Normalizer.min_max(raw, -1, 2, with_labels=True)
    for normalizer in (fitted, pickle.loads(pickle.dumps(Normalizer.load(case["path"])))):
        scaled = normalizer.transform(raw)
        np.testing.assert_allclose(scaled.features, related["transformed_features"], atol=1e-4)
        np.testing.assert_allclose(scaled.labels, related["transformed_labels"], atol=1e-4)
        reverted = normalizer.revert(scaled).features
        np.testing.assert_allclose(reverted, related["reverted_features"], atol=1e-4)


def test_a_normalizer_of_plain_arrays(tmp_path):
    x = flowers()[0].astype("f8")
    x.flags.writeable = False
    normalizer = Normalizer.standardize(x)
    np.testing.assert_allclose(normalizer.transform(x), (x - x.mean(0)) / x.std(0), atol=1e-12)
    normalizer.save(tmp_path / "any.name")
    assert Normalizer.load(tmp_path / "any.name") == normalizer != Normalizer.image()
    # It was not fitted on labels, so they come back as they are, but never in the same memory.
    assert not np.shares_memory(normalizer.transform_labels(x), x)
    assert pickle.loads(pickle.dumps(Normalizer.vgg16())).kind == "VGG16"


@pytest.mark.parametrize("case", manifest("nd4j-M2.1", "gradient/"), ids=lambda it: it["file"])
def test_gradient_encodings_give_nd4js_words(case):
    related, settings = recorded(case["related"]), case["params"]
    encoder = codec.Bitmap(settings["threshold"])
    if settings["encoding"] == "threshold":
        encoder = codec.Threshold(settings["threshold"], settings["cap"])
    gradient, target = related["input"], np.zeros_like(related["input"])
    words = encoder.encode(gradient)
    same(words, recorded(case["arrays"])["-"])
    same(gradient, related["residual"])
    codec.decode_into(words, target)
    same(target, related["decoded"])


def test_codecs():
    x = np.linspace(-3, 3, 1200, dtype="f4").reshape(30, 40).T
    same(pickle.loads(pickle.dumps(codec.compress(x))).decompress(), x)
    same(codec.compress(x, "float16").decompress(), x.astype("f2").astype("f4"))
    with pytest.raises(ValueError, match="100"):
        codec.compress(x).decompress(100)


@pytest.mark.filterwarnings("ignore:skipped")
def test_word_vectors_answer_as_dl4j(tmp_path):
    folder = FIXTURES / "words/M2.1"
    expected = json.loads((folder / "expected.json").read_text())
    words = pickle.loads(pickle.dumps(nd4rs.WordVectors.load(folder / "model.zip")))
    row = expected["words"].index("queen")
    assert list(words) == expected["words"] and "猫" in words and "dog" not in words
    np.testing.assert_allclose(words["queen"], expected["vectors"][row])
    assert [word for word, _ in words.nearest("queen", 4)] == expected["nearest"][row]
    assert words.similarity("queen", "king") == pytest.approx(
        expected["similarity_to_king"][row], abs=1e-4
    )
    answers = words.analogy(["queen", "king"], ["man"], 4)
    assert [word for word, _ in answers] == expected["plus_king_minus_man"][row]
    with pytest.raises(KeyError, match="dog"):
        words["dog"]
    # They do not follow a later change of the array that they came from.
    own = nd4rs.WordVectors(["a", "b"], matrix := np.eye(2, dtype="f4"))
    matrix[...] = 7
    own.save(tmp_path / "x.bin")
    same(nd4rs.WordVectors.load(tmp_path / "x.bin").vectors, np.eye(2, dtype="f4"))


def test_merged_evaluations_have_scikit_learns_figures():
    from sklearn import metrics

    rng = np.random.default_rng(1)
    labels, scores = rng.integers(3, size=90), rng.dirichlet([1, 1, 1], 90)
    first, second = nd4rs.Evaluation(class_names=["a", "b", "c"]), nd4rs.Evaluation()
    first.add(labels[:40], scores[:40])
    assert first.count == 40
    second.add(labels[40:], scores[40:])
    whole = first.merge(pickle.loads(pickle.dumps(second)))
    same(whole.confusion, metrics.confusion_matrix(labels, scores.argmax(1)))
    assert whole.f1 == pytest.approx(metrics.f1_score(labels, scores.argmax(1), average="macro"))
    assert whole.roc_auc == pytest.approx(metrics.roc_auc_score(labels, scores, multi_class="ovr"))
    assert whole.classes[2]["name"] == "c" and math.isnan(whole.mse) and "accuracy" in str(whole)

"""The examples of the manual run, and the pickles that users have stored still open."""

import pickle

import numpy as np
import pytest
from support import EXPECTED, FIXTURES, code_of, flowers, scores


@pytest.mark.filterwarnings("ignore::nd4rs.Notice")
@pytest.mark.parametrize("page", ["README.md", "docs/jobs.md", "docs/python.md"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    (tmp_path / "fixtures").symlink_to(FIXTURES)
    monkeypatch.chdir(tmp_path)
    blocks, names = code_of(page), {}
    assert blocks
    for block in blocks:
        exec(block, names)


def test_the_first_pickles_open():
    stored, (x, _) = pickle.loads((FIXTURES / "pickles/version-1.pickle").read_bytes()), flowers()
    for model in (stored["model"], stored["trainer"].model()):
        np.testing.assert_allclose(model.run(x), scores("flowers", 3), atol=1e-5)
    assert stored["evaluation"].f1 == pytest.approx(EXPECTED["flowers"]["f1"])
    assert stored["classifier"].score(*flowers()) == EXPECTED["flowers"]["accuracy"]
    np.testing.assert_allclose(stored["normalizer"].transform(x).std(0), 1, rtol=1e-5)
    assert stored["words"]["b"].tolist() == stored["data"].features[1].tolist() == [0, 1]
    assert stored["compressed"].decompress().tolist() == [1, 2]

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from dipstick.papers.ganev.evaluation import STOPPING, classify, fit_logistic


def blurred(classes, rows, pixels):
    rng = np.random.default_rng(0)
    codes, means = rng.integers(classes, size=rows), rng.uniform(100, 150, (classes, pixels))
    return rng.normal(means[codes], 60).clip(0, 255).astype(np.uint8), codes


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("shape", [(2, 100, 7), (3, 64, 16), (10, 333, 48)])
def test_it_follows_scikit_learns_path_and_not_only_to_its_end(shape, monkeypatch):
    pixels, codes = blurred(*shape)
    monkeypatch.setitem(STOPPING, "maxiter", 8)
    theirs = LogisticRegression(max_iter=8).fit(pixels / 255, codes)
    expected = np.column_stack([theirs.coef_, theirs.intercept_])
    expected = expected if shape[0] == 2 else expected[1:] - expected[0]
    np.testing.assert_allclose(fit_logistic(pixels, codes)[1:], expected, atol=2e-3)


def test_it_stops_and_predicts_as_scikit_learn_does_by_default():
    pixels, codes = blurred(4, 1000, 16)
    table = np.column_stack([pixels, np.array([0, 3, 4, 9], np.uint8)[codes]])[:300]
    theirs = LogisticRegression().fit(table[:, :-1] / 255, table[:, -1])
    assert (STOPPING["maxiter"], STOPPING["gtol"]) == (theirs.max_iter, theirs.tol)
    assert np.mean(classify(table, pixels) == theirs.predict(pixels / 255)) > 0.995

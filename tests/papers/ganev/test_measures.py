import numpy as np
import pytest

from dipstick.papers.ganev.evaluation import evaluate
from dipstick.papers.ganev.images import from_idx
from dipstick.papers.ganev.mnist import locate
from dipstick.papers.ganev.summary import recall_trmse, size_rmse, size_slope


def test_uniform_output_against_a_tenfold_majority():
    real, uniform = np.array([500] * 9 + [5000]), np.full(10, 950)
    assert size_rmse(real, uniform) == pytest.approx(np.sqrt((9 * 450**2 + 10 * 4050**2) / 19))
    assert size_slope(real, np.array([uniform, real, 2 * real - 950])) == pytest.approx([0, 1, 2])
    assert np.isnan(size_slope(uniform, real))


def test_only_lost_recall_counts():
    recalls = np.array([[0.5, 1.0], [0.9, 0.0]])
    errors = recall_trmse(np.array([75, 25]), np.array([0.9, 0.8]), recalls)
    assert errors == pytest.approx([0.4 * np.sqrt(0.75), 0.8 * np.sqrt(0.25)])


def test_a_vanished_class_has_size_and_recall_zero(bars):
    images = from_idx(locate(bars), 100, 8)
    labels = images.train[:, -1]
    scores = evaluate([images.train[labels != 1], images.train[labels == 3]], images)
    assert scores["sizes"].tolist() == [[100, 0, 100, 100], [0, 0, 0, 100]]
    assert scores["recalls"].tolist() == [[1, 0, 1, 1], [0, 0, 0, 1]]
    assert scores["examples"].any(axis=(1, 2, 3)).tolist() == [True, False, True, True]

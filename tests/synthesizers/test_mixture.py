import numpy as np
import pytest

from dipstick.papers.ganev.jobs import image_domain
from dipstick.privacy.budget import Budget
from dipstick.privacy.composition import gaussian_mu
from dipstick.privacy.noise import Noise
from dipstick.privacy.table import PrivateTable
from dipstick.synthesizers.mixture import Mixture
from dipstick.synthesizers.mixture.generate import spectrum
from dipstick.synthesizers.mixture.measure import model

DOMAIN, METHOD, SIZES = image_domain(24, 3), Mixture(height=4), [6000, 3000, 300]


def bars(rng):
    """Class 0 lights the first or the last row of 4 × 6 pixels, and each other class one row."""
    labels = np.arange(3).repeat(SIZES)
    lit = np.where((labels == 0) & (rng.random(len(labels)) < 0.5), 3, labels)
    pixels = 160 * np.eye(4)[lit].repeat(6, 1) + rng.integers(20, 70, (len(labels), 24))
    return np.column_stack([pixels, labels]).astype(np.uint8)


def fitted(epsilon):
    rng, budget = np.random.default_rng(0), Budget(epsilon, 1e-5)
    table = PrivateTable(real := bars(rng), budget, Noise(rng))
    found = model(METHOD, table, DOMAIN, epsilon, rng)
    return table, found.sample(len(real), rng), real


@pytest.mark.parametrize("epsilon", [0.01, 5])
def test_it_spends_the_whole_budget_whether_or_not_it_splits_a_class(epsilon):
    table, images, _ = fitted(epsilon)
    assert table.left == pytest.approx(0, abs=1e-9)
    assert images.min() >= 0 and images.max() <= 255


@pytest.mark.parametrize("epsilon", [5, np.inf])
def test_it_keeps_a_small_class_and_both_shapes_of_a_large_one(epsilon):
    _, images, real = fitted(epsilon)
    assert np.bincount(images[:, -1].astype(int)) == pytest.approx(SIZES, abs=20)
    small, wanted = (table[table[:, -1] == 2].mean(0) for table in (images, real))
    assert small == pytest.approx(wanted, abs=15)
    first_row = images[images[:, -1] == 0, :6].mean(1)
    assert np.mean(abs(first_row - 125) < 40) < 0.05  # One normal would put 38% between the two.


@pytest.mark.parametrize("squared", [False, True])
def test_a_row_moves_the_sums_of_its_group_by_at_most_one(squared):
    rows, budget = np.array([[0, 0.1, 0.2], [1, 300, -400]]), Budget(1, 1e-5)

    def measured(rows):
        table = PrivateTable(rows, budget, Noise(np.random.default_rng(0)))
        total = table.grouped(lambda r: r[:, 0].astype(int), lambda r: r[:, 1:], 2, 2, squared)
        return total.noisy(1)

    both, one = measured(rows), measured(rows[:1])
    assert np.linalg.norm(both.values - one.values, axis=None) == pytest.approx(1)
    assert (both.values[0] == one.values[0]).all()
    assert both.noise == pytest.approx(1 / gaussian_mu(budget))


def test_the_spectrum_gives_the_variance_that_a_noisy_axis_really_holds():
    true = np.diag([3.0] + [0.0] * 399)
    draws = np.random.default_rng(0).normal(0, 0.1 / np.sqrt(2), true.shape)
    variances, axes, clear = spectrum(true + draws + draws.T, 0.1)
    assert clear <= 2
    assert variances[0] == pytest.approx(axes[:, 0] @ true @ axes[:, 0], rel=0.2)

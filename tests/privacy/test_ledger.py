import math

import numpy as np
import pytest

from dipstick.privacy.budget import Budget
from dipstick.privacy.composition import gaussian_mu
from dipstick.privacy.ledger import Ledger

TOTAL = Budget(2, 1e-6)
WILD = [0, 1, -1, 1e-200, 1e30, -1e200, 1e300, np.inf, -np.inf, np.nan]


def exact_ledger():
    return Ledger(TOTAL, lambda values, scale: values)


def answers(rows):
    ledger, wanted = exact_ledger(), np.ones((4, 4), bool)
    products = ledger.products([rows], wanted, 0.3)
    return [ledger.sums([rows[:2], rows[2:]], 4, 0.7), (np.triu(products.values), products.noise)]


@pytest.mark.parametrize("seed", range(40))
def test_no_row_moves_the_answers_by_more_than_the_budget_allows(seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(6, 4)) * rng.choice(WILD, (6, 4), p=[0.1, 0.6] + [0.3 / 8] * 8)
    pairs = zip(answers(rows), answers(rows[:-1]), strict=True)
    mu = math.sqrt(sum(np.sum((a[0] - b[0]) ** 2) / a[1] ** 2 for a, b in pairs))
    assert mu <= gaussian_mu(TOTAL) * (1 + 1e-12)


def test_a_long_row_keeps_its_direction_and_a_row_that_is_not_finite_adds_nothing():
    rows = np.array([[3, 4], [0.1, 0.2], [np.nan, 1], [np.inf, 0]])
    np.testing.assert_allclose(exact_ledger().sums([rows], 2, 1).values, [0.7, 1.0])


def test_a_row_is_counted_once_or_not_at_all():
    counts, noise = exact_ledger().counts(np.array([0, 2, 2, 3, -1]), 3, 0.25)
    assert counts.tolist() == [1, 0, 2]
    assert noise == pytest.approx(2 / gaussian_mu(TOTAL))


def test_it_refuses_to_overspend():
    ledger = exact_ledger()
    ledger.counts(np.zeros(1, int), 1, 0.6)
    with pytest.raises(RuntimeError, match="is left"):
        ledger.counts(np.zeros(1, int), 1, 0.5)


def test_it_refuses_a_shape_by_which_one_row_would_add_to_many_entries():
    narrow = [np.ones((5, 1))]
    with pytest.raises(RuntimeError, match="vector of 9"):
        exact_ledger().sums(narrow, 9, 1)
    with pytest.raises(RuntimeError, match="vector of 9"):
        exact_ledger().products(narrow, np.ones((9, 9), bool), 1)
    with pytest.raises(RuntimeError, match="one cell"):
        exact_ledger().counts(np.zeros((5, 9), int), 1, 1)

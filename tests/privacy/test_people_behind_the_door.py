import numpy as np
import pytest
from scipy import sparse

from dipstick.privacy import table as door
from dipstick.privacy.budget import Budget, Unit
from dipstick.privacy.noise import Noise
from dipstick.privacy.people import People, arranged
from dipstick.privacy.table import PrivateTable

UNIT = Unit(column=0, order=1, most_rows=30)


class Exact(Noise):
    def gaussian(self, values, scale):
        return values


def private(rows):
    return PrivateTable(rows, Budget(1, 1e-6), Exact(np.random.default_rng(0)), person=UNIT)


def cell(rows):
    return (rows[:, 2] > 0).astype(int)


def vector(rows):
    return rows[:, 2:]


TOTALS = {
    "count": lambda t: t.count(),
    "counts": lambda t: t.counts(cell, 2),
    "counts of some": lambda t: t.where(lambda rows: rows[:, 3] > 0).counts(cell, 2),
    "sums": lambda t: t.sums(vector, 3),
    "sparse sums": lambda t: t.sums(lambda rows: sparse.csr_array(vector(rows)), 3),
    "products": lambda t: t.products(vector, np.ones((3, 3))),
    "grouped": lambda t: t.grouped(cell, vector, 2, 3),
    "grouped squares": lambda t: t.grouped(cell, vector, 2, 3, squared=True),
    "moments": lambda t: t.moments(cell, vector, 2, 3, weight=2),
}


@pytest.mark.parametrize("kind", TOTALS)
@pytest.mark.parametrize("extreme", [1.0, 1e6])
def test_a_person_moves_no_total_by_more_than_its_noise_allows(kind, extreme, monkeypatch):
    monkeypatch.setattr(door, "CHUNK_ROWS", 7)  # fewer than one person has
    rng = np.random.default_rng(1)
    rows = np.column_stack([rng.integers(40, size=200), rng.normal(size=(200, 4))])
    person = np.column_stack([np.full(50, 17.5), np.arange(50), np.full((50, 3), extreme)])
    larger = np.insert(rows, rng.integers(200, size=50), person, axis=0)
    (before, noise), (after, _) = (TOTALS[kind](private(t)).noisy(1) for t in (rows, larger))
    moved = np.linalg.norm(after - before) / noise / door.gaussian_mu(Budget(1, 1e-6))
    assert 0.5 < moved <= 1 + 1e-9


def test_a_persons_vectors_are_added_before_they_are_cut():
    rows = np.array([[5, 0, 3, 0, 0], [9, 0, 0, 0.1, 0], [5, 1, -2.5, 0, 0], [9, 1, 0, 0.2, 0]])
    assert private(rows).sums(vector, 3).noisy(1).values == pytest.approx([0.5, 0.3, 0])


def test_a_function_gets_the_first_rows_in_order_and_no_identifier():
    rows = np.array([[7, 3, 0], [4, 9, 1], [7, np.nan, 2], [7, 1, 3], [7, 1, 4], [7, 4, 5]])
    found, _ = arranged(rows, Unit(0, 1, most_rows=3))
    assert found.tolist() == [[1, 9, 1], [3, 1, 3], [3, 3, 0], [3, 4, 5]]


def test_people_of_equal_size_are_told_apart():
    assert People.counted(np.array([2, 2, 2, 2, 1, 1, 3, 3, 3])).sizes.tolist() == [2, 2, 1, 1, 3]

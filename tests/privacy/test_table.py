import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse, special, stats
from scipy.spatial.distance import pdist

from dipstick.privacy.budget import Budget, Neighbours
from dipstick.privacy.composition import gaussian_mu
from dipstick.privacy.noise import Noise, OpenDPNoise
from dipstick.privacy.table import CHUNK_ROWS, Contest, PrivateTable

TOTAL = Budget(2, 1e-6)
WILD = [0, 1e-200, 1e30, -1e200, 1e300, np.inf, -np.inf, np.nan]
KINDS = {
    "count": lambda table: table.count(lambda rows: rows[:, 0] > 0),
    "counts": lambda table: table.counts(lambda rows: (rows > 0).sum(axis=1) - 1, 3),
    "sums": lambda table: table.sums(same, 4),
    "sparse": lambda table: table.sums(sparse.coo_array, 4),
    "products": lambda table: table.products(same, np.ones((4, 4), bool)),
    "moments": lambda table: table.moments(lambda rows: 1 * (rows[:, 0] > 0), same, 2, 4, 3),
}


class Silent(Noise):
    def gaussian(self, values, scale):
        return values


def same(rows):
    return rows


def exact(rows, neighbours=Neighbours.ADDED):
    return PrivateTable(np.asarray(rows), TOTAL, Silent(np.random.default_rng(0)), neighbours)


@pytest.mark.parametrize("neighbours", Neighbours)
@pytest.mark.parametrize("kind", KINDS)
def test_no_row_moves_an_answer_beyond_the_budget_and_some_row_comes_close(kind, neighbours):
    rng = np.random.default_rng(0)
    signs = 2.0 * np.array(list(np.ndindex(2, 2, 2, 2))) - 1
    rows = np.vstack([signs, rng.normal(size=(40, 4)) * rng.choice([*WILD, *[1] * 20], (40, 4))])

    def moved(*added):
        values, noise = KINDS[kind](exact([rows[-1], *added], neighbours)).noisy(1)
        return values / noise

    tables = [moved(), *map(moved, rows)]
    replacing = neighbours is Neighbours.REPLACED
    pairs = combinations(tables, 2) if replacing else ((tables[0], other) for other in tables)
    furthest = max(np.linalg.norm(a - b) for a, b in pairs) / gaussian_mu(TOTAL)
    assert (0.7 if kind == "products" else 0.99) < furthest <= 1 + 1e-12


def test_an_answer_has_as_much_noise_as_it_states():
    table = PrivateTable(np.zeros(10, int), TOTAL, Noise(np.random.default_rng(0)))
    counts, noise = table.counts(same, 10_001).noisy(0.25)
    assert stats.kstest(counts[1:], stats.norm(0, noise).cdf).pvalue > 1e-4


@pytest.mark.parametrize("form", [same, sparse.csc_array])
def test_a_long_row_keeps_its_direction_and_a_row_that_is_not_finite_adds_nothing(form):
    table = exact([[3, 4], [0.1, 0.2], [np.nan, 1], [np.inf, 0], [0, 0]])
    np.testing.assert_allclose(table.sums(form, 2).noisy(1).values, [0.7, 1.0])


def test_entries_that_a_sparse_row_repeats_are_added_before_it_is_cut():
    repeated = sparse.csr_array((np.full(9, 1 / 3), np.zeros(9, int), [0, 9]), shape=(1, 2))
    assert exact([0]).sums(lambda _: repeated, 2).noisy(1).values == pytest.approx([1, 0])


def test_a_row_is_counted_once_or_not_at_all():
    counts, noise = exact([0, 2, 2, 3, -1]).counts(same, 3).noisy(0.25)
    assert counts.tolist() == [1, 0, 2]
    assert noise == pytest.approx(2 / gaussian_mu(TOTAL))


def test_moments_are_the_counts_sums_and_products_of_each_cell():
    table = exact([[0, 0.5, -7], [1, 0.25, 0.5], [1, np.nan, 1], [2, 1, 1]])
    total = table.moments(lambda rows: rows[:, 0].astype(int), lambda rows: rows[:, 1:], 2, 2, 3)
    expected = [[3, 0.5, -1, -0.5, -0.5, 1], [6, 0.25, 1.5, -1.875, 0.125, 0.5]]
    assert total.noisy(1).values.tolist() == expected


@pytest.mark.parametrize("columns", range(1, 8))
def test_no_replacement_within_a_cell_of_moments_exceeds_its_bound(columns):
    rows = np.random.default_rng(columns).choice([-1, -0.5, -0.2, 0, 0.2, 0.5, 1], (1500, columns))
    rows[:2] = [[1], [-0.15]]
    table = exact(rows, Neighbours.REPLACED)
    # A cell for each row shows each row's own terms.
    terms, noise = table.moments(lambda _: np.arange(1500), same, 1500, columns, 1).noisy(1)
    furthest = pdist(terms).max() / noise / gaussian_mu(TOTAL)
    assert 0.77 < furthest <= 1


def test_derived_tables_and_repeated_answers_draw_on_one_budget_that_nobody_can_set():
    table = exact(np.arange(10))
    total = table.map(np.sqrt).where(lambda roots: roots > 2).count()
    assert [total.noisy(0.3).values for _ in range(2)] == [5, 5]
    assert table.left == pytest.approx(0.4)
    for share in 0.5, 0, -1, np.nan:
        with pytest.raises(RuntimeError, match="is left"):
            table.count().noisy(share)
    with pytest.raises(AttributeError):
        table.left = 1


@pytest.mark.parametrize(
    "ask",
    [
        lambda table: table.sums(lambda rows: rows[:, :1], 9),
        lambda table: table.sums(lambda rows: np.vstack([rows, rows]), 9),
        lambda table: table.products(lambda rows: rows[:, :1], np.ones((9, 9), bool)),
        lambda table: table.counts(same, 2),
        lambda table: table.counts(np.ravel, 2),
        lambda table: table.moments(lambda rows: rows[:, 0], same, 2, 3, 1),
        lambda table: table.map(np.ravel),
        lambda table: table.where(lambda rows: np.zeros(50, int)),
    ],
)
def test_a_function_that_does_not_give_each_row_one_part_is_refused(ask):
    with pytest.raises(RuntimeError, match="one part"):
        ask(exact(np.ones((5, 9), int)))


def test_many_rows_are_summed_without_holding_all_their_vectors():
    rows, size = 10 * CHUNK_ROWS + 1, 100
    table = exact(np.arange(rows) % size)
    tracemalloc.start()
    values = table.sums(lambda cells: np.eye(size, dtype=np.float32)[cells], size).noisy(1).values
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert values.tolist() == np.bincount(np.arange(rows) % size).tolist()
    assert peak < rows * size * 4 / 3


class Scores(Noise):
    def highest(self, scores, scale):
        vars(self)["chances"] = special.softmax(scores / scale)
        return 0


def contest(rows, noise, neighbours=Neighbours.ADDED):
    """A row in cell 0 raises the first score and lowers the second. Cell 1 does the reverse."""
    counts = PrivateTable(np.array(rows), TOTAL, noise, neighbours).counts(same, 2)
    return Contest([counts] * 2, np.array([[0, 10], [10, 0]]), np.zeros((2, 2)))


@pytest.mark.parametrize("neighbours", [Neighbours.ADDED, Neighbours.REPLACED])
def test_a_choice_is_as_hard_to_see_through_as_its_share_of_mu_says(neighbours):
    def z(added, handicap):
        among = contest([0, 1] * 3 + added, noise := Scores(None), neighbours)
        among.winner(np.array([handicap, 0]), -1e6, 0.25)
        return stats.norm.ppf(noise.chances[0])

    other = [1] if neighbours is Neighbours.REPLACED else []
    shifts = [z([0], handicap) - z(other, handicap) for handicap in np.linspace(-30, 30, 61)]
    assert 0.99 < max(shifts) / (gaussian_mu(TOTAL) / 2) <= 1


def test_opendp_chooses_by_gumbel_noise_and_not_by_permute_and_flip():
    wins = [OpenDPNoise().highest(np.array([0.0, 3.0]), 3) for _ in range(4000)]
    assert np.mean(wins) == pytest.approx(special.expit(1), abs=0.04)  # the other gives 0.82


def test_a_contest_is_paid_for_and_admits_only_counts():
    among = contest([0] * 1000, Noise(np.random.default_rng(0)))
    assert among.winner(np.zeros(2), 0, 0.3) == 0
    assert among.winner(np.array([np.inf, 0]), 0, 0.3) == 1
    assert among.winner(np.zeros(2), 1e6, 0.3) is None
    with pytest.raises(RuntimeError, match="is left"):
        among.winner(np.zeros(2), 0, 0.3)
    table = exact(np.ones((5, 2)))
    for total, guess in (
        (table.sums(same, 2), [0, 0]),
        (exact([0, 1]).counts(same, 2), [[0, 0]] * 9),
    ):
        with pytest.raises(RuntimeError, match="Only `counts`"):
            Contest([total], [np.array(guess)], [np.zeros(2)])

"""moments and marginals, and what they share."""

from dataclasses import dataclass, field

import numpy as np
import pytest
from scipy import stats

from dipstick.formulas.analysis import Analysis
from dipstick.models import model_for
from dipstick.models.arrays import Arrays
from dipstick.models.fits import fit_model
from dipstick.papers.nombo_charest.populations import POPULATIONS
from dipstick.pooling.rules import apply_rule, summarise
from dipstick.privacy.budget import Budget
from dipstick.privacy.composition import gaussian_mu
from dipstick.privacy.noise import Noise, OpenDPNoise
from dipstick.schemas.schema import load_schema
from dipstick.synthesizers.counts import project, repair
from dipstick.synthesizers.marginals import Marginals
from dipstick.synthesizers.moments import Moments
from dipstick.synthesizers.protocol import Column, Skip

TOTAL, NO_NOISE = Budget(2, 1e-6), Budget(1e7, 1e-6)
MIXED = (Column("x", -1, 3), Column("y", 0, 10), Column.categorical("g", 3))


def categories(*levels):
    return tuple(Column.categorical(f"q{j}", count) for j, count in enumerate(levels))


def copies(method, table, domain, total, rng, m=1, rows=None):
    plan = method.plan(domain, len(table), total, m)
    fits = method.fit([table] * m, domain, [plan], [Noise(rng)] * m)
    return [model.sample(rows or len(table), rng) for _, _, model in fits]


@dataclass(frozen=True)
class Recorder(Noise):
    seen: list = field(default_factory=list)

    def gaussian(self, values, scale):
        self.seen.extend(values.ravel() / scale)
        return super().gaussian(values, scale)


@pytest.mark.parametrize(
    ("method", "domain"),
    [
        (Moments(), MIXED),
        (Moments(), MIXED[:1]),
        (Moments(), categories(2, 3)),
        (Moments(analyses=[["x", "q0"]]), MIXED[:2] + categories(3, 9, 9)),
        (Marginals(), categories(2, 3)),
        (Marginals(analyses=[["q0", "q1"]]), categories(2, 3, 4, 5)),
    ],
)
def test_one_row_moves_the_noised_vector_by_mu_at_most_and_can_reach_it(method, domain):
    rng = np.random.default_rng(0)
    upper = np.array([column.upper for column in domain], dtype=float)
    table = rng.uniform(0, upper, (30, len(domain))).round()

    def measured(rows):
        noise = Recorder(rng)
        list(method.fit([rows] * 3, domain, [method.plan(domain, 30, TOTAL, 3)], [noise] * 3))
        return np.array(noise.seen)

    extras = [upper, upper * 1e6, -upper * 1e6, upper * np.nan, *table[:5]]
    moves = [np.linalg.norm(measured(np.vstack([table, r])) - measured(table)) for r in extras]
    assert max(moves) == pytest.approx(gaussian_mu(TOTAL), rel=1e-9)


@pytest.mark.parametrize("method", [Moments(), Marginals()])
@pytest.mark.parametrize("rows", [0, 1, 40])
def test_a_table_lost_in_noise_still_gives_finite_rows_with_valid_levels(method, rows):
    rng = np.random.default_rng(rows)
    for copy in copies(method, np.ones((rows, 3)), MIXED, Budget(0.01, 1e-6), rng, 10, rows=50):
        assert np.isfinite(copy).all()
        assert set(copy[:, 2]) <= {0, 1, 2}


def test_moments_keeps_each_cells_mean_and_covariance_without_clipping():
    rng = np.random.default_rng(1)
    g = rng.integers(3, size=20_000)
    x = rng.uniform(-1, 3, g.size)
    table = np.column_stack([x, np.minimum(rng.exponential(size=g.size) + g * (x + 1) / 2, 10), g])
    (copy,) = copies(Moments(), table, MIXED, NO_NOISE, rng, rows=600_000)
    assert copy[:, 1].min() < 0
    for level in range(3):
        ours, theirs = (t[t[:, 2] == level, :2] for t in (copy, table))
        assert ours.mean(0) == pytest.approx(theirs.mean(0), abs=0.015)
        assert np.cov(ours.T) == pytest.approx(np.cov(theirs.T), abs=0.03)


def test_moments_keeps_an_integer_columns_mean_and_variance():
    rng = np.random.default_rng(2)
    table = rng.poisson(1, (5000, 1)).astype(float)
    (copy,) = copies(
        Moments(integers=("k",)), table, (Column("k", 0, 12),), NO_NOISE, rng, rows=10**6
    )
    assert (copy % 1 == 0).all()
    assert (copy.mean(), copy.var()) == pytest.approx((table.mean(), table.var()), abs=0.01)


def test_moments_intervals_cover_the_slopes_on_skewed_data():
    rng, population = np.random.default_rng(3), POPULATIONS["skewed"]
    domain = (Column("y1", -4, 32), Column("y2", -4, 4), Column("y3", 0, 10))
    covered = []
    for _ in range(300):
        made = copies(Moments(), population.draw(2000, rng), domain, Budget(5, 5e-6), rng, 5)
        rows = [Arrays(np.c_[np.ones(2000), c[:, 1:]], c[:, 0], terms=list("abc")) for c in made]
        fits = [fit_model(model_for("gaussian"), one, None, False, False) for one in rows]
        summary = summarise([f.estimates for f in fits], [f.variances for f in fits])
        interval = apply_rule("tp", *summary, 5)
        covered.append((interval.lower < [1, 1, 3]) & (interval.upper > [1, 1, 3]))
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.04)


def test_projection_takes_one_amount_from_every_cell():
    assert project(np.array([5.0, 3, -2, 0.5]), 6).tolist() == [4, 2, 0, 0]


def test_repair_does_not_shift_a_sparse_tables_margins_as_flooring_does():
    rng = np.random.default_rng(4)
    table = np.zeros((2, 2, 20, 30))
    table[:, :, :4, :4] = np.array([[400, 50], [50, 100]])[:, :, None, None]
    noisy = table + rng.normal(0, 4, (30, *table.shape))

    def share(tables):
        return np.mean([t[0, 0].sum() / t.sum() for t in tables])

    repaired = list(map(repair, noisy))
    assert np.min(repaired) >= 0
    assert share(repaired) == pytest.approx(2 / 3, abs=0.006)
    assert share(np.maximum(noisy, 0)) < 0.6


def test_marginals_keeps_a_skewed_columns_mean_inside_its_bounds():
    rng = np.random.default_rng(5)
    table = rng.exponential(size=(100_000, 1))
    (copy,) = copies(Marginals(), table, (Column("x", 0, 30),), NO_NOISE, rng)
    assert copy.min() == 0
    assert copy.mean() == pytest.approx(table.mean(), abs=0.015)


def test_marginals_joins_overlapping_analyses_of_a_twenty_column_survey():
    rng = np.random.default_rng(6)
    table = np.digitize(rng.normal(size=(20_000, 20)) + rng.normal(size=(20_000, 1)), [-0.5, 1])
    analyses = [["q0", "q1", "q2"], ["q2", "q3"], ["q3", "q0"], ["q10", "q11"]]
    method = Marginals(analyses=analyses)
    (copy,) = copies(method, table * 1.0, categories(*[3] * 20), TOTAL, rng, rows=200_000)
    ours, theirs = np.corrcoef(copy.T), np.corrcoef(table.T)
    for pair in [(0, 1), (1, 2), (2, 3), (0, 3), (10, 11)]:
        assert ours[pair] == pytest.approx(theirs[pair], abs=0.015)
    assert ours[0, 19] == pytest.approx(0, abs=0.01)
    assert copy.mean(0) == pytest.approx(table.mean(0), abs=0.01)


def test_being_told_adds_each_analysiss_columns_and_the_whole_numbers(schema):
    analyses = [Analysis("log(y) ~ x", weights="k", subgroup={"g": "b"}), Analysis("y ~ 1")]
    groups = (("y", "x", "k", "g"), ("y",))
    assert Marginals().told(load_schema(schema), analyses) == Marginals(analyses=groups)
    assert Moments().told(load_schema(schema), analyses) == Moments("fast", groups, ("k",))


def test_marginals_splits_a_large_analysis_into_pairs_and_refuses_a_vast_join():
    domain = categories(30, 30, 30, 30)
    assert Marginals().groups(domain) == [("q0",), ("q1",), ("q2",), ("q3",)]
    assert len(Marginals(analyses=[["q0", "q1", "q2"]]).groups(domain)) == 4
    method = Marginals(analyses=[["q0", "q1", "q2"], ["q1", "q2", "q3"], ["q0", "q3"]])
    assert "810,000 cells" in method.plan(domain, 10, TOTAL, 2).reason


@pytest.mark.parametrize(
    ("method", "domain", "total", "reason"),
    [
        (Moments(), MIXED, Budget(1, 0), "δ between"),
        (Marginals(), MIXED, Budget(np.inf, 1e-6), "finite ε"),
        (Moments(), categories(*[3] * 20), TOTAL, "use marginals"),
        (Marginals(analyses=[["z"]]), MIXED, TOTAL, "'z'"),
        (Marginals(analyses=[["q0", "q1", "q2"]]), categories(99, 99, 99), TOTAL, "970,299"),
    ],
)
def test_what_cannot_be_done_is_skipped_with_a_reason(method, domain, total, reason):
    plan = method.plan(domain, 1000, total, 5)
    assert isinstance(plan, Skip)
    assert reason in plan.reason


def test_opendp_noise_is_normal_at_its_scale_and_ignores_the_generator():
    first, second = (
        OpenDPNoise(np.random.default_rng(0)).gaussian(np.full((20, 100), 7), 3) for _ in range(2)
    )
    assert first.shape == (20, 100)
    assert not (first == second).any()
    assert stats.kstest(np.append(first, second), stats.norm(7, 3).cdf).pvalue > 1e-9

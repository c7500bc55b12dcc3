from itertools import product

import numpy as np
import pytest
import pyvinecopulib as pv
from scipy import stats

from dipstick.papers.nombo_charest.populations import POPULATIONS
from dipstick.replicas.copula_shirley import CopulaShirley, fast, library, parametric
from dipstick.replicas.copula_shirley.algorithm import (
    EDGE,
    StepMargin,
    VineModel,
    split_and_rank,
)
from dipstick.replicas.copula_shirley.nonparametric import (
    AXIS,
    NonparametricPair,
    fit_nonparametric,
    smooth,
)
from dipstick.replicas.copula_shirley.old_bb7 import OldBB7
from dipstick.replicas.copula_shirley.pairs import Ranked, kendall_tau
from dipstick.replicas.copula_shirley.parametric import FAMILIES, ParametricPair
from dipstick.replicas.copula_shirley.screening import Points
from dipstick.synthesizers.protocol import Failure


def test_a_margin_is_the_right_continuous_step_function():
    margin = StepMargin.noisy(np.array([1.0, 2, 2, 5]), 0, np.random.default_rng(0))
    assert margin.cdf(np.array([0, 1, 1.5, 2, 5, 9])).tolist() == [0, 0.25, 0.25, 0.75, 1, 1]
    assert margin.quantile(np.array([0, 0.25, 0.26, 0.75, 1])).tolist() == [1, 1, 2, 2, 5]


def test_a_margin_survives_noise_that_empties_every_count():
    rng = np.random.default_rng(0)
    margins = [StepMargin.noisy(np.array([0.0, 1.0]), 1e6, rng) for _ in range(40)]
    assert {margin.cumulative[0] for margin in margins} == {0, 0.5, 1}


def test_a_constant_column_is_a_failure():
    assert isinstance(split_and_rank(np.ones((10, 3)), 1, np.random.default_rng(0)), Failure)


def in_library(pair):
    """The library's copula that equals ours. It turns the square where we flip it."""
    if isinstance(pair, NonparametricPair):
        return pv.Bicop.from_family(pv.families.tll, 0, pair.density)
    rotation = {(0, 0): 0, (1, 0): 90, (1, 1): 180, (0, 1): 270}[pair.flips]
    parameters = (pair.transposed() if rotation % 180 else pair).parameters.copy()
    if pair.family == "student":
        parameters[1] = 1 / parameters[1]
    if FAMILIES[pair.family].symmetric:
        parameters[0], rotation = parameters[0] * (-1 if rotation % 180 else 1), 0
    return pv.Bicop.from_family(getattr(pv.families, pair.family), rotation, parameters[:, None])


def merit(vine):
    return vine.left.merit + vine.right.merit + vine.across.merit


def test_every_parametric_family_of_the_library_is_a_candidate():
    assert {*FAMILIES, "indep"} == {family.name for family in pv.families.parametric}


@pytest.mark.parametrize("name", FAMILIES)
def test_a_family_has_the_librarys_density_and_h_functions(name):
    rng, family = np.random.default_rng(0), FAMILIES[name]
    lower, upper = np.array(family.lower), np.array(family.upper)
    for flips in product([False, True], repeat=2):
        parameters = lower + (upper - lower) * rng.uniform(0.02, 0.3, len(lower))
        pair, (u, h) = ParametricPair(name, parameters, flips), rng.random((2, 100))
        theirs, v = in_library(pair), pair.quantile(u, h)
        sample = np.column_stack([u, v])
        assert theirs.hfunc1(sample) == pytest.approx(h, abs=2e-5)
        assert pair.conditional(u, v) == pytest.approx(h, abs=2e-5)
        assert pair.transposed().conditional(v, u) == pytest.approx(theirs.hfunc2(sample), abs=2e-5)
        fitted = Points(u, v, np.ones(100)).climb(pair, -np.inf)
        assert fitted.log_likelihood == pytest.approx(in_library(fitted).loglik(sample), abs=0.01)
        assert fitted.log_likelihood > theirs.loglik(sample)


@pytest.mark.parametrize("name", FAMILIES)
def test_h_functions_are_inverted_at_the_bounds_of_the_parameters(name):
    """Otherwise a sample's margins would not be uniform. Tied data push fits to these bounds."""
    u, h = np.random.default_rng(0).random((2, 2000))
    for corner in product(*zip(FAMILIES[name].lower, FAMILIES[name].upper, strict=True)):
        pair = ParametricPair(name, np.array(corner, float), (False, False))
        assert pair.conditional(u, pair.quantile(u, h)) == pytest.approx(h, abs=1e-3)


@pytest.mark.parametrize("nu", [2, 2.5, 7, 51])
def test_students_quantiles_are_scipys(nu):
    scores = np.linspace(-6.4, 0, 50)
    exact = stats.t.ppf(stats.norm.cdf(scores), nu)
    assert parametric.from_scores(scores, nu) == pytest.approx(exact, rel=1e-4)
    assert parametric.to_scores(-exact, nu) == pytest.approx(-scores, rel=1e-4)


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_kendalls_tau_is_scipys_with_and_without_ties(decimals):
    u, _, v = POPULATIONS["normal"].draw(300, np.random.default_rng(0)).round(decimals).T
    assert kendall_tau(Ranked.of(u), Ranked.of(-v)) == pytest.approx(stats.kendalltau(u, -v)[0])


@pytest.mark.parametrize("rows", [200, 2000])
def test_the_nonparametric_copula_is_the_librarys(rows):
    rng = np.random.default_rng(0)
    sample = pv.utils.to_pseudo_obs(POPULATIONS["skewed"].draw(rows, rng)[:, :2])
    ours = fit_nonparametric(*map(Ranked.of, sample.T))
    theirs = pv.Bicop.from_data(sample, controls=pv.FitControlsBicop(family_set=[pv.families.tll]))
    assert ours.density == pytest.approx(theirs.parameters, rel=0.01, abs=0.01)
    assert ours.degrees == pytest.approx(theirs.npars, rel=0.002)
    assert ours.log_likelihood == pytest.approx(theirs.loglik(), abs=0.1)
    uniforms = rng.random((100, 2))
    assert ours.conditional(*uniforms.T) == pytest.approx(theirs.hfunc1(uniforms), abs=1e-4)
    assert ours.quantile(*uniforms.T) == pytest.approx(theirs.hinv1(uniforms), abs=1e-4)


@pytest.mark.parametrize(("variance", "rho"), [(0.06, 0.5), (0.01, 0.95), (1e-4, 0), (1e-6, 0)])
def test_narrow_kernels_and_points_beyond_the_grid_are_summed_exactly(variance, rho):
    """A million rows give such kernels, and so does strong dependence without correlation."""
    points = np.array([[0, 4.8], [-4.8, 0.1], [3.5, 3.5], [AXIS[9], AXIS[4]], [1, 1]])
    kernel = stats.multivariate_normal(cov=variance * np.array([[1, rho], [rho, 1]]))
    nodes = np.stack(np.meshgrid(AXIS, AXIS, indexing="ij"), -1)
    expected = sum(kernel.pdf(nodes - point) for point in points)
    assert smooth(*points.T.copy(), AXIS, variance, float(rho)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("simulation", ["normal", "skewed"])
@pytest.mark.parametrize("scale", [0, 4])
def test_screening_finds_a_vine_as_good_as_the_librarys(simulation, scale):
    rng = np.random.default_rng(0)
    table = POPULATIONS[simulation].draw(3000, rng)
    margins, ranks = split_and_rank(table, scale, rng)
    screened, exhaustive = fast.select_vine(ranks), library.select_vine(ranks)
    assert merit(screened) == pytest.approx(-exhaustive.aic(ranks) / 2, abs=1)
    # The leak that its guarantee speaks of.
    assert np.isin(VineModel(margins, screened).sample(100, rng), table).all()


@pytest.mark.parametrize("simulation", ["skewed", "binary"])
def test_a_vine_is_sampled_as_the_library_samples_it(simulation):
    rng = np.random.default_rng(0)
    vine = fast.select_vine(split_and_rank(POPULATIONS[simulation].draw(10000, rng), 4, rng)[1])
    pairs = [[vine.left.transposed(), vine.right], [vine.across.transposed()]]
    theirs = pv.Vinecop.from_structure(
        pv.DVineStructure(order=[column + 1 for column in vine.order]),
        pair_copulas=[list(map(in_library, tree)) for tree in pairs],
    )
    uniforms = rng.random((200, 3))
    expected = theirs.inverse_rosenblatt(uniforms)
    assert vine.inverse_rosenblatt(uniforms) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("rows", [1, 9, 10, 400])
@pytest.mark.parametrize("kind", ["equal", "opposed", "constant", "tied", "independent"])
def test_degenerate_ranks_give_a_vine_with_uniform_margins(kind, rows):
    rng = np.random.default_rng(0)
    u, other = rng.random((2, rows))
    second = {"equal": u, "opposed": 1 - u, "constant": u * 0 + 0.5, "tied": u.round()}
    ranks = np.column_stack([u, second.get(kind, rng.random(rows)), other]).clip(EDGE, 1 - EDGE)
    sample = fast.select_vine(ranks).inverse_rosenblatt(rng.random((2000, 3)))
    assert stats.kstest(sample, "uniform").pvalue.min() > 1e-3


def test_the_tawn_copula_can_be_left_out():
    rng, tawn = np.random.default_rng(0), pv.families.tawn
    copula = pv.Bicop.from_family(tawn, 0, np.array([[0.4], [1], [6]]))
    first, second, third = rng.random((3, 600))
    ranks = np.column_stack([first, copula.hinv1(np.column_stack([first, second])), third])
    for allowed in (True, False):
        assert (tawn in library.select_vine(ranks, allowed).families[0]) == allowed
        vine = fast.select_vine(ranks, allowed)
        assert (tawn in [in_library(pair).family for pair in (vine.left, vine.right)]) == allowed


def test_the_old_bb7_runs_in_its_own_env_and_only_in_the_fast_engine():
    assert CopulaShirley(old_bb7=True).backend.env == "vine-2023"
    with pytest.raises(ValueError, match="needs the fast engine"):
        CopulaShirley(engine="library", old_bb7=True)


@pytest.mark.parametrize("flips", [(False, False), (True, False)])
def test_the_librarys_bb7_serves_as_a_pair(flips):
    """The installed library has no fault, so its BB7 must behave as ours does."""
    u, h = np.random.default_rng(0).random((2, 300))
    v = ParametricPair("bb7", np.array([3.0, 1.0]), flips).quantile(u, h)
    theirs = OldBB7.fitted(np.column_stack([u, v]), 90 * flips[0])
    ours = ParametricPair("bb7", theirs.copula.parameters.ravel(), flips)
    for a, b in (ours, theirs), (ours.transposed(), theirs.transposed()):
        assert a.conditional(u, h) == pytest.approx(b.conditional(u, h), abs=1e-5)
        assert a.quantile(u, h) == pytest.approx(b.quantile(u, h), abs=1e-4)

import numpy as np
import pytest
import pyvinecopulib as pv

from dipstick.papers.nombo_charest.populations import POPULATIONS
from dipstick.synthesizers.copula_shirley import fast, library
from dipstick.synthesizers.copula_shirley.algorithm import StepMargin, VineModel, split_and_rank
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


@pytest.mark.parametrize("simulation", ["normal", "skewed"])
@pytest.mark.parametrize("scale", [0, 4])
def test_screening_finds_a_vine_as_good_as_the_librarys(simulation, scale):
    rng = np.random.default_rng(0)
    table = POPULATIONS[simulation].draw(3000, rng)
    margins, ranks = split_and_rank(table, scale, rng)
    screened, exhaustive = fast.select_vine(ranks), library.select_vine(ranks)
    assert screened.aic(ranks) == pytest.approx(exhaustive.aic(ranks), rel=0.005)
    # The leak that its guarantee speaks of.
    assert np.isin(VineModel(margins, screened).sample(100, rng), table).all()


@pytest.mark.parametrize("engine", [fast, library], ids=["fast", "library"])
def test_the_tawn_copula_can_be_left_out(engine):
    rng, tawn = np.random.default_rng(0), pv.families.tawn
    copula = pv.Bicop.from_family(tawn, 0, np.array([[0.4], [1], [6]]))
    first, second, third = rng.random((3, 600))
    ranks = np.column_stack([first, copula.hinv1(np.column_stack([first, second])), third])
    for allowed in (True, False):
        assert (tawn in engine.select_vine(ranks, allowed).families[0]) == allowed

"""What is public about each simulation: its columns and the analyses made of them.

Standard library only, so that a config can be checked before any env exists.
"""

from functools import partial
from typing import Any

from dipstick.experiment.scenario import Population, Regression, Scenario, Table
from dipstick.formulas.analysis import Analysis
from dipstick.synthesizers.protocol import Column, Domain

SUBGROUP_PERCENTAGES = (50, 20, 10, 5, 2, 1)


def _regression(columns: str, family: str, *estimands: str, **options: Any) -> Regression:
    """Of the first column on the others."""
    outcome, *predictors = columns.split()
    terms = " + ".join("C(health)" if name == "health" else name for name in predictors)
    analysis = Analysis(f"{outcome} ~ {terms or 1}", family, **options)
    return Regression(analysis, columns.split(), estimands)


_NAMES = ("y1", "y2", "y3")
_MEANS = [_regression(name, "gaussian", f"mean_{name}") for name in _NAMES]
_REGRESSION = _regression("y1 y2 y3", "gaussian", "intercept", "slope_y2", "slope_y3")
_STANDARD = tuple(Column(name, -4, 4) for name in _NAMES)
_SKEWED = Column("y1", -4, 32), Column("y2", -4, 4), Column("y3", 0, 10)
_BINARY = tuple(Column.categorical(name, 2) for name in _NAMES)

_RAND = (
    Column("log_visits", 0, 4.5),
    Column("log_coinsurance", 0, 4.7),
    Column("diseases", 0, 60),
    *(Column.categorical(name, 2) for name in ("any_visit", "deductible", "limited")),
    Column.categorical("health", 3),
)
_GROUP_TERMS = ("deductible", "limited", "health_good", "health_fair_or_poor")
_LINEAR = _regression(
    "log_visits log_coinsurance diseases deductible limited health",
    "gaussian",
    *(f"linear_{term}" for term in ("intercept", "log_coinsurance", "diseases", *_GROUP_TERMS)),
)
_LOGISTIC = _regression(
    "any_visit deductible limited health",
    "binomial",
    *(f"logistic_{term}" for term in ("intercept", *_GROUP_TERMS)),
)
_SUBGROUP = Column.categorical("member", 2), Column("y", -4, 5)
_SUBGROUP_MEAN = _regression("y", "gaussian", "subgroup_mean", subgroup={"member": 1})


def _population(name: str) -> Population | Table:
    from dipstick.papers.nombo_charest.populations import population

    return population(name)


def _design(name: str, domain: Domain, *regressions: Regression) -> tuple[str, Scenario]:
    declared = tuple(regression.analysis for regression in regressions)
    return name, Scenario(domain, declared, partial(_population, name), regressions=regressions)


# The paper gives no bounds. These are round numbers that each clip under one value in 10,000.
SIMULATIONS = dict(
    [
        _design("normal", _STANDARD, *_MEANS, _REGRESSION),
        _design("skewed", _SKEWED, *_MEANS, _REGRESSION),
        _design("binary", _BINARY, *_MEANS),
        _design("null_slope", _STANDARD, _REGRESSION),
        _design("rand", _RAND, _LINEAR, _LOGISTIC),
        *(_design(f"subgroup_{p}", _SUBGROUP, _SUBGROUP_MEAN) for p in SUBGROUP_PERCENTAGES),
    ]
)

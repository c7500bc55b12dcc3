"""What is public about each simulation: its columns and the analyses made of them.

Standard library only, so that a config can be checked before any env exists.
"""

from functools import partial

from dipstick.experiment.scenario import Population, Scenario, Table
from dipstick.formulas.analysis import Analysis
from dipstick.synthesizers.protocol import Column, Domain

SUBGROUP_PERCENTAGES = (50, 20, 10, 5, 2, 1)

Named = tuple[Analysis, tuple[str, ...]]
"""An analysis, and the estimand's name for each of its terms."""

_NAMES = ("y1", "y2", "y3")
_MEANS = [(Analysis(f"{name} ~ 1", "gaussian"), (f"mean_{name}",)) for name in _NAMES]
_REGRESSION = Analysis("y1 ~ y2 + y3", "gaussian"), ("intercept", "slope_y2", "slope_y3")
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
_GROUPS = "deductible + limited + C(health)"
_GROUP_TERMS = ("deductible", "limited", "health_good", "health_fair_or_poor")
_LINEAR = (
    Analysis(f"log_visits ~ log_coinsurance + diseases + {_GROUPS}", "gaussian"),
    tuple(f"linear_{term}" for term in ("intercept", "log_coinsurance", "diseases", *_GROUP_TERMS)),
)
_LOGISTIC = (
    Analysis(f"any_visit ~ {_GROUPS}", "binomial"),
    tuple(f"logistic_{term}" for term in ("intercept", *_GROUP_TERMS)),
)
_SUBGROUP = Column.categorical("member", 2), Column("y", -4, 5)
_SUBGROUP_MEAN = Analysis("y ~ 1", "gaussian", subgroup={"member": 1}), ("subgroup_mean",)


def _population(name: str) -> Population | Table:
    from dipstick.papers.nombo_charest.populations import population

    return population(name)


def _design(name: str, domain: Domain, *analyses: Named) -> tuple[str, Scenario]:
    declared = tuple(analysis for analysis, _ in analyses)
    estimands = tuple(estimand for _, names in analyses for estimand in names)
    return name, Scenario(domain, declared, partial(_population, name), estimands=estimands)


# The paper gives no bounds. These are round numbers that each clip under one value in 10,000.
DESIGNS = dict(
    [
        _design("normal", _STANDARD, *_MEANS, _REGRESSION),
        _design("skewed", _SKEWED, *_MEANS, _REGRESSION),
        _design("binary", _BINARY, *_MEANS),
        _design("null_slope", _STANDARD, _REGRESSION),
        _design("rand", _RAND, _LINEAR, _LOGISTIC),
        *(_design(f"subgroup_{p}", _SUBGROUP, _SUBGROUP_MEAN) for p in SUBGROUP_PERCENTAGES),
    ]
)

"""What is public about each simulation: its columns and the analyses made of them.

Standard library only, so that a config can be checked before any env exists.
"""

from dataclasses import dataclass

from dipstick.synthesizers.protocol import Column, Domain


@dataclass(frozen=True)
class Analysis:
    """A regression with an intercept; without predictors, a mean."""

    estimands: tuple[str, ...]
    """A name for each coefficient, the intercept first."""
    outcome: str
    predictors: tuple[str, ...] = ()
    family: str = "gaussian"
    subgroup: str | None = None
    """A binary column; only the rows where it is 1 are analysed."""

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.outcome, *self.predictors, *([self.subgroup] if self.subgroup else []))


@dataclass(frozen=True)
class Design:
    domain: Domain
    analyses: tuple[Analysis, ...]

    @property
    def estimands(self) -> tuple[str, ...]:
        return tuple(name for analysis in self.analyses for name in analysis.estimands)


_NAMES = ("y1", "y2", "y3")
_MEANS = tuple(Analysis((f"mean_{name}",), name) for name in _NAMES)
_REGRESSION = Analysis(("intercept", "slope_y2", "slope_y3"), "y1", ("y2", "y3"))
_STANDARD = tuple(Column(name, -4, 4) for name in _NAMES)
SUBGROUP_PERCENTAGES = (50, 20, 10, 5, 2, 1)

_GROUPS = ("deductible", "limited", "health")
_GROUP_TERMS = ("deductible", "limited", "health_good", "health_fair_or_poor")
_DOSES = ("log_coinsurance", "diseases")
_RAND = Design(
    (
        Column("log_visits", 0, 4.5),
        Column("log_coinsurance", 0, 4.7),
        Column("diseases", 0, 60),
        *(Column.categorical(name, 2) for name in ("any_visit", "deductible", "limited")),
        Column.categorical("health", 3),
    ),
    (
        Analysis(
            tuple(f"linear_{term}" for term in ("intercept", *_DOSES, *_GROUP_TERMS)),
            "log_visits",
            (*_DOSES, *_GROUPS),
        ),
        Analysis(
            tuple(f"logistic_{term}" for term in ("intercept", *_GROUP_TERMS)),
            "any_visit",
            _GROUPS,
            family="binomial",
        ),
    ),
)
_SUBGROUP = Design(
    (Column.categorical("member", 2), Column("y", -4, 5)),
    (Analysis(("subgroup_mean",), "y", subgroup="member"),),
)

# The paper gives no bounds. These are round numbers that each clip under one value in 10,000.
DESIGNS = {
    "normal": Design(_STANDARD, (*_MEANS, _REGRESSION)),
    "skewed": Design(
        (Column("y1", -4, 32), Column("y2", -4, 4), Column("y3", 0, 10)), (*_MEANS, _REGRESSION)
    ),
    "binary": Design(tuple(Column.categorical(name, 2) for name in _NAMES), _MEANS),
    "null_slope": Design(_STANDARD, (_REGRESSION,)),
    "rand": _RAND,
    **{f"subgroup_{percent}": _SUBGROUP for percent in SUBGROUP_PERCENTAGES},
}

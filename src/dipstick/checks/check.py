"""`check`: rehearse releases on a stand-in table, and say which to make."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from dipstick.checks.decision import Candidate, decide, terms_of
from dipstick.checks.rehearsal import USUAL_COPIES, Rehearsal, Track, failures
from dipstick.checks.report import Check
from dipstick.checks.stand_in import StandIn, from_release
from dipstick.checks.verdicts import judge
from dipstick.experiment.battery import battery as draw_battery
from dipstick.experiment.estimator import Estimator
from dipstick.experiment.scenario import Scenario
from dipstick.formats import MAX_ROWS
from dipstick.formulas.analysis import analyses_of
from dipstick.pooling.rules import check_rule
from dipstick.privacy.budget import Budget
from dipstick.releases import Released
from dipstick.releases.folder import Release
from dipstick.releases.request import DEFAULT_METHOD, check_budget, check_range
from dipstick.schemas.arrays import mention_lost_levels
from dipstick.schemas.schema import load_schema
from dipstick.synthesizers.outside import Outside, calling

COPIES = (3, 5, 10)
BATTERY_REHEARSALS = 25
MOST_REHEARSALS, MOST_WARNINGS = 100_000, 10

Method = str | Callable[..., Any]
Analyses = str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]]


def check(
    frame: pd.DataFrame | Release | str | Path,
    schema: str | Path | Mapping[str, Any] | None = None,
    *,
    epsilon: float | Sequence[float] | None = None,
    delta: float | None = None,
    copies: int | Sequence[int] | None = None,
    methods: Method | Sequence[Method] | None = None,
    analyses: Analyses | None = None,
    rows: int | None = None,
    rehearsals: int = 200,
    seed: int = 0,
    rule: str | None = None,
    battery: int = BATTERY_REHEARSALS,
) -> Check:
    """Rehearse releases on a stand-in table, to see which analyses' intervals would cover.

    Each rehearsal draws `rows` rows from `frame` with replacement, releases them, and pools
    each analysis. The truth is the frame's own fit. Every combination of `methods`, `epsilon` and
    `copies` is tried; ε and δ are totals for all copies. A method is the name of one that `release`
    offers, or a function, or "file.py:function":

        def synthesize(table, schema, *, epsilon, delta, rows, seed) -> DataFrame

    An analysis is a formula, or a mapping of `pool`'s arguments. As in `pool`, a weighted table is
    used if the method makes one, unless a `rule` asks for the copies. The first `battery`
    rehearsals also score forty undeclared analyses. The result is not private, unless `frame` is a
    release or its folder. That gives the defaults of the schema, budget, rows and analyses.
    """
    path = Path(schema) if isinstance(schema, str | Path) else None
    public = None if schema is None else load_schema(schema)
    if isinstance(frame, Release | str | Path):
        stand_in = from_release(frame, public, path)
    elif public is None:
        raise ValueError("A table needs its schema. Only a release brings its own.")
    else:
        stand_in = StandIn(frame, public, schema_path=path)
    scenario = stand_in.scenario(analyses_of(analyses), analyses_of(analyses, "undeclared"))
    mention_lost_levels(stand_in.frame, stand_in.schema)
    settings = epsilon, delta, copies, rows, rehearsals, seed, rule, battery
    found = rehearse(stand_in, scenario, methods, *settings)
    found.inputs.extend(given.absolute() for given in (path, analyses) if isinstance(given, Path))
    return found


def _several(name: str, given: Any) -> list[Any]:
    listed = isinstance(given, Iterable) and not isinstance(given, str)
    if not (values := list(given) if listed else [given]):
        raise ValueError(f"{name} is empty. Give at least one.")
    return [value for j, value in enumerate(values) if value not in values[:j]]


def _name(method: Method) -> str:
    if isinstance(method, str):
        return method
    function = getattr(method, "func", method)  # of a partial
    return getattr(function, "__name__", type(function).__name__)


def _methods(given: Sequence[Method], scenario: Scenario) -> dict[str, Released | Outside]:
    """Each method under a name of its own. A function that cannot be called is refused now."""
    methods: dict[str, Released | Outside] = {}
    for choice in given:
        method: Released | Outside
        if callable(choice) or ":" in str(choice) or str(choice).endswith(".py"):
            method = Outside(function=choice)
            calling.extras(choice if callable(choice) else calling.load(choice), {})
        else:
            method = Released(method=choice)
        name = _name(choice)
        numbered = [name, *(f"{name} ({n + 2})" for n in range(len(methods)))]
        unused = next(label for label in numbered if label not in methods)
        methods[unused] = method.told(scenario.schema, scenario.declared)
    return methods


def rehearse(
    stand_in: StandIn,
    scenario: Scenario,
    methods: Method | Sequence[Method] | None,
    epsilon: float | Sequence[float] | None,
    delta: float | None,
    copies: int | Sequence[int] | None,
    rows: int | None,
    rehearsals: int,
    seed: int,
    rule: str | None,
    battery: int,
    track: Track = lambda batches, _: batches,
) -> Check:
    spent = stand_in.spent
    if epsilon is None and not spent:
        raise ValueError("Name an ε to try, with --epsilon (epsilon= in Python).")
    epsilon = spent.epsilon if spent and epsilon is None else epsilon
    delta = (spent.delta if spent else 1e-6) if delta is None else delta
    rows = (stand_in.rows or len(stand_in.frame)) if rows is None else rows
    check_range("rows", rows, 10, MAX_ROWS, whole=True)
    check_range("rehearsals", rehearsals, 2, MOST_REHEARSALS, whole=True)
    check_range("seed", seed, 0, 2**64, whole=True)
    check_range("battery", battery, 0, MOST_REHEARSALS, whole=True)
    check_rule("tp" if rule is None else rule, 0.95)
    named = _methods(_several("methods", DEFAULT_METHOD if methods is None else methods), scenario)
    candidates = []
    for name, total in product(named, _several("epsilon", epsilon)):
        usual = USUAL_COPIES if named[name].weighs and not rule else COPIES
        for m in _several("copies", usual if copies is None else copies):
            # A function's budget and copies have the limits of a release's, but it may need no δ.
            check_budget(Budget(total, 1e-6 if delta == 0 else delta), m)
            candidates.append(Candidate(name, float(total), int(m)))

    with threadpool_limits(1):  # as in the workers, so that no digit depends on the cores
        estimator = Estimator(scenario, "the stand-in")
        for method in named.values():
            if isinstance(method, Released):  # which refuses what `release` would
                method.request(Budget(candidates[0].epsilon, delta), candidates[0].m)
        kinds = draw_battery(stand_in.array, scenario.schema) if battery else {}
        fuller = Estimator(scenario.with_battery(kinds)) if any(kinds.values()) else None
        plan = named, candidates, float(delta), rows, seed, rule
        rehearsal = Rehearsal(scenario, estimator, *plan, fuller, battery)
        found = rehearsal.run(rehearsals, track)
        table = judge(rehearsal.tabulate(found))
        decision = decide(table, [name for name in named if isinstance(named[name], Outside)])
        chosen = decision.candidate
        cautions = [*failures(terms_of(table, chosen)), *rehearsal.cautions(chosen)]
    warned = dict.fromkeys(f"{c.method}: {text}" for c in found for text in found[c].warnings)
    for warning in list(warned)[:MOST_WARNINGS]:
        warnings.warn(warning, stacklevel=3)
    cautions += found[chosen].warnings[:MOST_WARNINGS]
    results = table, decision, cautions, found[chosen].columns, rehearsal.battery(found)
    return Check(*results, float(delta), int(rows), int(rehearsals), int(seed), stand_in, scenario)

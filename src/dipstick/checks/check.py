"""`check`: rehearse releases on a stand-in table, and say which to make."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from dipstick.checks.rehearsal import USUAL_COPIES, Rehearsal, Track, failures, warned_of
from dipstick.checks.report import Check
from dipstick.checks.verdicts import Candidate, decide, judge
from dipstick.experiment.battery import battery as draw_battery
from dipstick.experiment.estimator import Estimator
from dipstick.experiment.scenario import Scenario, Table
from dipstick.formats import MAX_ROWS
from dipstick.formulas.analysis import Analysis, analyses_of
from dipstick.pooling.rules import check_rule
from dipstick.privacy.budget import Budget
from dipstick.releases import Released
from dipstick.releases.request import DEFAULT_METHOD, check_budget, check_range
from dipstick.schemas.arrays import mention_lost_levels, to_array
from dipstick.schemas.schema import Schema, load_schema
from dipstick.synthesizers.outside import Outside, calling

COPIES = (3, 5, 10)
BATTERY_REHEARSALS = 25
MOST_REHEARSALS = 100_000

Method = str | Callable[..., Any]
Analyses = str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]]


def check(
    frame: pd.DataFrame,
    schema: str | Path | Mapping[str, Any],
    *,
    epsilon: float | Sequence[float],
    delta: float = 1e-6,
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
    rehearsals also score forty undeclared analyses. The result is not private.
    """
    public = load_schema(schema)
    declared, undeclared = analyses_of(analyses), analyses_of(analyses, "undeclared")
    scenario = stand_in(frame, public, declared, undeclared)
    mention_lost_levels(frame, public)
    inputs = [Path(given).absolute() for given in (schema, analyses) if isinstance(given, Path)]
    inputs += [Path(schema).absolute()] if isinstance(schema, str) else []
    found = rehearse(
        scenario, methods, epsilon, delta, copies, rows, rehearsals, seed, rule, battery
    )
    return replace(found, inputs=inputs)


def stand_in(
    frame: pd.DataFrame,
    schema: Schema,
    declared: Sequence[Analysis],
    undeclared: Sequence[Analysis] = (),
    family: str | None = None,
    subgroups: Sequence[str] = (),
) -> Scenario:
    """Without any analysis, its numeric columns' means are scored.

    `family` is for the analyses that name none. Each analysis is also scored, undeclared, within
    each of the `subgroups`.
    """
    table = Table(to_array(frame, schema))
    if not (declared or undeclared):
        undeclared = list(_means(schema, table.array))
    if not (declared or undeclared):
        raise ValueError("There is nothing to rehearse. Declare an analysis.")
    declared, undeclared = (
        list(dict.fromkeys(replace(a, family=a.family or family) for a in part))
        for part in (declared, undeclared)
    )
    within = (_within(*pair) for pair in product(declared + undeclared, subgroups))
    others = [a for a in dict.fromkeys([*undeclared, *within]) if a not in declared]
    return Scenario.of(schema, declared, partial(Table, table.array), others)


def _means(schema: Schema, array: np.ndarray) -> Iterator[Analysis]:
    for field, values in zip(schema.fields, array.T, strict=True):
        varies = len(np.unique(values[~np.isnan(values)])) > 1
        # A backtick would end the quoted name, and the rest of it would be run as a formula.
        if field.type in ("number", "integer") and "`" not in field.name and varies:
            yield Analysis(f"`{field.name}` ~ 1")


def _within(analysis: Analysis, subgroup: str) -> Analysis:
    added = Analysis.of({"formula": analysis.formula, "subgroup": subgroup}).subgroup or {}
    name = analysis.name and f"{analysis.name}, where {subgroup}"
    return replace(analysis, subgroup={**(analysis.subgroup or {}), **added}, name=name)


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
    scenario: Scenario,
    methods: Method | Sequence[Method] | None,
    epsilon: float | Sequence[float],
    delta: float,
    copies: int | Sequence[int] | None,
    rows: int | None,
    rehearsals: int,
    seed: int,
    rule: str | None,
    battery: int,
    track: Track = lambda batches, _: batches,
) -> Check:
    assert isinstance(scenario.population, Table)
    rows = len(scenario.population.array) if rows is None else rows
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
        kinds = draw_battery(scenario.population.array, scenario.schema) if battery else {}
        fuller = Estimator(scenario.with_battery(kinds)) if any(kinds.values()) else None
        plan = named, candidates, float(delta), rows, seed, rule
        rehearsal = Rehearsal(scenario, estimator, *plan, fuller, battery)
        found = rehearsal.run(rehearsals, track)
        table = judge(rehearsal.tabulate(found))
        decision = decide(table, [name for name in named if isinstance(named[name], Outside)])
        said = [*failures(table), *rehearsal.cautions(decision.candidate)]
    warned = warned_of(found)
    for warning in warned:
        warnings.warn(warning, stacklevel=3)
    columns = found[decision.candidate].columns
    settings = float(delta), int(rows), int(rehearsals), int(seed)
    return Check(table, decision, [*warned, *said], columns, rehearsal.battery(found), *settings)

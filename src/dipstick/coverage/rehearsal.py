"""Rehearse releases on a stand-in table, to learn beforehand which intervals will cover.

The stand-in is the population, and its own fit is the truth. Each rehearsal draws an original from
it with replacement, releases that as `release` would, and pools the copies by T_p.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dipstick.analyses.design import Design
from dipstick.analyses.fits import fit
from dipstick.coverage import measures
from dipstick.pooling.rules import Interval, apply_rule, summarise
from dipstick.releases.request import Request, check_range
from dipstick.releases.synthesis import Synthesis
from dipstick.seeds import stream
from dipstick.synthesizers.noise import Noise
from dipstick.tables.limits import MAX_ROWS
from dipstick.tables.schema import Schema
from dipstick.tables.values import to_array, to_frame

MOST_REHEARSALS = 100_000


class Analysis:
    """A model, on all rows or on a subgroup written as column=level."""

    def __init__(
        self,
        formula: str,
        subgroup: str,
        family: str | None,
        schema: Schema,
        population: np.ndarray,
    ) -> None:
        self.formula, self.subgroup = formula, subgroup
        self.label = f"{formula}, where {subgroup}" if subgroup else formula
        self._member = _membership(subgroup, schema)
        self.within = [subgroup.partition("=")[0].strip()] if subgroup else []
        self.family = family or _natural_family(formula, schema)
        levels = {field.name: field.levels for field in schema.fields if field.type == "string"}
        self.design = Design(formula, self.family, levels=levels)
        try:
            frame = to_frame(population, schema)
            # Numbers used as factors take their levels from all rows, not from the subgroup.
            self._all_terms = self.design.encode(frame).terms
            estimates, _ = self._fit(population, frame)
        except ValueError as error:
            raise ValueError(f"{self.label} cannot be fitted to the stand-in: {error}") from error
        # Within a subgroup, the terms of the column that defines it have no estimate.
        self._estimable = np.isfinite(estimates)
        self.terms = np.array(self._all_terms)[self._estimable].tolist()
        self.truth = estimates[self._estimable]
        self._as_learned = deepcopy(self.design)
        self.first_failure = ""

    def _fit(self, array: np.ndarray, frame: pd.DataFrame) -> np.ndarray:
        arrays = self.design.encode(frame[self._member(array)] if self.subgroup else frame)
        if arrays.terms != self._all_terms:
            raise ValueError("a factor has levels that the stand-in lacks.")
        fitted = fit(arrays.x, arrays.y, self.family, terms=arrays.terms, allow_aliased=True)
        return np.array([fitted.estimates, fitted.variances])

    def estimate(self, array: np.ndarray, frame: pd.DataFrame) -> np.ndarray:
        """Each term's estimate and variance, or NaN where this table gives none."""
        try:
            return self._fit(array, frame)[:, self._estimable]
        except ValueError as error:
            self.first_failure = self.first_failure or str(error)
            self.design = deepcopy(self._as_learned)  # It may have learned a stray level.
            return np.full((2, len(self.terms)), np.nan)


def _natural_family(formula: str, schema: Schema) -> str:
    """Logistic for an outcome with two levels, and linear otherwise."""
    outcome = Design(formula).outcome
    if outcome.code:
        return "gaussian"
    field = schema.field(outcome.text, f"The analysis {formula!r}")
    binary = field.bounds == (0, 1) and (field.levels or field.whole)
    coded = field.type in ("string", "boolean") or set(field.levels) <= {0, 1}
    return "binomial" if binary and coded else "gaussian"


def _membership(subgroup: str, schema: Schema) -> Callable[[np.ndarray], np.ndarray]:
    if not subgroup:
        return lambda array: np.ones(len(array), dtype=bool)
    name, _, level = map(str.strip, subgroup.partition("="))
    field = schema.field(name, f"The subgroup {subgroup!r}")
    if field.type == "string":
        codes = {text: code for code, text in enumerate(field.levels)}
    elif field.type == "boolean":
        codes = {"false": 0, "true": 1}
    elif field.levels:
        codes = {f"{value:.15g}": code for code, value in enumerate(field.levels)}
    else:
        low, high = map(int, field.bounds)
        few = field.whole and high - low < 100
        codes = {str(value): value for value in range(low, high + 1)} if few else {}
    if level not in codes:
        choices = ", ".join(list(codes)[:20]) or "none, because it is not categorical"
        raise ValueError(f"A subgroup is written column=level. The levels of {name!r}: {choices}.")
    position = schema.names.index(name)
    return lambda array: array[:, position] == codes[level]


@dataclass(frozen=True)
class Rehearsal:
    table: pd.DataFrame
    """One row for each candidate, analysis and term."""
    cautions: list[str]
    rows: int
    rehearsals: int


def _varies(values: np.ndarray) -> bool:
    return len(np.unique(values[~np.isnan(values)])) > 1


def _estimates(analyses: Sequence[Analysis], array: np.ndarray, schema: Schema) -> np.ndarray:
    frame = to_frame(array, schema)
    return np.hstack([analysis.estimate(array, frame) for analysis in analyses])


def _measures(
    truth: float, estimates: np.ndarray, limits: np.ndarray, original_limits: np.ndarray
) -> dict[str, float]:
    ok = np.isfinite(limits).all(axis=0)
    lower, upper = limits[:, ok]
    original_lower, original_upper = original_limits[:, np.isfinite(original_limits).all(axis=0)]
    found = {
        "bias": measures.bias(estimates[ok], truth),
        "coverage": measures.coverage(lower, upper, truth).times(100),
        "unbiased_coverage": measures.bias_eliminated_coverage(lower, upper, estimates[ok]).times(
            100
        ),
        "width": measures.mean(upper - lower),
        "original_coverage": measures.coverage(original_lower, original_upper, truth).times(100),
        "original_width": measures.mean(original_upper - original_lower),
    }
    values = {name: measure.value for name, measure in found.items()}
    errors = {f"{name}_mcse": measure.mcse for name, measure in found.items()}
    return {"truth": truth, "fitted": ok.sum(), "failed": (~ok).sum(), **values, **errors}


def _limits(interval: Interval) -> np.ndarray:
    return np.array([interval.lower, interval.upper])


def _rows(
    request: Request, analyses: Sequence[Analysis], copies: np.ndarray, originals: np.ndarray
) -> Iterator[dict[str, object]]:
    """From estimates and variances by rehearsal, (copy,) kind and term."""
    qbar, ubar, b = summarise(*copies.transpose(2, 1, 0, 3))
    limits = _limits(apply_rule("tp", qbar, ubar, b, request.copies))
    original = _limits(apply_rule("naive", originals[:, 0], originals[:, 1], 0.0, 1))
    terms = [(a, *pair) for a in analyses for pair in zip(a.terms, a.truth, strict=True)]
    for j, (analysis, term, truth) in enumerate(terms):
        yield {
            "method": request.method,
            "epsilon": request.total.epsilon,
            "copies": request.copies,
            "analysis": f"{analysis.label} ({analysis.family})",
            "term": term,
            **_measures(truth, qbar[:, j], limits[..., j], original[..., j]),
        }


def rehearse(
    frame: pd.DataFrame,
    candidates: Sequence[Request],
    *,
    subgroups: Sequence[str] = (),
    family: str | None = None,
    rows: int | None = None,
    rehearsals: int = 200,
    seed: int = 0,
    track: Callable[[range], Iterable[int]] = iter,
) -> Rehearsal:
    """Candidates share a schema and analyses, and are all tried on the same originals."""
    schema = candidates[0].schema
    population = to_array(frame, schema)
    rows = len(population) if rows is None else rows
    check_range("rows", rows, 10, MAX_ROWS, whole=True)
    check_range("rehearsals", rehearsals, 2, MOST_REHEARSALS, whole=True)
    check_range("seed", seed, 0, 2**64, whole=True)
    formulas = candidates[0].analyses or [
        f"`{field.name}` ~ 1"
        for field, values in zip(schema.fields, population.T, strict=True)
        # A backtick would end the quoted name, and the rest of it would be run as a formula.
        if field.type in ("number", "integer") and "`" not in field.name and _varies(values)
    ]
    if not formulas:
        raise ValueError("There is nothing to rehearse. Declare an analysis, with --analysis.")
    analyses = [
        Analysis(formula, subgroup, family, schema, population)
        for formula in formulas
        for subgroup in ["", *subgroups]
    ]

    originals = []
    copies: list[list[list[np.ndarray]]] = [[] for _ in candidates]
    cautions: dict[str, None] = {}
    for number in track(range(rehearsals)):
        drawn = stream(seed, "original", number).integers(len(population), size=rows)
        original = population[drawn]
        originals.append(_estimates(analyses, original, schema))
        for request, results in zip(candidates, copies, strict=True):
            rng = stream(seed, request.method, request.total.epsilon, request.copies, number)
            synthesis = Synthesis(original, request, Noise(rng))
            results.append([_estimates(analyses, copy, schema) for copy in synthesis.copies(rng)])
            for a in analyses if number == 0 else ():
                for caution in synthesis.keeps.cautions(a.design, a.family, a.within):
                    cautions[f"{a.label}, by {request.method}: {caution}"] = None

    table = pd.DataFrame(
        row
        for request, results in zip(candidates, copies, strict=True)
        for row in _rows(request, analyses, np.array(results), np.array(originals))
    )
    failures = [
        f"{a.label}: a fit failed, as {a.first_failure}" for a in analyses if a.first_failure
    ]
    return Rehearsal(table, [*cautions, *failures], rows, rehearsals)

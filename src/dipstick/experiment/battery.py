"""The battery: ordinary analyses, drawn at random for any table, that no synthesizer is told of."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dipstick.formulas.analysis import Analysis
from dipstick.formulas.design import Design
from dipstick.formulas.formula import quoted
from dipstick.schemas.arrays import to_frame
from dipstick.schemas.schema import Schema
from dipstick.seeds import stream

EACH_KIND, TRIES = 8, 12
"""The analyses of each kind, and the draws allowed for each."""
MOST_ROWS = 20_000
"""Of the table, on which the draws are tried."""
SUBGROUP_SHARES = (0.03, 0.5)
MOST_LEVELS, LEAST_SHARE, LEAST_ROWS = 8, 0.01, 10
"""A factor with more levels, or a rarer one, enters as one level against the rest."""
MOST_LEVERAGE = 0.5
"""Of one row in the variance of an estimate. Samples that lack that row answer another question."""


class _Draws:
    """Each public method draws one analysis, or raises IndexError if no column suits it."""

    def __init__(self, table: np.ndarray, schema: Schema, rng: np.random.Generator) -> None:
        self._rng, self._fields = rng, {field.name: field for field in schema.fields}
        self._values = {
            field.name: values[~np.isnan(values)]
            for field, values in zip(schema.fields, table.T, strict=True)
            if field.name != schema.identifier
            and not field.temporal
            and 2 * np.isnan(values).sum() <= len(values)
        }
        self._sizes = {name: len(np.unique(values)) for name, values in self._values.items()}
        self._columns = [name for name, size in self._sizes.items() if size > 1]
        self._factors = [name for name in self._columns if not self._fields[name].numeric]
        self._numbers = [name for name in self._columns if name not in self._factors]
        self._free: list[str] = []

    def _pick(self, options: list[Any]) -> Any:
        return options[self._rng.integers(max(len(options), 1))]

    def _take(self, among: list[str] | None = None) -> str:
        name = self._pick([name for name in self._free if among is None or name in among])
        self._free.remove(name)
        return str(name)

    def _levels(self, name: str, least: float, most: float = 1) -> list[Any]:
        codes, counts = np.unique(self._values[name], return_counts=True)
        usable = (counts >= max(least * counts.sum(), LEAST_ROWS)) & (counts <= most * counts.sum())
        return [self._fields[name].levels[int(code)] for code in codes[usable]]

    def _cut(self, name: str, low: float, high: float) -> float:
        level = self._rng.uniform(low, high)
        return float(np.quantile(self._values[name], level, method="lower"))

    def _term(self, name: str, most_levels: int = MOST_LEVELS) -> str:
        if name in self._numbers:
            return quoted(name)
        levels = self._levels(name, LEAST_SHARE)
        if len(levels) == len(self._fields[name].levels) <= most_levels:
            return quoted(name)
        return f"I({quoted(name)} == {self._pick(self._levels(name, SUBGROUP_SHARES[0]))!r})"

    def _outcome(self) -> tuple[str, str]:
        name = self._take()
        return self._term(name, 2), "gaussian" if name in self._numbers else "binomial"

    def _others(self, least: int, most: int) -> list[str]:
        count = min(int(self._rng.integers(least, most + 1)), len(self._free))
        return [self._term(self._take()) for _ in range(count)]

    def main_effects(self) -> Analysis:
        return _model(*self._outcome(), self._others(2, 4))

    def logs_and_squares(self) -> Analysis:
        name = self._take([name for name in self._numbers if self._sizes[name] > 4])
        x, least, form = quoted(name), self._values[name].min(), self._rng.integers(3)
        if least < 0 or form == 0:
            return _model(*self._outcome(), [x, f"I({x}**2)", *self._others(1, 2)])
        log = f"log({x})" if least > 0 else f"log({x} + 1)"
        if form == 1:
            return _model(log, "gaussian", self._others(2, 3))
        return _model(*self._outcome(), [log, *self._others(1, 2)])

    def interactions(self) -> Analysis:
        outcome = self._outcome()
        product = f"{self._term(self._take())} * {self._term(self._take(), 2)}"
        return _model(*outcome, [product, *self._others(0, 1)])

    def thresholds_and_bands(self) -> Analysis:
        name, form = self._take(self._numbers), self._rng.integers(3)
        x, cut = quoted(name), self._cut(name, 0.2, 0.85)
        if form == 0:
            return _model(f"I({x} > {cut})", "binomial", self._others(2, 3))
        terms = [f"I({x} > {cut})"]
        if form == 1:
            low, high = self._cut(name, 0.2, 0.4), self._cut(name, 0.6, 0.8)
            terms = [f"I(({x} > {low}) & ({x} <= {high}))", f"I({x} > {high})"]
        return _model(*self._outcome(), [*terms, *self._others(1, 2)])

    def subgroups(self) -> Analysis:
        name = self._take(self._factors if self._rng.random() < 0.75 else self._numbers)
        values, (least, most) = self._values[name], SUBGROUP_SHARES
        if name in self._factors:
            wish = self._pick(self._levels(name, least, most))
        else:
            cut = self._cut(name, 0.6, 0.9)
            wish = self._pick([{"minimum": cut}] if np.mean(values >= cut) <= most else [])
        return _model(*self._outcome(), self._others(1, 3), subgroup={name: wish})

    def draw(self, kind: Callable[["_Draws"], Analysis]) -> Analysis:
        self._free = list(self._columns)
        return kind(self)


KINDS = {
    "main effects": _Draws.main_effects,
    "logs and squares": _Draws.logs_and_squares,
    "interactions": _Draws.interactions,
    "thresholds and bands": _Draws.thresholds_and_bands,
    "subgroups": _Draws.subgroups,
}


def _model(outcome: str, family: str, terms: list[str], **options: Any) -> Analysis:
    return Analysis(f"{outcome} ~ {' + '.join(terms) or 1}", family, robust=True, **options)


def _check_answerable(analysis: Analysis, frame: Any, schema: Schema) -> None:
    """Raise a ValueError unless samples of the table would nearly always give an estimate."""
    design = Design(analysis, schema)
    arrays = design.encode(frame)
    fit = design.linearise(arrays, np.ones(len(arrays.y)))
    if len(fit.terms) < len(arrays.terms):
        raise ValueError("a term has no estimate.")
    scores = fit.scores(arrays)
    if (np.linalg.qr(scores)[0] ** 2).sum(axis=1).max() > MOST_LEVERAGE:
        raise ValueError("an estimate rests on one row.")
    if analysis.family == "binomial" and np.bincount(arrays.y.astype(int)).min() < LEAST_ROWS:
        raise ValueError("the outcome is too rare.")


def battery(table: np.ndarray, schema: Schema, seed: int = 0) -> dict[str, list[Analysis]]:
    """Eight analyses of each kind, or fewer where the table's columns allow no more.

    They are chosen by looking at the rows, so they are not private.
    """
    if len(table) > MOST_ROWS:
        table = stream(seed, "battery").choice(table, MOST_ROWS, replace=False)
    frame, found, seen = to_frame(table, schema), {}, set()
    for name, kind in KINDS.items():
        draws, kept = _Draws(table, schema, stream(seed, "battery", name)), []
        for _ in range(EACH_KIND * TRIES):
            try:
                analysis = draws.draw(kind)
                if analysis.label not in seen:
                    seen.add(analysis.label)
                    _check_answerable(analysis, frame, schema)
                    kept.append(analysis)
            except (IndexError, ValueError):
                continue
            if len(kept) == EACH_KIND:
                break
        found[name] = kept
    return found

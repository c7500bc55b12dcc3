"""A stand-in beside one of its copies, column by column."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dipstick.experiment.scenario import Scenario, Table
from dipstick.render.numbers import significant
from dipstick.schemas.arrays import to_frame
from dipstick.schemas.schema import Field, Schema

MOST_BINS = 10


class Share(NamedTuple):
    """Of the rows, in one level or range."""

    label: str
    stand_in: float
    copy: float
    chance: float
    """Three standard errors of their difference, from drawing an original and then its copy."""

    @property
    def excess(self) -> float:
        """The difference, over the largest that could be chance or is too small to matter."""
        slight = max(min(self.stand_in, 1 - self.stand_in) / 4, 0.005)
        return abs(self.copy - self.stand_in) / max(self.chance, slight)

    @property
    def poor(self) -> bool:
        return self.excess > 1


class SideBySide(NamedTuple):
    name: str
    shares: list[Share]


def _written(value: float, field: Field) -> str:
    if field.numeric and not field.levels:
        return significant(value, 1 if value % 1 == 0 and abs(value) < 10 else 3).removesuffix(".0")
    typed = to_frame(np.array([[value]], dtype=float), Schema.model_validate({"fields": [field]}))
    return str(typed.iloc[0, 0]).removesuffix(" 00:00:00")


def _levels(field: Field, pair: list[np.ndarray]) -> dict[str, np.ndarray]:
    counts = np.array([np.bincount(v.astype(int), minlength=len(field.levels)) for v in pair])
    roots = np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))
    shown = np.sort(np.argsort(-abs(roots[0] - roots[1]), kind="stable")[:MOST_BINS])
    bins = {_written(code, field): counts[:, code] for code in shown}
    if len(field.levels) > MOST_BINS:
        bins["(other levels)"] = counts.sum(axis=1) - counts[:, shown].sum(axis=1)
    return bins


def _ranges(field: Field, pair: list[np.ndarray]) -> dict[str, np.ndarray]:
    if not len(pair[0]):
        return {"(present)": np.array(list(map(len, pair)))}
    # The stand-in's deciles give each of its point masses a range, and any skew a level picture.
    cuts = np.unique(np.quantile(pair[0], np.linspace(0, 1, MOST_BINS + 1), method="lower"))
    if np.mean(pair[0] == cuts[0]) < 1 / MOST_BINS and len(cuts) > 2:
        cuts = cuts[1:]
    cuts = cuts[:-1] if len(cuts) > 1 else cuts
    words = [_written(cut, field) for cut in cuts]
    labels = [f"≤ {words[0]}", *(f"({a}, {b}]" for a, b in pairwise(words)), f"> {words[-1]}"]
    counts = np.diff([values.searchsorted([-np.inf, *cuts, np.inf], "right") for values in pair])
    bins: dict[str, np.ndarray] = {}
    for label, count in zip(labels, counts.T, strict=True):
        bins[label] = bins.get(label, 0) + count
    return bins


def _column(field: Field, columns: list[np.ndarray]) -> SideBySide:
    pair = [np.sort(values[~np.isnan(values)]) for values in columns]
    rows, (low, high) = np.array(list(map(len, columns))), field.bounds
    missing = rows - list(map(len, pair))
    outside = np.array([np.sum((values < low) | (values > high)) for values in pair])
    bins = (_levels if field.levels else _ranges)(field, pair)
    bins |= {k: n for k, n in (("(missing)", missing), ("(out of bounds)", outside)) if n.any()}
    shares = np.array(list(bins.values())) / rows
    mean = shares.mean(axis=1)
    chance = 3 * np.sqrt(2 * mean * (1 - mean) / rows[1])
    return SideBySide(field.name, list(map(Share, bins, *shares.T, chance)))


def compare(scenario: Scenario, copy: np.ndarray) -> list[SideBySide]:
    assert isinstance(scenario.population, Table)
    columns = zip(scenario.schema.fields, scenario.population.array.T, copy.T, strict=True)
    person = scenario.schema.identifier
    return [_column(field, pair) for field, *pair in columns if field.name != person]

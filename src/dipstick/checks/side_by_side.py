"""A stand-in beside one of its copies, column by column."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dipstick.experiment.scenario import Scenario, Table
from dipstick.render.numbers import significant
from dipstick.schemas.arrays import to_frame
from dipstick.schemas.schema import Field, Schema

MOST_BINS = 10


@dataclass(frozen=True)
class SideBySide:
    """Each pair is the stand-in's and then the copy's."""

    name: str
    summaries: tuple[str, str]
    distance: float
    """Among values that are present: Kolmogorov-Smirnov's, or for levels the total variation."""
    shares: list[tuple[str, float, float]]
    """The share of rows in each level or range."""


def _written(value: float, field: Field) -> str:
    if field.numeric and not field.levels:
        return significant(value, 1 if value % 1 == 0 and abs(value) < 10 else 3).removesuffix(".0")
    typed = to_frame(
        np.array([[value]], dtype=float), Schema.model_validate({"fields": [field]})
    ).iloc[0, 0]
    return str(typed).removesuffix(" 00:00:00")


def _levels(field: Field, pair: list[np.ndarray]) -> tuple[list[str], float, dict[str, np.ndarray]]:
    counts = np.array([np.bincount(v.astype(int), minlength=len(field.levels)) for v in pair])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    gaps = np.abs(shares[0] - shares[1])
    summaries = [f"{s[gaps.argmax()]:.1%} {_written(gaps.argmax(), field)}" for s in shares]
    shown = np.sort(np.argsort(-counts.sum(axis=0), kind="stable")[:MOST_BINS])
    bins = {_written(code, field): counts[:, code] for code in shown}
    if len(field.levels) > MOST_BINS:
        bins["(other levels)"] = counts.sum(axis=1) - counts[:, shown].sum(axis=1)
    return summaries, gaps.sum() / 2, bins


def _numbers(
    field: Field, pair: list[np.ndarray]
) -> tuple[list[str], float, dict[str, np.ndarray]]:
    def summary(values: np.ndarray) -> str:
        ends = np.quantile(values, [0.5, 0, 1], method="lower")
        return "{} ({} to {})".format(*(_written(end, field) for end in ends))

    def at_most(points: np.ndarray) -> np.ndarray:
        return np.array([values.searchsorted(points, "right") for values in pair])

    cumulative = at_most(np.concatenate(pair)) / [[len(values)] for values in pair]
    # The stand-in's deciles give each of its point masses a range, and any skew a level picture.
    cuts = np.unique(np.quantile(pair[0], np.linspace(0, 1, MOST_BINS + 1), method="lower"))
    if np.mean(pair[0] == cuts[0]) < 1 / MOST_BINS and len(cuts) > 2:
        cuts = cuts[1:]
    cuts = cuts[:-1] if len(cuts) > 1 else cuts
    words = [_written(cut, field) for cut in cuts]
    labels = [f"≤ {words[0]}", *(f"({a}, {b}]" for a, b in pairwise(words)), f"> {words[-1]}"]
    counts = np.diff(at_most(np.array([-np.inf, *cuts, np.inf])))
    bins: dict[str, np.ndarray] = {}
    for label, count in zip(labels, counts.T, strict=True):
        bins[label] = bins.get(label, 0) + count
    return list(map(summary, pair)), np.abs(cumulative[0] - cumulative[1]).max(), bins


def _column(field: Field, columns: list[np.ndarray]) -> SideBySide:
    pair = [np.sort(values[~np.isnan(values)]) for values in columns]
    if all(map(len, pair)):
        summaries, distance, bins = (_levels if field.levels else _numbers)(field, pair)
    else:
        summaries = ["some values" if len(values) else "no values" for values in pair]
        distance, bins = np.nan, {"(present)": np.array(list(map(len, pair)))}
    rows = np.array(list(map(len, columns)))
    missing = rows - list(map(len, pair))
    if missing.any():
        bins["(missing)"] = missing
    low, high = field.bounds
    outside = [np.sum((values < low) | (values > high)) for values in pair]
    for what, counts in (("missing", missing), ("outside the bounds", outside)):
        for j in np.flatnonzero(counts):
            summaries[j] += f", {max(counts[j] / rows[j], 0.001):.1%} {what}"
    shares = [(label, *map(float, count / rows)) for label, count in bins.items()]
    return SideBySide(field.name, (summaries[0], summaries[1]), float(distance), shares)  # type: ignore[arg-type]


def compare(scenario: Scenario, copy: np.ndarray) -> list[SideBySide]:
    stand_in = scenario.population
    assert isinstance(stand_in, Table)
    return [
        _column(field, [stand_in.array[:, j], copy[:, j]])
        for j, field in enumerate(scenario.schema.fields)
    ]

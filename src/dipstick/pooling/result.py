"""A pooled analysis: from what each copy gave to the table, and what must be said beside it."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from numbers import Real
from pathlib import Path

import numpy as np
import pandas as pd

from dipstick.pooling import display
from dipstick.pooling.copies import some
from dipstick.pooling.joint import JointTest, find_terms, joint_test
from dipstick.pooling.rules import (
    USES_BETWEEN_VARIANCE,
    Floats,
    Interval,
    apply_rule,
    check_rule,
    summarise,
)


@dataclass(frozen=True)
class Settings:
    rule: str = "tp"
    level: float = 0.95
    n_original: float | None = None
    exponentiate: bool = False

    def check(self, names: Sequence[str]) -> None:
        """Refuse before any copy is fitted."""
        if not isinstance(self.level, Real):
            raise ValueError(f"The level must be a number, such as 0.95, not {self.level!r}.")
        check_rule(self.rule, self.level)
        _check_rows("the original", self.n_original)
        if self.rule in USES_BETWEEN_VARIANCE and len(names) < 2:
            raise ValueError(
                f"The rule {self.rule} needs at least two copies, to see how much they differ, but "
                f"there is only {names[0]}. Give every copy, or name a long file's copy column. "
                "The rule ts needs just one, but does not count privacy noise."
            )


@dataclass
class Analysis:
    """What one analysis gave on each copy. NaN marks a term that a copy cannot estimate."""

    names: list[str]
    terms: list[str]
    estimates: Floats  # copies × terms
    variances: Floats
    covariance: Floats | None = None  # the mean over copies
    rows: float | None = None  # k
    blocks: Mapping[str, list[int]] = field(default_factory=dict)
    facts: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    ratio_name: str = "exp(estimate)"


class Pooled:
    """The result of `pool`, `pool_means` or `combine`.

    `table` has one row for each term, and `warnings` lists what was noticed on the way. Only
    those functions make one: the constructor is not public.
    """

    def __init__(self, analysis: Analysis, settings: Settings) -> None:
        settings.check(analysis.names)
        _check_rows("a copy", analysis.rows)
        self._analysis, self._settings = analysis, settings
        self._size_ratio = _size_ratio(analysis.rows, settings.n_original)
        qbar, ubar, b = summarise(analysis.estimates, analysis.variances)
        interval = apply_rule(
            settings.rule,
            qbar,
            ubar,
            b,
            len(analysis.names),
            level=settings.level,
            size_ratio=self._size_ratio,
        )
        self.table = pd.DataFrame(
            {"term": analysis.terms, "estimate": qbar, "ubar": ubar, "b": b}
            | {
                name: getattr(interval, name)
                for name in ("variance", "std_error", "df", "lower", "upper", "p_value")
            }
        )
        self.table.loc[np.isnan(qbar + ubar), self.table.columns[1:]] = np.nan
        share = 1 - self._size_ratio * self.table["ubar"] / self.table["variance"]
        self._share = share.clip(0, 1).mask(interval.substituted | (settings.rule == "naive"))
        if settings.exponentiate:
            with np.errstate(over="ignore"):
                for name in ("estimate", "lower", "upper"):
                    self.table[name] = np.exp(self.table[name])
            self.table["std_error_scale"] = "log"
        self.warnings = analysis.warnings + _cautions(analysis, settings.rule, ubar, b, interval)
        for message in self.warnings:
            warnings.warn(message, stacklevel=3)

    def test(self, *terms: str) -> JointTest:
        """Test that these terms are all zero. A factor's name stands for all its contrasts."""
        analysis = self._analysis
        if analysis.covariance is None:
            raise ValueError("A joint test needs covariances, so it needs a model to be fitted.")
        known = {term: [j] for j, term in enumerate(analysis.terms)} | dict(analysis.blocks)
        if not terms or not all(isinstance(term, str) for term in terms):
            raise ValueError('Name the terms to test, as in test("g", "x:g") or test("g + x:g").')
        found = find_terms(terms, known)
        if unknown := [term for term, at in found.items() if not at]:
            listed = some(analysis.blocks or analysis.terms, 20)
            raise ValueError(f"There is no term {unknown[0]!r} to test. The model has {listed}.")
        at = list(dict.fromkeys(j for places in found.values() for j in places))
        if np.isnan(analysis.estimates[:, at]).any():
            raise ValueError(f"{some(terms)} cannot be tested: a copy cannot estimate all of it.")
        return joint_test(
            tuple(analysis.terms[j] for j in at),
            analysis.estimates[:, at],
            analysis.covariance[np.ix_(at, at)],
            self._settings.rule,
            self._size_ratio,
        )

    def plot(self, path: str | Path) -> None:
        """Save a forest plot, as PNG, PDF or SVG by the path's ending."""
        from dipstick.pooling.forest import save_forest

        save_forest(self._report(), Path(path))

    def _report(self, tests: Sequence[JointTest] = ()) -> display.Report:
        analysis, settings = self._analysis, self._settings
        with np.errstate(over="ignore"):
            per_copy = np.exp(analysis.estimates) if settings.exponentiate else analysis.estimates
        return display.Report(
            table=self.table,
            synthesis_share=self._share,
            per_copy=per_copy,
            rule=settings.rule,
            level=settings.level,
            rows=analysis.rows,
            n_original=settings.n_original,
            ratio_name=analysis.ratio_name if settings.exponentiate else None,
            facts=analysis.facts,
            warnings=self.warnings,
            tests=tests,
        )

    def __repr__(self) -> str:
        return display.as_text(self._report())

    def _repr_html_(self) -> str:
        return display.as_html(self._report())


def _check_rows(what: str, rows: float | None) -> None:
    if rows is not None and not (isinstance(rows, Real) and 1 <= float(rows) < inf):
        raise ValueError(f"The number of rows in {what} must be at least 1, but it is {rows!r}.")


def _size_ratio(rows: float | None, n_original: float | None) -> float:
    if n_original is None:
        return 1.0
    if rows is None:
        raise ValueError("With the original's size, give a copy's size too: n_copy, or --n-copy.")
    return rows / n_original


def _cautions(
    analysis: Analysis, rule: str, ubar: Floats, b: Floats, interval: Interval
) -> list[str]:
    terms = np.array(analysis.terms, dtype=object)
    found = []
    if interval.substituted.any():
        found.append(
            f"T_f is negative or zero for {some(terms[interval.substituted])}: the copies differ "
            "too little. Its place is taken by ū·k/n, with a normal interval (Reiter 2002), which "
            "counts no privacy noise. T_f needs many copies, from a posterior sampler."
        )
    if rule == "tf" and (unstable := interval.df < 1).any():
        found.append(
            f"T_f has less than 1 degree of freedom for {some(terms[unstable])}, so the interval "
            "says almost nothing. Use more copies, or larger ones."
        )
    if (certain := (ubar == 0) & ~(b > 0)).any():
        found.append(f"There is no variance at all in {some(terms[certain])}, so no real interval.")
    return found

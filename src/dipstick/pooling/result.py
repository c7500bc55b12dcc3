"""A pooled analysis: from what each copy gave to the table, and what must be said beside it."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf
from numbers import Real
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from dipstick.models.arrays import Flags
from dipstick.pooling import display
from dipstick.pooling.copies import some
from dipstick.pooling.derived.contrasts import Contrast, find_terms, read_contrasts
from dipstick.pooling.derived.predictions import marginal_effects, predictions
from dipstick.pooling.per_copy import PerCopy
from dipstick.pooling.regression import Fits
from dipstick.pooling.rules import (
    USES_BETWEEN_VARIANCE,
    Interval,
    JointTest,
    apply_rule,
    check_rule,
    joint_test,
    replicate_interval,
    replicate_test,
    summarise,
)

LEFT_EMPTY = (
    "Limits and p-values that the release does not support are left empty. To see them all the "
    'same, name a rule: --rule tp, or rule="tp" in Python.'
)


@dataclass(frozen=True)
class Settings:
    rule: str = "tp"
    level: float = 0.95
    n_original: float | None = None
    exponentiate: bool = False
    rule_named: bool = True
    """Whether the analyst chose the rule, and so asked for intervals even if unsupported."""

    def check(self, names: Sequence[str] | None) -> None:
        """Refuse before any copy is fitted. A weighted table has no `names` of copies."""
        if not isinstance(self.level, Real):
            raise ValueError(f"The level must be a number, such as 0.95, not {self.level!r}.")
        check_rule(self.rule, self.level)
        _check_rows("the original", self.n_original)
        if names and self.rule in USES_BETWEEN_VARIANCE and len(names) < 2:
            raise ValueError(
                f"The rule {self.rule} needs at least two copies, to see how much they differ, but "
                f"there is only {names[0]}. Give every copy, or name a long file's copy column. "
                "The rule ts needs just one, but does not count privacy noise."
            )


class Pooled:
    """The result of `pool`, or of any other function that pools.

    `table` has one row for each term, and `warnings` lists what was noticed on the way. For a
    release, `support` says whether the analysis was "declared", is served as a "general" one or is
    "unsupported"; for other copies it is None. What is unsupported has no limits or p-values,
    unless a rule was named. The constructor is not public.
    """

    def __init__(self, per_copy: PerCopy, settings: Settings, fits: Fits | None = None) -> None:
        settings.check(None if per_copy.spread else per_copy.names)
        _check_rows("a copy", per_copy.rows)
        self._per_copy, self._settings, self._fits = per_copy, settings, fits
        self._size_ratio = _size_ratio(per_copy.rows, settings.n_original)
        qbar, ubar, b = summarise(per_copy.estimates, per_copy.variances)
        if per_copy.spread:
            ubar, b = per_copy.spread.split(ubar, settings.level)
            interval = replicate_interval(qbar, ubar + b, per_copy.spread.df, settings.level)
        else:
            interval = apply_rule(
                settings.rule,
                qbar,
                ubar,
                b,
                len(per_copy.names),
                level=settings.level,
                size_ratio=self._size_ratio,
                design_df=per_copy.design_df,
            )
        self.table = pd.DataFrame(
            {"term": per_copy.terms, "estimate": qbar, "ubar": ubar, "b": b}
            | {
                name: getattr(interval, name)
                for name in ("variance", "std_error", "df", "lower", "upper", "p_value")
            }
        )
        self.table.loc[np.isnan(qbar + ubar), self.table.columns[1:]] = np.nan
        if per_copy.resampled:
            self.table["estimate"] = qbar
            if per_copy.spread:
                self.table[["ubar", "b"]] = np.nan
        share = 1 - self._size_ratio * self.table["ubar"] / self.table["variance"]
        self._share = share.clip(0, 1).mask(interval.substituted | (settings.rule == "naive"))
        if settings.exponentiate:
            with np.errstate(over="ignore"):
                for name in ("estimate", "lower", "upper"):
                    self.table[name] = np.exp(self.table[name])
            self.table["std_error_scale"] = "log"
        certain = (ubar == 0) & ~(b > 0) & ~np.isnan(qbar) & ~self._bound_limits()
        self.warnings = per_copy.warnings + _cautions(per_copy, settings.rule, certain, interval)
        self.support = per_copy.support_of()
        if self.support:
            self._mark_support()

    def _bound_limits(self) -> Flags:
        """Replace the limits of terms that lie between 0 and 1, and say which those are."""
        return np.zeros(len(self.table), dtype=bool)

    def _mark_support(self) -> None:
        reasons = list(self._per_copy.reasons)
        self.table["support"] = list(self._per_copy.supports)
        unsupported = self.table["support"] == "unsupported"
        if unsupported.any() and not self._settings.rule_named:
            self.table.loc[unsupported, ["lower", "upper", "p_value"]] = np.nan
            reasons.append(LEFT_EMPTY)
            self.warnings.append(LEFT_EMPTY)
        self.table["reason"] = np.where(unsupported, " ".join(reasons), "")

    def test(self, *terms: str) -> JointTest:
        """Test that these terms are all zero. A factor's name stands for all its contrasts."""
        per_copy = self._per_copy
        if per_copy.covariance is None:
            raise ValueError("A joint test needs covariances, so it needs a model to be fitted.")
        known = {term: [j] for j, term in enumerate(per_copy.terms)} | dict(per_copy.blocks)
        if not terms or not all(isinstance(term, str) for term in terms):
            raise ValueError('Name the terms to test, as in test("g", "x:g") or test("g + x:g").')
        found = find_terms(terms, known)
        if unknown := [term for term, at in found.items() if not at]:
            listed = some(per_copy.blocks or per_copy.terms, 20)
            raise ValueError(f"There is no term {unknown[0]!r} to test. The model has {listed}.")
        at = list(dict.fromkeys(j for places in found.values() for j in places))
        if np.isnan(per_copy.estimates + per_copy.variances)[:, at].any():
            raise ValueError(f"{some(terms)} cannot be tested: part of it has no estimate.")
        if per_copy.unknown_covariances()[np.ix_(at, at)].any():
            raise ValueError(f"{some(terms)} were estimated separately. Test each by itself.")
        return tested(per_copy, self._settings, at)

    def contrast(
        self, *contrasts: Contrast | Sequence[Contrast] | Mapping[str, Contrast]
    ) -> "Pooled":
        """Pool sums of multiples of the terms. They are exponentiated if the terms are.

        Each is a text such as "g[T.b] - g[T.c]", or a mapping of terms to their weights. A mapping
        of names to contrasts names them.
        """
        per_copy = self._per_copy
        names, weights = read_contrasts(contrasts, per_copy.terms)
        values = np.nan_to_num(per_copy.estimates) @ weights.T
        what = " of the ".join(filter(None, ("contrasts", per_copy.facts.get("Estimates"))))
        return self._derived(per_copy.derive(what, names, values, weights[None]), True)

    def predict(self, newdata: pd.DataFrame | Mapping[str, Any] | Sequence[Mapping]) -> "Pooled":
        """Pool the predicted mean, quantile or probabilities at each row of `newdata`.

        Cox's model has no baseline, so it predicts the log hazard, relative to all terms at zero.
        """
        fits = self._model("A prediction")
        return self._derived(predictions(self._per_copy, fits, newdata), fits.on_log_scale)

    def margins(self, *terms: str) -> "Pooled":
        """Pool the average marginal effects of these columns, or else of every predictor.

        A number's is the slope of the prediction. A factor's, or that of a column of 0 and 1, is
        the change from the reference level. Each is averaged over a copy's own rows.
        """
        fits = self._model("A marginal effect")
        return self._derived(marginal_effects(self._per_copy, fits, terms), fits.on_log_scale)

    def plot(self, path: str | Path) -> None:
        """Save a forest plot, as PNG, PDF or SVG by the path's ending."""
        from dipstick.pooling.forest import draw_forest, save_plot

        save_plot(draw_forest(self._report()), Path(path))

    def _model(self, purpose: str) -> Fits:
        if self._fits is None:
            raise ValueError(f"{purpose} needs the result of `pool` on copies and a formula.")
        return self._fits

    def _derived(self, per_copy: PerCopy, keeps_scale: bool) -> "Pooled":
        settings = replace(self._settings, exponentiate=self._settings.exponentiate and keeps_scale)
        result = Pooled(per_copy, settings)
        for message in result.warnings:
            if message not in self.warnings:
                warnings.warn(message, stacklevel=3)
        return result

    def _report(self, tests: Sequence[JointTest] = ()) -> display.Report:
        settings = self._settings
        return display.Report(
            table=self.table,
            synthesis_share=self._share,
            per_copy=self._per_copy,
            rule=display.REPLICATES if self._per_copy.spread else settings.rule,
            level=settings.level,
            n_original=settings.n_original,
            ratio_name=self._per_copy.ratio_name if settings.exponentiate else None,
            warnings=self.warnings,
            tests=tests,
        )

    def __repr__(self) -> str:
        return display.as_text(self._report())

    def _repr_html_(self) -> str:
        return display.as_html(self._report())


Result = TypeVar("Result", bound=Pooled)


def tested(per_copy: PerCopy, settings: Settings, at: Sequence[int]) -> JointTest:
    """That the terms in these places are all zero."""
    names, estimates = tuple(per_copy.terms[j] for j in at), per_copy.estimates[:, at]
    if spread := per_copy.spread:
        whole = spread.covariance(settings.level)[np.ix_(at, at)]
        test = replicate_test(names, estimates, whole, spread.df)
    else:
        assert per_copy.covariance is not None
        within = per_copy.covariance[np.ix_(at, at)]
        ratio = _size_ratio(per_copy.rows, settings.n_original)
        test = joint_test(names, estimates, within, settings.rule, ratio, per_copy.df_of(at))
    support = per_copy.support_of(at)
    withheld = support == "unsupported" and not settings.rule_named
    return replace(test, support=support, p_value=np.nan if withheld else test.p_value)


def announced(result: Result) -> Result:
    """Raise a result's warnings, at the line that called the function that returns it."""
    for message in result.warnings:
        warnings.warn(message, stacklevel=3)
    return result


def _check_rows(what: str, rows: float | None) -> None:
    if rows is not None and not (isinstance(rows, Real) and 1 <= float(rows) < inf):
        raise ValueError(f"The number of rows in {what} must be at least 1, but it is {rows!r}.")


def _size_ratio(rows: float | None, n_original: float | None) -> float:
    if n_original is None:
        return 1.0
    if rows is None:
        raise ValueError("With the original's size, give a copy's size too: n_copy, or --n-copy.")
    return rows / n_original


def _cautions(per_copy: PerCopy, rule: str, certain: Flags, interval: Interval) -> list[str]:
    terms = np.array(per_copy.terms, dtype=object)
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
    if certain.any():
        found.append(f"There is no variance at all in {some(terms[certain])}, so no real interval.")
    return found

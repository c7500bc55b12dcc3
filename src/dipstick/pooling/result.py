"""A pooled analysis: from what each copy gave to the table, and what must be said beside it."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import special

from dipstick.models.arrays import Flags
from dipstick.pooling import display
from dipstick.pooling.derived import (
    Contrast,
    Fits,
    contrasted,
    find_terms,
    marginal_effects,
    predictions,
)
from dipstick.pooling.per_copy import PerCopy
from dipstick.pooling.rules import Interval, JointTest, apply_rule, replicate_interval, summarise
from dipstick.render.text import some

LEFT_EMPTY = (
    "Limits and p-values that the release does not support are left empty. To see them all the "
    'same, name a rule: --rule tp, or rule="tp" in Python.'
)


class Pooled:
    """The result of `pool`, or of any other function that pools.

    `table` has one row for each term, and `warnings` lists what was noticed on the way. For a
    release, `support` says whether the analysis was "declared", is served as a "general" one or is
    "unsupported"; for other copies it is None. What is unsupported has no limits or p-values,
    unless a rule was named. The constructor is not public.
    """

    def __init__(self, per_copy: PerCopy, fits: Fits | None = None) -> None:
        self._per_copy, self._fits, settings = per_copy, fits, per_copy.settings
        settings.check(None if per_copy.spread else per_copy.names)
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
                size_ratio=per_copy.size_ratio,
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
        share = 1 - per_copy.size_ratio * self.table["ubar"] / self.table["variance"]
        self._share = share.clip(0, 1).mask(interval.substituted | (settings.rule == "naive"))
        if settings.exponentiate:
            with np.errstate(over="ignore"):
                for name in ("estimate", "lower", "upper"):
                    self.table[name] = np.exp(self.table[name])
            self.table["std_error_scale"] = "log"
        certain = (ubar == 0) & ~(b > 0) & ~np.isnan(qbar) & ~self._bound_limits()
        self.warnings = per_copy.warnings + _cautions(per_copy, certain, interval)
        self.support = per_copy.support_of()
        if self.support:
            self._mark_support()

    def _bound_limits(self) -> Flags:
        """Replace the limits of terms that lie between 0 and 1, and say which those are."""
        return np.zeros(len(self.table), dtype=bool)

    def _quantile(self) -> pd.Series:
        """Of each term's t distribution, at the upper limit."""
        return special.stdtrit(self.table["df"], (1 + self._per_copy.settings.level) / 2)

    def _mark_support(self) -> None:
        reasons = list(self._per_copy.reasons)
        self.table["support"] = list(self._per_copy.supports)
        unsupported = self.table["support"] == "unsupported"
        if unsupported.any() and not self._per_copy.settings.rule_named:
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
        return per_copy.test(at)

    def contrast(
        self, *contrasts: Contrast | Sequence[Contrast] | Mapping[str, Contrast]
    ) -> "Pooled":
        """Pool sums of multiples of the terms. They are exponentiated if the terms are.

        Each is a text such as "g[T.b] - g[T.c]", or a mapping of terms to their weights. A mapping
        of names to contrasts names them.
        """
        return self._derived(contrasted(self._per_copy, contrasts))

    def predict(self, newdata: pd.DataFrame | Mapping[str, Any] | Sequence[Mapping]) -> "Pooled":
        """Pool the predicted mean, quantile or probabilities at each row of `newdata`.

        Cox's model has no baseline, so it predicts the log hazard, relative to all terms at zero.
        """
        return self._derived(predictions(self._per_copy, self._model("A prediction"), newdata))

    def margins(self, *terms: str) -> "Pooled":
        """Pool the average marginal effects of these columns, or else of every predictor.

        A number's is the slope of the prediction. A factor's, or that of a column of 0 and 1, is
        the change from the reference level. Each is averaged over a copy's own rows.
        """
        fits = self._model("A marginal effect")
        return self._derived(marginal_effects(self._per_copy, fits, terms))

    def plot(self, path: str | Path) -> None:
        """Save a forest plot, as PNG, PDF or SVG by the path's ending."""
        from dipstick.pooling.plots import draw_forest, save_plot

        save_plot(draw_forest(self._report()), Path(path))

    def _model(self, purpose: str) -> Fits:
        if self._fits is None:
            raise ValueError(f"{purpose} needs the result of `pool` on copies and a formula.")
        return self._fits

    def _derived(self, per_copy: PerCopy) -> "Pooled":
        result = Pooled(per_copy)
        for message in result.warnings:
            if message not in self.warnings:
                warnings.warn(message, stacklevel=3)
        return result

    def _report(self, tests: Sequence[JointTest] = ()) -> display.Report:
        return display.Report(self.table, self._share, self._per_copy, self.warnings, tests)

    def __repr__(self) -> str:
        return display.as_text(self._report())

    def _repr_html_(self) -> str:
        return display.as_html(self._report())


Result = TypeVar("Result", bound=Pooled)


def announced(result: Result) -> Result:
    """Raise a result's warnings, at the line that called the function that returns it."""
    for message in result.warnings:
        warnings.warn(message, stacklevel=3)
    return result


def _cautions(per_copy: PerCopy, certain: Flags, interval: Interval) -> list[str]:
    terms = np.array(per_copy.terms, dtype=object)
    found = []
    if interval.substituted.any():
        found.append(
            f"T_f is negative or zero for {some(terms[interval.substituted])}: the copies differ "
            "too little. Its place is taken by ū·k/n, with a normal interval (Reiter 2002), which "
            "counts no privacy noise. T_f needs many copies, from a posterior sampler."
        )
    if per_copy.settings.rule == "tf" and (unstable := interval.df < 1).any():
        found.append(
            f"T_f has less than 1 degree of freedom for {some(terms[unstable])}, so the interval "
            "says almost nothing. Use more copies, or larger ones."
        )
    if certain.any():
        found.append(f"There is no variance at all in {some(terms[certain])}, so no real interval.")
    return found

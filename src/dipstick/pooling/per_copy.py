"""What an analysis gave on each copy, and the settings by which that is to be pooled."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import issparse

from dipstick.models.arrays import Flags, Floats
from dipstick.models.sampling import Spread
from dipstick.pooling.rules import (
    USES_BETWEEN_VARIANCE,
    JointTest,
    check_rule,
    joint_test,
    replicate_test,
)
from dipstick.render.text import some

SUPPORT = ("declared", "general", "unsupported")  # from the strongest to the weakest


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


def _check_rows(what: str, rows: float | None) -> None:
    if rows is not None and not (isinstance(rows, Real) and 1 <= float(rows) < inf):
        raise ValueError(f"The number of rows in {what} must be at least 1, but it is {rows!r}.")


class Keyed(NamedTuple):
    """One copy's estimates. Another copy may have other keys."""

    keys: Sequence[Any]
    estimates: Floats
    covariance: Any  # dense or sparse
    spread: Spread | None = None

    def at(self, keys: Sequence[Hashable], absent: float) -> Self:
        """For these keys. One that the copy lacks has the estimate `absent`, and no variance."""
        place = {key: j for j, key in enumerate(self.keys)}
        at = [place.get(key, -1) for key in keys]
        spread = self.spread and Spread(np.pad(self.spread.deviations, [(0, 0), (0, 1)])[:, at])
        dense = self.covariance.toarray() if issparse(self.covariance) else self.covariance
        covariance = np.pad(dense, (0, 1))[np.ix_(at, at)]
        return type(self)(keys, np.append(self.estimates, absent)[at], covariance, spread)


@dataclass
class PerCopy:
    """Each copy's estimates and variances. NaN marks a term that a copy cannot estimate."""

    names: list[str]
    terms: list[str]
    estimates: Floats  # copies × terms
    variances: Floats
    covariance: Floats | None = None  # the mean over copies; NaN where it is not known
    rows: float | None = None  # k
    design_df: Floats | float = inf  # of a survey's design: one number, or one for each term
    blocks: Mapping[str, list[int]] = field(default_factory=dict)
    facts: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    ratio_name: str = "exp(estimate)"
    effects: bool = True  # whether zero means "no effect", as it does not for a group's mean
    thresholds: Sequence[str] = ()
    supports: Sequence[str] = ()  # how a release supports each term; empty for other copies
    reasons: Sequence[str] = ()  # why some are unsupported
    spread: Spread | None = None  # of a weighted table, which stands here as the only copy
    resampled: bool = False  # then a variance may be NaN, and a weighted table has no ū
    settings: Settings = field(default_factory=Settings)

    @property
    def size_ratio(self) -> float:
        """k/n, a copy's size over the original's."""
        _check_rows("a copy", self.rows)
        if self.settings.n_original is None:
            return 1.0
        if self.rows is None:
            raise ValueError("With the original's size, give a copy's too: n_copy, or --n-copy.")
        return self.rows / self.settings.n_original

    @classmethod
    def gathered(
        cls, found: Mapping[str, Keyed], terms: Mapping[Any, str], absent: float = np.nan
    ) -> Self:
        """From each copy's estimates, and the name of each key that is wanted."""
        estimates, variances, covariance = [], [], np.zeros(())
        for own in (one.at(list(terms), absent) for one in found.values()):
            estimates.append(own.estimates)
            variances.append(own.covariance.diagonal().clip(0))
            covariance = covariance + own.covariance / len(found)
        numbers = np.array(estimates), np.array(variances), covariance
        return cls(list(found), list(terms.values()), *numbers, effects=False, spread=own.spread)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Analyses of the same copies in one table. How they vary together is not known."""
        if len(parts) == 1:
            return parts[0]
        owner = np.repeat(range(len(parts)), [len(part.terms) for part in parts])
        blocks = block_diag(*(part.covariance for part in parts))
        facts = {
            key: "; ".join(dict.fromkeys(p.facts[key] for p in parts if key in p.facts))
            for part in parts
            for key in part.facts
        }
        deviations = [part.spread.deviations for part in parts if part.spread]
        return replace(
            parts[0],
            spread=Spread(np.hstack(deviations)) if deviations else None,
            terms=[term for part in parts for term in part.terms],
            estimates=np.hstack([part.estimates for part in parts]),
            variances=np.hstack([part.variances for part in parts]),
            covariance=np.where(owner[:, None] == owner, blocks, np.nan),
            design_df=np.hstack([np.broadcast_to(p.design_df, len(p.terms)) for p in parts]),
            facts=facts,
            warnings=list(dict.fromkeys(text for part in parts for text in part.warnings)),
            supports=[kind for part in parts for kind in part.supports],
            reasons=list(dict.fromkeys(text for part in parts for text in part.reasons)),
        )

    def support_of(self, chosen: Any = slice(None)) -> str | None:
        """A release's weakest support for these terms."""
        if not self.supports:
            return None
        return str(max(set(np.array(self.supports)[chosen]) or self.supports, key=SUPPORT.index))

    def unknown_covariances(self) -> Flags:
        """Terms × terms: the pairs that are both estimated, but not together."""
        estimated = ~np.isnan(self.estimates).any(axis=0)
        unknown = np.outer(estimated, estimated) & ~np.eye(len(self.terms), dtype=bool)
        return unknown if self.covariance is None else unknown & np.isnan(self.covariance)

    def df_of(self, chosen: Any) -> float:
        """The design's degrees of freedom for these terms together."""
        return float(np.broadcast_to(self.design_df, len(self.terms))[chosen].min(initial=inf))

    def warn_of(self, chosen: Any, message: str) -> None:
        """If any terms are `chosen`, add the message with their names in its braces."""
        if chosen.any():
            self.warnings.append(message.format(some(np.array(self.terms)[chosen])))

    def test(self, at: Sequence[int]) -> JointTest:
        """That the terms in these places are all zero."""
        names, estimates = tuple(self.terms[j] for j in at), self.estimates[:, at]
        if self.spread:
            whole = self.spread.covariance(self.settings.level)[np.ix_(at, at)]
            test = replicate_test(names, estimates, whole, self.spread.df)
        else:
            assert self.covariance is not None
            within, rule = self.covariance[np.ix_(at, at)], self.settings.rule
            test = joint_test(names, estimates, within, rule, self.size_ratio, self.df_of(at))
        support = self.support_of(at)
        withheld = support == "unsupported" and not self.settings.rule_named
        return replace(test, support=support, p_value=np.nan if withheld else test.p_value)

    def derive(
        self,
        what: str,
        terms: Sequence[str],
        values: Floats,
        gradients: Floats,
        covariances: Floats | None = None,
    ) -> Self:
        """Functions of each copy's estimates, with their variances by the delta method.

        `values` are copies × functions, computed with zero for an estimate that is NaN; whatever
        depends on such an estimate becomes NaN. `gradients` are copies × functions × terms. Where
        all copies have one gradient, their mean covariance gives the same ū as their own would.
        """
        depends = gradients != 0
        lost = (depends & np.isnan(self.estimates)[:, None]).any(axis=2)
        unsure = (depends & np.isnan(self.estimates + self.variances)[:, None]).any(axis=2)
        used, unknown = depends.any(axis=0), self.unknown_covariances()
        apart = (
            used @ (unknown @ used.T.astype(float)) > 0 if unknown.any() else np.array([[False]])
        )
        if apart.diagonal().any():
            raise ValueError(
                "Adding these terms up needs their covariances, which they lack because they were "
                "estimated separately. Compute the contrast in each copy, or give `pool` the data "
                'and one model of them, such as "I(after - before) ~ 1".'
            )
        within = self.covariance if covariances is None else covariances
        if within is None:
            within = np.diag(self.variances.mean(axis=0))
        derived = gradients @ np.nan_to_num(within) @ gradients.transpose(0, 2, 1)
        covariance = np.where(apart, np.nan, derived.mean(axis=0))
        model = {key: text for key, text in self.facts.items() if key in ("Name", "Model")}
        return replace(
            self,
            terms=list(terms),
            estimates=np.where(lost, np.nan, values),
            variances=np.where(unsure, np.nan, np.diagonal(derived, axis1=1, axis2=2).clip(0)),
            covariance=None if self.covariance is None else covariance,
            design_df=np.array([self.df_of(row) for row in used]),
            supports=[kind for row in used if (kind := self.support_of(row))],
            spread=self.spread and self.spread.through(gradients[0]),
            blocks={},
            facts={**model, "Estimates": what} | self.facts | {"Estimates": what},
            effects=True,
            thresholds=(),
        )

"""Run the experiment on a stand-in table, and gather its measures and cautions."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dipstick.checks.decision import Candidate
from dipstick.checks.side_by_side import SideBySide, compare
from dipstick.experiment import measures
from dipstick.experiment.copies import WEIGHTED, Gap, Outcome, Place, draw_original, synthesize
from dipstick.experiment.cores import on_all_cores
from dipstick.experiment.estimator import Estimate, Estimator
from dipstick.experiment.replications import (
    BY_WEIGHTS,
    combine_copies,
    estimate_copies,
    score,
    with_intervals,
)
from dipstick.experiment.scenario import Scenario, kind_of
from dipstick.formulas.analysis import describe_subgroup
from dipstick.privacy.budget import Budget
from dipstick.privacy.noise import Noise
from dipstick.releases import Released, support
from dipstick.releases.manifest import parse_manifest
from dipstick.releases.package import describe
from dipstick.releases.synthesis import synthesise
from dipstick.seeds import stream
from dipstick.synthesizers.outside import Outside

BATCH_ROWS = 50_000
"""A worker takes about this many rows of originals at a time, however many workers there are."""
LARGEST_BATCH = 5
USUAL_COPIES = 5
_MEASURES = {  # a column, the measure that `score` calls it, and its divisor
    "bias": ("bias", 1),
    "coverage": ("coverage_pct", 100),
    "width": ("interval_width", 1),
    "unbiased_coverage": ("bias_eliminated_coverage_pct", 100),
}
_NO_DESIGN = {"df_obs": np.inf, "df": np.inf}
_KEPT = ["replication", "estimand", "truth", "q_obs", "u_obs", "qbar", "ubar", "b", "status"]
_KEPT += ["reason", *_NO_DESIGN]
_BATTERY = "kind terms rehearsals coverage coverage_mcse width_ratio failed"

Track = Callable[[Iterable[Any], int], Iterable[Any]]
"""Passes so many items through, and may show progress."""


class Rehearsed(NamedTuple):
    """What some rehearsals of one candidate gave."""

    replications: pd.DataFrame
    warnings: list[str]
    columns: list[SideBySide]
    """The stand-in beside the first copy, if these are the first rehearsals and they made one."""


@dataclass(frozen=True)
class Rehearsal:
    """Candidates that are all tried on the same originals."""

    scenario: Scenario
    estimator: Estimator
    methods: dict[str, Released | Outside]
    candidates: Sequence[Candidate]
    delta: float
    rows: int
    seed: int
    rule: str | None = None
    """Scores the copies of every method. Without it, a weighted table is scored in their place."""
    with_battery: Estimator | None = None
    battery_rehearsals: int = 0
    """The first so many use `with_battery`, for one m of each method and ε."""

    def rule_of(self, method: str) -> str:
        return self.rule or (BY_WEIGHTS if self.methods[method].weighs else "tp")

    def _tried_as(self, candidate: Candidate) -> Candidate:
        """A weighted table is the same for any number of copies, so it is rehearsed once."""
        if self.rule_of(candidate.method) == BY_WEIGHTS:
            return candidate._replace(m=USUAL_COPIES)
        return candidate

    def _has_battery(self, candidate: Candidate) -> bool:
        alike = (c.m for c in map(self._tried_as, self.candidates) if c[:2] == candidate[:2])
        return candidate.m == min(alike, key=lambda m: abs(m - USUAL_COPIES))

    def run(self, rehearsals: int, track: Track) -> dict[Candidate, Rehearsed]:
        size = max(1, min(BATCH_ROWS // self.rows, LARGEST_BATCH, rehearsals // 8))
        starts = {*range(0, rehearsals, size), min(self.battery_rehearsals, rehearsals), rehearsals}
        batches = [range(*ends) for ends in pairwise(sorted(starts))]
        functions = [m.function for m in self.methods.values() if isinstance(m, Outside)]
        done = list(track(on_all_cores(self._batch, batches, functions), len(batches)))
        return {
            candidate: Rehearsed(
                pd.concat([part.replications for part in parts], ignore_index=True),
                list(dict.fromkeys(warning for part in parts for warning in part.warnings)),
                parts[0].columns,
            )
            for candidate, *parts in zip(self.candidates, *done, strict=True)
        }

    def _batch(self, numbers: range) -> list[Rehearsed]:
        fullest = (numbers[0] < self.battery_rehearsals and self.with_battery) or self.estimator
        originals = [draw_original(self.scenario, self.rows, self.seed, n) for n in numbers]
        observed = list(map(fullest.estimate, originals))
        tried = {}
        for candidate in dict.fromkeys(map(self._tried_as, self.candidates)):
            estimator = fullest if self._has_battery(candidate) else self.estimator
            tried[candidate] = self._try(candidate, estimator, numbers, originals, observed)
        return [tried[self._tried_as(candidate)] for candidate in self.candidates]

    def _try(
        self,
        candidate: Candidate,
        estimator: Estimator,
        numbers: range,
        originals: list[np.ndarray],
        observed: list[dict[str, Estimate]],
    ) -> Rehearsed:
        method, columns = self.methods[candidate.method], list[SideBySide]()
        weighted, first = self.rule_of(candidate.method) == BY_WEIGHTS, numbers[0] == 0
        # A function's draws do not depend on what it is called, which may be a path.
        name = candidate.method if isinstance(method, Released) else method.name

        def streams(position: int, *_: object) -> np.random.Generator:
            return stream(self.seed, name, candidate.epsilon, candidate.m, numbers[position])

        def tables() -> Iterator[tuple[Place, Outcome]]:
            domain, total = self.scenario.domain, Budget(candidate.epsilon, self.delta)
            plans = [method.plan(domain, self.rows, total, candidate.m)]
            m = int(first) if weighted else candidate.m  # one is set beside the stand-in
            for place, table in synthesize(method, domain, originals, plans, m, streams, weighted):
                if isinstance(table, Gap) and table.status == "skipped":
                    raise ValueError(table.reason)  # as `release` would
                if first and not columns and isinstance(table, np.ndarray):
                    columns.extend(compare(self.scenario, table))
                if weighted == (place.copy == WEIGHTED):
                    yield place._replace(copy=max(place.copy, 0)), table

        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("default")
            warnings.simplefilter("ignore", DeprecationWarning)
            fits = estimate_copies(estimator, observed, tables(), [candidate.epsilon], numbers)
        said = [str(warning.message) for warning in caught]
        combined = combine_copies(fits, 1 if weighted else candidate.m)
        return Rehearsed(combined.reindex(columns=_KEPT).fillna(_NO_DESIGN), said, columns)

    def tabulate(self, found: Mapping[Candidate, Rehearsed]) -> pd.DataFrame:
        """One row for each candidate, analysis and term, without the battery's."""
        rows = []
        for candidate, findings in found.items():
            cells, rule = findings.replications.groupby("estimand"), self.rule_of(candidate.method)
            for name, analysis, term, role in self.estimator.estimands.values():
                about = {"analysis": analysis.label, "family": analysis.family, "term": term}
                about["subgroup"] = describe_subgroup(analysis.subgroup or {})
                scoring = {"declared": role == "declared", "rule": rule}
                measured = _measure(cells.get_group(name), rule, candidate.m)
                rows.append(candidate._asdict() | about | scoring | measured)
        return pd.DataFrame(rows)

    def battery(self, found: Mapping[Candidate, Rehearsed]) -> pd.DataFrame:
        """One row for each candidate that had it and each kind of analysis, and one for all."""
        estimands = self.with_battery.estimands.values() if self.with_battery else ()
        kinds = {e.name: kind_of(e.analysis.label) for e in estimands if e.role == "battery"}
        rows = []
        for candidate, findings in found.items():
            terms = findings.replications[findings.replications.estimand.isin(kinds)]
            if len(terms):
                terms = with_intervals(terms, self.rule_of(candidate.method), candidate.m)
                by_kind = terms.groupby(terms.estimand.map(kinds), sort=False)
                for kind, some in [("all", terms), *by_kind]:
                    rows.append((*candidate, kind, *_pooled_measures(some)))
        return pd.DataFrame(rows, columns=[*Candidate._fields, *_BATTERY.split()])

    def cautions(self, candidate: Candidate) -> list[str]:
        """What `pool` would tell the analysts of one such release."""
        if not isinstance(method := self.methods[candidate.method], Released):
            return []
        original = draw_original(self.scenario, self.rows, self.seed, 0)
        analyses = dict.fromkeys(e.analysis for e in self.estimator.estimands.values())
        fields = zip(self.scenario.schema.fields, original.T, strict=True)
        complete = {field.name for field, values in fields if not pd.isna(values).any()}.issuperset
        request = method.request(Budget(candidate.epsilon, self.delta), candidate.m)
        try:
            contents, _ = synthesise(original, request, Noise(stream(self.seed, "cautions")))
        except ValueError:  # which the rehearsals have counted
            return []
        manifest = parse_manifest(describe(contents, seeded=False), "The manifest")
        release = manifest, complete, self.rule_of(candidate.method) == BY_WEIGHTS
        said = ((a.label, text) for a in analyses for text in support.judge(a, *release).warnings)
        return list(_grouped(said, len(analyses)))


def _pooled_measures(terms: pd.DataFrame) -> tuple[float, ...]:
    """One rehearsal's terms are correlated, so the error comes from the rehearsals' means."""
    ok = terms[terms.status == "ok"]
    coverage = measures.mean(ok.groupby("replication").covered.mean())
    counts = terms.estimand.nunique(), terms.replication.nunique()
    return *counts, *coverage, ok.width_ratio.median(), 1 - len(ok) / len(terms)


def _measure(cell: pd.DataFrame, rule: str, m: int) -> dict[str, object]:
    truth = cell.truth.iloc[0]
    ok, reasons = cell[cell.status == "ok"], cell.reason[cell.status != "ok"]
    own = cell[cell.q_obs.notna()]
    own = own.assign(qbar=own.q_obs, ubar=own.u_obs, b=0.0, df=own.df_obs)
    row: dict[str, object] = {"truth": truth}
    for prefix, scores, columns in (
        ("", score(ok, truth, m, [rule]), _MEASURES),
        ("original_", score(own, truth, 1, ["naive"]), ["coverage", "width"]),
    ):
        found = {name: measure for _, name, measure in scores}
        for column in columns:
            name, divisor = _MEASURES[column]
            row[prefix + column] = found[name].value / divisor
            row[f"{prefix}{column}_mcse"] = found[name].mcse / divisor
    commonest = reasons.mode().iloc[0] if len(reasons) else ""
    return row | {"fitted": len(ok), "failed": len(reasons), "reason": commonest}


def _grouped(pairs: Iterable[tuple[str, str]], analyses: int) -> Iterator[str]:
    """Each message once, after the analyses that it is about."""
    about: dict[str, list[str]] = {}
    for label, message in dict.fromkeys(pairs):
        about.setdefault(message, []).append(label)
    for message, labels in about.items():
        subject = "Every analysis" if len(labels) == analyses > 1 else "; ".join(labels)
        yield f"{subject}: {message}"


def failures(terms: pd.DataFrame) -> Iterator[str]:
    """For each analysis under one candidate, the cause that lost most rehearsals."""
    worst = terms.loc[terms.groupby("analysis", sort=False).failed.idxmax()].query("failed > 0")
    lost = worst[["analysis", "failed", "fitted", "reason"]].to_numpy()
    said = (
        (label, f"{failed:,} of {failed + fitted:,} rehearsals failed ({reason.rstrip('.')}).")
        for label, failed, fitted, reason in lost
    )
    return _grouped(said, terms.analysis.nunique())

"""Run the experiment on a stand-in table, and gather its measures and cautions."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dipstick.checks.side_by_side import SideBySide, compare
from dipstick.checks.verdicts import Candidate, named
from dipstick.experiment.copies import Gap, Place, draw_original, synthesize
from dipstick.experiment.cores import on_all_cores
from dipstick.experiment.estimator import Estimate, Estimator
from dipstick.experiment.replications import combine_copies, estimate_copies, score
from dipstick.experiment.scenario import Scenario
from dipstick.privacy.budget import Budget
from dipstick.privacy.noise import Noise
from dipstick.releases import Released, support
from dipstick.releases.package import manifest_of
from dipstick.releases.synthesis import synthesise
from dipstick.seeds import stream
from dipstick.synthesizers.outside import Outside

BATCH_ROWS = 50_000
"""A worker takes about this many rows of originals at a time, however many workers there are."""
LARGEST_BATCH = 5
MOST_WARNINGS = 10
_MEASURES = {  # a column, the measure that `score` calls it, and its divisor
    "bias": ("bias", 1),
    "coverage": ("coverage_pct", 100),
    "width": ("interval_width", 1),
    "unbiased_coverage": ("bias_eliminated_coverage_pct", 100),
}
_KEPT = ["estimand", "q_obs", "u_obs", "df_obs", "qbar", "ubar", "b", "df", "status", "reason"]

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

    def run(self, rehearsals: int, track: Track) -> dict[Candidate, Rehearsed]:
        size = max(1, min(BATCH_ROWS // self.rows, LARGEST_BATCH, rehearsals // 8))
        batches = [range(rehearsals)[first : first + size] for first in range(0, rehearsals, size)]
        functions = [m.function for m in self.methods.values() if isinstance(m, Outside)]
        done = list(track(on_all_cores(self._batch, batches, functions), len(batches)))
        return {
            candidate: Rehearsed(
                pd.concat([part.replications for part in parts]),
                list(dict.fromkeys(warning for part in parts for warning in part.warnings)),
                parts[0].columns,
            )
            for candidate, *parts in zip(self.candidates, *done, strict=True)
        }

    def _batch(self, numbers: range) -> list[Rehearsed]:
        originals = [draw_original(self.scenario, self.rows, self.seed, n) for n in numbers]
        observed = list(map(self.estimator.estimate, originals))
        return [self._try(candidate, numbers, originals, observed) for candidate in self.candidates]

    def _try(
        self,
        candidate: Candidate,
        numbers: range,
        originals: list[np.ndarray],
        observed: list[dict[str, Estimate]],
    ) -> Rehearsed:
        method, columns = self.methods[candidate.method], list[SideBySide]()
        # A function's draws do not depend on what it is called, which may be a path.
        name = candidate.method if isinstance(method, Released) else method.name

        def streams(position: int, *_: object) -> np.random.Generator:
            return stream(self.seed, name, candidate.epsilon, candidate.m, numbers[position])

        def copies() -> Iterator[tuple[Place, np.ndarray | Gap]]:
            domain, total = self.scenario.domain, Budget(candidate.epsilon, self.delta)
            plans = [method.plan(domain, self.rows, total, candidate.m)]
            for place, copy in synthesize(method, domain, originals, plans, candidate.m, streams):
                if isinstance(copy, Gap) and copy.status == "skipped":
                    raise ValueError(copy.reason)  # as `release` would
                if numbers[0] == 0 and not columns and not isinstance(copy, Gap):
                    columns.extend(compare(self.scenario, copy))
                yield place, copy

        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("default")
            warnings.simplefilter("ignore", DeprecationWarning)
            fits = estimate_copies(self.estimator, observed, copies(), [candidate.epsilon], numbers)
        said = [str(warning.message) for warning in caught]
        return Rehearsed(combine_copies(fits, candidate.m).filter(_KEPT), said, columns)

    def tabulate(self, found: Mapping[Candidate, Rehearsed]) -> pd.DataFrame:
        """One row for each candidate, analysis and term."""
        rows = []
        for candidate, findings in found.items():
            for name, cell in findings.replications.groupby("estimand", sort=False):
                _, analysis, term, declared = self.estimator.estimands[name]
                about = {"analysis": analysis.label, "family": analysis.family, "term": term}
                measured = _measure(cell, self.estimator.truth[name], candidate.m)
                rows.append(candidate._asdict() | about | {"declared": declared} | measured)
        return pd.DataFrame(rows)

    def cautions(self, decided: Candidate) -> Iterator[str]:
        """What `pool` would tell analysts of each method's decided, or else largest, release."""
        original = draw_original(self.scenario, self.rows, self.seed, 0)
        analyses = dict.fromkeys(e.analysis for e in self.estimator.estimands.values())
        fields = zip(self.scenario.schema.fields, original.T, strict=True)
        complete = {field.name for field, values in fields if not pd.isna(values).any()}.issuperset
        for candidate in {c.method: c for c in [*sorted(self.candidates), decided]}.values():
            method = self.methods[candidate.method]
            if not isinstance(method, Released):
                continue
            request = method.request(Budget(candidate.epsilon, self.delta), candidate.m)
            try:
                contents, _ = synthesise(original, request, Noise(stream(self.seed, "cautions")))
            except ValueError:  # which the rehearsals have counted
                continue
            manifest = manifest_of(contents)
            said = (
                (a.label, warning)
                for a in analyses
                for warning in support.judge(a, manifest, complete).warnings
            )
            yield from _grouped(said, named(candidate), len(analyses))


def _measure(cell: pd.DataFrame, truth: float, m: int) -> dict[str, object]:
    ok, reasons = cell[cell.status == "ok"], cell.reason[cell.status != "ok"]
    own = cell[cell.q_obs.notna()]
    own = own.assign(qbar=own.q_obs, ubar=own.u_obs, b=0.0, df=own.get("df_obs", np.inf))
    row: dict[str, object] = {"truth": truth}
    for prefix, scores, columns in (
        ("", score(ok, truth, m, ["tp"]), _MEASURES),
        ("original_", score(own, truth, 1, ["naive"]), ["coverage", "width"]),
    ):
        found = {name: measure for _, name, measure in scores}
        for column in columns:
            name, divisor = _MEASURES[column]
            row[prefix + column] = found[name].value / divisor
            row[f"{prefix}{column}_mcse"] = found[name].mcse / divisor
    commonest = reasons.mode().iloc[0] if len(reasons) else ""
    return row | {"fitted": len(ok), "failed": len(reasons), "reason": commonest}


def _grouped(pairs: Iterable[tuple[str, str]], by: str, analyses: int) -> Iterator[str]:
    """Each message once, after the analyses that it is about."""
    about: dict[str, list[str]] = {}
    for label, message in dict.fromkeys(pairs):
        about.setdefault(message, []).append(label)
    for message, labels in about.items():
        subject = "Every analysis" if len(labels) == analyses > 1 else "; ".join(labels)
        yield f"{subject}, by {by}: {message}"


def failures(table: pd.DataFrame) -> Iterator[str]:
    """For each method and analysis, the cause that lost most rehearsals."""
    for method, terms in table[table.failed > 0].groupby("method", sort=False):
        worst = terms.loc[terms.groupby("analysis", sort=False).failed.idxmax()]
        said = (
            (label, f"{failed:,} of {failed + fitted:,} rehearsals failed ({reason.rstrip('.')}).")
            for label, failed, fitted, reason in worst[
                ["analysis", "failed", "fitted", "reason"]
            ].to_numpy()
        )
        yield from _grouped(said, str(method), table.analysis.nunique())


def warned_of(found: Mapping[Candidate, Rehearsed]) -> list[str]:
    said = (
        f"{c.method}: {warning}" for c, findings in found.items() for warning in findings.warnings
    )
    return list(dict.fromkeys(said))[:MOST_WARNINGS]

"""What a steward should know of a rehearsal, beside its verdicts."""

from collections.abc import Iterable, Iterator, Mapping

import pandas as pd

from dipstick.checks.decision import named
from dipstick.checks.rehearsal import Candidate, Rehearsal, Rehearsed
from dipstick.experiment.copies import draw_original
from dipstick.experiment.released import Released
from dipstick.privacy.budget import Budget
from dipstick.privacy.noise import Noise
from dipstick.releases.package import manifest_of
from dipstick.releases.synthesis import synthesise
from dipstick.seeds import stream

MOST_WARNINGS = 10


def _grouped(pairs: Iterable[tuple[str, str]], by: str, analyses: int) -> Iterator[str]:
    """Each message once, after the analyses that it is about."""
    about: dict[str, list[str]] = {}
    for label, message in dict.fromkeys(pairs):
        about.setdefault(message, []).append(label)
    for message, labels in about.items():
        subject = "Every analysis" if len(labels) == analyses > 1 else "; ".join(labels)
        yield f"{subject}, by {by}: {message}"


def of_releases(rehearsal: Rehearsal, decided: Candidate) -> Iterator[str]:
    """What `pool` would tell analysts of each method's release: the decided or the largest one."""
    original = draw_original(rehearsal.scenario, rehearsal.rows, rehearsal.seed, 0)
    analyses = dict.fromkeys(e.analysis for e in rehearsal.estimator.estimands.values())
    fields = zip(rehearsal.scenario.schema.fields, original.T, strict=True)
    complete = {field.name for field, values in fields if not pd.isna(values).any()}.issuperset
    for candidate in {c.method: c for c in [*sorted(rehearsal.candidates), decided]}.values():
        method = rehearsal.methods[candidate.method]
        if not isinstance(method, Released):
            continue
        request = method.request(Budget(candidate.epsilon, rehearsal.delta), candidate.m)
        try:
            contents, _ = synthesise(original, request, Noise(stream(rehearsal.seed, "cautions")))
        except ValueError:  # which the rehearsals have counted
            continue
        manifest = manifest_of(contents)
        said = (
            (a.label, warning)
            for a in analyses
            for warning in manifest.support(a, complete).warnings
        )
        yield from _grouped(said, named(candidate), len(analyses))


def of_failures(table: pd.DataFrame) -> Iterator[str]:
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


def of_warnings(found: Mapping[Candidate, Rehearsed]) -> list[str]:
    said = (
        f"{c.method}: {warning}" for c, findings in found.items() for warning in findings.warnings
    )
    return list(dict.fromkeys(said))[:MOST_WARNINGS]

"""Whether a release supports an analysis, and what its analyst should be told."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from dipstick.formulas.analysis import Analysis
from dipstick.formulas.design import design_for
from dipstick.releases.details import Declared, Details
from dipstick.releases.form import Form, family_of
from dipstick.releases.keeps import listed
from dipstick.releases.spans import Levels

Kind = Literal["declared", "general", "unsupported"]
Complete = Callable[[Sequence[str]], bool]
"""Whether these columns have no missing values."""

SEEDED = "This release was made with a seed: it is not private, and not for publication."
MOSTLY_NOISE = (
    "This release is mostly noise: its budget was too small for its rows and columns. Expect very "
    "wide intervals, and do not trust narrow ones."
)
NO_DESIGN = (
    "The copies do not keep survey strata or clusters: their rows were drawn independently. So "
    "these standard errors are not the survey's."
)


@dataclass(frozen=True)
class Support:
    kind: Kind
    reasons: list[str]
    """Why it is unsupported."""
    notes: list[str]

    @property
    def warnings(self) -> list[str]:
        return self.notes + self.reasons


def _declarations(details: Details, levels: Levels) -> Iterator[tuple[Declared, Form, str]]:
    """Each with its form and family."""
    for declared in details.declared:
        with suppress(ValueError, RecursionError):  # what cannot be read matches nothing
            analysis = Analysis.of(declared.analysis)
            yield declared, Form.of(analysis, levels), family_of(analysis, levels)


def as_declared(analysis: Analysis, details: Details, levels: Levels) -> tuple[Analysis, list[str]]:
    """A formula without a family is logistic if it was declared so. Also gives any warning."""
    if analysis.family or family_of(analysis, levels) != "binomial":
        return analysis, []
    forms = {f: Form.of(replace(analysis, family=f), levels) for f in ("binomial", "gaussian")}
    declared = [(form, family) for _, form, family in _declarations(details, levels)]
    for family, form in forms.items():
        if (form, family) in declared:
            return replace(analysis, family=family), []
    if (forms["binomial"].outcome, "binomial") not in [(f.outcome, name) for f, name in declared]:
        return analysis, []
    return analysis, [
        "This model is linear, but the declared model of its outcome was logistic. Name the "
        "family: binomial for a logistic model, or gaussian to keep this one."
    ]


def judge(analysis: Analysis, details: Details, levels: Levels, complete: Complete) -> Support:
    design, keeps = design_for(analysis), details.keeps
    form = Form.of(analysis, levels)
    forms = [(declared, other) for declared, other, _ in _declarations(details, levels)]
    declarations = [declared for declared, other in forms if other == form]
    honoured = next((declared for declared in declarations if not declared.obstacle), None)
    if keeps.general is None:
        within = [*(analysis.subgroup or ()), *filter(None, [analysis.weights])]
        faults = keeps.cautions(design, design.family, within)
    else:
        kept = [other for declared, other in forms if not declared.obstacle]

        def follows(asked: Form) -> bool:
            if asked in kept or not keeps.beyond_general(asked, design.columns):
                return True
            # A declared model's sums leave out the rows that lack any of its columns.
            dropped = (other.columns - asked.columns for other in kept if asked.is_within(other))
            return any(complete(sorted(columns)) for columns in dropped)

        supported = follows(form) or follows(form.in_every_group(levels))
        faults = [] if supported else keeps.beyond_general(form, design.columns)
    if analysis.strata or analysis.cluster:
        faults.append(NO_DESIGN)

    notes = [SEEDED] * (not details.for_publication) + [MOSTLY_NOISE] * bool(details.mostly_noise)
    if declarations and not honoured:
        notes.append(f"This analysis was declared, but in vain: {declarations[0].obstacle}.")
    if honoured and honoured.tail_terms:
        notes.append(
            f"The estimates of {listed(honoured.tail_terms)} lean on a few extreme rows, in a tail "
            "that the noise hid and the release extrapolated. Their intervals are less certain."
        )
    kind: Kind = "unsupported" if faults else "declared" if honoured else "general"
    return Support(kind, faults, notes)

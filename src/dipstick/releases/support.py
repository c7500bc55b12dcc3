"""Whether a release supports an analysis, and what its analyst should be told."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from dipstick.analyses.analysis import Analysis
from dipstick.analyses.design import design_for
from dipstick.releases.details import Declared, Details
from dipstick.releases.form import Form, Levels
from dipstick.releases.keeps import listed

Kind = Literal["declared", "general", "unsupported"]

SENTENCES = {
    "declared": "This analysis was declared, so the copies were made to support it.",
    "general": "This analysis was not declared. It rests on the release's general features.",
    "unsupported": "This analysis is not supported, so its intervals may mislead.",
}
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
    warnings: list[str]

    @property
    def sentence(self) -> str:
        return SENTENCES[self.kind]


def _declarations(form: Form, details: Details, levels: Levels) -> list[Declared]:
    found = []
    for declared in details.declared:
        with suppress(ValueError, RecursionError):  # what cannot be read matches nothing
            if Form.of(Analysis.of(declared.analysis), levels) == form:
                found.append(declared)
    return found


def judge(analysis: Analysis, details: Details, levels: Levels) -> Support:
    design, keeps = design_for(analysis), details.keeps
    form = Form.of(analysis, levels)
    declarations = _declarations(form, details, levels)
    honoured = next((declared for declared in declarations if not declared.obstacle), None)
    if keeps.general is None:
        within = [*(analysis.subgroup or ()), *filter(None, [analysis.weights])]
        faults = keeps.cautions(design, design.family, within)
    else:
        faults = [] if honoured else keeps.beyond_general(form, design.columns)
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
    return Support(kind, notes + faults)

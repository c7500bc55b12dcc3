"""Whether a release supports an analysis, and what its analyst should be told."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

from dipstick.formulas.analysis import Analysis
from dipstick.formulas.design import Design
from dipstick.releases.canonical_form import Form, family_of, span_of
from dipstick.releases.manifest import Declaration, Keeps, Manifest

Kind = Literal["declared", "general", "unsupported"]
Complete = Callable[[Sequence[str]], bool]
"""Whether these columns have no missing values."""

SEEDED = "This release was made with a seed: it is not private, and not for publication."
MOSTLY_NOISE = (
    "This release is mostly noise: its budget was too small for its rows and columns. Expect very "
    "wide intervals, and do not trust narrow ones."
)
USE_WEIGHTED = "The release's weighted table does support it: pool its folder, and name no rule."
NO_DESIGN = (
    "A release does not keep survey strata or clusters: its rows were drawn independently. So "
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


def _declarations(manifest: Manifest) -> Iterator[tuple[Declaration, Form, str]]:
    """Each with its form and family."""
    levels = manifest.levels
    for declared in manifest.details.declared:
        with suppress(ValueError, RecursionError):  # what cannot be read matches nothing
            analysis = Analysis.of(declared.analysis)
            yield declared, Form.of(analysis, levels), family_of(analysis, levels)


def as_declared(analysis: Analysis, manifest: Manifest) -> tuple[Analysis, list[str]]:
    """A formula without a family is logistic if it was declared so. Also gives any warning."""
    levels = manifest.levels
    if analysis.family or family_of(analysis, levels) != "binomial":
        return analysis, []
    forms = {f: Form.of(replace(analysis, family=f), levels) for f in ("binomial", "gaussian")}
    declared = [(form, family) for _, form, family in _declarations(manifest)]
    for family, form in forms.items():
        if (form, family) in declared:
            return replace(analysis, family=family), []
    if (forms["binomial"].outcome, "binomial") not in [(f.outcome, name) for f, name in declared]:
        return analysis, []
    return analysis, [
        "This model is linear, but the declared model of its outcome was logistic. Name the "
        "family: binomial for a logistic model, or gaussian to keep this one."
    ]


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))


def _beyond_general(keeps: Keeps, form: Form, columns: Collection[str]) -> list[str]:
    """Why an analysis that was not declared cannot rest on the general features."""
    reasons = form.complications()
    if unmeasured := [name for name in columns if name not in (keeps.general or ())]:
        reasons.append(f"uses {_listed(unmeasured)}, which the general features leave out")
    if not reasons:
        return []
    return [
        f"This analysis was not declared, and it {' and '.join(reasons)}. The copies support "
        "only the declared analyses, and linear or logistic models with main effects of "
        "untransformed columns. These estimates may be biased, and their intervals do not show "
        "it."
    ]


def _beyond_groups(keeps: Keeps, design: Design, within: Sequence[str]) -> list[str]:
    """What a model, fitted within or weighted by the columns `within`, asks of lost groups."""
    groups = [set(group) for group in keeps.groups]
    known = set().union(*groups)
    outcome, terms = design.outcome.columns, design.term_columns
    asked = [outcome, *(outcome + term for term in terms), *combinations(design.columns, 2)]
    needs = dict.fromkeys(tuple(sorted(known & {*names, *within})) for names in asked)
    lost = [names for names in needs if names and not any(g >= set(names) for g in groups)]
    found = []
    if lost:
        pairs = "; ".join(" and ".join(map(repr, names)) for names in lost[:5])
        pairs += f"; and {len(lost) - 5} more" if lost[5:] else ""
        found.append(
            f"The release did not keep the dependence between {pairs}. Estimates that rest "
            "on it are biased, and their intervals do not show it."
        )

    linear = set(keeps.linear_only)
    curved = {name for term in terms if len(linear & set(term)) > 1 for name in term}
    curved.update(within)
    for part in [design.outcome, *design.factors.values()]:
        if not span_of(part, {}).linear:
            curved.update(part.columns)
    if design.family != "gaussian":
        curved.update(design.columns)
    if names := sorted(curved & linear):
        found.append(
            f"The release kept only means, variances and covariances of {_listed(names)}. "
            "This model depends on more than those, so its estimates may be biased."
        )
    predictors = {name for term in terms for name in term}
    if names := sorted((predictors | curved) & set(keeps.rounded)):
        found.append(
            f"The release rounded {_listed(names)} to a coarse grid, which biases slopes and "
            "transformations."
        )
    return found


def judge(
    analysis: Analysis,
    manifest: Manifest,
    complete: Complete = lambda columns: not columns,
    weighted: bool = False,
) -> Support:
    """By the copies, or by the `weighted` table, which supports any analysis of rows.

    Without `complete`, any column is taken to have missing values.
    """
    details, levels = manifest.details, manifest.levels
    design, keeps = Design(analysis), details.keeps
    form = Form.of(analysis, levels)
    forms = [(declared, other) for declared, other, _ in _declarations(manifest)]
    declarations = [declared for declared, other in forms if other == form]
    honoured = next((declared for declared in declarations if not declared.obstacle), None)
    if weighted:
        faults = []
    elif keeps.general is None:
        within = [*(analysis.subgroup or ()), *filter(None, [analysis.weights])]
        faults = _beyond_groups(keeps, design, within)
    else:
        kept = [other for declared, other in forms if not declared.obstacle]

        def follows(asked: Form) -> bool:
            if asked in kept or not _beyond_general(keeps, asked, design.columns):
                return True
            # A declared model's sums leave out the rows that lack any of its columns.
            dropped = (other.columns - asked.columns for other in kept if asked.is_within(other))
            return any(complete(sorted(columns)) for columns in dropped)

        supported = follows(form) or follows(form.in_every_group(levels))
        faults = [] if supported else _beyond_general(keeps, form, design.columns)
    if faults and details.replicates:
        faults.append(USE_WEIGHTED)
    if analysis.strata or analysis.cluster not in (None, details.identifier):
        faults.append(NO_DESIGN)

    notes = [SEEDED] * (not details.for_publication) + [MOSTLY_NOISE] * bool(details.mostly_noise)
    if declarations and not honoured:
        notes.append(f"This analysis was declared, but in vain: {declarations[0].obstacle}.")
    for reason in {declared.unanswered for declared in declarations} - {None}:
        notes.append(f"This analysis was declared, but the release has no answer to it: {reason}.")
    if honoured and honoured.tail_terms:
        notes.append(
            f"The estimates of {_listed(honoured.tail_terms)} lean on a few extreme rows, in a "
            "tail that the noise hid and the release extrapolated. Their intervals are less "
            "certain."
        )
    kind: Kind = "unsupported" if faults else "declared" if honoured else "general"
    return Support(kind, faults, notes)

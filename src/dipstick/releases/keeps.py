"""What a release's copies keep of the table, and so what a model may ask of them."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import combinations

import pydantic

from dipstick.formulas.design import Design
from dipstick.releases.form import Form
from dipstick.releases.spans import span_of


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))


class Keeps(pydantic.BaseModel):
    """Which dependences the copies can show."""

    groups: list[list[str]]
    """Columns that were measured together."""
    linear_only: list[str] = []
    """Columns of which only means, variances and covariances were measured."""
    rounded: list[str] = []
    """Columns that were rounded at random to a coarse grid."""
    general: list[str] | None = None
    """The columns whose means and pairwise products were measured beside the declared analyses.

    It is None if the method measured whole groups of columns, and no analysis as such.
    """

    def renamed(self, rename: Callable[[str], str]) -> "Keeps":
        return Keeps(
            groups=[list(map(rename, group)) for group in self.groups],
            linear_only=list(map(rename, self.linear_only)),
            rounded=list(map(rename, self.rounded)),
            general=self.general and list(map(rename, self.general)),
        )

    def beyond_general(self, form: Form, columns: Collection[str]) -> list[str]:
        """Why an analysis that was not declared cannot rest on the general features."""
        reasons = form.complications()
        if unmeasured := [name for name in columns if name not in (self.general or ())]:
            reasons.append(f"uses {listed(unmeasured)}, which the general features leave out")
        if not reasons:
            return []
        return [
            f"This analysis was not declared, and it {' and '.join(reasons)}. The release supports "
            "only its declared analyses, and linear or logistic models with main effects of "
            "untransformed columns. These estimates may be biased, and their intervals do not show "
            "it."
        ]

    def cautions(self, design: Design, family: str, within: Sequence[str] = ()) -> list[str]:
        """What a model, fitted within or weighted by the columns `within`, asks of lost groups."""
        groups = [set(group) for group in self.groups]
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

        linear = set(self.linear_only)
        curved = {name for term in terms if len(linear & set(term)) > 1 for name in term}
        curved.update(within)
        for part in [design.outcome, *design.factors.values()]:
            if not span_of(part, {}).linear:
                curved.update(part.columns)
        if family != "gaussian":
            curved.update(design.columns)
        if names := sorted(curved & linear):
            found.append(
                f"The release kept only means, variances and covariances of {listed(names)}. "
                "This model depends on more than those, so its estimates may be biased."
            )
        predictors = {name for term in terms for name in term}
        if names := sorted((predictors | curved) & set(self.rounded)):
            found.append(
                f"The release rounded {listed(names)} to a coarse grid, which biases slopes and "
                "transformations."
            )
        return found

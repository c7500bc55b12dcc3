"""The README.md that tells a release's recipient what it is, and how to analyse it."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator

from dipstick.releases import recipes
from dipstick.releases.details import DECLARED_COUNT, UNIT, Declared
from dipstick.releases.manifest import FILE_NAME, Manifest
from dipstick.releases.support import MOSTLY_NOISE, SEEDED
from dipstick.render.text import printable


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    """The steward's text as a code span, inside which Markdown and HTML mean nothing."""
    fence, pad = _fence(text, 1), " " * ("`" in text)
    return f"{fence}{pad}{printable(text)}{pad}{fence}"


def _codes(texts: Iterable[str]) -> str:
    return ", ".join(map(_code, texts))


def _block(language: str, text: str) -> str:
    fence = _fence(text, 3)
    return "\n".join([fence + language, *map(printable, text.split("\n")), fence])


def _analysis(declared: Declared) -> str:
    options = dict(declared.analysis)
    line = f"- {_code(options.pop('formula'))}"
    if options:
        line += f", with {_code(json.dumps(options, ensure_ascii=False))}"
    if declared.obstacle:
        line += f". It counts as undeclared: {_code(declared.obstacle)}"
    if declared.tail_terms:
        line += f". These terms lean on an extrapolated tail: {_codes(declared.tail_terms)}"
    return line + "."


def _supported(manifest: Manifest) -> Iterator[str]:
    details, keeps = manifest.details, manifest.details.keeps
    if details.declared:
        yield "These analyses were declared before the copies were made."
        yield "\n".join(map(_analysis, details.declared))
    else:
        yield "No analysis was declared when the copies were made."
    if keeps.general is None:
        yield "The copies keep the dependences within each of these groups, and no others."
        yield "\n".join(f"- {_codes(group)}" for group in keeps.groups)
    else:
        every = len(keeps.general) == len(manifest.fields)
        yield (
            "The copies also support means, proportions, and linear and logistic models with main "
            "effects of untransformed columns, less precisely than declared analyses."
            + ("" if every else f" That holds only among {_codes(keeps.general) or 'no columns'}.")
        )
        yield (
            "Undeclared transformations, interactions, subgroups, weights and other kinds of model "
            "are not supported: their estimates may be biased, and their intervals do not show it."
        )
    if keeps.linear_only:
        yield (
            f"Only the means, variances and covariances of {_codes(keeps.linear_only)} were kept, "
            "so they may fall outside their bounds, and only linear models of them are safe."
        )
    if keeps.rounded:
        yield f"Rounding to a coarse grid biases the slopes of {_codes(keeps.rounded)}."
    if details.rules:
        yield f"Every row meets these rules: {_codes(details.rules)}."
    if details.accepted:
        given = _codes(f"--accept {shlex.quote(name)}" for name in details.accepted)
        yield (
            f"The steward gave {given}. So the release was to go on even if many of the table's "
            "rows did not fit there. Values beyond the bounds are clipped, unreadable ones count "
            "as missing, and required ones are filled in. Any bias from that, or from a rule that "
            "real rows break, does not show in the intervals."
        )


def readme(manifest: Manifest) -> str:
    details, shown = manifest.details, recipes.example(manifest)
    guarantee = details.guarantee
    paragraphs = [
        "# Synthetic copies of a confidential table",
        *[f"**{SEEDED}**"] * (not details.for_publication),
        *[f"**{MOSTLY_NOISE}**"] * bool(details.mostly_noise),
        f"The files `copy_1.csv` to `copy_{details.copies}.csv` are synthetic copies of one table, "
        f"made by dipstick's method {_code(details.method)}. Their rows were drawn at random, and "
        "none stands for a real person. **Run your analysis on every copy and combine the results, "
        "as shown below.** One copy alone, or the copies stacked, give intervals that are too "
        "narrow.",
        f"The total privacy budget is ε = {guarantee.epsilon:g} and δ = {guarantee.delta:g}. "
        f"Guarantee: {guarantee.statement}",
        UNIT
        + " The steward said that each row is another person (`--one-row-each`)."
        * details.one_row_each,
        "The copies have the number of rows that the steward declared."
        if guarantee.row_count == DECLARED_COUNT
        else "The copies' number of rows is the table's, plus noise.",
        f"`{FILE_NAME}` describes each column. The files are in UTF-8, and only an empty cell is "
        "missing. A name or level that a spreadsheet would run as a formula has an extra "
        "apostrophe in front.",
        "## What the copies support",
        *_supported(manifest),
        "## Combining the results with dipstick",
        "Run this in the release's folder, with your own model. It also says whether the release "
        "supports that model.",
        _block("sh", recipes.with_dipstick(shown)),
        "## Combining the results by hand",
        "The rule is T_p (Reiter 2003). Take each copy's estimate and its squared standard error. "
        f"With m = {details.copies}, let q̄ be the mean of the estimates, b their variance, and ū "
        "the mean of the squared standard errors. The combined estimate is q̄, its variance is "
        "ū + b/m, and its t interval has (m − 1)(1 + m·ū/b)² degrees of freedom. Combine odds "
        "ratios and hazard ratios on the log scale. Do not use Rubin's rule for missing data, "
        "which is what `mice::pool` and `mi estimate` apply by default.",
        f"The copies have {details.size_ratio:g} times the table's noisy number of rows, so first "
        "multiply ū by that. The recipes below do so, and so does `dipstick pool`."
        * (details.size_ratio != 1),
        "In R:",
        _block("r", recipes.in_r(manifest, shown)),
        "In Stata, where a text column needs the same codes in every copy (`label define`, then "
        "`encode` with that label):",
        _block("stata", recipes.in_stata(manifest)),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"

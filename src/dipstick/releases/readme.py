"""The README.md that tells a release's recipient what it is, and how to analyse it."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from dipstick.releases.manifest import DECLARED_COUNT, FILE_NAME, UNIT, Declared, Manifest
from dipstick.releases.support import MOSTLY_NOISE, SEEDED
from dipstick.render.text import printable

NAME = r"[A-Za-z][A-Za-z0-9_]*"
CALL = r"\b(?:log|sqrt|I)\("
R_FAMILIES = ("gaussian", "binomial", "poisson")


@dataclass(frozen=True)
class Example:
    """Recipients will run it, so it holds only plain names and arithmetic that R reads alike."""

    formula: str
    family: str
    columns: list[str]


def _example(manifest: Manifest, analysis: dict[str, object]) -> Example | None:
    formula, family = str(analysis["formula"]), str(analysis.get("family"))
    rest = re.sub(CALL, "(", formula)
    columns = list(dict.fromkeys(re.findall(NAME, rest)))
    plain = (
        family in R_FAMILIES
        and analysis.keys() <= {"formula", "family", "robust", "name", "exponentiate"}
        and re.fullmatch(r"[A-Za-z0-9_ ~+:*()]+", rest)
        and not re.search(r"\w *\(", rest)
        and all(c in manifest.fields and "date" not in manifest.fields[c].type for c in columns)
    )
    return Example(formula, family, columns) if plain else None


def example(manifest: Manifest) -> Example:
    """The first declared analysis that is plain enough, or else a column's mean."""
    candidates = [entry.analysis for entry in manifest.details.declared if not entry.obstacle]
    for name, field in manifest.fields.items():
        if not field.categorical or len(field.levels) == 2:
            family = "binomial" if field.categorical or field.type == "boolean" else "gaussian"
            candidates.append({"formula": f"{name} ~ 1", "family": family})
    usable = (_example(manifest, analysis) for analysis in candidates)
    return next(filter(None, usable), Example("outcome ~ predictor", "gaussian", []))


def with_dipstick(shown: Example) -> str:
    return f"dipstick pool . --formula {shlex.quote(shown.formula)} --family {shown.family}"


def _rescaling(manifest: Manifest) -> str:
    return "" if (ratio := manifest.details.size_ratio) == 1 else f"{ratio:g} * "


def _r_text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def in_r(manifest: Manifest, shown: Example) -> str:
    fields = {name: manifest.fields[name] for name in shown.columns}
    steps = []
    for name, field in fields.items():
        column = f"d[[{_r_text(name)}]]"
        is_event = shown.family == "binomial" and shown.formula.split("~")[0].strip() == name
        if field.categorical or (field.levels and is_event):
            levels = ", ".join(map(_r_text, field.levels))
            steps.append(f"{column} <- factor({column}, c({levels}))")
        elif field.type == "boolean":
            steps.append(f'{column} <- as.numeric({column} == "true")')
        else:
            steps.append(f"{column} <- as.numeric({column})")
    # Backticks let a column be called `in` or `function`.
    formula = re.sub(rf"\b{NAME}\b(?!\()", r"`\g<0>`", shown.formula)
    typed = "".join(f"  {step}\n" for step in steps)
    return f"""m <- {manifest.details.copies}
fits <- lapply(1:m, function(j) {{
  d <- read.csv(paste0("copy_", j, ".csv"), colClasses = "character", na.strings = "",
                check.names = FALSE, encoding = "UTF-8")
{typed}  glm({formula}, family = {shown.family}, data = d)
}})
references <- lapply(fits, function(fit) lapply(fit$xlevels, head, 1))
if (length(unique(references)) > 1) stop("A copy lacks a reference level. Put a common one first.")
if (anyNA(unlist(lapply(fits, coef)))) stop("A copy has an empty cell. Merge rare levels.")
# A term that some copy lacks gets NA.
terms <- unique(unlist(lapply(fits, function(fit) names(coef(fit)))))
q <- do.call(rbind, lapply(fits, function(fit) coef(fit)[terms]))
u <- do.call(rbind, lapply(fits, function(fit) diag(vcov(fit))[terms]))
estimate <- setNames(colMeans(q), terms)
ubar <- {_rescaling(manifest)}colMeans(u)
b <- apply(q, 2, var)
std_error <- sqrt(ubar + b / m)
df <- (m - 1) * (1 + m * ubar / b)^2
half <- qt(0.975, df) * std_error
print(cbind(estimate, std_error, lower = estimate - half, upper = estimate + half))"""


def in_stata(manifest: Manifest) -> str:
    return f"""capture matrix drop Q U
forvalues j = 1/{manifest.details.copies} {{
    import delimited using "copy_`j'.csv", clear varnames(1) case(preserve) encoding("utf-8")
    regress outcome predictor  // your model
    local terms : colfullnames e(b)
    if `j' == 1 local first `terms'
    assert `: list terms == first'  // if a copy lacks a level, merge that level with another
    matrix Q = nullmat(Q) \\ e(b)
    matrix U = nullmat(U) \\ vecdiag(e(V))
}}
mata:
Q = st_matrix("Q")
m = rows(Q)
ubar = {_rescaling(manifest)}mean(st_matrix("U"))
b = diagonal(variance(Q))'
se = sqrt(ubar + b / m)
df = (m - 1) * (1 :+ m * ubar :/ b):^2
half = invttail(df, 0.025) :* se
(mean(Q) \\ se \\ mean(Q) - half \\ mean(Q) + half)'  // estimate, standard error, 95% limits
end"""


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
    details, shown = manifest.details, example(manifest)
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
        _block("sh", with_dipstick(shown)),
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
        _block("r", in_r(manifest, shown)),
        "In Stata, where a text column needs the same codes in every copy (`label define`, then "
        "`encode` with that label):",
        _block("stata", in_stata(manifest)),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"

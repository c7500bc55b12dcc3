"""How to pool one example analysis of a release: with dipstick, in R and in Stata."""

import json
import re
import shlex
from dataclasses import dataclass

from dipstick.releases.manifest import Manifest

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

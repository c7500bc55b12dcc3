"""A test that several coefficients are all zero.

For the rules that scale ū it is Wald's χ². For T_p, B cannot be inverted with fewer copies than
coefficients, so the statistic is Reiter's (2005): with U = Ū k/n, A = U⁻¹B/m and p coefficients,

    F = q̄′U⁻¹q̄ / (p + tr A).

Reiter's reference distribution assumes that synthesis inflates every coefficient's variance by the
same factor. Privacy noise does not: it weighs most on rare levels. So both degrees of freedom are
Satterthwaite's, with tr A² estimated as Huynh and Feldt (1976) do. For one coefficient this is
T_p's own t test.

With d degrees of freedom in a survey's design, U is itself noisy, as in Hotelling's T². So F is
multiplied by (d − p + 1)/d, and its denominator has at most d − p + 1 degrees of freedom.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import special

from dipstick.pooling.rules import Floats, apply_rule

# A plus sign that is outside backticks, parentheses and a level's square brackets.
BETWEEN_TERMS = re.compile(r"\+(?=(?:[^`]*`[^`]*`)*[^`]*$)(?![^(]*\))(?![^\[]*\])")


@dataclass(frozen=True)
class JointTest:
    """An F test. With infinite `df_denominator`, `statistic` × `df_numerator` is χ²."""

    terms: tuple[str, ...]
    statistic: float
    df_numerator: float
    df_denominator: float
    p_value: float
    support: str | None = None


def find_terms(wishes: Iterable[str], known: Mapping[str, list[int]]) -> dict[str, list[int]]:
    """The coefficients that each wish names, or none. g:x finds x:g, and g finds C(g)."""

    def plain(term: str) -> tuple[str, ...]:
        factors = (factor.strip() for factor in term.replace("`", "").split(":"))
        return tuple(sorted(re.sub(r"^(?:C|factor)\(([^,]*).*\)$", r"\1", f) for f in factors))

    found = {}
    for wish in wishes:
        for term in [wish] if wish in known else map(str.strip, BETWEEN_TERMS.split(wish)):
            alike = [at for name, at in known.items() if plain(name) == plain(term)]
            found[term] = known.get(term) or (alike[0] if len(alike) == 1 else [])
    return found


def joint_test(
    terms: tuple[str, ...],
    estimates: Floats,
    within: Floats,
    rule: str,
    size_ratio: float,
    design_df: float = np.inf,
) -> JointTest:
    """From the estimates (copies × terms) and their mean covariance within copies."""
    if rule == "tf":
        raise ValueError("There is no joint test for the rule tf. Test each term by itself.")
    m, p = estimates.shape
    scale = size_ratio
    if rule != "tp":
        scale = float(apply_rule(rule, 0, 1, 0, m, size_ratio=size_ratio).variance)
    try:
        whitened = np.linalg.solve(np.linalg.cholesky(scale * within), estimates.T).T
    except np.linalg.LinAlgError:
        raise ValueError("These terms cannot be tested: their covariance is singular.") from None
    qbar = whitened.mean(axis=0)
    trace, df1, df2 = 0.0, float(p), np.inf
    if rule == "tp" and np.ptp(estimates, axis=0).any():
        between = np.atleast_2d(np.cov(whitened, rowvar=False)) / m
        trace = float(np.trace(between))
        squares = trace**2 / _dimensions(trace**2 / np.sum(between**2), m - 1, p)
        df1 = (p + trace) ** 2 / (p + 2 * trace + squares)
        df2 = (m - 1) * (p + trace) ** 2 / squares
    statistic = float(qbar @ qbar) / (p + trace)
    if p > design_df:
        raise ValueError(
            f"{p} terms cannot be tested together on a design with {design_df:g} degrees of "
            "freedom. Test fewer terms."
        )
    if design_df < np.inf:
        spare = design_df - p + 1
        statistic, df2 = statistic * spare / design_df, min(df2, spare)
    if df2 > 1e9:
        p_value = special.chdtrc(df1, df1 * statistic)
    else:
        p_value = special.fdtrc(df1, df2, statistic)
    return JointTest(terms, statistic, float(df1), float(df2), float(p_value))


def _dimensions(observed: float, df: int, p: int) -> float:
    """(tr A)²/tr A², the number of directions that the noise fills, less its small-sample bias."""
    if df == 1:  # two copies show one direction, whatever the truth: assume the worst
        return 1.0
    return float(np.clip(((df + 1) * observed - 2) / max(df - observed, 1e-12), 1, p))

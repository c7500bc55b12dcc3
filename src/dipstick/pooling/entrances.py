"""The library's entrances to pooling."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from dipstick.analyses.design import Design
from dipstick.analyses.fits import check_family
from dipstick.pooling.copies import named
from dipstick.pooling.estimates import from_numbers
from dipstick.pooling.fitted import from_fitted
from dipstick.pooling.means import group_means
from dipstick.pooling.regression import fit_copies
from dipstick.pooling.result import Pooled, Settings


def pool(
    copies: Iterable[Any],
    formula: str | None = None,
    family: str = "gaussian",
    rule: str = "tp",
    level: float = 0.95,
    n_original: int | None = None,
    *,
    exponentiate: bool = False,
    robust: bool = False,
    offset: str | None = None,
    weights: str | None = None,
    reference: Mapping[str, Hashable] | None = None,
    event: Hashable | None = None,
    copy_column: str | None = None,
) -> Pooled:
    """Fit a regression to each synthetic copy, and combine the fits.

    Args:
        copies: DataFrames, in a list or in a dict by name. Without a formula, statsmodels results.
        formula: Such as "y ~ x + g". It is run as Python, so use only a formula that you trust.
        family: gaussian, binomial or poisson.
        rule: tp, ts, ts_ppd, naive or tf.
        level: The confidence level.
        n_original: The original's number of rows, if it differs from a copy's.
        exponentiate: Report exp of the estimates and limits, such as odds ratios.
        robust: Use sandwich (HC1) variances within each copy.
        offset: A column or a function of columns, such as "log(years)".
        weights: A column of sampling weights. They imply `robust`.
        reference: Reference levels by column, such as {"g": "control"}.
        event: The outcome's level to model. By default it is the later of two.
        copy_column: If `copies` is one long DataFrame, the column that tells them apart.
    """
    settings = Settings(rule, level, n_original, exponentiate)
    check_family(family)
    by_name = named(copies, copy_column)
    settings.check(list(by_name))
    if formula is None:
        if robust or offset or weights or reference or event is not None:
            raise ValueError("Options of the fit need data and a formula, not fitted models.")
        return Pooled(from_fitted(by_name), settings)
    design = Design(
        formula, family, reference=reference, event=event, offset=offset, weights=weights
    )
    return Pooled(fit_copies(by_name, design, robust), settings)


def pool_means(
    copies: Iterable[Any],
    column: str,
    by: str | Sequence[str] = (),
    *,
    proportions: bool = False,
    rule: str = "tp",
    level: float = 0.95,
    n_original: int | None = None,
    copy_column: str | None = None,
) -> Pooled:
    """Pool a column's mean, or the `proportions` of its levels, in each group of `by`.

    The other arguments are those of `pool`.
    """
    settings = Settings(rule, level, n_original)
    by_name = named(copies, copy_column)
    settings.check(list(by_name))
    groups = [by] if isinstance(by, str) else list(by)
    return Pooled(group_means(by_name, column, groups, proportions), settings)


def combine(
    estimates: Any,
    variances: ArrayLike | None = None,
    rule: str = "tp",
    level: float = 0.95,
    n_original: int | None = None,
    *,
    n_copy: int | None = None,
    terms: Sequence[str] | None = None,
    exponentiate: bool = False,
) -> Pooled:
    """Combine estimates and their variances (squared standard errors), from any model.

    Both hold one number for each copy, or a row of numbers for each copy. Without `variances`,
    `estimates` are statsmodels results. `n_copy` is the number of rows in a copy, which
    `n_original` needs. The other arguments are those of `pool`.

    >>> combine([13, 14, 15, 16, 17], [3, 4, 5, 6, 7]).table[["variance", "df"]]
       variance     df
    0       5.5  484.0
    """
    if variances is None:
        analysis = from_fitted(named(estimates))
    else:
        analysis = from_numbers(estimates, variances, terms)
    analysis.rows = analysis.rows if n_copy is None else n_copy
    return Pooled(analysis, Settings(rule, level, n_original, exponentiate))

"""The library's entrances to pooling."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from dipstick.analyst import asking
from dipstick.analyst.sources import InMemory, open_copies
from dipstick.formulas.analysis import Analysis
from dipstick.pooling.copies import named
from dipstick.pooling.estimates import from_numbers
from dipstick.pooling.fitted import from_fitted
from dipstick.pooling.means import Means
from dipstick.pooling.orders import Orders, checked
from dipstick.pooling.result import Pooled, Settings, announced

if TYPE_CHECKING:
    from dipstick.releases.releasing import Release


def pool(
    copies: "Iterable[Any] | str | PathLike[str] | Release",
    formula: str | None = None,
    family: str | None = None,
    rule: str | None = None,
    level: float = 0.95,
    n_original: int | None = None,
    *,
    exponentiate: bool = False,
    robust: bool = False,
    offset: str | None = None,
    weights: str | None = None,
    strata: str | None = None,
    cluster: str | None = None,
    subgroup: Mapping[str, Any] | str | None = None,
    quantile: float | None = None,
    reference: Mapping[str, Hashable] | None = None,
    event: Hashable | None = None,
    levels: Orders | None = None,
    name: str | None = None,
    copy_column: str | None = None,
    lonely_cluster: str | None = None,
) -> Pooled:
    """Fit a regression to each synthetic copy, and combine the fits.

    Args:
        copies: A release, as its folder, its zip or a `Release`; files; or DataFrames, in a list
            or in a dict by name. Without a formula, statsmodels results.
        formula: Such as "y ~ x + g". It is run as Python, so use only a formula that you trust.
        family: gaussian, binomial, poisson, negative_binomial, multinomial, ordinal, quantile or
            cox. By default it is cox for Surv(time, event), quantile if `quantile` is given, and
            else gaussian, or binomial if the release declared this model as logistic.
        rule: tp, ts, ts_ppd, naive or tf. By default it is a release's own, or tp. An analysis
            that a release does not support gets limits and p-values only if a rule is named.
        level: The confidence level.
        n_original: The original's number of rows, if it differs from a copy's.
        exponentiate: Report exp of the estimates and limits, such as odds or hazard ratios.
        robust: Use sandwich variances within each copy.
        offset: A column or a function of columns, such as "log(years)".
        weights: A column of sampling weights. They imply `robust`.
        strata: The column of a survey's strata.
        cluster: The column of a survey's clusters.
        subgroup: The rows to analyse, such as {"sex": "female", "age": {"minimum": 65}}.
        quantile: The quantile to model, such as 0.5 for the median.
        reference: Reference levels by column, such as {"g": "control"}.
        event: The outcome's level to model. By default it is the later of two.
        levels: The order of a column's levels, such as {"health": ["poor", "fair", "good"]}.
        name: A name for the analysis, which heads the result.
        copy_column: If `copies` is one long table, the column that tells them apart.
        lonely_cluster: "adjust" centres a stratum's only cluster on the mean of all clusters.
    """
    options = {
        "robust": bool(robust),
        "offset": offset,
        "weights": weights,
        "strata": strata,
        "cluster": cluster,
        "lonely_cluster": lonely_cluster,
        "subgroup": subgroup,
        "quantile": quantile,
        "reference": reference,
        "event": event,
    }
    source = open_copies(copies, copy_column)
    settings = asking.settings_for(source, rule, level, n_original, exponentiate)
    if formula is not None:
        analysis = Analysis.of({"formula": formula, "family": family, "name": name, **options})
        return announced(asking.regression(source, analysis, settings, checked(levels)))
    if not isinstance(source, InMemory):
        raise ValueError('Copies need a formula, such as "y ~ x + g". For means, use pool_means.')
    if levels or any(options.values()) or event is not None:
        raise ValueError("Options of the fit need data and a formula, not fitted models.")
    settings.check(list(source.copies()))
    per_copy = from_fitted(source.copies())
    per_copy.facts = ({"Name": name} if name else {}) | per_copy.facts
    return announced(Pooled(per_copy, settings))


def pool_means(
    copies: "Iterable[Any] | str | PathLike[str] | Release",
    column: str | Sequence[str],
    by: str | Sequence[str] = (),
    *,
    proportions: bool = False,
    weights: str | None = None,
    strata: str | None = None,
    cluster: str | None = None,
    subgroup: Mapping[str, Any] | str | None = None,
    levels: Orders | None = None,
    rule: str | None = None,
    level: float = 0.95,
    n_original: int | None = None,
    copy_column: str | None = None,
    lonely_cluster: str | None = None,
) -> Pooled:
    """Pool a column's mean, or the `proportions` of its levels, in each group of `by`.

    `column` may list several. The other arguments are those of `pool`.
    """
    groups = [by] if isinstance(by, str) else list(by)
    names = column if isinstance(column, Iterable) and not isinstance(column, str) else [column]
    rows = weights, strata, cluster, subgroup, lonely_cluster
    asked = [Means(name, groups, proportions, *rows) for name in dict.fromkeys(names)]
    source = open_copies(copies, copy_column)
    settings = asking.settings_for(source, rule, level, n_original, exponentiate=False)
    return announced(asking.means(source, asked, settings, checked(levels)))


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
        per_copy = from_fitted(named(estimates))
    else:
        per_copy = from_numbers(estimates, variances, terms)
    per_copy.rows = per_copy.rows if n_copy is None else n_copy
    return announced(Pooled(per_copy, Settings(rule, level, n_original, exponentiate)))

"""Models that statsmodels has fitted to each copy, and the failures that it lets pass."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dipstick.models.arrays import Floats
from dipstick.pooling.inputs.estimates import from_numbers
from dipstick.pooling.inputs.inspection import blaming, overdispersed, rows_used, unequal_sizes
from dipstick.pooling.per_copy import PerCopy
from dipstick.render.text import some

LEARNED = re.compile(r"\b(bs|cr|cc|cs|te|poly|center|scale|standardize)\(")


def from_fitted(results: Mapping[str, Any]) -> PerCopy:
    """From statsmodels results, or anything else with `params` and `cov_params()`."""
    estimates, covariances, rows, used, dispersions, found = [], [], {}, [], [], []
    first: dict[str, str] = {}
    for name, result in results.items():
        with blaming(name):
            if not is_fitted(result):
                raise ValueError(
                    "there is no fitted model. Data needs a formula, and numbers need variances."
                )
            model = getattr(result, "model", None)
            _refuse_failed_fit(result, model)
            coding = _coding(model)
            first = first or coding
            for what, value in coding.items():
                if first.get(what, value) != value:
                    raise ValueError(
                        f"{what} is {value}, but in the first copy it is {first[what]}, so the "
                        "estimates mean different things. Fit one model, with the same levels."
                    )
            params, covariance = parameters(result)
        estimates.append(params)
        covariances.append(pd.DataFrame(covariance, params.index, params.index))
        dropped = len(getattr(getattr(model, "data", None), "missing_row_idx", ()))
        if dropped:
            found.append(f"Rows with missing values were dropped: {dropped:,} in {name}.")
        if hasattr(result, "nobs"):
            used.append(int(result.nobs))
            rows[name] = used[-1] + dropped
        if _is_plain_poisson(result, model):
            pearson = np.sum(np.square(result.resid_pearson))
            dispersions.append(float(pearson / max(result.df_resid, 1)))
        if np.any(np.asarray(getattr(model, "freq_weights", 1)) != 1):
            found.append(
                f"In {name}, weights count as repeated rows. If they are survey weights, the "
                "standard errors are far too small: give `pool` the data and `weights`."
            )
    variances = [pd.Series(np.diagonal(c), c.index) for c in covariances]
    per_copy = from_numbers(estimates, variances, names=list(results))
    order = estimates[0].index
    per_copy.covariance = np.mean([c.loc[order, order].to_numpy() for c in covariances], axis=0)
    blocks: dict[str, list[int]] = {}
    for j, term in enumerate(per_copy.terms):
        blocks.setdefault(re.sub(r"^[^[(]*?: |\[.*?\](?=:|$)", "", term), []).append(j)
    per_copy.blocks = blocks
    if "the outcome" in first:
        per_copy.facts["Model"] = f"{first['the model']} of {first['the outcome']}"
    if event := _text_event(model):
        per_copy.facts["Event"] = event
        found.append(f"statsmodels took a text outcome's first level as the event: {event}.")
    if references := _references(_levels(model), per_copy.terms):
        per_copy.facts["Reference"] = references
    if learned := [term for term in blocks if LEARNED.search(term)]:
        found.append(
            f"Unless its constants are written out, each copy has its own basis for "
            f"{some(learned)}, and the coefficients are not alike. Give `pool` the data instead."
        )
    if rows:
        per_copy.facts["Rows used"] = rows_used(used, rows.values())
        per_copy.rows = float(np.mean(list(rows.values())))
        found += unequal_sizes(rows)
    per_copy.warnings += found + unpooled(list(results.values())) + overdispersed(dispersions)
    return per_copy


def parameters(result: Any) -> tuple[pd.Series, Floats]:
    """The named estimates, and their covariance."""
    model, covariance = getattr(result, "model", None), np.asarray(result.cov_params())
    kind, labels = type(model).__name__, getattr(model, "exog_names", None) or ()
    if kind == "MNLogit":
        levels = list(result.model._ynames_map.values())[1:]
        names = [f"{level}: {label}" for level in levels for label in labels]
        return pd.Series(np.ravel(result.params, order="F"), names), covariance
    if np.ndim(result.params) != 1:
        raise ValueError("the model has several equations. Give `combine` its numbers.")
    params = pd.Series(result.params)
    if not isinstance(result.params, pd.Series) and len(labels) in (len(params), _fixed(result)):
        params.index = pd.Index([*labels, *params.index[len(labels) :]])
    if kind == "OrderedModel":
        return _with_thresholds(params, covariance, result.model.k_levels - 1)
    kept = _fixed(result)
    return params.iloc[:kept], covariance[:kept, :kept]


def unpooled(results: Sequence[Any]) -> list[str]:
    """The warning for a mixed model's variances, which `parameters` leaves out."""
    if not _is_mixed(results[0]):
        return []
    # statsmodels keeps them as multiples of the residual variance, which has no standard error.
    means = pd.concat([pd.Series(r.params).iloc[r.k_fe :] * r.scale for r in results], axis=1)
    listed = some(f"{name} {value:.4g}" for name, value in means.mean(axis=1).items())
    return [
        "The variances of random effects are left out, because statsmodels gives no standard "
        f"errors on their own scale. Their means over the copies are: {listed}."
    ]


def _is_mixed(result: Any) -> bool:
    return hasattr(result, "k_fe") and hasattr(result, "cov_re")


def _fixed(result: Any) -> int:
    return int(result.k_fe if _is_mixed(result) else len(result.params))


def _with_thresholds(params: pd.Series, covariance: Floats, count: int) -> tuple[pd.Series, Floats]:
    """After the first threshold, statsmodels keeps the log of each step to the next."""
    first = len(params) - count
    values, jacobian = params.to_numpy(copy=True), np.eye(len(params))
    steps = np.exp(values[first + 1 :])
    values[first + 1 :] = values[first] + np.cumsum(steps)
    jacobian[first:, first:] = np.tril(np.ones((count, count))) * [1, *steps]
    return pd.Series(values, params.index), jacobian @ covariance @ jacobian.T


def is_fitted(result: Any) -> bool:
    return callable(getattr(result, "cov_params", None))


def _family(model: Any) -> str:
    return type(getattr(model, "family", model)).__name__


def _levels(model: Any) -> dict[str, list[str]]:
    """Each factor's levels, from whichever of patsy and formulaic coded the formula."""
    data = getattr(model, "data", None)
    spec = getattr(data, "model_spec", None) or getattr(data, "design_info", None)
    found = {f.name(): info.categories for f, info in getattr(spec, "factor_infos", {}).items()}
    found |= {f.expr: c.levels for f, c in getattr(spec, "factor_contrasts", {}).items()}
    return {name: list(map(str, levels)) for name, levels in found.items() if levels is not None}


def _text_event(model: Any) -> str | None:
    """A binomial GLM of a text outcome has the columns y[no] and y[yes], and models the first."""
    names = getattr(model, "endog_names", None)
    if _family(model) != "Binomial" or not isinstance(names, list):
        return None
    match = re.fullmatch(r"(.*?)\[(.*)\]", names[0])
    return f"{match[1]} = {match[2]}" if match else None


def _coding(model: Any) -> dict[str, str]:
    """What must be the same in every copy, for terms of one name to have one meaning."""
    coding = {"the model": type(model).__name__}
    if link := getattr(getattr(model, "family", None), "link", None):
        coding["the model"] += f" ({_family(model)}, {type(link).__name__} link)"
    if outcome := getattr(model, "endog_names", None):
        coding["the outcome"] = some(outcome) if isinstance(outcome, list) else str(outcome)
    return coding | {f"the list of levels of {k}": str(v) for k, v in _levels(model).items()}


def _references(levels: Mapping[str, list[str]], terms: list[str]) -> str:
    """Under treatment coding, a factor's reference is the one level without a term."""
    found = []
    for name, known in levels.items():
        left = [level for level in known if not any(f"{name}[T.{level}]" in t for t in terms)]
        if len(left) == 1:
            found.append(f"{name} = {left[0]}")
    return ", ".join(found)


def _is_plain_poisson(result: Any, model: Any) -> bool:
    """Whether the standard errors rest on the variance being the mean."""
    return (
        type(model).__name__ in ("GLM", "Poisson")
        and _family(model) == "Poisson"
        and getattr(result, "cov_type", None) == "nonrobust"
        and getattr(result, "scale", 1) == 1
    )


def _refuse_failed_fit(result: Any, model: Any) -> None:
    report = getattr(result, "mle_retvals", None) or {}
    if not (getattr(result, "converged", True) and report.get("converged", True)):
        raise ValueError("the fit did not converge, as happens when it separates.")
    x = getattr(model, "exog", None)
    if not isinstance(x, np.ndarray) or x.ndim != 2:
        return
    norms = np.linalg.norm(x, axis=0)
    if not norms.all() or np.linalg.matrix_rank(x / norms) < x.shape[1]:
        raise ValueError(
            "a level is absent or predictors are collinear, so estimates are arbitrary."
        )
    is_likelihood = type(model).__name__ in ("GLM", "Logit", "Probit", "Poisson")
    if is_likelihood and _family(model) in ("Binomial", "Logit", "Probit", "Poisson"):
        # statsmodels reports convergence once the likelihood settles, which separation allows.
        # Under a finite maximum, one more Newton step would leave the predictions where they are.
        params = np.asarray(result.params)
        step = np.linalg.lstsq(
            model.hessian(params) / np.outer(norms, norms), model.score(params) / norms, rcond=1e-16
        )[0]
        if not np.abs(x @ (step / norms)).max() < 0.05:
            raise ValueError("the fit separates, so an estimate is infinite. Merge rare levels.")

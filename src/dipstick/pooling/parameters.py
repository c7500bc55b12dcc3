"""A statsmodels result's parameters, on the scale that their names promise."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from dipstick.models.arrays import Floats
from dipstick.pooling.copies import some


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

"""What each copy's fit predicts at rows that the analyst gives."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dipstick.formulas.columns import as_level
from dipstick.formulas.design import Design
from dipstick.formulas.formula import MAX_TERMS
from dipstick.pooling.copies import blaming, some
from dipstick.pooling.per_copy import PerCopy
from dipstick.pooling.regression import Fits

SCALES = {
    "binomial": "probability",
    "multinomial": "probabilities",
    "ordinal": "probabilities",
    "quantile": "quantile",
    "cox": "log hazard",
}


def predictions(per_copy: PerCopy, fits: Fits, newdata: Any) -> PerCopy:
    design = fits.design
    with blaming("the new data"):
        rows = _as_rows(newdata, design.predictor_columns)
        first = design.encode_new(rows, fits.statistics[0])
    labels = [
        ", ".join(f"{name} = {_shown(value)}" for name, value in row.items())
        for row in rows.to_dict("records") or [{}] * len(rows)
    ]
    if len(set(labels)) < len(labels) or "" in labels:
        labels = [f"row {i}: {label}".removesuffix(": ") for i, label in enumerate(labels, 1)]
    outcomes = design.predict(fits.estimates[0], first.take([0]), fits.on_log_scale).labels
    if len(rows) * len(outcomes) > MAX_TERMS:
        raise ValueError(
            f"There would be {len(rows) * len(outcomes):,} predictions, and the limit is "
            f"{MAX_TERMS:,}. Give fewer rows at a time."
        )
    with blaming("the new data"):
        each = [
            design.predict(
                estimates, design.encode_new(rows, own) if own else first, fits.on_log_scale
            )
            for estimates, own in zip(fits.estimates, fits.statistics, strict=True)
        ]
    outcome = design.outcome.text
    terms = [
        f"{outcome} = {level} | {label}" if len(outcomes) > 1 else label
        for label in labels
        for level in outcomes
    ]
    what = f"predicted {scale(design)}"
    derived = per_copy.derive(
        what + (", relative to a row whose terms are all zero" if fits.on_log_scale else ""),
        terms,
        np.array([one.values.ravel() for one in each]),
        np.array([one.gradient.reshape(len(terms), -1) for one in each]),
        fits.covariances,
    )
    return replace(derived, effects=fits.on_log_scale)


def scale(design: Design) -> str:
    return SCALES.get(design.family, f"mean of {design.outcome.text}")


def _as_rows(newdata: Any, columns: Sequence[str]) -> pd.DataFrame:
    if isinstance(newdata, pd.Series):
        newdata = newdata.to_dict()
    if isinstance(newdata, Mapping) and not any(map(pd.api.types.is_list_like, newdata.values())):
        newdata = [newdata]
    if not isinstance(newdata, pd.DataFrame | Mapping | list | tuple):
        raise ValueError('there is no table. Give a DataFrame, or a mapping such as {"x": [0, 1]}.')
    rows = pd.DataFrame(newdata)
    if lacking := [repr(name) for name in columns if name not in rows]:
        raise ValueError(f"there is no column {some(lacking)}. Give a value of each predictor.")
    if not len(rows):
        raise ValueError("there are no rows.")
    return rows[list(columns)].reset_index(drop=True)


def _shown(value: Any) -> Hashable:
    return as_level(float(f"{value:.10g}") if isinstance(value, float) else value)

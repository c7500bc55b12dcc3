"""What gets a release refused before any budget is spent. The reasons are not private."""

import warnings
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from dipstick.formulas.analysis import Analysis
from dipstick.formulas.design import design_for
from dipstick.models.whitening import Collinearity
from dipstick.releases.advice import trial_rows
from dipstick.releases.request import Request
from dipstick.schemas.arrays import examine, tell_steward, to_frame
from dipstick.schemas.confidential import repeats
from dipstick.schemas.schema import Schema

LARGEST_DELTA = 1e-3
MOST_REASONS = 20


def check_delta(delta: float, seed: int | None) -> None:
    if seed is None and delta > LARGEST_DELTA:
        raise ValueError(
            f"delta must be at most {LARGEST_DELTA:g} for publication, not {delta:g}, since it "
            "allows that chance of exposing each row. Keep it well below one over the number of "
            "rows, such as 1e-6, or give a seed for a trial."
        )


def admitted(frame: pd.DataFrame, request: Request, identifiers: pd.DataFrame) -> np.ndarray:
    """The table as numbers, or one error with every reason not to release it."""
    array, misfits = examine(frame, request.schema)
    reasons = [] if request.one_row_each else list(_shared_people(identifiers, request.schema))
    for misfit in misfits:
        if misfit.remedy and misfit.name not in request.accept:
            reasons.append(misfit.refusal)
        else:
            tell_steward(misfit.finding)
    for analysis in request.declared:
        if term := _collinear_term(analysis, array, request.schema):
            reasons.append(
                f"in the analysis {analysis.label!r}, {term} is constant or collinear with other "
                "predictors, so the rows cannot estimate its effect. Drop it, or one of those."
            )
    if reasons:
        lines = [f"- {reason[0].upper()}{reason[1:]}" for reason in reasons[:MOST_REASONS]]
        if more := len(reasons[MOST_REASONS:]):
            lines.append(f"There are {more} more reasons.")
        raise ValueError("\n".join(["The table is not released, and no budget was spent.", *lines]))
    return array


def _shared_people(identifiers: pd.DataFrame, schema: Schema) -> Iterator[str]:
    if absent := set(schema.primary_key) - set(map(str, [*identifiers, *identifiers.index.names])):
        tell_steward(f'the "primaryKey" is not checked, since the table lacks {min(absent)!r}.')
    for finding in repeats(identifiers, schema):
        yield (
            f"{finding} The guarantee covers one row, so a person with several is not protected. "
            "Keep one row for each person. If each row really is another person, give "
            "--one-row-each (one_row_each=True in Python)."
        )


def _collinear_term(analysis: Analysis, array: np.ndarray, schema: Schema) -> str | None:
    """Some rows can show that the predictors are independent, but it takes all to deny it."""
    term, trial = None, trial_rows(array)
    coded = [field.name for field in schema.fields if field.levels]
    for rows in (trial, array) if len(trial) < len(array) else (array,):
        design = design_for(analysis, schema)  # a new one, since it learns from real rows
        # An analysis that cannot be coded is released, and counts as undeclared.
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            if design.row_wise_obstacle:
                break
            arrays, _ = design.freeze(to_frame(rows, schema))
            found = Collinearity(arrays, "1" in arrays.blocks or not design.model.has_intercept)
            if found.full_rank:
                return None
            term = found.redundant_term(coded)
    return term

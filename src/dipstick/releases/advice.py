"""What a release tells its steward. None of it is written to the release, so it may count rows."""

import warnings

import numpy as np
import pandas as pd

from dipstick.formulas.analysis import Analysis
from dipstick.formulas.design import design_for
from dipstick.releases.coded import Coded, Missing, incomplete
from dipstick.releases.package import Contents
from dipstick.releases.request import Request
from dipstick.schemas.arrays import tell_steward, to_frame
from dipstick.schemas.schema import Schema

SIZE_TOLERANCE = 0.05
TRIAL_ROWS = 40_000


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=5)


def _undeclared(label: str, obstacle: str) -> None:
    _warn(f"The analysis {label!r} counts as undeclared: {obstacle}.")


def _check_size(request: Request, rows: int) -> None:
    if request.rows and abs(request.rows - rows) > SIZE_TOLERANCE * rows:
        tell_steward(
            f"the release rests on {rows:,} rows but {request.rows:,} were declared. `pool` and "
            "the README's recipes allow for that, but any other interval has the wrong width."
        )


def before_measuring(array: np.ndarray, request: Request) -> None:
    _check_size(request, len(array))
    if request.total.delta * len(array) >= 1:
        tell_steward("δ is at least one over the number of rows, which protects little. Lower it.")


def trial_rows(array: np.ndarray) -> np.ndarray:
    return array[:: 1 + len(array) // TRIAL_ROWS]


def _obstacle(analysis: Analysis, schema: Schema, frame: pd.DataFrame) -> str | None:
    """Such as an outcome that does not suit its family, which a release would learn too late."""
    design = design_for(analysis, schema)
    if design.row_wise_obstacle:
        return design.row_wise_obstacle
    try:
        design.freeze(frame)
    except ValueError as error:
        return str(error).rstrip(".")
    return None


def instead_of_measuring(array: np.ndarray, request: Request) -> None:
    """Refuse and warn as a release would, as far as that can be told without its noisy answers."""
    if request.synthesizer.takes_missing:
        frame = to_frame(trial_rows(array), request.schema)
        for analysis in request.declared:
            if obstacle := _obstacle(analysis, request.schema, frame):
                _undeclared(analysis.label, obstacle)
        return
    empty = np.isnan(array).all(axis=0)
    missing = tuple(Missing.ALWAYS if always else Missing.NEVER for always in empty)
    _check_groups(request, Coded(request, missing))


def _check_groups(request: Request, coded: Coded) -> None:
    if not request.analyses and len(coded.keeps.groups) > 1:
        _warn(
            "The full table is too large and no analysis is declared, so the copies keep no "
            "dependence between columns. Declare each analysis that they should support."
        )


def _check_census(array: np.ndarray, request: Request, coded: Coded) -> None:
    if dropped := incomplete(array, request.schema, coded.missing).sum():
        tell_steward(
            f"{dropped:,} rows are left out, because they have missing values in columns with too "
            "few of them to show through the noise. `dipstick check` shows any bias from this."
        )
        _check_size(request, len(array) - dropped)
    for field, missing, values in zip(request.schema.fields, coded.missing, array.T, strict=True):
        if missing is Missing.ALWAYS and not np.isnan(values).all():
            tell_steward(
                f"column {field.name!r} has too few values to show through the noise, so it is "
                "missing throughout the copies."
            )


def after_measuring(array: np.ndarray, contents: Contents) -> None:
    request = contents.request
    if contents.coded:
        _check_census(array, request, contents.coded)
        _check_groups(request, contents.coded)
    if contents.mostly_noise:
        _warn(
            "The noise rivals the counts, so the copies may be mostly noise. Use fewer columns, "
            "levels or copies, or a larger ε, and rehearse with `dipstick check`."
        )
    for analysis, declared in zip(request.declared, contents.declared, strict=True):
        if declared.obstacle:
            _undeclared(analysis.label, declared.obstacle)

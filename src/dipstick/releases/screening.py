"""What the real rows tell the steward: why a release is refused, and what to be warned of.

None of it is private, and none of it is written to the release.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from dipstick.formulas.analysis import Analysis
from dipstick.formulas.design import Design
from dipstick.formulas.sample import counted_rows
from dipstick.models.whitening import Collinearity
from dipstick.releases.coded import Coded, Missing, incomplete
from dipstick.releases.manifest import Declaration, Keeps
from dipstick.releases.package import Contents
from dipstick.releases.request import Request
from dipstick.schemas.arrays import examine, tell_steward, to_frame
from dipstick.schemas.confidential import repeats
from dipstick.schemas.schema import Field, Schema

SIZE_TOLERANCE = 0.05
TRIAL_ROWS = 40_000
MOST_REASONS = 20

Seen = tuple[str, str, str, str]
"""A column's name and type, how many values it lacks, and the others in a few words."""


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
    remedy = (
        "The guarantee covers one row, so a person with several is not protected. Say who is who "
        'in the schema, with "person": {"column": NAME, "most_rows": N}, or keep one row for each '
        "person. If each row really is another person, give --one-row-each (one_row_each=True in "
        "Python)."
    )
    if schema.person:
        remedy = (
            f"Those rows differ in {schema.identifier!r}, so someone may count as several people. "
            'Make that column the schema\'s "person", or delete it if it identifies nobody.'
        )
    yield from (f"{finding} {remedy}" for finding in repeats(identifiers, schema))


def _collinear_term(analysis: Analysis, array: np.ndarray, schema: Schema) -> str | None:
    """Some rows can show that the predictors are independent, but it takes all to deny it."""
    term, trial = None, _trial_rows(array)
    coded = [field.name for field in schema.fields if field.levels]
    for rows in (trial, array) if len(trial) < len(array) else (array,):
        design = Design(analysis, schema)  # a new one, since it learns from real rows
        # An analysis that cannot be coded is released, and counts as undeclared.
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            if design.row_wise_obstacle:
                break
            arrays, used = design.freeze(to_frame(rows, schema))
            if len(used) and (more := _absent_levels(rows[used], design, schema)):
                arrays, _ = design.freeze(to_frame(np.vstack([rows, *more]), schema))
            found = Collinearity(arrays, "1" in arrays.blocks or not design.model.has_intercept)
            if found.full_rank:
                return None
            term = found.redundant_term(coded)
    return term


def _absent_levels(rows: np.ndarray, design: Design, schema: Schema) -> list[np.ndarray]:
    """A made-up row for each absent level of a column that the formula computes with.

    `I(g == "b") + I(g == "c")` is then no more collinear than `g` is, if nobody has g's others.
    """
    computed = {n for f in design.factors.values() if f.code and not f.is_code for n in f.columns}
    return [
        np.r_[rows[0, :j], code, rows[0, j + 1 :]]
        for j, field in enumerate(schema.fields)
        if field.name in computed
        for code in np.setdiff1d(np.arange(len(field.levels)), rows[:, j])
    ]


def _check_size(request: Request, rows: int) -> None:
    if request.rows and abs(request.rows - rows) > SIZE_TOLERANCE * rows:
        tell_steward(
            f"the release rests on {rows:,} rows but {request.rows:,} were declared. `pool` and "
            "the README's recipes allow for that, but any other interval from the copies has the "
            "wrong width."
        )


def _partly_undefined(design: Design, frame: pd.DataFrame) -> bool:
    """A release leaves out a complete row that the formula cannot take, but `pool` refuses it."""
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):
        complete, _ = counted_rows(frame, design.analysis, design.columns)
        return not design.row_wise_obstacle and len(design.freeze(frame)[1]) < len(complete)
    return False


def before_measuring(array: np.ndarray, request: Request) -> None:
    _check_size(request, len(array))
    frame = to_frame(_trial_rows(array), request.schema)
    for analysis in request.declared:
        if _partly_undefined(Design(analysis, request.schema), frame):
            tell_steward(
                f"the analysis {analysis.label!r} is undefined in some rows, as log(x) is at 0, so "
                "`pool` may refuse it. Change its formula, or give it a subgroup without them."
            )
    if request.total.delta * len(array) >= 1:
        tell_steward("δ is at least one over the number of rows, which protects little. Lower it.")


def after_measuring(array: np.ndarray, contents: Contents) -> None:
    request, missing = contents.request, contents.coded.missing if contents.coded else ()
    if missing and (dropped := incomplete(array, request.schema, missing).sum()):
        tell_steward(
            f"{dropped:,} rows are left out, because they have missing values in columns with too "
            "few of them to show through the noise. `dipstick check` shows any bias from this."
        )
        _check_size(request, len(array) - dropped)
    for j, state in enumerate(missing):
        if state is Missing.ALWAYS and not np.isnan(array[:, j]).all():
            tell_steward(
                f"column {request.schema.names[j]!r} has too few values to show through the "
                "noise, so it is missing throughout the copies."
            )


def dry_run(read: Callable[[], np.ndarray], request: Request) -> tuple[int, list[Seen]]:
    """Refuse and warn as a release would, short of its noisy answers. Gives the rows' number."""
    array, schema = read(), request.schema
    before_measuring(array, request)
    declared, coded = [Declaration(analysis={}) for _ in request.declared], None
    if request.synthesizer.takes_missing:
        frame = to_frame(_trial_rows(array), schema)
        for entry, analysis in zip(declared, request.declared, strict=True):
            entry.obstacle = _obstacle(Design(analysis, schema), frame)
    else:
        empty = np.isnan(array).all(axis=0)
        coded = Coded(request, [Missing.ALWAYS if e else Missing.NEVER for e in empty])
    keeps = coded.keeps if coded else Keeps(groups=[])
    for caution in Contents(request, 0, declared, keeps, False, coded).cautions():
        warnings.warn(caution, stacklevel=2)
    return len(array), [_seen(field, array[:, j], schema) for j, field in enumerate(schema.fields)]


def _obstacle(design: Design, frame: pd.DataFrame) -> str | None:
    """Such as an outcome that does not suit its family, which a release would learn too late."""
    try:
        if not design.row_wise_obstacle:
            design.freeze(frame)
    except ValueError as error:
        return str(error).rstrip(".")
    return design.row_wise_obstacle


def _seen(field: Field, values: np.ndarray, schema: Schema) -> Seen:
    present, seen = values[~np.isnan(values)], "none"
    if field.name == schema.identifier:
        seen = f"{len(np.unique(present)):,} people"
    elif field.levels:
        seen = f"{len(np.unique(present))} of {len(field.levels)} levels"
    elif len(present):
        seen = f"{field.value(present.min())} to {field.value(present.max())}"
    return field.name, field.type, f"{len(values) - len(present):,}", seen


def _trial_rows(array: np.ndarray) -> np.ndarray:
    return array[:: 1 + len(array) // TRIAL_ROWS]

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
from dipstick.models.whitening import Collinearity
from dipstick.releases.coded import Coded, Missing, incomplete
from dipstick.releases.manifest import PERSON_UNIT, UNIT
from dipstick.releases.package import Contents
from dipstick.releases.request import Request
from dipstick.render.text import printable
from dipstick.schemas.arrays import examine, tell_steward, to_frame
from dipstick.schemas.confidential import repeats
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
            "the README's recipes allow for that, but any other interval from the copies has the "
            "wrong width."
        )


def before_measuring(array: np.ndarray, request: Request) -> None:
    _check_size(request, len(array))
    if request.total.delta * len(array) >= 1:
        tell_steward("δ is at least one over the number of rows, which protects little. Lower it.")


def _trial_rows(array: np.ndarray) -> np.ndarray:
    return array[:: 1 + len(array) // TRIAL_ROWS]


def _obstacle(analysis: Analysis, schema: Schema, frame: pd.DataFrame) -> str | None:
    """Such as an outcome that does not suit its family, which a release would learn too late."""
    design = Design(analysis, schema)
    if design.row_wise_obstacle:
        return design.row_wise_obstacle
    try:
        design.freeze(frame)
    except ValueError as error:
        return str(error).rstrip(".")
    return None


def dry_run(read: Callable[[], np.ndarray], request: Request) -> list[str]:
    """Refuse and warn as a release would, short of its noisy answers, and say what was read."""
    array = read()
    before_measuring(array, request)
    if request.synthesizer.takes_missing:
        frame = to_frame(_trial_rows(array), request.schema)
        for analysis in request.declared:
            if obstacle := _obstacle(analysis, request.schema, frame):
                _undeclared(analysis.label, obstacle)
    else:
        empty = np.isnan(array).all(axis=0)
        _check_groups(Coded(request, [Missing.ALWAYS if e else Missing.NEVER for e in empty]))
    rows = [("column", "type", "missing", "values as read")]
    for field, values in zip(request.schema.fields, array.T, strict=True):
        present = values[~np.isnan(values)]
        if field.name == request.schema.identifier:
            seen = f"{len(np.unique(present)):,} people"
        elif field.levels:
            seen = f"{len(np.unique(present))} of {len(field.levels)} levels"
        elif len(present):
            seen = f"{field.value(present.min())} to {field.value(present.max())}"
        else:
            seen = "none"
        rows.append((printable(field.name), field.type, f"{len(values) - len(present):,}", seen))
    width = max(len(row[0]) for row in rows)
    return [
        f"Read {len(array):,} rows. This report is not private: take no bound from it.",
        *(f"  {a:<{width}}  {b:<8}  {c:>9}  {d}" for a, b, c, d in rows),
        *(f"Declared: {a.label} ({a.family})" for a in request.declared),
        f"Would release {request.copies} copies by {request.method}, with "
        f"ε = {request.total.epsilon:g} and δ = {request.total.delta:g} in total.",
        PERSON_UNIT if request.schema.person else UNIT,
        "Nothing was measured or written, and no budget was spent.",
    ]


def _check_groups(coded: Coded) -> None:
    if not coded.method.analyses and len(coded.keeps.groups) > 1:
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
        _check_groups(contents.coded)
    if contents.mostly_noise:
        _warn(
            "The noise rivals the counts, so the release may be mostly noise. Use fewer columns, "
            "levels or copies, or a larger ε, and rehearse with `dipstick check`."
        )
    for analysis, declared in zip(request.declared, contents.declared, strict=True):
        if declared.obstacle:
            _undeclared(analysis.label, declared.obstacle)
        if declared.unanswered:
            _warn(f"The release has no answer to {analysis.label!r}: {declared.unanswered}.")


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

"""A first draft of a table's schema."""

import json
import warnings
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dipstick.formats.cells import MISSING_NUMBERS
from dipstick.formats.read import Dialect, read_table
from dipstick.schemas.field import LARGEST_BOUND, MOST_LEVELS, Field
from dipstick.schemas.parsing import parse, refuse_doubtful_marks

_MARKS = ({}, *({"decimalChar": a} for a in ".,"), {"decimalChar": ",", "groupChar": "."})
_DAYS = ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d-%m-%Y", "%m-%d-%Y", "%d%b%Y")


def draft(path: Path, dialect: Dialect, public: bool) -> dict[str, Any]:
    """Each column's name, type and spelling. Bounds and levels are blank unless it is `public`."""
    typed = read_table(path, dialect=dialect)
    with warnings.catch_warnings(action="ignore"):  # the first reading has given them
        texts = read_table(path, text=list(typed), dialect=dialect)
    fields = []
    for name in typed:
        present = typed[name].notna() & ~texts[name].isin(MISSING_NUMBERS)
        field = {"name": name, **_kind(typed[name][present], texts[name][present].astype("string"))}
        constraints = _blank(field)
        if public:
            coded = field["type"] == "string" and pd.api.types.is_numeric_dtype(typed[name])
            column = texts[name].where(present) if coded else typed[name]
            constraints = _filled(field, column, dialect.missing) or {}
            if not constraints:
                warnings.warn(
                    f"Column {name!r} is left out: it has no values, or is an identifier or text.",
                    stacklevel=2,
                )
                continue
        fields.append(field | {"constraints": constraints})
    return {"fields": fields, "missingValues": ["", *dialect.missing], "rules": []}


def as_json(schema: dict[str, Any]) -> str:
    """With a line for each field, which is easier to fill in than a line for each value."""
    fields = ",\n".join(
        f"    {json.dumps(field, ensure_ascii=False)}" for field in schema["fields"]
    )
    rest = {name: value for name, value in schema.items() if name != "fields"}
    others = ",\n".join(f'  "{k}": {json.dumps(v, ensure_ascii=False)}' for k, v in rest.items())
    return f'{{\n  "fields": [\n{fields}\n  ],\n{others}\n}}\n'


def _trial(**properties: Any) -> Field:
    ends = ("0001-01-01", "9999-12-31") if "date" in properties["type"] else (0, 1)
    constraints = dict(zip(("minimum", "maximum"), ends, strict=True))
    return Field.model_validate({"name": "trial", **properties, "constraints": constraints})


def _kind(values: pd.Series, text: pd.Series) -> dict[str, Any]:
    if not len(values) or isinstance(values.dtype, pd.CategoricalDtype):
        return {"type": "string"}
    if text.isin(["true", "True", "TRUE", "false", "False", "FALSE"]).all():
        return {"type": "boolean"}
    if pd.api.types.is_numeric_dtype(values):
        if text.str.fullmatch(r"0\d+").any():  # codes such as 007
            return {"type": "string"}
        return {"type": "number" if (values % 1).any() else "integer", **_marks(values, text)}
    distinct = text.drop_duplicates()
    timed = distinct.str.contains(r"\d:\d") & ~distinct.str.contains(r"[ T]00:00(?::00)?$")
    kind = "datetime" if timed.any() else "date"
    times = ("", " %H:%M", " %H:%M:%S") if timed.any() else ("",)
    formats = ["default", *(day + time for day in _DAYS for time in times)]
    for cells in (distinct[:5], distinct):
        trials = {form: _trial(type=kind, format=form) for form in formats}
        formats = [form for form in formats if not len(parse(cells, trials[form], ())[1])]
        if "default" in formats:
            formats = ["default"]
    if formats == ["default"]:
        return {"type": kind}
    if formats:  # with several, the steward must say whether the day or the month comes first
        return {"type": kind, "format": None if formats[1:] else formats[0]}
    return {"type": "string"}


def _marks(values: pd.Series, text: pd.Series) -> dict[str, str]:
    """The fewest properties under which a release reads the numbers as they were read here."""
    for marks in _MARKS[bool(text.str.contains(",").any()) :]:
        field = _trial(type="number", **marks)
        with suppress(ValueError):
            refuse_doubtful_marks({field.name: (field, text)}, ";")
            if np.array_equal(parse(text, field, ())[0], values):
                return marks
    return {}


def _blank(field: dict[str, Any]) -> dict[str, Any]:
    if field["type"] == "boolean":
        return {"required": False}
    if field["type"] == "string":
        return {"required": False, "enum": []}
    return {"required": False, "minimum": None, "maximum": None}


def _filled(
    field: dict[str, Any], column: pd.Series, missing: Collection[str]
) -> dict[str, Any] | None:
    """None for a column that no schema can describe."""
    constraints = _blank(field) | {"required": bool(column.notna().all())}
    if field["type"] == "string":
        levels = [level.strip() for level in column.dropna().astype(str).unique()]
        if isinstance(column.dtype, pd.CategoricalDtype):
            levels = [str(level).strip() for level in column.cat.categories]
        else:
            levels.sort()
        identifies = len(levels) > MOST_LEVELS or len(levels) == len(column) > 20
        return constraints | {"enum": levels} if levels and not identifies else None
    if field["type"] == "boolean" or field.get("format", "") is None:
        return constraints
    trial = _trial(**field)
    values = parse(column, trial, missing)[0]
    ends = [float(np.nanmin(values)), float(np.nanmax(values))]
    if not max(map(abs, ends)) <= LARGEST_BOUND:
        return None
    low, high = map(trial.value, ends)
    return {"required": not np.isnan(values).any(), "minimum": low, "maximum": high}

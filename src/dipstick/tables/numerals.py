"""Numbers as people write them: with decimal commas, grouped digits, or a unit beside them."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dipstick.tables.field import IN_GROUPS, Field

PLAIN_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_GROUPED = r"[-+−]?[1-9]\d{{0,2}}({0}\d{{3}})+"


def bare(text: pd.Series, field: Field) -> pd.Series:
    """Without the € or % that `"bareNumber": false` allows. (5) and 5- may be negative, so stay."""
    if field.bare_number:
        return text
    text = text.str.replace(r"^(\D*[A-Za-z])\.", r"\1", regex=True)  # the point of "Rs.95"
    text = text.str.replace(r"^[^-−\d(.,]*([-−]?)[^-−\d(.,]*", r"\1", regex=True)
    return text.str.replace(r"(\d)([.,]-)?[^-−\d)]*$", r"\1", regex=True)


def read_numbers(text: pd.Series, field: Field) -> np.ndarray:
    text = bare(text, field).copy()
    marked = text.notna()
    if field.group_char != ".":
        marked &= ~text.str.fullmatch(PLAIN_NUMBER, na=False)
    text[marked] = _plainly(text[marked], field)
    cells = pa.array(text.where(text.str.fullmatch(PLAIN_NUMBER, na=False)))
    return pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)


def _plainly(text: pd.Series, field: Field) -> pd.Series:
    """Numbers respelt as 1234.5. A mark groups digits only where they do fall into groups."""
    text = text.str.replace("−", "-")
    group = field.group_char or ("," if field.decimal_char == "." else " ")
    mark = f"(?:[ '\u00a0\u202f]|{re.escape(group)})"
    grouped = text.str.fullmatch(IN_GROUPS.format(mark))
    text = text.mask(grouped, text.str.replace(mark, "", regex=True))
    return text if group == "," or field.decimal_char == "." else text.str.replace(",", ".")


def _numbers_with(mark: str, text: pd.Series) -> pd.Series:
    marked = text[text.str.contains(mark, regex=False, na=False)]
    return marked[marked.str.fullmatch(r"[-+−]?[.,]?\d[\d.,]*")]


def refuse_doubtful_marks(columns: Mapping[str, tuple[Field, pd.Series]], separator: str) -> None:
    """Refuse a column in which a point or comma may group thousands, unless the schema says.

    Other cells are evidence only for refusing. A file that is accepted is read cell by cell.
    """
    points, commas = {}, {}
    for name, (field, text) in columns.items():
        text = bare(text, field)
        points[name], commas[name] = _numbers_with(".", text), _numbers_with(",", text)
    grouped = {name: points[name].str.fullmatch(_GROUPED.format(r"\.")) for name in columns}
    commas_used = any(
        field.decimal_char == "," or not commas[name].str.fullmatch(_GROUPED.format(",")).all()
        for name, (field, _) in columns.items()
        if field.decimal_char != "." and field.group_char != ","
    ) or (separator == ";" and all(cells.all() for cells in grouped.values()))
    for name, (field, _) in columns.items():
        if field.group_char in (".", ",") or field.decimal_char == ".":
            continue
        dotted, with_comma = points[name], commas[name]
        fractions = field.whole and not dotted.str.endswith(".000").all()
        thousands = with_comma.str.fullmatch(_GROUPED.format(","))
        doubts = [with_comma[with_comma.str.contains(r"\.|,.*,")]]
        if (
            field.decimal_char
            or len(with_comma)
            or (grouped[name].all() and (commas_used or fractions))
        ):
            doubts.append(dotted[grouped[name]])
        if not (field.decimal_char or field.group_char) and (thousands.all() or len(dotted)):
            doubts.append(with_comma[thousands])
        if examples := [cells.iloc[0] for cells in doubts if len(cells)]:
            raise ValueError(
                f"The marks in column {name!r}, as in {examples[0][:30]!r}, could be decimal or "
                'thousands. Give that field its "decimalChar" in the schema, and its "groupChar" '
                "if it has one."
            )

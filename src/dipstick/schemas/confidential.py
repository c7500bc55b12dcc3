"""Reading the file of a release, and the identifiers that show whether someone has several rows.

No row may change how another is read. Layout and types come from the schema and the header, and
each row is then read by itself. What other rows show can get the file refused, but never changes a
reading.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dipstick.formats.cells import MISSING_NUMBERS, Dialect, as_text
from dipstick.formats.layout import describe_notes
from dipstick.formats.read import opened
from dipstick.schemas.arrays import mention_others, tell_steward
from dipstick.schemas.field import Field
from dipstick.schemas.parsing import parse
from dipstick.schemas.schema import Schema

_ROLE = "patient|person|subject|participant|respondent|individual"
_NUMBERED = (
    f"{_ROLE}|pat|pt|pers|subj|record|case|customer|client|member|student|employee|donor|"
    "applicant|candidate|resident|citizen|taxpayer|inmate|prisoner|volunteer|player|athlete|driver"
)
_OWNER = (
    f"{_NUMBERED}|resp|ind|indiv|rec|study|response|user|cust|pupil|emp|worker|child|"
    "infant|baby|mother|father|woman|man|beneficiary|bene|voter|enrol|enrollee"
)
_ID = "id(entifier|_?(code|no|nr|num|number))?|uu?id|guid"
_KNOWN = (
    "[pe]id|pidp|ptid|rid|usubjid|seqn|hhidpn|dupersid|mergeid|cpsidp|mrn|ssn|"
    "pubid|xwaveid|lopnr|(nhs|hospital|social_?security)_?(no|number)"
)
_QUALIFIER = "unique|anon|anonymous|hash|hashed|pseudo|encrypted|original|orig|new|old|national|x|y"
IDENTIFIER = re.compile(
    rf"(({_QUALIFIER})_?)*"
    rf"({_ID}|{_KNOWN}|id_?({_OWNER})|(\w+_)?({_OWNER})s?_?({_ID})"
    rf"|(\w+_)?({_NUMBERED})_?(no|nr|nbr|num|number|code|key|ref|hash))"
    rf"(_({_QUALIFIER}|\d+))*|{_ROLE}"
)
"""Of a name's words, joined by underscores. A site's or a household's identifier is none."""
_AMBIGUOUS = f"{_ROLE}|[per]id"
"""Names that a question has too, such as a school's subject or a party's identification."""
MOST_ANSWERS = 30
_HOUSEHOLD = r"(hh|house|household|family|dwelling)(_?(id|no|nr|num|number))?|serial(_?no)?"


def read_data(path: Path, schema: Schema, encoding: str | None, sheet: str | None) -> pd.DataFrame:
    """The schema's columns of a file, as text unless the file itself declares their types."""
    frame = _read(path, schema, encoding, sheet)
    mention_others(frame.attrs["columns"], schema)
    if notes := frame.attrs.pop("notes"):
        tell_steward(describe_notes(notes))
    return frame


def read_identifiers(
    frame: pd.DataFrame, path: Path, schema: Schema, encoding: str | None, sheet: str | None
) -> pd.DataFrame:
    """The identifiers in the file that `read_data` gave this frame of, in its schema or not.

    They get a reading of their own, so that they have no say in how the released cells are read.
    """
    names = identifying(frame.attrs["columns"], schema)
    if others := [name for name in names if name not in schema.names]:
        frame = _read(path, schema, encoding, sheet, others)
    return frame[names]


def _read(
    path: Path, schema: Schema, encoding: str | None, sheet: str | None, others: Sequence[str] = ()
) -> pd.DataFrame:
    """The schema's columns and any `others`, as text unless the file stores types.

    In its `attrs` are the names of all "columns", and any "separator" and "notes" left out.
    """
    levels = {str(level) for field in schema.fields for level in (*field.levels, *field.labels)}
    wanted, storage = [*schema.names, *others], schema.storage
    dialect = Dialect(
        encoding or storage.encoding,
        sheet=sheet or storage.sheet_name,
        separators=storage.delimiter,
        confidential=True,
        levels=levels,
    )
    with opened(path, wanted, dialect) as cells:
        if isinstance(frame := cells.table, pa.Table):
            frame = pd.DataFrame({n: pd.array(frame[n], "string[pyarrow]") for n in wanted})
        for field in schema.fields:
            if field.type == "date" and field.name in cells.local:
                _refuse_doubtful_days(field.name, frame[field.name].dropna())
            if field.name != schema.identifier and (known := cells.labels.get(field.name)):
                column = frame[field.name]
                frame[field.name] = _labels_or_codes(column, known, field, schema.blanks(field))
    names = tuple(filter(None, cells.names))
    frame.attrs = {"columns": names, "separator": cells.separator, "notes": cells.notes}
    return frame


def _labels_or_codes(
    column: pd.Series, labels: Mapping[Any, str], field: Field, missing: Collection[str]
) -> pd.Series:
    """Each cell's label if the field can hold it, and otherwise its code. Either can be missing.

    A label can be a number: Stata's `encode` labels the code 1 with the 2005 that it replaced.
    """
    codes = pd.Series(list(labels), dtype=object)
    texts = pd.Series([labels[code].strip() for code in codes], dtype=object)
    blanks = {*missing, *(MISSING_NUMBERS if field.numeric and not field.levels else ())} - {""}
    absent = texts.isin(blanks) | codes.map(as_text).isin(missing)
    column = column.mask(column.isin(codes[absent]))
    meant = pd.Series([field.labels.get(text, text) for text in texts], dtype=object)
    bare = field.model_copy(update={"bare_number": True})  # "1-9 years" is not a number
    by_label, by_code = parse(meant, bare, missing)[0], parse(codes, field, missing)[0]
    used = codes.isin(column.dropna().unique()).to_numpy()
    _refuse_doubtful_codes(field, codes[used], texts[used], by_label[used], by_code[used])
    listed = ~np.isnan(by_label)
    if not listed.any():
        return column
    chosen = column.map(dict(zip(codes[listed], meant[listed], strict=True)))
    return chosen.astype(object).where(chosen.notna(), column)


def _refuse_doubtful_codes(
    field: Field, codes: pd.Series, texts: pd.Series, by_label: np.ndarray, by_code: np.ndarray
) -> None:
    """Refuse to read some cells by their codes where others show that the codes are not meant."""
    coded = np.isnan(by_label) & ~np.isnan(by_code)
    against = np.abs(by_label - by_code) > 0
    remedy = '"categories" with their labels'
    if field.type == "boolean":
        remedy = '"trueValues" and "falseValues"'
        # Under the codes 1 and 2, the 1 would be true even if it is labelled No.
        if len(set(np.fmax(by_label, by_code)) & {0, 1}) < 2:
            against |= np.isnan(by_label) & np.isnan(by_code)
    if coded.any() and against.any():
        first, second = sorted((coded.argmax(), against.argmax()))
        pairs = (f"{as_text(codes.iloc[j])} is {texts.iloc[j][:40]!r}" for j in (first, second))
        raise ValueError(
            f"in column {field.name!r}, {' and '.join(pairs)}, so neither its codes nor its labels "
            f'clearly fit the schema. Give that field {remedy}, or list a label in "missingValues".'
        )


def _refuse_doubtful_days(name: str, times: pd.Series) -> None:
    """Days that were saved in another time zone are not midnight here, and may be a day out."""
    if times.dt.hour.any() or times.dt.minute.any():
        raise ValueError(
            f"column {name!r} has times with no time zone, so their day depends on where they are "
            "read. In R, make them dates with as.Date(format(x))."
        )


def _words(name: str) -> str:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name[:100])
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))


def _named_so(name: str) -> bool:
    return bool(IDENTIFIER.fullmatch(_words(name)))


def identifying(names: Collection[str], schema: Schema) -> list[str]:
    """Those of a table's columns that are in its primary key, or are named as identifiers are."""
    keys = (*schema.primary_key, schema.identifier)
    return [name for name in dict.fromkeys(names) if name in keys or _named_so(name)]


def repeats(table: pd.DataFrame, schema: Schema) -> Iterator[str]:
    """Not private: what shows that rows share a person. A blank cell identifies nobody.

    The rows of one declared person count once, so that a second identifier must agree with it.
    """
    columns = {}
    # pandas users keep an identifier in the index, too.
    for place, name in enumerate(table.index.names):
        if identifying([str(name)], schema):
            columns[str(name)] = pd.Series(table.index.get_level_values(place))
    for place, name in enumerate(map(str, table.columns)):
        if identifying([name], schema):
            columns[name] = table.iloc[:, place].reset_index(drop=True)
    blanks = {field.name: schema.blanks(field) for field in schema.fields}
    for name, column in columns.items():
        text = column.astype("string").str.strip().str.removesuffix(".0")  # as a float shows 7
        absent = ["", *MISSING_NUMBERS, *blanks.get(name, schema.missing_values)]
        columns[name] = text.mask(text.isin(absent))

    keys: dict[tuple[str, ...], str] = {
        (name,): f"column {name!r}"
        for name, column in columns.items()
        if _named_so(name) and not _names_nobody(name, column, schema)
    }
    if schema.primary_key and set(schema.primary_key) <= set(columns):
        keys[schema.primary_key] = f'the "primaryKey" {", ".join(map(repr, schema.primary_key))}'
    for key, subject in keys.items():
        rows = pd.DataFrame({name: columns[name] for name in key}).dropna(how="all")
        if schema.identifier:
            rows = rows[~rows.assign(**{"": columns[schema.identifier]}).duplicated()]
        if again := rows.duplicated().sum():
            yield f"{subject} repeats an earlier row's value in {again:,} of {len(rows):,} rows."


def _names_nobody(name: str, column: pd.Series, schema: Schema) -> bool:
    """Whether it holds answers, the name of the one study, or a number within a household."""
    words, distinct = _words(name), column.dropna().drop_duplicates()
    if re.fullmatch(_AMBIGUOUS, words) and len(distinct) <= MOST_ANSWERS:
        declared = any(field.name == name and field.levels for field in schema.fields)
        return declared or len(distinct) <= 2 or not distinct.str.contains(r"\d").any()
    others = [_words(other) for other in schema.primary_key if other != name]
    if name in schema.primary_key and len(others) == 1 and re.fullmatch(_HOUSEHOLD, others[0]):
        return bool(distinct.str.fullmatch(r"\d\d?").all())
    return words.startswith("study") and len(distinct) == 1

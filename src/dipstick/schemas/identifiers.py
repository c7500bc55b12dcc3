"""The columns that tell people apart, and whether they show that someone has several rows."""

import re
from collections.abc import Collection, Iterator

import pandas as pd

from dipstick.formats.cells import MISSING_NUMBERS
from dipstick.schemas.schema import Schema

_ROLE = "patient|person|subject|participant|respondent|individual"
_NUMBERED = f"{_ROLE}|pat|subj|record|case|customer|client|member|student|employee|donor"
_OWNER = (
    f"{_NUMBERED}|pt|pers|resp|ind|indiv|rec|study|response|user|cust|pupil|emp|worker|child|"
    "mother|beneficiary|bene|voter"
)
_ID = "id(entifier|_?(code|no|nr|num|number))?|uu?id|guid"
_KNOWN = (
    "[pe]id|pidp|ptid|rid|usubjid|seqn|hhidpn|dupersid|mergeid|cpsidp|mrn|ssn|"
    "(nhs|social_?security)_?(no|number)"
)
_QUALIFIER = "unique|anon|anonymous|hash|hashed|pseudo|encrypted|original|orig|new|old|national|x|y"
IDENTIFIER = re.compile(
    rf"(({_QUALIFIER})_?)*"
    rf"({_ID}|{_KNOWN}|id_?({_OWNER})|(\w+_)?({_OWNER})s?_?({_ID})"
    rf"|(\w+_)?({_NUMBERED})_?(no|nr|nbr|num|number|code|key))"
    rf"(_({_QUALIFIER}|\d+))*|{_ROLE}"
)
"""Of a name's words, joined by underscores. A site's or a household's identifier is none."""
MOST_ANSWERS = 12
"""A column called just `subject` or `patient` holds answers if it has no more values than this."""


def _words(name: str) -> str:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name[:100])
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))


def _named_so(name: str) -> bool:
    return bool(IDENTIFIER.fullmatch(_words(name)))


def identifying(names: Collection[str], schema: Schema) -> list[str]:
    """Those of a table's columns that are in its primary key, or are named as identifiers are."""
    return [name for name in dict.fromkeys(names) if name in schema.primary_key or _named_so(name)]


def repeats(table: pd.DataFrame, schema: Schema) -> Iterator[str]:
    """Not private: what shows that rows share a person. A blank cell identifies nobody."""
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

    keys: dict[tuple[str, ...], str] = {(n,): f"column {n!r}" for n in columns if _named_so(n)}
    if schema.primary_key and set(schema.primary_key) <= set(columns):
        keys[schema.primary_key] = f'the "primaryKey" {", ".join(map(repr, schema.primary_key))}'
    for key, subject in keys.items():
        rows = pd.DataFrame({name: columns[name] for name in key}).dropna(how="all")
        again = rows.duplicated().sum()
        answers = key != schema.primary_key and re.fullmatch(_ROLE, _words(key[0]))
        if again and not (answers and len(rows) - again <= MOST_ANSWERS):
            yield f"{subject} repeats an earlier row's value in {again:,} of {len(rows):,} rows."

"""Reading who is who in a table with several rows a person, and what in it breaks the schema."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from dipstick.formats.cells import MISSING_NUMBERS, as_text
from dipstick.privacy.people import arranged
from dipstick.schemas.schema import Field, Schema


def identify(cells: pd.Series, field: Field, schema: Schema) -> np.ndarray:
    """A number for each distinct text. It depends on other rows, so only its equality may count."""
    # Among objects, pandas would take True for 1, under whichever spelling came first.
    spelt = cells.map(as_text, na_action="ignore") if cells.dtype == object else cells
    codes, distinct = pd.factorize(spelt)
    texts = pd.Series([as_text(cell).strip() for cell in distinct.tolist()], dtype=object)
    blanks = ["", *schema.blanks(field), *(MISSING_NUMBERS * (field.missing_values is None))]
    numbers = np.append(pd.factorize(texts.mask(texts.isin(blanks)))[0], -1)[codes]
    if nameless := np.sum(numbers < 0):
        raise ValueError(
            f"In {nameless:,} of {len(cells):,} rows, {field.name!r} is blank or means missing, so "
            "their person cannot be protected. Fill in the identifier, or delete those rows."
        )
    return numbers + 1.0


def departures(array: np.ndarray, schema: Schema) -> Iterator[tuple[str, int, str, str]]:
    """Each a column, a number of rows, what they do, and the remedy if there are many."""
    person, unit = schema.person, schema.unit
    if not (person and unit):
        return
    rows, people = arranged(array, unit)
    distinct = len(arranged(array, unit._replace(most_rows=len(array)))[0])
    repeats = f"are left out, because they repeat their person's {person.order!r}"
    remedy = 'Merge such rows, or take "order" out of the schema to keep them all.'
    yield str(person.order), len(array) - distinct, repeats, remedy
    dropped = f"are left out, because they come after their person's first {unit.most_rows}"
    yield person.column, distinct - len(rows), dropped, ""
    for name in person.constant:
        values = rows[:, schema.names.index(name)]
        differ = np.sum(np.abs(values - people.first(values)) > 0)
        differs = f"differ from their person's first {name!r}, and take that value"
        yield name, differ, differs, 'Take the column out of "constant".'
        filled = np.sum(np.isnan(values) & ~np.isnan(people.first(values)))
        yield name, filled, f"lack {name!r}, and take it from their person's other rows", ""

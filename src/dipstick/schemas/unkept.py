"""What a schema says that changes no cell's reading, and that copies do not keep.

Such a schema is usable, so these are warnings. What would change a reading is supported or refused.
"""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from dipstick.schemas.field import Field

KEYS = ("primaryKey", "uniqueKeys", "foreignKeys")


def of_table(content: Mapping[str, Any], key_is_released: bool) -> Iterator[str]:
    for key in KEYS:
        if content.get(key) and (key != "primaryKey" or key_is_released):
            yield f'copies do not keep its "{key}". Leave out the columns that are identifiers'
    if content.get("constraints"):
        yield 'its "constraints" are ignored. Conditions on rows go under "rules"'


def of_field(field: Field, content: Mapping[str, Any]) -> Iterator[str]:
    for name, value in (field.constraints.model_extra or {}).items():
        if name != "unique":
            yield f'the constraint "{name}" is not known, and is ignored'
        elif value:
            yield 'copies do not keep "unique". Leave the column out if it is an identifier'
    if content.get("categories") and not field.categories:
        yield 'its "categories" are ignored, because they do not list levels that it can have'
    try:
        if broken := [level for level in field.levels if not _allowed(field, level)]:
            shown = broken[0] if field.type in ("string", "boolean") else field.value(broken[0])
            yield f"copies can have the level {shown!r}, although its other constraints rule it out"
    except (ValueError, re.error) as error:
        yield f"its levels are not checked against its other constraints ({error})"


def _allowed(field: Field, level: Any) -> bool:
    given = field.constraints
    if field.type == "boolean":
        spellings = (str(level), *(field.true_values if level else field.false_values))
        return not given.enum or any(str(value) in spellings for value in given.enum)
    if field.type != "string":
        low, high = field.declared_range()
        return low <= level <= high
    longest = math.inf if given.max_length is None else given.max_length
    matches = given.pattern is None or re.fullmatch(given.pattern, level)
    return bool(matches) and (given.min_length or 0) <= len(level) <= longest

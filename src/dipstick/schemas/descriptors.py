"""A schema's JSON as written: where it lies in a package, and what of it is ignored.

What would change a cell's reading is supported or refused. What copies merely do not keep leaves
the schema usable, and gets a warning.
"""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import pydantic

from dipstick.schemas.field import Descriptor, Field

KEYS = ("primaryKey", "uniqueKeys", "foreignKeys")
# The properties of a Table Dialect that would change how a file is read, and what is supported.
_DIALECT: dict[str, tuple[Any, ...]] = {
    "header": (True,),
    "headerRows": ([1],),
    "quoteChar": ('"',),
    "doubleQuote": (True,),
    "lineTerminator": ("\n", "\r\n", "\r"),
    "nullSequence": ("",),
    "escapeChar": (),
    "commentChar": (),
    "commentRows": ([],),
    "sheetNumber": (),
}


class Storage(Descriptor):
    """What a resource says about its file."""

    encoding: str | None = None
    delimiter: str | None = pydantic.Field(default=None, min_length=1, max_length=1)
    sheet_name: str | None = None


def unwrap(content: Any, table: Path | None, read: Callable[[str], Any]) -> Any:
    """The schema of `table`, with its `storage`. `read` opens a file beside the descriptor."""
    if not isinstance(content, Mapping):
        return content
    if "fields" in content:
        # An author's own property called `storage` is not ours.
        return {key: value for key, value in content.items() if key != "storage"}
    if isinstance(content.get("resources"), list):
        content = _resource(content["resources"], table)
    if "schema" not in content:
        return content
    schema, dialect = (_part(content, name, read) for name in ("schema", "dialect"))
    for name, supported in _DIALECT.items():
        if name in dialect and dialect[name] not in supported:
            raise ValueError(
                f'"{name}": {dialect[name]!r} in its dialect is not supported. Save the table as '
                "a plain CSV file with a header, and delete that property."
            )
    return {**schema, "storage": {**dialect, "encoding": content.get("encoding")}}


def _resource(resources: list[Any], table: Path | None) -> Mapping[str, Any]:
    tables = [each for each in resources if isinstance(each, Mapping) and "schema" in each]
    if not tables:
        raise ValueError("none of its resources has a schema.")
    named = [
        each for each in tables if table and PurePosixPath(str(each.get("path"))).name == table.name
    ]
    first, *others = named or tables
    if any(other["schema"] != first["schema"] for other in others):
        listed = ", ".join(repr(each.get("path", each.get("name"))) for each in tables[:10])
        raise ValueError(
            f"its resources {listed} have different schemas. Give the one resource that is meant, "
            "or a data file with the name that is in its path."
        )
    return first


def _part(resource: Mapping[str, Any], name: str, read: Callable[[str], Any]) -> Mapping[str, Any]:
    part = resource.get(name) or {}
    if isinstance(part, str):
        # The standard forbids paths that leave the descriptor's folder, and nothing is downloaded.
        if ":" in part or part.startswith(("/", "\\")) or ".." in Path(part).parts:
            raise ValueError(f"its {name} is at {part!r}. Save that in the descriptor's folder.")
        part = read(part)
    if not isinstance(part, Mapping):
        raise ValueError(f"its {name} is not a JSON object.")
    return part


def ignored_in_table(content: Mapping[str, Any], key_is_released: bool) -> Iterator[str]:
    for key in KEYS:
        if content.get(key) and (key != "primaryKey" or key_is_released):
            yield f'copies do not keep its "{key}". Leave out the columns that are identifiers'
    if content.get("constraints"):
        yield 'its "constraints" are ignored. Conditions on rows go under "rules"'


def ignored_in_field(field: Field, content: Mapping[str, Any]) -> Iterator[str]:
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

"""Finding a Table Schema inside a Frictionless Data Resource or Data Package."""

from collections.abc import Callable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import pydantic

from dipstick.schemas.field import Descriptor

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

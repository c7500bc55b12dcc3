"""The public description of a table: a Frictionless Table Schema, and rules that rows meet."""

import json
import warnings
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import pydantic

from dipstick.schemas.conditions import Node, parse_combinations, parse_condition
from dipstick.schemas.descriptors import (
    Storage,
    blanks_left,
    ignored_in_field,
    ignored_in_table,
    unwrap,
)
from dipstick.schemas.field import Constraints, Descriptor, Field, MissingValues, Value

__all__ = ["Constraints", "Field", "Schema", "load_schema", "read_json", "validated"]

MOST_FIELDS = 200
MOST_RULES = 200
MOST_COMBINATIONS = 100_000
MOST_JSON_BYTES = 50 * 10**6

Parsed = TypeVar("Parsed", bound=pydantic.BaseModel)


class Combinations(Descriptor):
    """A rule that lists the values which some columns can take together. None is missing."""

    model_config = pydantic.ConfigDict(extra="forbid")

    columns: tuple[str, ...] = pydantic.Field(min_length=1)
    allowed: tuple[tuple[Value | None, ...], ...] = pydantic.Field(
        min_length=1, max_length=MOST_COMBINATIONS
    )

    def __str__(self) -> str:
        return f"allowed combinations of {', '.join(self.columns)}"


WrittenRule = Annotated[
    Annotated[str, pydantic.Tag("condition")] | Annotated[Combinations, pydantic.Tag("list")],
    pydantic.Discriminator(lambda rule: "condition" if isinstance(rule, str) else "list"),
]


def _listed(key: Any) -> Any:
    return [key] if key and isinstance(key, str) else key or ()


class Schema(Descriptor):
    fields: tuple[Field, ...] = pydantic.Field(max_length=MOST_FIELDS)
    missing_values: MissingValues = ("",)
    rules: tuple[WrittenRule, ...] = pydantic.Field((), max_length=MOST_RULES)
    primary_key: Annotated[tuple[str, ...], pydantic.BeforeValidator(_listed)] = pydantic.Field(
        (), exclude=True
    )
    storage: Storage = pydantic.Field(Storage(), exclude=True)

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    def blanks(self, field: Field) -> tuple[str, ...]:
        """The cells that mean "missing" in this field."""
        return self.missing_values if field.missing_values is None else field.missing_values

    def field(self, name: str, user: str) -> Field:
        if name not in self.names:
            raise ValueError(f"{user} names {name!r}, which is not in the schema.")
        return self.fields[self.names.index(name)]

    def parsed(self, rule: str | Combinations) -> Node:
        try:
            if isinstance(rule, str):
                return parse_condition(rule, self.fields)
            return parse_combinations(rule.columns, rule.allowed, self.fields)
        except ValueError as error:
            raise ValueError(f'in the rule "{str(rule)[:200]}", {error}') from None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _refuse_misspelt_rules(cls, content: Any) -> Any:
        for name, value in content.items() if isinstance(content, Mapping) else ():
            if value and name != "rules" and str(name).lower() in ("rule", "rules"):
                raise ValueError(f'its "{name}" would be ignored. Conditions go under "rules"')
        return content

    def _without_missing_codes(self, field: Field) -> Field:
        """A codebook lists -9, "Refused", among a column's codes. It is no level of the copies."""
        blanks = self.blanks(field) if field.numeric else ()
        codes = [level for level in field.levels if blanks and str(field.value(level)) in blanks]
        return field.without(codes) if codes else field

    @pydantic.model_validator(mode="after")
    def _check_whole(self) -> Self:
        if not self.fields:
            raise ValueError("it lists no fields")
        name, count = Counter(self.names).most_common(1)[0]
        if count > 1:
            raise ValueError(f"it has {count} fields named {name!r}")
        for field in self.fields:
            if both := [level for level in field.levels if level in self.blanks(field)]:
                raise ValueError(
                    f"in column {field.name!r}, {both[0]!r} is both a level and a missing value. "
                    'Take it out of the levels, or give that field "missingValues" without it'
                )
        fields = tuple(map(self._without_missing_codes, self.fields))
        object.__setattr__(self, "fields", fields)  # frozen, but nobody else has it yet
        for rule in self.rules:
            self.parsed(rule)
        return self


def read_json(path: Path) -> Any:
    try:
        if path.stat().st_size > MOST_JSON_BYTES or not path.is_file():
            raise ValueError(f"it is not a file of at most {MOST_JSON_BYTES // 10**6} MB")
        content = json.loads(path.read_bytes())
        json.dumps(content, ensure_ascii=False).encode()  # JSON can spell half of a character
        return content
    except (OSError, ValueError, RecursionError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ValueError(f"Cannot read {path} as JSON: {cause}.") from error


def validated(model: type[Parsed], content: Any, subject: str) -> Parsed:
    """The model, or a ValueError that says where the faults are, with columns by their names."""
    try:
        return model.model_validate(content)
    except pydantic.ValidationError as error:
        faults: dict[str, str] = {}
        for fault in error.errors():
            place, message = fault["loc"], fault["msg"].removeprefix("Value error, ")
            if fault["type"] == "literal_error":
                message = f"{fault['input']!r} is not supported. {message}"
            if fault["type"] == "too_long":
                sizes = fault["ctx"]["actual_length"], fault["ctx"]["max_length"]
                message = f"there are {sizes[0] or 'more'}, and the limit is {sizes[1]}. Keep fewer"
            column = content["fields"][place[1]] if place[:1] == ("fields",) and place[1:] else None
            if isinstance(column, Mapping) and "name" in column:
                place = (f"column {column['name']!r}", *place[2:4])
            faults.setdefault(", ".join(map(str, place)), message)
        listed = [
            f"{place}: {message}." if place else f"{message}." for place, message in faults.items()
        ]
        raise ValueError(f"{subject} cannot be used: " + "\n".join(listed[:10])) from None


def load_schema(source: str | Path | Mapping[str, Any], table: Path | None = None) -> Schema:
    """From a Table Schema, or from a resource or package that holds one.

    `table`, the path of the data, chooses among a package's resources.
    """
    path = Path(source) if isinstance(source, str | Path) else None
    subject = f"The schema {path}" if path else "The schema"
    folder = path.parent if path else Path()
    content = read_json(path) if path else source
    try:
        content = unwrap(content, table, lambda name: read_json(folder / name))
    except ValueError as error:
        raise ValueError(f"{subject} cannot be used: {error}") from None
    if left := blanks_left(content):
        raise ValueError(
            f"{subject} still has blanks. Fill them in from public knowledge, never from the data, "
            "or delete the fields that should not be released:\n" + "\n".join(left[:MOST_FIELDS])
        )
    schema = validated(Schema, content, subject)
    if isinstance(content, Mapping):
        for notice in ignored_in_table(content, bool({*schema.primary_key} & {*schema.names})):
            warnings.warn(f"{subject} is used, but {notice}.", stacklevel=3)
        for field, given in zip(schema.fields, content["fields"], strict=False):
            for notice in ignored_in_field(field, given if isinstance(given, Mapping) else {}):
                warnings.warn(f"In the schema's column {field.name!r}, {notice}.", stacklevel=3)
    return schema

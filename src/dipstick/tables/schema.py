"""The public description of a table: the part of a Frictionless Table Schema that is used."""

import datetime
import json
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self, TypeVar
from unicodedata import normalize

import pydantic
from pydantic.alias_generators import to_camel

MOST_FIELDS = 200
MOST_LEVELS = 500
MOST_JSON_BYTES = 50 * 10**6
LARGEST_BOUND = 1e15
"""Whole numbers up to this size are exact as floats."""
EPOCH = datetime.date(1970, 1, 1)

Value = bool | int | float | str
Parsed = TypeVar("Parsed", bound=pydantic.BaseModel)


class _Frictionless(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, alias_generator=to_camel)


class Constraints(_Frictionless):
    required: bool = False
    minimum: Value | None = None
    maximum: Value | None = None
    enum: tuple[Value, ...] | None = None


class Field(_Frictionless):
    name: str = pydantic.Field(min_length=1)
    type: Literal["number", "integer", "year", "date", "boolean", "string"] = "string"
    format: str = "default"
    title: str | None = None
    description: str | None = None
    constraints: Constraints = Constraints()
    missing_values: tuple[str, ...] | None = None
    decimal_char: Literal[".", ","] | None = None
    group_char: str | None = None
    true_values: tuple[str, ...] = ("true", "True", "TRUE", "1")
    false_values: tuple[str, ...] = ("false", "False", "FALSE", "0")

    @property
    def numeric(self) -> bool:
        return self.type in ("number", "integer", "year")

    @property
    def whole(self) -> bool:
        return self.type in ("integer", "year", "date")

    @cached_property
    def levels(self) -> tuple[Any, ...]:
        """The values that a categorical column can take; empty for a numeric one."""
        enum = self.constraints.enum
        if self.type == "boolean":
            return (False, True)
        if self.type == "string":
            return tuple(str(level).strip() for level in enum or ())  # as cells are read
        return tuple(self._number(value) for value in enum or ())

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """Of the values, of a date's days since 1970, or of the levels' codes."""
        if self.levels:
            return 0, len(self.levels) - 1
        return self._number(self.constraints.minimum), self._number(self.constraints.maximum)

    def _number(self, value: Any) -> float:
        try:
            if self.type == "date":
                return (datetime.date.fromisoformat(str(value)) - EPOCH).days
            number = float(value)
            if abs(number) <= LARGEST_BOUND and (number.is_integer() or not self.whole):
                return number
        except (ValueError, OverflowError):
            pass
        kind = "a date as YYYY-MM-DD" if self.type == "date" else f"a {self.type} within ±10¹⁵"
        raise ValueError(f"its constraints hold {value!r}, which is not {kind}")

    @pydantic.model_validator(mode="after")
    def _check_constraints(self) -> Self:
        if self.type == "string" and not self.levels:
            raise ValueError(
                "it is a string without constraints.enum. List its levels from public knowledge, "
                "give it a numeric type, or leave it out if it is an identifier or free text"
            )
        absent = [end for end in ("minimum", "maximum") if getattr(self.constraints, end) is None]
        if absent and not self.levels:
            raise ValueError(
                f"it has no {' and no '.join(absent)} in its constraints. Take bounds from public "
                "knowledge, never from the data"
            )
        if len(self.levels) > MOST_LEVELS:
            raise ValueError(f"it has {len(self.levels):,} levels, and the limit is {MOST_LEVELS}")
        trimmed = {normalize("NFC", str(level)) for level in self.levels} - {""}
        if len(trimmed) < len(self.levels):
            raise ValueError("its enum repeats a level or has an empty one")
        if self.bounds[0] > self.bounds[1]:
            raise ValueError("its minimum is above its maximum")
        return self


class Schema(_Frictionless):
    fields: tuple[Field, ...] = pydantic.Field(max_length=MOST_FIELDS)
    missing_values: tuple[str, ...] = ("",)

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

    @pydantic.model_validator(mode="after")
    def _check_names(self) -> Self:
        if not self.fields:
            raise ValueError("it lists no fields")
        name, count = Counter(self.names).most_common(1)[0]
        if count > 1:
            raise ValueError(f"it has {count} fields named {name!r}")
        for field in self.fields:
            if both := [level for level in field.levels if level in self.blanks(field)]:
                raise ValueError(
                    f"in column {field.name!r}, {both[0]!r} is both a level and a missing value. "
                    'Take it out of the enum, or give that field "missingValues" without it'
                )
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
            column = content["fields"][place[1]] if place[:1] == ("fields",) and place[1:] else None
            if isinstance(column, Mapping) and "name" in column:
                place = (f"column {column['name']!r}", *place[2:4])
            faults.setdefault(", ".join(map(str, place)), message)
        listed = [
            f"{place}: {message}." if place else f"{message}." for place, message in faults.items()
        ]
        raise ValueError(f"{subject} cannot be used: " + "\n".join(listed[:10])) from None


def load_schema(source: str | Path | Mapping[str, Any]) -> Schema:
    if isinstance(source, str | Path):
        return validated(Schema, read_json(Path(source)), f"The schema {source}")
    return validated(Schema, source, "The schema")

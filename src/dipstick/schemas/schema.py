"""The public description of a table: a Frictionless Table Schema, and rules that rows meet."""

import json
import warnings
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import pydantic

from dipstick.privacy.budget import Unit
from dipstick.schemas.conditions import Node, parse_combinations, parse_condition
from dipstick.schemas.descriptors import Storage, ignored_in_field, ignored_in_table, unwrap
from dipstick.schemas.field import (
    LARGEST_BOUND,
    Constraints,
    Descriptor,
    Field,
    MissingValues,
    Value,
)

__all__ = ["Constraints", "Field", "Schema", "load_schema", "read_json", "validated"]

MOST_FIELDS = 200
MOST_RULES = 200
MOST_COMBINATIONS = 100_000
MOST_ROWS_A_PERSON = 500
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


class Person(Descriptor):
    """Who is who, in a table where a person can have several rows."""

    model_config = pydantic.ConfigDict(extra="forbid")

    column: str
    most_rows: int = pydantic.Field(ge=1, le=MOST_ROWS_A_PERSON, strict=True)
    order: str | None = None
    constant: Annotated[tuple[str, ...], pydantic.BeforeValidator(_listed)] = ()


def _identifier(name: str, given: Any) -> dict[str, Any]:
    """The person's field. Real identifiers are read as text, and synthetic ones count from 1."""
    kept = {key: given[key] for key in ("title", "description", "missingValues") if key in given}
    numbered = {"required": True, "minimum": 1, "maximum": int(LARGEST_BOUND)}
    return {**kept, "name": name, "type": "integer", "constraints": numbered}


def _with_identifier(content: Any) -> Any:
    match content:
        case {"person": {"column": str(name)}, "fields": [*fields]}:
            at = [
                j for j, f in enumerate(fields) if isinstance(f, Mapping) and f.get("name") == name
            ]
            for j in at:
                fields[j] = _identifier(name, fields[j])
            return {**content, "fields": fields if at else [_identifier(name, {}), *fields]}
    return content


class Schema(Descriptor):
    fields: tuple[Field, ...] = pydantic.Field(max_length=MOST_FIELDS)
    missing_values: MissingValues = ("",)
    rules: tuple[WrittenRule, ...] = pydantic.Field((), max_length=MOST_RULES)
    primary_key: Annotated[tuple[str, ...], pydantic.BeforeValidator(_listed)] = pydantic.Field(
        (), exclude=True
    )
    person: Person | None = None
    storage: Storage = pydantic.Field(Storage(), exclude=True)

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    @property
    def identifier(self) -> str | None:
        return self.person.column if self.person else None

    @property
    def unit(self) -> Unit | None:
        if not (person := self.person):
            return None
        order = None if person.order is None else self.names.index(person.order)
        return Unit(self.names.index(person.column), order, person.most_rows)

    @property
    def fixed(self) -> int:
        """How many columns are the same in all of a person's rows, with the identifier."""
        return 1 + len(self.person.constant) if self.person else 0

    def by_person(self) -> Self:
        """The fields in the order in which a person is drawn: in the identifier's place their
        number of rows, and then the constant columns, the order and the rest."""
        if not (person := self.person):
            return self
        rows = Constraints(required=True, minimum=1, maximum=person.most_rows)
        names = dict.fromkeys(filter(None, [*person.constant, person.order, *self.names]))
        others = [self.field(name, "") for name in names if name != person.column]
        count = Field(name=person.column, type="integer", constraints=rows)
        return self.model_copy(update={"fields": (count, *others)})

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
    def _refuse_misspelt_keys(cls, content: Any) -> Any:
        for name, value in content.items() if isinstance(content, Mapping) else ():
            if value and name != "rules" and str(name).lower() in ("rule", "rules"):
                raise ValueError(f'its "{name}" would be ignored. Conditions go under "rules"')
            if value and name != "person" and str(name).lower() in ("person", "persons", "people"):
                raise ValueError(f'its "{name}" would be ignored. Who is who goes under "person"')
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
        if self.person:
            self._check_person(self.person)
        return self

    def _check_person(self, person: Person) -> None:
        named = [person.column, *person.constant, *[person.order] * (person.order is not None)]
        for name in named:
            self.field(str(name), '"person"')
            if named.count(name) > 1:
                raise ValueError(f'"person" names {name!r} twice. Give a column one role')
        if len(self.fields) == 1:
            raise ValueError("it lists no fields but the identifier")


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
        listed = []
        for message in [*dict.fromkeys(faults.values())][:10]:  # a template's blanks share theirs
            places = "; ".join([at for at in faults if faults[at] == message][:MOST_FIELDS])
            listed.append(f"{places}: {message}." if places else f"{message}.")
        raise ValueError(f"{subject} cannot be used: " + "\n".join(listed)) from None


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
    content = _with_identifier(content)
    schema = validated(Schema, content, subject)
    if isinstance(content, Mapping):
        key, person = set(schema.primary_key), schema.person
        kept = person and person.order and key >= {person.column, person.order}
        for notice in ignored_in_table(content, bool(key & {*schema.names}) and not kept):
            warnings.warn(f"{subject} is used, but {notice}.", stacklevel=3)
        for field, given in zip(schema.fields, content["fields"], strict=False):
            for notice in ignored_in_field(field, given if isinstance(given, Mapping) else {}):
                warnings.warn(f"In the schema's column {field.name!r}, {notice}.", stacklevel=3)
    return schema

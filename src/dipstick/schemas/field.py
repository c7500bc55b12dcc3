"""One column of a Frictionless Table Schema.

Whatever the type and however the constraints are spelt, synthesizers see only `bounds`, `levels`
and `whole`. Every number within the bounds is valid, if it is whole where it has to be.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cached_property
from itertools import permutations
from typing import Annotated, Any, Literal, Self
from unicodedata import normalize

import pydantic
from pydantic.alias_generators import to_camel

from dipstick.formats.cells import in_groups

MOST_LEVELS = 500
LARGEST_BOUND = 1e15
"""Whole numbers up to this size are exact as floats."""
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
STEPS = {"date": timedelta(days=1), "datetime": timedelta(seconds=1)}
"""A moment is held as a whole number of these since 1970, in UTC."""

TRUTHS = {
    "trueValues": ("true", "True", "TRUE", "1"),
    "falseValues": ("false", "False", "FALSE", "0"),
}

Value = bool | int | float | str


class Descriptor(pydantic.BaseModel):
    """The standard lets a descriptor have properties of its author's own, and they are ignored."""

    model_config = pydantic.ConfigDict(frozen=True, alias_generator=to_camel, populate_by_name=True)


def _unlabelled(entry: Any) -> Any:
    value = entry.get("value") if isinstance(entry, dict) else entry
    return str(value) if type(value) in (int, float) else value


MissingValues = tuple[Annotated[str, pydantic.BeforeValidator(_unlabelled)], ...]


class Category(Descriptor):
    value: Value
    label: str | None = None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _from_value(cls, entry: Any) -> Any:
        return {"value": entry} if isinstance(entry, Value) else entry


class Constraints(Descriptor):
    model_config = pydantic.ConfigDict(extra="allow")  # so that a warning can name them

    required: bool = False
    minimum: Value | None = None
    maximum: Value | None = None
    exclusive_minimum: Value | None = None
    exclusive_maximum: Value | None = None
    enum: tuple[Value, ...] | None = None
    min_length: int | None = None
    max_length: int | None = None
    pattern: str | None = None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _from_flags(cls, given: Any) -> Any:
        """As in early JSON Schema, `"exclusiveMinimum": true` qualifies the minimum."""
        for end in ("minimum", "maximum") if isinstance(given, Mapping) else ():
            if isinstance(flag := given.get(key := f"exclusive{end.title()}"), bool):
                given = {**given, key: given.get(end) if flag else None}
        return given


class Field(Descriptor):
    name: str = pydantic.Field(min_length=1)
    type: Literal["number", "integer", "year", "date", "datetime", "boolean", "string"] = "string"
    format: str = "default"
    title: str | None = None
    description: str | None = None
    constraints: Constraints = Constraints()
    categories: tuple[Category, ...] | None = None
    categories_ordered: bool | None = None
    missing_values: MissingValues | None = None
    decimal_char: Literal[".", ","] | None = None
    group_char: str | None = None
    bare_number: bool = True
    true_values: tuple[str, ...] = TRUTHS["trueValues"]
    false_values: tuple[str, ...] = TRUTHS["falseValues"]

    @pydantic.model_validator(mode="before")
    @classmethod
    def _resolve_clashes(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        if given.get("format", "") is None:  # as `dipstick schema` leaves one that is in doubt
            raise ValueError('its format is blank. Give one, such as "%d/%m/%Y" or "%m/%d/%Y"')
        # Before version 2, an author could mean anything by "categories".
        if not isinstance(given.get("categories"), list | tuple) or given.get("type") == "boolean":
            given = {**given, "categories": None}
        for key, other in permutations(TRUTHS):  # a spelling that is given beats a default one
            if key not in given and isinstance(taken := given.get(other), list | tuple):
                given = {**given, key: [text for text in TRUTHS[key] if text not in taken]}
        return given

    @property
    def numeric(self) -> bool:
        return self.type in ("number", "integer", "year")

    @property
    def temporal(self) -> bool:
        return self.type in STEPS

    @property
    def filler(self) -> float:
        """What stands in for a missing value: the first level, or the middle of the bounds."""
        low, high = self.bounds
        return low if self.levels else (low + high) / 2

    @property
    def whole(self) -> bool:
        return self.type in ("integer", "year") or self.temporal

    @property
    def time_format(self) -> str | None:
        """The pattern for `strptime`, if moments are not written as in ISO 8601."""
        return self.format.removeprefix("fmt:") if "%" in self.format else None

    @cached_property
    def levels(self) -> tuple[Any, ...]:
        """The values that a categorical column can take; empty for a numeric one."""
        if self.type == "boolean":
            return (False, True)
        listed = [self._level(value) for value in self.constraints.enum or ()]
        if self.categories:
            known = [self._level(category.value) for category in self.categories]
            if strays := [level for level in listed if level not in known]:
                raise ValueError(f"its enum has {strays[0]!r}, which is not among its categories")
            if self.categories_ordered or not listed:
                listed = [level for level in known if not listed or level in listed]
        return tuple(listed)

    @cached_property
    def labels(self) -> dict[str, Any]:
        """The level for which a category's label stands, unless categories share that label."""
        uses = Counter(self._label_of.values())
        return {label: level for level, label in self._label_of.items() if uses[label] == 1}

    @cached_property
    def _label_of(self) -> dict[Any, str]:
        pairs = ((self._level(c.value), c.label.strip()) for c in self.categories or () if c.label)
        return {level: label for level, label in pairs if level in self.levels}

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """Of the values or of the levels' codes. Both ends are valid."""
        return (0, len(self.levels) - 1) if self.levels else self.declared_range()

    def number(self, value: Any) -> float:
        """The number that stands for a value as the schema writes it."""
        try:
            if self.temporal:
                return (self._moment(str(value)) - EPOCH) // STEPS[self.type]
            number = float(self._ungrouped(value) if isinstance(value, str) else value)
            if abs(number) <= LARGEST_BOUND and (number.is_integer() or not self.whole):
                return number
        except (ValueError, OverflowError):
            pass
        standard = {"date": "YYYY-MM-DD", "datetime": "YYYY-MM-DDThh:mm:ss"}.get(self.type)
        forms = " or ".join(filter(None, (self.time_format, standard)))
        kind = "a whole number" if self.whole else "a number"
        kind = f"a {self.type} as {forms}" if standard else f"{kind} within ±10¹⁵"
        raise ValueError(f"{value!r} is not {kind}")

    def value(self, number: float) -> Value:
        """The inverse of `number`, in the standard's default format."""
        if self.temporal:
            moment = (EPOCH + number * STEPS[self.type]).replace(tzinfo=None)
            return (moment.date() if self.type == "date" else moment).isoformat()
        return int(number) if float(number).is_integer() else number

    def plain(self, bounded: bool = True) -> dict[str, Any]:
        """The descriptor of this column in a file that spells its values in the default ways."""
        described = self.model_dump(
            include={"name", "type", "title", "description"}, exclude_none=True
        )
        constraints: dict[str, Any] = {"required": True} if self.constraints.required else {}
        spell = str if self.type == "string" else self.value
        if self.levels and self.type != "boolean":
            constraints["enum"] = list(map(spell, self.levels))
        elif bounded and not self.levels:
            constraints["minimum"], constraints["maximum"] = map(self.value, self.bounds)
        if self.categories:
            label = {level: {"label": label} for level, label in self._label_of.items()}
            described["categories"] = [{"value": spell(x), **label.get(x, {})} for x in self.levels]
            if self.categories_ordered is not None:
                described["categoriesOrdered"] = self.categories_ordered
        return described | {"constraints": constraints}

    def without(self, levels: Collection[Any]) -> Self:
        enum = [value for value in self.constraints.enum or () if self._level(value) not in levels]
        categories = [c for c in self.categories or () if self._level(c.value) not in levels]
        described = self.model_dump(by_alias=True)
        described["constraints"]["enum"] = enum or None
        return self.model_validate(described | {"categories": categories or None})

    def _level(self, value: Value) -> Any:
        return str(value).strip() if self.type == "string" else self.number(value)  # as cells are

    def _moment(self, text: str) -> datetime:
        try:
            pattern = self.time_format
            moment = datetime.strptime(text, pattern) if pattern else datetime.fromisoformat(text)
        except ValueError:  # %m and %d take 2020-1-5 too
            moment = (
                datetime.fromisoformat(text) if pattern else datetime.strptime(text, "%Y-%m-%d")
            )
        return moment if moment.tzinfo and self.type == "datetime" else moment.replace(tzinfo=UTC)

    def _ungrouped(self, text: str) -> str:
        """As in a cell, a mark groups digits only where they fall into groups: not in 99.5."""
        if (group := self.group_char) and re.fullmatch(in_groups(re.escape(group), ".,"), text):
            text = text.replace(group, "")
        return text.replace(self.decimal_char or ".", ".")

    def declared_range(self) -> tuple[float, float]:
        """The smallest and largest valid numbers, whether or not the field has levels."""
        given = self.constraints
        ends = (given.minimum, given.exclusive_minimum, given.maximum, given.exclusive_maximum)
        low, above, high, below = (
            default if end is None else self.number(end)
            for end, default in zip(ends, (-math.inf, -math.inf, math.inf, math.inf), strict=True)
        )
        width, step = min(high, below) - max(low, above), Decimal(1)
        if not self.whole:  # about a billionth of the range, which rounding a copy's digits spares
            step = step.scaleb(math.ceil(math.log10(width)) - 9 if 0 < width < math.inf else -300)
        if math.isfinite(above):
            low = max(low, float(Decimal(repr(above)) + step), math.nextafter(above, math.inf))
        if math.isfinite(below):
            high = min(high, float(Decimal(repr(below)) - step), math.nextafter(below, -math.inf))
        return low, high

    @pydantic.model_validator(mode="after")
    def _check_spelling(self) -> Self:
        if self.temporal and self.time_format:
            try:
                datetime.strptime(EPOCH.strftime(self.time_format), self.time_format)
            except (ValueError, re.error) as error:
                raise ValueError(f"its format is faulty: {error}") from None
        if self.group_char and self.group_char == self.decimal_char:
            raise ValueError("its groupChar is also its decimalChar")
        if self.type == "boolean" and set(self.true_values) & set(self.false_values):
            raise ValueError("its trueValues and falseValues overlap")
        return self

    @pydantic.model_validator(mode="after")
    def _check_domain(self) -> Self:
        if (count := len(self.categories or self.constraints.enum or ())) > MOST_LEVELS:
            raise ValueError(f"it has {count:,} levels, and the limit is {MOST_LEVELS}")
        if self.type == "string" and not self.levels:
            raise ValueError(
                "it is a string without constraints.enum. List its levels from public knowledge, "
                "give it a numeric type, or leave it out if it is an identifier or free text"
            )
        given = self.constraints.model_dump(exclude_none=True)
        lacks = [end for end in ("minimum", "maximum") if not {end, f"exclusive_{end}"} & {*given}]
        if lacks and not self.levels:
            raise ValueError(
                f"it has no {' and no '.join(lacks)} in its constraints. Take bounds from public "
                "knowledge, never from the data, or leave it out if it should not be released"
            )
        if len({normalize("NFC", str(level)) for level in self.levels} - {""}) < len(self.levels):
            raise ValueError("its list of levels repeats one or has an empty one")
        if self.bounds[0] > self.bounds[1]:
            raise ValueError("its minimum is above its maximum")
        return self

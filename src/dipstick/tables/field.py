"""One column of a Frictionless Table Schema.

Whatever the type and however the constraints are spelt, synthesizers see only `bounds`, `levels`
and `whole`. Every number within the bounds is valid, if it is whole where it has to be.
"""

import math
import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Any, Literal, Self
from unicodedata import normalize

import pydantic
from pydantic.alias_generators import to_camel

MOST_LEVELS = 500
LARGEST_BOUND = 1e15
"""Whole numbers up to this size are exact as floats."""
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
STEPS = {"date": timedelta(days=1), "datetime": timedelta(seconds=1)}
"""A moment is held as a whole number of these since 1970, in UTC."""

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
    model_config = pydantic.ConfigDict(extra="allow")  # so that Field can refuse them by name

    required: bool = False
    minimum: Value | None = None
    maximum: Value | None = None
    exclusive_minimum: Value | None = None
    exclusive_maximum: Value | None = None
    enum: tuple[Value, ...] | None = None
    min_length: int | None = None
    max_length: int | None = None
    pattern: str | None = None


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
    true_values: tuple[str, ...] = ("true", "True", "TRUE", "1")
    false_values: tuple[str, ...] = ("false", "False", "FALSE", "0")

    @property
    def numeric(self) -> bool:
        return self.type in ("number", "integer", "year")

    @property
    def temporal(self) -> bool:
        return self.type in STEPS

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
            listed = [level for level in known if not listed or level in listed]
        return tuple(listed)

    @cached_property
    def labels(self) -> dict[str, Any]:
        """The level for which each of the categories' labels stands."""
        pairs = [(c.label.strip(), self._level(c.value)) for c in self.categories or () if c.label]
        if len(dict(pairs)) < len(pairs):
            raise ValueError("two of its categories have the same label")
        return {label: level for label, level in pairs if level in self.levels}

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """Of the values or of the levels' codes. Both ends are valid."""
        return (0, len(self.levels) - 1) if self.levels else self._range()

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
            label = {level: {"label": label} for label, level in self.labels.items()}
            described["categories"] = [{"value": spell(x), **label.get(x, {})} for x in self.levels]
            if self.categories_ordered is not None:
                described["categoriesOrdered"] = self.categories_ordered
        return described | {"constraints": constraints}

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
        return text.replace(self.group_char or "", "").replace(self.decimal_char or ".", ".")

    def _range(self) -> tuple[float, float]:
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

    def _meets_constraints(self, level: Any) -> bool:
        given = self.constraints
        if self.type == "boolean":
            spellings = (str(level), *(self.true_values if level else self.false_values))
            return not given.enum or any(str(value) in spellings for value in given.enum)
        if self.type != "string":
            low, high = self._range()
            return low <= level <= high
        longest = math.inf if given.max_length is None else given.max_length
        try:
            matches = given.pattern is None or re.fullmatch(given.pattern, level)
        except re.error as error:
            raise ValueError(f"its pattern is faulty: {error}") from None
        return bool(matches) and (given.min_length or 0) <= len(level) <= longest

    @pydantic.model_validator(mode="after")
    def _refuse_what_is_not_supported(self) -> Self:
        for name, value in (self.constraints.model_extra or {}).items():
            if name == "unique" and value:
                raise ValueError(
                    'copies cannot keep its constraint "unique". Leave the column out if it is an '
                    "identifier, or else delete the constraint"
                )
            if name != "unique":
                raise ValueError(f'its constraint "{name}" is not supported. Correct or delete it')
        if self.temporal and self.format != "default" and not self.time_format:
            raise ValueError(
                f'its format "{self.format}" is not supported, because the order of day and month '
                'is never guessed. Give a pattern such as "%d/%m/%Y", or none for YYYY-MM-DD'
            )
        if self.temporal and self.time_format:
            try:
                datetime.strptime(EPOCH.strftime(self.time_format), self.time_format)
            except (ValueError, re.error) as error:
                raise ValueError(f"its format is faulty: {error}") from None
        if self.categories and not (self.numeric or self.type == "string"):
            raise ValueError(f'a {self.type} cannot have "categories"')
        if self.group_char and self.group_char == self.decimal_char:
            raise ValueError("its groupChar is also its decimalChar")
        if self.type == "boolean" and set(self.true_values) & set(self.false_values):
            raise ValueError("its trueValues and falseValues overlap")
        return self

    @property
    def _lacks(self) -> list[str]:
        given = self.constraints
        if self.levels:
            return []
        if self.type == "string":
            return ["enum"]
        ends = {
            "minimum": (given.minimum, given.exclusive_minimum),
            "maximum": (given.maximum, given.exclusive_maximum),
        }
        return [end for end, values in ends.items() if values == (None, None)]

    @pydantic.model_validator(mode="after")
    def _check_domain(self) -> Self:
        if (count := len(self.categories or self.constraints.enum or ())) > MOST_LEVELS:
            raise ValueError(f"it has {count:,} levels, and the limit is {MOST_LEVELS}")
        if self._lacks == ["enum"]:
            raise ValueError(
                "it is a string without constraints.enum. List its levels from public knowledge, "
                "give it a numeric type, or leave it out if it is an identifier or free text"
            )
        if self._lacks:
            raise ValueError(
                f"it has no {' and no '.join(self._lacks)} in its constraints. Take bounds from "
                "public knowledge, never from the data"
            )
        if len({normalize("NFC", str(level)) for level in self.levels} - {""}) < len(self.levels):
            raise ValueError("its list of levels repeats one or has an empty one")
        if self.bounds[0] > self.bounds[1]:
            raise ValueError("its minimum is above its maximum")
        for level in (*self.levels, *self.labels.values()):
            if not self._meets_constraints(level):
                shown = level if self.type in ("string", "boolean") else self.value(level)
                raise ValueError(f"its constraints rule out its level {shown!r}")
        return self

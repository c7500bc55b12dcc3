"""What an analyst asks of a table. Standard library only, since the config holds these."""

import datetime
import json
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from numbers import Real
from pathlib import Path
from typing import Any, Literal, Self

from dipstick.models import check_family

PARTS = {"declared": ("analyses", "declared", "further"), "undeclared": ("undeclared",)}
RULES = ("tp", "ts", "ts_ppd", "naive", "tf")  # which `pooling.rules` defines
ENDS = {"minimum": "≥", "maximum": "≤"}
SIGNS = {">=": "minimum", "<=": "maximum"}
MOST_ANALYSES = 1000
MOST_BYTES = 10**6

Part = Literal["declared", "undeclared"]


@dataclass(frozen=True)
class Analysis:
    """A formula and the options of its fit, under the names that `pool` gives them."""

    formula: str
    family: str | None = None
    """None leaves it to the outcome: Cox for `Surv`, logistic if it is binary, and else linear."""
    robust: bool = False
    offset: str | None = None
    weights: str | None = None
    strata: str | None = None
    cluster: str | None = None
    quantile: float | None = None
    reference: Mapping[str, Hashable] | None = field(default=None, hash=False)
    event: Hashable | None = None
    subgroup: Mapping[str, Any] | None = field(default=None, hash=False)
    """For each column, a level, a list of levels, or a `minimum` and a `maximum`."""
    exponentiate: bool = False
    name: str | None = None
    lonely_cluster: str | None = None
    """With "adjust", a stratum's only cluster is centred on the mean of all, and not refused."""

    def __post_init__(self) -> None:
        if not isinstance(self.formula, str) or "~" not in self.formula:
            raise ValueError(f'A formula looks like "y ~ x + g", but this is {self.formula!r}.')
        if self.family is not None:
            check_family(self.family)
        for role in ("offset", "weights", "strata", "cluster"):
            if not isinstance(getattr(self, role), str | None):
                raise ValueError(f"Give the {role} as a column's name, since copies differ in it.")
        if not isinstance(self.name, str | None):
            raise ValueError(f"The name of an analysis must be text, not {self.name!r}.")
        if not isinstance(self.reference, Mapping | None):
            raise ValueError('Give reference levels by column, such as {"g": "control"}.')
        if self.offset is not None and self.family == "multinomial":
            raise ValueError("A multinomial model takes no offset.")
        if self.lonely_cluster not in (None, "adjust"):
            raise ValueError(f'lonely_cluster can only be "adjust", not {self.lonely_cluster!r}.')
        if self.lonely_cluster and self.strata is None:
            raise ValueError("A lonely cluster is the only one in its stratum, so name the strata.")
        references = (self.reference or {}).items()
        settled = {
            "robust": _switch("robust", self.robust),
            "exponentiate": _switch("exponentiate", self.exponentiate),
            "quantile": _quantile(self.quantile, self.family),
            "reference": {key: _value("A reference", level) for key, level in references} or None,
            "event": None if self.event is None else _value("The event", self.event),
            "subgroup": checked_subgroup(self.subgroup),
        }
        for name, value in settled.items():
            object.__setattr__(self, name, value)

    @classmethod
    def of(cls, given: "str | Mapping[str, Any] | Analysis") -> Self:
        if isinstance(given, cls):
            return given
        if isinstance(given, str):
            return cls(given)
        if not isinstance(given, Mapping):
            raise ValueError(f"An analysis is a formula or a mapping, not {type(given).__name__}.")
        _check_keys(given, [option.name for option in fields(cls)], "An analysis")
        if "formula" not in given:
            raise ValueError('An analysis needs a formula, such as {"formula": "y ~ x + g"}.')
        return cls(**given)

    def to_dict(self) -> dict[str, Any]:
        """The arguments of `pool` that differ from their defaults."""
        values = ((option, getattr(self, option.name)) for option in fields(self))
        return {option.name: value for option, value in values if value != option.default}

    @property
    def label(self) -> str:
        where = f", where {describe_subgroup(self.subgroup)}" if self.subgroup else ""
        return self.name or self.formula + where


def labels(analyses: Sequence[Analysis]) -> list[str]:
    """Each analysis's label, with the options that tell it from others that share the label."""
    found = []
    for one in analyses:
        alike = [other.to_dict() for other in analyses if other.label == one.label]
        own = one.to_dict().items()
        marks = [f"{key}={value}" for key, value in own if any(o.get(key) != value for o in alike)]
        found.append(f"{one.label} ({', '.join(marks)})" if marks else one.label)
    return found


def parse_subgroup(conditions: Iterable[str]) -> dict[str, Any] | None:
    """Levels of one column are alternatives. A row must meet the conditions of every column."""
    levels: dict[str, list[str]] = {}
    bounds: dict[str, dict[str, float | str]] = {}
    for text in conditions:
        match = re.fullmatch(r"(\s*`[^`]*`\s*|[^=]*?)([<>]?=)(.*)", text, re.S)
        name, sign, value = map(str.strip, match.groups()) if match else ("", "", "")
        if not ((name := name.strip("`")) and value):
            raise ValueError(
                f'A subgroup is written column=level, "age>=65" or "age<=80". This is {text!r}.'
            )
        if sign == "=":
            levels.setdefault(name, []).append(value)
        elif SIGNS[sign] in bounds.setdefault(name, {}):
            raise ValueError(f"The subgroup gives {name}{sign} twice. Give each bound once.")
        else:
            bounds[name][SIGNS[sign]] = _bound(value)
    if both := levels.keys() & bounds.keys():
        raise ValueError(f"Give levels or bounds for the subgroup's {both.pop()!r}, not both.")
    chosen = {name: values if values[1:] else values[0] for name, values in levels.items()}
    return {**chosen, **bounds} or None


def _bound(text: str) -> float | str:
    """One that is not a number may be a date."""
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return text


def checked_subgroup(given: Any) -> dict[str, Any] | None:
    """A subgroup as plain values. It may be given as one condition, such as "age>=65"."""
    if isinstance(given, str):
        given = parse_subgroup([given] if given else [])
    if given is None:
        return None
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise ValueError('A subgroup is written column=level, or as a mapping such as {"g": "a"}.')
    checked: dict[str, Any] = {}
    for name, wish in given.items():
        subject = f"The subgroup of {name!r}"
        if isinstance(wish, Mapping):
            _check_keys(wish, list(ENDS), subject)
            checked[name] = {end: _value(subject, limit) for end, limit in wish.items()}
        elif isinstance(wish, list | tuple):
            checked[name] = [_value(subject, level) for level in wish]
        else:
            checked[name] = _value(subject, wish)
        if checked[name] in ([], {}):
            raise ValueError(f"{subject} is empty. Give a level, a list of them, or a range.")
    return checked or None


def describe_subgroup(subgroup: Mapping[str, Any]) -> str:
    conditions = []
    for name, wish in subgroup.items():
        if isinstance(wish, Mapping):
            conditions += [f"{name}{ENDS[end]}{limit}" for end, limit in wish.items()]
        else:
            wishes = wish if isinstance(wish, list) else [wish]
            conditions.append(f"{name}={'|'.join(map(str, wishes))}")
    return " and ".join(conditions)


def analyses_of(given: Any, part: Part = "declared") -> list[Analysis]:
    """One analysis, a list of them, a mapping of lists under the keys in PARTS, or a Path."""
    if isinstance(given, Path):
        return read_analyses(given, part)
    keys = [key for names in PARTS.values() for key in names]
    if isinstance(given, Mapping) and not given.keys() & {f.name for f in fields(Analysis)}:
        _check_keys(given, keys, "A mapping of analyses")
        entries = [entry for key in PARTS[part] for entry in _listed(given.get(key))]
    else:
        entries = _listed(given) if part == "declared" else []
    if len(entries) > MOST_ANALYSES:
        raise ValueError(f"There are {len(entries):,} analyses. The limit is {MOST_ANALYSES:,}.")
    analyses = []
    for number, entry in enumerate(entries, 1):
        try:
            analyses.append(Analysis.of(entry))
        except ValueError as error:
            raise ValueError(f"Analysis {number}: {error}" if entries[1:] else error) from None
    analyses = list(dict.fromkeys(analyses))
    for name, count in Counter(one.name for one in analyses if one.name).most_common(1):
        if count > 1:
            raise ValueError(f"{count} analyses are named {name!r}. Give each its own name.")
    return analyses


def read_analyses(path: str | Path, part: Part = "declared") -> list[Analysis]:
    """The analyses in a YAML or JSON file, which holds anything that `analyses_of` takes."""
    import yaml

    path = Path(path)
    try:
        if path.stat().st_size > MOST_BYTES or not path.is_file():
            raise ValueError(f"It is not a file of at most {MOST_BYTES // 10**6} MB.")
        load = json.loads if path.suffix.lower() == ".json" else yaml.safe_load
        content = load(path.read_bytes())
        if not content:
            raise ValueError("It lists no analyses.")
        return analyses_of(content, part)
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ValueError(f"Cannot read analyses from {path}: {cause}") from error


def _listed(given: Any) -> list[Any]:
    if given is None:
        return []
    several = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    return list(given) if several else [given]


def _check_keys(given: Mapping[Any, Any], known: Sequence[str], subject: str) -> None:
    for key in given:
        if key not in known:
            close = get_close_matches(str(key), known, 1)
            hint = f"Did you mean {close[0]!r}?" if close else f"It takes {', '.join(known)}."
            if "~" in str(key):
                hint = "In YAML, put a formula that holds a colon in quotation marks."
            raise ValueError(f"{subject} has no key {key!r}. {hint}")


def _switch(name: str, value: Any) -> bool:
    if value not in (True, False, None):
        raise ValueError(f"{name} must be true or false, not {value!r}.")
    return bool(value)


def _quantile(value: Any, family: str | None) -> float | None:
    if value is None:
        return None
    if family not in (None, "quantile"):
        raise ValueError(f"A quantile goes with the family quantile, not {family}.")
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"The quantile must be a number between 0 and 1, not {value!r}.")
    return float(value)


def _value(subject: str, value: Any) -> bool | int | float | str:
    """What JSON can hold, so that a manifest can record it. NumPy's scalars have `item`."""
    value = value.item() if getattr(value, "shape", None) == () else value
    if isinstance(value, datetime.date):
        return value.isoformat().removesuffix("T00:00:00")
    if not isinstance(value, bool | int | float | str) or value != value:
        raise ValueError(f"{subject} must be a level, a number or a date, not {value!r}.")
    return value

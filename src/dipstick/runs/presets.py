"""Layering config.yaml, a preset and the user's own keys into one validated study."""

import math
from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from dipstick.runs.config import Study
from dipstick.runs.keys import explain

AnyStudy = TypeVar("AnyStudy", bound=Study)

# Set for the whole study, these replace what an earlier layer set for single synthesizers.
STUDY_WIDE = ("epsilons", "copies", "replications")


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge key by key; anything else replaces."""
    merged = deepcopy(dict(base))
    for key, value in changes.items():
        if isinstance(merged.get(key), dict) and isinstance(value, Mapping):
            merged[key] = merge(merged[key], value)
        else:
            merged[key] = deepcopy(value)
    return merged


def _entries(section: Any) -> dict[str, Any]:
    """A section's entries; a malformed one has none, and validation will name it."""
    return section if isinstance(section, dict) else {}


def _apply(base: dict[str, Any], layer: Mapping[str, Any]) -> dict[str, Any]:
    earlier, given = _entries(base["inference"]), _entries(layer.get("inference"))
    variants = _entries(earlier.get("variants"))
    for arm in _entries(earlier.get("synthesizers")).values():
        for key in set(STUDY_WIDE) & set(given):
            _entries(arm).pop(key, None)
    for name, arm in _entries(given.get("synthesizers")).items():
        for arms in variants.values() if arm is None else ():
            _entries(arms).pop(name, None)
    merged = merge(base, layer)
    for key in "synthesizers", "variants", "scenarios":
        for name in (name for name, entry in _entries(given.get(key)).items() if entry is None):
            if name in _entries(earlier.get(key)):
                del merged["inference"][key][name]
            elif key != "synthesizers":
                kind = key.removesuffix("s")
                raise ValueError(f"inference.{key}.{name}: there is no such {kind} to remove")
    return merged


def _from_command_line(value: Any) -> Any:
    """Inside a mapping, `--config` leaves every value as text; pydantic converts all but these."""
    if isinstance(value, Mapping):
        # In a schema, "null" may be a level or a missing value.
        return {k: v if k == "schema" else _from_command_line(v) for k, v in value.items()}
    if isinstance(value, list):
        return [_from_command_line(entry) for entry in value]
    return {"null": None, ".inf": math.inf}.get(value, value) if isinstance(value, str) else value


def resolve(
    model: type[AnyStudy],
    defaults: Mapping[str, Any],
    user: Mapping[str, Any],
    folders: Sequence[Path] = (),
) -> AnyStudy:
    """The study that config.yaml (`defaults`) and the user's keys describe together.

    A relative path is looked for in the working directory, and then in `folders`.
    """
    base, own = deepcopy(dict(defaults)), _from_command_line(user)
    added = own.pop("presets", {})
    if not isinstance(added, Mapping) or not all(isinstance(p, Mapping) for p in added.values()):
        raise ValueError("presets: give each preset's name, and under it the keys that it changes")
    if any("preset" in keys for keys in added.values()):
        raise ValueError(
            "presets: one cannot build on another; each changes config.yaml's own keys"
        )
    presets = base.pop("presets")
    name = str(own.get("preset", base["preset"]))
    if name not in presets | added:
        raise ValueError(f"preset: {name!r} is unknown; choose from {', '.join(presets | added)}")
    try:
        layers = presets.get(name, {}), added.get(name, {}), own
        return model.model_validate(reduce(_apply, layers, base), context=[Path(), *folders])
    except ValidationError as error:
        heading = "The configuration was refused; config.yaml describes every key."
        raise ValueError("\n  ".join([heading, *map(explain, error.errors())])) from None

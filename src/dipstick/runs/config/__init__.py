"""The configuration of any study: config.yaml, a preset and the user's keys, layered and validated.

A paper adds its own simulations and sections.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from functools import cached_property, reduce
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import BeforeValidator, Field, ValidationError, ValidationInfo, model_validator

from dipstick.experiment.scenario import Scenario
from dipstick.runs.config.arms import FOR_TABLES, Arm, Bounds, check_function, method_settings
from dipstick.runs.config.keys import (
    Copies,
    Epsilon,
    Epsilons,
    Name,
    Names,
    OrEmpty,
    Replications,
    Rows,
    Section,
    check_known,
    explain,
    reads_files,
)
from dipstick.runs.config.own_tables import OwnTable
from dipstick.runs.methods import METHODS
from dipstick.synthesizers.protocol import GaussianSynthesizer

AnyStudy = TypeVar("AnyStudy", bound="Study")

# Set for the whole study, these replace what an earlier layer set for single synthesizers.
STUDY_WIDE = ("epsilons", "copies", "replications")


def _without_nulls(entries: Any) -> Any:
    """Null removes a synthesizer, or all of them."""
    if not isinstance(entries, dict):
        return {} if entries is None else entries
    for name in entries:
        if entries[name] is None and name not in FOR_TABLES:
            raise ValueError(f"{name!r} is unknown, so null cannot remove it")
    return {name: arm for name, arm in entries.items() if arm is not None}


Arms = Annotated[dict[Name, Arm], BeforeValidator(_without_nulls)]


class Inference(Section):
    built_in: ClassVar[Mapping[str, Scenario]] = {}
    usual: ClassVar[tuple[str, ...]] = ()
    """The built-in simulations of a synthesizer that lists none."""

    rows: Rows
    delta_per_copy: Annotated[float, Field(ge=1e-15, le=1e-3)]
    copies: Copies
    scenarios: Annotated[dict[Name, OwnTable], OrEmpty] = Field(default_factory=dict)
    simulations: Names | None
    epsilons: Epsilons
    replications: Replications
    bounds: Bounds
    only: Names | None
    synthesizers: Arms
    variants: Annotated[dict[Name, Arms], OrEmpty]

    @cached_property
    def known(self) -> dict[str, Scenario]:
        """The built-in simulations and the user's tables, by name."""
        return {**self.built_in, **{name: own.scenario for name, own in self.scenarios.items()}}

    @model_validator(mode="after")
    def _check_scenarios(self) -> Self:
        if taken := self.scenarios.keys() & self.built_in.keys():
            raise ValueError(f"scenarios.{min(taken)}: this name is taken; choose another")
        check_known("simulations", self.simulations or (), self.known)
        for name, table in self.scenarios.items():
            choices = dict.fromkeys([*FOR_TABLES, *self.synthesizers])
            check_known(f"scenarios.{name}.synthesizers", table.synthesizers or (), choices)
        self._check_bounds(self.bounds)
        return self

    def _check_bounds(self, given: Bounds) -> None:
        if own := self.scenarios.keys() & given.keys():
            raise ValueError(f"bounds.{min(own)}: a table's bounds are those of its schema")
        check_known("bounds", given, self.built_in)
        for simulation, bounds in given.items():
            numeric = [column.name for column in self.known[simulation].domain if not column.levels]
            for column, (lower, upper) in bounds.items():
                if column not in numeric or lower >= upper:
                    raise ValueError(
                        f"bounds.{simulation}.{column}: give [lower, upper], the lower one "
                        f"smaller, for one of the numeric columns {numeric}"
                    )

    @model_validator(mode="after")
    def _check_arms(self, info: ValidationInfo) -> Self:
        if reserved := [v for v in self.variants if v == "default" or v.startswith("equivalence")]:
            raise ValueError(f"variants.{reserved[0]}: this name is taken; choose another")
        for variant, name, arm in self.arms():
            try:
                arm.check(name)
                self._check_bounds(arm.bounds or {})
                check_known("simulations", arm.simulations or (), self.known)
                for simulation in self.simulations_of(variant, name, arm):
                    self._check_settings(name, arm, simulation, reads_files(info))
            except ValueError as error:
                where = "synthesizers" if variant == "default" else f"variants.{variant}"
                raise ValueError(f"{where}.{name}: {error}") from None
        if idle := set(self.only or ()) - {name for _, name, _ in self.arms()}:
            raise ValueError(f"only: {min(idle)} has no entry under `synthesizers`; add one")
        used = {simulation for entry in self.arms() for simulation in self.simulations_of(*entry)}
        if idle := set(self.simulations or ()) - used:
            raise ValueError(f"simulations: no synthesizer has {min(idle)} among its own; add it")
        return self

    def _check_settings(self, name: str, arm: Arm, simulation: str, read: bool) -> None:
        settings = arm.settings_in(name, simulation, self.known)
        if arm.function:
            # One that only other simulations would refuse is no fault of this run.
            if read and simulation in (self.simulations or self.known):
                check_function(arm.function, settings, own_env=bool(arm.env))
        elif simulation in self.scenarios and issubclass(METHODS[name], GaussianSynthesizer):
            if len(settings) > 1:
                raise ValueError(
                    f"on {simulation} it takes its settings from the schema and the declared "
                    "analyses; put those for other simulations under their names"
                )
        else:
            named = {name for analysis in settings.get("analyses", ()) for name in analysis}
            if unknown := named - {column.name for column in self.known[simulation].domain}:
                raise ValueError(f"analyses: {simulation} has no column {min(unknown)!r}")

    def arms(self) -> Iterator[tuple[str, str, Arm]]:
        """(variant, synthesizer, arm), before `only` and `simulations` narrow them."""
        yield from (("default", name, arm) for name, arm in self.synthesizers.items())
        for variant, changes in self.variants.items():
            for name, change in changes.items():
                yield variant, name, self.synthesizers.get(name, Arm()).changed_by(change)

    def simulations_of(self, variant: str, name: str, arm: Arm) -> list[str]:
        """A scenario runs where it is listed, under those that it lists, or else by default."""
        joining = [
            key
            for key, own in self.scenarios.items()
            if (own.synthesizers is None and arm.simulations is None)
            or (variant == "default" and name in (own.synthesizers or ()))
        ]
        return list(dict.fromkeys([*(arm.simulations or self.usual), *joining]))

    def rules(self) -> dict[str, str]:
        return {f"{name}/{variant}": arm.rule for variant, name, arm in self.arms() if arm.rule}


class EngineTrial(Section):
    """One synthesizer's part in the equivalence check."""

    simulation: str
    replications: Replications
    wrong: dict[str, Any]


class Equivalence(Section):
    epsilon: Epsilon
    mean_margin: Annotated[float, Field(gt=0)]
    spread_margin: Annotated[float, Field(gt=1)]
    synthesizers: Annotated[dict[str, EngineTrial], BeforeValidator(_without_nulls)]

    @model_validator(mode="after")
    def _check_settings(self) -> Self:
        check_known("synthesizers", self.synthesizers, FOR_TABLES)
        for name, trial in self.synthesizers.items():
            method_settings(name, {"engine": "library"})
            method_settings(name, trial.wrong)
        return self


class RecordUse(Section):
    use: bool
    presets: tuple[str, ...] = ()
    verify_blocks: Annotated[int, Field(ge=1, le=1000)]
    verify_seed: Annotated[int, Field(ge=0)]


class Study(Section):
    format_version: Literal[1] = 1
    preset: Name
    seed: Annotated[int, Field(ge=0)]
    device: Literal["cpu", "cuda"]
    inference: Inference
    equivalence: Equivalence
    record: RecordUse

    @model_validator(mode="after")
    def _check_trials(self) -> Self:
        for name, trial in self.equivalence.synthesizers.items():
            key = f"equivalence.synthesizers.{name}.simulation"
            check_known(key, [trial.simulation], self.inference.known)
        return self

    def fit_settings(self) -> dict[str, dict[str, Any]]:
        """The models that a paper trains and scores one by one, by name, with their settings."""
        return {}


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

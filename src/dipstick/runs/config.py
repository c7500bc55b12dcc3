"""The study's configuration: config.yaml, then a preset, then the user's own keys, validated."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from dipstick.papers.ganev.config import Disparity
from dipstick.papers.nombo_charest.designs import DESIGNS
from dipstick.synthesizers.registry import METHODS


def _one_of(choices: Mapping[str, object]) -> AfterValidator:
    def check(name: str) -> str:
        if name not in choices:
            raise ValueError(f"{name!r} is unknown; choose from {', '.join(choices)}")
        return name

    return AfterValidator(check)


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"give a number, not {str(value).lower()}")
    return value


def _without_nulls(entries: Any) -> Any:
    """Null removes a synthesizer, or all of them. A misspelt name stays, to be refused."""
    if not isinstance(entries, dict):
        return {} if entries is None else entries
    return {name: arm for name, arm in entries.items() if arm is not None or name not in METHODS}


def _distinct(values: list[Any]) -> list[Any]:
    return list(dict.fromkeys(values))


WithoutNulls = BeforeValidator(_without_nulls)
SimulationName = Annotated[str, _one_of(DESIGNS)]
SynthesizerName = Annotated[str, _one_of(METHODS)]
FolderName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")]
Epsilon = Annotated[float, Field(ge=1e-6, le=1e9), BeforeValidator(_not_a_flag)]
Replications = Annotated[int, Field(ge=1, le=100_000), BeforeValidator(_not_a_flag)]
Several = (
    BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
    Field(min_length=1),
    AfterValidator(_distinct),
)
Epsilons = Annotated[list[Epsilon], *Several]
Simulations = Annotated[list[SimulationName], *Several]
Copies = Annotated[list[Annotated[int, Field(ge=2, le=100)]], *Several]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def explain(problem: Mapping[str, Any]) -> str:
    """One of pydantic's errors as "key: what is wrong"."""
    key = ".".join(str(part) for part in problem["loc"] if part != "[key]")
    cause = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        cause = "there is no such key"
    elif problem["type"] not in ("value_error", "missing"):
        cause += f", not {problem['input']!r}"
    return f"{key}: {cause}" if key else cause


@cache
def _adapter(synthesizer: str) -> TypeAdapter[Any]:
    return TypeAdapter(METHODS[synthesizer])


def method_settings(synthesizer: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The given settings, checked against the method and converted to its types."""
    method = METHODS[synthesizer]
    known = [field.name for field in fields(method)]
    for key in settings:
        if key not in known:
            raise ValueError(f"{synthesizer} has no setting {key!r}; it has {', '.join(known)}")
    try:
        checked = asdict(_adapter(synthesizer).validate_python(settings))
    except ValidationError as error:
        raise ValueError("; ".join(map(explain, error.errors()))) from None
    return {key: checked[key] for key in settings}


class Arm(Section):
    """How one synthesizer is run. What is left unset comes from the study."""

    engine: Literal["fast", "library"] = "fast"
    settings: dict[str, Any] = {}
    simulations: Simulations = ["normal", "skewed", "binary"]
    epsilons: Epsilons | None = None
    epsilon_cap: Epsilon | None = None
    copies: Copies | None = None
    replications: Replications | None = None
    block: Annotated[int, Field(ge=1, le=1000)] = 50
    gpu_block: Annotated[int, Field(ge=1, le=1000)] = 250
    frozen_seeds: bool = False
    one_fit: bool = False

    def changed_by(self, variant: Self) -> Self:
        """A variant changes only the keys that it names. Settings belong to their engine."""
        changes = {key: getattr(variant, key) for key in variant.model_fields_set}
        kept = self.settings if changes.get("engine", self.engine) == self.engine else {}
        return self.model_copy(update=changes | {"settings": kept | variant.settings})

    def check(self, synthesizer: str) -> None:
        if "engine" in self.settings:
            raise ValueError("`engine` goes beside `settings`, not inside it")
        checked = method_settings(synthesizer, self.settings | {"engine": self.engine})
        named = {name for analysis in checked.get("analyses", ()) for name in analysis}
        for simulation in self.simulations:
            if unknown := named - {column.name for column in DESIGNS[simulation].domain}:
                raise ValueError(f"analyses: {simulation} has no column {min(unknown)!r}")


Arms = Annotated[dict[SynthesizerName, Arm], WithoutNulls]


class Inference(Section):
    rows: Annotated[int, Field(ge=100, le=1_000_000)]
    delta_per_copy: Annotated[float, Field(ge=1e-15, le=1e-3)]
    copies: Copies
    simulations: Simulations | None
    epsilons: Epsilons
    replications: Replications
    bounds: dict[SimulationName, dict[str, tuple[float, float]]]
    only: Annotated[list[SynthesizerName], *Several] | None
    synthesizers: Arms
    variants: Annotated[dict[FolderName, Arms], BeforeValidator(lambda variants: variants or {})]

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        for simulation, bounds in self.bounds.items():
            numeric = [column.name for column in DESIGNS[simulation].domain if not column.levels]
            for column, (lower, upper) in bounds.items():
                if column not in numeric or lower >= upper:
                    raise ValueError(
                        f"bounds.{simulation}.{column}: give [lower, upper], the lower one "
                        f"smaller, for one of the numeric columns {numeric}"
                    )
        return self

    @model_validator(mode="after")
    def _check_arms(self) -> Self:
        if reserved := [v for v in self.variants if v == "default" or v.startswith("equivalence")]:
            raise ValueError(f"variants.{reserved[0]}: this name is taken; choose another")
        for variant, name, arm in self.arms():
            try:
                arm.check(name)
            except ValueError as error:
                where = "synthesizers" if variant == "default" else f"variants.{variant}"
                raise ValueError(f"{where}.{name}: {error}") from None
        if idle := set(self.only or ()) - {name for _, name, _ in self.arms()}:
            raise ValueError(f"only: {min(idle)} has no entry under `synthesizers`; add one")
        used = {simulation for _, _, arm in self.arms() for simulation in arm.simulations}
        if idle := set(self.simulations or ()) - used:
            raise ValueError(f"simulations: no synthesizer has {min(idle)} among its own; add it")
        return self

    def arms(self) -> list[tuple[str, str, Arm]]:
        """(variant, synthesizer, arm), before `only` and `simulations` narrow them."""
        arms = [("default", name, arm) for name, arm in self.synthesizers.items()]
        for variant, changes in self.variants.items():
            for name, change in changes.items():
                arms.append((variant, name, self.synthesizers.get(name, Arm()).changed_by(change)))
        return arms


class Comparison(Section):
    """One synthesizer's part in the equivalence check."""

    simulation: SimulationName
    replications: Replications
    wrong: dict[str, Any]


class Equivalence(Section):
    epsilon: Epsilon
    mean_margin: Annotated[float, Field(gt=0)]
    spread_margin: Annotated[float, Field(gt=1)]
    synthesizers: Annotated[dict[SynthesizerName, Comparison], WithoutNulls]

    @model_validator(mode="after")
    def _check_settings(self) -> Self:
        for name, comparison in self.synthesizers.items():
            method_settings(name, {"engine": "library"})
            method_settings(name, comparison.wrong)
        return self


class RecordUse(Section):
    use: bool
    verify_blocks: Annotated[int, Field(ge=1, le=1000)]
    verify_seed: Annotated[int, Field(ge=0)]


class Study(Section):
    format_version: Literal[1] = 1
    preset: FolderName
    seed: Annotated[int, Field(ge=0)]
    device: Literal["cpu", "cuda"]
    inference: Inference
    equivalence: Equivalence
    mnist_dir: Path | None
    disparity: Disparity
    record: RecordUse

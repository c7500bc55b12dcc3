"""An entry under `synthesizers` or `variants`: how one method, or one user's function, is run."""

import ast
import symtable
from collections.abc import Collection, Mapping
from dataclasses import fields
from functools import cache
from inspect import getmodule
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any, Literal, Self, get_type_hints

from pydantic import (
    BaseModel,
    Discriminator,
    Field,
    JsonValue,
    Tag,
    ValidationError,
    ValidationInfo,
    create_model,
    field_validator,
)

from dipstick.runs.config.keys import (
    Copies,
    Epsilon,
    Epsilons,
    Names,
    OrEmpty,
    Replications,
    Section,
    explain,
    locate,
)
from dipstick.runs.methods import METHODS
from dipstick.synthesizers.outside import KEYWORDS, OFFERED, Outside

FOR_TABLES = [name for name, method in METHODS.items() if not method.takes_images]
FOR_FUNCTIONS = ("env", "rule", "composition")

Bounds = dict[str, dict[str, tuple[float, float]]]
"""Lower and upper limits, by simulation and column."""
ByEpsilon = Annotated[
    Annotated[Replications, Tag("[all]")] | Annotated[dict[Epsilon, Replications], Tag("[each]")],
    Discriminator(lambda value: "[each]" if isinstance(value, dict) else "[all]"),
]


@cache
def _settings_model(synthesizer: str) -> type[BaseModel]:
    method = METHODS[synthesizer]
    types = {field.name: field.type for field in fields(method)}
    if "schema" in types:  # It is told these two by the scenario.
        del types["schema"], types["analyses"]
    hints = get_type_hints(SimpleNamespace(__annotations__=types), vars(getmodule(method)))
    definitions: dict[str, Any] = {key: (hint, None) for key, hint in hints.items()}
    return create_model(synthesizer, **definitions)


def method_settings(synthesizer: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The given settings, checked against the method and converted to its types."""
    model = _settings_model(synthesizer)
    for key in settings:
        if key not in model.model_fields:
            known = ", ".join(model.model_fields)
            raise ValueError(f"{synthesizer} has no setting {key!r}; it has {known}")
    try:
        checked = model.model_validate(settings).model_dump(exclude_unset=True)
    except ValidationError as error:
        raise ValueError("; ".join(map(explain, error.errors()))) from None
    METHODS[synthesizer](**checked)
    return checked


class Arm(Section):
    """What is left unset comes from the study."""

    engine: Literal["fast", "library"] = "fast"
    function: str | None = None
    env: str | None = None
    rule: str | None = None
    composition: str | None = None
    settings: Annotated[dict[str, JsonValue], OrEmpty] = Field(default_factory=dict)
    simulations: Names | None = None
    bounds: Bounds | None = None
    epsilons: Epsilons | None = None
    epsilon_cap: Epsilon | None = None
    copies: Copies | None = None
    replications: ByEpsilon | None = None
    block: Annotated[int, Field(ge=1, le=1000)] = 50
    gpu_block: Annotated[int, Field(ge=1, le=1000)] = 250
    frozen_seeds: bool = False
    one_fit: bool = False
    score: Literal["weighted"] | None = None

    @field_validator("function")
    @classmethod
    def _locate_function(cls, function: str | None, info: ValidationInfo) -> str | None:
        if function is None:
            return None
        file, _, name = function.rpartition(":")
        if not (file.endswith(".py") and name.isidentifier()):
            raise ValueError(f"write FILE.py:FUNCTION, such as mine.py:make, not {function!r}")
        return f"{locate(file, info)}:{name}"

    @field_validator("env")
    @classmethod
    def _locate_env(cls, env: str | None, info: ValidationInfo) -> str | None:
        if env and not env.endswith((".yaml", ".yml")):
            raise ValueError(f"give a conda environment file that ends in .yaml, not {env!r}")
        return env and locate(env, info)

    def changed_by(self, variant: Self) -> Self:
        """A variant changes only the keys that it names. Settings belong to their engine."""
        changes = {key: getattr(variant, key) for key in variant.model_fields_set}
        kept = self.settings if changes.get("engine", self.engine) == self.engine else {}
        return self.model_copy(update=changes | {"settings": kept | variant.settings})

    def replications_at(self, epsilon: float, default: int) -> int:
        if isinstance(self.replications, dict):
            return self.replications.get(epsilon, default)
        return self.replications or default

    def settings_in(self, name: str, scenario: str, scenarios: Collection[str]) -> dict[str, Any]:
        """The checked settings. A mapping under a scenario's name applies to that one alone."""
        apart = {k: v for k, v in self.settings.items() if k in scenarios and isinstance(v, dict)}
        settings = {k: v for k, v in self.settings.items() if k not in apart}
        settings |= apart.get(scenario, {})
        if self.function:
            Outside(
                function=self.function,
                settings=settings,
                composition=self.composition or "basic",
                rule=self.rule or "tp",
            )
            return settings
        if "engine" in settings:
            raise ValueError("`engine` goes beside `settings`, not inside it")
        return method_settings(name, settings | {"engine": self.engine})

    def check(self, name: str) -> None:
        if self.function and name in METHODS:
            raise ValueError("this name is a built-in method's; give your function another")
        if self.function and self.engine != "fast":
            raise ValueError("a `function` has no `engine`")
        if not self.function and name not in FOR_TABLES:
            choices = ", ".join(FOR_TABLES)
            raise ValueError(f"{name!r} is unknown; give it a `function`, or choose from {choices}")
        for key in () if self.function else FOR_FUNCTIONS:
            if getattr(self, key):
                raise ValueError(f"`{key}` goes only with a `function`")


def _check_signature(definition: ast.FunctionDef, settings: Collection[str]) -> None:
    given = definition.args
    positional = [*given.posonlyargs, *given.args]
    named = [argument.arg for argument in (*positional[2:], *given.kwonlyargs)]
    needed = [argument.arg for argument in positional[2 : len(positional) - len(given.defaults)]]
    needed += [a.arg for a, d in zip(given.kwonlyargs, given.kw_defaults, strict=True) if not d]
    contract = f"{definition.name} must take (table, schema, *, {', '.join(KEYWORDS)})"
    if len(positional) < 2 and not given.vararg:
        raise ValueError(contract)
    for key in () if given.kwarg else (*KEYWORDS, *settings):
        if key in KEYWORDS and key not in named:
            raise ValueError(f"{contract}, but it has no `{key}`")
        if key not in named:
            raise ValueError(
                f"settings: {key!r} is neither an argument of {definition.name} nor a scenario"
            )
    if unset := [key for key in needed if key not in (*KEYWORDS, *OFFERED, *settings)]:
        raise ValueError(f"{definition.name} needs `{unset[0]}`; give it under `settings`")


def check_function(function: str, settings: Collection[str], own_env: bool) -> None:
    """Refuse a function that is certain to fail. What only running can tell, its job tells."""
    file, _, name = function.rpartition(":")
    path = Path(file)
    try:
        tree = ast.parse(path.read_bytes(), path)
        text = ast.unparse(tree)
        bound = symtable.symtable(text, str(path), "exec").get_identifiers()
    except SyntaxError as error:
        if own_env:  # Its Python may be newer than this one.
            return
        raise ValueError(f"{path}, line {error.lineno}: {error.msg}") from None
    if name not in bound and "import *" not in text:
        raise ValueError(f"{path} has no function called {name}")
    found = [n for n in tree.body if isinstance(n, ast.FunctionDef) and n.name == name]
    if found and not found[-1].decorator_list:
        _check_signature(found[-1], settings)

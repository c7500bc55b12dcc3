"""What the config's sections are made of, and how a refusal of one is worded."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"give a number, not {str(value).lower()}")
    return value


Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$", max_length=100)]
"""It becomes the name of a folder."""
Rows = Annotated[int, Field(ge=100, le=1_000_000)]
Epsilon = Annotated[float, Field(ge=1e-6, le=1e9), BeforeValidator(_not_a_flag)]
Replications = Annotated[int, Field(ge=1, le=100_000), BeforeValidator(_not_a_flag)]
Several = (
    BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
    Field(min_length=1),
    AfterValidator(lambda values: list(dict.fromkeys(values))),
)
Epsilons = Annotated[list[Epsilon], *Several]
Names = Annotated[list[str], *Several]
Copies = Annotated[list[Annotated[int, Field(ge=2, le=100)]], *Several]
OrEmpty = BeforeValidator(lambda entries: {} if entries is None else entries)


def check_known(key: str, names: Collection[str], choices: Collection[str]) -> None:
    for name in names:
        if name not in choices:
            raise ValueError(f"{key}: {name!r} is unknown; choose from {', '.join(choices)}")


def reads_files(info: ValidationInfo) -> bool:
    """Planning reads a user's files. A job, which validates the saved config again, does not."""
    return info.context is not None


def locate(path: str, info: ValidationInfo) -> str:
    """The file in the first folder that has it, among those that the planner gave as context."""
    if not reads_files(info):
        return path
    folders, given = list(info.context or ()), Path(path).expanduser()
    for found in (folder / given for folder in folders):
        if found.is_file():
            return str(found.relative_to(Path.cwd()) if found.is_relative_to(Path.cwd()) else found)
    places = ", ".join(dict.fromkeys(str(folder.resolve()) for folder in folders))
    raise ValueError(f"there is no file {path}" + ("" if given.is_absolute() else f" in {places}"))


def explain(problem: Mapping[str, Any]) -> str:
    """One of pydantic's errors as "key: what is wrong"."""
    key = ".".join(str(part) for part in problem["loc"] if not str(part).startswith("["))
    cause = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        cause = "there is no such key"
    elif problem["type"] == "string_pattern_mismatch" and "[key]" in problem["loc"]:
        cause = "a name starts with a letter, and has only letters, digits, _ and -"
    elif problem["type"] not in ("value_error", "missing"):
        cause += f", not {problem['input']!r}"
    return f"{key}: {cause}" if key else cause

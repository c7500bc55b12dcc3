"""A release's datapackage.json, as an analyst's program reads it.

The file comes from someone else. Its formulas stay text, and its paths cannot leave its folder.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path, PurePosixPath
from typing import Any, Literal

import pydantic

from dipstick.analyses.design import Design
from dipstick.tables.schema import Constraints, read_json, validated

FILE_NAME = "datapackage.json"
FORMAT_VERSION = 1
MOST_COPIES = 100
LINEAR_TRANSFORMS = ("center(", "scale(", "standardize(")


class Keeps(pydantic.BaseModel):
    """Which dependences the copies can show."""

    groups: list[list[str]]
    """Columns that were measured together."""
    linear_only: list[str] = []
    """Columns of which only means, variances and covariances were measured."""
    rounded: list[str] = []
    """Columns that were rounded at random to a coarse grid."""

    def cautions(self, design: Design, family: str, within: Sequence[str] = ()) -> list[str]:
        """What a model, fitted within levels of the columns `within`, asks that was not kept."""
        groups = [set(group) for group in self.groups]
        known = set().union(*groups)
        outcome, terms = design.outcome.columns, design.term_columns
        asked = [outcome, *(outcome + term for term in terms), *combinations(design.columns, 2)]
        needs = dict.fromkeys(tuple(sorted(known & {*names, *within})) for names in asked)
        lost = [names for names in needs if names and not any(g >= set(names) for g in groups)]
        found = []
        if lost:
            listed = "; ".join(" and ".join(map(repr, names)) for names in lost[:5])
            listed += f"; and {len(lost) - 5} more" if lost[5:] else ""
            found.append(
                f"The release did not keep the dependence between {listed}. Estimates that rest "
                "on it are biased, and their intervals do not show it."
            )

        linear = set(self.linear_only)
        curved = {name for term in terms if len(linear & set(term)) > 1 for name in term}
        for part in [design.outcome, *design.factors.values()]:
            if part.code and not part.text.startswith(LINEAR_TRANSFORMS):
                curved.update(part.columns)
        if family != "gaussian":
            curved.update(design.columns)
        if names := sorted(curved & linear):
            found.append(
                f"The release kept only means, variances and covariances of {_listed(names)}. "
                "This model depends on more than those, so its estimates may be biased."
            )
        predictors = {name for term in terms for name in term}
        if names := sorted((predictors | curved) & set(self.rounded)):
            found.append(
                f"The release rounded {_listed(names)} to a coarse grid, which biases slopes and "
                "transformations."
            )
        return found


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names))


class Guarantee(pydantic.BaseModel):
    epsilon: float
    delta: float
    statement: str
    neighbours: str = "add or remove one row"
    composition: str = "gaussian"
    noise: str
    row_count: str


class Details(pydantic.BaseModel):
    """The `dipstick` entry of the package."""

    format_version: int = pydantic.Field(default=FORMAT_VERSION, ge=1, le=FORMAT_VERSION)
    for_publication: bool
    guarantee: Guarantee
    method: str
    copies: int
    rule: Literal["tp", "ts", "ts_ppd", "naive", "tf"]
    analyses: list[str]
    keeps: Keeps
    bounds: dict[str, list[Any]]
    may_fall_outside_bounds: list[str]


class _Field(pydantic.BaseModel):
    name: str
    type: str = "string"
    constraints: Constraints = Constraints()


class _TableSchema(pydantic.BaseModel):
    fields: list[_Field]


class _Resource(pydantic.BaseModel):
    path: str
    table_schema: _TableSchema = pydantic.Field(alias="schema")


class _Package(pydantic.BaseModel):
    resources: list[_Resource] = pydantic.Field(min_length=1, max_length=MOST_COPIES)
    dipstick: Details


@dataclass(frozen=True)
class Manifest:
    details: Details
    paths: list[Path]
    levels: dict[str, list[str]]
    """Each text column's levels, in the steward's order."""

    @property
    def rule(self) -> str:
        return self.details.rule

    def cautions(self, design: Design, family: str) -> list[str]:
        seeded = "This release was made with a seed: it is not private, and not for publication."
        found = self.details.keeps.cautions(design, family)
        return found if self.details.for_publication else [seeded, *found]


def _inside(folder: Path, name: str) -> Path:
    """The file that `name` means, refused if it, or a link on the way, leads out of the folder."""
    relative = PurePosixPath(name)
    plain = not (relative.is_absolute() or ".." in relative.parts or {*name} & {*":\\\0"})
    # Unlike Path.resolve, realpath takes a loop of links without raising.
    if not (plain and Path(os.path.realpath(folder / name)).is_relative_to(folder.resolve())):
        raise ValueError(f"The release points to {name!r}, which is outside {folder}.")
    if not (folder / name).is_file():
        raise ValueError(f"{folder} lacks {name!r}, so it is not a whole release.")
    return folder / name


def read_manifest(folder: str | Path) -> Manifest:
    folder = Path(folder)
    path = _inside(folder, FILE_NAME)
    content = read_json(path)
    match content:
        case {"dipstick": {"format_version": int(version)}} if version > FORMAT_VERSION:
            raise ValueError(f"{path} has format version {version}. Upgrade dipstick to read it.")
    package = validated(_Package, content, str(path))
    paths = [_inside(folder, resource.path) for resource in package.resources]
    if not len(paths) == len({p.resolve() for p in paths}) == package.dipstick.copies:
        raise ValueError(f"{path} does not list each of its {package.dipstick.copies} copies once.")
    levels = {
        field.name: [str(level) for level in field.constraints.enum]
        for field in package.resources[0].table_schema.fields
        if field.type == "string" and field.constraints.enum
    }
    return Manifest(package.dipstick, paths, levels)

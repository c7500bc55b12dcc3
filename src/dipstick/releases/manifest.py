"""A release's datapackage.json, as an analyst's program reads it.

The file comes from someone else. Its formulas stay text, and its paths cannot leave its folder.
"""

import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import pydantic

from dipstick.destinations import DESCRIPTION
from dipstick.formulas.analysis import Analysis
from dipstick.releases.details import FORMAT_VERSION, MOST_COPIES, Declared, Details
from dipstick.releases.spans import Levels
from dipstick.releases.spelling import restore
from dipstick.releases.support import Complete, Support, as_declared, judge
from dipstick.schemas.schema import Constraints, read_json, validated

FILE_NAME = DESCRIPTION


class _Field(pydantic.BaseModel):
    name: str
    type: str = "string"
    constraints: Constraints = Constraints()
    categories: list[Any] = []


class _TableSchema(pydantic.BaseModel):
    fields: list[_Field]


class _Resource(pydantic.BaseModel):
    path: str
    table_schema: _TableSchema = pydantic.Field(alias="schema")


class _Package(pydantic.BaseModel):
    resources: list[_Resource] = pydantic.Field(min_length=1, max_length=MOST_COPIES)
    dipstick: Details


@dataclass(frozen=True)
class StoredField:
    """A column of the copies' files."""

    header: str
    type: str
    categorical: bool
    """Whether a formula takes it as a factor, even without C()."""
    levels: dict[str, Any]
    """From each level as the files spell it to the steward's own, in the steward's order."""
    pair: tuple[int, ...] = ()
    """Its two values, if its type and bounds allow no others."""


@dataclass(frozen=True)
class Manifest:
    """Columns go by the steward's own names, without the apostrophe that a file may add."""

    details: Details
    paths: list[Path]
    fields: dict[str, StoredField]

    @property
    def rule(self) -> str:
        return self.details.rule

    def support(
        self, analysis: Analysis, complete: Complete = lambda columns: not columns
    ) -> Support:
        """Without `complete`, any column is taken to have missing values."""
        return judge(analysis, self.details, self._levels, complete)

    def as_declared(self, analysis: Analysis) -> tuple[Analysis, list[str]]:
        return as_declared(analysis, self.details, self._levels)

    @property
    def _levels(self) -> Levels:
        levels = {
            name: list(field.levels if field.categorical else field.levels.values())
            for name, field in self.fields.items()
            if field.levels
        }
        return {name: field.pair for name, field in self.fields.items() if field.pair} | levels


def _stored(field: _Field, version: int) -> StoredField:
    levels = {
        str(level): restore(str(level), version) if field.type == "string" else level
        for level in field.constraints.enum or ()
    }
    categorical = field.type == "string" or bool(field.categories)
    if field.type == "boolean":
        return StoredField(field.name, field.type, categorical, {}, (0, 1))
    match field.type, field.constraints.minimum, field.constraints.maximum:
        case "integer", int(low) | float(low), high if high == low + 1:
            return StoredField(field.name, field.type, categorical, levels, (int(low), int(high)))
    return StoredField(field.name, field.type, categorical, levels)


def parse_manifest(content: Any, subject: str) -> Manifest:
    """From the content of a datapackage.json of any format. Its `paths` are relative."""
    match content:
        case {"dipstick": {"format_version": int(version)}} if version > FORMAT_VERSION:
            raise ValueError(
                f"{subject} has format version {version}. Upgrade dipstick to read it."
            )
    package = validated(_Package, content, subject)
    details, names = package.dipstick, [resource.path for resource in package.resources]
    for name in names:
        if name.startswith("/") or ".." in PurePosixPath(name).parts or {*name} & {*":\\\0"}:
            raise ValueError(f"{subject} points to {name!r}, which is outside its folder.")
    paths = list(map(Path, names))
    _check_each_once(paths, details.copies, subject)

    own = partial(restore, format_version=details.format_version)
    details.keeps = details.keeps.renamed(own)
    if details.format_version == 1:
        details.declared = [Declared(analysis={"formula": text}) for text in details.analyses]
    stored = package.resources[0].table_schema.fields
    return Manifest(
        details, paths, {own(f.name): _stored(f, details.format_version) for f in stored}
    )


def _check_each_once(paths: list[Path], copies: int, subject: str) -> None:
    if not len(paths) == len(set(paths)) == copies:
        raise ValueError(f"{subject} does not list each of its {copies} copies once.")


def _inside(folder: Path, name: str) -> Path:
    """The file that `name` means, refused if a link on the way leads out of the folder."""
    # Unlike Path.resolve, realpath takes a loop of links without raising.
    if not Path(os.path.realpath(folder / name)).is_relative_to(folder.resolve()):
        raise ValueError(f"The release points to {name!r}, which is outside {folder}.")
    if not (folder / name).is_file():
        raise ValueError(f"{folder} lacks {name!r}, so it is not a whole release.")
    return folder / name


def read_manifest(folder: str | Path) -> Manifest:
    folder = Path(folder)
    path = _inside(folder, FILE_NAME)
    manifest = parse_manifest(read_json(path), str(path))
    paths = [_inside(folder, str(name)) for name in manifest.paths]
    _check_each_once([copy.resolve() for copy in paths], manifest.details.copies, str(path))
    return replace(manifest, paths=paths)

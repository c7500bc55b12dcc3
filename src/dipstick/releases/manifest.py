"""A release's datapackage.json, as an analyst's program reads it.

The file comes from someone else. Its formulas stay text, and its paths cannot leave its folder.
"""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, Literal

import pydantic

from dipstick.files import MANIFEST
from dipstick.formats.cells import PLAIN_NUMBER
from dipstick.render.text import spreadsheet_safe
from dipstick.schemas.schema import Constraints, Person, read_json, validated

FORMAT_VERSION = 3
MOST_COPIES = 100
MOST_REPLICATES = 1000
WEIGHTED_FILE, WEIGHT, REPLICATE = "weighted.csv", "dp_weight", "dp_rep"
MOST_ANALYSES = 100
DECLARED_COUNT = "declared public"
UNIT = "The unit that is protected is one row, so a person with several rows is protected less."
PERSON_UNIT = "The unit that is protected is one person, with all their rows."


def _would_run(text: str) -> bool:
    return spreadsheet_safe(text) != text and not re.fullmatch(PLAIN_NUMBER, text)


def escape(text: str) -> str:
    """Text that looks escaped already gains an apostrophe too, so that `restore` can tell."""
    return "'" + text if _would_run(text.lstrip("'")) else text


def restore(text: str, format_version: int) -> str:
    """Format 1 added an apostrophe only to text that had none."""
    bare = text[1:] if format_version == 1 else text.lstrip("'")
    return text[1:] if text.startswith("'") and _would_run(bare) else text


def respelt(content: Any, spell: Callable[[str], str]) -> Any:
    """Names and levels, alone or in lists and mappings, through `escape` or `restore`."""
    if isinstance(content, Mapping):
        return {spell(name): respelt(part, spell) for name, part in content.items()}
    if isinstance(content, list | tuple):
        return [respelt(part, spell) for part in content]
    return spell(content) if isinstance(content, str) else content


class Keeps(pydantic.BaseModel):
    """Which dependences the copies can show."""

    groups: list[list[str]]
    """Columns that were measured together."""
    linear_only: list[str] = []
    """Columns of which only means, variances and covariances were measured."""
    rounded: list[str] = []
    """Columns that were rounded at random to a coarse grid."""
    general: list[str] | None = None
    """The columns whose means and pairwise products were measured beside the declared analyses.

    It is None if the method measured whole groups of columns, and no analysis as such.
    """


class Guarantee(pydantic.BaseModel):
    epsilon: float
    delta: float
    statement: str
    neighbours: str = "add or remove one row"
    composition: str = "gaussian"
    noise: str
    row_count: str


class Declaration(pydantic.BaseModel):
    analysis: dict[str, Any]
    """The arguments of `pool`."""
    obstacle: str | None = None
    """Why it counts as undeclared, if it does."""
    tail_terms: list[str] = []
    """Its terms that lean on an extrapolated tail."""
    unanswered: str | None = None
    """Why the release gives it no answer, if it gives none."""


class ReplicateWeights(pydantic.BaseModel):
    """In the weighted table, an estimate θ has the variance scale·Σ(θᵣ − θ)²."""

    count: int = pydantic.Field(ge=2, le=MOST_REPLICATES)
    scale: float = pydantic.Field(gt=0, allow_inf_nan=False)

    @property
    def columns(self) -> list[str]:
        return [f"{REPLICATE}{number}" for number in range(1, self.count + 1)]


class Details(pydantic.BaseModel):
    format_version: int = pydantic.Field(default=FORMAT_VERSION, ge=1, le=FORMAT_VERSION)
    for_publication: bool
    guarantee: Guarantee
    method: str
    copies: int
    rule: Literal["tp", "ts", "ts_ppd", "naive", "tf"]
    analyses: list[str] = pydantic.Field(max_length=MOST_ANALYSES)
    """The declared formulas, which is all that format 1 knows of the analyses."""
    declared: list[Declaration] = pydantic.Field([], max_length=MOST_ANALYSES)
    replicates: ReplicateWeights | None = None
    """None if there is no weighted table, as before format 3."""
    maybe_empty: dict[str, list[bool | int | float | str]] = {}
    """By column, the weighted table's levels that the noise cannot tell from empty."""
    keeps: Keeps
    mostly_noise: bool | None = None
    """From noisy values alone. Format 1 does not say."""
    rules: list[str] = []
    accepted: list[str] = []
    """As the steward gave them, whether or not a check found fault. So is `one_row_each`."""
    one_row_each: bool = False
    person: Person | None = None
    """As in the schema, if the rows belong to people. Its columns go by the steward's names."""
    size_ratio: float = pydantic.Field(default=1, gt=0, allow_inf_nan=False)
    """A copy's number of rows, over the table's noisy number."""
    bounds: dict[str, list[Any]]
    may_fall_outside_bounds: list[str]

    @property
    def identifier(self) -> str | None:
        return self.person.column if self.person else None

    @property
    def summary(self) -> str:
        return (
            f"{self.copies} copies by {self.method}, with ε = {self.guarantee.epsilon:g} and "
            f"δ = {self.guarantee.delta:g} in total"
            + ("" if self.for_publication else "; seeded, so not for publication")
        )


class _Field(pydantic.BaseModel):
    name: str
    type: str = "string"
    constraints: Constraints = Constraints()
    categories: list[Any] = []


class _Resource(pydantic.BaseModel):
    path: str
    fields: list[_Field] = pydantic.Field(validation_alias=pydantic.AliasPath("schema", "fields"))


class _Package(pydantic.BaseModel):
    resources: list[_Resource] = pydantic.Field(min_length=1, max_length=MOST_COPIES + 1)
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
    """Of the copies."""
    fields: dict[str, StoredField]
    weighted: Path | None = None

    @property
    def rule(self) -> str:
        return self.details.rule

    @property
    def levels(self) -> dict[str, Sequence[Any]]:
        """Those of each column that has them: as text if a formula takes it as a factor."""
        levels: dict[str, Sequence[Any]] = {
            name: list(field.levels if field.categorical else field.levels.values())
            for name, field in self.fields.items()
            if field.levels
        }
        return {name: field.pair for name, field in self.fields.items() if field.pair} | levels


def _stored(field: _Field, own: Callable[[str], str]) -> StoredField:
    given, string = field.constraints, field.type == "string"
    levels = {str(level): own(str(level)) if string else level for level in given.enum or ()}
    stored = StoredField(field.name, field.type, string or bool(field.categories), levels)
    match field.type, given.minimum, given.maximum:
        case "boolean", _, _:
            return replace(stored, levels={}, pair=(0, 1))
        case "integer", int(low) | float(low), high if high == low + 1:
            return replace(stored, pair=(int(low), int(high)))
    return stored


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
    weighted = Path(WEIGHTED_FILE) if details.replicates else None
    if weighted:
        if weighted not in paths:
            raise ValueError(f"{subject} has replicates, but does not list {WEIGHTED_FILE}.")
        paths.remove(weighted)
    _check_each_once(paths, details.copies, subject)

    own = partial(restore, format_version=details.format_version)
    details.keeps = Keeps(**respelt(dict(details.keeps), own))
    details.maybe_empty = respelt(details.maybe_empty, own)
    if details.format_version == 1:
        details.declared = [Declaration(analysis={"formula": text}) for text in details.analyses]
    stored = next(r.fields for r in package.resources if Path(r.path) in paths)
    fields = {own(field.name): _stored(field, own) for field in stored}
    return Manifest(details, paths, fields, weighted)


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
    path = _inside(folder, MANIFEST)
    manifest = parse_manifest(read_json(path), str(path))
    paths = [_inside(folder, str(name)) for name in manifest.paths]
    _check_each_once([copy.resolve() for copy in paths], manifest.details.copies, str(path))
    weighted = _inside(folder, WEIGHTED_FILE) if manifest.weighted else None
    return replace(manifest, paths=paths, weighted=weighted)

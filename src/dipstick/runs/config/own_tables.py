"""An entry under `scenarios`: a user's table, as far as planning knows it."""

import hashlib
import json
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, ValidationInfo, field_validator, model_validator

from dipstick.experiment.scenario import Scenario
from dipstick.formulas.analysis import Analysis, analyses_of
from dipstick.runs.config.keys import Rows, Section, locate, reads_files
from dipstick.schemas.descriptors import unwrap
from dipstick.schemas.schema import load_schema, read_json

USE = {"rows", "synthesizers"}
"""The keys that say how a table is used, and not what it is."""


class FidelityKeys(Section):
    """The arguments of `experiment.fidelity.Fidelity`."""

    target: str
    shares: tuple[str, ...] = ()
    within: str | None = None


class OwnTable(Section):
    """Once validated, it holds the contents of its small files and the digest of its table."""

    model_config = ConfigDict(serialize_by_alias=True)

    table: str
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    """Given, it stands for a table that may be made later, by another rule."""
    table_schema: dict[str, Any] = Field(alias="schema")
    analyses: list[dict[str, Any]] = Field(default_factory=list)
    undeclared: list[dict[str, Any]] = Field(default_factory=list)
    rows: Rows | None = None
    synthesizers: list[str] | None = None
    encoding: str | None = None
    sheet: str | None = None
    fidelity: FidelityKeys | None = None
    battery: bool | dict[str, Any] = False
    """Or the subgroup of rows from which it is drawn."""

    @model_validator(mode="before")
    @classmethod
    def _find_table(cls, keys: Any, info: ValidationInfo) -> Any:
        if not isinstance(keys, dict) or not isinstance(keys.get("table"), str):
            raise ValueError("give `table`, the path of a file, with its `schema` and `analyses`")
        try:
            table = locate(keys["table"], info)
        except ValueError as error:
            if keys.get("sha256"):
                return keys
            raise ValueError(f"table: {error}") from None
        if reads_files(info) and not keys.get("sha256"):
            keys = keys | {"sha256": file_digest(Path(table))}
        return keys | {"table": table}

    @model_validator(mode="before")
    @classmethod
    def _take_undeclared(cls, keys: Any, info: ValidationInfo) -> Any:
        """A file of `analyses` may list undeclared ones too, as it may for `check`."""
        with suppress(ValueError):  # which is raised again under its key
            if isinstance(keys, dict) and "undeclared" not in keys:
                source = _source(keys.get("analyses"), info)
                return keys | {"undeclared": analyses_of(source, "undeclared")}
        return keys

    @field_validator("table_schema", mode="before")
    @classmethod
    def _read_schema(cls, given: Any, info: ValidationInfo) -> Any:
        table, folder = Path(info.data.get("table", "")), Path()
        if isinstance(given, str):
            load_schema(path := Path(locate(given, info)), table)  # Its refusals name the file.
            given, folder = read_json(path), path.parent
        schema = unwrap(given, table, lambda name: read_json(folder / name))
        load_schema(schema)
        return json.loads(json.dumps(schema, default=str))  # YAML has dates, and JSON has none

    @field_validator("analyses", "undeclared", mode="before")
    @classmethod
    def _read_analyses(cls, given: Any, info: ValidationInfo) -> list[dict[str, Any]]:
        source = _source(given, info)
        own = analyses_of(source, "undeclared") if info.field_name == "undeclared" else []
        return [analysis.to_dict() for analysis in own or analyses_of(source)]

    @model_validator(mode="after")
    def _check_analyses(self) -> Self:
        if not (self.analyses or self.undeclared or self.battery):
            raise ValueError('analyses: give at least one, such as "y ~ x"')
        if both := [analysis for analysis in self.analyses if analysis in self.undeclared]:
            raise ValueError(f"{both[0]['formula']!r} is both declared and undeclared")
        analyses_of(self.scenario.analyses)  # Names must differ across the two lists.
        return self

    @cached_property
    def digest(self) -> str:
        """Of contents alone: neither a file's path nor its layout counts, nor the battery."""
        apart = {"table", "battery", *USE}
        contents = self.model_dump(mode="json", exclude=apart, exclude_defaults=True)
        return hashlib.sha256(json.dumps(contents, sort_keys=True).encode()).hexdigest()[:12]

    @cached_property
    def scenario(self) -> Scenario:
        """For planning, which never loads the population."""
        declared, undeclared = (list(map(Analysis.of, a)) for a in (self.analyses, self.undeclared))
        return Scenario.of(load_schema(self.table_schema), declared, _unread, undeclared)


def _source(analyses: Any, info: ValidationInfo) -> Any:
    in_file = isinstance(analyses, str) and analyses.endswith((".yaml", ".yml", ".json"))
    return Path(locate(analyses, info)) if in_file else analyses


def _unread() -> Any:
    raise RuntimeError("only a job reads a table")


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ValueError(f"table: cannot read {path}: {error.strerror}") from None

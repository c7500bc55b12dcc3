"""What `check` rehearses on: a table, or a release's own weighted table."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dipstick.experiment.scenario import Scenario, Table
from dipstick.files import MANIFEST
from dipstick.formulas.analysis import Analysis
from dipstick.formulas.design import Design
from dipstick.pooling.inputs import open_copies
from dipstick.privacy.people import Alone, People
from dipstick.releases.folder import Release
from dipstick.releases.manifest import Guarantee, Manifest
from dipstick.releases.package import schema_of
from dipstick.schemas.arrays import to_array
from dipstick.schemas.schema import Schema, read_json
from dipstick.seeds import stream


@dataclass(frozen=True, eq=False)
class StandIn:
    frame: pd.DataFrame
    schema: Schema
    path: Path | None = None
    schema_path: Path | None = None
    reading: Sequence[str] = ()
    """The flags with which its file was read."""
    command: str = ""
    spent: Guarantee | None = None
    """This and the rest are those of the release that it comes from."""
    rows: int | None = None
    declared: Sequence[Analysis] = ()

    @cached_property
    def array(self) -> np.ndarray:
        return to_array(self.frame, self.schema)

    def scenario(
        self,
        declared: Sequence[Analysis],
        undeclared: Sequence[Analysis],
        family: str | None = None,
        subgroups: Sequence[str] = (),
    ) -> Scenario:
        """`family` is for analyses that name none. Each is also scored within each subgroup."""
        table, declared = partial(Table, self.array), declared or self.declared
        if not (declared or undeclared or (undeclared := list(self._means()))):
            raise ValueError("There is nothing to rehearse. Declare an analysis.")
        declared, undeclared = (
            list(dict.fromkeys(replace(a, family=a.family or family) for a in part))
            for part in (declared, undeclared)
        )
        within = (_within(*pair) for pair in product(declared + undeclared, subgroups))
        others = [a for a in dict.fromkeys([*undeclared, *within]) if a not in declared]
        return Scenario.of(self.schema, declared, table, others)

    def _means(self) -> Iterator[Analysis]:
        for field, values in zip(self.schema.fields, self.array.T, strict=True):
            varies = len(np.unique(values[~np.isnan(values)])) > 1
            varies &= field.name != self.schema.identifier
            # A backtick would end the quoted name, and the rest of it would be run as a formula.
            if field.type in ("number", "integer") and "`" not in field.name and varies:
                yield Analysis(f"`{field.name}` ~ 1")


def _within(analysis: Analysis, subgroup: str) -> Analysis:
    added = Analysis.of({"formula": analysis.formula, "subgroup": subgroup}).subgroup or {}
    name = analysis.name and f"{analysis.name}, where {subgroup}"
    return replace(analysis, subgroup={**(analysis.subgroup or {}), **added}, name=name)


def from_release(given: Release | str | Path, schema: Schema | None, path: Path | None) -> StandIn:
    """Its weighted table, with each row or person repeated by weight. `path` is the schema's."""
    folder = None if isinstance(given, Release) else Path(given).expanduser()
    if folder and not folder.is_dir():
        raise ValueError(f"{folder} is not a release's folder. Give a table as a DataFrame.")
    source = open_copies(given, None)
    if not (manifest := source.manifest) or not (table := source.weighted(list(manifest.fields))):
        raise ValueError("Only a release with a weighted table, as tailored makes, can stand in.")
    package: Any = read_json(folder / MANIFEST) if folder else getattr(given, "manifest", None)
    schema, weights = schema or schema_of(package), table.replicates.weights
    rows, names = round(weights.sum()), table.replicates.people
    people = Alone(len(weights)) if names is None else People.named(names)
    weights = weights[people.starts]
    # Systematic sampling keeps the weighted shares more closely than independent draws would.
    order = stream(0, "stand-in").permutation(len(weights))
    copies = np.diff(np.rint(np.cumsum(weights[order]) / weights.mean()), prepend=0).astype(int)
    frame = table.frame.iloc[people.rows_of(chosen := order.repeat(copies))].reset_index(drop=True)
    if person := manifest.details.identifier:
        frame[person] = People(people.sizes[chosen]).owners + 1
    release = manifest.details.guarantee, rows, list(_safe(manifest, schema))
    return StandIn(frame, schema, folder, path, (), "", *release)


def _safe(manifest: Manifest, schema: Schema) -> Iterator[Analysis]:
    """A release may come from anyone, so none of its formulas is run as Python."""
    for analysis in (Analysis.of(entry.analysis) for entry in manifest.details.declared):
        if obstacle := Design(analysis, schema).row_wise_obstacle:
            advice = "If you trust it, declare the analyses yourself."
            warnings.warn(f"{analysis.label} is left out: {obstacle}. {advice}", stacklevel=4)
        else:
            yield analysis

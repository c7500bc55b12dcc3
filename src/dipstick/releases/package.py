"""Describing a release as a Frictionless Data Package of CSV files."""

from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dipstick.releases import manifest
from dipstick.releases.coded import Coded
from dipstick.releases.manifest import WEIGHT, WEIGHTED_FILE, Declaration, Keeps, escape, respelt
from dipstick.releases.request import Request
from dipstick.schemas.arrays import to_frame
from dipstick.schemas.schema import Schema, load_schema
from dipstick.synthesizers.protocol import Weighted

SEEDED = "Not for publication: whoever finds the seed can subtract the noise."
WEIGHT_DIGITS = 7
"""Significant ones. A replicate may differ from the weights by as little as 0.1%."""
REPLACING = "The row count was declared public, so the noise also covers replacing a row."


@dataclass(frozen=True)
class Contents:
    """What can be said of a release's copies, from its request and noisy answers alone."""

    request: Request
    rows: int
    """The noisy number of rows that the copies learn from."""
    declared: list[Declaration]
    keeps: Keeps
    mostly_noise: bool
    coded: Coded | None = None
    weighted: Weighted | None = None

    def cautions(self) -> Iterator[str]:
        """For the steward. They show nothing of the rows that the release does not."""
        if self.coded and not self.declared and len(self.keeps.groups) > 1:
            yield (
                "The full table is too large and no analysis is declared, so the copies keep no "
                "dependence between columns. Declare each analysis that they should support."
            )
        if self.mostly_noise:
            yield (
                "The noise rivals the counts, so the release may be mostly noise. Use fewer "
                "columns, levels or copies, or a larger ε, and rehearse with `dipstick check`."
            )
        for analysis, found in zip(self.request.declared, self.declared, strict=True):
            if found.obstacle:
                yield f"The analysis {analysis.label!r} counts as undeclared: {found.obstacle}."
            if found.unanswered:
                yield f"The release has no answer to {analysis.label!r}: {found.unanswered}."


def _respelt_field(field: dict[str, Any], spell: Callable[[str], str]) -> dict[str, Any]:
    """The copies' files hold escaped names and levels, and must meet their own schema."""
    field = deepcopy(field) | {"name": spell(field["name"])}
    if field.get("type") == "string" and "enum" in field.get("constraints", {}):
        field["constraints"]["enum"] = respelt(field["constraints"]["enum"], spell)
        for category in field.get("categories", ()):
            category["value"] = respelt(category["value"], spell)
    return field


def _guarantee(request: Request, seeded: bool) -> manifest.Guarantee:
    statement = request.synthesizer.guarantee
    if request.rows or request.schema.person:  # never both
        statement += f" {REPLACING if request.rows else manifest.PERSON_UNIT}"
    return manifest.Guarantee(
        epsilon=request.total.epsilon,
        delta=request.total.delta,
        statement=SEEDED if seeded else statement,
        neighbours=request.neighbours.value,
        noise="seeded" if seeded else "OpenDP",
        row_count=manifest.DECLARED_COUNT if request.rows else "noised",
    )


def describe(contents: Contents, seeded: bool) -> dict[str, Any]:
    """The content of datapackage.json. It holds no seed, exact count or date."""
    request, keeps = contents.request, contents.keeps
    schema, table = request.schema, contents.weighted
    replicates = _replicates(table) if table else None
    bounds = {f.name: list(map(f.value, f.bounds)) for f in schema.fields if not f.levels}
    details = manifest.Details(
        for_publication=not seeded,
        guarantee=_guarantee(request, seeded),
        method=request.method,
        copies=request.copies,
        rule="tp",
        analyses=[analysis.formula for analysis in request.declared],
        declared=contents.declared,
        replicates=replicates,
        maybe_empty=respelt(table.maybe_empty, escape) if table else {},
        keeps=respelt(dict(keeps), escape),
        mostly_noise=contents.mostly_noise,
        rules=list(map(str, schema.rules)),
        accepted=list(request.accept),
        one_row_each=request.one_row_each,
        person=schema.person,
        size_ratio=float(f"{request.rows / contents.rows:.4g}") if request.rows else 1,
        bounds=respelt(bounds, escape),
        may_fall_outside_bounds=respelt(keeps.linear_only, escape),
    )
    plain = (field.plain(bounded=field.name not in keeps.linear_only) for field in schema.fields)
    fields = [_respelt_field(field, escape) for field in plain]
    resources = [_resource(f"copy_{j + 1}.csv", fields) for j in range(request.copies)]
    advice = (
        "Analyse each copy and combine the results by the rule T_p, as `dipstick pool` does; "
        "never stack the copies or rely on one."
    )
    if replicates:
        weight = {"type": "number", "constraints": {"required": True, "minimum": 0}}
        weights = [{"name": name, **weight} for name in (WEIGHT, *replicates.columns)]
        resources.append(_resource(WEIGHTED_FILE, fields + weights))
        advice = f"Analyse {WEIGHTED_FILE} with its replicate weights, as `dipstick pool` does."
    made = "A weighted table and " * bool(replicates) + f"{request.copies} synthetic copies"
    return {
        "name": "synthetic-copies",
        "profile": "tabular-data-package",
        "description": f"{made} of one table. {details.guarantee.statement} {advice}",
        "dipstick": details.model_dump(mode="json"),
        "resources": resources,
    }


def _replicates(table: Weighted) -> manifest.ReplicateWeights:
    scale = float(f"{table.scale:.{WEIGHT_DIGITS}g}")
    return manifest.ReplicateWeights(count=table.replicates.shape[1], scale=scale)


def _resource(path: str, fields: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "name": path.removesuffix(".csv"),
        "path": path,
        "profile": "tabular-data-resource",
        "format": "csv",
        "encoding": "utf-8",
        # Or else a row whose every value is missing would fail validation.
        "dialect": {"skipBlankRows": True},
        "schema": {"fields": fields, "missingValues": [""]},
    }


def tables(contents: Contents, copies: Iterable[np.ndarray]) -> Iterator[pd.DataFrame]:
    """The resources, in order."""
    schema = contents.request.schema
    yield from (to_frame(copy, schema) for copy in copies)
    if table := contents.weighted:
        weights = np.vstack([table.weights, table.replicates.T], dtype=float)
        # Rounded here, so that the frame and its file give the same answers.
        places = np.clip(WEIGHT_DIGITS - 1 - np.floor(np.log10(weights)), 0, 300).astype(int)
        powers = (10.0 ** np.arange(301))[places]
        names = [WEIGHT, *_replicates(table).columns]
        rounded = pd.DataFrame((np.rint(weights * powers) / powers).T, columns=names)
        yield pd.concat([to_frame(table.values, schema), rounded], axis=1)


def schema_of(package: dict[str, Any]) -> Schema:
    """Of a release under `tailored`. Its lists of allowed combinations were not stored."""
    own = partial(manifest.restore, format_version=manifest.FORMAT_VERSION)
    fields = [_respelt_field(field, own) for field in package["resources"][0]["schema"]["fields"]]
    rules = package["dipstick"].get("rules", ())
    conditions = [rule for rule in rules if not rule.startswith("allowed combinations of ")]
    person = package["dipstick"].get("person")
    return load_schema({"fields": fields, "rules": conditions, "person": person})

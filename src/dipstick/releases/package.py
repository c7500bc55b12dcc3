"""Describing a release as a Frictionless Data Package of CSV copies."""

from dataclasses import dataclass
from typing import Any

from dipstick.releases.coded import Coded
from dipstick.releases.manifest import (
    DECLARED_COUNT,
    Declared,
    Details,
    Guarantee,
    Keeps,
    Manifest,
    escape,
    parse_manifest,
)
from dipstick.releases.request import Request
from dipstick.schemas.schema import Field

SEEDED = "Not for publication: whoever finds the seed can subtract the noise."
REPLACING = "The row count was declared public, so the noise also covers replacing a row."


@dataclass(frozen=True)
class Contents:
    """What can be said of a release's copies, from its request and noisy answers alone."""

    request: Request
    rows: int
    """The noisy number of rows that the copies learn from."""
    declared: list[Declared]
    keeps: Keeps
    mostly_noise: bool
    coded: Coded | None = None


def _field(field: Field, bounded: bool) -> dict[str, Any]:
    """A field as the copies' files hold it, so that they validate against their own schema."""
    described = field.plain(bounded)
    described["name"] = escape(field.name)
    if field.type == "string":
        described["constraints"]["enum"] = list(map(escape, field.levels))
        for category in described.get("categories", ()):
            category["value"] = escape(category["value"])
    return described


def _guarantee(contents: Contents, seeded: bool) -> Guarantee:
    request = contents.request
    guarantee = Guarantee(
        epsilon=request.total.epsilon,
        delta=request.total.delta,
        statement=request.synthesizer.guarantee,
        neighbours=request.neighbours.value,
        noise="seeded" if seeded else "OpenDP",
        row_count=DECLARED_COUNT if request.rows else "noised",
    )
    if request.rows:
        guarantee.statement += f" {REPLACING}"
    if seeded:
        guarantee.statement = SEEDED
    return guarantee


def describe(contents: Contents, seeded: bool) -> dict[str, Any]:
    """The content of datapackage.json. It holds no seed, exact count or date."""
    request, keeps = contents.request, contents.keeps
    schema, written = request.schema, keeps.renamed(escape)
    details = Details(
        for_publication=not seeded,
        guarantee=_guarantee(contents, seeded),
        method=request.method,
        copies=request.copies,
        rule="tp",
        analyses=[analysis.formula for analysis in request.declared],
        declared=contents.declared,
        keeps=written,
        mostly_noise=contents.mostly_noise,
        rules=list(map(str, schema.rules)),
        accepted=list(request.accept),
        one_row_each=request.one_row_each,
        size_ratio=float(f"{request.rows / contents.rows:.4g}") if request.rows else 1,
        bounds={
            escape(f.name): list(map(f.value, f.bounds)) for f in schema.fields if not f.levels
        },
        may_fall_outside_bounds=written.linear_only,
    )
    fields = [_field(field, field.name not in keeps.linear_only) for field in schema.fields]
    return {
        "name": "synthetic-copies",
        "profile": "tabular-data-package",
        "description": (
            f"{request.copies} synthetic copies of one table. {details.guarantee.statement} "
            "Analyse each copy and combine the results by the rule T_p, as `dipstick pool` does; "
            "never stack the copies or rely on one."
        ),
        "dipstick": details.model_dump(mode="json"),
        "resources": [
            {
                "name": f"copy_{number}",
                "path": f"copy_{number}.csv",
                "profile": "tabular-data-resource",
                "format": "csv",
                "encoding": "utf-8",
                # Or else a row whose every value is missing would fail validation.
                "dialect": {"skipBlankRows": True},
                "schema": {"fields": fields, "missingValues": [""]},
            }
            for number in range(1, request.copies + 1)
        ],
    }


def manifest_of(contents: Contents) -> Manifest:
    """What the analysts of such a release would read, for a rehearsal."""
    return parse_manifest(describe(contents, seeded=False), "The manifest")

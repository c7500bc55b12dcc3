"""A release on disk: a Frictionless Data Package of CSV copies."""

import json
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from dipstick.releases.manifest import FILE_NAME, Details, Guarantee, Keeps
from dipstick.releases.synthesis import Synthesis
from dipstick.render.text import spreadsheet_safe
from dipstick.tables.parsing import PLAIN_NUMBER
from dipstick.tables.schema import Field


def _inert(text: str) -> str:
    """A name or level as the files spell it: text to a spreadsheet, never a formula."""
    return text if re.fullmatch(PLAIN_NUMBER, text) else spreadsheet_safe(text)


def _field(field: Field, bounded: bool) -> dict[str, Any]:
    """A field as the copies' files hold it, so that they validate against their own schema."""
    described = field.model_dump(include={"title", "description"}, exclude_none=True)
    dropped = set() if bounded else {"minimum", "maximum"}
    constraints = field.constraints.model_dump(mode="json", exclude=dropped, exclude_defaults=True)
    if field.type == "string":
        constraints["enum"] = list(map(_inert, field.levels))
    return {"name": _inert(field.name), "type": field.type, **described, "constraints": constraints}


def describe(synthesis: Synthesis, seeded: bool) -> dict[str, Any]:
    """The content of datapackage.json. It holds no seed, count, date or other trace of the run."""
    request, kept = synthesis.request, synthesis.keeps
    keeps = Keeps(
        groups=[list(map(_inert, group)) for group in kept.groups],
        linear_only=list(map(_inert, kept.linear_only)),
        rounded=list(map(_inert, kept.rounded)),
    )
    statement = synthesis.method.guarantee
    if seeded:
        statement = "Not for publication: whoever finds the seed can subtract the noise."
    details = Details(
        for_publication=not seeded,
        guarantee=Guarantee(
            epsilon=request.total.epsilon,
            delta=request.total.delta,
            statement=statement,
            noise="seeded" if seeded else "OpenDP",
            row_count="declared public" if request.rows else "noised",
        ),
        method=request.method,
        copies=request.copies,
        rule="tp",
        analyses=list(request.analyses),
        keeps=keeps,
        bounds={
            _inert(field.name): [field.constraints.minimum, field.constraints.maximum]
            for field in request.schema.fields
            if not field.levels
        },
        may_fall_outside_bounds=keeps.linear_only,
    )
    fields = [_field(f, f.name not in kept.linear_only) for f in request.schema.fields]
    return {
        "name": "synthetic-copies",
        "profile": "tabular-data-package",
        "description": (
            f"{request.copies} synthetic copies of one table. {statement} Analyse each copy and "
            "combine the results by the rule T_p, as `dipstick pool` does; never stack the copies "
            "or rely on one."
        ),
        "dipstick": details.model_dump(mode="json"),
        "resources": [
            {
                "name": f"copy_{number}",
                "path": f"copy_{number}.csv",
                "profile": "tabular-data-resource",
                "format": "csv",
                "encoding": "utf-8",
                "schema": {"fields": fields, "missingValues": [""]},
            }
            for number in range(1, request.copies + 1)
        ],
    }


def check_vacant(folder: Path, but: Path | None = None) -> None:
    if folder.exists() and (not folder.is_dir() or set(folder.iterdir()) - {but}):
        raise FileExistsError(
            f"{folder} already exists, and a release is never overwritten or mixed with other "
            "files. Choose a new folder, and remember that a second release spends ε and δ again."
        )


def _write_csv(copy: pd.DataFrame, path: Path) -> None:
    columns = {}
    for name, column in copy.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.cat.rename_categories(_inert)
        cells = pa.array(column)
        columns[_inert(str(name))] = cells.cast(pa.date32()) if column.dtype.kind == "M" else cells
    pyarrow.csv.write_csv(pa.table(columns), path)


def write_package(folder: Path, package: dict[str, Any], copies: Iterable[pd.DataFrame]) -> None:
    """Write the whole release or nothing."""
    check_vacant(folder)
    folder = folder.resolve()
    # An empty folder is filled in place: it may be a mount, or a shell's working directory.
    in_place = folder.exists()
    scratch = (
        folder / ".unfinished" if in_place else folder.with_name(f".{os.getpid()}.{folder.name}")
    )
    scratch.mkdir(parents=True)
    try:
        for resource, copy in zip(package["resources"], copies, strict=True):
            _write_csv(copy, scratch / resource["path"])
        text = json.dumps(package, indent=2, ensure_ascii=False)
        (scratch / FILE_NAME).write_text(text + "\n", encoding="utf-8")
        if not in_place:
            scratch.rename(folder)  # which fails if another release has filled it meanwhile
            return
        check_vacant(folder, but=scratch)
        for name in [*(resource["path"] for resource in package["resources"]), FILE_NAME]:
            (scratch / name).rename(folder / name)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)

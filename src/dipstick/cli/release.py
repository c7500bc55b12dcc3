"""`dipstick release`: make a release or its dry run, and say what was done."""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from dipstick.cli import options
from dipstick.cli.options import flag, option
from dipstick.render.text import printable

if TYPE_CHECKING:
    from dipstick.releases.request import Request


def release(
    data: Annotated[
        Path, Argument(metavar="DATA", help="A table: CSV, Excel, Parquet, Stata, SPSS, SAS or R.")
    ],
    schema: Path = options.SCHEMA,
    epsilon: float = option("NUMBER", "The total ε, for all copies together.", ...),
    delta: float = option("NUMBER", options.DELTA_HELP, ...),
    out: Path | None = option("DIR", "A new or empty folder. A dry run needs none."),
    copies: int = option("M", "How many copies to make.", 5),
    method: str | None = option("NAME", "tailored, moments or marginals.  [default: tailored]"),
    analysis: list[str] | None = options.ANALYSIS,
    analyses: Path | None = option(
        "FILE", "A YAML or JSON list of formulas, or of pool's options."
    ),
    rows: int | None = option(
        "N", "A row count that is public. It takes more noise.  [default: a noisy count]"
    ),
    seed: int | None = option("N", "For trials: repeatable, and marked as not for publication."),
    accept: list[str] | None = option(
        "NAME", "A column or rule that the table need not fit. Repeatable."
    ),
    one_row_each: bool = flag(
        "--one-row-each", "Each row is another person, though an identifier repeats."
    ),
    dry_run: bool = flag("--dry-run", "Read and report, but measure and write nothing."),
    encoding: str | None = options.ENCODING,
    sheet: str | None = options.SHEET,
) -> None:
    """Release a table as differentially private synthetic data.

    For example: dipstick release data.csv --schema schema.json --epsilon 2 --delta 1e-6 --out DIR
    """
    if out is None and not dry_run:
        raise ValueError("Name the release's folder with --out.")
    from dipstick.formulas.analysis import read_analyses
    from dipstick.privacy.budget import Budget
    from dipstick.releases.folder import check_vacant
    from dipstick.releases.release import noise_source, read_admitted
    from dipstick.releases.request import DEFAULT_METHOD, Request
    from dipstick.schemas.schema import load_schema

    public = load_schema(schema, data)
    declared = (*(analysis or ()), *(read_analyses(analyses) if analyses else ()))
    total, accepted = Budget(epsilon, delta), tuple(accept or ())
    request = Request(
        public, total, copies, method or DEFAULT_METHOD, declared, rows, accepted, one_row_each
    )
    noise_source(request, seed)  # so that a dry run refuses a bad seed or a missing library too
    if out:
        check_vacant(out)
    read = partial(read_admitted, data, request, encoding, sheet)
    if out and not dry_run:
        note(f"Reading {data}, and measuring it by {request.method} …")
        publish(read, request, seed, out)
    else:
        note(f"Reading {data} …")
        try_out(read, request)


def try_out(read: Callable[[], Any], request: "Request") -> None:
    from dipstick.releases.manifest import PERSON_UNIT, UNIT
    from dipstick.releases.screening import dry_run

    count, columns = dry_run(read, request)
    rows = [("column", "type", "missing", "values as read"), *columns]
    width = max(len(row[0]) for row in rows)
    _show(
        f"Read {count:,} rows. This report is not private: take no bound from it.",
        *(f"  {a:<{width}}  {b:<8}  {c:>9}  {d}" for a, b, c, d in rows),
        *(f"Declared: {a.label} ({a.family})" for a in request.declared),
        f"Would release {request.copies} copies by {request.method}, with "
        f"ε = {request.total.epsilon:g} and δ = {request.total.delta:g} in total.",
        PERSON_UNIT if request.schema.person else UNIT,
        "Nothing was measured or written, and no budget was spent.",
    )


def publish(read: Callable[[], Any], request: "Request", seed: int | None, out: Path) -> None:
    from dipstick.releases.folder import reserved
    from dipstick.releases.manifest import parse_manifest
    from dipstick.releases.release import prepare

    with reserved(out) as write:
        package, tables = prepare(read, request, seed)
        write(package, _counted(tables, len(package["resources"])))

    details = parse_manifest(package, "The manifest").details
    lines = [f"Wrote {out}: {details.summary}."]
    if details.replicates:
        lines.append("Beside them is weighted.csv, which serves any analysis of rows.")
    if details.person:
        lines.append(f"The guarantee is for one person, as {details.identifier} tells them apart.")
    if request.rows:
        lines.append("The row count is declared, so the noise covers replacing a row.")
    if details.keeps.general is None:
        lines += [f"Kept together: {', '.join(g)}." for g in details.keeps.groups if g[1:]]
    for analysis, declared in zip(request.declared, details.declared, strict=True):
        if declared.tail_terms:
            terms = ", ".join(declared.tail_terms)
            lines.append(f"In {analysis.label}, these lean on an extrapolated tail: {terms}.")
    if unbounded := details.keeps.linear_only:
        lines.append(f"Not clipped, so may fall outside their bounds: {', '.join(unbounded)}.")
    _show(*lines)


def note(progress: str) -> None:
    if sys.stderr.isatty():
        print(printable(progress), file=sys.stderr)


def _counted(tables: Iterable[Any], total: int) -> Iterator[Any]:
    for number, table in enumerate(tables, 1):
        note(f"Made table {number} of {total}.")
        yield table


def _show(*lines: str) -> None:
    print("\n".join(map(printable, lines)))

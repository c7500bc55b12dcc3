"""`dipstick release`: its options."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dipstick.cli import options

SchemaFile = Annotated[
    Path,
    Option(metavar="FILE", help="A Frictionless Table Schema, written from public knowledge."),
]
Delta = Annotated[float, Option(metavar="NUMBER", help="The total δ, for all copies together.")]
Analyses = Annotated[
    list[str] | None,
    Option(metavar="FORMULA", help='An analysis to support, such as "y ~ x + g". Repeatable.'),
]


def release(
    data: Annotated[
        Path, Argument(metavar="DATA", help="A table: CSV, Excel, Parquet, Stata, SPSS, SAS or R.")
    ],
    schema: SchemaFile,
    epsilon: Annotated[
        float, Option(metavar="NUMBER", help="The total ε, for all copies together.")
    ],
    delta: Delta,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A new or empty folder. A dry run needs none.")
    ] = None,
    copies: Annotated[int, Option(metavar="M", help="How many copies to make.")] = 5,
    method: Annotated[
        str | None,
        Option(metavar="NAME", help="tailored, moments or marginals.  [default: tailored]"),
    ] = None,
    analysis: Analyses = None,
    analyses: Annotated[
        Path | None,
        Option(metavar="FILE", help="A YAML or JSON list of formulas, or of pool's options."),
    ] = None,
    rows: Annotated[
        int | None,
        Option(
            metavar="N",
            help="A row count that is public. It takes more noise.  [default: a noisy count]",
        ),
    ] = None,
    seed: Annotated[
        int | None,
        Option(metavar="N", help="For trials: repeatable, and marked as not for publication."),
    ] = None,
    accept: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A column or rule that the table need not fit. Repeatable."),
    ] = None,
    one_row_each: Annotated[
        bool,
        Option("--one-row-each", help="Each row is another person, though an identifier repeats."),
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Read and report, but measure and write nothing.")
    ] = False,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
) -> None:
    """Release differentially private copies of a table.

    For example: dipstick release data.csv --schema schema.json --epsilon 2 --delta 1e-6 --out DIR
    """
    if out is None and not dry_run:
        raise ValueError("Name the release's folder with --out.")
    from dipstick.cli import releasing
    from dipstick.formulas.analysis import read_analyses
    from dipstick.privacy.budget import Budget
    from dipstick.releases import refusals
    from dipstick.releases.folder import check_vacant
    from dipstick.releases.releasing import noise_source
    from dipstick.releases.request import DEFAULT_METHOD, Request
    from dipstick.schemas.schema import load_schema
    from dipstick.schemas.values import read_data, read_identifiers

    public = load_schema(schema, data)
    declared = (*(analysis or ()), *(read_analyses(analyses) if analyses else ()))
    total, accepted = Budget(epsilon, delta), tuple(accept or ())
    request = Request(
        public, total, copies, method or DEFAULT_METHOD, declared, rows, accepted, one_row_each
    )
    refusals.check_delta(delta, seed)
    noise_source(seed)  # so that a bad seed or a missing library shows before a long read
    if out:
        check_vacant(out)
    releasing.note(f"Reading {data} …")
    frame = read_data(data, public, encoding, sheet)
    people = frame if one_row_each else read_identifiers(frame, data, public, encoding, sheet)
    array = refusals.admitted(frame, request, people)
    del frame, people  # the cells as text take more memory than the release does
    if out and not dry_run:
        releasing.publish(array, request, seed, out)
    else:
        releasing.report(array, request)

"""`dipstick release`: private synthetic copies of a table, in a folder that can be published."""

import sys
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
        Path, Argument(metavar="DATA", help="A CSV, TSV, Parquet, Excel or Stata file.")
    ],
    schema: SchemaFile,
    epsilon: Annotated[
        float, Option(metavar="NUMBER", help="The total ε, for all copies together.")
    ],
    delta: Delta,
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    copies: Annotated[int, Option(metavar="M", help="How many copies to make.")] = 5,
    method: Annotated[str, Option(metavar="NAME", help="moments or marginals.")] = "moments",
    analysis: Analyses = None,
    rows: Annotated[
        int | None,
        Option(metavar="N", help="A row count that is public.  [default: a noisy count]"),
    ] = None,
    seed: Annotated[
        int | None,
        Option(metavar="N", help="For trials: repeatable, and marked as not for publication."),
    ] = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
) -> None:
    """Release differentially private copies of a table.

    For example: dipstick release data.csv --schema schema.json --epsilon 2 --delta 1e-6 --out DIR
    """
    from dipstick.privacy.budget import Budget
    from dipstick.releases.package import check_vacant, write_package
    from dipstick.releases.releasing import prepare, summary
    from dipstick.releases.request import Request
    from dipstick.render.text import printable
    from dipstick.tables.schema import load_schema
    from dipstick.tables.values import read_data

    total = Budget(epsilon, delta)
    request = Request(load_schema(schema), total, copies, method, tuple(analysis or ()), rows)
    check_vacant(out)
    if sys.stderr.isatty():
        print(printable(f"Releasing {data} …"), file=sys.stderr)
    package, frames = prepare(read_data(data, request.schema, encoding, sheet), request, seed)
    write_package(out, package, frames)

    details = package["dipstick"]
    lines = [f"Wrote {out}: {summary(package)}."]
    lines += [f"Kept together: {', '.join(g)}." for g in details["keeps"]["groups"] if g[1:]]
    if unbounded := details["may_fall_outside_bounds"]:
        lines.append(f"Not clipped, so may fall outside their bounds: {', '.join(unbounded)}.")
    print("\n".join(map(printable, lines)))

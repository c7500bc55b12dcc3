"""`dipstick schema`: a template of a table's schema, for the steward to fill in."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dipstick.cli import options


def schema(
    table: Annotated[
        Path,
        Argument(metavar="TABLE", help="A CSV, Excel, Parquet, Stata, SPSS, SAS or R file."),
    ],
    public: Annotated[
        bool,
        Option("--public", help="The table is public, so take the bounds and levels from it."),
    ] = False,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A new file.  [default: standard output]")
    ] = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
    missing: options.Missing = None,
) -> None:
    """Draft a table's schema, with blanks for its bounds and levels.

    For example: dipstick schema data.csv --out schema.json
    """
    from dipstick.files import write_text
    from dipstick.schemas.template import as_json, draft

    if out and out.exists():
        raise FileExistsError(f"{out} already exists, and may be filled in. Choose a new name.")
    text = as_json(draft(table, options.dialect(encoding, decimal, sheet, missing), public))
    if out:
        write_text(out, text)
    else:
        print(text, end="")
    advice = (
        "The bounds and levels come from this table, so use them only if it is public."
        if public
        else "Fill in each null and [] from public knowledge, never from the data. The types were "
        "guessed from the rows: check them against the codebook."
    )
    print(advice, "Delete the fields that should not be released.", file=sys.stderr)

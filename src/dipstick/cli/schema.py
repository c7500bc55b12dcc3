"""`dipstick schema`: a template of a table's schema, for the steward to fill in."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from dipstick.cli import options
from dipstick.cli.options import flag, option


def schema(
    table: Annotated[
        Path,
        Argument(metavar="TABLE", help="A CSV, Excel, Parquet, Stata, SPSS, SAS or R file."),
    ],
    public: bool = flag("--public", "The table is public, so take the bounds and levels from it."),
    out: Path | None = option("FILE", "A new file.  [default: standard output]"),
    encoding: str | None = options.ENCODING,
    decimal: str | None = options.DECIMAL,
    sheet: str | None = options.SHEET,
    missing: list[str] | None = options.MISSING,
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

"""The options of every command that reads a table."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from dipstick.formats.read import Dialect

Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The text encoding if not UTF-8, such as cp1252.")
]
Decimal = Annotated[
    str | None, Option(metavar="MARK", help="The decimal mark, where the file leaves it in doubt.")
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet to read in a workbook.")]
Missing = Annotated[
    list[str] | None,
    Option(metavar="TEXT", help="A cell that means missing, such as NA or -99. Repeatable."),
]


def dialect(
    encoding: str | None, decimal: str | None, sheet: str | None, missing: list[str] | None
) -> "Dialect":
    from dipstick.formats.read import Dialect

    return Dialect(encoding, decimal, sheet, tuple(missing or ()))

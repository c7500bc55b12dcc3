"""Declaring an option, and the options that several commands share."""

from typing import TYPE_CHECKING, Any

from typer import Option

if TYPE_CHECKING:
    from dipstick.formats.read import Dialect


def option(metavar: str | None, help: str, default: Any = None) -> Any:
    """One whose `default` is ... is required."""
    return Option(default, metavar=metavar, help=help)


def flag(name: str, help: str) -> Any:
    return Option(False, name, help=help)


SCHEMA = option("FILE", "A Frictionless Table Schema, written from public knowledge.", ...)
ANALYSIS = option("FORMULA", 'An analysis to support, such as "y ~ x + g". Repeatable.')
ENCODING = option("NAME", "The text encoding if not UTF-8, such as cp1252.")
DECIMAL = option("MARK", "The decimal mark, where the file leaves it in doubt.")
SHEET = option("NAME", "The sheet to read in a workbook.")
MISSING = option("TEXT", "A cell that means missing, such as NA or -99. Repeatable.")
DELTA_HELP = "The total δ, for all copies together."


def dialect(
    encoding: str | None, decimal: str | None, sheet: str | None, missing: list[str] | None
) -> "Dialect":
    from dipstick.formats.read import Dialect

    return Dialect(encoding, decimal, sheet, tuple(missing or ()))

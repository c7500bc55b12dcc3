"""`dipstick pool`: from the pooled analysis to the table that was asked for, and its files."""

import sys
import warnings
from collections.abc import Sequence
from os.path import isfile
from pathlib import Path

import pandas as pd

from dipstick.cli import pool_flags
from dipstick.destinations import check_destination, same_file
from dipstick.files import write_text
from dipstick.formats.read import Dialect, read_table
from dipstick.pooling import display
from dipstick.pooling.joint import JointTest
from dipstick.pooling.result import Pooled, announced
from dipstick.render.text import printable

SAID_BESIDE_CSV = ("Event", "Dates", "Release")


def files(rows: Sequence[str]) -> list[Path]:
    """The values of --predict that name files."""
    # Unlike Path.is_file, isfile takes a row that is too long to be a name.
    return [Path(text) for text in rows if "=" not in text or isfile(text)]  # noqa: PTH113


def check_outputs(in_use: Sequence[Path], out: Path | None, plot: Path | None) -> None:
    if out and plot and same_file(out, plot):
        raise ValueError(f"--out and --plot would both write {out}. Choose another name.")
    for path in filter(None, (out, plot)):
        check_destination(path, in_use)
    if plot:
        from dipstick.pooling.forest import check_ending

        check_ending(plot)


def derived(
    result: Pooled,
    contrasts: Sequence[str] | None,
    rows: Sequence[str] | None,
    margins: Sequence[str] | None,
    dialect: Dialect,
) -> Pooled:
    """The contrasts, predictions or marginal effects, if any were asked for."""
    with warnings.catch_warnings(action="ignore"):  # `write` says them all
        if contrasts:
            return result.contrast(*contrasts)
        if not (rows or margins):
            return result
        if rows:
            shown = result.predict(pd.concat(_rows(text, dialect) for text in rows))
        else:
            shown = result.margins(*margins or ())
    if result._report().ratio_name and not shown._report().ratio_name:
        raise ValueError("--exponentiate does not go with this model's predictions or margins.")
    return shown


def _rows(text: str, dialect: Dialect) -> pd.DataFrame:
    if files([text]):
        return read_table(text, dialect=dialect)
    return pd.DataFrame([pool_flags.row(text)])


def write(
    result: Pooled, joint: Sequence[JointTest], form: str, out: Path | None, plot: Path | None
) -> None:
    if form != "table" or out or not sys.stdout.isatty():  # a table on the screen ends with them
        announced(result)
    report = result._report(joint)
    text = display.FORMATS[form](report) + "\n"
    if out:
        write_text(out, text)
    else:
        sys.stdout.write(text)
    if form == "csv":  # which has no place for these
        lines = [f"{k}: {value}" for k, value in report.heading().items() if k in SAID_BESIDE_CSV]
        for line in [*lines, *map(display.describe_test, joint)]:
            print(printable(line), file=sys.stderr)
    if plot:
        result.plot(plot)

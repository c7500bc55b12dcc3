"""`dipstick pool`: running the analysis that was asked for, and writing its result."""

import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from dipstick.analyses.design import Design
from dipstick.cli.sources import Source
from dipstick.files import write_text
from dipstick.pooling import display
from dipstick.pooling.estimates import from_tables
from dipstick.pooling.means import group_means
from dipstick.pooling.regression import fit_copies
from dipstick.pooling.result import Analysis, Pooled, Settings
from dipstick.render.text import printable


def regression(source: Source, settings: Settings, design: Design, robust: bool) -> Analysis:
    copies = source.copies(design.columns, design.codes)
    settings.check(list(copies))
    analysis = fit_copies(copies, design, robust)
    if source.manifest:
        analysis.warnings += source.manifest.cautions(design, design.family)
    return analysis


def means(
    source: Source, settings: Settings, column: str, by: Sequence[str], proportions: bool
) -> Analysis:
    copies = source.copies([column, *by], [*by, column] if proportions else by)
    settings.check(list(copies))
    analysis = group_means(copies, column, by, proportions)
    if source.manifest:
        # Group means rest on the same dependences as this regression.
        outcome = f"C(`{column}`)" if proportions else f"`{column}`"
        cells = ":".join(f"C(`{name}`)" for name in by) or "1"
        analysis.warnings += source.manifest.cautions(Design(f"{outcome} ~ {cells}"), "gaussian")
    return analysis


def estimates(source: Source, n_copy: int | None) -> Analysis:
    analysis = from_tables(source.estimates())
    analysis.rows = n_copy
    return analysis


def check_outputs(source: Source, out: Path | None, plot: Path | None) -> None:
    """Before the work is done, so that neither it nor a copy is lost."""
    taken = {path.resolve() for path in source.paths}
    if source.manifest:
        taken.add(source.paths[0].with_name("datapackage.json").resolve())
    for path in filter(None, (out, plot)):
        if path.resolve() in taken or path.is_dir():
            raise ValueError(f"{path} is a folder, or a file in use here. Choose another name.")
        taken.add(path.resolve())
    if plot:
        from dipstick.pooling.forest import check_ending

        check_ending(plot)


def write(
    analysis: Analysis,
    settings: Settings,
    tests: Sequence[str],
    form: str,
    out: Path | None,
    plot: Path | None,
) -> None:
    with warnings.catch_warnings():
        if form == "table" and not out and sys.stdout.isatty():
            warnings.simplefilter("ignore")  # the table on the screen ends with them
        result = Pooled(analysis, settings)
    joint = [result.test(terms) for terms in tests]
    report = result._report(joint)
    text = display.FORMATS[form](report) + "\n"
    if out:
        write_text(out, text)
    else:
        sys.stdout.write(text)
    if form == "csv":  # which has no place for these
        lines = [f"{key}: {value}" for key, value in report.facts.items() if key == "Event"]
        for line in [*lines, *map(display.describe_test, joint)]:
            print(printable(line), file=sys.stderr)
    if plot:
        result.plot(plot)

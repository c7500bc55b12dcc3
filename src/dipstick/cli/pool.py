"""`dipstick pool`: its options."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dipstick.cli import options

Family = StrEnum("Family", "gaussian binomial poisson")
Rule = StrEnum("Rule", "tp ts ts_ppd naive tf")
Format = StrEnum("Format", "table csv json latex")
ENDINGS = {".csv": "csv", ".json": "json", ".tex": "latex"}


def pool(
    paths: Annotated[
        list[Path],
        Argument(
            metavar="COPIES",
            help="CSV, TSV, Parquet, Excel or Stata files, or a release's folder.",
        ),
    ],
    formula: Annotated[
        str | None,
        Option(
            metavar="TEXT", help='A regression, such as "y ~ x + g". Put `odd names` in backticks.'
        ),
    ] = None,
    mean: Annotated[
        str | None, Option(metavar="COLUMN", help="Instead, the mean of this column.")
    ] = None,
    proportion: Annotated[
        str | None, Option(metavar="COLUMN", help="Instead, the proportion of each of its levels.")
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Groups for --mean or --proportion. Repeatable."),
    ] = None,
    estimates: Annotated[
        bool,
        Option("--estimates", help="Instead, the files hold copy, term, estimate and std_error."),
    ] = False,
    family: Annotated[
        Family | None, Option(help="The regression's family.  [default: gaussian]")
    ] = None,
    event: Annotated[
        str | None, Option(metavar="LEVEL", help="The level of the outcome to model.")
    ] = None,
    reference: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=LEVEL", help="A factor's reference level. Repeatable."),
    ] = None,
    offset: Annotated[
        str | None, Option(metavar="TEXT", help='An offset, such as "log(years)".')
    ] = None,
    weights: Annotated[
        str | None, Option(metavar="COLUMN", help="Sampling weights. They imply --robust.")
    ] = None,
    robust: Annotated[bool, Option("--robust", help="Sandwich (HC1) standard errors.")] = False,
    test: Annotated[
        list[str] | None,
        Option(
            metavar="TERMS", help='Test jointly that terms such as "g + g:x" are zero. Repeatable.'
        ),
    ] = None,
    rule: Annotated[
        Rule | None, Option(help="The combining rule.  [default: a release's own, or tp]")
    ] = None,
    level: Annotated[float, Option(help="The confidence level.")] = 0.95,
    n_original: Annotated[
        int | None, Option(metavar="ROWS", help="The original's size, if not that of a copy.")
    ] = None,
    n_copy: Annotated[
        int | None, Option(metavar="ROWS", help="A copy's size, for --estimates with --n-original.")
    ] = None,
    exponentiate: Annotated[
        bool, Option("--exponentiate", help="Report odds ratios or rate ratios.")
    ] = False,
    format: Annotated[
        Format | None,
        Option(help="How to write the result.  [default: by --out's ending, or table]"),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the result here, not to standard output.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Save a forest plot as .png, .pdf or .svg.")
    ] = None,
    copy_column: Annotated[
        str | None,
        Option(metavar="COLUMN", help="In one long file, the column that numbers the copies."),
    ] = None,
    missing: options.Missing = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
) -> None:
    """Pool an analysis of synthetic copies into honest intervals.

    For example: dipstick pool copy_*.csv --formula "y ~ x + g"
    """
    _check_combination(
        {
            "--formula": formula,
            "--mean": mean,
            "--proportion": proportion,
            "--estimates": estimates,
            "--by": by,
            "--family": family,
            "--event": event,
            "--reference": reference,
            "--offset": offset,
            "--weights": weights,
            "--robust": robust,
            "--test": test,
            "--n-copy": n_copy,
            "--exponentiate": exponentiate,
        }
    )
    from dipstick.analyses.design import Design
    from dipstick.cli import pooling
    from dipstick.cli.sources import Source
    from dipstick.pooling.inspection import doubtful_levels
    from dipstick.pooling.result import Settings

    source = Source(
        paths,
        copy_column and _name(copy_column),
        options.dialect(encoding, decimal, sheet, missing),
    )
    pooling.check_outputs(source, out, plot)
    own_rule = source.manifest.rule if source.manifest else "tp"
    settings = Settings(str(rule or own_rule), level, n_original, exponentiate)
    if formula:
        design = Design(
            formula,
            str(family or "gaussian"),
            reference=_pairs(reference or []),
            event=event,
            offset=offset,
            weights=weights and _name(weights),
        )
        analysis = pooling.regression(source, settings, design, robust)
    elif column := mean or proportion:
        groups = [_name(group) for group in by or []]
        analysis = pooling.means(source, settings, _name(column), groups, bool(proportion))
    else:
        analysis = pooling.estimates(source, n_copy)
    if source.manifest:
        # A release declares its levels, so one called NA is not in doubt.
        settled = doubtful_levels(source.manifest.levels)
        analysis.warnings[:] = [text for text in analysis.warnings if text not in settled]
    if source.manifest and settings.rule != own_rule:
        analysis.warnings.append(f"The release asks for the rule {own_rule}, not {settings.rule}.")
    form = format or ENDINGS.get(out.suffix.lower() if out else "", "table")
    pooling.write(analysis, settings, test or [], form, out, plot)


ANALYSES = {
    "--formula": (
        "--family",
        "--event",
        "--reference",
        "--offset",
        "--weights",
        "--robust",
        "--test",
        "--exponentiate",
    ),
    "--mean": ("--by",),
    "--proportion": ("--by",),
    "--estimates": ("--n-copy", "--exponentiate"),
}


def _check_combination(values: dict[str, object]) -> None:
    """An option that would be ignored is refused."""
    given = [name for name, value in values.items() if value not in (None, False, "", [])]
    chosen = [name for name in given if name in ANALYSES]
    if len(chosen) != 1:
        raise ValueError(f"Say what to pool, with exactly one of {', '.join(ANALYSES)}.")
    for name in given:
        if name not in (*chosen, *ANALYSES[chosen[0]]):
            raise ValueError(f"{name} does not go with {chosen[0]}.")


def _pairs(references: list[str]) -> dict[str, str]:
    pairs = [reference.partition("=") for reference in references]
    if not all(column and level for column, _, level in pairs):
        raise ValueError("Write a reference level as COLUMN=LEVEL, such as health=good.")
    chosen = {_name(column): level.strip() for column, _, level in pairs}
    if len(chosen) < len(pairs):
        raise ValueError("A factor has one reference level. Give --reference once for each.")
    return chosen


def _name(column: str) -> str:
    """Backticks are needed only in a formula, but they do no harm elsewhere."""
    return column.strip().strip("`")

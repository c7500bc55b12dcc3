"""`dipstick pool`: its options."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from dipstick.cli import options
from dipstick.cli import pool_flags as flags
from dipstick.models import FAMILIES

Family = StrEnum("Family", FAMILIES)  # type: ignore[misc]
Rule = StrEnum("Rule", "tp ts ts_ppd naive tf")
Format = StrEnum("Format", "table csv json latex")
ENDINGS = {".csv": "csv", ".json": "json", ".tex": "latex"}


def pool(
    paths: Annotated[
        list[Path],
        Argument(
            metavar="COPIES",
            help="A release's folder or zip, or a file for each copy, such as CSV or Stata.",
        ),
    ],
    formula: Annotated[
        str | None,
        Option(
            metavar="TEXT", help='A regression, such as "y ~ x + g". Put `odd names` in backticks.'
        ),
    ] = None,
    mean: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Instead, the mean of this column. Repeatable."),
    ] = None,
    proportion: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Instead, the proportion of each of its levels. Repeatable."),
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
        Family | None,
        Option(
            metavar="NAME",
            help=f"One of {', '.join(FAMILIES)}.  [default: gaussian, or cox for Surv]",
        ),
    ] = None,
    quantile: Annotated[
        float | None, Option(metavar="P", help="The quantile to model, such as 0.5 for the median.")
    ] = None,
    event: Annotated[
        str | None, Option(metavar="LEVEL", help="The level of the outcome to model.")
    ] = None,
    reference: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=LEVEL", help="A factor's reference level. Repeatable."),
    ] = None,
    levels: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=A,B,C", help="The order of a column's levels. Repeatable."),
    ] = None,
    offset: Annotated[
        str | None, Option(metavar="TEXT", help='An offset, such as "log(years)".')
    ] = None,
    weights: Annotated[
        str | None, Option(metavar="COLUMN", help="Sampling weights. They imply --robust.")
    ] = None,
    strata: Annotated[str | None, Option(metavar="COLUMN", help="A survey's strata.")] = None,
    cluster: Annotated[str | None, Option(metavar="COLUMN", help="A survey's clusters.")] = None,
    lonely_cluster: Annotated[
        str | None,
        Option(metavar="adjust", help="Centre a stratum's only cluster on the mean of all."),
    ] = None,
    subgroup: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=LEVEL", help='Only these rows; "age>=65" works too. Repeatable.'),
    ] = None,
    robust: Annotated[bool, Option("--robust", help="Sandwich standard errors.")] = False,
    contrast: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help='Report a contrast, such as "g[T.b] - g[T.c]". Repeatable.'),
    ] = None,
    predict: Annotated[
        list[str] | None,
        Option(
            metavar="ROWS",
            help='Report predictions at a file\'s rows, or at "x=1, g=b". Repeatable.',
        ),
    ] = None,
    margins: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Report a column's average marginal effect. Repeatable."),
    ] = None,
    name: Annotated[
        str | None, Option(metavar="TEXT", help="A name for the regression, to head the result.")
    ] = None,
    test: Annotated[
        list[str] | None,
        Option(
            metavar="TERMS", help='Test jointly that terms such as "g + g:x" are zero. Repeatable.'
        ),
    ] = None,
    rule: Annotated[
        Rule | None,
        Option(
            help="The combining rule. Name it to get limits that a release does not support.  "
            "[default: a release's own, or tp]"
        ),
    ] = None,
    level: Annotated[float, Option(help="The confidence level.")] = 0.95,
    n_original: Annotated[
        int | None, Option(metavar="ROWS", help="The original's size, if not that of a copy.")
    ] = None,
    n_copy: Annotated[
        int | None, Option(metavar="ROWS", help="A copy's size, for --estimates with --n-original.")
    ] = None,
    exponentiate: Annotated[
        bool, Option("--exponentiate", help="Report odds, rate or hazard ratios.")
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
            "--strata": strata,
            "--cluster": cluster,
            "--lonely-cluster": lonely_cluster,
            "--subgroup": subgroup,
            "--quantile": quantile,
            "--levels": levels,
            "--robust": robust,
            "--contrast": contrast,
            "--predict": predict,
            "--margins": margins,
            "--name": name,
            "--test": test,
            "--n-copy": n_copy,
            "--exponentiate": exponentiate,
        }
    )
    from dipstick.analyst import asking
    from dipstick.analyst.sources import OnDisk
    from dipstick.cli import pooling
    from dipstick.formulas.analysis import Analysis
    from dipstick.pooling.means import Means

    dialect = options.dialect(encoding, decimal, sheet, missing)
    source = OnDisk(paths, flags.column(copy_column), dialect)
    pooling.check_outputs([*source.in_use, *pooling.files(predict or [])], out, plot)
    settings = asking.settings_for(source, rule and str(rule), level, n_original, exponentiate)
    orders = flags.orders(levels or [])
    rows: dict[str, Any] = {
        "weights": flags.column(weights),
        "strata": flags.column(strata),
        "cluster": flags.column(cluster),
        "lonely_cluster": lonely_cluster,
        "subgroup": flags.subgroup(subgroup or []),
    }
    if formula:
        analysis = Analysis(
            formula,
            family and str(family),
            robust=robust,
            offset=offset,
            quantile=quantile,
            reference=flags.references(reference or []),
            event=event,
            name=name,
            **rows,
        )
        result = asking.regression(source, analysis, settings, orders)
    elif columns := flags.columns(mean or proportion):
        asked = [Means(name, flags.columns(by), bool(proportion), **rows) for name in columns]
        result = asking.means(source, asked, settings, orders)
    else:
        result = asking.estimates(source, n_copy, settings)
    joint = [result.test(terms) for terms in test or []]
    result = pooling.derived(result, contrast, predict, margins, dialect)
    form = format or ENDINGS.get(out.suffix.lower() if out else "", "table")
    pooling.write(result, joint, form, out, plot)


OF_ROWS = ("--weights", "--strata", "--cluster", "--lonely-cluster", "--subgroup", "--levels")
INSTEAD_OF_TERMS = ("--contrast", "--predict", "--margins")
ANALYSES = {
    "--formula": (
        *("--family", "--quantile", "--event", "--reference", "--offset", "--robust", "--name"),
        *(*OF_ROWS, *INSTEAD_OF_TERMS, "--test", "--exponentiate"),
    ),
    "--mean": ("--by", *OF_ROWS, "--contrast"),
    "--proportion": ("--by", *OF_ROWS, "--contrast"),
    "--estimates": ("--n-copy", "--exponentiate", "--contrast"),
}


def _check_combination(values: dict[str, object]) -> None:
    """An option that would be ignored is refused."""
    given = [
        name for name, value in values.items() if value not in (None, "", []) and value is not False
    ]
    chosen = [name for name in given if name in ANALYSES]
    if len(chosen) != 1:
        raise ValueError(f"Say what to pool, with exactly one of {', '.join(ANALYSES)}.")
    for name in given:
        if name not in (*chosen, *ANALYSES[chosen[0]]):
            raise ValueError(f"{name} does not go with {chosen[0]}.")
    if len(both := [name for name in given if name in INSTEAD_OF_TERMS]) > 1:
        raise ValueError(f"{both[0]} and {both[1]} each make a table. Ask for one at a time.")

"""`dipstick pool`: pool one analysis of a release or of copies, and write the result."""

import csv
import re
import sys
import warnings
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from itertools import chain
from os.path import isfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context

import dipstick
from dipstick.cli import options
from dipstick.cli.options import flag, option
from dipstick.files import check_destination, same_file, write_text
from dipstick.formulas.analysis import RULES, parse_subgroup
from dipstick.models import FAMILIES
from dipstick.render.text import printable

if TYPE_CHECKING:
    from pandas import DataFrame

    from dipstick.formats.read import Dialect
    from dipstick.pooling.result import Pooled
    from dipstick.pooling.rules import JointTest

SAID_BESIDE_CSV = ("Event", "Dates", "Release")
Family = StrEnum("Family", FAMILIES)  # type: ignore[misc]
Rule = StrEnum("Rule", RULES)  # type: ignore[misc]
Format = StrEnum("Format", "table csv json latex")
FAMILY_HELP = f"One of {', '.join(FAMILIES)}.  [default: gaussian, or cox for Surv]"
ENDINGS = {".csv": "csv", ".json": "json", ".tex": "latex"}
OF_ROWS = ("--weights", "--strata", "--cluster", "--lonely-cluster", "--subgroup", "--levels")
OF_TABLES = ("--weights", "--subgroup", "--levels", "--contrast")
INSTEAD_OF_TERMS = ("--contrast", "--predict", "--margins")
ANALYSES = {
    "--formula": (
        *("--family", "--quantile", "--event", "--reference", "--offset", "--robust", "--name"),
        *(*OF_ROWS, *INSTEAD_OF_TERMS, "--test", "--exponentiate"),
    ),
    "--mean": ("--by", *OF_ROWS, "--contrast"),
    "--proportion": ("--by", *OF_ROWS, "--contrast"),
    "--describe": ("--by", "--column", *OF_TABLES),
    "--crosstab": ("--within", *OF_TABLES),
    "--survival": ("--times", "--event", *OF_TABLES),
    "--estimates": ("--n-copy", "--exponentiate", "--contrast"),
}


def pool(
    context: Context,
    paths: Annotated[
        list[Path],
        Argument(
            metavar="COPIES",
            help="A release's folder or zip, or a file for each copy, such as CSV or Stata.",
        ),
    ],
    formula: str | None = option(
        "TEXT", 'A regression, such as "y ~ x + g". Put `odd names` in backticks.'
    ),
    mean: list[str] | None = option("COLUMN", "Instead, the mean of this column. Repeatable."),
    proportion: list[str] | None = option(
        "COLUMN", "Instead, the proportion of each of its levels. Repeatable."
    ),
    by: list[str] | None = option(
        "COLUMN", "Groups for --mean, --proportion or --describe. Repeatable."
    ),
    describe: bool = flag("--describe", "Instead, a paper's Table 1: every column, by group."),
    column: list[str] | None = option("COLUMN", "Describe only this column. Repeatable."),
    crosstab: tuple[str, str] | None = option("A B", "Instead, a two-way table and its test."),
    within: str | None = option("COLUMN", "Give its shares within each level of A, or of B."),
    survival: str | None = option("TEXT", 'Instead, Kaplan-Meier curves: "Surv(time, event) ~ g".'),
    times: str | None = option("T1,T2", "The times at which to report survival."),
    estimates: bool = flag(
        "--estimates", "Instead, the files hold copy, term, estimate and std_error."
    ),
    family: Family | None = option("NAME", FAMILY_HELP),
    quantile: float | None = option("P", "The quantile to model, such as 0.5 for the median."),
    event: str | None = option("LEVEL", "The level of the outcome to model."),
    reference: list[str] | None = option("COLUMN=LEVEL", "A factor's reference level. Repeatable."),
    levels: list[str] | None = option(
        "COLUMN=A,B,C", "The order of a column's levels. Repeatable."
    ),
    offset: str | None = option("TEXT", 'An offset, such as "log(years)".'),
    weights: str | None = option("COLUMN", "Sampling weights. They imply --robust."),
    strata: str | None = option("COLUMN", "A survey's strata."),
    cluster: str | None = option("COLUMN", "A survey's clusters."),
    lonely_cluster: str | None = option(
        "adjust", "Centre a stratum's only cluster on the mean of all."
    ),
    subgroup: list[str] | None = option(
        "COLUMN=LEVEL", 'Only these rows; "age>=65" works too. Repeatable.'
    ),
    robust: bool = flag("--robust", "Sandwich standard errors."),
    contrast: list[str] | None = option(
        "TEXT", 'Report a contrast, such as "g[T.b] - g[T.c]". Repeatable.'
    ),
    predict: list[str] | None = option(
        "ROWS", 'Report predictions at a file\'s rows, or at "x=1, g=b". Repeatable.'
    ),
    margins: list[str] | None = option(
        "COLUMN", "Report a column's average marginal effect. Repeatable."
    ),
    name: str | None = option("TEXT", "A name for the regression, to head the result."),
    test: list[str] | None = option(
        "TERMS", 'Test jointly that terms such as "g + g:x" are zero. Repeatable.'
    ),
    rule: Rule | None = option(
        None,
        "Pool the copies by this rule, even if they do not support the analysis.  "
        "[default: a release's weighted table, or else its own rule, or tp]",
    ),
    level: float = option(None, "The confidence level.", 0.95),
    n_original: int | None = option("ROWS", "The original's size, if not that of a copy."),
    n_copy: int | None = option("ROWS", "A copy's size, for --estimates with --n-original."),
    exponentiate: bool = flag("--exponentiate", "Report odds, rate or hazard ratios."),
    format: Format | None = option(
        None, "How to write the result.  [default: by --out's ending, or table]"
    ),
    out: Path | None = option("FILE", "Write the result here, not to standard output."),
    plot: Path | None = option("FILE", "Save a forest plot, or the curves, as .png, .pdf or .svg."),
    copy_column: str | None = option(
        "COLUMN", "In one long file, the column that numbers the copies."
    ),
    missing: list[str] | None = options.MISSING,
    decimal: str | None = options.DECIMAL,
    encoding: str | None = options.ENCODING,
    sheet: str | None = options.SHEET,
) -> None:
    """Analyse a release, or any synthetic copies, with honest intervals.

    For example: dipstick pool DIR --formula "y ~ x + g"
    """
    _check_combination(context.params)
    from dipstick.pooling.inputs import OnDisk
    from dipstick.pooling.regression import pool_estimates

    dialect = options.dialect(encoding, decimal, sheet, missing)
    source = OnDisk(paths, copy_column and _unquoted(copy_column), dialect)
    _check_outputs([*source.in_use, *map(Path, filter(_is_file, predict or ()))], out, plot)
    # The levels are one line of CSV, so that one with a comma can be quoted.
    lines = _by_column(levels, "--levels", "levels as COLUMN=A,B,C, such as health=poor,fair,good")
    pooling: dict[str, Any] = {"rule": rule and str(rule), "level": level, "n_original": n_original}
    shared: dict[str, Any] = pooling | {
        "levels": {key: _cells(line) for key, line in lines.items()},
        "subgroup": parse_subgroup(subgroup or []),
        "weights": weights and _unquoted(weights),
    }
    survey: dict[str, Any] = shared | {
        "strata": strata and _unquoted(strata),
        "cluster": cluster and _unquoted(cluster),
        "lonely_cluster": lonely_cluster,
    }
    with warnings.catch_warnings(action="ignore"):  # `_write` says them all
        if formula:
            example = "a reference level as COLUMN=LEVEL, such as health=good"
            result = dipstick.pool(
                source,
                formula,
                family and str(family),
                exponentiate=exponentiate,
                robust=robust,
                offset=offset,
                quantile=quantile,
                reference=_by_column(reference, "--reference", example),
                event=event,
                name=name,
                **survey,
            )
        elif columns := _columns(mean or proportion):
            result = dipstick.pool_means(
                source, columns, _columns(by), proportions=bool(proportion), **survey
            )
        elif estimates:
            result = pool_estimates(source, n_copy, exponentiate=exponentiate, **pooling)
        elif survival:
            at = _cells(times) if times else None
            result = dipstick.pool_survival(source, survival, at, event=event, **shared)
        elif crosstab:
            shared["within"] = within and _unquoted(within)
            result = dipstick.pool_crosstab(source, *map(_unquoted, crosstab), **shared)
        else:
            result = dipstick.describe(source, _columns(by), _columns(column), **shared)
        joint = [result.test(terms) for terms in test or []]
        if contrast:
            result = result.contrast(*contrast)
        elif predict:
            result = result.predict(_new_rows(predict, dialect))
        elif margins:
            result = result.margins(*margins)
    if exponentiate and not result._report().ratio_name:
        raise ValueError("--exponentiate does not go with this model's predictions or margins.")
    form = format or ENDINGS.get(out.suffix.lower() if out else "", "table")
    _write(result, joint, form, out, plot)


def _check_combination(values: dict[str, object]) -> None:
    """An option that would be ignored is refused."""
    flags = {f"--{name.replace('_', '-')}": value for name, value in values.items()}
    given = [
        name
        for name in dict.fromkeys(chain(ANALYSES, *ANALYSES.values()))
        if flags[name] not in (None, "", [], ()) and flags[name] is not False
    ]
    chosen = [name for name in given if name in ANALYSES]
    if len(chosen) != 1:
        raise ValueError(f"Say what to pool, with exactly one of {', '.join(ANALYSES)}.")
    for name in given:
        if name not in (*chosen, *ANALYSES[chosen[0]]):
            raise ValueError(f"{name} does not go with {chosen[0]}.")
    if len(both := [name for name in given if name in INSTEAD_OF_TERMS]) > 1:
        raise ValueError(f"{both[0]} and {both[1]} each make a table. Ask for one at a time.")


def _check_outputs(in_use: Sequence[Path], out: Path | None, plot: Path | None) -> None:
    if out and plot and same_file(out, plot):
        raise ValueError(f"--out and --plot would both write {out}. Choose another name.")
    for path in filter(None, (out, plot)):
        check_destination(path, in_use)
    if plot:
        from dipstick.pooling.plots import check_ending

        check_ending(plot)


def _write(
    result: "Pooled", joint: Sequence["JointTest"], form: str, out: Path | None, plot: Path | None
) -> None:
    from dipstick.pooling import display
    from dipstick.pooling.result import announced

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


def _is_file(rows: str) -> bool:
    # Unlike Path.is_file, isfile takes a row that is too long to be a name.
    return "=" not in rows or isfile(rows)  # noqa: PTH113


def _new_rows(given: Sequence[str], dialect: "Dialect") -> "DataFrame":
    import pandas as pd

    from dipstick.formats.read import read_table

    def rows(text: str) -> pd.DataFrame:
        if _is_file(text):
            return read_table(text, dialect=dialect)
        # A comma starts a new column only before a name and an equals sign.
        cells = re.split(r",(?=[^,=]+=)", text)
        example = 'a row to predict as "x=1, g=b", or name a file'
        return pd.DataFrame([_by_column(cells, "A row of --predict", example)])

    return pd.concat(map(rows, given))


def _by_column(given: Sequence[str] | None, subject: str, example: str) -> dict[str, str]:
    pairs = [_pair(text, example) for text in given or ()]
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise ValueError(f"{subject} names {name!r} {count} times. Name each column once.")
    return dict(pairs)


def _pair(text: str, wanted: str) -> tuple[str, str]:
    match = re.fullmatch(r"(\s*`[^`]*`[^=]*|[^=]*)=(.*)", text)
    if not (match and _unquoted(match[1]) and match[2].strip()):
        raise ValueError(f"Write {wanted}. This is {text!r}.")
    return _unquoted(match[1]), match[2].strip()


def _unquoted(name: str) -> str:
    """Backticks are needed only in a formula, but they do no harm elsewhere."""
    return name.strip().strip("`")


def _columns(names: Sequence[str] | None) -> list[str]:
    return list(dict.fromkeys(map(_unquoted, names or ())))


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], skipinitialspace=True))]

"""`dipstick check`: rehearse a release, and say which analyses it would support."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument

from dipstick.cli import options
from dipstick.cli.options import option
from dipstick.render.text import printable

if TYPE_CHECKING:
    from dipstick.checks.report import Check, Rows

COLOURS = {"good": "green", "warn": "yellow", "bad": "red"}


def check(
    data: Annotated[Path, Argument(metavar="STAND-IN", help="A table like the confidential one.")],
    schema: Path = options.SCHEMA,
    epsilon: list[float] = option("NUMBER", "A total ε to try. Repeatable.", ...),
    delta: float = option("NUMBER", options.DELTA_HELP, 1e-6),
    copies: list[int] | None = option(
        "M", "Copies to try. Repeatable.  [default: 3, 5, 10; or 5 with a weighted table]"
    ),
    method: list[str] | None = option(
        "NAME", "A method of `release`. Repeatable.  [default: as there]"
    ),
    synthesizer: list[str] | None = option(
        "FILE.py:FUNCTION", "A synthesizer of your own. Repeatable."
    ),
    analysis: list[str] | None = options.ANALYSIS,
    analyses: Path | None = option(
        "FILE", "A YAML or JSON list of analyses, which may have options."
    ),
    family: str | None = option("NAME", "Of analyses that name none.  [default: by the outcome]"),
    subgroup: list[str] | None = option(
        "COLUMN=LEVEL", "Also fit each analysis to these rows. Repeatable."
    ),
    rows: int | None = option("N", "The confidential table's size.  [default: the stand-in's]"),
    rehearsals: int = option("N", "Releases of each candidate.", 200),
    rule: str | None = option(
        "NAME", "Score the copies by this rule.  [default: a weighted table, or else tp]"
    ),
    battery: int = option("N", "Rehearsals that also score 40 undeclared analyses.", 25),
    seed: int = option("N", "The rehearsals' seed.", 0),
    out: list[Path] | None = option(
        "FILE", "An HTML, CSV or JSON file. Repeatable.  [default: check.html]"
    ),
    encoding: str | None = options.ENCODING,
    sheet: str | None = options.SHEET,
) -> None:
    """Rehearse a release on a stand-in table, to see which intervals would cover.

    The output is not private: run on the confidential table, it is as confidential as that table.
    """
    from dipstick.checks.check import rehearse, stand_in
    from dipstick.checks.report import check_output
    from dipstick.formulas.analysis import analyses_of, read_analyses
    from dipstick.schemas.confidential import read_data
    from dipstick.schemas.schema import load_schema
    from dipstick.synthesizers.outside import Outside

    outputs = out or [Path("check.html")]
    for path in outputs:
        check_output(path, [given for given in (data, schema, analyses) if given])
    for reference in synthesizer or ():
        Outside(function=reference)  # refuses a method's name, or a file without its function
    public = load_schema(schema, data)
    declared, undeclared = analyses_of(analysis or []), []
    if analyses:
        declared += read_analyses(analyses)
        undeclared = read_analyses(analyses, "undeclared")
    frame = read_data(data, public, encoding, sheet)
    scenario = stand_in(frame, public, declared, undeclared, family, subgroup or ())
    methods = [*(method or ()), *(synthesizer or ())] or None
    settings = epsilon, delta, copies or None, rows, rehearsals, seed, rule, battery
    found = rehearse(scenario, methods, *settings, with_progress)
    show(found)
    for path in outputs:
        found.write(path)
        print(f"Wrote {path}.")


def show(check: "Check") -> None:
    """The evidence first, so that the decision is what stays on the screen."""
    from dipstick.checks.report import NOT_PRIVATE
    from dipstick.checks.verdicts import named, recommendations

    paragraphs = [list(_table(named(c), rows, labels=2)) for c, rows in check.term_tables()]
    paragraphs.append([check.method_note, *(f"{v}: {text}." for v, text in check.key.items())])
    if len(check.battery):
        title, rows, note = check.battery_table()
        paragraphs.append([*_table(title, rows, labels=1), note])
    if check.columns:
        title, rows, note = check.column_table()
        paragraphs.append([*_table(title, rows, labels=3), note])
    headline = typer.style(printable(check.decision.headline), bold=True)
    paragraphs += [
        list(map(printable, check.cautions)),
        list(map(printable, recommendations(check.table))),
        [headline, *map(printable, check.decision.details)],
        [NOT_PRIVATE],
    ]
    typer.echo("\n\n".join("\n".join(lines) for lines in paragraphs if lines))


def _table(title: str, rows: "Rows", labels: int) -> Iterator[str]:
    def text(entry: Any) -> str:
        return printable(f"{entry.text} {entry.detail}".strip())

    yield typer.style(printable(title), bold=True)
    entries = [row for row in rows if not isinstance(row, str)]
    widths = [max(len(text(entry)) for entry in column) for column in zip(*entries, strict=True)]
    for row in rows:
        if isinstance(row, str):
            yield printable(row)
            continue
        padded = [
            typer.style(
                f"{text(entry):{'<' if j < labels else '>'}{width}}", COLOURS.get(entry.tone)
            )
            for j, (entry, width) in enumerate(zip(row, widths, strict=True))
        ]
        yield "  " + "  ".join(padded)


def with_progress(batches: Iterable[Any], length: int) -> Iterator[Any]:
    with typer.progressbar(batches, length, label="Rehearsing", file=sys.stderr) as done:
        yield from done

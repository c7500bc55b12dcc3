"""`dipstick check`: rehearse a release, and say which analyses it would support."""

import shlex
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument

from dipstick.cli import options
from dipstick.cli.options import option
from dipstick.render.text import printable

if TYPE_CHECKING:
    from dipstick.checks.report import Check, Titled

COLOURS = {"good": "green", "warn": "yellow", "bad": "red"}


def check(
    context: typer.Context,
    data: Annotated[
        Path,
        Argument(
            metavar="STAND-IN", help="A table like the confidential one, or a release folder."
        ),
    ],
    schema: Path | None = option("FILE", "A table's Table Schema. A release has its own."),
    epsilon: list[float] | None = option(
        "NUMBER", "A total ε to try. Repeatable.  [default: a release's own]"
    ),
    delta: float | None = option(
        "NUMBER", f"{options.DELTA_HELP}  [default: a release's own, or 1e-6]"
    ),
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
        "COLUMN=LEVEL", 'Also fit each analysis to these rows, or to "age>=65". Repeatable.'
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

    The output is as confidential as the stand-in. A release as the stand-in costs no privacy.
    """
    from dipstick.checks.check import rehearse
    from dipstick.checks.report import check_output
    from dipstick.checks.stand_in import StandIn, from_release
    from dipstick.formulas.analysis import analyses_of, read_analyses
    from dipstick.schemas.confidential import read_data
    from dipstick.schemas.schema import load_schema
    from dipstick.synthesizers.outside import Outside

    outputs = out or [Path("check.html")]
    for path in outputs:
        check_output(path, [given for given in (data, schema, analyses) if given])
    for reference in synthesizer or ():
        Outside(function=reference)  # refuses a method's name, or a file without its function
    public = load_schema(schema, data) if schema else None
    declared, undeclared = analyses_of(analysis or []), []
    if analyses:
        declared += read_analyses(analyses)
        undeclared = read_analyses(analyses, "undeclared")
    if data.is_dir():
        stand_in = from_release(data, public, schema)
    elif public is None:
        raise ValueError(f"{data} is not a release's folder. Unzip it, or give a table's --schema.")
    else:
        reading = ["--encoding", encoding] if encoding else []
        reading += ["--sheet", sheet] if sheet else []
        stand_in = StandIn(read_data(data, public, encoding, sheet), public, data, schema, reading)
    stand_in = replace(stand_in, command=shlex.join(["dipstick", "check", *context.meta["typed"]]))
    scenario = stand_in.scenario(declared, undeclared, family, subgroup or ())
    methods = [*(method or ()), *(synthesizer or ())] or None
    settings = epsilon or None, delta, copies or None, rows, rehearsals, seed, rule, battery
    found = rehearse(stand_in, scenario, methods, *settings, with_progress)
    show(found)
    for path in outputs:
        found.write(path)
        print(f"Wrote {path}.")


def show(check: "Check") -> None:
    """The evidence first, so that the decision is what stays on the screen."""
    from dipstick.checks import decision
    from dipstick.checks.decision import WORDS, Candidate, plain, terms_of
    from dipstick.checks.rehearsal import failures

    for candidate in map(Candidate.of, decision.standings(check.table).itertuples()):
        _say(str(candidate), bold=True)
        for table in check.tables(candidate):
            _table(table)
        if candidate != check.decision.candidate:
            _say(*failures(terms_of(check.table, candidate)))
    _say(*plain(WORDS.method(check) + WORDS.key(check)))
    if check.columns:
        _table(check.column_table())
        _say(*plain(WORDS.columns(check)))
    _say(*plain(WORDS.copies(check, decision)))
    _say(*(f"Caution for {check.decision.candidate}. {text}" for text in check.cautions))
    _say(*plain(WORDS.groups(check, decision)))
    _say(check.decision.headline, bold=True)
    _say(*check.decision.details)
    for verb, command, file in check.next_steps():
        _say(*plain(WORDS.step(check, verb, file)), f"  {command}")
        _say(*[f"{verb}-analyses.json:", *file.split("\n")] if file else ())
    _say(*plain(WORDS.privacy(check)))


def _say(*lines: str, bold: bool = False) -> None:
    """A paragraph, or a heading in bold."""
    if lines:
        typer.secho("\n".join(map(printable, lines)) + "\n" * (not bold), bold=bold or None)


def _table(table: "Titled") -> None:
    from dipstick.render.page import entry

    def text(cell: Any) -> str:
        return printable(f"{cell.text} {cell.detail}".strip())

    title, header, body, labels = table
    rows = [list(map(entry, row)) for row in (header, *body)]
    widths = [max(map(len, map(text, column))) for column in zip(*rows, strict=True)]
    typer.echo(printable(title))
    for row in rows:
        padded = [
            typer.style(f"{text(cell):{'<' if j < labels else '>'}{width}}", COLOURS.get(cell.tone))
            for j, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        typer.echo("  " + "  ".join(padded))
    typer.echo()


def with_progress(batches: Iterable[Any], length: int) -> Iterator[Any]:
    with typer.progressbar(batches, length, label="Rehearsing", file=sys.stderr) as done:
        yield from done

"""`dipstick check`: rehearse a release, and say which analyses it would support."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dipstick.cli import options
from dipstick.cli.release import Analyses, Delta, SchemaFile


def check(
    data: Annotated[Path, Argument(metavar="STAND-IN", help="A table like the confidential one.")],
    schema: SchemaFile,
    epsilon: Annotated[list[float], Option(metavar="NUMBER", help="A total ε to try. Repeatable.")],
    delta: Delta = 1e-6,
    copies: Annotated[
        list[int] | None,
        Option(metavar="M", help="A number of copies to try. Repeatable.  [default: 3, 5, 10]"),
    ] = None,
    method: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A method of `release`. Repeatable.  [default: as there]"),
    ] = None,
    synthesizer: Annotated[
        list[str] | None,
        Option(metavar="FILE.py:FUNCTION", help="A synthesizer of your own. Repeatable."),
    ] = None,
    analysis: Analyses = None,
    analyses: Annotated[
        Path | None,
        Option(metavar="FILE", help="A YAML or JSON list of analyses, which may have options."),
    ] = None,
    family: Annotated[
        str | None,
        Option(metavar="NAME", help="Of analyses that name none.  [default: by the outcome]"),
    ] = None,
    subgroup: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=LEVEL", help="Also fit each analysis to these rows. Repeatable."),
    ] = None,
    rows: Annotated[
        int | None,
        Option(metavar="N", help="The confidential table's size.  [default: the stand-in's]"),
    ] = None,
    rehearsals: Annotated[int, Option(metavar="N", help="Releases of each candidate.")] = 200,
    seed: Annotated[int, Option(metavar="N", help="The rehearsals' seed.")] = 0,
    out: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE", help="An HTML, CSV or JSON file. Repeatable.  [default: check.html]"
        ),
    ] = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
) -> None:
    """Rehearse a release on a stand-in table, to see which intervals would cover.

    The output is not private: run on the confidential table, it is as confidential as that table.
    """
    from dipstick.checks.checking import COPIES, rehearse, stand_in
    from dipstick.checks.result import check_output
    from dipstick.cli import checking
    from dipstick.formulas.analysis import analyses_of, read_analyses
    from dipstick.schemas.schema import load_schema
    from dipstick.schemas.values import read_data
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
    settings = epsilon, delta, copies or COPIES, rows, rehearsals, seed
    found = rehearse(scenario, methods, *settings, checking.with_progress)
    checking.show(found)
    for path in outputs:
        found.write(path)
        print(f"Wrote {path}.")

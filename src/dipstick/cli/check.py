"""`dipstick check`: rehearse a release, and say which analyses it would support."""

from itertools import product
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dipstick.cli import options
from dipstick.cli.pool import Family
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
        Option(metavar="NAME", help="moments or marginals. Repeatable.  [default: moments]"),
    ] = None,
    analysis: Analyses = None,
    family: Annotated[
        Family | None,
        Option(help="Of every analysis.  [default: binomial for a binary outcome, or gaussian]"),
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
    out: Annotated[Path, Option(metavar="FILE", help="The HTML page to write.")] = Path(
        "check.html"
    ),
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
) -> None:
    """Rehearse a release on a stand-in table, to see which intervals would cover.

    The output is not private: run on the confidential table, it is as confidential as that table.
    """
    from dipstick.cli import checking
    from dipstick.coverage import check_page, verdicts
    from dipstick.coverage.rehearsal import rehearse
    from dipstick.files import write_text
    from dipstick.privacy.budget import Budget
    from dipstick.releases.request import Request
    from dipstick.tables.schema import load_schema
    from dipstick.tables.values import read_data

    public = load_schema(schema)
    choices = product(method or ["moments"], epsilon, copies or [3, 5, 10])
    candidates = [
        Request(public, Budget(total, delta), m, name, tuple(dict.fromkeys(analysis or ())))
        for name, total, m in dict.fromkeys(choices)
    ]
    checking.check_page_path(out)
    rehearsal = rehearse(
        read_data(data, public, encoding, sheet),
        candidates,
        subgroups=list(dict.fromkeys(subgroup or ())),
        family=family and family.value,
        rows=rows,
        rehearsals=rehearsals,
        seed=seed,
        track=checking.with_progress,
    )
    judged = verdicts.judge(rehearsal.table)
    checking.show(rehearsal, judged)
    write_text(out, check_page.render(rehearsal, judged))
    print(f"The page with plots is {out}.")

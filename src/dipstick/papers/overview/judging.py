"""The step between a study's results and its pages: every verdict, written as a table."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from dipstick.files import write_text
from dipstick.papers.ganev.report import comparison as ganev_cells
from dipstick.papers.ganev.report import conclusions as ganev
from dipstick.papers.ganev.report.tables import SAY
from dipstick.papers.nombo_charest import comparison, conclusions
from dipstick.papers.report import verdicts
from dipstick.papers.report.exhibits import fill
from dipstick.papers.report.frames import read_table
from dipstick.papers.report.results import Results


def judge(study: str, results: Results) -> None:
    """Each table is written before the next is made, which may read it."""

    def write(name: str, table: pd.DataFrame) -> None:
        write_text(results.folder / study / f"{name}.csv", table.to_csv(index=False))

    if study == "inference":
        write("verdicts", verdicts.judge(results.table("summary"), results.cells))
        write("comparison", comparison.compare(results))
        write("goals", conclusions.judge_goals(results))
        write("claims", conclusions.judge(results))
    else:
        disparity, without = results.disparity, {0: None}
        write("verdicts", ganev.verdicts(disparity.main(disparity.models), disparity.image))
        cells = ganev_cells.compare(disparity)
        write("comparison", cells.replace({"teachers": without, "published_teachers": without}))
        write("claims", ganev.judge(disparity))


class Reproduction(NamedTuple):
    """How one paper has fared: the tests of its claims, and ours beside its `published` cells."""

    name: str
    tests: pd.DataFrame
    cells: pd.DataFrame
    published: int


def reproduction(study: str, results: Results) -> Reproduction:
    tests = read_table(results.folder / study / "claims.csv")
    if study == "inference":
        return Reproduction(conclusions.NAME, tests, results.comparison, len(results.comparison))
    published = len(ganev_cells.read_published())
    return Reproduction(ganev.NAME, tests, results.disparity.originals, published)


def write_claims(folder: Path) -> None:
    results = Results(folder)
    papers = [reproduction(study, results) for study in ("inference", "disparity")]
    tests, cells = pd.concat(p.tests for p in papers), pd.concat(p.cells for p in papers)
    found = {"papers": papers, "conclusions": tests[tests.deciding], "cells": cells}
    basis = {"results": results, "ganev": SAY, "fewest": comparison.FEWEST}
    write_text(folder / "claims.md", str(fill("overview/templates/claims.md", **found, **basis)))
    write_text(folder / "claims.csv", tests.to_csv(index=False))

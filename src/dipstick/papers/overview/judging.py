"""The step between a study's results and its pages: every verdict, written as a table."""

from pathlib import Path

import pandas as pd

from dipstick.files import write_text
from dipstick.papers.ganev.report import comparison
from dipstick.papers.ganev.report import conclusions as ganev_claims
from dipstick.papers.ganev.report.conclusions import verdicts
from dipstick.papers.nombo_charest import conclusions as claims
from dipstick.papers.nombo_charest.comparison import compare
from dipstick.papers.nombo_charest.findings import judge_goals
from dipstick.papers.report import verdicts as intervals
from dipstick.papers.report.claims import Reproduction
from dipstick.papers.report.prose import fill
from dipstick.papers.report.results import Results


def judge(study: str, results: Results) -> None:
    """Each table is written before the next is made, which may read it."""

    def write(name: str, table: pd.DataFrame) -> None:
        write_text(results.folder / study / f"{name}.csv", table.to_csv(index=False))

    if study == "inference":
        write("verdicts", intervals.judge(results.table("summary"), results.cells))
        write("comparison", compare(results))
        write("goals", judge_goals(results))
        write("claims", claims.judge(results))
    else:
        disparity, without = results.disparity, {0: None}
        write("verdicts", verdicts(disparity.main(disparity.models), disparity.image))
        cells = comparison.compare(disparity)
        write("comparison", cells.replace({"teachers": without, "published_teachers": without}))
        write("claims", ganev_claims.judge(disparity))


def reproduction(study: str, results: Results) -> Reproduction:
    if study == "inference":
        return claims.reproduction(results)
    return ganev_claims.reproduction(results.disparity)


def write_claims(folder: Path) -> None:
    papers = [reproduction(study, Results(folder)) for study in ("inference", "disparity")]
    tests, cells = pd.concat(p.tests for p in papers), pd.concat(p.verdicts for p in papers)
    found = {"papers": papers, "conclusions": tests[tests.deciding], "cells": cells}
    write_text(folder / "claims.md", str(fill("overview/templates/claims.md", **found)))
    write_text(folder / "claims.csv", tests.to_csv(index=False))

"""Each estimand's coverage and width in each cell, including those that got no interval."""

import numpy as np
import pandas as pd

from dipstick.checks.verdicts import MOST_FAILURES
from dipstick.papers.nombo_charest.simulations import SIMULATIONS
from dipstick.papers.report import exhibits, labels
from dipstick.papers.report import verdicts as v
from dipstick.papers.report.frames import where
from dipstick.papers.report.results import Results
from dipstick.runs.blocks import CELL

KEY = [*CELL, "estimand"]


def terms(results: Results) -> pd.DataFrame:
    """`value` is the coverage in the `replications` that gave an interval, out of those `tried`."""
    asked = pd.DataFrame(
        [
            (name, term, "declared")
            for name, design in SIMULATIONS.items()
            for term in design.estimands
        ],
        columns=["simulation", "estimand", "role"],
    )
    asked = pd.concat([results.table("estimands"), asked])
    asked = asked[asked.role != "fidelity"].drop_duplicates(["simulation", "estimand"])
    cells = results.cells[CELL].assign(tried=results.cells.ok + results.cells.failed)
    rows = cells.assign(method=_methods(cells, results.copies)).merge(asked)
    widths = where(results.judged, measure="relative_width").set_index(KEY).value.rename("width")
    rows = rows.merge(where(results.judged, measure="coverage_pct"), "left").join(widths, on=KEY)
    made = rows.replications.fillna(0).astype(int)
    lacking = [rows.tried == 0, made == 0, rows.tried - made > MOST_FAILURES * rows.tried]
    verdict = np.select(lacking, [v.SKIPPED, v.NO_INTERVAL, v.FITS_FAIL], rows.verdict.fillna(""))
    return exhibits.ordered(rows.assign(replications=made, verdict=verdict))


def _methods(cells: pd.DataFrame, copies: int) -> list[str]:
    """A variant is named only where the same table was also run in another way."""
    several = cells.groupby("simulation").variant.transform("nunique") > 1
    return [
        labels.synthesizer(cell.synthesizer)
        + (f", {cell.variant.replace('_', ' ')}" if varied and cell.variant != "default" else "")
        + (f", m = {cell.m}" if cell.m not in (1, copies) else "")
        for cell, varied in zip(cells.itertuples(), several, strict=True)
    ]

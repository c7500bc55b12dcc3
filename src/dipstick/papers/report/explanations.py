"""Which of the cells that differ from the paper's are explained by the variant `likely_authors`."""

from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from dipstick.papers.report import verdicts as v
from dipstick.papers.report.prose import fill

SUGGESTED = "suggested the variant"
BY_VERDICT = {
    v.AGREES: v.EXPLAINED,
    v.DIFFERS: "still differs",
    v.FEW_REPLICATIONS: "undecided",
    v.FEW_MODELS: "undecided",
    v.NOT_RUN: "not tried",
}
OUTCOMES = [*dict.fromkeys(BY_VERDICT.values()), SUGGESTED]


def listed(cells: pd.DataFrame, entries: list[dict[str, list[Any]]]) -> np.ndarray:
    """Whether each cell has one of the given values in every column of some entry."""
    return np.any([cells[list(entry)].isin(entry).all(axis=1) for entry in entries], axis=0)


def explain(
    cells: pd.DataFrame, likely: pd.DataFrame, suggested_by: list[dict[str, list[Any]]]
) -> pd.DataFrame:
    """Add the variant's results, `likely`, to the same cells as judged under our defaults."""
    suggested = listed(cells, suggested_by)
    outcome = likely.verdict.map(BY_VERDICT).mask(suggested, SUGGESTED)
    return cells.join(likely.add_prefix("likely_")).assign(
        suggested=suggested, explanation=outcome.where(cells.verdict == v.DIFFERS, "")
    )


def moved(cells: pd.DataFrame) -> pd.Series:
    """Whether the variant brings a value nearer to the paper's, by over two standard errors.

    A cell can also come to agree because the variant's interval is wider than ours.
    """
    gain = (cells.value - cells.published).abs() - (cells.likely_value - cells.published).abs()
    return gain > 2 * np.hypot(cells.mcse, cells.likely_mcse)


def blocks(cells: pd.DataFrame) -> list[str]:
    """The differing cells by outcome, and what the variant does to the others."""
    if not (cells.verdict == v.DIFFERS).any():
        return []
    said = fill("report/templates/explanations.html", cells=cells, outcomes=OUTCOMES, moved=moved)
    return [Markup(said)]

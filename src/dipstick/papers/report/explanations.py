"""Which of the cells that differ from the paper's are explained by the variant `likely_authors`."""

from typing import Any

import numpy as np
import pandas as pd

from dipstick.papers.report.exhibits import by_synthesizer
from dipstick.papers.report.frames import where
from dipstick.papers.report.verdicts import (
    AGREES,
    DIFFERS,
    EXPLAINED,
    FEW_MODELS,
    FEW_REPLICATIONS,
    NOT_RUN,
)
from dipstick.render import page

SUGGESTED = "suggested the variant"
BY_VERDICT = {
    AGREES: EXPLAINED,
    DIFFERS: "still differs",
    FEW_REPLICATIONS: "undecided",
    FEW_MODELS: "undecided",
    NOT_RUN: "not tried",
}
OUTCOMES = [*dict.fromkeys(BY_VERDICT.values()), SUGGESTED]
CRITERION = (
    "The variant likely_authors is what we suppose the authors ran. A cell that differs is "
    "explained if it agrees under that variant, by the same rule, and is not among the cells that "
    "suggested the variant. The other four columns are unexplained."
)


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
        suggested=suggested, explanation=outcome.where(cells.verdict == DIFFERS, "")
    )


def moved(cells: pd.DataFrame) -> pd.Series:
    """Whether the variant brings a value nearer to the paper's, by over two standard errors.

    A cell can also come to agree because the variant's interval is wider than ours.
    """
    gain = (cells.value - cells.published).abs() - (cells.likely_value - cells.published).abs()
    return gain > 2 * np.hypot(cells.mcse, cells.likely_mcse)


def blocks(cells: pd.DataFrame) -> list[str]:
    """The differing cells by outcome, and what the variant does to the others."""
    differing = where(cells, verdict=DIFFERS)
    if differing.empty:
        return []
    groups = [(label, own) for _, label, own in by_synthesizer(differing)] + [("All", differing)]
    rows = [
        [label, str(len(own)), *(str((own.explanation == word).sum()) for word in OUTCOMES)]
        for label, own in groups
    ]
    tested = where(cells, verdict=AGREES, suggested=False).likely_verdict
    against = (
        f"The variant also ran in {(tested != NOT_RUN).sum():,} cells that agree without it and "
        f"did not suggest it. It makes {(tested == DIFFERS).sum():,} of those differ."
    )
    if not (explained := where(cells, explanation=EXPLAINED)).empty:
        against += (
            f" In {moved(explained).sum():,} of the {len(explained):,} explained cells, it brings "
            "our value nearer to the paper's by over two standard errors."
        )
    header = ["Cells that differ", "All", *(word.capitalize() for word in OUTCOMES)]
    return [page.table(header, rows), page.note(f"{CRITERION} {against}")]

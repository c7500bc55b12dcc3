"""What each experiment gives the page, and the phrases that they share."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dipstick.papers.nombo_charest.report import labels
from dipstick.papers.nombo_charest.report.figures import BANDS, replications_note
from dipstick.papers.nombo_charest.report.results import Results
from dipstick.render.numbers import number


@dataclass(frozen=True)
class Section:
    figure: Figure
    findings: list[str]
    rows: pd.DataFrame
    """The rows of the summary to tabulate beneath the figure."""


def note(results: Results, rows: pd.DataFrame, *remarks: str) -> str:
    return " ".join([*remarks, results.setting, BANDS, replications_note(rows)])


def percent(row: Any) -> str:
    """A row of the summary in a sentence, with its 95% Monte Carlo interval."""
    value, low, high = (number(x, 1) for x in (row.value, row.low, row.high))
    return f"{value}% ({low} to {high})"


def extreme(rows: pd.DataFrame, highest: bool = False) -> Any:
    return rows.loc[rows.value.idxmax() if highest else rows.value.idxmin()]


def zoom(ax: Axes, coverage: pd.DataFrame) -> None:
    """Start a coverage axis just under its lowest interval."""
    if not coverage.empty:
        lowest = min(coverage.low.min(), labels.NOMINAL - 10)
        pad = 0.03 * (100 - lowest)
        ax.set_ylim(lowest - pad, 100 + pad)

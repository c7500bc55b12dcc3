"""The tables of docs/leaderboard.md: the methods side by side, and wherever a peer beats ours.

Usage: python -m dipstick.papers.leaderboard.standings LEADERBOARD_CSV PAGE
"""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from dipstick.files import write_text
from dipstick.papers.leaderboard.scores import ranking
from dipstick.papers.leaderboard.tables import SOURCES
from dipstick.papers.report.labels import NOMINAL, SYNTHESIZERS
from dipstick.render.numbers import budget, number

EPSILON, OURS = 2, "tailored"
# Analyses, measure, the sign of a gain, and decimals.
CONTESTS = {
    "Coverage, declared": ("declared", "success_pct", 1, 1),
    "Width, declared": ("declared", "width_ratio", -1, 2),
    "Coverage, battery": ("battery", "success_pct", 1, 1),
    "Width, battery": ("battery", "width_ratio", -1, 2),
    "k-marginal": ("undeclared", "k_marginal", 1, 0),
    "One-way error": ("undeclared", "one_way_error", -1, 3),
    "AUC": ("undeclared", "classifier_auc", 1, 3),
    "Seconds a copy": ("undeclared", "seconds_per_copy", -1, 2),
}


def of_origin(origin: str) -> list[str]:
    return [name for name, entry in SYNTHESIZERS.items() if entry["origin"] == origin]


def peers_ahead(board: pd.DataFrame, analyses: str, measure: str, sign: int) -> pd.DataFrame:
    """For each table and ε, the best of the peers that are ahead by two Monte Carlo errors."""
    rows = board[(board.analyses == analyses) & (board.measure == measure) & (board.group == "all")]
    if measure == "success_pct":  # To cover more than was promised is no gain.
        rows = rows.assign(value=rows.value.clip(upper=NOMINAL))
    peers, ours = rows[rows.synthesizer.isin(of_origin("peer"))], rows[rows.synthesizer == OURS]
    pairs = peers.merge(ours, on=["scenario", "epsilon"], suffixes=("", "_ours")).fillna(0)
    pairs["gain"] = sign * (pairs.value - pairs.value_ours)
    ahead = pairs[pairs.gain > 2 * np.hypot(pairs.mcse, pairs.mcse_ours)]
    return ahead.sort_values("gain").drop_duplicates(["scenario", "epsilon"], keep="last")


def _wins(board: pd.DataFrame, epsilons: list[float]) -> Iterator[list[str]]:
    for name, (analyses, measure, sign, _) in CONTESTS.items():
        ahead = peers_ahead(board, analyses, measure, sign)
        ran = board[(board.analyses == analyses) & (board.measure == measure)]
        ran = ran[ran.synthesizer.isin(of_origin("peer"))]
        cells = []
        for epsilon in epsilons:
            won = sorted(ahead.scenario[ahead.epsilon == epsilon])
            tried = ran.scenario[ran.epsilon == epsilon].nunique()
            listed = f"all {tried}" if len(won) == tried else ", ".join(won) or "none"
            cells.append(listed if tried else "not run")
        yield [name, *cells, *(ahead.synthesizer.value_counts().index[:1].map("`{}`".format))]


def _side_by_side(board: pd.DataFrame) -> Iterator[list[str]]:
    shown = board[board.epsilon.isin([EPSILON, np.inf]) | (board.synthesizer == OURS)]
    for (name, epsilon), rows in ranking(shown).groupby(["synthesizer", "epsilon"], sort=False):
        label = f"`{name}`" + (f", ε = {budget(epsilon)}" if name == OURS else "")
        cells = {}
        for row in rows.itertuples():
            for heading, (analyses, measure, _, decimals) in CONTESTS.items():
                if (row.analyses, row.measure) == (analyses, measure):
                    error = f" ({number(row.mcse, 1)})" if measure == "success_pct" else ""
                    cells[heading] = number(row.value, decimals) + error
        yield [label, str(rows.tables.max()), *(cells.get(heading, "–") for heading in CONTESTS)]


def _table(header: list[str], rows: Iterable[list[str]], align: str) -> str:
    lines = [header, ["---", *[align] * (len(header) - 1)], *rows]
    return "".join(f"|{'|'.join(line)}|\n" for line in lines)


def refreshed(page: str, board: pd.DataFrame) -> str:
    """The page with its two tables, which are known by their first heading, made anew."""
    board = board[board.scenario.isin(list(SOURCES))]
    epsilons = sorted(set(board.epsilon[board.synthesizer == OURS]))
    budgets = [f"ε = {budget(epsilon)}" for epsilon in epsilons]
    for header, rows, align in (
        (["Method", "Tables", *CONTESTS], _side_by_side(board), "--:"),
        (["Measure", *budgets, "Most often"], _wins(board, epsilons), "---"),
    ):
        page = re.sub(rf"(?m)^\|{header[0]}\|.*\n(\|.*\n)*", _table(header, rows, align), page)
    return page


if __name__ == "__main__":
    table, path = map(Path, sys.argv[1:])
    write_text(path, refreshed(path.read_text(encoding="utf-8"), pd.read_csv(table)))

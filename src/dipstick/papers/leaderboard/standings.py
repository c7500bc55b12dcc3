"""The tables of docs/leaderboard.md: the methods side by side, where peers win, and NIST's scores.

Usage: python -m dipstick.papers.leaderboard.standings RECORD_FOLDER PAGE
"""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from dipstick.files import write_text
from dipstick.papers.leaderboard.scores import ranking
from dipstick.papers.leaderboard.tables import SOURCES
from dipstick.papers.report.labels import NOMINAL, SYNTHESIZERS
from dipstick.render.numbers import budget, number, power

EPSILON, OURS = 2, "tailored"
# By columns and ε: our goal for the k-marginal score, and the best that we found published.
NIST = {
    ("demographic", 1): ("982", "976 (AIM)"),
    ("all", 1): ("875", "851 (Private-GSD)"),
    ("all", 10): ("935", "927 (Private-GSD)"),
}


class Score(NamedTuple):
    analyses: str
    measure: str
    decimals: int
    sign: int = -1
    """Of a change for the better."""

    def of(self, board: pd.DataFrame) -> pd.DataFrame:
        return board[(board.analyses == self.analyses) & (board.measure == self.measure)]


CONTESTS = {
    "Coverage, declared": Score("declared", "success_pct", 1, +1),
    "Width, declared": Score("declared", "width_ratio", 2),
    "Coverage, battery": Score("battery", "success_pct", 1, +1),
    "Width, battery": Score("battery", "width_ratio", 2),
    "k-marginal": Score("undeclared", "k_marginal", 0, +1),
    "One-way error": Score("undeclared", "one_way_error", 3),
    "AUC": Score("undeclared", "classifier_auc", 3, +1),
    "Seconds a copy": Score("undeclared", "seconds_per_copy", 2),
}


def of_origin(origin: str) -> list[str]:
    return [name for name, keys in SYNTHESIZERS.items() if keys.get("origin") == origin]


def _wins(board: pd.DataFrame, epsilons: list[float]) -> Iterator[list[str]]:
    """The tables on which some peer is ahead by two Monte Carlo errors, and who most often is."""
    for name, score in CONTESTS.items():
        rows = score.of(board).fillna({"mcse": 0})
        if score.measure == "success_pct":  # To cover more than was promised is no gain.
            rows["value"] = rows.value.clip(upper=NOMINAL)
        peers, ours = rows[rows.synthesizer.isin(of_origin("peer"))], rows[rows.synthesizer == OURS]
        pairs = peers.merge(ours, on=["scenario", "epsilon"], suffixes=("", "_ours"))
        gain = score.sign * (pairs.value - pairs.value_ours)
        ahead, cells = pairs[gain > 2 * np.hypot(pairs.mcse, pairs.mcse_ours)], []
        for epsilon in epsilons:
            won, tried = (set(some.scenario[some.epsilon == epsilon]) for some in (ahead, pairs))
            listed = f"all {len(won)}" if won == tried else ", ".join(sorted(won)) or "none"
            cells.append(listed if tried else "not run")
        yield [name, *cells, ", ".join(f"`{peer}`" for peer in ahead.synthesizer.mode())]


def _entry(rows: pd.DataFrame, score: Score) -> str:
    for row in score.of(rows).itertuples():
        error = f" ({number(row.mcse, 1)})" if score.measure == "success_pct" else ""
        return number(row.value, score.decimals) + error
    return "–"


def _side_by_side(board: pd.DataFrame) -> Iterator[list[str]]:
    shown = board[board.epsilon.isin([EPSILON, np.inf]) | (board.synthesizer == OURS)]
    for (name, epsilon), rows in ranking(shown).groupby(["synthesizer", "epsilon"], sort=False):
        label = f"`{name}`" + (f", ε = {budget(epsilon)}" if name == OURS else "")
        yield [label, str(rows.tables.max()), *(_entry(rows, one) for one in CONTESTS.values())]


def _nist(scores: pd.DataFrame) -> Iterator[list[str]]:
    slopes, true = (scores.filter(regex=f"^{of}slope_.*men$") for of in ("", "original_"))
    scores = scores.assign(slopes=np.abs(slopes.to_numpy() - true.to_numpy()).mean(axis=1))
    for (columns, epsilon, delta), runs in scores.groupby(
        ["columns", "epsilon", "delta"], sort=False
    ):
        own, copy = runs[runs.rows == "weighted"], runs[runs.rows == "copy"]
        both = (f"{of.k_marginal.mean():.0f} ({of.k_marginal.sem():.1f})" for of in (own, copy))
        decimals = {"pmse": 4, "slopes": 2, "married_children_pct": 1, "seconds": 0}
        means = (number(own[name].mean(), decimals[name]) for name in decimals)
        yield [columns, budget(epsilon), power(delta), *both, *NIST[columns, epsilon], *means]


def _table(header: list[str], rows: Iterable[list[str]], align: str) -> str:
    lines = [header, ["---", *[align] * (len(header) - 1)], *rows]
    return "".join(f"|{'|'.join(line)}|\n" for line in lines)


def refreshed(page: str, board: pd.DataFrame, nist: pd.DataFrame) -> str:
    """The page with its tables, which are known by their first heading, made anew."""
    board = board[board.scenario.isin(list(SOURCES)) & (board.group == "all")]
    epsilons = sorted(set(board.epsilon[board.synthesizer == OURS]))
    budgets = [f"ε = {budget(epsilon)}" for epsilon in epsilons]
    scores = "Weighted table,One copy,Goal,Best published,Propensity,Slopes,Children (%),Seconds"
    for header, rows, align in (
        (["Method", "Tables", *CONTESTS], _side_by_side(board), "--:"),
        (["Measure", *budgets, "Most often"], _wins(board, epsilons), "---"),
        (["Columns", "ε", "δ", *scores.split(",")], _nist(nist), "--:"),
    ):
        page = re.sub(rf"(?m)^\|{header[0]}\|.*\n(\|.*\n)*", _table(header, rows, align), page)
    return page


if __name__ == "__main__":
    folder, path = map(Path, sys.argv[1:])
    tables = (pd.read_csv(folder / f"{name}.csv") for name in ("leaderboard", "nist"))
    write_text(path, refreshed(path.read_text(encoding="utf-8"), *tables))

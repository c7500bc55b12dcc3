"""The leaderboard's result in words, for the opening of the article."""

import pandas as pd

from dipstick.papers.leaderboard.figure import EPSILON
from dipstick.papers.leaderboard.scores import ranking
from dipstick.papers.leaderboard.tables import SOURCES
from dipstick.papers.report.labels import CONTROLS
from dipstick.papers.report.results import Results
from dipstick.render.numbers import budget, count, number


def answer(results: Results) -> str:
    """The best two on declared terms, among the methods that ran on the most tables."""
    path = results.folder / "leaderboard.csv"
    if not path.exists():
        return ""
    board = pd.read_csv(path).query("analyses == 'declared' and measure == 'success_pct'")
    board = board[board.scenario.isin(list(SOURCES)) & ~board.synthesizer.isin(CONTROLS)]
    if board.empty:
        return ""
    nearest = min(board.epsilon, key=lambda epsilon: abs(epsilon - EPSILON))
    ranked = ranking(board[board.epsilon == nearest])
    best = ranked[ranked.tables == ranked.tables.max()].head(2)
    scores = (
        f"{number(row.value, 1)}% of the time under {row.synthesizer} "
        f"(standard error {number(row.mcse, 1)}; {count(row.replications, 'replication')})"
        for row in best.itertuples()
    )
    return (
        f"On {count(best.tables.max(), 'public table')} at a total ε of {budget(nearest)}, the "
        "intervals of analyses that were declared to the synthesizer hold the truth "
        f"{'. The next best is '.join(scores)}."
    )

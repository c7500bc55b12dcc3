"""Usage: rank_synthesizers.py LEADERBOARD [RECORDED_LEADERBOARD]

The inference study's results lie in a folder beside LEADERBOARD.
"""

import sys
from pathlib import Path

import pandas as pd

from dipstick.papers.leaderboard.scores import beside, leaderboard, ranked_cells
from dipstick.runs.storage import write_table

folder = Path(sys.argv[1]).parent / "inference"
estimands, cells = (
    pd.read_csv(folder / f"{name}.csv", keep_default_na=False) for name in ("estimands", "cells")
)
board = leaderboard(
    pd.read_parquet(folder / "replications.parquet"), estimands, ranked_cells(cells)
)
for recorded in sys.argv[2:]:
    board = beside(board, pd.read_csv(recorded))
write_table(board.round({"value": 4, "mcse": 4}), Path(sys.argv[1]))

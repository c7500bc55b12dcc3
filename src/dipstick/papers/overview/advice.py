"""Which synthesizer a run's real tables recommend. The simulations are too easy to have a say."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dipstick.experiment.measures import binomial
from dipstick.papers.leaderboard.standings import EPSILON
from dipstick.papers.nombo_charest.simulations import SIMULATIONS
from dipstick.papers.report import labels
from dipstick.papers.report import verdicts as v
from dipstick.papers.report.frames import read_table, where
from dipstick.papers.report.results import Results

ARM = ["synthesizer", "method", "epsilon", "analyses"]
DECIDING = ("declared", "battery", "undeclared")  # The first that a run has decides.
FROM_BOARD = {"success_pct": "value", "width_ratio": "width", "worst_term_coverage_pct": "worst"}


@dataclass(frozen=True)
class Advice:
    scores: pd.DataFrame
    """By table, arm and group. `value` is coverage, in which a failed fit is a miss."""
    means: pd.DataFrame
    """Over the tables, with limits that are wide enough however the terms are correlated."""
    best: Any
    """The row of `means` that has the best claim to be advised."""

    @property
    def beside(self) -> pd.DataFrame:
        """The means at the budget of `best`, and those of the controls, which have none."""
        return self.means[self.means.epsilon.isin([self.best.epsilon, np.inf])]

    @property
    def hurt(self) -> pd.DataFrame:
        """The subgroup that `best` serves worst, if its coverage is shown to be too low."""
        own = where(self.scores, method=self.best.method, epsilon=self.best.epsilon, fails=True)
        return own[(own.analyses == "undeclared") & (own.group != "all")].nsmallest(1, "value")


def _from_board(board: pd.DataFrame) -> pd.DataFrame:
    board = board[~board.scenario.isin(SIMULATIONS)].rename(columns={"scenario": "simulation"})
    key = ["simulation", "synthesizer", "epsilon", "analyses", "group"]
    wide = board.pivot(index=key, columns="measure", values="value").reindex(columns=[*FROM_BOARD])
    rows = where(board, measure="success_pct")[[*key, "replications"]].join(wide, on=key)
    return rows.rename(columns=FROM_BOARD).assign(method=rows.synthesizer.map(labels.synthesizer))


def _from_terms(terms: pd.DataFrame) -> pd.DataFrame:
    """A user's tables or, if there are none, the one real table among the added experiments."""
    own = ~terms.simulation.isin(SIMULATIONS)
    rows = terms[(own if own.any() else terms.simulation == "rand") & (terms.tried > 0)]
    held = rows.value.fillna(0) * rows.replications / rows.tried
    return (
        rows.assign(held=held, analyses=rows.role, group="all")
        .groupby(["simulation", *ARM, "group"], as_index=False)
        .agg(value=("held", "mean"), worst=("held", "min"), width=("width", "median"),
             replications=("tried", "min"))
    )  # fmt: skip


def advise(results: Results, terms: pd.DataFrame, ranked: bool) -> Advice | None:
    """From the leaderboard if the run is `ranked` on it. None if no real table has results."""
    board = results.folder / "leaderboard.csv"
    scores = _from_board(read_table(board)) if ranked else _from_terms(terms)
    if scores.empty:
        return None
    scores["fails"] = v.coverage_verdicts(scores) == v.UNDERCOVERS
    tables = where(scores, group="all").groupby(ARM)
    means = tables[["value", "width"]].mean().assign(tables=tables.size(), fails=tables.fails.any())
    means = means.assign(replications=tables.size() * tables.replications.min()).reset_index()
    means["low"], means["high"] = binomial(means.value, means.replications)
    means["verdict"] = np.where(means.fails, v.UNDERCOVERS, v.coverage_verdicts(means))
    facts = pd.DataFrame(results.describe(name) for name in means.synthesizer)
    means = means.join(facts[["origin", "private"]])
    judged = where(means, analyses=min(means.analyses, key=DECIDING.index))
    most = judged.tables[judged.origin != "control"].max()
    return Advice(scores, means, min(judged.itertuples(), key=lambda row: _faults(row, most)))


def _faults(row: Any, tables: int) -> tuple:
    """What counts against an arm, from the gravest. Width counts only for intervals that cover."""
    covers = row.verdict == v.COVERS
    return (
        (row.origin == "control", row.private == "no", row.tables < tables),
        (not covers, row.verdict == v.UNDERCOVERS, row.private != "yes"),
        (abs(np.log(row.epsilon / EPSILON)), row.width if covers else -row.value),
    )

"""Choose each peer's grid and settings on each table, on replications that are not the study's."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dipstick.experiment.copies import draw_original, synthesize
from dipstick.experiment.estimator import Estimator
from dipstick.experiment.replications import combine_copies, estimate_copies
from dipstick.experiment.scenario import Scenario
from dipstick.papers.leaderboard.tables import COIN
from dipstick.pooling.rules import apply_rule
from dipstick.privacy.budget import Budget
from dipstick.seeds import stream
from dipstick.synthesizers.outside import Outside

TOTAL, COPIES, REPLICATIONS = Budget(2, 1e-6), 5, 2
# With 32 bins every peer scored worst, on both tables where that was tried.
_GRIDS: list[dict[str, Any]] = [
    {"bins": 5},
    {"bins": 8},
    {"bins": 12},
    {"bins": 16, "compress": False},
]
CANDIDATES = {
    "aim": [*_GRIDS, {"bins": 8, "degree": 3}, {"bins": 12, "rounds": 30}],
    "aim_default": [*_GRIDS, {"bins": 8, "rounds": 30}],
    "mst_dpmm": _GRIDS,
    "privbayes": [*_GRIDS, {"bins": 5, "degree": 3}],
}


def interval_score(lower: Any, upper: Any, truth: Any) -> Any:
    """A 95% interval's width, plus 40 times the distance by which it misses.

    This is a proper score (Gneiting and Raftery, 2007). Coverage alone would reward noise.
    """
    return upper - lower + 40 * np.maximum(0, np.maximum(lower - truth, truth - upper))


def try_candidates(
    name: str, scenario: Scenario, rows: int, seed: int, peers: Mapping[str, Outside]
) -> Iterator[dict[str, Any]]:
    """Each candidate's geometric mean score on the declared terms, in the original's errors."""
    scenario = replace(scenario, undeclared=(), battery=())
    estimator, numbers = Estimator(scenario), range(REPLICATIONS)
    originals = [draw_original(scenario, rows, seed, r, "tuning", name) for r in numbers]
    observed = [estimator.estimate(original) for original in originals]
    for peer, base in peers.items():
        for settings in CANDIDATES[peer]:
            method = scenario.tell(replace(base, settings={**base.settings, **settings}))
            plans = [method.plan(scenario.domain, rows, TOTAL, COPIES)]
            streams = partial(stream, seed, "tuning", name, peer)
            copies = synthesize(method, scenario.domain, originals, plans, COPIES, streams)
            estimates = estimate_copies(estimator, observed, copies, [TOTAL.epsilon], numbers)
            terms = combine_copies(estimates[~estimates.estimand.str.contains(COIN)], COPIES)
            ok = terms[terms.status == "ok"]
            interval = apply_rule(base.rule, ok.qbar, ok.ubar, ok.b, COPIES)
            scores = interval_score(interval.lower, interval.upper, ok.truth) / np.sqrt(ok.u_obs)
            yield {
                "scenario": name,
                "synthesizer": peer,
                "settings": ", ".join(f"{k}: {v}".lower() for k, v in settings.items()),
                "failed": len(terms) - len(ok),
                "score": round(np.exp(np.log(scores).mean()), 2),
            }


def choose(tried: pd.DataFrame) -> pd.DataFrame:
    """Mark the candidate with the fewest failed intervals, and then the least score."""
    best = tried.sort_values(["failed", "score"]).drop_duplicates(["scenario", "synthesizer"])
    return tried.assign(chosen=tried.index.isin(best.index))

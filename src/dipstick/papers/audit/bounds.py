"""A lower bound on ε from running a mechanism on two neighbouring tables, and its page.

(ε, δ)-privacy demands P(event | one table) ≤ e^ε P(event | the other) + δ for every event. So
confidence limits for the two probabilities bound ε from below (Jagielski, Ullman and Oprea, 2020).
A bound above the claimed ε refutes the claim; one below it proves nothing.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dipstick.experiment.measures import binomial
from dipstick.papers import audit as set_up
from dipstick.papers.audit import CLAIM, SCORES, SUBJECTS
from dipstick.render import page, plots
from dipstick.render.canvas import canvas, svg
from dipstick.render.numbers import number
from dipstick.render.style import series

SEARCH_SHARE = 0.3
"""Of the trials, those that choose the event. The bound uses only the others."""


@dataclass(frozen=True)
class Evidence:
    epsilon: float
    score: int
    """Which score the event is about."""
    hits: int
    false_hits: int
    trials: int


def epsilon_bound(hits: ArrayLike, false_hits: ArrayLike, trials: int, delta: float) -> np.ndarray:
    """ln((lowest hit rate − δ) / highest false-hit rate) at 95%, or 0 if that is less."""
    lowest, _ = binomial(100 * np.asarray(hits) / trials, trials)
    _, highest = binomial(100 * np.asarray(false_hits) / trials, trials)
    return np.log(np.maximum((lowest - 100 * delta) / highest, 1))


def audit(first: np.ndarray, second: np.ndarray, delta: float) -> Evidence:
    """The 95% bound from the two tables' (trials, scores) arrays.

    The event is one score above or below a threshold, whichever looks best in the search trials.
    """
    search = round(SEARCH_SHARE * len(first))
    best = -np.inf
    for score, sign, pair in product(
        range(first.shape[1]), (1, -1), [(first, second), (second, first)]
    ):
        likely, unlikely = (sign * scores[:, score] for scores in pair)
        seen = np.unique([likely[:search], unlikely[:search]])
        # Midway between values, a threshold has the most room for the trials still to come.
        thresholds = (seen + np.append(seen[1:], seen[-1])) / 2
        hits, false_hits = (
            search - np.searchsorted(np.sort(values[:search]), thresholds, side="right")
            for values in (likely, unlikely)
        )
        bounds = epsilon_bound(hits, false_hits, search, delta)
        if bounds.max() > best:
            best, threshold, chosen = bounds.max(), thresholds[bounds.argmax()], score
            counts = [int(np.sum(values[search:] > threshold)) for values in (likely, unlikely)]
    (hit_count, false_count), trials = counts, len(first) - search
    epsilon = float(epsilon_bound(hit_count, false_count, trials, delta))
    return Evidence(epsilon, chosen, hit_count, false_count, trials)


def tabulate(scores: Mapping[str, np.ndarray]) -> pd.DataFrame:
    evidence = {name: audit(a, b, CLAIM.delta) for name, (a, b) in scores.items()}
    return pd.DataFrame(
        {
            "subject": name,
            "private": SUBJECTS[name].private,
            "claimed_epsilon": CLAIM.epsilon,
            "claimed_delta": CLAIM.delta,
            "epsilon_lower_bound": found.epsilon,
            "refuted": found.epsilon > CLAIM.epsilon,
            "score": SCORES[found.score],
            "hits": found.hits,
            "false_hits": found.false_hits,
            "trials": found.trials,
        }
        for name, found in evidence.items()
    )


def render(table: pd.DataFrame) -> str:
    said = page.macros("papers/audit/audit.html", set_up=set_up, search=SEARCH_SHARE, number=number)
    with canvas("How much privacy loss the audit demonstrates", said.remark, 2.8) as figure:
        ax = figure.subplots()
        for position, (refuted, label) in enumerate([(False, "Passes"), (True, "Refuted")]):
            bounds = table.epsilon_lower_bound[table.refuted == refuted]
            plots.intervals(ax, series(position), label, bounds.index, bounds, 0 * bounds, bounds)
        plots.reference(ax, CLAIM.epsilon, "Claimed ε", vertical=True)
        plots.category_axis(ax, [SUBJECTS[name].label for name in table.subject])
        ax.set_xlabel("Lower bound on ε")
    return page.page("Do the guarantees survive an attack?", said.findings(table, svg(figure)))

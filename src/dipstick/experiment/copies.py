"""The first two steps: draw originals, and synthesize their copies.

Imports NumPy and the method's engine alone, so the same code runs in every synthesizer's env.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from dipstick.experiment.scenario import Scenario
from dipstick.privacy.noise import Noise
from dipstick.seeds import stream
from dipstick.synthesizers.protocol import Domain, Failure, Plan, Skip, Synthesizer, Weighted

WEIGHTED = -1
"""Stands for the weighted table among an original's copies."""
Streams = Callable[..., np.random.Generator]
"""The generator for (an original's position, a copy, *a purpose)."""


class Gap(NamedTuple):
    """Why a copy was not made."""

    status: str  # "skipped" or "failed"
    reason: str


Outcome = np.ndarray | Weighted | Gap


class Place(NamedTuple):
    """Positions among the plans, the originals and an original's copies."""

    plan: int
    original: int
    copy: int


def draw_original(
    scenario: Scenario, rows: int, seed: int, replication: int, *name: str
) -> np.ndarray:
    """A replication's original, which every method shares. A `name` sets scenarios apart."""
    return scenario.population.draw(rows, stream(seed, *name, "original", replication))


def synthesize(
    method: Synthesizer,
    domain: Domain,
    originals: Sequence[np.ndarray],
    plans: Sequence[Plan | Skip],
    m: int,
    streams: Streams,
    weighted: bool = False,
    alone: bool = False,
) -> Iterator[tuple[Place, Outcome]]:
    """Each of m copies of each original under each plan, or why there is none, in any order.

    If the method is joint, or its plans are for one copy, one fit makes all m. A method that
    weighs can give its `weighted` table too, or `alone`.
    """
    copies = range(WEIGHTED if weighted else 0, m)
    if any(column.identifies for column in domain) and not method.protects_people:
        plans = [Skip(f'{method.label} cannot protect the schema\'s "person"')] * len(plans)
    taken = [
        r for r, table in enumerate(originals) if method.takes_missing or not np.isnan(table).any()
    ]
    for (e, plan), r in product(enumerate(plans), range(len(originals))):
        if isinstance(plan, Skip) or r not in taken:
            reason = plan.reason if isinstance(plan, Skip) else "it cannot take missing values"
            yield from ((Place(e, r, copy), Gap("skipped", reason)) for copy in copies)
    feasible = [plan for plan in plans if isinstance(plan, Plan)]
    if not (feasible and taken):
        return

    one_fit = method.joint or feasible[0].copies == 1
    fits = list(product(taken, range(1 if one_fit else m)))
    # A run that serves every ε must not depend on which of them were asked for.
    budget = "all" if method.backend.snapshots else feasible[0].total.epsilon
    noise = [Noise(streams(r, copy, "fit", budget)) for r, copy in fits]
    tables = [originals[r] for r, _ in fits]
    for position, plan, model in method.fit(tables, domain, feasible, noise):
        r, fitted = fits[position]
        for copy in copies if one_fit else [fitted]:
            place = Place(plans.index(plan), r, copy)
            if isinstance(model, Failure):
                yield place, Gap("skipped" if model.skipped else "failed", model.reason)
            elif copy == WEIGHTED:
                yield place, model.weighted  # type: ignore[attr-defined]
            elif weighted and alone:
                yield place, Gap("skipped", "only the weighted table is scored")
            else:
                rng = streams(r, copy, "sample", plan.total.epsilon)
                yield place, model.sample(len(originals[r]), rng)

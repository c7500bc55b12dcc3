"""How a method that measures through a `PrivateTable` is fitted in a study.

Its engine has `models(method, table, domain, copies, rng)`, which a release calls too. That yields
a model for each copy, or one for all of them if the method is joint. `rng` is for steps that the
guarantee does not rest on.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from dipstick.privacy.noise import Noise
from dipstick.privacy.table import PrivateTable
from dipstick.synthesizers.protocol import Domain, Fits, Plan, Sampler, Synthesizer


@dataclass
class _Turns:
    """A study gives each copy its own noise, though the copies share one table and its budget."""

    current: Noise

    def __getattr__(self, name: str) -> object:
        return getattr(self.current, name)


def fit(
    models: Callable[..., Iterator[Sampler]],
    method: Synthesizer,
    tables: Sequence[np.ndarray],
    domain: Domain,
    plans: Sequence[Plan],
    noise: Sequence[Noise],
) -> Fits:
    schema = getattr(method, "schema", None)
    person = schema and schema.unit
    for plan in plans:
        waiting: Iterator[Sampler] = iter(())
        turns, last = _Turns(noise[0]), None
        for position, rows in enumerate(tables):
            turns.current = noise[position]
            if rows is not last or (model := next(waiting, None)) is None:
                table = PrivateTable(rows, plan.total, cast(Noise, turns), person=person)
                waiting, last = models(method, table, domain, plan.copies, turns.rng), rows
                model = next(waiting)
            yield position, plan, model

"""The engine of `tailored`: one set of measurements, and all of a plan's copies from it."""

from collections.abc import Sequence

import numpy as np

from dipstick.privacy.ledger import Ledger
from dipstick.privacy.noise import Noise
from dipstick.synthesizers.protocol import Domain, Fits, Plan
from dipstick.synthesizers.tailored import Tailored
from dipstick.synthesizers.tailored.copying import Copies
from dipstick.synthesizers.tailored.measuring import measure


def fit(
    method: Tailored,
    tables: Sequence[np.ndarray],
    domain: Domain,
    plans: Sequence[Plan],
    noise: Sequence[Noise],
) -> Fits:
    if method.schema is None:
        raise RuntimeError("tailored must be told the schema before it is fitted.")
    for position, (table, source) in enumerate(zip(tables, noise, strict=True)):
        for plan in plans:
            ledger = Ledger(plan.total, source.gaussian)
            measured = measure(table, method.schema, method.analyses, ledger, source.rng)
            yield position, plan, Copies(measured, plan.copies)

"""Other people's synthesizers, as they ran or made fast. They serve the study alone."""

from collections.abc import Callable
from typing import Any

from dipstick.synthesizers.protocol import Domain, Failure, Fits, Sampler


def each_table(fit_one: Callable[..., Sampler | Failure]) -> Callable[..., Fits]:
    """An engine's `fit`, from a function of (method, table, domain, a copy's budget, noise)."""

    def fit(method: Any, tables: Any, domain: Domain, plans: Any, noise: Any) -> Fits:
        (plan,) = plans
        for position, table in enumerate(tables):
            yield position, plan, fit_one(method, table, domain, plan.share, noise[position])

    return fit

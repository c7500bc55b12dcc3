"""Whether two engines give the same distribution of q and u, judged against declared margins.

An interval inside its margins is two one-sided tests passed at 5% (Schuirmann, 1987). Values are
first winsorised, because a GAN's slopes may have no mean or variance at all.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from dipstick.runs.config import Equivalence
from dipstick.seeds import stream

RESAMPLES = 2000
WINSOR = (0.05, 0.95)
LIMITS = (0.05, 0.95)


def _contrasts(reference: np.ndarray, candidate: np.ndarray) -> dict[str, np.ndarray]:
    """Along the last axis: the difference of means in pooled SDs, and the ratio of SDs."""
    cuts = np.quantile(np.concatenate([reference, candidate], -1), WINSOR, axis=-1, keepdims=True)
    reference, candidate = reference.clip(*cuts), candidate.clip(*cuts)
    old, new = reference.var(axis=-1, ddof=1), candidate.var(axis=-1, ddof=1)
    shift = candidate.mean(axis=-1) - reference.mean(axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return {"mean": shift / np.sqrt((old + new) / 2), "spread": np.sqrt(new / old)}


def compare(
    reference: np.ndarray, candidate: np.ndarray, margins: Equivalence, rng: np.random.Generator
) -> Iterator[dict[str, float | str]]:
    """For the mean and the spread: the contrast, its 90% bootstrap interval and a verdict."""
    allowed = {
        "mean": (-margins.mean_margin, margins.mean_margin),
        "spread": (1 / margins.spread_margin, margins.spread_margin),
    }
    observed = resampled = {statistic: np.array(np.nan) for statistic in allowed}
    if min(len(reference), len(candidate)) > 1:
        observed = _contrasts(reference, candidate)
        resampled = _contrasts(
            *(rng.choice(x, (RESAMPLES, len(x))) for x in (reference, candidate))
        )
    for statistic, (least, most) in allowed.items():
        lower, upper = np.quantile(resampled[statistic], LIMITS, method="nearest")
        inside, outside = least < lower and upper < most, upper < least or most < lower
        yield {
            "statistic": statistic,
            "value": float(observed[statistic]),
            "lower": lower,
            "upper": upper,
            "margin_lower": least,
            "margin_upper": most,
            "verdict": "equivalent" if inside else "different" if outside else "inconclusive",
        }


def _quantities(copies: pd.DataFrame) -> dict[str, np.ndarray]:
    fitted = copies[copies.status == "ok"]
    # A constant column gives u = 0, which winsorising needs as a very small number.
    return {"q": fitted.q.to_numpy(), "log_u": np.log(fitted.u.to_numpy().clip(1e-30))}


def compare_engines(copies: pd.DataFrame, margins: Equivalence, seed: int) -> pd.DataFrame:
    """The fast and the wrong engine against the library, for every synthesizer and estimand."""
    keys = ["synthesizer", "simulation", "epsilon", "estimand"]
    rows = []
    for key, cell in copies.groupby(keys, sort=False):
        library = cell[cell.variant == "equivalence_library"]
        for role in ("fast", "wrong"):
            candidate = cell[cell.variant == f"equivalence_{role}"]
            for quantity, values in _quantities(candidate).items():
                reference = _quantities(library)[quantity]
                labels = dict(zip(keys, key, strict=True), candidate=role, quantity=quantity)
                counts = {
                    "library_copies": len(reference),
                    "candidate_copies": len(values),
                    "failed_copies": len(library) + len(candidate) - len(reference) - len(values),
                }
                rng = stream(seed, "equivalence", *key, role, quantity)
                rows += [labels | row | counts for row in compare(reference, values, margins, rng)]
    return pd.DataFrame(rows)

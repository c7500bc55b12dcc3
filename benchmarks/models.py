"""Time `dipstick.pool` against a plain loop, for each family: python models.py OUT.csv

Both start from DataFrames and a formula. Times are the processor's, and the two must agree.
"""

import csv
import sys
import time
from collections.abc import Callable
from math import log
from pathlib import Path
from typing import Any

import lifelines
import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from statsmodels.miscmodels.ordinal_model import OrderedModel

import dipstick

ROWS, COPIES, MANY_ROWS = 100_000, 5, 1_000_000
TERMS = "x1 + x2 + x3 + x4 + x5 + x6 + g"  # ten, with the intercept and g's three
QUIET = {"disp": False, "maxiter": 200}

# Each family's outcome, and its coefficients from a formula and a copy.
LOOPS: dict[str, tuple[str, Callable[[str, pd.DataFrame], Any]]] = {
    "gaussian": ("y", lambda f, d: smf.ols(f, d).fit().params),
    "binomial": ("ill", lambda f, d: smf.logit(f, d).fit(**QUIET).params),
    "poisson": ("calls", lambda f, d: smf.poisson(f, d).fit(**QUIET).params),
    "negative_binomial": ("visits", lambda f, d: smf.negativebinomial(f, d).fit(**QUIET).params),
    "quantile": ("y", lambda f, d: smf.quantreg(f, d).fit().params),
    "multinomial": ("grade", lambda f, d: smf.mnlogit(f, d).fit(**QUIET).params[0]),
    "ordinal": (
        "grade",
        lambda f, d: (
            OrderedModel.from_formula(f, d, distr="logit").fit(method="bfgs", **QUIET).params
        ),
    ),
    "cox": (
        "Surv(time, died)",
        lambda f, d: lifelines.CoxPHFitter().fit(d, "time", "died", formula=TERMS).params_,
    ),
}


def table(rows: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    x, g = rng.normal(size=(6, rows)), rng.integers(4, size=rows)
    linear = 0.2 * (x.sum(axis=0) + g)
    end, lost = rng.exponential(np.exp(-linear)), rng.exponential(2, rows)
    outcomes = {
        "y": linear + rng.normal(size=rows),
        "ill": (linear + rng.logistic(size=rows) > 0).astype(int),
        "calls": rng.poisson(np.exp(linear)),
        "visits": rng.poisson(np.exp(linear) * rng.gamma(2, 0.5, rows)),
        "grade": np.digitize(linear + rng.logistic(size=rows), [-1, 0.3, 1.5]),
        "time": np.minimum(end, lost),
        "died": (end < lost).astype(int),
    }
    predictors = {f"x{j + 1}": x[j] for j in range(6)} | {"g": np.array(list("abcd"))[g]}
    return pd.DataFrame(outcomes | predictors)


def pooled(copies: list[pd.DataFrame], family: str) -> tuple[float, float]:
    """The seconds, and the first coefficient of x1."""
    start = time.process_time()
    rows = dipstick.pool(copies, f"{LOOPS[family][0]} ~ {TERMS}", family).table
    return time.process_time() - start, rows.estimate[rows.term.str.endswith("x1")].iloc[0]


def looped(copies: list[pd.DataFrame], family: str) -> tuple[float, float]:
    (outcome, fit), start = LOOPS[family], time.process_time()
    slopes = [fit(f"{outcome} ~ {TERMS}", copy)["x1"] for copy in copies]
    return time.process_time() - start, float(np.mean(slopes))


def main(out: Path) -> None:
    copies = [table(ROWS, seed) for seed in range(COPIES)]
    small = [copy.head(1000) for copy in copies[:2]]
    rows: list[tuple[str, float, float | None]] = []
    for family in LOOPS:
        pooled(small, family), looped(small, family)  # so that imports are not timed
        (ours, slope), (theirs, expected) = pooled(copies, family), looped(copies, family)
        if abs(slope / expected - 1) > 1e-3:
            sys.exit(f"The {family} estimates differ: {slope} and {expected}.")
        rows += [(f"{family}, plain loop", theirs, None), (f"{family}, dipstick", ours, theirs / 2)]
    few, _ = pooled(copies, "cox")
    many, _ = pooled([table(MANY_ROWS, seed) for seed in range(COPIES)], "cox")
    growth = MANY_ROWS * log(MANY_ROWS) / (ROWS * log(ROWS))
    # Twice what n log n gives, because the larger table does not fit in the processor's cache.
    rows.append(("cox, dipstick, a million rows", many, 2 * growth * few))
    out.parent.mkdir(parents=True, exist_ok=True)
    with out.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["benchmark", "value", "unit", "target", "met"])
        for name, value, target in rows:
            verdict = [f"{target:.3g}", value <= target] if target else ["", ""]
            writer.writerow([name, f"{value:.3g}", "CPU s", *verdict])


if __name__ == "__main__":
    main(Path(sys.argv[1]))

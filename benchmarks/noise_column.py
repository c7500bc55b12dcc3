"""How often the tests across groups reject a true null: python noise_column.py OUT.csv [RELEASES]

Each release is of a new table of 1,000 rows, whose three arms are pure noise.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy import stats

import dipstick

ROWS, EPSILON = 1000, 2
FIELDS = [
    {"name": "arm", "type": "string", "constraints": {"required": True, "enum": list("abc")}},
    {"name": "stage", "type": "string", "constraints": {"required": True, "enum": list("xyz")}},
    {"name": "score", "type": "number", "constraints": {"minimum": -4, "maximum": 6}},
]


def p_values(seed: int) -> dict[tuple[str, str], float]:
    rng = np.random.default_rng(seed)
    stage = rng.choice(3, ROWS, p=[0.55, 0.3, 0.15])
    score = np.where(rng.random(ROWS) < 0.2, np.nan, rng.normal(stage).clip(-4, 6))
    table = pd.DataFrame({"stage": np.array(list("xyz"))[stage], "score": score})
    table["arm"] = rng.choice(list("abc"), ROWS)
    made = dipstick.release(table, {"fields": FIELDS}, epsilon=EPSILON, delta=1e-6, seed=seed)
    found = {}
    for source, rule in ("weighted table", None), ("copies", "tp"):
        tests = dipstick.describe(made, "arm", rule=rule).tests
        tests["two-way table"] = dipstick.pool_crosstab(made, "stage", "arm", rule=rule).test()
        found |= {(source, name): test.p_value for name, test in tests.items()}
    counts = pd.crosstab(made.copies[0]["stage"], made.copies[0]["arm"])
    return found | {("one copy", "Pearson's test"): stats.chi2_contingency(counts).pvalue}


def main(out: str, releases: int = 500) -> None:
    warnings.simplefilter("ignore", UserWarning)
    found = pd.DataFrame([p_values(seed) for seed in range(int(releases))])
    found.columns = pd.MultiIndex.from_tuples(found.columns)
    rate = (found < 0.05).sum() / found.count()
    summary = {
        "releases": len(found),
        "without_test": found.isna().sum(),
        "rejected": rate,
        "error": np.sqrt(rate * (1 - rate) / found.count()),
    }
    pd.DataFrame(summary).round(4).to_csv(out, index_label=["source", "test"])


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))

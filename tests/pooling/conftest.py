import numpy as np
import pandas as pd
import pytest

import dipstick

LEVELS = ["-", "trace", "+", "++", "NA"]


@pytest.fixture(scope="package")
def made():
    """A release whose names and levels a spreadsheet would take for formulas."""
    rng = np.random.default_rng(0)
    code, days = rng.integers(5, size=1500), rng.integers(1000, size=1500)
    table = pd.DataFrame(
        {
            "protein": np.array(LEVELS)[code],
            "=y": (code + days / 500 + rng.normal(size=1500)).clip(-3, 9),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
            "ill": rng.random(1500) < 0.4,
        }
    )
    fields = [
        ("protein", "string", {"enum": LEVELS}),
        ("=y", "number", {"minimum": -3, "maximum": 9}),
        ("day", "date", {"minimum": "2020-01-01", "maximum": "2022-12-31"}),
        ("ill", "boolean", {}),
    ]
    schema = {
        "fields": [
            {"name": name, "type": kind, "constraints": {"required": True, **constraints}}
            for name, kind, constraints in fields
        ]
    }
    return dipstick.release(
        table,
        schema,
        epsilon=500,
        delta=1e-6,
        copies=3,
        method="moments",
        analyses="`=y` ~ protein + day",
        seed=1,
    )


@pytest.fixture
def folder(made, tmp_path):
    made.write(tmp_path / "release")
    return tmp_path / "release"

import copy
from pathlib import Path
from types import SimpleNamespace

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


@pytest.fixture(scope="package")
def from_r():
    return Path(__file__).with_name("from_r")


@pytest.fixture(scope="package")
def rows(from_r):
    levels = {"g": ["a", "b", "c"], "health": ["poor", "fair", "good"]}
    table = pd.read_csv(from_r / "copies.csv").drop(columns="copy")
    return table.astype({name: pd.CategoricalDtype(order) for name, order in levels.items()})


@pytest.fixture(scope="package")
def weighted_release(rows):
    """Makes the weighted table of from_r/replicates.R. A real release lends its manifest."""
    bounds = {"type": "number", "constraints": {"minimum": -200, "maximum": 200}}
    fields = [{"name": name, **bounds} for name in rows.select_dtypes("number")]
    for name, column in rows.select_dtypes("category").items():
        levels = list(column.cat.categories)
        fields.append({"name": name, "type": "string", "constraints": {"enum": levels}})
    options = {"epsilon": 50, "delta": 1e-6, "copies": 2, "method": "marginals", "seed": 1}
    plain = dipstick.release(rows, {"fields": fields}, **options)
    number, copies = np.arange(1, len(rows) + 1), [rows[:240], rows[240:]]

    def make(rows=rows, weights=0.2 + number % 7 / 10, **maybe_empty):
        changes = 0.004 * np.sin(np.outer(number**2, range(1, 81)))
        table = pd.DataFrame(weights[:, None] * (1 + changes), columns=range(1, 81))
        table = pd.concat([rows.assign(dp_weight=weights), table.add_prefix("dp_rep")], axis=1)
        manifest = copy.deepcopy(plain.manifest)
        manifest["resources"].append(manifest["resources"][0] | {"path": "weighted.csv"})
        manifest["dipstick"]["replicates"] = {"count": 80, "scale": 5000}
        manifest["dipstick"]["maybe_empty"] = maybe_empty
        return SimpleNamespace(copies=copies, manifest=manifest, weighted=table)

    return make

"""Time Table 1 and survival curves against reading the files: python first_table.py OUT.csv

Figures are the least processor seconds of three runs, and each analysis includes its own reading.
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import dipstick
from dipstick.pooling.inputs import open_copies

ROWS, COPIES = 100_000, 5


def write(folder: Path) -> None:
    """Twenty columns and the arm. Every other number has gaps."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(ROWS, 12)).clip(-5, 5)).add_prefix("x")
    table.iloc[:, ::2] = table.iloc[:, ::2].mask(rng.random((ROWS, 6)) < 0.1)
    table["time"], table["died"] = rng.exponential(size=ROWS).clip(0, 5), rng.integers(2, size=ROWS)
    bounds = dict.fromkeys(table, ("number", -5, 5))
    bounds |= {"time": ("number", 0, 5), "died": ("integer", 0, 1)}
    fields = [
        {"name": name, "type": kind, "constraints": {"minimum": low, "maximum": high}}
        for name, (kind, low, high) in bounds.items()
    ]
    for name in [*"abcdef", "arm"]:
        table[name] = rng.choice(list("pqr"), ROWS)
        fields.append({"name": name, "type": "string", "constraints": {"enum": list("pqr")}})
    made = dipstick.release(table, {"fields": fields}, epsilon=2, delta=1e-6, copies=COPIES, seed=0)
    made.write(folder)


def seconds(work, *arguments, **options) -> float:
    def once() -> float:
        start = time.process_time()
        work(*arguments, **options)
        return time.process_time() - start

    return min(once() for _ in range(3))


def read(folder: Path, rule: str | None) -> None:
    """As dipstick reads them, with its checks and the release's types."""
    source = open_copies(folder, None)
    if rule:
        for load in source.copies(source.columns(), (), ()).values():
            load()
    else:
        source.weighted(source.columns())


def timings(folder: Path) -> pd.DataFrame:
    found = {}
    for name, files, rule in ("weighted table", "weighted.csv", None), ("copies", "copy*", "tp"):
        found[name] = {
            "pandas.read_csv": sum(seconds(pd.read_csv, path) for path in folder.glob(files)),
            "dipstick's reader": seconds(read, folder, rule),
            "describe": seconds(dipstick.describe, folder, "arm", rule=rule),
            "survival": seconds(
                dipstick.pool_survival, folder, "Surv(time, died) ~ arm", rule=rule
            ),
        }
    return pd.DataFrame(found).round(2)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    with tempfile.TemporaryDirectory() as scratch:
        write(release := Path(scratch) / "release")
        timings(release).to_csv(sys.argv[1], index_label="work")

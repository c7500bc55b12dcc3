"""Time `dipstick pool` against a plain pandas and statsmodels loop: python pool.py OUT.csv

Each figure is that of a whole process, from its start, on one thread.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

ROWS, COPIES = 1_000_000, 5
FORMULA = "y ~ x1 + x2 + x3 + x4 + x5 + x6 + g"  # ten terms, with the intercept and g's three
DIPSTICK = [sys.executable, "-m", "dipstick"]

# In a process of its own, because a child's peak memory starts from its parent's.
WRITE = f"""
import sys, numpy as np, pyarrow as pa, pyarrow.csv
for seed, path in enumerate(sys.argv[1:]):
    rng = np.random.default_rng(seed)
    x, g = rng.normal(size=(6, {ROWS})).round(4), rng.integers(4, size={ROWS})
    y = (x.sum(axis=0) + g + rng.normal(size={ROWS})).round(4)
    columns = {{"y": y, "g": pa.array(list("abcd")).take(g)}}
    pa.csv.write_csv(pa.table(columns | {{f"x{{j + 1}}": x[j] for j in range(6)}}), path)
"""
# The largest weighted table that a release has: 80,000 rows, here of 19 columns and 81 weights.
RELEASE = """
import sys, numpy as np, pandas as pd, dipstick
rng = np.random.default_rng(0)
table = pd.DataFrame(rng.normal(size=(50_000, 17)).clip(-5, 5)).add_prefix("x")
table["g"], table["y"] = rng.choice(list("abcd"), len(table)), (table.x1 + table.x2) / 2
number = {"type": "number", "constraints": {"required": True, "minimum": -5, "maximum": 5}}
text = {"type": "string", "constraints": {"required": True, "enum": list("abcd")}}
schema = {"fields": [{"name": name, **(text if name == "g" else number)} for name in table]}
dipstick.release(table, schema, epsilon=2, delta=1e-6, copies=2, seed=0).write(sys.argv[1])
"""
REFITS = f"""
import json, sys, numpy as np, pandas as pd, formulaic, statsmodels.api as sm
table = pd.read_csv(sys.argv[1] + "/weighted.csv")
scale = json.load(open(sys.argv[1] + "/datapackage.json"))["dipstick"]["replicates"]["scale"]
y, x = formulaic.model_matrix({FORMULA!r}, table)
q = np.array([sm.WLS(y, x, table[name]).fit().params for name in table.filter(regex="^dp_")])
print(*np.sqrt(scale * np.sum((q[1:] - q[0]) ** 2, axis=0)), sep="\\n")
"""
LOOP = f"""
import sys, numpy as np, pandas as pd, statsmodels.formula.api as smf
q, u = [], []
for path in sys.argv[1:]:
    fit = smf.ols({FORMULA!r}, pd.read_csv(path)).fit()
    q.append(fit.params), u.append(fit.bse**2)
    del fit
print(*np.sqrt(np.mean(u, axis=0) + np.var(q, axis=0, ddof=1) / len(q)), sep="\\n")
"""


def run(*command: str) -> tuple[float, float, float, str]:
    """Seconds on the clock, seconds of CPU, peak megabytes, and what was printed."""
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    start = time.perf_counter()
    with subprocess.Popen(command, env=os.environ | threads, stdout=subprocess.PIPE) as process:
        assert process.stdout
        printed = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[:4]} failed.")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes, printed


def compare(table: str, lines: str, tolerance: float) -> None:
    errors = sorted(float(row["std_error"]) for row in csv.DictReader(table.splitlines()))
    for mine, theirs in zip(errors, sorted(map(float, lines.split())), strict=True):
        if abs(mine / theirs - 1) > tolerance:
            sys.exit(f"The standard errors differ: {mine} and {theirs}.")


def main(out: Path) -> None:
    helps = [run(*DIPSTICK, "--help") for _ in range(7)]
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/copy_{i}.csv" for i in range(2 * COPIES)]
        run(sys.executable, "-c", WRITE, *paths)
        pool = [*DIPSTICK, "pool", "--formula", FORMULA, "--format", "csv"]
        ours, twice = run(*pool, *paths[:COPIES]), run(*pool, *paths)
        plain = run(sys.executable, "-c", LOOP, *paths[:COPIES])
        run(sys.executable, "-c", RELEASE, f"{folder}/release")
        weighted = run(*pool, f"{folder}/release")
        refits = run(sys.executable, "-c", REFITS, f"{folder}/release")
    compare(ours[3], plain[3], 1e-8)
    compare(weighted[3], refits[3], 1e-2)  # to first order, against refitting
    rows = [
        ("dipstick --help", median(times[0] for times in helps), "s", 0.3),
        ("dipstick --help, processor time", median(times[1] for times in helps), "CPU s", None),
        ("pandas and statsmodels, 5 copies of a million rows", plain[1], "CPU s", None),
        ("dipstick pool, 5 copies of a million rows", ours[1], "CPU s", plain[1]),
        ("pandas and statsmodels, peak memory for 5 copies", plain[2], "MB", None),
        ("dipstick pool, peak memory for 5 copies", ours[2], "MB", None),
        ("dipstick pool, peak memory for 10 copies", twice[2], "MB", 1.1 * ours[2]),
        ("pandas and statsmodels, a weighted table of 80,000 rows", refits[1], "CPU s", None),
        ("dipstick pool, a weighted table of 80,000 rows", weighted[1], "CPU s", refits[1]),
    ]
    out.parent.mkdir(parents=True, exist_ok=True)
    with out.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["benchmark", "value", "unit", "target", "met"])
        for name, value, unit, target in rows:
            verdict = [f"{target:.3g}", value <= target] if target else ["", ""]
            writer.writerow([name, f"{value:.3g}", unit, *verdict])


if __name__ == "__main__":
    main(Path(sys.argv[1]))

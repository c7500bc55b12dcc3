"""Time releases and a rehearsal on one thread: python release.py OUT.csv

Releases are unseeded, so their noise comes from OpenDP. A command's figure is that of its whole
process. A call's figure is the median of five, and leaves out the imports.
"""

import json
import sys
import tempfile
from pathlib import Path

from pool import DIPSTICK, run

from dipstick.files import write_text

ANALYSES = ["x0 ~ x1 + x2 + x3 + g0 + g1", "g1 ~ x0 + x1 + g0"]

# In a process of its own, because a child's peak memory starts from its parent's.
WRITE = """
import json, sys, numpy as np, pyarrow as pa, pyarrow.csv
stem, rows, numbers, factors, absent = json.loads(sys.argv[1])
rng = np.random.default_rng(0)
common, columns, fields = rng.normal(size=rows), {}, []
for j in range(numbers + factors):
    z, mask = common + rng.normal(size=rows), rng.random(rows) < absent
    if j < numbers:  # every other one is skewed
        name, values = f"x{j}", np.exp(z / 2) if j % 2 else z
        columns[name] = pa.array(values.round(4), mask=mask)
        field = {"type": "number", "constraints": {"minimum": -9, "maximum": 9 + 41 * (j % 2)}}
    else:
        name, cuts = f"g{j - numbers}", [0] if (j - numbers) % 2 else [-1, 0, 1]
        levels = list("abcd")[: len(cuts) + 1]
        columns[name] = pa.array(levels).take(pa.array(np.digitize(z, cuts), mask=mask))
        field = {"constraints": {"enum": levels}}
    fields.append({"name": name, **field})
pa.csv.write_csv(pa.table(columns), stem + ".csv")
json.dump({"fields": fields}, open(stem + ".json", "w"))
"""
LEVELS = """
import json, sys, numpy as np, pandas as pd
stem, rng, names = sys.argv[1], np.random.default_rng(0), [f"k{k}" for k in range(500)]
sizes = 1 / np.arange(1, 501)
level, x = rng.choice(500, 10_000, p=sizes / sizes.sum()), rng.normal(size=10_000)
y = x + rng.normal(size=500)[level] + rng.normal(size=10_000)
table = pd.DataFrame({"y": y, "x": x, "g": np.take(names, level)})
table.round(3).to_csv(stem + ".csv", index=False)
number = {"type": "number", "constraints": {"minimum": -20, "maximum": 20}}
factor = {"name": "g", "constraints": {"enum": names}}
fields = [{"name": "y", **number}, {"name": "x", **number}, factor]
json.dump({"fields": fields}, open(stem + ".json", "w"))
"""
CALL = f"""
import statistics, sys, time, pandas as pd, dipstick
table, seconds = pd.read_csv(sys.argv[1]), []
for _ in range(6):
    start = time.process_time()
    dipstick.release(table, sys.argv[2], epsilon=2, delta=1e-7, analyses={ANALYSES})
    seconds.append(time.process_time() - start)
print(statistics.median(seconds[1:]))
"""


def write_table(stem: Path, rows: int, numbers: int, factors: int, absent: float = 0) -> list[str]:
    """The paths of a table and its schema. `absent` is the share of each column that is missing."""
    run(sys.executable, "-c", WRITE, json.dumps([str(stem), rows, numbers, factors, absent]))
    return [f"{stem}.csv", f"{stem}.json"]


def command(name: str, table: list[str], *flags: str) -> tuple[float, float]:
    """Seconds of CPU, and peak megabytes."""
    out = table[0] + (".html" if name == "check" else ".release")
    settings = ["--schema", table[1], "--epsilon", "2", "--delta", "1e-7", "--copies", "5"]
    return run(*DIPSTICK, name, table[0], *settings, *flags, "--out", out)[1:3]


def main(out: Path) -> None:
    declared = [word for formula in ANALYSES for word in ("--analysis", formula)]
    moments = [*declared[:2], "--method", "moments"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small = float(run(sys.executable, "-c", CALL, *write_table(folder / "a", 10_000, 8, 4))[3])
        long = command("release", write_table(folder / "b", 1_000_000, 8, 4), *declared)
        wide = command("release", write_table(folder / "c", 10_000, 40, 20, 0.1), *declared)
        run(sys.executable, "-c", LEVELS, str(folder / "f"))
        levels = command("release", [f"{folder}/f.csv", f"{folder}/f.json"], "--analysis=y ~ x + g")
        plain = command("release", write_table(folder / "d", 1_000_000, 4, 2), *moments)
        check = command("check", write_table(folder / "e", 10_000, 4, 2), *moments)
        usual = command("check", write_table(folder / "g", 3000, 4, 3), *declared)
    results = [
        ("release call; tailored; 10000 rows and 12 columns", small, "CPU s", 3),
        ("release command; tailored; a million rows and 12 columns", long[0], "CPU s", 45),
        ("the same; peak memory", long[1], "MB", 2000),
        ("release command; tailored; 10000 rows and 60 columns with gaps", wide[0], "CPU s", 30),
        ("release command; tailored; 10000 rows and 500 declared levels", levels[0], "CPU s", 15),
        ("release command; moments; a million rows and 6 columns", plain[0], "CPU s", 20),
        ("check command; moments; 200 rehearsals of 10000 rows", check[0], "CPU s", 30),
        ("check command; tailored; 200 rehearsals of 3000 rows", usual[0], "CPU s", 60),
    ]
    lines = [f"{what},{x:.2f},{unit},{most},{x <= most}" for what, x, unit, most in results]
    write_text(out, "\n".join(["benchmark,value,unit,target,met", *lines, ""]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

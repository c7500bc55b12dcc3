"""dpmm as it comes and with our stand-ins, on one table with the same noise. Run in the env dpmm.

Usage: peers_dpmm.py CPS_TABLE OUTPUT
"""

import json
import sys
import time
from functools import partial
from pathlib import Path

import pandas as pd

from dipstick.replicas.peers import mechanisms

WORKFLOW = Path(__file__).parents[1] / "workflow"
ROWS, EPSILON = 10_000, 0.8413  # one of five copies that share a total of 2
DECLARED = [{"formula": "log(wage) ~ education + experience + ethnicity"}]
PEERS = {
    "aim": partial(mechanisms.aim, analyses=DECLARED),
    "mst_dpmm": mechanisms.mst,
    "privbayes": mechanisms.privbayes,
}

table = pd.read_csv(sys.argv[1]).sample(ROWS, replace=True, random_state=0)
schema = json.loads((WORKFLOW / "tables/cps.schema.json").read_bytes())
results = []
for name, function in PEERS.items():
    make = partial(function, table, schema, epsilon=EPSILON, delta=1e-6, rows=ROWS, skewed=["wage"])
    make(seed=0)  # loads the compiled code
    copies, seconds = [], []
    for fast in (False, True):
        start = time.process_time()
        copies.append(make(seed=1, fast=fast))
        seconds.append(time.process_time() - start)
    differing = int((copies[0] != copies[1]).any(axis=1).sum())
    results.append((name, *seconds, seconds[0] / seconds[1], differing))
    print(*results[-1], flush=True)
columns = ["synthesizer", "library_seconds", "seconds", "speedup", "rows_that_differ"]
pd.DataFrame(results, columns=columns).round(3).to_csv(sys.argv[2], index=False)

"""Made-up runs: normal copies with a known bias and a known share of missed variance."""

import json
import math

import numpy as np
import pandas as pd
import pytest

from dipstick.papers.nombo_charest.populations import POPULATIONS
from dipstick.papers.nombo_charest.report.results import CELL, Results
from dipstick.runs.summary import summarise_replications


def made_up_cell(
    synthesizer,
    epsilon,
    replications,
    simulation="normal",
    *,
    variant="default",
    m=5,
    bias=0.0,
    hidden=0.0,
    noise=0.01,
    tails=math.inf,
    status="ok",
    reason="",
):
    """`hidden` is an error that all copies share; with none and no bias, Tₚ is exactly right."""
    rng = np.random.default_rng([replications, len(synthesizer), int(min(epsilon, 1e7) * 1000)])
    frames = []
    for estimand, truth in POPULATIONS[simulation].truth.items():
        size = (m, replications)
        errors = rng.standard_normal(size) if math.isinf(tails) else rng.standard_t(tails, size)
        q = truth + bias + rng.normal(0, math.hypot(0.01, hidden), replications) + noise * errors
        values = {"qbar": q.mean(0), "ubar": 1e-4, "b": q.var(0, ddof=min(m - 1, 1)), "u_obs": 1e-4}
        frames.append(
            pd.DataFrame(
                dict(zip(CELL, (simulation, synthesizer, variant, float(epsilon), m), strict=True))
                | {"engine": "fast", "replication": range(replications), "estimand": estimand}
                | {"truth": truth, "status": status, "reason": reason}
                | (values if status == "ok" else dict.fromkeys(values, math.nan))
            )
        )
    return pd.concat(frames)


def write_run(folder, cells, rows=10_000, copies=5):
    replications = pd.concat(cells, ignore_index=True)
    (folder / "inference").mkdir(parents=True, exist_ok=True)
    replications.to_parquet(folder / "inference/replications.parquet")
    summarise_replications(replications).to_csv(folder / "inference/summary.csv", index=False)
    once = replications.drop_duplicates([*CELL, "replication", "status"])
    once = once.assign(**{status: once.status == status for status in ("ok", "skipped", "failed")})
    counts = {"ok": "sum", "skipped": "sum", "failed": "sum", "reason": "max", "engine": "first"}
    once.groupby(CELL, sort=False).agg(counts).to_csv(folder / "inference/cells.csv")
    config = {"preset": "made-up", "inference": {"rows": rows, "copies": [copies]}}
    (folder / "config.json").write_text(json.dumps(config))
    return Results(folder)


@pytest.fixture
def cell():
    return made_up_cell


@pytest.fixture
def run(tmp_path):
    return lambda *cells, **settings: write_run(tmp_path, cells, **settings)

"""Made-up runs: normal copies with a known bias and a known share of missed variance."""

import json
import math
import re
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import snakemake

from dipstick.experiment.estimator import Estimator
from dipstick.papers.nombo_charest.simulations import SIMULATIONS
from dipstick.papers.overview.article import article
from dipstick.papers.overview.judging import judge
from dipstick.papers.report import exhibits
from dipstick.papers.report.results import Results
from dipstick.runs.blocks import CELL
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
    truths=None,
):
    """`hidden` is an error that all copies share; with none and no bias, Tₚ is exactly right."""
    rng = np.random.default_rng([replications, len(synthesizer), int(min(epsilon, 1e7) * 1000)])
    frames = []
    for estimand, truth in (truths or Estimator(SIMULATIONS[simulation]).truth).items():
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


def write_run(folder, cells, rows=10_000, copies=5, roles=None, own_rules=None):
    """The result files, judged. `roles` gives each estimand of a user's table its role."""
    replications = pd.concat(cells, ignore_index=True)
    (folder / "inference").mkdir(parents=True, exist_ok=True)
    replications.to_parquet(folder / "inference/replications.parquet")
    summarise_replications(replications).to_csv(folder / "inference/summary.csv", index=False)
    # A replication counts as failed if any of its estimands did.
    once = replications.sort_values("status").drop_duplicates([*CELL, "replication"]).sort_index()
    once = once.assign(**{status: once.status == status for status in ("ok", "skipped", "failed")})
    counts = {"ok": "sum", "skipped": "sum", "failed": "sum", "reason": "max", "engine": "first"}
    counted = once.groupby(CELL, sort=False).agg(counts).reset_index()
    rules = counted.synthesizer.map({"original": "naive", **(own_rules or {})}).fillna("tp")
    counted = counted.assign(rule=rules, device="cpu", seconds=1, warning="", commit="abc123")
    counted.to_csv(folder / "inference/cells.csv", index=False)
    terms = replications[["simulation", "estimand", "truth"]].drop_duplicates()
    terms = terms.assign(role=terms.estimand.map(roles or {})).dropna()
    terms.to_csv(folder / "inference/estimands.csv", index=False)
    scenarios = {name: {} for name in terms.simulation}
    inference = {"rows": rows, "copies": [copies], "scenarios": scenarios, "synthesizers": {}}
    (folder / "config.json").write_text(json.dumps({"preset": "made-up", "inference": inference}))
    judge("inference", Results(folder))
    return Results(folder)


@pytest.fixture(scope="session")
def words():
    """What a reader sees of a page or of some blocks."""
    hidden = r"<style>.*?</style>|<script>.*?</script>|<[^>]*>"
    return lambda *html: unescape(" ".join(re.sub(hidden, " ", " ".join(html), flags=re.S).split()))


@pytest.fixture(scope="session")
def write_article():
    """Draw a study's items that the article shows, and write the article around them."""
    assets = Path(snakemake.__file__).parent / "assets/data"

    def write(results, study="inference", without=()):
        for item in results.items(study):
            if item.place not in ("supplement", *without):
                exhibits.write(item, results)
        plotter = [assets / f"{name}/{name}.js" for name in ("vega", "vega-lite")]
        path = results.folder / "article.html"
        path.write_text(article(results, [study], plotter), encoding="utf-8")
        return path

    return write


@pytest.fixture
def cell():
    return made_up_cell


@pytest.fixture
def run(tmp_path):
    return lambda *cells, **settings: write_run(tmp_path, cells, **settings)

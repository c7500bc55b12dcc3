import json

import numpy as np
import pandas as pd
import pytest

from dipstick.papers.engines import compare_engines, verdict
from dipstick.papers.report.catalogue import EQUIVALENCE
from dipstick.papers.report.exhibits import write
from dipstick.papers.report.results import Results
from dipstick.runs.config import Equivalence

SETTINGS = {
    "epsilon": 2.5,
    "mean_margin": 0.5,
    "spread_margin": 1.5,
    "synthesizers": {
        "datasynthesizer": {"simulation": "binary", "replications": 1, "wrong": {"noise_factor": 2}}
    },
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("status", "fast", "wrong"),
    [("ok", "equivalent", "different"), ("failed", "inconclusive", "inconclusive")],
)
def test_the_page_gives_each_engines_verdict(tmp_path, words, status, fast, wrong):
    rng = np.random.default_rng(1)
    cell = {"synthesizer": "datasynthesizer", "simulation": "binary", "estimand": "mean_y1"}
    copies = pd.concat(
        pd.DataFrame(
            cell
            | {"epsilon": 2.5, "variant": f"equivalence_{role}", "status": status}
            | {"q": rng.normal(shift, 1, 300), "u": rng.lognormal(0, 1, 300)}
        )
        for role, shift in (("library", 0), ("fast", 0), ("wrong", 9))
    )
    folder = tmp_path / "equivalence"
    folder.mkdir()
    compare_engines(copies, Equivalence(**SETTINGS), 1).to_csv(folder / "intervals.csv")
    (tmp_path / "config.json").write_text(json.dumps({"equivalence": SETTINGS}))
    write(EQUIVALENCE, Results(tmp_path))
    html = (folder / "figures/margins.html").read_text()
    assert f"DataSynthesizer, binary data fast {fast}" in words(html)
    assert f"wrong noise_factor: 2 {wrong}" in words(html)
    assert ("600 failures" in html) == (status == "failed")
    assert (folder / "figures/margins.pdf").is_file()


def test_one_doubtful_contrast_withholds_equivalence():
    assert verdict(pd.DataFrame({"verdict": ["equivalent", "inconclusive"]})) == "inconclusive"
